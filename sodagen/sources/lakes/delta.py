"""A Delta table, by its log."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable

from sodagen.errors import InputError
from sodagen.sources.lakes.snapshot import ColumnRange, DataFile, Snapshot, has_bounds, parquet_rows
from sodagen.sources.lakes.storage import Storage

FEATURES = {
    "timestampNtz",
    "deletionVectors",
    "columnMapping",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "typeWidening",
}
OPTIONS = {"access_key": "aws_access_key_id", "secret_key": "aws_secret_access_key"}


def snapshot_of(storage: Storage) -> Snapshot:
    table = DeltaTable(storage.url(storage.root), storage_options=_options(storage.access))
    if unknown := sorted(set(table.protocol().reader_features or ()) - FEATURES):
        raise InputError(
            f"This Delta table uses {unknown[0]}, which sodagen cannot read. Read it through Spark."
        )
    schema, partition = pa.schema(table.schema().to_arrow()), tuple(table.metadata().partition_columns)
    notes = {one.name: one.metadata for one in table.schema().fields}
    stored_as = {
        name: own[key] for name, own in notes.items() if (key := "delta.columnMapping.physicalName") in own
    }
    ordered = [one.name for one in schema if has_bounds(one.type)]

    @cache
    def kept_rows() -> dict[str, Any]:
        vectors = pa.table(table.deletion_vectors())
        return dict(
            zip(
                (_path(url, storage) for url in vectors["filepath"].to_pylist()),
                vectors["selection_vector"],
                strict=True,
            )
        )

    def read(action: Mapping[str, Any], wanted: pa.Schema) -> Iterator[Any]:
        path = _path(action["path"], storage)
        values = {name: action["partition"][name] for name in partition}
        kept, start = kept_rows()[path].values if action.get("deletion_vector") else None, 0
        for batch in parquet_rows(storage, path, values, stored_as, wanted):
            yield (
                batch if kept is None else batch.filter(_padded(kept[start : start + len(batch)], len(batch)))
            )
            start += len(batch)

    def bounds(action: Mapping[str, Any]) -> dict[str, ColumnRange]:
        found = {}
        for name in ordered:
            low, high, nulls = (
                (action.get(stat) or {}).get(stored_as.get(name, name))
                for stat in ("min", "max", "null_count")
            )
            # The log cuts times down to milliseconds.
            if isinstance(high, datetime) and high.year < 9999:
                high += timedelta(milliseconds=1)
            found[name] = ColumnRange(low, high, nulls)
        return found | {name: ColumnRange(*[action["partition"][name]] * 2) for name in partition}

    # Not flattened, which fails where only some of the files have a deletion vector.
    actions = sorted(pa.table(table.get_add_actions(flatten=False)).to_pylist(), key=lambda one: one["path"])
    files = [DataFile(action["size_bytes"], bounds(action), partial(read, action)) for action in actions]
    return Snapshot(
        schema, files, partition, partition, {name: own.get("comment", "") for name, own in notes.items()}
    )


def _path(written: str, storage: Storage) -> str:
    """The log has URLs, most of them from the table's folder."""
    _, is_whole, path = unquote(written).rpartition("://")
    return path if is_whole or path.startswith("/") else f"{storage.root}/{path}"


def _padded(kept: Any, length: int) -> Any:
    """A vector may end with its last deleted row."""
    return pa.concat_arrays([kept, pa.repeat(True, length - len(kept))])


def _options(access: Mapping[str, str] | None) -> dict[str, str] | None:
    if access is None:
        return None
    options = {OPTIONS.get(key, f"aws_{key}"): value for key, value in access.items()}
    options |= {"aws_skip_signature": "true"} if "access_key" not in access else {}
    return options | {"aws_allow_http": str(access.get("endpoint", "").startswith("http:")).lower()}
