"""Real Trino, Spark and ClickHouse (as chDB), each started by the tests on loopback."""

import base64
import hashlib
import hmac
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import httpx
import polars as pl
import pytest
from engines import POSTGRES_TYPES, Engine, type_name
from servers import PASSWORD, free_port, serving
from uv import find_uv_bin

JWT_KEY = b"0123456789abcdef" * 4
TRINO_GRANTS = {
    "tables": [
        {"catalog": "guarded", "table": ".*[$].*", "privileges": []},
        {"privileges": ["SELECT", "INSERT", "DELETE", "OWNERSHIP", "GRANT_SELECT"]},
    ]
}
TRINO_TYPES = POSTGRES_TYPES | {pl.Float64: "double", pl.String: "varchar", pl.Decimal: "decimal(18, 2)"}


def named(*fixtures):
    """Each with the mark of what it needs."""
    marks = {
        "duck": (),
        "postgres": pytest.mark.slow,
        **dict.fromkeys(("snowflake", "bigquery"), pytest.mark.emulated),
    }
    return [pytest.param(name, marks=marks.get(name, pytest.mark.warehouse)) for name in fixtures]


@contextmanager
def java_server(command, folder, is_ready, **environment):
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=os.environ | environment) as server,
    ):
        try:
            for _ in range(1200):
                assert server.poll() is None, (folder / "log").read_text()[-3000:]
                with suppress(OSError, httpx.HTTPError, ValueError):
                    if is_ready():
                        break
                time.sleep(0.2)
            yield
        finally:
            server.kill()


def jwt(subject, key=JWT_KEY):
    def encoded(part):
        return base64.urlsafe_b64encode(
            part if isinstance(part, bytes) else json.dumps(part).encode()
        ).rstrip(b"=")

    signed = encoded({"alg": "HS256", "typ": "JWT"}) + b"." + encoded({"sub": subject})
    return (signed + b"." + encoded(hmac.digest(key, signed, "sha256"))).decode()


@contextmanager
def trino_server():
    if not (home := os.environ.get("TEST_TRINO_HOME")):
        pytest.skip("TEST_TRINO_HOME is not set; .ci/trino fetches the server")
    with tempfile.TemporaryDirectory() as name:
        folder, http, https = Path(name), free_port(), free_port()
        for part in ("catalog", "plugin", "hive", "iceberg", "etc"):
            (folder / part).mkdir()
        for plugin in ("hive", "iceberg", "password-authenticators"):
            (folder / "plugin" / plugin).symlink_to(Path(home, "plugin", plugin))
        certificate = (
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(
            ["openssl", *certificate.split(), "-keyout", "key", "-out", "ca.pem"],
            cwd=folder,
            check=True,
            capture_output=True,
        )
        salt = bytes(16)
        digest = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), salt, 1000)
        hive = (
            f"connector.name=hive hive.metastore=file hive.metastore.catalog.dir=file://{folder}/hive "
            "hive.security=allow-all "
        )
        hive += "hive.max-partitions-per-writers=2000 hive.timestamp-precision=MICROSECONDS "
        hive += "hive.collect-column-statistics-on-write=false"
        files = {
            "tls.pem": (folder / "key").read_text() + (folder / "ca.pem").read_text(),
            "passwords": f"ann:1000:{salt.hex()}:{digest.hex()}",
            "rules.json": json.dumps(TRINO_GRANTS),
            "jwt.key": base64.b64encode(JWT_KEY).decode(),
        }
        properties = {
            "etc/password-authenticator": "password-authenticator.name=file file.password-file=passwords",
            "catalog/hive": hive,
            # The same tables, for those who must name their partitions.
            "catalog/strict": f"{hive} hive.query-partition-filter-required=true",
            # And for those who may read no table of metadata.
            "catalog/guarded": hive,
            "catalog/awsdatacatalog": hive,
            # The server's own rules: those of a Hive catalog give `t$partitions` the grants of `t`.
            "etc/access-control": "access-control.name=file security.config-file=rules.json",
            "catalog/iceberg": "connector.name=iceberg iceberg.catalog.type=TESTING_FILE_METASTORE "
            f"hive.metastore.catalog.dir=file://{folder}/iceberg iceberg.max-partitions-per-writer=2000",
            "config": "node.environment=test node.bind-ip=127.0.0.1 node.internal-address=127.0.0.1 "
            f"http-server.http.port={http} discovery.uri=http://127.0.0.1:{http} web-ui.enabled=false "
            f"plugin.dir={folder}/plugin catalog.config-dir={folder}/catalog query.max-history=5000 "
            f"http-server.https.enabled=true http-server.https.port={https} "
            "http-server.https.keystore.path=tls.pem "
            "http-server.authentication.type=PASSWORD,JWT http-server.authentication.jwt.key-file=jwt.key "
            "http-server.authentication.allow-insecure-over-http=true "
            "internal-communication.shared-secret=test",
        }
        files |= {f"{name}.properties": "\n".join(text.split()) for name, text in properties.items()}
        for name, text in files.items():
            (folder / name).write_text(text)
        options = (
            "-Xmx5G -XX:+UseG1GC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512M -Duser.timezone=UTC "
        )
        options += "-Djdk.attach.allowAttachSelf=true -Dcom.amazonaws.sdk.disableEc2Metadata=true "
        options += "-Dconfig=config.properties"
        command = ["java", *options.split(), "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]

        def is_ready():
            # It takes queries a moment before it has found its own node to run them on.
            with httpx.Client(base_url=f"http://127.0.0.1:{http}/v1", trust_env=False) as client:
                if client.get("info").json()["starting"]:
                    return False
                query, user = "SELECT count(*) FROM system.runtime.nodes", {"X-Trino-User": "ann"}
                reply = client.post("statement", content=query, headers=user).json()
                while "nextUri" in reply:
                    reply = client.get(reply["nextUri"], headers=user).json()
                return "error" not in reply

        with java_server(command, folder, is_ready, AWS_EC2_METADATA_DISABLED="true"):
            yield SimpleNamespace(http=http, https=https, certificate=folder / "ca.pem")


class Trino(Engine):
    def __init__(self, server, folder, catalog):
        super().__init__(server.sodas)
        self.server, self.folder, self.catalog, self.schema = server, folder, catalog, f"s{uuid4().hex[:8]}"
        self.options = {"source": f"trino://ann@127.0.0.1:{server.http}/{catalog}"}
        for name in {"hive", catalog}:
            self.execute(f"CREATE SCHEMA {name}.{self.schema}")

    def cursor(self):
        from trino.dbapi import connect

        return connect(
            host="127.0.0.1",
            port=self.server.http,
            user="loader",
            catalog=self.catalog,
            schema=self.schema,
            timezone="UTC",
        ).cursor()

    def execute(self, statement):
        return self.cursor().execute(statement).fetchall()

    def load(self, frame, name="t", partition=()):
        self.table, files = f"{self.schema}.{name}", self.folder / uuid4().hex
        files.mkdir()
        zoned = [column for column, dtype in frame.schema.items() if getattr(dtype, "time_zone", None)]
        frame = frame.with_columns(pl.col(column).dt.replace_time_zone(None) for column in zoned)
        frame.write_parquet(files / "rows.parquet", compression="snappy")
        columns = ", ".join(
            f'"{column}" {type_name(dtype, TRINO_TYPES).replace("timestamp", "timestamp(6)")}'
            for column, dtype in frame.schema.items()
        )
        self.execute(f"DROP TABLE IF EXISTS {name}")
        copied = partition or self.catalog != "hive"
        external = f"hive.{self.schema}.{f'files_{files.name}' if copied else name}"
        self.execute(
            f"CREATE TABLE {external} ({columns}) WITH (format = 'PARQUET', "
            f"external_location = '{files.as_uri()}')"
        )
        if copied:
            ordered = [
                *(c for c in frame.columns if c not in partition),
                *(c for c in partition if c in frame),
            ]
            values = ", ".join(
                f"with_timezone({c}, 'UTC') AS {c}" if c in zoned else f'"{c}"' for c in ordered
            )
            key = "partitioned_by" if self.catalog == "hive" else "partitioning"
            self.execute(
                f"CREATE TABLE {name} WITH (format = 'PARQUET', "
                f"{key} = ARRAY{list(partition)}) AS SELECT {values} FROM {external}"
            )

    def finished_queries(self):
        """Trino's own statistics for the queries that named this engine's schema."""
        url = f"http://127.0.0.1:{self.server.http}/v1/query"
        queries = httpx.get(url, headers={"X-Trino-User": "loader"}, trust_env=False, timeout=60).json()
        return {q["queryId"]: q for q in queries if q["session"]["user"] == "ann"}

    @contextmanager
    def reading(self):
        """Gives a list, which then gets the number of rows that were read from tables."""
        before, read = self.finished_queries(), []
        yield read
        new = [query for key, query in self.finished_queries().items() if key not in before]
        data = [
            query
            for query in new
            if not re.search(r"information_schema|\$partitions|SHOW |LIMIT", query["query"])
        ]
        read.append(sum(query["queryStats"]["rawInputPositions"] for query in data))


@contextmanager
def spark_server():
    pyspark = pytest.importorskip("pyspark")
    with tempfile.TemporaryDirectory() as name:
        port, ui = free_port(), free_port()
        settings = {
            **spark_settings(name),
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": port,
            "spark.ui.enabled": "true",  # for its statistics
            "spark.ui.port": ui,
            "spark.driver.memory": "3g",
        }
        home = Path(pyspark.__file__).parent
        command = [
            home / "bin" / "spark-submit",
            *(f"--conf={key}={value}" for key, value in settings.items()),
        ]
        command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]

        def is_ready():
            return socket.create_connection(("127.0.0.1", port)).close() is None

        with java_server(command, Path(name), is_ready, SPARK_HOME=str(home), **SPARK_ON_LOOPBACK):
            from pyspark.sql.connect.session import SparkSession

            url = f"sc://127.0.0.1:{port}"
            session = SparkSession(url)
            yield SimpleNamespace(url=url, session=session, ui=f"http://127.0.0.1:{ui}/api/v1/applications")
            session.stop()


SPARK_ON_LOOPBACK = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}


def spark_settings(folder):
    return {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        # On tables this small, Spark spends its time compiling and scheduling.
        "spark.sql.shuffle.partitions": 1,
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.files.openCostInBytes": 1,
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        # Soda's session would go on reading the files of a table that a test has replaced.
        "spark.sql.filesourceTableRelationCacheSize": 0,
        "spark.sql.warehouse.dir": f"{folder}/warehouse",
        "spark.sql.sources.parallelPartitionDiscovery.threshold": 5000,
        # A zone of its own, so that nothing passes only because the session is on UTC.
        "spark.sql.session.timeZone": "America/Phoenix",
    }


class Spark(Engine):
    def __init__(self, server, folder):
        super().__init__(server.sodas)
        self.server, self.folder, self.schema = server, folder, f"s{uuid4().hex[:8]}"
        self.options = {"source": server.url}
        self.execute(f"CREATE DATABASE {self.schema}")

    def execute(self, statement):
        return self.server.session.sql(statement).collect()

    def load(self, frame, name="t", partition=()):
        self.table, path = f"{self.schema}.{name}", self.folder / f"{uuid4().hex}.parquet"
        frame.write_parquet(path)
        by = f"PARTITIONED BY ({', '.join(partition)})" if partition else ""
        self.execute(f"DROP TABLE IF EXISTS {self.table}")
        self.execute(f"CREATE TABLE {self.table} USING parquet {by} AS SELECT * FROM parquet.`{path}`")

    def api(self, path):
        (application,) = httpx.get(self.server.ui, trust_env=False).json()
        return httpx.get(f"{self.server.ui}/{application['id']}/{path}", trust_env=False, timeout=60).json()

    @contextmanager
    def reading(self):
        def total():
            while self.api("jobs?status=running"):
                time.sleep(0.2)
            time.sleep(1)  # the statistics trail the jobs
            return {stage["stageId"]: stage["inputRecords"] for stage in self.api("stages")}

        before, read = total(), []
        yield read
        read.append(sum(rows for stage, rows in total().items() if stage not in before))


class ClickHouse(Engine):
    """One process at a time can have a chDB folder open, so each use opens and closes it."""

    nullable = "'auto'"

    def __init__(self, sodas, folder):
        super().__init__(sodas)
        self.folder, self.schema = folder, "shop"
        self.options = {"source": f"chdb://{folder / 'chdb'}"}
        self.execute("CREATE DATABASE shop")

    @contextmanager
    def session(self):
        from chdb.session import Session

        with Session(str(self.folder / "chdb")) as session:
            yield session

    def execute(self, *statements):
        with self.session() as session:
            for statement in statements:
                session.query(statement)

    def load(self, frame, name="t", partition=()):
        self.table, path = f"shop.{name}", self.folder / "rows.parquet"
        frame.write_parquet(path)
        by = f"PARTITION BY ({', '.join(partition)})" if partition else ""
        self.execute(
            f"DROP TABLE IF EXISTS {self.table}",
            f"SET schema_inference_make_columns_nullable = {self.nullable}, "
            "max_partitions_per_insert_block = 0, "
            "schema_inference_use_cache_for_file = 0, session_timezone = 'UTC'",
            f"CREATE TABLE {self.table} ENGINE = MergeTree {by} ORDER BY tuple() SETTINGS "
            "allow_nullable_key = 1 "
            f"AS SELECT * FROM file('{path}')",
        )

    def rows_read(self, statements):
        with self.session() as session:
            session.query("SET prefer_column_name_to_alias = 1")
            return sum(session.query(statement, "CSV").storage_rows_read() for statement in statements)


@contextmanager
def old_clickhouse_server():
    with tempfile.TemporaryDirectory() as folder:
        uv, python, port = find_uv_bin(), f"{folder}/env/bin/python", free_port()
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, f"{folder}/env"], check=True)
        subprocess.run([uv, "pip", "install", "-q", "--python", python, "chdb==3.3.0"], check=True)
        with serving(
            [python, Path(__file__).with_name("old_clickhouse.py"), str(port), PASSWORD], port, folder
        ):
            yield port


class OldClickHouse(ClickHouse):
    nullable = 1

    def __init__(self, sodas, folder, port):
        self.sodas, self.folder, self.schema, self.port = sodas, folder, "shop", port
        self.options = {"source": f"clickhouse://ann@127.0.0.1:{port}", "password": PASSWORD}
        self.execute("DROP DATABASE IF EXISTS shop", "CREATE DATABASE shop")

    def execute(self, *statements):
        for statement in statements:
            reply = httpx.post(
                f"http://127.0.0.1:{self.port}", content=statement, auth=("ann", PASSWORD), trust_env=False
            )
            assert reply.is_success, reply.text
