"""Which rows belong to which period."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import reduce
from zoneinfo import ZoneInfo

import polars as pl

from sodagen.checks.date_formats import Spelling
from sodagen.checks.grains import Day, Grain, StartTime, add_days, day_in
from sodagen.sql.computed import Computed, UnixTime
from sodagen.sql.terms import Part, Raw, RowSet, Term, any_of, call, chained, day_of, native, sql
from sodagen.table import Column, Table, Type

FEW_RANGES = 4


def local_time(column: Column, zone: str) -> Term:
    return call("local_time", column, zone) if column.type is Type.ZONED else column


def as_text(column: Column) -> Term:
    return column if column.type is Type.TEXT else call("text", column)


@dataclass(frozen=True)
class BusinessDate:
    """One column, or year, month and perhaps day in columns of their own."""

    columns: tuple[Column, ...]
    spelling: Spelling | None = None
    zone: str = "UTC"
    clock: Column | None = None  # the timestamp that gives its rows their time of day, if it is none itself

    def __str__(self) -> str:
        return ", ".join(column.name for column in self.columns)

    @property
    def moment(self) -> Term | None:
        """Each row's local time, if it has one."""
        column = self.clock or self.columns[0]
        return local_time(column, self.zone) if column.type in (Type.TIMESTAMP, Type.ZONED) else None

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

    def days_in(self, values: Mapping[str, pl.Series]) -> pl.Series:
        """The dates that these values of its columns stand for."""
        stored = values[self.columns[0].name]
        if len(self.columns) > 1:
            parts = (values[column.name].cast(pl.Int64, strict=False) for column in self.columns)
            stored = reduce(lambda high, low: high * 100 + low, parts)
        return self.spelling.parse(stored.cast(pl.String)) if self.spelling else stored.cast(pl.Date)

    def between(self, first: Part, end: Part) -> Term:
        """Compares the column as it is stored, so that partitions are pruned."""
        if self.type is Type.LABEL or (self.spelling and not self.spelling.sorts):
            return sql("{0} >= {1} AND {0} < {2}", self.day, first, end)
        return sql("{0} >= {1} AND {0} < {2}", self._compared, self._as_stored(first), self._as_stored(end))

    def between_hours(self, first: Part, last: Part, end: Part) -> Term:
        """`last` is the hour before `end`."""
        if not self.clock:
            return self.between(first, end)
        days = [day_in(hour) if isinstance(hour, date) else day_of(hour) for hour in (first, last)]
        hours = BusinessDate((self.clock,), zone=self.zone).between(first, end)
        return sql("{0} AND {1}", self.between(days[0], add_days(days[1], 1)), hours)

    def lost(self, prunes: bool, has_old_rows: bool) -> Term:
        """The rows that are in no period: with no date, an unreadable one, or a placeholder for it."""
        first, end = date(1901, 1, 1) if has_old_rows else date(1970, 1, 2), date(2100, 1, 1)
        if self.type is Type.LABEL or (self.spelling and not (self.spelling.sorts and prunes)):
            return sql("{0} IS NULL OR {0} < {1} OR {0} >= {2}", self.day, first, end)
        return sql(
            "{0} IS NULL OR {0} < {1} OR {0} >= {2}", self._compared, *map(self._as_stored, (first, end))
        )

    @property
    def _compared(self) -> Term:
        first = self.columns[0]
        return call("as_stored", first.column if isinstance(first, UnixTime) else self._stored)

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
        if isinstance(unix := self.columns[0], UnixTime):
            if isinstance(day, date):
                return (
                    int(StartTime.of(day).replace(tzinfo=ZoneInfo(self.zone)).timestamp()) * unix.per_second
                )
            seconds = call("epoch", call("midnight_in", day, self.zone))
            return sql("{0} * {1}", seconds, unix.per_second) if unix.per_second > 1 else seconds
        if not self.spelling:
            return call("midnight_in", day, self.zone) if self.type is Type.ZONED else day
        if isinstance(day, date):
            return (int if self.type is Type.INTEGER else str)(day.strftime(self.spelling.format))
        text = call("format_date", day, self.spelling.format)
        return call("integer", text) if self.type is Type.INTEGER else text


@dataclass(frozen=True)
class Moment(Computed):
    """A date with its time of day from `column`: a time, an hour's number, or text that has a time in it."""

    dated_by: BusinessDate

    def described(self) -> tuple[str, Type]:
        own = self.column in self.dated_by.columns
        return f"{self.dated_by} with {'its time' if own else self.column.name}", Type.TIMESTAMP

    @property
    def term(self) -> Term:
        seconds: Term = sql("3600 * {0}", call("integer", self.column))
        if self.column.type is Type.TIME:
            seconds = sql("FLOOR({0})", call("time_seconds", self.column))
        elif self.column.type is Type.TEXT:
            spelling = self.dated_by.spelling if self.column in self.dated_by.columns else None
            first = len(spelling.example) + 2 if spelling else 1
            fields = (sql("SUBSTRING({0}, {1}, 2)", self.column, first + place) for place in (0, 3))
            seconds = sql("3600 * {0} + 60 * {1}", *(call("to_number", field) for field in fields))
        return call("add_seconds", call("timestamp", self.dated_by.day), call("integer", seconds))


@dataclass(frozen=True)
class Calendar:
    grain: Grain
    business_date: BusinessDate | None  # None only beside a filter of the user's own
    own_filter: str | None = None  # a template in the engine's SQL, for the period's start and its end

    @property
    def period(self) -> Part:
        """Each row's."""
        assert self.business_date
        time = self.business_date.moment if self.grain.is_timed else self.business_date.day
        assert time
        return self.grain.start_sql(time)

    def rows_in(self, start: Part, lags: Sequence[int]) -> Term:
        """The condition for the periods that many before `start`."""
        grain, dated_by = self.grain, self.business_date
        starts = tuple(grain.shift_sql(start, -lag) for lag in lags)
        end = grain.shift_sql(start, 1 - min(lags))
        if self.own_filter:
            return native(f"({self.own_filter})", starts[0], end)
        assert dated_by
        in_a_row, daily = max(lags) - min(lags) == len(lags) - 1, grain == Day()
        if daily and dated_by.type is Type.DATE and (len(lags) == 1 or not in_a_row):
            return sql(
                "{0} = {1}" if len(lags) == 1 else "{0} IN ({1})", call("as_stored", dated_by.day), starts
            )
        if not in_a_row and len(lags) <= FEW_RANGES:  # so that an index or partitions skip those between
            return chained("OR", (self.rows_in(start, [lag]) for lag in lags))
        first = grain.shift_sql(start, -max(lags))
        span = (
            dated_by.between_hours(first, grain.shift_sql(start, -min(lags)), end)
            if grain.is_timed
            else dated_by.between(first, end)
        )
        # Not `CAST(time AS DATE) IN (dates)`, from which DuckDB 1.0 drops the cast.
        ages = grain.between_sql(self.period, start), tuple(lags)
        among = ages if grain.days <= 1 else (self.period, starts)
        return span if in_a_row else sql("{0} AND {1} IN ({2})", span, *among)


@dataclass(frozen=True)
class Scope:
    """A table as checks see it from the period that begins on `start`. With no calendar, it is whole."""

    table: Table
    calendar: Calendar | None
    where: Term | None = None
    start: Part = date.min
    now: Term | None = None  # an instant, for the one check that reads the clock

    def condition(self) -> Term | None:
        return chained("AND", conditions) if (conditions := self.rows().conditions) else None

    def rows(self) -> RowSet:
        return RowSet(self.table).where(
            self.calendar.rows_in(self.start, [0]) if self.calendar else None, self.where
        )

    def shifted(self, count: int) -> Part:
        """The start of the period that many later."""
        return self.calendar.grain.shift_sql(self.start, count) if self.calendar else self.start

    def periods(self, lags: Sequence[int]) -> tuple[RowSet, Part]:
        """The rows of the periods that many before `start`, and each row's period."""
        if not (calendar := self.calendar):
            return self.rows(), self.start
        if calendar.own_filter:
            # Such periods may overlap, as the versions of a slowly changing dimension do.
            period, starts = Raw("sodagen_start"), tuple(self.shifted(-lag) for lag in lags)
            dates = call("dates", starts, period, tuple(sql("({0})", start) for start in starts))
            rows = RowSet(native("{0} CROSS JOIN {1}", self.table, dates))
            in_any = any_of(calendar.rows_in(start, [0]) for start in starts)
            return rows.where(call("pruning", calendar.rows_in(period, [0]), in_any), self.where), period
        return RowSet(self.table).where(calendar.rows_in(self.start, lags), self.where), calendar.period
