"""Thresholds from past values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import ceil, exp, factorial, floor, inf, log, sqrt

from sodagen import tuning
from sodagen.calibration.points import TRANSFORMS, Point, median, quantile, robust_stddev
from sodagen.checks.check import Band, Limits, Never, Scale, Usual
from sodagen.common.rounding import outward

LASTING = 7  # periods, after which a change is the new level: every weekday has shown it
JUMP_DEVIATIONS = 5  # from which two levels are different ones
FEWEST_FOR_AN_OUTLIER = 20  # rows in a period
NOISY_BELOW = 4  # rows with a value, or without it
CLEAR_ROWS = 4  # that keep a share from none or all, by more than chance
FEWEST_DEVIATIONS = 3  # within which any metric moves by chance
TAILS_SHOWN = 50  # periods, after which a short tail is believed
EXACT_BELOW = 12  # rows in a period, where each one that is allowed is a good part of it
TOO_MANY_BY_CHANCE = 0.003  # that a period has more bad rows than are allowed
BELOW_THE_SMALLEST = 0.6  # times the smallest so far is a loss, however much the periods vary
SMALLEST_SHOWN = 16  # periods
STEADY = 0.45  # of the usual size, at least, is a steady table's lower limit
HALF = 0.55  # of the usual size is left of a good period that has lost half. Less is gross, if unusual
GROSS_EXTREME = 1.6  # as a logarithm: an extreme fails at five times its warning


@dataclass(frozen=True)
class Margins:
    """A centre and the margins around it, on the metric's scale."""

    centre: float
    below: float
    above: float


def level_change(values: Sequence[float], least: float) -> int | None:
    """Where the values moved to a level that they have kept since."""
    if len(values) < 2 * LASTING or max(values) - min(values) <= least:
        return None
    centre = median(values[-LASTING:])
    distances = [abs(value - centre) for value in values]
    far = quantile(sorted(distances), 1 - LASTING / 2 / len(values))
    # The split with the most periods far from today's level before it, and the fewest after it.
    lead = list(accumulate([1 if distance > far / 2 else -1 for distance in distances]))
    split = 1 + max(range(len(values) - LASTING), key=lead.__getitem__)
    before, after = values[:split], values[split:]
    if lead[split - 1] < LASTING - 2 or len(before) < LASTING:
        return None
    jump = abs(median(after) - median(before))
    return (
        split
        if jump > max(least, JUMP_DEVIATIONS * max(robust_stddev(before), robust_stddev(after)))
        else None
    )


def on_scale(points: Sequence[Point], expect: Usual) -> list[float]:
    """The values on their scale, with those from before a lasting change moved to the new level."""
    return _on_scale(tuple([point.value for point in points]), expect.scale, expect.least)


@lru_cache(16)  # fitting one check asks for the same again and again
def _on_scale(raw: tuple[float, ...], scale: Scale, least: float) -> list[float]:
    values = list(map(TRANSFORMS[scale][0], raw))
    if (split := level_change(values, least)) is None:
        return values
    jump = median(values[split:]) - median(values[:split])
    return [value + jump for value in values[:split]] + values[split:]


def noise_floor(points: Sequence[Point], expect: Usual) -> float:
    """A share that rests on a handful of rows has shown little of its noise: 1 row in 30 is already 3%."""
    if expect.scale is not Scale.SHARE:
        return 0
    if len(points) == 1:  # a whole table keeps most of its rows, and gains a few
        return tuning.WHOLE_TABLE_NOISE / max(1, points[0].size)
    fewest = sorted(min(point.value, 100 - point.value) / 100 * point.size for point in points)
    if quantile(fewest, 0.1) >= NOISY_BELOW:
        return 0
    return tuning.SAMPLING_NOISE / sqrt(max(1, quantile(sorted(point.size for point in points), 0.1)))


def deviation(distances: Sequence[float], noise: float) -> float:
    """The standard deviation on one side, from ascending signed distances to the centre."""
    # The divisors are those quantiles of a normal distribution.
    return max(quantile(distances, 0.75) / 0.674, quantile(distances, 0.9) / 1.28, noise)


def margins_of(points: Sequence[Point], expect: Usual) -> Margins:
    if expect.span:
        low, high = expect.span
        return Margins((low + high) / 2, *[(high - low) / 2 + expect.least] * 2)
    values = sorted(on_scale(points, expect))
    centre, chance = quantile(values, 0.5), noise_floor(points, expect)
    noise = max(chance, tuning.LEAST_ONE_SIDED * robust_stddev(values))
    # Few periods have not shown the tails yet; a whole table, as one period, has shown just its extremes.
    small_sample_factor = 1 + tuning.SHORT_HISTORY / len(values)
    if len(values) == 1:
        small_sample_factor = tuning.WHOLE_TABLE_EXTREME if expect.is_extreme else tuning.WHOLE_TABLE_MARGIN
    deviations, tail, beyond = tuning.SHARP_MARGIN if expect.sharp else tuning.MARGIN
    margins = []
    for distances in ([centre - value for value in reversed(values)], [value - centre for value in values]):
        # Deviations overstate a tail that the history has shown to be short.
        shown = (
            max(tuning.SHORT_TAIL * distances[-1], deviations * chance, FEWEST_DEVIATIONS * noise)
            if len(values) >= TAILS_SHOWN
            else inf
        )
        usual = min(deviations * deviation(distances, noise), shown)
        margins.append(small_sample_factor * max(usual, beyond * quantile(distances, tail), expect.least))
    if expect.is_total and len(values) >= SMALLEST_SHOWN:
        margins[0] = max(expect.least, min(margins[0], centre - values[0] - log(BELOW_THE_SMALLEST)))
    return Margins(centre, *margins)


def usual_limits(points: Sequence[Point], expect: Usual, margin_factor: float) -> Limits | None:
    """None if no threshold would say anything."""
    if expect.exact:
        value = median(point.value for point in points)
        near = Band(ceil((1 - tuning.NEAR_EXACT) * value), floor((1 + tuning.NEAR_EXACT) * value))
        return Limits(None if near == Band(value, value) else Band(value, value), near)
    spread, one_row = margins_of(points, expect), 100 / max(1, median(point.size for point in points))
    # Growth ends, and the periods to compare with catch up with a step.
    offset = 0 if expect.unchanged is None else TRANSFORMS[expect.scale][0](expect.unchanged) - spread.centre
    warn, fail = [], []
    for fitted, sign in ((spread.below * margin_factor, -1), (spread.above * margin_factor, 1)):
        margin = max(fitted, fitted / 2 + sign * offset)
        is_telling = margin <= expect.most * max(1, margin_factor)
        edge = _edge(spread.centre, sign * margin, expect, one_row) if is_telling else None
        gross = _gross(margin, expect)
        stop = None if edge is None else _edge(spread.centre, sign * gross, expect, one_row)
        if expect.is_total and sign < 0 and edge is not None and margin <= -log(STEADY):
            half = HALF * (expect.unchanged or TRANSFORMS[expect.scale][1](spread.centre))
            stop = max(stop or 0, min(edge, float(f"{half:.2g}")))
        end = _short_of_the_end(points, expect, sign, margin_factor) if stop is None else None
        warn.append(end if edge is None else edge)
        # None or all of the rows is gross, for a share that has always kept well clear of that.
        fail.append(
            stop if end is None else max(end, warn[-1] or 0) if sign > 0 else min(end, warn[-1] or 100)
        )
    if warn == [None, None]:
        return None
    return Limits(Band(*warn) if warn != fail else None, Band(*fail) if fail != [None, None] else None)


def _gross(margin: float, expect: Usual) -> float:
    """A failure's margin: a multiple of the warning's, within what anybody would call gross."""
    least, plainly = tuning.GROSS_MARGINS.get(expect.scale, (0, inf))
    beyond = margin + (GROSS_EXTREME if expect.is_extreme else plainly * tuning.BEYOND_WARNING)
    return max(least, min(tuning.FAIL_MARGIN_FACTOR * margin, max(plainly, beyond)))


def _edge(centre: float, margin: float, expect: Usual, one_row: float) -> float | None:
    """A round threshold that far from the centre, if the metric can get past it."""
    back, up = TRANSFORMS[expect.scale][1], margin > 0
    end, value = expect.high if up else expect.low, back(centre + margin)
    room = abs(value - back(centre)) / 6
    if expect.scale is not Scale.PLAIN:
        room = min(room, value / 3)
    if expect.scale is Scale.SHARE:
        # Soda 3 rounds a percentage to two places.
        room = max(0.01, min(room, (100 - value) / 3))
    edge = outward(value, room, up=up)
    # A share within a row of none or all is none or all.
    least, most = {Scale.PLAIN: (-inf, inf), Scale.SHARE: (one_row, 100 - one_row)}.get(
        expect.scale, (0, inf)
    )
    return edge if end is not None and (edge < min(end, most) if up else edge > max(end, least)) else None


def _short_of_the_end(
    points: Sequence[Point], expect: Usual, sign: int, margin_factor: float
) -> float | None:
    """A share that swings too widely for a band may still have kept well clear of none and all."""
    if (
        expect.scale is not Scale.SHARE
        or (expect.high if sign > 0 else expect.low) is None
        or len(points) < tuning.ENDS_SHOWN
    ):
        return None
    clear = [100 - point.value if sign > 0 else point.value for point in points]
    if min(share / 100 * point.size for share, point in zip(clear, points, strict=True)) < CLEAR_ROWS:
        return None
    near = min(clear) / tuning.CLEAR_OF_THE_END / margin_factor
    margin = outward(near, near / 2, up=False)
    return round(100 - margin if sign > 0 else margin, 6) if margin >= 0.01 else None


def tolerance(most: float) -> float:
    """How many offending rows are allowed, where a period has had up to `most`."""
    return (tuning.TOLERANCE_FACTOR * sqrt(most) + tuning.TOLERANCE_STEP) ** 2 if most else 0


def _by_chance(points: Sequence[Point]) -> float:
    """The most bad rows that a large period has, but for one in hundreds, if they come as often as so far."""
    rate = (sum(point.value for point in points) + 1) / sum(point.size for point in points)
    expected = rate * quantile(sorted(point.size for point in points), 0.75)
    chances = accumulate(exp(-expected) * expected**rows / factorial(rows) for rows in range(EXACT_BELOW))
    allowed = next((rows for rows, chance in enumerate(chances) if chance > 1 - TOO_MANY_BY_CHANCE), inf)
    return max(allowed, *(point.value for point in points))


def never_limits(points: Sequence[Point], expect: Never, margin_factor: float) -> Limits | None:
    size, most = median(point.size for point in points), max(point.value for point in points)
    # A row or two in the whole history is an error in the data, but refutes a relation that was only ever a
    # guess.
    forgiven = 0 if expect.allow_outliers else tuning.FORGIVEN_ROWS
    offending = 100 * (sum(point.value for point in points) - forgiven) / sum(point.size for point in points)
    # In a small period, a few rows more are a good part of it.
    usual = min(tolerance(most), tuning.TOLERANCE_GROWTH * most + max(1, size * tuning.TOLERANCE_SHARE))
    if most and size < EXACT_BELOW:
        usual = min(usual, _by_chance(points) / margin_factor)
    by_size = max(
        min(tuning.OUTLIER_ROWS, size // tuning.ROWS_PER_OUTLIER), size / tuning.ROWS_PER_FURTHER_OUTLIER
    )
    # One row of a handful is no outlier.
    expects_some = most or (expect.allow_outliers and size >= FEWEST_FOR_AN_OUTLIER)
    allowed = max(usual, by_size) * margin_factor if expects_some else 0
    is_loose = allowed > max(tuning.MOST_ALLOWED_ROWS, tuning.MOST_ALLOWED_SHARE * size)
    if offending > expect.max_violation_percent or is_loose or (most and expect.strict):
        return None
    if not allowed and expect.level == "fail":
        return Limits(fail=Band(high=0))
    warn = Band(high=ceil(outward(ceil(allowed), allowed / 4, up=True)))
    if (warn.high or 0) >= (largest := max(point.size for point in points)):
        return None
    if expect.gross_percent is None:
        return Limits(warn)
    gross = max(
        tuning.FAIL_ROWS_FACTOR * (warn.high or 0),
        size * expect.gross_percent / 100,
        min(tuning.FEWEST_FAILING, size / 2),
    )
    gross = ceil(outward(gross, gross / 3, up=True))
    return Limits(warn, Band(high=gross) if gross < largest else None)
