"""Of the ways to judge a segment's members, the one that would notice the most."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import log

import polars as pl

from sodagen import tuning
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.forms import Past
from sodagen.calibration.points import episodes
from sodagen.checks.check import NoEvent
from sodagen.checks.members import ByMember, LostMembers, MemberShare, MemberShift
from sodagen.profiling.stats import number


def best_member_form(trial: Candidate, past: Past) -> Candidate:
    """It has no points if even the best would notice too little."""
    past, metric = past.seen_by(trial.check), trial.check.metric
    if isinstance(metric, LostMembers) and isinstance(trial.check.expect, NoEvent):
        return _most_watched(trial, metric, past)
    if not isinstance(metric, MemberShift):
        return replace(trial, excluded=trial.broken_periods())
    best, most = replace(trial, points=[]), tuning.LEAST_MEMBERS_WATCHED
    for form in _shifts(metric, past):
        other, scores = _in_form(trial, form, past)
        # The first forms are the safest, so a later one has to be clearly better.
        if (power := _power(other, scores)) > most:
            best, most = other, 1.1 * power
        if most >= 0.95:
            break
    return best


def _in_form(trial: Candidate, metric: ByMember, past: Past) -> tuple[Candidate, pl.DataFrame]:
    """And each member's part in the periods that it is fitted on."""
    scores = metric.scores(past.history)
    series = metric.series(past.history)
    points = [point._replace(value=series[point.period] or 0) for point in trial.points]
    other = replace(trial, check=replace(trial.check, metric=metric), points=points)
    other.excluded = other.broken_periods()
    return other, scores.filter(
        pl.col("period").is_in([point.period for point in other.kept]), pl.col("n") > 0
    )


def _shifts(metric: MemberShift, past: Past) -> Iterator[MemberShift]:
    assert past.plan.grain
    baselines, several = past.plan.grain.spans.baselines, past.history.members[metric.measure]["n"].max() != 1
    # A counter is nearest to its own last values.
    lags = dict.fromkeys(
        (
            metric.lags if several else (1, 2, 3),
            *(one for one in baselines if one[0] > 1 and one[-1] <= metric.lookback),
        )
    )
    for together, own, fewest in product(
        (True, False)[not metric.together :], lags, (1, tuning.SMALL_MEMBER)[: 1 + several]
    ):
        if fewest >= metric.fewest:
            yield replace(metric, lags=own, together=together, fewest=fewest)


def _power(trial: Candidate, scores: pl.DataFrame) -> float:
    """The share of injected faults that it would catch, with larger members counting for more."""
    limits = trial.limits()
    if not limits or not limits.warn or limits.warn.high is None or scores.is_empty():
        return 0
    # A share that goes from none to all of the rows moves by 1.
    shifts = (0.5, 0.9) if isinstance(trial.check.metric, MemberShare) else map(log, tuning.INJECTED_FACTORS)
    caught = pl.mean_horizontal(
        (shift > limits.warn.high * pl.col("noise")).fill_null(False) for shift in shifts
    )
    return _share(scores, caught)


def _share(scores: pl.DataFrame, caught: pl.Expr) -> float:
    weight = pl.col("n").sqrt()
    return number(scores.select((caught * weight).sum() / weight.sum()).item())


def _most_watched(trial: Candidate, metric: LostMembers, past: Past) -> Candidate:
    """What even the most lenient form alarms on was a real loss. Any further alarm was chance."""
    forms = (
        replace(metric, coverage=coverage, expected=expected)
        for expected, coverage in product(tuning.EXPECTED_ROWS, tuning.COVERAGES)
        if expected >= metric.expected
    )
    strictest = replace(metric, coverage=max(tuning.COVERAGES), expected=max(tuning.EXPECTED_ROWS))
    real = {point.period for point in _in_form(trial, strictest, past)[0].points if point.value}
    # Members often come and go while a feed is new.
    later = trial.points[len(trial.points) // 3 :]
    if len(episodes(real)) > 2 and len(episodes(real & {point.period for point in later})) < 2:
        trial = replace(trial, points=later)
    for form in forms:
        other, scores = _in_form(trial, form, past)
        if real.issuperset(point.period for point in other.points if point.value):
            return (
                other
                if _share(scores, pl.col("watched")) > tuning.LEAST_MEMBERS_WATCHED
                else replace(trial, points=[])
            )
    return trial
