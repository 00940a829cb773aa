"""A checks file as a tree of blocks of lines. Joined again, they give the very same bytes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from sodagen.common.yaml_text import compose, value_of
from sodagen.errors import InputError
from sodagen.formats.parsed import SECTION

CHECK = "-"  # the key of a block that is a check
# As YAML counts lines.
LINE = re.compile("[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029])")


@dataclass(eq=False)
class Block:
    key: str
    indent: int
    lead: list[str]  # the comments and empty lines above it
    lines: list[str]  # all of a leaf's; a branch's up to its first child
    value: Any = None
    children: list["Block"] | None = None
    parent: "Block | None" = field(default=None, repr=False)

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.parent.path, self.key) if self.parent else ()

    def walk(self) -> Iterator["Block"]:
        for child in self.children or ():
            yield child
            yield from child.walk()

    def text(self) -> str:
        return "".join(line for block in (self, *self.walk()) for line in (*block.lead, *block.lines))

    def child(self, key: str) -> "Block | None":
        return next((child for child in self.children or () if child.key == key), None)


def is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def shifted(lines: list[str], by: int) -> list[str]:
    return [
        line if not line.strip() else " " * by + line if by > 0 else line[min(-by, indent_of(line)) :]
        for line in lines
    ]


def split_blocks(text: str, name: str) -> Block:
    """`text` ends with a line break. What follows the last block is the `lead` of an empty one."""
    lines, node = LINE.findall(text), compose(text, name)
    root = Block("", -2, [], [], children=[])
    end = _Splitter(lines, name).fill(root, node, 0, len(lines)) if node else 0
    assert root.children is not None
    root.children.append(Block("", 0, lines[end:], [], parent=root))
    return root


class _Splitter:
    def __init__(self, lines: list[str], name: str) -> None:
        self.lines, self.name = lines, name

    def fill(self, parent: Block, node: yaml.Node, start: int, end: int) -> int:
        """Gives the parent its children, from these lines. Returns where the last one ends."""
        assert parent.children is not None
        entries = self._entries(node, start, end)
        for index, (line, indent, key, value) in enumerate(entries):
            last = self._end(line, indent, entries[index + 1][0] if index + 1 < len(entries) else end)
            block = Block(key, indent, self.lines[start:line], self.lines[line:last], parent=parent)
            if parent.path == ("columns",) and isinstance(value, yaml.MappingNode):
                block.key = next((str(own.value) for name, own in value.value if name.value == "name"), "")
            if _is_branch(block.path) and not (block.key != key and getattr(value, "flow_style", False)):
                block.children, is_column = [], block.key != key
                if value.value and value.value not in ("null", "~"):
                    block.lines = block.lines[: 0 if is_column else 1]
                    last = self.fill(block, value, line + len(block.lines), last)
            else:
                block.value = value_of(value, self.name)
            parent.children.append(block)
            start = last
        return start

    def _entries(self, node: yaml.Node, start: int, end: int) -> list[tuple[int, int, str, yaml.Node]]:
        """Each one's first line, indent, key and value."""
        entries = []
        if isinstance(node, yaml.MappingNode):
            entries = [
                (key.start_mark.line, key.start_mark.column, key.value, value) for key, value in node.value
            ]
        elif isinstance(node, yaml.SequenceNode):
            dashes = [n for n in range(start, end) if re.match(r" *-\s", self.lines[n])]
            dashes = [n for n in dashes if indent_of(self.lines[n]) == indent_of(self.lines[dashes[0]])]
            entries = [
                (n, indent_of(self.lines[n]), CHECK, item)
                for n, item in zip(dashes, node.value, strict=False)
            ]
        if (
            getattr(node, "flow_style", True)
            or len(entries) != len(node.value)
            or not start <= entries[0][0] < end
        ):
            raise InputError(
                f"{self.name}, line {node.start_mark.line + 1}, cannot be merged: "
                "write this list or mapping with each entry on a line of its own."
            )
        return entries

    def _end(self, first: int, indent: int, end: int) -> int:
        """Comments after a block are its own only if they are indented further."""
        while end > first + 1 and (
            not (line := self.lines[end - 1]).strip()
            or (is_comment(line) and indent_of(line) <= indent)
            or line.rstrip() == "..."
        ):
            end -= 1
        return end


def _is_branch(path: tuple[str, ...]) -> bool:
    if len(path) == 1:
        return path[0] in ("variables", "checks", "columns") or bool(SECTION.fullmatch(path[0]))
    return path[0] == "columns" and (len(path) == 2 or path[2:] == ("checks",))
