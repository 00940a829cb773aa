"""What an engine computes for each past period, and the history that comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TypeAlias

import polars as pl

from sodagen.checks.periods import as_text
from sodagen.sql.terms import ALL, Additive, Average, Part, RowSet, Term, aliased, chained, count, native, sql
from sodagen.table import NUMBERS, Column, Table, Type

Series: TypeAlias = Sequence[float | None]
ROWS = count()


@dataclass(frozen=True)
class Recurring:
    """Rows whose value also stands in one of the `lookback` periods before."""

    value: Term
    lookback: int


@dataclass(frozen=True)
class Repeating:
    """Of the distinct rows, the percent that have duplicates."""

    columns: tuple[Term, ...]
    SHARE = sql("100.0 * COUNT(CASE WHEN n > 1 THEN 1 END) / NULLIF(COUNT(*), 0)")

    def counted(self, rows: RowSet, *period: Part) -> RowSet:
        by = (1, *self.columns) if period else self.columns
        return RowSet.of(rows.select(*period, aliased(ROWS, "n"), group_by=by), "different")


def alike(one: Column, other: Column) -> tuple[Term, Term]:
    """Two tables' columns, in types that can be compared."""
    is_alike = one.type is other.type is not Type.LABEL or (one.type in NUMBERS and other.type in NUMBERS)
    return (one, other) if is_alike else (as_text(one), as_text(other))


def _unless_blank(column: Column, value: Term) -> Term:
    return sql("CASE WHEN TRIM({0}) <> '' THEN {0} END", value) if column.type is Type.TEXT else value


@dataclass(frozen=True)
class Orphaned:
    """Rows whose values are filled in, but do not stand in the columns of `keys`."""

    columns: tuple[Column, ...]
    keys: Table
    # ClickHouse fills an unmatched row with zeros, not NULLs.
    UNKNOWN = sql("COALESCE(known, 0) = 0")
    COUNT = sql("COUNT(CASE WHEN {0} THEN v0 END)", UNKNOWN)

    @property
    def filled(self) -> Term:
        """What is counted, to give the orphans' share."""
        return _unless_blank(self.columns[0], self.columns[0])

    def beside_keys(self, rows: RowSet, *more: Part) -> RowSet:
        """A join, as not every engine takes a subquery inside an aggregate."""
        own, keys, places = [], [], range(len(self.columns))
        for index, pair in enumerate(zip(self.columns, self.keys.columns, strict=True)):
            value, key = alike(*pair)
            own.append(aliased(_unless_blank(pair[0], value), f"v{index}"))
            keys.append(aliased(key, f"k{index}"))
        known = RowSet(self.keys).select(*keys, aliased(1, "known"), distinct=True)
        on = chained("AND", (sql(f"v{n} = k{n}") for n in places))
        join = native("({0}) AS here LEFT JOIN ({1}) AS there ON {2}", rows.select(*own, *more), known, on)
        return RowSet(join).where(*(sql(f"v{n} IS NOT NULL") for n in places[1:]))


@dataclass(frozen=True)
class PerMember:
    """For each member of a segment: its rows `n`, of those that meet a condition, and an aggregate `v`.

    With a condition, the aggregate takes one value from each row, which is its first part.
    """

    segment: Term
    aggregate: Term = ROWS
    among: Term | None = None
    hashed: bool = False  # it is only compared, and may be text or personal


Grouped: TypeAlias = Recurring | Repeating | Orphaned  # each needs a query of its own
Measure: TypeAlias = Term | Grouped | PerMember


def extrapolates(measure: Measure) -> bool:
    """Whether a sample can estimate it. Keys, distinct counts and extremes need whole periods."""
    return isinstance(measure, Additive | Average | PerMember)


@dataclass(frozen=True)
class History:
    """Consecutive periods, oldest first. An empty period has None for every measure."""

    periods: Sequence[date]
    rows: Sequence[int]
    measured: Mapping[Measure, Series]
    first: int = 0  # before this period, only rows were counted
    whole_from: int = 0  # and before this one, measures come from a sample
    # Each has `member`, `period` (its place), `n` and `v`: a row for each pair, in that order.
    members: Mapping[PerMember, pl.DataFrame] = field(default_factory=dict)
    computed: dict[object, pl.DataFrame] = field(default_factory=dict, compare=False)  # from those, by metric

    def known_from(self, measures: Sequence[Measure]) -> int:
        """The first period for which all of these could be had."""
        return max(
            (self.first if extrapolates(m) else self.whole_from for m in measures if m != ROWS), default=0
        )

    def has(self, measures: Sequence[Measure]) -> bool:
        return all(measure in self.measured or measure in self.members for measure in measures)

    def joined(self, other: "History") -> "History":
        return replace(
            self, measured={**other.measured, **self.measured}, members={**other.members, **self.members}
        )

    def counts(self, of: Term) -> list[int]:
        return list(self.rows) if of == ALL else [int(n or 0) for n in self.measured[count(of)]]
