"""Finds the data that a checks file is about, and hands it to Soda."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlglot import exp

from sodagen.checkfile import SodaFile, table_in
from sodagen.checkfile.metrics import parsed
from sodagen.errors import InputError
from sodagen.opening import opened
from sodagen.settings import load_settings
from sodagen.sources import is_path
from sodagen.sources.base import Source
from sodagen.sources.files import READING, SUFFIXES, FileSource
from sodagen.table import Table, dataset_name


@contextmanager
def target_of(
    file: SodaFile, path: Path, table: Any, options: Mapping[str, Any]
) -> Iterator[tuple[Source, Table]]:
    """`table` is data to check in place of that which the file was made from."""
    kept = file.state.options if file.state else {}
    settings = load_settings(file.table, remembered=kept, **options)
    if table is None:
        table = (
            not options.get("source") and _made_from(file, path, settings.project, bool(settings.source))
        ) or None
    if table is None and not settings.source:
        raise InputError(
            f"Cannot find the data for {file.name}. Give its file as --table, or its database as --source."
        )
    if table is None:
        table = _name_in_source(file)
    elif not isinstance(table, str) or is_path(table, settings):
        # As `suite` read it, whatever the environment says here.
        options = {
            **{key: kept[key] for key in READING if key in kept},
            "column_types": file.column_types(),
            **options,
            "dataset": file.table,
        }
    with opened(table, options, kept) as (source, found):
        if not isinstance(source, FileSource) and found.name.casefold() != file.table.casefold():
            raise InputError(f"{file.name} checks {file.table}, not {found.name}. Name that table.")
        yield source, found


def _made_from(file: SodaFile, path: Path, project: Path, has_source: bool) -> Path | None:
    folders = (project, Path(), *path.absolute().parents)
    if file.state and file.state.file:
        return next((found for folder in folders if (found := folder / file.state.file).exists()), None)
    beside = (other for folder in folders[:3] if not has_source for other in sorted(folder.iterdir()))
    return next(
        (p for p in beside if p.suffix.lower() in SUFFIXES and dataset_name(p.stem) == file.table), None
    )


def _name_in_source(file: SodaFile) -> str:
    if file.version == 4:
        made_from_file = file.state and "." not in file.state.table
        return file.table if made_from_file else ".".join(file.dataset.split("/")[1:][-2:])
    known = file.state and file.state.table.endswith(f".{file.table}") and "." not in file.dataset
    return file.state.table if file.state and known else file.dataset


def dataset_for(file: SodaFile, source: Source, table: Table) -> str:
    """A contract's path, which differs between engines."""
    if file.version == 3:
        return file.dataset
    levels = (table.database or table.catalog, table.schema or source.dialect.default_schema, table.name)
    return "/".join((file.dataset.split("/")[0], *filter(None, levels)))


def data_for(file: SodaFile, path: Path, source: Source, table: Table, folder: Path) -> dict[str, Any]:
    """Soda gets DuckDB's tables one by one, so those that its checks name are looked up here."""
    data = source.for_soda(table, file.version, folder)
    if "connection" in data and file.version == 3 and table_in(file.dataset) != file.dataset.strip('"`'):
        data["prefix"] = ""  # Soda would put it before the name a second time
    handed = {str(table)}
    places = file.state.others if file.state else {}
    for name in sorted(_tables_named(file, source)) if "parquet" in data else ():
        if name == table.name:
            continue
        place = places.get(name, name)
        found = next((str(p) for parent in path.absolute().parents if (p := parent / place).is_file()), place)
        with suppress(InputError):  # Soda will say that it is missing
            other = source.table(place if Path(place).exists() else found)
            if str(other) not in handed:
                handed.add(str(other))
                data["parquet"] += source.for_soda(other, file.version, folder)["parquet"]
    return data


def _tables_named(file: SodaFile, source: Source) -> set[str]:
    names = set(file.state.others if file.state else ())
    for check in file.checks():
        names.update(
            [check.dataset.replace('"', "")] if file.version == 3 and check.dataset != file.dataset else [],
            check.others,
        )
        if "from" in check.sql.lower() and (tree := parsed(check.sql, source.dialect.name)):
            names.update(
                f"{other.db}.{other.name}".lstrip(".") for other in tree.find_all(exp.Table) if other.name
            )
    return names
