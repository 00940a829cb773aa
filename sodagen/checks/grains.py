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


class StartTime(datetime):
    """By the local clock. It prints as people type it."""

    def __str__(self) -> str:
        return f"{self:%Y-%m-%dT%H:%M}"

    @classmethod
    def of(cls, day: date) -> "StartTime":
        return cls(*day.timetuple()[:5])


def day_in(period: date) -> date:
    return period.date() if isinstance(period, datetime) else period


def period_text(period: date) -> str:
    return str(StartTime.of(period) if isinstance(period, datetime) else period)


def period_from(text: str) -> date:
    return StartTime.of(datetime.fromisoformat(text[:16])) if len(text) > 10 else date.fromisoformat(text)


class Grain(ABC):
    """Each method takes a date and gives one, or takes SQL and gives SQL."""

    name: str  # as the setting has it
    step: str  # as Polars writes it
    days: float  # at most
    dtype: ClassVar[pl.DataType] = pl.Date()  # of a period's start
    spans: tuning.Spans

    def __str__(self) -> str:
        return self.name

    @property
    def one(self) -> str:
        return f"{'an' if self.name == 'hour' else 'a'} {self}"

    @property
    def is_timed(self) -> bool:
        """Whether a period starts at a time of day."""
        return self.days < 1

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
            return self._start(start) + timedelta(hours=count)
        return call("add_hours" if count > 0 else "subtract_hours", start, abs(count)) if count else start

    def start_sql(self, day: Part) -> Part:
        return self._start(day) if isinstance(day, date) else call("start_of_hour", day)

    def _start(self, time: date) -> StartTime:
        exact = StartTime.of(time)
        return exact - timedelta(minutes=exact.minute % round(self.days * 1440))

    def between(self, earlier: date, later: date) -> int:
        return round((self._start(later) - self._start(earlier)) / timedelta(self.days))

    def between_sql(self, earlier: Part, later: Part) -> Term:
        return call("integer", call("hours_between", earlier, later))

    def start_of(self, day: date) -> date:
        return self._start(day)

    def starts_in(self, days: Iterable[date]) -> list[date]:
        in_a_day = round(1 / self.days)
        starts = (
            self.shift(day, n) for day in days for n in range(1 if isinstance(day, datetime) else in_a_day)
        )
        return list(dict.fromkeys(starts))


@dataclass(frozen=True)
class Window(Hour):
    """A stream's period. Its checks look back only a few, since each must be read from the broker again."""

    minutes: int  # that divide an hour

    def __post_init__(self) -> None:
        spans = tuning.HOUR_WINDOWS if self.minutes == 60 else tuning.WINDOWS
        vars(self).update(
            name=f"{self.minutes}min", step=f"{self.minutes}m", days=self.minutes / 1440, spans=spans
        )

    def __str__(self) -> str:
        return "window"

    def shift_sql(self, start: Part, count: int) -> Part:
        if isinstance(start, date):
            return self._start(start) + timedelta(minutes=self.minutes * count)
        return call("add_seconds", start, 60 * self.minutes * count) if count else start

    def start_sql(self, day: Part) -> Part:
        if isinstance(day, date) or self.minutes == 60:
            return super().start_sql(day)
        whole = call("integer", sql("FLOOR(EXTRACT(MINUTE FROM {0}) / {1})", day, self.minutes))
        return call("add_seconds", call("start_of_hour", day), sql("{0} * {1}", 60 * self.minutes, whole))

    def between_sql(self, earlier: Part, later: Part) -> Term:
        return call(
            "integer", sql("ROUND({0} * {1})", 60 // self.minutes, call("hours_between", earlier, later))
        )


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


WINDOWS = tuple(map(Window, (1, 5, 15, 60)))
GRAINS = {grain.name: grain for grain in (*WINDOWS, Hour(), Day(), Week(), Month())}
