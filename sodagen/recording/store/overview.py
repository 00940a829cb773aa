"""What the store holds, as a page and as sheets."""

from collections import Counter
from collections.abc import Collection
from datetime import date

import polars as pl
import sqlalchemy as sa

from sodagen.recording.store.database import Store
from sodagen.recording.store.details import details_of
from sodagen.recording.store.incidents import by_fault, listed
from sodagen.recording.store.tables import comparisons, period_of, results, runs
from sodagen.reports.pages import render
from sodagen.running.results import RUNNING

TREND_DAYS, MOST_SHOWN = 90, 200
IS_CHECK = runs.c.kind == "check"
FILE = (runs.c.source, runs.c.table_name, runs.c.file, runs.c.data)


def overview_page(store: Store) -> str:
    checks = sa.select(sa.func.count()).where(results.c.run_id == runs.c.id).scalar_subquery()
    reason = sa.select(results.c.detail).where(results.c.run_id == runs.c.id, results.c.check_name == RUNNING)
    newest = sa.select(sa.func.max(runs.c.id)).where(IS_CHECK, runs.c.is_latest).group_by(*FILE)
    covered = sa.select(runs, checks.label("checks"), reason.limit(1).scalar_subquery().label("reason"))
    opened = listed(store)
    urgent = sorted(by_fault(store), key=lambda one: (one.outcome == "warn", -one.id))
    with store.reading() as connection:
        files = connection.execute(covered.where(runs.c.id.in_(newest)).order_by(*FILE[1:])).all()
        incidents = [details_of(connection, one) for one in urgent[:MOST_SHOWN]]
        days, trend = _trend(connection)
    # A later period that passes does not fix an earlier one.
    open_in = [
        [one for one in opened if (one.table, one.file, one.data) == (file.table_name, file.file, file.data)]
        for file in files
    ]
    found = {"incidents": incidents, "opened": len(urgent), "open_in": open_in}
    return render("store", files=files, days=days, trend=trend, period_of=period_of, **found)


def _trend(connection: sa.Connection) -> tuple[list[date], dict[str, list[int]]]:
    """Every version counts, or a block that was fixed would vanish. A table out of reach has no period."""
    stopped = sa.select(results.c.run_id).where(results.c.check_name == RUNNING)
    past = sa.select(runs.c.source, runs.c.table_name, runs.c.period, runs.c.recorded_at, runs.c.outcome)
    past = past.where(IS_CHECK, runs.c.period.is_not(None) | runs.c.id.not_in(stopped))
    worst: dict[tuple[date, str, str], set[str]] = {}
    for source, table, period, recorded, outcome in connection.execute(past):
        worst.setdefault((period or recorded.date(), source, table), set()).add(outcome)
    # Only days that have runs, so that monthly tables and backfills show too.
    days = sorted({day for day, *_ in worst})[-TREND_DAYS:]
    counts = Counter(
        (day, "fail" if outcomes & {"fail", "error"} else "warn" if "warn" in outcomes else "pass")
        for (day, *_), outcomes in worst.items()
    )
    return days, {level: [counts[day, level] for day in days] for level in ("fail", "warn", "pass")}


def sheets_of(store: Store, run_ids: Collection[int]) -> dict[str, pl.DataFrame]:
    """These runs' results and comparisons, problems first."""
    by_urgency = {
        "Checks": (results, results.c.outcome.not_in(("error", "fail", "warn"))),
        "Comparison": (comparisons, comparisons.c.position),
    }
    sheets = {}
    with store.reading() as connection:
        for name, (table, urgency) in by_urgency.items():
            columns = [runs.c.table_name, runs.c.period, *list(table.c)[2:], runs.c.hour]
            query = (
                sa.select(*columns)
                .join(table)
                .where(runs.c.id.in_(run_ids))
                .order_by(urgency, runs.c.id, table.c.position)
            )
            if rows := [tuple(row) for row in connection.execute(query)]:
                sheets[name] = pl.DataFrame(
                    rows, [c.name for c in columns], orient="row", infer_schema_length=None
                )
    return sheets
