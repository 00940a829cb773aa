"""Loads a frame into a real engine, generates checks from it, and runs them in both real Sodas."""

from contextlib import ExitStack, contextmanager
from importlib import import_module
from uuid import uuid4

import polars as pl
import psycopg
from psycopg.sql import SQL, Identifier

import sodagen
from sodagen.formats.loading import FORMATS, parse_file
from sodagen.formats.lock import Lock
from sodagen.generating.generate import parts_for
from sodagen.generating.merging.changes import Changes
from sodagen.running.soda import Soda
from sodagen.settings.loading import load_settings
from sodagen.settings.model import Settings
from sodagen.sources.opening import open_table

POSTGRES_TYPES = {
    pl.Int32: "integer",
    pl.Int64: "bigint",
    pl.Float32: "real",
    pl.Float64: "double precision",
    pl.Boolean: "boolean",
    pl.String: "text",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Time: "time",
    pl.Decimal: "numeric(18, 2)",
    pl.Binary: "bytea",
    pl.List: "bigint[]",
}


def type_name(dtype, names):
    if dtype == pl.Decimal(38, 0):
        return "decimal(38, 0)"
    return names[dtype.base_type()] + " with time zone" * bool(getattr(dtype, "time_zone", None))


@contextmanager
def sodas_for(engine, module=None):
    """A process for each Soda that has the engine, by version."""
    dialect = next(
        found
        for name, found in vars(import_module(f"sodagen.sources.{module or engine}")).items()
        if name.lower() == f"{engine}dialect"
    )
    with ExitStack() as stack:
        yield {
            v: stack.enter_context(Soda(v, Settings(), packages))
            for v, packages in dialect.soda_packages.items()
        }


def printed(suite, version):
    """The parts of a new file."""
    files = parts_for(None, suite, FORMATS[version], Lock(), [], Changes(), ())
    return [file.text for file in files]


def print_sodacl(suite):
    return printed(suite, 3)[0]


def print_contract(suite):
    return printed(suite, 4)[0]


class Engine:
    def __init__(self, sodas):
        self.sodas = sodas

    def generate(self, frame, name="t", partition=(), **options):
        self.load(frame, name, partition)
        return sodagen.suite(self.table, no_llm=True, **self.options, **options).suite

    def load_other(self, frame, name):
        """A table for checks to refer to. Gives its name in the source."""
        self.load(frame, name)
        return self.table

    def scans(self, suite, period):
        """Each Soda's results by name, once it is plain that none met an error."""
        found = []
        for version, soda in self.sodas.items():
            results = []
            for text in printed(suite, version):
                scan = soda.scan(parse_file(text), self.data(version), period)
                assert not scan.errors, f"Soda {version}: {scan.errors}\n{text[:20_000]}"
                results += scan.results
            assert len(results) == len(suite.checks) + suite.settings.wants("schema")
            found.append({result.name: result for result in results})
        return found

    def alarms(self, suite, period):
        """What did not pass, on which the Sodas must agree."""
        found = [
            {name: r.outcome for name, r in scan.items() if r.outcome != "pass"}
            for scan in self.scans(suite, period)
        ]
        assert found[0] == found[-1], found
        return found[0]

    def open(self, **options):
        return open_table(self.table, load_settings(**self.options | options))

    def data(self, version):
        with self.open() as (source, table):
            return source.for_soda(table, version, None)


class DuckDB(Engine):
    def __init__(self, sodas, folder):
        super().__init__(sodas)
        self.table, self.others = folder / "rows.parquet", []

    def load(self, frame, name="t", partition=()):
        self.options = {"dataset": name}
        frame.write_parquet(self.table)

    def load_other(self, frame, name):
        frame.write_parquet(self.table.with_stem(name))
        self.others.append(["main", name, str(self.table.with_stem(name))])
        return name

    def data(self, version):
        return {"parquet": [["main", self.options["dataset"], str(self.table)], *self.others]}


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

    def load(self, frame, name="t", partition=()):
        self.table = f"{self.schema}.{name}"
        columns = SQL(", ").join(
            SQL("{} {}").format(Identifier(c), SQL(type_name(dtype, POSTGRES_TYPES)))
            for c, dtype in frame.schema.items()
        )
        with self.connect() as connection:
            by = SQL(" PARTITION BY LIST ({})").format(Identifier(partition[0])) if partition else SQL("")
            connection.execute(
                SQL("DROP TABLE IF EXISTS {0}; CREATE TABLE {0} ({1}){2}").format(
                    Identifier(name), columns, by
                )
            )
            for index, value in enumerate(frame[partition[0]].unique() if partition else ()):
                child = SQL("CREATE TABLE {} PARTITION OF {} FOR VALUES IN ({})")
                connection.execute(child.format(Identifier(f"{name}_{index}"), Identifier(name), value))
            with connection.cursor().copy(SQL("COPY {} FROM STDIN").format(Identifier(name))) as copy:
                for row in frame.iter_rows():
                    copy.write_row(row)

    def rows_read(self, statements):
        """By PostgreSQL's own account of running them."""

        def scanned(node):
            own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
            return own * node.get("Relation Name", "pg_").startswith("t_") + sum(
                map(scanned, node.get("Plans", ()))
            )

        return sum(
            scanned(self.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {s}")[0][0][0]["Plan"]) for s in statements
        )
