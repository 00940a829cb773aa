"""Round numbers, which a person can read and which do not change with every refit."""

from decimal import Decimal
from functools import lru_cache
from math import ceil, floor, isfinite, log10


def outward(value: float, margin: float, *, up: bool) -> float:
    """`value`, moved up or down by less than `margin` to the roundest number there."""
    if not value or not isfinite(value) or not 0 < margin < float("inf"):
        return value
    exponent = floor(log10(margin))
    step = Decimal(next(n for n in (5, 2, 1) if n * 10.0**exponent <= margin * 1.001)).scaleb(exponent)
    steps = (ceil if up else floor)(round(value / float(step), 9))
    return float(steps * step) + 0.0


@lru_cache(10_000)
def readable(value: float) -> str:
    """About three digits, for evidence."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    value = 0 if abs(value) < 1e-300 else value  # the end of a band that is open at zero
    return format(Decimal(f"{value + 0.0:.{3 if abs(value) >= 10 else 2}g}").normalize(), "f")


def plain_number(value: float) -> str:
    """No exponent, which Soda 3 cannot parse, and no trailing zeros."""
    return format(Decimal(repr(value + 0)).normalize(), "f")


def with_unit(number: str, unit: str) -> str:
    unit = unit.removesuffix("s") if number.rpartition(" ")[2] == "1" else unit
    return f"{number}{unit}" if unit.startswith("%") else f"{number} {unit}".rstrip()
