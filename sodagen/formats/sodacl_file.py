"""SodaCL as a format."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import yaml

from sodagen.checks.base import Value
from sodagen.checks.check import Band, Check
from sodagen.checks.periods import Scope
from sodagen.common.yaml_text import compose, value_of
from sodagen.formats import sodacl
from sodagen.formats.amending import CheckText
from sodagen.formats.document import Document, Place, Spot
from sodagen.formats.file import SCHEMA_ID, Item, listed
from sodagen.formats.identity import stated_identity
from sodagen.formats.lock import Facts
from sodagen.formats.parsed import LINE, RULES, SECTION, ParsedCheck
from sodagen.formats.soda_file import VARIABLES, SodaFile
from sodagen.formats.soda_text import PERIOD_VARIABLE, Context, builtin, metric_sql, period_start, sql_block
from sodagen.formats.yaml_lines import as_key, comment, in_flow, indented, quoted, scalar, setting
from sodagen.sql.terms import Part, Raw, call, sql
from sodagen.table import Table

BACKTICKS = "Soda finds the table's columns only under its name without backticks."


def table_in(dataset: str) -> str:
    """The last part of `schema.table`, without its quotes."""
    name: str = re.findall(r'"(?:[^"]|"")*"|`[^`]*`|[^.]+', dataset)[-1]
    return name[1:-1].replace('""', '"') if name[0] in '"`' else name


def _is_filter(key: str) -> bool:
    return key.startswith("filter ")


class SodaClFile(SodaFile):
    version, title, period_start = 3, "SodaCL", Raw(f"${{{PERIOD_VARIABLE}}}")
    our_keys = frozenset(("name", "identity", "warn", "fail", "samples limit", *RULES))

    # Reading

    @classmethod
    def dataset_in(cls, content: Mapping[str, Any]) -> str | None:
        return next((header[1] for header in map(SECTION.fullmatch, content) if header), None)

    @property
    def table(self) -> str:
        return table_in(self.dataset)

    def _lists(self) -> Iterator[tuple[Place, list[ParsedCheck]]]:
        for key, items in self.content.items():
            if header := SECTION.fullmatch(key):
                yield (key,), [ParsedCheck.in_sodacl(item, header[1], header[2]) for item in listed(items)]

    @cached_property
    def _home(self) -> Place | None:
        """The section of our checks, which a person may have renamed."""
        places = Counter(self._spots[check.id][0] for check in self.checks() if check.locked)
        return places.most_common(1)[0][0] if places else None

    def _is_home(self, place: Place) -> bool:
        return place == self._home

    def _frame(self) -> Iterator[tuple[str, Place, Spot | None]]:
        yield from super()._frame()
        yield from (self._under_key(key, key, "where") for key in self.content if _is_filter(key))

    def _filters(self) -> list[str]:
        ours = (key for key in self.content if re.fullmatch(r"filter .* \[(period|rows)\]", key))
        return [str(self.content[key]) for key in ours]

    def column_types(self) -> dict[str, str]:
        schemas = [check for check in self.checks() if check.kind == "schema"]
        types = {name: str(type_) for check in schemas for name, type_ in check.types.items()}
        return {name: "" for check in schemas for name in check.columns} | types

    def filter_of(self, check: ParsedCheck) -> str:
        section = self.content.get(f"filter {check.dataset} [{check.section}]")
        return where if isinstance(section, dict) and isinstance(where := section.get("where"), str) else ""

    def is_about_our_table(self, check: ParsedCheck) -> bool:
        return table_in(check.dataset).casefold() == self.table.casefold()

    # Running

    def name_in_source(self) -> str:
        known = self.facts and self.facts.table.endswith(f".{self.table}") and "." not in self.dataset
        return self.facts.table if self.facts and known else self.dataset

    def obstacles(self, table: Table) -> Iterator[str]:
        yield from super().obstacles(table)
        keys = list(self.content)
        for key in filter(_is_filter, keys):
            if (section := key.replace("filter", "checks for", 1)) in keys[: keys.index(key)]:
                yield f"`{key}` must stand before `{section}`. Move it up"

    def check_lists(self, top: yaml.MappingNode) -> list[tuple[yaml.MappingNode, str]]:
        return [(top, key.value) for key, _ in top.value if SECTION.fullmatch(key.value)]

    # Printing

    def _scope(self, context: Context) -> Scope:
        return replace(context.scope, start=self.period_start, now=call("instant", Raw("'${NOW}'")))

    def _rows(self, context: Context) -> str:
        """The table, with the name of our filter if there is one."""
        scope, dataset = context.scope, sodacl.dataset_of(context)
        if not (scope.calendar or scope.where):
            return dataset
        name = "sodagen" if self.has_own_filter(context) else "period" if scope.calendar else "rows"
        return f"{dataset} [{name}]"

    def _section(self, context: Context) -> Place:
        return self._home or (f"checks for {self._rows(context)}",)

    def frame_items(self, context: Context, facts: Facts, types: Mapping[str, str]) -> Iterator[Item]:
        scope, dialect = self._scope(context), context.dialect
        if context.settings.wants("schema") and not scope.table.hidden:
            lines = sodacl.schema_check(types, context.settings.language)
            # To look a table's columns up, Soda takes off no other quotes than double ones.
            if dialect.soda_knows_schema and sodacl.dataset_of(context).startswith("`"):
                yield Item(SCHEMA_ID, (f"checks for {sodacl.unquoted(scope.table.name)}",), lines, BACKTICKS)
            else:
                yield Item(SCHEMA_ID, self._section(context), lines)
        if condition := scope.condition():
            # Soda does not put a filter in parentheses everywhere.
            key, where = (
                f"filter {self._rows(context)}",
                sql_block("where", sql("({0})", condition), dialect, 2),
            )
            yield Item(key, (key,), where, is_needed=not self._home)
        yield from self._fact_items(facts, context)
        if scope.calendar:
            start = self._variable(PERIOD_VARIABLE, period_start(context, "${CHECK_DATE}", "${NOW}"), context)
            yield Item(PERIOD_VARIABLE, VARIABLES, start, is_needed=True)

    def item(self, check: Check, context: Context) -> Item:
        """A rule takes a line or two. A monitor, whose limits people tune, has a line for each key."""
        own, inline = builtin(check, context.dialect), None if check.warn else check.fail
        metric = sodacl.builtin_metric(own, context.dialect) if own else check.id
        passing = sodacl.passing(inline, check.counts, bool(own)) if inline else ""
        head = f"- {as_key(f'{metric} {passing}'.strip())}:"
        is_rule = inline or not (check.warn and (check.warn.low or check.warn.high))
        keys = [[f"name: {in_flow(check.name) if is_rule else scalar(check.name)}"]]
        keys += [
            [f"{level}: when {sodacl.alarming(band)}"]
            for level, band in check.limits.by_level.items()
            if not inline
        ]
        variable: list[str] = []
        if own:
            keys += [list(setting(key, sodacl.escaped(rule), sodacl.MARGIN)) for key, rule in own.rules]
            columns = tuple(column.name for column in own.columns)
            printed = ParsedCheck(
                "", own.kind, columns, percent=own.percent, rules=dict(own.rules), limits={"fail": passing}
            )
            identity = stated_identity(check, printed, context.scope.table.name)
            keys += [[f"identity: {identity}"]] if identity else []
            # Soda would fetch failing rows, which may be personal.
            keys += [["samples limit: 0"]] if own.kind in ("missing", "invalid", "duplicate") else []
        else:
            kind, term = metric_sql(check.metric, self._scope(context))
            line, variable = self._sql(f"{check.id} {kind}", term, check.id, context, sodacl.MARGIN + 3)
            key, _, value = line.partition(": ")
            is_plain = value[0] not in "'\"" and (variable or re.search("[,:]", value))
            keys.append([f"{key}: {quoted(value)}" if is_rule and is_plain else line])
        lines = sodacl.in_braces(head, keys) if is_rule else [head, *indented(chain(*keys), 4)]
        return Item(
            check.id,
            self._section(context),
            list(lines),
            check.evidence,
            "".join(check.columns[:1]),
            variable,
        )

    def _variable(self, name: str, term: Part, context: Context) -> list[str]:
        return (
            [f"{name}: {scalar(term)}"]
            if isinstance(term, str)
            else sql_block(name, term, context.dialect, 2)
        )

    def _reference(self, name: str) -> str:
        return f"${{{name}}}"

    def _parsed(self, item: Item) -> ParsedCheck:
        lines, variable = (compose("\n".join(part), self.name) for part in (item.lines, item.sql))
        header = SECTION.fullmatch(str(item.place[0]))
        assert lines and header
        check = ParsedCheck.in_sodacl(value_of(lines, self.name)[0], header[1], header[2])
        return check.with_variables(value_of(variable, self.name) if variable else {})

    # Changing

    def _by_column(self, without: Collection[str] = ()) -> dict[str, Spot]:
        """The last of our checks for each column."""
        return {
            "".join(self.lock.checks[id_].columns[:1]): entry.spots[0]
            for id_, entry in self.entries.items()
            if self.lock and id_ in self.lock.checks and id_ not in without
            if entry.spots and self._spots[id_][0] == self._home
        }

    def _add_checks(self, edit: Document, items: Sequence[Item]) -> None:
        last, column = self._by_column(), ""
        # A filter must stand before its checks, and the file's first section says what its table is called.
        for item in sorted(items, key=lambda one: (not _is_filter(one.id), one.evidence == BACKTICKS)):
            if spot := last.get(item.column) if item.id != SCHEMA_ID and not _is_filter(item.id) else None:
                edit.add_after(spot, item.with_evidence(spot.indent))
                continue
            heading = ["", *comment(item.column)] if item.column not in (column, "") else []
            edit.add(item.place, [*heading, *item.with_evidence(2)])
            column = item.column

    def remove(self, edit: Document, ids: Collection[str]) -> None:
        """A column's heading goes with its last check."""
        super().remove(edit, ids)
        for column in self._by_column().keys() - self._by_column(without=ids).keys():
            edit.remove(self.document.find_comment(column))

    def tidied(self) -> Self:
        """Without a section, the file would not say what its table is called."""
        if self.dataset_in(self.content) is not None or not self.dataset:
            return self
        edit = self.document.for_editing()
        edit.add((), ["", f"{as_key(f'checks for {self.dataset}')}: []"])
        return self.changed(edit.text(), self.lock)

    def _set_limit(self, text: CheckText, check: ParsedCheck, level: str, band: Band) -> None:
        if text.entry(level) or check.kind == "failed rows":
            return text.set(level, f"when {sodacl.alarming(band)}")
        line = LINE.fullmatch(text.head.value.strip())
        assert line
        return text.replace(text.head, as_key(line.string[: line.start("threshold")] + sodacl.passing(band)))

    def _turn_into_sql(self, text: CheckText, check: ParsedCheck, kind: str) -> str:
        label = check.label if check.sql else re.sub(r"\W", "_", check.id)
        if not check.sql:
            line = LINE.fullmatch(text.head.value.strip())
            text.replace(text.head, f"{label} {(line and line['threshold']) or ''}".strip())
        return f"{label} {kind}"

    def _rule_value(self, value: Value) -> str:
        return quoted(value.replace("'", "''") if isinstance(value, str) else value)

    def set_types(
        self, edit: Document, types: Mapping[str, str], gone: Collection[str], context: Context
    ) -> None:
        for spot in self._spots[SCHEMA_ID][1]:
            text = CheckText(self.document.text_of(spot), spot.indent)
            for level in ("warn", "fail"):
                columns, typed = (text.entry(level, key) for key in (sodacl.COLUMNS, sodacl.TYPES))
                if not (first := columns or typed):
                    continue
                stated = {node.value: "" for node in columns[1].value} if columns else {}
                for name, type_ in typed[1].value if typed else ():
                    stated[name.value] = types.get(name.value, type_.value)
                kept = {name: type_ for name, type_ in stated.items() if name not in gone}
                lines = sodacl.expected_columns(kept, spot.indent + first[0].start_mark.column)
                text.set_lines((level, first[0].value), lines, (level, sodacl.TYPES) if columns else ())
            edit.replace(spot, text.lines)
