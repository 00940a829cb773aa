"""A data contract, for Soda Core 4, as a format."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any, Self

import yaml

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Band, Check, Proposal
from sodagen.checks.periods import Scope
from sodagen.common.yaml_text import compose, value_of
from sodagen.formats.amending import CheckText
from sodagen.formats.document import Document, Named, Place, Spot
from sodagen.formats.file import SCHEMA_ID, Item, listed, type_id
from sodagen.formats.lock import Facts
from sodagen.formats.parsed import CONTRACT_SIGNS, ParsedCheck
from sodagen.formats.soda_file import VARIABLES, SodaFile
from sodagen.formats.soda_text import (
    PERIOD_VARIABLE,
    SCHEMA_NAME,
    Context,
    builtin,
    metric_sql,
    period_start,
    sql_block,
)
from sodagen.formats.yaml_lines import indented, quoted, scalar, setting
from sodagen.reports.wording import translated
from sodagen.sql.terms import Part, Raw, call, sql
from sodagen.table import vocabulary

MARGIN = 10  # of the keys of a column's check


class ContractFile(SodaFile):
    version, title, period_start = 4, "a contract", Raw(f"${{var.{PERIOD_VARIABLE}}}")
    has_parts = True
    our_keys = vocabulary(
        "name qualifier threshold filter expression query function columns "
        "valid_values valid_format valid_min valid_max missing_values"
    )

    @classmethod
    def shares(cls, suite: Suite, olds: Sequence[SodaFile]) -> list[Suite]:
        """Soda 4 computes a contract in one query, so one that is too long for the engine comes in parts.

        A check stays in the part that has had it.
        """
        known = [{*old.entries, *(old.lock.checks if old.lock else ())} for old in olds]
        size = suite.plan.dialect.most_checks or inf
        parts: list[list[Proposal]] = [[] for _ in known] or [[]]
        room = [size - len(ids) for ids in known] or [size]
        for check in suite.checks:
            if (home := next((n for n, ids in enumerate(known) if check.id in ids), None)) is None:
                if max(room) < 1:
                    parts, room = [*parts, []], [*room, size]
                home = next(n for n, left in enumerate(room) if left >= 1)
                room[home] -= 1
            parts[home].append(check)
        return [replace(suite, checks=tuple(part)) for part in parts]

    # Reading

    @classmethod
    def dataset_in(cls, content: Mapping[str, Any]) -> str | None:
        return dataset if isinstance(dataset := content.get("dataset"), str) else None

    @property
    def table(self) -> str:
        return self.dataset.split("/")[-1]

    def _columns(self) -> list[dict[str, Any]]:
        return [column for column in listed(self.content.get("columns")) if isinstance(column, dict)]

    def _lists(self) -> Iterator[tuple[Place, list[ParsedCheck]]]:
        for column in (None, *self._columns()):
            items = listed((self.content if column is None else column).get("checks"))
            place = _checks_of(str(column.get("name")) if column else None)
            yield place, [ParsedCheck.in_contract(item, self.dataset, column) for item in items]

    def _frame(self) -> Iterator[tuple[str, Place, Spot | None]]:
        yield from super()._frame()
        yield from (self._under_key(key, key) for key in ("dataset", "filter"))
        for name in self.column_types():
            yield self._under_key(type_id(name), "columns", Named(name), "data_type")

    def _filters(self) -> list[str]:
        return [str(self.content["filter"])] if "filter" in self.content else []

    def _has_own_scope(self, context: Context) -> bool:
        return bool(self._filters() or (context.scope.condition() and any(self.checks())))

    def column_types(self) -> dict[str, str]:
        return {str(column.get("name")): str(column.get("data_type", "")) for column in self._columns()}

    def filter_of(self, check: ParsedCheck) -> str:
        return shared if isinstance(shared := self.content.get("filter"), str) else ""

    # Running

    def name_in_source(self) -> str:
        own, known = ".".join(self.dataset.split("/")[1:][-2:]), self.facts and self.facts.table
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

    # Printing

    def _scope(self, context: Context) -> Scope:
        return replace(context.scope, start=self.period_start, now=call("instant", Raw("'${soda.NOW}'")))

    def frame_items(self, context: Context, facts: Facts, types: Mapping[str, str]) -> Iterator[Item]:
        scope, dialect, settings = self._scope(context), context.dialect, context.settings
        table = scope.table
        path = (table.database or table.catalog, table.schema or dialect.default_schema, table.name)
        dataset = "/".join(filter(None, (settings.data_source or dialect.name, *path)))
        yield Item("dataset", (), [f"dataset: {scalar(dataset)}"])
        if not self.part and settings.wants("schema"):
            name = f"name: {translated(SCHEMA_NAME, settings.language)}"
            keys = (name, "allow_extra_columns: true", "allow_other_column_order: true")
            yield Item(SCHEMA_ID, ("checks",), ["- schema:", *indented(keys, 4)])
        for name, type_ in () if self.part else types.items():
            # A column that stands on one line cannot take a type.
            if self.document.holder(place := ("columns", Named(name))):
                yield Item(type_id(name), place, [f"data_type: {type_}"] if type_ else [])
        if (condition := scope.condition()) and not self.has_own_filter(context):
            yield Item("filter", (), sql_block("filter", sql("({0})", condition), dialect, 0))
        yield from self._fact_items(facts, context)
        if scope.calendar:
            start = period_start(context, "${var.CHECK_DATE}", "${soda.NOW}")
            for name, value in (("CHECK_DATE", ""), (PERIOD_VARIABLE, start)):
                yield Item(name, VARIABLES, self._variable(name, value, context), is_needed=True)

    def item(self, check: Check, context: Context) -> Item:
        """Beside a person's checks that see other rows, each of ours names its own."""
        scope, dialect, apart = self._scope(context), context.dialect, self.has_own_filter(context)
        # Under a person's filter, even a built-in check would not see them all.
        own = None if apart and self._filters() else builtin(check, dialect)
        names = [column.name for column in own.columns] if own else check.columns[:1]
        under = (
            scope.table.column(names[0]).stored.name
            if len(names) == 1 and scope.table.has(names[0])
            else None
        )
        under = None if under in dialect.pseudo_columns else under
        percent = bool(own and own.percent)
        keys, variable = [f"name: {scalar(check.name)}", *_threshold(check, percent)], list[str]()
        if own and apart and (condition := scope.condition()):
            keys += sql_block("filter", sql("({0})", condition), dialect, MARGIN)
        if not own:
            # Soda 4 ignores a check's own filter on an expression, and computes it on a subquery.
            as_query = apart or dialect.needs_table(check.metric)
            line, variable = self._sql(*metric_sql(check.metric, scope, as_query), check.id, context, MARGIN)
            keys.append(line)
        elif own.kind == "avg":
            keys.append("function: avg")
        elif len(own.columns) > 1:
            keys += setting("columns", tuple(names), MARGIN)
        for key, rule in own.rules if own else ():
            if key == "valid regex":
                keys.append(f"valid_format: {{name: {check.topic or 'format'}, regex: {quoted(str(rule))}}}")
            else:
                keys += setting(self._rule_key(key), rule, MARGIN)
        head = f"- {'metric' if not own else 'aggregate' if own.kind == 'avg' else own.kind}:"
        lines = [head, *indented([*keys, f"qualifier: {check.id}"], 4)]
        return Item(check.id, _checks_of(under), lines, check.evidence, under or "", variable)

    def _variable(self, name: str, term: Part, context: Context) -> list[str]:
        if isinstance(term, str):
            return [f"{name}: {{default: {quoted(term)}}}"]
        return [f"{name}:", *indented(sql_block("default", term, context.dialect, 4), 2)]

    def _reference(self, name: str) -> str:
        return f"${{var.{name}}}"

    def _parsed(self, item: Item) -> ParsedCheck:
        lines, variable = (compose("\n".join(part), self.name) for part in (item.lines, item.sql))
        assert lines
        column = {"name": item.column} if item.column else None
        check = ParsedCheck.in_contract(value_of(lines, self.name)[0], self.dataset, column)
        declared = value_of(variable, self.name) if variable else {}
        return check.with_variables({name: value["default"] for name, value in declared.items()})

    # Changing

    def _add_checks(self, edit: Document, items: Sequence[Item]) -> None:
        super()._add_checks(edit, [item for item in items if item.id != "filter"])
        for item in (one for one in items if one.id == "filter"):
            edit.add((), ["", *item.lines], at_end=True)

    def remove(self, edit: Document, ids: Collection[str]) -> None:
        """A column goes with its type, unless it has checks or other keys."""
        typed = [name for name in self.column_types() if type_id(name) in ids]
        self._retype(edit, dict.fromkeys(typed, ""), gone=typed)
        super().remove(edit, set(ids).difference(map(type_id, typed)))

    def tidied(self) -> Self:
        """Soda needs the key."""
        if "columns" in self.content:
            return self
        edit = self.document.for_editing()
        edit.add((), ["", "columns: []"])
        return self.changed(edit.text(), self.lock)

    def _set_limit(self, text: CheckText, check: ParsedCheck, level: str, band: Band) -> None:
        for place in (("threshold",), ("threshold", "additional")):
            stated = text.entry(*place, "level")
            for key in (*CONTRACT_SIGNS, "must_be_between"):
                if (stated[1].value if stated else "fail") == level and text.entry(*place, key):
                    return text.set_lines((*place, key), [_passing(band, counts=False)])
        return text.set("threshold", f"{{{_passing(band, counts=False)}}}")

    def _turn_into_sql(self, text: CheckText, check: ParsedCheck, kind: str) -> str:
        if not check.sql:
            text.delete("threshold", "metric")
            text.replace(text.head, "metric")
            if not check.limits and (band := check.band("fail")):
                text.set("threshold", f"{{{_passing(band, counts=True)}}}")
        return kind

    def _rule_key(self, key: str) -> str:
        return key.replace(" ", "_")

    def set_types(
        self, edit: Document, types: Mapping[str, str], gone: Collection[str], context: Context
    ) -> None:
        self._retype(edit, {**types, **dict.fromkeys(gone, "")}, gone)

    def _retype(self, edit: Document, types: Mapping[str, str], gone: Collection[str]) -> None:
        spots = dict(zip(self.column_types(), self.document.spots(("columns",)), strict=False))
        for column in self._columns():
            name = str(column.get("name"))
            if name in gone and name in spots and column.keys() <= {"name", "data_type"}:
                edit.replace(spots[name], [])
            elif name in types and (entry := self.frame.get(type_id(name))):
                edit.replace(entry.spots[0], [f"data_type: {types[name]}"] if types[name] else [])


def _checks_of(column: str | None) -> Place:
    return ("columns", Named(column), "checks") if column else ("checks",)


def _threshold(check: Check, percent: bool) -> list[str]:
    keys = ["metric: percent"] if percent else []
    if check.fail:
        keys.append(_passing(check.fail, check.counts))
    if check.warn:
        warning = ["level: warn", _passing(check.warn, check.counts)]
        keys += [f"additional: {{{', '.join(warning)}}}"] if check.fail else warning
    line = f"threshold: {{{', '.join(keys)}}}"
    return ["threshold:", *indented(keys, 2)] if check.warn and check.fail else [line]


def _passing(band: Band, counts: bool) -> str:
    low, high = band.printed_ends
    if low is None:
        return "must_be: 0" if band.high == 0 and counts else f"must_be_less_than_or_equal: {high}"
    if low == high != "0":
        return f"must_be: {low}"
    if high is None:
        return f"must_be_greater_than_or_equal: {low}"
    return f"must_be_between: {{greater_than_or_equal: {low}, less_than_or_equal: {high}}}"
