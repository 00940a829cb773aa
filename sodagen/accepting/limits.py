"""A side of a limit is widened, a band moves to a new level, or a period is exempted."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from math import ceil, floor, inf, sqrt
from statistics import median

from sqlglot import exp

from sodagen.accepting import anchors
from sodagen.accepting.edit import Edit
from sodagen.checks.check import Band, Check, Limits
from sodagen.checks.exemptions import Exemption, SkipWhen
from sodagen.common.rounding import outward, readable, with_unit
from sodagen.errors import InputError
from sodagen.formats.reading import tree_of
from sodagen.reports.wording import language_of, with_exceptions
from sodagen.running.results import Report, Result

NEARLY_ALL = 0.95


def let_pass(
    edit: Edit, alarms: Sequence[tuple[Report, Result]], newest: Sequence[date]
) -> tuple[Check, str]:
    """The changed check, and the change in words."""
    check, days = edit.check, [report.period for report, _ in alarms]
    bands: dict[str, Band] = {str(level): band for level, band in check.limits.by_level.items()}
    inner = bands.get("warn") or bands["fail"]
    values = [result.value for _, result in alarms if result.value is not None]
    if len(values) < len(alarms) or any(_is_at_the_end(edit, inner, *alarm) for alarm in alarms):
        return _exempt(edit, days, inner)
    by_day = {day: value for day, value in zip(days, values, strict=True) if day}
    if by_day and (anchored := anchors.moved(edit, inner, by_day, newest)):
        return anchored
    run = _lasting_run(edit, inner, values[-1], newest)
    if len(run) < anchors.LASTING or (days[-1] not in run and len(run) < len(newest)):
        run = {}
    new_level = run and inner.low is not None and inner.high is not None and not edit.names_the_period
    moved = {
        level: _moved(band, inner, median(run.values())) if new_level else band
        for level, band in bands.items()
    }
    widened = _widened(moved, [*values, *run.values()], lasting=bool(run))
    # An average cannot pass its cap, so a limit beyond that would never alarm.
    if any(cap in widened[level] and cap not in bands[level] for cap in _caps(edit) for level in bands):
        if run and edit.metric and edit.metric.uncapped != edit.metric:
            lifted = replace(check, metric=edit.metric.uncapped)
            return lifted, "its values have outgrown the cap on outliers, which is lifted"
        return _exempt(edit, days, inner)
    check = anchors.with_room(check.with_limits(Limits(**widened)), values)
    if inner == Band(high=0):
        check = replace(check, name=with_exceptions(check.name, language_of(check.name)))
    if new_level:
        return check, f"its new level is about {readable(median(run.values()))}"
    farthest = max(values, key=lambda value: abs(value - (inner.high or inner.low or 0)))
    unit = alarms[0][1].unit
    return check, f"{with_unit(readable(farthest), unit if unit.startswith('%') else '')} is allowed"


def _caps(edit: Edit) -> list[float]:
    """Those of a metric that is judged in the values' own unit, and not against earlier periods."""
    if metric := edit.metric:
        return [] if metric.unit else [end for end in metric.reach(inf) if abs(end) < inf]
    tree = tree_of(edit.sql, edit.source.dialect.name)
    cases = tree.find_all(exp.If) if tree and not tree.find(exp.Div, exp.Subquery) else ()
    results = (case.args["true"] for case in cases if case.find_ancestor(exp.Avg))
    return [float(result.to_py()) for result in results if result.is_number]


def _is_at_the_end(edit: Edit, band: Band, report: Report, result: Result) -> bool:
    """Whether a limit that lets the value pass could never alarm again."""
    metric, value = edit.metric, result.value or 0
    if not report.period or (band.low is not None and value < band.low):
        return bool(report.period) and value == 0
    rows = (report.rows or 0) if band.low is None else inf
    if not metric:  # foreign SQL may be a share, a count, or a yes or no about other periods
        is_flag = (band, value) == (Band(high=0), 1) and edit.names_the_period
        return is_flag or any(NEARLY_ALL * most <= value <= most for most in (100, rows))
    most = metric.uncapped.reach(rows)[1]
    return NEARLY_ALL * metric.base.worst * most <= value <= most


def _lasting_run(edit: Edit, band: Band, value: float, newest: Sequence[date]) -> dict[date, float]:
    """The newest periods, for as long as they are out on the same side."""
    run = {}
    edge = band.high if band.high is not None and value > band.high else band.low or 0
    for period in reversed(newest if edit.names_the_period or not edit.is_query else ()):
        found = edit.value(period)
        # One that is barely out belongs to the former level.
        if found is None or (found - edge) / ((value - edge) or 1) < 0.1:
            break
        run[period] = found
    return run


def _moved(band: Band, inner: Band, level: float) -> Band:
    assert inner.low is not None and inner.high is not None
    by_factor = inner.low > 0 and level > 0
    centre = sqrt(inner.low * inner.high) if by_factor else (inner.low + inner.high) / 2

    def end(old: float | None, up: bool) -> float | None:
        new = None if old is None else old * level / centre if by_factor else old + level - centre
        return None if new is None else outward(new, min(abs(new - level), abs(new) or 1) / 6, up=up)

    return Band(end(band.low, False), end(band.high, True))


def _widened(bands: dict[str, Band], values: Sequence[float], lasting: bool) -> dict[str, Band]:
    """The failure stays as far beyond the warning as it was, if it has to move at all."""
    inner, whole = bands.get("warn") or bands["fail"], all(float(value).is_integer() for value in values)

    def edge(old: float | None, first: float | None, value: float, up: bool) -> float | None:
        if old is None or (value <= old if up else value >= old):
            return old
        sign, scale = 1 if up else -1, abs(value - (old if first is None else first))
        # What goes on will vary from period to period.
        room = max(scale, max(values) - min(values), abs(value) / 20) * (0.25 if lasting else 0.05)
        room = min(room, value / 4) if not up and value > 0 else room
        new = outward(value + sign * room, room, up=up)
        new = (floor(new) if up else ceil(new)) if whole else new
        if first is None or not (gap := old - first):
            return new
        return (
            round(new + gap, 9) if up or new + gap > 0 or value <= 0 else outward(new / 2, new / 4, up=False)
        )

    return {
        level: Band(
            edge(band.low, inner.low, min(values), False), edge(band.high, inner.high, max(values), True)
        )
        for level, band in bands.items()
    }


def _exempt(edit: Edit, days: Sequence[date | None], band: Band) -> tuple[Check, str]:
    """The check gives a value that passes in these periods, and judges all others as before."""
    if not all(days) or not (metric := edit.as_sql()):
        raise InputError(
            f"“{edit.check.name}” could never alarm again if it let this pass. Edit or delete it."
        )
    exempting = SkipWhen(metric, Exemption(dates=tuple(filter(None, days))), band.edge)
    return replace(
        edit.check, metric=exempting
    ), "it does not judge this period. If the change is for good, delete the check"
