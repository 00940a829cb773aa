"""What every engine must do alike."""

import os
import signal
import threading
import time
from datetime import UTC, date, datetime

import polars as pl
import pytest
from tables import LAST, ago, around, build, changed, counter, daily, find, one_of
from warehouses import named

import sodagen
from sodagen.sql.terms import native

DAY = pl.col("day")
SLOW = {
    "duckdb": "SELECT SUM(hash(range)) FROM range(100000000000)",
    "postgres": "SELECT pg_sleep(60)",
    "mysql": "SELECT COUNT(*) FROM seq_1_to_100000000000 WHERE MD5(seq) = ''",
    "trino": "SELECT MAX(xxhash64(to_big_endian_64(a + b + c))) FROM UNNEST(sequence(1, 9999)) x (a), "
    "UNNEST(sequence(1, 9999)) y (b), UNNEST(sequence(1, 9999)) z (c)",
    "spark": "SELECT MAX(xxhash64(id)) FROM range(1000000000000)",
    "clickhouse": "SELECT max(cityHash64(number)) FROM numbers(1000000000000)",
}


def engines(*names):
    return pytest.mark.parametrize("some_engine", named(*names), indirect=True)


@engines(
    "duck", "postgres", "mariadb", "iceberg", "spark", "clickhouse", "snowflake", "bigquery", "sqlserver"
)
def test_days_begin_in_the_configured_zone_even_when_clocks_change(some_engine):
    hours = pl.datetime_range(
        datetime(2025, 3, 1, tzinfo=UTC), datetime(2025, 4, 10, tzinfo=UTC), "1h", eager=True
    )
    suite = some_engine.generate(
        pl.DataFrame({"seen_at": hours, "id": range(len(hours))}), timezone="Europe/Berlin"
    )
    assert suite.plan.counts[suite.plan.periods.index(date(2025, 3, 30))] == 23
    for day, rows in ((29, 24), (30, 23)):
        assert {scan["The day has rows"].value for scan in some_engine.scans(suite, date(2025, 3, day))} == {
            rows
        }


@engines("postgres", "trino", "iceberg", "spark", "clickhouse", "hive")
def test_metadata_and_a_missing_table(some_engine):
    some_engine.load(daily(4, 9, order_date=one_of(ago(9)), amount=around(9, 1)), "sales", ("day",))
    table = some_engine.table
    standard = f"COMMENT ON COLUMN {table}.amount IS 'Net price'"
    comments = {
        "Hive": f"ALTER TABLE {table} CHANGE COLUMN amount amount DOUBLE COMMENT 'Net price'",
        "Spark": f"ALTER TABLE {table} ALTER COLUMN amount COMMENT 'Net price'",
        "ClickHouse": f"ALTER TABLE {table} COMMENT COLUMN amount 'Net price'",
    }
    some_engine.execute(comments.get(type(some_engine).__name__, standard))
    with some_engine.open() as (source, found):
        assert (found.partition, found.column("amount").comment) == (("day",), "Net price")
        assert sorted(source.partitions(found)["day"]) == [ago(3), ago(2), ago(1), LAST]
    with pytest.raises(sodagen.InputError, match=f"Did you mean {table}"):
        sodagen.plan(f"{table}z", **some_engine.options)
    with pytest.raises(sodagen.InputError, match="amuont"):
        sodagen.plan(table, where="amuont > 0", **some_engine.options)


def test_a_table_with_no_date(any_engine):
    suite = any_engine.generate(
        daily(1, 900, id=counter(), kind=one_of("a", "b"), size=one_of(1, 2, 3)).drop("day")
    )
    assert find(suite, "unique", "id") and any_engine.alarms(suite, None) == {}


@pytest.mark.slow
def test_past_the_scan_budget_shares_come_from_a_sample_and_keys_from_whole_periods(any_engine, capsys):
    frame = daily(60, 500, id=counter(), note=one_of("a", "b", None), amount=around(50, 5))
    suite = any_engine.generate(frame, max_scan_rows=6000)
    scan = suite.plan.scan
    assert (
        scan.whole in (7, 8)
        and scan.sampled > 40
        and sum(suite.plan.counts[-scan.whole :]) + scan.rate * sum(suite.plan.counts[: -scan.whole]) <= 6100
    )
    assert f"the fit rests on {scan.whole} whole days, and a" in capsys.readouterr().err
    assert find(suite, "unique").evidence == f"No exception in {scan.whole} days."
    sampled, whole = (find(one, "missing_share").warn for one in (suite, build(frame)))
    assert sampled.high > whole.high > 34
    assert any_engine.alarms(suite, LAST) == {}


def test_with_no_whole_period_keys_and_lists_are_left_out(capsys):
    suite = build(
        daily(40, 2000, id=counter(), kind=one_of("a", "b"), amount=around(50, 5)), max_scan_rows=1500
    )
    assert (
        not find(suite, "unique")
        and not find(suite, "values")
        and find(suite, "mean")
        and find(suite, "rows")
    )
    assert "Keys, lists and distinct counts are left out: they need a cap of 2," in capsys.readouterr().err


def test_a_key_and_a_list_from_the_sample_are_confirmed_on_whole_periods():
    frame = daily(30, 3000, id=counter(), kind=one_of("a", "b")).with_columns(
        pl.col("id") // 2, n=pl.int_range(pl.len())
    )
    suite = build(changed(frame, "kind", pl.lit("c"), pl.col("n") % 1000 == 0), sample_rate=0.002)
    assert not find(suite, "unique", "id") and find(suite, "values").tolerant


def test_a_rate_that_returns_nothing_is_raised(capsys):
    assert build(daily(20, 50, id=counter()), sample_rate=1e-6).plan.sample_rate >= 0.1
    assert "gives 0 rows, so it is raised" in capsys.readouterr().err


@pytest.mark.slow
def test_queries_are_tagged_logged_and_grow_only_with_batches_of_columns(any_engine, tmp_path):
    def queries(days, columns):
        log = tmp_path / f"{days}-{columns}.sql"
        numbers = {f"m{n}": around(50 + n, 5) for n in range(columns)}
        any_engine.generate(daily(days, 12, id=counter(), **numbers), log_queries=log)
        return log.read_text().count("/* sodagen */")

    few = queries(20, 2)
    assert few <= 16 and queries(110, 8) <= few + 1  # for a fallback that only a longer history calls for
    with any_engine.open() as (source, _):
        batch = source.dialect.batch
    assert few < queries(20, 60) <= few + 3 + 60 * 11 // batch


def running(engine):
    """Whether the server is still at work on a query of ours."""
    match type(engine).__name__:
        case "Postgres":
            return bool(
                engine.execute(
                    "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query LIKE '/* sodagen%'"
                )
            )
        case "MariaDB":
            return bool(
                engine.execute("SELECT 1 FROM information_schema.processlist WHERE info LIKE '/* sodagen%'")
            )
        case "Trino":
            return any(
                query["state"] not in ("FINISHED", "FAILED") for query in engine.finished_queries().values()
            )
        case "Spark":
            return bool(engine.api("jobs?status=running"))
    return False


def assert_stopped(engine):
    for _ in range(100):
        if not running(engine):
            return
        time.sleep(0.1)
    pytest.fail("The query is still running")


@engines("duck", "postgres", "mariadb", "trino", "spark", "clickhouse")
@pytest.mark.slow
def test_a_query_is_cancelled_at_its_time_limit(some_engine):
    some_engine.load(daily(1, 1))
    with some_engine.open() as (source, _):
        source.settings = source.settings.model_copy(update={"query_seconds": 1})
        with pytest.raises(sodagen.ServiceError, match="SODAGEN_QUERY_SECONDS"):
            source.rows(native(SLOW[source.dialect.name]))
        assert_stopped(some_engine)


@engines("duck", "postgres", "mariadb", "trino", "spark")
@pytest.mark.slow
def test_a_query_is_cancelled_at_ctrl_c(some_engine):
    some_engine.load(daily(1, 1))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with some_engine.open(query_seconds=60) as (source, _):
        threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            source.rows(native(SLOW[source.dialect.name]))
        assert_stopped(some_engine)
    signal.signal(signal.SIGINT, previous)


def test_a_lost_connection_is_retried_and_then_reported(postgres, monkeypatch, capsys, closed_port):
    def cut_the_line():
        postgres.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'sodagen'"
        )

    monkeypatch.setattr("sodagen.sources.base.RETRY_PAUSES", (0, 0))
    postgres.load(daily(1, 1))
    with postgres.open() as (source, _):
        cut_the_line()
        assert source.rows(native("SHOW transaction_read_only")) == [("on",)]
        assert capsys.readouterr().err.count("Trying again") == 1
        source._parameters["port"] = closed_port
        cut_the_line()
        with pytest.raises(sodagen.ServiceError, match="was lost, and stayed so"):
            source.rows(native("SELECT 1"))


def wide(columns, days=16, rows=12):
    return daily(days, rows, id=counter()).with_columns(
        (pl.col("id").hash(n) % (50 + n)).cast(pl.Int64).alias(f"m{n}_amount") for n in range(columns)
    )


@engines("postgres", "trino", "spark", "clickhouse")
@pytest.mark.slow
def test_soda_can_run_the_checks_of_a_wide_table(some_engine):
    suite = some_engine.generate(wide(600 if type(some_engine).__name__ == "Postgres" else 185))
    assert len(suite.checks) > (suite.plan.dialect.most_checks or 400)
    assert some_engine.alarms(suite, LAST) == {}


def test_a_long_contract_is_saved_in_numbered_parts(monkeypatch, tmp_path):
    monkeypatch.setattr("sodagen.sources.duckdb.DuckDBDialect.most_checks", 12)
    contract = sodagen.contract(wide(5), no_llm=True)
    assert [path.name for path in contract.save(tmp_path / "wide.yml")] == [
        "wide.yml",
        "wide.2.yml",
        "wide.3.yml",
    ]
    assert (tmp_path / "wide.3.yml").read_text().startswith("# Part 3 of 3.")


def test_a_table_past_the_column_limit_is_refused():
    with pytest.raises(sodagen.InputError, match="2,001 columns, and the limit is 2,000"):
        sodagen.plan(pl.DataFrame({f"c{n}": [1] for n in range(2001)}))
