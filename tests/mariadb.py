"""Real MariaDB, started by the tests on loopback."""

import getpass
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import polars as pl
import pytest
from engines import POSTGRES_TYPES, Engine
from servers import PASSWORD, free_port, serving

TYPES = POSTGRES_TYPES | {pl.Float32: "float", pl.Datetime: "datetime(6)", pl.Binary: "blob", pl.List: "json"}
ZONES = ("Europe/Berlin", "Asia/Tokyo", "America/New_York", "Pacific/Kiritimati", "Pacific/Pago_Pago")


@contextmanager
def mariadb_server():
    if not (program := shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("MariaDB is not installed")
    with tempfile.TemporaryDirectory() as folder:
        port, common = (
            free_port(),
            ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"],
        )
        subprocess.run(["mariadb-install-db", *common, "--skip-test-db"], check=True, capture_output=True)
        script = [
            f"CREATE USER tester@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';",
            "GRANT ALL ON *.* TO tester@'127.0.0.1' WITH GRANT OPTION;",
        ]
        Path(folder, "init.sql").write_text("\n".join(script))
        options = (
            f"--bind-address=127.0.0.1 --port={port} --socket={folder}/socket --init-file={folder}/init.sql "
        )
        # The usual collation, which ignores case, and a zone of its own.
        options += (
            "--character-set-server=utf8mb4 --default-time-zone=-07:00 --innodb-flush-log-at-trx-commit=0"
        )
        with serving([program, *common, *options.split(), "--skip-name-resolve"], port, folder):
            connection = {"host": "127.0.0.1", "port": port, "user": "tester", "password": PASSWORD}
            _load_zones(connection)
            yield connection


def _load_zones(connection):
    """With the changes of the clocks in the years that the tests use."""
    import pymysql

    hours = pl.datetime_range(
        datetime(2024, 1, 1), datetime(datetime.now().year + 2, 1, 1), "1h", time_zone="UTC", eager=True
    )
    with (
        pymysql.connect(**connection, database="mysql", autocommit=True) as server,
        server.cursor() as cursor,
    ):
        for id_, zone in enumerate(ZONES, 1):
            local = hours.dt.convert_time_zone(zone)
            offsets = (local.dt.base_utc_offset() + local.dt.dst_offset()).dt.total_seconds()
            cursor.execute("INSERT INTO time_zone VALUES (%s, 'N')", (id_,))
            cursor.execute("INSERT INTO time_zone_name VALUES (%s, %s)", (zone, id_))
            changes = pl.DataFrame({"at": hours.dt.epoch("s"), "offset": offsets}).filter(
                offsets.diff().fill_null(1) != 0
            )
            for kind, (at, offset) in enumerate(changes.rows()):
                cursor.execute(
                    "INSERT INTO time_zone_transition_type VALUES (%s, %s, %s, 0, '')", (id_, kind, offset)
                )
                cursor.execute("INSERT INTO time_zone_transition VALUES (%s, %s, %s)", (id_, at, kind))


class MariaDB(Engine):
    def __init__(self, sodas, connection):
        super().__init__(sodas)
        self.connection, self.schema = connection, "mysql"
        self.execute(f"CREATE DATABASE {(name := f's{uuid4().hex[:8]}')}")
        self.schema = name
        url = "mysql://{user}@{host}:{port}/".format(**connection) + name
        self.options = {"source": url, "password": connection["password"]}

    def execute(self, statement, rows=None):
        import pymysql

        session = "SET time_zone = '+00:00', sql_mode = ''"
        with (
            pymysql.connect(
                **self.connection, database=self.schema, autocommit=True, init_command=session
            ) as server,
            server.cursor() as cursor,
        ):
            cursor.execute(statement) if rows is None else cursor.executemany(statement, rows)
            return cursor.fetchall()

    def load(self, frame, name="t", partition=()):
        def type_of(dtype):
            if dtype == pl.Decimal(38, 0):
                return "decimal(38, 0)"
            return "timestamp(6) NULL" if getattr(dtype, "time_zone", None) else TYPES[dtype.base_type()]

        self.table = f"{self.schema}.{name}"
        columns = ", ".join(
            f"`{own.replace('`', '``')}` {type_of(dtype)}" for own, dtype in frame.schema.items()
        )
        self.execute(f"CREATE OR REPLACE TABLE `{name}` ({columns})")
        frame = frame.with_columns(
            pl.when(pl.col(pl.Float64).is_finite()).then(pl.col(pl.Float64))
        )  # it has no NaN
        self.execute(f"INSERT INTO `{name}` VALUES ({', '.join(['%s'] * frame.width)})", frame.rows())
