"""From a check's text back to the check. Only where a person wrote the SQL is that itself looked at."""

import re
from collections.abc import Iterable, Iterator

from sqlglot import exp

from sodagen.checks.base import Direct, Metric, Value, typed
from sodagen.checks.metrics import Duplicates, Invalid, Missing, Percent, Rows
from sodagen.checks.summaries import Mean
from sodagen.errors import InputError
from sodagen.formats.metric_data import metric_from
from sodagen.formats.parsed import RULES, ParsedCheck
from sodagen.sql.parsing import parsed
from sodagen.sql.terms import Term, columns_in, enclosed
from sodagen.table import Column, Table

VARIABLE = re.compile(r"\$\{[^}]*\}")


def metric_of(check: ParsedCheck, table: Table) -> Metric | None:
    """None for a foreign check: one that sodagen could not have written. Its own filter is no part of it."""
    if check.sql:
        return metric_from(check.locked.metric, table) if check.locked else None
    if check.rules.keys() - set(RULES):
        return None
    try:
        counted = _builtin(check, tuple(table.column(name).stored for name in check.columns))
    except (InputError, ValueError, TypeError, LookupError):
        return None
    return Percent(counted) if counted and check.percent else counted


def computed_in(checks: Iterable[ParsedCheck], table: Table) -> Iterator[Column]:
    """The computed columns that these checks read, as far as the table still has what they come from."""
    for check in checks:
        if check.sql and (metric := metric_of(check, table)):
            yield from (c for c in columns_in(metric) if c != c.stored and c.stored in table.columns)


def _builtin(check: ParsedCheck, columns: tuple[Column, ...]) -> Direct | None:
    def values(key: str) -> tuple[Value, ...]:
        return tuple(typed(text, columns[0]) for text in check.rules.get(key, ()))

    low, high = (
        float(check.rules[key]) if key in check.rules else None for key in ("valid min", "valid max")
    )
    match check.kind:
        case "row_count":
            return Rows()
        case "avg":
            return Mean(columns[0])
        case "duplicate":
            return Duplicates(columns, never_null=True)
        case "missing":
            return Missing(columns[0], values("missing values"))
        case "invalid" if check.rules.keys() - {"missing values"}:
            pattern = check.rules.get("valid regex", "")
            return Invalid(columns[0], values("valid values"), pattern, low, high, values("missing values"))
    return None


def tree_of(text: str, dialect: str) -> exp.Expr | None:
    """If sqlglot can read it once Soda's variables are out of the way."""
    return parsed(VARIABLE.sub("NULL", text), dialect) if text else None


def columns_read(check: ParsedCheck, table: Table, dialect: str) -> list[str]:
    """Those of its own table. A foreign query that reads other tables as well tells nothing."""
    metric = metric_of(check, table) if check.sql else None
    known = metric and not metric.base.is_custom
    names = [*check.columns, *(metric.columns_read if metric else ())]
    for tree in (tree_of(text, dialect) for text in ("" if known else check.sql, check.filter)):
        if tree and all(other.name.casefold() == table.name.casefold() for other in tree.find_all(exp.Table)):
            aliases = {"*", *(alias.alias for alias in tree.find_all(exp.Alias))}
            names += [column.name for column in tree.find_all(exp.Column) if column.name not in aliases]
    return list(dict.fromkeys(names))


def skip_conditions(text: str, dialect: str) -> Iterator[Term]:
    """Of foreign SQL that gives a fixed number in small periods or on certain dates."""
    node = parsed(text, dialect) if "CASE" in text.upper() else None
    node = node.expressions[0] if isinstance(node, exp.Select) and node.expressions else node
    while isinstance(node, exp.Case) and (other := node.args.get("default")) and not other.is_number:
        condition, usual = node.args["ifs"][0].this, node.args["ifs"][0].args["true"]
        of_size = any(isinstance(less.this, exp.Count) for less in condition.find_all(exp.LT))
        if usual.is_number and (of_size or not condition.find(exp.Column, exp.AggFunc)):
            yield enclosed(condition.sql(dialect))
        node = other
