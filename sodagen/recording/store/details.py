"""All that the store knows of an incident: what it found, its past, and what to do next."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from sodagen.common.text import as_plain_text
from sodagen.errors import InputError
from sodagen.formats.file import SCHEMA_ID
from sodagen.formats.parsed import ParsedCheck
from sodagen.recording.store.database import Store
from sodagen.recording.store.incidents import Incident, listed
from sodagen.recording.store.outbox import now
from sodagen.recording.store.tables import NEWEST_FIRST, incidents, period_in, period_of, results, runs
from sodagen.reports.charts import Chart, history_chart
from sodagen.running.results import FROM_THE_STORE, PAST, PROBLEMS, RUNNING, Report, Result
from sodagen.running.target import FRAME

HISTORY = 90  # periods
MOST_RECHECKED = 7  # periods that are named one by one


@dataclass(frozen=True, repr=False)
class Details:
    """`report` has the alarms of one cause, from the newest run in which its leading check alarmed."""

    incident: Incident
    report: Report
    history: Sequence[tuple[date, float, str]]  # the first alarm's period, value and outcome
    parts: Sequence[Incident] = ()  # in the tables downstream
    place: Sequence[str] = ()  # the options that lead a command to the same project and store
    by_period: Sequence[Report] = ()  # its alarms in each, the newest first

    @property
    def periods(self) -> Sequence[date]:
        return self.incident.periods

    @property
    def lead(self) -> Result | None:
        return next((cause[0] for cause in self.report.causes), None)

    @property
    def days_to_recheck(self) -> Sequence[date]:
        return list(filter(None, [self.report.period])) if self.incident.check_id == PAST else self.periods

    @property
    def next_steps(self) -> dict[str, str]:
        report, periods = self.report, self.days_to_recheck
        when = [word for day in periods for word in ("--date", str(day))]
        table = [] if report.data in ("", FRAME) else ["--table", report.data]
        files = dict.fromkeys([report.file, *(one.file for one in self.parts)])
        # A path holds only in the project's folder, and only until the file is moved.
        is_plain = (
            not self.place and len(periods) <= MOST_RECHECKED and all(Path(one).is_file() for one in files)
        )
        id_, until = str(self.incident.id), str(now().date() + timedelta(7))
        steps = {
            "Once it is fixed": ["run", *files, *when, *table] if is_plain else ["incidents", "recheck", id_]
        }
        if self.incident.outcome != "error" and self.incident.check != RUNNING:
            steps["If it was fine"] = ["accept", id_]
        if self.incident.state == "open":
            steps["To stop its alerts"] = ["incidents", "mute", id_, "--until", until]
        commands = {when: shlex.join(["sodagen", *words, *self.place]) for when, words in steps.items()}
        return {} if self.incident.solved else commands

    @property
    def has_rows(self) -> bool:
        own = self.incident
        return (
            own.outcome != "error"
            and own.check_id not in (*FROM_THE_STORE, RUNNING, SCHEMA_ID)
            and own.data != FRAME
        )

    @property
    def rows_command(self) -> str:
        return shlex.join(
            [
                "sodagen",
                "incidents",
                "show",
                str(self.incident.id),
                "--rows",
                f"incident-{self.incident.id}.csv",
                *self.place,
            ]
        )

    @property
    def chart(self) -> Chart | None:
        if not (self.lead and self.history):
            return None
        bands = ParsedCheck.with_limits(self.lead.warn_limit, self.lead.fail_limit).bands.ends
        days, values, outcomes = zip(*self.history, strict=True)
        alarms = {place for place, outcome in enumerate(outcomes) if outcome != "pass"}
        return history_chart(list(enumerate(values)), days, bands, alarms)

    def to_dict(self) -> dict[str, Any]:
        alarms = [asdict(result) for cause in self.report.causes for result in cause]
        return {
            **asdict(self.incident),
            "alarms": alarms,
            "next_steps": self.next_steps,
        }

    def _lines(self) -> Iterator[str]:
        incident = self.incident
        yield f"Incident {incident.id}, {incident.state}: {as_plain_text(incident.check)}"
        yield f"Periods: {', '.join(map(str, incident.periods))}" if incident.periods else "It has no period."
        if incident.follows:
            yield f"It follows from incident {incident.follows}."
        yield from self.report.problem_lines()
        for part in self.parts:
            yield as_plain_text(f"It also affects {part.table} (incident {part.id}): {part.check}")
        yield from (f"{when}: {command}" for when, command in self.next_steps.items())

    def __repr__(self) -> str:
        return "\n".join(self._lines())


def of_incident(store: Store, id_: int) -> Details:
    every = listed(store, with_solved=True)
    if not (incident := next((one for one in every if one.id == id_), None)):
        raise InputError(f"There is no incident {id_}. `sodagen incidents --all` lists them.")
    parts = [one for one in every if one.follows == id_]
    with store.reading() as connection:
        found = details_of(connection, replace(incident, affects=tuple(sorted({one.table for one in parts}))))
    return replace(found, parts=parts)


def alarmed_with(store: Store, incident: Incident) -> dict[date | None, set[str]]:
    """For each of its periods, the ids of its cause's checks, those that only warned too."""
    with store.reading() as connection:
        return {
            period_of(run): {result.id for result in _cause_in(connection, run, incident)}
            for run in reversed(_failed_runs(connection, incident))
        }


def leading_alarms(store: Store, incident: Incident) -> dict[date | None, Result]:
    """For each of its periods, the newest first, the most telling alarm."""
    with store.reading() as connection:
        runs_ = {period_of(run): run for run in reversed(_failed_runs(connection, incident))}
        causes = {period: _cause_in(connection, run, incident) for period, run in runs_.items()}
    newest = sorted(causes, key=lambda period: period or date.min, reverse=True)
    return {period: causes[period][0] for period in newest if causes[period]}


def details_of(connection: sa.Connection, incident: Incident) -> Details:
    last = {period_of(run): run for run in reversed(_failed_runs(connection, incident))}
    newest = sorted(last.values(), key=lambda run: -run.id)
    reports = [
        replace(report_of(connection, run), results=tuple(_cause_in(connection, run, incident)))
        for run in newest[:HISTORY]
    ]
    if not reports:
        return Details(incident, Report(incident.file, "", incident.table, None, data=incident.data), ())
    # Later periods may have only its echoes, under other checks.
    report = next((one for one in reports if any(r.id == incident.check_id for r in one.results)), reports[0])
    return Details(incident, report, _history(connection, report), by_period=reports)


def _is_its(incident: Incident) -> Any:
    return results.c.check_id.in_([incident.check_id, *incident.related]) | (
        results.c.check_name == incident.check
    )


def _failed_runs(connection: sa.Connection, incident: Incident) -> Sequence[Any]:
    """The newest first."""
    own = connection.execute(sa.select(incidents).filter_by(id=incident.id)).one()
    failed = sa.exists().where(
        results.c.run_id == runs.c.id, _is_its(incident), results.c.outcome.in_(PROBLEMS)
    )
    query = sa.select(runs).filter_by(
        source=own.source, table_name=own.table_name, file=own.file, data=own.data
    )
    in_time = runs.c.recorded_at <= own.last_seen_at
    found = connection.execute(
        query.where(runs.c.outcome != "pass", failed, in_time).order_by(runs.c.id.desc())
    )
    return [run for run in found if period_of(run) in (None, *incident.periods) or incident.check_id == PAST]


def _cause_in(connection: sa.Connection, run: Any, incident: Incident) -> list[Result]:
    ids = {incident.check_id, *incident.related}
    causes = report_of(connection, run).causes
    return next(
        (own for own in causes if any(one.id in ids or one.name == incident.check for one in own)), []
    )


def report_of(connection: sa.Connection, run: Any) -> Report:
    """With its problems alone."""
    query = sa.select(results).where(results.c.run_id == run.id, results.c.outcome.in_(PROBLEMS))
    found = tuple(
        Result(
            *(row.check_name, row.outcome, row.column_name, row.value, row.warn_limit, row.fail_limit),
            *(row.detail, row.query, row.check_id or "", row.unit or "", row.figures, row.explanation),
            cause=row.cause,
        )
        for row in connection.execute(query.order_by(results.c.position))
    )
    return Report(run.file, run.source, run.table_name, period_of(run), found, run.row_count, data=run.data)


def _history(connection: sa.Connection, report: Report) -> list[tuple[date, float, str]]:
    same = {"source": report.source, "table_name": report.table, "file": report.file, "data": report.data}
    query = (
        sa.select(*period_in(runs), runs.c.recorded_at, results.c.value, results.c.outcome)
        .filter_by(**same)
        .join(results)
        .where(results.c.check_id.in_([one.id for one in report.results[:1]]), results.c.value.is_not(None))
        .where(runs.c.is_latest | runs.c.period.is_(None))
        .order_by(*NEWEST_FIRST)
        .limit(HISTORY)
    )
    rows = reversed(connection.execute(query).all())
    return [(period_of(row) or row.recorded_at.date(), row.value, row.outcome) for row in rows]
