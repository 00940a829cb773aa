"""The state of every table that has checks, and the tables that have none."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, TypeAlias

import sqlalchemy as sa

from sodagen.checks.grains import StartTime
from sodagen.common.progress import remark
from sodagen.common.text import as_plain_text, counted, first_few
from sodagen.errors import SodagenError
from sodagen.formats.lock import Lock
from sodagen.generating.lineage import Lineage, short_name
from sodagen.recording.store.database import Store
from sodagen.recording.store.history import IS_EARLY, OWN_DATA
from sodagen.recording.store.incidents import by_fault, listed
from sodagen.recording.store.outbox import now
from sodagen.recording.store.tables import NEWEST_FIRST, period_of, results, runs
from sodagen.running.order import files_in, lock_beside
from sodagen.running.results import UNKNOWN_SOURCE
from sodagen.settings.model import Settings
from sodagen.settings.project import from_project
from sodagen.sources.opening import connect
from sodagen.sources.urls import source_label

State: TypeAlias = Literal["error", "fail", "overdue", "warn", "pass", "file gone"]
STATES: tuple[State, ...] = ("error", "fail", "overdue", "warn", "pass", "file gone")  # the worst first
EXIT_CODES = {"error": 3, "fail": 1, "overdue": 1}
FILE = (runs.c.source, runs.c.table_name, runs.c.file)
CHECKS_FOLDER = "checks"
WEEKS, MOST_NAMED = 8, 10


@dataclass(frozen=True)
class TableStatus:
    table: str
    file: str
    state: State
    period: date | None = None  # the newest that was checked
    outcome: str | None = None  # of that period
    checked_at: datetime | None = None  # in UTC
    incidents: tuple[int, ...] = ()  # the open ones
    fit_days: int | None = None  # since the last period that it was fitted on
    checks: int = 0
    columns: int = 0
    guarded: int = 0  # columns with a check of their own
    source: str = ""


@dataclass(frozen=True)
class Week:
    start: date
    runs: int
    alarms: int  # runs with a warning or worse
    blocked: int


@dataclass(frozen=True, repr=False)
class Status:
    """It prints as a table."""

    tables: tuple[TableStatus, ...]
    weeks: tuple[Week, ...]
    unchecked: tuple[tuple[str, int], ...] = ()  # each with the number of tables that are made from it

    @property
    def state(self) -> State:
        return min((one.state for one in self.tables), key=STATES.index, default="pass")

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.state, 0)

    @property
    def totals(self) -> dict[str, float]:
        own = [one for one in self.tables if one.state != "file gone"]
        columns = sum(one.columns for one in own)
        return {
            "tables": len({one.table for one in own}),
            "checks": sum(one.checks for one in own),
            "columns_guarded_percent": round(100 * sum(one.guarded for one in own) / max(1, columns)),
            "open_incidents": len({id_ for one in self.tables for id_ in one.incidents}),
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "state": self.state,
            "tables": list(map(asdict, self.tables)),
            "totals": self.totals,
            "weeks": list(map(asdict, self.weeks)),
            "unchecked": [{"table": name, "downstream": count} for name, count in self.unchecked],
        }

    def _lines(self) -> Iterator[str]:
        states, totals = Counter(one.state for one in self.tables), self.totals
        by_state = ", ".join(f"{count:,} {state}" for state, count in states.items()) or "none has checks"
        is_known = any(one.columns for one in self.tables)
        guarded = f" on {totals['columns_guarded_percent']}% of the columns" if is_known else ""
        yield (
            f"{counted(totals['tables'], 'table')}: {by_state}. "
            f"{counted(totals['checks'], 'check')}{guarded}. "
            f"{counted(totals['open_incidents'], 'open incident')}."
        )
        yield ""
        yield from _aligned(
            [("State", "Table", "Newest period", "Fit", "Incidents"), *map(_cells, self.tables)]
        )
        if self.weeks:
            yield ""
            cells = ((str(w.start), f"{w.runs:,}", f"{w.alarms:,}", f"{w.blocked:,}") for w in self.weeks)
            yield from _aligned([("Week of", "Runs", "With alarms", "Blocked"), *cells])
        if self.unchecked:
            named = [f"{name} (feeds {count:,})" if count else name for name, count in self.unchecked]
            yield ""
            yield as_plain_text(f"No checks: {first_few(named, MOST_NAMED)}.")

    def __repr__(self) -> str:
        return "\n".join(self._lines())


def _cells(one: TableStatus) -> tuple[str, ...]:
    checked = str(one.period or (f"whole, on {one.checked_at:%Y-%m-%d}" if one.checked_at else "never run"))
    checked += f" ({one.outcome})" if one.outcome not in (None, one.state) else ""
    fit = "" if one.fit_days is None else f"{counted(one.fit_days, 'day')} old"
    return one.state, as_plain_text(one.table), checked, fit, ", ".join(map(str, one.incidents))


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def status_of(
    store: Store | None, settings: Settings, paths: Sequence[Path] = (), with_unchecked: bool = True
) -> Status:
    """`paths` have files that may never have been run. By default, the project's folder of checks does."""
    folder = settings.project / CHECKS_FOLDER
    files = files_in(paths or ([folder] if any(folder.glob("*.y*ml")) else []))
    named = {from_project(path, settings.project): path for path in files}
    found = table_states(store, settings) if store else []
    found = [one for one in found if one.file in named or not paths]
    for name in named.keys() - {one.file for one in found}:
        lock = lock_beside(named[name]) or Lock(table=named[name].stem)
        checks = sum(one.status != "deleted" for one in lock.checks.values())
        found.append(TableStatus(lock.table, name, "overdue", checks=checks))
    found.sort(key=lambda one: (STATES.index(one.state), one.table, one.file))
    weeks = _weeks(store, runs.c.file.in_(named) if paths else sa.true()) if store else ()
    try:
        return Status(
            tuple(found),
            weeks,
            _unchecked(found, settings) if settings.source and with_unchecked and not paths else (),
        )
    except SodagenError as error:  # an outage is when the status matters most
        remark(f"The tables without checks are not listed. {error}")
        return Status(tuple(found), weeks)


def table_states(store: Store, settings: Settings) -> list[TableStatus]:
    checks = sa.select(sa.func.count()).where(results.c.run_id == runs.c.id).scalar_subquery()
    orders = (
        (IS_EARLY, *NEWEST_FIRST),
        (runs.c.id.desc(),),
    )
    with store.reading() as connection:
        newest, last = (
            connection.execute(
                sa.select(runs, checks.label("checks")).where(runs.c.id.in_(_first_by(order))).order_by(*FILE)
            ).all()
            for order in orders
        )
    leads, opened = {one.id for one in by_fault(store)}, dict[tuple[str, str], set[int]]()
    for one in listed(store):
        if not one.data:
            opened.setdefault((one.table, one.file), set()).add(
                one.id if one.id in leads else one.follows or one.id
            )
    # Of a file that has run on several sources, the configured one counts, or else the last.
    own = {source_label(settings), UNKNOWN_SOURCE} if settings.source else set()
    latest = {run.file: run.id for run in sorted(last, key=lambda run: (run.source in own, run.id))}
    pairs = [(one, run) for one, run in zip(newest, last, strict=True) if latest[run.file] == run.id]
    # Where no file is at hand, as on a machine that has only the store, none counts as gone.
    there = {run.file for run, _ in pairs if (settings.project / run.file).is_file()}
    return [
        _table_status(
            run, last_run, opened.get((run.table_name, run.file), set()), not there or run.file in there
        )
        for run, last_run in pairs
    ]


def _first_by(order: Sequence[Any]) -> Any:
    place = sa.func.row_number().over(partition_by=FILE, order_by=order).label("place")
    ranked = sa.select(runs.c.id, place).where(OWN_DATA, runs.c.is_latest).subquery()
    return sa.select(ranked.c.id).where(ranked.c.place == 1)


def _table_status(newest: Any, last: Any, incidents: set[int], has_file: bool) -> TableStatus:
    about, period = newest.about or {}, period_of(newest)
    # An earlier release kept no such time.
    due = StartTime.of(period) + timedelta(2) if period else newest.recorded_at + timedelta(1)
    state = newest.outcome
    if last.outcome == "error" and not last.period:  # it could not even tell which period is due
        state = "error"
    elif now() >= (datetime.fromisoformat(about["due_at"]) if "due_at" in about else due):
        state = "overdue"
    fitted = (last.about or about).get("fitted_on")
    return TableStatus(
        newest.table_name,
        newest.file,
        state if has_file else "file gone",
        period,
        newest.outcome,
        newest.recorded_at,
        tuple(sorted(incidents)),
        (now().date() - date.fromisoformat(fitted)).days if fitted else None,
        newest.checks,
        about.get("columns", 0),
        about.get("guarded", 0),
        newest.source,
    )


def _weeks(store: Store, wanted: Any) -> tuple[Week, ...]:
    """By when they ran. Every version counts, or a block that was fixed would vanish."""
    first = now().date() - timedelta(now().weekday(), weeks=WEEKS - 1)
    day = sa.func.date(runs.c.recorded_at)
    query = sa.select(day, runs.c.outcome, sa.func.count()).where(
        OWN_DATA, wanted, runs.c.recorded_at >= StartTime.of(first)
    )
    weeks: dict[date, Counter[str]] = {}
    with store.reading() as connection:
        for text, outcome, count in connection.execute(query.group_by(day, runs.c.outcome)):
            own = date.fromisoformat(str(text))
            weeks.setdefault(own - timedelta(own.weekday()), Counter())[outcome] += count
    return tuple(
        Week(start, own.total(), own.total() - own["pass"], own["fail"] + own["error"])
        for start, own in sorted(weeks.items())
    )


def _unchecked(tables: Sequence[TableStatus], settings: Settings) -> tuple[tuple[str, int], ...]:
    """In the schemas that have checks, or else in the default one, and any that those are made from."""
    checked = {short_name(one.table) for one in tables if one.state != "file gone"}
    with connect(settings) as source:
        lineage, default = Lineage.of(source), source.default_schema()
        upstream = {name for table in checked for name in lineage.ancestors(table)}
        schemas = {name.partition(".")[0] for name in checked if "." in name} or {(default or "").casefold()}
        every = {
            short_name(f"{schema}.{name}"): f"{schema}.{name}" for schema, name in source.whole_tables(None)
        }
    uses = Counter(name for table in lineage.parents for name in lineage.ancestors(table))
    own = (
        name
        for name in every.keys() - checked
        if name in upstream or name.partition(".")[0] in schemas or schemas == {""}
    )
    return tuple((every[name], uses[name]) for name in sorted(own, key=lambda name: (-uses[name], name)))
