"""Which rows belong to which period."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import reduce
from typing import Literal, TypeAlias

import polars as pl

from sodagen.checks.date_formats import Spelling
from sodagen.sql import Part, Raw, Term, call, day_of, joined, sql
from sodagen.table import Column, Table, Type

Grain: TypeAlias = Literal["day", "week", "month"]


def local_time(column: Column, zone: str) -> Term:
    return call("local_time", column, zone) if column.type is Type.ZONED else column


def as_text(column: Column) -> Term:
    return column if column.type is Type.TEXT else call("text", column)


def add_days(day: Part, count: int) -> Part:
    if isinstance(day, date):
        return day + timedelta(count)
    return call("add_days", day, Raw("+" if count > 0 else "-"), abs(count)) if count else day


@dataclass(frozen=True)
class BusinessDate:
    """One column, or year, month and perhaps day in columns of their own."""

    columns: tuple[Column, ...]
    spelling: Spelling | None = None
    zone: str = "UTC"

    def __str__(self) -> str:
        return ", ".join(column.name for column in self.columns)

    @property
    def type(self) -> Type:
        return self.columns[0].type if len(self.columns) == 1 else Type.INTEGER

    @property
    def day(self) -> Term:
        if self.spelling:
            return self.spelling.date_of(
                self._stored if self.type is Type.TEXT else call("text", self._stored)
            )
        return self._stored if self.type is Type.DATE else day_of(local_time(self.columns[0], self.zone))

    def days_in(self, values: Mapping[str, pl.Series]) -> list[date]:
        """The dates that these values of its columns stand for."""
        stored = values[self.columns[0].name]
        if len(self.columns) > 1:
            parts = (values[column.name].cast(pl.Int64, strict=False) for column in self.columns)
            stored = reduce(lambda high, low: high * 100 + low, parts)
        days = self.spelling.parse(stored.cast(pl.String)) if self.spelling else stored.cast(pl.Date)
        return days.drop_nulls().to_list()

    def between(self, first: Part, end: Part) -> Term:
        """Compares the column as it is stored, so that partitions are pruned."""
        if self.type is Type.LABEL or (self.spelling and not self.spelling.sorts):
            return sql("{0} >= {1} AND {0} < {2}", self.day, first, end)
        return sql("{0} >= {1} AND {0} < {2}", self._stored, self._as_stored(first), self._as_stored(end))

    def lost(self, prunes: bool, has_old_rows: bool) -> Term:
        """The rows that are in no period: with no date, an unreadable one, or a placeholder for it."""
        first, end = date(1901, 1, 1) if has_old_rows else date(1970, 1, 2), date(2100, 1, 1)
        if self.type is Type.LABEL or (self.spelling and not (self.spelling.sorts and prunes)):
            return sql("{0} IS NULL OR {0} < {1} OR {0} >= {2}", self.day, first, end)
        return sql(
            "{0} IS NULL OR {0} < {1} OR {0} >= {2}", self._stored, *map(self._as_stored, (first, end))
        )

    @property
    def _stored(self) -> Term:
        if len(self.columns) == 1:
            return self.columns[0]
        numbers = (
            call("integer", c if c.type is Type.INTEGER else call("to_number", c)) for c in self.columns
        )
        return sql(
            "({0} * 100 + {1})" if len(self.columns) == 2 else "({0} * 10000 + {1} * 100 + {2})", *numbers
        )

    def _as_stored(self, day: Part) -> Part:
        if not self.spelling:
            return call("midnight_in", day, self.zone) if self.type is Type.ZONED else day
        if isinstance(day, date):
            return (int if self.type is Type.INTEGER else str)(day.strftime(self.spelling.format))
        text = call("format_date", day, self.spelling.format)
        return call("integer", text) if self.type is Type.INTEGER else text


@dataclass(frozen=True)
class Calendar:
    grain: Grain
    business_date: BusinessDate | None  # None only beside a filter of the user's own
    week_start: int = 1  # Monday
    own_filter: str | None = None  # SQL in which {start} and {end} stand for dates

    def shift(self, start: date, count: int) -> date:
        if self.grain != "month":
            return start + timedelta(count * (7 if self.grain == "week" else 1))
        year, month = divmod(start.year * 12 + start.month - 1 + count, 12)
        return start.replace(year=year, month=month + 1, day=1)

    def between(self, earlier: date, later: date) -> int:
        """How many periods lie from one start to the other."""
        if self.grain == "month":
            return 12 * (later.year - earlier.year) + later.month - earlier.month
        return (later - earlier).days // (7 if self.grain == "week" else 1)

    def start_of(self, day: date) -> date:
        if self.grain == "week":
            return day - timedelta((day.isoweekday() - self.week_start) % 7)
        return day.replace(day=1) if self.grain == "month" else day

    def shift_sql(self, start: Part, count: int) -> Part:
        if isinstance(start, date):
            return self.shift(start, count)
        if self.grain == "month" and count:
            return call("add_months", start, Raw("+" if count > 0 else "-"), abs(count))
        return add_days(start, count * (7 if self.grain == "week" else 1))

    def start_sql(self, day: Part) -> Part:
        if self.grain == "week":
            monday = call("start_of", "week", add_days(day, 1 - self.week_start))
            return add_days(monday, self.week_start - 1)
        return call("start_of", "month", day) if self.grain == "month" else day

    def rows_in(self, start: Part, lags: Sequence[int]) -> Term:
        """The condition for the periods that many before `start`."""
        starts = tuple(self.shift_sql(start, -lag) for lag in lags)
        if self.own_filter:
            pieces = re.split(r"\{(start|end)\}", self.own_filter)
            dates = {"start": starts[0], "end": self.shift_sql(start, 1 - lags[0])}
            return sql("({0})", joined("", (dates[p] if n % 2 else Raw(p) for n, p in enumerate(pieces))))
        assert self.business_date
        in_a_row = max(lags) - min(lags) == len(lags) - 1
        if self.grain == "day" and self.business_date.type is Type.DATE and (len(lags) == 1 or not in_a_row):
            return sql("{0} = {1}" if len(lags) == 1 else "{0} IN ({1})", self.business_date.day, starts)
        if in_a_row:
            return self.business_date.between(
                self.shift_sql(start, -max(lags)), self.shift_sql(start, 1 - min(lags))
            )
        # Not `CAST(time AS DATE) IN (dates)`, from which DuckDB 1.0 drops the cast.
        ages = call("days_between", self.business_date.day, start), tuple(lags)
        among = sql(
            "{0} IN ({1})",
            *(ages if self.grain == "day" else (self.start_sql(self.business_date.day), starts)),
        )
        return sql("{0}\nAND {1}", self.rows_in(start, range(min(lags), max(lags) + 1)), among)


@dataclass(frozen=True)
class Scope:
    """A table as checks see it from the period that begins on `start`. With no calendar, it is whole."""

    table: Table
    calendar: Calendar | None
    where: Raw | None = None
    start: Part = date.min

    def condition(self) -> Term | None:
        return self._with_where(self.calendar.rows_in(self.start, [0]) if self.calendar else None)

    def rows(self) -> Term:
        """What follows FROM."""
        condition = self.condition()
        return sql("{0} WHERE {1}", self.table, condition) if condition else sql("{0}", self.table)

    def periods(self, lags: Sequence[int]) -> tuple[Term, Part]:
        """What follows FROM for the periods that many before `start`, and each row's period."""
        calendar = self.calendar
        if not calendar:
            return self.rows(), self.start
        if calendar.own_filter:
            # Such periods may overlap, as the versions of a slowly changing dimension do.
            period = Raw("sodagen_start")
            starts = tuple(calendar.shift_sql(self.start, -lag) for lag in lags)
            condition = self._with_where(calendar.rows_in(period, [0]))
            assert condition
            dates = call("dates", starts, period, tuple(sql("({0})", start) for start in starts))
            return sql("{0} CROSS JOIN {1} WHERE {2}", self.table, dates, condition), period
        condition = self._with_where(calendar.rows_in(self.start, lags))
        assert calendar.business_date and condition
        return sql("{0} WHERE {1}", self.table, condition), calendar.start_sql(calendar.business_date.day)

    def _with_where(self, condition: Term | None) -> Term | None:
        if not self.where:
            return condition
        return sql("{0} AND ({1})", condition, self.where) if condition else sql("({0})", self.where)
