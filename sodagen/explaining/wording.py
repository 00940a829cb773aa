"""Places and kinds of fault, in words and as conditions."""

from calendar import day_name
from collections.abc import Sequence
from math import log10

import polars as pl

from sodagen.common.rounding import readable
from sodagen.common.text import as_plain_text
from sodagen.explaining.places import Place
from sodagen.explaining.sample import TIME, Sample
from sodagen.profiling.stats import number
from sodagen.sql.terms import Term, call, chained, sql
from sodagen.table import Column, Type

MOST_LISTED = 10
HIDDEN = "(hidden)"
TIME_WORDS = {"time", "duration", "delay", "wait", "seconds", "secs", "minutes", "mins", "hours"}
EVENLY = "No value of any column, and no span of time, stands out: it is spread evenly"


def listed(items: Sequence[str], total: int = 0, last: str = "and") -> str:
    shown, more = list(items[:MOST_LISTED]), max(total, len(items)) - min(MOST_LISTED, len(items))
    shown += [f"{more:,} more"] if more > 0 else []
    return f" {last} ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def percent(share: float) -> str:
    return f"{100 * share:.0f}%" if 0.095 < share < 0.995 else f"{readable(100 * share)}%"


def named(sample: Sample, place: Place) -> dict[str, list[str]]:
    """Its columns, each with the values that may be shown."""
    column = sample.clock if place.column == TIME else sample.columns[place.column]
    assert column
    values = (
        [] if place.column == TIME else [v for v in place.values if v and sample.spelt(column, v) != HIDDEN]
    )
    return {column.name: values} | (named(sample, place.within) if place.within else {})


def in_words(sample: Sample, place: Place) -> str:
    other = f" and {in_words(sample, place.within)}" if place.within else ""
    if place.column == TIME:
        assert sample.clock
        return f"{as_plain_text(sample.clock.name)} is {_span(sample, place)}{other}"
    return equals(sample, sample.columns[place.column], place.values) + other


def equals(sample: Sample, column: Column, values: Sequence[object]) -> str:
    name = as_plain_text(column.name)
    if not sample.may_show(column):
        return f"{name} has {'one value' if len(values) == 1 else f'one of {len(values)} values'} {HIDDEN}"
    spelt = [sample.spelt(column, value) for value in values]
    return (
        f"{name} = {spelt[0]}"
        if len(values) == 1 and values[0] is not None
        else f"{name} is {listed(spelt, last='or')}"
    )


def _span(sample: Sample, place: Place) -> str:
    first, last = (int(value or 0) for value in (place.values[0], place.values[-1]))
    if sample.timeframe.grain.days == 1:
        return f"from {first:02}:00 to {last:02}:59"
    ends = (day_name[day - 1] if sample.timeframe.grain.days == 7 else f"day {day}" for day in (first, last))
    return "from {} to {}".format(*ends)


def as_condition(sample: Sample, place: Place) -> Term | None:
    """None where it would show a personal value."""
    if place.column == TIME:
        ends = (int(place.values[0] or 0), int(place.values[-1] or 0))
        zone = sample.timeframe.periods.source.settings.timezone
        assert sample.clock
        clock = (
            call("local_time", sample.clock, zone.key) if sample.clock.type is Type.ZONED else sample.clock
        )
        days = sample.timeframe.grain.days
        part = (
            call("weekday", clock)
            if days == 7
            else sql(f"EXTRACT({'HOUR' if days == 1 else 'DAY'} FROM {{0}})", clock)
        )
        own: Term | None = sql("{0} BETWEEN {1} AND {2}", part, *ends)
    else:
        own = among(sample, sample.columns[place.column], place.values)
    both = [one for one in (own, place.within and as_condition(sample, place.within)) if one]
    return chained("AND", both) if both else None


def among(sample: Sample, column: Column, values: Sequence[str | None]) -> Term | None:
    if not values or any(sample.spelt(column, value) == HIDDEN for value in values):
        return None
    filled = tuple(int(v) if column.type is Type.INTEGER else v for v in values if v is not None)
    stored = column if column.type in (Type.TEXT, Type.INTEGER) else call("text", column)
    tests = [sql("{0} = {1}" if len(filled) == 1 else "{0} IN ({1})", stored, filled)] if filled else []
    return chained("OR", [*tests, sql("{0} IS NULL", column)] if None in values else tests)


def kind_of_change(column: Column, now: pl.Series, before: pl.Series) -> str:
    """From a number's values where it is off, and its earlier ones there."""
    if now.is_empty() or before.is_empty():
        return ""
    if len(now) > 2 and now.n_unique() == 1 < before.n_unique():
        return "It looks like a default value"
    if not (ratio := number(now.median()) / (number(before.median()) or float("inf"))):
        return ""
    if -1.5 < ratio < -0.67:
        return "It looks like a flipped sign"
    of_time = (60, 1 / 60, 3600, 1 / 3600) if column.words & TIME_WORDS else ()
    unit = min((10.0 ** round(log10(abs(ratio))), *of_time), key=lambda one: abs(log10(abs(ratio) / one)))
    # The median of a few scattered values is itself uncertain.
    if ratio < 0 or unit == 1 or abs(log10(ratio / unit)) > 0.15:
        return ""
    return f"It looks like a change of unit ({f'×{unit:,.0f}' if unit > 1 else f'÷{1 / unit:,.0f}'})"
