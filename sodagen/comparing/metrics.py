"""One column's metrics in each period, and how far its distribution moved."""

from datetime import date
from itertools import pairwise
from math import isfinite, log

import polars as pl

from sodagen.checks.grains import Hour
from sodagen.profiling.stats import Spread, as_numbers, column_stats, number

PERCENTILES = ("p05", "p25", "median", "p75", "p95")
CATEGORY = "share of "
BINS = 10
MOST_CATEGORIES = 20
LEAST_SHARE = 0.0001  # for an empty bin, whose logarithm would be infinite
EPOCH = date(1970, 1, 1)


def is_category(metric: str) -> bool:
    return metric.startswith(CATEGORY)


def metrics_of(
    values: pl.Series, period: date, rate: float, personal: bool, percentiles: bool
) -> dict[str, float]:
    if not len(values):
        return {}
    stats = column_stats(values, values)
    metrics = {name: value for name, value in vars(stats).items() if isinstance(value, int | float)}
    del metrics["rows"]
    if stats.spread and (values.dtype == pl.String or not personal):
        metrics |= _spread(stats.spread, values, period, percentiles)
    if not personal and not values.dtype.is_temporal() and not values.dtype.is_float():
        metrics |= {f"{CATEGORY}{value[:80]!r}": share for value, share in stats.categories.items()}
    for name in metrics.keys() & {"null_count", "sum"}:
        metrics[name] /= rate
    return {name: value for name, value in metrics.items() if isfinite(value)}


def _spread(spread: Spread, values: pl.Series, period: date, percentiles: bool) -> dict[str, float]:
    found = {name: value for name, value in vars(spread).items() if percentiles or name not in PERCENTILES}
    del found["usual_min"], found["usual_max"]
    if values.dtype.is_temporal():
        # From the period's start, or every date would differ from yesterday's.
        start = Hour().between(EPOCH, period) / 24
        return {
            f"days_{name}": value - start * (name != "stddev")
            for name, value in found.items()
            if name not in ("sum", "outliers")
        }
    return (
        {f"length_{name}": value for name, value in found.items() if name != "sum"}
        if values.dtype == pl.String
        else found
    )


def psi(values: pl.Series, base: pl.Series) -> tuple[float, int] | None:
    """The population stability index against `base`, NULLs aside, and its number of bins."""
    if values.dtype.is_numeric():
        values, base = as_numbers(values), as_numbers(base)
    values, base = values.drop_nulls(), base.drop_nulls()
    if values.dtype.is_temporal() or not len(values) or not len(base):
        return None
    if values.dtype.is_numeric() and base.n_unique() > BINS:
        values, base = values.sort(), base.sort()
        edges = pl.Series(sorted({number(base.quantile(n / BINS, "linear")) for n in range(1, BINS)}))
        ends = [[0, *own.search_sorted(edges, "right"), len(own)] for own in (values, base)]
        counts = [[high - low for low, high in pairwise(own)] for own in ends]
    else:
        tallies = [dict(own.alias("value").value_counts().rows()) for own in (values, base)]
        # By both periods' rows, so that the values which are common by luck in one do not pass for a shift.
        both = {
            value: tallies[0].get(value, 0) + tallies[1].get(value, 0) for own in tallies for value in own
        }
        common = sorted(both, key=lambda value: (-both[value], value))[:MOST_CATEGORIES]
        counts = [[own.get(value, 0) for value in common] for own in tallies]
        counts = [[*own, len(series) - sum(own)] for own, series in zip(counts, (values, base), strict=True)]
    pairs = [
        (max(a / len(values), LEAST_SHARE), max(b / len(base), LEAST_SHARE))
        for a, b in zip(*counts, strict=True)
    ]
    return sum((now - then) * log(now / then) for now, then in pairs), len(pairs)
