"""A run's results, its incidents and its alerts go into the store in one transaction."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from sodagen.checks.grains import period_text
from sodagen.comparing.comparison import Comparison
from sodagen.recording.store import tables
from sodagen.recording.store.database import Store
from sodagen.recording.store.figures import Seen, remember, take_changes
from sodagen.recording.store.following import FollowUp, closed
from sodagen.recording.store.incidents import ACCEPTED
from sodagen.recording.store.outbox import News, Routes, enqueue, enqueue_results, now
from sodagen.running.results import PAST, Report

runs = tables.runs
KEPT = (
    "outcome",
    "value",
    "warn_limit",
    "fail_limit",
    "detail",
    "unit",
    "figures",
    "explanation",
    "cause",
    "query",
)


def record_checks(
    store: Store,
    report: Report,
    routes: Routes,
    accepted: Collection[str] = (),
    publication: str = "",
    seen: Seen | None = None,
) -> None:
    with store.writing() as connection:
        facts = {
            "outcome": report.outcome,
            "row_count": report.rows,
            "fingerprint": report.fingerprint,
            "about": dict(report.context.about),
        }
        run, _ = _new_version(connection, _identity(report), facts)
        rows = (
            {"check_id": result.id, "check_name": result.name, "column_name": result.column}
            | {key: getattr(result, key) for key in KEPT}
            for result in report.results
        )
        _insert(connection, tables.results, run, rows)
        if seen:
            remember(connection, report, seen)
        news = FollowUp(connection, report, routes, accepted).news()
        enqueue(connection, run, report.title, news, routes)
        if publication:
            enqueue_results(connection, run, publication)


def accept_past(store: Store, blank: Report, routes: Routes) -> int:
    """What earlier periods hold now is right. Gives the number of those that had changed."""
    place = {"source": blank.source, "table_name": blank.table, "file": blank.file, "data": blank.data}
    with store.writing() as connection:
        found = sa.select(tables.incidents).filter_by(**place, check_id=PAST, solved=False)
        news = [one for row in connection.execute(found).all() for one in closed(connection, row, ACCEPTED)]
        if run := connection.scalar(sa.select(sa.func.max(runs.c.id)).filter_by(**place)):
            enqueue(connection, run, blank.title, news, routes)
        return 0 if blank.data else take_changes(connection, blank)


def record_comparison(store: Store, comparison: Comparison, source: str, routes: Routes) -> None:
    own = tables.comparisons.c
    for (period, against), rows in comparison.to_polars().group_by("date", "against", maintain_order=True):
        flagged = rows.filter("flagged")
        with store.writing() as connection:
            identity = {
                "kind": "compare",
                "source": source,
                "table_name": comparison.table,
                **tables.period_columns(period),
                **dict(
                    zip(
                        ("against", "against_hour", "against_minute"),
                        tables.period_columns(against).values(),
                        strict=True,
                    )
                ),
            }
            run, before = _new_version(connection, identity, {"outcome": "warn" if len(flagged) else "pass"})
            _insert(
                connection,
                tables.comparisons,
                run,
                rows.drop("date", "against").rename({"column": "column_name"}).iter_rows(named=True),
            )
            told = set(
                connection.scalars(sa.select(own.column_name).where(own.run_id == before, own.flagged))
            )
            firsts = (
                flagged.unique("column", keep="first", maintain_order=True).select("column", "note").rows()
            )
            news = [News("warn", f"MOVED {column}: {note}") for column, note in firsts if column not in told]
            enqueue(
                connection,
                run,
                f"{comparison.table}, {period_text(period)} against {period_text(against)}",
                news,
                routes,
            )


def is_old_news(store: Store, report: Report) -> bool:
    """Whether the very same rows have passed the very same checks before, and still do."""
    with store.reading() as connection:
        latest = connection.execute(sa.select(runs).filter_by(**_identity(report), is_latest=True)).first()
    same = latest and (latest.fingerprint, latest.outcome) == (report.fingerprint, report.outcome)
    return bool(same and report.fingerprint and report.outcome in ("pass", "warn"))


def _identity(report: Report) -> dict[str, Any]:
    return {
        "kind": "check",
        "source": report.source,
        "table_name": report.table,
        "file": report.file,
        "data": report.data,
        **tables.period_columns(report.period),
    }


def _new_version(
    connection: sa.Connection, identity: Mapping[str, Any], facts: Mapping[str, Any]
) -> tuple[int, int | None]:
    """The new run's id, and that of the version before it."""
    before = connection.execute(sa.select(runs).filter_by(**identity, is_latest=True)).first()
    if before:
        connection.execute(runs.update().filter_by(id=before.id).values(is_latest=False))
    version = before.version + 1 if before else 1
    added = runs.insert().values(**identity, **facts, version=version, is_latest=True, recorded_at=now())
    return connection.execute(added.returning(runs.c.id)).scalar_one(), before.id if before else None


def _insert(connection: sa.Connection, table: sa.Table, run: int, rows: Iterable[Mapping[str, Any]]) -> None:
    if numbered := [{"run_id": run, "position": position, **row} for position, row in enumerate(rows)]:
        connection.execute(table.insert(), numbered)
