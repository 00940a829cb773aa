"""DuckDB: database files, and the engine behind files and frames."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote
from uuid import uuid4
from weakref import WeakSet

import duckdb
import polars as pl
import sqlglot

from sodagen.common.progress import cores, side_by_side
from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source, type_of, without_values
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import ALL, Part, RowSet, Term, aliased, call, native
from sodagen.table import Column, ForeignKey, Table, Type

TYPES = {
    r"u?(tiny|small)int|u?integer|bigint": Type.INTEGER,
    r"decimal\(\d+,\d+\)|ubigint|u?hugeint": Type.DECIMAL,
    r"float|double": Type.FLOAT,
    r"boolean": Type.BOOLEAN,
    r"varchar": Type.TEXT,
    r"uuid|enum\(.*\)": Type.LABEL,
    r"date": Type.DATE,
    r"timestamp(_[mn]?s)?": Type.TIMESTAMP,
    r"timestamp with time zone|timestamptz_ns": Type.ZONED,
    r"time(_ns)?": Type.TIME,
    r"interval": Type.INTERVAL,
    r"(?s).*\]": Type.ARRAY,
    r"(?s)json|variant|(struct|map)\(.*": Type.NESTED,
}
ROW_GROUP = 122_880  # rows, which one thread reads
MEGABYTES_A_CORE = 200
# Streams spare loading pyarrow, but DuckDB 1.0 has none.
HAS_STREAMS = hasattr(duckdb.DuckDBPyRelation, "__arrow_c_stream__")
SESSION = "SET TimeZone = 'UTC'; SET enable_progress_bar = false"


class DuckDBDialect(Dialect):
    name = "duckdb"
    default_schema = "main"
    # It shares our memory, and several queries may run at once.
    batch, most_held = 100, 2_000_000
    json_kinds: ClassVar = {
        **{kind: (kind.upper(),) for kind in Dialect.json_kinds},
        **{"string": ("VARCHAR",), "number": ("BIGINT", "UBIGINT", "DOUBLE")},
    }
    functions: ClassVar[Mapping[str, str]] = {
        **Dialect.functions,
        "array_length": "LEN({0})",
        "parse_json": "CASE WHEN JSON_VALID({0}) THEN {0} END",
        "to_json": "CAST({0} AS JSON)",
        "json_text": "JSON_EXTRACT_STRING({0}, {1})",
        "json_kind": "JSON_TYPE({0}, {1})",
        "json_length": "CASE WHEN JSON_TYPE({0}, {1}) = 'ARRAY' "
        "THEN CAST(JSON_ARRAY_LENGTH({0}, {1}) AS BIGINT) END",
        "to_date": "CAST(TRY_STRPTIME({0}, {1}) AS DATE)",
        "format_date": "STRFTIME({0}, {1})",
        "is_finite": "ISFINITE({0})",
        "readable_time": "CASE WHEN YEAR({1}) BETWEEN 1 AND 9999 THEN {1} END",
        "hash": "CAST(HASH({0}) % 1000000007 AS BIGINT)",
        "top_count": "LIST_MAX(MAP_VALUES(HISTOGRAM({0})))",
    }

    def soda_type(self, column: Column, table: Table, version: int) -> str:
        """Soda 3 pins DuckDB 1.0, which lacks the newer types and reads no nanoseconds from Parquet."""
        declared, is_file = column.declared, not table.schema
        if re.match("geometry|variant" if version == 4 else "geometry|variant|bignum|tuple", declared):
            return ""
        if version == 4 or (declared.startswith("timestamp_ns") and not is_file):
            return declared
        # It sees JSON or text, depending on the program that wrote the file.
        return "" if declared.startswith("json") and is_file else _in_microseconds(declared)

    def same_type(self, one: str, other: str) -> bool:
        """Which of the two a file gets depends on the version of pandas."""
        return _in_microseconds(one) == _in_microseconds(other)


def _in_microseconds(declared: str) -> str:
    return declared.replace("timestamptz_ns", "timestamp with time zone").replace("_ns", "")


def connect(path: str) -> duckdb.DuckDBPyConnection:
    # By default DuckDB downloads an extension as soon as a query needs one.
    config: dict[str, Any] = {"autoinstall_known_extensions": False}
    connection = duckdb.connect(path, read_only=path != ":memory:", config=config).execute(SESSION)
    if cores() != os.cpu_count():
        connection.execute(f"SET threads = {cores()}")
    # Parquet's minima and maxima leave NaN out, so DuckDB would rule out `x > 100` for it unseen.
    return connection.execute("SET disabled_optimizers = 'statistics_propagation'")


class DuckDBSource(Source):
    title, scan_rows, dialect = "DuckDB", 3_000_000, DuckDBDialect()
    is_in_process = True

    def __init__(self, url: str | None, settings: Settings) -> None:
        """With no URL, the database is an empty one in memory."""
        super().__init__(settings)
        path = _database_file(url, settings.source_folder) if url else ":memory:"
        try:
            self.connection = connect(path)
        except duckdb.Error as error:
            if "lock" in str(error).lower().split() or "different configuration" in str(error):
                raise ServiceError(f"{path} is open for writing. Close it there and try again.") from None
            raise InputError(
                f"Cannot open {path} as a DuckDB database: {without_values(str(error))}"
            ) from None
        self._cursors: WeakSet[duckdb.DuckDBPyConnection] = WeakSet()

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        listing = "SELECT table_schema, table_name FROM information_schema.tables ORDER BY 1, 2"
        return [(found, name) for found, name in self.rows(native(listing))]

    def views(self) -> list[tuple[str, str, str]]:
        listing = "SELECT schema_name, view_name, sql FROM duckdb_views() WHERE NOT internal"
        return [(schema, name, text) for schema, name, text in self.rows(native(listing))]

    def describe(self, schema: str, name: str) -> Table:
        listing = (
            "SELECT constraint_column_names FROM duckdb_constraints() WHERE schema_name = {0} "
            "AND table_name = {1} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE') ORDER BY constraint_index"
        )
        return Table(
            name,
            self.columns_of(schema, name),
            schema,
            keys=tuple(tuple(names) for (names,) in self.rows(native(listing, schema, name))),
            foreign_keys=tuple(self._foreign_keys(schema, name)),
        )

    def columns_of(self, schema: str, name: str) -> tuple[Column, ...]:
        listing = (
            "SELECT column_name, data_type, comment, is_nullable FROM duckdb_columns() "
            "WHERE schema_name = {0} AND table_name = {1} ORDER BY column_index"
        )
        return tuple(
            Column(column, type_of(declared.lower(), TYPES), declared.lower(), comment or "", not nullable)
            for column, declared, comment, nullable in self.rows(native(listing, schema, name))
        )

    def _foreign_keys(self, schema: str, name: str) -> Iterator[ForeignKey]:
        """From their text, since DuckDB 1.0 lists nothing else of them. They stay within a schema."""
        listing = (
            "SELECT constraint_text FROM duckdb_constraints() WHERE schema_name = {0} AND table_name = {1} "
            "AND constraint_type = 'FOREIGN KEY' ORDER BY constraint_index"
        )
        for (text,) in self.rows(native(listing, schema, name)):
            with suppress(sqlglot.ParseError):
                for key in sqlglot.parse_one(f"CREATE TABLE t ({text})", "duckdb").find_all(
                    sqlglot.exp.ForeignKey
                ):
                    target = key.args["reference"].this
                    own, other = (tuple(column.name for column in part.expressions) for part in (key, target))
                    yield ForeignKey(own, f"{schema}.{target.this.name}", other)

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        return self.connection.execute(statement).fetchall()

    def rows_of_each(
        self, queries: Sequence[Term], description: str, rows_read: int
    ) -> Iterator[Sequence[Sequence[Any]]]:
        if rows_read > ROW_GROUP:  # then each query keeps several threads busy
            return super().rows_of_each(queries, description, rows_read)

        def fetch(statement: str) -> Sequence[Sequence[Any]]:
            with self._cursor() as cursor:
                return cursor.execute(statement).fetchall()

        return side_by_side(self.run, [(query, fetch) for query in queries], description)

    def frames_of_each(self, queries: Sequence[Term]) -> Iterator[pl.DataFrame]:
        def fetch(statement: str) -> pl.DataFrame:
            with self._cursor() as cursor:
                return _as_frame(cursor.sql(statement))

        return side_by_side(self.run, [(query, fetch) for query in queries], "Reading rows")

    def _cursor(self) -> duckdb.DuckDBPyConnection:
        self._cursors.add(cursor := self.connection.cursor())
        return cursor.execute(SESSION)

    def fetch_frame(self, statement: str, dtypes: Sequence[pl.DataType] = ()) -> pl.DataFrame:
        return _as_frame(self.connection.sql(statement))

    def rows_as_stored(
        self, table: Table, period: Part, rows: RowSet, dtype: pl.DataType | None = None
    ) -> pl.DataFrame:
        return self.run(rows.select(aliased(period, "sodagen_period"), ALL), self.fetch_frame)

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        """As Parquet, since the DuckDB that Soda 3 pins cannot open the files of a later one."""
        path = str(folder / f"{uuid4().hex}.parquet")
        # In Parquet, a 128-bit integer would become a float and lose digits.
        values = tuple(
            native("{0} AS {1}", call("text", c) if c.declared.endswith("hugeint") else c, c)
            for c in table.columns
        )
        self.rows(native("COPY (SELECT {0} FROM {1}) TO {2}", values, table, path))
        return {"parquet": [[table.schema or "main", table.name, path]]}

    @contextmanager
    def within_memory(self) -> Iterator[None]:
        """The rest goes to disk."""
        self.connection.execute(f"SET memory_limit = '{MEGABYTES_A_CORE * max(2, cores())}MB'")
        try:
            yield
        finally:
            self.connection.execute("RESET memory_limit")

    def close(self) -> None:
        self.connection.close()

    def cancel(self) -> None:
        for connection in (self.connection, *self._cursors):
            with suppress(duckdb.ConnectionException):  # its query has just ended
                connection.interrupt()

    def failure(self, error: Exception) -> Exception:
        if isinstance(error, duckdb.BinderException | duckdb.ParserException | duckdb.ConversionException):
            return self.refusal(without_values(str(error)))
        return (
            self.unreadable(without_values(str(error)))
            if isinstance(error, duckdb.Error | OSError)
            else error
        )

    def unreadable(self, cause: str) -> Exception:
        return ServiceError(f"DuckDB could not run a query: {cause}")


def _as_frame(result: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    return pl.DataFrame(result if HAS_STREAMS else result.pl())


def for_duckdb(frame: pl.DataFrame) -> object:
    """To register, and to read once."""
    return frame.__arrow_c_stream__() if HAS_STREAMS else frame.to_arrow()


def _database_file(url: str, folder: Path) -> str:
    """`duckdb:///file` is relative, as in SQLAlchemy, but people write absolute paths that way too."""
    written = unquote(url.partition("://")[2])
    for path in (written.removeprefix("/"), written):
        if (folder / path).is_file():
            return str(folder / path)
    raise InputError(
        f"There is no DuckDB file {written.removeprefix('/')}. Write duckdb:///path/to/file.duckdb."
    )
