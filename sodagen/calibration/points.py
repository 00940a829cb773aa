"""A metric's past values, and the robust statistics that are taken of them."""

from collections.abc import Callable, Iterable, Sequence
from math import asin, exp, inf, log, pi, sin, sqrt
from typing import NamedTuple

from sodagen.checks.check import Scale


class Point(NamedTuple):
    period: int  # its place in the history
    value: float
    size: int  # the rows behind the value


# To the scale on which a metric's noise is even, and back.
TRANSFORMS: dict[Scale, tuple[Callable[[float], float], Callable[[float], float]]] = {
    Scale.SHARE: (
        lambda share: asin(sqrt(min(1, max(0, share / 100)))),
        lambda angle: 100 * sin(min(pi / 2, max(0, angle))) ** 2,
    ),
    Scale.SIZE: (lambda size: log(max(size, 1e-12)), lambda power: exp(power) if power < 700 else inf),
    Scale.PLAIN: (float, float),
}


def quantile(ascending: Sequence[float], share: float) -> float:
    place, part = divmod(share * (len(ascending) - 1), 1)
    below = ascending[int(place)]
    return below + part * (ascending[int(place) + 1] - below) if part else below


def median(values: Iterable[float]) -> float:
    return quantile(sorted(values), 0.5)


def robust_stddev(values: Sequence[float]) -> float:
    """The standard deviation, from the median distance to the median."""
    centre = median(values)
    return 1.48 * median([abs(value - centre) for value in values])


def episodes(periods: Iterable[int], gap: int = 1) -> list[list[int]]:
    """Runs of periods that are at most `gap` apart."""
    runs: list[list[int]] = []
    for period in sorted(periods):
        if not runs or period - runs[-1][-1] > gap:
            runs.append([])
        runs[-1].append(period)
    return runs
