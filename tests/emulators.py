"""Snowflake and BigQuery cannot be had, so these are fakesnow and bqemulator, both DuckDB underneath.

The drivers and both Sodas are real. The scripts that start the emulators make up for what these lack.
"""

import io
import json
import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import polars as pl
import pytest
from engines import POSTGRES_TYPES, Engine, type_name
from servers import PASSWORD, free_port, serve, serving

SNOWFLAKE_TYPES = POSTGRES_TYPES | {
    pl.Float64: "float",
    pl.Float32: "float",
    pl.Binary: "binary",
    pl.List: "array",
}
BIGQUERY_TYPES = {
    **{
        pl.Int32: "INTEGER",
        pl.Int64: "INTEGER",
        pl.Float32: "FLOAT",
        pl.Float64: "FLOAT",
        pl.Decimal: "NUMERIC",
    },
    **{pl.String: "STRING", pl.Boolean: "BOOLEAN", pl.Binary: "BYTES"},
    **{pl.Date: "DATE", pl.Datetime: "DATETIME", pl.Time: "TIME"},
}


def python_of(name):
    if not (folder := os.environ.get("TEST_EMULATORS")):
        pytest.skip("TEST_EMULATORS is not set; .ci/emulators installs them")
    if Path("/proc/net/route").read_text().count("\n") > 1 or "eth0" in dict(socket.if_nameindex()).values():
        pytest.skip("Cloud clients probe metadata addresses, so run these tests under .ci/offline")
    return f"{folder}/{name}/bin/python"


def private_key(passphrase=None):
    encrypted = ["-aes128", "-pass", f"pass:{passphrase}"] if passphrase else []
    return subprocess.run(
        ["openssl", "genpkey", "-algorithm", "RSA", *encrypted], check=True, capture_output=True, text=True
    ).stdout


@contextmanager
def snowflake_server():
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        with serving(
            [python_of("snowflake"), Path(__file__).with_name("fake_snowflake.py"), str(port), PASSWORD],
            port,
            folder,
        ):
            yield SimpleNamespace(port=port, logins=Path(folder, "logins"))


class Snowflake(Engine):
    def __init__(self, server, folder):
        from snowflake.connector import connect

        super().__init__(server.sodas)
        self.server, self.folder, self.schema = server, folder, f"S{uuid4().hex[:8].upper()}"
        self.url = f"snowflake://ann@acme/SHOP/{self.schema}?host=127.0.0.1&port={server.port}&protocol=http"
        self.options = {"source": self.url, "password": PASSWORD}
        self.connection = connect(
            **{
                "user": "loader",
                "password": PASSWORD,
                "account": "acme",
                "database": "SHOP",
                "schema": self.schema,
            },
            **{
                "host": "127.0.0.1",
                "port": server.port,
                "protocol": "http",
                "platform_detection_timeout_seconds": 0.0,
            },
        )

    def execute(self, statement):
        return self.connection.cursor().execute(statement).fetchall()

    def load(self, frame, name="t", partition=()):
        self.table = f"{self.schema}.{name}"
        frame.write_parquet(path := self.folder / f"{uuid4().hex}.parquet")
        columns = ", ".join(
            '"{}" {}'.format(
                own.replace('"', '""'),
                type_name(dtype, SNOWFLAKE_TYPES).replace("timestamp with time zone", "timestamp_tz"),
            )
            for own, dtype in frame.schema.items()
        )
        self.execute(f'CREATE OR REPLACE TABLE "{name}" ({columns})')
        self.execute(f"""INSERT INTO "{name}" SELECT * FROM read_parquet('{path}')""")


@contextmanager
def bigquery_server():
    """With default credentials that are real in all but the server that gives their tokens."""
    python, port = python_of("bigquery"), free_port()
    tokens = serve(lambda request: {"access_token": "token", "expires_in": 3600})
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        account = {"type": "service_account", "project_id": "acme", "client_email": "ann@example.org"}
        account |= {"private_key": private_key(), "token_uri": f"{tokens.url}/token"}
        Path(folder, "account.json").write_text(json.dumps(account))
        patch.setenv("GOOGLE_APPLICATION_CREDENTIALS", f"{folder}/account.json")
        patch.setenv("BIGQUERY_EMULATOR_HOST", f"http://127.0.0.1:{port}")
        patch.setenv("NO_GCE_CHECK", "true")
        with serving(
            [python, Path(__file__).with_name("fake_bigquery.py"), str(port)], port, folder, HOME=folder
        ):
            yield SimpleNamespace(port=port, folder=Path(folder))
    tokens.stop()


def schema_field(name, dtype):
    from google.cloud.bigquery import SchemaField

    if isinstance(dtype, pl.Struct):
        return SchemaField(name, "RECORD", fields=[schema_field(one.name, one.dtype) for one in dtype.fields])
    if isinstance(dtype, pl.List):
        return SchemaField(name, "INTEGER", "REPEATED")
    kind = "TIMESTAMP" if getattr(dtype, "time_zone", None) else BIGQUERY_TYPES[dtype.base_type()]
    return SchemaField(name, kind)


class BigQuery(Engine):
    def __init__(self, server):
        from google.cloud import bigquery

        super().__init__(server.sodas)
        self.server, self.schema, self.client = server, f"s{uuid4().hex[:8]}", bigquery.Client("acme")
        self.options = {"source": f"bigquery://acme/{self.schema}"}
        self.client.create_dataset(self.schema)

    def execute(self, statement):
        return [row.values() for row in self.client.query(statement).result()]

    def load(self, frame, name="t", partition=()):
        from google.cloud import bigquery

        self.table = f"{self.schema}.{name}"
        table = bigquery.Table(
            f"acme.{self.table}", [schema_field(*column) for column in frame.schema.items()]
        )
        if partition:
            table.time_partitioning, table.require_partition_filter = (
                bigquery.TimePartitioning(field=partition[0]),
                True,
            )
        self.client.delete_table(table, not_found_ok=True)
        self.client.create_table(table)
        frame.write_parquet(rows := io.BytesIO())
        config = bigquery.LoadJobConfig(source_format="PARQUET")
        self.client.load_table_from_file(rows, table, rewind=True, job_config=config).result()
