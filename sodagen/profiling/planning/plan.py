"""How a table will be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import groupby
from statistics import median
from typing import Any, Literal, TypeAlias

import polars as pl

from sodagen import tuning
from sodagen.checks.grains import Grain
from sodagen.checks.periods import Calendar, Scope
from sodagen.checks.whole_table import Undated
from sodagen.common.text import counted
from sodagen.profiling.planning.lifecycle import Fitted
from sodagen.profiling.planning.versions import Versioning
from sodagen.reports.pages import render
from sodagen.sources.base import DTYPES, for_profile
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Part, RowSet, Term, in_sample, numbered
from sodagen.table import ID_WORDS, Column, Type

Kind: TypeAlias = Literal["events", "snapshots", "versions", "state"]
FEWEST_SAMPLED_ENTITIES = 200  # fewer would not stand for the others
HASHED_COLUMNS = 10
GIVEN = "as you set it"  # the reason for a choice


@dataclass(frozen=True)
class Choice:
    value: str
    reason: str


@dataclass(frozen=True)
class Coverage:
    """How the history is read: its newest periods whole, and some before them from a sample."""

    whole: int
    sampled: int = 0
    rate: float = 1

    def described(self, grain: Grain | None) -> str:
        sample = f"a {100 * self.rate:.2g}% sample"
        if not grain:
            return f"{sample} of the table"
        return f"{counted(self.whole, f'whole {grain}')}, and {sample} of {self.sampled} more"


@dataclass(frozen=True)
class Plan:
    scope: Scope
    dialect: Dialect
    kind: Kind
    zone: str
    columns: tuple[Column, ...]  # those that get checks
    periods: tuple[date, ...]  # the history, oldest first, without gaps; empty for a whole table
    unfinished: tuple[date, ...]  # newer periods that are still filling
    counts: tuple[int, ...]  # the rows in each of both; or in the whole table
    windows: tuple[tuple[date, ...], ...]  # empty when the rows are cut into slices instead
    sample_rate: float
    scan: Coverage
    choices: Mapping[str, Choice]
    older: tuple[int, ...] = ()  # the rows on each day before the history, for up to three years in all
    undated: tuple[Undated, float] | None = None  # how to measure the rows without a date, and today's value
    bytes_billed: int = 0  # at least, for the sample and the history
    versioning: Versioning | None = None
    entity: Column | None = None  # each value of which has one row in a snapshot
    updated: Column | None = None  # when a row last changed
    lost_periods: Fitted | None = None
    freshness: Fitted | None = None

    @property
    def calendar(self) -> Calendar | None:
        return self.scope.calendar

    @property
    def grain(self) -> Grain | None:
        return self.calendar.grain if self.calendar else None

    @property
    def period_dtype(self) -> pl.DataType:
        return (self.grain or Grain).dtype

    @property
    def date_columns(self) -> tuple[Column, ...]:
        return self.calendar.business_date.columns if self.calendar and self.calendar.business_date else ()

    @cached_property
    def rows_per_period(self) -> int:
        return round(median([count for count in self.counts[: len(self.periods) or 1] if count] or [0]))

    @property
    def is_rich(self) -> bool:
        """Whether it has periods of a size in which shares and averages say something."""
        return bool(self.calendar) and self.rows_per_period >= tuning.FEWEST_MONITORED

    @cached_property
    def is_series(self) -> bool:
        """Whether it has one row a period, but for a few broken ones."""
        counts = [rows for rows in self.counts if rows]
        return bool(self.calendar) and counts.count(1) >= tuning.SERIES * len(counts)

    @property
    def pauses(self) -> list[int]:
        """The length of each run of empty periods."""
        return [len(list(run)) for has_rows, run in groupby(self.counts, bool) if not has_rows]

    @property
    def thin(self) -> bool:
        return bool(self.calendar and len(self.periods) < self.calendar.grain.spans.established)

    def rows_of(self, periods: Sequence[date]) -> tuple[RowSet, Part]:
        """The rows of these periods, and each row's period."""
        known = (*self.periods, *self.unfinished)
        ages = {period: age for age, period in enumerate(reversed(known))}
        lags = [ages[period] for period in periods] if known else []
        return replace(self.scope, start=known[-1] if known else date.min).periods(lags)

    def sample_query(self) -> Term:
        rows, period = self.rows_of(sum(self.windows, ()) or self.periods)
        return self.sample_of(rows, period if self.calendar else date(2000, 1, 1), self.sample_rate)

    def sample_of(self, rows: RowSet, period: Part, rate: float) -> Term:
        values = [period, *(for_profile(column, self.zone) for column in self.columns)]
        return rows.where(self.sampling(rate)).select(*numbered(values))

    @property
    def sample_schema(self) -> dict[str, pl.DataType]:
        """Columns go by position, as Polars would take a name such as `^a$` for a pattern."""
        return {
            "period": self.period_dtype,
            **{f"c{n}": DTYPES[column.type] for n, column in enumerate(self.columns)},
        }

    def sampling(self, rate: float) -> Term | None:
        """The condition for a sample."""
        # Those likeliest to differ from row to row.
        varied = sorted(
            self.columns,
            key=lambda c: (
                not c.words & ID_WORDS,
                c != c.stored,
                c.type in (Type.BOOLEAN, Type.LABEL, Type.DATE),
            ),
        )
        hashed = tuple(dict.fromkeys((*self.date_columns, *varied[:HASHED_COLUMNS])))
        # An entity is taken with all its periods, which are compared with each other.
        is_many = self.entity and self.rows_per_period * rate >= FEWEST_SAMPLED_ENTITIES
        return in_sample((self.entity,) if self.entity and is_many else hashed, rate) if rate < 1 else None

    def to_dict(self) -> dict[str, Any]:
        choices = {name: {"value": c.value, "reason": c.reason} for name, c in self.choices.items()}
        return {"table": str(self.scope.table), **choices, "sql": self._statements()}

    def _statements(self) -> dict[str, str]:
        condition = (
            replace(self.scope, start=self.periods[-1]).condition() if self.periods else self.scope.where
        )
        statements = {"period": condition, "sample": self.sample_query()}
        return {name: self.dialect.print(statement) for name, statement in statements.items() if statement}

    def _repr_html_(self) -> str:
        return render("notebook", title=str(self.scope.table), plan=self)

    def __str__(self) -> str:
        lines = [f"{'table':12} {self.scope.table}"]
        for name, choice in self.choices.items():
            lines += [f"{name.replace('_', ' '):12} {choice.value}", f"{'':12}   {choice.reason}"]
        lines += [f"{name + ' SQL':12} {statement}" for name, statement in self._statements().items()]
        return "\n".join(lines)
