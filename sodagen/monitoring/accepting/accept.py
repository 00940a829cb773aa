"""A person says that a period was fine, and the checks that alarmed change as little as lets it pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from sodagen.common.files import diff_of, replace_unchanged
from sodagen.common.signals import exiting_cleanly
from sodagen.errors import InputError, ServiceError, did_you_mean
from sodagen.formats.file import SodaFile
from sodagen.formats.loading import parts_of
from sodagen.formats.periods import Periods
from sodagen.monitoring.accepting.amendment import Amendment
from sodagen.monitoring.alerts import deliver, routes_of
from sodagen.monitoring.checking import Checker
from sodagen.monitoring.results import RUNNING, Report
from sodagen.monitoring.store import incidents as stored
from sodagen.monitoring.store.database import Store, existing_store, store_if_any
from sodagen.monitoring.store.details import alarmed_with
from sodagen.monitoring.store.recording import record_checks
from sodagen.monitoring.target import FRAME, Target
from sodagen.settings.loading import given_options
from sodagen.settings.model import Settings

# One change can uncover the next: a check that a changed schema or a failure kept from being evaluated.
ROUNDS = 5


@dataclass(frozen=True, repr=False)
class Accepted:
    """It prints as its diff."""

    diff: str
    changes: tuple[str, ...]  # in words
    solved: tuple[int, ...]  # incidents

    def __repr__(self) -> str:
        return self.diff


@dataclass(frozen=True)
class Request:
    days: Sequence[date] = ()  # none for the period that the file checks by default
    checks: Sequence[str] = ()  # ids or names; none for all that alarm
    table: Any = None
    write: bool = True
    also: Mapping[date | None, set[str]] = field(default_factory=dict)  # by period, ids of the same cause


def accept(what: int | Path, request: Request, options: Mapping[str, Any]) -> Accepted:
    with exiting_cleanly(), Checker(given_options(options)) as checker:
        if isinstance(what, int):
            what, request = _for_incident(what, request, checker.settings)
        store = store_if_any(checker.settings) if request.write else None
        before = stored.listed(store) if store else []
        parts = list(parts_of(what))
        ids = _ids_meant(request.checks, [file for _, file in parts])
        targets = [Target(file, path, request.table, checker.options) for path, file in parts]
        done = [_accepted(checker, target, request, ids, before) for target in targets]
        old = {path: file.text for path, file in parts}
        new = {t.path: a.file.text for t, (a, _) in zip(targets, done, strict=True)}
        if request.write:
            replace_unchanged(new, old)
        solved = _recorded(store, checker, done, before) if store else ()
    diff = "".join(diff_of(old[path], new[path], path) for path in old)
    return Accepted(diff, tuple(line for amendment, _ in done for line in amendment.notes), solved)


def _for_incident(id_: int, request: Request, settings: Settings) -> tuple[Path, Request]:
    incident = next((one for one in stored.listed(existing_store(settings)) if one.id == id_), None)
    if not incident:
        raise InputError(f"There is no open incident {id_}. `sodagen incidents` lists them.")
    if request.days or request.checks:
        raise InputError("An incident has its own check and periods. With --date or --check, name the file.")
    if incident.check == RUNNING:
        raise InputError(f"Incident {id_} says that the checks could not run. Mend that, and run them again.")
    if incident.data == FRAME and request.table is None:
        raise InputError(f"Incident {id_} is about a frame. Give that as `table`.")
    table, copy = request.table, settings.project / incident.data
    if table is None and incident.data:
        table = copy if copy.exists() else incident.data
    asked = replace(
        request,
        days=incident.periods,
        checks=[incident.check_id or incident.check],
        table=table,
        also=alarmed_with(existing_store(settings), incident),
    )
    return settings.project / incident.file, asked


def _ids_meant(wanted: Sequence[str], files: Sequence[SodaFile]) -> set[str]:
    ids = {key: check.id for file in files for check in file.checks() for key in (check.title, check.id)}
    if unknown := next((key for key in wanted if key not in ids), None):
        raise InputError(f"{files[0].name} has no check {unknown}.{did_you_mean(unknown, ids)}")
    return {ids[key] for key in wanted}


def _accepted(
    checker: Checker,
    target: Target,
    request: Request,
    ids: set[str],
    incidents: Sequence[stored.Incident],
) -> tuple[Amendment, list[Report]]:
    """The changed file, and its results in real Soda, which show that the change is enough."""
    with target.opened() as (source, table):
        amendment = Amendment(target.file, source, table)
        asked = Periods(target.file, source, table).covering(sorted(request.days), datetime.now(UTC))
        for _ in range(ROUNDS):
            found = checker.reports(target, amendment.periods, asked, explain=request.write)
            reports = list(map(amendment.without_former_levels, found))
            if not (alarms := amendment.alarms_in(reports, ids, request.also)):
                break
            amendment.let_pass(alarms)
        else:
            (report, result), *_ = next(iter(alarms.values()))
            raise InputError(f"No small change lets {report.title} pass: {result} Edit the check by hand.")
        if stop := next((r for report in reports for r in report.results if r.id == RUNNING), None):
            raise ServiceError(f"The checks cannot run, so nothing is accepted. {stop.detail}")
        # The other periods of the same incidents may pass now too.
        blank = checker.blank_report(target)
        mine = (
            i
            for i in incidents
            if (i.file, i.data) == (blank.file, blank.data)
            and not amendment.ids.isdisjoint((i.check_id, *i.related))
        )
        others = sorted({period for incident in mine for period in incident.periods} - set(asked))
        return amendment, [
            *reports,
            *(checker.reports(target, amendment.periods, others, explain=True) if others else ()),
        ]


def _recorded(
    store: Store,
    checker: Checker,
    done: Sequence[tuple[Amendment, list[Report]]],
    before: Sequence[stored.Incident],
) -> tuple[int, ...]:
    for amendment, reports in done:
        for report in reports:
            record_checks(store, report, routes_of(amendment.periods.source.settings), amendment.ids)
    deliver(store, checker.settings)
    still_open = {incident.id for incident in stored.listed(store)}
    return tuple(incident.id for incident in before if incident.id not in still_open)
