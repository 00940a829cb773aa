"""A MaxCompute data source for Soda Core 3, which has none.

Soda finds it as `soda/data_sources/maxcompute_data_source.py`, where installing sodagen puts it. It needs
pyodps and nothing of sodagen. The keys of its configuration are endpoint, project, access_id and
secret_access_key, and perhaps tunnel_endpoint and hints.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from itertools import islice
from typing import Any

from odps import ODPS
from soda.execution.data_source import DataSource

HINTS = {"odps.sql.type.system.odps2": "true", "odps.sql.hive.compatible": "true"}
LOGIN = ("access_id", "secret_access_key", "project", "endpoint")
COLUMNS_OF = "-- The columns, from metadata, of "


def _wait_for(instance: Any) -> None:
    """A job outlives its client, and goes on being billed."""
    in_main = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143)) if in_main else None
    try:
        instance.wait_for_success()
    except (SystemExit, KeyboardInterrupt):
        instance.stop()
        raise
    finally:
        if before is not None:
            signal.signal(signal.SIGTERM, before)


class Connection:
    """What Soda asks of a connection, and of its cursor. MaxCompute has no transactions."""

    def __init__(self, client: Any, hints: dict[str, str]) -> None:
        self.client, self.hints = client, hints
        self.description: list[tuple[str, str]] = []
        self.rows: Iterator[tuple[Any, ...]] = iter(())
        self.rowcount = -1

    def cursor(self) -> "Connection":
        return Connection(self.client, self.hints)

    def execute(self, statement: str) -> None:
        if statement.startswith(COLUMNS_OF):
            columns = self.client.get_table(statement.removeprefix(COLUMNS_OF)).table_schema.columns
            self.rows = ((column.name, column.type.name.lower(), "YES") for column in columns)
            return
        instance = self.client.run_sql(statement, hints=self.hints)
        _wait_for(instance)
        reader = instance.open_reader(tunnel=True, limit=False)
        self.description = [(column.name, column.type.name) for column in reader.schema.columns]
        self.rows, self.rowcount = (tuple(record.values) for record in reader), reader.count

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(self.rows, None)

    def fetchmany(self, count: int) -> list[tuple[Any, ...]]:
        return list(islice(self.rows, count))

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(self.rows)

    def close(self) -> None:
        pass

    commit = rollback = close


class MaxcomputeDataSource(DataSource):  # type: ignore[misc]
    TYPE = "maxcompute"
    SCHEMA_CHECK_TYPES_MAPPING: dict[str, list[str]] = {}  # noqa: RUF012

    def connect(self) -> Connection:
        keys = self.data_source_properties
        client = ODPS(**{key: keys[key] for key in LOGIN}, tunnel_endpoint=keys.get("tunnel_endpoint"))
        self.connection = Connection(client, HINTS | keys.get("hints", {}))
        return self.connection

    def safe_connection_data(self) -> list[Any]:
        return [self.type, self.data_source_properties["endpoint"], self.data_source_properties["project"]]

    def sql_get_table_columns(self, table_name: str, *_: Any, **__: Any) -> str:
        return COLUMNS_OF + table_name.strip("`")

    def quote_table(self, table_name: str) -> str:
        return f"`{table_name}`"

    quote_column = quote_table

    def escape_regex(self, value: str) -> str:
        return value.replace("\\", "\\\\").replace("'", "\\'")

    def expr_regexp_like(self, expr: str, regex_pattern: str) -> str:
        return f"{expr} RLIKE '{regex_pattern}'"
