"""Rules that are written as a SQL condition on one row."""

from dataclasses import replace
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.simplify import simplify

from sodagen.checks.metrics import Matching
from sodagen.errors import InputError
from sodagen.rules.custom.parsed_rule import ORDER_TOPICS, ParsedRule
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Raw, sql
from sodagen.table import Table, Type

# Those that give the same answer on every run, and read nothing but the row.
FUNCTIONS = (
    *(exp.And, exp.Or, exp.Case, exp.If, exp.Cast, exp.TryCast, exp.Coalesce, exp.Nullif),
    *(exp.Greatest, exp.Least, exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Sign, exp.Sqrt, exp.Pow, exp.Ln),
    *(
        exp.Length,
        exp.Lower,
        exp.Upper,
        exp.Trim,
        exp.Substring,
        exp.Left,
        exp.Right,
        exp.Concat,
        exp.Replace,
    ),
    *(exp.StartsWith, exp.EndsWith, exp.Contains, exp.StrPosition, exp.SplitPart),
    *(exp.RegexpLike, exp.RegexpILike, exp.RegexpFullMatch, exp.RegexpReplace, exp.RegexpExtract),
    *(exp.Extract, exp.Year, exp.Month, exp.Day, exp.Hour, exp.Date, exp.DateTrunc, exp.TimestampTrunc),
    *(exp.DateDiff, exp.DateAdd, exp.DateSub, exp.TsOrDsAdd, exp.TsOrDsToDate, exp.TimeStrToTime),
)
TESTS = (exp.Predicate, exp.Connector, exp.Not, exp.Case, exp.Column, exp.Func)
COMPARISONS = (
    *(exp.Connector, exp.Not, exp.Paren, exp.Column, exp.Identifier, exp.Literal, exp.Neg),
    *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between),
)


class NotSql(Exception):
    """The text is no condition on this table, so it may be a sentence."""


def read_condition(text: str, table: Table, dialect: Dialect) -> ParsedRule:
    try:
        first, *more = [tree for tree in sqlglot.parse(text, dialect=dialect.name) if tree]
    except (sqlglot.errors.SqlglotError, ValueError, RecursionError):
        raise NotSql("it is not valid SQL") from None
    tree = first.unnest()
    if more or first.find(exp.Query, exp.DML, exp.DDL, exp.Drop):
        raise InputError("it may look at one row only, with no query or second statement; use a template")
    if not isinstance(tree, TESTS) or any(
        isinstance(node.expression, exp.Column) for node in tree.find_all(exp.Is)
    ):
        raise NotSql("it is not a SQL condition")
    names = []
    for reference in list(tree.find_all(exp.Column, bfs=False)):
        try:
            names.append(table.column(reference.name).name)
        except InputError as error:
            raise NotSql(str(error).rstrip(".")) from None
        reference.set("this", exp.to_identifier(names[-1], quoted=True))
        reference.set("table", None)
    for function in tree.find_all(exp.Func):
        if not isinstance(function, FUNCTIONS):
            name = function.name if isinstance(function, exp.Anonymous) else function.sql_name()
            raise InputError(
                f"{name.upper()} is not among the functions that read one row alone; use a template"
            )
    if any(
        isinstance(null.parent, exp.Predicate) and not isinstance(null.parent, exp.Is)
        for null in tree.find_all(exp.Null)
    ):
        raise InputError("no row can break a comparison with NULL; write IS NULL or IS NOT NULL")
    if isinstance(tree, exp.Column) and table.column(tree.name).type is not Type.BOOLEAN:
        raise InputError("a column's name is not a condition")
    if not names:
        raise InputError("it names no column")
    if _always_holds(tree):
        raise InputError("no row can break it")
    holds = Raw(dialect.vetted(tree), tuple(map(table.column, dict.fromkeys(names))))
    broken, concerned = (Matching(sql(template, holds)) for template in ("NOT ({0})", "({0}) IS NOT NULL"))
    parsed = ParsedRule(tuple(dict.fromkeys(names)), broken, text, text, concerned)
    of_two = isinstance(tree, exp.GTE | exp.LTE) and all(
        isinstance(s, exp.Column) for s in (tree.left, tree.right)
    )
    return replace(parsed, replaces=ORDER_TOPICS if of_two else ())


def _always_holds(condition: exp.Expr) -> bool:
    """Such as `a <> 1 OR a <> 2`. One column compared with constants can only change its answer at those."""
    columns = {column.name for column in condition.find_all(exp.Column)}
    if len(columns) > 1 or not all(isinstance(node, COMPARISONS) for node in condition.walk()):
        return False
    constants = [literal.to_py() for literal in condition.find_all(exp.Literal)]
    numbers = sorted(
        {0, *(sign * float(one) for one in constants if not isinstance(one, str) for sign in (1, -1))}
    )
    tried: list[float | str] = [*numbers, *((a + b) / 2 for a, b in pairwise(numbers)), -1e30, 1e30]
    if texts := [one for one in constants if isinstance(one, str)]:
        tried = ["", *texts, *(f"{text}!" for text in texts)]

    def holds_for(value: float | str) -> bool:
        filled = condition.transform(
            lambda node: exp.convert(value) if isinstance(node, exp.Column) else node
        )
        return bool(simplify(filled) == exp.true())

    return all(map(holds_for, tried))
