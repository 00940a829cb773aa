"""A dbt project's own files, which may be newer than its manifest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sodagen.catalogs.dbt import entry_of
from sodagen.catalogs.entry import Entry
from sodagen.common.progress import remark
from sodagen.common.yaml_text import read_mapping
from sodagen.errors import InputError
from sodagen.settings.dbt_manifest import manifest_nodes, table_name
from sodagen.settings.dbt_profile import project_settings
from sodagen.settings.model import Settings
from sodagen.table import Table

# Each kind's key in a properties file, the setting for its folders, and the endings of its files.
KINDS = {
    "models": ("model-paths", (".sql", ".py")),
    "seeds": ("seed-paths", (".csv",)),
    "snapshots": ("snapshot-paths", (".sql",)),
}


@dataclass(frozen=True)
class Relation:
    """A model, seed, snapshot or source table."""

    kind: str
    name: str
    file: Path  # of its properties, or where they belong
    source: str = ""
    schema: str = ""  # if it is known
    properties: Mapping[str, Any] = field(default_factory=dict)
    of_source: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.source}.{self.name}" if self.source else self.name


class Project:
    def __init__(self, settings: Settings) -> None:
        assert settings.dbt_project
        self.folder, self._settings = settings.dbt_project, settings
        self._stated = project_settings(self.folder)

    def folders(self, setting: str, default: str) -> list[Path]:
        return [self.folder / name for name in self._stated.get(setting) or [default]]

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        return {
            kind: sorted(
                path for own in self.folders(setting, kind) for path in own.rglob("*.*") if path.is_file()
            )
            for kind, (setting, _) in KINDS.items()
        }

    def relation_of(self, table: Table) -> Relation | None:
        schema = (table.schema or "").casefold()
        with manifest_nodes(self._settings) as nodes:
            own = (node for node in nodes.values() if table_name(node).casefold() == table.name.casefold())
            schemas = {node["name"]: node["schema"] or "" for node in own if "source_name" not in node}
        try:
            found = [
                replace(one, schema=one.schema or schemas.get(one.name, ""))
                for name in {n.casefold() for n in (table.name, *schemas)}
                for one in self._named(name)
            ]
        except (TypeError, AttributeError, KeyError):
            raise InputError(
                f"The properties of {table} in {self.folder} are not as dbt needs them. Run `dbt parse`."
            ) from None
        found = list({str(one): one for one in found}.values())
        # A model's schema depends on the target, where a source's does not.
        found = [one for one in found if one.schema.casefold() == schema] or [
            one for one in found if not (one.source and schema) or "{" in one.schema
        ]
        found = [one for one in found if not one.source] or found
        if len(found) > 1:
            names = " or ".join(sorted(map(str, found)))
            raise InputError(
                f"{table} could be {names} in dbt. Run `dbt parse` for the target that you read."
            )
        return found[0] if found else None

    def _named(self, name: str) -> Iterator[Relation]:
        described = [one for path in self._properties_files() for one in _described(path, name)]
        yield from described
        for kind, (_, endings) in KINDS.items():
            for path in self._files[kind] if all(one.source for one in described) else ():
                if path.stem.casefold() == name and path.suffix in endings:
                    yield Relation(kind, path.stem, self._file_for(path, kind))

    def _file_for(self, model: Path, kind: str) -> Path:
        """As its folder does it: one for all, or one for each."""
        beside = [p for p in self._properties_files() if p.parent == model.parent and kind in read_mapping(p)]
        shared = (path for path in beside if not path.with_suffix(model.suffix).exists())
        return next(shared, model.with_suffix(".yml") if beside else model.with_name("schema.yml"))

    def _properties_files(self) -> list[Path]:
        return sorted(
            {path for own in self._files.values() for path in own if path.suffix in (".yml", ".yaml")}
        )


def _described(path: Path, name: str) -> Iterator[Relation]:
    # A large project has thousands of files.
    content = read_mapping(path) if name in path.read_text("utf-8", "replace").casefold() else {}
    for kind in KINDS:
        for own in content.get(kind) or ():
            if name in (str(own["name"]).casefold(), str((own.get("config") or {}).get("alias")).casefold()):
                yield Relation(kind, str(own["name"]), path, properties=own)
    for source in content.get("sources") or ():
        for own in source.get("tables") or ():
            if str(own.get("identifier") or own["name"]).casefold() == name:
                schema = str(source.get("schema") or source["name"])
                yield Relation("sources", str(own["name"]), path, source["name"], schema, own, source)


def read(table: Table, settings: Settings) -> Entry | None:
    if not settings.dbt_manifest:
        remark("The dbt project has no manifest, so its tests and folder tags are not read. Run `dbt parse`.")
    if not (relation := Project(settings).relation_of(table)):
        return None
    columns = {str(one.get("name")): one for one in relation.properties.get("columns") or ()}
    entry, whole = entry_of({**relation.properties, "columns": columns}), entry_of({**relation.of_source})
    # A description may be a template, which only the manifest has filled in.
    said = {
        name: replace(one, description="") if "{{" in one.description else one
        for name, one in entry.columns.items()
    }
    return replace(entry, columns=said, personal=entry.personal or whole.personal)
