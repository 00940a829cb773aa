"""Columns that are checked as something else than they are stored as."""

import json
from collections.abc import Iterator, Mapping
from datetime import date

import polars as pl

from sodagen.checks.date_formats import WholeNumber
from sodagen.profiling.planning.dates import CHANGE_WORDS, DATE_WORDS, LOAD_WORDS, START_WORDS, date_spellings
from sodagen.sql.computed import AsNumber, Length, Presence, UnixTime
from sodagen.table import ID_WORDS, NUMBERS, PLAIN_TYPES, Column, Table, Type, vocabulary

UNIX_WORDS = (
    DATE_WORDS | START_WORDS | CHANGE_WORDS | LOAD_WORDS | vocabulary("epoch unix unixtime eventtime")
)
# The same number is a time in one unit only, and a count or an id is seldom within these years.
FIRST_YEAR, YEARS_AHEAD = 1990, 3
MOST = 0.9  # of the values


def by_type(table: Table) -> Iterator[Column]:
    for column in table.columns:
        if column.type in (Type.TIME, Type.INTERVAL, Type.MONEY):
            yield AsNumber(column)
        elif column.type not in PLAIN_TYPES:
            yield Presence(column)
        if column.type is Type.ARRAY:
            yield Length(column)


def by_values(table: Table, pilot: Mapping[str, pl.Series], named_dates: set[str]) -> Iterator[Column]:
    """Unix times, dates in floats, and JSON in text. `named_dates` are dates whatever they are called."""
    for column in (one for one in table.readable if one == one.stored and one.name in pilot):
        values = pilot[column.name].drop_nulls()
        if column.type is Type.TEXT and _is_json(values):
            yield Presence(column)
        named = column.name.casefold() in named_dates or (
            column.words & UNIX_WORDS and not column.words & ID_WORDS
        )
        if column.type in NUMBERS and named and (unit := _per_second(values.filter(values > 0))):
            yield UnixTime(column, unit)
        elif column.type in (Type.DECIMAL, Type.FLOAT) and _spell_dates(column, values, named_dates):
            yield WholeNumber(column)


def _spell_dates(column: Column, numbers: pl.Series, named_dates: set[str]) -> bool:
    """As in a NUMBER(8), or in integers that pandas has made floats of."""
    digits = numbers.cast(pl.Int64, strict=False)
    asked = column.name.casefold() in named_dates
    return (digits == numbers).all() and bool(date_spellings(WholeNumber(column), digits, None, asked))


def _per_second(numbers: pl.Series) -> int | None:
    first, last = ((year - 1970) * 365.25 * 86_400 for year in (FIRST_YEAR, date.today().year + YEARS_AHEAD))
    if numbers.cast(pl.String).str.contains(r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d").all():
        return None  # such as 2025013115
    units = (1, 10**3, 10**6, 10**9)
    return next((n for n in units if (numbers / n).is_between(first, last).sum() > MOST * len(numbers)), None)


def _is_json(text: pl.Series) -> bool:
    """By how they begin, as the long ones are cut."""
    filled = text.filter(text.str.len_chars() > len("null"))
    objects = filled.filter(filled.str.contains(r'^\s*\{\s*"'))
    return len(objects) > MOST * len(filled) and any(_parses(one) for one in objects.head(50))


def _parses(text: str) -> bool:
    try:
        return bool(json.loads(text))
    except json.JSONDecodeError as error:
        return error.pos > 1000 or "Unterminated" in error.msg
    except RecursionError:
        return False
