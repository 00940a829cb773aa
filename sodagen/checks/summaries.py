"""Metrics of a period's values, taken together."""

from dataclasses import dataclass, replace
from itertools import repeat
from math import inf
from typing import Self

from sodagen.checks.base import Direct, in_each
from sodagen.checks.grains import Grain
from sodagen.checks.periods import Scope
from sodagen.checks.traits import EMPTIED, NOTHING, STUCK, Builtin, Symptom
from sodagen.sql.terms import (
    Additive,
    Average,
    RowSet,
    Term,
    TopCount,
    aliased,
    as_flag,
    call,
    chained,
    count,
    day_of,
    sql,
)


@dataclass(frozen=True)
class Summary(Direct):
    """In the values' own unit. Caps keep out outliers, and NaN, which no engine has below a number."""

    value: Term
    low_cap: float | None = None
    high_cap: float | None = None
    symptom = Symptom.LEVEL

    @property
    def level_of(self) -> Term:
        return self.value

    @property
    def uncapped(self) -> Self:
        return replace(self, low_cap=None, high_cap=None)

    def reach(self, rows: float) -> tuple[float, float]:
        return -inf if self.low_cap is None else self.low_cap, inf if self.high_cap is None else self.high_cap

    @property
    def capped(self) -> Term:
        if self.high_cap is None:
            return self.value
        below = "" if self.low_cap is None else "WHEN {0} < {2} THEN {2} "
        template = f"CASE {below}WHEN {{0}} <= {{1}} THEN {{0}} WHEN {{0}} IS NOT NULL THEN {{1}} END"
        return sql(template, self.value, self.high_cap, self.low_cap or 0)


class Mean(Summary):
    kind = "average"
    wording = "The average is {0}"

    @property
    def builtin(self) -> Builtin | None:
        return Builtin("avg", (self.value,)) if self == self.uncapped else None

    def aggregate(self) -> Term:
        return Average("AVG({0})", (self.capped,))


class Typical(Summary):
    """The geometric mean of the values' sizes, which one large value hardly moves. Zeros are left aside."""

    kind = "typical_size"
    wording = "The typical size is {0}"

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, inf

    def aggregate(self) -> Term:
        return Average("EXP(AVG(LN(NULLIF(ABS({0}), 0))))", (call("float", self.capped),))


class Total(Summary):
    kind = "total"
    wording, adds_up = "The total is {0}", True

    def reach(self, rows: float) -> tuple[float, float]:
        return -inf, inf

    def aggregate(self) -> Term:
        return Additive("SUM({0})", (self.capped,))


class Span(Summary):
    """From the lowest value to the highest."""

    kind = "span"
    wording, symptom = "From lowest to highest is {0}", Symptom.EXTREMES

    def reach(self, rows: float) -> tuple[float, float]:
        low, high = super().reach(rows)
        return 0, high - low

    def aggregate(self) -> Term:
        return sql("{0} - MIN({1})", call("float", sql("MAX({0})", self.capped)), self.capped)


class Lowest(Summary):
    kind = "lowest"
    wording, symptom = "The lowest is {0}", Symptom.LOW

    def aggregate(self) -> Term:
        return sql("MIN({0})", self.capped)


class Highest(Summary):
    kind = "highest"
    wording, symptom = "The highest is {0}", Symptom.HIGH

    def aggregate(self) -> Term:
        return sql("MAX({0})", self.capped)


@dataclass(frozen=True)
class AverageLength(Direct):
    value: Term
    unit = "characters"
    kind = "average_length"
    wording = "The average length is {0}"
    shows, symptom = NOTHING, Symptom.LENGTH

    @property
    def level_of(self) -> Term:
        return sql("LENGTH({0})", self.value)

    def aggregate(self) -> Term:
        return Average("AVG(LENGTH({0}))", (self.value,))


@dataclass(frozen=True)
class DistinctCount(Direct):
    value: Term
    may_be_zero: bool = False  # in a period that has rows, but no values
    unit = "values"
    kind = "distinct_count"
    shows, wording = NOTHING, "{0} different ones"

    def aggregate(self) -> Term:
        distinct = sql("COUNT(DISTINCT {0})", self.value)
        return sql("CASE WHEN COUNT(*) > 0 THEN {0} END" if self.may_be_zero else "NULLIF({0}, 0)", distinct)


@dataclass(frozen=True)
class ExtraValues(Direct):
    """The different values beyond the first."""

    value: Term
    unit = "values"
    kind = "extra_values"
    shows = NOTHING

    def aggregate(self) -> Term:
        return sql("GREATEST(COUNT(DISTINCT {0}) - 1, 0)", self.value)


@dataclass(frozen=True)
class MostFrequent(Direct):
    """The rows that have the most frequent value."""

    value: Term
    unit = "rows"
    kind = "most_frequent"
    shows, symptom = NOTHING, Symptom.DOMINANT_VALUE

    def aggregate(self) -> Term:
        return TopCount("{0}", (call("top_count", self.value), self.value))

    def expression(self, scope: Scope) -> Term:
        """With a subquery, for the engines that have no aggregate for it."""
        counts = RowSet.of(
            scope.rows().select(aliased(count(self.value), "n"), group_by=self.value), "by_value"
        )
        return call("top_count", self.value, sql("({0})", counts.select(sql("NULLIF(MAX(n), 0)"))))


@dataclass(frozen=True)
class Stuck(Direct):
    """The columns that have one value in all rows."""

    columns: tuple[Term, ...]
    fewest: tuple[int, ...] = ()  # values that each needs in a period, to be judged

    unit = "columns"
    kind = "stuck_columns"
    shows, symptom = NOTHING, Symptom.STUCK

    def finds(self, rows: int) -> tuple[tuple[str, str], ...]:
        return in_each(self.columns, STUCK)

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, len(self.columns)

    def aggregate(self) -> Term:
        def is_stuck(column: Term, fewest: int) -> Term:
            return sql("MIN({0}) = MAX({0})" + (" AND COUNT({0}) >= {1}" if fewest else ""), column, fewest)

        pairs = zip(self.columns, self.fewest or repeat(0), strict=False)
        return chained("+", (as_flag(is_stuck(*pair)) for pair in pairs))


@dataclass(frozen=True)
class Emptied(Direct):
    """The columns that have no value at all."""

    columns: tuple[Term, ...]
    fewest: tuple[int, ...]  # rows that each needs in a period, to be judged

    unit = "columns"
    kind = "empty_columns"
    shows, symptom = NOTHING, Symptom.STUCK

    def finds(self, rows: int) -> tuple[tuple[str, str], ...]:
        pairs = zip(self.columns, self.fewest, strict=True)
        return in_each(tuple(column for column, fewest in pairs if fewest <= rows), EMPTIED)

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, len(self.columns)

    def aggregate(self) -> Term:
        pairs = zip(self.columns, self.fewest, strict=True)
        return chained("+", (as_flag(sql("COUNT({0}) = 0 AND COUNT(*) >= {1}", *pair)) for pair in pairs))


@dataclass(frozen=True)
class Holes(Direct):
    """The numbers, or the times that many minutes apart, that are absent between the first and the last."""

    value: Term
    minutes: int = 0

    unit = "values"
    kind = "holes"
    shows, symptom, adds_up = NOTHING, Symptom.ABSENT_ROWS, True

    def aggregate(self) -> Term:
        first, last = (sql(template, self.value) for template in ("MIN({0})", "MAX({0})"))
        steps = sql("{0} - {1}", last, first)
        if self.minutes:
            steps = sql("ROUND(60 * {0} / {1})", call("hours_between", first, last), self.minutes)
        return sql("COALESCE(ABS({0} + 1 - COUNT(DISTINCT {1})), 0)", steps, self.value)


@dataclass(frozen=True)
class Conflicts(Direct):
    """How often a key has a further value and, if `both_ways`, a value a further key."""

    value: Term
    key: Term
    among: Term | None = None
    both_ways: bool = False
    unit = "values"
    kind = "conflicts"
    shows, symptom = NOTHING, Symptom.CONFLICTS

    def finds(self, rows: int) -> tuple[tuple[str, str], ...]:
        return in_each((self.key, self.value) if self.both_ways else self.key, STUCK)

    def aggregate(self) -> Term:
        counts = (
            call("distinct_where", term, self.among) if self.among else sql("COUNT(DISTINCT {0})", term)
            for term in (call("tuple", (self.key, self.value)), self.key, self.value)
        )
        return sql("2 * {0} - {1} - {2}" if self.both_ways else "{0} - {1}", *counts)


@dataclass(frozen=True)
class HoursToEnd(Direct):
    """From the last row to the end of its period."""

    clock: Term
    grain: Grain
    zone: str = "UTC"
    unit = "hours"
    kind = "hours_to_end"
    shows, symptom = NOTHING, Symptom.EARLY_END

    def aggregate(self) -> Term:
        latest = sql("MAX({0})", self.clock)
        end = self.grain.shift_sql(self.grain.start_sql(day_of(latest)), 1)
        return call("hours_between", latest, call("local_midnight", end, self.zone))


class Silence(HoursToEnd):
    unit = "seconds"
    kind = "seconds_to_end"

    def aggregate(self) -> Term:
        latest = sql("MAX({0})", self.clock)
        return sql(
            "3600 * {0}", call("hours_between", latest, self.grain.shift_sql(self.grain.start_sql(latest), 1))
        )
