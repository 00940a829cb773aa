"""Files, Hive-partitioned folders and data frames, each as a view in DuckDB."""

import glob
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from sodagen.errors import InputError, did_you_mean
from sodagen.progress import quiet
from sodagen.settings import Settings, load_settings
from sodagen.sources import sheets
from sodagen.sources.duckdb import DuckDBSource
from sodagen.sql import sql
from sodagen.table import Table, dataset_name

SHEET_READERS = {
    ".csv": sheets.read_csv,
    ".tsv": sheets.read_csv,
    ".txt": sheets.read_csv,
    ".xlsx": sheets.read_xlsx,
}
SUFFIXES = (".parquet", ".pq", *SHEET_READERS)
READING = ("encoding", "sheet", "decimal", "date_format")  # the settings that say how to read a file


class FileSource(DuckDBSource):
    """Everything goes through Parquet, so that sodagen and Soda see the same types."""

    def __init__(self, data: Path | Any, name: str, settings: Settings) -> None:
        super().__init__(None, settings)
        self.path = data if isinstance(data, Path) else None
        self._name, self._origin = name, self.path or "the frame"
        self._folder = TemporaryDirectory(prefix="sodagen-")
        self._files: dict[str, tuple[list[Path], tuple[str, ...]]] = {}  # for each view, with its partition
        try:
            self.rows(sql("SET temp_directory = {0}", self._folder.name))
            self._attach(name, data, settings)
        except BaseException:
            self.close()
            raise

    def only_table(self) -> Table:
        return self._described(self._name)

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
            path := next((one for one in (Path(name), given) if one.exists()), None) or next(named, None)
        ):
            raise InputError(f"There is no file {name}.{did_you_mean(name, (one.name for one in beside))}")
        own = load_settings(dataset_name(path.stem), project=self.settings.project)
        view = own.dataset or dataset_name(path.stem)
        if view not in self._files:
            shared = {
                key: getattr(self.settings, key) for key in set(READING) - {"sheet"} - own.model_fields_set
            }
            with quiet():
                self._attach(view, path, own.model_copy(update=shared))
        elif view == self._name and not (self.path and path.samefile(self.path)):
            raise InputError(f"{path} and {self._origin} would both be called {view}. Give --dataset.")
        return self._described(view)

    def _described(self, name: str) -> Table:
        return replace(self.describe("main", name), schema=None, partition=self._files[name][1])

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        """The very files that sodagen reads."""
        files, partition = self._files[table.name]
        return {"parquet": [["main", table.name, _escaped(files), bool(partition)]]}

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
        elif reader := SHEET_READERS.get(data.suffix.lower()):
            sheets.tidy(reader(data, settings), settings).write_parquet(copy)
        elif data.suffix.lower() in SUFFIXES:
            return [data]
        else:
            raise InputError(f"Cannot read {data}: save it as Parquet, CSV or xlsx, with that extension.")
        return [copy]

    def _partition_files(self, folder: Path) -> list[Path]:
        files = [
            path
            for path in sorted(folder.rglob("*.parquet"))
            if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts)
        ]
        if not files:
            raise InputError(f"The folder {folder} holds no Parquet files. Name one file, or another folder.")
        return files

    def _attach(self, name: str, data: Path | Any, settings: Settings) -> None:
        files = self._parquet_files(data, settings)
        levels = files[0].relative_to(data).parent.parts if isinstance(data, Path) and data.is_dir() else ()
        partition = tuple(level.partition("=")[0] for level in levels if "=" in level)
        self._files[name] = files, partition
        paths = _escaped(files)
        view = "CREATE VIEW {0} AS FROM read_parquet([{1}], hive_partitioning = {2}, union_by_name = {3})"
        self.rows(sql(view, Table(name, ()), paths, bool(partition), len(files) > 1))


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
