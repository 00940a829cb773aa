"""Which of a table's files and columns a query may read. In doubt, all."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import duckdb
import pyarrow as pa
from sqlglot import exp

from sodagen.sql.parsing import parsed


@dataclass(frozen=True)
class Need:
    """`files` is a condition on the columns low_N, high_N and nulls_N, where N is a column's place."""

    files: str = "TRUE"
    columns: frozenset[str] | None = None  # in lower case; None for all
    is_glance: bool = False  # a few rows of those files are enough

    def places_in(self, bounds: pa.Table) -> list[int]:
        """`bounds` has a row for each file, with its `place`."""
        with duckdb.connect(config={"enable_external_access": False}) as local:
            local.execute("SET TimeZone = 'UTC'").register("files", bounds)
            try:
                return [
                    n
                    for (n,) in local.sql(f"SELECT place FROM files WHERE {self.files} ORDER BY 1").fetchall()
                ]
            except duckdb.Error:  # the query itself will meet it
                return list(range(len(bounds)))


def need_of(statement: str, table: str, places: Mapping[str, int], constant: Collection[str]) -> Need | None:
    """`places` has the columns that have bounds. Both it and `constant` are in lower case."""
    if table.casefold() not in statement.casefold():
        return None
    if not (tree := parsed(statement, "duckdb")):
        return Need()
    if not (uses := [one for one in tree.find_all(exp.Table) if one.name.casefold() == table.casefold()]):
        return None
    conditions, is_decided = [], True
    for use in uses:
        select = use.parent.parent if isinstance(use.parent, exp.From) else None
        where = (
            select.args.get("where")
            if isinstance(select, exp.Select) and not select.args.get("joins")
            else None
        )
        bounds = _Bounds(use.alias_or_name, places, constant)
        conditions.append(bounds.may_hold(where.this) if where else "TRUE")
        is_decided &= bounds.is_decided and select is tree
    names = frozenset(name.name.casefold() for name in tree.find_all(exp.Identifier))
    whole_rows = {use.alias_or_name.casefold() for use in uses} & {
        one.name.casefold() for one in tree.find_all(exp.Column)
    }
    stars = [star for star in tree.find_all(exp.Star, exp.Columns) if not isinstance(star.parent, exp.Count)]
    is_plain = not (tree.find(exp.AggFunc) or any(map(tree.args.get, ("group", "order", "distinct"))))
    return Need(
        " OR ".join(f"({one})" for one in conditions),
        None if stars or whole_rows else names,
        is_decided and is_plain and bool(tree.args.get("limit")),
    )


@dataclass
class _Bounds:
    alias: str
    places: Mapping[str, int]
    constant: Collection[str]
    is_decided: bool = True  # the bounds say something of every part of the condition

    def may_hold(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Paren):
            return self.may_hold(node.this)
        if isinstance(node, exp.And | exp.Or):
            return f"({self.may_hold(node.left)} {node.key} {self.may_hold(node.right)})"
        columns = list(node.find_all(exp.Column))
        if columns and all(map(self._is_own, columns)) and not node.find(exp.Query):
            if all(column.name.casefold() in self.constant for column in columns):
                on_files = exp.Paren(this=node.copy()).transform(self._as_constant)
                return f"COALESCE({on_files.sql('duckdb')}, FALSE)"
            if len(columns) == 1 and node.this is columns[0] and (found := self._by_range(node, columns[0])):
                return f"COALESCE({found}, TRUE)"
        self.is_decided = False
        return "TRUE"

    def _is_own(self, column: exp.Column) -> bool:
        return (
            column.table.casefold() in ("", self.alias.casefold()) and column.name.casefold() in self.places
        )

    def _as_constant(self, node: exp.Expr) -> exp.Expr:
        return (
            exp.column(f"low_{self.places[node.name.casefold()]}") if isinstance(node, exp.Column) else node
        )

    def _by_range(self, node: exp.Expr, column: exp.Column) -> str | None:
        low, high, nulls = (
            f"{stat}_{self.places[column.name.casefold()]}" for stat in ("low", "high", "nulls")
        )
        values = [f"({value.sql('duckdb')})" for value in (*node.expressions, node.expression) if value]
        match node:
            case exp.Is() if isinstance(node.expression, exp.Null) and not node.args.get("negate"):
                return f"{nulls} > 0"
            case exp.GT() | exp.GTE():
                return f"{high} >= {values[0]}"
            case exp.LT() | exp.LTE():
                return f"{low} {'<' if isinstance(node, exp.LT) else '<='} {values[0]}"
            case exp.EQ() | exp.In() if values:
                return " OR ".join(f"{value} BETWEEN {low} AND {high}" for value in values)
        return None
