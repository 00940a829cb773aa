"""Alerts wait in the store until they are delivered, so that neither a crash nor an outage loses one."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple, TypeAlias

import sqlalchemy as sa

from sodagen.common.text import digest
from sodagen.recording.store.database import Store
from sodagen.recording.store.tables import alerts, runs

Routes: TypeAlias = Mapping[str, str]  # each one's name, and the mildest level that it wants
LEVELS = ("fail", "warn", "solved")  # the most urgent first
# After this long, a run that took alerts and never reported back counts as dead.
CLAIM = timedelta(minutes=5)
MOST_LINES = 25
CATALOG = "(catalog)"  # the route of results that wait to be published
CATALOG_WAIT = timedelta(days=30)


class News(NamedTuple):
    level: Literal["fail", "warn", "solved"]
    line: str
    key: str = ""  # of its incident, if it has one
    subject: str = ""  # that incident, in words
    is_silent: bool = False  # a warning's end or return: it moves an on-call alert, but is worth no message
    spared: Collection[str] = ()  # routes that know of the fault by another incident


class Event(NamedTuple):
    """One message to a service that keeps alerts open. Those with the same key are about the same alert."""

    level: str
    key: str
    subject: str
    text: str


class Alert(NamedTuple):
    """One run's news for one route."""

    route: str
    level: str
    text: str
    events: Sequence[Event] = ()
    run_id: int | None = None
    id: int | None = None


def now() -> datetime:
    """In UTC, without a zone, which SQLite could not keep."""
    return datetime.now(UTC).replace(tzinfo=None)


def alerts_of(title: str, news: Sequence[News], routes: Routes) -> Iterator[Alert]:
    for route, mildest in routes.items():
        own = (item for item in news if route not in item.spared)
        if wanted := [n for n in own if mildest == "warn" or not (n.level == "warn" or n.is_silent)]:
            events = [Event(n.level, n.key, n.subject, _text(title, [n])) for n in wanted if n.key]
            if rest := [item for item in wanted if not item.key]:
                events.append(_event_without_incident(_level(rest), _text(title, rest)))
            told = [item for item in wanted if not item.is_silent]
            yield Alert(route, _level(wanted), _text(title, told) if told else "", events)


def _level(news: Sequence[News]) -> str:
    return min((item.level for item in news), key=LEVELS.index)


def _text(title: str, news: Sequence[News]) -> str:
    more = [f"and {len(news) - MOST_LINES:,} more"] if len(news) > MOST_LINES else []
    return "\n".join([f"{title}:", *(item.line for item in news[:MOST_LINES]), *more])


def _event_without_incident(level: str, text: str) -> Event:
    return Event(level, f"sodagen-{digest(text, 16)}", text.partition(":\n")[0], text)


def enqueue(connection: sa.Connection, run: int, title: str, news: Sequence[News], routes: Routes) -> None:
    for alert in alerts_of(title, news, routes):
        connection.execute(
            alerts.insert().values(
                run_id=run,
                route=alert.route,
                level=alert.level,
                text=alert.text,
                events=[event._asdict() for event in alert.events],
                attempts=0,
            )
        )


def _waiting_about(connection: sa.Connection, key: str) -> list[Any]:
    """The alerts about that incident which no run has begun to send."""
    own = alerts.c
    waiting = sa.select(alerts).where(own.sent_at.is_(None), own.claimed_at.is_(None), own.route != CATALOG)
    found = connection.execute(waiting).all()
    return [row for row in found if row.text and any(event["key"] == key for event in row.events or ())]


def add_to_waiting(connection: sa.Connection, key: str, line: str) -> None:
    for row in _waiting_about(connection, key):
        events = [e | {"text": f"{e['text']}\n{line}"} if e["key"] == key else e for e in row.events]
        connection.execute(
            alerts.update().filter_by(id=row.id).values(text=f"{row.text}\n{line}", events=events)
        )


def withdraw(connection: sa.Connection, key: str, routes: Collection[str]) -> set[str]:
    """Takes back the waiting alerts of these routes that are only about that incident. Gives their routes."""
    found = [row for row in _waiting_about(connection, key) if row.route in routes and len(row.events) == 1]
    connection.execute(alerts.delete().where(alerts.c.id.in_([row.id for row in found])))
    return {row.route for row in found}


def enqueue_results(connection: sa.Connection, run: int, publication: str) -> None:
    connection.execute(
        alerts.insert().values(run_id=run, route=CATALOG, level="results", text=publication, attempts=0)
    )


def claim(store: Store) -> dict[str, list[Alert]]:
    """By route, the alerts that are this run's to send. Runs at the same time take different ones."""
    waiting = alerts.c.sent_at.is_(None) & (
        alerts.c.claimed_at.is_(None) | (alerts.c.claimed_at < now() - CLAIM)
    )
    taking = alerts.update().where(waiting).values(claimed_at=now(), attempts=alerts.c.attempts + 1)
    found: dict[str, list[Alert]] = {}
    with store.writing() as connection:
        for row in sorted(connection.execute(taking.returning(alerts)), key=lambda row: row.id):
            events = [Event(**event) for event in row.events or ()]
            events = events or [_event_without_incident(row.level, row.text)]
            alert = Alert(row.route, row.level, row.text, events, row.run_id, row.id)
            found.setdefault(row.route, []).append(alert)
    return found


def settle(store: Store, claimed: Sequence[Alert], sent: bool) -> None:
    if not claimed:
        return
    own = alerts.update().where(alerts.c.id == sa.bindparam("own"))
    # The store has the results already.
    own = own.values(text="") if sent and claimed[0].route == CATALOG else own
    with store.writing() as connection:
        connection.execute(
            own.values(claimed_at=None, sent_at=now() if sent else None), [{"own": one.id} for one in claimed]
        )


def give_up(store: Store, claimed: Alert) -> None:
    with store.writing() as connection:
        connection.execute(alerts.delete().filter_by(id=claimed.id))


def give_up_old_results(store: Store) -> int:
    """Gives the number of those that have waited for the catalog too long."""
    old = sa.select(runs.c.id).where(runs.c.recorded_at < now() - CATALOG_WAIT)
    waiting = alerts.delete().where(
        alerts.c.route == CATALOG, alerts.c.sent_at.is_(None), alerts.c.run_id.in_(old)
    )
    with store.writing() as connection:
        return connection.execute(waiting).rowcount
