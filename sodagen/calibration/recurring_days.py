"""Finds the kinds of day on which a metric jumps again and again."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from functools import lru_cache
from math import comb
from typing import NamedTuple

from sodagen.calibration.points import median, robust_stddev
from sodagen.checks.day_kinds import DayKind, due_on, numbers_of

DEVIATIONS = 4  # from which a day stands out
LEAST_HITS = 0.75  # of a kind's days stand out, as a billing run may have been lost once
BY_CHANCE = 0.05  # at most, that any kind would have such days
KINDS_TRIED = {0: 90, 4: 270, 1: 440}  # by their number of months
NEARLY_AS_FAR = 0.7
WEEKS = [timedelta(weeks=n) for n in (-4, -3, -2, -1, 1, 2, 3, 4)]


class Jumps(NamedTuple):
    """Each day's distance from the same weekday in the weeks around it, and the distance that stands out."""

    by_day: Mapping[date, float]
    reach: float

    @classmethod
    def of(cls, values: Mapping[date, float], least: float, noise: float = 0) -> "Jumps":
        centre = median(values.values())

        def usual(day: date) -> float:
            around = [one for step in WEEKS if (one := values.get(day + step)) is not None]
            return median(around) if len(around) > 2 else centre

        by_day = {day: value - usual(day) for day, value in values.items()}
        return cls(by_day, max(least, DEVIATIONS * max(noise, robust_stddev(list(by_day.values())))))

    def side(self, kind: DayKind) -> int:
        """1 or -1 if half of the kind's days stand out on that side, else 0."""
        own = [jump for day, jump in self.by_day.items() if kind.has(day)]
        counts = {sign: sum(sign * jump > self.reach for jump in own) for sign in (-1, 1)}
        return next((sign for sign, hits in counts.items() if own and 2 * hits >= len(own)), 0)


def recurring(jumps: Jumps) -> list[DayKind]:
    """A day is of the first kind that has it, so a quarter's end stands before a month's."""
    left, found = dict(jumps.by_day), list[DayKind]()
    while kind := _clearest(Jumps(left, jumps.reach)):
        own = {day: left.pop(day) for day in list(left) if kind.has(day)}
        centre, reach = median(own.values()), DEVIATIONS * robust_stddev(list(own.values()))
        among = Jumps({day: jump - centre for day, jump in own.items()}, max(reach, jumps.reach))
        found += [*(() if kind.is_yearly else recurring(among)), kind]
    return sorted(found, key=lambda kind: len(kind.months) or 12)


def _clearest(jumps: Jumps) -> DayKind | None:
    works_on_weekends, ranked = any(day.isoweekday() > 5 for day in jumps.by_day), []
    years = {day.year for day in jumps.by_day}
    for sign in (-1, 1):
        hits = {day: sign * jump for day, jump in jumps.by_day.items() if sign * jump > jumps.reach}
        for kind, count in Counter(kind for day in hits for kind in _kinds_of(day)).items():
            # Two incidents may share a day of the month, but hardly that of a year or a month's edge.
            if count < (2 if kind.is_yearly or (abs(kind.day) == 1 and not kind.months) else 3):
                continue
            own = {day for year in years for day in _days_of(kind, year) if day in jumps.by_day}
            if count < LEAST_HITS * len(own):
                continue
            weakest = min(hits[day] for day in own & hits.keys())
            others = [sign * jump for day, jump in jumps.by_day.items() if day not in own]
            often = (1 + sum(one > NEARLY_AS_FAR * weakest for one in others)) / (1 + len(others))
            if KINDS_TRIED[len(kind.months)] * comb(len(own), count) * often**count < BY_CHANCE:
                # Where no such day has fallen on a weekend yet, the plainest that suits the table.
                moves = 0 if works_on_weekends else 1 if kind.day > 0 else -1
                is_plain = kind.moves == moves, kind.day == -1, kind.day > 0
                ranked.append(((count, -len(own), *is_plain, str(kind)), kind))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


@lru_cache(10_000)  # each metric's search asks for the same
def _days_of(kind: DayKind, year: int) -> list[date]:
    first, after = (date(one, 1, 1).toordinal() for one in (year, year + 1))
    return list(filter(kind.has, map(date.fromordinal, range(first, after))))


def _kinds_of(day: date) -> Iterator[DayKind]:
    for moves in (0, 1, -1):
        for due in due_on(day, moves):
            quarterly = tuple(range((due.month - 1) % 3 + 1, 13, 3))
            for months in ((), quarterly, (due.month,)):
                # For some years, a holiday on a Monday looks like a date that moves off the weekend.
                may_move = len(months) != 1 or (due.month, due.day) in ((12, 31), (1, 1))
                yield from (DayKind(n, months, moves) for n in numbers_of(due) if may_move or not moves)
