"""The periods that a check leaves to others."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from sodagen.checks.base import Derived
from sodagen.checks.day_kinds import DayKind
from sodagen.checks.grains import Hour
from sodagen.checks.measures import History, Measure, Series
from sodagen.checks.periods import Scope
from sodagen.sql.terms import ALL, Part, Term, call, chained, count, day_of, sql


@dataclass(frozen=True)
class Exemption:
    """The periods that a check does not speak of."""

    fewest: int = 0  # those with fewer rows, or fewer values of `of`
    of: Term = ALL
    weekdays: tuple[int, ...] = ()
    kinds: tuple[DayKind, ...] = ()  # of days, which have a check of their own
    unless: tuple[DayKind, ...] = ()  # in such a check: all days but those of these kinds
    dates: tuple[date, ...] = ()
    # For hours:
    hours: tuple[int, ...] = ()  # of the day
    days: tuple[date, ...] = ()
    clock_changes: str = ""  # the zone around whose changes they are too short or too long

    def __bool__(self) -> bool:
        return self != Exemption(of=self.of)

    def condition(self, scope: Scope) -> Term:
        reasons = (
            self.fewest and sql("{0} < {1}", count(self.of), self.fewest),
            self.weekdays and sql("{0} IN ({1})", call("weekday", scope.start), self.weekdays),
            *(kind.condition(scope.start) for kind in self.kinds),
            self.unless and sql("NOT ({0})", chained("OR", (k.condition(scope.start) for k in self.unless))),
            self.dates and sql("{0} IN ({1})", scope.start, self.dates),
            self.hours and sql("EXTRACT(HOUR FROM {0}) IN ({1})", scope.start, self.hours),
            self.days and sql("{0} IN ({1})", day_of(scope.start), self.days),
            self.clock_changes and sql("{1} - {0} <> 3 * 3600", *self._around(scope.start)),
        )
        return chained("OR", (reason for reason in reasons if reason))

    def _around(self, start: Part) -> Iterator[Term]:
        """With the hours on both sides, as engines differ in which of them a repeated time belongs to."""
        ends = (Hour().shift_sql(start, count) for count in (-1, 2))
        return (call("epoch", call("midnight_in", end, self.clock_changes)) for end in ends)

    def _has_hour(self, hour: datetime) -> bool:
        zone = ZoneInfo(self.clock_changes or "UTC")
        before = zone.utcoffset(hour - timedelta(hours=1))
        after = zone.utcoffset((hour + timedelta(hours=2)).replace(fold=1))
        return hour.hour in self.hours or hour.date() in self.days or before != after

    def holds(self, history: History) -> list[bool]:
        if not self:
            return [False] * len(history.periods)
        return [
            size < self.fewest
            or day.isoweekday() in self.weekdays
            or any(kind.has(day) for kind in self.kinds)
            or (bool(self.unless) and not any(kind.has(day) for kind in self.unless))
            or day in self.dates
            or (isinstance(day, datetime) and self._has_hour(day))
            for day, size in zip(history.periods, history.counts(self.of), strict=True)
        ]


@dataclass(frozen=True)
class SkipWhen(Derived):
    """A metric that gives its usual value on exempt periods."""

    exemption: Exemption
    usual: float
    kind = "with_exemption"

    def exemptions(self, scope: Scope) -> tuple[Term, ...]:
        return self.exemption.condition(scope), *self.metric.exemptions(scope)

    def expression(self, scope: Scope) -> Term:
        template = "CASE WHEN {0} THEN {1} ELSE {2} END"
        return sql(template, self.exemption.condition(scope), self.usual, self.metric.expression(scope))

    def query(self, scope: Scope) -> Term | None:
        if not self.metric.query(scope):
            return None
        value = self.expression(scope)
        return scope.rows().select(value) if self.exemption.fewest else sql("SELECT {0}", value)

    def measures(self) -> tuple[Measure, ...]:
        return (*self.metric.measures(), count(self.exemption.of))

    def series(self, history: History) -> Series:
        pairs = zip(self.exemption.holds(history), self.metric.series(history), strict=True)
        return [self.usual if exempt else value for exempt, value in pairs]
