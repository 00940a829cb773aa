"""Which changes to past periods are alarms, and which are a table's nature."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from math import inf, isclose, log
from statistics import median

from sodagen.calibration.points import episodes
from sodagen.checks.grains import Grain
from sodagen.common.rounding import readable
from sodagen.common.text import as_plain_text, first_few, from_to
from sodagen.recording.store.figures import ROWS, Figures, Remembered

# As logarithms, by which a figure may move between two looks.
SETTLED, UPDATED, YOUNG = 0.05, 0.25, 0.55
HABIT = 4  # times the move of most periods, if that is small itself
FREE_ROWS = 3  # may come or go in any period
MOST_TOLD = 3


@dataclass(frozen=True)
class Habits:
    grain: Grain
    newest: date
    settling: int  # periods, in which rows and values may still come
    comes_late: bool  # the file has checks that are judged late
    is_updated: bool  # the table says when a row last changed

    def has_settled(self, period: date) -> bool:
        return self.grain.between(period, self.newest) > self.settling


def _move(then: float, now: float) -> float:
    return 0 if then == now else log(now / then) if then * now > 0 else inf if now > then else -inf


def restated(
    before: Mapping[date, Remembered], now: Mapping[date, Figures], skipped: Collection[date], habits: Habits
) -> dict[date, str]:
    """Each period that has changed, with the figure that shows it."""
    first_kept = min((period for period, figures in now.items() if figures[ROWS]), default=habits.newest)
    old = {period: before[period].figures for period in now if period in before}
    old = {
        period: figures
        for period, figures in old.items()
        if period not in skipped or before[period].changed_to
    }
    # Retention takes the oldest periods, and perhaps a part of the next.
    old = {p: figures for p, figures in old.items() if p > first_kept or now[p][ROWS] >= figures[ROWS]}
    found = dict[date, str]()
    for name in dict.fromkeys(name for figures in old.values() for name in figures):
        pairs = {p: (own[name], now[p][name]) for p, own in old.items() if name in own and name in now[p]}
        moves = [abs(_move(*pair)) for period, pair in pairs.items() if habits.has_settled(period)]
        settled, usual_move = UPDATED if habits.is_updated else SETTLED, median(moves or [0])
        settled = max(settled, HABIT * usual_move) if usual_move < SETTLED else settled
        for period, (then, value) in pairs.items():
            is_young, rows = not habits.has_settled(period), max(1, old[period][ROWS], now[period][ROWS])
            if is_young and abs(value) > abs(then) and (habits.comes_late or not then):
                continue
            young = YOUNG if abs(value) > abs(then) else UPDATED
            is_few = name == ROWS and abs(value - then) <= FREE_ROWS
            # In a small period one row is a good part of a total, unless it is the only one.
            has_other_rows = old[period][ROWS] != now[period][ROWS]
            one_row = FREE_ROWS / rows if has_other_rows else min(UPDATED, (rows > 1) / rows)
            is_large = abs(_move(then, value)) > max(young if is_young else settled, one_row)
            if (
                is_large
                and not is_few
                and not _is_harmless(then, value, _like(name, period, before, habits.grain))
            ):
                found.setdefault(period, name)
    return found


def _like(name: str, period: date, known: Mapping[date, Remembered], grain: Grain) -> list[float]:
    around = (grain.shift(period, n * grain.spans.season) for n in (-3, -2, -1, 1, 2, 3))
    return [known[one].figures.get(name, 0) for one in around if one in known]


def _is_harmless(then: float, value: float, like: Collection[float]) -> bool:
    """A repair ends near the usual figure. A total that nets to little moves by large factors as a rule."""
    if not like:
        return False
    usual = median(like)
    is_repair = abs(_move(usual, value)) < min(UPDATED, abs(_move(usual, then)) / 2)
    return is_repair or abs(value - then) < SETTLED * median(map(abs, like))


def in_words(
    changed: Mapping[date, str], before: Mapping[date, Remembered], now: Mapping[date, Figures], grain: Grain
) -> str:
    first, said = min(changed), []
    for run in episodes(grain.between(first, period) for period in changed):
        days = [grain.shift(first, n) for n in run]
        name = min(changed[day] for day in days)
        then = sum(before[day].figures.get(name, 0) for day in days)
        verb = "have" if len(days) > 1 else "has"
        said.append(
            f"{from_to(days[0], days[-1])} now {verb} {_change(name, then, [now[day] for day in days])}"
        )
    return as_plain_text(f"{first_few(said[::-1], MOST_TOLD)}.")


def _change(name: str, then: float, figures: Collection[Figures]) -> str:
    value = sum(one.get(name, 0) for one in figures)
    what, both = f"the total {name}" if name else "the rows", f"({readable(value)}, before {readable(then)})"
    if then * value <= 0:
        return f"another total {name} {both}" if name else f"{readable(value)} rows, before {readable(then)}"
    factor = value / then
    words = next(
        (words for words, near in (("twice", 2), ("half", 0.5)) if isclose(factor, near, rel_tol=0.02)), ""
    )
    words = words or (f"{readable(factor)} times" if factor > 2 else f"{readable(100 * factor)}% of")
    return f"{words} {what} {both}"
