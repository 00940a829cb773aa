"""The page of a checks file as it lies there, with the table's past under each of its checks."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from sodagen.calibration.suite import Suite
from sodagen.common.progress import heard, remark
from sodagen.common.text import first_few
from sodagen.errors import InputError, SodagenError
from sodagen.formats.finding import files_for
from sodagen.formats.loading import parts_of
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.rewriting import as_written
from sodagen.generating.generate import fit
from sodagen.generating.listing import lines_of
from sodagen.generating.memory import remembered
from sodagen.generating.merging.replay import Replay
from sodagen.generating.report import report_page
from sodagen.running.disclosure import shows_values
from sodagen.running.judging import Judge
from sodagen.running.target import Target
from sodagen.settings.loading import given_options
from sodagen.sources.opening import opened
from sodagen.sql.terms import call, sql

OWN_PERIODS, MOST_OWN = 14, 20  # a person's SQL takes a query for each period


def file_for(table: Any, options: Mapping[str, Any]) -> Path | None:
    with opened(table, options) as (source, found):
        paths = [path for path, _ in files_for(str(found), source.settings.project)]
    further = {part for path in paths for part, _ in list(parts_of(path))[1:]}
    if len(paths := [path for path in paths if path not in further]) > 1:
        names = first_few(list(map(str, paths)), 5)
        raise InputError(f"{found} has several checks files: {names}. Name one with --checks.")
    return next(iter(paths), None)


def file_page(path: Path, table: Any, options: Mapping[str, Any]) -> str:
    files, given = [file for _, file in parts_of(path)], given_options(options)
    # The fit gives only the history, for which no model is needed.
    given |= {"no_llm": True, "require_llm": False}
    with heard() as remarks, Target(files[0], path, table, given).opened() as (source, found):
        own, hidden = source.settings, [name for file in files if file.lock for name in file.lock.personal]
        source.settings = own.model_copy(
            update={
                "personal_columns": (
                    *own.personal_columns,
                    *(n for n in hidden if n not in own.public_columns),
                ),
                "optional_columns": own.optional_columns.union(hidden),
            }
        )
        suite, _ = fit(source, found, given, remembered(files, given))
        pasts, replay = dict[str, dict[int, float]](), Replay(source, suite)
        for file in files:
            periods, ours = Periods(file, source, found), as_written(file, suite.plan.scope.table)
            known = {
                id_: check
                for id_, check in ours.items()
                if id_ in file.entries and file.can_be_printed(id_) and not check.metric.base.is_opaque
                if periods.has_our_filter or not periods.has_periods
            }
            replay.of_file(known.values())
            others = [check for check in periods.checks if check.id not in known and check.kind != "schema"]
            pasts |= {
                one.id: _queried(one, periods, suite) if n < MOST_OWN else {} for n, one in enumerate(others)
            }
        for line in (*suite.remarks(), *suite.alerts()):
            remark(line)
    return report_page(suite, lines_of(files, suite, pasts), remarks, path)


def _queried(check: ParsedCheck, periods: Periods, suite: Suite) -> dict[int, float]:
    days = list(enumerate(suite.plan.periods or [None]))
    days = days[-OWN_PERIODS if periods.has_periods and periods.looks_at_period(check) else -1 :]
    judge = Judge(periods)
    if shows_values(check, periods, lambda name: judge.is_personal(name) or name in suite.personal):
        return {}
    try:
        return {n: value for n, day in days if (value := _value(check, periods, day)) is not None}
    except SodagenError:  # a run will say what is wrong with it
        with suppress(SodagenError):
            periods.source.reconnect()
        return {}


def _value(check: ParsedCheck, periods: Periods, day: date | None) -> float | None:
    if check.kind in ("min", "max", "sum") and check.columns and not check.sql and periods.is_main(check):
        total = call("float", sql(f"{check.kind.upper()}({{0}})", periods.table.column(check.columns[0])))
        return periods.source.number(periods.rows_of(check, day).select(total))
    return periods.value(check, day) if periods.is_main(check) else None
