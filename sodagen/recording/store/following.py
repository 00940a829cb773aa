"""What a period's results do to a file's incidents: they open, join and solve them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import sqlalchemy as sa

from sodagen.checks.grains import GRAINS, day_in
from sodagen.common.text import as_plain_text
from sodagen.formats.file import SCHEMA_ID
from sodagen.recording.store.incidents import ACCEPTED, PASSED, REMOVED, is_muted, solve
from sodagen.recording.store.outbox import News, Routes, add_to_waiting, now, withdraw
from sodagen.recording.store.tables import (
    incident_periods,
    incidents,
    period_columns,
    period_in,
    period_of,
    results,
    runs,
)
from sodagen.recording.store.upstream import Reach, followers_of, source_of
from sodagen.running.results import (
    FROM_THE_STORE,
    PAST,
    RUNNING,
    UNKNOWN_SOURCE,
    Report,
    Result,
    in_brief,
)

PAUSE = 7  # checked periods without it, after which a warning is news again
Cause = Sequence[Result]


@dataclass
class FollowUp:
    """`accepted` has the ids of the checks that a person has changed to let this period pass."""

    connection: sa.Connection
    report: Report
    routes: Routes
    accepted: Collection[str] = ()
    _taken: set[str] = field(default_factory=set)  # the ids of the alarms that have an incident

    def news(self) -> list[News]:
        """What has changed, for the alerts."""
        report, found = self.report, list[News]()
        by_id = {result.id: result for result in report.results}
        causes = {one.id: cause for cause in report.causes for one in cause}
        known = [(incident, self._ids_of(incident, by_id)) for incident in self._incidents()]
        idle = []
        for incident, ids in known:
            met = (causes[one] for one in ids if one in causes)
            if cause := next((one for one in met if self._belongs(incident, one, ids)), None):
                found += self._join(incident, cause, ids)
            elif not incident.solved:
                idle.append((incident, ids))
        for cause in report.causes:
            if self._taken.isdisjoint(_alarms(cause)):
                source = next((one for one in known if self._is_echo(cause, *one, by_id)), None)
                idle = [one for one in idle if one is not source]
                found += (
                    self._join(source[0], cause, source[1], is_echo=True) if source else self._open(cause)
                )
        for incident, ids in idle:
            found += self._end(incident, ids, by_id)
        return found

    def _incidents(self) -> Sequence[Any]:
        """The open ones, those of this period first, and then the warnings that have only just passed."""
        own, report = incidents.c, self.report
        mine = ((own.source == report.source) & (own.table_name == report.table)) | (
            own.source == UNKNOWN_SOURCE
        )
        last = sa.select(runs.c.recorded_at).where(self._runs).order_by(runs.c.id.desc()).limit(PAUSE + 1)
        since = min(self.connection.scalars(last), default=now())
        is_live = ~own.solved | ((own.solved_by == PASSED) & (own.last_seen_at >= since))
        periods = sa.select(incident_periods.c.incident_id).filter_by(
            **period_columns(report.period), solved=False
        )
        has_period = own.id.in_(periods).label("has_period")
        found = sa.select(incidents, has_period).where(
            mine, own.file == report.file, own.data == report.data, is_live
        )
        return self.connection.execute(found.order_by(own.solved, has_period.desc(), own.id)).all()

    @property
    def _runs(self) -> Any:
        report = self.report
        same = {"kind": "check", "source": report.source, "table_name": report.table, "file": report.file}
        return sa.and_(*(runs.c[name] == value for name, value in same.items()), runs.c.data == report.data)

    def _ids_of(self, incident: Any, by_id: dict[str, Result]) -> list[str]:
        """Its checks by today's ids, the leading one first."""
        renamed = {result.formerly: result.id for result in by_id.values() if result.formerly}
        id_ = renamed.get(incident.check_id, incident.check_id) or _id_among(
            self.connection, incident, self.report
        )
        if result := by_id.get(id_):
            self._update(incident, check_id=id_, check_name=result.name)
        return [id_, *(renamed.get(one, one) for one in incident.related or ())]

    def _update(self, incident: Any, **changes: Any) -> None:
        self.connection.execute(incidents.update().filter_by(id=incident.id).values(changes))

    def _periods(self, incident: Any) -> list[date]:
        own = sa.select(incident_periods).filter_by(incident_id=incident.id, solved=incident.solved)
        return sorted(filter(None, map(period_of, self.connection.execute(own))))

    def _pause(self, incident: Any) -> int:
        """How many periods were checked between this one and the nearest of its own."""
        if not (period := self.report.period) or not (own := self._periods(incident)):
            return 0
        first, last = sorted((min(own, key=lambda one: abs(one - period)), period))
        within = runs.c.period.between(day_in(first), day_in(last))
        checked = sa.select(*period_in(runs)).where(self._runs, runs.c.is_latest, within)
        return sum(first < one < last for row in self.connection.execute(checked) if (one := period_of(row)))

    def _belongs(self, incident: Any, cause: Cause, ids: Sequence[str]) -> bool:
        if set(ids).isdisjoint(_alarms(cause)) and incident.outcome != "warn":
            return False  # its checks only warn beside another's failure
        if {cause[0].outcome, incident.outcome} == {"warn", "error"}:
            return False
        if incident.has_period:
            return True
        # A period with no rows is a fault of its own, whatever checks it sets off.
        if (
            (reach := Reach.stored(incident))
            and reach.is_empty != (self.report.rows == 0)
            and cause[0].id not in (PAST, SCHEMA_ID, RUNNING)
        ):
            return False
        is_milder = cause[0].outcome == "warn" and incident.outcome != "warn"
        if (is_milder or incident.solved) and self._pause(incident) >= (1 if is_milder else PAUSE):
            return False
        return self._taken.isdisjoint(_alarms(cause)) and _may_be_the_same(incident, cause[0])

    def _is_echo(self, cause: Cause, incident: Any, ids: Sequence[str], by_id: dict[str, Result]) -> bool:
        """Whether checks that look back alarm for a load that has its incident already."""
        lead, period, echoes = by_id.get(ids[0]), self.report.period, self.report.context.echoes
        if not (period and lead) or lead.column or incident.outcome == "error":
            return False
        own = self._periods(incident)
        # A run of lost periods may take in a weekend, but no more.
        lost = (one.value or 0 for one in cause if one.unit.removesuffix("s") in GRAINS)
        return max(lost, default=0) <= len(own) + 2 and all(
            one.id in echoes and any(echoes[one.id] <= day < period for day in own) for one in cause
        )

    def _period_for(self, cause: Cause) -> dict[str, Any]:
        """A change to the past is of no period of its own, so any run that finds it undone solves it."""
        return period_columns(None if cause[0].id == PAST else self.report.period)

    def _open(self, cause: Cause) -> Iterator[News]:
        report, result, reach = self.report, cause[0], Reach.of(cause, self.report)
        is_alarm = result.outcome != "error"
        lead = source_of(self.connection, report, reach) if is_alarm else None
        followers = (
            followers_of(self.connection, report, reach, result.outcome) if is_alarm and not lead else []
        )
        hearing = self._hearing(result)
        spared = {route for one in followers for route in self._taken_over(one, result)}
        spared = hearing & (spared | _knowing(lead, result))
        added = incidents.insert().values(
            source=report.source,
            table_name=report.table,
            file=report.file,
            data=report.data,
            check_id=result.id,
            check_name=result.name,
            outcome=result.outcome,
            related=_alarms(cause)[1:],
            place=result.place,
            reach=reach.as_json(),
            follows=lead and lead.id,
            heard_by=sorted(hearing),
            spared=sorted(spared),
            occurrences=1,
            opened_at=now(),
            last_seen_at=now(),
            solved=False,
        )
        opened = self.connection.execute(added.returning(incidents)).one()
        self.connection.execute(
            incident_periods.insert().values(incident_id=opened.id, **self._period_for(cause), solved=False)
        )
        theirs = [one.id for one in followers]
        is_theirs = incidents.c.id.in_(theirs) | incidents.c.follows.in_(theirs)
        self.connection.execute(incidents.update().where(is_theirs).values(follows=opened.id))
        news = self._told(opened, cause, f", which follows from {lead.table_name}" if lead else "")
        also = (as_plain_text(f"It also affects {one.table_name}: {one.check_name}") for one in followers)
        yield news._replace(line="\n".join((news.line, *also)), spared=spared)
        for other in filter(None, (lead, *followers)):
            how = "It also affects" if lead else "It comes from"
            line = f"{how} {as_plain_text(report.table)}: {in_brief(cause, report.rows)}"
            add_to_waiting(self.connection, _key_and_subject(other)[0], line)

    def _hearing(self, result: Result) -> set[str]:
        return {
            route for route, mildest in self.routes.items() if mildest == "warn" or result.outcome != "warn"
        }

    def _taken_over(self, follower: Any, result: Result) -> set[str]:
        """An alert that still waits gives way to the source's. Gives the routes that know already."""
        routes = self.routes if result.outcome == "fail" or follower.outcome == "warn" else ()
        taken = withdraw(self.connection, _key_and_subject(follower)[0], routes)
        self._update(follower, spared=sorted(taken.union(follower.spared)))
        return _knowing(follower, result) - taken - {*follower.spared}

    def _join(self, known: Any, cause: Cause, ids: Sequence[str], is_echo: bool = False) -> Iterator[News]:
        result, pause = cause[0], self._pause(known)
        self._taken.update(_alarms(cause))
        known = self.connection.execute(sa.select(incidents).filter_by(id=known.id)).one()
        ids = list(dict.fromkeys((*ids, *(known.related or ()))))
        is_worse = known.outcome == "warn" != result.outcome
        # A failure takes the lead from a warning.
        merged = list(dict.fromkeys((*_alarms(cause), *ids) if is_worse else (*ids, *_alarms(cause))))
        place = _widened(known.place, result.place)
        # It may go on after the fault upstream is fixed.
        lead = known.follows and source_of(self.connection, self.report, Reach.of(cause, self.report))
        self._update(
            known,
            **({"check_id": result.id, "check_name": result.name} if is_worse else {}),
            # A warning ends an error, which must not end a failure by way of it.
            outcome="fail" if known.outcome == "fail" else result.outcome,
            related=merged[1:],
            place=place,
            follows=lead.id if lead else None,
            occurrences=known.occurrences + 1,
            last_seen_at=now(),
            solved=False,
            solved_at=None,
            solved_by=None,
        )
        if known.solved:
            self.connection.execute(
                incident_periods.update().filter_by(incident_id=known.id).values(solved=False)
            )
        period = {"incident_id": known.id, **self._period_for(cause), "solved": False}
        if spread := not self.connection.execute(sa.select(incident_periods).filter_by(**period)).first():
            self.connection.execute(incident_periods.insert().values(period))
        if result.outcome == "warn":
            is_news, is_urgent = (spread and pause >= PAUSE and not is_echo) or place != known.place, False
        else:
            # Whoever muted it has not seen a check that fails for the first time.
            is_urgent = is_worse or (len(merged) > len(ids) and not is_echo)
            is_news = (spread and not is_echo) or result.outcome != known.outcome
        spared = _knowing(lead, result)
        news = self._told(known, cause, ", again")._replace(spared=spared)
        if is_urgent or ((is_news or (known.follows and not lead)) and not is_muted(known.muted_until)):
            still_spared = spared.intersection(known.spared or ())
            self._update(known, heard_by=sorted(self._hearing(result)), spared=sorted(still_spared))
            yield news
        elif known.solved and not is_muted(known.muted_until):
            yield news._replace(is_silent=True)

    def _told(self, incident: Any, cause: Cause, remark: str) -> News:
        way_out = f" If this was fine: sodagen accept {incident.id}" if cause[0].outcome != "error" else ""
        line = f"{in_brief(cause, self.report.rows)} (incident {incident.id}{as_plain_text(remark)}){way_out}"
        return News("warn" if cause[0].outcome == "warn" else "fail", line, *_key_and_subject(incident))

    def _end(self, incident: Any, ids: Sequence[str], by_id: dict[str, Result]) -> Iterator[News]:
        """In a period in which none of its checks alarms."""
        is_accepted, found = not set(ids).isdisjoint(self.accepted), [by_id.get(one) for one in ids]
        if ids[0] in FROM_THE_STORE and not found[0]:
            return
        if not (by := _ending(incident, found, RUNNING in by_id, is_accepted)):
            return
        if by == "recheck" and not self.report.doubtful.isdisjoint(ids):
            return
        own, period = incident_periods.c, self.report.period
        if by == "recheck" and incident.outcome == "warn" and period:
            days = self.connection.execute(sa.select(incident_periods).filter_by(incident_id=incident.id))
            first, *others = set(map(period_of, days))
            by = PASSED if first and first < period and not others else by
        if by not in (REMOVED, PASSED):
            # An error without a period, such as a lost connection, ends with any run that works.
            passed = sa.and_(*(own[name] == value for name, value in period_columns(period).items()))
            update = incident_periods.update().where(
                own.incident_id == incident.id, passed | own.period.is_(None)
            )
            self.connection.execute(update.values(solved=True))
            left = sa.select(incident_periods).filter_by(incident_id=incident.id, solved=False)
            if self.connection.execute(left).first():
                return
        yield from closed(self.connection, incident, by)


def closed(connection: sa.Connection, known: Any, by: str) -> Iterator[News]:
    solve(connection, known.id, by)
    if not is_muted(known.muted_until):
        how = "" if by == "recheck" else f", {by}"
        word = "CLOSED" if by == REMOVED else "SOLVED"
        line = f"{word} {as_plain_text(known.check_name)} (incident {known.id}{how})"
        left = sa.select(incidents.c.table_name).filter_by(follows=known.id, solved=False).distinct()
        if tables := sorted(connection.scalars(left)):
            line += f" It had also affected {as_plain_text(', '.join(tables))}."
        yield News("solved", line, *_key_and_subject(known), known.outcome == "warn", known.spared or ())


def _knowing(incident: Any, result: Result) -> set[str]:
    """The routes that have heard of that incident, at this result's level or a worse one."""
    is_as_bad = incident and (incident.outcome == "fail" or result.outcome == "warn")
    return set(incident.heard_by or ()) if is_as_bad else set()


def _widened(
    known: dict[str, list[str]] | None, new: dict[str, list[str]] | None
) -> dict[str, list[str]] | None:
    """With any further values of the columns in which it has gathered."""
    return known and {
        name: [*dict.fromkeys((*own, *(new or {}).get(name, ())))] for name, own in known.items()
    }


def _alarms(cause: Cause) -> list[str]:
    """A warning that shares its cause with a failure is told with that."""
    return [one.id for one in cause if one.outcome != "warn" or cause[0].outcome == "warn"]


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


def _key_and_subject(incident: Any) -> tuple[str, str]:
    """With its time, as another store that alerts the same service has the same numbers."""
    return (
        f"sodagen-{incident.id}-{incident.opened_at:%Y%m%d%H%M%S%f}",
        as_plain_text(f"incident {incident.id} in {incident.table_name}"),
    )
