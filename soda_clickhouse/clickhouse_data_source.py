"""A ClickHouse data source for Soda Core 3, which has none.

Soda finds it as `soda/data_sources/clickhouse_data_source.py`, where installing sodagen puts it. It needs
clickhouse-connect and nothing of sodagen. The keys of its configuration are those of `get_client`,
and `session` for settings that are applied if the user may change them.
"""

import re
from typing import Any

import clickhouse_connect
from clickhouse_connect.dbapi.cursor import Cursor
from clickhouse_connect.driver.binding import quote_identifier
from soda.execution.data_source import DataSource

SESSION = {"prefer_column_name_to_alias": 1, "session_timezone": "UTC"}
MERGING = r"\w*(Replacing|Collapsing|Summing|Aggregating|Coalescing)MergeTree"
DISTRIBUTED = r"Distributed\('[^']*', '([^']*)', '([^']*)'"
SODAS_KEYS = ("type", "connection_type", "schema", "table_prefix", "sampler", "session")


class Connection:
    """What Soda asks of a connection. ClickHouse has no transactions."""

    def __init__(self, client: Any) -> None:
        self.client = client

    def cursor(self) -> Cursor:
        return Cursor(self.client)

    def commit(self) -> None:
        pass

    def rollback(self) -> None:
        pass

    def close(self) -> None:
        self.client.close()


class ClickhouseDataSource(DataSource):  # type: ignore[misc]
    TYPE = "clickhouse"
    SCHEMA_CHECK_TYPES_MAPPING: dict[str, list[str]] = {}  # noqa: RUF012

    def connect(self) -> Connection:
        keys = {key: value for key, value in self.data_source_properties.items() if key not in SODAS_KEYS}
        client = clickhouse_connect.get_client(**keys)
        for name, value in (SESSION | self.data_source_properties.get("session", {})).items():
            if name in client.server_settings and not client.server_settings[name].readonly:
                client.set_client_setting(name, value)
        self.connection = Connection(client)
        return self.connection

    def safe_connection_data(self) -> list[Any]:
        return [self.type, self.host, self.database]

    def qualified_table_name(self, table_name: str) -> str:
        """Without FINAL, rows that were replaced would count until ClickHouse merges them."""
        name = table_name[1:-1] if self.is_quoted(table_name) else table_name
        (database,) = self._listed("SELECT currentDatabase()")
        if not self._merges(database, name):
            return table_name
        listing = "SELECT name FROM system.columns WHERE database = %s AND table = %s"
        columns = self._listed(f"{listing} AND default_kind <> 'EPHEMERAL'", database, name)
        # A subquery, since Soda may put an alias after it.
        return f"(SELECT {', '.join(map(quote_identifier, columns))} FROM {table_name} FINAL)"

    def _merges(self, database: str, name: str) -> bool:
        listing = "SELECT engine_full FROM system.tables WHERE database = %s AND name = %s"
        engine = "".join(self._listed(listing, database, name))
        local = re.match(DISTRIBUTED, engine)
        return self._merges(*local.groups()) if local else bool(re.match(MERGING, engine))

    def _listed(self, query: str, *values: str) -> list[str]:
        return [row[0] for row in self.connection.client.query(query, values).result_rows]

    def sql_get_table_columns(self, table_name: str, *_: Any, **__: Any) -> str:
        name = table_name[1:-1] if self.is_quoted(table_name) else table_name
        return (
            "SELECT name, lower(type), 'YES' FROM system.columns "
            f"WHERE database = currentDatabase() AND table = '{self.escape_regex(name)}' ORDER BY position"
        )

    def escape_regex(self, value: str) -> str:
        return value.replace("\\", "\\\\").replace("'", "\\'")

    def expr_regexp_like(self, expr: str, regex_pattern: str) -> str:
        return f"match({expr}, '{regex_pattern}')"

    def expr_length(self, expr: str) -> str:
        return f"lengthUTF8({expr})"

    # Over no rows, ClickHouse's own give 0 or NaN, and Soda lets NaN pass any threshold.
    def expr_min(self, expr: str) -> str:
        return f"minOrNull({expr})"

    def expr_max(self, expr: str) -> str:
        return f"maxOrNull({expr})"

    def expr_avg(self, expr: str) -> str:
        return f"avgOrNull({expr})"

    def expr_sum(self, expr: str) -> str:
        return f"sumOrNull({expr})"
