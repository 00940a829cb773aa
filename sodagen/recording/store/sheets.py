"""Stored results as sheets."""

from collections.abc import Collection

import polars as pl
import sqlalchemy as sa

from sodagen.recording.store.database import Store
from sodagen.recording.store.tables import comparisons, results, runs


def sheets_of(store: Store, run_ids: Collection[int]) -> dict[str, pl.DataFrame]:
    """These runs' results and comparisons, problems first."""
    by_urgency = {
        "Checks": (results, results.c.outcome.not_in(("error", "fail", "warn"))),
        "Comparison": (comparisons, comparisons.c.position),
    }
    sheets = {}
    with store.reading() as connection:
        for name, (table, urgency) in by_urgency.items():
            columns = [runs.c.table_name, runs.c.period, *list(table.c)[2:], runs.c.hour, runs.c.minute]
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
