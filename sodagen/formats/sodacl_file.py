"""SodaCL as a format."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import yaml

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Band
from sodagen.checks.metrics import Value
from sodagen.formats.amending import CheckText
from sodagen.formats.blocks import Block
from sodagen.formats.editing import Editor
from sodagen.formats.file import Printer, SodaFile, listed, set_sql_key
from sodagen.formats.parsed import LINE, SECTION, ParsedCheck
from sodagen.formats.soda_text import PERIOD_VARIABLE, listing, quoted
from sodagen.formats.sodacl import alarming, as_key, in_flow, passing, print_sodacl
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Raw, Term

COLUMNS, TYPES = "when required column missing", "when wrong column type"


def table_in(dataset: str) -> str:
    """The last part of `schema.table`, without its quotes."""
    name: str = re.findall(r'"(?:[^"]|"")*"|`[^`]*`|[^.]+', dataset)[-1]
    return name[1:-1].replace('""', '"') if name[0] in '"`' else name


class SodaClFile(SodaFile):
    version, title, period_start = 3, "SodaCL", Raw(f"${{{PERIOD_VARIABLE}}}")

    @classmethod
    def printers(cls, suite: Suite, olds: Sequence[SodaFile]) -> Iterator[tuple[Suite, Printer]]:
        yield (
            suite,
            partial(print_sodacl, filter_name="sodagen" if olds and olds[0].is_apart(suite) else None),
        )

    def _filters(self) -> list[str]:
        return [
            str(self.content[key])
            for key in self.content
            if re.fullmatch(r"filter .* \[(period|rows)\]", key)
        ]

    @classmethod
    def dataset_in(cls, content: Mapping[str, Any]) -> str | None:
        return next((header[1] for header in map(SECTION.fullmatch, content) if header), None)

    @property
    def table(self) -> str:
        return table_in(self.dataset)

    def _without_ids(self) -> Iterator[ParsedCheck]:
        for key, items in self.content.items():
            if header := SECTION.fullmatch(key):
                yield from (ParsedCheck.in_sodacl(item, header[1], header[2]) for item in listed(items))

    def column_types(self) -> dict[str, str]:
        schemas = [check for check in self.checks() if check.kind == "schema"]
        types = {name: str(type_) for check in schemas for name, type_ in check.types.items()}
        return {name: "" for check in schemas for name in check.columns} | types

    def filter_of(self, check: ParsedCheck) -> str:
        section = self.content.get(f"filter {check.dataset} [{check.section}]")
        return where if isinstance(section, dict) and isinstance(where := section.get("where"), str) else ""

    def name_in_source(self) -> str:
        known = self.state and self.state.table.endswith(f".{self.table}") and "." not in self.dataset
        return self.state.table if self.state and known else self.dataset

    def check_lists(self, top: yaml.MappingNode) -> list[tuple[yaml.MappingNode, str]]:
        return [(top, key.value) for key, _ in top.value if SECTION.fullmatch(key.value)]

    def set_limit(self, text: CheckText, check: ParsedCheck, level: str, band: Band) -> None:
        if text.entry(level) or check.kind == "failed rows":
            return text.set(level, f"when {alarming(band)}")
        line = LINE.fullmatch(text.head.value.strip())
        assert line
        return text.replace(text.head, as_key(line.string[: line.start("threshold")] + passing(band)))

    def set_sql(self, text: CheckText, check: ParsedCheck, kind: str, term: Term, dialect: Dialect) -> None:
        label = check.label if check.sql else re.sub(r"\W", "_", check.id)
        if not check.sql:
            line = LINE.fullmatch(text.head.value.strip())
            text.replace(text.head, f"{label} {(line and line['threshold']) or ''}".strip())
        set_sql_key(text, check, f"{label} {kind}", term, dialect)

    def rule_value(self, value: Value) -> str:
        return quoted(value.replace("'", "''") if isinstance(value, str) else value)

    def set_types(
        self, editor: Editor, schema: Block, types: Mapping[str, str], gone: Sequence[str]
    ) -> list[Block]:
        text = CheckText(schema, editor.newline)
        for level in ("warn", "fail"):
            if found := text.entry(level, COLUMNS):
                names = (in_flow(node.value) for node in found[1].value if node.value not in gone)
                text.set_lines(
                    (level, COLUMNS), listing(COLUMNS, names, "", margin=found[0].start_mark.column)
                )
            if found := text.entry(level, TYPES):
                stated = {name.value: types.get(name.value, type_.value) for name, type_ in found[1].value}
                pairs = (f"{in_flow(name)}: {in_flow(type_)}" for name, type_ in stated.items() if type_)
                text.set_lines((level, TYPES), listing(TYPES, pairs, "", "{}", found[0].start_mark.column))
        return []
