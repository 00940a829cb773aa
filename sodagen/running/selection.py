"""Some of a file's checks, each named by its place so that its result can be told apart."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count

import yaml

from sodagen.common.yaml_text import compose
from sodagen.formats.soda_file import SodaFile

MARK = re.compile(r"sodagen check (\d+)")
TEXT, MAPPING = "tag:yaml.org,2002:str", "tag:yaml.org,2002:map"


def only(file: SodaFile, places: Collection[int], with_others: bool, known: Mapping[int, str]) -> SodaFile:
    """Places count as `SodaFile.checks` does. The others are SodaCL's `for each` sections.

    The `known` expressions replace those checks' SQL.
    """
    top, numbers = compose(file.text, file.name), count()
    assert isinstance(top, yaml.MappingNode)
    # Columns may share one list through an alias, so each list is replaced and never changed.
    for holder, key in [one for one in file.check_lists(top) if isinstance(_value(*one), yaml.SequenceNode)]:
        checks = [(next(numbers), item) for item in _value(holder, key).value]
        kept = [_named(item, place, known.get(place)) for place, item in checks if place in places]
        _set(holder, key, yaml.SequenceNode("tag:yaml.org,2002:seq", kept) if kept else None)
    if isinstance(variables := _value(top, "variables"), yaml.MappingNode):
        # Soda is slow to read them. A name that stands twice is declared, and used by its own check.
        own = (check.variable for place, check in enumerate(file.checks()) if place in known)
        unused = {name for name in own if len(re.findall(rf"{name}\b", file.text)) == 2}
        variables.value = [pair for pair in variables.value if pair[0].value not in unused]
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


def _named(item: yaml.Node, place: int, expression: str | None) -> yaml.Node:
    line, keys = item.value[0] if isinstance(item, yaml.MappingNode) and item.value else (item, None)
    own = yaml.MappingNode(MAPPING, list(keys.value) if isinstance(keys, yaml.MappingNode) else [])
    _set(own, "name", yaml.ScalarNode(TEXT, f"sodagen check {place}"))
    for key in [name.value for name, _ in own.value] if expression else ():
        if found := re.fullmatch("(.* )?(?:query|expression)", key):
            _set(own, key, None)
            _set(own, f"{found[1] or ''}expression", yaml.ScalarNode(TEXT, expression))
    rest = item.value[1:] if isinstance(item, yaml.MappingNode) else []
    return yaml.MappingNode(MAPPING, [(line, own), *rest])
