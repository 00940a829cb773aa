"""The history of each member of a segment: one query for a segment, whatever is measured."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from sodagen import tuning
from sodagen.checks.measures import ROWS, PerMember
from sodagen.profiling.planning.plan import Plan
from sodagen.sources.base import Source
from sodagen.sql.terms import Part, Raw, RowSet, Sql, aliased, call, count_where, numbered, sql


def read_members(
    source: Source, plan: Plan, periods: Sequence[date], first: int, measures: Sequence[PerMember]
) -> dict[PerMember, pl.DataFrame]:
    """Past the scan cap, all periods come from the same sample, so that they can be compared."""
    found = {}
    for segment in dict.fromkeys(measure.segment for measure in measures):
        own = [measure for measure in measures if measure.segment == segment]
        values = [call("float", part) for measure in own for part in _aggregates(measure)]
        rows, period = plan.rows_of(periods[first:])
        rows = rows.where(sql("{0} IS NOT NULL", segment), plan.sampling(plan.scan.rate))
        grouped = rows.select(*numbered([segment, period, *values]), group_by=(1, 2))
        # Numbered, so that no member's name is fetched.
        member = aliased(sql("DENSE_RANK() OVER (ORDER BY sodagen_0)"), "sodagen_member")
        names = [f"sodagen_{n}" for n in range(1, len(values) + 2)]
        most = tuning.MEMBERS_IN_HISTORY
        ranked = RowSet.of(RowSet.of(grouped, "grouped").select(member, *map(Raw, names)), "ranked")
        schema = {"member": pl.Int64(), "period": plan.period_dtype, **dict.fromkeys(names[1:], pl.Float64())}
        frame = source.frame(ranked.where(sql("sodagen_member <= {0}", most)).select(Raw("*")), schema)
        frame = _every_pair(frame, periods)
        for measure, n, v in zip(own, names[1::2], names[2::2], strict=True):
            rows_, value = (pl.when(pl.col(n) > 0).then(name) for name in (n, v))
            found[measure] = frame.select("member", "period", n=rows_, v=value.fill_nan(None))
    return found


def _aggregates(measure: PerMember) -> tuple[Part, Part]:
    """The condition moves into the aggregates, as each measure has another."""
    if not measure.among:
        return ROWS, measure.aggregate
    assert isinstance(measure.aggregate, Sql)
    first, *rest = measure.aggregate.parts
    only = sql("CASE WHEN {0} THEN {1} END", measure.among, first)
    value = sql(measure.aggregate.template, only, *rest)
    return count_where(measure.among), call("hash", (value,)) if measure.hashed else value


def _every_pair(frame: pl.DataFrame, periods: Sequence[date]) -> pl.DataFrame:
    places = pl.DataFrame({"period": periods}).with_row_index("place")
    pairs = frame.select(pl.col("member").unique()).join(places, how="cross")
    return (
        pairs.join(frame, on=["member", "period"], how="left")
        .with_columns(period=pl.col("place").cast(pl.Int64))
        .sort("member", "period")
    )
