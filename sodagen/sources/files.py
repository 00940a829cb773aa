"""Files, Hive-partitioned folders and data frames, each as a view in DuckDB."""

import glob
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import polars as pl

from sodagen.common.progress import quiet, remark
from sodagen.errors import InputError, ServiceError, did_you_mean, missing_extra, naming_full_disk
from sodagen.settings.loading import load_settings
from sodagen.settings.model import Settings
from sodagen.sources.base import Result
from sodagen.sources.duckdb import ROW_GROUP, DuckDBSource
from sodagen.sources.lakes.finding import (
    ICEBERG_FILE,
    is_lake,
    is_topic,
    is_url,
    parquet_files,
    refuse_parts_of_tables,
    refuse_unrelated_files,
)
from sodagen.sources.sheets.layout import point_out_renamed
from sodagen.sources.sheets.sheet import READERS, Sheet
from sodagen.sql.terms import ALL, Part, Projection, Raw, RowSet, Term, count, native
from sodagen.table import Table, dataset_name

if TYPE_CHECKING:
    from sodagen.sources.kafka.topic import Topic
    from sodagen.sources.lakes.lake import Lake

SUFFIXES = (".parquet", ".pq", *READERS)
UNREADABLE = "sodagen_unreadable"  # a view with a row for each such cell, and the name of its column there
READING = (
    "encoding",
    "sheet",
    "header_row",
    "decimal",
    "date_format",
    "text_columns",
)  # the settings that say how to read a file


class FileSource(DuckDBSource):
    """Everything goes through Parquet, so that sodagen and Soda see the same types."""

    @naming_full_disk()
    def __init__(self, data: Path | Any, name: str, settings: Settings) -> None:
        super().__init__(None, settings)
        self.path = data if isinstance(data, Path) else None
        self.url = data if is_url(data) else None
        self._name, self._origin = name, self.path or self.url or "the frame"
        self.guesses_types = bool(self.path or self.url) and (is_topic(data) or _is_sheet(str(self._origin)))
        self._lakes: dict[str, Lake | Topic] = {}
        self._topic: Topic | None = None
        self._narrowed: list[Path] | None = None
        self._folder = TemporaryDirectory(prefix="sodagen-")
        self._files: dict[str, tuple[list[Path], tuple[str, ...]]] = {}  # for each view, with its partition
        self._stamps: dict[Path, tuple[int, ...] | None] = {}
        try:
            self.rows(native("SET temp_directory = {0}", self._folder.name))
            self._attach(name, data, settings)
        except BaseException:
            self.close()
            raise

    def only_table(self) -> Table:
        table = self._described(self._name)
        if _has_renamed(table):
            with suppress(pl.exceptions.PolarsError):
                point_out_renamed(
                    list(pl.scan_parquet(self._files[self._name][0][0], glob=False).collect_schema()),
                    [c.name for c in table.columns],
                )
        return table

    def table(self, name: str) -> Table:
        """Another file: by its path, or by its stem if it lies beside the first."""
        beside = sorted(self.path.parent.iterdir()) if self.path else []
        named = (
            p
            for p in beside
            if name_in(p).casefold() == name.casefold() and (p.is_dir() or p.suffix.lower() in SUFFIXES)
        )
        places = (one for one in (self.settings.project / name, Path(name)) if one.exists())
        if not (path := name if is_url(name) else next(places, None) or next(named, None)):
            raise InputError(f"There is no file {name}.{did_you_mean(name, (one.name for one in beside))}")
        own = load_settings(name_in(path), project=self.settings.project)
        view = own.dataset or name_in(path)
        if view not in self._files:
            shared = {
                key: getattr(self.settings, key)
                for key in set(READING) - {"sheet", "header_row", "text_columns"} - own.model_fields_set
            }
            with quiet(), naming_full_disk():
                self._attach(view, path, own.model_copy(update=shared))
        elif (
            view == self._name
            and path != self.url
            and not (self.path and Path(path).exists() and self.path.samefile(path))
        ):
            raise InputError(f"{path} and {self._origin} would both be called {view}. Give --dataset.")
        return self._described(view)

    @naming_full_disk()
    def beside(self, data: Path | Any, name: str) -> Table:
        """A further file or frame, read like the first, under a name of its own."""
        if isinstance(data, Path) and not data.exists():
            raise InputError(f"There is no file or folder {data}.")
        self._attach(name, data, self.settings)
        return self._described(name)

    def _described(self, name: str) -> Table:
        table = Table(name, self.columns_of("main", name), partition=self._files[name][1])
        if lake := self._lakes.get(name):
            said = lake.snapshot.comments
            table = replace(
                table, columns=tuple(replace(c, comment=said.get(c.name, "")) for c in table.columns)
            )
        if not self._files[name][0][0].is_relative_to(self._folder.name):
            return table
        # Our copy is written by Polars, whose times of day always have nanoseconds.
        columns = (replace(c, declared="time") if c.declared == "time_ns" else c for c in table.columns)
        return replace(table, columns=tuple(columns))

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        """The very files that sodagen reads."""
        if lake := self._lakes.get(table.name):
            whole = self.dialect.print(RowSet(table).select(ALL))
            copies = (table.name == self._name and self._narrowed) or self._fetched(lake, table.name, [whole])
            return {"parquet": [["main", table.name, _escaped(copies)]]}
        files, partition = self._files[table.name]
        # Each version of DuckDB has its own names for columns that differ only in case, and 1.0 misreads
        # these.
        misread = "SELECT name FROM parquet_schema({0}) WHERE logical_type LIKE 'Float16%' OR precision > 38"
        if _has_renamed(table) or self.rows(native(misread, _escaped(files[:1]))):
            return super().for_soda(table, version, folder)
        return {"parquet": [["main", table.name, _escaped(files), bool(partition)]]}

    def narrow_to(self, statements: Iterable[str]) -> bool:
        if lake := self._lakes.get(self._name):
            self._narrowed = self.call("", lambda _: self._fetched(lake, self._name, statements))
        return bool(lake)

    def keep_newest(self, rows: int) -> None:
        if topic := self._topic:
            self.call("", lambda _: topic.keep_newest(rows))

    def offsets_at(self, millis: int) -> Mapping[int, int]:
        topic = self._topic
        return self.call("", lambda _: topic.offsets_at(millis)) if topic else {}

    def resume(self, ends: Mapping[int, Mapping[int, int]]) -> None:
        if self._topic:
            self._topic.resume(ends)

    def size(self, table: Table) -> int | None:
        if lake := self._lakes.get(table.name):
            return sum(file.size for file in lake.snapshot.files)
        paths = (
            [self.path]
            if self.path and self.path.is_file()
            else self._files[table.name][0]
            if self.path
            else []
        )
        return sum(stamp[1] for path in paths if (stamp := _stamp(path))) if paths else None

    def partitions(self, table: Table) -> dict[str, pl.Series]:
        return lake.partitions() if (lake := self._lakes.get(table.name)) else {}

    def _fetched(self, lake: "Lake | Topic", name: str, statements: Iterable[str]) -> list[Path]:
        before = lake.copies
        try:
            return lake.fetch(statements, name)
        finally:
            if lake.copies != before:
                self.connection.execute(self.dialect.print(_view(name, lake.copies, False)))

    def rows_of_each(
        self, queries: Sequence[Term], description: str, rows_read: int
    ) -> Iterator[Sequence[Sequence[Any]]]:
        """Not side by side, while a query may replace the copies that another reads."""
        return super().rows_of_each(queries, description, sys.maxsize if self._lakes else rows_read)

    def cancel(self) -> None:
        for lake in self._lakes.values():
            lake.stopped.set()
        super().cancel()

    def frame(self, query: Part, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
        """Some columns at a time, as DuckDB unpacks a whole row group of each.

        Files give rows in one order.
        """
        if (
            not isinstance(query, Projection)
            or len(batches := list(query.in_batches(self.dialect.batch))) < 2
        ):
            return super().frame(query, schema)
        # Of one row group, each query keeps just one core busy.
        is_short = not self._lakes and self.rows(RowSet(query.parts[1]).select(count()))[0][0] <= ROW_GROUP
        parts = (
            self.frames_of_each(batches) if is_short else (self.run(one, self.fetch_frame) for one in batches)
        )
        fetched = zip(schema.items(), (values for part in parts for values in part), strict=True)
        return pl.DataFrame([values.cast(dtype).alias(name) for (name, dtype), values in fetched])

    def run(self, query: Part, fetch: Callable[[str], Result]) -> Result:
        def fetch_with_files(statement: str) -> Result:
            for name, lake in self._lakes.items():
                self._fetched(lake, name, [statement])
            return fetch(statement)

        with self.lent_to_soda():
            return super().run(query, fetch_with_files)

    @contextmanager
    def lent_to_soda(self) -> Iterator[None]:
        """Each query, and each of Soda's scans, opens the files anew and must find them as they were."""
        try:
            yield
        finally:
            if changed := next((path for path, stamp in self._stamps.items() if _stamp(path) != stamp), None):
                raise ServiceError(
                    f"{changed} changed while it was read. Try again after its load."
                ) from None

    def call(self, statement: str, fetch: Callable[[str], Result]) -> Result:
        with naming_full_disk():  # queries copy a lake's files, and spill what memory cannot hold
            return super().call(statement, fetch)

    def unreadable(self, cause: str) -> Exception:
        if cause.startswith("Out of Memory"):
            return ServiceError(
                f"There is not enough memory to read {self._origin}. Read less with --exclude-columns."
            )
        return InputError(f"Cannot read {self._origin}: {cause} If it is damaged, export it again.")

    def close(self) -> None:
        if self._topic:
            self._topic.close()
        super().close()
        self._folder.cleanup()

    def _parquet_files(self, data: Path | Any, settings: Settings) -> list[Path]:
        copy = Path(self._folder.name, f"{len(self._files)}.parquet")
        if not isinstance(data, Path):
            _as_polars(data).write_parquet(copy)
        elif data.is_dir():
            return self._partition_files(data)
        elif data.suffix.lower() in READERS:
            sheet = Sheet(data, settings)
            sheet.rows.write_parquet(copy)
            if not self._files:
                self.learned |= sheet.learned
                self._note_unreadable(sheet)
        elif data.suffix.lower() in SUFFIXES:
            refuse_parts_of_tables([data])
            return [data]
        else:
            raise InputError(
                f"Cannot read {data}: save it as Parquet, CSV, JSON Lines or xlsx, with that extension."
            )
        return [copy]

    def _note_unreadable(self, sheet: Sheet) -> None:
        self.unreadable_shares = {
            name: float(f"{bad.sum() / len(bad):.2g}") for name, bad in sheet.unreadable.items()
        }
        rows = [
            sheet.rows.filter(bad).with_columns(pl.lit(name).alias(UNREADABLE))
            for name, bad in sheet.unreadable.items()
        ]
        if rows:
            pl.concat(rows).write_parquet(copy := Path(self._folder.name, f"{UNREADABLE}.parquet"))
            self.rows(native("CREATE VIEW {0} AS FROM read_parquet({1})", Raw(UNREADABLE), _escaped([copy])))

    def unreadable_cells(self, condition: Term) -> dict[str, int]:
        if not self.unreadable_shares:
            return {}
        cells = RowSet(Raw(UNREADABLE)).where(condition)
        return dict(sorted(self.rows(cells.select(Raw(UNREADABLE), count(), group_by=1))))

    def _partition_files(self, folder: Path) -> list[Path]:
        files = sorted(parquet_files(folder))
        refuse_parts_of_tables(files or [folder / "any"])
        if not files:
            raise InputError(f"The folder {folder} holds no Parquet files. Name one file, or another folder.")
        refuse_unrelated_files(str(folder), dict(_columns_of_each(files, folder)))
        if others := [path.name for path in sorted(folder.iterdir()) if path.suffix.lower() in READERS]:
            remark(f"Reading the Parquet files in {folder} as one table, without {', '.join(others[:5])}.")
        return files

    def _attach(self, name: str, data: Path | Any, settings: Settings) -> None:
        folder = Path(self._folder.name, f"files{len(self._files)}")
        if is_topic(data):
            with missing_extra("kafka"):
                from sodagen.sources.kafka.topic import Topic

            self._topic = self.call("", lambda _: Topic(str(data), folder, settings))
            return self._attach_lake(name, self._topic)
        if is_url(data) or (isinstance(data, Path) and is_lake(data)):
            from sodagen.sources.lakes.lake import Lake, download  # slow to load
            from sodagen.sources.lakes.storage import Storage

            storage = Storage.at(data, settings.query_seconds)
            if not _is_sheet(str(data)):
                return self._attach_lake(name, self.call("", lambda _: Lake(storage, folder)))
            data = download(storage, folder)
        files = self._parquet_files(data, settings)
        levels = files[0].relative_to(data).parent.parts if isinstance(data, Path) and data.is_dir() else ()
        partition = tuple(level.partition("=")[0] for level in levels if "=" in level)
        self._files[name] = files, partition
        self._stamps |= {path: _stamp(path) for path in files}
        self.rows(_view(name, files, bool(partition)))
        return None

    def _attach_lake(self, name: str, lake: "Lake | Topic") -> None:
        self.rows(_view(name, lake.copies, False))
        self._lakes[name], self._files[name] = lake, (lake.copies, lake.snapshot.partition)
        self.counts_by_metadata = False  # each file is asked for its number of rows


def name_in(place: str | Path) -> str:
    """What Soda calls the table of a file or folder."""
    path = Path(place)
    if is_topic(place):
        return dataset_name(path.name)
    if path.name.endswith(ICEBERG_FILE):
        return dataset_name(path.absolute().parent.parent.name)
    if path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    return dataset_name(path.stem if path.suffix.lower() in SUFFIXES else path.resolve().name)


def _is_sheet(place: str) -> bool:
    return Path(place).suffix.lower() in READERS and not place.endswith(ICEBERG_FILE)


def _columns_of_each(files: list[Path], folder: Path) -> Iterator[tuple[str, list[str]]]:
    for path in files:
        # DuckDB will name a damaged file.
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            yield str(path.relative_to(folder)), rows.collect_schema().names()


def _view(name: str, files: list[Path], by_folders: bool) -> Term:
    view = (
        "CREATE OR REPLACE VIEW {0} AS FROM read_parquet([{1}], hive_partitioning = {2}, union_by_name = {3})"
    )
    return native(view, Table(name, ()), _escaped(files), by_folders, len(files) > 1)


def _has_renamed(table: Table) -> bool:
    names = {column.name.casefold() for column in table.columns}
    return any(re.sub(r"_\d+$", "", name) in names for name in names if re.search(r"_\d+$", name))


def _stamp(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size, status.st_ino
    return None


def _escaped(files: list[Path]) -> tuple[str, ...]:
    return tuple(glob.escape(str(path.resolve())) for path in files)


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if type(frame).__module__.partition(".")[0] != "pandas" or frame.ndim != 2:
        raise InputError(
            f"A table is a name, a path or a Polars or pandas frame, not {type(frame).__name__}."
        )
    try:
        return pl.from_pandas(frame.reset_index() if any(frame.index.names) else frame)
    except (ValueError, TypeError, NotImplementedError):  # what pyarrow's errors derive from
        raise InputError(
            "The frame repeats a column name or mixes types in a column. Rename or convert it with astype."
        ) from None
