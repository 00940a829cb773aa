"""Hive 3.1 and Impala 4.1 or later, over HiveServer2."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any, ClassVar

import certifi
import polars as pl
from impala import dbapi
from impala.error import Error
from thrift.transport.TTransport import TTransportException

from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source, type_of, without_values
from sodagen.sources.hive_sql import TYPES, HiveDialect
from sodagen.sources.partitions import listed_partitions
from sodagen.sources.urls import parse_url
from sodagen.sql.terms import Part, native
from sodagen.table import Column, Table

LOGINS = ("NOSASL", "PLAIN", "LDAP", "GSSAPI")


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
