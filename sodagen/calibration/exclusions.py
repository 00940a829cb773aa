"""Past periods on which a metric was plainly broken, and which must not set its thresholds."""

from collections.abc import Sequence

from sodagen import tuning
from sodagen.calibration.bands import deviation, noise_floor, on_scale, tolerance, usual_limits
from sodagen.calibration.points import TRANSFORMS, Point, episodes, median, robust_stddev
from sodagen.checks.check import Usual

BEFORE_A_SHIFT = 7  # periods, which show the level that it left
LONGEST_MILD_SHIFT = 14  # periods, after which one that is not gross is the new level
LONGEST_OUTBREAK = 7  # periods, after which bad rows that came by degrees are the new normal
PLAINLY = 1.5  # times a margin is beyond it, whatever the margin's own error
OUTLIER_DEVIATIONS = 5  # from which a period stands apart from the rest


def _is_rare(periods: Sequence[int], points: Sequence[Point], gap: int = 1, plain: bool = False) -> bool:
    allowed = 1 + sum(len(points) > periods for periods in tuning.FURTHER_EPISODES)
    if plain:
        allowed = max(allowed, round(tuning.MOST_PLAIN_EPISODES * len(points)))
    return len(episodes(periods, gap)) <= allowed and len(periods) <= tuning.MOST_EXCLUDED * len(points)


def trailing(periods: Sequence[int] | set[int], points: Sequence[Point]) -> int:
    """How many of the newest points are among these periods."""
    return next(
        (age for age, point in enumerate(reversed(points)) if point.period not in periods), len(points)
    )


def outliers(points: Sequence[Point], expect: Usual) -> set[int]:
    """Periods beyond the band of all the others, with a clear gap in between."""
    values = on_scale(points, expect)
    centre = median(values)
    floor = max(noise_floor(points, expect), tuning.LEAST_ONE_SIDED * robust_stddev(values))
    found: set[int] = set()
    for sign in (-1, 1):
        ranked = sorted(
            (sign * (value - centre), point.period) for value, point in zip(values, points, strict=True)
        )
        distances = [distance for distance, _ in ranked]
        for cut in range(max(2, round(len(ranked) * (1 - tuning.MOST_EXCLUDED))), len(ranked)):
            if distances[cut] > max(tuning.OUTLIER_GAP * distances[cut - 1], PLAINLY * expect.least):
                periods = [period for _, period in ranked[cut:]]
                far = PLAINLY * OUTLIER_DEVIATIONS * deviation(distances[:cut], floor)
                if distances[cut] > far and _is_rare(periods, points):
                    found.update(periods)
                    break
    return found


def live_shift(points: Sequence[Point], expect: Usual) -> set[int]:
    """The newest periods, if they have jumped out of the band of the earlier ones and stayed out."""
    earlier = points[: len(points) - min(tuning.LONGEST_LIVE, len(points) // 3)]
    if len(earlier) < BEFORE_A_SHIFT:
        return set()
    apart = outliers(earlier, expect)
    limits = usual_limits([point for point in earlier if point.period not in apart], expect, 1)
    if not limits:
        return set()
    count = trailing({point.period for point in points if limits.alarm(point.value)}, points)
    if not 0 < count <= len(points) - len(earlier):
        return set()
    to_scale, run = TRANSFORMS[expect.scale][0], points[-count:]
    usual, before, first, now = (
        median(to_scale(point.value) for point in part)
        for part in (earlier, points[:-count][-3:], run[:2], run)
    )
    # A trend or a season gets there step by step.
    shift = abs(now - usual)
    sudden = abs(first - before) > tuning.SUDDEN * shift and abs(first - now) < (1 - tuning.SUDDEN) * shift
    is_gross = limits.fail is not None and median(point.value for point in run) not in limits.fail
    return {point.period for point in run} if sudden and (is_gross or count <= LONGEST_MILD_SHIFT) else set()


def _goes_on_abruptly(run: Sequence[Point], by_nature: bool) -> bool:
    """A learned range or list is outgrown step by step."""
    first, share = (median(point.value / point.size for point in part) for part in (run[:2], run))
    return len(run) <= tuning.LONGEST_LIVE and first >= share / 2 and (by_nature or share >= tuning.PLAIN / 4)


def outbreaks(points: Sequence[Point], by_nature: bool = True) -> set[int]:
    """Periods with far more offending rows than the rest. One or two bad rows do not exclude a period."""
    by_period = {point.period: point for point in points}
    for calm in sorted({point.value for point in points})[:-1]:
        periods = [point.period for point in points if point.value > calm]
        plain = all(by_period[period].value >= tuning.PLAIN * by_period[period].size for period in periods)
        ongoing = trailing(periods, points)
        if not _is_rare(periods, points, tuning.EPISODE_GAP, plain) or (
            ongoing >= LONGEST_OUTBREAK and not _goes_on_abruptly(points[-ongoing:], by_nature)
        ):
            continue
        if calm:
            gross = all(by_period[period].value > 2 * tolerance(calm) for period in periods)
        else:
            gross = all(
                _is_gross([by_period[period] for period in run])
                for run in episodes(periods, tuning.EPISODE_GAP)
            )
        if gross:
            return set(periods)
    return set()


def _is_gross(run: Sequence[Point]) -> bool:
    total = sum(point.value for point in run)
    return total >= tuning.OUTBREAK_ROWS or any(
        point.value >= max(tuning.FEWEST_IN_AN_OUTBREAK, point.size / 100) or point.value > point.size / 2
        for point in run
    )


def events(points: Sequence[Point]) -> set[int]:
    periods = [point.period for point in points if point.value]
    return set(periods) if len(episodes(periods)) <= 2 and _is_rare(periods, points) else set()
