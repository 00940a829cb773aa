"""Hive 3.1 and Impala 4.1 or later, over HiveServer2. The SQL keeps to what both have."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any, ClassVar

import certifi
import polars as pl
from impala import dbapi
from impala.error import Error
from sqlglot import exp
from thrift.transport.TTransport import TTransportException

from sodagen.checks.date_formats import Spelling
from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source, type_of, without_values
from sodagen.sources.partitions import listed_partitions
from sodagen.sources.urls import parse_url
from sodagen.sql.dialect import Dialect, as_float
from sodagen.sql.substitutes import as_one_text, by_lead, formatted_date, rows_of_dates
from sodagen.sql.terms import Part, call, native, sql
from sodagen.table import Column, Table, Type

TYPES = {
    r"(tiny|small|big)?int": Type.INTEGER,
    r"decimal(\(.*\))?": Type.DECIMAL,
    r"float|double": Type.FLOAT,
    r"boolean": Type.BOOLEAN,
    r"string|varchar\(\d+\)": Type.TEXT,
    r"char\(\d+\)": Type.LABEL,
    r"date": Type.DATE,
    r"timestamp(_ntz)?": Type.TIMESTAMP,
}
LOGINS = ("NOSASL", "PLAIN", "LDAP", "GSSAPI")
SINCE_MONDAY = "PMOD(DATEDIFF({0}, DATE '1900-01-01'), 7)"
# A timestamp has no zone here, and UNIX_TIMESTAMP would give it the server's.
SECONDS = "(86400e0 * DATEDIFF({0}, DATE '1970-01-01') + 3600 * HOUR({0}) + 60 * MINUTE({0}) + SECOND({0}))"
CLOCK = (
    f"LPAD(CAST(PMOD(CAST(FLOOR({{0}} / {unit}) AS BIGINT), {most}) AS STRING), 2, '0')"
    for unit, most in ((3600, 24), (60, 60), (1, 60))
)
OFFSET = (
    "CAST(SUBSTR({0}, -6, 3) AS INT) * 3600"
    " + CAST(CONCAT(SUBSTR({0}, -6, 1), SUBSTR({0}, -2, 2)) AS INT) * 60"
)
DAY = "CAST(DATE_ADD(DATE '1970-01-01', CAST(FLOOR({0} / 86400) AS INT)) AS STRING)"


class HiveDialect(Dialect):
    name = "hive"
    is_full = False
    most_checks = 400
    soda_packages: ClassVar[Mapping[int, tuple[str, ...]]] = {
        3: ("soda-core-spark==3.5.6", "pyhive>=0.7,<1", "impyla>=0.19,<1")
    }
    functions: ClassVar[Mapping[str, str]] = {
        "text": "CAST({0} AS STRING)",
        "to_number": "CAST({0} AS DOUBLE)",
        "integer": "CAST(ROUND({0}) AS BIGINT)",
        "date_literal": "DATE '{0}'",
        "time_literal": "CAST('{0}' AS TIMESTAMP)",
        "character": "CAST(UNHEX({1}) AS STRING)",
        "add_days": "DATE_ADD({0}, {1})",
        "subtract_days": "DATE_SUB({0}, {1})",
        "add_months": "CAST(ADD_MONTHS({0}, {1}) AS DATE)",
        "subtract_months": "CAST(ADD_MONTHS({0}, -{1}) AS DATE)",
        "add_hours": "({0} + INTERVAL {1} HOURS)",
        "subtract_hours": "({0} - INTERVAL {1} HOURS)",
        "start_of_hour": "CAST(CONCAT(SUBSTR(CAST({0} AS STRING), 1, 13), ':00:00') AS TIMESTAMP)",
        "days_between": "DATEDIFF({1}, {0})",
        "weekday": f"({SINCE_MONDAY} + 1)",
        # An instant is a timestamp in UTC.
        "local_time": "FROM_UTC_TIMESTAMP({0}, {1})",
        "midnight_in": "TO_UTC_TIMESTAMP(CAST({0} AS TIMESTAMP), {1})",
        "epoch": f"CAST({SECONDS} AS BIGINT)",
        "from_epoch": f"CAST(CONCAT({DAY}, ' ', " + ", ':', ".join(CLOCK) + ") AS TIMESTAMP)",
        "matches": "({0} RLIKE {1})",
        "is_finite": "(ABS({0}) <= 1.7976931348623157e308)",
    }

    def soda_type(self, column: Column, table: Table, version: int) -> str:
        return column.declared if column.type is not Type.UNPARSED else ""

    def rewrite(self, node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.DPipe):  # in Impala it may mean OR
            return exp.Anonymous(this="CONCAT", expressions=[node.this, node.expression])
        if isinstance(node, exp.VariancePop):
            return exp.Anonymous(this="VAR_POP", expressions=[node.this])
        if isinstance(node, exp.Extract):
            name = {"WEEK": "WEEKOFYEAR", "DAY": "DAYOFMONTH"}.get(node.name.upper(), node.name)
            return exp.Anonymous(this=name, expressions=[node.expression])
        if isinstance(node, exp.CurrentTimestamp):
            return exp.var(self.print(call("from_epoch", native("UNIX_TIMESTAMP()"))))
        return as_float(by_lead(node))

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        match function, parts:
            case "local_time", (time, "UTC"):
                return time
            case "start_of", (unit, day):
                return native(
                    f"DATE_SUB({{0}}, {SINCE_MONDAY if unit == 'week' else 'DAYOFMONTH({0}) - 1'})", day
                )
            case "hours_between", _:
                first, last = (call("epoch", call("timestamp", one)) for one in parts)
                return sql("({0} - {1}) / 3600.0", last, first)
            case "add_seconds", (time, seconds):
                return call("from_epoch", sql("{0} + {1}", call("epoch", time), seconds))
            case "instant", (text,):
                local = native("CAST(REPLACE(SUBSTR({0}, 1, 19), 'T', ' ') AS TIMESTAMP)", text)
                offset = native(
                    f"(CASE WHEN {{0}} RLIKE '[-+][0-9]{{{{2}}}}:[0-9]{{{{2}}}}$' THEN {OFFSET} ELSE 0 END)",
                    text,
                )
                return call("from_epoch", sql("{0} - {1}", call("epoch", local), offset))
            case "to_date", (text, format_):
                month = "CONCAT(CAST({0} AS STRING), '-', LPAD(CAST({1} AS STRING), 2, '0'), '-01')"
                return Spelling(str(format_)).date_by_fields(
                    text, f"DATE_ADD(CAST({month} AS DATE), {{2}} - 1)"
                )
            case "format_date", (day, format_):
                return formatted_date(call("text", day), str(format_))
            case "tuple", (tuple() as values,):
                return as_one_text(values)
            case "hash", (values,):
                text = as_one_text(values if isinstance(values, tuple) else (values,))
                return native("CAST(CONV(SUBSTR(MD5({0}), 1, 8), 16, 10) AS BIGINT)", text)
            case "dates", (tuple() as starts, name, _):
                return rows_of_dates(starts, name)
        return super().expand(function, parts)


class ImpalaDialect(HiveDialect):
    soda_packages: ClassVar = {3: ("soda-core-impala==3.5.6",)}


class HiveSource(Source):
    title, scan_rows, dialect = "Hive", 200_000_000, HiveDialect()
    counts_by_metadata = False
    port: ClassVar[int] = 10000
    open_login: ClassVar[str] = "PLAIN"  # what a server that asks for no password expects

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        example = f"{self.title.lower()}://user@host:{self.port}/database"
        address = parse_url(
            url, settings, example, ("auth", "ssl", "verify", "http_path", "kerberos_service_name")
        )
        options = address.options
        login = options.get("auth", "LDAP" if address.password else self.open_login).upper()
        if login not in LOGINS:
            raise InputError(f"The source's auth must be one of {', '.join(LOGINS)}.")
        # SASL sends a password as it is.
        is_secure = options.get("ssl", str(bool(address.password) or "verify" in options)).lower() == "true"
        verify = certifi.where() if address.verify is True else address.verify
        self._arguments: dict[str, Any] = {
            "host": address.host,
            "port": address.port or self.port,
            "database": next(iter(address.path), "default"),
            "user": address.user or "sodagen",
            "password": address.password or "-",
            "auth_mechanism": login,
            "kerberos_service_name": options.get("kerberos_service_name", self.title.lower()),
            "use_ssl": is_secure,
            "ca_cert": (is_secure and verify) or None,
            "use_http_transport": "http_path" in options,
            "http_path": options.get("http_path", ""),
        }
        self.reconnect()

    def reconnect(self) -> None:
        try:
            self._connection = dbapi.connect(
                **self._arguments, timeout=self.settings.query_seconds + 1, retries=1
            )
            self._cursor = self._connection.cursor()
        except (Error, TTransportException, OSError) as error:
            if re.search(r"(?i)validating the login|authenticat|\b401\b|Bad status", str(error)):
                raise ServiceError(
                    f"{self.title} refused the login. "
                    "Check the user and ?auth= in SODAGEN_SOURCE, and SODAGEN_PASSWORD."
                ) from None
            raise ServiceError(
                f"Cannot connect to {self.title} at {self._arguments['host']}. "
                "Check the host, port, database, ?ssl= and ?auth= in SODAGEN_SOURCE."
            ) from None

    def default_schema(self) -> str:
        return str(self._arguments["database"])

    def _shown(self, statement: str, *parts: Part) -> list[list[str]]:
        """Without our tag, as Hive takes no comment before some of its commands."""
        rows = self.call(self.dialect.print(native(statement, *parts)), self.fetch_rows)
        return [["" if cell is None else str(cell).strip() for cell in row] for row in rows]

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        schemas = [
            row[0] for row in self._shown("SHOW DATABASES") if row[0].lower() == (schema or row[0]).lower()
        ]
        # Spark's server puts the database first.
        return sorted(
            (name, row[len(row) > 1])
            for name in schemas
            for row in self._shown("SHOW TABLES IN {0}", Table(name, ()))
        )

    def describe(self, schema: str, name: str) -> Table:
        table = Table(name, (), schema)
        lines = takewhile(lambda line: line[0] and line[0][0] != "#", self._shown("DESCRIBE {0}", table))
        columns = tuple(Column(own, type_of(type_, TYPES), type_, text) for own, type_, text, *_ in lines)
        rest = dropwhile(
            lambda line: line[0] != "# Partition Information", self._shown("DESCRIBE FORMATTED {0}", table)
        )
        section = takewhile(lambda line: not re.match("# (?!Partition Inf|col_name)", line[0]), rest)
        names = {column.name for column in columns}
        return replace(
            table, columns=columns, partition=tuple(line[0] for line in section if line[0] in names)
        )

    def partitions(self, table: Table) -> dict[str, pl.Series]:
        with suppress(InputError):  # not every table format lists them
            rows = self._shown("SHOW PARTITIONS {0}", table) if table.partition else []
            return listed_partitions(table, [row for row in rows if row[0] != "Total"])  # Impala's last line
        return {}

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        self._cursor.execute(statement)
        return list(self._cursor.fetchall())

    def cancel(self) -> None:
        self._cursor.cancel_operation()

    def failure(self, error: Exception) -> Exception:
        if isinstance(error, TTransportException | OSError):
            return ConnectionError(f"{self.title} does not answer.")
        if not isinstance(error, Error):
            return error
        cause = without_values(re.sub(r"^(.*?(Exception|FAILED): )+", "", str(error)))
        if re.search("AnalysisException|ParseException|SemanticException", str(error)):
            return self.refusal(cause)
        return ServiceError(f"{self.title} could not run a query: {cause}")

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        """Soda's adapter for Spark reads Hive too. It gets our driver, which has the same logins as we do."""
        driver = {"module": "pyhive.hive", "instead": "impala.dbapi", "alone": True}
        return {
            "connection": {"type": "spark", "method": "hive", "schema": table.schema},
            "prefix": self.dialect.quote(table.schema or "default"),
            "driver": driver | {"arguments": self._arguments | {"database": table.schema}},
        }

    def close(self) -> None:
        with suppress(Error, TTransportException, OSError):
            self._cursor.close()
            self._connection.close()


class ImpalaSource(HiveSource):
    title, dialect = "Impala", ImpalaDialect()
    port, open_login = 21050, "NOSASL"

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        own = super().for_soda(table, version, folder)
        connection = {"type": "impala", "host": self._arguments["host"], "database": table.schema}
        return own | {"connection": connection, "driver": own["driver"] | {"module": "impala.dbapi"}}
