"""Which format a folder is in. Without its log, a table's deleted rows would be read too."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from pathlib import Path

from sodagen.errors import InputError

# What each keeps in its table's folder.
LOGS = {
    "_delta_log": "Delta",
    "metadata/*.metadata.json*": "Iceberg",
    ".hoodie": "Hudi",
    "snapshot/LATEST": "Paimon",
}
READ = ("Delta", "Iceberg")
PARQUET = ("parquet", "pq", "parq")
ICEBERG_FILE = ".metadata.json"


def is_on_s3(table: object) -> bool:
    return isinstance(table, str) and table.lower().startswith(("s3://", "s3a://"))


def is_topic(table: object) -> bool:
    return isinstance(table, str) and table.lower().startswith("kafka://")


def is_url(table: object) -> bool:
    return is_on_s3(table) or is_topic(table)


def parquet_files(folder: Path) -> Iterator[Path]:
    """Less hidden files and Spark's markers. Hive's own files have no extension."""
    for path in folder.rglob("*"):
        is_hidden = any(part[0] in "._" for part in path.relative_to(folder).parts)
        if (
            path.is_file()
            and not is_hidden
            and (path.suffix[1:].lower() in PARQUET or _is_bare_parquet(path))
        ):
            yield path


def _is_bare_parquet(path: Path) -> bool:
    if path.suffix:
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def format_of(folder: Path) -> str | None:
    return next((name for pattern, name in LOGS.items() if any(folder.glob(pattern))), None)


def is_lake(path: Path) -> bool:
    return path.name.endswith(ICEBERG_FILE) or format_of(path) in READ


def refuse_parts_of_tables(files: list[Path]) -> None:
    """For a file or a partition inside such a table, or a folder that holds one."""
    for folder in dict.fromkeys(folder for file in files for folder in file.resolve().parents):
        if name := format_of(folder):
            raise part_of_a_table(str(folder), name)


def refuse_unrelated_files(folder: str, columns: Mapping[str, Iterable[str]]) -> None:
    """`columns` has each file's. A table's files share most of them, or have only gained some over time."""
    files = {frozenset(map(str.casefold, own)): name for name, own in columns.items()}
    for one, other in combinations(files, 2):
        shared, either = len(one & other), len(one | other)
        if shared <= either / 2 and not (shared > 1 and (one < other or other < one)):
            raise InputError(
                f"{folder} is not one table: {files[one]} and {files[other]} share {shared} of their "
                f"{either} columns. Name one file, or keep each table in a folder of its own."
            )


def part_of_a_table(folder: str, format_: str) -> InputError:
    way_out = "Name that folder." if format_ in READ else "Read it through Trino or Spark, or export it."
    return InputError(
        f"{folder} is a table in the {format_} format, whose Parquet files also hold deleted rows. {way_out}"
    )
