"""What a sample of three windows says about a table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from functools import cached_property
from math import ceil
from statistics import median
from typing import Literal

import polars as pl

from sodagen.catalogs.entry import ColumnEntry, DeclaredTest
from sodagen.checks.base import Value
from sodagen.checks.check import Band
from sodagen.checks.grains import Day
from sodagen.checks.periods import Moment
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.privacy.detection import Finding
from sodagen.profiling.ranges import Range, usual_range, wanders
from sodagen.profiling.stats import Stats, TableStats, column_stats, number
from sodagen.profiling.text_formats import Format
from sodagen.settings.house import Cutoffs
from sodagen.sql.terms import Term, call, sql
from sodagen.table import Column, Type

STEPS_SHOWN = 14  # periods, which show how far a level moves from one to the next
LEVEL_ROWS = 10  # in a period, for its average to be a level and not noise
NEW_COLUMN_VALUES = 10  # fewer may be the first few of a column that is mostly empty
WANDERING_SPREAD = 0.1  # of the values' spread. A level that moves less outdates no range


class Role(StrEnum):
    EMPTY = "empty"
    OPAQUE = "nested or unparsed"
    IDENTIFIER = "identifier"
    CATEGORY = "category"
    MEASURE = "measure"
    TEXT = "text"
    TIME = "time"
    CYCLIC = "counter or calendar part"


@dataclass(frozen=True)
class Meaning:
    """The answers to the questions about a column, from rules or from the model."""

    role: Role
    unique: bool = False
    required: bool = True
    limits: Band | None = None  # that follow from what is measured
    closed: bool = True  # no new values are to be expected
    junk: tuple[Value, ...] = ()
    format: Format | None = None
    adds_up: Literal["money", "count"] | None = None  # its total means something
    # By one answer of the model, which a second must confirm:
    may_be_personal: bool = False
    quantity: str = ""  # that has limits
    from_model: frozenset[str] = frozenset()  # the fields that the model changed


@dataclass(frozen=True)
class Tally:
    """How often one value occurs."""

    value: Value
    rows: int
    shares: tuple[float, ...]  # of the filled rows, in each window that has any
    periods: int
    usual: bool  # in two windows of three, or newly and steadily in the last

    @property
    def share(self) -> float:
        return median(self.shares)


@dataclass(frozen=True)
class Layout:
    """The window and period of each sampled row. Rows are sorted by both."""

    window: pl.Series
    period: pl.Series

    @cached_property
    def sizes(self) -> list[int]:
        return [int((self.window == window).sum()) for window in range(3)]

    @cached_property
    def periods(self) -> int:
        return self.period.n_unique()

    @cached_property
    def period_sizes(self) -> dict[date, int]:
        """Oldest first."""
        return dict(self.period.value_counts().sort(self.period.name).rows())

    @cached_property
    def first_rows(self) -> int:
        """How many of the first rows are of the oldest period."""
        return int((self.period == self.period.min()).cum_min().sum())

    def filled(self, values: pl.Series) -> pl.DataFrame:
        """`value`, `window` and `period` of the rows that have a value."""
        rows = pl.DataFrame({"value": values, "window": self.window, "period": self.period})
        return rows.filter(values.is_not_null()) if values.has_nulls() else rows

    def split(self, values: pl.Series) -> list[pl.Series]:
        return [values.slice(sum(self.sizes[:window]), self.sizes[window]) for window in range(3)]

    def vote(self, values: pl.Series, metric: Callable[[pl.Series], object]) -> float:
        """The middle of three windows' answers, so that a bug in one of them decides nothing."""
        answers = (
            metric(p.drop_nulls() if p.null_count() else p)
            for p in self.split(values)
            if p.null_count() < len(p)
        )
        return median([float(answer) for answer in answers if isinstance(answer, int | float)] or [0])

    def share(self, holds: pl.Series) -> float:
        return self.vote(holds, pl.Series.mean)

    def calm_share(self, holds: pl.Series) -> float:
        """With the worst tenth of the periods aside, since each window may have a broken day or two."""
        counts = self.filled(holds).group_by("period").agg(pl.len(), holds=pl.col("value").sum())
        calm = counts.sort(pl.col("holds") / pl.col("len"), "period").head(len(counts) - len(counts) // 10)
        return number(calm["holds"].sum()) / max(1, number(calm["len"].sum()))


@dataclass(frozen=True)
class ColumnProfile:
    column: Column
    entry: ColumnEntry
    layout: Layout = field(repr=False)
    stored: pl.Series = field(repr=False)
    # What the column means, with stand-ins for NULL as NULL: in the sample, and in SQL.
    values: pl.Series = field(repr=False)
    term: Term
    formats: dict[Format, float]
    stand_ins: tuple[Value, ...]  # those for NULL that it holds
    tallies: tuple[Tally, ...] = field(repr=False)  # most frequent first; none if the values are many
    distinct: int
    personal: bool
    meaning: Meaning
    cutoffs: Cutoffs
    # The rows in which a fault has put personal values. Those are gone from `values` and `stored`.
    misplaced: pl.Series | None = field(default=None, repr=False)
    finding: Finding = Finding.HARMLESS  # of the column by itself

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def role(self) -> Role:
        return self.meaning.role

    @property
    def is_number(self) -> bool:
        return self.values.dtype.is_numeric()

    @property
    def is_text(self) -> bool:
        return self.values.dtype == pl.String

    @cached_property
    def is_whole(self) -> bool:
        return self.is_number and self.layout.share(self.values == self.values.round()) == 1

    @property
    def as_measured(self) -> pl.Series:
        """Numbers with their stand-ins for NULL, which a profile should show."""
        return self.stored if self.is_number and self.stored.dtype.is_numeric() else self.values

    @cached_property
    def windows(self) -> tuple[Stats, ...]:
        return tuple(map(column_stats, self.layout.split(self.stored), self.layout.split(self.as_measured)))

    @cached_property
    def usual_range(self) -> Range:
        return usual_range(self.layout.split(self.values))

    @property
    def far_cap(self) -> float | None:
        """One that no level will reach, for NaN, which no engine has below a number."""
        reach = max(abs(self.usual_range.low), abs(self.usual_range.high))
        return (
            None if self.column.type in (Type.INTEGER, Type.DECIMAL) else 10.0 ** (6 + len(str(ceil(reach))))
        )

    @cached_property
    def wanders(self) -> bool:
        """Whether its level moves by a good part of its range, which would soon outdate that."""
        rows = self.layout.filled(self.values.cast(pl.Float64))
        levels = rows.group_by("period").agg(pl.col("value").mean()).sort("period")["value"]
        spread, moves = self.vote(pl.Series.std), number(levels.quantile(0.9)) - number(levels.quantile(0.1))
        if 2 < len(levels) < STEPS_SHOWN:  # too few to show steps, so no two may be alike
            has_rows = len(rows) > LEVEL_ROWS * len(levels)
            return has_rows and number(levels.sort().diff().median()) > spread / 2
        return moves > WANDERING_SPREAD * spread and wanders(levels.to_list())

    @cached_property
    def since(self) -> date | None:
        """For a column that was added lately, the period from which on it has values."""
        if self.values.head(self.layout.first_rows).count():
            return None
        periods = self.layout.period.unique().sort()
        filled = self.layout.period.filter(self.values.is_not_null()).unique().sort()
        is_new = (
            len(periods) - len(filled) >= min(3, max(1, len(periods) - 2))
            and self.values.count() >= NEW_COLUMN_VALUES
        )
        return filled[0] if is_new and filled.equals(periods.tail(len(filled))) else None

    @cached_property
    def missing_share(self) -> float:
        if not self.values.null_count():
            return 0
        missing = self.values.is_null() if self.misplaced is None else self.values.is_null() & ~self.misplaced
        missing = missing.set(self.layout.period < self.since, None) if self.since else missing
        share = self.layout.share(missing)
        return share if not share or self.layout.calm_share(missing) else 0

    @property
    def ordered(self) -> Term:
        """For MIN and MAX, which some engines lack for booleans."""
        return call("text", self.term) if self.values.dtype == pl.Boolean else self.term

    @property
    def is_missing(self) -> Term:
        """In SQL. Blank text and the stand-ins for NULL count too."""
        if not self.is_text:
            return sql("{0} IS NULL", self.term)
        return self._among_blanks(sql("COALESCE(TRIM({0}), '')", self.term), "{0} = {1}", "{0} IN ({1})")

    @property
    def is_filled(self) -> Term:
        if not self.is_text:
            return sql("{0} IS NOT NULL", self.term)
        return self._among_blanks(sql("TRIM({0})", self.term), "{0} <> {1}", "{0} NOT IN ({1})")

    def _among_blanks(self, text: Term, one: str, several: str) -> Term:
        words = tuple(dict.fromkeys(("", *(str(word).strip(" ") for word in self.stand_ins))))
        return sql(one if len(words) == 1 else several, text, words)

    @property
    def usual_values(self) -> list[Tally]:
        return [tally for tally in self.tallies if tally.usual and tally.value not in self.meaning.junk]

    def vote(self, metric: Callable[[pl.Series], object]) -> float:
        return self.layout.vote(self.values, metric)

    def quantile(self, share: float) -> float:
        return self.vote(lambda values: values.quantile(share))


@dataclass(frozen=True, eq=False)
class Segment:
    """A column whose values, its members, split a period. An entity may take two."""

    columns: tuple[ColumnProfile, ...]
    coarser: tuple[str, ...] = ()  # segments whose members are groups of its own, as regions are of stores
    fixed: tuple[str, ...] = ()  # amounts that each member has one value of

    @property
    def term(self) -> Term:
        terms = tuple(column.term for column in self.columns)
        return terms[0] if len(terms) == 1 else call("hash", terms)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)


@dataclass(frozen=True)
class Breakdown:
    segments: tuple[Segment, ...] = ()  # the most telling first
    main: tuple[Segment, ...] = ()  # those of them whose members' rows and amounts are judged
    entity: Segment | None = None  # whose members have one row in a period
    amounts: tuple[ColumnProfile, ...] = ()
    totalled: tuple[ColumnProfile, ...] = ()  # those of them whose sum means something


@dataclass(frozen=True)
class Profile:
    plan: Plan
    layout: Layout = field(repr=False)
    windows: tuple[TableStats, ...]
    columns: tuple[ColumnProfile, ...] = field(repr=False)
    keys: tuple[tuple[str, ...], ...]  # those that are declared
    clock: ColumnProfile | None = field(repr=False)  # the column that gives rows their time of day
    breakdown: Breakdown = field(default=Breakdown(), repr=False)  # found once the columns' roles are settled
    tests: tuple[DeclaredTest, ...] = ()
    # The same with the model's answers. It is kept apart, so that they can only add checks.
    advised: "Profile | None" = field(default=None, repr=False)

    @property
    def rows(self) -> int:
        return len(self.layout.window)

    @cached_property
    def checked(self) -> list[ColumnProfile]:
        """All but the business date, which the period's filter pins down already."""
        dates = self.plan.date_columns
        return [c for c in self.columns if c.column not in dates and not isinstance(c.column, Moment)]

    def with_columns(self, columns: Sequence[ColumnProfile]) -> "Profile":
        clock = next((c for c in columns if self.clock and c.name == self.clock.name), None)
        return replace(self, columns=tuple(columns), clock=clock)

    def having(self, *roles: Role) -> Iterator[ColumnProfile]:
        return (column for column in self.checked if column.role in roles)

    def named(self, names: Iterable[str]) -> list[ColumnProfile]:
        return [self._by_name[name] for name in names if name in self._by_name]

    @cached_property
    def _by_name(self) -> dict[str, ColumnProfile]:
        return {column.name: column for column in self.columns}

    @cached_property
    def day(self) -> pl.Series | None:
        """Each row's business date."""
        dated_by = self.named(column.name for column in self.plan.date_columns)
        if len(dated_by) == 1:
            return dated_by[0].values
        return self.layout.period if self.plan.calendar and self.plan.calendar.grain == Day() else None
