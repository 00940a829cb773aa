"""PostgreSQL: tables, partitioned tables and views."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
import psycopg
from psycopg.conninfo import conninfo_to_dict

from sodagen.errors import InputError, ServiceError
from sodagen.settings import Settings
from sodagen.sources.base import Source
from sodagen.spellings import Spelling
from sodagen.sql import Dialect, Part, Sql, call, sql
from sodagen.table import Column, Table, Type

TYPES = {
    "smallint": Type.INTEGER,
    "integer": Type.INTEGER,
    "bigint": Type.INTEGER,
    "numeric": Type.DECIMAL,
    "real": Type.FLOAT,
    "double precision": Type.FLOAT,
    "boolean": Type.BOOLEAN,
    "text": Type.TEXT,
    "character varying": Type.TEXT,
    "character": Type.LABEL,
    "uuid": Type.LABEL,
    "date": Type.DATE,
    "timestamp without time zone": Type.TIMESTAMP,
    "timestamp with time zone": Type.ZONED,
}

COLUMNS = """
SELECT a.attname, COALESCE(i.data_type, format_type(a.atttypid, NULL)), t.typtype = 'e',
       col_description(a.attrelid, a.attnum), a.attnotnull
FROM pg_attribute a
JOIN pg_type t ON t.oid = a.atttypid
LEFT JOIN information_schema.columns i
  ON i.table_schema = {1} AND i.table_name = {2} AND i.column_name = a.attname
WHERE a.attrelid = {0} AND a.attnum > 0 AND NOT a.attisdropped
  AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
ORDER BY a.attnum"""
NAMES_OF = """
ARRAY(SELECT CAST(a.attname AS text) FROM unnest({1}) WITH ORDINALITY k (number, place)
      JOIN pg_attribute a ON a.attrelid = {0} AND a.attnum = k.number ORDER BY k.place)"""


class PostgresDialect(Dialect):
    name = "postgres"
    duckdb_macros = (
        "hashtext(x) AS hash(x) % 1000000007",
        "array_positions(list, x) AS range(CAST(map_values(list_histogram(list))[list_position("
        "map_keys(list_histogram(list)), x)] AS BIGINT))",
        "cardinality(list) AS len(list)",
        "to_char(day, f) AS replace(replace(replace(f, 'YYYY', strftime(day, '%Y')), "
        "'MM', strftime(day, '%m')), 'DD', strftime(day, '%d'))",
    )
    functions: ClassVar[Mapping[str, str]] = {
        **Dialect.functions,
        # Subtracting the dates themselves raises on `infinity`.
        "days_between": "((EXTRACT(EPOCH FROM {1}) - EXTRACT(EPOCH FROM {0})) / 86400)",
        "matches": "({0} ~ {1})",
        "to_number": "CASE WHEN {0} ~ '^ *[-+]?[0-9]{{1,30}}([.][0-9]{{0,30}})? *$' "
        "THEN CAST({0} AS DOUBLE PRECISION) END",
        "is_finite": "(LOWER(CAST({0} AS VARCHAR)) NOT IN ('nan', 'infinity', '-infinity'))",
        "hash": "ABS(CAST(HASHTEXT(CAST(ROW({0}) AS TEXT)) AS BIGINT))",
        "top_count": "CARDINALITY(ARRAY_POSITIONS(ARRAY_AGG({0}) FILTER (WHERE {0} IS NOT NULL), "
        "MODE() WITHIN GROUP (ORDER BY {0})))",
    }

    def expand(self, function: str, parts: tuple[Part, ...]) -> Sql:
        if function == "format_date":
            return sql("TO_CHAR({0}, {1})", parts[0], Spelling(str(parts[1])).example)
        if function == "to_date":
            return _date_or_null(parts[0], Spelling(str(parts[1])))
        return super().expand(function, parts)


def _date_or_null(text: Part, spelling: Spelling) -> Sql:
    """TO_DATE raises on 31 February, and one such row would void a whole scan."""
    year, month, day = (
        sql("CAST(SUBSTRING({0}, {1}, {2}) AS INTEGER)", text, spelling.example.find(field) + 1, len(field))
        if field in spelling.example
        else 1
        for field in ("YYYY", "MM", "DD")
    )
    valid = call("matches", text, spelling.pattern)
    return sql("CASE WHEN {0} THEN MAKE_DATE({1}, {2}, 1) + {3} - 1 END", valid, year, month, day)


class PostgresSource(Source):
    dialect = PostgresDialect()

    def __init__(self, url: str, settings: Settings) -> None:
        self._seconds = settings.query_seconds
        self._parameters = _parameters(url, settings)
        try:
            self._connection = psycopg.connect(
                **{"connect_timeout": 10, "application_name": "sodagen", **self._parameters}
            )
        except psycopg.Error as error:
            raise ServiceError(_why_no_connection(error)) from None
        self._connection.read_only = True
        # One snapshot for all queries, so that a table which changes meanwhile is seen whole.
        self._connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        with self._guarded():
            self._connection.execute(
                f"SET LOCAL statement_timeout = {max(1, round(self._seconds * 1000))}; SET LOCAL jit = off; "
                "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = ISO; SET LOCAL client_encoding = UTF8; "
                "SET LOCAL standard_conforming_strings = on"
            )

    def default_schema(self) -> str | None:
        return str(self.rows(sql("SELECT current_schema()"))[0][0])

    def tables(self) -> list[tuple[str, str]]:
        listing = """
            SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_|^information_schema$'
            ORDER BY relispartition, 1, 2"""
        return [(schema, name) for schema, name in self.rows(sql(listing))]

    def describe(self, schema: str, name: str) -> Table:
        oid = sql("CAST({0} AS regclass)", self.dialect.print(Table(name, (), schema)))
        columns = tuple(
            Column(
                column,
                Type.LABEL if enum else TYPES.get(type_, Type.UNPARSED),
                type_.lower(),
                text or "",
                must,
            )
            for column, type_, enum, text, must in self.rows(sql(COLUMNS, oid, schema, name))
        )
        if not columns:
            raise ServiceError(f"This user may read no column of {schema}.{name}. Ask for SELECT on it.")
        keys = sql(
            "SELECT {1} FROM pg_constraint WHERE conrelid = {0} AND contype IN ('p', 'u') "
            "ORDER BY contype, conname",
            oid,
            sql(NAMES_OF, oid, sql("conkey")),
        )
        partition = sql(
            "SELECT {1} FROM pg_partitioned_table WHERE partrelid = {0}",
            oid,
            sql(NAMES_OF, oid, sql("partattrs")),
        )
        return Table(
            name,
            columns,
            schema,
            self._connection.info.dbname,
            keys=tuple(tuple(names) for (names,) in self.rows(keys)),
            partition=tuple(column for (names,) in self.rows(partition) for column in names),
        )

    def rows(self, query: Part) -> list[tuple[Any, ...]]:
        with self._guarded():
            return self._connection.execute(self.dialect.print(query).encode()).fetchall()

    def frame(self, query: Part, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
        # COPY takes a fifth of the memory that fetching rows does.
        text = BytesIO()
        statement = f"COPY ({self.dialect.print(query)}) TO STDOUT (FORMAT csv)"
        with self._guarded(), self._connection.cursor().copy(statement.encode()) as copy:
            for block in copy:
                text.write(block)
        frame = pl.read_csv(
            text.getvalue(),
            has_header=False,
            schema={f"c{n}": pl.String for n in range(len(schema))},
            raise_if_empty=False,
        )
        return pl.DataFrame(
            [_parsed(text, schema[name]).alias(name) for name, text in zip(schema, frame, strict=True)]
        )

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        info = self._connection.info
        shared = {
            "type": "postgres",
            "host": info.host,
            "port": info.port,
            "database": info.dbname,
            "password": info.password,
        }
        shared |= {key: value for key, value in self._parameters.items() if key == "sslmode"}
        own = {"username": info.user, "schema": table.schema} if version == 3 else {"user": info.user}
        return {"connection": shared | own}

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except psycopg.errors.QueryCanceled:
            raise ServiceError(
                f"A query ran for more than {self._seconds:g} s. Raise SODAGEN_QUERY_SECONDS."
            ) from None
        except (psycopg.errors.UndefinedColumn, psycopg.errors.UndefinedFunction) as error:
            cause = error.diag.message_primary
            raise InputError(
                f"PostgreSQL refused a query: {cause}. Check `where` and `period_filter`."
            ) from None
        except psycopg.Error as error:
            # The message of a failed conversion quotes the value, which may be personal.
            cause = (
                type(error).__name__
                if isinstance(error, psycopg.DataError)
                else str(error).partition("\n")[0]
            )
            raise ServiceError(f"PostgreSQL could not run a query: {cause}") from None


def _parsed(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.Boolean:
        return text == "t"
    if dtype == pl.Date:
        return text.str.to_date("%Y-%m-%d", strict=False)
    if dtype == pl.Datetime:
        return text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False, time_unit="us")
    return text.cast(dtype, strict=False)


def _parameters(url: str, settings: Settings) -> dict[str, Any]:
    try:
        parameters: dict[str, Any] = conninfo_to_dict("postgresql://" + url.partition("://")[2])
    except psycopg.Error:
        parameters = {}
    # libpq's messages would show the pieces of a password that it took for host or port.
    if not parameters or any("@" in str(parameters.get(key)) for key in ("host", "port", "dbname")):
        raise InputError(
            "The source is not a URL like postgresql://user@host:5432/database. "
            "If the password has special characters, take it out and put it in SODAGEN_PASSWORD."
        )
    if settings.password:
        parameters["password"] = settings.password.get_secret_value()
    return parameters


def _why_no_connection(error: psycopg.Error) -> str:
    cause = " ".join(str(error).partition("\n")[0].split()).removeprefix("connection failed: ")
    if "password" in cause:
        return (
            f"PostgreSQL refused the login: {cause}. Check the user in SODAGEN_SOURCE, and SODAGEN_PASSWORD."
        )
    return f"Cannot connect to PostgreSQL: {cause}. Check the host, port and database in SODAGEN_SOURCE."
