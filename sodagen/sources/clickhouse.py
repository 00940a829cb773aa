"""ClickHouse, through clickhouse-connect: a server, or a chDB folder."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar
from uuid import uuid4

import clickhouse_connect
import polars as pl
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError
from clickhouse_connect.driver.httputil import get_pool_manager
from sqlglot import exp

from sodagen.checks.date_formats import Spelling
from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source, by_column, from_text, partition_columns, type_of, without_values
from sodagen.sources.urls import parse_url
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Part, native
from sodagen.table import TIMES, Column, Table, Type

TYPES = {
    r"U?Int(8|16|32|64)": Type.INTEGER,
    r"Decimal\(.*\)|U?Int(128|256)": Type.DECIMAL,
    r"Float(32|64)": Type.FLOAT,
    r"Bool": Type.BOOLEAN,
    r"String": Type.TEXT,
    r"UUID|IPv[46]|FixedString\(\d+\)|Enum(8|16)\(.*\)": Type.LABEL,
    r"Date(32)?": Type.DATE,
    r"DateTime(64)?(\(.*\))?": Type.ZONED,
    r"Array\(.*": Type.ARRAY,
    r"(?s)JSON.*|(Tuple|Map)\(.*": Type.NESTED,
}
MERGING = r"\w*(Replacing|Collapsing|Summing|Aggregating|Coalescing)MergeTree"
DISTRIBUTED = r"Distributed\('[^']*', '([^']*)', '([^']*)'"
# The data source that sodagen ships for Soda sets the same, so that both compute alike.
SESSION = {"prefer_column_name_to_alias": 1, "session_timezone": "UTC"}


# Its own give 0, NaN or 1970 for no rows, and count and case bytes rather than letters.
RENAMED: Mapping[type[exp.Expr], str] = {
    **{exp.Avg: "avgOrNull", exp.Sum: "sumOrNull", exp.Max: "maxOrNull"},
    **{exp.Length: "lengthUTF8", exp.Upper: "upperUTF8", exp.Lower: "lowerUTF8"},
    **{exp.Min: "minOrNull", exp.VariancePop: "varPopStable"},
}


class ClickHouseDialect(Dialect):
    name = "clickhouse"
    batch = 100  # a query may be 256 kB long
    soda_packages: ClassVar = {3: ("clickhouse-connect[chdb]>=1.14,<2",)}
    json_kinds: ClassVar = {
        **{kind: (kind.title(),) for kind in Dialect.json_kinds},
        **{"boolean": ("Bool",), "number": ("Int64", "UInt64", "Double")},
    }
    functions: ClassVar[Mapping[str, str]] = {
        **Dialect.functions,
        # It has no time without a zone, so a local hour is held as that hour in UTC.
        "timestamp": "toDateTime64({0}, 0, 'UTC')",
        "time_literal": "toDateTime64('{0}', 0, 'UTC')",
        "start_of_hour": "toDateTime64(concat(substring(toString({0}), 1, 13), ':00:00'), 0, 'UTC')",
        "add_hours": "addHours({0}, {1})",
        "subtract_hours": "subtractHours({0}, {1})",
        "add_seconds": "addSeconds({0}, {1})",
        "epoch": "toInt64({0})",
        "from_epoch": "toDateTime64({0}, 3, 'UTC')",
        "array_length": "length({0})",
        "parse_json": "if(isValidJSON({0}), {0}, NULL)",
        "json": "toJSONString({0})",
        "to_json": "toJSONString({0})",
        "json_source": "{0}",
        "json_text": "JSONExtract({0}, {1}, 'Nullable(String)')",
        "json_kind": "toString(JSONType({0}, {1}))",
        "json_length": "if(JSONType({0}, {1}) = 'Array', JSONLength({0}, {1}), NULL)",
        "text": "toString({0})",
        "float": "toFloat64({0})",
        "integer": "toInt64({0})",
        "head": "substringUTF8({0}, 1, {1})",
        "digits": "toUInt16OrZero({0})",
        # Through Arrow, a DateTime would arrive as a number, and a zone's offset would be lost.
        "readable_time": "toString({1})",
        "date": "toDate32({0})",
        "date_literal": "toDate32('{0}')",
        "character": "unhex({1})",
        "dates": "(SELECT arrayJoin([{0}]) AS {1}) AS sodagen_periods",
        "add_months": "addMonths({0}, {1})",
        "subtract_months": "addMonths({0}, -{1})",
        # In a subquery of 24.8, a constant that `dateDiff` gets has lost its type.
        "days_between": "(toInt32(toDate32({1})) - toInt32(toDate32({0})))",
        "hours_between": "(toInt64(toDateTime64({1}, 0)) - toInt64(toDateTime64({0}, 0))) / 3600",
        "weekday": "toDayOfWeek({0})",
        "local_time": "toTimeZone({0}, {1})",
        "midnight_in": "toDateTime(toString({0}), {1})",
        # A date alone would be taken in the session's zone, which a read-only user cannot set.
        "local_midnight": "toDateTime(toString({0}), {1})",
        "instant": "parseDateTimeBestEffort({0})",
        "median": "quantileExactInclusiveOrNull(0.5)(toFloat64({0}))",
        "distinct_where": "uniqExactIf({0}, {1})",
        "tuple": "tuple({0})",
        "to_number": "toFloat64OrNull({0})",
        "format_date": "formatDateTime({0}, {1})",
        "is_finite": "isFinite(toFloat64({0}))",
        "hash": "cityHash64(toString(tuple({0}))) % 1000000007",
        "top_count": "arrayMax(sumMap([toString(assumeNotNull({0}))], [toUInt64({0} IS NOT NULL)]).2)",
    }

    def rewrite(self, node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Window) and isinstance(step := node.this, exp.Lag | exp.Lead):
            # `lag` and `lead` came in 25.6. These see only their frame, and give 0 for no row unless it is
            # NULL.
            value = exp.Anonymous(this="toNullable", expressions=[step.this])
            node.set("this", exp.Anonymous(this=f"{step.key}InFrame", expressions=[value]))
            node.set(
                "spec",
                exp.WindowSpec(kind="ROWS", start="1", start_side="PRECEDING", end="1", end_side="FOLLOWING"),
            )
        if isinstance(node, exp.Extract) and node.name == "WEEK":
            return exp.Anonymous(this="toISOWeek", expressions=[node.expression])
        return (
            exp.Anonymous(this=RENAMED[type(node)], expressions=[node.this])
            if type(node) in RENAMED
            else node
        )

    def json_path(self, keys: tuple[str, ...]) -> Part:
        return keys

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        if function == "start_of":  # in 24.8, `dateTrunc` takes no Date32
            day = "toDayOfWeek" if parts[0] == "week" else "toDayOfMonth"
            return native(f"subtractDays(toDate32({{0}}), {day}({{0}}) - 1)", parts[1])
        if function == "to_date":
            return Spelling(str(parts[1])).date_by_fields(parts[0], "makeDate32({0}, {1}, 1) + ({2} - 1)")
        return super().expand(function, parts)


class ClickHouseSource(Source):
    title, scan_rows, dialect = "ClickHouse", 200_000_000, ClickHouseDialect()
    size_query = "SELECT total_bytes FROM system.tables WHERE database = {0} AND name = {1}"

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        self._query_id = ""
        self._parameters = _parameters(url, settings)
        self._client = self._connect()

    def _connect(self) -> Any:
        try:
            client = clickhouse_connect.get_client(**self._parameters, **_without_proxy(self._parameters))
        except ClickHouseError as error:
            if re.search(r"Authentication failed|code: (516|19[24])", str(error), re.IGNORECASE):
                raise ServiceError(
                    "ClickHouse refused the login. Check the user in SODAGEN_SOURCE, and SODAGEN_PASSWORD."
                ) from None
            raise ServiceError(
                "Cannot connect to ClickHouse. Check the host, HTTP port and database in SODAGEN_SOURCE."
            ) from None
        return client

    def _settings(self) -> dict[str, Any]:
        self._query_id = f"sodagen-{uuid4().hex}"
        # The engine stops the query itself, should this process die; chDB can be stopped in no other way.
        wanted = SESSION | {
            "max_execution_time": self.settings.query_seconds + 1,
            "log_comment": "sodagen",
            "readonly": 2,
        }
        # A read-only user may not change settings.
        known = self._client.server_settings
        allowed = {
            name: value for name, value in wanted.items() if name in known and not known[name].readonly
        }
        return allowed | ({"query_id": self._query_id} if "host" in self._parameters else {})

    def default_schema(self) -> str | None:
        return str(self.rows(native("SELECT currentDatabase()"))[0][0])

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        listing = (
            "SELECT database, name FROM system.tables WHERE lower(database) NOT IN ('system', "
            "'information_schema')"
        )
        return sorted((found, name) for found, name in self.rows(native(listing)))

    def describe(self, schema: str, name: str) -> Table:
        listing = (
            "SELECT name, type, comment, is_in_partition_key FROM system.columns "
            "WHERE database = {0} AND table = {1} AND default_kind <> 'EPHEMERAL' ORDER BY position"
        )
        found = self.rows(native(listing, schema, name))
        # A primary key here is an order, and promises no uniqueness.
        columns = tuple(
            Column(own, type_of(_unwrapped(type_), TYPES), type_.lower(), text)
            for own, type_, text, _ in found
        )
        partition = tuple(row[0] for row in found if row[3])
        return Table(name, columns, schema, partition=partition, merged_on_read=self._merges(schema, name))

    def _merges(self, schema: str, name: str) -> bool:
        listing = "SELECT engine_full FROM system.tables WHERE database = {0} AND name = {1}"
        engine = "".join(row[0] for row in self.rows(native(listing, schema, name)))
        if local := re.match(DISTRIBUTED, engine):
            return self._merges(*local.groups())
        return bool(re.match(MERGING, engine))

    def partitions(self, table: Table) -> dict[str, pl.Series]:
        if not (columns := partition_columns(table)):
            return {}
        # ClickHouse answers this from each part's own minimum and maximum.
        latest = tuple(
            native("toDate32(max({0}))" if column.type in TIMES else "max({0})", column) for column in columns
        )
        return by_column(
            columns,
            self.rows(
                native(
                    "SELECT {0} FROM {1} GROUP BY _partition_id", latest, replace(table, merged_on_read=False)
                )
            ),
        )

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        rows: Sequence[Sequence[Any]] = self._client.query(statement, settings=self._settings()).result_rows
        return rows

    def fetch_frame(self, statement: str, dtypes: Sequence[pl.DataType]) -> pl.DataFrame:
        frame = pl.DataFrame(self._client.query_arrow(statement, settings=self._settings(), use_strings=True))
        return pl.DataFrame([from_text(values, dtype) for values, dtype in zip(frame, dtypes, strict=True)])

    def cancel(self) -> None:
        if "host" in self._parameters:
            with self._connect() as other:
                other.command(self.dialect.print(native("KILL QUERY WHERE query_id = {0}", self._query_id)))

    def failure(self, error: Exception) -> Exception:
        if isinstance(error, OperationalError):
            return ConnectionError("ClickHouse does not answer.")
        if not isinstance(error, ClickHouseError):
            return error
        cause = without_values(
            re.sub(r"(?s).*?DB::Exception: | In scope .*|: while executing.*", "", str(error))
        )
        if re.search("UNKNOWN_(IDENTIFIER|FUNCTION)|ILLEGAL_TYPE|SYNTAX_ERROR", str(error)):
            return self.refusal(cause)
        return ServiceError(f"ClickHouse could not run a query: {cause}")

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        limits = {"max_execution_time": self.settings.scan_seconds, "readonly": 2}
        return {
            "connection": {
                "type": "clickhouse",
                **self._parameters,
                "database": table.schema,
                "session": limits,
            },
            "environment": dict.fromkeys(("no_proxy", "NO_PROXY"), "*"),
        }

    @contextmanager
    def lent_to_soda(self) -> Iterator[None]:
        """chDB locks its folder."""
        self._client.close()
        try:
            yield
        finally:
            self._client = self._connect()

    def close(self) -> None:
        self._client.close()


def _without_proxy(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Left to itself, the client sends the password to the proxy that the environment names."""
    tls = {key: parameters[key] for key in ("verify", "ca_cert") if key in parameters}
    return {"pool_mgr": get_pool_manager(**tls)} if "host" in parameters else {}


def _unwrapped(declared: str) -> str:
    while wrapped := re.fullmatch(r"(?:Nullable|LowCardinality)\((.*)\)", declared):
        declared = wrapped[1]
    return declared


def _parameters(url: str, settings: Settings) -> dict[str, Any]:
    scheme, _, rest = url.partition("://")
    if scheme.lower() == "chdb":
        if not (folder := settings.source_folder / rest).is_dir():
            raise InputError(f"There is no chDB folder {rest}. Write chdb:///path/to/folder.")
        return {"interface": "chdb", "path": str(folder.absolute())}
    address = parse_url(url, settings, "clickhouse://user@host:8123/database", ("verify", "secure"))
    has_option = address.options.get("secure", "0").lower() not in ("false", "0")
    secure = scheme.lower() == "clickhouses" or has_option or address.port in (443, 8443)
    return {
        "host": address.host,
        "port": address.port or (8443 if secure else 8123),
        "secure": secure,
        "username": address.user or "default",
        "password": address.password,
        "client_name": "sodagen",
        "send_receive_timeout": settings.query_seconds + 10,
        "query_retries": 0,
        **({"database": address.path[0]} if address.path else {}),
        "ca_cert" if isinstance(address.verify, str) else "verify": address.verify,
    }
