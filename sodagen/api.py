"""The library. Options are the settings, by name: `sodagen.suite("orders", grain="week")`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sodagen import pipeline
from sodagen.backtesting.backtest import run_backtest
from sodagen.backtesting.report import Backtest
from sodagen.errors import InputError, missing_extra
from sodagen.formats.exports.dbt import DbtTests
from sodagen.formats.exports.odcs import OpenContract
from sodagen.formats.loading import read_file
from sodagen.formats.lock import TWINS
from sodagen.generating.exporting import Exported, export
from sodagen.generating.generate import generate
from sodagen.generating.generated import Generated
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.profile_table import ProfileTable
from sodagen.running.days import Day, days_asked
from sodagen.sources.opening import opened

if TYPE_CHECKING:
    from sodagen.accepting.accept import Accepted
    from sodagen.notebook.form import Form


def suite(table: Any, into: str | Path | None = None, **options: Any) -> Generated:
    """SodaCL for Soda Core 3. `table` is a name in the source, a path, or a Polars or pandas frame.

    With `into`, it is merged with that file, which only `save()` changes.
    """
    return generate(table, 3, options, Path(into).expanduser() if into else None)


def contract(table: Any, into: str | Path | None = None, **options: Any) -> Generated:
    """The same checks as a data contract for Soda Core 4."""
    return generate(table, 4, options, Path(into).expanduser() if into else None)


def dbt(table: Any, project: str | Path, force: bool = False, **options: Any) -> Exported:
    """The same checks as tests in a dbt project, which only `save()` changes."""
    return export(table, DbtTests, options | {"dbt_project": project}, None, force)


def odcs(table: Any, into: str | Path | None = None, force: bool = False, **options: Any) -> Exported:
    """The same checks in the Open Data Contract Standard, merged with the file `into`."""
    return export(table, OpenContract, options, Path(into).expanduser() if into else None, force)


def plan(table: Any, **options: Any) -> Plan:
    """How the table will be read, and why."""
    with opened(table, options) as (source, found):
        return pipeline.plan_table(source, found)


def profile(table: Any, **options: Any) -> ProfileTable:
    """Each column's metrics in three windows."""
    with opened(table, options) as (source, found):
        return ProfileTable.of(pipeline.profile_table(source, found))


def backtest(
    table: Any, checks: str | Path | None = None, periods: int | None = None, seed: int = 0, **options: Any
) -> Backtest:
    """False alarms and faults caught, for checks fitted on earlier periods or for the file `checks`."""
    file = read_file(Path(checks)) if checks else None
    with opened(table, options) as (source, found):
        return run_backtest(source, found, source.settings, file, periods, seed)


def report(table: Any = None, checks: str | Path | None = None, **options: Any) -> str:
    """A self-contained HTML page on a table's checks file: `checks`, or the one that the project has.

    Without one, it shows the checks that would be generated.
    """
    from sodagen.file_page import file_for, file_page

    if checks is None and isinstance(table, str | Path) and Path(table).suffix.lower() in TWINS:
        table, checks = None, table
    if table is None and not checks:
        raise InputError("Name a table or a checks file.")
    if path := Path(checks).expanduser() if checks else file_for(table, options):
        return file_page(path, table, options)
    return suite(table, **options).report()


def accept(
    what: int | str | Path,
    date: Day | Iterable[Day] | None = None,
    start: Day | None = None,
    end: Day | None = None,
    checks: str | Iterable[str] = (),
    table: Any = None,
    write: bool = True,
    **options: Any,
) -> "Accepted":
    """Says that an incident, or a file's periods, were fine. The file changes as little as lets them pass."""
    from sodagen.accepting import accept as accepting  # it loads the store's libraries

    wanted = [checks] if isinstance(checks, str) else list(checks)
    request = accepting.Acceptance(days_asked(date, start, end), wanted, table, write)
    return accepting.accept(what if isinstance(what, int) else Path(what), request, options)


def ui(tables: Sequence[str] = (), **options: Any) -> "Form":
    """A form for a notebook: pick a table, generate, untick checks, save."""
    with missing_extra("notebook"):
        from sodagen.notebook.form import Form
    return Form(tables, options)
