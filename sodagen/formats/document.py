"""The one editor: it adds whole lines to a person's YAML and takes whole lines out. No other byte changes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any, Self, TypeAlias

import yaml

from sodagen.common.yaml_text import compose
from sodagen.errors import InputError
from sodagen.formats.yaml_lines import LINE, as_key, indent_of, indented, is_comment, scalar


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


@dataclass(frozen=True)
class Spot:
    """Where an entry of a list or mapping stands."""

    lines: range
    indent: int  # of its dash or key
    node: yaml.Node


class Document:
    def __init__(self, text: str, name: str) -> None:
        own = text.removeprefix("\ufeff")
        self.name = name
        self._mark = text.removesuffix(own)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self.lines = LINE.findall(own if own.endswith("\n") or not own else own + self._newline)
        self.top, self._uses = compose(own, name), Counter[yaml.Node | None]()
        self._inside: set[int] = set()  # the lines on which something in quotes or brackets goes on
        self._scalars: list[yaml.Node] = []
        self._visit(self.top)
        self.end_of = cache(self._end_of)
        self._children: dict[yaml.Node, dict[Step, tuple[yaml.Node, yaml.Node]]] = {}
        self._start_afresh()

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        """Another process reads the text again, as it cannot be sent a cache."""
        return type(self), (self._mark + "".join(self.lines), self.name)

    def _start_afresh(self) -> None:
        self._added: dict[Holder, dict[Any, Any]] = {}
        self._closing: dict[Any, Any] = {}
        self._before: dict[int, list[str]] = {}
        self._after: dict[int, list[str]] = {}
        self._removed: set[int] = set()
        self._rewritten: dict[int, str] = {}

    def for_editing(self) -> Self:
        edit = copy(self)
        edit._start_afresh()
        return edit

    # Finding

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

    @property
    def _end(self) -> int:
        """Comments after the last value stay last."""
        return self.end_of(-1, -1) if self.top else len(self.lines)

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
        node = self.top
        for step in place:
            node = child[1] if (child := self._child(node, step)) else None
        return node

    def text_at(self, place: Place) -> str:
        return node.value if isinstance(node := self.node(place), yaml.ScalarNode) else ""

    def names_in(self, place: Place) -> list[str]:
        self._child(node := self.node(place), "")
        return [step.name for step in self._children.get(node, ()) if isinstance(step, Named)] if node else []

    def spot(self, place: Place) -> Spot | None:
        """Of the key that the place ends with, if that has lines of its own."""
        holder = self.holder(place[:-1])
        if not holder or holder[1] or not (child := self._child(self.node(place[:-1]), place[-1])):
            return None
        first, column = child[0].start_mark.line, child[0].start_mark.column
        return Spot(range(first, self.end_of(first, column, True)), column, child[1])

    def spots(self, place: Place) -> list[Spot]:
        """Of a list's entries; none unless each has lines of its own."""
        node, holder = self.node(place), self.holder(place)
        if not isinstance(node, yaml.SequenceNode) or not holder or holder[1]:
            return []
        dash = re.compile(" " * holder[0].indent + r"-\s")
        firsts = [n for n in holder[0].lines if dash.match(self.lines[n]) and n not in self._inside]
        pairs = zip(firsts, node.value, strict=True) if len(firsts) == len(node.value) else ()
        return [Spot(range(n, self.end_of(n, holder[0].indent)), holder[0].indent, one) for n, one in pairs]

    def text_of(self, spot: Spot) -> str:
        return "".join(self.lines[spot.lines.start : spot.lines.stop])

    def comments_above(self, spot: Spot) -> range:
        first = spot.lines.start
        while first and is_comment(self.lines[first - 1]):
            first -= 1
        return range(first, spot.lines.start)

    def find_comment(self, text: str, among: range | None = None) -> range:
        """The comment lines that say this, however they are wrapped."""
        wanted, numbers = " ".join(text.split()), range(len(self.lines)) if among is None else among
        for first in numbers if wanted else ():
            said, end = "", first
            while end in numbers and is_comment(self.lines[end]) and wanted.startswith(said):
                said, end = " ".join([*said.split(), *self.lines[end].lstrip()[1:].split()]), end + 1
                if said == wanted:
                    return range(first, end)
        return range(0)

    def holder(self, place: Place) -> tuple[Holder, Place] | None:
        """As much of the place as exists, and the rest. None if it cannot take a line of its own."""
        node, holder, rest = self.top, Holder(range(self._end), 0), place
        while rest and not self._is_closed(node) and (child := self._child(node, rest[0])):
            (key, node), is_key, rest = child, isinstance(rest[0], str), rest[1:]
            first, column = key.start_mark.line, key.start_mark.column
            lines = range(first, self.end_of(first, column if is_key else column - 1, is_key))
            is_empty = isinstance(node, yaml.ScalarNode) or not node.value
            holder = Holder(lines, column + 2 if is_empty else node.start_mark.column)
        # A key of ours would hide the one that is merged in.
        merged = self._child(node, "<<")
        hides = (
            merged and rest and (isinstance(merged[1], yaml.SequenceNode) or self._child(merged[1], rest[0]))
        )
        return None if hides or self._is_closed(node) else (holder, rest)

    def _is_closed(self, node: yaml.Node | None) -> bool:
        if not node or self._is_empty(node):
            return False
        has_anchor = self.lines[node.start_mark.line][node.start_mark.column] in "&!"
        return getattr(node, "flow_style", True) or has_anchor or self._uses[node] > 1

    def _is_empty(self, node: yaml.Node) -> bool:
        first, last = node.start_mark, node.end_mark
        text = self.lines[first.line][first.column : last.column] if first.line == last.line else "..."
        return text.replace(" ", "") in ("", "[]", "{}", "null", "~")

    # Changing

    def add(self, place: Place, lines: Sequence[str], at_end: bool = False) -> None:
        """At the end of what is there. Any missing part of the place is made, `at_end` after all others."""
        if not (found := self.holder(place)):
            where = " > ".join(step.name if isinstance(step, Named) else step for step in place)
            raise InputError(
                f"Nothing can be added to {where} in {self.name}. "
                "Write each entry there on a line of its own, with no anchor or alias."
            )
        holder, rest = found
        if (node := self.node(place[: len(place) - len(rest)])) and self._is_empty(node) and (rest or lines):
            self.set_text(node, "")
        tree = self._closing if at_end and rest == place else self._added.setdefault(holder, {})
        for step in rest:
            tree = tree.setdefault(step, {})
        tree[len(tree)] = lines

    def add_after(self, spot: Spot, lines: Iterable[str]) -> None:
        self._after.setdefault(spot.lines[-1], []).extend(indented(lines, spot.indent))

    def replace(self, spot: Spot, lines: Sequence[str]) -> None:
        """The first key of a list's entry shares its line with the dash, which stays."""
        own, dash = list(indented(lines, spot.indent)), self.lines[spot.lines.start][: spot.indent]
        if dash.strip():
            own = [(dash + "".join(lines[:1])).rstrip(), *own[1:]]
        self.remove(spot.lines)
        self.insert(spot.lines.start, own)

    def set_text(self, node: yaml.Node, text: str) -> None:
        """Of a value that stands on one line."""
        line, first, last = self.lines[node.start_mark.line], node.start_mark.column, node.end_mark.column
        if last > first:
            self._rewritten[node.start_mark.line] = (line[:first] + text).rstrip() + line[last:]

    def insert(self, number: int, lines: Iterable[str]) -> None:
        if own := list(lines):
            self._before.setdefault(number, []).extend(own)

    def remove(self, numbers: Iterable[int]) -> None:
        self._removed.update(numbers)

    def is_kept_in(self, later: "Document") -> bool:
        """Whether that has each value that was not taken out."""
        changed = self._removed.union(self._rewritten)
        kept = (node for node in self._scalars if node.start_mark.line not in changed)
        lost = Counter(node.value.strip() for node in kept) - Counter(
            node.value.strip() for node in later._scalars
        )
        return not lost.keys() - {""}

    def _emptied_keys(self) -> Iterator[int]:
        """A key without its list is no longer valid."""
        for number in self._removed:
            key = next((n for n in reversed(range(number)) if not _is_idle(self.lines[n])), None)
            if key is not None and self.lines[key].lstrip().startswith("-"):
                continue
            if key is None or key in self._removed or not self.lines[key].rstrip().endswith(":"):
                continue
            inner = range(key + 1, self.end_of(key, indent_of(self.lines[key]), is_key=True))
            refilled = any(one.lines.start == key for one in self._added) or any(
                n in self._before or n in self._after for n in inner
            )
            if (
                number in inner
                and not refilled
                and all(n in self._removed or _is_idle(self.lines[n]) for n in inner)
            ):
                yield key

    def text(self) -> str:
        gone, added = self._removed.union(self._emptied_keys()), dict[int, list[str]]()
        # Where several end on one line, the innermost goes on first.
        for holder in sorted(self._added, key=lambda one: (-one.lines.start, -one.indent)):
            lines = _nested(self._added[holder], spaced=not holder.indent)
            added.setdefault(holder.lines.stop, []).extend(indented(lines, holder.indent))
        added.setdefault(self._end, []).extend(_nested(self._closing, spaced=True))
        pieces: list[str] = []
        for number, line in enumerate([*self.lines, ""]):
            for own in (
                *self._after.get(number - 1, ()),
                *added.get(number, ()),
                *self._before.get(number, ()),
            ):
                pieces += [own + self._newline] if own or _may_have_a_gap_after(pieces) else []
            # What is taken out leaves no more than one empty line.
            is_surplus = number - 1 in gone and not line.strip() and not _may_have_a_gap_after(pieces)
            if is_surplus:
                gone.add(number)
            elif number not in gone:
                pieces.append(self._rewritten.get(number, line))
        return self._mark + "".join(pieces)


def _may_have_a_gap_after(lines: Sequence[str]) -> bool:
    return bool(lines and lines[-1].strip()) and not re.fullmatch(r"[^#]*:\s*", lines[-1])


def _is_idle(line: str) -> bool:
    return not line.strip() or is_comment(line)


def _nested(tree: dict[Any, Any], spaced: bool = False) -> Iterator[str]:
    """If `spaced`, an empty line stands before each key, or before the comment that introduces it."""
    last = ""
    for step, inner in tree.items():
        if isinstance(step, int):
            yield from inner
            last = "".join(inner[-1:]) if inner[:1] == [""] else ""
        else:
            yield from [""] if spaced and isinstance(step, str) and not is_comment(last) else []
            last = ""
            yield f"- name: {scalar(step.name)}" if isinstance(step, Named) else f"{as_key(step)}:"
            yield from indented(_nested(inner), 2)
