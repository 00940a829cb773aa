import signal
import sqlite3
import subprocess
import sys
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from tables import LAST, NEXT, ago, around, daily

import sodagen
from sodagen.recording.store import tables
from sodagen.recording.store.database import VERSION_TABLE, existing_store, store_to_record_in
from sodagen.recording.store.recording import record_checks
from sodagen.running.results import Report, Result
from sodagen.settings.loading import load_settings

ROOT = Path(__file__).parents[1]


@pytest.fixture(params=["sqlite", "postgres"])
def store_url(request, monkeypatch):
    url = "sqlite:///results.db" if request.param == "sqlite" else request.getfixturevalue("postgres_store")
    monkeypatch.setenv("SODAGEN_STORE", url)
    return url


def rows(query):
    with existing_store(load_settings()).reading() as connection:
        return [tuple(row) for row in connection.exec_driver_sql(query)]


def record(period, **outcomes):
    report = Report("t.yml", "file", "t", period, tuple(Result(*pair) for pair in outcomes.items()))
    record_checks(store_to_record_in(load_settings()), report, {"team": "warn"})


def test_the_migrations_make_the_documented_tables(store_url):
    with store_to_record_in(load_settings()).reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
    page = (ROOT / "docs" / "store.md").read_text()
    assert [
        c.name
        for table in tables.metadata.tables.values()
        for c in (table, *table.c)
        if f"`{c.name}`" not in page
    ] == []


def test_the_life_of_an_incident(store_url, cli):
    record(ago(1), a="fail", b="pass", c="error")
    record(ago(1), a="fail", b="pass", c="error")
    record(LAST, a="fail", b="pass", c="pass")
    first, second = sorted(sodagen.incidents(), key=lambda incident: incident.check)
    assert (first.periods, first.occurrences, second.periods) == ((ago(1), LAST), 3, (ago(1),))
    record(ago(1), a="pass", b="pass", c="not applicable")
    assert [(one.check, one.periods) for one in sodagen.incidents()] == [("c", (ago(1),)), ("a", (LAST,))]
    assert (
        cli("incidents", "resolve", second.id)[0]
        == cli("incidents", "mute", first.id, "--until", "2999-01-01")[0]
        == 0
    )
    assert cli("incidents")[1] == f"{first.id:>4}  muted until 2999-01-01  fail   t, {LAST}: a\n"
    told = len(rows("SELECT * FROM sodagen_alerts"))
    record(NEXT, a="fail")
    record(NEXT, a="warn")
    assert sodagen.incidents()[0].periods == (LAST, NEXT)
    record(LAST, renamed="pass")
    assert (
        cli("incidents")[1] == "No open incidents.\n"
        and told == len(rows("SELECT * FROM sodagen_alerts")) == 2
    )
    assert sorted(rows("SELECT check_name, solved_by FROM sodagen_incidents")) == [
        ("a", "check removed"),
        ("c", "hand"),
    ]
    versions = rows(
        f"SELECT version, outcome, is_latest FROM sodagen_runs WHERE period = '{ago(1)}' ORDER BY 1"
    )
    assert versions == [(1, "error", False), (2, "error", False), (3, "pass", True)]
    assert "There is no incident 99" in cli("incidents", "resolve", 99)[2]


@pytest.mark.slow
def test_eight_runs_at_once_on_a_new_store(store_url):
    daily(20, 10, amount=around(5, 1)).write_parquet("t.parquet")
    sodagen.suite(
        "t.parquet",
        no_llm=True,
        include_families="completeness",
        rule="amount > 0",
        thresholds=[{"metric": "rows", "fail": {"min": 99}}],
    ).save("t.yml")
    command = [sys.executable, "-m", "sodagen", "run", "t.yml", "--from", str(ago(2)), "--to", str(LAST)]
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(8)]
    assert [process.wait() for process in running] == [1] * 8
    assert (
        rows("SELECT COUNT(DISTINCT version), MAX(version) FROM sodagen_runs GROUP BY period") == [(8, 8)] * 3
    )
    assert rows("SELECT COUNT(*) FROM sodagen_results") == [(24 * 3,)]
    assert rows("SELECT COUNT(*) FROM sodagen_runs WHERE is_latest") == [(3,)]
    assert [(len(one.periods), one.occurrences) for one in sodagen.incidents()] == [(3, 24)]


# Forks a writer for each line of input, which is killed at that statement or commit.
KILLER = """
import os, signal, sys
from datetime import date, timedelta
import alembic.command, psycopg, sqlalchemy as sa
from sodagen.running.results import Report, Result
from sodagen.recording.store.database import store_to_record_in
from sodagen.recording.store.recording import record_checks
from sodagen.settings.loading import load_settings

for line in sys.stdin:
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    steps = iter(range(int(line), -1, -1))
    for event in ("after_cursor_execute", "commit"):
        sa.event.listen(sa.Engine, event, lambda *_: next(steps) or os.kill(os.getpid(), signal.SIGKILL))
    report = Report("t.yml", "file", "t", date(2025, 1, 1), (Result("a", "fail"), Result("b", "pass")))
    record_checks(store_to_record_in(load_settings()), report, {"team": "warn"})
    os._exit(0)
"""


@pytest.mark.slow
def test_a_run_killed_at_any_statement_leaves_all_or_nothing(store_url):
    with subprocess.Popen(
        [sys.executable, "-c", KILLER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as killer:

        def deaths():
            for step in count():
                print(step, file=killer.stdin, flush=True)
                if (code := int(killer.stdout.readline())) != -signal.SIGKILL:
                    break
            assert code == 0
            return step

        # First while the tables are made, then while an incident is opened, then while it is joined.
        assert deaths() > 10 and deaths() > 5
    counts = [
        rows(f"SELECT COUNT(*) FROM sodagen_{name}")[0][0]
        for name in ("runs", "results", "incidents", "incident_periods", "alerts")
    ]
    assert counts == [2, 4, 1, 1, 1] and sodagen.incidents()[0].occurrences == 2


def test_a_store_from_version_1_opens_and_a_later_one_is_refused(cli):
    with sqlite3.connect("sodagen.db") as connection:
        connection.executescript((ROOT / "tests" / "released" / "store-1.sql").read_text())
    assert [(one.check, one.periods) for one in sodagen.incidents()] == [("a", (date(2025, 1, 1),))]
    with sqlite3.connect("sodagen.db") as connection:
        connection.execute("UPDATE sodagen_version SET version_num = '99'")
    assert "from a later sodagen" in cli("incidents")[2]
    Path("sodagen.db").write_text("not a database, but somebody's notes")
    assert cli("incidents")[0] == 3 and "There is no store" in cli("incidents", "--store", "typo.db")[2]


def record_causes(period, *causes):
    results = tuple(Result(name, "fail", cause=cause[0]) for cause in causes for name in cause)
    record_checks(
        store_to_record_in(load_settings()), Report("t.yml", "file", "t", period, results), {"team": "warn"}
    )


def test_a_new_cause_is_never_lost_in_an_open_incident():
    record_causes(ago(2), "ab")
    record_causes(ago(1), "a", "cb")
    assert [(one.check, one.related) for one in sodagen.incidents()] == [("a", ("b",)), ("c", ("b",))]
    sodagen.mute(1, date.today() + timedelta(9))
    record_causes(ago(3), "a")
    record_causes(ago(4), "ad")
    assert rows("SELECT COUNT(*) FROM sodagen_alerts WHERE level = 'fail'") == [(3,)]


def test_an_error_does_not_let_a_warning_solve_a_failure():
    for outcome in ("fail", "error", "warn"):
        record(LAST, a=outcome)
    assert [one.outcome for one in sodagen.incidents()] == ["fail"]


def test_a_fault_that_starts_anew_in_another_place_is_another_incident():
    for age, store, since in (
        (9, "north", None),
        (5, "south", None),
        (4, "east", "then"),
        (2, "north", None),
    ):
        result = Result("a", "fail", place={"store": [store]}, since=since)
        record_checks(
            store_to_record_in(load_settings()), Report("t.yml", "file", "t", ago(age), (result,)), {}
        )
    assert [len(one.periods) for one in sodagen.incidents()] == [3, 1]


def test_a_warning_goes_only_to_the_routes_that_take_warnings():
    report = Report("t.yml", "file", "t", LAST, (Result("a", "warn"),))
    record_checks(store_to_record_in(load_settings()), report, {"pager": "fail", "team": "warn"})
    assert rows("SELECT route FROM sodagen_alerts") == [("team",)]
