"""What is already wrong with the data, in words that show no personal value."""

from collections.abc import Collection, Iterator
from datetime import date

import polars as pl

from sodagen.checks.metrics import Value
from sodagen.profiling.meaning import sentinels_in
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.rounding import readable

MOST_SHOWN = 4


def find_dirt(profile: Profile, incidents: Collection[date]) -> list[str]:
    ordinary = ~profile.layout.period.is_in(list(incidents))
    total = int(ordinary.sum())
    return [
        f"{column.name}: {what} in {rows:,} of {total:,} sampled rows ({readable(100 * rows / total)}%)"
        for column in profile.checked
        for what, offends in _suspects(column)
        if (rows := int((offends & ordinary).sum()))
    ]


def _suspects(column: ColumnProfile) -> Iterator[tuple[str, pl.Series]]:
    stored, values, meaning = column.stored, column.values, column.meaning
    stand_ins = (*column.stand_ins, *(sentinels_in(values) if column.role is Role.MEASURE else ()))
    if stand_ins:
        yield (
            f"{_listed(stand_ins)} instead of NULL",
            stored.cast(pl.Series(stand_ins).dtype).is_in(list(stand_ins)),
        )
    if meaning.required and not column.stand_ins:
        yield "missing", stored.is_null()
    if stored.dtype.is_float():
        yield "NaN or infinite", ~stored.is_finite()
    if meaning.junk:
        shown = "" if column.personal else f" {_listed(meaning.junk)}"
        yield f"misspelt{shown}", values.is_in(list(meaning.junk))
    if meaning.format:
        yield (
            f"not {meaning.format.en}",
            ~(stored.str.contains(meaning.format.pattern) | stored.is_in(list(column.stand_ins))),
        )
    elif column.is_text and not meaning.junk:
        yield "spaces at either end", values != values.str.strip_chars(" ")
    if meaning.unique:
        yield "a repeat of another row's value", ~values.is_first_distinct() & values.is_not_null()
    if column.role is Role.MEASURE and column.layout.share(values < 0) <= 0.002:
        yield "negative", values < 0


def _listed(values: tuple[Value, ...]) -> str:
    shown = [repr(value[:40]) if isinstance(value, str) else f"{value:g}" for value in values[:MOST_SHOWN]]
    return ", ".join(shown + ["…"] * (len(values) > MOST_SHOWN))
