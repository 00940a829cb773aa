"""Partitions as Hive, Impala and Spark list them."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

import polars as pl

from sodagen.table import Table, Type


def listed_partitions(table: Table, rows: Sequence[Sequence[Any]]) -> dict[str, pl.Series]:
    levels = [_values(row, table.partition[0]) for row in rows]
    found = {
        name: pl.Series(name, values, pl.String)
        for name, values in zip(table.partition, zip(*levels, strict=True), strict=False)
    }
    dated = {column.name for column in table.columns if column.type is Type.DATE}
    return {
        name: text.str.to_date("%Y-%m-%d", strict=False) if name in dated else text
        for name, text in found.items()
    }


def _values(row: Sequence[Any], first_key: str) -> list[str | None]:
    """Hive gives one path, and Delta and Impala a column for each key."""
    if len(row) == 1 and str(row[0]).lower().startswith(f"{first_key.lower()}="):
        return [unquote(level.partition("=")[2]) for level in row[0].split("/")]
    return [None if value is None else str(value) for value in row]
