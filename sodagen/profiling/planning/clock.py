"""Which column gives the rows of a business date their time of day."""

from collections.abc import Iterator, Mapping

import polars as pl

from sodagen.checks.date_formats import HourInDate
from sodagen.checks.periods import BusinessDate, Moment
from sodagen.errors import InputError
from sodagen.profiling.planning.dates import CHANGE_WORDS, DATE_WORDS, END_WORDS, LOAD_WORDS
from sodagen.table import Column, Table, Type, vocabulary

HOUR_WORDS = vocabulary("hour hr hh h час")
TIME_WORDS = HOUR_WORDS | vocabulary("time tm of время")
MOST = 0.95  # of the rows


def find_clock(
    dated_by: BusinessDate, table: Table, pilot: Mapping[str, pl.Series], needed: bool
) -> Column | None:
    """Unless it is `needed`, only a time that is the date's other half."""
    if dated_by.moment:
        return dated_by.clock
    own = {word for column in dated_by.columns for word in column.words} - DATE_WORDS - {"year"}
    for column in (one for one in table.readable if one.name in pilot):
        is_half = column.words - DATE_WORDS - TIME_WORDS in (own, set()) and column.words & TIME_WORDS
        is_hour = column.type is Type.INTEGER
        if (is_half and (needed or not is_hour)) and _holds_times(column, pilot[column.name]):
            return Moment(column.stored, dated_by)
    first, spelling = dated_by.columns[0], dated_by.spelling
    if needed and spelling and spelling.has_hour:
        is_plain = first.type is Type.TEXT and spelling.sorts and spelling.written.endswith(":%M")
        if is_plain and _mostly(pilot[first.name].str.contains(r"^.{8,10}[ T]\d\d:\d\d")):
            return Moment(first, dated_by)  # which has the minutes too
        return Moment(HourInDate(first, spelling), dated_by)
    return next(_on_the_same_day(dated_by, table, pilot), None) if needed else None


def given_clock(dated_by: BusinessDate, column: Column, pilot: Mapping[str, pl.Series]) -> Column:
    if column.type in (Type.TIMESTAMP, Type.ZONED):
        return column
    if column.name not in pilot or not _holds_times(column, pilot[column.name]):
        raise InputError(f"{column.name} holds no times of day, such as 15:30. Give --date-column another.")
    return Moment(column.stored, dated_by)


def _holds_times(column: Column, values: pl.Series) -> bool:
    if column.type is Type.INTEGER:
        return bool(column.words & HOUR_WORDS) and _mostly(values.is_between(0, 23))
    if column.type is Type.TEXT:
        return _mostly(values.str.contains(r"^[0-2]\d:[0-5]\d([:.\d]*)$"))
    return column.stored.type is Type.TIME


def _on_the_same_day(
    dated_by: BusinessDate, table: Table, pilot: Mapping[str, pl.Series]
) -> Iterator[Column]:
    days = dated_by.days_in(pilot)
    times = (c for c in table.readable if c.type in (Type.TIMESTAMP, Type.ZONED) and c.name in pilot)
    for column in sorted(times, key=lambda one: bool(one.words & (LOAD_WORDS | CHANGE_WORDS | END_WORDS))):
        if _mostly(pilot[column.name].dt.date().eq_missing(days)):
            yield column


def _mostly(holds: pl.Series) -> bool:
    return holds.sum() > MOST * holds.count()
