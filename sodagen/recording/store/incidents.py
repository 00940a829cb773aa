"""An incident is one fault that made checks of one file alarm or meet an error, in one period or several."""

from dataclasses import dataclass, replace
from datetime import date, datetime

import sqlalchemy as sa

from sodagen.common.text import as_plain_text, from_to, joined
from sodagen.errors import InputError
from sodagen.recording.store.database import Store
from sodagen.recording.store.outbox import now
from sodagen.recording.store.tables import (
    incident_periods,
    incidents,
    period_in,
    period_of,
)
from sodagen.running.results import Report

ACCEPTED, REMOVED, PASSED = "accepted", "check removed", "passed"
ENDINGS = {
    "recheck": "The data was checked again, and passed",
    "hand": "A person marked it as solved",
    ACCEPTED: "A person accepted it as fine",
    REMOVED: "Its check was removed",
    PASSED: "It warned once, and a later period passed",
}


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
    solved_by: str | None  # recheck, hand, accepted, passed or check removed
    file: str
    check_id: str | None  # None until its file is run, for one that an earlier sodagen opened
    data: str  # the copy that was checked, if any
    related: tuple[str, ...] = ()  # the ids of the other checks that alarmed for the same cause
    follows: int | None = None  # the incident upstream that it is part of
    affects: tuple[str, ...] = ()  # the tables downstream that alarm for the same fault
    solved_at: datetime | None = None
    source: str = ""  # its URL without user or password, or file

    @property
    def check_ids(self) -> set[str]:
        return {self.check_id or self.check, *self.related}

    @property
    def when(self) -> str:
        ends = from_to(self.periods[0], self.periods[-1]) if self.periods else ""
        return f"{ends} ({len(self.periods)} periods)" if len(self.periods) > 1 else ends

    @property
    def state(self) -> str:
        if self.solved:
            return self.solved_by if self.solved_by in (ACCEPTED, REMOVED, PASSED) else "solved"
        return f"muted until {self.muted_until}" if is_muted(self.muted_until) else "open"

    @property
    def ending(self) -> str:
        return ENDINGS.get(self.solved_by or "", "It was solved")

    def __str__(self) -> str:
        where = joined(self.table, self.data, self.when, by=", ")
        more = f" (and {len(self.related):,} more)" if self.related else ""
        more += f"; it also affects {as_plain_text(', '.join(self.affects))}" if self.affects else ""
        return (
            f"{self.id:>4}  {self.state:6}  {self.outcome:5}  {as_plain_text(f'{where}: {self.check}')}{more}"
        )


def is_muted(until: date | None) -> bool:
    return bool(until and now().date() <= until)


def solve(connection: sa.Connection, id_: int, by: str) -> None:
    connection.execute(
        incidents.update().filter_by(id=id_, solved=False).values(solved=True, solved_at=now(), solved_by=by)
    )
    connection.execute(incident_periods.update().filter_by(incident_id=id_).values(solved=True))


def by_fault(store: Store, with_solved: bool = False) -> list[Incident]:
    """One that follows from another is part of that, unless it is still open when that is solved."""
    found = listed(store, with_solved)
    leads = {one.id: one for one in found}
    parts = [one for one in found if one.follows in leads and (one.solved or not leads[one.follows].solved)]
    for part in parts:
        lead = leads[part.follows or 0]
        outcome = "fail" if part.outcome == "fail" else lead.outcome
        leads[lead.id] = replace(lead, outcome=outcome, affects=tuple(sorted({*lead.affects, part.table})))
    return [leads[id_] for id_ in sorted(leads.keys() - {part.id for part in parts})]


def listed(store: Store, with_solved: bool = False, of: Report | None = None) -> list[Incident]:
    """Table by table. `of` keeps those of the same file and data as that report."""
    wanted = sa.true() if with_solved else ~incidents.c.solved
    if of:
        same = {"source": of.source, "table_name": of.table, "file": of.file, "data": of.data}
        wanted = sa.and_(wanted, *(incidents.c[name] == value for name, value in same.items()))
    own = incident_periods.c
    spans = (
        sa.select(own.incident_id, *period_in(incident_periods))
        .join(incidents)
        .where(wanted, own.solved == incidents.c.solved)
    )
    periods: dict[int, set[date]] = {}
    with store.reading() as connection:
        for row in connection.execute(spans):
            periods.setdefault(row.incident_id, set()).update(filter(None, [period_of(row)]))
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
            r.solved_by,
            r.file,
            r.check_id,
            r.data,
            tuple(r.related or ()),
            r.follows,
            solved_at=r.solved_at,
            source=r.source,
        )
        for r in rows
    ]


def open_incident(store: Store, id_: int) -> Incident:
    if not (incident := next((one for one in listed(store) if one.id == id_), None)):
        raise InputError(f"There is no open incident {id_}. `sodagen incidents` lists them.")
    return incident


def resolve(store: Store, id_: int, by: str = "hand") -> None:
    with store.writing() as connection:
        parts = connection.execute(sa.select(incidents).filter_by(follows=_existing(connection, id_))).all()
        # A table that disagrees with this one still does, whatever a person thinks of this one's data.
        for own in (id_, *(part.id for part in parts if not part.reach["disagrees_with"])):
            solve(connection, own, by)


def mute(store: Store, id_: int, until: date) -> None:
    with store.writing() as connection:
        connection.execute(
            incidents.update().filter_by(id=_existing(connection, id_)).values(muted_until=until)
        )


def _existing(connection: sa.Connection, id_: int) -> int:
    if not (0 < id_ < 2**31 and connection.scalar(sa.select(incidents.c.id).filter_by(id=id_))):
        raise InputError(f"There is no incident {id_}. `sodagen incidents --all` lists them.")
    return id_
