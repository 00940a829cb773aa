"""The text that Soda is given when the checks run on other data than their own."""

import re
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

import yaml

from sodagen.common.yaml_text import compose
from sodagen.errors import InputError
from sodagen.formats.loading import parse_file
from sodagen.formats.periods import Periods
from sodagen.formats.redirect import NAME_PART, CannotRedirect, parts_of_name
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.sodacl import SODACL_WORDS
from sodagen.running.selection import TEXT, as_text

NAME = rf"(?P<name>(?:{NAME_PART})(?:\.(?:{NAME_PART}))*)"
SECTION = re.compile(rf"(?:checks for|filter|configurations for) {NAME}")
COMPARISON = re.compile(rf"(?:values in .* must (?:not )?exist in|row_count same as) {NAME}")
# The keys, of either Soda, whose values are SQL.
QUERY = re.compile(r"(.*[ _])?query")
EXPRESSION = re.compile(r"(.*[ _])?expression|fail condition|filter|where")
# Under these, people choose the keys. Where a variable is used, its SQL is written out.
NO_SQL = ("warn", "fail", "attributes", "check_attributes", "variables")


@dataclass(frozen=True)
class ForSoda:
    file: SodaFile
    refused: dict[int, str] = field(default_factory=dict)  # checks that must not run, by place, and why


def redirected(periods: Periods) -> ForSoda:
    """Wherever the file names its own table, it names `periods.table`."""
    file, refused = periods.file, dict[int, str]()
    top, places = compose(file.text, file.name), count()
    assert isinstance(top, yaml.MappingNode)
    rewriter = _Rewriter(periods)
    lists = [
        value for holder, key in file.check_lists(top) for name, value in holder.value if name.value == key
    ]
    for checks in (one for one in lists if isinstance(one, yaml.SequenceNode)):
        items = []
        for item, place in zip(checks.value, places, strict=False):
            try:
                items.append(rewriter.check(item, periods.is_main(periods.checks[place])))
            except CannotRedirect as error:
                items.append(item)
                refused[place] = str(error)
        rewriter.done[id(checks)] = yaml.SequenceNode(checks.tag, items)
    try:
        return ForSoda(parse_file(as_text(rewriter.whole(top)), file.name), refused)
    except CannotRedirect as error:
        raise InputError(f"{file.name} has a filter or section that must be corrected. {error}") from None


class _Rewriter:
    """It makes new nodes, as checks may share the old ones through an alias."""

    def __init__(self, periods: Periods) -> None:
        self.periods, self.redirect = periods, periods.redirect
        self.done: dict[int, yaml.Node] = {}  # the lists of checks

    def whole(self, top: yaml.MappingNode) -> yaml.Node:
        pairs = []
        for key, value in top.value:
            if key.value.startswith("for each") and not self.periods.source.dialect.soda_knows_schema:
                raise CannotRedirect("`for each` looks only in the default schema")
            pairs.append((self._line(key, SECTION), self._node(value, key.value)))
        return yaml.MappingNode(top.tag, pairs)

    def check(self, item: yaml.Node, is_main: bool) -> yaml.Node:
        if not isinstance(item, yaml.MappingNode):
            return self._line(item, COMPARISON)
        pairs = [(self._line(key, COMPARISON), self._node(value, "", is_main)) for key, value in item.value]
        return yaml.MappingNode(item.tag, pairs)

    def _node(self, node: yaml.Node, key: str, is_main: bool = False) -> yaml.Node:
        if id(node) in self.done:
            return self.done[id(node)]
        if key in NO_SQL:
            return node
        if isinstance(node, yaml.MappingNode):
            pairs = [(name, self._node(value, name.value, is_main)) for name, value in node.value]
            return yaml.MappingNode(node.tag, pairs)
        if isinstance(node, yaml.SequenceNode):
            return yaml.SequenceNode(node.tag, [self._node(item, "", is_main) for item in node.value])
        if key.endswith("sql_file"):
            raise CannotRedirect("its SQL is in another file")
        if key == "dataset":
            return _changed(node, self._path(node.value))
        if not (QUERY.fullmatch(key) or EXPRESSION.fullmatch(key)):
            return node
        kind: Literal["query", "expression"] = "query" if QUERY.fullmatch(key) else "expression"
        text = self.periods.written_out(node.value)
        new = self.redirect.sql(text, kind if is_main else "fragment")
        return node if new == text else _changed(node, new)

    def _path(self, path: str) -> str:
        """Of the table that a contract's reference points to."""
        source, *parts = path.split("/")
        is_own = path == self.periods.file.dataset or self.redirect.is_own(parts)
        return "/".join((source, *self.periods.path)) if is_own else path

    def _line(self, node: yaml.Node, pattern: re.Pattern[str]) -> yaml.Node:
        """A line of SodaCL that names a table."""
        found = pattern.match(node.value) if isinstance(node, yaml.ScalarNode) else None
        if not found:
            return node
        parts = parts_of_name(self.periods.written_out(found["name"]))
        if not self.redirect.is_own(parts):
            return node
        table, dialect = self.periods.table, self.periods.source.dialect
        # Soda 3 takes the schema from the connection, on most engines.
        place = (table.catalog, table.schema) if len(parts) > 1 or not dialect.soda_knows_schema else ()
        names = [
            name if dialect.is_bare(name) and name.lower() not in SODACL_WORDS else dialect.quote(name)
            for name in filter(None, (*place, table.name))
        ]
        if parts[-1] == table.name and "${" not in found["name"]:
            names[-1] = re.findall(NAME_PART, found["name"])[-1]
        start, end = found.span("name")
        return _changed(node, node.value[:start] + ".".join(names) + node.value[end:])


def _changed(node: yaml.Node, text: str) -> yaml.Node:
    return node if text == node.value else yaml.ScalarNode(TEXT, text, style='"')
