"""Columns that are personal because of the people who stand beside them."""

from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl

from sodagen import tuning
from sodagen.catalogs.entry import Entry
from sodagen.profiling.privacy.column_names import read_name
from sodagen.profiling.privacy.detection import Finding, declared_privacy, examine, with_fields
from sodagen.profiling.stats import number
from sodagen.settings.model import Settings
from sodagen.table import Column, Table

CROWD = 10  # people. A value that fewer share, on average, points at them
MOST_COMPARED = 6  # columns of people, as each is set against all others
SHARED = 0.8  # of the rows have one value, which then says nothing of anybody
UNCHANGED = 0.9  # of a person's rows have the value of the one before
RETURNING_ROWS = 30  # of people who came before, to show that


def personal_among(
    table: Table,
    entry: Entry,
    settings: Settings,
    rows: Mapping[str, pl.Series],
    today: date | None = None,
    dated_by: Sequence[Column] = (),
) -> set[str]:
    """For commands that make no profile."""
    declared, entry = declared_privacy(table, settings), with_fields(entry, table)
    examined = {
        name: (examine(name, values, today), values)
        for name, values in rows.items()
        if declared.get(name, True) and name not in {column.name for column in dated_by}
    }
    found = about_people(examined) | {name for name, (finding, _) in examined.items() if finding.is_personal}
    return {name for name in rows if declared.get(name, name in found or entry.columns[name].personal)}


def about_people(columns: Mapping[str, tuple[Finding, pl.Series]]) -> set[str]:
    """Of those that are not personal by themselves."""
    people = sorted(
        (one for one in columns.values() if one[0].identifies), key=lambda one: one[0] is not Finding.PERSON
    )[:MOST_COMPARED]
    findings = {finding for finding, _ in columns.values()}
    holds_people = Finding.PERSON in findings or findings >= {Finding.MAYBE_PERSON, Finding.PRIVATE}
    return {
        name
        for name, (finding, values) in columns.items()
        if not finding.is_personal
        if (holds_people and finding is Finding.UNSURE)
        or any(_is_attribute(name, values, who, found, holds_people) for found, who in people)
    }


def _is_attribute(column: str, values: pl.Series, who: pl.Series, found: Finding, holds_people: bool) -> bool:
    """Whether each person has one value of it, which few others share."""
    name = read_name(column)
    is_figure = values.dtype.is_numeric() or values.dtype.is_temporal()
    if not (holds_people or is_figure) or (name.is_of_a_thing and not name.has("measures")):
        return False
    rows = pl.DataFrame({"who": who, "value": values}).drop_nulls().tail(tuning.MINED_ROWS)
    people, distinct = rows["who"].n_unique(), rows["value"].n_unique()
    # Flags say nothing, and of many ids none is listed.
    if distinct <= 2 or people > CROWD * distinct or (name.has("numbers") and distinct > tuning.LONG_LIST):
        return False
    again = len(rows) - people
    if again < RETURNING_ROWS:  # each row is another person, so only the name can tell
        is_explained = name.has("measures", "numbers", "kinds")
        return found is Finding.PERSON and values.dtype.is_numeric() and not is_explained
    # Pay is raised now and then, so a person's rows are compared each with the one before.
    same = rows.select(pl.col("value") == pl.col("value").shift().over("who")).to_series().sum()
    commonest = number(rows["value"].value_counts(name="rows")["rows"].max()) / len(rows)
    return same >= UNCHANGED * again and commonest < SHARED
