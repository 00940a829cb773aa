"""SQL Server, Azure SQL, Fabric and Synapse, through Microsoft's ODBC driver."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import pyodbc

from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source, type_of, without_values
from sodagen.sources.tsql import TSQLDialect
from sodagen.sources.urls import bad_url, parse_url
from sodagen.sql.terms import native
from sodagen.table import Column, Table, Type

EXAMPLE = "sqlserver://user@host:1433/database"
DRIVER = "ODBC Driver 18 for SQL Server"
TYPES = {
    r"(tiny|small|big)?int": Type.INTEGER,
    r"decimal|numeric|(small)?money": Type.DECIMAL,
    r"float|real": Type.FLOAT,
    r"bit": Type.BOOLEAN,
    r"n?varchar": Type.TEXT,
    r"n?char|n?text|uniqueidentifier": Type.LABEL,
    r"date": Type.DATE,
    r"(small)?datetime2?": Type.TIMESTAMP,
    r"datetimeoffset": Type.ZONED,
    r"time": Type.TIME,
}
LOGINS = (
    "SqlPassword",
    *(
        f"ActiveDirectory{one}"
        for one in ("Password", "ServicePrincipal", "Interactive", "Integrated", "Msi")
    ),
)
COLUMNS = """
SELECT COLUMN_NAME, DATA_TYPE, IS_NULLABLE FROM INFORMATION_SCHEMA.COLUMNS
WHERE TABLE_SCHEMA = {0} AND TABLE_NAME = {1} ORDER BY ORDINAL_POSITION"""
KEYS = """
SELECT k.CONSTRAINT_NAME, k.COLUMN_NAME FROM INFORMATION_SCHEMA.KEY_COLUMN_USAGE AS k
JOIN INFORMATION_SCHEMA.TABLE_CONSTRAINTS AS c
  ON c.CONSTRAINT_SCHEMA = k.CONSTRAINT_SCHEMA AND c.CONSTRAINT_NAME = k.CONSTRAINT_NAME
WHERE k.TABLE_SCHEMA = {0} AND k.TABLE_NAME = {1} AND c.CONSTRAINT_TYPE IN ('PRIMARY KEY', 'UNIQUE')
ORDER BY c.CONSTRAINT_TYPE, k.CONSTRAINT_NAME, k.ORDINAL_POSITION"""


class SQLServerSource(Source):
    title, scan_rows, dialect = "SQL Server", 5_000_000, TSQLDialect()
    counts_by_metadata = False

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        self._address = address = parse_url(url, settings, EXAMPLE, ("authentication", "driver", "verify"))
        self._kind = url.partition("://")[0].lower().replace("mssql", "sqlserver")
        given = address.options.get("authentication", "")
        login = next((one for one in LOGINS if one.lower() == given.lower()), None)
        if not address.path:
            raise bad_url(EXAMPLE)
        if given and not login:
            raise InputError(f"The source's authentication must be one of {', '.join(LOGINS)}.")
        verify = address.verify if "verify" in address.options else True
        keys = {
            "Driver": address.options.get("driver", DRIVER),
            "Server": f"tcp:{address.host},{address.port or 1433}",
            "Database": address.path[0],
            "UID": address.user,
            "PWD": address.password,
            "Authentication": login,
            "Trusted_Connection": "" if login or address.user else "yes",
            "Encrypt": "yes",
            "TrustServerCertificate": "yes" if verify is False else "no",
            "ServerCertificate": verify if isinstance(verify, str) else "",
            "APP": "sodagen",
        }
        self._text = ";".join(f"{key}={_escaped(value)}" for key, value in keys.items() if value)
        self.reconnect()

    def reconnect(self) -> None:
        try:
            # With no transaction, as Fabric and Synapse demand, no lock outlasts a query.
            self._connection = pyodbc.connect(self._text, autocommit=True, readonly=True, timeout=15)
        except pyodbc.Error as error:
            state, text = error.args[0], str(error.args[-1])
            if state in ("IM002", "01000"):
                raise InputError(
                    f"{self._address.options.get('driver', DRIVER)} is not installed. "
                    "Install it from Microsoft, or name another with ?driver=."
                ) from None
            if state in ("28000", "FA004") or "Cannot open database" in text:
                raise ServiceError(
                    "SQL Server refused the login. "
                    "Check the user and database in SODAGEN_SOURCE, and SODAGEN_PASSWORD."
                ) from None
            advice = (
                "For a certificate of your own, add ?verify=/path/to/server.pem"
                if "certificate" in text
                else "Check the host and port in SODAGEN_SOURCE"
            )
            raise ServiceError(f"Cannot connect to SQL Server at {self._address.host}. {advice}.") from None
        self._connection.timeout = round(self.settings.query_seconds) + 1
        self._cursor = self._connection.cursor()

    def default_schema(self) -> str:
        return self._address.path[1] if len(self._address.path) > 1 else "dbo"

    def table(self, name: str) -> Table:
        return super().table(re.sub(r"[][]", "", name))

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        listing = "SELECT TABLE_SCHEMA, TABLE_NAME FROM INFORMATION_SCHEMA.TABLES ORDER BY 1, 2"
        return [(found, name) for found, name in self.rows(native(listing))]

    def describe(self, schema: str, name: str) -> Table:
        columns = tuple(
            Column(own, type_of(type_, TYPES), type_, "", null == "NO")
            for own, type_, null in self.rows(native(COLUMNS, schema, name))
        )
        keys = groupby(self.rows(native(KEYS, schema, name)), lambda row: row[0])
        return Table(
            name,
            columns,
            schema,
            self._address.path[0],
            tuple(tuple(row[1] for row in own) for _, own in keys),
        )

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        self._cursor = self._connection.cursor()
        return [tuple(row) for row in self._cursor.execute(statement).fetchall()]

    def cancel(self) -> None:
        self._cursor.cancel()

    def failure(self, error: Exception) -> Exception:
        if not isinstance(error, pyodbc.Error):
            return error
        state, cause = str(error.args[0]), without_values(re.sub(r"^(\[[^]]*\] ?)+", "", str(error.args[-1])))
        if state.startswith("08") or state == "40001":
            return ConnectionError("SQL Server does not answer.")
        if "not a recognized built-in function" in cause and re.search("GREATEST|LEAST", cause):
            return ServiceError("This SQL Server is too old: sodagen needs 2022 or later.")
        return (
            self.refusal(cause)
            if state.startswith("42")
            else ServiceError(f"SQL Server could not run a query: {cause}")
        )

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        """Soda 3 has no adapter for Synapse, whose SQL it needs no more of than Fabric's."""
        kind = "fabric" if (self._kind, version) == ("synapse", 3) else self._kind
        connection = {"type": kind, "host": self._address.host, "database": table.database, "password": "-"}
        connection |= {"username": "-", "schema": table.schema} if version == 3 else {"user": "-"}
        arguments = {"autocommit": True, "readonly": True, "timeout": 15}
        return {
            "connection": connection,
            "prefix": self.dialect.quote(table.schema or "dbo"),
            "driver": {"module": "pyodbc", "alone": True, "first": [self._text], "arguments": arguments},
        }

    def close(self) -> None:
        with suppress(pyodbc.Error):
            self._connection.close()


def _escaped(value: str) -> str:
    """The driver takes its own words, such as a way to log in, only without braces."""
    return value if re.fullmatch(r"[\w.,:-]+", value) else "{" + value.replace("}", "}}") + "}"
