"""A contract in the Open Data Contract Standard."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sodagen.calibration.suite import Suite
from sodagen.checks.check import DECLARED, Band, Family, Proposal, check_id
from sodagen.checks.metrics import Duplicates, Missing
from sodagen.checks.past_rows import Age
from sodagen.checks.periods import Scope
from sodagen.common.text import as_plain_text
from sodagen.common.yaml_text import value_of
from sodagen.errors import InputError
from sodagen.formats.exports.document import Named, Place, indented
from sodagen.formats.exports.export import Export, Inexpressible
from sodagen.formats.exports.notes import Item, key_for, state_in, state_lines
from sodagen.formats.exports.servers import server_of
from sodagen.formats.soda_text import CLOCK, WIDTH, builtin, listing, metric_sql, period_start, quoted, scalar
from sodagen.formats.state import State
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


class OpenContract(Export):
    title = "ODCS"

    def __init__(self, into: Path | None, table: Table, settings: Settings) -> None:
        self.read(into)
        document = self.document
        if document.node(()) and document.text_at(("kind",)) != "DataContract":
            raise InputError(f"{into} is not an ODCS contract. Give another -o.")
        if re.match(r"v?(2|3\.0)", document.text_at(("apiVersion",))):
            raise InputError(
                f"{into} is older than ODCS 3.1. Raise its apiVersion to v3.1.0, or give another -o."
            )
        # A file's table may have been given another name.
        states = (state for key in state_lines(document) if (state := state_in(document, key)))
        named = (one.table for one in states if one.file and dataset_name(Path(one.file).stem) == table.name)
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

    def _property(self, column: str) -> Place:
        return (*self._place, "properties", Named(_spelt(column, self._properties)))

    def column_types(self) -> dict[str, str]:
        return {
            name: self.document.text_at((*self._property(name), "physicalType")) for name in self._properties
        }

    def _rules(self, place: Place) -> list[dict[str, Any]]:
        rules = self.document.node((*place, "quality"))
        listed = value_of(rules, self.document.name) if rules else ()
        return [rule for rule in listed if isinstance(rule, dict)]

    def ids_taken(self) -> set[str]:
        places = (self._place, *map(self._property, self._properties))
        return {str(rule.get("id")) for place in places for rule in self._rules(place)}

    def repeats(self, check: Proposal) -> bool:
        match check.metric:
            case Missing(stand_ins=()) | Duplicates(columns=(_,)):
                stated = {
                    "metric": LIBRARY["filled" if isinstance(check.metric, Missing) else "unique"],
                    "mustBe": "0",
                }
                rules = self._rules(self._property(check.columns[0]))
                return any(stated.items() <= rule.items() and rule.get("id") != check.id for rule in rules)
        return False

    def frame(self, suite: Suite, state: State, types: Mapping[str, str], fresh: set[str]) -> Iterator[Item]:
        table = suite.plan.scope.table
        if not self.document.node(()):
            top = {
                "apiVersion": "v3.1.0",
                "kind": "DataContract",
                "id": str(table),
                "version": "1.0.0",
                "status": "draft",
            }
            self.document.add((), [f"{key}: {scalar(value)}" for key, value in top.items()])
            if server := server_of(table, state.file, suite.plan.dialect.name, suite.settings):
                self.document.add(
                    ("servers",),
                    [f"- server: {server['type']}", *(f"  {k}: {scalar(v)}" for k, v in server.items())],
                )
        key, filled = _primary_key(suite) if not self._properties else (), set(_never_broken(suite, Missing))
        for column in (one for one in table.columns if one.name in types):
            facts = (
                _facts(column, types[column.name], suite, key, (column.name,) in filled)
                if column.name in fresh
                else {}
            )
            # Whatever else a person has left out, a reader must learn of this.
            facts |= {"classification": "personal"} if column.name in state.personal else {}
            place = self._property(column.name)
            lines = [
                f"{k}: {scalar(value)}" for k, value in facts.items() if not self.document.node((*place, k))
            ]
            if lines or (column.name in fresh and not self.document.node(place)):
                self.document.add(place, lines)
        return iter(())

    def item(self, check: Proposal, suite: Suite) -> Item:
        table = suite.plan.scope.table
        stored = [table.column(name).stored.name for name in check.columns[:1] if table.has(name)]
        place = (*self._property(stored[0]), "quality") if stored else ()
        place = place if place and self.document.holder(place) else (*self._place, "quality")
        library = self._library(check, suite) if len(place) > 3 or not check.columns else None
        is_clocked = isinstance(check.metric.base, Age)
        dimension = "timeliness" if is_clocked else DIMENSIONS.get(check.family, str(check.family))
        bands = [(level, band) for level, band in (("error", check.fail), ("warning", check.warn)) if band]
        # datacontract-cli cannot evaluate one of the standard's metrics twice for a column.
        measures, anchor = [library] if library else [], f"{self.key}_{check.id}"
        if left := len(bands) - len(measures):
            query = indented(self._query(check, suite), 2)
            measures += [
                ["type: sql", f"query: &{anchor} |-" if left > 1 else "query: |-", *query],
                ["type: sql", f"query: *{anchor}"],
            ]
        lines = []
        for (level, band), measure, suffix in zip(bands, measures, ("", "_warning"), strict=False):
            keys = [f"description: {scalar(check.name)}", f"dimension: {dimension}", *measure]
            lines += [
                f"- id: {check.id}{suffix}",
                *indented([*keys, _limit(band, check.counts), f"severity: {level}"], 2),
            ]
        return Item(check.id, check.name, place, tuple(lines))

    def _library(self, check: Proposal, suite: Suite) -> list[str] | None:
        """The standard's own metrics know no period."""
        own = None if suite.plan.scope.condition() else builtin(check, suite.plan.dialect)
        if not own or check.topic.removeprefix(DECLARED) not in LIBRARY or len(own.columns) > 1:
            return None
        lines = [f"metric: {LIBRARY[check.topic.removeprefix(DECLARED)]}"]
        lines += ["unit: percent"] if own.percent else []
        rules = dict(own.rules)
        if isinstance(values := rules.pop("valid values", None), tuple):
            lines += ["arguments:", *listing("validValues", map(quoted, values), "  ", margin=MARGIN)]
        return None if rules else lines

    def _query(self, check: Proposal, suite: Suite) -> list[str]:
        scope, dialect = replace(suite.plan.scope, now=CLOCK), suite.plan.dialect
        due = period_start(suite, None, None) if scope.calendar else scope.start
        newest = _newest(replace(scope, start=due))
        # A load that never came shows only by the clock. An average would have no value in its period.
        is_clocked = not newest or check.metric.base.is_volume or isinstance(check.metric.base, Age)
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


def _never_broken(suite: Suite, kind: type[Missing | Duplicates]) -> Iterator[tuple[str, ...]]:
    """The schema speaks of the whole table, so these have no exception even in the excluded periods."""
    history = suite.calibration.training.history
    for check in () if suite.plan.scope.where else suite.checks:
        stored = all(suite.plan.scope.table.column(name).stored.name == name for name in check.columns)
        if isinstance(check.metric, kind) and stored and not any(check.metric.series(history)):
            yield check.columns if check.fail or kind is Duplicates else ()


def _primary_key(suite: Suite) -> tuple[str, ...]:
    if suite.plan.scope.table.keys:
        key = suite.plan.scope.table.keys[0]
        return key if all(suite.plan.scope.table.column(name).required for name in key) else ()
    filled = {name for columns in _never_broken(suite, Missing) for name in columns}
    dates = [column.stored.name for column in suite.plan.date_columns]
    key = next(
        (key for key in _never_broken(suite, Duplicates) if key and filled.union(dates).issuperset(key)), ()
    )
    candidate = suite.calibration.candidates.get(check_id(key, "new_keys"))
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
