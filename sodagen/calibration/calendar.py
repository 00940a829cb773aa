"""A table's special days, from up to three years of its rows and main totals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from math import log

from sodagen import tuning
from sodagen.calibration.history import read_history
from sodagen.calibration.points import median, robust_stddev
from sodagen.calibration.public_holidays import CLOSED, OPEN, fitting_countries, holiday_kinds
from sodagen.calibration.recurring_days import DEVIATIONS, Jumps, recurring
from sodagen.checks.check import Proposal, Usual
from sodagen.checks.day_kinds import DayKind
from sodagen.checks.grains import Day
from sodagen.checks.measures import ROWS, History
from sodagen.profiling.planning.plan import Coverage, Plan
from sodagen.sources.base import Source
from sodagen.sql.terms import count

MONTHS_SHOWN = 50  # days, in which a day of the month may have come twice
SMALL_DAY = 0.3  # of the usual rows


@dataclass(frozen=True)
class SpecialDays:
    years: History | None = None  # the history with the years before it, for rows and perhaps totals
    kinds: tuple[DayKind, ...] = ()  # on which the number of rows is another
    closed: tuple[DayKind, ...] = ()  # on which there may be none
    are_small: bool = False  # some of them
    country: str | None = None
    countries: Sequence[str] = ()  # whose holidays would explain the days with few rows


def special_days(
    source: Source, plan: Plan, history: History, proposals: Sequence[Proposal], skipped: Sequence[date]
) -> SpecialDays:
    if plan.grain != Day() or plan.thin:
        return SpecialDays()
    years, settings = _with_older_years(source, plan, history, proposals), source.settings
    complete = zip(years.periods[: len(years.periods) - len(plan.unfinished)], years.rows, strict=False)
    rows = {day: n for day, n in complete if day not in skipped}
    usual = median([n for n in rows.values() if n] or [1])
    pad = max(1, usual / 20)
    jumps = Jumps.of({day: log(n + pad) for day, n in rows.items()}, tuning.LEAST_SPECIAL)
    # A weekday that is empty anyway says nothing of a date.
    telling = {day: jump for day, jump in jumps.by_day.items() if rows[day] or jump}
    jumps = Jumps(telling, max(jumps.reach, _reach_among(telling)))
    holidays = holiday_kinds(settings.country, rows, jumps) if settings.country else {}
    others = {day: jump for day, jump in telling.items() if not any(k.has(day) for k in holidays.values())}
    learned = recurring(Jumps(others, jumps.reach)) if len(rows) >= MONTHS_SHOWN else []
    sizes = {kind: median(rows[day] for day in others if kind.has(day)) for kind in learned}
    on_holidays = [n for day, n in rows.items() if OPEN in holidays and holidays[OPEN].has(day)]
    return SpecialDays(
        years,
        kinds=(*filter(None, [holidays.get(OPEN)]), *(kind for kind in learned if sizes[kind])),
        closed=(*filter(None, [holidays.get(CLOSED)]), *(kind for kind in learned if not sizes[kind])),
        are_small=any(0 < size < SMALL_DAY * usual for size in (*sizes.values(), *on_holidays)),
        country=settings.country,
        countries=()
        if settings.country
        else fitting_countries(_telling(jumps, years, proposals, plan), settings.cache_dir),
    )


def _telling(of_rows: Jumps, years: History, proposals: Sequence[Proposal], plan: Plan) -> Jumps:
    """With one row a day, it is the first figure that falls on a holiday."""
    main = (one for one in proposals if one.columns and one.is_main)
    if not plan.is_series or not (
        check := next((one for one in main if years.has(one.metric.measures())), None)
    ):
        return of_rows
    pairs = zip(years.periods, check.metric.series(years), strict=True)
    values = {day: log(value) for day, value in pairs if value and value > 0}
    return Jumps.of(values, tuning.LEAST_SPECIAL) if values else of_rows


def _reach_among(jumps: dict[date, float]) -> float:
    return DEVIATIONS * robust_stddev(list(jumps.values()) or [0])


def _with_older_years(source: Source, plan: Plan, history: History, proposals: Sequence[Proposal]) -> History:
    """The plan has counted their rows. Their totals are read if the scan cap leaves room."""
    older = [plan.periods[0] - timedelta(n) for n in range(len(plan.older), 0, -1)]
    periods, rows = (*older, *history.periods), (*plan.older, *history.rows)
    measures = [
        measure
        for check in proposals
        if check.columns and check.is_main and isinstance(check.expect, Usual)
        for measure in (*check.metric.measures(), count(check.expect.of))
    ]
    if not older:
        return history
    if (
        not measures
        or not history.has(measures)
        or sum(rows) > (source.settings.max_scan_rows or source.scan_rows)
    ):
        return History(periods, rows, {ROWS: rows})
    before = replace(plan, periods=tuple(older), unfinished=(), counts=plan.older, scan=Coverage(len(older)))
    read = read_history(source, before, measures).measured
    return History(periods, rows, {one: [*read[one], *history.measured[one]] for one in read})
