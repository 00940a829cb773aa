"""Each table's checked periods, and each check's values in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from sodagen.checks.grains import StartTime, day_in
from sodagen.recording.store.database import Store
from sodagen.recording.store.tables import NEWEST_FIRST, period_in, period_of, results, runs
from sodagen.running.results import PROBLEMS, RUNNING, Report

OWN_DATA = (runs.c.kind == "check") & (runs.c.data == "")
# A run with a mistyped date, in the future, must not stand for the table from then on.
IS_EARLY = sa.func.coalesce(runs.c.about["is_early"].as_boolean(), sa.false())
MOST_PERIODS = 90
MOST_ENDS = 50  # of a stream's windows
LONGEST_GAP = 31  # days without any run that are drawn, so that a missed day shows
OUTCOMES = (*PROBLEMS, "pass")


@dataclass(frozen=True)
class Checked:
    """A period's last run. A table without periods has one for each day on which it was run."""

    period: date
    run: Any
    was_blocked: bool = False  # by an earlier run of it

    @property
    def outcome(self) -> str:
        return str(self.run.outcome)

    @property
    def is_empty(self) -> bool:
        return bool(self.run.row_count == 0)


@dataclass
class Series:
    """One check's results, by the place of their period. `last` is the newest."""

    last: Any
    values: dict[int, float] = field(default_factory=dict)
    outcomes: dict[int, str] = field(default_factory=dict)


def checked_periods(connection: sa.Connection) -> dict[tuple[str, str, str], list[Checked]]:
    """By source, table and file, the oldest first. A run that could not tell its period has none."""
    stopped = sa.exists().where(results.c.run_id == runs.c.id, results.c.check_name == RUNNING)
    columns = (column for column in runs.c if column is not runs.c.about)
    query = sa.select(*columns).where(OWN_DATA, runs.c.period.is_not(None) | ~stopped).order_by(runs.c.id)
    found: dict[tuple[str, str, str], dict[date, Checked]] = {}
    for run in connection.execute(query):
        own = found.setdefault((run.source, run.table_name, run.file), {})
        checked = Checked(period := period_of(run) or run.recorded_at.date(), run)
        if before := own.get(period):
            checked = replace(checked, was_blocked=before.was_blocked or before.outcome == "fail")
        own[period] = checked
    return {key: [own[period] for period in sorted(own, key=StartTime.of)] for key, own in found.items()}


def _runs_like(blank: Report, *columns: Any) -> sa.Select[Any]:
    """On periods that had ended, the newest first."""
    same = {"source": blank.source, "table_name": blank.table, "file": blank.file, "data": blank.data}
    query = sa.select(*columns).filter_by(kind="check", **same)
    return query.where(runs.c.period.is_not(None), ~IS_EARLY).order_by(*NEWEST_FIRST)


def newest_followed(store: Store, blank: Report) -> date | None:
    """A run by hand in a pause must not hide the periods before it. Without any, the newest checked."""
    query = _runs_like(blank, *period_in(runs)).limit(1)
    with store.reading() as connection:
        found = connection.execute(query.where(runs.c.about["followed"].as_boolean())).first()
        found = found or connection.execute(query).first()
    return period_of(found) if found else None


def stream_ends(store: Store, blank: Report, until: datetime) -> dict[int, dict[int, int]]:
    """Of the last windows that were checked before that time, for `Source.resume`."""
    is_earlier = runs.c.about["end"].as_float() <= 1000 * until.timestamp()
    query = _runs_like(blank, runs.c.about).where(runs.c.is_latest, is_earlier).limit(MOST_ENDS)
    with store.reading() as connection:
        return {about["end"]: dict(about["offsets"]) for about in connection.scalars(query)}


def by_day(periods: Iterable[Checked]) -> dict[date, Checked]:
    """Of a day's hours, the worst."""
    worst_last = sorted(periods, key=lambda one: -OUTCOMES.index(one.outcome))
    return {day_in(one.period): one for one in worst_last}


def days_to_draw(checked: Iterable[date], yesterday: date) -> list[date]:
    """Long gaps are left out, so that monthly tables and backfills show too."""
    days = {day for day in checked if day <= yesterday + timedelta(2)}
    for first, last in pairwise(sorted({*days, max([yesterday, *days])})):
        if (gap := (last - first).days) <= LONGEST_GAP:
            days.update(first + timedelta(n + 1) for n in range(gap))
    return sorted(days)[-MOST_PERIODS:]


def series_of(connection: sa.Connection, periods: Sequence[Checked]) -> list[Series]:
    """In the order of the newest period's file."""
    places = {one.run.id: place for place, one in enumerate(periods)}
    names = ("run_id", "check_id", "check_name", "value", "outcome", "unit", "warn_limit", "fail_limit")
    query = sa.select(*results.c[names]).where(results.c.run_id.in_(places)).order_by(results.c.position)
    found: dict[str, Series] = {}
    for row in sorted(connection.execute(query).all(), key=lambda row: -places[row[0]]):
        run, id_, name, value, outcome, *_ = row
        own = found.get(id_ or name) or found.setdefault(id_ or name, Series(row))
        own.outcomes[places[run]] = outcome
        if value is not None:
            own.values[places[run]] = value
            own.last = own.last if own.last.value is not None else row
    return list(found.values())
