"""An incident is one fault that made checks of one file fail or meet an error, in one period or several."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa

from sodagen.common.text import as_plain_text, from_to, joined
from sodagen.errors import InputError
from sodagen.recording.store.database import Store
from sodagen.recording.store.outbox import News, now
from sodagen.recording.store.tables import (
    incident_periods,
    incidents,
    period_columns,
    period_of,
    results,
    runs,
)
from sodagen.running.results import RUNNING, UNKNOWN_SOURCE, Report, Result, in_brief

ACCEPTED, REMOVED = "accepted", "check removed"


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
    solved_by: str | None  # recheck, hand, accepted or check removed
    file: str
    check_id: str | None  # None until its file is run, for one that an earlier sodagen opened
    data: str  # the copy that was checked, if any
    related: tuple[str, ...] = ()  # the ids of the other checks that failed for the same cause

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
            return self.solved_by if self.solved_by in (ACCEPTED, REMOVED) else "solved"
        return f"muted until {self.muted_until}" if _is_muted(self.muted_until) else "open"

    def __str__(self) -> str:
        where = joined(self.table, self.data, self.when, by=", ")
        more = f" (and {len(self.related):,} more)" if self.related else ""
        return (
            f"{self.id:>4}  {self.state:6}  {self.outcome:5}  {as_plain_text(f'{where}: {self.check}')}{more}"
        )


def _is_muted(until: date | None) -> bool:
    return bool(until and now().date() <= until)


def follow_up(connection: sa.Connection, report: Report, accepted: Collection[str] = ()) -> list[News]:
    """Opens, joins and solves incidents. Gives what has changed, for the alerts.

    `accepted` has the ids of the checks that a person has changed to let this period pass.
    """
    own, by_id = incidents.c, {result.id: result for result in report.results}
    mine = ((own.source == report.source) & (own.table_name == report.table)) | (own.source == UNKNOWN_SOURCE)
    found = sa.select(incidents).where(mine, own.file == report.file, own.data == report.data, ~own.solved)
    causes = {one.id: cause for cause in report.causes for one in cause if one.outcome != "warn"}
    renamed = {result.formerly: result.id for result in report.results if result.formerly}
    news, known = list[News](), set[str]()
    periods = sa.select(incident_periods.c.incident_id).filter_by(
        **period_columns(report.period), solved=False
    )
    has_period = own.id.in_(periods).label("has_period")
    for incident in connection.execute(
        found.add_columns(has_period).order_by(has_period.desc(), own.id)
    ).all():
        id_ = renamed.get(incident.check_id, incident.check_id) or _id_among(connection, incident, report)
        if result := by_id.get(id_):
            connection.execute(
                incidents.update().filter_by(id=incident.id).values(check_id=id_, check_name=result.name)
            )
        ids = [id_, *(renamed.get(one, one) for one in incident.related or ())]
        met = (causes[one] for one in ids if one in causes)
        free = (one for one in met if known.isdisjoint(_failed(one)) and _may_be_the_same(incident, one[0]))
        if cause := next(met if incident.has_period else free, None):
            news += _join(connection, incident, report, cause, ids)
            known.update(_failed(cause))
        elif by := _ending(
            incident, [by_id.get(one) for one in ids], RUNNING in by_id, not set(ids).isdisjoint(accepted)
        ):
            news += (
                _close(connection, incident, by)
                if by == REMOVED
                else _recover(connection, incident, report.period, by)
            )
    for cause in report.causes:
        if cause[0].outcome != "warn" and known.isdisjoint(_failed(cause)):
            news += _open(connection, report, cause)
    return news


def _failed(cause: Sequence[Result]) -> list[str]:
    return [result.id for result in cause if result.outcome != "warn"]


def _may_be_the_same(incident: Any, lead: Result) -> bool:
    """A fault that starts anew in another place is another one, whatever checks it sets off."""
    if lead.since or not (incident.place and lead.place):
        return True
    shared = (name for name in lead.place if name in incident.place)
    return any(not lead.place[name] or set(lead.place[name]) & set(incident.place[name]) for name in shared)


def _ending(
    incident: Any, found: Sequence[Result | None], has_stopped: bool, is_accepted: bool
) -> str | None:
    """How a period in which none of an incident's checks fails ends it, if it does.

    None is a check that is gone.
    """
    outcomes = {result.outcome for result in found if result}
    # A warning shows that a check runs again, but not that its data is good.
    fine = {"pass", "warn"} if incident.outcome == "error" else {"pass"}
    if is_accepted:
        fine.add("not applicable")
    if outcomes - fine - {"not applicable"} or (has_stopped and not all(found) and not is_accepted):
        return None
    if outcomes & fine or is_accepted:
        lead = found[0]
        return ACCEPTED if is_accepted else None if lead and lead.outcome not in fine else "recheck"
    return None if outcomes else "recheck" if incident.check_name == RUNNING else REMOVED


def _id_among(connection: sa.Connection, incident: Any, report: Report) -> str:
    """A store of version 1 knew a check by its name, which may have changed since."""
    if incident.check_name == RUNNING:
        return RUNNING
    same_file = (runs.c.file == incident.file) & (runs.c.table_name == incident.table_name)
    stored = sa.select(results).join(runs).where(same_file, results.c.check_name == incident.check_name)
    last = connection.execute(stored.order_by(runs.c.id.desc()).limit(1)).first()

    for result in report.results:
        if result.name == incident.check_name:
            return result.id
    if not last:
        return ""
    alike = [
        (result.outcome == last.outcome, -abs(place - last.position), result.id)
        for place, result in enumerate(report.results)
        if (result.column, result.warn_limit, result.fail_limit)
        == (last.column_name, last.warn_limit, last.fail_limit)
    ]
    return max(alike)[2] if alike else ""


def _open(connection: sa.Connection, report: Report, cause: Sequence[Result]) -> Iterator[News]:
    result = cause[0]
    added = incidents.insert().values(
        source=report.source,
        table_name=report.table,
        file=report.file,
        data=report.data,
        check_id=result.id,
        check_name=result.name,
        outcome=result.outcome,
        related=_failed(cause)[1:],
        place=result.place,
        occurrences=1,
        opened_at=now(),
        last_seen_at=now(),
        solved=False,
    )
    opened = connection.execute(added.returning(incidents)).one()
    connection.execute(
        incident_periods.insert().values(incident_id=opened.id, **period_columns(report.period), solved=False)
    )
    yield News("fail", _line(cause, report, opened.id, again=False), *_key_and_subject(opened))


def _join(
    connection: sa.Connection, known: Any, report: Report, cause: Sequence[Result], ids: Sequence[str]
) -> Iterator[News]:
    result, related = cause[0], list(dict.fromkeys((*ids, *_failed(cause))))[1:]
    changes = {
        # A warning ends an error, which must not end a failure by way of it.
        "outcome": "fail" if known.outcome == "fail" else result.outcome,
        "related": related,
        "occurrences": known.occurrences + 1,
        "last_seen_at": now(),
    }
    connection.execute(incidents.update().filter_by(id=known.id).values(changes))
    period = {"incident_id": known.id, **period_columns(report.period), "solved": False}
    spread = not connection.execute(sa.select(incident_periods).filter_by(**period)).first()
    if spread:
        connection.execute(incident_periods.insert().values(period))
    # Whoever muted it has not seen a check that fails for the first time.
    has_grown = len(related) >= len(ids)
    if has_grown or ((spread or result.outcome != known.outcome) and not _is_muted(known.muted_until)):
        yield News("fail", _line(cause, report, known.id, again=True), *_key_and_subject(known))


def _key_and_subject(incident: Any) -> tuple[str, str]:
    """With its time, as another store that alerts the same service has the same numbers."""
    return (
        f"sodagen-{incident.id}-{incident.opened_at:%Y%m%d%H%M%S%f}",
        as_plain_text(f"incident {incident.id} in {incident.table_name}"),
    )


def _line(cause: Sequence[Result], report: Report, id_: int, again: bool) -> str:
    way_out = f" If this was fine: sodagen accept {id_}" if cause[0].outcome == "fail" else ""
    return f"{in_brief(cause, report.rows)} (incident {id_}{', again' if again else ''}){way_out}"


def _recover(connection: sa.Connection, known: Any, period: date | None, by: str) -> Iterator[News]:
    own = incident_periods.c
    # An error from before any period was known, such as a lost connection, ends with any run that works.
    passed = sa.and_(
        *(own[name] == value for name, value in period_columns(period).items())
    ) | own.period.is_(None)
    connection.execute(
        incident_periods.update().where(own.incident_id == known.id, passed).values(solved=True)
    )
    if not connection.execute(
        sa.select(incident_periods).filter_by(incident_id=known.id, solved=False)
    ).first():
        yield from _close(connection, known, by)


def _close(connection: sa.Connection, known: Any, by: str) -> Iterator[News]:
    _solve(connection, known.id, by)
    if not _is_muted(known.muted_until):
        how = "" if by == "recheck" else f", {by}"
        word = "CLOSED" if by == REMOVED else "SOLVED"
        line = f"{word} {as_plain_text(known.check_name)} (incident {known.id}{how})"
        yield News("solved", line, *_key_and_subject(known))


def _solve(connection: sa.Connection, id_: int, by: str) -> None:
    connection.execute(
        incidents.update().filter_by(id=id_, solved=False).values(solved=True, solved_at=now(), solved_by=by)
    )
    connection.execute(incident_periods.update().filter_by(incident_id=id_).values(solved=True))


def listed(store: Store, with_solved: bool = False, of: Report | None = None) -> list[Incident]:
    """`of` keeps those of the same file and data as that report."""
    wanted = sa.true() if with_solved else ~incidents.c.solved
    if of:
        same = {"source": of.source, "table_name": of.table, "file": of.file, "data": of.data}
        wanted = sa.and_(wanted, *(incidents.c[name] == value for name, value in same.items()))
    own = incident_periods.c
    spans = (
        sa.select(own.incident_id, own.period, own.hour)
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
