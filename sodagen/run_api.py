"""The half of the library that runs checks and keeps their results."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from sodagen.common.progress import remark
from sodagen.comparing.compare import compare_periods
from sodagen.comparing.comparison import Comparison
from sodagen.comparing.copies import compare_copy
from sodagen.comparing.copy_report import CopyComparison
from sodagen.daily_run.files import run_files
from sodagen.daily_run.runner import Request
from sodagen.errors import InputError, SodagenError
from sodagen.recording.alerts import deliver, routes_of
from sodagen.recording.failing_rows import rows_of_incident
from sodagen.recording.moves import copy_of, file_of, options_for
from sodagen.recording.overview import overview_page
from sodagen.recording.status import Status, status_of
from sodagen.recording.store import incidents as stored
from sodagen.recording.store.database import (
    Store,
    existing_store,
    refuse_bad_store,
    store_if_any,
    store_to_record_in,
)
from sodagen.recording.store.details import Details, of_incident
from sodagen.recording.store.recording import record_comparison
from sodagen.running.days import Day, as_day, as_time, days_asked
from sodagen.running.results import Run
from sodagen.running.target import FRAME
from sodagen.settings.commands import place_options
from sodagen.settings.loading import given_options, load_settings
from sodagen.sources.opening import opened
from sodagen.sources.urls import source_label


def run(
    files: str | Path | Iterable[str | Path],
    date: Day | Iterable[Day] | None = None,
    start: Day | None = None,
    end: Day | None = None,
    table: Any = None,
    **options: Any,
) -> Run:
    """Runs suites and contracts in real Soda. `table` is data in place of that which they were made from."""
    paths = [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))
    return run_files(paths, Request(days_asked(date, start, end), table=table), options)


def compare(
    table: Any, date: Day | Iterable[Day] | None = None, against: Day | None = None, **options: Any
) -> Comparison:
    """What moved between a period and `against`, which by default is the one before."""
    comparison, keep = compared(table, date, against, options)
    try:
        keep()
    except SodagenError as error:
        remark(f"The comparison is not recorded. {error}")
    return comparison


def compared(
    table: Any, date: Day | Iterable[Day] | None, against: Day | None, options: dict[str, Any]
) -> tuple[Comparison, Callable[[], None]]:
    """With what records it and sends its alerts, so that it can be shown first."""
    days, other = days_asked(date), as_time(against) if against else None
    with opened(table, options) as (source, found):
        refuse_bad_store(settings := source.settings)
        comparison = compare_periods(source, found, days, other)

    def keep() -> None:
        if store := store_to_record_in(settings):
            label = source_label(settings if found.schema else None)
            record_comparison(store, comparison, label, routes_of(settings))
            deliver(store, settings)

    return comparison, keep


def compare_tables(copy: Any, original: Any, tolerance: float = 0, **options: Any) -> CopyComparison:
    """What differs between two tables, files or frames. `tolerance` is in percent."""
    return compare_copy(copy, original, tolerance, given_options(options))


def status(files: str | Path | Iterable[str | Path] = (), **options: Any) -> Status:
    """Each table's newest checked period, and whether a newer one is overdue."""
    settings = load_settings(**options)
    paths = [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))
    if not (found := status_of(store_if_any(settings), settings, paths)).tables and not found.unchecked:
        raise InputError(
            "No checks have been run, and there is no folder checks. Name the files, or check --store."
        )
    return found


def failing_rows(
    id_: int, /, limit: int = 10_000, with_personal: bool = False, **options: Any
) -> pl.DataFrame:
    """An incident's rows, as the table has them now."""
    found = incident(id_, **options)
    return rows_of_incident(found, limit, with_personal, given_options(options_for(found.incident, options)))


def incidents(solved: bool = False, **options: Any) -> list[stored.Incident]:
    """The open ones and, if `solved`, the others too."""
    return stored.by_fault(_store(options), solved)


def incident(id_: int, /, **options: Any) -> Details:
    """One incident with its explanation. It prints as text."""
    settings = load_settings(**options)
    return replace(of_incident(existing_store(settings), id_), place=place_options(settings, options))


def recheck(id_: int, /, **options: Any) -> Run:
    """Runs an open incident's periods again, in every table that it affects."""
    store, project = _store(options), load_settings(**options).project
    own, found = stored.open_incident(store, id_), of_incident(store, id_)
    if own.data == FRAME:
        raise InputError(f"Incident {id_} is about a frame. Give that to sodagen.run as `table`.")
    paths = list(dict.fromkeys(file_of(store, project, one) for one in (own, *found.parts)))
    done = run_files(
        paths, Request(found.days_to_recheck, table=copy_of(own, project)), options_for(own, options)
    )
    remark(f"Incident {id_} is {of_incident(store, id_).incident.state}.")
    return done


def resolve(incident: int, **options: Any) -> None:
    stored.resolve(_store(options), incident)


def mute(incident: int, until: Day, **options: Any) -> None:
    stored.mute(_store(options), incident, as_day(until))


def overview(**options: Any) -> str:
    """The store as a self-contained HTML page."""
    settings = load_settings(**options)
    return overview_page(existing_store(settings), settings, place_options(settings, options, anywhere=True))


def _store(options: dict[str, Any]) -> Store:
    return existing_store(load_settings(**options))
