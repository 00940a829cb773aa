"""A table's files at one moment, with what is known of each without opening it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from sodagen.sources.lakes.storage import Storage


class ColumnRange(NamedTuple):
    """Of a column in one file; None where that is not known."""

    low: Any = None
    high: Any = None
    nulls: int | None = None


@dataclass(frozen=True)
class DataFile:
    size: int  # bytes
    bounds: Mapping[str, ColumnRange]
    read: Callable[[pa.Schema], Iterator[Any]]  # those columns of its rows that are not deleted


@dataclass(frozen=True)
class Snapshot:
    schema: pa.Schema
    files: Sequence[DataFile]
    partition: tuple[str, ...] = ()
    constant: tuple[
        str, ...
    ] = ()  # the columns that have one value in each file: their low bound, even if None
    comments: Mapping[str, str] = field(default_factory=dict)


def has_bounds(type_: pa.DataType) -> bool:
    """Those of text may be cut short, and those of floats leave NaN out."""
    return bool(pa.types.is_date(type_) or pa.types.is_timestamp(type_) or pa.types.is_integer(type_))


def parquet_rows(
    storage: Storage, path: str, constants: Mapping[str, Any], stored_as: Mapping[str, str], schema: pa.Schema
) -> Iterator[Any]:
    """`stored_as` has the columns that go by another name in the file."""
    with storage.files.open_input_file(path) as opened:
        file = pq.ParquetFile(opened, pre_buffer=True, coerce_int96_timestamp_unit="us")
        names = {name: stored_as.get(name, name) for name in schema.names if name not in constants}
        read = [own for own in names.values() if own in file.schema_arrow.names]
        for batch in file.iter_batches(columns=read):
            columns = [
                _as(batch[names[one.name]], one.type, by_place=bool(stored_as))
                if names.get(one.name) in read
                else pa.repeat(pa.scalar(constants.get(one.name), one.type), batch.num_rows)
                for one in schema
            ]
            yield pa.record_batch(columns, schema=schema)


def _as(values: Any, type_: pa.DataType, by_place: bool) -> Any:
    """A cast would match a struct's fields by name, and quietly make NULL of renamed ones."""
    return values.view(type_) if by_place and pa.types.is_nested(type_) else values.cast(type_)
