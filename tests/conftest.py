import os
import re
import socket
import sys
from contextlib import nullcontext
from pathlib import Path
from uuid import uuid4

import emulators
import hadoop
import hypothesis
import lakes
import mariadb as mariadbs
import maxcompute as maxcomputes
import odbc_client
import psycopg
import pytest
import sqlserver as sqlservers
import warehouses
from browsing import chromium
from engines import DuckDB, Postgres, sodas_for
from servers import llama_server, postgres_server, serve

from examples.make_orders import make_orders
from sodagen.cli.app import main
from sodagen.running.soda import Soda

# Each example generates a suite, so shrinking a failure would take many minutes.
hypothesis.settings.register_profile("quick", phases=["explicit", "generate"])
hypothesis.settings.load_profile("quick")
# These engines take seconds for each query, so they run what another test also shows only with
# TEST_EVERYTHING=1.
LEFT_OUT = (
    r"(are_tagged|on_each_engine|an_empty_period|rows_that_change|a_wide_table).*\[(spark|trino|bigquery)",
    r"(engine_explains|references_and_totals|tiny_and_huge|past_the_scan|unix_time).*\[(spark|bigquery)",
    r"a_copy_gives.*\[(spark|bigquery)",
    r"\[(spark|trino|bigquery)-(text with time|month first|parts|UTC-1|Pacific/Pago)",
    r"^(?!.*(compare_and_backtest|metadata_and|missing_driver|compute_the_same|one_table_gives)).*\[hive",
    r"(a_copy_gives|are_tagged|an_empty_period|rows_that_change|past_the_scan|tiny_and_huge).*\[sqlserver",
    r"\[sqlserver-(text with time|month first|parts|UTC-1|Pacific/Pago|timestamp)",
    r"\[spark-(text|timestamp|integer|month)|entities\[spark|same_values\[bigquery",
    r"(like_hours|finds_the_rows|reads_them_as|clocks_change|like_an_alias).*\[(spark|trino|iceberg)",
    r"(fields_of_json|weeks_and_months).*\[spark|(a_copy_gives|unix_time).*\[trino|\[trino-month",
    r"old_partitions.*\[(iceberg_s3|iceberg-parts|trino-text)|trino.*catalog.*\[contract",
)


def pytest_configure(config):
    """The workers share the cores, as the processes of `--jobs` do."""
    if workers := config.getoption("numprocesses"):
        os.environ.setdefault("POLARS_MAX_THREADS", str(max(1, os.cpu_count() // workers)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    if not os.environ.get("TEST_EVERYTHING"):
        items[:] = [item for item in items if not re.search("|".join(LEFT_OUT), item.name)]
    items[:] = [item for item in items if not re.search(r"fields_of_json.*\[(hive|sqlserver)", item.name)]
    for item in items:
        starts_a_server = {"browse", "postgres_connection"} & set(item.fixturenames)
        if starts_a_server and not item.get_closest_marker("airflow"):
            item.add_marker(pytest.mark.slow)
        if item.get_closest_marker("warehouse"):
            item.add_marker(
                pytest.mark.xdist_group(
                    "trino"
                    if re.search("trino|athena|iceberg(?!_)|mariadb|_s3|_files|zetasql|streams", item.nodeid)
                    else "others"
                )
            )


@pytest.fixture(scope="session")
def closed_port():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session", autouse=True)
def own_settings(closed_port, tmp_path_factory):
    """No test reads the user's settings, or reaches a server that it did not start."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name
            for name in os.environ
            if name.startswith(("SODAGEN_", "OLLAMA_", "PG", "AWS_", "GOOGLE_", "DBT_"))
        ]:
            patch.delenv(name)
        patch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed_port}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed_port}")
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, os.devnull)
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SODAGEN_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def sodas():
    with sodas_for("duckdb") as both:
        yield both


@pytest.fixture(autouse=True)
def shared_sodas(request, sodas, monkeypatch):
    """Starting Soda takes longer than a scan, so most tests' runs share one process of each."""

    def soda(version, settings, packages):
        return Soda(version, settings, packages) if packages else nullcontext(sodas[version])

    if not {mark.name for mark in request.node.iter_markers()} - {"parametrize", "usefixtures", "slow"}:
        monkeypatch.setattr("sodagen.running.checking.Soda", soda)


@pytest.fixture(scope="session")
def postgres_connection():
    with postgres_server() as connection:
        yield connection


@pytest.fixture
def duck(sodas, tmp_path):
    return DuckDB(sodas, tmp_path)


@pytest.fixture
def postgres(sodas, postgres_connection):
    return Postgres(sodas, postgres_connection)


@pytest.fixture(params=warehouses.named("duck", "postgres"))
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def trino_server():
    with warehouses.trino_server() as server, sodas_for("trino") as server.sodas:
        yield server


@pytest.fixture(scope="session")
def spark_server():
    with warehouses.spark_server() as server, sodas_for("spark") as server.sodas:
        yield server


@pytest.fixture(scope="session")
def clickhouse_sodas():
    with sodas_for("clickhouse") as sodas:
        yield sodas


@pytest.fixture
def trino(trino_server, tmp_path):
    return warehouses.Trino(trino_server, tmp_path, "hive")


@pytest.fixture
def iceberg(trino_server, tmp_path):
    return warehouses.Trino(trino_server, tmp_path, "iceberg")


@pytest.fixture
def spark(spark_server, tmp_path):
    return warehouses.Spark(spark_server, tmp_path)


@pytest.fixture
def clickhouse(clickhouse_sodas, tmp_path):
    return warehouses.ClickHouse(clickhouse_sodas, tmp_path)


@pytest.fixture(scope="session")
def old_clickhouse_port():
    with warehouses.old_clickhouse_server() as port:
        yield port


@pytest.fixture
def old_clickhouse(clickhouse_sodas, tmp_path, old_clickhouse_port):
    return warehouses.OldClickHouse(clickhouse_sodas, tmp_path, old_clickhouse_port)


@pytest.fixture(scope="session")
def mariadb_server():
    with mariadbs.mariadb_server() as connection, sodas_for("mysql") as sodas:
        yield sodas, connection


@pytest.fixture
def mariadb(mariadb_server):
    return mariadbs.MariaDB(*mariadb_server)


@pytest.fixture(scope="session")
def sqlserver_server():
    with sqlservers.sqlserver_server() as server:
        yield server


@pytest.fixture
def sqlserver(sqlserver_server, monkeypatch):
    monkeypatch.setattr("sodagen.sources.sqlserver.pyodbc", odbc_client)
    return sqlservers.SQLServer(sqlserver_server)


@pytest.fixture(scope="session")
def thrift_port():
    with hadoop.thrift_server() as port:
        yield port


@pytest.fixture(scope="session")
def hive_sodas():
    with sodas_for("hive") as sodas:
        yield sodas


@pytest.fixture
def hive(thrift_port, hive_sodas, tmp_path):
    return hadoop.Hive(thrift_port, hive_sodas, tmp_path, "hive")


@pytest.fixture
def impala(thrift_port, tmp_path):
    with sodas_for("impala", "hive") as sodas:
        yield hadoop.Hive(thrift_port, sodas, tmp_path, "impala")


@pytest.fixture
def maxcompute(thrift_port, tmp_path):
    with sodas_for("maxcompute") as sodas:
        yield (engine := maxcomputes.MaxCompute(thrift_port, sodas, tmp_path))
    engine.server.stop()
    engine.spark.close()


@pytest.fixture
def athena(trino_server, tmp_path, monkeypatch):
    front = hadoop.athena_front(trino_server.http)
    for name, value in {
        "ENDPOINT_URL": front.url,
        "ACCESS_KEY_ID": hadoop.KEY,
        "SECRET_ACCESS_KEY": "-",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with sodas_for("athena") as sodas:
        yield hadoop.Athena(trino_server, sodas, tmp_path)
    front.stop()


@pytest.fixture(scope="session")
def snowflake_server():
    with emulators.snowflake_server() as server, sodas_for("snowflake") as server.sodas:
        yield server


@pytest.fixture
def snowflake(snowflake_server, tmp_path):
    engine = emulators.Snowflake(snowflake_server, tmp_path)
    with engine.connection:
        yield engine


@pytest.fixture(scope="session")
def bigquery_server():
    with emulators.bigquery_server() as server, sodas_for("bigquery") as server.sodas:
        yield server


@pytest.fixture
def bigquery(bigquery_server):
    return emulators.BigQuery(bigquery_server)


@pytest.fixture(scope="session")
def s3_server():
    with lakes.s3_server() as server:
        yield server


def lake_fixture(kind, on_s3):
    @pytest.fixture
    def lake(request, sodas, tmp_path):
        engine = kind(sodas, tmp_path, request.getfixturevalue("s3_server") if on_s3 else None)
        with engine.opened:
            yield engine

    return lake


delta_files, iceberg_files = (lake_fixture(kind, False) for kind in (lakes.Delta, lakes.Iceberg))
delta_s3, iceberg_s3, parquet_s3 = (
    lake_fixture(kind, True) for kind in (lakes.Delta, lakes.Iceberg, lakes.Parquet)
)
DIALECTS = (
    "duck",
    "postgres",
    "mariadb",
    "trino",
    "spark",
    "clickhouse",
    "old_clickhouse",
    "snowflake",
    "bigquery",
    "sqlserver",
    "hive",
)


@pytest.fixture(params=warehouses.named(*DIALECTS))
def any_engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(
    params=warehouses.named(
        *DIALECTS,
        "impala",
        "maxcompute",
        "athena",
        "delta_files",
        "delta_s3",
        "iceberg_files",
        "iceberg_s3",
        "parquet_s3",
    )
)
def any_source(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def some_engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def real_model():
    with llama_server() as url:
        yield url


@pytest.fixture
def http():
    """Starts servers on loopback that answer with a function of the request."""
    servers = []

    def start(answer):
        servers.append(serve(answer))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def cli(monkeypatch, capfd):
    """Runs a command, and gives its exit code, standard output and standard error."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["sodagen", *map(str, words)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capfd.readouterr()

    return run


@pytest.fixture
def postgres_store(postgres_connection, monkeypatch):
    """The URL of an empty database, apart from the one that is checked."""
    name = f"store_{uuid4().hex[:8]}"
    with psycopg.connect(**postgres_connection, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    monkeypatch.setenv("SODAGEN_STORE_PASSWORD", postgres_connection["password"])
    return "postgresql://{user}@{host}:{port}/".format(**postgres_connection) + name


@pytest.fixture
def browse():
    """Opens a file in Chromium, offline. The page must ask for nothing else, and raise no error."""
    problems = []
    with chromium() as browser:

        def open_page(path):
            page, address = browser.new_context(offline=True).new_page(), Path(path).resolve().as_uri()
            page.on("pageerror", problems.append)
            page.on("request", lambda request: request.url == address or problems.append(request.url))
            page.goto(address)
            return page

        yield open_page
    assert not problems


@pytest.fixture(scope="session")
def orders():
    return make_orders()
