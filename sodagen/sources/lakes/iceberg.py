"""An Iceberg table, by a metadata file."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any, cast

import pyarrow as pa
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFileIO, schema_to_pyarrow
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.types import PrimitiveType

from sodagen.errors import InputError
from sodagen.sources.lakes.finding import ICEBERG_FILE
from sodagen.sources.lakes.snapshot import ColumnRange, DataFile, Snapshot, has_bounds
from sodagen.sources.lakes.storage import Storage

PROPERTIES = {
    "access_key": "access-key-id",
    "secret_key": "secret-access-key",
    "session_token": "session-token",
}
BY_TIME = ("year", "month", "day", "hour")


def snapshot_of(storage: Storage) -> Snapshot:
    table = _table(storage)
    schema, spec = table.schema(), table.spec()
    arrow = schema_to_pyarrow(schema, include_field_ids=False)
    names = {one.field_id: one.name for one in schema.fields}
    tasks = sorted(table.scan().plan_files(), key=lambda task: task.file.file_path)
    keys = {
        names[key.source_id]: (place, str(key.transform))
        for place, key in enumerate(spec.fields)
        if key.source_id in names
    }
    # Older files may have been partitioned in another way.
    is_even = all(task.file.spec_id == spec.spec_id for task in tasks)
    constant = {
        name: place for name, (place, transform) in keys.items() if transform == "identity" and is_even
    }
    ordered = [one for one in schema.fields if has_bounds(arrow.field(one.name).type)]

    def bounds(file: Any) -> dict[str, ColumnRange]:
        found = {}
        for one in ordered:
            ends = ((own or {}).get(one.field_id) for own in (file.lower_bounds, file.upper_bounds))
            low, high = (
                None if end is None else from_bytes(cast(PrimitiveType, one.field_type), end) for end in ends
            )
            found[one.name] = ColumnRange(low, high, (file.null_value_counts or {}).get(one.field_id))
        return found | {name: ColumnRange(*[file.partition[place]] * 2) for name, place in constant.items()}

    def read(task: FileScanTask, wanted: pa.Schema) -> Iterator[Any]:
        scan = ArrowScan(table.metadata, table.io, schema.select(*wanted.names), AlwaysTrue())
        return (batch.select(wanted.names).cast(wanted) for batch in scan.to_record_batches([task]))

    files = [DataFile(task.file.file_size_in_bytes, bounds(task.file), partial(read, task)) for task in tasks]
    partition = tuple(name for name, (_, transform) in keys.items() if transform in ("identity", *BY_TIME))
    return Snapshot(
        arrow, files, partition, tuple(constant), {one.name: one.doc or "" for one in schema.fields}
    )


def _table(storage: Storage) -> StaticTable:
    """With our own access: a table's properties could name another endpoint, or code to run."""
    access = {f"s3.{PROPERTIES.get(key, key)}": value for key, value in (storage.access or {}).items()}
    io = PyArrowFileIO(access | ({} if "s3.access-key-id" in access else {"s3.anonymous": "true"}))

    @cache
    def metadata(path: str) -> TableMetadata:
        return FromInputFile.table_metadata(io.new_input(storage.url(path)))

    path = storage.root if storage.root.endswith(ICEBERG_FILE) else _newest(storage, metadata)
    return StaticTable(("table",), metadata(path), storage.url(path), io, NoopCatalog("none"))


def _newest(storage: Storage, metadata: Callable[[str], TableMetadata]) -> str:
    versions: dict[str, int] = {
        info.path: int(numbered[1])
        for info in storage.listed(f"{storage.root}/metadata")
        if (numbered := re.fullmatch(r"v?(\d+)\b.*\.metadata\.json", info.base_name))
    }
    # A dropped table leaves its files, and one that is created in its place is numbered from the start.
    if len({metadata(path).table_uuid for path in _run_ends(versions)}) > 1:
        current = max(map(metadata, versions), key=lambda one: one.last_updated_ms).table_uuid
        versions = {path: number for path, number in versions.items() if metadata(path).table_uuid == current}
    highest = max(versions.values(), default=0)
    # Of two writers at once, only the catalog knows which one has won.
    if len(newest := [path for path, number in versions.items() if number == highest]) != 1:
        raise InputError(
            f"Cannot tell the current version of {storage.url(storage.root)}. "
            "Name the metadata file that its catalog has."
        )
    return str(newest[0])


def _run_ends(versions: Mapping[str, int]) -> list[str]:
    """The files at which a table's numbers may begin or end, so that not all need be read."""
    files = Counter(versions.values())
    return [path for path, n in versions.items() if not files[n - 1] == files[n] == files[n + 1]]
