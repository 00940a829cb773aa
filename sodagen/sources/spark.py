"""Spark: a live session, a DataFrame, or Spark Connect."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote
from uuid import uuid4

import polars as pl
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import SparkSession

from sodagen.checks.date_formats import Spelling
from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source, type_of, without_values
from sodagen.sources.partitions import listed_partitions
from sodagen.sql.computed import Field
from sodagen.sql.dialect import FIRST_CHARACTERS, Dialect, as_float
from sodagen.sql.terms import Part, Raw, native, sql
from sodagen.table import Column, Table, Type

TYPES = {
    r"(tiny|small|big)?int": Type.INTEGER,
    r"decimal\(.*\)": Type.DECIMAL,
    r"float|double": Type.FLOAT,
    r"boolean": Type.BOOLEAN,
    r"string.*|(var)?char\(\d+\)": Type.TEXT,
    r"date": Type.DATE,
    r"timestamp_ntz": Type.TIMESTAMP,
    r"timestamp": Type.ZONED,
    r"array<.*": Type.ARRAY,
    r"variant|(struct|map)<.*": Type.NESTED,
}


class SparkDialect(Dialect):
    name = "spark"
    default_schema = "default"
    most_checks = 400
    soda_knows_schema = False
    soda_packages: ClassVar = {
        3: ("soda-core-spark-df==3.5.6", "pyspark[connect]<4", "numpy<2", "pyarrow<20", "pandas<3"),
        4: ("soda-sparkdf==4.28.0",),
    }
    rewrite = staticmethod(as_float)
    json_kinds: ClassVar = FIRST_CHARACTERS
    functions: ClassVar[Mapping[str, str]] = {
        **Dialect.functions,
        "text": "CAST({0} AS STRING)",
        "dates": "(SELECT EXPLODE(ARRAY({0})) AS {1}) AS sodagen_periods",
        "add_months": "ADD_MONTHS({0}, {1})",
        "subtract_months": "ADD_MONTHS({0}, -{1})",
        "timestamp": "CAST({0} AS TIMESTAMP_NTZ)",
        "time_literal": "TIMESTAMP_NTZ '{0}'",
        "add_seconds": "TIMESTAMPADD(SECOND, {1}, {0})",
        # DATE_TRUNC would go through the session's zone, which lacks an hour in spring.
        "start_of_hour": "TIMESTAMPADD(HOUR, HOUR({0}), CAST(CAST({0} AS DATE) AS TIMESTAMP_NTZ))",
        "epoch": "UNIX_SECONDS({0})",
        "from_epoch": "TIMESTAMP_SECONDS({0})",
        "array_length": "ARRAY_SIZE({0})",
        "parse_json": "GET_JSON_OBJECT({0}, '$')",
        "to_json": "TO_JSON({0})",
        "json_source": "{0}",
        "json_text": "GET_JSON_OBJECT({0}, {1})",
        "json_kind": "SUBSTRING(GET_JSON_OBJECT({0}, {1}), 1, 1)",
        "json_length": "CASE WHEN GET_JSON_OBJECT({0}, {1}) LIKE '[%]' "
        "THEN JSON_ARRAY_LENGTH(GET_JSON_OBJECT({0}, {1})) END",
        "start_of": "TRUNC({1}, {0})",
        "days_between": "DATEDIFF({1}, {0})",
        "hours_between": "TIMESTAMPDIFF(SECOND, {0}, CAST({1} AS TIMESTAMP_NTZ)) / 3600e0",
        "weekday": "(WEEKDAY({0}) + 1)",
        "local_time": "CONVERT_TIMEZONE({1}, {0})",
        "midnight_in": "CAST(CONVERT_TIMEZONE({1}, CURRENT_TIMEZONE(), "
        "CAST({0} AS TIMESTAMP_NTZ)) AS TIMESTAMP)",
        "instant": "CAST({0} AS TIMESTAMP)",
        "tuple": "STRUCT({0})",
        "matches": "REGEXP_LIKE({0}, {1})",
        "is_finite": "(ABS({0}) < CAST('inf' AS DOUBLE))",
        "hash": "PMOD(XXHASH64({0}), 1000000007)",
        "top_count": "(COUNT({0}) - SIZE(ARRAY_REMOVE(COLLECT_LIST({0}), MODE({0}))))",
    }

    def json_path(self, keys: tuple[str, ...]) -> Part:
        return "$" + "".join(f".{key}" for key in keys)

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        if function == "has_other_kind" and isinstance(field := parts[0], Field) and field.kind == "string":
            return sql("{0} IN ({1})", field.found_kind, ("{", "["))  # Spark takes a string's quotes off
        if function not in ("format_date", "to_date"):
            return super().expand(function, parts)
        spelling = Spelling(str(parts[1]))
        pattern = spelling.example.replace("Y", "y").replace("D", "d")
        if function == "format_date":
            return native("DATE_FORMAT({0}, {1})", parts[0], pattern)
        return spelling.date_by_fields(parts[0], "DATE_ADD(MAKE_DATE({0}, {1}, 1), {2} - 1)")


class SparkSource(Source):
    title, scan_rows, dialect = "Spark", 200_000_000, SparkDialect()

    def __init__(self, target: str | Any, settings: Settings) -> None:
        """`target` is a Spark Connect URL, or a session, which stays the caller's."""
        super().__init__(settings)
        self._url = target if isinstance(target, str) else None
        self._tag = f"sodagen-{uuid4().hex}"
        self._view: tuple[str, str] | None = None
        self.session: SparkSession = _connect(target, settings) if isinstance(target, str) else target

    def frame_table(self, frame: Any, name: str) -> Table:
        """The frame goes by a view of a private name, so that it hides none of the user's own."""
        self._view = (name, f"sodagen_{uuid4().hex}")
        frame.createTempView(self._view[1])
        return replace(self.describe("", self._view[1]), name=name)

    def default_schema(self) -> str | None:
        return str(self.rows(native("SELECT CURRENT_DATABASE()"))[0][0])

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        schemas = [
            name
            for (name,) in self.rows(native("SHOW DATABASES"))
            if name.lower() == (schema or name).lower()
        ]
        listings = (self.rows(native("SHOW TABLES IN {0}", Table(name, ()))) for name in schemas)
        # A temporary view has no schema.
        return sorted({(found, name) for listing in listings for found, name, _ in listing})

    def table(self, name: str) -> Table:
        # Another catalog's tables are not listed.
        return self.describe(*name.rsplit(".", 1)) if name.count(".") == 2 else super().table(name)

    def describe(self, schema: str, name: str) -> Table:
        catalog, _, schema = schema.rpartition(".")
        table = Table(name, (), schema or None, catalog=catalog or None)
        lines = self.rows(native("DESCRIBE TABLE {0}", table))
        end = next((n for n, line in enumerate(lines) if not line[0] or line[0].startswith("# ")), len(lines))
        columns = tuple(
            Column(own, type_of(type_, TYPES), type_, text or "") for own, type_, text in lines[:end]
        )
        partition = tuple(
            line[0] for line in lines[end:] if any(line[0] == column.name for column in columns)
        )
        return replace(table, columns=columns, partition=partition)

    def partitions(self, table: Table) -> dict[str, pl.Series]:
        try:
            paths = self.rows(native("SHOW PARTITIONS {0}", table)) if table.partition else []
        except InputError:  # not every table format lists them
            return {}
        return listed_partitions(table, paths)

    def _query(self, statement: str) -> Any:
        if self._view:
            shadow = native(
                "WITH {0} AS (SELECT * FROM {1}) SELECT ", Table(self._view[0], ()), Raw(self._view[1])
            )
            statement = statement.replace("SELECT ", self.dialect.print(shadow), 1)
        return self.session.sql(statement)

    def _tagged(self, statement: str, method: str) -> Any:
        self.session.addTag(self._tag)
        try:
            return getattr(self._query(statement), method)()
        finally:
            self.session.removeTag(self._tag)

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        return list(self._tagged(statement, "collect"))

    def fetch_frame(self, statement: str, dtypes: Sequence[pl.DataType]) -> pl.DataFrame:
        return pl.DataFrame(self._tagged(statement, "toArrow"))

    def cancel(self) -> None:
        self.session.interruptTag(self._tag)

    def failure(self, error: Exception) -> Exception:
        cause = without_values(str(error))
        if "TABLE_OR_VIEW_NOT_FOUND" in cause:
            return InputError(f"The source has no such table: {cause}")
        if isinstance(error, AnalysisException | ParseException):
            return self.refusal(cause)
        if re.search("RETRIES_EXCEEDED|UNAVAILABLE|INVALID_HANDLE", str(error)):
            return ConnectionError("Spark Connect does not answer.")
        return ServiceError(f"Spark could not run a query: {cause}")

    def reconnect(self) -> None:
        if self._url:
            self.session = _connect(self._url, self.settings)

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        if not self._url:
            raise InputError(
                "Soda runs in a process of its own, which cannot reach a live session. Use sc://host:port."
            )
        token = self.settings.token.get_secret_value().strip() if self.settings.token else ""
        url = self._url if ";" in self._url else f"{self._url.rstrip('/')}/"
        return {"spark": f"{url};token={quote(token, safe='')}" if token else self._url}

    def close(self) -> None:
        if self._view:
            self.session.catalog.dropTempView(self._view[1])
        if self._url:
            self.session.stop()


def _connect(url: str, settings: Settings) -> Any:
    from pyspark.sql.connect.client import DefaultChannelBuilder
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as RemoteSession

    try:
        builder = DefaultChannelBuilder(url)
    except ValueError:
        raise InputError("The source is not a URL like sc://host:15002.") from None
    if settings.token:
        builder.set(builder.PARAM_TOKEN, settings.token.get_secret_value().strip())
    session = RemoteSession(builder)
    # By itself the client goes on trying for ten minutes.
    session.client.set_retry_policies([DefaultPolicy(max_retries=2)])
    try:
        session.version  # noqa: B018
    except Exception:  # gRPC and pyspark share no base class
        session.client.close()
        raise ServiceError(
            "Cannot connect to Spark. Check the host and port in SODAGEN_SOURCE, and SODAGEN_TOKEN."
        ) from None
    return session
