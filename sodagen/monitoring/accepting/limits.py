"""A side of a limit is widened, a band moves to a new level, or a period is exempted."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from math import ceil, floor, sqrt
from statistics import median

from sqlglot import exp

from sodagen.calibration.naming import EXCEPTIONS
from sodagen.checks.check import Band, topic_in
from sodagen.checks.periods import Scope
from sodagen.common.rounding import outward, readable
from sodagen.errors import InputError
from sodagen.formats import contract, sodacl
from sodagen.formats.metrics import metric_of, parsed
from sodagen.formats.parsed import CONTRACT_SIGNS, LINE, ParsedCheck
from sodagen.formats.periods import Periods, exemption_of
from sodagen.formats.soda_text import PERIOD_VARIABLE, scalar, sql_block
from sodagen.generating.merging.amending import CheckText
from sodagen.monitoring.results import Report, Result
from sodagen.sql import Raw, sql

LASTING = 3  # periods in a row, up to the newest
NEARLY_ALL = 0.95
# What a contract's check demands if it has no threshold.
DEFAULTS = {
    "row_count": Band(1),
    **dict.fromkeys(("missing", "invalid", "duplicate", "reference", "failed_rows"), Band(high=0)),
}


def let_pass(
    text: CheckText,
    check: ParsedCheck,
    periods: Periods,
    alarms: Sequence[tuple[Report, Result]],
    newest: Sequence[date],
) -> str:
    """Says what it has changed."""
    bands = _bands(check)
    inner = bands.get("warn") or bands["fail"]
    values = [result.value for _, result in alarms if result.value is not None]
    if len(values) < len(alarms) or any(
        _is_at_the_end(check, inner, report, result.value or 0) for report, result in alarms
    ):
        return _exempt(text, check, periods, [report.period for report, _ in alarms], inner)
    run = _lasting_run(check, periods, inner, values[-1], newest)
    if len(run) < LASTING or (alarms[-1][0].period not in run and len(run) < len(newest)):
        run = {}
    seen, new_level = (
        [*values, *run.values()],
        bool(run) and inner.low is not None and inner.high is not None and "${" not in check.sql,
    )
    moved = (
        {level: _moved(band, inner, median(run.values())) for level, band in bands.items()}
        if new_level
        else bands
    )
    widened = _widened(moved, seen, lasting=bool(run))
    if uncapped := _without_caps_in_the_way(check, periods, bands, widened):
        if not run:
            return _exempt(text, check, periods, [report.period for report, _ in alarms], inner)
        _set_sql(text, check, "expression", uncapped)
        return "its values have outgrown the cap on outliers, which is lifted"
    for level, band in widened.items():
        if band != bands[level]:
            _set_limit(text, check, level, band)
    if inner == Band(high=0):
        _admit_exceptions(text)
    if new_level:
        return f"its new level is about {readable(median(run.values()))}"
    return (
        f"{readable(max(values, key=lambda value: abs(value - (inner.high or inner.low or 0))))} is in order"
    )


def _bands(check: ParsedCheck) -> dict[str, Band]:
    bands = {level: check.band(level) for level in check.limits}
    if not bands and check.section == "":
        bands = {"fail": DEFAULTS.get(check.kind)}
    elif not bands and check.kind == "failed rows":
        bands = {"fail": Band(high=0)}
    if not bands or not all(bands.values()) or check.kind == "freshness":
        raise InputError(f"“{check.title}” has no limit that is a plain range of numbers. Edit it by hand.")
    return {level: band for level, band in bands.items() if band}


def _is_at_the_end(check: ParsedCheck, band: Band, report: Report, value: float) -> bool:
    """Whether a limit that lets the value pass could never alarm again."""
    if not report.period:
        return False
    if band.low is not None and value < band.low:
        return value == 0
    is_share = check.percent or ("100.0 *" in check.sql and (band.high or 0) < 100)
    if topic_in(check.id).startswith("unique"):  # a double load makes half of the rows surplus
        return value >= NEARLY_ALL * (100 if is_share else report.rows or 0) / 2
    most = 1 if topic_in(check.id) == "copy" else 100 if is_share else report.rows or 0
    return NEARLY_ALL * most <= value <= most and (is_share or band.low is None)


def _without_caps_in_the_way(
    check: ParsedCheck, periods: Periods, old: dict[str, Band], new: dict[str, Band]
) -> str | None:
    """An average of capped values cannot pass the cap, so a limit that moves beyond it would never alarm."""
    dialect = periods.source.dialect
    tree = parsed(check.expression, dialect.name) if check.expression and "${" not in check.sql else None
    case = (
        next((a.this for a in tree.find_all(exp.Avg) if isinstance(a.this, exp.Case)), None) if tree else None
    )
    if not tree or not case or not isinstance((last := case.args["ifs"][-1]).this, exp.Not | exp.Is):
        return None
    caps = [float(one.args["true"].to_py()) for one in case.args["ifs"] if one.args["true"].is_number]
    if not any(cap in new[level] and cap not in old[level] for cap in caps for level in old):
        return None
    case.replace(next(last.this.find_all(exp.Is)).this)
    return dialect.vetted(tree)


def _lasting_run(
    check: ParsedCheck, periods: Periods, band: Band, value: float, newest: Sequence[date]
) -> dict[date, float]:
    """The newest periods, for as long as they are out on the same side."""
    run = {}
    edge = band.high if band.high is not None and value > band.high else band.low or 0
    for period in reversed(newest if "${" in check.sql or not check.query else ()):
        found = periods.value(check, period)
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
        gap = old - (old if first is None else first)
        return (
            new
            if not gap
            else round(new + gap, 9)
            if up or new + gap > 0 or value <= 0
            else outward(new / 2, new / 4, up=False)
        )

    return {
        level: Band(
            edge(band.low, inner.low, min(values), False), edge(band.high, inner.high, max(values), True)
        )
        for level, band in bands.items()
    }


def _set_limit(text: CheckText, check: ParsedCheck, level: str, band: Band) -> None:
    if check.section == "":
        return _set_threshold(text, level, contract.passing(band, counts=False))
    if text.entry(level) or check.kind == "failed rows":
        return text.set(level, f"when {sodacl.alarming(band)}")
    line = LINE.fullmatch(text.head.value.strip())
    assert line
    return text.replace(
        text.head, sodacl.as_key(line.string[: line.start("threshold")] + sodacl.passing(band))
    )


def _set_threshold(text: CheckText, level: str, limit: str) -> None:
    for place in (("threshold",), ("threshold", "additional")):
        stated = text.entry(*place, "level")
        for key in (*CONTRACT_SIGNS, "must_be_between"):
            if (stated[1].value if stated else "fail") == level and text.entry(*place, key):
                return text.set_lines((*place, key), [limit])
    return text.set("threshold", f"{{{limit}}}")


def _admit_exceptions(text: CheckText) -> None:
    if entry := text.entry("name"):
        name = entry[1].value
        always, nearly, suffix = EXCEPTIONS["ru" if re.search(": [а-я]|^[А-Я][а-я ]+$", name) else "en"]
        if nearly not in name and not name.endswith(suffix):
            text.set("name", scalar(name.replace(always, nearly) if always in name else name + suffix))


def _exempt(
    text: CheckText, check: ParsedCheck, periods: Periods, days: Sequence[date | None], band: Band
) -> str:
    """The check gives a value that passes in these periods, and judges all others as before."""
    dialect, metric = periods.source.dialect, metric_of(replace(check, filter=""), periods.table)
    if (
        PERIOD_VARIABLE not in periods.variables
        or not all(days)
        or not (metric or check.expression or check.query)
    ):
        raise InputError(f"“{check.title}” could never alarm again if it let this pass. Edit or delete it.")
    start = Raw(f"${{var.{PERIOD_VARIABLE}}}" if check.section == "" else f"${{{PERIOD_VARIABLE}}}")
    exempt = dialect.print(sql("{0} IN ({1})", start, tuple(filter(None, days))))
    old = (
        check.expression
        or check.query
        or dialect.print(metric.expression(Scope(periods.table, None)) if metric else "")
    )
    usual = dialect.print(band.low if band.low is not None else band.high or 0)
    if exemption_of(check):
        new = old.replace("CASE WHEN ", f"CASE WHEN {exempt} OR ", 1)
    else:
        new = (
            f"SELECT CASE WHEN {exempt} THEN {usual}\nELSE (\n{old}) END"
            if check.query
            else f"CASE WHEN {exempt} THEN {usual}\nELSE {old} END"
        )
    kind = "query" if check.query else "expression"
    if not check.sql:
        _as_expression(text, check)
        if check.filter:  # Soda takes none on an expression
            kind, new = "query", f"SELECT {new}\nFROM {dialect.print(periods.table)} WHERE {check.filter}"
    _set_sql(text, check, kind, new)
    return "it does not judge this period. If the change is for good, delete the check"


def _set_sql(text: CheckText, check: ParsedCheck, kind: str, new: str) -> None:
    key = kind if check.section == "" else f"{_label(check)} {kind}"
    text.set(key, "''")
    text.set_lines([key], sql_block(key, new, ""))


def _label(check: ParsedCheck) -> str:
    return check.label if check.sql else re.sub(r"\W", "_", check.id)


def _as_expression(text: CheckText, check: ParsedCheck) -> None:
    """Soda's own checks cannot leave a period out."""
    own = ("samples limit", "function", "columns", "filter", "valid_format")
    for key in (*own, *check.rules, *(key.replace(" ", "_") for key in check.rules)):
        text.delete(key)
    if check.section == "":
        text.delete("threshold", "metric")
        text.replace(text.head, "metric")
        if not check.limits:
            text.set("threshold", f"{{{contract.passing(DEFAULTS[check.kind], counts=True)}}}")
    else:
        line = LINE.fullmatch(text.head.value.strip())
        text.replace(text.head, f"{_label(check)} {(line and line['threshold']) or ''}".strip())
