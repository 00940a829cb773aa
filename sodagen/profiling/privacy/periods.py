"""Whether a column is personal by its nature, or only while it is broken."""

from collections.abc import Collection
from datetime import date

from sodagen.profiling.privacy.detection import looks_personal
from sodagen.profiling.profile import Profile


def is_personal_in(profile: Profile, name: str, periods: Collection[date | None]) -> bool:
    """Of a personal column: false only if other periods' values are all that makes it so."""
    (column,) = profile.named([name])
    today = profile.plan.periods[-1] if profile.plan.periods else None
    values = column.values.filter(profile.layout.period.is_in(list(periods)))
    by_values = not column.entry.personal and looks_personal(name, column.values, today)
    return not by_values or not values.count() or looks_personal(name, values, today)
