"""Runs files over periods, records each result as it comes, and sends the alerts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from sodagen.checks.grains import Hour
from sodagen.common.progress import steps
from sodagen.common.signals import exiting_cleanly
from sodagen.errors import InputError, ServiceError
from sodagen.formats.loading import parts_of, read_file
from sodagen.formats.periods import Periods
from sodagen.monitoring.alerts import deliver, routes_of, unpublished
from sodagen.monitoring.cells import unreadable_cells
from sodagen.monitoring.checking import Checker
from sodagen.monitoring.explaining.telling import safe_error
from sodagen.monitoring.publishing import Publication, publish
from sodagen.monitoring.results import RUNNING, UNKNOWN_SOURCE, Report, Result, Run
from sodagen.monitoring.store.database import store_to_record_in
from sodagen.monitoring.store.recording import is_old_news, record_checks
from sodagen.monitoring.target import Target
from sodagen.settings.loading import given_options
from sodagen.settings.model import Settings
from sodagen.settings.project import CONFIG_FILES
from sodagen.table import Table


@dataclass(frozen=True)
class Request:
    days: Sequence[date] = ()  # none for the period that each file checks by default
    now: datetime | None = None
    table: Any = None
    only_new: bool = False
    hours: Sequence[date] = ()  # in place of the days, for a file that goes by the hour


def run_files(paths: Sequence[Path], request: Request, options: Mapping[str, Any]) -> Run:
    paths = _files(paths)
    if request.table is not None and len({read_file(path).table for path in paths}) > 1:
        raise InputError("--table stands for one table, but these files check several. Run them one by one.")
    with exiting_cleanly(), Checker(given_options(options)) as checker:
        runner = _Runner(request, checker, alone=len(paths) == 1)
        reports = [report for path in paths for report in runner.reports(path)]
        if runner.store:
            return Run(tuple(reports), tuple(deliver(runner.store, checker.settings)))
        problems = publish(runner.publications, checker.settings) if runner.publications else ()
        return Run(tuple(reports), tuple(unpublished(problems, "There is no store to keep them in.")))


def _files(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for its checks files."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
        listed = sorted(path.iterdir()) if path.is_dir() else []
        inside = [p for p in listed if p.suffix.lower() in (".yml", ".yaml") and p.name not in CONFIG_FILES]
        if path.is_dir() and not inside:
            raise InputError(f"The folder {path} holds no .yml files. Name the checks to run.")
        found += inside or [path]
    return found


class _Runner:
    def __init__(self, request: Request, checker: Checker, alone: bool) -> None:
        self.request, self.checker, self.alone = request, checker, alone
        self.store = store_to_record_in(checker.settings)
        self.now = request.now or datetime.now(UTC)
        self.done: set[Path] = set()
        self.publications: list[Publication] = []  # that no store keeps
        if checker.settings.publish and not checker.settings.catalog_url:
            raise InputError("--publish needs OpenMetadata's address. Set SODAGEN_CATALOG_URL.")

    def reports(self, first: Path) -> Iterator[Report]:
        """For the file and its further parts. Among several, one that cannot be read stops no other."""
        try:
            parts = [(path, file) for path, file in parts_of(first) if path not in self.done]
            self.done.update(path for path, _ in parts)
            if empty := next((file for _, file in parts if not any(file.checks())), None):
                raise InputError(f"{empty.name} has no checks. Add some, or leave it out.")
            targets = [Target(file, path, self.request.table, self.checker.options) for path, file in parts]
        except InputError as error:
            if self.alone:
                raise
            blank = Report(self.checker.shown(first), UNKNOWN_SOURCE, first.stem, None)
            yield self._failed(blank, error, self.checker.settings)
            return
        for target in targets:
            try:
                yield from self._checked(target)
            except (ServiceError, InputError) as error:
                if self.alone and isinstance(error, InputError) and not target.is_settled:
                    raise
                yield self._failed(self.checker.blank_report(target), error, target.settings)

    def _checked(self, target: Target) -> Iterator[Report]:
        only_new = self.request.only_new
        with target.opened() as (source, table):
            periods = Periods(target.file, source, table)
            times = (periods.grain == Hour() and self.request.hours) or self.request.days
            asked = steps(periods.covering(times, self.now), f"Checking {table}")
            for report in self.checker.reports(target, periods, asked, with_checksum=only_new, explain=True):
                report = replace(report, results=(*report.results, *unreadable_cells(periods, report)))
                if not (only_new and self.store and is_old_news(self.store, report)):
                    yield self._recorded(report, source.settings, table)

    def _failed(self, blank: Report, error: Exception, settings: Settings) -> Report:
        result = Result(RUNNING, "error", detail=safe_error(str(error), settings))
        return self._recorded(replace(blank, results=(result,)), settings)

    def _recorded(self, report: Report, settings: Settings, table: Table | None = None) -> Report:
        # What a copy of the data does says nothing about the table.
        wanted = settings.publish and not report.data and report.source != UNKNOWN_SOURCE
        publication = Publication.of(report, table, settings) if wanted else None
        if self.store:
            text = publication.model_dump_json() if publication else ""
            record_checks(self.store, report, routes_of(settings), publication=text)
        elif publication:
            self.publications.append(publication)
        return report
