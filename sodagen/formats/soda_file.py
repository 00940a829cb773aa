"""What SodaCL and contracts have in common as files: Soda runs them."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import yaml

from sodagen.calibration.suite import Suite
from sodagen.checks.base import Metric, Value
from sodagen.checks.check import Band, Check
from sodagen.checks.custom_sql import CustomSql, SqlWithPeriod
from sodagen.common.yaml_text import value_of
from sodagen.formats.amending import CheckText
from sodagen.formats.document import Document, Place, Spot
from sodagen.formats.facts import TABLE_VARIABLE, as_variables, facts_in
from sodagen.formats.file import SCHEMA_ID, ChecksFile, FileEntry, Item
from sodagen.formats.identity import KnownIds, with_ids
from sodagen.formats.lock import Facts, Lock
from sodagen.formats.parsed import RULES, ParsedCheck
from sodagen.formats.reading import VARIABLE, metric_of
from sodagen.formats.repeats import subjects
from sodagen.formats.soda_text import PERIOD_VARIABLE, Context, builtin, metric_sql, sql_block, sql_variable
from sodagen.formats.yaml_lines import WIDTH, comment, in_flow, listing, quoted, scalar
from sodagen.sql.parsing import same_sql
from sodagen.sql.terms import Part, Raw, Term
from sodagen.table import Table

VARIABLES: Place = ("variables",)
SQL_HEADING = "# What the checks above refer to: their table, their period and their longer SQL."


@dataclass(frozen=True)
class SodaFile(ChecksFile):
    period_start: ClassVar[Raw]  # as SQL in the file refers to it
    our_keys: ClassVar[frozenset[str]]  # of a check
    has_parts: ClassVar[bool] = False

    text: str
    dataset: str
    name: str
    content: dict[str, Any]
    document: Document = field(compare=False)
    lock: Lock | None = None
    saved: Mapping[Path, str] = field(default_factory=dict)
    part: int = 0  # its place among a long contract's files

    @classmethod
    def blank(cls, name: str = "The checks", part: int = 0) -> Self:
        return cls("", "", name, {}, Document("", name), part=part)

    def changed(self, text: str, lock: Lock | None) -> Self:
        if text == self.text:
            same = replace(self, lock=lock)
            vars(same)["_listed"] = self._listed  # which no lock bears on
            return same
        document = Document(text, self.name)
        content = value_of(document.top, self.name) if document.top else {}
        dataset = self.dataset_in(content) or self.dataset
        return replace(self, text=text, dataset=dataset, content=content, document=document, lock=lock)

    @classmethod
    def shares(cls, suite: Suite, olds: Sequence["SodaFile"]) -> list[Suite]:
        """The checks of each part."""
        return [suite]

    # Reading

    @classmethod
    @abstractmethod
    def dataset_in(cls, content: Mapping[str, Any]) -> str | None:
        """None if the file is in another format."""

    @property
    @abstractmethod
    def table(self) -> str: ...

    @cached_property
    def variables(self) -> dict[str, str]:
        declared = self.content.get("variables")
        return {
            name: str(value.get("default", "") if isinstance(value, dict) else value)
            for name, value in (declared.items() if isinstance(declared, dict) else ())
        }

    @cached_property
    def facts(self) -> Facts | None:
        return facts_in(self.variables, self.lock, self.name)

    @property
    def has_lost_its_lock(self) -> bool:
        return not self.lock and not self.variables.keys().isdisjoint((TABLE_VARIABLE, PERIOD_VARIABLE))

    def checks(self) -> Iterator[ParsedCheck]:
        return iter(self._checks.values())

    @cached_property
    def _checks(self) -> dict[str, ParsedCheck]:
        is_generated = TABLE_VARIABLE in self.variables
        known = KnownIds(
            self.lock,
            is_generated,
            (bool(self.lock) or is_generated) and any(key.startswith("filter") for key in self.content),
        )
        found = [one for _, checks in self._listed for one in checks]
        checks = {check.id: check for check in with_ids(found, known)}
        for id_, locked in self.lock.checks.items() if self.lock else ():
            if id_ in checks and locked.digest == checks[id_].digest:
                checks[id_] = replace(checks[id_], locked=locked)
        return checks

    @abstractmethod
    def _lists(self) -> Iterator[tuple[Place, list[ParsedCheck]]]: ...

    @cached_property
    def _listed(self) -> list[tuple[Place, list[ParsedCheck]]]:
        return [(place, [one.with_variables(self.variables) for one in own]) for place, own in self._lists()]

    @cached_property
    def _spots(self) -> dict[str, tuple[Place, list[Spot]]]:
        found: list[tuple[Place, list[Spot]]] = []
        for place, checks in self._listed:
            spots = self.document.spots(place)
            found += [
                (place, spots[n : n + 1] if len(spots) == len(checks) else []) for n in range(len(checks))
            ]
        return dict(zip(self._checks, found, strict=True))

    @cached_property
    def _uses(self) -> Counter[str]:
        """Of each variable."""
        return Counter(found.strip("${ }").removeprefix("var.") for found in VARIABLE.findall(self.text))

    def _entries(self) -> Iterator[tuple[str, FileEntry]]:
        for id_, check in self._checks.items():
            place, spots = self._spots[id_]
            # A variable that other checks use too is not this one's to change.
            sql = (
                self.document.spot((*VARIABLES, check.variable)) if self._uses[check.variable] == 1 else None
            )
            own_keys = {f"{check.label} expression", f"{check.label} query"}
            has_extras = bool(
                check.keys - self.our_keys - own_keys
                or (check.variable and not sql)
                or not (id_ == SCHEMA_ID or self._is_home(place))
                or self._has_marks(id_, [*spots, *filter(None, [sql])], "#&")
            )
            if id_ != SCHEMA_ID:
                yield (
                    id_,
                    FileEntry(check.digest, place, spots, check.title, check.plain_limits, has_extras, sql),
                )

    def _is_home(self, place: Place) -> bool:
        """A check that a person has moved may see other rows there."""
        return True

    def _frame(self) -> Iterator[tuple[str, Place, Spot | None]]:
        if SCHEMA_ID in self._spots:
            place, spots = self._spots[SCHEMA_ID]
            yield SCHEMA_ID, place, next(iter(spots), None)
        for name in self.variables:
            if name.startswith("SODAGEN_") or name == "CHECK_DATE":
                yield self._under_key(name, *VARIABLES, name)

    @abstractmethod
    def filter_of(self, check: ParsedCheck) -> str:
        """The one that it shares with other checks."""

    @abstractmethod
    def _filters(self) -> list[str]: ...

    def has_own_filter(self, context: Context) -> bool:
        if self.lock:
            return self.lock.own_filter
        return not any(PERIOD_VARIABLE in text for text in self._filters()) and self._has_own_scope(context)

    def _has_own_scope(self, context: Context) -> bool:
        return bool(self._filters())

    def metric_of(self, id_: str, table: Table) -> Metric | None:
        """Of a check whose SQL a person wrote, it is that SQL."""
        check = self._checks[id_]
        if metric := super().metric_of(id_, table) or metric_of(check, table):
            return metric
        pieces = tuple((check.expression or check.query).split(self.period_start.text))
        if check.query or len(pieces) > 1:
            return SqlWithPeriod(pieces, bool(check.query))
        return CustomSql(check.expression) if check.expression else None

    def variable_of(self, id_: str) -> str:
        return self._checks[id_].variable

    def has_sql_of(self, id_: str, check: Check, context: Context) -> bool:
        own, scope = self._checks.get(id_), replace(context.scope, start=self.period_start)
        if not (own and own.sql):
            return False
        printed = context.dialect.print(metric_sql(check.metric, scope, bool(own.query))[1])
        return same_sql(printed, own.sql, context.dialect.name)

    # Running

    @abstractmethod
    def name_in_source(self) -> str: ...

    def obstacles(self, table: Table) -> Iterator[str]:
        """What would stop Soda, after an edit or a formatter, and the way out."""
        for id_, check in self._checks.items():
            if (name := sql_variable(table, id_)) in self._uses and name not in self.variables:
                yield f"“{check.title}” needs the variable {name}. Restore that, or delete the check"

    def located(self, *path: str) -> Self:
        """For the table at that place: its database if the engine has several, its schema and its name."""
        return self

    @abstractmethod
    def check_lists(self, top: yaml.MappingNode) -> list[tuple[yaml.MappingNode, str]]:
        """Each mapping that may have a list of checks, with the list's key."""

    # Printing

    @abstractmethod
    def _variable(self, name: str, term: Part, context: Context) -> list[str]: ...

    @abstractmethod
    def _reference(self, name: str) -> str:
        """To a variable."""

    @abstractmethod
    def _parsed(self, item: Item) -> ParsedCheck: ...

    def _sql(self, key: str, term: Term, id_: str, context: Context, margin: int) -> tuple[str, list[str]]:
        """A check's line for its SQL and, if that would be a long one, the variable that it refers to."""
        if (
            margin + len(line := f"{key}: {scalar(context.dialect.print(term))}") <= WIDTH
            and "${" not in line
        ):
            return line, []
        name = sql_variable(context.scope.table, id_)
        return f"{key}: {self._reference(name)}", self._variable(name, term, context)

    def _fact_items(self, facts: Facts, context: Context) -> Iterator[Item]:
        for name, text in as_variables(facts):
            yield Item(name, VARIABLES, self._variable(name, text, context), is_needed=name == TABLE_VARIABLE)

    def repeats(self, checks: Sequence[Check], others: Collection[str], context: Context) -> set[str]:
        def about(check: ParsedCheck) -> Iterator[object]:
            return subjects(check, bool(context.scope.calendar), context.dialect.name)

        own = (self._checks[id_] for id_ in others)
        taken = {subject for one in own if self.is_about_our_table(one) for subject in about(one)}
        printed = ((check.id, self._parsed(self.item(check, context))) for check in (checks if taken else ()))
        return {id_ for id_, one in printed if not taken.isdisjoint(about(one))}

    def is_about_our_table(self, check: ParsedCheck) -> bool:
        return True

    # Changing

    def add(self, edit: Document, items: Sequence[Item]) -> None:
        variables = [item.lines for item in items if item.place == VARIABLES] + [item.sql for item in items]
        self._add_checks(edit, [item for item in items if item.place != VARIABLES])
        if any(variables) and not self.document.node(VARIABLES):
            edit.add((), ["", SQL_HEADING], at_end=True)
        for lines in filter(None, variables):
            edit.add(VARIABLES, lines, at_end=True)

    def _add_checks(self, edit: Document, items: Sequence[Item]) -> None:
        super().add(edit, items)

    def remove(self, edit: Document, ids: Collection[str]) -> None:
        super().remove(edit, ids)
        gone = {*ids, *(self.variable_of(id_) for id_ in ids if id_ in self.entries)}
        if self.variables and gone.issuperset(self.variables):
            edit.remove(self.document.find_comment(SQL_HEADING.removeprefix("#")))

    def remove_leftovers(self, edit: Document, table: Table) -> None:
        """The SQL of a check that a person has deleted may hold values, which must be able to leave git."""
        deleted = self.lock.checks.keys() - self.entries.keys() if self.lock else ()
        for name in {sql_variable(table, id_) for id_ in deleted} - self._uses.keys():
            if spot := self.document.spot((*VARIABLES, name)):
                edit.replace(spot, [])

    def add_header(self, edit: Document, lines: Sequence[str]) -> None:
        """A person's file starts with their own words."""
        if not self.document.top:
            edit.add((), ["", *lines])

    def replace(self, edit: Document, item: Item) -> None:
        super().replace(edit, item)
        if (entry := self.entries.get(item.id)) and entry.sql:
            edit.replace(entry.sql, item.sql)
        elif item.sql:
            edit.add(VARIABLES, item.sql, at_end=True)

    def amend(self, edit: Document, old: Check, new: Check, context: Context) -> None:
        entry, parsed = self.entries[old.id], self._checks[old.id]
        if not entry.spots:
            raise self.refusal(old.id)
        text = CheckText(self.document.text_of(entry.spots[0]), entry.spots[0].indent)
        if new.name != old.name and text.entry("name"):
            text.set("name", in_flow(new.name) if text.is_flow else scalar(new.name))
        for level, band in new.limits.by_level.items():
            if band != parsed.band(level):
                self._set_limit(text, parsed, level, band)
        if new.metric != old.metric and not self._set_rules(text, old, new, context):
            self._amend_sql(edit, text, new, context)
        note = new.evidence.removeprefix(old.evidence).strip()
        edit.replace(entry.spots[0], [*comment(note, entry.spots[0].indent), *text.lines])

    def _set_rules(self, text: CheckText, old: Check, new: Check, context: Context) -> bool:
        """Not where the check inherits them, or Soda would misread a value."""
        before, now = (builtin(one, context.dialect) for one in (old, new))
        if self._checks[old.id].sql or not (before and now):
            return False
        rules = dict(before.rules)
        changed = {key: rule for key, rule in now.rules if rule != rules.get(key)}
        if not all(text.entry(self._rule_key(key)) for key in changed):
            return False
        for key, rule in changed.items():
            if isinstance(rule, tuple) and (found := text.entry(own := self._rule_key(key))):
                kept = list(map(text.source_of, found[1].value))
                values = (*kept, *map(self._rule_value, rule[len(kept) :]))
                text.set_lines([own], listing(own, values, margin=found[0].start_mark.column))
            else:
                text.set(self._rule_key(key), scalar(rule))
        return True

    def _amend_sql(self, edit: Document, text: CheckText, new: Check, context: Context) -> None:
        entry, parsed = self.entries[new.id], self._checks[new.id]
        kind, term = metric_sql(
            new.metric, replace(context.scope, start=self.period_start), bool(parsed.query)
        )
        key = self._turn_into_sql(text, parsed, kind)
        for own in (
            () if parsed.sql else ("samples limit", "function", "columns", "filter", "valid format", *RULES)
        ):
            text.delete(own)
            text.delete(own.replace(" ", "_"))
        if entry.sql:
            edit.replace(entry.sql, self._variable(parsed.variable, term, context))
        elif text.is_flow:
            text.set(key, quoted(context.dialect.print(term)))
        else:
            text.set(key, "''")
            text.set_lines([key], sql_block(key, term, context.dialect, entry.spots[0].indent + 4))

    @abstractmethod
    def _set_limit(self, text: CheckText, check: ParsedCheck, level: str, band: Band) -> None: ...

    @abstractmethod
    def _turn_into_sql(self, text: CheckText, check: ParsedCheck, kind: str) -> str:
        """Gives the key of its SQL."""

    def _rule_key(self, key: str) -> str:
        """For SodaCL's, such as `valid values`."""
        return key

    def _rule_value(self, value: Value) -> str:
        return quoted(value)
