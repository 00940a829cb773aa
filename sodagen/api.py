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
from sodagen.errors import InputError
from sodagen.monitor.soda import SodaFile
from sodagen.output.contract import contract_parts
from sodagen.output.profile_table import ProfileTable
from sodagen.output.sodacl import print_sodacl
from sodagen.output.suite import Suite
from sodagen.planning.plan import Plan
from sodagen.progress import remark
from sodagen.settings import Settings, load_settings
from sodagen.sources import is_spark, name_of, open_table
from sodagen.sources.base import Source, logging_queries
from sodagen.storage import save
from sodagen.table import Table


@dataclass(frozen=True, repr=False)
class Generated:
    """A suite or a contract. It prints as its YAML."""

    parts: tuple[str, ...]  # several only for a contract with more checks than one query can take
    suite: Suite = field(compare=False)

    @property
    def yaml(self) -> str:
        return "---\n".join(self.parts)

    @property
    def checks(self) -> tuple[Check, ...]:
        """All but the schema check."""
        return self.suite.checks

    def save(self, path: str | Path, force: bool = False) -> list[Path]:
        """Further parts go beside the file, as `name.2.yml` and so on."""
        first = Path(path)
        paths = [first, *(first.with_suffix(f".{n + 1}{first.suffix}") for n in range(1, len(self.parts)))]
        save(dict(zip(paths, self.parts, strict=True)), force)
        return paths

    def __repr__(self) -> str:
        return self.yaml


def suite(table: Any, **options: Any) -> Generated:
    """SodaCL for Soda Core 3. `table` is a name in the source, a path, or a Polars or pandas frame."""
    built = _build(table, options)
    return Generated((print_sodacl(built),), built)


def contract(table: Any, **options: Any) -> Generated:
    """The same checks as a data contract for Soda Core 4."""
    built = _build(table, options, soda=4)
    return Generated(tuple(contract_parts(built)), built)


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


def _build(table: Any, options: dict[str, Any], soda: int = 3) -> Suite:
    with _opened(table, options) as (source, found, settings):
        if soda not in source.dialect.soda_packages:
            raise InputError(f"Soda {soda} cannot read {source.title}. Use `sodagen suite`, for Soda 3.")
        built = pipeline.build_suite(source, pipeline.profile_table(source, found, settings), settings)
    for line in built.remarks():
        remark(line)
    return built


@contextmanager
def _opened(table: Any, options: dict[str, Any]) -> Iterator[tuple[Source, Table, Settings]]:
    session = options.pop("source") if is_spark(options.get("source")) else None
    settings = load_settings(options.get("dataset") or name_of(table), **options)
    with logging_queries(settings.log_queries), open_table(table, settings, session) as (source, found):
        yield source, found, settings
