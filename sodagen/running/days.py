"""The days that a user asks for."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import TypeAlias

from sodagen.checks.grains import day_in
from sodagen.errors import InputError

Day: TypeAlias = str | date
MOST_DAYS = 3660


def as_time(day: Day) -> date:
    """A datetime, if a time of day is given."""
    try:
        if isinstance(day, str):
            found = datetime.fromisoformat(day.strip())
            day = found if len(day.strip()) > len("2025-06-29") else found.date()
        if not 1900 < day.year < 3000:
            raise ValueError
    except ValueError:
        raise InputError(
            f"{day} is not a date. Write it as 2025-06-29, or an hour as 2025-06-29T15:00."
        ) from None
    return day


def as_day(day: Day) -> date:
    return day_in(as_time(day))


def days_asked(
    days: Day | Iterable[Day] | None, first: Day | None = None, last: Day | None = None
) -> list[date]:
    """A span with a time at one of its ends goes by the minute, or if it is long by the hour."""
    listed = [days] if isinstance(days, str | date) else list(days or ())
    if not first and not last:
        return [as_time(day) for one in listed for day in (one.split(",") if isinstance(one, str) else [one])]
    if listed or not (first and last):
        raise InputError("Give either --date, or both --from and --to.")
    start, end = as_time(first), as_time(last)
    if not 0 <= (day_in(end) - day_in(start)).days < MOST_DAYS:
        raise InputError(f"--from must not be after --to, nor more than {MOST_DAYS:,} days before it.")
    if not isinstance(start, datetime) and not isinstance(end, datetime):
        return [start + timedelta(offset) for offset in range((end - start).days + 1)]
    start = start if isinstance(start, datetime) else datetime.combine(start, time.min)
    end = end if isinstance(end, datetime) else datetime.combine(end, time.max)
    if bool(start.tzinfo) != bool(end.tzinfo) or end < start:
        raise InputError("--from must not be after --to, and both or neither must have an offset.")
    step = timedelta(minutes=1 if end - start < timedelta(MOST_DAYS / 96) else 60)
    return [*(start + n * step for n in range((end - start) // step + 1)), end]
