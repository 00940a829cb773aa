"""What is particular to one warehouse."""

from datetime import timedelta

import polars as pl
import pytest
from servers import PASSWORD
from tables import LAST, around, build, changed, counter, daily, find, one_of
from warehouses import SPARK_ON_LOOPBACK, jwt, spark_settings

import sodagen
from sodagen.settings.model import Settings

pytestmark = pytest.mark.warehouse
SALES = daily(20, 30, id=counter(), shop=one_of("a", "b"), amount=around(50, 5))


def test_trino_takes_a_password_or_a_token_over_https(trino, closed_port):
    trino.load(SALES)
    plain = f"trino://ann@127.0.0.1:{trino.server.https}/hive/{trino.schema}"
    url = f"{plain}?verify={trino.server.certificate}"
    for secret in ({"password": PASSWORD}, {"token": jwt("ann")}):
        assert sodagen.plan("t", source=url, **secret).periods[-1] == LAST
        for make in (sodagen.suite, sodagen.contract):
            files = make("t", source=url, no_llm=True, **secret).save("t.yml", force=True)
            assert sodagen.run(files, LAST, source=url, **secret).reports[0].problems == []
    for secret in ({"password": "hunter2"}, {"token": jwt("ann", b"x" * 64)}):
        with pytest.raises(sodagen.ServiceError, match="refused the login"):
            sodagen.plan("t", source=url, **secret)
    with pytest.raises(sodagen.ServiceError, match=r"add \?verify="):
        sodagen.plan("t", source=plain, password=PASSWORD)
    with pytest.raises(sodagen.InputError, match="only over HTTPS"):
        sodagen.plan("t", source=f"{plain}?http_scheme=http", password=PASSWORD)
    with pytest.raises(sodagen.ServiceError, match="Check the host and port"):
        sodagen.plan("t", source=f"trino://ann@127.0.0.1:{closed_port}/hive")


def test_trino_without_a_certificate_or_the_list_of_partitions(trino, capsys):
    trino.load(SALES, "t", ("day",))
    options = {"source": f"trino://ann@127.0.0.1:{trino.server.https}/guarded/{trino.schema}?verify=false"}
    for make in (sodagen.suite, sodagen.contract):
        files = make("t", no_llm=True, password=PASSWORD, **options).save("t.yml", force=True)
        assert sodagen.run(files, LAST, password=PASSWORD, **options).outcome == "pass"
    assert "may not read t$partitions" in capsys.readouterr().err


def test_the_partitions_of_a_delta_table_in_spark(spark, monkeypatch):
    """Delta's jars cannot be had, so its answer is made up: a typed column for each key."""
    spark.load(SALES, "t", ("day", "shop"))
    with spark.open() as (source, table):
        monkeypatch.setattr(source, "fetch_rows", lambda _: [(LAST, "a"), (None, "b")])
        assert {name: own.to_list() for name, own in source.partitions(table).items()} == {
            "day": [LAST, None],
            "shop": ["a", "b"],
        }


def test_clickhouse_uses_no_proxy(http, monkeypatch):
    proxy, server = (http(lambda request: (403, b"Authentication failed")) for _ in range(2))
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(sodagen.ServiceError, match="refused the login"):
        sodagen.plan("t", source=server.url.replace("http", "clickhouse"), password=PASSWORD)
    assert server.requests and not proxy.requests


def test_trino_views_other_catalogs_and_a_required_filter(trino):
    trino.load(SALES, "t", ("shop",))
    trino.execute("CREATE VIEW v AS SELECT * FROM t")
    assert sodagen.plan(f"{trino.schema}.v", **trino.options).periods[-1] == LAST
    with pytest.raises(sodagen.InputError, match="or --where"):
        sodagen.plan(f"strict.{trino.table}", **trino.options)
    contract = sodagen.contract(f"strict.{trino.table}", where="shop = 'a'", no_llm=True, **trino.options)
    assert f"dataset: trino/strict/{trino.schema}/t" in contract.yaml


@pytest.mark.parametrize("make", [sodagen.suite, sodagen.contract])
def test_trino_tells_namesakes_in_two_catalogs_apart(trino, iceberg, make):
    trino.load(SALES)
    table, copy = trino.table, f"iceberg.{trino.table}"
    iceberg.execute(f"CREATE SCHEMA iceberg.{trino.schema}")
    iceberg.execute(f"CREATE TABLE {copy} AS SELECT * FROM hive.{table}")
    options = {"no_llm": True, "include_families": "volume", **trino.options}
    make(table, totals=[{"table": copy}], **options).save("hive.yml")
    make(copy, totals=[{"table": f"hive.{table}"}], **options).save("iceberg.yml")
    assert sodagen.run(["hive.yml", "iceberg.yml"], LAST, **trino.options).outcome == "pass"
    assert not make(copy, into="iceberg.yml", totals=[{"table": f"hive.{table}"}], **options).changes
    iceberg.execute(f"DELETE FROM {copy} WHERE day = DATE '{LAST}'")
    reports = sodagen.run(["hive.yml", "iceberg.yml"], LAST, **trino.options).reports
    in_hive, in_iceberg = sorted(reports, key=lambda report: report.file)
    assert [problem.name for problem in in_hive.problems] == ["Number of rows agrees with t"]
    assert {"The day has rows", "Number of rows agrees with t"} <= {one.name for one in in_iceberg.problems}


def test_an_option_in_a_url_is_never_passed_over(closed_port):
    for scheme in ("trino", "clickhouse", "mysql"):
        with pytest.raises(sodagen.InputError, match="has ssl, but takes only"):
            sodagen.plan("t", source=f"{scheme}://ann@127.0.0.1:{closed_port}/shop?ssl=true")
    from sodagen.sources.clickhouse import _parameters

    assert _parameters(f"clickhouse://127.0.0.1:{closed_port}?secure=true", Settings())["secure"]


def test_a_live_spark_session_and_a_dataframe(tmp_path, monkeypatch):
    from pyspark.sql.classic.dataframe import DataFrame
    from pyspark.sql.session import SparkSession

    for name, value in SPARK_ON_LOOPBACK.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("SPARK_CONNECT_MODE_ENABLED", raising=False)
    SALES.write_parquet(tmp_path / "sales.parquet")
    with SparkSession.builder.config(map=spark_settings(tmp_path)).getOrCreate() as session:
        frame = session.read.parquet(str(tmp_path / "sales.parquet"))
        assert isinstance(frame, DataFrame)
        frame.write.partitionBy("day").saveAsTable("sales")
        frame.limit(1).createTempView("data")
        from_frame, from_table = (
            sodagen.suite(frame, no_llm=True),
            sodagen.suite("sales", source=session, no_llm=True),
        )
        assert (
            "checks for data [period]" in from_frame.yaml and "checks for sales [period]" in from_table.yaml
        )
        for generated in (from_frame, from_table):
            assert find(generated.suite, "mean").warn == find(build(SALES), "mean").warn
        assert sorted(table.name for table in session.catalog.listTables()) == ["data", "sales"]
        assert session.table("data").count() == 1


def test_unreachable_spark_and_clickhouse(closed_port):
    for url in (f"sc://127.0.0.1:{closed_port}", f"clickhouse://ann:hunter2@127.0.0.1:{closed_port}/shop"):
        with pytest.raises(sodagen.ServiceError, match="Check the host"):
            sodagen.plan("t", source=url)


def test_clickhouses_own_types_and_no_contract(clickhouse):
    clickhouse.execute(
        "CREATE TABLE shop.t (at DateTime('Asia/Tokyo'), id UInt64, kind Enum8('a' = 1, 'b' = 2), "
        "city LowCardinality(String), "
        "token UUID, price Decimal(9, 2), gap Nullable(Float32), tags Array(String), v UInt8, n UInt8) "
        "ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY id",
        "INSERT INTO shop.t SELECT toDateTime('2025-05-01', 'UTC') + number * 1200, number + 1, "
        "number % 2 + 1, "
        "['Köln', 'Омск'][number % 2 + 1], toUUID(concat('00000000-0000-4000-8000-', "
        "leftPad(toString(number), 12, '0'))), "
        "10 + number % 37 / 4, nullIf(number % 5, 0), [], number % 7, number % 3 FROM numbers(60 * 72)",
    )
    clickhouse.table = "shop.t"
    suite = sodagen.suite("shop.t", no_llm=True, **clickhouse.options).suite
    assert suite.plan.periods[-1] == LAST and find(suite, "filled", "tags")
    assert find(suite, "values", "kind").metric.allowed == ("a", "b") and find(suite, "format", "token")
    assert clickhouse.alarms(suite, LAST) == {}
    with pytest.raises(sodagen.InputError, match="Soda 4 cannot read ClickHouse"):
        sodagen.contract("shop.t", **clickhouse.options)


def test_clickhouses_replaced_rows_do_not_count(clickhouse):
    clickhouse.load(SALES, "loaded")
    clickhouse.execute(
        "CREATE TABLE shop.t (day Date, id Int64, shop String, amount Float64, n MATERIALIZED id * 2) "
        "ENGINE = ReplacingMergeTree PARTITION BY day ORDER BY id "
        "SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0",
        "INSERT INTO shop.t SELECT * FROM shop.loaded",
    )
    sodagen.suite("shop.t", no_llm=True, **clickhouse.options).save("t.yml")
    clickhouse.execute(f"INSERT INTO shop.t SELECT * FROM shop.loaded WHERE day = '{LAST}'")
    (report,) = sodagen.run("t.yml", LAST, **clickhouse.options).reports
    assert report.problems == [] and report.rows == len(SALES.filter(pl.col("day") == LAST))
    assert not sodagen.suite("shop.t", into="t.yml", no_llm=True, **clickhouse.options).changes


@pytest.mark.parametrize("zone", ["UTC", "America/Lima"])
def test_clickhouses_limits_do_not_depend_on_the_sessions_zone(clickhouse, monkeypatch, orders, zone):
    """A user with readonly=1 gets the server's zone, as they cannot set another."""

    def limits(suite):
        return {c.id: (c.warn, c.fail) for c in suite.checks if c.topic in ("last_row", "midnight", "rows")}

    frame = orders.with_columns(pl.col(pl.Datetime).dt.replace_time_zone(zone))
    frame = changed(frame, "paid_at", pl.col("paid_at").dt.truncate("1d"), pl.col("order_id") % 9 == 0)
    monkeypatch.setattr(
        "sodagen.sources.clickhouse.SESSION",
        {"prefer_column_name_to_alias": 1, "session_timezone": "Asia/Tokyo"},
    )
    expected = limits(build(frame, timezone=zone))
    assert len(expected) == 3 and limits(clickhouse.generate(frame, timezone=zone)) == expected


def test_maxcompute_reads_only_by_partition_and_tells_of_a_wrong_key(maxcompute, closed_port):
    frame = daily(20, 30, amount=around(50, 5)).select("amount", ds=pl.col("day").dt.strftime("%Y%m%d"))
    maxcompute.load(frame, partition=("ds",))
    path = sodagen.suite("t", no_llm=True, **maxcompute.options).save("t.yml")
    reports = sodagen.run(path, [LAST, LAST + timedelta(1)], **maxcompute.options).reports
    assert [report.outcome for report in reports] == ["pass", "fail"]
    url = maxcompute.options["source"]
    for source, words in (
        (url.replace("tester", "stranger"), "refused the login"),
        (url.replace(maxcompute.host, f"127.0.0.1:{closed_port}"), "Cannot connect to MaxCompute"),
    ):
        with pytest.raises(sodagen.ServiceError, match=words) as raised:
            sodagen.plan("t", source=source, password="hunter2")
        assert "hunter2" not in str(raised.value)
