"""From a check's text back to what it measures, and to the columns that it reads."""

import re

import sqlglot
from sqlglot import exp

from sodagen.checks.metrics import (
    Aggregate,
    Direct,
    Duplicates,
    Invalid,
    Mean,
    Metric,
    Missing,
    Percent,
    Rows,
    Value,
)
from sodagen.errors import InputError
from sodagen.formats.parsed import RULES, ParsedCheck
from sodagen.sql import Raw
from sodagen.table import NUMBERS, Column, Table, Type

VARIABLE = re.compile(r"\$\{[^}]*\}")


def metric_of(written: ParsedCheck, table: Table) -> Metric | None:
    """None unless it is an aggregate of the period's rows alone, in a form that sodagen writes."""
    if written.expression and not VARIABLE.search(written.expression):
        return Aggregate(Raw(written.sql))
    if written.sql or written.filter or written.rules.keys() - set(RULES):
        return None
    try:
        counted = _builtin(written, tuple(map(table.column, written.columns)))
    except (InputError, ValueError, TypeError, IndexError):
        return None
    return Percent(counted) if counted and written.percent else counted


def _builtin(written: ParsedCheck, columns: tuple[Column, ...]) -> Direct | None:
    def values(key: str) -> tuple[Value, ...]:
        return tuple(_typed(text, columns[0]) for text in written.rules.get(key, ()))

    low, high = (
        float(written.rules[key]) if key in written.rules else None for key in ("valid min", "valid max")
    )
    match written.kind:
        case "row_count":
            return Rows()
        case "avg":
            return Mean(columns[0])
        case "duplicate":
            return Duplicates(columns)
        case "missing":
            return Missing(columns[0], values("missing values"))
        case "invalid" if written.rules.keys() - {"missing values"}:
            pattern = written.rules.get("valid regex", "")
            return Invalid(columns[0], values("valid values"), pattern, low, high, values("missing values"))
    return None


def _typed(text: str, column: Column) -> Value:
    if column.type is Type.BOOLEAN:
        return text.lower() == "true"
    return (int(text) if text.lstrip("-").isdigit() else float(text)) if column.type in NUMBERS else text


def parsed(text: str, dialect: str) -> exp.Expr | None:
    """A check's SQL, if sqlglot can read it once Soda's variables are out of the way."""
    try:
        return sqlglot.parse_one(VARIABLE.sub("NULL", text), dialect=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None


def columns_read(written: ParsedCheck, table: Table, dialect: str) -> list[str]:
    """Those of its own table. A query that reads other tables as well tells nothing."""
    names = list(written.columns)
    for tree in (parsed(text, dialect) for text in (written.sql, written.filter) if text):
        if tree and all(other.name.casefold() == table.name.casefold() for other in tree.find_all(exp.Table)):
            aliases = {alias.alias for alias in tree.find_all(exp.Alias)}
            names += [
                column.name for column in tree.find_all(exp.Column) if column.name not in {*aliases, "*"}
            ]
    return list(dict.fromkeys(names))
