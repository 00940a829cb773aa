"""Files, Hive-partitioned folders and data frames, each as a one-table DuckDB."""

import glob
import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from sodagen.errors import InputError
from sodagen.settings import Settings
from sodagen.sources import sheets
from sodagen.sources.duckdb import DuckDBSource
from sodagen.sql import sql
from sodagen.table import Table

SHEET_READERS = {
    ".csv": sheets.read_csv,
    ".tsv": sheets.read_csv,
    ".txt": sheets.read_csv,
    ".xlsx": sheets.read_xlsx,
}
SUFFIXES = (".parquet", ".pq", *SHEET_READERS)


def dataset_name(stem: str) -> str:
    name = re.sub(r"\W+", "_", stem).strip("_") or "data"
    return f"t_{name}" if name[0].isdigit() else name


class FileSource(DuckDBSource):
    """Everything goes through Parquet, so that sodagen and Soda see the same types."""

    def __init__(self, data: Path | Any, name: str, settings: Settings) -> None:
        super().__init__(None, settings)
        self._name, self._origin = name, data if isinstance(data, Path) else "the frame"
        self._folder = TemporaryDirectory(prefix="sodagen-")
        self._partition: tuple[str, ...] = ()
        try:
            self.rows(sql("SET temp_directory = {0}", self._folder.name))
            self._create_view(self._parquet_files(data, settings))
        except BaseException:
            self.close()
            raise

    def only_table(self) -> Table:
        return replace(self.describe("main", self._name), schema=None, partition=self._partition)

    def unreadable(self, cause: str) -> Exception:
        return InputError(f"Cannot read {self._origin}: {cause} If it is damaged, export it again.")

    def close(self) -> None:
        super().close()
        self._folder.cleanup()

    def _parquet_files(self, data: Path | Any, settings: Settings) -> list[Path]:
        copy = Path(self._folder.name, "rows.parquet")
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
        levels = files[0].relative_to(folder).parent.parts
        self._partition = tuple(level.partition("=")[0] for level in levels if "=" in level)
        return files

    def _create_view(self, files: list[Path]) -> None:
        paths = tuple(glob.escape(str(path.resolve())) for path in files)
        view = "CREATE VIEW {0} AS FROM read_parquet([{1}], hive_partitioning = {2}, union_by_name = {3})"
        self.rows(sql(view, Table(self._name, ()), paths, bool(self._partition), len(files) > 1))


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
