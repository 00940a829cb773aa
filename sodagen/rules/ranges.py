"""A range with room for what three months have not shown yet."""

from dataclasses import dataclass
from math import ceil

import polars as pl

from sodagen.profiling.profile import Layout
from sodagen.profiling.stats import number
from sodagen.rounding import outward


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    open_below: bool  # a long tail, in which a new extreme is a matter of time
    open_above: bool
    # Within these, neither an outlier nor a NaN can swamp a mean.
    caps: tuple[float, float]


def usual_range(values: pl.Series, layout: Layout) -> Range:
    parts = [
        filled for part in layout.split(values.cast(pl.Float64)) if len(filled := part.drop_nulls().sort())
    ]

    def each(share: float) -> list[float]:
        return [number(part.quantile(share)) for part in parts]

    def at(share: float) -> float:
        return sorted(each(share))[len(parts) // 2]

    middle, least, most = at(0.5), at(0), at(1)
    span = (at(0.99) - at(0.01)) or (most - least) or abs(middle) or 1
    first, last = each(0.5)[0], each(0.5)[-1]
    # A steady move, such as a season's, goes on. A jump in one window is that window's bug.
    drift = 2 * min(abs(last - middle), abs(middle - first))
    few = min(map(len, parts)) < 300
    open_below, open_above = at(0.01) - least > span / 2, most - at(0.99) > span / 2
    long_tail = open_above
    open_above = long_tail or most - middle > 8 * (middle - least) > 0
    bottom, top = at(0.001) if open_below else least, at(0.999) if open_above else most
    below = max(middle - bottom, span / 4) * (1.5 if few or open_below else 0.7) + 2 * drift
    above = max(top - middle, span / 4) * (1.5 if few or open_above else 0.7) + 2 * drift
    low = outward(bottom - below, below / 2, up=False)
    high = outward(top + above, above / 2, up=True)
    # Minima that move with the middle, as temperatures do, have no floor at zero.
    minima = each(0)
    sinking = drift > span / 8 and min(abs(minima[-1] - least), abs(least - minima[0])) > drift / 6
    if least >= 0 and low <= 0 and not sinking:
        # Well clear of zero, a zero is a fault; near it, it is a matter of time.
        clear = least > middle / 30
        low, open_below = (outward(least / 4, least / 8, up=False) if clear else 0), False
    if most <= 0 < high and least < 0 and not drift:
        high, open_above = 0, False
    if values.dtype.is_integer():
        low, high = ceil(low), ceil(high)
    varies = at(0.99) > at(0.01)
    caps = (
        outward(at(0.01), span / 4, up=False) if open_below and varies else low,
        outward(at(0.99), span / 2, up=True) if long_tail and varies else high,
    )
    return Range(low, high, open_below or low > 1 or (few and low != 0), open_above or few, caps)
