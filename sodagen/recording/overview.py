"""The store as a page: every table at a glance, its periods and checks, and the incidents."""

import gzip
import shlex
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise

import sqlalchemy as sa

from sodagen.checks.grains import day_in
from sodagen.formats.parsed import ParsedCheck
from sodagen.recording.status import TableStatus, status_of
from sodagen.recording.store.database import Store
from sodagen.recording.store.details import details_of, report_of
from sodagen.recording.store.history import (
    MOST_PERIODS,
    Checked,
    Series,
    by_day,
    checked_periods,
    days_to_draw,
    series_of,
)
from sodagen.recording.store.incidents import Incident, by_fault, listed
from sodagen.recording.store.outbox import now
from sodagen.reports.charts import Chart, history_chart
from sodagen.reports.pages import render
from sodagen.running.results import PROBLEMS
from sodagen.settings.model import Settings

MOST_OPEN, MOST_SOLVED, MOST_PARTS = 200, 500, 5


@dataclass(frozen=True)
class Row:
    status: TableStatus
    cells: dict[date, Checked]  # by day
    packed: str  # its own view, which the browser unpacks when it is asked for


def overview_page(store: Store, settings: Settings, place: Sequence[str]) -> str:
    """`place` has the options that make a command work from any folder."""
    status, every = status_of(store, settings, with_unchecked=False), listed(store, True)
    faults = by_fault(store, with_solved=True)
    opened = sorted(
        (one for one in faults if not one.solved), key=lambda one: (one.outcome == "warn", -one.id)
    )
    solved = sorted(
        (one for one in faults if one.solved),
        key=lambda one: (one.solved_at or one.opened_at, one.id),
        reverse=True,
    )
    shown = {one.id for one in (*opened[:MOST_OPEN], *solved[:MOST_SOLVED])}
    with store.reading() as connection:
        found = checked_periods(connection)
        periods = [found.get((one.source, one.table, one.file), []) for one in status.tables]
        days = days_to_draw(
            (day_in(one.period) for own in periods for one in own), now().date() - timedelta(1)
        )
        rows = [
            _row(
                connection,
                table,
                own,
                days,
                _incidents_of(table, every, shown),
                _catching_up(table, own, settings, place),
            )
            for table, own in zip(status.tables, periods, strict=True)
        ]
        details = [
            replace(
                details_of(connection, one),
                place=place,
                parts=[part for part in every if part.follows == one.id],
            )
            for one in opened[:MOST_OPEN]
        ]
        parts = {part.id: details_of(connection, part) for one in details for part in one.parts[:MOST_PARTS]}
    numbers = {(row.status.table, row.status.file): n for n, row in enumerate(rows)}
    return render(
        "store",
        status=status,
        rows=rows,
        numbers=numbers,
        days=days,
        incidents=details,
        failing=sum(one.state == "error" or one.outcome in ("fail", "error") for one in status.tables),
        parts_of=parts,
        opened=len(opened),
        solved=solved[:MOST_SOLVED],
        all_solved=len(solved),
        now=now(),
    )


def _incidents_of(
    table: TableStatus, every: Sequence[Incident], shown: set[int]
) -> list[tuple[int, Incident]]:
    """Each with the id under which the page has it."""
    own = (one for one in every if (one.table, one.file, one.data) == (table.table, table.file, ""))
    return [(id_, one) for one in own if (id_ := one.id if one.id in shown else one.follows or 0) in shown]


def _catching_up(
    table: TableStatus, periods: Sequence[Checked], settings: Settings, place: Sequence[str]
) -> str:
    is_daily = any(
        later.period - one.period == timedelta(1)
        for one, later in pairwise(periods)
        if type(one.period) is type(later.period)
    )
    yesterday = now().date() - timedelta(1)
    # A week that has begun is not due yet, so the range is only for a table that has gone day by day.
    is_behind = (
        is_daily
        and table.period
        and timedelta(0) < yesterday - day_in(table.period) < timedelta(MOST_PERIODS)
    )
    days = ["--from", str(table.period), "--to", str(yesterday)] if is_behind else []
    return shlex.join(["sodagen", "run", str(settings.project.resolve() / table.file), *days, *place])


def _row(
    connection: sa.Connection,
    table: TableStatus,
    periods: Sequence[Checked],
    days: Sequence[date],
    incidents: Sequence[tuple[int, Incident]],
    command: str,
) -> Row:
    worst = by_day(periods)
    cells = {day: worst[day] for day in days if day in worst}
    wanted = {one.run.id for one in (*cells.values(), *periods[-MOST_PERIODS:])}
    periods = [one for one in periods if one.run.id in wanted]
    view = render(
        "store_table",
        table=table,
        periods=periods,
        reports={one.period: report_of(connection, one.run) for one in periods if one.outcome in PROBLEMS},
        checks=list(_checks(series_of(connection, periods), [one.period for one in periods])),
        incidents=incidents,
        command=command,
    )
    return Row(table, cells, b64encode(gzip.compress(view.encode(), 6, mtime=0)).decode())


def _checks(
    found: Sequence[Series], days: Sequence[date]
) -> Iterator[tuple[Series, ParsedCheck, str, Chart | None]]:
    """With the first letter of its outcome in each period. A rule that has always held needs no chart."""
    for one in found:
        check = ParsedCheck.with_limits(one.last.warn_limit, one.last.fail_limit)
        alarms = {place for place, outcome in one.outcomes.items() if outcome in PROBLEMS}
        has_chart = any(one.values.values())
        chart = (
            history_chart(sorted(one.values.items()), days, check.bands.ends, alarms) if has_chart else None
        )
        yield one, check, "".join(one.outcomes.get(place, "-")[0] for place in range(len(days))), chart
