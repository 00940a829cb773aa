"""Snowflake."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from snowflake import connector
from sqlglot import exp

from sodagen.checks.date_formats import Spelling
from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source, type_of, without_values
from sodagen.sources.snowflake_login import UNREACHABLE, login_arguments, unreadable_key
from sodagen.sources.urls import bad_url, parse_url
from sodagen.sql.dialect import BY_DATEADD, Dialect, as_float
from sodagen.sql.terms import Part, native
from sodagen.table import Column, Table, Type

EXAMPLE = "snowflake://user@account/database/schema?warehouse=NAME&role=NAME"
OPTIONS = (
    *("warehouse", "role", "authenticator", "private_key_file", "oauth_client_id"),
    *("host", "port", "protocol", "proxy_host", "proxy_port"),
)
SESSION = {
    "QUERY_TAG": "sodagen",
    "TIMEZONE": "UTC",
    "CLIENT_TELEMETRY_ENABLED": False,
    # Snowflake's defaults. An account may have others, which change every cast to text and from it.
    "DATE_OUTPUT_FORMAT": "YYYY-MM-DD",
    "TIME_OUTPUT_FORMAT": "HH24:MI:SS",
    "TIMESTAMP_NTZ_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF3",
    "TIMESTAMP_LTZ_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF3 TZHTZM",
    "TIMESTAMP_TZ_OUTPUT_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF3 TZHTZM",
    **dict.fromkeys(("DATE_INPUT_FORMAT", "TIME_INPUT_FORMAT", "TIMESTAMP_INPUT_FORMAT"), "AUTO"),
}
TYPES = {
    r"number\(0\)": Type.INTEGER,  # with its scale
    r"number.*|decfloat": Type.DECIMAL,
    r"float": Type.FLOAT,
    r"boolean": Type.BOOLEAN,
    r"text": Type.TEXT,
    r"date": Type.DATE,
    r"timestamp_ntz": Type.TIMESTAMP,
    r"timestamp_l?tz": Type.ZONED,
    r"time": Type.TIME,
    r"array": Type.ARRAY,
    r"variant|object|map": Type.NESTED,
}
COLUMNS = """
SELECT column_name, data_type, numeric_scale, comment, is_nullable FROM information_schema.columns
WHERE table_schema = {0} AND table_name = {1} ORDER BY ordinal_position"""
REFUSED = (904, 1003, 1044, 2140)  # an unknown name, bad syntax, wrong types, an unknown function
# It logs the queries that fail, with the values that they failed on.
logging.getLogger("snowflake.connector").addHandler(logging.NullHandler())


class SnowflakeDialect(Dialect):
    name = "snowflake"
    bare_names = "[A-Z_][A-Z0-9_]*"
    soda_misreads = ("valid regex",)  # its REGEXP_LIKE must match the whole value
    soda_packages: ClassVar = {
        3: ("soda-core-snowflake==3.5.6",),
        4: ("soda-snowflake==4.28.0", "snowflake-connector-python<5"),
    }
    json_kinds: ClassVar = {
        **{kind: (kind.upper(),) for kind in Dialect.json_kinds},
        **{"string": ("VARCHAR",), "number": ("INTEGER", "DECIMAL", "DOUBLE"), "null": ("NULL_VALUE",)},
    }
    functions: ClassVar[Mapping[str, str]] = {
        **Dialect.functions,
        "timestamp": "CAST({0} AS TIMESTAMP_NTZ)",
        "time_literal": "CAST('{0}' AS TIMESTAMP_NTZ)",
        **BY_DATEADD,
        "days_between": "DATEDIFF(DAY, {0}, {1})",
        "hours_between": "DATEDIFF(SECOND, {0}, {1}) / 3600e0",
        "weekday": "DAYOFWEEKISO({0})",
        "local_time": "CAST(CONVERT_TIMEZONE({1}, {0}) AS TIMESTAMP_NTZ)",
        # By way of the epoch, as a cast would take the session's zone.
        "midnight_in": "TO_TIMESTAMP_TZ(DATE_PART(EPOCH_SECOND, "
        "CONVERT_TIMEZONE({1}, 'UTC', CAST({0} AS TIMESTAMP_NTZ))))",
        "instant": "CAST({0} AS TIMESTAMP_TZ)",
        "epoch": "DATE_PART(EPOCH_SECOND, {0})",
        "from_epoch": "TO_TIMESTAMP_TZ(CAST({0} * 1000000 AS BIGINT), 6)",
        "time_seconds": "DATEDIFF(SECOND, CAST('00:00:00' AS TIME), {0})",
        "tuple": "ARRAY_CONSTRUCT({0})",
        "matches": "(REGEXP_INSTR({0}, {1}) > 0)",
        "to_number": "TRY_TO_DOUBLE({0})",
        "is_finite": "(ABS({0}) < CAST('inf' AS DOUBLE))",
        "hash": "ABS(HASH({0}) % 1000000007)",
        "array_length": "ARRAY_SIZE({0})",
        "parse_json": "TRY_PARSE_JSON({0})",
        "to_json": "CAST({0} AS VARIANT)",
        "json_source": "TO_JSON({0})",
        "json_text": "CAST(GET_PATH({0}, {1}) AS VARCHAR)",
        "json_kind": "TYPEOF(GET_PATH({0}, {1}))",
        "json_length": "ARRAY_SIZE(GET_PATH({0}, {1}))",
    }

    def soda_type(self, column: Column, table: Table, version: int) -> str:
        return column.declared.partition("(")[0]

    def json_path(self, keys: tuple[str, ...]) -> Part:
        return str(super().json_path(keys)).removeprefix("$.")

    def rewrite(self, node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Extract) and node.name == "WEEK":
            return exp.Anonymous(this="WEEKISO", expressions=[node.expression])
        return as_float(node)

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        match function, parts:
            case "start_of", ("week", day):  # DATE_TRUNC goes by the account's WEEK_START
                return native("DATEADD(DAY, 1 - DAYOFWEEKISO({0}), {0})", day)
            case "format_date", (day, format_):
                return native("TO_CHAR({0}, {1})", day, Spelling(str(format_)).example)
            case "to_date", (text, format_):
                return Spelling(str(format_)).date_by_fields(text, "DATE_FROM_PARTS({0}, {1}, {2})")
        return super().expand(function, parts)


class SnowflakeSource(Source):
    title, scan_rows, dialect = "Snowflake", 200_000_000, SnowflakeDialect()
    counts_by_metadata = False

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        self._address = address = parse_url(url, settings, EXAMPLE, OPTIONS)
        # A token says whose it is.
        if not address.path or not (address.user or settings.token):
            raise bad_url(EXAMPLE)
        self.reconnect()

    def _arguments(self, seconds: float) -> dict[str, Any]:
        """The warehouse stops a query itself, should this process die."""
        return {
            **login_arguments(self._address, self.settings),
            **dict(zip(("database", "schema"), self._address.path, strict=False)),
            # Or it asks the metadata address of every cloud where it runs.
            "platform_detection_timeout_seconds": 0.0,
            "session_parameters": SESSION | {"STATEMENT_TIMEOUT_IN_SECONDS": int(seconds) + 1},
        }

    def reconnect(self) -> None:
        arguments = self._arguments(self.settings.query_seconds)
        try:
            self._connection = connector.connect(**arguments)
        except (OSError, ValueError, TypeError):
            if "private_key_file" not in arguments:
                raise bad_url(EXAMPLE) from None
            raise unreadable_key("private_key_file") from None
        except connector.Error as error:
            if isinstance(error, connector.OperationalError | connector.InterfaceError):
                raise ServiceError(UNREACHABLE) from None
            raise ServiceError(
                "Snowflake refused the login. Check the user, role and key in SODAGEN_SOURCE, and "
                "SODAGEN_PASSWORD or SODAGEN_TOKEN."
            ) from None

    def default_schema(self) -> str | None:
        return self.rows(native("SELECT CURRENT_SCHEMA()"))[0][0] or None

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        among = (
            native("UPPER(table_schema) = UPPER({0})", schema)
            if schema
            else native("table_schema <> {0}", "INFORMATION_SCHEMA")
        )
        listing = "SELECT table_schema, table_name FROM information_schema.tables WHERE {0} ORDER BY 1, 2"
        return [(found, name) for found, name in self.rows(native(listing, among))]

    def describe(self, schema: str, name: str) -> Table:
        columns = []
        for own, type_, scale, text, null in self.rows(native(COLUMNS, schema, name)):
            declared = f"number({scale})" if type_ == "NUMBER" else type_.lower()
            columns.append(Column(own, type_of(declared, TYPES), declared, text or "", null == "NO"))
        ((database,),) = self.rows(native("SELECT CURRENT_DATABASE()"))
        table, key = Table(name, tuple(columns), schema, database), list[tuple[Any, ...]]()
        with suppress(InputError, ServiceError):  # a view has none
            key = self.rows(native("SHOW PRIMARY KEYS IN TABLE {0}", table))
        # Its fifth column has the name, and the sixth the place in the key.
        names = tuple(row[4] for row in sorted(key, key=lambda row: int(row[5])))
        return replace(table, keys=(names,) if names else ())

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        with self._connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def cancel(self) -> None:
        with self._connection.cursor() as cursor:
            cursor.execute(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({self._connection.session_id:d})")

    def failure(self, error: Exception) -> Exception:
        if isinstance(error, connector.OperationalError | connector.InterfaceError):
            return ConnectionError("Snowflake does not answer.")
        if not isinstance(error, connector.Error):
            return error
        # Its messages about data quote the value, and those about SQL go on in a second line.
        cause = without_values(" ".join((error.raw_msg or "").split()))
        cause = re.sub("'.*'", "a value", cause) if (error.sqlstate or "").startswith("22") else cause
        if error.errno == 606:
            return InputError(
                "Snowflake has no warehouse to run the query in. Add ?warehouse=NAME to SODAGEN_SOURCE."
            )
        return (
            self.refusal(cause)
            if error.errno in REFUSED
            else ServiceError(f"Snowflake could not run a query: {cause}")
        )

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        quote, database = self.dialect.quote, table.database or ""
        # Soda validates these, and the driver gets ours.
        connection = {
            "type": "snowflake",
            "account": self._address.host,
            "user": "-",
            "password": "-",
        }
        arguments = self._arguments(self.settings.scan_seconds) | {"schema": quote(table.schema or "")}
        return {
            "connection": connection
            | {"database": database}
            | ({"schema": table.schema} if version == 3 else {}),
            "prefix": f"{quote(database)}.{quote(table.schema or '')}",
            "driver": {"module": "snowflake.connector", "alone": True, "arguments": arguments},
        }

    def close(self) -> None:
        self._connection.close()
