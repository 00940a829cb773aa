"""Personal values that a fault has put into another column, for a few periods."""

from datetime import date

import polars as pl

from sodagen import tuning
from sodagen.profiling.privacy.detection import is_a_lifetime_ago, looks_personal
from sodagen.profiling.privacy.patterns import has_personal_pattern
from sodagen.profiling.profile import Layout
from sodagen.profiling.stats import number

HIDDEN = "(hidden)"
FAR_LARGER = 100  # times the usual largest number, as a phone number is among amounts
SUDDEN_SHARE = 0.005  # of a period's rows, beyond twice the usual


def misplaced_rows(name: str, values: pl.Series, layout: Layout, today: date | None) -> pl.Series | None:
    """The rows that hold them, unless the column is personal without them too."""
    rows = layout.filled(values)
    few = tuning.MOST_EXCLUDED * (rows["period"].n_unique() if values.has_nulls() else layout.periods)
    if few < 1 or values.dtype == pl.Boolean:
        return None
    found = values.clear()
    for odd in (_standing_out(rows, today), _sudden(rows, few)):
        # One number or date alone is a placeholder.
        enough = len(odd) > (0 if values.dtype == pl.String else 1)
        periods = rows["period"].filter(rows["value"].is_in(odd.implode())).n_unique() if enough else 0
        if 0 < periods <= few and are_out_of_place(
            name, odd, values.filter(~values.is_in(odd.implode())), today
        ):
            found = pl.concat([found, odd])
    if found.is_empty():
        return None
    misplaced = values.is_in(found.implode()).fill_null(False)
    return None if looks_personal(name, values.filter(~misplaced), today) else misplaced


def are_out_of_place(name: str, odd: pl.Series, usual: pl.Series, today: date | None = None) -> bool:
    """The column's name speaks for its usual values, and so for others only if those are like them."""
    return looks_personal(name, odd, today) or (
        looks_personal("", odd, today) and not looks_personal("", usual, today)
    )


def _standing_out(rows: pl.DataFrame, today: date | None) -> pl.Series:
    """The values that look personal one by one."""
    values = rows["value"]
    if values.dtype == pl.String:
        distinct = values.unique()
        return distinct.filter(has_personal_pattern(distinct))
    if values.dtype.is_numeric():
        largest = rows.group_by("period").agg(pl.col("value").max())["value"]
        return values.filter(values > FAR_LARGER * number(largest.median())).unique()
    if values.dtype.is_temporal() and today:
        return values.filter(is_a_lifetime_ago(values.dt.year(), today)).unique()
    return values.clear()


def _sudden(rows: pl.DataFrame, few: float) -> pl.Series:
    """The texts that come only in periods with far more short-lived values than usual."""
    if rows["value"].dtype != pl.String:
        return rows["value"].clear()
    short_lived = pl.col("period").n_unique().over("value") <= few
    shares = rows.with_columns(share=short_lived).group_by("period").agg(pl.col("share").mean())
    sudden = shares.filter(pl.col("share") > 2 * pl.col("share").median() + SUDDEN_SHARE)["period"]
    if sudden.is_empty():
        return rows["value"].clear()
    return rows.filter(pl.col("period").is_in(sudden.implode()).all().over("value"))["value"].unique()
