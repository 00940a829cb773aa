"""A file's results for some periods, from real Soda."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeAlias

from sodagen.errors import InputError
from sodagen.formats.periods import Periods
from sodagen.generating.merging.changes import accept_command
from sodagen.running.context import context_of
from sodagen.running.judging import Judge
from sodagen.running.redirecting import ForSoda, redirected
from sodagen.running.results import Report, Result
from sodagen.running.scanning import Scanner
from sodagen.running.shared_pass import SharedPass
from sodagen.running.soda import Soda
from sodagen.running.target import Target, data_for
from sodagen.settings.loading import load_settings

Explainer: TypeAlias = Callable[[Sequence[Result], Judge, date | None], tuple[Result, ...]]


def name_in_store(path: Path, project: Path) -> str:
    """The same from wherever it is run."""
    whole, root = path.resolve(), project.resolve()
    return (whole.relative_to(root) if whole.is_relative_to(root) else whole).as_posix()


class Checker:
    """It keeps each Soda that it has started, for the next file."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options, self.settings = options, load_settings(**options)
        self._stack, self._sodas = ExitStack(), dict[tuple[int, tuple[str, ...]], Soda]()

    def reports(
        self,
        target: Target,
        periods: Periods,
        asked: Iterable[date | None],
        with_checksum: bool = False,
        explain: Explainer | None = None,
        shared: SharedPass | None = None,
    ) -> Iterator[Report]:
        file, source = periods.file, periods.source
        judge, is_elsewhere = Judge(periods), periods.redirect.is_elsewhere
        is_copy = bool(target.copy) if is_elsewhere is None else is_elsewhere
        for_soda = redirected(periods) if is_copy else ForSoda(file)
        with TemporaryDirectory(prefix="sodagen-", dir=self._folder) as folder:
            data = None
            for period in asked:
                soda = self.soda_for(periods)
                values = shared.values(period) if shared else {}
                probe = periods.probe(
                    period, with_checksum, shared.rows.get(period) if shared and period else None
                )
                if source.narrow_to(periods.statements(period)) or not data:
                    data = data_for(periods, for_soda.file, target.path, Path(folder))
                found = Scanner(periods, for_soda, soda, data, values).findings(
                    period, may_halve=probe.rows is not None
                )
                results = judge.results(found, period, probe)
                yield replace(
                    self.blank_report(target),
                    period=period,
                    rows=probe.rows,
                    fingerprint=probe.checksum or None,
                    results=explain(results, judge, period) if explain else results,
                    accept_command=accept_command(target.path, period, table=target.table_given),
                    context=context_of(periods, period, results),
                )

    def blank_report(self, target: Target) -> Report:
        return Report(self.shown(target.path), target.source_label, target.name, None, data=target.copy)

    def shown(self, path: Path) -> str:
        return name_in_store(path, self.settings.project)

    def soda_for(self, periods: Periods) -> Soda:
        """It starts in the background."""
        version, source = periods.file.version, periods.source
        if (packages := source.dialect.soda_packages.get(version)) is None:
            raise InputError(f"Soda {version} cannot read {source.title}. Use a suite, for Soda 3.")
        if not ((soda := self._sodas.get((version, packages))) and soda.is_running):
            soda = self._sodas[version, packages] = self._stack.enter_context(
                Soda(version, source.settings, packages)
            )
        return soda

    def __enter__(self) -> Self:
        # Copies of rows go in here, as a generator that is left in the middle cleans up too late.
        self._folder = self._stack.enter_context(TemporaryDirectory(prefix="sodagen-"))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
