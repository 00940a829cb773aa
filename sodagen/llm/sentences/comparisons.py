"""From a comparison as the model writes it, in SQL, to a typed claim. Nothing of its text is kept."""

import re
from collections.abc import Iterator, Mapping

import sqlglot
from sqlglot import exp

from sodagen.checks.claims import Claim, Test
from sodagen.errors import InputError
from sodagen.llm.sentences.clause import alike
from sodagen.llm.sentences.vocabulary import FILLERS
from sodagen.profiling.profile import ColumnProfile
from sodagen.table import Type, words_of

TESTS: dict[type[exp.Expr], Test] = {
    exp.LT: "less_than", exp.LTE: "at_most", exp.GT: "greater_than", exp.GTE: "at_least", exp.EQ: "equal_to",
    exp.NEQ: "different_from", exp.Between: "between", exp.In: "one_of", exp.Is: "equal_to",
}  # fmt: skip
MIRRORED: dict[Test, Test] = {"less_than": "greater_than", "at_most": "at_least"}
MIRRORED |= {after: before for before, after in MIRRORED.items()}
SIGNS: dict[type[exp.Expr], str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
UNREADABLE = "the model's reading is no rule of a kind that can be checked"
Columns = Mapping[str, ColumnProfile]  # by their names in small letters


def claims_in(text: str, columns: Columns) -> list[Claim]:
    """One for each part between ANDs."""
    text = re.sub(
        r"(?i)^\s*unique ?\(", "is_key(", re.sub(r"(?i)(?<=\d) (days?|hours?|minutes?)\s*$", "", text)
    )
    try:
        tree = sqlglot.parse_one(text, dialect="duckdb").unnest()
        parts = tree.flatten() if isinstance(tree, exp.And) else [tree]
        return [_claim(part.unnest(), columns) for part in parts]
    except (sqlglot.errors.SqlglotError, RecursionError, ValueError):  # the last for a number such as 1e
        raise InputError(UNREADABLE) from None


def _claim(tree: exp.Expr, columns: Columns) -> Claim:
    if isinstance(tree, exp.Not):
        return _claim(tree.this.unnest(), columns).negated()
    if isinstance(tree, exp.Or):
        parts = [_claim(part.unnest(), columns) for part in tree.flatten()]
        if any(part.columns != parts[0].columns[:1] or part.must_be != "equal_to" for part in parts):
            raise InputError(UNREADABLE)
        return Claim(
            column=parts[0].column, must_be="one_of", values=tuple(v for part in parts for v in part.values)
        )
    if isinstance(tree, exp.Anonymous) and tree.name.lower() == "is_key" and 0 < len(tree.expressions) <= 2:
        first, *second = (_column(one, columns).name for one in tree.expressions)
        return Claim(column=first, must_be="unique", other_column=next(iter(second), None))
    if isinstance(tree, exp.Column):
        column = _column(tree, columns)
        if column.column.type is Type.BOOLEAN:
            return Claim(column=column.name, must_be="equal_to", values=("true",))
        return Claim(column=column.name, must_be="filled_in")
    if isinstance(tree, exp.Format) and len(tree.expressions) == 1:
        name = _column(tree.this, columns).name
        return Claim(column=name, must_be="format", values=(_value(tree.expressions[0]),))
    if isinstance(tree, exp.Like) and "@" in tree.expression.name:
        return Claim(column=_column(tree.this, columns).name, must_be="format", values=("email",))
    if not (test := TESTS.get(type(tree))):
        raise InputError(UNREADABLE)
    left = tree.this.unnest()
    if isinstance(tree.expression, exp.Null):
        is_filled = tree.args.get("negate") or isinstance(tree, exp.NEQ)
        return Claim(column=_column(left, columns).name, must_be="filled_in" if is_filled else "empty")
    right = (
        [tree.args["low"], tree.args["high"]]
        if isinstance(tree, exp.Between)
        else tree.expressions or [tree.expression]
    )
    right = [one.unnest() for one in right if one]
    if not right:
        raise InputError(UNREADABLE)
    if isinstance(tree, exp.Between) and isinstance(
        right[0], exp.Column
    ):  # from a date to some days after it
        test, right = "at_most", right[1:]
    if not isinstance(left, exp.Column) and isinstance(right[0], exp.Column) and len(right) == 1:
        left, right, test = right[0], [left], MIRRORED.get(test, test)
    if isinstance(left, exp.Sub) and _column(left.this, columns).values.dtype.is_temporal():
        later, earlier = (_column(one, columns).name for one in (left.this, left.expression))
        return Claim(
            column=later, must_be=test, other_column=earlier, values=tuple(map(_value, right)), gap_in="days"
        )
    if isinstance(left, exp.Div) and len(right) == 1:  # for a negative divisor, the data refutes it
        limit = exp.paren(right[0]) if isinstance(right[0], exp.Add | exp.Sub) else right[0]
        left, right = left.this.unnest(), [exp.Mul(this=limit, expression=left.expression)]
    while isinstance(left, exp.Add | exp.Sub) and len(right) == 1:  # leaves one column on the left
        other, is_zero = left.expression, right[0].is_number and not right[0].to_py()
        other = exp.paren(other) if isinstance(other, exp.Add | exp.Sub) else other
        moved = exp.Sub if isinstance(left, exp.Add) else exp.Add
        left = left.this.unnest()
        right = [other if is_zero and moved is exp.Add else moved(this=right[0], expression=other)]
    return _against(_column(left, columns), test, right, columns)


def _against(column: ColumnProfile, test: Test, right: list[exp.Expr], columns: Columns) -> Claim:
    other, name = right[0], column.name
    if not any(one.find(exp.Column) for one in right):
        return Claim(column=name, must_be=test, values=tuple(map(_value, right)))
    if len(right) > 1 or any(_column(one, columns) is column for one in other.find_all(exp.Column)):
        raise InputError(UNREADABLE)
    if isinstance(other, exp.Column):
        return Claim(column=name, must_be=test, other_column=_column(other, columns).name)
    if not column.values.dtype.is_temporal():
        return Claim(column=name, must_be=test, formula=tuple(_formula(other, columns)))
    if not isinstance(other, exp.Add | exp.Sub):
        raise InputError(UNREADABLE)
    start, gap = _column(other.this, columns).name, (_value(other.expression),)
    if isinstance(other, exp.Sub):
        name, start, test = start, name, MIRRORED.get(test, test)
    return Claim(column=name, must_be=test, other_column=start, values=gap, gap_in="days")


def _column(tree: exp.Expr, columns: Columns) -> ColumnProfile:
    if not isinstance(tree, exp.Column):
        raise InputError(UNREADABLE)
    if tree.name.casefold() in columns:
        return columns[tree.name.casefold()]
    # `launched_on` for launch_date
    near = [column for name, column in columns.items() if _same_words(name, tree.name)]
    if len(near) != 1:
        raise InputError("it speaks of something for which the table has no column")
    return near[0]


def _same_words(one: str, other: str) -> bool:
    first, second = ([word for word in words_of(name) if word not in FILLERS] for name in (one, other))
    return 0 < len(first) == len(second) and all(map(alike, first, second))


def _value(tree: exp.Expr) -> str:
    if isinstance(tree, exp.Interval | exp.Cast):
        return _value(tree.this)
    if isinstance(tree, exp.Neg):
        return f"-{_value(tree.this)}"
    if not isinstance(tree, exp.Literal | exp.Boolean):
        raise InputError(UNREADABLE)
    return (
        str(tree.this).lower() if isinstance(tree, exp.Boolean) else str(tree.this).removesuffix(" 00:00:00")
    )


def _formula(tree: exp.Expr, columns: Columns) -> Iterator[str | float]:
    if isinstance(tree, exp.Paren):
        yield from ("(", *_formula(tree.this, columns), ")")
    elif sign := SIGNS.get(type(tree)):
        yield from (*_formula(tree.this, columns), sign, *_formula(tree.expression, columns))
    elif tree.is_number:
        yield float(tree.to_py())
    else:
        yield _column(tree, columns).name
