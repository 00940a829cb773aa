"""A data contract as a format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import yaml

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Band
from sodagen.common.yaml_text import compose
from sodagen.formats.amending import CheckText
from sodagen.formats.blocks import Block
from sodagen.formats.contract import passing, print_contract, split_contract
from sodagen.formats.editing import Editor
from sodagen.formats.file import Printer, SodaFile, listed, set_sql_key
from sodagen.formats.parsed import CONTRACT_SIGNS, ParsedCheck
from sodagen.formats.soda_text import PERIOD_VARIABLE, quoted
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Raw, Term


class ContractFile(SodaFile):
    version, title, period_start = 4, "a contract", Raw(f"${{var.{PERIOD_VARIABLE}}}")
    has_parts = True

    @classmethod
    def printers(cls, suite: Suite, olds: Sequence[SodaFile]) -> Iterator[tuple[Suite, Printer]]:
        known = [old.state.wrote if old.state else {one.label for one in old.checks()} for old in olds]
        shares = split_contract(suite, known)
        for part, share in enumerate(shares):
            apart = part < len(olds) and olds[part].is_apart(suite)
            built_ins = not (apart and "filter" in olds[part].content)
            yield (
                share,
                partial(print_contract, part=part, parts=len(shares), apart=apart, built_ins=built_ins),
            )

    def _filters(self) -> list[str]:
        return [str(self.content["filter"])] if "filter" in self.content else []

    def _has_own_scope(self, suite: Suite) -> bool:
        return bool(self._filters() or (suite.plan.scope.condition() and any(self.checks())))

    @classmethod
    def dataset_in(cls, content: Mapping[str, Any]) -> str | None:
        return dataset if isinstance(dataset := content.get("dataset"), str) else None

    @property
    def table(self) -> str:
        return self.dataset.split("/")[-1]

    def _columns(self) -> list[dict[str, Any]]:
        return [column for column in listed(self.content.get("columns")) if isinstance(column, dict)]

    def _without_ids(self) -> Iterator[ParsedCheck]:
        for column in (None, *self._columns()):
            items = listed((self.content if column is None else column).get("checks"))
            yield from (ParsedCheck.in_contract(item, self.dataset, column) for item in items)

    def column_types(self) -> dict[str, str]:
        return {str(column.get("name")): str(column.get("data_type", "")) for column in self._columns()}

    def filter_of(self, check: ParsedCheck) -> str:
        return shared if isinstance(shared := self.content.get("filter"), str) else ""

    def name_in_source(self) -> str:
        own, known = ".".join(self.dataset.split("/")[1:][-2:]), self.state and self.state.table
        if known and "." not in known:  # it was made from a file
            return self.table
        return known if known and known.endswith(f".{own}") else own

    def located(self, *path: str) -> Self:
        dataset = "/".join((self.dataset.split("/")[0], *path))
        top = compose(self.text, self.name)
        assert top
        old = next(value for key, value in top.value if key.value == "dataset")
        return replace(
            self,
            text=self.text[: old.start_mark.index] + quoted(dataset) + self.text[old.end_mark.index :],
            dataset=dataset,
        )

    def check_lists(self, top: yaml.MappingNode) -> list[tuple[yaml.MappingNode, str]]:
        columns = [node for key, value in top.value if key.value == "columns" for node in listed(value.value)]
        return [(holder, "checks") for holder in (top, *columns) if isinstance(holder, yaml.MappingNode)]

    def set_limit(self, text: CheckText, check: ParsedCheck, level: str, band: Band) -> None:
        for place in (("threshold",), ("threshold", "additional")):
            stated = text.entry(*place, "level")
            for key in (*CONTRACT_SIGNS, "must_be_between"):
                if (stated[1].value if stated else "fail") == level and text.entry(*place, key):
                    return text.set_lines((*place, key), [passing(band, counts=False)])
        return text.set("threshold", f"{{{passing(band, counts=False)}}}")

    def set_sql(self, text: CheckText, check: ParsedCheck, kind: str, term: Term, dialect: Dialect) -> None:
        if not check.sql:
            text.delete("threshold", "metric")
            text.replace(text.head, "metric")
            if not check.limits and (band := check.band("fail")):
                text.set("threshold", f"{{{passing(band, counts=True)}}}")
        set_sql_key(text, check, kind, term, dialect)

    def rule_key(self, key: str) -> str:
        return key.replace(" ", "_")

    def set_types(
        self, editor: Editor, schema: Block, types: Mapping[str, str], gone: Sequence[str]
    ) -> list[Block]:
        blocks = [
            block for block in editor.root.walk() if block.key == "data_type" and block.path[1] in types
        ]
        for block in blocks:
            if type_ := types[block.path[1]]:
                block.lines, block.value = [block.lines[0].replace(f" {block.value}", f" {type_}", 1)], type_
            else:
                editor.remove(block)
        editor.drop_empty_columns(gone)
        return [block for block in blocks if not types[block.path[1]]]
