"""`sodagen.yml`: the sections that apply to a table, and where each value stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from sodagen.common.yaml_text import compose, read_text, value_of
from sodagen.errors import InputError
from sodagen.settings.model import SECRETS, variable_for
from sodagen.settings.project import MOST_MEGABYTES, config_path
from sodagen.table import dataset_name, spellings_of

FILE_ENDINGS = "csv|tsv|txt|xlsx|parquet|pq|jsonl|ndjson|json"


@dataclass(frozen=True)
class SettingsSource:
    """Settings from one place."""

    place: str
    values: dict[str, Any]
    node: yaml.Node | None = None
    shared: bool = False  # by several tables, which need not all have the columns that it names

    def where(self, keys: Sequence[str | int]) -> str:
        node, line = self.node, None
        for key in keys:
            if isinstance(node, yaml.MappingNode):
                mark, node = next(((k, v) for k, v in node.value if k.value == key), (None, None))
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
                mark = node = node.value[key]
            else:
                break
            line = mark.start_mark.line + 1 if mark else line
        return f"{self.place}, line {line}," if line else self.place


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def matches(name: str, pattern: str) -> bool:
    """In any letter case. Only `*` and `?` are special, since real names hold brackets."""
    return fnmatchcase(name.casefold(), pattern.casefold().replace("[", "[[]"))


def sections(folder: Path) -> tuple[SettingsSource, dict[str, SettingsSource]]:
    """The top of the file, and each table's own section."""
    path = config_path(folder)
    node = compose(read_text(path, MOST_MEGABYTES), str(path)) if path.is_file() else None
    top = _section(node, str(path), shared=True)
    if not isinstance(top.values.pop("tables", {}), dict):
        raise InputError(f"{top.where(['tables'])} must hold a section for each table, as `NAME:`.")
    listed = (value for key, value in (node.value if node else ()) if key.value == "tables")
    return top, {
        name.value: _section(own, str(path), is_pattern(name.value))
        for tables in listed
        for name, own in tables.value
    }


def _section(node: yaml.Node | None, place: str, shared: bool) -> SettingsSource:
    values = (value_of(node, place) if node else None) or {}
    if node and not isinstance(values, dict):
        raise InputError(
            f"{place}, line {node.start_mark.line + 1}, must hold `setting: value` lines, "
            "per table under `tables: NAME:`."
        )
    found = SettingsSource(
        place, {name: value for name, value in values.items() if value != ""}, node, shared
    )
    has_password = re.search(r"://[^/]*:.*@|password=", str(values.get("store")))
    secrets = (*SECRETS, "store") if has_password else SECRETS
    if secret := next((name for name in secrets if name in values), None):
        raise InputError(
            f"{found.where([secret])} goes into git: move {secret} to .env, as {variable_for(secret)}."
        )
    return found


def applying(folder: Path, names: Sequence[str]) -> Iterator[SettingsSource]:
    """From the general to the particular: the top, patterns, the bare name, the full name."""
    top, tables = sections(folder)
    yield top
    spellings = {spelling for name in names for spelling in spellings_of(name)}
    for name in sorted(tables, key=lambda name: -1 if is_pattern(name) else name.count(".")):
        if any(matches(spelling, own) for spelling in spellings for own in (name, without_ending(name))):
            yield tables[name]


def without_ending(key: str) -> str:
    """People also write a file's name."""
    stem, is_file = re.subn(rf"(?i)[.]({FILE_ENDINGS})([.]gz)?$", "", Path(key).name)
    return dataset_name(stem) if is_file and not is_pattern(key) else key


def near_miss(folder: Path, names: Sequence[str]) -> str | None:
    """A section that was perhaps meant for this table, which has none of its own."""
    if any(not origin.shared for origin in applying(folder, names)):
        return None
    keys = {key.rpartition(".")[2].casefold(): key for key in sections(folder)[1] if not is_pattern(key)}
    own = names[-1].rpartition(".")[2].casefold()
    return next((keys[key] for key in get_close_matches(own, keys.keys() - {own}, n=1, cutoff=0.82)), None)
