"""Alerts wait in the store until they are delivered, so that neither a crash nor an outage loses one."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple, TypeAlias

import sqlalchemy as sa

from sodagen.monitoring.store.database import Store
from sodagen.monitoring.store.tables import alerts

Routes: TypeAlias = Mapping[str, str]  # each one's name, and the mildest level that it wants
# After this long, a run that took alerts and never reported back counts as dead.
CLAIM = timedelta(minutes=5)
MOST_LINES = 25
CATALOG = "(catalog)"  # the route of results that wait to be published


class News(NamedTuple):
    level: Literal["fail", "warn", "solved"]
    line: str


def now() -> datetime:
    """In UTC, without a zone, which SQLite could not keep."""
    return datetime.now(UTC).replace(tzinfo=None)


def enqueue(connection: sa.Connection, run: int, title: str, news: Sequence[News], routes: Routes) -> None:
    for route, mildest in routes.items():
        if wanted := [item for item in news if item.level != "warn" or mildest == "warn"]:
            level = next(
                level for level in ("fail", "warn", "solved") if any(i.level == level for i in wanted)
            )
            more = [f"and {len(wanted) - MOST_LINES:,} more"] if len(wanted) > MOST_LINES else []
            text = "\n".join([f"{title}:", *(item.line for item in wanted[:MOST_LINES]), *more])
            connection.execute(
                alerts.insert().values(run_id=run, route=route, level=level, text=text, attempts=0)
            )


def enqueue_results(connection: sa.Connection, run: int, publication: str) -> None:
    connection.execute(
        alerts.insert().values(run_id=run, route=CATALOG, level="results", text=publication, attempts=0)
    )


def claim(store: Store) -> dict[str, list[Any]]:
    """By route, the alerts that are this run's to send. Runs at the same time take different ones."""
    waiting = alerts.c.sent_at.is_(None) & (
        alerts.c.claimed_at.is_(None) | (alerts.c.claimed_at < now() - CLAIM)
    )
    taking = alerts.update().where(waiting).values(claimed_at=now(), attempts=alerts.c.attempts + 1)
    found: dict[str, list[Any]] = {}
    with store.writing() as connection:
        for row in sorted(connection.execute(taking.returning(alerts)), key=lambda row: row.id):
            found.setdefault(row.route, []).append(row)
    return found


def settle(store: Store, claimed: Sequence[Any], sent: bool) -> None:
    own = alerts.update().where(alerts.c.id == sa.bindparam("own"))
    # The store has the results already.
    own = own.values(text="") if sent and claimed[0].route == CATALOG else own
    with store.writing() as connection:
        connection.execute(
            own.values(claimed_at=None, sent_at=now() if sent else None), [{"own": row.id} for row in claimed]
        )
