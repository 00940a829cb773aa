"""Files, Hive-partitioned folders and data frames, each as a view in DuckDB."""

import glob
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from sodagen.common.progress import quiet, remark
from sodagen.errors import InputError, ServiceError, did_you_mean
from sodagen.settings.loading import load_settings
from sodagen.settings.model import Settings
from sodagen.sources.base import Result
from sodagen.sources.duckdb import DuckDBSource
from sodagen.sources.lakes import refuse_table_formats
from sodagen.sources.sheets.layout import point_out_renamed
from sodagen.sources.sheets.sheet import READERS, Sheet
from sodagen.sql.terms import Part, Raw, RowSet, Scan, Term, count, native
from sodagen.table import Table, dataset_name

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

    def __init__(self, data: Path | Any, name: str, settings: Settings) -> None:
        super().__init__(None, settings)
        self.path = data if isinstance(data, Path) else None
        self.guesses_types = bool(self.path and self.path.suffix.lower() in READERS)
        self._name, self._origin = name, self.path or "the frame"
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
            if dataset_name(p.stem).casefold() == name.casefold()
            and (p.is_dir() or p.suffix.lower() in SUFFIXES)
        )
        given = self.settings.project / name
        if not (
            path := next((one for one in (given, Path(name)) if one.exists()), None) or next(named, None)
        ):
            raise InputError(f"There is no file {name}.{did_you_mean(name, (one.name for one in beside))}")
        own = load_settings(dataset_name(path.stem), project=self.settings.project)
        view = own.dataset or dataset_name(path.stem)
        if view not in self._files:
            shared = {
                key: getattr(self.settings, key)
                for key in set(READING) - {"sheet", "header_row", "text_columns"} - own.model_fields_set
            }
            with quiet():
                self._attach(view, path, own.model_copy(update=shared))
        elif view == self._name and not (self.path and path.samefile(self.path)):
            raise InputError(f"{path} and {self._origin} would both be called {view}. Give --dataset.")
        return self._described(view)

    def _described(self, name: str) -> Table:
        table = replace(self.describe("main", name), schema=None, partition=self._files[name][1])
        if not self._files[name][0][0].is_relative_to(self._folder.name):
            return table
        # Our copy is written by Polars, whose times of day always have nanoseconds.
        columns = (replace(c, declared="time") if c.declared == "time_ns" else c for c in table.columns)
        return replace(table, columns=tuple(columns))

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        """The very files that sodagen reads."""
        files, partition = self._files[table.name]
        # Each version of DuckDB has its own names for columns that differ only in case, and 1.0 misreads
        # these.
        misread = "SELECT name FROM parquet_schema({0}) WHERE logical_type LIKE 'Float16%' OR precision > 38"
        if _has_renamed(table) or self.rows(native(misread, _escaped(files[:1]))):
            return super().for_soda(table, version, folder)
        return {"parquet": [["main", table.name, _escaped(files), bool(partition)]]}

    def frame(self, query: Part, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
        """Some columns at a time, as DuckDB unpacks a whole row group of each.

        Files give rows in one order.
        """
        if not isinstance(query, Scan):
            return super().frame(query, schema)
        size, columns, fetch = self.dialect.batch, list(schema.items()), super().frame
        parts = (
            fetch(batch, dict(columns[n * size : (n + 1) * size]))
            for n, batch in enumerate(query.in_batches(size))
        )
        return pl.DataFrame([values for part in parts for values in part])

    def run(self, query: Part, fetch: Callable[[str], Result]) -> Result:
        with self.lent_to_soda():
            return super().run(query, fetch)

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

    def unreadable(self, cause: str) -> Exception:
        return InputError(f"Cannot read {self._origin}: {cause} If it is damaged, export it again.")

    def close(self) -> None:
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
            if data == self.path and not self._files:
                self.learned |= sheet.learned
                self._note_unreadable(sheet)
        elif data.suffix.lower() in SUFFIXES:
            refuse_table_formats([data])
            return [data]
        else:
            raise InputError(f"Cannot read {data}: save it as Parquet, CSV or xlsx, with that extension.")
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
        files = [
            path
            for path in sorted(folder.rglob("*.parquet"))
            if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts)
        ]
        refuse_table_formats(files or [folder / "any"])
        if not files:
            raise InputError(f"The folder {folder} holds no Parquet files. Name one file, or another folder.")
        if others := [path.name for path in sorted(folder.iterdir()) if path.suffix.lower() in READERS]:
            remark(f"Reading the Parquet files in {folder} as one table, without {', '.join(others[:5])}.")
        return files

    def _attach(self, name: str, data: Path | Any, settings: Settings) -> None:
        files = self._parquet_files(data, settings)
        levels = files[0].relative_to(data).parent.parts if isinstance(data, Path) and data.is_dir() else ()
        partition = tuple(level.partition("=")[0] for level in levels if "=" in level)
        self._files[name] = files, partition
        self._stamps |= {path: _stamp(path) for path in files}
        paths = _escaped(files)
        view = "CREATE VIEW {0} AS FROM read_parquet([{1}], hive_partitioning = {2}, union_by_name = {3})"
        self.rows(native(view, Table(name, ()), paths, bool(partition), len(files) > 1))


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
