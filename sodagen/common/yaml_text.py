"""YAML that people wrote, read within limits. Every value is text, so `no` and `007` keep their spelling."""

from pathlib import Path
from typing import Any

import yaml

from sodagen.errors import InputError

DEEPEST = 30
MOST_VALUES = 2_000_000  # with aliases spelt out


def read_text(path: Path, most_megabytes: int) -> str:
    """With its own line ends and byte-order mark, so that it can be written back as it was."""
    try:
        if path.stat().st_size > most_megabytes * 1_000_000:
            raise InputError(f"{path} is larger than the limit of {most_megabytes} MB. Split or shorten it.")
        return path.read_bytes().decode()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def compose(text: str, name: str) -> yaml.Node | None:
    try:
        _refuse_past_limits(text, name)
        node: yaml.Node | None = yaml.compose(text, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        way_out = (
            "Put text with \\ in single quotes" if "quoted scalar" in str(error.context) else "Correct it"
        )
        raise InputError(f"{name}, line {line}, is not valid YAML: {error.problem}. {way_out}.") from None
    except yaml.YAMLError:
        raise InputError(f"{name} is not valid YAML: it holds control characters. Remove them.") from None
    return node


def value_of(node: yaml.Node, name: str) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [value_of(item, name) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return node.value
    found = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in found:
            cause = (
                f"has {key.value} twice. Join the two"
                if isinstance(key, yaml.ScalarNode)
                else ("starts a value with { or [. Put it in quotes")
            )
            raise InputError(f"{name}, line {key.start_mark.line + 1}, {cause}.")
        found[key.value] = value_of(value, name)
    return found


def _refuse_past_limits(text: str, name: str) -> None:
    """From the parser's events, before anything is built. An alias weighs as much as what it stands for."""
    anchored: dict[str | None, tuple[int, int]] = {}  # values, and levels
    open_: list[list[Any]] = [[None, 0, 0]]
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_.append([event.anchor, 1, 0])
        elif isinstance(event, yaml.CollectionEndEvent | yaml.NodeEvent):
            if isinstance(event, yaml.AliasEvent):
                # One that is not closed yet contains itself.
                endless = any(anchor == event.anchor for anchor, *_ in open_)
                values, levels = (1, DEEPEST + 1) if endless else anchored.get(event.anchor, (1, 0))
            elif isinstance(event, yaml.ScalarEvent):
                values, levels = anchored[event.anchor] = (1 + len(event.value) // 100, 0)
            else:
                anchor, values, levels = open_.pop()
                values, levels = anchored[anchor] = (values, levels + 1)
            open_[-1][1:] = open_[-1][1] + values, max(open_[-1][2], levels)
        if len(open_) - 1 + open_[-1][2] > DEEPEST:
            raise InputError(f"{name} is nested deeper than the limit of {DEEPEST} levels. Flatten it.")
        if open_[-1][1] > MOST_VALUES:
            raise InputError(
                f"{name} comes to more than the limit of {MOST_VALUES:,} values. Use fewer aliases."
            )


def read_mapping(path: Path) -> dict[str, Any]:
    """Another program's file, with the types and merge keys that it would see."""
    compose(text := read_text(path, 20), str(path))
    try:
        found = yaml.load(text, yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError):
        raise InputError(f"{path} has a value that is not plain YAML. Put it in quotes.") from None
    return found if isinstance(found, dict) else {}
