"""Days that recur: a billing day, the last working day, a quarter's end, Christmas, public holidays."""

from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

from sodagen.checks.grains import add_days
from sodagen.common.text import first_few
from sodagen.sql.terms import Part, Term, call, chained, sql

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
FROM_THE_END = ("last", "second last", "third last")


@dataclass(frozen=True)
class DayKind:
    day: int = 0  # of the month, and -1 for its last
    months: tuple[int, ...] = ()  # none for all
    moves: int = 0  # off a weekend: 1 to the Monday after it, -1 to the Friday before
    name: str = ""  # of holidays, which are listed in place of all that
    dates: tuple[date, ...] = ()

    @property
    def is_yearly(self) -> bool:
        return bool(self.name) or len(self.months) == 1

    def has(self, day: date) -> bool:
        if self.name:
            return day in self.dates
        month = _months_by_number(day, self.moves).get(self.day)
        return bool(month) and (not self.months or month in self.months)

    def condition(self, day: Part) -> Term:
        if self.name:
            return sql("{0} IN ({1})", day, self.dates)
        if not self.moves:
            return self._is_due(day)
        weekend = chained("OR", (self._is_due(add_days(day, -self.moves * n)) for n in (1, 2)))
        template = "({0} <= 5 AND {1}) OR ({0} = {2} AND {3})"
        return sql(template, call("weekday", day), self._is_due(day), 1 if self.moves > 0 else 5, weekend)

    def _is_due(self, day: Part) -> Term:
        number = sql("EXTRACT(DAY FROM {0}) = {1}", add_days(day, max(0, -self.day)), max(1, self.day))
        return (
            sql("{0} AND EXTRACT(MONTH FROM {1}) IN ({2})", number, day, self.months)
            if self.months
            else number
        )

    def __str__(self) -> str:
        if self.name:
            return self.name
        months = first_few([MONTHS[month - 1] for month in self.months], 12) or "a month"
        months = "a quarter" if (self.months, self.day < 0) == ((3, 6, 9, 12), True) else months
        if (self.day, self.moves) in ((1, 1), (-1, -1)):
            return f"the {'first' if self.day > 0 else 'last'} working day of {months}"
        said = (
            f"the {FROM_THE_END[-self.day - 1]} day of {months}"
            if self.day < 0
            else f"day {self.day} of {months}"
        )
        said = f"{self.day} {months}" if self.is_yearly and self.day > 0 else said
        return f"{said}, or the working day {'after' if self.moves > 0 else 'before'}" if self.moves else said


@lru_cache(10_000)  # it is asked for each kind, on each day of several years
def _months_by_number(day: date, moves: int) -> dict[int, int]:
    return {number: due.month for due in due_on(day, moves) for number in numbers_of(due)}


def numbers_of(day: date) -> tuple[int, ...]:
    """Its day of the month and, near the end, that counted from there."""
    left = monthrange(day.year, day.month)[1] - day.day
    return (day.day, -1 - left) if left < len(FROM_THE_END) else (day.day,)


def due_on(day: date, moves: int) -> Iterator[date]:
    """The dates whose work is done on that day."""
    if not moves or day.isoweekday() <= 5:
        yield day
    if moves and day.isoweekday() == (1 if moves > 0 else 5):
        yield from (day - timedelta(moves * n) for n in (1, 2))
