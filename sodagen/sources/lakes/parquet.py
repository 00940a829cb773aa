"""Parquet files on S3, perhaps in Hive's folders."""

import re
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sodagen.errors import InputError
from sodagen.sources.lakes.finding import ICEBERG_FILE, LOGS, PARQUET, part_of_a_table, refuse_unrelated_files
from sodagen.sources.lakes.snapshot import ColumnRange, DataFile, Snapshot, parquet_rows
from sodagen.sources.lakes.storage import Storage

NULL = "__HIVE_DEFAULT_PARTITION__"
MOST_COMPARED = 50  # files, as each takes a request


def snapshot_of(storage: Storage) -> Snapshot:
    root, own = storage.root, storage.files.get_file_info(storage.root)
    listed = [own] if own.is_file else storage.listed(root, deep=True)
    _refuse_logs(storage, [info.path for info in listed])
    found = [
        info
        for info in listed
        # Hive's own files have no extension.
        if info.is_file and info.size and (own.is_file or info.extension.lower() in (*PARQUET, ""))
        if not any(part[:1] in (".", "_") for part in info.path[len(root) :].split("/"))
    ]
    if not found:
        raise InputError(f"There are no Parquet files at {storage.url(root)}. Check the bucket and the path.")
    levels = [
        {
            unquote(key): unquote(value)
            for key, value in re.findall("([^/=]+)=([^/]*)/", info.path[len(root) :])
        }
        for info in found
    ]
    values = {name: _typed([own.get(name) for own in levels]) for name in levels[-1]}
    # Hive's folders show that the files are meant as one table.
    between = [] if values else found[:: 1 + len(found) // MOST_COMPARED]
    paths = dict.fromkeys(info.path for info in (found[-1], found[0], *between))
    schemas = {path: pq.read_schema(path, filesystem=storage.files) for path in paths}
    refuse_unrelated_files(storage.url(root), {p[len(root) + 1 :]: own.names for p, own in schemas.items()})
    # The last file's columns, and any that only the others have.
    fields: dict[str, pa.Field] = {}
    for schema in schemas.values():
        for field in schema:
            fields.setdefault(field.name, field.with_nullable(True))
    fields |= {name: pa.field(name, own.to_arrow().type) for name, own in values.items()}
    files = []
    for place, info in enumerate(found):
        constants = {name: own[place] for name, own in values.items()}
        bounds = {name: ColumnRange(value, value) for name, value in constants.items()}
        files.append(DataFile(info.size, bounds, partial(parquet_rows, storage, info.path, constants, {})))
    return Snapshot(pa.schema(fields.values()), files, tuple(values), tuple(values))


def _typed(written: list[str | None]) -> pl.Series:
    """As in a folder on the disk."""
    text = pl.Series(written, dtype=pl.String).replace(NULL, None)
    if (days := text.str.to_date("%Y-%m-%d", strict=False)).count() == text.count():
        return days
    return text.cast(pl.Int64) if text.str.contains(r"^-?(0|[1-9]\d{0,17})$").all() else text


def _refuse_logs(storage: Storage, paths: list[str]) -> None:
    """Above the place that was named, or below it."""
    marks = "|".join(re.escape(pattern.partition("/")[0]) for pattern in LOGS)
    below = {found[1] for path in paths if (found := re.match(f"(.*?)/({marks})/", path))}
    for folder in (*sorted(below), *map(str, PurePosixPath(storage.root).parents[:-1])):
        with suppress(OSError):  # a user may be allowed to see one folder alone
            if format_ := format_at(storage, folder):
                raise part_of_a_table(storage.url(folder), format_)


def format_at(storage: Storage, folder: str) -> str | None:
    for pattern, name in LOGS.items():
        first, is_pattern, _ = pattern.partition("/*")
        if (
            any(ICEBERG_FILE in info.base_name for info in storage.listed(f"{folder}/{first}"))
            if is_pattern
            else storage.has(f"{folder}/{first}")
        ):
            return name
    return None
