"""An incident is one check of one file that failed or met an error, in one period or several."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa

from sodagen.errors import InputError
from sodagen.monitor.results import RUNNING, UNKNOWN_SOURCE, Report, Result
from sodagen.monitor.store import Store
from sodagen.monitor.store.outbox import News, now
from sodagen.monitor.store.tables import incident_periods, incidents
from sodagen.naming import as_plain_text


@dataclass(frozen=True)
class Incident:
    id: int
    table: str
    check: str
    outcome: str
    periods: tuple[date, ...]  # those still broken or, once it is solved, all
    occurrences: int
    opened_at: datetime
    solved: bool
    muted_until: date | None

    @property
    def when(self) -> str:
        ends = " to ".join(dict.fromkeys(map(str, self.periods[:1] + self.periods[-1:])))
        return f"{ends} ({len(self.periods)} periods)" if len(self.periods) > 1 else ends

    @property
    def state(self) -> str:
        return (
            "solved"
            if self.solved
            else f"muted until {self.muted_until}"
            if _is_muted(self.muted_until)
            else "open"
        )

    def __str__(self) -> str:
        where = f"{self.table}, {self.when}".rstrip(", ")
        return f"{self.id:>4}  {self.state:6}  {self.outcome:5}  {as_plain_text(f'{where}: {self.check}')}"


def _is_muted(until: date | None) -> bool:
    return bool(until and now().date() <= until)


def follow_up(connection: sa.Connection, report: Report) -> list[News]:
    """Opens, joins and solves incidents. Gives what has changed, for the alerts."""
    own = incidents.c
    mine = ((own.source == report.source) & (own.table_name == report.table)) | (own.source == UNKNOWN_SOURCE)
    found = connection.execute(sa.select(incidents).where(mine, own.file == report.file, ~own.solved))
    unsolved = {row.check_name: row for row in found}
    news: list[News] = []
    for result in report.problems:
        if result.outcome != "warn":
            known = unsolved.pop(result.name, None)
            news += _join(connection, known, report, result) if known else _open(connection, report, result)
    outcomes = {result.name: result.outcome for result in report.results}
    for name, incident in unsolved.items():
        # A check that was deleted or renamed no longer fails either.
        gone = name not in outcomes and RUNNING not in outcomes
        if gone or outcomes.get(name) in ("pass", "warn"):
            news += _recover(connection, incident, report.period)
    return news


def _open(connection: sa.Connection, report: Report, result: Result) -> Iterator[News]:
    added = incidents.insert().values(
        source=report.source,
        table_name=report.table,
        file=report.file,
        check_name=result.name,
        outcome=result.outcome,
        occurrences=1,
        opened_at=now(),
        last_seen_at=now(),
        solved=False,
    )
    id_ = connection.execute(added.returning(incidents.c.id)).scalar_one()
    connection.execute(incident_periods.insert().values(incident_id=id_, period=report.period, solved=False))
    yield News("fail", f"{result.outcome.upper()} {result} (incident {id_})")


def _join(connection: sa.Connection, known: Any, report: Report, result: Result) -> Iterator[News]:
    changes = {"outcome": result.outcome, "occurrences": known.occurrences + 1, "last_seen_at": now()}
    connection.execute(incidents.update().filter_by(id=known.id).values(changes))
    period = {"incident_id": known.id, "period": report.period, "solved": False}
    spread = not connection.execute(sa.select(incident_periods).filter_by(**period)).first()
    if spread:
        connection.execute(incident_periods.insert().values(period))
    if (spread or result.outcome != known.outcome) and not _is_muted(known.muted_until):
        yield News("fail", f"{result.outcome.upper()} {result} (incident {known.id}, again)")


def _recover(connection: sa.Connection, known: Any, period: date | None) -> Iterator[News]:
    own = incident_periods.c
    # An error from before any period was known, such as a lost connection, ends with any run that works.
    passed = sa.or_(own.period == period, own.period.is_(None))
    connection.execute(
        incident_periods.update().where(own.incident_id == known.id, passed).values(solved=True)
    )
    if not connection.execute(
        sa.select(incident_periods).filter_by(incident_id=known.id, solved=False)
    ).first():
        _solve(connection, known.id, "recheck")
        if not _is_muted(known.muted_until):
            yield News("solved", f"SOLVED {as_plain_text(known.check_name)} (incident {known.id})")


def _solve(connection: sa.Connection, id_: int, by: str) -> None:
    connection.execute(
        incidents.update().filter_by(id=id_, solved=False).values(solved=True, solved_at=now(), solved_by=by)
    )
    connection.execute(incident_periods.update().filter_by(incident_id=id_).values(solved=True))


def listed(store: Store, with_solved: bool = False) -> list[Incident]:
    wanted = sa.true() if with_solved else ~incidents.c.solved
    own = incident_periods.c
    spans = (
        sa.select(own.incident_id, own.period).join(incidents).where(wanted, own.solved == incidents.c.solved)
    )
    periods: dict[int, set[date]] = {}
    with store.reading() as connection:
        for id_, period in connection.execute(spans):
            periods.setdefault(id_, set()).update([period] if period else [])
        rows = connection.execute(sa.select(incidents).where(wanted).order_by(incidents.c.id)).all()
    return [
        Incident(
            r.id,
            r.table_name,
            r.check_name,
            r.outcome,
            tuple(sorted(periods.get(r.id, ()))),
            r.occurrences,
            r.opened_at,
            r.solved,
            r.muted_until,
        )
        for r in rows
    ]


def resolve(store: Store, id_: int) -> None:
    with store.writing() as connection:
        _solve(connection, _existing(connection, id_), "hand")


def mute(store: Store, id_: int, until: date) -> None:
    with store.writing() as connection:
        connection.execute(
            incidents.update().filter_by(id=_existing(connection, id_)).values(muted_until=until)
        )


def _existing(connection: sa.Connection, id_: int) -> int:
    if not (0 < id_ < 2**31 and connection.scalar(sa.select(incidents.c.id).filter_by(id=id_))):
        raise InputError(f"There is no incident {id_}. `sodagen incidents --all` lists them.")
    return id_
