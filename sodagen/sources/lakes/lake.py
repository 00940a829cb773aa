"""One snapshot of a table, whose files are copied to a local folder as queries come to need them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import accumulate, count
from pathlib import Path
from threading import Event

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from sodagen.errors import missing_extra
from sodagen.sources.lakes.finding import ICEBERG_FILE, READ, part_of_a_table
from sodagen.sources.lakes.parquet import format_at
from sodagen.sources.lakes.pruning import need_of
from sodagen.sources.lakes.snapshot import Snapshot, has_bounds
from sodagen.sources.lakes.storage import Storage

AT_ONCE = 8  # files, as each waits for the network
SMALL = 256_000_000  # bytes. Up to here files are copied whole, so that no later query comes back for more
GLANCE = 4_000_000  # bytes, which hold enough rows for a first look


class Lake:
    def __init__(self, storage: Storage, folder: Path) -> None:
        self.storage, self.folder, self.stopped = storage, folder, Event()
        with storage.reading():
            self.snapshot = snapshot = _snapshot_of(storage)
            known = [one for one in snapshot.schema if one.name in snapshot.constant or has_bounds(one.type)]
            self._places = {one.name.casefold(): place for place, one in enumerate(known)}
            self._bounds = _bounds_of(snapshot, known)
        folder.mkdir()
        self.no_rows = folder / "columns.parquet"
        pq.write_table(snapshot.schema.empty_table(), self.no_rows)
        self._copies: dict[
            int, tuple[Path, frozenset[str]]
        ] = {}  # by the file's place, with the columns that it has
        self._numbers = count()

    @property
    def copies(self) -> list[Path]:
        return [self.no_rows, *(self._copies[place][0] for place in sorted(self._copies))]

    def partitions(self) -> dict[str, pl.Series]:
        names = (name for name in self.snapshot.partition if name.casefold() in self._places)
        found = {
            name: pl.Series(name, self._bounds[f"high_{self._places[name.casefold()]}"]) for name in names
        }
        # A file whose bounds are not known may hold any date.
        return {
            name: own for name, own in found.items() if name in self.snapshot.constant or not own.null_count()
        }

    def fetch(self, statements: Iterable[str], table: str) -> list[Path]:
        """The copies of the files that these may read, which have the columns that they name."""
        names, wanted = self.snapshot.schema.names, dict[int, set[str]]()
        constant = {name.casefold() for name in self.snapshot.constant}
        for statement in dict.fromkeys(statements):
            if need := need_of(statement, table, self._places, constant):
                places = need.places_in(self._bounds)
                places = self._first_few(places) if need.is_glance else places
                columns = {name for name in names if need.columns is None or name.casefold() in need.columns}
                for place in places:
                    wanted.setdefault(place, {*self.snapshot.constant} or {names[0]}).update(columns)
        lacking = {n: own for n, own in wanted.items() if n not in self._copies or own - self._copies[n][1]}
        is_small = sum(self.snapshot.files[place].size for place in lacking) <= SMALL
        self.stopped.clear()
        with ThreadPoolExecutor(AT_ONCE) as pool, self.storage.reading():
            # What the folder's name tells needs nothing more of a file than its number of rows.
            jobs = (
                (n, set(names) if is_small and own - {*self.snapshot.constant} else own)
                for n, own in lacking.items()
            )
            list(pool.map(lambda job: self._copy(*job), jobs))
        return [self.no_rows, *(self._copies[place][0] for place in sorted(wanted))]

    def _first_few(self, places: list[int]) -> list[int]:
        before = accumulate((self.snapshot.files[place].size for place in places), initial=0)
        return [place for place, size in zip(places, before, strict=False) if size < GLANCE][: 4 * AT_ONCE]

    def _copy(self, place: int, columns: set[str]) -> None:
        old, had = self._copies.get(place, (None, frozenset()))
        schema = pa.schema(one for one in self.snapshot.schema if one.name in columns | had)
        path = self.folder / f"{next(self._numbers)}.parquet"
        with pq.ParquetWriter(path, schema) as writer:
            for batch in () if self.stopped.is_set() else self.snapshot.files[place].read(schema):
                writer.write_batch(batch)
        if self.stopped.is_set():
            raise InterruptedError("it took too long")
        self._copies[place] = path, frozenset(schema.names)
        if old:
            old.unlink()


def _snapshot_of(storage: Storage) -> Snapshot:
    format_ = "Iceberg" if storage.root.endswith(ICEBERG_FILE) else format_at(storage, storage.root)
    if format_ not in (*READ, None):
        raise part_of_a_table(storage.url(storage.root), str(format_))
    with missing_extra(module := (format_ or "parquet").lower()):
        reader: Callable[[Storage], Snapshot] = import_module(f"{__package__}.{module}").snapshot_of
    return reader(storage)


def _bounds_of(snapshot: Snapshot, known: list[pa.Field]) -> pa.Table:
    columns = {"place": pa.array(range(len(snapshot.files)), pa.int64())}
    for place, column in enumerate(known):
        for index, stat in enumerate(("low", "high", "nulls")):
            values = [
                own[index] if (own := file.bounds.get(column.name)) else None for file in snapshot.files
            ]
            columns[f"{stat}_{place}"] = pa.array(values, pa.int64() if stat == "nulls" else column.type)
    return pa.table(columns)


def download(storage: Storage, folder: Path) -> Path:
    """A file that is read whole in any case."""
    folder.mkdir()
    with storage.reading():
        fs.copy_files(
            storage.root, str(copy := folder / Path(storage.root).name), source_filesystem=storage.files
        )
    return copy
