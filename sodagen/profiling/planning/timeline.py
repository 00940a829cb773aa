"""From rows per day to a grain and a run of complete periods."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

from sodagen import tuning
from sodagen.checks.grains import WINDOWS, Grain
from sodagen.checks.periods import Calendar
from sodagen.errors import InputError

EARLIEST = date(1901, 1, 1)
EPOCH = date(1970, 1, 1)
WEEKDAYS_SHOWN = 21  # periods, from which the newest is compared with its own weekday
ON_ONE_WEEKDAY = 0.8  # of the dates, in a weekly table, as holidays move a load
DAILY_ROWS = 5  # on a day that has any. With fewer, days are periods only if most have rows
DAYS_WITH_ROWS = 0.6  # of all days, for that
WEEKLY_ROWS = 10  # with fewer, a week says too little, and months are taken
STRAY_SHARE = 0.05  # of the rows, up to which dates beyond a long gap are mistyped
BELOW_THE_SMALLEST = 0.9  # times the smallest like period, which a finished one would reach
STRAY_DAY = 20  # times fewer rows than the average day, which is then no load of its own


def without_outliers(days: Mapping[date, int], last_day: date) -> dict[date, int]:
    """Drops placeholders, the future, and a few rows that stand far from all others."""
    real = {day: rows for day, rows in sorted(days.items()) if EARLIEST <= day <= last_day and day != EPOCH}
    if len(real) < 3:
        return real
    usual_gap, usual_rows = _usual_gap(real), median(real.values())
    runs: list[dict[date, int]] = [{}]
    for before, day in pairwise([next(iter(real)), *real]):
        if (day - before).days > max(tuning.LONG_GAP_DAYS, tuning.LONG_GAP * usual_gap):
            runs.append({})
        runs[-1][day] = real[day]
    total, longest = sum(real.values()), max(map(len, runs))

    def is_outlier(run: dict[date, int]) -> bool:
        rows = sum(run.values())
        return (
            len(run) < longest / 4 and rows < STRAY_SHARE * total and (len(run) <= 2 or rows < usual_rows / 2)
        )

    while is_outlier(runs[-1]):
        runs.pop()
    while is_outlier(runs[0]):
        runs.pop(0)
    return {day: rows for run in runs for day, rows in run.items()}


def _usual_gap(days: Mapping[date, int]) -> float:
    """Days with a sliver of the usual rows are left out, or outliers would make any table daily."""
    recent = list(days)[-200:]
    total = sum(days[day] for day in recent)
    full = [day for day in recent if days[day] >= total / len(recent) / STRAY_DAY]
    return median([(after - before).days for before, after in pairwise(full)] or [1])


def grain_of(days: Mapping[date, int]) -> tuple[str, str]:
    gap = _usual_gap(days)
    recent = list(days)[-90:]
    span, rows = (recent[-1] - recent[0]).days + 1, sum(days[day] for day in recent)
    if gap >= tuning.MONTH_APART:
        return "month", "its dates are a month or more apart"
    if gap >= tuning.WEEK_APART:
        return "week", "its dates are a week apart"
    # A majority of the days allows for business days, less holidays.
    if rows / len(recent) >= DAILY_ROWS or len(recent) >= DAYS_WITH_ROWS * span:
        return "day", "rows come on most days"
    if 7 * rows / span >= WEEKLY_ROWS:
        return "week", "a day has too few rows to judge"
    return "month", "a week has too few rows to judge"


def window_for(minutes: Mapping[date, int]) -> str:
    enough = (one for one in WINDOWS if one.between(min(minutes), max(minutes)) >= tuning.ENOUGH_WINDOWS)
    return [WINDOWS[0], *enough][-1].name


def whole_windows(rows: Mapping[date, int], grain: Grain, now: date) -> dict[date, int]:
    """Without the first, which retention or the scan cap has cut, and those that are not over."""
    if not (whole := {start: n for start, n in list(rows.items())[1:] if grain.shift(start, 1) <= now}):
        raise InputError("The stream has no whole window yet. Try again later, or give a shorter --grain.")
    return whole


def week_start(days: Mapping[date, int]) -> int:
    """The weekday that weekly rows are dated on, else Monday."""
    weekdays = Counter(day.isoweekday() for day in list(days)[-60:])
    weekday, count = weekdays.most_common(1)[0]
    return weekday if count >= ON_ONE_WEEKDAY * weekdays.total() else 1


def by_period(days: Mapping[date, int], calendar: Calendar) -> dict[date, int]:
    """Rows in each of the latest periods, the empty ones too."""
    rows: Counter[date] = Counter()
    for day, count in days.items():
        rows[calendar.grain.start_of(day)] += count
    periods = (
        calendar.grain.shift(max(rows), -lag) for lag in reversed(range(calendar.grain.spans.history + 3))
    )
    return {period: rows[period] for period in periods if period >= min(rows)}


def like_periods(counts: Sequence[int], index: int, step: int) -> Sequence[int]:
    """The rows of the four periods before this one, each `step` apart."""
    return counts[:index][::-1][step - 1 :: step][:4]


def unfinished_count(rows: Mapping[date, int], days: Mapping[date, int], calendar: Calendar) -> int:
    """How many of the newest periods are still filling."""
    counts = list(rows.values())
    step = calendar.grain.spans.season if len(counts) > WEEKDAYS_SHOWN else 1

    def is_short(index: int) -> bool:
        earlier = [count for count in like_periods(counts, index, step) if count]
        return bool(earlier) and counts[index] < min(
            tuning.UNFINISHED * median(earlier), BELOW_THE_SMALLEST * min(earlier)
        )

    newest = max(rows)
    cut_off = max(days) + timedelta(3 * _usual_gap(days) - 2) < calendar.grain.shift(newest, 1) - timedelta(2)
    short = 0
    while short < min(tuning.MOST_UNFINISHED + 1, len(counts) - 1) and is_short(len(counts) - 1 - short):
        short += 1
    # A longer dip is a new level, not a load in progress.
    return max(
        short if short <= tuning.MOST_UNFINISHED else 0,
        int(cut_off and len(counts) > 1 and calendar.grain.days >= 1),
    )
