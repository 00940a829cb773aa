"""A metric as one line of text, such as `Percent(MostFrequent(amount), of=amount)`, and back."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, is_dataclass
from datetime import date
from keyword import iskeyword
from typing import Any

from sodagen.checks import (
    comparisons,
    date_formats,
    grains,
    measures,
    members,
    metrics,
    outside,
    past_rows,
    periods,
    summaries,
    versions,
)
from sodagen.checks.metrics import Metric
from sodagen.sql import computed, terms
from sodagen.sql.terms import Call, Sql
from sodagen.table import Column, Table, Type

MODULES = (
    *(comparisons, computed, date_formats, grains, measures, members, metrics, outside, past_rows, periods),
    *(summaries, terms, versions),
)
CLASSES: dict[str, Callable[..., Any]] = {
    name: kind
    for module in MODULES
    for name, kind in vars(module).items()
    if isinstance(kind, type) and is_dataclass(kind)
}


def write(metric: Metric, table: Table) -> str:
    # Neither YAML nor Soda's templates may find a mark of theirs, and those can only stand in quotes.
    return re.sub(r"#|\$(?=\{)|(?<=\{)%", lambda mark: f"\\x{ord(mark[0]):x}", _written(metric, table))


def _written(value: Any, table: Table) -> str:
    match value:
        case computed.Computed():
            pass
        case Column(name) if table.has(name) and table.column(name).stored == value:
            return (
                name
                if name.isascii() and name.isidentifier() and not iskeyword(name)
                else f"Column({name!r})"
            )
        case Column(name, type_, qualified=True):
            return f"Column({name!r}, {str(type_)!r}, True)"
        case Column(name, type_):
            return f"Column({name!r}, {str(type_)!r})"
        case Sql(template, parts):
            return (
                f"{type(value).__name__}({', '.join(_written(part, table) for part in (template, *parts))})"
            )
        case Call(function, parts):
            return f"{function}({', '.join(_written(part, table) for part in parts)})"
        case tuple():
            return f"[{', '.join(_written(part, table) for part in value)}]"
        case date():
            return f"Date('{grains.period_text(value)}')"
    return (
        f"{type(value).__name__}({', '.join(_arguments(value, table))})"
        if is_dataclass(value)
        else repr(value)
    )


def _arguments(value: Any, table: Table) -> Iterator[str]:
    for field in fields(value):
        if field.compare and (own := getattr(value, field.name)) != field.default:
            yield (
                _written(own, table)
                if field.default is MISSING and not field.kw_only
                else f"{field.name}={_written(own, table)}"
            )


def read(text: str, table: Table) -> Metric | None:
    """None for one that this release does not know."""
    try:
        found = _read(ast.parse(text, mode="eval").body, table)
    except (SyntaxError, ValueError, TypeError, KeyError, IndexError, RecursionError):
        return None
    return found if isinstance(found, Metric) else None


def _read(node: ast.expr, table: Table) -> Any:
    match node:
        case ast.Name(name):
            return _column(table, name)
        case ast.List(items):
            return tuple(_read(item, table) for item in items)
        case ast.Call(ast.Name(name), arguments, keywords):
            parts = tuple(_read(argument, table) for argument in arguments)
            if name.islower():
                return Call(name, parts)
            if name in ("Column", "Date"):
                return _column(table, *parts) if name == "Column" else grains.period_from(*parts)
            if isinstance(kind := CLASSES[name], type) and issubclass(kind, Sql):
                return kind(parts[0], parts[1:])
            return kind(*parts, **{str(keyword.arg): _read(keyword.value, table) for keyword in keywords})
    return ast.literal_eval(node)


def _column(table: Table, name: str, type_: str = "", qualified: bool = False) -> Column:
    return (
        table.column(name).stored
        if table.has(name) and not type_
        else Column(name, Type(type_ or Type.UNPARSED), qualified=qualified)
    )
