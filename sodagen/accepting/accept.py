"""A person says that a period was fine, and the checks that alarmed change as little as lets it pass."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from sodagen.accepting import exports
from sodagen.accepting.amendment import Amendment
from sodagen.common.files import diff_of, replace_unchanged
from sodagen.common.signals import exiting_cleanly
from sodagen.common.text import counted
from sodagen.errors import InputError, ServiceError, did_you_mean
from sodagen.explaining.explain import explained
from sodagen.formats.exports.export import Export
from sodagen.formats.file import SCHEMA_ID, ChecksFile
from sodagen.formats.loading import parts_of
from sodagen.formats.lock import lock_path
from sodagen.formats.periods import Periods
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.soda_text import SCHEMA_NAME
from sodagen.recording.alerts import deliver, routes_of
from sodagen.recording.moves import copy_of, file_of, follow_move, options_for
from sodagen.recording.store import incidents as stored
from sodagen.recording.store.database import Store, existing_store, store_if_any
from sodagen.recording.store.details import alarmed_with
from sodagen.recording.store.recording import accept_past, record_checks
from sodagen.running.checking import Checker
from sodagen.running.results import PAST, PAST_NAME, RUNNING, SIZE, Report
from sodagen.running.target import FRAME, Target
from sodagen.settings.loading import given_options, load_settings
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
class Acceptance:
    days: Sequence[date] = ()  # none for the period that the file checks by default
    checks: Sequence[str] = ()  # ids or names; none for all that alarm
    table: Any = None
    write: bool = True
    also: Mapping[date | None, set[str]] = field(default_factory=dict)  # by period, ids of the same cause


def accept(what: int | Path, request: Acceptance, options: Mapping[str, Any]) -> Accepted:
    if isinstance(what, int) and request.table is None:
        incident = stored.open_incident(own := existing_store(load_settings(**options)), what)
        if incident.check_id == SIZE:  # no file has its limits
            if request.write:
                stored.resolve(own, what, stored.ACCEPTED)
            return Accepted("", (), (what,) if request.write else ())
        options = options_for(incident, options)
    with exiting_cleanly(), Checker(given_options(options)) as checker:
        if isinstance(what, int):
            what, request = _for_incident(what, request, checker.settings)
        if found := exports.export_in(what, request.table, checker.options):
            return _in_export(*found, request)
        store = store_if_any(checker.settings) if request.write else None
        parts = list(parts_of(what))
        ids = _ids_meant(request.checks, [file for _, file in parts])
        targets = [Target(file, path, request.table, checker.options) for path, file in parts]
        if store:
            for target in targets:
                follow_move(store, checker.settings.project, checker.blank_report(target))
        before = stored.listed(store) if store else []
        asked = [] if ids == {PAST} else targets
        done = [_accepted(checker, target, request, ids, before) for target in asked]
        diff = _saved({t.path: a.file for t, (a, _) in zip(asked, done, strict=True) if a.ids}, request.write)
        notes = [line for amendment, _ in done for line in amendment.notes]
        # A day that was fine says nothing of those before it.
        for target in targets if store and (PAST in ids or not (ids or request.days)) else ():
            if store and (
                count := accept_past(store, checker.blank_report(target), routes_of(target.settings))
            ):
                notes.append(f"{PAST_NAME}: the store has the new figures of {counted(count, 'period')}.")
        solved = _recorded(store, checker, done, before) if store else ()
    return Accepted(diff, tuple(notes), solved)


def _in_export(export: Export, table: Any, options: Mapping[str, Any], request: Acceptance) -> Accepted:
    with exports.amendment_of(export, table, options) as amendment:
        asked = exports.periods_asked(amendment, request.days)
        ids = _ids_meant(request.checks, [export])
        _until_passing(amendment, lambda: [exports.report_of(amendment, period) for period in asked], ids, {})
    assert export.path
    diff = _saved({export.path: amendment.file}, request.write, export.lock_path) if amendment.ids else ""
    return Accepted(diff, tuple(amendment.notes), ())


def _saved(files: Mapping[Path, ChecksFile], write: bool, lock: Path | None = None) -> str:
    """Gives the diff."""
    old = {path: text for file in files.values() for path, text in file.saved.items()}
    new: dict[Path, str] = {}
    for path, file in files.items():
        new |= {path: file.text} | ({lock or lock_path(path): file.lock.text()} if file.lock else {})
    if write:
        replace_unchanged(new, old)
    return "".join(diff_of(old[path], new[path], path) for path in files)


def _until_passing(
    amendment: Amendment[Any],
    results: Callable[[], Iterable[Report]],
    ids: set[str],
    also: Mapping[date | None, set[str]],
) -> list[Report]:
    """Gives the results that show the change to be enough."""
    for _ in range(ROUNDS):
        reports = list(map(amendment.without_former_levels, results()))
        if not (alarms := amendment.alarms_in(reports, ids, also)):
            return reports
        amendment.let_pass(alarms)
    (report, result), *_ = next(iter(alarms.values()))
    raise InputError(f"No small change lets {report.title} pass: {result} Edit the check by hand.")


def _for_incident(id_: int, request: Acceptance, settings: Settings) -> tuple[Path, Acceptance]:
    incident = stored.open_incident(store := existing_store(settings), id_)
    if request.days or request.checks:
        raise InputError("An incident has its own check and periods. With --date or --check, name the file.")
    if incident.check == RUNNING:
        raise InputError(f"Incident {id_} says that the checks could not run. Fix that, and run them again.")
    if incident.data == FRAME and request.table is None:
        raise InputError(f"Incident {id_} is about a frame. Give that as `table`.")
    asked = replace(
        request,
        days=incident.periods,
        checks=[incident.check_id or incident.check],
        table=copy_of(incident, settings.project) if request.table is None else request.table,
        also=alarmed_with(store, incident),
    )
    return file_of(store, settings.project, incident), asked


def _ids_meant(wanted: Sequence[str], files: Sequence[ChecksFile]) -> set[str]:
    ids = {SCHEMA_ID: SCHEMA_ID, SCHEMA_NAME: SCHEMA_ID, PAST: PAST}
    for file in files:
        ids |= {
            one.formerly: id_ for id_, one in (file.lock.checks if file.lock else {}).items() if one.formerly
        }
        ids |= {key: id_ for id_, entry in file.entries.items() for key in (entry.name, id_)}
    if unknown := next((key for key in wanted if key not in ids), None):
        raise InputError(f"{files[0].name} has no check {unknown}.{did_you_mean(unknown, ids)}")
    return {ids[key] for key in wanted}


def _accepted(
    checker: Checker,
    target: Target,
    request: Acceptance,
    ids: set[str],
    incidents: Sequence[stored.Incident],
) -> tuple[Amendment[SodaFile], list[Report]]:
    """The changed file, and its results in real Soda, which show that the change is enough."""
    with target.opened() as (source, table):
        amendment = Amendment(target.file, source, table)
        asked = Periods(target.file, source, table).covering(sorted(request.days), datetime.now(UTC))
        reports = _until_passing(
            amendment,
            lambda: checker.reports(
                target, amendment.periods, asked, explain=explained if request.write else None
            ),
            ids,
            request.also,
        )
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
            *(checker.reports(target, amendment.periods, others, explain=explained) if others else ()),
        ]


def _recorded(
    store: Store,
    checker: Checker,
    done: Sequence[tuple[Amendment[SodaFile], list[Report]]],
    before: Sequence[stored.Incident],
) -> tuple[int, ...]:
    for amendment, reports in done:
        for report in reports:
            record_checks(store, report, routes_of(amendment.periods.source.settings), amendment.ids)
    deliver(store, checker.settings)
    still_open = {incident.id for incident in stored.listed(store)}
    return tuple(incident.id for incident in before if incident.id not in still_open)
