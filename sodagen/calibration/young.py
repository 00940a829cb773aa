"""Checks for gross faults in a period that has not settled, beside those that judge it later.

A run may look at a period of any age, so their limits take in the youngest periods and the settled ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

import polars as pl

from sodagen import tuning
from sodagen.calibration.candidate import Candidate, in_whole_rows
from sodagen.calibration.evidence import evidence
from sodagen.calibration.points import Point, median
from sodagen.calibration.selection import Selection
from sodagen.checks.check import Band, Limits, Origin, Proposal, Scale, Title, Usual, check_key, threat_in
from sodagen.checks.exemptions import Exemption, SkipWhen
from sodagen.checks.grains import Day
from sodagen.checks.summaries import Summary
from sodagen.checks.traits import STUCK, Symptom
from sodagen.common.rounding import outward, readable
from sodagen.profiling.profile import Profile, Role

WEEK = 7
FEWEST_YOUNG = 5  # values, on which a young period is judged
EXPECTED_TO_WARN = 8  # values. Where fewer are expected, chance will one day leave none
IDLE = 0.3  # of the usual share of values come on a weekday when nobody works


def young_checks(selection: Selection, profile: Profile, chosen: Sequence[Candidate]) -> Iterator[Candidate]:
    """Each has its finished check, and the settled periods as its points."""
    late = {id_: candidate for id_, candidate in selection.candidates.items() if candidate.lag}
    ids = {candidate.check.id for candidate in chosen}
    idle = _idle_weekdays(
        profile, {c.check.columns[0] for c in late.values() if c.check.watches(Symptom.MISSING)}
    )
    # As they were proposed, since the recent periods that a fitted form may follow are young too.
    checks = [
        _with_far_caps(check)
        for check in selection.proposals
        if check.id in late and check.origin is not Origin.MODEL
        if _needs_one(check, check.id in ids or selection.is_too_late(late[check.id]), selection)
    ]
    selection.read(checks)
    for check in checks:
        if check.metric.symptom is Symptom.STUCK:
            yield from _stuck(check, late[check.id], selection)
        else:
            yield from _monitor(check, late[check.id], selection, idle)


def _needs_one(check: Proposal, is_wanted: bool, selection: Selection) -> bool:
    """One check for each gross fault: lost rows, lost values, another unit and a stuck column."""
    if check.watches(Symptom.ROW_COUNT | Symptom.MISSING):
        return check.guards not in selection.guarded_at_once
    if check.topic == "share":
        return is_wanted and threat_in(check.columns[0], STUCK) not in selection.guarded_at_once
    is_average = check.watches(Symptom.LEVEL) and not check.metric.base.adds_up and len(check.columns) == 1
    return is_wanted and (is_average or check.metric.symptom is Symptom.STUCK)


def _with_far_caps(check: Proposal) -> Proposal:
    """An average's usual caps on outliers lie so near that it could never be grossly off."""
    if not isinstance(mean := check.metric, Summary) or mean.high_cap is None:
        return check
    cap = tuning.YOUNG_CAP_FACTOR * max(abs(mean.low_cap or 0), abs(mean.high_cap))
    cap = outward(cap, cap / 4, up=True)
    far = replace(mean, low_cap=-cap if (mean.low_cap or 0) < 0 else None, high_cap=cap)
    return replace(check, metric=far, what="")


def _by_age(
    check: Proposal, late: Candidate, exemption: Exemption, selection: Selection
) -> tuple[list[Point], list[Point]]:
    """The ordinary settled periods, and the young ones."""
    training = selection.training.seen_by(check)
    points, end = training.points(check, exemption), len(training.history.periods) - late.lag
    settled = Candidate(check, [p for p in points if p.period < min(end, len(training.plan.periods))])
    settled.excluded = settled.broken_periods() | late.excluded
    return settled.kept, [point for point in points if point.period >= end]


def _monitor(
    check: Proposal, late: Candidate, selection: Selection, idle: tuple[int, ...]
) -> Iterator[Candidate]:
    expect, exemption = check.expect, late.exemption
    assert isinstance(expect, Usual)
    if not check.watches(Symptom.ROW_COUNT):
        exemption = replace(exemption, fewest=FEWEST_YOUNG, of=expect.of)
    settled, young = _by_age(check, late, exemption, selection)
    if not settled or not young:
        return
    if expect.scale is Scale.SHARE:
        # With fewer rows on the rare side, the young periods have not shown what chance can do.
        warn, fewest = _clear_of_the_ends(settled, young, expect, EXPECTED_TO_WARN)
        fail, _ = _clear_of_the_ends(settled, young, expect, 2 * tuning.YOUNG_VALUES)
        limits = Limits(None if warn == fail else warn, fail)
        exemption = replace(exemption, fewest=max(exemption.fewest, fewest), weekdays=idle)
    else:
        band = _around(settled, young, expect)
        limits = Limits(fail=in_whole_rows(band) if check.metric.is_row_count else band)
    if limits.by_level and len(exemption.weekdays) < WEEK:
        when_new = readable(young[-1].value) + ("%" if expect.scale is Scale.SHARE else "")
        what = f"{check.what} once settled, and {when_new} when new. Only a gross fault alarms"
        title = Title("{detail} for a new {period}", detail=check.title)
        found = Candidate(replace(check, title=title, what=what), settled, exemption)
        yield _finished(found, limits, evidence(found, selection.training.plan.grain))


def _around(settled: Sequence[Point], young: Sequence[Point], expect: Usual) -> Band:
    """Any settled period may have been as far off when it was young as the youngest ones are now."""
    values, young_values = [point.value for point in settled], [point.value for point in young]
    low, centre, high = min(values), median(values), max(values)
    least, most = min(centre, *young_values), max(centre, *young_values)
    if expect.scale is Scale.SIZE and centre > 0:
        low, high = low * least / centre / tuning.YOUNG_FACTOR, high * most / centre * tuning.YOUNG_FACTOR
        return Band(outward(low, low / 4, up=False) if low > 0 else None, outward(high, high / 4, up=True))
    margin = tuning.YOUNG_FACTOR * max(expect.least, high - low + most - least)
    return Band(outward(low - margin, margin / 4, up=False), outward(high + margin, margin / 4, up=True))


def _clear_of_the_ends(
    settled: Sequence[Point], young: Sequence[Point], expect: Usual, least: int
) -> tuple[Band | None, int]:
    """A share's limits next to none and all, and the rows that a period needs for chance to stay within.

    An end is left open unless the young periods are at least `least` rows away from it.
    """
    values, size = [point.value for point in (*settled, *young)], min(point.size for point in young)
    margins, fewest = list[float | None](), 0
    for end, room in ((expect.low, min(values)), (expect.high, 100 - max(values))):
        if end is None or room / 100 * size < least:
            margins.append(None)
            continue
        margin, rows = room / tuning.YOUNG_SHARE_FACTOR, 100 * tuning.YOUNG_VALUES / room
        margins.append(max(0.01, outward(margin, margin / 2, up=False)))  # Soda 3 rounds to two places
        fewest = max(fewest, ceil(outward(rows, rows / 4, up=True)))
    low, high = margins
    return Band(low, high and round(100 - high, 2)) if low or high else None, fewest


def _stuck(check: Proposal, late: Candidate, selection: Selection) -> Iterator[Candidate]:
    """A column such as a status may rightly have one value at first."""
    columns = check.metric.reach(1)[1]
    settled, young = _by_age(check, late, late.exemption, selection)
    most = max((point.value for point in young), default=0)
    if settled and most < columns:
        title = Title("No more columns than usual are stuck on one value in a new {period}")
        said = f"Up to {most:g} of {columns} columns have one value until it has settled."
        found = Candidate(replace(check, title=title), settled, late.exemption)
        yield _finished(found, Limits(fail=Band(high=most)), said)


def _finished(found: Candidate, limits: Limits, said: str) -> Candidate:
    check, topic = found.check, f"young_{found.check.topic}"
    usual = float(f"{median(point.value for point in found.points):.2g}")
    check = replace(
        check,
        id=check_key(check.columns, topic),
        topic=topic,
        metric=SkipWhen(check.metric, found.exemption, usual) if found.exemption else check.metric,
        guards="",
        covers=(),
        extra=False,
        warn=limits.warn,
        fail=limits.fail,
        evidence=said,
    )
    return replace(found, check=check)


def _idle_weekdays(profile: Profile, late: set[str]) -> tuple[int, ...]:
    """Those on which little is filled in at once, as when nothing is shipped on Sundays.

    Only a date that is filled in later shows that, as it tells when each past row got it.
    """
    idle, periods = set[int](), profile.layout.period
    for column in profile.having(Role.TIME) if profile.plan.grain == Day() else ():
        if column.name not in late:
            continue
        rows = pl.DataFrame({"period": periods, "age": column.values.cast(pl.Date) - periods})
        newest = rows.filter(pl.col("period") == pl.col("period").max())
        if (age := newest["age"].max()) is None:
            continue
        shares = rows.group_by("period").agg(share=(pl.col("age") <= age).fill_null(False).mean())
        is_low = pl.col("share") < IDLE * newest["age"].count() / len(newest)
        weekdays = shares.group_by(pl.col("period").dt.weekday()).agg(low=is_low.mean())
        idle.update(weekdays.filter(pl.col("low") > tuning.OFTEN_EMPTY)["period"])
    return tuple(sorted(idle))
