"""A range with room for what three months have not shown yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import polars as pl

from sodagen import tuning
from sodagen.common.rounding import outward
from sodagen.profiling.stats import number

TREND_PERIODS = 12  # fewer do not tell a trend from noise


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    open_below: bool  # a new extreme is a matter of time
    open_above: bool
    # Within these, neither an outlier nor a NaN can swamp a mean.
    caps: tuple[float, float]
    long_tails: tuple[bool, bool]  # below, and above

    @property
    def fixed_ends(self) -> tuple[float | None, float | None]:
        return None if self.long_tails[0] else self.low, None if self.long_tails[1] else self.high

    @property
    def needed_caps(self) -> tuple[float | None, float]:
        return self.caps[0] if self.caps[0] > self.low else None, self.caps[1]


def wanders(levels: Sequence[float]) -> bool:
    """Whether it drifts much further than it moves in a step, as a counter, a rate or a season does."""
    if len(levels) < TREND_PERIODS:
        return False
    ranked, steps = sorted(levels), sorted(abs(after - before) for before, after in pairwise(levels))
    eighth = len(ranked) // 8
    return ranked[-1 - eighth] - ranked[eighth] > tuning.WANDERING * steps[len(steps) * 3 // 4]


class _Windows:
    def __init__(self, windows: Sequence[pl.Series]) -> None:
        self.parts = [filled for part in windows if len(filled := part.cast(pl.Float64).drop_nulls().sort())]
        self.least, self.median, self.most = self.at(0), self.at(0.5), self.at(1)
        self.span = (self.at(0.99) - self.at(0.01)) or (self.most - self.least) or abs(self.median) or 1

    def at(self, share: float) -> float:
        return sorted(number(part.quantile(share)) for part in self.parts)[len(self.parts) // 2]

    def drift(self, share: float) -> float:
        """A steady move from window to window, such as a season's. A jump in one is that window's bug."""
        return min(abs(number(self.parts[end].quantile(share)) - self.at(share)) for end in (0, -1))

    def beyond(self, extreme: float, tail: bool, *, up: bool) -> float:
        room = tuning.ROOM_FOR_A_TAIL if tail else tuning.ROOM
        margin = room * max(abs(extreme - self.median), self.span / 4) + tuning.DRIFT_AHEAD * self.drift(0.5)
        return outward(extreme + (margin if up else -margin), margin / 2, up=up)


def usual_range(windows: Sequence[pl.Series]) -> Range:
    seen = _Windows(windows)
    few, p01, p99 = min(map(len, seen.parts)) < tuning.FEW_VALUES, seen.at(0.01), seen.at(0.99)
    low_tail, high_tail = p01 - seen.least > seen.span / 2, seen.most - p99 > seen.span / 2
    low, open_below = _floor(seen, low_tail, few)
    high, open_above = _ceiling(seen, high_tail, few)
    if windows[0].dtype.is_integer():
        low, high = ceil(low), ceil(high)
    caps = (
        outward(p01, seen.span / 4, up=False) if low_tail and low < 0 and p99 > p01 else low,
        outward(p99, seen.span / 2, up=True) if high_tail and p99 > p01 else high,
    )
    return Range(low, high, open_below, open_above, caps, (low_tail and low < 0, high_tail and open_above))


def _floor(seen: _Windows, tail: bool, few: bool) -> tuple[float, bool]:
    low = seen.beyond(seen.at(0.001) if tail else seen.least, tail or few, up=False)
    # Minima that move with the median, as temperatures do, have no floor at zero.
    sinking = seen.drift(0.5) > seen.span * tuning.SINKING and seen.drift(0) > seen.drift(0.5) / 3
    if seen.least >= 0 >= low and not sinking:
        # Well clear of zero, a zero is a fault; near it, it is a matter of time.
        low = (
            outward(seen.least / 4, seen.least / 8, up=False)
            if seen.least > seen.median / tuning.CLEAR_OF_ZERO
            else 0
        )
        tail = False
    return low, tail or low > 1 or (few and low != 0)


def _ceiling(seen: _Windows, tail: bool, few: bool) -> tuple[float, bool]:
    if seen.least < 0 >= seen.most and not seen.drift(0.5):
        return 0, False
    # The top of a scale, such as five stars: a round number that many rows have and none passes.
    piled = all(
        number((part == seen.most).mean()) >= tuning.PILE and part[-1] == seen.most for part in seen.parts
    )
    if piled and not few and seen.most in (1, 5, 10, 100) and seen.least < seen.most:
        return seen.most, False
    tail = tail or seen.most - seen.median > tuning.SKEWED * (seen.median - seen.least) > 0
    return seen.beyond(seen.at(0.999) if tail else seen.most, tail or few, up=True), tail or few
