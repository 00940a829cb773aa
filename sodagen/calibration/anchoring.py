"""Gives a monitor that follows recent periods its level at the fit, and the leeway that its history needs."""

from collections.abc import Mapping
from dataclasses import replace
from math import log, log10, sqrt
from typing import TypeVar

from sodagen import tuning
from sodagen.calibration.bands import LASTING, level_change
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.forms import TrainingData
from sodagen.calibration.points import median
from sodagen.checks.anchors import Anchor, Leeway, place_in_season
from sodagen.checks.check import Check, Expectation, Limits, Usual
from sodagen.checks.member_shifts import MemberShift
from sodagen.checks.relative import Relative, relative_in
from sodagen.common.rounding import outward

LONGEST_GRAIN = 7  # days. From month to month, a member's season looks like a jump
BLOCKS = 4  # apart, at which a level's moves are no longer its noise
FREE_ROWS = 2.5
Anchored = TypeVar("Anchored", bound=Check)
Steps = list[tuple[int, float]]  # each one's periods, and how far the level moved in them


def with_anchor(check: Anchored, candidate: Candidate, training: TrainingData) -> Anchored:
    """`candidate` tells which periods are ordinary. It may have another form than the check of a file."""
    calendar, metric = training.plan.calendar, check.metric.base
    if not calendar or calendar.own_filter or not candidate.kept or candidate.exemption.unless:
        return check
    anchor = Anchor(calendar.grain, training.history.periods[candidate.kept[-1].period])
    if relative := relative_in(check.metric):
        if not relative.usual and relative.pad == 0 and not metric.is_row_count:
            return check  # the level of a personal amount is not written down
        if not (values := _ordinary_values(relative, candidate, training)):
            return check
        anchor = _with_levels(anchor, relative, check.limits, values, candidate.check.expect, training)
    elif calendar.grain.days > LONGEST_GRAIN:
        return check
    elif isinstance(metric, MemberShift):
        members = training.history.members[metric.measure]["member"].n_unique()
        excess = 1 + tuning.EXCESS_GROWTH * log10(max(1, members / tuning.FEW_MEMBERS))
        anchor = replace(anchor, excess=round(excess, 1))
    return replace(check, metric=check.metric.with_anchor(anchor))


def _with_levels(
    anchor: Anchor,
    metric: Relative,
    limits: Limits,
    values: Mapping[int, float],
    expect: Expectation,
    training: TrainingData,
) -> Anchor:
    assert isinstance(expect, Usual)
    season = metric.lags[0]
    places = {n: place_in_season(training.history.periods[n], season) for n in values}
    by_place: dict[int, list[float]] = {}
    for n, value in values.items():
        by_place.setdefault(places[n], []).append(value)
    levels = [median(by_place.get(place, [metric.usual])[-len(metric.lags) :]) for place in range(season)]
    if expect.exact:  # a new member needs no edit, and a lost one is the fault
        return replace(anchor, levels=tuple(levels), below=Leeway(0))

    moves = {n: metric.move(levels[places[n]], value) for n, value in values.items()}
    band, pad = limits.warn or limits.fail, metric.pad
    assert band
    down, up = (
        None if end is None else abs(end if pad is None else log(max(end, 1) / 100))
        for end in (band.low, band.high)
    )
    steps = _steps(moves, max(season, len(metric.lags)), min(filter(None, (down, up)), default=0))
    precision = min(filter(None, (down, up)), default=0) / 20
    # Two members of a dozen may come or go, and the rest be as usual.
    least = log(1 + FREE_ROWS / max(1, median(levels) + (pad or 0))) if metric.metric.is_row_count else 0
    sizes = (1 if metric.pad is None else level + metric.pad for level in levels)
    return replace(
        anchor,
        levels=tuple(
            outward(one, precision * size, up=False) for one, size in zip(levels, sizes, strict=True)
        ),
        below=None if down is None else _leeway(steps, max(down, 2 * least), -1, expect),
        above=None if up is None else _leeway(steps, max(up, 2 * least), 1, expect),
    )


def _ordinary_values(metric: Relative, candidate: Candidate, training: TrainingData) -> dict[int, float]:
    """By period, before they are compared."""
    history = training.history
    series, skipped = metric.metric.series(history), candidate.exemption.holds(history)
    counts_empty = training.counts_empty(candidate.check)
    return {
        n: value
        for n in range(training.start_of(candidate.check), candidate.kept[-1].period + 1)
        if (value := series[n]) is not None and (history.rows[n] or counts_empty) and not skipped[n]
        if n not in candidate.excluded and history.periods[n] not in training.excluded
    }


def _steps(moves: Mapping[int, float], length: int, margin: float) -> Steps:
    """Between blocks of that length, with the one lasting change taken out."""
    heights, newest = list(moves.values()), max(moves)
    if (split := level_change(heights, margin / 2)) is not None:
        jump = median(heights[split : split + LASTING]) - median(heights[split - LASTING : split])
        heights = [height + jump * (n < split) for n, height in enumerate(heights)]
    blocks: dict[int, list[float]] = {}
    for period, height in zip(moves, heights, strict=True):
        blocks.setdefault(length * ((newest - period) // length), []).append(height)
    path = [(age, median(own)) for age, own in blocks.items()]
    pairs = zip(path, path[max(1, min(BLOCKS, len(path) // 3)) :], strict=False)
    return [(older - age, now - then) for (older, then), (age, now) in pairs] or [(1, 0)]


def _leeway(steps: Steps, margin: float, sign: int, expect: Usual) -> Leeway:
    """Growth ends, but is no reason for rows or money to fall."""
    trend = median(move / periods for periods, move in steps)
    wander = max(abs(move - trend * periods) / sqrt(periods) for periods, move in steps)
    is_loss = expect.is_total and sign < 0
    factors = tuning.LEEWAY["loss" if is_loss else "sharp" if expect.sharp else "other"]
    shown = margin, wander, max(0, -trend) if is_loss else abs(trend)
    sizes = (factor * size for factor, size in zip(factors, shown, strict=True))
    return Leeway(*(outward(size, size / 5, up=True) for size in sizes))
