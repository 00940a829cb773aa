"""The metrics of one window."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

MOST_CATEGORIES = 20
FIRST_DAY_HOUR = 9


@dataclass(frozen=True)
class Spread:
    """Of numbers, of the lengths of text, or of times as days since 1970."""

    min: float
    p05: float
    p25: float
    median: float
    p75: float
    p95: float
    max: float
    mean: float
    sum: float
    stddev: float
    outliers: int  # beyond three times the interquartile range
    usual_min: float  # outliers apart
    usual_max: float


@dataclass(frozen=True)
class Stats:
    rows: int
    null_count: int
    null_share: float
    distinct_count: int
    duplicate_share: float
    zero_share: float | None = None
    empty_share: float | None = None
    spaces_share: float | None = None
    spread: Spread | None = None
    categories: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class TableStats:
    rows: int  # estimated, where a sample was taken
    duplicate_share: float
    day_rows_per_hour_p05: float | None = None
    day_rows_per_hour_p95: float | None = None
    night_rows_per_hour_p05: float | None = None
    night_rows_per_hour_p95: float | None = None


def number(value: Any) -> float:
    """Polars types an aggregate as anything at all."""
    return float(value or 0)


def column_stats(stored: pl.Series, values: pl.Series) -> Stats:
    """`values` is what `stored` means: numbers and dates held in text are parsed."""
    rows, filled = max(1, len(stored)), stored.drop_nulls()
    distinct, is_text = filled.n_unique(), stored.dtype == pl.String
    counts = filled.alias("value").value_counts(sort=True).rows() if distinct < MOST_CATEGORIES else []
    return Stats(
        rows=len(stored),
        null_count=stored.null_count(),
        null_share=stored.null_count() / rows,
        distinct_count=distinct,
        duplicate_share=1 - distinct / len(filled) if distinct else 0,
        zero_share=number((values == 0).sum()) / rows if values.dtype.is_numeric() else None,
        empty_share=number((filled == "").sum()) / rows if is_text else None,
        spaces_share=number(filled.str.contains(r"^\s+$").sum()) / rows if is_text else None,
        spread=spread_of(values),
        categories={str(value): count / rows for value, count in sorted(counts, key=lambda c: (-c[1], c[0]))},
    )


def as_numbers(values: pl.Series) -> pl.Series:
    if values.dtype == pl.String:
        values = values.str.len_chars()
    elif values.dtype.is_temporal():
        values = values.dt.epoch("s") / 86_400
    numbers = values.cast(pl.Float64).drop_nulls()
    return numbers.filter(numbers.is_finite())


def spread_of(values: pl.Series) -> Spread | None:
    numbers = as_numbers(values).sort()
    if numbers.is_empty():
        return None
    p05, p25, median, p75, p95 = (
        number(numbers.quantile(q, "linear")) for q in (0.05, 0.25, 0.5, 0.75, 0.95)
    )
    reach = 3 * ((p75 - p25) or (p95 - p05))
    usual = numbers.filter(numbers.is_between(p25 - reach, p75 + reach))
    return Spread(
        *(numbers[0], p05, p25, median, p75, p95, numbers[-1]),
        mean=number(numbers.mean()),
        sum=number(numbers.sum()),
        stddev=number(numbers.std()),
        outliers=len(numbers) - len(usual),
        usual_min=number(usual.min()),
        usual_max=number(usual.max()),
    )


def table_stats(row_hashes: pl.Series, times: pl.Series | None, rate: float) -> TableStats:
    rows = len(row_hashes)
    duplicates = 1 - row_hashes.n_unique() / rows if rows else 0
    if times is None or not times.count():
        return TableStats(round(rows / rate), duplicates)
    times = times.drop_nulls()
    counts = pl.DataFrame({"day": times.dt.date(), "hour": times.dt.hour()}).group_by("day", "hour").len()
    # An hour without rows counts as zero.
    hours = (
        counts.select("day")
        .unique()
        .join(pl.DataFrame({"hour": pl.int_range(24, dtype=pl.Int8, eager=True)}), how="cross")
    )
    hourly = hours.join(counts, on=["day", "hour"], how="left").fill_null(0)
    by_day = pl.col("hour") >= FIRST_DAY_HOUR
    percentiles = (
        number(hourly.filter(part)["len"].quantile(q, "linear")) / rate
        for part in (by_day, ~by_day)
        for q in (0.05, 0.95)
    )
    return TableStats(round(rows / rate), duplicates, *percentiles)
