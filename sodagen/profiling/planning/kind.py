"""Whether a table holds events, snapshots or the current state of things."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import polars as pl

from sodagen import tuning
from sodagen.checks.grains import Month
from sodagen.checks.periods import Scope
from sodagen.profiling.planning.dates import CHANGE_WORDS, END_WORDS, JOINING_WORDS
from sodagen.profiling.planning.plan import Kind
from sodagen.sources.base import Source
from sodagen.sql.terms import sql
from sodagen.table import ID_WORDS, TEXTS, Column, Type, vocabulary, words_of

ENTITY_WORDS = vocabulary(
    "customer client user account member employee person people contact patient student supplier vendor "
    "product store клиенты клиент пользователи сотрудники товары"
)
LIKE_SIZES = 0.8  # of one snapshot's rows has the next, at least
SNAPSHOT_ROWS = 10  # fewer ids may come again by chance
MONTHLY_ROWS = 5  # with fewer, and many empty months, a table is a list
TURNOVER = 0.05  # of the ids may come or go between two snapshots


def infer_kind(
    source: Source, scope: Scope, rows: Mapping[date, int], pilot: Mapping[str, pl.Series], partitioned: bool
) -> tuple[Kind, str, Column | None]:
    """Also the column that tells a snapshot's rows apart, if one does."""
    assert scope.calendar
    if found := _repeated_entity(source, scope, rows, pilot):
        entity, is_key = found
        return (
            "snapshots",
            f"each period repeats the same values of {entity.name}",
            entity if is_key else None,
        )
    if not partitioned and (reason := _why_state(scope, rows, pilot)):
        return "state", f"{reason}, so it is checked whole", None
    return "events", "each period adds rows", None


def _repeated_entity(
    source: Source, scope: Scope, rows: Mapping[date, int], pilot: Mapping[str, pl.Series]
) -> tuple[Column, bool] | None:
    counts = list(rows.values())[-2:]
    if len(counts) < 2 or min(counts) < max(SNAPSHOT_ROWS, LIKE_SIZES * max(counts)):
        return None
    names = [c for c in scope.table.readable if c.name in pilot and c.type in (*TEXTS, Type.INTEGER)]
    names = [c for c in names if c.words & ID_WORDS][:4] or [c for c in names if c.type in TEXTS][:4]
    if not names:
        return None
    both, period = replace(scope, start=max(rows)).periods([0, 1])
    templates = ("COUNT(DISTINCT {0})", "COUNT(DISTINCT CASE WHEN {1} = {2} THEN {0} END)")
    (found,) = source.rows(both.select(*(sql(one, c, period, max(rows)) for c in names for one in templates)))
    for column, in_both, in_last in zip(names, found[::2], found[1::2], strict=True):
        # A period that is far larger than its entities would hold them all by chance.
        if (
            in_last >= max(SNAPSHOT_ROWS, tuning.ENTITY_ROWS * counts[1])
            and in_both <= (1 + TURNOVER) * in_last * max(counts) / counts[1]
        ):
            return column, in_last == counts[1]
    return None


def _why_state(scope: Scope, rows: Mapping[date, int], pilot: Mapping[str, pl.Series]) -> str | None:
    assert scope.calendar and scope.calendar.business_date
    dated_by = scope.calendar.business_date.columns[0]
    counts = list(rows.values())
    if (
        scope.calendar.grain == Month()
        and len(counts) > 6
        and sum(counts) < MONTHLY_ROWS * len(counts)
        and counts.count(0) > len(counts) / 4
    ):
        return "it has only a few rows a month"
    if dated_by.words & CHANGE_WORDS:
        return f"it has no date of an event, only {dated_by.name}"
    unique = [
        c
        for c in scope.table.readable[:3]
        if c.name in pilot and c.words & ID_WORDS and pilot[c.name].is_unique().all()
    ]
    if not unique:
        return None
    if dated_by.words & END_WORDS:
        return f"it has no date of an event, only {dated_by.name}"
    table_words = words_of(scope.table.name) or [""]
    own_words = {word.rstrip("s") for word in table_words}
    # In a table of orders, a customer id that happens not to repeat yet is not the first column.
    entity = {table_words[-1].removesuffix("s")} | (
        unique[0].words if unique[0] == scope.table.readable[0] else set()
    )
    if table_words[0] == "dim" or (
        (entity & ENTITY_WORDS or dated_by.words & JOINING_WORDS) and not own_words & JOINING_WORDS
    ):
        return f"it is a list with one row for each {unique[0].name}"
    return None
