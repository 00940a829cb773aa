"""The rows of a period and of some before it, found by the checks file's own filter."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import polars as pl

from sodagen.checks.grains import Grain
from sodagen.checks.measures import ROWS, History, PerMember
from sodagen.checks.members import ByMember
from sodagen.formats.periods import Periods
from sodagen.formats.reading import metric_of
from sodagen.sql.terms import RowSet, Term, call, chained, native, numbered, sql
from sodagen.tuning import MOST_MEMBERS

MOST_SEGMENTS = 8


@dataclass(frozen=True)
class Timeframe:
    periods: Periods
    period: date | None

    @property
    def grain(self) -> Grain:
        return self.periods.grain

    @cached_property
    def segments(self) -> list[str]:
        """The columns by whose members the file checks, or that it holds unique."""
        own = (one for one in self.periods.checks if one.sql or one.kind == "duplicate")
        bases = [metric.base for one in own if (metric := metric_of(one, self.periods.table))]
        members = (column.name for base in bases for column in base.segment_columns)
        unique = (base for base in bases if base.builtin and base.builtin.kind == "duplicate")
        keys = (name for base in unique for name in base.columns_read)
        return list(dict.fromkeys((*members, *keys)))[:MOST_SEGMENTS]

    def before(self, lag: int) -> date | None:
        return self.period and self.grain.shift(self.period, -lag)

    def condition(self, lag: int) -> Term:
        return self.periods.condition(self.periods.scope or "1 = 1", self.before(lag))

    def rows(self, lags: Sequence[int]) -> tuple[RowSet, Term]:
        """And how many periods ago each row is.

        Each period has its own condition, so partitions are pruned.
        """
        conditions = [self.condition(lag) for lag in lags]
        cases = " ".join(f"WHEN {{{place}}} THEN {lag}" for place, lag in enumerate(lags))
        return RowSet(self.periods.table).where(chained("OR", conditions)), native(
            f"CASE {cases} END", *conditions
        )

    def totals(self, lags: Sequence[int], aggregates: Sequence[Term]) -> dict[Term, dict[int, float]]:
        """For the rows too. By lag, where there is a value."""
        (rows, ago), terms = self.rows(lags), list(dict.fromkeys((ROWS, *aggregates)))
        query = rows.select(*numbered([ago, *(call("float", term) for term in terms)]), group_by=1)
        found = self.periods.source.rows(query)
        return {
            term: {int(row[0]): float(row[n]) for row in found if row[n] is not None and row[n] == row[n]}
            for n, term in enumerate(terms, 1)
        }

    def members(self, metric: ByMember) -> pl.DataFrame:
        """This period's scores, with each member's `names`, and its figure `now`, `usually` and `last`."""
        assert self.period
        age = metric.anchor.age(self.period) if metric.anchor else 0
        at_fit = range(age, age + metric.anchor_periods) if age > 0 else ()
        lags = sorted({*range(metric.lookback + 1), *at_fit}, reverse=True)
        measure, length = metric.measure, len(lags)
        (rows, ago), keys = self.rows(lags), metric.segment_columns
        values = [ROWS, measure.aggregate, metric.figure]
        query = rows.where(sql("{0} IS NOT NULL", metric.segment), measure.among).select(
            *numbered([ago, *(call("text", key) for key in keys), *(call("float", one) for one in values)]),
            group_by=tuple(range(1, len(keys) + 2)),
            limit=2 * MOST_MEMBERS * length,
        )
        names = [f"key {n}" for n in range(len(keys))]
        schema = {
            "ago": pl.Int64(),
            **dict.fromkeys(names, pl.String()),
            **dict.fromkeys(("n", "v", "now"), pl.Float64()),
        }
        frame = self.periods.source.frame(query, schema).with_columns(
            period=pl.col("ago").replace_strict(lags, range(length), return_dtype=pl.Int64),
            names=pl.concat_list(names),
            member=pl.struct(names).rank("dense"),
        )
        pairs = (
            frame.select("member", "names")
            .unique("member")
            .join(pl.DataFrame({"period": range(length)}), how="cross")
        )
        every = pairs.join(frame.drop("names"), on=["member", "period"], how="left").sort("member", "period")
        members: dict[PerMember, pl.DataFrame] = {measure: every}
        periods = [self.grain.shift(self.period, -lag) for lag in lags]
        scores = metric.scores(History(periods, [], {}, members=members))
        is_now, now = pl.col("period") == length - 1, pl.col("now")
        earlier, at_first = now.filter(pl.col("period") >= length - 8, ~is_now), now.filter(pl.col("at_fit"))
        usually = earlier.median()
        if at_fit:  # the last week may be part of a fault that lasts
            is_farther = (at_first.median() - now.last()).abs() > 2 * (usually - now.last()).abs()
            usually = pl.when(usually.is_null() | is_farther).then(at_first.median()).otherwise(usually)
        return scores.with_columns(
            usually=usually.over("member"), last=earlier.drop_nulls().last().over("member")
        ).filter(is_now)
