"""A template goes through sqlglot once for each engine. Printing a term then only fills it in."""

from collections.abc import Callable
from dataclasses import dataclass
from string import Formatter

import sqlglot
from sqlglot import exp

from sodagen.sql.layout import with_breaks
from sodagen.sql.parsing import parsed

# From the loosest to the tightest.
OPERATORS = (
    (exp.Or,),
    (exp.And,),
    (exp.Not,),
    (exp.Predicate, exp.RegexpLike),
    (exp.DPipe,),
    (exp.Add, exp.Sub),
    (exp.Mul, exp.Div, exp.Mod),
    (exp.Neg, exp.AtTimeZone),
)
ATOM = len(OPERATORS) + 1


@dataclass(frozen=True)
class Compiled:
    text: str  # for str.format
    holes: tuple[tuple[int, int], ...]  # which part goes into each, and the precedence that it needs there
    precedence: int


def compiled(
    template: str, dialect: str, rewrite: Callable[[exp.Expr], exp.Expr] | None, parse: bool
) -> Compiled:
    """With no `rewrite` the template is in the engine's own SQL, and is parsed only for its precedence."""
    text, parts = "", list[int]()
    for literal, field, _, _ in Formatter().parse(template):
        text += literal + (_hole(len(parts)) if field else "")
        parts += [int(field)] if field else []
    tree = sqlglot.parse_one(text) if rewrite else (parse and parsed(text, dialect)) or exp.Null()
    needs = {column.name: _needed(column) for column in tree.find_all(exp.Column)}
    if rewrite:
        text = _translated(tree, dialect, rewrite)
    text = with_breaks(text, dialect).replace("{", "{{").replace("}", "}}")
    for place in range(len(parts)):
        text = text.replace(_hole(place), f"{{{place}}}")
    holes = tuple((part, needs.get(_hole(place), 0)) for place, part in enumerate(parts))
    return Compiled(text, holes, _precedence(tree))


def _hole(place: int) -> str:
    return f"SODAGEN_HOLE_{place}_"


def _precedence(node: exp.Expr | None) -> int:
    return next((level for level, kinds in enumerate(OPERATORS, 1) if isinstance(node, kinds)), ATOM)


def _needed(hole: exp.Expr) -> int:
    level = _precedence(parent := hole.parent)
    if level == ATOM or hole.arg_key == "expressions":
        return 0
    is_left = (
        hole.arg_key == "this" and isinstance(parent, exp.Binary) and not isinstance(parent, exp.Predicate)
    )
    return level if is_left or isinstance(parent, exp.Connector) else level + 1


def _translated(tree: exp.Expr, name: str, rewrite: Callable[[exp.Expr], exp.Expr]) -> str:
    dialect, root = sqlglot.Dialect.get_or_raise(name), exp.Paren(this=tree.copy())
    for node in reversed(list(root.this.walk())):
        if isinstance(node, exp.Div):  # ours never divide two integers, so no cast is needed
            node.set("typed", dialect.TYPED_DIVISION)
            node.set("safe", dialect.SAFE_DIVISION)
        elif isinstance(node, exp.Greatest):  # nor do they compare NULLs
            node.set("ignore_nulls", dialect.LEAST_GREATEST_IGNORES_NULLS)
        elif isinstance(node, exp.Substring):  # every engine takes this form
            node.replace(exp.Anonymous(this="SUBSTRING", expressions=list(node.args.values())[:3]))
        elif isinstance(node, exp.Not) and isinstance(test := node.this, exp.Is | exp.In):
            # sqlglot would write `NOT x IS NULL`, which people misread.
            sign = "IS NOT NULL" if isinstance(test, exp.Is) else f"NOT IN ({test.expressions[0].sql(name)})"
            node.replace(exp.var(f"{test.this.sql(name)} {sign}"))
        elif (new := rewrite(node)) is not node:
            node.replace(new)
    return str(root.this.sql(name))
