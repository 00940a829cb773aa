"""Fits on earlier periods, replays the later ones, and injects faults into copies of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sodagen import pipeline
from sodagen.backtesting.copy import Copy, lookback
from sodagen.backtesting.injecting import Validator, inject_faults
from sodagen.backtesting.judges import alarms_in, in_duckdb, in_soda
from sodagen.backtesting.lasting import follow_faults
from sodagen.backtesting.report import Backtest
from sodagen.catalogs.entry import Entry
from sodagen.catalogs.lookup import look_up
from sodagen.checks.grains import day_in
from sodagen.common.progress import quiet, steps
from sodagen.errors import InputError, ServiceError
from sodagen.formats.periods import Periods
from sodagen.formats.soda_file import SodaFile
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.planning.planner import make_plan
from sodagen.profiling.sampling import make_profile
from sodagen.profiling.segments import with_breakdown
from sodagen.running.soda import Soda
from sodagen.settings.model import Settings
from sodagen.sources.base import Source
from sodagen.sources.duckdb import DuckDBSource
from sodagen.sources.files import FileSource
from sodagen.table import Table


def run_backtest(
    source: Source, table: Table, settings: Settings, file: SodaFile | None, periods: int | None, seed: int
) -> Backtest:
    entry = look_up(table, settings)
    plan = make_plan(source, table, entry, settings)
    later = later_periods(plan, periods, to_fit=not file)
    assert plan.calendar
    excluded = set(plan.calendar.grain.starts_in(settings.exclude_dates))
    if not (replayed := [period for period in later if period not in excluded]):
        raise InputError("All the periods to replay are excluded. Raise --periods.")
    with quiet():
        breakdown = with_breakdown(make_profile(source, plan, entry, settings), settings).breakdown
    copy = Copy.take(
        source, plan, len(later) + (lookback(plan.calendar.grain) if file else len(plan.periods))
    )
    with (
        _file_judges(source, copy, file, settings)
        if file
        else _fitted_judges(copy, entry, later[0], settings) as judges
    ):
        origin, replay, judge = judges
        intact = cache(lambda period: judge(copy.up_to(period), period))
        alarms = {period: (replay or intact)(period) for period in steps(replayed, "Replaying")}
        tries = inject_faults(copy, replayed, judge, intact, seed, breakdown)
        lasting = follow_faults(copy, replayed, judge, intact, seed, breakdown)
    columns = tuple(
        column.name for column in table.columns if column not in (one.stored for one in plan.date_columns)
    )
    return Backtest(str(table), origin, alarms, tries, columns, copy.sample_rate, lasting)


def later_periods(plan: Plan, count: int | None, to_fit: bool) -> tuple[date, ...]:
    if not plan.calendar or plan.calendar.own_filter:
        raise InputError(
            f"A backtest needs periods by a date, which {plan.scope.table} does not have. Give --date-column."
        )
    grain = plan.calendar.grain
    spare = len(plan.periods) - grain.spans.established * to_fit
    count = min(grain.spans.replayed, spare, len(plan.periods) // 3) if count is None else count
    if not 0 < count <= spare:
        raise InputError(
            f"There are {len(plan.periods)} {grain}s of history, which leaves {max(0, spare)} to replay. "
            "Wait for more, or give --periods a number up to that."
        )
    return plan.periods[-count:]


@contextmanager
def _fitted_judges(
    copy: Copy, entry: Entry, first: date, settings: Settings
) -> Iterator[tuple[str, None, Validator]]:
    """The checks are fitted on the copy, so that they suit it even if it is a sample."""
    plan = copy.plan
    assert plan.calendar
    as_planned = {
        "date_column": settings.date_column or ",".join(c.name for c in plan.date_columns),
        "grain": plan.calendar.grain.name,
        "kind": plan.kind,
        # The copy has only the periods that checks compare with, and no later ones.
        "retention": 0,
        "freshness": False,
    }
    settings = settings.model_copy(
        update={**as_planned, "as_of": day_in(first), "where": None, "totals": (), "references": ()}
    )
    with FileSource(copy.rows.filter(copy.period < first), "copy", settings) as earlier:
        earlier_plan = make_plan(earlier, earlier.only_table(), entry, settings)
        session = pipeline.session_for(earlier)
        suite = pipeline.build_suite(
            earlier, pipeline.profile_planned(earlier, earlier_plan, entry, ()), session
        )
    with DuckDBSource(None, settings) as duckdb:
        yield (
            f"{len(suite.checks)} checks fitted on {earlier_plan.periods[0]} to {earlier_plan.periods[-1]}",
            None,
            in_duckdb(suite, duckdb),
        )


@contextmanager
def _file_judges(
    source: Source, copy: Copy, file: SodaFile, settings: Settings
) -> Iterator[tuple[str, Callable[[date], dict[str, str]], Validator]]:
    """Intact periods are judged in the source itself, and broken ones in DuckDB."""
    table = copy.plan.scope.table
    if file.table.casefold() != table.name.casefold():
        raise InputError(
            f"The file checks {file.table}, not {table.name}. Name that table, "
            f"or give --dataset {file.table}."
        )
    with (
        Soda(file.version, settings, source.dialect.soda_packages.get(file.version, ())) as soda,
        TemporaryDirectory(prefix="sodagen-") as folder,
    ):
        periods, data = Periods(file, source, table), dict[str, Any]()
        judge = in_soda(soda, file, table.schema or "main", source.dialect, Path(folder))

        def replay(period: date) -> dict[str, str]:
            if source.narrow_to(periods.statements(period)) or not data:
                data.update(source.for_soda(table, file.version, Path(folder)))
            with source.lent_to_soda():
                return alarms_in(soda.scan(file, data, period), empty=copy.within(period).is_empty())

        newest = copy.plan.periods[-1]
        if error := next(
            (name for name, outcome in judge(copy.up_to(newest), newest).items() if outcome == "error"), None
        ):
            raise ServiceError(
                f"{error} Faults go into a copy of this one table in DuckDB, so the file must run there."
            )
        yield f"the file's checks in Soda {file.version}", replay, judge
