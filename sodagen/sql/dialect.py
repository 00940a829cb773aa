"""How an engine writes terms."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import cache, lru_cache
from typing import ClassVar

import sqlglot
from sqlglot import TokenType, exp

from sodagen.common.rounding import plain_number
from sodagen.errors import InputError
from sodagen.sql.computed import Computed, Field
from sodagen.sql.layout import CLAUSE, GAP, on_lines
from sodagen.sql.parsing import tokens_of
from sodagen.sql.substitutes import Unsupported, by_ranks
from sodagen.sql.templates import ATOM, Compiled, compiled
from sodagen.sql.terms import (
    Call,
    Grouping,
    Native,
    Part,
    Raw,
    Sql,
    Term,
    call,
    chained,
    columns_in,
    enclosed,
    sql,
    with_steps_first,
)
from sodagen.table import Column, Table

BY_DATEADD = {  # as Snowflake and T-SQL move a date or a time
    "add_days": "DATEADD(DAY, {1}, {0})",
    "subtract_days": "DATEADD(DAY, -{1}, {0})",
    "add_months": "DATEADD(MONTH, {1}, {0})",
    "subtract_months": "DATEADD(MONTH, -{1}, {0})",
    "add_hours": "DATEADD(HOUR, {1}, {0})",
    "subtract_hours": "DATEADD(HOUR, -{1}, {0})",
    "add_seconds": "DATEADD(SECOND, {1}, {0})",
}
# What sqlglot makes of these suits most engines.
STANDARD_FUNCTIONS = {
    "float": "CAST({0} AS DOUBLE)",
    "date": "CAST({0} AS DATE)",
    "timestamp": "CAST({0} AS TIMESTAMP)",
    "integer": "CAST({0} AS BIGINT)",
    "digits": "CAST({0} AS INTEGER)",
    "to_number": "TRY_CAST({0} AS DOUBLE)",
    "head": "SUBSTRING({0}, 1, {1})",
    "matches": "REGEXP_LIKE({0}, {1})",
    "median": "MEDIAN({0})",
    "for_median": "{0}",  # the rows that it is taken of; its value; and what they are grouped by
    "readable_time": "{1}",  # the column, and its local time
    "local_midnight": "{0}",  # a date, and the zone of the local time that it is compared with
    # Not with FILTER, on which DuckDB 1.0 crashes.
    "distinct_where": "COUNT(DISTINCT CASE WHEN {1} THEN {0} END)",
    "tuple": "({0})",
    "as_stored": "{0}",  # a column as an index has it, where `column` would convert it
    "window_key": "{0}",  # a value that windows are partitioned by
    # A condition on a joined table, and one on constants that follows from it and prunes partitions.
    "pruning": "{0}",
    "json": "{0}",  # from the engine's type of that name
}
# For engines that tell the kind of a JSON value only by its text.
FIRST_CHARACTERS = {
    "string": ('"',),
    "number": tuple("-0123456789"),
    "boolean": ("t", "f"),
    "array": ("[",),
    "null": ("n",),
}


def as_float(node: exp.Expr) -> exp.Expr:
    """For engines on which 100.0 is a decimal, and a quotient of decimals keeps only their few places."""
    is_decimal = isinstance(node, exp.Literal) and node.is_number and re.fullmatch(r"\d*\.\d*", node.name)
    return exp.Literal.number(f"{node.name.removesuffix('.0')}e0") if is_decimal else node


# sqlglot makes a generator for each call, and a wide table's queries have names and values by the thousand.
@lru_cache(10_000)
def _quoted(name: str, dialect: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect)


@lru_cache(10_000)
def _literal(text: str, dialect: str) -> str:
    return exp.Literal.string(text).sql(dialect)


class Dialect:
    """sqlglot writes the engine's SQL. `functions` and `rewrite` state what it must write otherwise."""

    name: ClassVar[str]  # as sqlglot and Soda call the engine
    default_schema: ClassVar[str | None] = None  # one that queries need not name
    batch: ClassVar[int] = 200  # aggregates in one of our queries
    # For an engine that shares our memory: how many values one query may hold, to count them apart.
    most_held: ClassVar[int | None] = None
    most_checks: ClassVar[int | None] = None  # in a contract, which Soda 4 runs as one query
    soda_knows_schema: ClassVar[bool] = True  # from its configuration, in Soda 3
    # Beyond the extras soda3 and soda4.
    soda_packages: ClassVar[Mapping[int, tuple[str, ...]]] = {3: (), 4: ()}
    # So that checks in this dialect can run on a copy of the table in DuckDB.
    duckdb_macros: ClassVar[tuple[str, ...]] = ()
    # Soda's own kinds of check, and their keys, that would not give the number that our SQL does.
    soda_misreads: ClassVar[tuple[str, ...]] = ()
    # False where the engine lacks a median, GROUP BY 1 and WITH in a subquery, and perhaps some functions.
    is_full: ClassVar[bool] = True
    bare_names: ClassVar[str] = "[a-z_][a-z0-9_]*"  # that mean the same without quotes
    pseudo_columns: ClassVar[tuple[str, ...]] = ()  # that a table may have, though no schema lists them
    booleans: ClassVar[tuple[str, str]] = ("FALSE", "TRUE")
    json_may_raise: ClassVar[bool] = False  # on text that is no JSON
    # What `json_kind` gives for each kind of value.
    json_kinds: ClassVar[Mapping[str, tuple[str, ...]]] = {
        kind: (kind,) for kind in ("string", "number", "boolean", "array", "null")
    }
    # In the engine's own SQL. These defaults are PostgreSQL's.
    functions: ClassVar[Mapping[str, str]] = {
        "text": "CAST({0} AS VARCHAR)",
        "date_literal": "DATE '{0}'",
        "time_literal": "TIMESTAMP '{0}'",
        "character": "CHR({0})",  # its number, or its UTF-8 in hexadecimal
        "dates": "(VALUES {2}) AS sodagen_periods ({1})",  # the dates, a name for them, each in parentheses
        "add_days": "({0} + {1})",
        "subtract_days": "({0} - {1})",
        "add_months": "CAST({0} + INTERVAL '{1}' MONTH AS DATE)",
        "subtract_months": "CAST({0} - INTERVAL '{1}' MONTH AS DATE)",
        "add_hours": "({0} + INTERVAL '{1}' HOUR)",
        "subtract_hours": "({0} - INTERVAL '{1}' HOUR)",
        "add_seconds": "({0} + {1} * INTERVAL '1' SECOND)",
        "start_of_hour": "DATE_TRUNC('hour', {0})",
        "start_of": "CAST(DATE_TRUNC({0}, {1}) AS DATE)",
        "days_between": "({1} - {0})",
        "hours_between": "(EXTRACT(EPOCH FROM {1}) - EXTRACT(EPOCH FROM {0})) / 3600.0",
        "weekday": "EXTRACT(ISODOW FROM {0})",
        "local_time": "({0} AT TIME ZONE {1})",
        "midnight_in": "(CAST({0} AS TIMESTAMP) AT TIME ZONE {1})",
        "instant": "CAST({0} AS TIMESTAMP WITH TIME ZONE)",
        "epoch": "CAST(EXTRACT(EPOCH FROM {0}) AS BIGINT)",
        "from_epoch": "TO_TIMESTAMP({0})",
        "time_seconds": "EXTRACT(EPOCH FROM CAST({0} AS TIME))",
        "interval_seconds": "EXTRACT(EPOCH FROM {0})",
        "array_length": "CARDINALITY({0})",
        "json_source": "CAST({0} AS VARCHAR)",
    }

    def rewrite(self, node: exp.Expr) -> exp.Expr:
        """For each node of a template's tree, what this engine needs in its place."""
        return node

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        """For the functions that no template can state."""
        if function == "as_stored" and isinstance(column := parts[0], Column) and column == column.stored:
            return Raw(self.stored(column))
        if function in ("median", "for_median") and not self.is_full:
            return by_ranks(function, parts)
        if function == "top_count" and function not in self.functions:
            return parts[1]
        if function == "has_other_kind" and isinstance(field := parts[0], Field):
            words = (*self.json_kinds[field.kind], *self.json_kinds["null"])
            return sql("{0} NOT IN ({1})", field.found_kind, words)
        if function in ("json_text", "json_kind", "json_length") and isinstance(keys := parts[1], tuple):
            return Call(function, (parts[0], self.json_path(tuple(map(str, keys)))))
        return Call(function, parts)

    def computed(self, column: Computed) -> Part:
        return column.term

    def table(self, table: Table) -> str:
        is_implied = table.schema == self.default_schema and not (table.catalog or table.names_schema)
        schema = None if is_implied else table.schema
        name = ".".join(self.quote(name) for name in (table.catalog, schema, table.name) if name)
        return f"{name} FINAL" if table.merged_on_read else name

    def stored(self, column: Column) -> str:
        """As a query on its table names it."""
        return self.quote(column.name)

    def needs_table(self, value: object) -> bool:
        """Whether it reads a column that its bare name does not give, so that no tool's own SQL can."""
        return any(self.stored(one.stored) != self.quote(one.stored.name) for one in columns_in(value))

    def column(self, column: Column) -> str:
        """As checks must see it, and safe as an operand."""
        return self.stored(column)

    def json_path(self, keys: tuple[str, ...]) -> Part:
        """No key holds a quote."""
        return "$" + "".join(
            f".{key}" if key.isascii() and key.isidentifier() else f'."{key}"' for key in keys
        )

    def print(self, part: Part, as_operand: bool = False) -> str:
        return (
            self._within(self._whole(part), ATOM if as_operand else 0).replace(CLAUSE, " ").replace(GAP, " ")
        )

    def can_state(self, part: Part) -> bool:
        with suppress(Unsupported):
            return self.is_full or bool(self.print(part))
        return False

    def lines(self, part: Part, width: int) -> Iterator[str]:
        return on_lines(self._within(self._whole(part), 0), width)

    def _whole(self, part: Part) -> Part:
        return part if self.is_full else with_steps_first(part)

    def _within(self, part: Part, precedence: int) -> str:
        if isinstance(part, Computed):
            return self._within(self.computed(part), precedence)
        if isinstance(part, Call):
            part = self.expand(part.function, part.parts)
        if isinstance(part, Grouping) and not self.is_full:
            part = part.without_places()
        if not isinstance(part, Sql | Call):
            return self._leaf(part)
        if isinstance(part, Sql):
            found = self._compiled(part.template, isinstance(part, Native), not isinstance(part, Native))
        else:
            own = self.functions.get(part.function)
            if not own and part.function not in STANDARD_FUNCTIONS:
                raise Unsupported(f"This engine has no SQL for {part.function.replace('_', ' ')}.")
            found = self._compiled(own or STANDARD_FUNCTIONS[part.function], bool(own), True)
        if found.text == "{0}":
            return self._within(part.parts[found.holes[0][0]], precedence)
        text = found.text.format(*[self._within(part.parts[index], needed) for index, needed in found.holes])
        return f"({text})" if found.precedence < precedence else text

    @cache  # noqa: B019 (there is one of each dialect)
    def _compiled(self, template: str, is_native: bool, parse: bool) -> Compiled:
        return compiled(template, self.name, None if is_native else self.rewrite, parse)

    def _leaf(self, part: "Raw | Column | Table | str | float | date | tuple[Part, ...]") -> str:
        match part:
            case Column():
                return self.column(part)
            case Raw(text):
                return text
            case Table():
                return self.table(part)
            case tuple():
                return f",{GAP}".join([self._within(inner, 0) for inner in part])
            case str():
                return self._text(part)
            case bool():
                return self.booleans[part]
            case datetime():
                return self.print(call("time_literal", Raw(f"{part:%Y-%m-%d %H:%M:%S}")))
            case date():
                return self.print(call("date_literal", Raw(part.isoformat())))
        # A decimal literal holds 38 digits, and ClickHouse mixes no long integer with a float.
        fits = not part or 1e-18 < abs(part) < 2**31 or isinstance(part, int)
        return plain_number(part) if fits else repr(part)

    def soda_type(self, column: Column, table: Table, version: int) -> str:
        """The column's type as that Soda sees it; empty if that is not known."""
        return column.declared

    def same_type(self, one: str, other: str) -> bool:
        return one == other

    def quote(self, name: str) -> str:
        return _quoted(name, self.name)

    def literal(self, text: str) -> str:
        return _literal(text, self.name)

    def is_bare(self, name: str) -> bool:
        """Whether it means the same without quotes."""
        return bool(re.fullmatch(self.bare_names, name)) and not self.is_reserved(name.lower())

    def is_reserved(self, word: str) -> bool:
        # sqlglot lists the reserved words of few engines, and DuckDB's are PostgreSQL's with some added.
        listed = (
            sqlglot.Dialect.get_or_raise(name).generator_class.RESERVED_KEYWORDS
            for name in (self.name, "duckdb", "redshift")
        )
        return any(word in words for words in listed)

    def _text(self, value: str) -> str:
        """Soda's template marks and unprintable characters are split off, so the value stays text."""
        pieces = re.split(
            r"(?<=\$)(?=\{)|(?<=\{)(?=[%#])|([\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff])", value
        )
        printed = [
            self.print(call("character", ord(piece), piece.encode().hex()))
            if index % 2
            else self.literal(piece)
            for index, piece in enumerate(pieces)
            if piece
        ]
        joined = chained("||", map(Raw, printed or ["''"]))
        return self._within(joined, ATOM).replace(GAP, " ")

    def condition(self, text: str, setting: str) -> str:
        """A user's condition on one line, once it has proved to be a condition and nothing more."""
        try:
            parsed = sqlglot.parse(text, dialect=self.name)
        except (sqlglot.errors.SqlglotError, RecursionError):
            parsed = []
        if len(parsed) != 1 or not isinstance(parsed[0], exp.Condition) or parsed[0].find(exp.DML, exp.DDL):
            raise InputError(f"The setting {setting} must be one SQL condition, such as region = 'EU'.")
        return self.vetted(parsed[0])

    def filter(self, text: str | None, setting: str) -> Term | None:
        return enclosed(self.condition(text, setting)) if text else None

    def vetted(self, tree: exp.Expr) -> str:
        """A user's SQL on one line, with its literals safe from Soda's templates."""
        for literal in list(tree.find_all(exp.Literal)):
            if literal.is_string:
                literal.replace(exp.var(self._text(literal.name)))
        return tree.sql(self.name, comments=False)

    def with_holes(self, vetted: str, names: Sequence[str]) -> str:
        """A template from a user's SQL, with a hole for each of these placeholders that is in no literal."""
        holes, parts, end = {f"sodagen_{name}": index for index, name in enumerate(names)}, [], 0
        for token in tokens_of(vetted, self.name):
            if token.token_type is not TokenType.STRING and token.text in holes:
                parts += [_escaped(vetted[end : token.start]), f"{{{holes[token.text]}}}"]
                end = token.end + 1
        return "".join(parts) + _escaped(vetted[end:])


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
