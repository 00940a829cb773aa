"""BigQuery, where each query is billed by the bytes that it reads."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
from google.api_core.exceptions import GoogleAPICallError, NotFound, RetryError
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery
from requests import RequestException
from sqlglot import exp

from sodagen.checks.date_formats import Spelling
from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import GIGABYTE, RefusedQuery, Source, without_values
from sodagen.sources.urls import parse_url
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Part, RowSet, call, columns_in, native, numbered
from sodagen.table import Column, Table, Type

# By the names of its API. Each has the type's name in SQL second.
TYPES = {
    "INTEGER": (Type.INTEGER, "int64"),
    "FLOAT": (Type.FLOAT, "float64"),
    "BOOLEAN": (Type.BOOLEAN, "bool"),
    "RECORD": (Type.NESTED, "struct<>"),
    **dict.fromkeys(
        ("NUMERIC", "BIGNUMERIC"), (Type.DECIMAL, "")
    ),  # with a precision that the API gives apart
    **{
        name: (type_, name.lower())
        for name, type_ in (("STRING", Type.TEXT), ("DATE", Type.DATE), ("TIME", Type.TIME))
    },
    "DATETIME": (Type.TIMESTAMP, "datetime"),
    "TIMESTAMP": (Type.ZONED, "timestamp"),
    "JSON": (Type.NESTED, "json"),
}
MIDDLE = "ARRAY_AGG({{0}} IGNORE NULLS ORDER BY {{0}})[SAFE_ORDINAL(DIV(COUNT({{0}}) + {}, 2))]"
PARTITIONS = (
    "SELECT partition_id FROM {0}.INFORMATION_SCHEMA.PARTITIONS WHERE table_name = {1} AND total_rows > 0"
)
INGESTED = "_PARTITIONTIME"  # of a table that is partitioned by when its rows arrived
LEAST_BILLED = 10 * 2**20  # bytes, for each query
SAMPLED = 5 * GIGABYTE  # for a first look. A block has about one
NO_LOGIN = (
    "Google has no valid default credentials here. Run `gcloud auth application-default login`, "
    "or set GOOGLE_APPLICATION_CREDENTIALS."
)
RETRY = bigquery.DEFAULT_RETRY.with_timeout(20)  # by itself the client goes on trying for ten minutes
LABELS = {"application": "sodagen"}


class BigQueryDialect(Dialect):
    name = "bigquery"
    most_checks = 400  # a query may be too complex to plan long before it is too long
    pseudo_columns = (INGESTED,)
    soda_misreads = ("valid regex",)  # Soda 3 and 4 quote a pattern differently
    soda_packages: ClassVar = {3: ("soda-core-bigquery==3.5.6",), 4: ("soda-bigquery==4.28.0",)}
    functions: ClassVar[Mapping[str, str]] = {
        **Dialect.functions,
        "text": "CAST({0} AS STRING)",
        "timestamp": "CAST({0} AS DATETIME)",
        "time_literal": "DATETIME '{0}'",
        "dates": "UNNEST([{0}]) AS {1}",
        "pruning": "{0} AND {1}",
        "add_days": "DATE_ADD({0}, INTERVAL {1} DAY)",
        "subtract_days": "DATE_SUB({0}, INTERVAL {1} DAY)",
        "add_months": "DATE_ADD({0}, INTERVAL {1} MONTH)",
        "subtract_months": "DATE_SUB({0}, INTERVAL {1} MONTH)",
        "add_hours": "DATETIME_ADD({0}, INTERVAL {1} HOUR)",
        "subtract_hours": "DATETIME_SUB({0}, INTERVAL {1} HOUR)",
        "add_seconds": "DATETIME_ADD({0}, INTERVAL {1} SECOND)",
        "start_of_hour": "DATETIME_TRUNC({0}, HOUR)",
        "days_between": "DATE_DIFF({1}, {0}, DAY)",
        "hours_between": "DATETIME_DIFF(CAST({1} AS DATETIME), CAST({0} AS DATETIME), SECOND) / 3600",
        "weekday": "(MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1)",
        "local_time": "DATETIME({0}, {1})",
        "midnight_in": "TIMESTAMP({0}, {1})",
        "instant": "CAST({0} AS TIMESTAMP)",
        "epoch": "UNIX_SECONDS({0})",
        "from_epoch": "TIMESTAMP_MICROS(CAST({0} * 1000000 AS INT64))",
        "time_seconds": "TIME_DIFF({0}, TIME '00:00:00', SECOND)",
        "median": f"({MIDDLE.format(1)} + {MIDDLE.format(2)}) / 2",
        "tuple": "TO_JSON_STRING(STRUCT({0}))",
        "matches": "REGEXP_CONTAINS({0}, {1})",
        "format_date": "FORMAT_DATE({1}, {0})",
        "is_finite": "(ABS({0}) < CAST('inf' AS FLOAT64))",
        "hash": "ABS(MOD(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT({0}))), 1000000007))",
        "array_length": "ARRAY_LENGTH({0})",
        "parse_json": "SAFE.PARSE_JSON({0}, wide_number_mode => 'round')",
        "to_json": "TO_JSON({0})",
        "json_source": "TO_JSON_STRING({0})",
        "json_text": "JSON_VALUE({0}, {1})",
        "json_kind": "JSON_TYPE(JSON_QUERY({0}, {1}))",
        "json_length": "ARRAY_LENGTH(JSON_QUERY_ARRAY({0}, {1}))",
    }

    def table(self, table: Table) -> str:
        """In a subquery, a path that starts with the name of an outer column or table would mean that."""
        first = table.catalog or table.schema or ""
        if not table.has(first) and first.lower() != table.name.lower():
            return super().table(table)
        whole = self.quote(str(table))
        return f"{whole} AS {self.quote(table.name)}" if table.has(table.name) else whole

    def stored(self, column: Column) -> str:
        if column.name == INGESTED:
            # Both still prune. A day is one in UTC, and the bare name cannot be selected without an alias.
            return f"DATE({INGESTED})" if column.type is Type.DATE else f"TIMESTAMP_TRUNC({INGESTED}, HOUR)"
        name = self.quote(column.name)
        return f"{name}.{name}" if column.qualified else name

    def rewrite(self, node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Extract) and node.name == "WEEK":
            node.set("this", exp.var("ISOWEEK"))
        return node

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        match function, parts:
            case "start_of", (unit, day):
                return native(f"DATE_TRUNC({{0}}, {'ISOWEEK' if unit == 'week' else 'MONTH'})", day)
            case "window_key", (value,) if any(map(_is_float, columns_in(value))):
                return call("text", value)  # it refuses a float there
            case "to_date", (text, format_):
                return Spelling(str(format_)).date_by_fields(
                    text, "DATE_ADD(DATE({0}, {1}, 1), INTERVAL {2} - 1 DAY)"
                )
        return super().expand(function, parts)


class BigQuerySource(Source):
    title, scan_rows, dialect = "BigQuery", 200_000_000, BigQueryDialect()
    counts_by_metadata = False  # it bills the column that is counted by

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        address = parse_url(url, settings, "bigquery://project/dataset", ("billing_project", "location"))
        self._project, self._dataset = address.host, next(iter(address.path), None)
        self._where = {
            "project": address.options.get("billing_project", address.host),
            "location": address.options.get("location"),
        }
        self._billed, self._described = 0, dict[str, bigquery.Table]()
        self._job: bigquery.QueryJob | None = None
        try:
            self._client = bigquery.Client(project=self._where["project"], location=self._where["location"])
        except GoogleAuthError:
            raise ServiceError(NO_LOGIN) from None

    def default_schema(self) -> str | None:
        return self._dataset

    def default_catalog(self) -> str:
        return self._project

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        def listed(_: str) -> list[tuple[str, str]]:
            datasets = (one.dataset_id for one in self._client.list_datasets(self._project, retry=RETRY))
            wanted = [name for name in datasets if name.lower() == (schema or name).lower()]
            return sorted(
                (name, one.table_id)
                for name in wanted
                for one in self._client.list_tables(f"{self._project}.{name}", retry=RETRY)
            )

        return self.call("", listed)

    def describe(self, schema: str, name: str) -> Table:
        found = self.call(f"{self._project}.{schema}.{name}", partial(self._client.get_table, retry=RETRY))
        key = found.table_constraints and found.table_constraints.primary_key
        partitioning, ingested = found.time_partitioning or found.range_partitioning, []
        if partitioning and not partitioning.field:
            ingested = [Column(INGESTED, Type.ZONED if partitioning.type_ == "HOUR" else Type.DATE)]
        table = Table(
            name,
            (*(_column(field, name) for field in found.schema), *ingested),
            schema,
            keys=(tuple(key.columns),) if key else (),
            partition=(partitioning.field or INGESTED,) if partitioning else (),
            # Where another project pays, a name without its project would be looked for there.
            **{"database" if self._where["project"] == self._project else "catalog": self._project},  # type: ignore[arg-type]
        )
        self._described[str(table)] = found
        return table

    def size(self, table: Table) -> int | None:
        return int(self._described[str(table)].num_bytes or 0) or None

    def partitions(self, table: Table) -> dict[str, pl.Series]:
        by_range = self._described[str(table)].range_partitioning
        # The first number of a wider range, such as 20250600, need not be spelt as the values are.
        if not table.partition or (by_range and by_range.range_.interval != 1):
            return {}
        dataset = Table(table.schema or "", (), self._project)
        ids = pl.Series(
            [id_ for (id_,) in self.rows(native(PARTITIONS, dataset, table.name))], dtype=pl.String
        )
        if by_range:
            return {table.partition[0]: ids.cast(pl.Int64, strict=False).drop_nulls()}
        # A year, a month, a day or an hour, in digits.
        return {
            table.partition[0]: (ids + "0101").str.head(8).str.to_date("%Y%m%d", strict=False).drop_nulls()
        }

    def first_rows(
        self, rows: RowSet, values: Sequence[Part], limit: int, schema: Mapping[str, pl.DataType]
    ) -> pl.DataFrame:
        """LIMIT does not lower what is billed, but a sample of the table's blocks does."""
        found = self._described[str(rows.source)]
        is_large = found.table_type == "TABLE" and (found.num_bytes or 0) > 2 * SAMPLED
        unpruned = (self.bytes_billed(rows.select(*numbered(values))) or 0) if is_large else 0
        wanted = SAMPLED
        # It refuses to sample a table with row-level security, which the table's metadata does not show.
        with suppress(RefusedQuery, ServiceError):
            while 2 * wanted < unpruned:
                sample = native("{0} TABLESAMPLE SYSTEM ({1} PERCENT)", rows.source, 100 * wanted / unpruned)
                frame = super().first_rows(replace(rows, source=sample), values, limit, schema)
                if len(frame) == limit:
                    return frame
                wanted *= 10  # few of these rows met the conditions
        return super().first_rows(rows, values, limit, schema)

    def bytes_billed(self, query: Part) -> int | None:
        config = bigquery.QueryJobConfig(dry_run=True, use_query_cache=False)
        return int(
            self.run(
                query, lambda text: self._client.query(text, config, retry=RETRY).total_bytes_processed or 0
            )
        )

    def _limits(self, seconds: float, bytes_: int) -> dict[str, Any]:
        return {
            "maximum_bytes_billed": bytes_,
            "job_timeout_ms": int(1000 * seconds) + 1000,
            "labels": LABELS,
        }

    @property
    def _left(self) -> int:
        return int(self.settings.max_gigabytes_billed * GIGABYTE) - self._billed

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        if self._left < LEAST_BILLED:
            raise self.too_expensive()
        config = bigquery.QueryJobConfig(**self._limits(self.settings.query_seconds, self._left))
        self._job = self._client.query(statement, config, retry=RETRY)
        rows = [row.values() for row in self._job.result(retry=RETRY)]
        self._billed += self._job.total_bytes_billed or 0
        return rows

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def failure(self, error: Exception) -> Exception:
        if isinstance(error, GoogleAuthError):
            return ServiceError(NO_LOGIN)
        if isinstance(error, RetryError | RequestException):
            return ConnectionError("BigQuery does not answer.")
        if not isinstance(error, GoogleAPICallError):
            return error
        first: Mapping[str, str] = next(iter(error.errors), {})
        reason, cause = first.get("reason"), without_values(first.get("message", error.message))
        if reason == "bytesBilledLimitExceeded":
            return self.too_expensive()
        if "partition elimination" in cause:
            return InputError(
                f"BigQuery refused a query: {cause}. Give --date-column the partition column, or --where."
            )
        if isinstance(error, NotFound):
            return InputError(f"BigQuery says: {cause}. Check the project and location in SODAGEN_SOURCE.")
        return (
            self.refusal(cause)
            if reason == "invalidQuery"
            else ServiceError(f"BigQuery could not run a query: {cause}")
        )

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        connection = {"type": "bigquery", "use_context_auth": True, "storage_project_id": self._project}
        connection |= {"project_id": self._where["project"], "location": self._where["location"]}
        return {
            "connection": connection | ({"dataset": table.schema} if version == 3 else {}),
            "bigquery_job": self._limits(self.settings.scan_seconds, max(LEAST_BILLED, self._left)),
        }

    def close(self) -> None:
        self._client.close()


def _is_float(column: Column) -> bool:
    """A decimal that we compute is one too."""
    return column.type is Type.FLOAT or (column.type is Type.DECIMAL and column != column.stored)


def _column(field: bigquery.SchemaField, table: str) -> Column:
    type_, declared = TYPES.get(field.field_type, (Type.UNPARSED, ""))
    if field.mode == "REPEATED":
        type_, declared = Type.ARRAY, "array<>"
    # Soda would see a length as part of the type.
    return Column(
        field.name,
        type_,
        "" if field.max_length else declared,
        field.description or "",
        field.mode == "REQUIRED",
        qualified=field.name.lower() == table.lower(),
    )
