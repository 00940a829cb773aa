"""Trino's SQL and its tables' metadata, which Athena shares."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import polars as pl

from sodagen.common.progress import remark
from sodagen.errors import InputError, ServiceError
from sodagen.sources.base import Source, by_column, partition_columns, type_of
from sodagen.sql.dialect import FIRST_CHARACTERS, Dialect, as_float
from sodagen.sql.terms import Part, call, day_of, native
from sodagen.table import TIMES, Column, Table, Type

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


class TrinoTables(Source):
    _catalog: str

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
