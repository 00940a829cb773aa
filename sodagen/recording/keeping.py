"""What follows once a run's results are shown: the store, the alerts and the catalog."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from sodagen.common.progress import remark
from sodagen.errors import SodagenError
from sodagen.explaining.explain import explained
from sodagen.formats.file import SCHEMA_ID
from sodagen.formats.lock import period_label
from sodagen.formats.periods import Periods
from sodagen.formats.soda_file import SodaFile
from sodagen.recording.alerts import deliver, deliver_now, routes_of
from sodagen.recording.publishing import Publication
from sodagen.recording.store.database import Store, store_to_record_in
from sodagen.recording.store.figures import Seen
from sodagen.recording.store.incidents import Incident, listed
from sodagen.recording.store.outbox import Alert, News, alerts_of
from sodagen.recording.store.recording import is_old_news, record_checks
from sodagen.running.checking import Checker
from sodagen.running.results import PROBLEMS, RUNNING, UNKNOWN_SOURCE, Report, Run, in_brief
from sodagen.running.target import Target
from sodagen.settings.model import Settings
from sodagen.table import Table


@dataclass(frozen=True)
class Checked:
    """A report, with what it takes to keep it. One that says that the checks could not run has no target."""

    report: Report
    settings: Settings
    table: Table | None = None
    target: Target | None = None
    seen: Seen | None = None  # of earlier periods

    @property
    def publication(self) -> Publication | None:
        # What a copy of the data does says nothing about the table.
        wanted = self.settings.publish and not self.report.data and self.report.source != UNKNOWN_SOURCE
        return Publication.of(self.report, self.table, self.settings) if wanted else None


class Keeper:
    def __init__(self, checker: Checker, only_new: bool) -> None:
        self.checker, self.settings, self.only_new = checker, checker.settings, only_new

    def keep(self, found: Sequence[Checked]) -> Run:
        """Whatever happens to the store, the reports come back, and their alerts get a try."""
        new, left = list[Checked](), list(found)
        try:
            if not (store := store_to_record_in(self.settings)):
                return Run(_reports(found), self._without_store(found, with_alerts=False))
            while left:
                if not (self.only_new and is_old_news(store, left[0].report)):
                    _record(store, left[0])
                    new.append(left[0])
                del left[0]
            for target in dict.fromkeys(one.target for one in found if one.target):
                self._recheck_accepted(store, target, [one.report for one in new if one.target is target])
            return Run(_reports(new), tuple(deliver(store, self.settings)))
        except (SodagenError, OSError) as error:
            remark(problem := f"The run is not fully recorded. {error}")
            # The alerts of those that were recorded may be stuck in the store.
            return Run(_reports([*new, *left]), self._without_store([*new, *left], with_alerts=True), problem)

    def save(self, found: Sequence[Checked]) -> None:
        """For a run that is cut short. The next one sends the alerts."""
        with suppress(SodagenError, OSError):
            if found and (store := store_to_record_in(self.settings)):
                for checked in found:
                    _record(store, checked)

    def _without_store(self, found: Sequence[Checked], with_alerts: bool) -> tuple[str, ...]:
        alerts = [alert for checked in found if with_alerts for alert in _alerts(checked)]
        publications = [one for checked in found if (one := checked.publication)]
        return tuple(deliver_now(alerts, publications, self.settings))

    def _recheck_accepted(self, store: Store, target: Target, reports: Sequence[Report]) -> None:
        """The file may come from a checkout in which a person accepted an alarm that is open here.

        The data may have changed since, so it takes a recheck to solve the incident.
        """
        incidents = listed(store, of=self.checker.blank_report(target))
        failing = {result.id for report in reports for result in report.results if result.outcome != "pass"}
        # A schema is accepted for no period in particular, so the file has no note of that.
        schema_passes = bool(reports) and failing.isdisjoint((SCHEMA_ID, RUNNING))
        accepted = [
            incident
            for incident in incidents
            if (schema_passes and SCHEMA_ID in incident.check_ids)
            or any(_accepted_in(target.file, period) & incident.check_ids for period in incident.periods)
        ]
        periods = {period for one in accepted for period in one.periods} - {one.period for one in reports}
        if not periods:
            return
        for checked in self._rechecked(target, sorted(periods)):
            own = [incident for incident in accepted if checked.report.period in incident.periods]
            if not all(_still_fails(incident, checked.report) for incident in own):
                _record(store, checked)
        still_open = {incident.id for incident in listed(store)}
        for incident in (one for one in accepted if one.id not in still_open):
            remark(f"Incident {incident.id} is solved: its periods now pass {target.file.name}.")

    def _rechecked(self, target: Target, periods: Sequence[date]) -> list[Checked]:
        try:
            with target.opened() as (source, table):
                reports = self.checker.reports(
                    target, Periods(target.file, source, table), periods, explain=explained
                )
                return [Checked(report, source.settings, table, target) for report in reports]
        except SodagenError:  # the incident stays open, for the next run
            return []


def _reports(found: Sequence[Checked]) -> tuple[Report, ...]:
    return tuple(checked.report for checked in found)


def _record(store: Store, checked: Checked) -> None:
    report, publication = checked.report, checked.publication
    has_run = checked.target and all(result.id != RUNNING for result in report.results)
    accepted = _accepted_in(checked.target.file, report.period) if checked.target and has_run else ()
    text = publication.model_dump_json() if publication else ""
    record_checks(store, report, routes_of(checked.settings), accepted, text, checked.seen)


def _accepted_in(file: SodaFile, period: date | None) -> set[str]:
    """The ids of the checks that `accept` has changed for that period."""
    if file.lock:
        return {id_ for id_, labels in file.lock.accepted.items() if period_label(period) in labels}
    # In a file by hand it leaves only a comment, with the first period and the last.
    comments = (line for line in file.text.splitlines() if line.lstrip().startswith("# Accepted for "))
    return {check.id for check in file.checks()} if any(str(period) in line for line in comments) else set()


def _still_fails(incident: Incident, report: Report) -> bool:
    levels = PROBLEMS if incident.outcome == "warn" else ("fail", "error")
    stopped = (one.id for one in report.results if one.outcome in levels)
    return not {RUNNING, *incident.check_ids}.isdisjoint(stopped)


def _alerts(checked: Checked) -> Iterator[Alert]:
    """Without a store it is not known what is news, so they tell of every problem."""
    report = checked.report
    news = [
        News("warn" if cause[0].outcome == "warn" else "fail", in_brief(cause, report.rows))
        for cause in report.causes
    ]
    return alerts_of(report.title, news, routes_of(checked.settings))
