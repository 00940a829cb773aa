"""Of the ways to judge a segment's members, the one that would notice the most."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import floor, log

import polars as pl

from sodagen import tuning
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.forms import TrainingData
from sodagen.calibration.points import Point, episodes
from sodagen.checks.check import NoEvent
from sodagen.checks.member_shifts import MemberShift
from sodagen.checks.members import ByMember, LostMembers
from sodagen.profiling.stats import number


def best_member_form(candidate: Candidate, training: TrainingData) -> Candidate:
    """It has no points if even the best would notice too little."""
    training, metric = training.seen_by(candidate.check), candidate.check.metric
    if isinstance(metric, LostMembers) and isinstance(candidate.check.expect, NoEvent):
        return _most_watched(candidate, metric, training)
    if not isinstance(metric, MemberShift):
        return replace(candidate, excluded=candidate.broken_periods())
    best, most = replace(candidate, points=[]), tuning.LEAST_MEMBERS_WATCHED
    for form in _shifts(metric, training):
        other = _in_form(candidate, form, training)
        # The first forms are the safest, so a later one has to be clearly better.
        if (power := _power(other, training)) > most:
            best, most = other, tuning.CLEARLY_BETTER * power
        if most >= tuning.GOOD_ENOUGH:
            break
    return best


def _points(candidate: Candidate, metric: ByMember, training: TrainingData) -> list[Point]:
    series = metric.series(training.history)
    return [Point(period, series[period] or 0, size) for period, _, size in candidate.points]


def _in_form(candidate: Candidate, metric: ByMember, training: TrainingData) -> Candidate:
    check = replace(candidate.check, metric=metric)
    other = replace(candidate, check=check, points=_points(candidate, metric, training))
    other.excluded = other.broken_periods()
    return other


def _shifts(metric: MemberShift, training: TrainingData) -> Iterator[MemberShift]:
    assert training.plan.grain
    baselines = training.plan.grain.spans.baselines
    several = training.history.members[metric.measure]["n"].max() != 1
    # A counter is nearest to its own last values.
    lags = dict.fromkeys(
        (
            metric.lags if several else tuning.LAST_FEW,
            *(one for one in baselines if one[0] > 1 and one[-1] <= metric.lookback),
        )
    )
    sizes = (1, tuning.SMALL_MEMBER) if several else (1,)
    for together, own, fewest in product(dict.fromkeys((metric.together, False)), lags, sizes):
        if fewest >= metric.fewest:
            yield replace(metric, lags=own, together=together, fewest=fewest)


def _power(candidate: Candidate, training: TrainingData) -> float:
    """The share of injected faults that it would catch, with larger members counting for more."""
    limits = candidate.limits()
    if not limits or not limits.warn or limits.warn.high is None:
        return 0
    # A share that goes from none to all of the rows moves by 1.
    shifts = tuning.INJECTED_SHARES if candidate.check.metric.bad_rows else map(log, tuning.INJECTED_FACTORS)
    caught = pl.mean_horizontal(
        (shift > limits.warn.high * pl.col("noise")).fill_null(False) for shift in shifts
    )
    return _share(candidate, caught, training)


def _share(candidate: Candidate, caught: pl.Expr, training: TrainingData) -> float:
    """Of the members in the periods that it is fitted on."""
    metric = candidate.check.metric
    assert isinstance(metric, ByMember)
    fitted = pl.Series([point.period for point in candidate.kept], dtype=pl.Int64).implode()
    weight = pl.when(pl.col("period").is_in(fitted)).then(pl.col("n").sqrt())
    share = (caught * weight).sum() / weight.sum()
    return number(metric.scores(training.history).select(share.fill_nan(0)).item())


def _most_watched(candidate: Candidate, metric: LostMembers, training: TrainingData) -> Candidate:
    """What even the most lenient form alarms on was a real loss. Any further alarm was chance."""
    # Of a few months, one that a member has missed is more than the usual coverages allow.
    lasting = min(*tuning.COVERAGES, floor(100 * (1 - tuning.ABSENT_PERIODS / metric.lookback)))
    forms = (
        replace(metric, coverage=coverage, expected=expected)
        for expected, coverage in product(tuning.EXPECTED_ROWS, sorted({lasting, *tuning.COVERAGES}))
        if expected >= metric.expected
    )
    strictest = replace(metric, coverage=max(tuning.COVERAGES), expected=max(tuning.EXPECTED_ROWS))
    real = {point.period for point in _points(candidate, strictest, training) if point.value}
    # Members often come and go while a feed is new.
    later = candidate.points[len(candidate.points) // 3 :]
    if len(episodes(real)) > 2 and len(episodes(real & {point.period for point in later})) < 2:
        candidate = replace(candidate, points=later)
    for form in forms:
        # Members that come and go just short of the coverage will reach it in some weeks, and then go again.
        wider = (
            replace(form, coverage=2 * form.coverage - 100) if form.coverage < strictest.coverage else form
        )
        if real.issuperset(p.period for p in _points(candidate, wider, training) if p.value):
            other = _in_form(candidate, form, training)
            return (
                other
                if _share(other, pl.col("watched"), training) > tuning.LEAST_MEMBERS_WATCHED
                else replace(candidate, points=[])
            )
    return candidate
