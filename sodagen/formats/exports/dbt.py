"""dbt tests, in the properties file of a model or source."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from sodagen.calibration.suite import Suite
from sodagen.catalogs.dbt import unquoted
from sodagen.catalogs.dbt_project import Project, Relation
from sodagen.checks.check import DECLARED, Band, Proposal
from sodagen.checks.comparisons import Query
from sodagen.checks.metrics import Counting, Duplicates, Invalid, Missing, Rows
from sodagen.checks.outside import Orphans
from sodagen.checks.periods import Scope
from sodagen.errors import InputError
from sodagen.formats.exports.document import Named, Place, indented
from sodagen.formats.exports.export import Export, Inexpressible
from sodagen.formats.exports.notes import Item, key_for, key_within
from sodagen.formats.identity import SCHEMA_ID
from sodagen.formats.soda_text import (
    CLOCK,
    SCHEMA_NAME,
    WIDTH,
    builtin,
    listing,
    metric_sql,
    period_start,
    quoted,
    scalar,
)
from sodagen.formats.state import State
from sodagen.reports.wording import translated
from sodagen.settings.dbt_manifest import OUR_TAG
from sodagen.settings.model import Settings
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Part, Raw, with_tables
from sodagen.table import NUMBERS, Table

START, CHECK_DATE, BRACE = "${start}", "${check_date}", "{{ '{' }}"
TYPED_ALIKE = ("duckdb", "postgres")  # on which dbt and Soda spell types in the same way
COUNTS = ("rows", "members", "keys", "periods", "columns")
MARGIN = 16  # by which an argument's SQL is indented


def as_text(text: str) -> str:
    """dbt renders each value as a template, and takes one like `var(x)` for a call."""
    escaped = re.sub(r"\{(?=[{%#])", BRACE, text)
    return "{{ '' }}" + escaped if re.match(r"\s*(env_var|ref|var|source|doc)\s*\(", text) else escaped


def _reference(relation: Relation) -> str:
    return f"source({relation.source!r}, {relation.name!r})" if relation.source else f"ref({relation.name!r})"


class DbtTests(Export):
    title = "dbt"

    def __init__(self, into: Path | None, table: Table, settings: Settings) -> None:
        self._project = Project(settings)
        self._relation_of = cache(self._project.relation_of)
        self._relation = relation = self._relation_of(table) or self._new_source(table)
        name = f"source_{relation.source}_{relation.name}" if relation.source else relation.name
        self.read(relation.file)
        within = (Named(relation.source), "tables") if relation.source else ()
        self._place: Place = (relation.kind, *within, Named(relation.name))
        self.key = key_within(self.document, self._place) or key_for(name)
        if len(relation.properties.get("versions") or ()) > 1:
            raise InputError(
                f"The versions of {relation} would share its tests. Check one with `sodagen suite`."
            )
        self._entries = {
            unquoted(name).casefold(): name for name in self.document.names_in((*self._place, "columns"))
        }
        try:
            self._theirs, self._made = set(self._tests_of_people()), set[str]()
        except (TypeError, AttributeError):
            raise InputError(
                f"The tests of {relation} in {relation.file} are not as dbt needs them. Run `dbt parse`."
            ) from None

    def vet(self, given: str, table: Table) -> None:
        relation = self._relation
        if (
            "." in given
            and table.schema
            and not relation.source
            and relation.schema.casefold() not in ("", table.schema.casefold())
        ):
            raise InputError(
                f"dbt's manifest has {relation} in {relation.schema}, not in {table.schema}. "
                f"If {table} is that model, "
                "give its bare name, or run `dbt parse` for its target. If not, add it as a source."
            )

    def ids_taken(self) -> set[str]:
        names = (str(keys.get("name")) for _, _, keys in self._tests())
        anchors = {f"period_{own}" for own in re.findall(rf"&{self.key}_(start|rows)\b", self.text)}
        return anchors | {
            name.removeprefix(f"{self.key}__") for name in names if name.startswith(f"{self.key}__")
        }

    def _new_source(self, table: Table) -> Relation:
        if not table.schema:
            raise InputError(
                f"{self._project.folder} has no model, seed or source called {table.name}. Add one, "
                "or give --dataset its name."
            )
        file = self._project.folders("model-paths", "models")[0] / "sodagen_sources.yml"
        if re.search(r"\{[{%#]|['\"\\]", str(table)):
            raise InputError(
                f"dbt cannot take {table} as the name of a source. Add one with an `identifier`."
            )
        return Relation("sources", table.name, file, table.schema)

    def _tests(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Each one's column, kind and keys."""
        properties = self._relation.properties
        for holder in (properties, *(properties.get("columns") or ())):
            for test in holder.get("data_tests") or holder.get("tests") or ():
                kind, keys = next(iter(test.items()), ("", None)) if isinstance(test, dict) else (test, None)
                if isinstance(test, dict) and "test_name" in test:
                    keys = test
                keys = keys if isinstance(keys, dict) else {}
                keys = keys | (keys.get("arguments") or {}) | (keys.get("config") or {})
                column = keys.get("column_name", "") if holder is properties else holder.get("name")
                yield unquoted(str(column)).casefold(), str(keys.get("test_name", kind)), keys

    def _tests_of_people(self) -> Iterator[tuple[str, frozenset[str]]]:
        for column, kind, keys in self._tests():
            # One with `where` speaks of some rows only.
            if (
                not keys.get("where")
                and OUR_TAG not in (keys.get("tags") or ())
                and keys.get("enabled", True)
            ):
                together = (str(name).casefold() for name in keys.get("combination_of_columns") or [column])
                yield kind.rpartition(".")[2], frozenset(together)

    def repeats(self, check: Proposal) -> bool:
        match check.metric:
            case Missing(stand_ins=stand_ins) if stand_ins:
                return False  # not_null does not see those
            case Missing():
                kinds = ["not_null"]
            case Duplicates():
                kinds = ["unique", "unique_combination_of_columns"]
            case Invalid(allowed=allowed) if allowed:
                kinds = ["accepted_values"]
            case Orphans():
                kinds = ["relationships"]
            case _:
                kinds = []
        columns = frozenset(name.casefold() for name in check.columns)
        return check.topic.startswith(DECLARED) or any((kind, columns) in self._theirs for kind in kinds)

    def column_types(self) -> dict[str, str]:
        ours = (keys for _, kind, keys in self._tests() if kind == "sodagen_columns")
        pairs = (
            pair for keys in ours for pair in keys.get("columns") or () if isinstance(pair, list) and pair
        )
        return {self.as_read(str(pair[0])): str(pair[-1]) for pair in pairs}

    def as_read(self, description: str) -> str:
        return description.replace(BRACE, "{").removeprefix("{{ '' }}")

    def further_files(self) -> dict[Path, str]:
        path = self._project.folders("test-paths", "tests")[0] / "generic" / "sodagen.sql"
        return {path: files(__package__).joinpath("generic_tests.sql").read_text("utf-8")}

    def gaps(self, suite: Suite) -> dict[str, str]:
        typed = suite.plan.dialect.name in TYPED_ALIKE or not suite.settings.wants("schema")
        return {} if typed else {"The columns' types": "On this engine, only their names are tested"}

    def frame(self, suite: Suite, state: State, types: Mapping[str, str], fresh: set[str]) -> Iterator[Item]:
        scope = suite.plan.scope
        start = period_start(suite, CHECK_DATE, None) if scope.calendar else None
        shared = {"start": start, "rows": replace(scope, start=start or scope.start).condition()}
        for id_, term in shared.items():
            if term:
                lines = (f"- &{self.key}_{id_} |-", *indented(self._sql(term, suite), 2))
                yield Item(f"period_{id_}", f"The period's {id_}", ("anchors",), lines)
        if suite.settings.wants("schema") and types:
            typed = suite.plan.dialect.name in TYPED_ALIKE
            pairs = (scalar((as_text(name), type_ if typed else "")) for name, type_ in types.items())
            arguments = list(listing("columns", pairs, "", margin=MARGIN))
            name = translated(SCHEMA_NAME, suite.settings.language)
            lines = self._test("sodagen_columns", SCHEMA_ID, name, arguments, {"severity": "error"})
            yield Item(SCHEMA_ID, name, self._list_in(self._place), lines)

    def add(self, item: Item) -> None:
        document = self.document
        # An anchor must stand before its aliases.
        anchors, tests = document.node(("anchors",)), document.node(self._place[:1])
        if anchors and tests and anchors.start_mark.line > tests.start_mark.line:
            raise InputError(f"Move `anchors` to the top of {self.path}, so that the tests can use them.")
        if item.place == ("anchors",) and not anchors:
            keys = (n for n, line in enumerate(document.lines) if re.match(r"(?!version\b)[\w'\"]", line))
            if (first := next(keys, None)) is not None:
                while first and document.lines[first - 1].startswith("#"):
                    first -= 1
                key = [] if "anchors" in self._made else ["anchors:"]
                self._made.add("anchors")
                return document.insert(first, [*key, *indented(item.noted(self.key), 2)])
        column = item.place[-2] if "columns" in item.place[-3:-2] else None
        if isinstance(column, Named) and column.name in self._made:
            self._made.remove(column.name)
            document.add(item.place[:-1], ["quote: true"])
        return super().add(item)

    def _list_in(self, entry: Place) -> Place:
        """dbt refuses an entry with both keys."""
        return (*entry, "tests" if self.document.node((*entry, "tests")) else "data_tests")

    def item(self, check: Proposal, suite: Suite) -> Item:
        scope = replace(suite.plan.scope, start=Raw(START), now=CLOCK)
        dialect, table = suite.plan.dialect, scope.table
        name = (
            table.column(check.columns[0]).stored.name
            if check.columns and table.has(check.columns[0])
            else ""
        )
        entry: Place = (*self._place, "columns", Named(self._entries.get(name.casefold(), name)))
        in_column = bool(re.fullmatch(r"[\w -]+", name) and self.document.holder(self._list_in(entry)))
        if in_column and not dialect.is_bare(name) and not self.document.node(entry):
            self._made.add(name)
        own = self._own_test(check, suite, scope) if dialect.is_bare(name) or in_column else None
        is_quoted = (
            not self.document.node(entry) or self.document.text_at((*entry, "quote")).lower() == "true"
        )
        if own and (dialect.is_bare(name) or is_quoted):
            kind, arguments, config = own
            arguments = arguments if in_column else [f"column_name: {scalar(name)}", *arguments]
            config |= _limits(check, whole=True) | (
                {"where": f"*{self.key}_rows"} if scope.condition() else {}
            )
        else:
            kind, arguments, config = self._generic_test(check, suite, scope)
        lines = self._test(kind, check.id, check.name, arguments, config)
        return Item(check.id, check.name, self._list_in(entry if in_column else self._place), lines)

    def _test(
        self, kind: str, id_: str, name: str, arguments: Sequence[str], config: Mapping[str, str]
    ) -> tuple[str, ...]:
        keys = [f"name: {self.key}__{id_}", f"description: {scalar(as_text(name))}"]
        keys += ["arguments:", *indented(arguments, 2)] if arguments else []
        pairs = (f"{key}: {value}" for key, value in {**config, "tags": f"[{OUR_TAG}]"}.items())
        return (f"- {kind}:", *indented([*keys, *listing("config", pairs, "", "{}", MARGIN)], 4))

    def _own_test(
        self, check: Proposal, suite: Suite, scope: Scope
    ) -> tuple[str, list[str], dict[str, str]] | None:
        """One that comes with dbt and counts the very same rows. They paste names and values into SQL."""
        dialect, rows = suite.plan.dialect, scope.condition()
        is_odd = rows and re.search(r"\\|\{[{%#]", dialect.print(rows))  # dbt reads a `where` twice
        if is_odd or any(band and band.low is not None for band in (check.warn, check.fail)):
            return None
        if isinstance(check.metric, Orphans) and not check.metric.percent:
            return self._relationship(check.metric, dialect)
        if not (own := builtin(check, dialect)) or own.percent or len(own.columns) != 1:
            return None
        if own.kind == "duplicate" or (own.kind == "missing" and not own.rules):
            return "unique" if own.kind == "duplicate" else "not_null", [], {}
        metric = check.metric
        if not isinstance(metric, Invalid) or metric != Invalid(
            metric.value, metric.allowed, stand_ins=metric.stand_ins
        ):
            return None
        values = (*metric.allowed, *metric.stand_ins)
        if any(isinstance(value, str) and ("'" in value or as_text(value) != value) for value in values):
            return None
        arguments = list(listing("values", map(quoted, values), "", margin=MARGIN))
        arguments += [] if isinstance(values[0], str) else ["quote: false"]
        return "accepted_values", arguments, {"fail_calc": quoted("coalesce(sum(n_records), 0)")}

    def _relationship(
        self, metric: Orphans, dialect: Dialect
    ) -> tuple[str, list[str], dict[str, str]] | None:
        """Among texts, ours lets a blank one off."""
        (column, *more), key = metric.orphaned.columns, metric.orphaned.keys.columns[0]
        alike = not more and column == column.stored and column.type in NUMBERS and key.type in NUMBERS
        is_bare = dialect.is_bare(key.name) and not dialect.needs_table((column, key))
        if alike and is_bare and (other := self._relation_of(metric.orphaned.keys)):
            return "relationships", [f"to: {scalar(_reference(other))}", f"field: {scalar(key.name)}"], {}
        return None

    def _generic_test(
        self, check: Proposal, suite: Suite, scope: Scope
    ) -> tuple[str, list[str], dict[str, str]]:
        kind, term = metric_sql(check.metric, scope)
        lines = self._sql(term, suite)
        arguments = [f"{kind}: |-", *indented(lines, 2)]
        arguments += [f"rows: *{self.key}_rows"] if kind == "expression" and scope.condition() else []
        arguments += [f"start: *{self.key}_start"] if any(START in line for line in lines) else []
        whole = isinstance(check.metric, Counting | Duplicates | Rows | Query) and check.metric.unit in COUNTS
        config = ({"fail_calc": "max(value)"} if whole else {}) | _limits(check, whole)
        return "sodagen_query" if kind == "query" else "sodagen_metric", arguments, config

    def _sql(self, term: Part, suite: Suite) -> list[str]:
        """Tables go by `ref` and `source`, so that the tests follow dbt's target."""
        templates, own = {CHECK_DATE: '{{ var("check_date", "") }}'}, suite.plan.scope.table

        def named(table: Table) -> Part:
            if not (relation := self._relation if str(table) == str(own) else self._relation_of(table)):
                if not table.schema:
                    raise Inexpressible(f"The project has no model, seed or source called {table}")
                return table
            templates[mark := f"${{{relation}}}"] = f"{{{{ {_reference(relation)} }}}}"
            return Raw(f"{mark} FINAL" if table.merged_on_read else mark)

        text = as_text("\n".join(suite.plan.dialect.lines(with_tables(term, named), WIDTH - MARGIN)))
        for mark, template in templates.items():
            text = text.replace(mark, template)
        return text.split("\n")


def _limits(check: Proposal, whole: bool) -> dict[str, str]:
    """dbt compares a whole number. For any other value, that is the count of rows: one, or none."""

    def condition(band: Band) -> str:
        low, high = band.printed_ends
        if whole:
            return quoted(
                f"not between {low} and {high}" if low and high else f"< {low}" if low else f"> {high}"
            )
        within = f"between {low} and {high}" if low and high else f">= {low}" if low else f"<= {high}"
        return quoted(f"> count(case when value {within} then 1 end)")

    limits = {"severity": "error" if check.fail else "warn"}
    # Unless it is told otherwise, dbt warns above zero.
    if (warn := check.warn or check.fail) and (check.warn or warn != Band(high=0) or not whole):
        limits["warn_if"] = condition(warn)
    return limits | ({"error_if": condition(check.fail)} if check.fail else {})
