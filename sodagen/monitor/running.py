"""Runs files over periods, records each result as it comes, and sends the alerts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sodagen.checkfile import SodaFile, parts_of
from sodagen.errors import InputError, ServiceError
from sodagen.monitor.alerts import deliver, routes_of
from sodagen.monitor.explaining import safe_error
from sodagen.monitor.judging import Judge
from sodagen.monitor.periods import Periods
from sodagen.monitor.results import RUNNING, UNKNOWN_SOURCE, Report, Result, Run
from sodagen.monitor.scanning import Scanner
from sodagen.monitor.soda import Soda
from sodagen.monitor.store import store_to_record_in
from sodagen.monitor.store.recording import is_unchanged, record_checks
from sodagen.monitor.target import Target, data_for
from sodagen.progress import steps
from sodagen.settings import Settings, given_options, load_settings
from sodagen.settings.config import CONFIG_FILE


@dataclass(frozen=True)
class Request:
    days: Sequence[date] = ()  # none for the period that each file checks by default
    now: datetime | None = None
    table: Any = None
    only_new: bool = False


def run_files(paths: Sequence[Path], request: Request, options: Mapping[str, Any]) -> Run:
    options = given_options(options)
    paths = _files(paths)
    if request.table is not None and len({SodaFile.read(path).table for path in paths}) > 1:
        raise InputError("--table stands for one table, but these files check several. Run them one by one.")
    with ExitStack() as stack:
        runner = _Runner(request, options, stack, alone=len(paths) == 1)
        reports = [report for path in paths for report in runner.reports(path)]
        return Run(tuple(reports), tuple(deliver(runner.store, runner.settings)) if runner.store else ())


def _files(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for its checks files."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
        listed = sorted(path.iterdir()) if path.is_dir() else []
        inside = [p for p in listed if p.suffix.lower() in (".yml", ".yaml") and p.name != CONFIG_FILE]
        if path.is_dir() and not inside:
            raise InputError(f"The folder {path} holds no .yml files. Name the checks to run.")
        found += inside or [path]
    return found


class _Runner:
    def __init__(self, request: Request, options: Mapping[str, Any], stack: ExitStack, alone: bool) -> None:
        self.request, self.options, self.stack, self.alone = request, options, stack, alone
        self.settings = load_settings(**options)
        self.store = store_to_record_in(self.settings)
        self.now = request.now or datetime.now(UTC)
        self.sodas: dict[tuple[int, tuple[str, ...]], Soda] = {}
        self.done: set[Path] = set()

    def reports(self, first: Path) -> Iterator[Report]:
        """For the file and its further parts. Among several, one that cannot be read stops no other."""
        try:
            parts = [(path, file) for path, file in parts_of(first) if path not in self.done]
            self.done.update(path for path, _ in parts)
            if empty := next((file for _, file in parts if not any(file.checks())), None):
                raise InputError(f"{empty.name} has no checks. Add some, or leave it out.")
            targets = {path: Target(file, path, self.request.table, self.options) for path, file in parts}
        except InputError as error:
            if self.alone:
                raise
            yield self._failed(
                Report(self._shown(first), UNKNOWN_SOURCE, first.stem, None), error, self.settings
            )
            return
        for path, target in targets.items():
            blank = Report(self._shown(path), target.source_label, target.name, None)
            try:
                yield from self._checked(path, target, blank)
            except (ServiceError, InputError) as error:
                if self.alone and isinstance(error, InputError) and not target.is_settled:
                    raise
                yield self._failed(blank, error, target.settings)

    def _checked(self, path: Path, target: Target, blank: Report) -> Iterator[Report]:
        file = target.file
        with target.opened() as (source, table), TemporaryDirectory(prefix="sodagen-") as folder:
            if (packages := source.dialect.soda_packages.get(file.version)) is None:
                raise InputError(f"Soda {file.version} cannot read {source.title}. Use a suite, for Soda 3.")
            periods, data = Periods(file, source, table), None
            judge = Judge(periods)
            for period in steps(periods.covering(self.request.days, self.now), f"Checking {table}"):
                probe = periods.probe(period, with_checksum=self.request.only_new)
                report = replace(blank, period=period, rows=probe.rows, fingerprint=probe.checksum or None)
                if self.request.only_new and self.store and is_unchanged(self.store, report):
                    continue
                data = data or data_for(file, path, source, table, Path(folder))
                scanner = Scanner(periods, self._soda(file.version, packages, source.settings), data)
                found = scanner.findings(period, may_halve=probe.rows is not None)
                yield self._recorded(
                    replace(report, results=judge.results(found, period, probe)), source.settings
                )

    def _failed(self, blank: Report, error: Exception, settings: Settings) -> Report:
        result = Result(RUNNING, "error", detail=safe_error(str(error), settings))
        return self._recorded(replace(blank, results=(result,)), settings)

    def _soda(self, version: int, packages: tuple[str, ...], settings: Settings) -> Soda:
        if not ((soda := self.sodas.get((version, packages))) and soda.is_running):
            soda = self.sodas[version, packages] = self.stack.enter_context(Soda(version, settings, packages))
        return soda

    def _recorded(self, report: Report, settings: Settings) -> Report:
        if self.store:
            record_checks(self.store, report, routes_of(settings))
        return report

    def _shown(self, path: Path) -> str:
        """The same from wherever it is run."""
        whole, root = path.resolve(), self.settings.project.resolve()
        return (whole.relative_to(root) if whole.is_relative_to(root) else whole).as_posix()
