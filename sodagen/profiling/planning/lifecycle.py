"""What comes after a period: whether its rows stay, whether they change, and how soon the next come."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby, pairwise
from math import ceil
from statistics import median

from sodagen import tuning
from sodagen.checks.base import Metric
from sodagen.checks.check import Band, Fixed
from sodagen.checks.grains import Hour
from sodagen.checks.past_rows import Age, LostPeriods
from sodagen.checks.periods import BusinessDate, Calendar
from sodagen.common.rounding import outward
from sodagen.errors import InputError
from sodagen.profiling.planning.dates import CHANGE_WORDS, DATE_WORDS
from sodagen.settings.model import Settings
from sodagen.table import TIMES, Column, Table

RETENTION_STEP = 31  # days that may go at once, as where a month's partition is dropped
STEADY_FROM = 20  # rows in a small period. Fewer may halve by chance


@dataclass(frozen=True)
class Fitted:
    metric: Metric
    expect: Fixed
    longest: float  # that the history has
    holidays: int = 0  # the longest run that the quiet dates would make, if that is longer


def lost_periods(
    rows: Mapping[date, int], oldest: date, calendar: Calendar, settings: Settings, most: int
) -> Fitted | None:
    """`most` periods may be read. Whatever a table's retention is, it is no shorter than the table is old."""
    grain, retention = calendar.grain, settings.retention
    age, counts = grain.between(grain.start_of(oldest), max(rows)), list(rows.values())
    safe = (
        max(age - RETENTION_STEP / grain.days, age / 2) if retention is None else retention / grain.days - 2
    )
    # A few fixed lengths, so that the check does not change with each day of the table's age.
    lengths = [round(share * grain.spans.history) for share in (0.8, 0.7, 1 / 2, 1 / 4, 1 / 8)]
    lookback, kept = (next((n for n in lengths if n <= limit), 0) for limit in (most, min(safe, most)))
    low = sorted(counts)[len(counts) // 20]
    fewest = (
        int(outward(tuning.KEPT_ROWS * low, low / 30, up=False))
        if low >= max(STEADY_FROM, tuning.STEADY_ROWS * median(counts))
        else 1
    )
    quiet = {grain.between(max(rows), period) for period in grain.starts_in(settings.quiet_dates)}
    thin = {age for age, count in enumerate(counts, 1 - len(counts)) if count < fewest}
    seen, longest = _longest_run(thin), _longest_run(thin | quiet)
    # Where periods are empty as a rule, a holiday adds to a weekend.
    warn = longest + grain.spans.outage * (2 if longest else 1) + longest // 2
    if warn >= kept:
        return None
    fail = Band(high=gross) if (gross := 2 * warn + 2) < kept else None
    return Fitted(
        LostPeriods(calendar, lookback, kept, grain.start_of(oldest), fewest),
        Fixed(Band(high=warn), fail),
        seen,
        longest if longest > seen else 0,
    )


def _longest_run(ages: set[int]) -> int:
    runs = groupby(enumerate(sorted(ages)), lambda pair: pair[1] - pair[0])
    return max((len(list(run)) for _, run in runs), default=0)


def update_column(
    table: Table, dated_by: BusinessDate, columns: Sequence[Column], given: str | None
) -> Column | None:
    if given:
        if given.lower() == "none":
            return None
        if (column := table.column(given)).type not in TIMES:
            raise InputError(
                f"--updated-column names {column.name}, which holds no dates. Give another, or none."
            )
        return column
    # The time of the last login is no time of the row's last change.
    named = (
        c
        for c in columns
        if c.type in TIMES and c.words & (CHANGE_WORDS - {"last"}) and c not in dated_by.columns
    )
    return min(named, key=lambda column: len(column.words - CHANGE_WORDS - DATE_WORDS), default=None)


def age_of_newest(loaded: Sequence[date], is_timed: bool, delay: int) -> Fitted:
    """`loaded` has the hours with rows or, without a time, the days, whose rows come once they are over."""
    gaps = sorted(Hour().between(before, after) for before, after in pairwise(loaded)) or [24]
    # An outage or two are no usual pause.
    usual = gaps[-3:][0] if len(gaps) > 20 else gaps[-1]
    longest = max(gap for gap in gaps if gap <= 2 * usual) + (0 if is_timed else 24 * max(1, delay))
    warn = ceil(tuning.PAUSE_HEADROOM * longest)
    return Fitted(Age(delay, 2 * warn // 24 + 2), Fixed(Band(high=warn), Band(high=2 * warn)), longest)
