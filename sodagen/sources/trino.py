"""Trino, with Hive and Iceberg tables."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
import requests
import trino
from trino.exceptions import HttpError, TrinoConnectionError, TrinoQueryError

from sodagen.common.progress import remark
from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source, by_column, partition_columns, type_of, without_values
from sodagen.sources.urls import bad_url, parse_url
from sodagen.sql.dialect import FIRST_CHARACTERS, Dialect, as_float
from sodagen.sql.terms import Part, call, day_of, native
from sodagen.table import TIMES, Column, Table, Type

EXAMPLE = "trino://user@host:443/catalog/schema"
TYPES = {
    r"(tiny|small|big)int|integer": Type.INTEGER,
    r"decimal\(.*\)": Type.DECIMAL,
    r"real|double": Type.FLOAT,
    r"boolean": Type.BOOLEAN,
    r"varchar(\(\d+\))?": Type.TEXT,
    r"uuid|char\(\d+\)": Type.LABEL,
    r"date": Type.DATE,
    r"timestamp\(\d+\)": Type.TIMESTAMP,
    r"timestamp\(\d+\) with time zone": Type.ZONED,
    r"time\(\d+\)": Type.TIME,
    r"array\(.*": Type.ARRAY,
    r"json|(row|map)\(.*": Type.NESTED,
}
BUNDLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
MIDDLE = "ELEMENT_AT(ARRAY_SORT(ARRAY_AGG({{0}})), GREATEST(1, (COUNT({{0}}) + {}) / 2))"


class TrinoDialect(Dialect):
    name = "trino"
    most_checks = 400  # past some thousand aggregates, the code that Trino generates is too large for Java
    soda_packages: ClassVar = {3: ("soda-core-trino==3.5.6",), 4: ("soda-trino==4.28.0",)}
    rewrite = staticmethod(as_float)
    json_kinds: ClassVar = FIRST_CHARACTERS
    functions: ClassVar[Mapping[str, str]] = {
        **Dialect.functions,
        "add_days": "({0} + INTERVAL '{1}' DAY)",
        "subtract_days": "({0} - INTERVAL '{1}' DAY)",
        "add_months": "({0} + INTERVAL '{1}' MONTH)",
        "subtract_months": "({0} - INTERVAL '{1}' MONTH)",
        "add_seconds": "DATE_ADD('second', {1}, {0})",
        "epoch": "CAST(TO_UNIXTIME({0}) AS BIGINT)",
        "from_epoch": "FROM_UNIXTIME({0})",
        "time_seconds": "DATE_DIFF('second', TIME '00:00', {0})",
        "parse_json": "TRY(JSON_PARSE({0}))",
        "to_json": "CAST({0} AS JSON)",
        "json_source": "JSON_FORMAT({0})",
        "json_text": "JSON_EXTRACT_SCALAR({0}, {1})",
        "json_kind": "SUBSTRING(JSON_FORMAT(JSON_EXTRACT({0}, {1})), 1, 1)",
        "json_length": "JSON_ARRAY_LENGTH(JSON_EXTRACT({0}, {1}))",
        "start_of": "DATE_TRUNC({0}, {1})",
        "days_between": "DATE_DIFF('day', {0}, {1})",
        "hours_between": "DATE_DIFF('second', {0}, {1}) / 3600e0",
        "weekday": "DAY_OF_WEEK({0})",
        "local_time": "CAST({0} AT TIME ZONE {1} AS TIMESTAMP(6))",
        "midnight_in": "WITH_TIMEZONE(CAST({0} AS TIMESTAMP), {1})",
        "instant": "FROM_ISO8601_TIMESTAMP({0})",
        "median": f"({MIDDLE.format(1)} + {MIDDLE.format(2)}) / 2e0",
        "tuple": "ROW({0})",
        "to_date": "TRY(CAST(DATE_PARSE({0}, {1}) AS DATE))",
        "format_date": "DATE_FORMAT(CAST({0} AS TIMESTAMP), {1})",
        "is_finite": "IS_FINITE({0})",
        "top_count": "ARRAY_MAX(MAP_VALUES(HISTOGRAM({0})))",
    }

    def json_path(self, keys: tuple[str, ...]) -> Part:
        return "$" + "".join(
            f".{key}" if key.isascii() and key.isidentifier() else f'["{key}"]' for key in keys
        )

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        if function != "hash":
            return super().expand(function, parts)
        assert isinstance(parts[0], tuple)
        text = tuple(call("text", value) for value in parts[0])
        return native(
            "ABS(FROM_BIG_ENDIAN_64(XXHASH64(TO_UTF8(ARRAY_JOIN(ARRAY[{0}], '|', '')))) % 1000000007)", text
        )


class TrinoSource(Source):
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

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        # Listing every schema of a large metastore takes minutes.
        among = native("= {0}", schema.lower()) if schema else native("<> 'information_schema'")
        listing = (
            "SELECT table_schema, "
            "table_name FROM information_schema.tables WHERE table_schema {0} ORDER BY 1, 2"
        )
        return [(found, name) for found, name in self.rows(native(listing, among))]

    def describe(self, schema: str, name: str) -> Table:
        listing = (
            "SELECT column_name, data_type, comment, is_nullable, extra_info FROM information_schema.columns "
            "WHERE table_schema = {0} AND table_name = {1} ORDER BY ordinal_position"
        )
        found = self.rows(native(listing, schema, name))
        columns = tuple(
            Column(own, type_of(type_, TYPES), type_, text or "", null == "NO")
            for own, type_, text, null, _ in found
        )
        table = Table(name, columns, schema, self._catalog)
        hive = {
            column.name: column
            for column, row in zip(columns, found, strict=True)
            if row[4] == "partition key"
        }
        self._listed: Mapping[str, Part] = hive or self._iceberg_partition(table)
        return replace(table, partition=tuple(self._listed))

    def _iceberg_partition(self, table: Table) -> dict[str, Part]:
        """Each partition column, and its place in `$partitions`. Buckets and prefixes tell no dates."""
        try:
            ((definition,),) = self.rows(native("SHOW CREATE TABLE {0}", table))
        except (InputError, ServiceError):  # a view, or a user who may not see definitions
            return {}
        fields = re.search(r"(?m)^\s*partitioning = ARRAY\[(.*)\]", definition)
        found = re.findall(
            r"""'((?:year|month|day|hour)\()?"?([^'"(),]+)"?\)?'""", fields[1] if fields else ""
        )
        columns = {column.name: column for column in table.columns}
        return {
            name: native("data.{0}.max" if transform else "partition.{0}", columns[name])
            for transform, name in found
            if name in columns
        }

    def partitions(self, table: Table) -> dict[str, pl.Series]:
        if not (columns := partition_columns(table)):
            return {}
        values = tuple(
            day_of(self._listed[c.name]) if c.type in TIMES else self._listed[c.name] for c in columns
        )
        listing = native(
            "SELECT DISTINCT {0} FROM {1}", values, replace(table, name=f"{table.name}$partitions")
        )
        try:
            return by_column(columns, self.rows(listing))
        except ServiceError as error:
            if "Access Denied" not in str(error):
                raise
            remark(
                f"This user may not read {table.name}$partitions, "
                "so the dates are counted in the whole table."
            )
            return {}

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
