"""A country's holidays, as far as a table keeps them."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from math import inf
from pathlib import Path

from sodagen.calibration.points import median
from sodagen.calibration.recurring_days import Jumps
from sodagen.checks.day_kinds import DayKind
from sodagen.common.files import write_whole

YEARS_AHEAD = 2  # whose holidays are listed, beyond the year of the fit
FEWEST_KEPT = 3  # holidays with few rows, which tell a country
MOST_ALIKE = 3  # countries. If more fit as well, those days tell none
CLOSED, OPEN = "public holidays without rows", "public holidays"


def holidays_of(country: str, years: Collection[int]) -> dict[date, str]:
    import holidays  # slow to load

    code, _, region = country.partition("-")
    return dict(holidays.country_holidays(code, subdiv=region or None, years=years))


def holiday_kinds(country: str, rows: Mapping[date, int], jumps: Jumps) -> dict[str, DayKind]:
    """Those that are no ordinary days in this table. One that the history has not shown may be anything."""
    named = holidays_of(country, range(min(rows).year, max(rows).year + YEARS_AHEAD + 1))
    seen: dict[str, list[date]] = {}
    for day in named.keys() & jumps.by_day.keys():
        seen.setdefault(named[day], []).append(day)
    moves = {name: median(abs(jumps.by_day[day]) for day in days) for name, days in seen.items()}
    special = {name for name in named.values() if moves.get(name, inf) > jumps.reach / 2}
    closed = {name for name, days in seen.items() if not all(rows[day] for day in days)}
    closed |= special - seen.keys() if closed else set()
    return {
        title: DayKind(name=title, dates=tuple(sorted(day for day, name in named.items() if name in names)))
        for title, names in ((CLOSED, closed), (OPEN, special))
        if names
    }


def fitting_countries(jumps: Jumps, cache: Path) -> list[str]:
    """Those whose holidays are most of the days with few rows, and the other way round."""
    low = {str(day) for day, jump in jumps.by_day.items() if jump < -jumps.reach}
    if len(low) < FEWEST_KEPT:
        return []
    known, by_country = set(map(str, jumps.by_day)), dict[str, set[str]]()
    for year in {day.year for day in jumps.by_day}:
        for country, days in _of_all_countries(year, cache).items():
            by_country.setdefault(country, set()).update(known.intersection(days))
    fits = {
        country: 2 * hits - len(days)
        for country, days in by_country.items()
        if (hits := len(low & days)) >= max(FEWEST_KEPT, len(days) / 2, len(low) / 3)
    }
    best = sorted(country for country, fit in fits.items() if fit == max(fits.values()))
    return best if len(best) <= MOST_ALIKE else []


def _of_all_countries(year: int, cache: Path) -> dict[str, list[str]]:
    """Kept, as all countries take half a second."""
    from importlib.metadata import version

    path = cache / f"holidays-{version('holidays')}-{year}.json"
    with suppress(OSError, ValueError):
        return dict(json.loads(path.read_bytes()))
    import holidays

    # A territory has nearly its country's holidays, and far fewer tables.
    every = holidays.list_supported_countries(include_aliases=False)
    countries = [code for code in every if not holidays.country_holidays(code).parent_entity]
    found = {country: list(map(str, holidays_of(country, [year]))) for country in countries}
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        write_whole(path, json.dumps(found))
    return found
