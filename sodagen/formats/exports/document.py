"""A person's YAML, to which whole lines are added, and from which only whole lines are taken."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import yaml

from sodagen.common.yaml_text import compose
from sodagen.errors import InputError
from sodagen.formats.blocks import LINE, indent_of, is_comment
from sodagen.formats.soda_text import scalar


@dataclass(frozen=True)
class Named:
    """The entry of a list that has this `name`."""

    name: str


Step: TypeAlias = str | Named
Place: TypeAlias = tuple[Step, ...]


@dataclass(frozen=True)
class Holder:
    """A list or mapping that more can be added to."""

    lines: range  # with its key
    indent: int  # of what it holds


def indented(lines: Iterable[str], by: int) -> Iterator[str]:
    return (" " * by + line for line in lines)


class Document:
    def __init__(self, text: str, name: str) -> None:
        own = text.removeprefix("\ufeff")
        self.name = name
        self._mark = text.removesuffix(own)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self.lines = LINE.findall(own if own.endswith("\n") or not own else own + self._newline)
        self._top, self._uses = compose(own, name), Counter[yaml.Node | None]()
        self._inside: set[int] = set()  # the lines on which something in quotes or brackets goes on
        self._scalars: list[yaml.Node] = []
        self._visit(self._top)
        self.end_of = cache(self._end_of)
        self._children: dict[yaml.Node, dict[Step, tuple[yaml.Node, yaml.Node]]] = {}
        self._added: dict[Holder, dict[Any, Any]] = {}
        self._before: dict[int, list[str]] = {}
        self._removed: set[int] = set()

    def _visit(self, node: yaml.Node | None) -> None:
        self._uses[node] += 1
        if not node or self._uses[node] > 1:
            return
        if getattr(node, "flow_style", False) or getattr(node, "style", None) in ('"', "'"):
            self._inside.update(range(node.start_mark.line + 1, node.end_mark.line + 1))
        if isinstance(node, yaml.ScalarNode):
            self._scalars.append(node)
        for item in node.value if isinstance(node, yaml.CollectionNode) else ():
            self._visit(item[1] if isinstance(item, tuple) else item)

    def _end_of(self, first: int, indent: int, is_key: bool = False) -> int:
        """Of the entry that starts on that line. The comments after it are its own if they lie deeper."""
        end = first + 1
        for number in range(end, len(self.lines)):
            line = self.lines[number]
            goes_on = indent_of(line) > indent or (is_key and line[indent : indent + 2].rstrip() == "-")
            if number in self._inside or (line.strip() and goes_on and not line.startswith(("#", "..."))):
                end = number + 1
            elif line.strip() and not is_comment(line):
                break
        return end

    def _child(self, node: yaml.Node | None, step: Step) -> tuple[yaml.Node, yaml.Node] | None:
        """Its key, or for a list's entry itself, and its value."""
        if not isinstance(node, yaml.CollectionNode):
            return None
        if node not in self._children:
            if isinstance(node, yaml.MappingNode):
                self._children[node] = {str(key.value): (key, value) for key, value in node.value}
            else:
                names = ((self._child(item, "name"), item) for item in node.value)
                self._children[node] = {
                    Named(str(name[1].value)): (item, item) for name, item in names if name
                }
        return self._children[node].get(step)

    def node(self, place: Place) -> yaml.Node | None:
        node = self._top
        for step in place:
            node = child[1] if (child := self._child(node, step)) else None
        return node

    def text_at(self, place: Place) -> str:
        return node.value if isinstance(node := self.node(place), yaml.ScalarNode) else ""

    def names_in(self, place: Place) -> list[str]:
        self._child(node := self.node(place), "")
        return [step.name for step in self._children.get(node, ()) if isinstance(step, Named)] if node else []

    def holder(self, place: Place) -> tuple[Holder, Place] | None:
        """As much of the place as exists, and the rest. None if it cannot take a line of its own."""
        node, holder, rest = self._top, Holder(range(self.end_of(-1, -1)), 0), place
        while rest and not self._is_closed(node) and (child := self._child(node, rest[0])):
            (key, node), is_key, rest = child, isinstance(rest[0], str), rest[1:]
            first, column = key.start_mark.line, key.start_mark.column
            lines = range(first, self.end_of(first, column if is_key else column - 1, is_key))
            is_empty = isinstance(node, yaml.ScalarNode)
            holder = Holder(lines, column + 2 if is_empty else node.start_mark.column)
        # A key of ours would hide the one that is merged in.
        merged = self._child(node, "<<")
        hides = (
            merged and rest and (isinstance(merged[1], yaml.SequenceNode) or self._child(merged[1], rest[0]))
        )
        return None if hides or self._is_closed(node) else (holder, rest)

    def _is_closed(self, node: yaml.Node | None) -> bool:
        if not node or (isinstance(node, yaml.ScalarNode) and not node.value and not node.style):
            return False
        has_anchor = self.lines[node.start_mark.line][node.start_mark.column] in "&!"
        return getattr(node, "flow_style", True) or has_anchor or self._uses[node] > 1

    def add(self, place: Place, lines: Sequence[str]) -> None:
        """At the end of what is there. Any missing part of the place is made."""
        if not (found := self.holder(place)):
            where = " > ".join(step.name if isinstance(step, Named) else step for step in place)
            raise InputError(
                f"Nothing can be added to {where} in {self.name}. "
                "Write each entry there on a line of its own, "
                "with no anchor or alias."
            )
        tree = self._added.setdefault(found[0], {})
        for step in found[1]:
            tree = tree.setdefault(step, {})
        tree[len(tree)] = lines

    def insert(self, number: int, lines: Iterable[str]) -> None:
        self._before.setdefault(number, []).extend(lines)

    def remove(self, numbers: Iterable[int]) -> None:
        self._removed.update(numbers)

    @property
    def is_changed(self) -> bool:
        return bool(self._added or self._before or self._removed)

    def is_kept_in(self, later: "Document") -> bool:
        """Whether that has each value that was not taken out."""
        kept = (node for node in self._scalars if node.start_mark.line not in self._removed)
        lost = Counter(node.value.strip() for node in kept) - Counter(
            node.value.strip() for node in later._scalars
        )
        return not lost.keys() - {""}

    def _emptied_keys(self) -> Iterator[int]:
        """A key without its list is no longer valid."""
        for number in self._removed:
            key = next((n for n in reversed(range(number)) if not _is_idle(self.lines[n])), None)
            if key is None or key in self._removed or not self.lines[key].rstrip().endswith(":"):
                continue
            inner = range(key + 1, self.end_of(key, indent_of(self.lines[key]), is_key=True))
            refilled = any(one.lines.start == key for one in self._added) or any(
                n in self._before for n in inner
            )
            if (
                number in inner
                and not refilled
                and all(n in self._removed or _is_idle(self.lines[n]) for n in inner)
            ):
                yield key

    def text(self) -> str:
        gone, after = self._removed.union(self._emptied_keys()), dict[int, list[str]]()
        # Where several end on one line, the innermost goes on first.
        for holder in sorted(self._added, key=lambda one: (-one.lines.start, -one.indent)):
            after.setdefault(holder.lines.stop, []).extend(
                indented(_nested(self._added[holder]), holder.indent)
            )
        pieces = [self._mark]
        for number, line in enumerate([*self.lines, ""]):
            pieces += [own + self._newline for own in (*after.get(number, ()), *self._before.get(number, ()))]
            pieces.append("" if number in gone else line)
        return "".join(pieces)


def _is_idle(line: str) -> bool:
    return not line.strip() or is_comment(line)


def _nested(tree: dict[Any, Any]) -> Iterator[str]:
    for step, inner in tree.items():
        if isinstance(step, int):
            yield from inner
        else:
            yield f"- name: {scalar(step.name)}" if isinstance(step, Named) else f"{step}:"
            yield from indented(_nested(inner), 2)
