"""dbt tests, in the properties file of a model or source."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from sodagen.catalogs.dbt import unquoted
from sodagen.catalogs.dbt_project import Project, Relation
from sodagen.checks.check import DECLARED, Check
from sodagen.checks.other_tables import Orphans
from sodagen.checks.periods import Scope
from sodagen.common.yaml_text import value_of
from sodagen.errors import InputError
from sodagen.formats import older
from sodagen.formats.document import Document, Named, Place, Spot
from sodagen.formats.exports.dbt_limits import LIMIT_KEYS, as_config, limits_in
from sodagen.formats.exports.export import Export, key_for
from sodagen.formats.file import SCHEMA_ID, FileEntry, Inexpressible, Item, digest_of, listed
from sodagen.formats.lock import ENDING, Facts, Lock, lock_text
from sodagen.formats.soda_text import CLOCK, SCHEMA_NAME, Context, builtin, metric_sql, period_start
from sodagen.formats.yaml_lines import WIDTH, indented, listing, quoted, scalar
from sodagen.reports.wording import translated
from sodagen.settings.dbt_manifest import OUR_TAG
from sodagen.settings.model import Settings
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Part, Raw, with_tables
from sodagen.table import NUMBERS, Table

ANCHORS: Place = ("anchors",)
START, CHECK_DATE, BRACE = "${start}", "${check_date}", "{{ '{' }}"
TYPED_ALIKE = ("duckdb", "postgres")  # on which dbt and Soda spell types in the same way
# By Soda's check that says the same.
SAME_TESTS = {
    "missing": ("not_null",),
    "duplicate": ("unique", "unique_combination_of_columns"),
    "invalid": ("accepted_values",),
    "reference": ("relationships",),
}
MARGIN = 16  # by which an argument's SQL is indented


def as_text(text: str) -> str:
    """dbt renders each value as a template, and takes one like `var(x)` for a call."""
    escaped = re.sub(r"\{(?=[{%#])", BRACE, text)
    return "{{ '' }}" + escaped if re.match(r"\s*(env_var|ref|var|source|doc)\s*\(", text) else escaped


def _as_read(text: str) -> str:
    return text.replace(BRACE, "{").removeprefix("{{ '' }}")


def _reference(relation: Relation) -> str:
    return f"source({relation.source!r}, {relation.name!r})" if relation.source else f"ref({relation.name!r})"


class DbtTests(Export):
    title = "dbt"

    def __init__(self, into: Path | None, table: Table, settings: Settings) -> None:
        self._project = Project(settings)
        self._relation_of = cache(self._project.relation_of)
        self._relation = relation = self._relation_of(table) or self._new_source(table)
        name = f"source_{relation.source}_{relation.name}" if relation.source else relation.name
        self._read(relation.file)
        within = (Named(relation.source), "tables") if relation.source else ()
        self._place: Place = (relation.kind, *within, Named(relation.name))
        if len(relation.properties.get("versions") or ()) > 1:
            raise InputError(
                f"The versions of {relation} would share its tests. Check one with `sodagen suite`."
            )
        self._spellings = {
            unquoted(name).casefold(): name for name in self.document.names_in((*self._place, "columns"))
        }
        try:
            self._theirs = set(self._tests_of_people())
        except (TypeError, AttributeError):
            raise InputError(
                f"The tests of {relation} in {relation.file} are not as dbt needs them. Run `dbt parse`."
            ) from None
        self._find_lock(key_for(name))

    def _find_lock(self, usual: str) -> None:
        """A table keeps its key when it is renamed, and its lock when it is moved to another file."""
        names = [str(keys.get("name")) for _, _, keys, _ in self._tests_in_file()]

        def has_tests(key: str) -> bool:
            return any(name.startswith(f"{key}__") for name in names)

        beside = self._relation.file.parent
        others = () if has_tests(usual) else self.locks_of(self._relation.file, self.document)
        self.key = max(filter(has_tests, others), key=len, default=usual)
        path = beside / f"{self.key}{ENDING}"
        if has_tests(self.key) and not path.exists():
            folders = (
                *self._project.folders("model-paths", "models"),
                *self._project.folders("seed-paths", "seeds"),
            )
            path = next((found for folder in folders for found in sorted(folder.rglob(path.name))), path)
        self._read_lock(path)

    @classmethod
    def locks_of(cls, path: Path, document: Document) -> dict[str, Lock]:
        beside = {one.name.removesuffix(ENDING): one for one in sorted(path.parent.glob(f"*{ENDING}"))}
        text = "".join(document.lines)
        used = {key: one for key, one in beside.items() if re.search(rf"\bname: {re.escape(key)}__", text)}
        return {key: Lock.parse(lock_text(one), str(one)) for key, one in used.items()} | older.locks_in(
            document
        )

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

    def _tests_in_file(self) -> Iterator[tuple[Place, str, dict[str, Any], list[Spot]]]:
        """Each one's list, kind, keys and lines."""
        columns = self.document.names_in((*self._place, "columns"))
        for holder in (self._place, *((*self._place, "columns", Named(name)) for name in columns)):
            node, spots = self.document.node(place := self._list_in(holder)), self.document.spots(place)
            for number, test in enumerate(listed(node and value_of(node, self.name))):
                for kind, keys in list(test.items())[:1] if isinstance(test, dict) else ():
                    yield from (
                        [(place, kind, keys, spots[number : number + 1])] if isinstance(keys, dict) else []
                    )

    def _our_tests(self) -> Iterator[tuple[str, Place, str, dict[str, Any], list[Spot]]]:
        """With each one's id in front."""
        for place, kind, keys, spots in self._tests_in_file():
            if (name := str(keys.get("name"))).startswith(f"{self.key}__"):
                yield self._id_of(name.removeprefix(f"{self.key}__")), place, kind, keys, spots

    def _entries(self) -> Iterator[tuple[str, FileEntry]]:
        for id_, place, kind, keys, spots in self._our_tests():
            config = keys["config"] if isinstance(keys.get("config"), dict) else {}
            rest = {key: keys[key] for key in keys.keys() - {"name", "description", "config"}}
            settings = {key: config[key] for key in config.keys() - LIMIT_KEYS}
            digest = digest_of([kind, str(place[len(self._place) : -1]), rest, settings])
            limits = limits_in(
                config, whole=kind not in ("sodagen_query", "sodagen_metric") or "fail_calc" in config
            )
            name = _as_read(str(keys.get("description", id_)))
            if id_ != SCHEMA_ID:
                yield id_, FileEntry(digest, place, spots, name, limits, self._has_marks(id_, spots))

    def _frame(self) -> Iterator[tuple[str, Place, Spot | None]]:
        for spot in self.document.spots(ANCHORS):
            if found := re.match(rf" *- +&{self.key}_(start|rows)\b", self.document.text_of(spot)):
                yield f"period_{found[1]}", ANCHORS, spot
        for id_, place, _, _, spots in self._our_tests():
            yield from ((id_, place, spot) for spot in spots if id_ == SCHEMA_ID)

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

    def has_already(self, check: Check) -> bool:
        kinds: tuple[str, ...] = ()
        if (own := check.metric.builtin) and not own.percent:
            if own.kind == "missing" and own.rules:
                return False  # not_null does not see the stand-ins
            if own.kind != "invalid" or check.metric.valid_values:
                kinds = SAME_TESTS.get(own.kind, ())
        columns = frozenset(name.casefold() for name in check.columns)
        return check.topic.startswith(DECLARED) or any((kind, columns) in self._theirs for kind in kinds)

    def column_types(self) -> dict[str, str]:
        arguments = (keys.get("arguments") for id_, _, _, keys, _ in self._our_tests() if id_ == SCHEMA_ID)
        pairs = (pair for one in arguments if isinstance(one, dict) for pair in listed(one.get("columns")))
        return {_as_read(str(pair[0])): str(pair[-1]) for pair in pairs if listed(pair)}

    def further_files(self) -> dict[Path, str]:
        path = self._project.folders("test-paths", "tests")[0] / "generic" / "sodagen.sql"
        return {path: files(__package__).joinpath("generic_tests.sql").read_text("utf-8")}

    def gaps(self, context: Context) -> dict[str, str]:
        typed = context.dialect.name in TYPED_ALIKE or not context.settings.wants("schema")
        return {} if typed else {"The columns' types": "On this engine, only their names are tested"}

    def frame_items(self, context: Context, facts: Facts, types: Mapping[str, str]) -> Iterator[Item]:
        scope = context.scope
        start = period_start(context, CHECK_DATE, None) if scope.calendar else None
        shared = {"start": start, "rows": replace(scope, start=start or scope.start).condition()}
        for id_, term in shared.items():
            if term:
                lines = (f"- &{self.key}_{id_} |-", *indented(self._sql(term, context), 2))
                yield Item(f"period_{id_}", ANCHORS, lines, is_needed=True)
        if context.settings.wants("schema") and types:
            yield self._schema_test(types, context)

    def _schema_test(self, types: Mapping[str, str], context: Context) -> Item:
        typed = context.dialect.name in TYPED_ALIKE
        pairs = (scalar((as_text(name), type_ if typed else "")) for name, type_ in types.items())
        arguments = list(listing("columns", pairs, margin=MARGIN))
        name = translated(SCHEMA_NAME, context.settings.language)
        lines = self._test("sodagen_columns", SCHEMA_ID, name, arguments, {"severity": "error"})
        return Item(SCHEMA_ID, self._list_in(self._place), lines)

    def set_types(
        self, edit: Document, types: Mapping[str, str], gone: Collection[str], context: Context
    ) -> None:
        now = {
            name: types.get(name, type_) for name, type_ in self.column_types().items() if name not in gone
        }
        self.replace(edit, self._schema_test(now, context))

    def add(self, edit: Document, items: Sequence[Item]) -> None:
        document, shared = self.document, [item for item in items if item.place == ANCHORS]
        # An anchor must stand before its aliases.
        anchors, tests = document.node(ANCHORS), document.node(self._place[:1])
        if items and anchors and tests and anchors.start_mark.line > tests.start_mark.line:
            raise InputError(f"Move `anchors` to the top of {self.path}, so that the tests can use them.")
        keys = (n for n, line in enumerate(document.lines) if re.match(r"(?!version\b)[\w'\"]", line))
        if shared and not anchors and (first := next(keys, None)) is not None:
            while first and document.lines[first - 1].startswith("#"):
                first -= 1
            edit.insert(first, ["anchors:", *indented((line for item in shared for line in item.lines), 2)])
        else:
            super().add(edit, shared)
        items = [item for item in items if item not in shared]
        for column in dict.fromkeys(item.place[:-1] for item in items if item.column):
            if not document.node(column):
                edit.add(column, ["quote: true"])
        super().add(edit, items)

    def _list_in(self, entry: Place) -> Place:
        """dbt refuses an entry with both keys."""
        return (*entry, "tests" if self.document.node((*entry, "tests")) else "data_tests")

    def item(self, check: Check, context: Context) -> Item:
        scope = replace(context.scope, start=Raw(START), now=CLOCK)
        dialect, table = context.dialect, scope.table
        name = (
            table.column(check.columns[0]).stored.name
            if check.columns and table.has(check.columns[0])
            else ""
        )
        entry: Place = (*self._place, "columns", Named(self._spellings.get(name.casefold(), name)))
        in_column = bool(re.fullmatch(r"[\w -]+", name) and self.document.holder(self._list_in(entry)))
        own = self._own_test(check, context, scope) if dialect.is_bare(name) or in_column else None
        is_quoted = (
            not self.document.node(entry) or self.document.text_at((*entry, "quote")).lower() == "true"
        )
        if own and (dialect.is_bare(name) or is_quoted):
            kind, arguments, config = own
            arguments = arguments if in_column else [f"column_name: {scalar(name)}", *arguments]
            config |= as_config(check.limits, whole=True) | (
                {"where": f"*{self.key}_rows"} if scope.condition() else {}
            )
        else:
            kind, arguments, config = self._generic_test(check, context, scope)
        lines = self._test(kind, check.id, check.name, arguments, config)
        needs_quotes = name if in_column and not dialect.is_bare(name) else ""
        return Item(
            check.id, self._list_in(entry if in_column else self._place), lines, check.evidence, needs_quotes
        )

    def _test(
        self, kind: str, id_: str, name: str, arguments: Sequence[str], config: Mapping[str, str]
    ) -> tuple[str, ...]:
        keys = [f"name: {self.key}__{id_}", f"description: {scalar(as_text(name))}"]
        keys += ["arguments:", *indented(arguments, 2)] if arguments else []
        pairs = (f"{key}: {value}" for key, value in {**config, "tags": f"[{OUR_TAG}]"}.items())
        return (f"- {kind}:", *indented([*keys, *listing("config", pairs, "{}", MARGIN)], 4))

    def _own_test(
        self, check: Check, context: Context, scope: Scope
    ) -> tuple[str, list[str], dict[str, str]] | None:
        """One that comes with dbt and counts the very same rows. They paste names and values into SQL."""
        dialect, rows = context.dialect, scope.condition()
        is_odd = rows and re.search(r"\\|\{[{%#]", dialect.print(rows))  # dbt reads a `where` twice
        if is_odd or any(band and band.low is not None for band in (check.warn, check.fail)):
            return None
        if isinstance(check.metric, Orphans) and not check.metric.percent:
            return self._relationship(check.metric, dialect)
        if not (own := builtin(check, dialect)) or own.percent or len(own.columns) != 1:
            return None
        if own.kind == "duplicate" or (own.kind == "missing" and not own.rules):
            return "unique" if own.kind == "duplicate" else "not_null", [], {}
        lists = [rule for _, rule in own.rules if isinstance(rule, tuple)]
        if not check.metric.valid_values or len(lists) < len(own.rules):
            return None
        values = sum(lists, ())
        if any(isinstance(value, str) and ("'" in value or as_text(value) != value) for value in values):
            return None
        arguments = list(listing("values", map(quoted, values), margin=MARGIN))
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
        self, check: Check, context: Context, scope: Scope
    ) -> tuple[str, list[str], dict[str, str]]:
        kind, term = metric_sql(check.metric, scope)
        lines = self._sql(term, context)
        arguments = [f"{kind}: |-", *indented(lines, 2)]
        arguments += [f"rows: *{self.key}_rows"] if kind == "expression" and scope.condition() else []
        arguments += [f"start: *{self.key}_start"] if any(START in line for line in lines) else []
        whole = check.metric.is_count
        config = ({"fail_calc": "max(value)"} if whole else {}) | as_config(check.limits, whole)
        return "sodagen_query" if kind == "query" else "sodagen_metric", arguments, config

    def _sql(self, term: Part, context: Context) -> list[str]:
        """Tables go by `ref` and `source`, so that the tests follow dbt's target."""
        templates, own = {CHECK_DATE: '{{ var("check_date", "") }}'}, context.scope.table

        def named(table: Table) -> Part:
            if not (relation := self._relation if str(table) == str(own) else self._relation_of(table)):
                if not table.schema:
                    raise Inexpressible(f"The project has no model, seed or source called {table}")
                return table
            templates[mark := f"${{{relation}}}"] = f"{{{{ {_reference(relation)} }}}}"
            return Raw(f"{mark} FINAL" if table.merged_on_read else mark)

        text = as_text("\n".join(context.dialect.lines(with_tables(term, named), WIDTH - MARGIN)))
        for mark, template in templates.items():
            text = text.replace(mark, template)
        return text.split("\n")
