"""Whether a column now holds what belongs in another."""

from typing import TypeAlias

import polars as pl

from sodagen.profiling.stats import number

Halves: TypeAlias = tuple[pl.Series, pl.Series]  # a column's filled values: now, and before


def are_swapped(one: Halves, other: Halves) -> bool:
    """Each looks now as the other did."""
    (now, before), (theirs, their_before) = one, other
    is_comparable = now.dtype == theirs.dtype or (now.dtype.is_numeric() and theirs.dtype.is_numeric())
    if not is_comparable or not all(map(len, (*one, *other))):
        return False
    crossed = _distance(now, their_before) + _distance(theirs, before)
    if crossed < 0.6 * min(_distance(now, before), _distance(theirs, their_before)):
        return True
    # Text that seldom comes again, such as an address, still has its usual lengths.
    return now.dtype == pl.String and are_swapped(_lengths(one), _lengths(other))


def _lengths(halves: Halves) -> Halves:
    return halves[0].str.len_chars(), halves[1].str.len_chars()


def has_copies(one: pl.Series, other: pl.Series, is_now: pl.Series) -> bool:
    """Whether far more rows than before have the same value in both."""
    as_type = pl.Float64 if one.dtype.is_numeric() and other.dtype.is_numeric() else pl.String
    same = (one.cast(as_type) == other.cast(as_type)).fill_null(False)
    return number(same.filter(is_now).sum()) > 3 * number(same.filter(~is_now).mean()) * number(is_now.sum())


def _distance(now: pl.Series, before: pl.Series) -> float:
    """From 0 for the same values to 1 for wholly others."""
    if now.dtype == pl.String or now.dtype == pl.Boolean:
        return 1.02 - number(now.is_in(before.implode()).mean())
    parts = [part.to_physical().cast(pl.Float64).sort() for part in (now, before)]
    edges = pl.concat(part.gather([len(part) * tenths // 10 for tenths in (1, 3, 5, 7, 9)]) for part in parts)
    below, their_below = (part.search_sorted(edges, "right") / len(part) for part in parts)
    return 0.02 + number((below - their_below).abs().max())
