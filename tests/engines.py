"""Loads a frame into a real engine, generates checks from it, and runs them in both real Sodas."""

from uuid import uuid4

import polars as pl
import psycopg
from psycopg.sql import SQL, Identifier

import sodagen
from sodagen.monitor.soda import SodaFile
from sodagen.output.contract import print_contract
from sodagen.output.sodacl import print_sodacl

POSTGRES_TYPES = {
    pl.Int32: "integer",
    pl.Int64: "bigint",
    pl.Float32: "real",
    pl.Float64: "double precision",
    pl.Boolean: "boolean",
    pl.String: "text",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Decimal: "numeric(18, 2)",
    pl.Binary: "bytea",
    pl.List: "bigint[]",
}


class Engine:
    def __init__(self, sodas):
        self.sodas = sodas

    def generate(self, frame, name="t", **options):
        self.load(frame, name)
        return sodagen.suite(self.table, no_llm=True, **self.options, **options).suite

    def scans(self, suite, period):
        """Each Soda's results by name, once it is plain that neither met an error."""
        found = []
        for version, soda, text in zip(
            (3, 4), self.sodas, (print_sodacl(suite), print_contract(suite)), strict=True
        ):
            scan = soda.scan(SodaFile.parse(text), self.data(version), period)
            assert not scan.errors, f"Soda {version}: {scan.errors}\n{text}"
            assert len(scan.results) == len(suite.checks) + 1
            found.append({result.name: result for result in scan.results})
        return found

    def alarms(self, suite, period):
        """What did not pass, on which both Sodas must agree."""
        three, four = (
            {name: r.outcome for name, r in scan.items() if r.outcome != "pass"}
            for scan in self.scans(suite, period)
        )
        assert three == four, (three, four)
        return three


class DuckDB(Engine):
    def __init__(self, sodas, folder):
        super().__init__(sodas)
        self.table = folder / "rows.parquet"

    def load(self, frame, name="t"):
        self.options = {"dataset": name}
        frame.write_parquet(self.table)

    def data(self, version):
        return {"parquet": [["main", self.options["dataset"], str(self.table)]]}


class Postgres(Engine):
    def __init__(self, sodas, connection):
        super().__init__(sodas)
        self.connection, self.schema = connection, f"s{uuid4().hex[:8]}"
        url = "postgresql://{user}@{host}:{port}/{dbname}".format(**connection)
        self.options = {"source": url, "password": connection["password"]}
        self.execute(f"CREATE SCHEMA {self.schema}")

    def connect(self):
        return psycopg.connect(**self.connection, options=f"-c search_path={self.schema}")

    def execute(self, statement):
        with self.connect() as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def load(self, frame, name="t"):
        self.table = f"{self.schema}.{name}"
        columns = (
            SQL("{} {}").format(
                Identifier(column),
                SQL(POSTGRES_TYPES[dtype.base_type()] + "tz" * bool(getattr(dtype, "time_zone", None))),
            )
            for column, dtype in frame.schema.items()
        )
        with self.connect() as connection:
            connection.execute(
                SQL("DROP TABLE IF EXISTS {0}; CREATE TABLE {0} ({1})").format(
                    Identifier(name), SQL(", ").join(columns)
                )
            )
            with connection.cursor().copy(SQL("COPY {} FROM STDIN").format(Identifier(name))) as copy:
                for row in frame.iter_rows():
                    copy.write_row(row)

    def data(self, version):
        own = self.connection
        shared = {
            "type": "postgres",
            "host": own["host"],
            "port": own["port"],
            "password": own["password"],
            "database": own["dbname"],
        }
        return {
            "connection": shared
            | ({"username": own["user"], "schema": self.schema} if version == 3 else {"user": own["user"]})
        }
