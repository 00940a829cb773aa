"""Several tables at once: a file for each, and what they have to do with each other."""

import glob
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from sodagen.common.processes import in_processes
from sodagen.common.progress import quiet, steps
from sodagen.errors import InputError, SodagenError
from sodagen.formats.loading import read_file
from sodagen.formats.lock import ENDING
from sodagen.generating.agreements import Looked, Relations, matches_among
from sodagen.generating.ledgers import ledgers_of
from sodagen.generating.lineage import Lineage
from sodagen.generating.references import keys_of
from sodagen.settings.config import is_pattern, matches
from sodagen.settings.dbt_manifest import TAG, tables_tagged
from sodagen.settings.loading import load_settings
from sodagen.settings.project import from_project
from sodagen.sources.files import SUFFIXES
from sodagen.sources.lakes.finding import is_lake, is_url, parquet_files
from sodagen.sources.opening import connect, is_path, name_of, opened, processes_for
from sodagen.sources.sheets.sheet import READERS
from sodagen.table import checks_ending, dataset_name

TABLES_A_JOB = 3  # fewer do not pay for starting a process
TABLES_A_LOOK = 20


def expand(names: Sequence[str], options: Mapping[str, Any]) -> list[str]:
    """Patterns, dbt's tags and folders of files, as the tables that they stand for."""
    settings, found = load_settings(**options), []
    for name in names:
        path = Path(name).expanduser()
        if name.startswith(TAG):
            tables = tables_tagged(name.removeprefix(TAG), settings)
        elif not is_path(name, settings):
            tables = _matching(name, options) if is_pattern(name) else [name]
        elif is_url(name):
            tables = [name]
        elif is_pattern(name) and not path.exists():
            tables = [one for one in sorted(glob.glob(str(path))) if _holds_data(Path(one))]  # noqa: PTH207
        else:
            tables = [str(one) for one in _tables_in(path)] if path.is_dir() else [name]
        if not tables:
            raise InputError(f"{name} stands for no table. Check its spelling, and --source for a database.")
        found += tables
    return list(dict.fromkeys(found))


def is_one_table(name: str) -> bool:
    """A folder is one if it is partitioned, or its Parquet files share most of their columns."""
    folder = Path(name).expanduser()
    if not folder.is_dir() or len(inside := _tables_in(folder)) < 2:
        return True
    if any(path.suffix.lower() in READERS or is_lake(path) for path in inside):
        return False
    with suppress(pl.exceptions.PolarsError, OSError):  # reading it will name the damaged file
        columns = [set(pl.read_parquet_schema(path)) for path in inside if path.suffix == ".parquet"]
        return all(len(own & columns[0]) > len(own | columns[0]) / 2 for own in columns)
    return True


def _matching(pattern: str, options: Mapping[str, Any]) -> list[str]:
    with connect(load_settings(**options)) as source:
        schema, _, name = pattern.rpartition(".")
        schema = schema or source.default_schema() or "*"
        listed = source.whole_tables(None if is_pattern(schema) else schema)
        return [f"{own}.{table}" for own, table in listed if matches(own, schema) and matches(table, name)]


def _holds_data(path: Path) -> bool:
    # Excel's lock files start with a tilde, and Spark's markers with an underscore.
    is_other = path.name[0] in "._~" or path.name.endswith(ENDING)
    return not is_other and (any(parquet_files(path)) if path.is_dir() else path.suffix.lower() in SUFFIXES)


def _tables_in(folder: Path) -> list[Path]:
    """The folder itself, if it is partitioned or its files are numbered parts of one table."""
    if is_lake(folder):
        return [folder]
    inside = [
        path
        for path in sorted(folder.iterdir())
        if _holds_data(path) and path.suffix.lower() not in (".txt", ".json")
    ]
    stems = {re.sub(r"[0-9a-f-]{32,}|\d+", "", path.name) for path in inside}
    numbered = len(stems) == 1 and all(
        path.suffix == ".parquet" and re.search(r"\d", path.stem) for path in inside
    )
    return [folder] if numbered or any("=" in path.name and path.is_dir() for path in inside) else inside


def paths_for(tables: Sequence[str], soda: int, options: Mapping[str, Any], folder: Path) -> list[Path]:
    if options.get("dataset") and len(tables) > 1:
        raise InputError("--dataset names one table. Set it for each under `tables` in sodagen.yml.")
    if folder.is_file():
        raise InputError(f"{folder} is a file. For several tables, give -o a folder.")
    ending, stems = checks_ending(soda), zip(tables, _stems(tables, options), strict=True)
    return [_earlier_file(folder, table, ending) or folder / f"{stem}{ending}" for table, stem in stems]


def jobs_for(tables: Sequence[str], options: Mapping[str, Any]) -> int:
    return processes_for(load_settings(**options), len(tables), len(tables) // TABLES_A_JOB)


def _earlier_file(folder: Path, table: str, ending: str) -> Path | None:
    """A table keeps its file, whichever other tables it comes with."""
    for name in (table.rpartition(".")[2], table):
        path = folder / f"{dataset_name(name)}{ending}"
        with suppress(SodagenError):
            if (
                path.is_file()
                and (facts := read_file(path).facts)
                and facts.table.casefold() == table.casefold()
            ):
                return path
    return None


def relations_among(tables: Sequence[str], options: Mapping[str, Any]) -> Relations:
    if len(tables) < 2:
        return Relations()
    # Looking is so quick that it takes many more tables to pay for a process.
    count = min(jobs_for(tables, options), len(tables) // TABLES_A_LOOK)
    found = in_processes(partial(_looked_at, options), [(name,) for name in tables], count)
    looked = [one for _, one in zip(steps(tables, "Looking for keys and totals"), found, strict=True) if one]
    lineage = Lineage({})
    if any(one.table.schema for one in looked):
        with suppress(SodagenError), connect(load_settings(**options)) as source:
            lineage = Lineage.of(source)
    return Relations([key for one in looked for key in one.keys], matches_among(looked, lineage), lineage)


def _looked_at(options: Mapping[str, Any], name: str) -> Looked | None:
    """A table that cannot be read says so when its own turn comes."""
    with suppress(SodagenError), quiet(), opened(name, options) as (source, table):
        if table.schema:
            name = str(table)
        elif not is_url(name):
            name = from_project(Path(name), source.settings.project)
        keys = list(keys_of(source, table, name))
        if source.settings.wants("consistency") and not source.settings.no_totals:
            with suppress(SodagenError):
                return Looked(keys, ledgers_of(source, table))
        return Looked(keys, None)
    return None


def _stems(tables: Sequence[str], options: Mapping[str, Any]) -> list[str]:
    """The table's name, and more of its full name where two would share a file."""
    settings = load_settings(**options)
    short = [dataset_name(name_of(t) if is_path(t, settings) else t.rpartition(".")[2]) for t in tables]
    uses = Counter(stem.casefold() for stem in short)
    stems: list[str] = []
    for table, stem in zip(tables, short, strict=True):
        stem = stem if uses[stem.casefold()] == 1 else dataset_name("_".join(Path(table).parts[-2:]))
        stems.append(f"{stem}_{len(stems)}" if stem.casefold() in map(str.casefold, stems) else stem)
    return stems
