"""Small changes inside one check's text, which leave its other bytes as they are."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

import yaml

from sodagen.common.yaml_text import compose
from sodagen.formats.yaml_lines import LINE


class CheckText:
    head: yaml.Node  # the line after the dash
    keys: yaml.Node | None

    def __init__(self, text: str, indent: int) -> None:
        self._take("".join(line[indent:].rstrip("\r\n") + "\n" for line in LINE.findall(text)))

    def _take(self, text: str) -> None:
        node = compose(text, "The check")
        assert node
        self._text, item = text, node.value[0]
        self.head, self.keys = item.value[0] if isinstance(item, yaml.MappingNode) else (item, None)

    @property
    def lines(self) -> list[str]:
        return [line.removesuffix("\n") for line in LINE.findall(self._text)]

    def replace(self, first: yaml.Node, text: str, last: yaml.Node | None = None) -> None:
        self._splice(first.start_mark.index, self._end(last or first), text)

    def source_of(self, node: yaml.Node) -> str:
        return self._text[node.start_mark.index : self._end(node)]

    def _end(self, node: yaml.Node) -> int:
        """A block's node reaches to the start of what follows it."""
        if isinstance(node, yaml.CollectionNode) and not node.flow_style and node.value:
            last = node.value[-1]
            return self._end(last[1] if isinstance(last, tuple) else last)
        return len(self._text[: node.end_mark.index].rstrip())

    def _splice(self, start: int, end: int, text: str) -> None:
        self._take(self._text[:start] + text + self._text[end:])

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.keys, "flow_style", False))

    def entry(self, *path: str) -> tuple[yaml.Node, yaml.Node] | None:
        """The key and the value at that place among the check's keys."""
        found = None
        for key in path:
            mapping = found[1] if found else self.keys
            pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else []
            if not (found := next((pair for pair in pairs if pair[0].value == key), None)):
                return None
        return found

    def set(self, key: str, value: str) -> None:
        """A new key goes after the name."""
        if found := self.entry(key):
            self.replace(found[1], value)
        elif isinstance(self.keys, yaml.MappingNode) and self.keys.value:
            name, last = self.entry("name") or self.keys.value[-1]
            gap = ", " if self.is_flow else "\n" + " " * name.start_mark.column
            rest = self._text[(end := self._end(last)) :]
            end += 0 if self.is_flow else len(rest.splitlines()[0])
            self._splice(end, end, f"{gap}{key}: {value}")
        else:
            line = self._text[self._end(self.head) :].splitlines()[0].lstrip(": ")
            comment = f"  {line}" if line.startswith("#") else ""
            end = len(self._text.rstrip())
            self._splice(self._end(self.head), end, f":{comment}\n    {key}: {value}")

    def delete(self, *path: str) -> None:
        if found := self.entry(*path):
            before, after = self._text[: found[0].start_mark.index], self._text[self._end(found[1]) :]
            if before.rpartition("\n")[2].strip():  # in a flow mapping
                self._take(before + after.removeprefix(",").lstrip(" "))
            else:
                self._take(before.rstrip(" ") + after.partition("\n")[2])

    def set_lines(self, path: Sequence[str], lines: Iterable[str], other: Sequence[str] = ()) -> None:
        """Replaces an entry, and any `other`, with lines that have no indent. Their comments go above."""
        comments = [*self._comments_in(path), *self._comments_in(other)]
        self.delete(*other)
        found = self.entry(*path)
        assert found
        self.replace(found[0], ("\n" + " " * found[0].start_mark.column).join([*comments, *lines]), found[1])

    def _comments_in(self, path: Sequence[str]) -> list[str]:
        if not (found := self.entry(*path)):
            return []
        ends = [
            found[0].end_mark.index,
            *(mark.index for one in _scalars(found[1]) for mark in (one.start_mark, one.end_mark)),
        ]
        gaps = (
            self._text[start:end]
            for start, end in zip(ends[::2], [*ends[1::2], self._end(found[1])], strict=True)
        )
        return [comment for gap in gaps for comment in re.findall(r"#[^\r\n]*", gap)]


def _scalars(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.ScalarNode):
        return [node]
    children = chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
    return [scalar for child in children for scalar in _scalars(child)]
