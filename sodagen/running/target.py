"""Finds the data that a checks file is about, and hands it to Soda."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlglot import exp

from sodagen.errors import InputError
from sodagen.formats.periods import Periods
from sodagen.formats.reading import tree_of
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.soda_text import PERIOD_VARIABLE, stated_type
from sodagen.formats.sodacl_file import table_in
from sodagen.settings.loading import load_settings
from sodagen.settings.project import from_project
from sodagen.sources.base import Source
from sodagen.sources.files import READING, SUFFIXES, FileSource, name_in
from sodagen.sources.lakes.finding import is_url
from sodagen.sources.opening import is_path, opened
from sodagen.sources.urls import source_label
from sodagen.table import Table

FRAME = "(frame)"


class Target:
    """Where a file's data is: `given`, else the file that it was made from, else the configured source."""

    def __init__(self, file: SodaFile, path: Path, given: Any, options: Mapping[str, Any]) -> None:
        self.file, self._options, self._kept = file, options, file.facts.options if file.facts else {}
        self.path, self.table_given = path, str(given) if isinstance(given, str | Path) else None
        self.name = file.facts.table if file.facts else file.table
        self.settings = settings = load_settings(self.name, file.table, remembered=self._kept, **options)
        own = (
            None if options.get("source") else _made_from(file, path, settings.project, bool(settings.source))
        )
        self._data = own if given is None else given
        if self._data is None and settings.source:
            self._data = file.name_in_source()
            self._in_source = True
        else:
            self._in_source = isinstance(self._data, str) and not is_path(self._data, settings)
        self.source_label = source_label(settings if self._in_source else None)
        self.copy = self._name_of_copy(given, own) if given is not None else ""
        # If not, it is the command that is wrong when the data cannot be found.
        self.is_settled = given is None and bool(settings.source or (file.facts and file.facts.file))

    def _name_of_copy(self, given: Any, own: str | Path | None) -> str:
        """Empty if `given` is the checks' own data after all. What a copy does solves no incident of that."""
        facts, project = self.file.facts, self.settings.project
        if self._in_source:
            return (
                ""
                if given.replace('"', "").casefold() == self.file.name_in_source().casefold()
                else str(given)
            )
        if not isinstance(given, str | Path):
            return FRAME if own or (facts and (facts.file or "." in facts.table)) else ""
        if is_url(given):
            return "" if given == own else str(given)
        path = Path(given).expanduser()
        return (
            ""
            if isinstance(own, Path) and path.exists() and path.samefile(own)
            else from_project(path, project)
        )

    @contextmanager
    def opened(self) -> Iterator[tuple[Source, Table]]:
        file, options = self.file, dict(self._options)
        if self._data is None:
            raise InputError(
                f"Cannot find the data for {file.name}. Give --table FILE, --source or --dbt-project."
            )
        if not self._in_source:
            # As `suite` read it, whatever the environment says here.
            reading = {key: self._kept[key] for key in READING if key in self._kept}
            options = {**reading, "column_types": file.column_types(), **options, "dataset": file.table}
        with opened(self._data, options, self._kept) as (source, found):
            if found.name.casefold() != file.table.casefold():
                raise InputError(f"{file.name} checks {file.table}, not {found.name}. Name that table.")
            yield source, found


def _made_from(file: SodaFile, path: Path, project: Path, has_source: bool) -> str | Path | None:
    if file.facts and is_url(file.facts.file):
        return file.facts.file
    folders = (project, Path(), *path.absolute().parents)
    if file.facts and file.facts.file:
        return next((found for folder in folders if (found := folder / file.facts.file).exists()), None)
    beside = (other for folder in folders[:3] if not has_source for other in sorted(folder.iterdir()))
    return next((p for p in beside if p.suffix.lower() in SUFFIXES and name_in(p) == file.table), None)


def data_for(periods: Periods, file: SodaFile, path: Path, folder: Path) -> dict[str, Any]:
    """Soda gets DuckDB's tables one by one, so those that its `file` names are looked up here."""
    source, table, facts = periods.source, periods.table, periods.file.facts
    data = source.for_soda(table, file.version, folder)
    if "connection" in data and file.version == 3 and table_in(file.dataset) != file.dataset.strip('"`'):
        data["prefix"] = ""  # Soda would put it before the name a second time
    if "parquet" in data:
        data["types"] = _types_for_soda(file, source, table)
    handed = {str(table)}
    own = _made_from(periods.file, path, source.settings.project, has_source=True)
    places = {name: place for name, place in facts.others.items() if name != facts.table} if facts else {}
    for name in sorted({*places, *_tables_named(file, periods)}) if "parquet" in data else ():
        if name.casefold() == table.name.casefold():
            continue
        place = places.get(name, name)
        folders = path.absolute().parents if isinstance(source, FileSource) else ()
        found = next((str(p) for parent in folders if (p := parent / place).exists()), place)
        place = place if Path(place).exists() else found
        if isinstance(own, Path) and Path(place).exists() and own.samefile(place):
            # The checks' own file under a second name, for which a copy stands in too.
            data["parquet"].append(["main", name, *data["parquet"][0][2:]])
            continue
        with suppress(InputError):  # Soda will say that it is missing
            other = source.table(place)
            if str(other) not in handed:
                handed.add(str(other))
                data["parquet"] += source.for_soda(other, file.version, folder)["parquet"]
    return data


def _types_for_soda(file: SodaFile, source: Source, table: Table) -> dict[str, str]:
    """Parquet keeps only some of DuckDB's types, so Soda's view of it casts the others back."""
    stated, dialect, types = file.column_types(), source.dialect, {}
    for column in table.columns:
        if stated_type(column, table, dialect, file.version):
            same = dialect.same_type(stated.get(column.name, ""), column.declared)
            types[column.name] = (
                stated[column.name] if same else dialect.soda_type(column, table, file.version)
            )
    return types


def _tables_named(file: SodaFile, periods: Periods) -> set[str]:
    names = set[str]()
    for check, metric in zip(file.checks(), periods.metrics, strict=True):
        names.update(
            [check.dataset.replace('"', "")] if check.dataset != file.dataset else [],
            check.others,
        )
        if metric and max(metric.lags_read) and not metric.base.link:
            continue  # slow to parse, and about its own table
        text = periods.written_out(check.sql, but=[PERIOD_VARIABLE])
        if "from" in text.lower() and (tree := tree_of(text, periods.source.dialect.name)):
            names.update(
                f"{other.db}.{other.name}".lstrip(".") for other in tree.find_all(exp.Table) if other.name
            )
    return names
