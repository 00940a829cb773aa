"""Metrics of one period's rows. Each states its SQL, and reads its past values from the same SQL."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypeAlias

from sodagen.checks.periods import Scope, as_text
from sodagen.sql import (
    Additive,
    Average,
    Part,
    Raw,
    Sql,
    Term,
    average,
    call,
    count_where,
    distinct_rows,
    joined,
    sql,
)
from sodagen.table import NUMBERS, Column, Table, Type

ALL = Raw("*")
Value: TypeAlias = str | float
Series: TypeAlias = Sequence[float | None]


@dataclass(frozen=True)
class Recurring:
    """Rows whose value also stands in one of the `lookback` periods before."""

    value: Term
    lookback: int


@dataclass(frozen=True)
class Repeating:
    """Of the different rows, the percent that stand more than once."""

    columns: tuple[Term, ...]


def unless_blank(column: Column, value: Term) -> Term:
    return sql("CASE WHEN TRIM({0}) <> '' THEN {0} END", value) if column.type is Type.TEXT else value


@dataclass(frozen=True)
class Orphaned:
    """Rows whose values are filled in, but do not stand in the columns of `keys`."""

    columns: tuple[Column, ...]
    keys: Table
    # ClickHouse fills an unmatched row with zeros, not NULLs.
    COUNT = "COUNT(CASE WHEN COALESCE(known, 0) = 0 THEN v0 END)"

    @property
    def filled(self) -> Term:
        """What is counted, to give the orphans' share."""
        return unless_blank(self.columns[0], self.columns[0])

    def beside_keys(self, rows: Part, *more: Part) -> Term:
        """What follows FROM. A join, as not every engine takes a subquery inside an aggregate."""
        own, keys = [], []
        for index, pair in enumerate(zip(self.columns, self.keys.columns, strict=True)):
            alike = pair[0].type is pair[1].type is not Type.LABEL or all(c.type in NUMBERS for c in pair)
            value, key = pair if alike else map(as_text, pair)
            own.append(sql(f"{{0}} AS v{index}", unless_blank(pair[0], value)))
            keys.append(sql(f"{{0}} AS k{index}", key))
        filled = "".join(
            f"\nWHERE v{n} IS NOT NULL" if n == 1 else f" AND v{n} IS NOT NULL" for n in range(1, len(own))
        )
        on = " AND ".join(f"v{index} = k{index}" for index in range(len(own)))
        template = (
            f"(SELECT {{0}} FROM {{1}}) here\nLEFT JOIN (SELECT DISTINCT {{2}}, "
            f"1 AS known FROM {{3}}) there ON {on}{filled}"
        )
        return sql(template, (*own, *more), rows, tuple(keys), self.keys)


Grouped: TypeAlias = Recurring | Repeating | Orphaned  # each needs a query of its own
Measure: TypeAlias = Term | Grouped  # what an engine computes for each past period


def extrapolates(measure: Measure) -> bool:
    """Whether a sample can estimate it. Keys, distinct counts and extremes need whole periods."""
    return isinstance(measure, Additive | Average)


@dataclass(frozen=True)
class History:
    """Consecutive periods, oldest first. An empty period has None for every measure."""

    periods: Sequence[date]
    rows: Sequence[int]
    measured: Mapping[Measure, Series]
    first: int = 0  # before this period, only rows were counted
    whole_from: int = 0  # and before this one, measures come from a sample

    def known_from(self, measures: Sequence[Measure]) -> int:
        """The first period for which all of these could be had."""
        starts = [self.first if extrapolates(m) else self.whole_from for m in measures if m != count(ALL)]
        return max(starts, default=0)

    def counts(self, of: Term) -> list[int]:
        return list(self.rows) if of == ALL else [int(n or 0) for n in self.measured[count(of)]]


def count(of: Part) -> Term:
    return Additive("COUNT({0})", (of,))


class Metric(ABC):
    @abstractmethod
    def expression(self, scope: Scope) -> Term:
        """An aggregate over the period's rows."""

    def query(self, scope: Scope) -> Term | None:
        """A whole query, for the metrics that are no aggregate of the period. It never gives NULL."""
        return None

    @abstractmethod
    def measures(self) -> tuple[Measure, ...]: ...

    @abstractmethod
    def series(self, history: History) -> Series:
        """What Soda would have computed for each period; None where that is nothing, or is not known."""


class Direct(Metric):
    """A metric that is a single measure."""

    @abstractmethod
    def aggregate(self) -> Term: ...

    def expression(self, scope: Scope) -> Term:
        return self.aggregate()

    def measures(self) -> tuple[Measure, ...]:
        return (self.aggregate(),)

    def series(self, history: History) -> Series:
        return history.measured[self.aggregate()]


@dataclass(frozen=True)
class Aggregate(Direct):
    term: Term

    def aggregate(self) -> Term:
        return self.term


@dataclass(frozen=True)
class Rows(Direct):
    def aggregate(self) -> Term:
        return count(ALL)

    def series(self, history: History) -> Series:
        return history.rows


@dataclass(frozen=True)
class Matching(Direct):
    """Rows that meet a condition."""

    condition: Term

    def aggregate(self) -> Term:
        return count_where(self.condition)


@dataclass(frozen=True)
class Missing(Direct):
    value: Term
    stand_ins: tuple[Value, ...] = ()

    def aggregate(self) -> Term:
        template = "{0} IS NULL OR {0} IN ({1})" if self.stand_ins else "{0} IS NULL"
        return count_where(sql(template, self.value, self.stand_ins))


@dataclass(frozen=True)
class Invalid(Direct):
    """Rows that are filled in, but not with one of `allowed`, to the pattern or within the limits."""

    value: Term
    allowed: tuple[Value, ...] = ()
    pattern: str = ""
    low: float | None = None
    high: float | None = None
    stand_ins: tuple[Value, ...] = ()

    def aggregate(self) -> Term:
        return count_where(self.offence())

    def offence(self) -> Term:
        offences = [sql("{0} NOT IN ({1})", self.value, self.allowed)] if self.allowed else []
        if self.pattern:
            offences.append(sql("NOT {0}", call("matches", self.value, self.pattern)))
        # As Soda words it: on some engines NaN is neither above nor below any number.
        floats = isinstance(self.value, Column) and self.value.type is Type.FLOAT
        if self.low is not None:
            offences.append(sql("NOT {0} >= {1}" if floats else "{0} < {1}", self.value, self.low))
        if self.high is not None:
            offences.append(sql("NOT {0} <= {1}" if floats else "{0} > {1}", self.value, self.high))
        offence = joined(" OR ", offences)
        if self.stand_ins:
            offence = sql("({0}) AND {1} NOT IN ({2})", offence, self.value, self.stand_ins)
        return offence


@dataclass(frozen=True)
class Duplicates(Direct):
    """Surplus rows. NULLs in a single column are left out; among several columns they are equal."""

    columns: tuple[Term, ...]
    never_null: bool = False

    def aggregate(self) -> Term:
        if len(self.columns) == 1:
            return sql("COUNT({0}) - COUNT(DISTINCT {0})", self.columns)
        return sql("COUNT(*) - {0}", distinct_rows(*self.columns))


@dataclass(frozen=True)
class Mean(Direct):
    column: Column

    def aggregate(self) -> Term:
        return average(self.column)


@dataclass(frozen=True)
class Percent(Metric):
    """A count as a share of all rows, or of those where `of` is filled in."""

    counted: Direct
    of: Term = ALL

    def expression(self, scope: Scope) -> Term:
        counted = self.counted.aggregate()
        if isinstance(counted, Sql) and re.search(r"\s- ", counted.template):
            counted = sql("({0})", counted)
        return sql("100.0 * {0} / NULLIF({1}, 0)", counted, count(self.of))

    def measures(self) -> tuple[Measure, ...]:
        return (self.counted.aggregate(), count(self.of))

    def series(self, history: History) -> Series:
        pairs = zip(self.counted.series(history), history.counts(self.of), strict=True)
        return [100 * part / whole if whole and part is not None else None for part, whole in pairs]
