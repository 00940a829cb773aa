"""From comparisons as the model writes them, in SQL, to typed claims. Nothing of its text is kept."""

import re
from collections.abc import Iterator, Sequence

import sqlglot
from sqlglot import exp

from sodagen.checks.claims import MIRRORED, Claim, Statement, Test
from sodagen.errors import InputError
from sodagen.llm.sentences.meaning import statement_of
from sodagen.llm.sentences.names import Names, is_time
from sodagen.profiling.profile import ColumnProfile

TESTS: dict[type[exp.Expr], Test] = {
    exp.LT: "less_than", exp.LTE: "at_most", exp.GT: "greater_than", exp.GTE: "at_least", exp.EQ: "equal_to",
    exp.NEQ: "different_from", exp.Between: "between", exp.In: "one_of", exp.Is: "equal_to",
}  # fmt: skip
OPERATORS: dict[type[exp.Expr], str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
UNREADABLE = "the model's reading is no rule of a kind that can be checked"


def statement_in(conditions: Sequence[str], rule: str, names: Names) -> Statement:
    if not rule.strip():
        raise InputError("the model takes it for no rule on one row's columns")
    try:
        main = _claim(_parsed(rule), names)
        trees = [_parsed(text) for text in conditions if text.strip()]
        either = len(trees) == 1 and isinstance(trees[0], exp.Or) and not _is_list(trees[0])
        joint = exp.Or if either else exp.And
        parts = [part for tree in trees for part in (tree.flatten() if isinstance(tree, joint) else [tree])]
        return statement_of(main, [_claim(part.unnest(), names) for part in parts], either)
    except (sqlglot.errors.SqlglotError, RecursionError, ValueError):  # the last for a number such as 1e
        raise InputError(UNREADABLE) from None


def _parsed(text: str) -> exp.Expr:
    return sqlglot.parse_one(re.sub(r"(?i)^\s*unique ?\(", "is_key(", text), dialect="duckdb").unnest()


def _is_list(tree: exp.Or) -> bool:
    return (
        all(isinstance(part, exp.EQ) for part in tree.flatten()) and len(set(tree.find_all(exp.Column))) == 1
    )


def _claim(tree: exp.Expr, names: Names) -> Claim:
    match tree:
        case exp.Not():
            return _claim(tree.this.unnest(), names).negated()
        case exp.Or() if _is_list(tree):
            values = tuple(_value(part.expression) for part in tree.flatten())
            return Claim(
                column=_column(next(tree.flatten()).this, names).name, must_be="one_of", values=values
            )
        case exp.And(this=exp.GTE() as low, expression=exp.LTE() as high) if low.this == high.this:
            return _comparison(low.this, "between", [low.expression, high.expression], names)
        case exp.Anonymous(name="is_key") if 0 < len(tree.expressions) <= 2:
            first, *second = (_column(one, names).name for one in tree.expressions)
            return Claim(column=first, must_be="unique", other_column=next(iter(second), None))
        case exp.Format() if len(tree.expressions) == 1:
            return _comparison(tree.this, "format", tree.expressions, names)
        case exp.Column() if names.flags(tree.name):
            return _comparison(tree, "equal_to", [exp.true()], names)
        case exp.Is(expression=exp.Null()):
            empty = Claim(column=_column(tree.this, names).name, must_be="empty")
            return empty.negated() if tree.args.get("negate") else empty
    sides = (tree.args.get("low"), tree.args.get("high"), tree.expression, *tree.expressions)
    right = [one.unnest() for one in sides if one]
    if type(tree) not in TESTS or not right:
        raise InputError(UNREADABLE)
    return _comparison(tree.this.unnest(), TESTS[type(tree)], right, names)


def _comparison(left: exp.Expr, test: Test, right: Sequence[exp.Expr], names: Names) -> Claim:
    other = right[0]
    if isinstance(left, exp.Add | exp.Sub) and len(right) == 1:  # leaves one column on the left
        moved = exp.paren(left.expression) if isinstance(left.expression, exp.Binary) else left.expression
        other = (
            exp.Sub(this=other, expression=moved)
            if isinstance(left, exp.Add)
            else exp.Add(this=moved, expression=other)
        )
        is_plain = isinstance(left, exp.Sub) and right[0].sql() == "0"
        return _comparison(left.this.unnest(), test, [left.expression if is_plain else other], names)
    column = _column(left, names)
    if not any(one.find(exp.Column) for one in right):
        return Claim(column=column.name, must_be=test, values=tuple(map(_value, right)))
    if len(right) > 1 or any(_column(one, names) is column for one in other.find_all(exp.Column)):
        raise InputError(UNREADABLE)
    if isinstance(other, exp.Column):
        return Claim(column=column.name, must_be=test, other_column=_column(other, names).name)
    if not is_time(column):
        return Claim(column=column.name, must_be=test, formula=tuple(_formula(other, names)))
    if not isinstance(other, exp.Add | exp.Sub):
        raise InputError(UNREADABLE)
    later, earlier, gap = column.name, _column(other.this, names).name, other.expression
    if isinstance(other, exp.Sub):
        later, earlier, test = earlier, later, MIRRORED.get(test, test)
    # The number is in the sentence's unit, which the model is not asked for.
    length = _value(gap.this if isinstance(gap, exp.Interval) else gap)
    return Claim(column=later, must_be=test, other_column=earlier, values=(length,), gap_in="days")


def _column(tree: exp.Expr, names: Names) -> ColumnProfile:
    if not isinstance(tree, exp.Column):
        raise InputError(UNREADABLE)
    if len(found := names.named(tree.name)) != 1:
        raise InputError("it speaks of something for which the table has no column")
    return names.columns[found[0]]


def _value(tree: exp.Expr) -> str:
    if isinstance(tree, exp.Cast):
        return _value(tree.this)
    if isinstance(tree, exp.Neg):
        return f"-{_value(tree.this)}"
    if not isinstance(tree, exp.Literal | exp.Boolean):
        raise InputError(UNREADABLE)
    return str(tree.this).lower() if isinstance(tree, exp.Boolean) else tree.name.removesuffix(" 00:00:00")


def _formula(tree: exp.Expr, names: Names) -> Iterator[str | float]:
    if isinstance(tree, exp.Paren):
        yield from ("(", *_formula(tree.this, names), ")")
    elif sign := OPERATORS.get(type(tree)):
        yield from (*_formula(tree.this, names), sign, *_formula(tree.expression, names))
    else:
        yield float(tree.to_py()) if tree.is_number else _column(tree, names).name
