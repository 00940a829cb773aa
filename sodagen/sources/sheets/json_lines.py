"""JSON Lines: an object on each line."""

import glob
import json
from contextlib import suppress
from pathlib import Path

import duckdb
import polars as pl

from sodagen.errors import InputError
from sodagen.settings.model import Settings
from sodagen.table import refuse_too_wide

PLAIN = ("BIGINT", "DOUBLE", "BOOLEAN")


def read_json_lines(path: Path, settings: Settings) -> pl.DataFrame:
    """An object stays JSON text, so that a change inside it is a field's fault, and not a column's."""
    read = "read_json($path, format = 'newline_delimited', records = true, maximum_object_size = 16000000"
    values: dict[str, object] = {"path": glob.escape(str(path))}
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        try:
            found = connection.execute(
                f"DESCRIBE FROM {read}, sample_size = -1, map_inference_threshold = -1)", values
            ).fetchall()
            refuse_too_wide(path.name, len(found))
            types = {
                name: own if own in PLAIN else "JSON[]" if own.endswith("]") else "VARCHAR"
                for name, own, *_ in found
            }
            frame: pl.DataFrame = connection.sql(
                f"FROM {read}, columns = $types)", params=values | {"types": types}
            ).pl()
        except duckdb.Error:
            raise InputError(
                f"Cannot read {path.name}{_first_bad_line(path)}: it must have one JSON object on each line."
            ) from None
    return frame


def _first_bad_line(path: Path) -> str:
    """DuckDB's own count is sometimes one too high."""
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            with suppress(ValueError, RecursionError):
                if not line.strip() or isinstance(json.loads(line), dict):
                    continue
            return f" at line {number:,}"
    return ""
