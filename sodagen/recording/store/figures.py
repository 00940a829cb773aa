"""The rows and main totals of past periods, as the store remembers them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, TypeAlias

import sqlalchemy as sa

from sodagen.recording.store.database import Store
from sodagen.recording.store.outbox import now
from sodagen.recording.store.tables import (
    figures,
    period_columns,
    period_in,
    period_of,
    results,
    runs,
)
from sodagen.running.results import PAST, Report

Figures: TypeAlias = Mapping[str, float]  # the rows, and each total under its column's name
ROWS = ""


@dataclass(frozen=True)
class Remembered:
    figures: Figures
    changed_to: Figures | None = None  # as they were last seen, if that is an alarm
    seen_at: datetime = datetime.min


@dataclass(frozen=True)
class Seen:
    """What one run has looked at. `scope` tells apart the settings that decide a period's rows."""

    scope: str
    periods: Mapping[date, Remembered]


def _of_file(table: sa.Table, report: Any) -> Any:
    return (
        (table.c.source == report.source)
        & (table.c.table_name == report.table)
        & (table.c.file == report.file)
    )


def remembered(store: Store, report: Report, scope: str) -> tuple[dict[date, Remembered], set[date]]:
    """With the periods that have ever alarmed, and so may rightly be repaired."""
    alarmed = sa.select(*period_in(runs)).where(
        _of_file(runs, report), runs.c.outcome.in_(("warn", "fail")), runs.c.data == ""
    )
    others = sa.select(results.c.run_id).where(
        results.c.run_id == runs.c.id, results.c.outcome.in_(("warn", "fail")), results.c.check_id != PAST
    )
    with store.reading() as connection:
        rows = connection.execute(
            sa.select(figures).where(_of_file(figures, report), figures.c.scope == scope)
        )
        found = {
            period: Remembered(row.figures, row.changed_to, row.seen_at)
            for row in rows
            if (period := period_of(row))
        }
        return found, set(filter(None, map(period_of, connection.execute(alarmed.where(others.exists())))))


def remember(connection: sa.Connection, report: Report, seen: Seen) -> None:
    own = _of_file(figures, report)
    connection.execute(figures.delete().where(own, figures.c.scope != seen.scope))
    stored = connection.execute(sa.select(figures.c.id, *period_in(figures)).where(own))
    if ids := [row.id for row in stored if period_of(row) in seen.periods]:
        connection.execute(figures.delete().where(figures.c.id.in_(ids)))
    place = {"source": report.source, "table_name": report.table, "file": report.file, "scope": seen.scope}
    at = now()
    rows = [
        place | period_columns(period) | {"figures": one.figures, "changed_to": one.changed_to, "seen_at": at}
        for period, one in seen.periods.items()
    ]
    if rows:
        connection.execute(figures.insert(), rows)


def take_changes(connection: sa.Connection, report: Report) -> int:
    """A person has called them right. Gives the number of periods."""
    own = _of_file(figures, report)
    rows = connection.execute(sa.select(figures.c.changed_to, figures.c.seen_at).where(own)).all()
    latest = max((row.seen_at for row in rows), default=datetime.min)
    if 2 * sum(bool(row.changed_to) for row in rows) > sum(row.seen_at == latest for row in rows):
        # After a rebuild, the older periods would alarm one turn after another.
        connection.execute(figures.delete().where(own, figures.c.seen_at < latest))
    changed = figures.update().where(own, figures.c.changed_to.is_not(None))
    return connection.execute(changed.values(figures=figures.c.changed_to, changed_to=sa.null())).rowcount
