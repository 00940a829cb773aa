"""The days that a user asks for."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import TypeAlias

from sodagen.errors import InputError

Day: TypeAlias = str | date
MOST_DAYS = 3660


def as_day(day: Day) -> date:
    try:
        found = datetime.fromisoformat(day.strip()) if isinstance(day, str) else day
        if not 1900 < found.year < 3000:
            raise ValueError
    except ValueError:
        raise InputError(f"{day} is not a date. Write it as 2025-06-29.") from None
    return found.date() if isinstance(found, datetime) else found


def days_asked(
    days: Day | Iterable[Day] | None, first: Day | None = None, last: Day | None = None
) -> list[date]:
    listed = [days] if isinstance(days, str | date) else list(days or ())
    if not first and not last:
        return [as_day(day) for one in listed for day in (one.split(",") if isinstance(one, str) else [one])]
    if listed or not (first and last):
        raise InputError("Give either --date, or both --from and --to.")
    span = (as_day(last) - as_day(first)).days + 1
    if not 0 < span <= MOST_DAYS:
        raise InputError(f"--from must not be after --to, nor more than {MOST_DAYS:,} days before it.")
    return [as_day(first) + timedelta(offset) for offset in range(span)]
