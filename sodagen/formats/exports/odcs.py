"""A contract in the Open Data Contract Standard."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sodagen.calibration.suite import Suite
from sodagen.checks.check import DECLARED, Band, Check, Family, Limits, check_key
from sodagen.checks.periods import Scope
from sodagen.common.text import as_plain_text
from sodagen.common.yaml_text import value_of
from sodagen.errors import InputError
from sodagen.formats import older
from sodagen.formats.document import Document, Named, Place, Spot
from sodagen.formats.exports.export import Export, key_for
from sodagen.formats.exports.servers import server_of
from sodagen.formats.file import FileEntry, Inexpressible, Item, digest_of, listed, type_id
from sodagen.formats.lock import ENDING, Facts, Lock, lock_path, lock_text, refuse_shared_lock
from sodagen.formats.soda_text import CLOCK, Context, builtin, metric_sql, period_start, stated_types
from sodagen.formats.yaml_lines import WIDTH, indented, listing, quoted, scalar
from sodagen.profiling.privacy.detection import WITHIN_TEXT
from sodagen.settings.model import Settings
from sodagen.sql.terms import ALL, Raw, RowSet, Term, aliased, in_steps, sql, with_tables
from sodagen.table import Column, Table, Type, dataset_name

LOGICAL_TYPES = {
    **{Type.INTEGER: "integer", Type.BOOLEAN: "boolean", Type.DATE: "date", Type.TIME: "time"},
    **{Type.NESTED: "object", Type.ARRAY: "array", Type.TEXT: "string", Type.LABEL: "string"},
    **dict.fromkeys((Type.DECIMAL, Type.FLOAT), "number"),
    **dict.fromkeys((Type.TIMESTAMP, Type.ZONED), "timestamp"),
}
DIMENSIONS = {Family.VOLUME: "coverage", Family.VALIDITY: "conformity", Family.DISTRIBUTION: "accuracy"}
# By topic.
LIBRARY = {
    "loaded": "rowCount",
    "filled": "nullValues",
    "values": "invalidValues",
    "unique": "duplicateValues",
}
# A tool fills these in wherever they stand in a query, even inside a literal.
PLACEHOLDER = re.compile(
    r"\{(model|table|object|schema|dataset|project|catalog|database|field|column|property)\}"
)
START = Raw("(SELECT period_start FROM newest)")
MARGIN = 14
WARNING = "_warning"  # ends the id of a check's second rule
NOT_MEASURE = re.compile(r"id|description|dimension|severity|mustBe(Between|GreaterOrEqualTo|LessOrEqualTo)?")


class OpenContract(Export):
    title = "ODCS"

    def __init__(self, into: Path | None, table: Table, settings: Settings) -> None:
        self._read(into)
        if into:
            refuse_shared_lock(into)
        document = self.document
        if document.node(()) and document.text_at(("kind",)) != "DataContract":
            raise InputError(f"{into} is not an ODCS contract. Give another -o.")
        if re.match(r"v?(2|3\.0)", document.text_at(("apiVersion",))):
            raise InputError(
                f"{into} is older than ODCS 3.1. Raise its apiVersion to v3.1.0, or give another -o."
            )
        # A file's table may have been given another name.
        locks = self.locks_of(into, document) if into else {}
        named = (
            one.table
            for one in locks.values()
            if one.file and dataset_name(Path(one.file).stem) == table.name
        )
        name = table.name if table.schema or settings.dataset else next(named, table.name)
        objects = document.names_in(("schema",))
        physical = {document.text_at(("schema", Named(own), "physicalName")) or own: own for own in objects}
        self.key = key_for(name)
        self._place: Place = ("schema", Named(_spelt(name, physical)))
        properties = (*self._place, "properties")
        self._properties = {
            document.text_at((*properties, Named(own), "physicalName")) or own: own
            for own in document.names_in(properties)
        }
        # The first table's lock is named for the contract alone.
        own, first = (
            (into.with_name(f"{into.stem}.{self.key}{ENDING}"), lock_path(into)) if into else (None, None)
        )
        is_taken = first and first.exists() and _key_of(Lock.parse(lock_text(first), str(first))) != self.key
        self._read_lock(own if own and (own.exists() or (is_taken and document.top)) else first)

    @classmethod
    def locks_of(cls, path: Path, document: Document) -> dict[str, Lock]:
        beside = (one for one in path.parent.glob(f"*{ENDING}") if one.name.startswith(f"{path.stem}."))
        locks = (Lock.parse(lock_text(one), str(one)) for one in (sorted(beside) if document.top else ()))
        return {_key_of(lock): lock for lock in locks} | older.locks_in(document)

    def _property(self, column: str) -> Place:
        return (*self._place, "properties", Named(_spelt(column, self._properties)))

    def _columns(self) -> dict[str, Place]:
        """As the contract has them now."""
        properties = (*self._place, "properties")
        places = {own: (*properties, Named(own)) for own in self.document.names_in(properties)}
        return {
            self.document.text_at((*place, "physicalName")) or own: place for own, place in places.items()
        }

    def column_types(self) -> dict[str, str]:
        return {
            name: self.document.text_at((*place, "physicalType")) for name, place in self._columns().items()
        }

    def _rules(self, place: Place) -> list[dict[str, Any]]:
        rules = self.document.node((*place, "quality"))
        return [
            rule if isinstance(rule, dict) else {} for rule in listed(rules and value_of(rules, self.name))
        ]

    def _entries(self) -> Iterator[tuple[str, FileEntry]]:
        """A check with two severities is two rules."""
        for holder in (self._place, *self._columns().values()):
            rules, spots = self._rules(holder), self.document.spots(place := (*holder, "quality"))
            numbers = {str(rule["id"]): number for number, rule in enumerate(rules) if "id" in rule}
            for label in numbers:
                if not (label.endswith(WARNING) and label.removesuffix(WARNING) in numbers):
                    own = [numbers[one] for one in (label, label + WARNING) if one in numbers]
                    lines = [spots[n] for n in own] if spots else []
                    yield self._id_of(label), self._entry(label, place, [rules[n] for n in own], lines)

    def _entry(
        self, label: str, place: Place, rules: Sequence[Mapping[str, Any]], spots: list[Spot]
    ) -> FileEntry:
        measures = {
            digest_of({key: value for key, value in rule.items() if not NOT_MEASURE.fullmatch(key)})
            for rule in rules
        }
        names = [str(rule.get("description", label)) for rule in rules]
        has_extras = len(set(names)) > 1 or self._has_marks(self._id_of(label), spots)
        digest = digest_of([sorted(measures), str(place[2:])])
        return FileEntry(digest, place, spots, names[0], _limits_in(rules), has_extras)

    def _frame(self) -> Iterator[tuple[str, Place, Spot | None]]:
        return iter(())

    def frame_items(self, context: Context, facts: Facts, types: Mapping[str, str]) -> Iterator[Item]:
        return iter(())

    def set_types(
        self, edit: Document, types: Mapping[str, str], gone: Collection[str], context: Context
    ) -> None:
        """The property of a column that is gone goes only once it has no rules."""
        spots = dict(zip(self._columns(), self.document.spots((*self._place, "properties")), strict=False))
        for name, place in self._columns().items():
            if name in gone and name in spots and not self._rules(place):
                edit.replace(spots[name], [])
            elif types.get(name):
                logical = LOGICAL_TYPES.get(context.scope.table.column(name).stored.type, "string")
                for key, value in (("physicalType", types[name]), ("logicalType", logical)):
                    if spot := self.document.spot((*place, key)):
                        edit.replace(spot, [f"{key}: {scalar(value)}"])

    def has_already(self, check: Check) -> bool:
        own = check.metric.builtin
        metric = own and {"missing": LIBRARY["filled"], "duplicate": LIBRARY["unique"]}.get(own.kind)
        if not own or not metric or own.percent or own.rules or len(own.terms) != 1:
            return False
        stated = {"metric": metric, "mustBe": "0"}
        return any(
            stated.items() <= rule.items() and rule.get("id") not in (check.id, check.key)
            for rule in self._rules(self._property(check.columns[0]))
        )

    def add_surroundings(self, edit: Document, suite: Suite, now: Lock) -> dict[str, str]:
        table, types = suite.plan.scope.table, stated_types(Context.of(suite), self.version)
        known = {name.casefold() for name in self._columns()} if self.lock else set()
        marks = {name: type_id(name) for name in types}
        seen = self.lock.frame if self.lock else {}
        fresh = {name for name in types if name.casefold() not in known and marks[name] not in seen}
        if not self.document.node(()):
            top = {
                "apiVersion": "v3.1.0",
                "kind": "DataContract",
                "id": str(table),
                "version": "1.0.0",
                "status": "draft",
            }
            edit.add((), [f"{key}: {scalar(value)}" for key, value in top.items()])
            if server := server_of(table, now.file, suite.plan.dialect.name, suite.settings):
                edit.add(
                    ("servers",),
                    [f"- server: {server['type']}", *(f"  {k}: {scalar(v)}" for k, v in server.items())],
                )
        key, filled = (
            _primary_key(suite) if not self._properties else (),
            set(_never_broken(suite, "missing")),
        )
        for column in (one for one in table.columns if one.name in types):
            facts = (
                _facts(column, types[column.name], suite, key, (column.name,) in filled)
                if column.name in fresh
                else {}
            )
            # Whatever else a person has left out, a reader must learn of this.
            facts |= {"classification": "personal"} if column.name in now.personal else {}
            place = self._property(column.name)
            lines = [
                f"{k}: {scalar(value)}" for k, value in facts.items() if not self.document.node((*place, k))
            ]
            if lines or (column.name in fresh and not self.document.node(place)):
                edit.add(place, lines)
        return dict.fromkeys(marks.values(), "")

    def item(self, check: Check, context: Context) -> Item:
        table = context.scope.table
        stored = [table.column(name).stored.name for name in check.columns[:1] if table.has(name)]
        place = (*self._property(stored[0]), "quality") if stored else ()
        place = place if place and self.document.holder(place) else (*self._place, "quality")
        library = self._library(check, context) if len(place) > 3 or not check.columns else None
        is_clocked = check.metric.base.reads_clock
        dimension = "timeliness" if is_clocked else DIMENSIONS.get(check.family, str(check.family))
        bands = [(level, band) for level, band in (("error", check.fail), ("warning", check.warn)) if band]
        # datacontract-cli cannot evaluate one of the standard's metrics twice for a column.
        measures, anchor = [library] if library else [], f"{self.key}_{check.id}"
        if left := len(bands) - len(measures):
            query = indented(self._query(check, context), 2)
            measures += [
                ["type: sql", f"query: &{anchor} |-" if left > 1 else "query: |-", *query],
                ["type: sql", f"query: *{anchor}"],
            ]
        lines = []
        for (level, band), measure, suffix in zip(bands, measures, ("", WARNING), strict=False):
            keys = [f"description: {scalar(check.name)}", f"dimension: {dimension}", *measure]
            lines += [
                f"- id: {check.id}{suffix}",
                *indented([*keys, _limit(band, check.counts), f"severity: {level}"], 2),
            ]
        return Item(check.id, place, lines, check.evidence)

    def _library(self, check: Check, context: Context) -> list[str] | None:
        """The standard's own metrics know no period."""
        own = None if context.scope.condition() else builtin(check, context.dialect)
        if not own or check.topic.removeprefix(DECLARED) not in LIBRARY or len(own.columns) > 1:
            return None
        lines = [f"metric: {LIBRARY[check.topic.removeprefix(DECLARED)]}"]
        lines += ["unit: percent"] if own.percent else []
        rules = dict(own.rules)
        if isinstance(values := rules.pop("valid values", None), tuple):
            lines += [
                "arguments:",
                *indented(listing("validValues", map(quoted, values), margin=MARGIN + 2), 2),
            ]
        return None if rules else lines

    def _query(self, check: Check, context: Context) -> list[str]:
        scope, dialect = replace(context.scope, now=CLOCK), context.dialect
        due = period_start(context, None, None) if scope.calendar else scope.start
        newest = _newest(replace(scope, start=due))
        # A load that never came shows only by the clock. An average would have no value in its period.
        is_clocked = not newest or check.metric.base.is_volume or check.metric.base.reads_clock
        scope = replace(scope, start=due if is_clocked else START)
        query = metric_sql(check.metric, scope, as_query=True)[1]
        if newest and START.text in dialect.print(query):
            is_plain = not check.metric.query(scope)
            query = in_steps(query if is_plain else RowSet.of(query, "measured").select(ALL), newest=newest)

        def vetted(table: Table) -> Table:
            if not table.schema and str(table) != str(scope.table):
                raise Inexpressible(f"It reads the file {table}, which is not in the contract")
            return table

        text = "\n".join(dialect.lines(with_tables(query, vetted), WIDTH - MARGIN))
        if found := PLACEHOLDER.search(text):
            raise Inexpressible(f"Its SQL has the text {found[0]}, which a tool would take for a placeholder")
        return text.split("\n")


def _key_of(lock: Lock) -> str:
    return key_for(lock.table if lock.file else lock.table.rpartition(".")[2])


def _limits_in(rules: Sequence[Mapping[str, Any]]) -> Limits | None:
    """None unless they are plain ranges."""
    bands = {}
    for rule in rules:
        exact = rule.get("mustBe")
        ends = rule.get("mustBeBetween") or [
            rule.get(f"mustBe{sign}OrEqualTo", exact) for sign in ("Greater", "Less")
        ]
        try:
            low, high = (None if end is None else float(end) for end in ends)
        except (TypeError, ValueError):
            return None
        if level := {"error": "fail", "warning": "warn"}.get(str(rule.get("severity"))):
            bands[level] = Band(None if exact is not None and not low else low, high)
    return Limits(**bands) if len(bands) == len(rules) and Band() not in bands.values() else None


def _spelt(name: str, entries: Mapping[str, str]) -> str:
    """As the contract calls it."""
    return entries.get(name) or next(
        (own for key, own in entries.items() if key.casefold() == name.casefold()), name
    )


def _newest(scope: Scope) -> Term | None:
    """A query for the start of the newest period with rows, up to the scope's."""
    if not (calendar := scope.calendar) or calendar.own_filter:
        return None
    due = sql("{0} <= {1}", calendar.period, scope.start)
    latest = aliased(sql("MAX({0})", calendar.period), "period_start")
    return RowSet(scope.table).where(due, scope.where).select(latest)


def _limit(band: Band, counts: bool) -> str:
    low, high = ("0", "0") if counts and band == Band(high=0) else band.printed_ends
    if low and high:
        return f"mustBe: {low}" if low == high else f"mustBeBetween: [{low}, {high}]"
    return f"mustBeGreaterOrEqualTo: {low}" if low else f"mustBeLessOrEqualTo: {high}"


def _never_broken(suite: Suite, kind: str) -> Iterator[tuple[str, ...]]:
    """The schema speaks of the whole table, so these have no exception even in the excluded periods."""
    history = suite.calibration.training.history
    for check in () if suite.plan.scope.where else suite.checks:
        stored = all(suite.plan.scope.table.column(name).stored.name == name for name in check.columns)
        own = check.metric.builtin
        if own and own.kind == kind and not own.percent and stored and not any(check.metric.series(history)):
            yield check.columns if check.fail or kind == "duplicate" else ()


def _primary_key(suite: Suite) -> tuple[str, ...]:
    if suite.plan.scope.table.keys:
        key = suite.plan.scope.table.keys[0]
        return key if all(suite.plan.scope.table.column(name).required for name in key) else ()
    filled = {name for columns in _never_broken(suite, "missing") for name in columns}
    dates = [column.stored.name for column in suite.plan.date_columns]
    key = next(
        (key for key in _never_broken(suite, "duplicate") if key and filled.union(dates).issuperset(key)), ()
    )
    candidate = suite.calibration.candidates.get(check_key(key, "new_keys"))
    # Unless it is new in each period, it is a key only with the period's date.
    is_new = candidate and not any(point.value for point in candidate.points)
    return key if is_new or not key else tuple(dict.fromkeys((*dates, *key)))


def _facts(
    column: Column, type_: str, suite: Suite, key: tuple[str, ...], is_filled: bool
) -> dict[str, str | int]:
    entry = next((one.entry for one in suite.sample.named([column.name])), None)
    said = (entry.title, entry.description) if entry else ("", "")
    title, description = (as_plain_text(re.sub(WITHIN_TEXT, "…", text)) for text in said)
    facts: dict[str, str | int] = {
        "businessName": title,
        "description": description,
        "logicalType": LOGICAL_TYPES.get(column.type, ""),
        "physicalType": type_,
        "required": column.required or is_filled,
        "primaryKey": column.name in key,
        "primaryKeyPosition": key.index(column.name) + 1 if column.name in key else 0,
        "partitioned": column.name in suite.plan.scope.table.partition,
    }
    return {name: value for name, value in facts.items() if value}
