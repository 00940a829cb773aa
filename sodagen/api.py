"""The library. Options are the settings, by name: `sodagen.suite("orders", grain="week")`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sodagen import pipeline
from sodagen.backtesting import run_backtest
from sodagen.backtesting.report import Backtest
from sodagen.checks.check import Check
from sodagen.monitor.soda import SodaFile
from sodagen.output.contract import print_contract
from sodagen.output.profile_table import ProfileTable
from sodagen.output.sodacl import print_sodacl
from sodagen.output.suite import Suite
from sodagen.planning.plan import Plan
from sodagen.progress import remark
from sodagen.settings import Settings, load_settings
from sodagen.sources import name_of, open_table
from sodagen.sources.base import Source
from sodagen.storage import save
from sodagen.table import Table


@dataclass(frozen=True, repr=False)
class Generated:
    """A suite or a contract. It prints as its YAML."""

    yaml: str
    suite: Suite = field(compare=False)

    @property
    def checks(self) -> tuple[Check, ...]:
        """All but the schema check."""
        return self.suite.checks

    def save(self, path: str | Path, force: bool = False) -> None:
        save(Path(path), self.yaml, force)

    def __repr__(self) -> str:
        return self.yaml


def suite(table: Any, **options: Any) -> Generated:
    """SodaCL for Soda Core 3. `table` is a name in the source, a path, or a Polars or pandas frame."""
    built = _build(table, options)
    return Generated(print_sodacl(built), built)


def contract(table: Any, **options: Any) -> Generated:
    """The same checks as a data contract for Soda Core 4."""
    built = _build(table, options)
    return Generated(print_contract(built), built)


def plan(table: Any, **options: Any) -> Plan:
    """How the table will be read, and why."""
    with _opened(table, options) as opened:
        return pipeline.plan_table(*opened)


def profile(table: Any, **options: Any) -> ProfileTable:
    """Each column's metrics in three windows."""
    with _opened(table, options) as opened:
        return ProfileTable.of(pipeline.profile_table(*opened))


def backtest(
    table: Any, checks: str | Path | None = None, periods: int | None = None, seed: int = 0, **options: Any
) -> Backtest:
    """False alarms and faults caught, for checks fitted on earlier periods or for the file `checks`."""
    file = SodaFile.read(Path(checks)) if checks else None
    with _opened(table, options) as opened:
        return run_backtest(*opened, file, periods, seed)


def _build(table: Any, options: dict[str, Any]) -> Suite:
    with _opened(table, options) as (source, found, settings):
        built = pipeline.build_suite(source, pipeline.profile_table(source, found, settings), settings)
    for line in built.remarks():
        remark(line)
    return built


@contextmanager
def _opened(table: Any, options: dict[str, Any]) -> Iterator[tuple[Source, Table, Settings]]:
    settings = load_settings(options.get("dataset") or name_of(table), **options)
    with open_table(table, settings) as (source, found):
        yield source, found, settings
