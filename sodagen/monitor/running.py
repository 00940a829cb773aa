"""Runs files over periods, records each result as it comes, and sends the alerts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sodagen.checkfile import SodaFile, part_paths
from sodagen.errors import InputError, ServiceError
from sodagen.monitor.alerts import deliver, routes_of
from sodagen.monitor.checking import Checker
from sodagen.monitor.explaining import safe_error
from sodagen.monitor.periods import Periods
from sodagen.monitor.results import RUNNING, Report, Result, Run
from sodagen.monitor.soda import Soda
from sodagen.monitor.store import Store, store_to_record_in
from sodagen.monitor.store.recording import is_unchanged, record_checks
from sodagen.monitor.target import data_for, target_of
from sodagen.progress import steps
from sodagen.settings import Settings, given_options, load_settings
from sodagen.sources.urls import source_label


@dataclass(frozen=True)
class Request:
    days: Sequence[date] = ()  # none for the period that each file checks by default
    now: datetime | None = None
    table: Any = None
    only_new: bool = False


def run_files(paths: Sequence[Path], request: Request, options: Mapping[str, Any]) -> Run:
    options = given_options(options)
    settings = load_settings(**options)
    files = {path: SodaFile.read(path) for path in _files(paths)}
    if empty := next((file for file in files.values() if not any(file.checks())), None):
        raise InputError(f"{empty.name} has no checks. Add some, or leave it out.")
    if request.table is not None and len({file.table for file in files.values()}) > 1:
        raise InputError("--table stands for one table, but these files check several. Run them one by one.")
    with ExitStack() as stack:
        store = store_to_record_in(settings)
        runner = _Runner(request, options, store, stack, alone=len(files) == 1)
        reports = [report for path, file in files.items() for report in runner.reports(path, file)]
        return Run(tuple(reports), tuple(deliver(store, settings)) if store else ())


def _files(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for its checks files, and a contract for all its parts."""
    found = []
    for path in paths:
        if path.is_dir():
            inside = [
                p
                for p in sorted(path.iterdir())
                if p.suffix.lower() in (".yml", ".yaml") and p.name != "sodagen.yml"
            ]
            if not inside:
                raise InputError(f"The folder {path} holds no .yml files. Name the checks to run.")
            found += inside
            continue
        for part in part_paths(path):
            if part != path and not (part.is_file() and b"# Part " in part.read_bytes()[:200]):
                break
            found.append(part)
    return list(dict.fromkeys(found))


class _Runner:
    def __init__(
        self, request: Request, options: Mapping[str, Any], store: Store | None, stack: ExitStack, alone: bool
    ) -> None:
        self.request, self.options, self.store, self.stack, self.alone = request, options, store, stack, alone
        self.now = request.now or datetime.now(UTC)
        self.sodas: dict[tuple[int, tuple[str, ...]], Soda] = {}

    def reports(self, path: Path, file: SodaFile) -> Iterator[Report]:
        """A table that cannot be reached is a result too, and stops no other file."""
        table = file.state.table if file.state else file.table
        settings = load_settings(table, file.table, **self.options)
        name = _shown(path, settings.project)
        try:
            yield from self._checked(path, file, name, table)
        except (ServiceError, InputError) as error:
            # Where the data was named just now, or never, it is the command that is wrong.
            known = settings.source or (file.state and file.state.file)
            if self.alone and isinstance(error, InputError) and (self.request.table is not None or not known):
                raise
            failed = Result(RUNNING, "error", detail=safe_error(str(error), settings))
            from_file = self.request.table is not None or (
                file.state and file.state.file and not self.options.get("source")
            )
            yield self._recorded(
                Report(name, source_label(None if from_file else settings), table, None, (failed,)), settings
            )

    def _checked(self, path: Path, file: SodaFile, name: str, label: str) -> Iterator[Report]:
        with (
            target_of(file, path, self.request.table, self.options) as (source, table),
            TemporaryDirectory(prefix="sodagen-") as folder,
        ):
            if (packages := source.dialect.soda_packages.get(file.version)) is None:
                raise InputError(f"Soda {file.version} cannot read {source.title}. Use a suite, for Soda 3.")
            periods, checker = Periods(file, source, table), None
            origin, checks = source_label(source.settings if table.schema else None), list(file.checks())
            for period in steps(periods.covering(self.request.days, self.now), f"Checking {table}"):
                probe = periods.probe(checks, period, with_checksum=self.request.only_new)
                blank = Report(name, origin, label, period, (), probe.rows, probe.checksum or None)
                if self.request.only_new and self.store and is_unchanged(self.store, blank):
                    continue
                checker = checker or Checker(
                    file,
                    periods,
                    self._soda(file.version, packages, source.settings),
                    data_for(file, path, source, table, Path(folder)),
                )
                yield self._recorded(replace(blank, results=checker.results(period, probe)), source.settings)

    def _soda(self, version: int, packages: tuple[str, ...], settings: Settings) -> Soda:
        if not ((soda := self.sodas.get((version, packages))) and soda.is_running):
            soda = self.sodas[version, packages] = self.stack.enter_context(Soda(version, settings, packages))
        return soda

    def _recorded(self, report: Report, settings: Settings) -> Report:
        if self.store:
            record_checks(self.store, report, routes_of(settings))
        return report


def _shown(path: Path, project: Path) -> str:
    """The same from wherever it is run."""
    whole, root = path.resolve(), project.resolve()
    return (whole.relative_to(root) if whole.is_relative_to(root) else whole).as_posix()
