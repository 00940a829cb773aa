"""What a monitor that follows recent periods holds on to, so that it does not follow a fault."""

from dataclasses import dataclass
from datetime import date
from math import inf, sqrt

from sodagen.checks.grains import Grain
from sodagen.sql.terms import Part, Term, call, chained, sql


@dataclass(frozen=True)
class Leeway:
    """How far a level may move to one side. That grows with its age in periods, as a random walk's does."""

    least: float
    wander: float = 0
    trend: float = 0

    def at(self, age: int) -> float:
        return max(self.least, self.wander * sqrt(age) + self.trend * age)

    def in_sql(self) -> Term:
        growing = {"{0} * SQRT(ABS(age))": self.wander, "{0} * age": self.trend}
        terms = [sql(template, size) for template, size in growing.items() if size]
        return sql("GREATEST({0}, {1})", self.least, chained("+", terms)) if terms else sql("{0}", self.least)


@dataclass(frozen=True)
class Anchor:
    """A check by segment names no member, so it has no `levels`, and reads them from the table."""

    grain: Grain
    start: date  # it holds in the periods after this one
    levels: tuple[float, ...] = ()  # one, or one for each weekday or hour
    below: Leeway | None = None
    above: Leeway | None = None
    excess: float = 1  # times its limit, from which a member's jump goes on counting
    accepted: tuple[date, ...] = ()  # the periods in which a level began that a person has called right

    def age(self, period: date) -> int:
        return self.grain.between(self.start, period)

    def age_sql(self, start: Part) -> Term:
        return self.grain.between_sql(self.start, start)

    def allows(self, move: float, age: int) -> bool:
        below, above = (side.at(age) if side else inf for side in (self.below, self.above))
        return -below <= move <= above

    def level(self, period: date) -> float:
        return self.levels[place_in_season(period, len(self.levels))]

    def level_sql(self, start: Part) -> Part:
        if len(set(self.levels)) == 1:
            return self.levels[0]
        weekday, hour = call("weekday", start), sql("EXTRACT(HOUR FROM {0})", start)
        places: dict[int, Term] = {7: weekday, 24: hour, 168: sql("24 * ({0} - 1) + {1}", weekday, hour)}
        first = int(len(self.levels) == 7)
        cases = " ".join(f"WHEN {first + n} THEN {{{n + 1}}}" for n in range(len(self.levels)))
        return sql(f"CASE {{0}} {cases} END", places[len(self.levels)], *self.levels)


def place_in_season(period: date, length: int) -> int:
    """Of a week's days, a day's hours or a week's hours."""
    return (period.weekday() if length == 7 else 24 * period.weekday() + getattr(period, "hour", 0)) % length
