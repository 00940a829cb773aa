"""PostgreSQL: tables, partitioned tables and views."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
import psycopg
from psycopg.conninfo import conninfo_to_dict

from sodagen.checks.date_formats import Spelling
from sodagen.errors import ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source, from_text, without_values
from sodagen.sources.urls import bad_url
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Part, native
from sodagen.table import PLAIN_TYPES, TIMES, Column, ForeignKey, Table, Type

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
    "time without time zone": Type.TIME,
    "interval": Type.INTERVAL,
    "money": Type.MONEY,
    **dict.fromkeys(("json", "jsonb"), Type.NESTED),
    **dict.fromkeys(("citext", "inet", "cidr", "macaddr", "name"), Type.LABEL),
}
CATEGORIES = {"E": Type.LABEL, "A": Type.ARRAY, "C": Type.NESTED}  # enums, arrays, composite types

TLS_FILES = ("sslrootcert", "sslcert", "sslkey")
COLUMNS = """
SELECT a.attname, COALESCE(i.data_type, format_type(a.atttypid, NULL)), t.typname, t.typcategory,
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


BOUNDS = """
SELECT pg_get_expr(relpartbound, oid) FROM pg_class JOIN pg_inherits ON inhrelid = oid
WHERE inhparent = CAST({0} AS regclass) AND (relkind <> 'r' OR pg_relation_size(oid) > 0)"""


class PostgresDialect(Dialect):
    name = "postgres"
    most_checks = 1200  # a select list takes 1,664 expressions, and some checks need two
    json_may_raise = True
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
        "money": "CAST({0} AS NUMERIC)",
        # Before version 16 there is no test for valid JSON. This one turns away most of what is not.
        "parse_json": "CAST(CASE WHEN {0} ~ '^[[:space:]]*[[{{].*[]}}][[:space:]]*$' THEN {0} END AS JSONB)",
        "json": "CAST({0} AS JSONB)",
        "to_json": "TO_JSONB({0})",
        "json_text": "({0} #>> {1})",
        "json_kind": "JSONB_TYPEOF({0} #> {1})",
        "json_length": "CASE WHEN JSONB_TYPEOF({0} #> {1}) = 'array' THEN JSONB_ARRAY_LENGTH({0} #> {1}) END",
        "to_number": "CASE WHEN {0} ~ '^ *[-+]?[0-9]{{1,30}}([.][0-9]{{0,30}})?([eE][-+]?[0-9]{{1,2}})? *$' "
        "THEN CAST({0} AS DOUBLE PRECISION) END",
        "is_finite": "(LOWER(CAST({0} AS VARCHAR)) NOT IN ('nan', 'infinity', '-infinity'))",
        "readable_time": "CASE WHEN ISFINITE({0}) THEN {1} END",
        "hash": "ABS(CAST(HASHTEXT(CAST(ROW({0}) AS TEXT)) AS BIGINT))",
        "top_count": "CARDINALITY(ARRAY_POSITIONS(ARRAY_AGG({0}) FILTER (WHERE {0} IS NOT NULL), "
        "MODE() WITHIN GROUP (ORDER BY {0})))",
    }

    def soda_type(self, column: Column, table: Table, version: int) -> str:
        """Soda 4 takes each type that can be subscripted for an array."""
        subscripted = column.declared in ("name", "point", "line", "lseg", "box")
        return "array" if version == 4 and subscripted else column.declared

    def json_path(self, keys: tuple[str, ...]) -> Part:
        return (
            "{"
            + ",".join(key if key.isidentifier() and key.lower() != "null" else f'"{key}"' for key in keys)
            + "}"
        )

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        if function == "format_date":
            return native("TO_CHAR({0}, {1})", parts[0], Spelling(str(parts[1])).example)
        if function == "to_date":
            return Spelling(str(parts[1])).date_by_fields(parts[0], "MAKE_DATE({0}, {1}, 1) + {2} - 1")
        return super().expand(function, parts)


class PostgresSource(Source):
    title, scan_rows, dialect = "PostgreSQL", 10_000_000, PostgresDialect()
    size_query = (
        "SELECT SUM(pg_table_size(COALESCE(part.relid, own.oid))) FROM pg_class AS own "
        "LEFT JOIN LATERAL pg_partition_tree(own.oid) AS part ON TRUE "
        "WHERE own.oid = CAST(FORMAT('%I.%I', {0}, {1}) AS regclass) AND own.relkind IN ('r', 'p', 'm')"
    )
    counts_by_metadata = False

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        self._parameters = _parameters(url, settings)
        self.reconnect()

    def reconnect(self) -> None:
        try:
            self._connection = psycopg.connect(
                **{"connect_timeout": 10, "application_name": "sodagen", **self._parameters},
                prepare_threshold=None,  # a pooler may hand the next transaction to another session
            )
            self._connection.read_only = True
            # One snapshot for all queries, so that a table which changes meanwhile is seen whole.
            self._connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        except psycopg.Error as error:
            raise ServiceError(_why_no_connection(error)) from None

    def release(self) -> None:
        with suppress(psycopg.Error):  # the next query will notice
            self._connection.rollback()

    def _begun(self) -> psycopg.Connection[Any]:
        if self._connection.info.transaction_status is psycopg.pq.TransactionStatus.IDLE:
            # The server stops a query itself, should this process die.
            self._connection.execute(
                f"SET LOCAL statement_timeout = {round(self.settings.query_seconds * 1000) + 1000}; "
                "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = ISO; SET LOCAL client_encoding = UTF8; "
                "SET LOCAL standard_conforming_strings = on; SET LOCAL jit = off"
            )
        return self._connection

    def default_schema(self) -> str | None:
        return str(self.rows(native("SELECT current_schema()"))[0][0])

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        listing = """
            SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_|^information_schema$'
            ORDER BY relispartition, 1, 2"""
        return [(found, name) for found, name in self.rows(native(listing))]

    def whole_tables(self, schema: str | None) -> list[tuple[str, str]]:
        listing = (
            "SELECT nspname, "
            "relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relispartition"
        )
        partitions = set(self.rows(native(listing)))
        return [pair for pair in self.tables(schema) if pair not in partitions]

    def views(self) -> list[tuple[str, str, str]]:
        listing = (
            "SELECT nspname, relname, pg_get_viewdef(c.oid) FROM pg_class c "
            "JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE relkind IN ('v', 'm') AND nspname NOT IN ('pg_catalog', 'information_schema')"
        )
        return [(schema, name, text) for schema, name, text in self.rows(native(listing))]

    def describe(self, schema: str, name: str) -> Table:
        oid = native("CAST({0} AS regclass)", self.dialect.print(Table(name, (), schema)))
        columns = tuple(
            Column(
                column,
                TYPES.get(type_) or TYPES.get(name_) or CATEGORIES.get(category, Type.UNPARSED),
                type_.lower(),
                text or "",
                must,
            )
            for column, type_, name_, category, text, must in self.rows(native(COLUMNS, oid, schema, name))
        )
        if not columns:
            raise ServiceError(f"This user may read no column of {schema}.{name}. Ask for SELECT on it.")
        keys = native(
            "SELECT {1} FROM pg_constraint WHERE conrelid = {0} AND contype IN ('p', 'u') "
            "ORDER BY contype, conname",
            oid,
            native(NAMES_OF, oid, native("conkey")),
        )
        partition = native(
            "SELECT {1} FROM pg_partitioned_table WHERE partrelid = {0}",
            oid,
            native(NAMES_OF, oid, native("partattrs")),
        )
        facts = (
            "SELECT relkind = 'm', (SELECT COUNT(*) FROM pg_attribute WHERE attrelid = {0} AND attnum > 0 "
            "AND NOT attisdropped) FROM pg_class WHERE oid = {0}"
        )
        ((is_materialized, all_columns),) = self.rows(native(facts, oid))
        foreign = native(
            "SELECT {1}, nspname || '.' || relname, "
            "{2} FROM pg_constraint JOIN pg_class c ON c.oid = confrelid "
            "JOIN pg_namespace n ON n.oid = relnamespace WHERE conrelid = {0} AND contype = 'f' "
            "ORDER BY conname",
            oid,
            native(NAMES_OF, oid, native("conkey")),
            native(NAMES_OF, native("confrelid"), native("confkey")),
        )
        return Table(
            name,
            columns,
            schema,
            self._connection.info.dbname,
            keys=tuple(tuple(names) for (names,) in self.rows(keys)),
            partition=tuple(column for (names,) in self.rows(partition) for column in names),
            hidden=is_materialized,
            partly_readable=all_columns > len(columns),
            foreign_keys=tuple(
                ForeignKey(tuple(own), to, tuple(keys)) for own, to, keys in self.rows(foreign)
            ),
        )

    def partitions(self, table: Table) -> dict[str, pl.Series]:
        """A value from the bound of each partition that has rows, where one column is the key."""
        if len(table.partition) != 1 or table.partition[0] not in {column.name for column in table.columns}:
            return {}
        column = table.column(table.partition[0]).stored
        bounds = self.rows(native(BOUNDS, self.dialect.print(table)))
        values = [re.search(r"(?:FROM|IN) \('?([^',)]+)", bound) for (bound,) in bounds]
        # A default partition may hold any date.
        if not all(values) or column.type not in PLAIN_TYPES:
            return {}
        text = pl.Series(column.name, [value[1] for value in values if value], pl.String)
        return {column.name: from_text(text.str.head(10), pl.Date()) if column.type in TIMES else text}

    def cost(self, query: Part) -> float:
        return float(self.rows(native("EXPLAIN (FORMAT JSON) {0}", query))[0][0][0]["Plan"]["Total Cost"])

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        return self._begun().execute(statement.encode()).fetchall()

    def fetch_frame(self, statement: str, dtypes: Sequence[pl.DataType]) -> pl.DataFrame:
        # COPY takes a fifth of the memory that fetching rows does.
        text = BytesIO()
        with self._begun().cursor().copy(f"COPY ({statement}) TO STDOUT (FORMAT csv)".encode()) as copy:
            for block in copy:
                text.write(block)
        schema = {f"c{index}": pl.String for index in range(len(dtypes))}
        frame = pl.read_csv(text.getvalue(), has_header=False, schema=schema, raise_if_empty=False)
        return pl.DataFrame([from_text(values, dtype) for values, dtype in zip(frame, dtypes, strict=True)])

    def cancel(self) -> None:
        self._connection.cancel_safe()

    def failure(self, error: Exception) -> Exception:
        if not isinstance(error, psycopg.Error):
            return error
        if self._connection.closed:
            return ConnectionError(without_values(str(error)))
        if isinstance(
            error,
            psycopg.errors.UndefinedColumn
            | psycopg.errors.UndefinedFunction
            | psycopg.errors.DatatypeMismatch,
        ):
            return self.refusal(error.diag.message_primary or "")
        cause = type(error).__name__ if isinstance(error, psycopg.DataError) else without_values(str(error))
        return ServiceError(f"PostgreSQL could not run a query: {cause}")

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
        # Neither Soda takes every one of these, but libpq reads them from the environment.
        files = {key: self._parameters.get(key) or os.environ.get(f"PG{key.upper()}") for key in TLS_FILES}
        return {
            "connection": shared | own,
            "environment": {
                f"PG{key.upper()}": path if path == "system" else str(Path(path).absolute())
                for key, path in files.items()
                if path
            },
            "prefix": (schema := self.dialect.quote(table.schema or "")),
            "setup": f"SET LOCAL TimeZone = 'UTC'; SET LOCAL search_path = {schema}, public; SET LOCAL "
            f"statement_timeout = {round(self.settings.scan_seconds * 1000)}",
            # Soda 3 would send the search path as a startup option, which PgBouncer refuses.
            **({"driver": {"module": "psycopg2", "arguments": {"options": None}}} if version == 3 else {}),
        }

    def close(self) -> None:
        self._connection.close()


def _parameters(url: str, settings: Settings) -> dict[str, Any]:
    try:
        parameters: dict[str, Any] = conninfo_to_dict("postgresql://" + url.partition("://")[2])
    except psycopg.Error:
        parameters = {}
    # libpq's messages would show the pieces of a password that it took for host or port.
    if not parameters or any("@" in str(parameters.get(key)) for key in ("host", "port", "dbname")):
        raise bad_url("postgresql://user@host:5432/database")
    for key in parameters.keys() & set(TLS_FILES):
        if parameters[key] != "system":
            parameters[key] = str(settings.source_folder / parameters[key])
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
