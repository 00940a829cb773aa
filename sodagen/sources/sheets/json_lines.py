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

OPTIONS = "$path, format = 'newline_delimited', maximum_object_size = 16000000"
# Each key in the order of its first use, with its kinds of value and its number of lines. DuckDB's own
# inference also describes every key inside the objects, which takes gigabytes where those keys are data.
KEYS = f"""
SELECT key, list(DISTINCT kind), count(*), max(line) FROM (
    SELECT line, unnest(keys) AS key, unnest(kinds) AS kind, generate_subscripts(keys, 1) AS place FROM (
        SELECT row_number() OVER () AS line, json_keys(json) AS keys, json_type(json, '$.*') AS kinds
        FROM read_json_objects({OPTIONS})
    )
) GROUP BY key ORDER BY min(line * 4294967296 + place)
"""
WHOLE = {"BIGINT", "UBIGINT"}
# In memory, a key that a line lacks takes as much room as one that it has.
MOST_ABSENT, LEAST_PRESENT = 50_000_000, 0.05


def read_json_lines(path: Path, settings: Settings) -> pl.DataFrame:
    """An object stays JSON text, so that a change inside it is a field's fault, and not a column's."""
    values: dict[str, object] = {"path": glob.escape(str(path))}
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        try:
            keys = connection.execute("SET enable_progress_bar = false").execute(KEYS, values).fetchall()
            refuse_too_wide(path.name, len(keys))
            lines = max((last for *_, last in keys), default=0)
            _refuse_sparse(path, len(keys), lines, sum(uses for _, _, uses, _ in keys))
            values["types"] = {key: _type_of(set(kinds) - {"NULL"}) for key, kinds, *_ in keys}
            frame: pl.DataFrame = connection.sql(
                f"FROM read_json({OPTIONS}, records = true, columns = $types)", params=values
            ).pl()
        except duckdb.Error:
            raise InputError(
                f"Cannot read {path.name}{_first_bad_line(path)}: it must have one JSON object on each line."
            ) from None
    whole = {key for key, kinds, *_ in keys if set(kinds) <= {*WHOLE, "NULL"} and kinds != ["NULL"]}
    return pl.DataFrame([_as_integers(column) if column.name in whole else column for column in frame])


def _as_integers(digits: pl.Series) -> pl.Series:
    """Those past 63 bits are hashes, and stay text."""
    numbers = digits.cast(pl.Int64, strict=False)
    return numbers if numbers.count() == digits.count() else digits


def _type_of(kinds: set[str]) -> str:
    if kinds - WHOLE == {"DOUBLE"}:
        return "DOUBLE"
    return "BOOLEAN" if kinds == {"BOOLEAN"} else "JSON[]" if kinds == {"ARRAY"} else "VARCHAR"


def _refuse_sparse(path: Path, keys: int, lines: int, present: int) -> None:
    if keys * lines - present > MOST_ABSENT and present < LEAST_PRESENT * keys * lines:
        raise InputError(
            f"{path.name} has {keys:,} different keys, and few of them on each line: as a table, that is "
            f"past the limit of {MOST_ABSENT:,} empty cells. Put the keys that vary into one nested object."
        )


def _first_bad_line(path: Path) -> str:
    """DuckDB's own count is sometimes one too high."""
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            with suppress(ValueError, RecursionError):
                if not line.strip() or isinstance(json.loads(line), dict):
                    continue
            return f" at line {number:,}"
    return ""
