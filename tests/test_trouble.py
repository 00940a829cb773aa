"""The results come first, whatever happens to the store or to an alert."""

import json
import shutil
import sqlite3
import threading
from contextlib import chdir, closing
from pathlib import Path

import polars as pl
import psycopg
import pytest
import sqlalchemy as sa
from servers import PASSWORD
from tables import LAST, NEXT, ago, around, changed, counter, daily, one_of

import sodagen
from sodagen.running.checking import Checker

SHOP = daily(30, 30, order_id=counter(), amount=around(500, 20), status=one_of("new", "paid"))
FAILURE = "amount is always filled in"


def on(day):
    return pl.col("day") == day


@pytest.fixture
def hook(http, monkeypatch):
    """A webhook, and checks that fail on the last day."""
    server = http(lambda request: {})
    monkeypatch.setenv("SODAGEN_ALERT_URL", f"json://127.0.0.1:{server.server_port}/")
    SHOP.write_parquet("shop.parquet")
    sodagen.suite("shop.parquet", no_llm=True, include_families="completeness").save("shop.yml")
    changed(SHOP, "amount", None, on(LAST)).write_parquet("shop.parquet")
    return server


@pytest.fixture(params=["damaged", "locked", "full", "later", "no folder", "no server"])
def bad_store(request, monkeypatch, closed_port, hook):
    monkeypatch.setattr("sodagen.recording.store.database.LOCK_SECONDS", 0.1)
    assert sodagen.run("shop.yml", ago(1)).exit_code == 0

    def leave_no_room(connection, _):
        connection.execute("PRAGMA max_page_count = 1")

    with closing(sqlite3.connect("sodagen.db", isolation_level=None)) as connection:
        match request.param:
            case "damaged":
                Path("sodagen.db").write_text("somebody's notes" * 100)
            case "locked":
                connection.execute("BEGIN EXCLUSIVE")
            case "full":
                connection.executescript(
                    "CREATE TABLE padding (x); CREATE TRIGGER pad AFTER INSERT ON sodagen_runs "
                    "BEGIN INSERT INTO padding VALUES (zeroblob(100000)); END"
                )
                sa.event.listen(sa.Engine, "connect", leave_no_room)
                request.addfinalizer(lambda: sa.event.remove(sa.Engine, "connect", leave_no_room))
            case "later":
                connection.execute("UPDATE sodagen_version SET version_num = '99'")
            case "no folder":
                monkeypatch.setenv("SODAGEN_STORE", "gone/results.db")
            case "no server":
                monkeypatch.setenv("SODAGEN_STORE", f"postgresql://ann@127.0.0.1:{closed_port}/results")
        yield


def test_a_store_in_trouble_hides_no_failure_and_stops_no_alert(bad_store, hook, cli):
    code, text, said = cli("run", "shop.yml", "--date", LAST, "--junit", "out.xml")
    assert code == 3 and FAILURE in text and "<failure" in Path("out.xml").read_text()
    assert "not fully recorded" in said
    assert [FAILURE in one.body["message"] for one in hook.requests] == [True]
    run = sodagen.run("shop.yml", ago(1))
    assert (run.outcome, run.exit_code) == ("pass", 3) and "store" in run.store_error
    code, text, _ = cli("compare", "shop.parquet", "--date", LAST)
    assert code and "amount" in text and "amount" in sodagen.compare("shop.parquet", LAST).flagged


def test_a_locked_postgres_store_is_not_waited_for_without_end(postgres_store, hook, monkeypatch):
    monkeypatch.setattr("sodagen.recording.store.database.LOCK_SECONDS", 0.1)
    sodagen.run("shop.yml", ago(1), store=postgres_store)
    with psycopg.connect(postgres_store, password=PASSWORD) as connection:
        connection.execute("LOCK TABLE sodagen_version")
        run = sodagen.run("shop.yml", LAST, store=postgres_store)
    assert run.outcome == "fail" and "lock timeout" in run.store_error


@pytest.mark.slow
def test_the_results_are_out_before_a_webhook_hangs(hook, cli, capfd, monkeypatch):
    monkeypatch.setattr("sodagen.recording.services.SEND_SECONDS", 2)
    released, seen = threading.Event(), []

    def hang(request):
        seen.extend((capfd.readouterr().out, Path("out.xml").exists()))
        return released.wait()

    hook.answer = hang
    code, _, said = cli("run", "shop.yml", "--date", LAST, "--json", "--junit", "out.xml")
    released.set()
    assert code == 1 and json.loads(seen[0])["outcome"] == "fail" and seen[1] and "did not answer" in said
    hook.answer = lambda request: {}
    assert not sodagen.run("shop.yml", ago(1)).undelivered and FAILURE in hook.requests[1].body["message"]


def test_a_junit_file_that_cannot_be_written_costs_no_incident_or_alert(hook, cli):
    code, text, _ = cli("run", "shop.yml", "--date", LAST, "--junit", "shop.yml/out.xml")
    assert code and FAILURE in text and sodagen.incidents() and hook.requests


def test_a_backfill_that_is_stopped_keeps_what_it_has_checked(hook, monkeypatch):
    reports = Checker.reports

    def stopped(*arguments, **options):
        yield next(reports(*arguments, **options))
        raise KeyboardInterrupt

    monkeypatch.setattr(Checker, "reports", stopped)
    with pytest.raises(KeyboardInterrupt):
        sodagen.run("shop.yml", [LAST, NEXT])
    assert [one.periods for one in sodagen.incidents()] == [(LAST,)]


def accept_elsewhere(day):
    """In another checkout, which has no store. The file then comes back, as through git."""
    shutil.copytree(".", "../elsewhere", ignore=shutil.ignore_patterns("sodagen.db"), dirs_exist_ok=True)
    with chdir("../elsewhere"):
        assert sodagen.accept("shop.yml", day).changes
    for path in Path("../elsewhere").glob("shop.*"):
        shutil.copy(path, ".")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    SHOP.write_parquet("shop.parquet")


ONE_ROW = pl.col("order_id") == SHOP.filter(on(ago(2)))["order_id"][0]


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize("next_run", [LAST, ago(2)])
@pytest.mark.parametrize("kind", ["suite", "contract", "by hand"])
@pytest.mark.slow
def test_an_alarm_accepted_elsewhere_is_solved_at_the_next_run(kind, next_run):
    rows = on(ago(2)) if kind == "contract" else ONE_ROW  # which exempts the period; which moves a limit
    if kind == "by hand":
        Path("shop.yml").write_text(
            "filter shop [daily]:\n  where: day = DATE '${CHECK_DATE}'\n"
            "checks for shop [daily]:\n  - missing_count(amount) = 0:\n      name: Filled\n"
        )
    else:
        getattr(sodagen, kind)("shop.parquet", no_llm=True).save("shop.yml")
    changed(SHOP, "amount", None, rows).write_parquet("shop.parquet")
    assert sodagen.run("shop.yml", ago(2)).exit_code == 1
    assert sodagen.run("shop.yml", LAST).exit_code == 0 and sodagen.incidents()
    accept_elsewhere(ago(2))
    run = sodagen.run("shop.yml", next_run)
    assert run.exit_code == 0 and [report.period for report in run.reports] == [next_run]
    assert [one.solved_by for one in sodagen.incidents(solved=True)] == ["accepted"]


@pytest.mark.usefixtures("checkout")
@pytest.mark.slow
def test_a_schema_accepted_elsewhere_is_solved_too():
    sodagen.suite("shop.parquet", no_llm=True).save("shop.yml")
    SHOP.drop("status").write_parquet("shop.parquet")
    assert sodagen.run("shop.yml", ago(2)).exit_code == 1
    accept_elsewhere(ago(2))
    assert sodagen.run("shop.yml", LAST).exit_code == 0 and not sodagen.incidents()


@pytest.mark.usefixtures("checkout")
@pytest.mark.slow
def test_an_accepted_period_that_has_got_worse_since_stays_an_incident():
    sodagen.suite("shop.parquet", no_llm=True).save("shop.yml")
    changed(SHOP, "amount", None, ONE_ROW).write_parquet("shop.parquet")
    accept_elsewhere(ago(2))
    changed(SHOP, "amount", None, on(ago(2))).write_parquet("shop.parquet")
    assert [sodagen.run("shop.yml", day).exit_code for day in (ago(2), LAST)] == [1, 0]
    assert [(one.periods, one.occurrences) for one in sodagen.incidents()] == [((ago(2),), 1)]
