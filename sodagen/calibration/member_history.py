"""The history of each member of a segment: one query for a segment, whatever is measured."""

from collections.abc import Sequence
from datetime import date
from itertools import chain

import polars as pl

from sodagen import tuning
from sodagen.checks.measures import ROWS, PerMember
from sodagen.profiling.planning.plan import Plan
from sodagen.sources.base import Source
from sodagen.sql.terms import Part, Raw, RowSet, Sql, Term, aliased, call, count_where, numbered, sql

PAST_THE_CAP = tuning.MEMBERS_IN_HISTORY + 1


def read_members(
    source: Source, plan: Plan, periods: Sequence[date], first: int, measures: Sequence[PerMember]
) -> dict[PerMember, pl.DataFrame]:
    """Past the scan cap, all periods come from the same sample, so that they can be compared."""
    found = dict[PerMember, pl.DataFrame]()
    for segment in dict.fromkeys(measure.segment for measure in measures):
        own = [measure for measure in measures if measure.segment == segment]
        rows, period = plan.rows_of(periods[first:])
        rows = rows.where(sql("{0} IS NOT NULL", segment), plan.sampling(plan.scan.rate))
        found |= as_members(by_member(source, rows, period, plan.period_dtype, own), own, periods)
    return found


def by_member(
    source: Source,
    rows: RowSet,
    period: Part,
    dtype: pl.DataType,
    measures: Sequence[PerMember],
    totals: Sequence[Term] = (),
) -> pl.DataFrame:
    """`member` and `period`, then two columns for each measure of one segment, and one for each total.

    Members are numbered, so that no name is fetched. Rows without one are 0, and those past the cap are one.
    """
    values = [call("float", one) for one in (*chain(*map(_aggregates, measures)), *totals)]
    grouped = rows.select(*numbered([measures[0].segment, period, *values]), group_by=(1, 2))
    number = "CASE WHEN sodagen_0 IS NULL THEN 0 ELSE LEAST(DENSE_RANK() OVER (ORDER BY sodagen_0), {0}) END"
    names = [Raw(f"sodagen_{n}") for n in range(1, len(values) + 2)]
    ranked = RowSet.of(grouped, "grouped").select(
        aliased(sql(number, PAST_THE_CAP), "sodagen_member"), *names
    )
    sums = {f"v{n}": sql("SUM({0})", name) for n, name in enumerate(names[1:])}
    keys = (Raw("sodagen_member"), names[0])
    query = RowSet.of(ranked, "ranked").select(*keys, *map(aliased, sums.values(), sums), group_by=keys)
    return source.frame(query, {"member": pl.Int64(), "period": dtype, **dict.fromkeys(sums, pl.Float64())})


def as_members(
    frame: pl.DataFrame, measures: Sequence[PerMember], periods: Sequence[date]
) -> dict[PerMember, pl.DataFrame]:
    frame = _every_pair(frame.filter(pl.col("member").is_between(1, PAST_THE_CAP - 1)), periods)
    found = {}
    for place, measure in enumerate(measures):
        n, v = f"v{2 * place}", f"v{2 * place + 1}"
        rows, value = (pl.when(pl.col(n) > 0).then(name) for name in (n, v))
        found[measure] = frame.select("member", "period", n=rows, v=value.fill_nan(None))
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
