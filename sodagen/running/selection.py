"""Some of a file's checks, each named by its place so that its result can be told apart."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import count

import yaml

from sodagen.common.yaml_text import compose
from sodagen.formats.soda_file import SodaFile

MARK = re.compile(r"sodagen check (\d+)")
TEXT, MAPPING = "tag:yaml.org,2002:str", "tag:yaml.org,2002:map"


def only(file: SodaFile, places: Collection[int], with_others: bool) -> SodaFile:
    """Places count as `SodaFile.checks` does. The others are SodaCL's `for each` sections."""
    top, numbers = compose(file.text, file.name), count()
    assert isinstance(top, yaml.MappingNode)
    # Columns may share one list through an alias, so each list is replaced and never changed.
    for holder, key in [one for one in file.check_lists(top) if isinstance(_value(*one), yaml.SequenceNode)]:
        checks = [(next(numbers), item) for item in _value(holder, key).value]
        kept = [_named(item, place) for place, item in checks if place in places]
        _set(holder, key, yaml.SequenceNode("tag:yaml.org,2002:seq", kept) if kept else None)
    if not with_others:
        top.value = [(key, value) for key, value in top.value if not key.value.startswith("for each")]
    return replace(file, text=as_text(top))


def as_text(top: yaml.Node) -> str:
    return str(yaml.serialize(top, Dumper=yaml.CBaseDumper, allow_unicode=True, width=2**30))


def _value(mapping: yaml.MappingNode, key: str) -> yaml.Node:
    return next((value for name, value in mapping.value if name.value == key), yaml.ScalarNode(TEXT, ""))


def _set(mapping: yaml.MappingNode, key: str, value: yaml.Node | None) -> None:
    pairs = [(name, value if name.value == key else old) for name, old in mapping.value]
    if all(name.value != key for name, _ in pairs):
        pairs.append((yaml.ScalarNode(TEXT, key), value))
    mapping.value = [pair for pair in pairs if pair[1]]


def _named(item: yaml.Node, place: int) -> yaml.Node:
    line, keys = item.value[0] if isinstance(item, yaml.MappingNode) and item.value else (item, None)
    own = yaml.MappingNode(MAPPING, list(keys.value) if isinstance(keys, yaml.MappingNode) else [])
    _set(own, "name", yaml.ScalarNode(TEXT, f"sodagen check {place}"))
    rest = item.value[1:] if isinstance(item, yaml.MappingNode) else []
    return yaml.MappingNode(MAPPING, [(line, own), *rest])
