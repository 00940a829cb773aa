"""The rows behind an incident, as the table has them now."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

import polars as pl
from sqlglot import exp

from sodagen.checks.traits import Symptom
from sodagen.common.progress import remark
from sodagen.common.text import first_few
from sodagen.errors import InputError
from sodagen.formats.loading import read_file
from sodagen.formats.periods import Periods
from sodagen.formats.reading import metric_of
from sodagen.profiling.privacy.detection import WITHIN_TEXT, looks_personal
from sodagen.recording.moves import copy_of, file_of
from sodagen.recording.store.database import existing_store
from sodagen.recording.store.details import Details, leading_alarms
from sodagen.running.judging import Judge
from sodagen.running.results import Result
from sodagen.running.target import Target
from sodagen.settings.config import matches
from sodagen.settings.loading import load_settings
from sodagen.sources.base import DTYPES, fetchable
from sodagen.sql.parsing import parsed
from sodagen.sql.terms import Raw, RowSet, numbered
from sodagen.table import PLAIN_TYPES

MOST_ROWS = 1_000_000


def rows_of_incident(
    details: Details, most: int, with_personal: bool, options: Mapping[str, Any]
) -> pl.DataFrame:
    """The newest period first. For a monitor, they are the rows in which its alarm gathers, or else all."""
    incident, settings = details.incident, load_settings(**options)
    if not 0 < most <= MOST_ROWS:
        raise InputError(f"The number of rows must be from 1 to {MOST_ROWS:,}.")
    if not details.has_rows:
        raise InputError(
            f"Incident {incident.id} is about no rows that can be read. `incidents show` explains it."
        )
    path = file_of(existing_store(settings), settings.project, incident)
    target = Target(read_file(path), path, copy_of(incident, settings.project), options)
    with target.opened() as (source, table):
        periods, frames = Periods(target.file, source, table), list[pl.DataFrame]()
        columns = [column for column in table.columns if column.type in PLAIN_TYPES]
        values = numbered(fetchable(column, source.settings.timezone.key) for column in columns)
        schema = {column.name: DTYPES[column.type] for column in columns}
        for period, alarm in leading_alarms(existing_store(settings), incident).items():
            if (room := most + 1 - sum(map(len, frames))) and (rows := _rows_of(alarm, periods, period)):
                frames.append(source.frame(rows.select(*values, limit=room), schema))
        found = pl.concat(frames) if frames else pl.DataFrame(schema=schema)
        if len(found) > most:
            remark(f"There are more than {most:,} rows. --limit takes up to {MOST_ROWS:,}.")
        return found.head(most) if with_personal else _without_personal(found.head(most), periods)


def _rows_of(alarm: Result, periods: Periods, period: date | None) -> RowSet | None:
    if not (check := next((one for one in periods.checks if one.id == alarm.id), None)):
        return None
    rows, metric = periods.rows_of(check, period), metric_of(check, periods.table)
    if metric and not metric.late_by and (condition := metric.base.offending(rows)):
        return rows.where(condition)
    if metric and metric.base.symptom in Symptom.ROW_COUNT | Symptom.ABSENT_ROWS:
        remark("Rows that were not loaded cannot be saved. These are the rows that the period has.")
        return rows
    query = parsed(alarm.query or "", periods.source.dialect.name)
    tables = {one.name.casefold() for one in query.find_all(exp.Table)} if query else set()
    if isinstance(query, exp.Select) and query.is_star and tables == {periods.table.name.casefold()}:
        # Under the table's own name, which some columns need.
        return RowSet.of(Raw(alarm.query or ""), periods.source.dialect.quote(periods.table.name))
    return rows


def _without_personal(rows: pl.DataFrame, periods: Periods) -> pl.DataFrame:
    """A fault can put personal values into any column, so these rows are looked at too."""
    judge, public = Judge(periods), periods.source.settings.public_columns
    shown = []
    for values in rows:
        is_public = any(matches(values.name, name) for name in public)
        if not judge.is_personal(values.name) and (
            is_public or not looks_personal(values.name, values.alias("v"))
        ):
            is_text = values.dtype == pl.String and not is_public
            shown.append(
                values.map_elements(lambda text: re.sub(WITHIN_TEXT, "…", text), pl.String)
                if is_text
                else values
            )
    if hidden := [name for name in rows.columns if name not in {values.name for values in shown}]:
        remark(f"Left out as personal: {first_few(hidden, 10)}. --with-personal keeps them.")
    return pl.DataFrame(shown)
