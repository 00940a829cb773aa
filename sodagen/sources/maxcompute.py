"""Alibaba Cloud's MaxCompute, in the mode in which its SQL is Hive's."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
import requests
from odps import ODPS, errors
from odps.config import option_context

from sodagen.errors import ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Result, Source, type_of, without_values
from sodagen.sources.hive_sql import TYPES, HiveDialect
from sodagen.sources.partitions import listed_partitions
from sodagen.sources.urls import bad_url, parse_url
from sodagen.table import Column, Table, Type

EXAMPLE = "maxcompute://access_id@service.cn-hangzhou.maxcompute.aliyun.com/project"
HINTS = {"odps.sql.type.system.odps2": "true", "odps.sql.hive.compatible": "true"}


class MaxComputeDialect(HiveDialect):
    soda_packages: ClassVar[Mapping[int, tuple[str, ...]]] = {3: ("pyodps>=0.12,<1",)}

    def column(self, column: Column) -> str:
        name = self.quote(column.name)
        return f"CAST({name} AS TIMESTAMP)" if column.declared == "datetime" else name


class MaxComputeSource(Source):
    title, scan_rows, dialect = "MaxCompute", 200_000_000, MaxComputeDialect()
    counts_by_metadata = False

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        address = parse_url(url, settings, EXAMPLE, ("ssl", "tunnel_endpoint"))
        if len(address.path) != 1 or not address.user:
            raise bad_url(EXAMPLE)
        scheme = "http" if address.options.get("ssl", "").lower() == "false" else "https"
        # With no endpoint or key of ours, the client would go and look for others.
        self._login = {
            "access_id": address.user,
            "secret_access_key": address.password or "-",
            "project": address.path[0],
            "endpoint": f"{scheme}://{address.host}{f':{address.port}' if address.port else ''}/api",
            "tunnel_endpoint": address.options.get("tunnel_endpoint"),
        }
        self._client = ODPS(**self._login)
        self._instance: Any = None
        self._has_answered = False

    @property
    def _hints(self) -> dict[str, str]:
        """A time is an instant here, and shows by the clock of the query's zone."""
        return HINTS | {"odps.sql.timezone": self.settings.timezone.key}

    def default_schema(self) -> str:
        return str(self._login["project"])

    def _asked(self, question: Callable[[], Result]) -> Result:
        def ask(_: str) -> Result:
            with option_context({"retry_times": 1, "local_timezone": self.settings.timezone}):
                return question()

        return self.call("", ask)

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        project = schema or self.default_schema()
        return self._asked(
            lambda: sorted((project, table.name) for table in self._client.list_tables(project))
        )

    def describe(self, schema: str, name: str) -> Table:
        found = self._asked(lambda: self._client.get_table(name, schema).table_schema)
        types = TYPES | {"datetime": Type.TIMESTAMP}
        columns = tuple(
            Column(one.name, type_of(declared := one.type.name.lower(), types), declared, one.comment or "")
            for one in found.columns
        )
        return Table(name, columns, schema, partition=tuple(one.name for one in found.partitions or ()))

    def partitions(self, table: Table) -> dict[str, pl.Series]:
        own = self._client.get_table(table.name, table.schema)
        listed = (
            self._asked(lambda: [list(one.partition_spec.kv.values()) for one in own.partitions])
            if table.partition
            else []
        )
        return listed_partitions(table, listed)

    def size(self, table: Table) -> int | None:
        return self._asked(lambda: self._client.get_table(table.name, table.schema).size) or None

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        with option_context({"retry_times": 1, "local_timezone": self.settings.timezone}):
            self._instance = instance = self._client.run_sql(statement, hints=self._hints)
            self._has_answered = True
            instance.wait_for_success(interval=0.2)
            self._instance = None
            # Without the tunnel, a result is cut at 10,000 rows and nothing says so.
            return [
                [one.replace(tzinfo=None) if isinstance(one, datetime) else one for one in record.values]
                for record in instance.open_reader(tunnel=True, limit=False)
            ]

    def cancel(self) -> None:
        if self._instance:
            self._instance.stop()

    def failure(self, error: Exception) -> Exception:
        if isinstance(error, requests.RequestException | errors.ConnectTimeout):
            unknown = f"Cannot connect to MaxCompute at {self._login['endpoint']}. Check SODAGEN_SOURCE."
            return (
                ConnectionError("MaxCompute does not answer.")
                if self._has_answered
                else ServiceError(unknown)
            )
        if not isinstance(error, errors.BaseODPSError):
            return error
        if getattr(error, "status_code", None) in (401, 403) or isinstance(error, errors.NoPermission):
            return ServiceError(
                "MaxCompute refused the login. Check the access id, its rights, and SODAGEN_PASSWORD."
            )
        cause = without_values(str(error.args[0]))
        is_refused = re.search("Semantic analysis|Parse exception", cause)
        return (
            self.refusal(cause) if is_refused else ServiceError(f"MaxCompute could not run a query: {cause}")
        )

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        return {
            "connection": {"type": "maxcompute", **self._login, "project": table.schema, "hints": self._hints}
        }

    def close(self) -> None:
        """The client holds nothing open."""
