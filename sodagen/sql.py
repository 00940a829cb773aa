"""SQL as a value that any engine can print. Names and values enter a query only through here."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, ClassVar, TypeAlias

import sqlglot
from sqlglot import exp

from sodagen.common.rounding import plain_number
from sodagen.errors import InputError
from sodagen.table import Column, Table

# Left without a handler, sqlglot prints a warning for each sentence that it cannot parse.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

# For engines on which 100.0 is a decimal, and a quotient of decimals keeps only their few places.
AS_FLOATS = {r"\b(\d+)\.0\b": r"\1e0", r"\b(\d+\.\d+)\b": r"\1e0"}


@dataclass(frozen=True)
class Sql:
    """A template of ours, with `{0}` for each part. A part that is a `str` prints as a literal."""

    template: str
    parts: tuple["Part", ...] = ()


class Additive(Sql):
    """An aggregate that grows with the rows, so that a sample's can be scaled up."""


class Average(Sql):
    """An aggregate that a sample estimates as it is."""


class TopCount(Additive):
    """How often the most frequent value occurs. Its last part is the value."""


@dataclass(frozen=True)
class Call:
    """One of the `Dialect.functions`, which engines spell differently."""

    function: str
    parts: tuple["Part", ...]


@dataclass(frozen=True)
class Raw:
    """Text that is SQL already."""

    text: str


Term: TypeAlias = Sql | Call | Raw | Column
Part: TypeAlias = "Term | Table | str | float | date | tuple[Part, ...]"


def sql(template: str, *parts: Part) -> Sql:
    return Sql(template, parts)


def call(function: str, *parts: Part) -> Call:
    return Call(function, parts)


def joined(separator: str, parts: Iterable[Part]) -> Sql:
    parts = tuple(parts)
    return Sql(separator.join(f"{{{index}}}" for index in range(len(parts))), parts)


def count_where(condition: Part) -> Sql:
    return Additive("COUNT(CASE WHEN {0} THEN 1 END)", (condition,))


def top_count(value: Part) -> Sql:
    return TopCount("{0}", (call("top_count", value), value))


def average(value: Part) -> Sql:
    return Average("AVG({0})", (value,))


def distinct_rows(*values: Part) -> Sql:
    return sql("COUNT(DISTINCT {0})", call("tuple", values))


def day_of(moment: Part) -> Call:
    return call("date", moment)


# sqlglot makes a generator for each call, and a wide table's queries have names and values by the thousand.
@lru_cache(10_000)
def _quoted(name: str, dialect: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect)


@lru_cache(10_000)
def _literal(text: str, dialect: str) -> str:
    return exp.Literal.string(text).sql(dialect)


class Dialect:
    """Standard SQL. An engine states its differences in `functions`."""

    name: ClassVar[str]  # as sqlglot and Soda call the engine
    default_schema: ClassVar[str | None] = None  # one that queries need not name
    batch: ClassVar[int] = 200  # aggregates in one of our queries
    # For an engine that shares our memory: how many values one query may hold, to count them apart.
    most_held: ClassVar[int | None] = None
    most_checks: ClassVar[int | None] = None  # in a contract, which Soda 4 runs as one query
    soda_knows_schema: ClassVar[bool] = True  # from its configuration, in Soda 3
    soda_packages: ClassVar[Mapping[int, tuple[str, ...]]] = {
        3: (),
        4: (),
    }  # beyond the extras soda3 and soda4
    respelt: ClassVar[Mapping[str, Any]] = {}  # patterns in our templates, and what this engine wants instead
    # So that checks in this dialect can run on a copy of the table in DuckDB.
    duckdb_macros: ClassVar[tuple[str, ...]] = ()
    functions: ClassVar[Mapping[str, str]] = {
        "text": "CAST({0} AS VARCHAR)",
        "float": "CAST({0} AS DOUBLE PRECISION)",
        "date": "CAST({0} AS DATE)",
        "integer": "CAST({0} AS BIGINT)",
        "head": "SUBSTRING({0}, 1, {1})",
        "digits": "CAST({0} AS INTEGER)",
        "date_literal": "DATE {0}",
        "character": "CHR({0})",  # its number, or its UTF-8 in hexadecimal
        "dates": "(VALUES {2}) sodagen_periods ({1})",  # the dates, a name for them, and each in parentheses
        "readable_time": "{1}",  # the column, and its local time
        "add_days": "({0} {1} {2})",  # date, sign, count
        "add_months": "CAST({0} {1} INTERVAL '{2}' MONTH AS DATE)",
        "start_of": "CAST(DATE_TRUNC({0}, {1}) AS DATE)",
        "days_between": "({1} - {0})",
        "hours_between": "(EXTRACT(EPOCH FROM {1}) - EXTRACT(EPOCH FROM {0})) / 3600.0",
        "weekday": "EXTRACT(ISODOW FROM {0})",
        "local_time": "({0} AT TIME ZONE {1})",
        "midnight_in": "(CAST({0} AS TIMESTAMP) AT TIME ZONE {1})",
        "local_midnight": "{0}",  # a date, and the zone of the local time that it is compared with
        "instant": "CAST({0} AS TIMESTAMP WITH TIME ZONE)",
        "median": "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {0})",
        # Not with FILTER, on which DuckDB 1.0 crashes.
        "distinct_where": "COUNT(DISTINCT CASE WHEN {1} THEN {0} END)",
        "tuple": "({0})",
    }

    def print(self, part: Part) -> str:
        match part:
            case Raw(text):
                return text
            case Sql(template, parts):
                for pattern, instead in self.respelt.items():
                    template = re.sub(pattern, instead, template)
                return template.format(*(self.print(inner) for inner in parts))
            case Call(function, parts):
                return self.print(self.expand(function, parts))
            case Column():
                return self.quote(part.name)
            case Table():
                schema = part.schema if part.catalog or part.schema != self.default_schema else None
                name = ".".join(self.quote(name) for name in (part.catalog, schema, part.name) if name)
                return f"{name} FINAL" if part.merged_on_read else name
            case tuple():
                return ", ".join(self.print(inner) for inner in part)
            case str():
                return self._text(part)
            case bool():
                return str(part).upper()
            case date():
                return self.print(call("date_literal", part.isoformat()))
            case _:
                # A decimal literal holds 38 digits.
                return (
                    plain_number(part)
                    if not part or 1e-18 < abs(part) < 1e18 or isinstance(part, int)
                    else repr(part)
                )

    def expand(self, function: str, parts: tuple[Part, ...]) -> Sql:
        return Sql(self.functions[function], parts)

    def soda_type(self, column: Column, table: Table, version: int) -> str:
        """The column's type as that Soda sees it; empty if that is not known."""
        return column.declared

    def same_type(self, one: str, other: str) -> bool:
        return one == other

    def quote(self, name: str) -> str:
        return _quoted(name, self.name)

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
            else _literal(piece, self.name)
            for index, piece in enumerate(pieces)
            if piece
        ]
        return f"({' || '.join(printed)})" if len(printed) > 1 else "".join(printed) or "''"

    def condition(self, text: str, setting: str) -> str:
        """A user's condition on one line, once it has proved to be a condition and nothing more."""
        try:
            parsed = sqlglot.parse(text, dialect=self.name)
        except (sqlglot.errors.SqlglotError, RecursionError):
            parsed = []
        if len(parsed) != 1 or not isinstance(parsed[0], exp.Condition) or parsed[0].find(exp.DML, exp.DDL):
            raise InputError(f"The setting {setting} must be one SQL condition, such as region = 'EU'.")
        return self.vetted(parsed[0])

    def vetted(self, tree: exp.Expr) -> str:
        """A user's SQL on one line, with its literals safe from Soda's templates."""
        for literal in list(tree.find_all(exp.Literal)):
            if literal.is_string:
                literal.replace(exp.var(self._text(literal.name)))
        return tree.sql(self.name, comments=False)
