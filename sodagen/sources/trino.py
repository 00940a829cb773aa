"""Trino, with Hive and Iceberg tables."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import requests
import trino
from trino.exceptions import HttpError, TrinoConnectionError, TrinoQueryError

from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import without_values
from sodagen.sources.trino_sql import TrinoDialect, TrinoTables
from sodagen.sources.urls import bad_url, parse_url
from sodagen.table import Table

EXAMPLE = "trino://user@host:443/catalog/schema"
BUNDLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class TrinoSource(TrinoTables):
    title, scan_rows, dialect = "Trino", 200_000_000, TrinoDialect()

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        self._address = address = parse_url(url, settings, EXAMPLE, ("http_scheme", "verify"))
        self._token = settings.token.get_secret_value().strip() if settings.token else ""
        if not address.path or not (address.user or self._token):
            raise bad_url(EXAMPLE)
        secret = self._token or address.password
        self._scheme = address.options.get("http_scheme") or (
            "https" if secret or address.port in (None, 443, 8443) else "http"
        )
        if secret and self._scheme != "https":
            raise InputError(
                "Trino takes a password or token only over HTTPS. Take http_scheme out of the URL."
            )
        self._reached = self._has_table = False
        self._use(address.path[0])

    def reconnect(self) -> None:
        address, session = self._address, requests.Session()
        # Or the environment's proxy would be used, and its certificates would beat those in the URL.
        session.trust_env = False
        session.verify = address.verify
        password = (
            trino.auth.BasicAuthentication(address.user, address.password) if address.password else None
        )
        self._connection = trino.dbapi.Connection(
            host=address.host,
            port=address.port or 443,
            user=address.user or None,
            catalog=self._catalog,
            http_scheme=self._scheme,
            auth=trino.auth.JWTAuthentication(self._token) if self._token else password,
            http_session=session,
            source="sodagen",
            timezone="UTC",
            max_attempts=3,
        )
        self._cursor = self._connection.cursor()

    def default_schema(self) -> str | None:
        return self._address.path[1] if len(self._address.path) > 1 else None

    def default_catalog(self) -> str:
        return self._address.path[0].lower()

    def table(self, name: str) -> Table:
        """The first table's catalog becomes the connection's, here and in Soda. Queries name any other."""
        before, own = self._catalog, self.default_catalog()
        catalog, name = name.split(".", 1) if name.count(".") == 2 else (own, name)
        self._use(catalog)
        try:
            table = super().table(name)
        finally:
            if self._has_table:
                self._use(before)
        self._has_table = True
        return table if catalog.lower() == self._catalog == own else replace(table, catalog=catalog.lower())

    def _use(self, catalog: str) -> None:
        self._catalog = catalog.lower()
        self.reconnect()

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        self._cursor = self._connection.cursor()
        rows: list[list[Any]] = self._cursor.execute(statement).fetchall()
        self._reached = True
        return rows

    def cancel(self) -> None:
        self._cursor.cancel()

    def failure(self, error: Exception) -> Exception:
        if isinstance(error, TrinoQueryError):
            cause = without_values(error.message)
            if error.error_name == "QUERY_REJECTED":
                return InputError(
                    f"Trino refused a query: {cause}. Give --date-column a partition column, or --where."
                )
            if error.error_name == "CATALOG_NOT_FOUND" or error.error_name == "SCHEMA_NOT_FOUND":
                return InputError(f"Trino says: {cause}. Check SODAGEN_SOURCE.")
            if error.error_name in (
                "COLUMN_NOT_FOUND",
                "FUNCTION_NOT_FOUND",
                "TYPE_MISMATCH",
                "SYNTAX_ERROR",
            ):
                return self.refusal(cause)
            return ServiceError(f"Trino could not run a query: {cause}")
        if isinstance(error, HttpError) and re.search(r"\b40[13]\b", str(error)):
            return ServiceError(
                "Trino refused the login. Check the user in SODAGEN_SOURCE, "
                "and SODAGEN_PASSWORD or SODAGEN_TOKEN."
            )
        if not isinstance(error, HttpError | TrinoConnectionError | requests.RequestException | OSError):
            return error
        if self._reached:
            return ConnectionError("Trino does not answer.")
        advice = (
            "For a certificate of your own, add ?verify=/path/to/ca.pem"
            if "certificate" in str(error)
            else "Check the host and port in SODAGEN_SOURCE"
        )
        return ServiceError(f"Cannot connect to Trino at {self._scheme}://{self._address.host}. {advice}.")

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        address = self._address
        connection = {
            "type": "trino",
            "host": address.host,
            "port": address.port or 443,
            "catalog": self._catalog,
            "http_scheme": self._scheme,
        }
        connection |= (
            {"username": address.user, "schema": table.schema} if version == 3 else {"user": address.user}
        )
        # For requests, a bundle in the environment beats what the session says.
        bundle = dict.fromkeys(BUNDLES, address.verify or "") if address.verify is not True else {}
        reach: dict[str, Any] = {
            "environment": {"NO_PROXY": address.host, "no_proxy": address.host, **bundle},
            "driver": {"module": "trino.dbapi", "arguments": {"verify": address.verify}},
        }
        if address.password and not self._token:
            return reach | {"connection": connection | {"password": address.password}}
        headers = {"http_headers": {"Authorization": f"Bearer {self._token}"}} if self._token else {}
        return reach | {"connection": connection | {"auth_type": "NoAuthentication"} | headers}

    def close(self) -> None:
        self._connection.close()
