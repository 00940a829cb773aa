"""The line above each check, which says what the data showed."""

import re

from sodagen.calibration.bands import level_change
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.points import TRANSFORMS, episodes, quantile
from sodagen.checks.check import Loaded, NoEvent, Origin, Scale, Usual
from sodagen.checks.exemptions import Exemption
from sodagen.checks.grains import Grain, Hour
from sodagen.checks.traits import Symptom
from sodagen.common.rounding import readable
from sodagen.common.text import counted, from_to, joined
from sodagen.sql.terms import ALL

WEEKDAYS = ("Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays")
PLAIN_RECORD = re.compile(r"((No exception|Never missing) in|(Had rows in|Held on) each of) [\d,]+ \w+\. ?")
ORIGINS = {Origin.MODEL: "Shaped by the model, so it only warns.", Origin.CATALOG: "Declared for the table."}


def evidence(candidate: Candidate, grain: Grain | None) -> str:
    check = candidate.check
    found = (
        _usual(candidate, check.expect, grain)
        if isinstance(check.expect, Usual)
        else _invariant(candidate, grain)
    )
    sentences = (
        found,
        _exempt(candidate.exemption, grain),
        candidate.lag and f"Judged {counted(candidate.lag, grain)} late, once it has settled.",
        ORIGINS.get(check.origin),
    )
    return " ".join(sentence for sentence in sentences if sentence)


def in_brief(text: str) -> str:
    """For a checks file, less what holds of nearly every rule there."""
    return PLAIN_RECORD.sub("", text).strip()


def _invariant(candidate: Candidate, grain: Grain | None) -> str:
    check, points = candidate.check, candidate.kept
    span = counted(len(points), grain) if grain else counted(points[0].size, "row")
    what = _described(candidate)
    if isinstance(check.expect, Loaded):
        return (
            f"{'Had rows in' if check.metric.is_row_count else 'Held on'} each of {span}."
            if grain
            else f"Has {span}."
        )
    if isinstance(check.expect, NoEvent) or not any(point.value for point in points):
        never = (
            f"Never missing in {span}"
            if check.metric.symptom is Symptom.MISSING
            else f"No exception in {span}"
        )
        limits = candidate.limits()
        allowed = limits.warn.high if limits and limits.warn else 0
        return f"{what}{never}." + (
            f" Up to {counted(allowed, 'bad row')} {'is' if allowed == 1 else 'are'} allowed."
            if allowed
            else ""
        )
    most, periods = max(point.value for point in points), sum(bool(point.value) for point in points)
    if not grain:
        return f"{what}{counted(most, 'exception')} in {span}."
    return f"{what}Exceptions on {periods} of {span}, at most {most:,.0f} {grain.one}."


def _usual(candidate: Candidate, expect: Usual, grain: Grain | None) -> str:
    metric, points = candidate.check.metric, candidate.kept
    baseline = metric.baseline
    split = level_change([TRANSFORMS[expect.scale][0](point.value) for point in points], expect.least)
    values = sorted(point.value for point in points[split:])
    unit, what = "%" if expect.scale is Scale.SHARE else "", candidate.check.what
    ends = (_spelt(quantile(values, share), values) + unit for share in (0.05, 0.95))
    text = f"{'Always' if expect.exact else 'Usually' if grain else 'Now'} {from_to(*ends)}"
    # Limits have no unit, so one that is not the data's own is stated first.
    if baseline:
        how = "The difference from" if baseline.pad is None else "In percent of"
        padded = f", with {baseline.pad:g} added to both" if baseline.pad else ""
        capped, what = (what, "") if what[:1] == "," else ("", what)
        text = f"{how} {_baseline(baseline.lags, grain)}{padded}{capped}. {text}"
    elif candidate.as_share:
        return f"{_described(candidate)}{text} of rows are exceptions."
    elif what[:1].isupper():
        text, what = f"{what}. {text}", ""
    elif grain and not what and (unit or metric.is_row_count):
        text += f" {grain.one}"
    return f"{text}{what}{', since its level changed' if split else ''}."


def _baseline(lags: tuple[int, ...], grain: Grain | None) -> str:
    if lags[0] == 1:
        return f"the median of the last {len(lags)} {grain}s"
    if lags[0] == 24:
        return f"that hour's median in the last {len(lags)} days"
    return f"that {'hour and weekday' if grain == Hour() else 'weekday'}'s median in 4 weeks"


def _described(candidate: Candidate) -> str:
    what = candidate.check.what
    return f"{what[0].upper()}{what[1:].rstrip('.')}. " if what else ""


def _spelt(value: float, values: list[float]) -> str:
    return readable(0 if abs(value) < 1e-4 * max(abs(values[0]), abs(values[-1])) else value)


def _exempt(exemption: Exemption, grain: Grain | None) -> str:
    things = "rows" if exemption.of == ALL else "values"
    periods = (
        exemption.fewest == 1 and f"{grain}s without {things}",
        exemption.fewest > 1 and f"{grain}s with under {exemption.fewest:,} {things}",
        *(WEEKDAYS[weekday - 1] for weekday in exemption.weekdays),
        *map(str, exemption.kinds),
        (exemption.dates or exemption.days) and "quiet dates",
        *(f"{run[0]:02}:00 to {run[-1]:02}:59" for run in episodes(exemption.hours)),
        exemption.clock_changes and "the hours around a change of the clocks",
    )
    named = ", ".join(period for period in periods if period)
    only = f"Only for {'; '.join(map(str, exemption.unless))}." if len(exemption.unless) > 2 else ""
    return joined(only, named and f"Does not apply to {named}.")
