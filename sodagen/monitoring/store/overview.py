"""What the store holds, as a page and as sheets."""

from collections import Counter
from collections.abc import Collection
from datetime import date

import polars as pl
import sqlalchemy as sa

from sodagen.monitoring.store.database import Store
from sodagen.monitoring.store.incidents import listed
from sodagen.monitoring.store.tables import comparisons, results, runs
from sodagen.reports.pages import render

TREND_DAYS = 90


def overview_page(store: Store) -> str:
    latest = (runs.c.kind == "check") & runs.c.is_latest
    newest = (
        sa.select(sa.func.max(runs.c.id))
        .where(latest)
        .group_by(runs.c.source, runs.c.table_name, runs.c.file, runs.c.data)
    )
    covered = (
        sa.select(
            runs,
            sa.select(sa.func.count()).where(results.c.run_id == runs.c.id).scalar_subquery().label("checks"),
        )
        .where(runs.c.id.in_(newest))
        .order_by(runs.c.table_name, runs.c.file)
    )
    # Every version counts, or a block that was mended would vanish from the trend.
    past = sa.select(
        runs.c.source, runs.c.table_name, runs.c.period, runs.c.recorded_at, runs.c.outcome
    ).where(runs.c.kind == "check")
    with store.reading() as connection:
        files = connection.execute(covered).all()
        worst: dict[tuple[date, str, str], set[str]] = {}
        for source, table, period, recorded, outcome in connection.execute(past):
            worst.setdefault((period or recorded.date(), source, table), set()).add(outcome)
    # Only days that have runs, so that monthly tables and backfills show too.
    days = sorted({day for day, *_ in worst})[-TREND_DAYS:] or [date.today()]
    counts = Counter(
        (day, "fail" if outcomes & {"fail", "error"} else "warn" if "warn" in outcomes else "pass")
        for (day, *_), outcomes in worst.items()
    )
    trend = {level: [counts[day, level] for day in days] for level in ("fail", "warn", "pass")}
    return render("store", files=files, days=days, trend=trend, incidents=listed(store))


def sheets_of(store: Store, run_ids: Collection[int]) -> dict[str, pl.DataFrame]:
    """These runs' results and comparisons, problems first."""
    by_urgency = {
        "Checks": (results, results.c.outcome.not_in(("error", "fail", "warn"))),
        "Comparison": (comparisons, comparisons.c.position),
    }
    sheets = {}
    with store.reading() as connection:
        for name, (table, urgency) in by_urgency.items():
            columns = [runs.c.table_name, runs.c.period, *list(table.c)[2:]]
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
