"""How long a period is. A period is known by its start."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import ClassVar, cast

import polars as pl

from sodagen import tuning
from sodagen.sql.terms import Part, Term, call, sql


def add_days(day: Part, count: int) -> Part:
    if isinstance(day, date):
        return day + timedelta(count)
    return call("add_days" if count > 0 else "subtract_days", day, abs(count)) if count else day


class HourStart(datetime):
    """By the local clock. It prints as people type it."""

    def __str__(self) -> str:
        return f"{self:%Y-%m-%dT%H:%M}"

    @classmethod
    def of(cls, day: date) -> "HourStart":
        return cls(day.year, day.month, day.day, day.hour if isinstance(day, datetime) else 0)


def day_in(period: date) -> date:
    return period.date() if isinstance(period, datetime) else period


def period_text(period: date) -> str:
    return str(HourStart.of(period) if isinstance(period, datetime) else period)


def period_from(text: str) -> date:
    return HourStart.of(datetime.fromisoformat(text[:13])) if len(text) > 10 else date.fromisoformat(text)


class Grain(ABC):
    """Each method takes a date and gives one, or takes SQL and gives SQL."""

    name: ClassVar[str]
    step: ClassVar[str]  # as Polars writes it
    days: ClassVar[float]  # at most
    dtype: ClassVar[pl.DataType] = pl.Date()  # of a period's start
    spans: ClassVar[tuning.Spans]

    def __str__(self) -> str:
        return self.name

    @property
    def one(self) -> str:
        return f"{'an' if self.name == 'hour' else 'a'} {self}"

    @abstractmethod
    def shift_sql(self, start: Part, count: int) -> Part: ...

    @abstractmethod
    def start_sql(self, day: Part) -> Part: ...

    @abstractmethod
    def between(self, earlier: date, later: date) -> int:
        """How many periods lie from one start to the other."""

    @abstractmethod
    def between_sql(self, earlier: Part, later: Part) -> Term:
        """The same, as an integer in SQL."""

    def shift(self, start: date, count: int) -> date:
        return cast(date, self.shift_sql(start, count))

    def start_of(self, day: date) -> date:
        return cast(date, self.start_sql(day_in(day)))

    def starts_in(self, days: Iterable[date]) -> list[date]:
        """Of the periods that these days fall in, or that fall in them."""
        return list(dict.fromkeys(map(self.start_of, days)))


@dataclass(frozen=True)
class Hour(Grain):
    """Of the local clock, so one is missing in spring and one has two hours' rows in autumn."""

    name, step, days, spans, dtype = "hour", "1h", 1 / 24, tuning.HOURS, pl.Datetime("us")

    def shift_sql(self, start: Part, count: int) -> Part:
        if isinstance(start, date):
            return HourStart.of(start) + timedelta(hours=count)
        return call("add_hours" if count > 0 else "subtract_hours", start, abs(count)) if count else start

    def start_sql(self, day: Part) -> Part:
        return HourStart.of(day) if isinstance(day, date) else call("start_of_hour", day)

    def between(self, earlier: date, later: date) -> int:
        return (HourStart.of(later) - HourStart.of(earlier)) // timedelta(hours=1)

    def between_sql(self, earlier: Part, later: Part) -> Term:
        return call("integer", call("hours_between", earlier, later))

    def start_of(self, day: date) -> date:
        return HourStart.of(day)

    def starts_in(self, days: Iterable[date]) -> list[date]:
        hours = (self.shift(day, n) for day in days for n in range(1 if isinstance(day, datetime) else 24))
        return list(dict.fromkeys(hours))


@dataclass(frozen=True)
class Day(Grain):
    name, step, days, spans = "day", "1d", 1, tuning.DAYS

    def shift_sql(self, start: Part, count: int) -> Part:
        return add_days(start, count)

    def start_sql(self, day: Part) -> Part:
        return day

    def between(self, earlier: date, later: date) -> int:
        return (later - earlier).days

    def between_sql(self, earlier: Part, later: Part) -> Term:
        return call("days_between", earlier, later)


@dataclass(frozen=True)
class Week(Grain):
    name, step, days, spans = "week", "1w", 7, tuning.WEEKS
    first_day: int = 1  # Monday

    def shift_sql(self, start: Part, count: int) -> Part:
        return add_days(start, 7 * count)

    def start_sql(self, day: Part) -> Part:
        if isinstance(day, date):
            return day - timedelta((day.isoweekday() - self.first_day) % 7)
        return add_days(call("start_of", "week", add_days(day, 1 - self.first_day)), self.first_day - 1)

    def between(self, earlier: date, later: date) -> int:
        return (later - earlier).days // 7

    def between_sql(self, earlier: Part, later: Part) -> Term:
        return call("integer", sql("{0} / 7.0", call("days_between", earlier, later)))


@dataclass(frozen=True)
class Month(Grain):
    name, step, days, spans = "month", "1mo", 31, tuning.MONTHS

    def shift_sql(self, start: Part, count: int) -> Part:
        if isinstance(start, date):
            year, month = divmod(start.year * 12 + start.month - 1 + count, 12)
            return date(year, month + 1, 1)
        return call("add_months" if count > 0 else "subtract_months", start, abs(count)) if count else start

    def start_sql(self, day: Part) -> Part:
        return day.replace(day=1) if isinstance(day, date) else call("start_of", "month", day)

    def between(self, earlier: date, later: date) -> int:
        return 12 * (later.year - earlier.year) + later.month - earlier.month

    def between_sql(self, earlier: Part, later: Part) -> Term:
        return call("integer", sql("ROUND({0} / 30.44)", call("days_between", earlier, later)))


GRAINS = {grain.name: grain for grain in (Hour(), Day(), Week(), Month())}
