"""Which of a table's columns a name in a query stands for, through subqueries and other queries."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from sodagen.catalogs.readers.queries import Query
from sodagen.table import Table

DEEPEST = 60  # subqueries between a name and the table


@dataclass(frozen=True)
class Traced:
    column: str
    repeats: bool = True  # a duplicate in the table would still be one here


class Lineage:
    def __init__(self, table: Table, queries: Sequence[Query], dialect: str) -> None:
        self._table, self._columns = table, {column.name.casefold(): column.name for column in table.columns}
        self.scopes = {query: list(_scopes(query, dialect)) for query in queries}
        self._results = {query.name.casefold(): (query, own[-1]) for query, own in self.scopes.items() if own}
        self._known: dict[tuple[int, str], Traced | None] = {}

    def trace(self, node: exp.Expr, scope: Scope, query: Query, depth: int = 0) -> Traced | None:
        """None for all but one of the table's columns, as it is stored."""
        if not isinstance(node := node.unnest(), exp.Column):
            return None
        sources = (one for alias, (_, one) in scope.selected_sources.items() if node.table in ("", alias))
        return next(filter(None, (self.within(one, node.name, query, depth) for one in sources)), None)

    def within(self, source: exp.Table | Scope, name: str, query: Query, depth: int = 0) -> Traced | None:
        if (key := (id(source), name)) not in self._known and depth < DEEPEST:
            self._known[key] = None  # for a query that reads itself
            self._known[key] = self._within(source, name, query, depth + 1)
        return self._known.get(key)

    def _within(self, source: exp.Table | Scope, name: str, query: Query, depth: int) -> Traced | None:
        if isinstance(source, Scope):
            return self._selected(source, name, query, depth)
        schema = (self._table.schema or "").casefold()
        is_elsewhere = source.db and schema and source.db != schema and not query.is_model
        if source.name == self._table.name.casefold() and not is_elsewhere:
            return Traced(self._columns[name]) if name in self._columns else None
        other = self._results.get(source.name)
        return self.within(other[1], name, other[0], depth) if other else None

    def _selected(self, scope: Scope, name: str, query: Query, depth: int) -> Traced | None:
        select = scope.expression
        if not isinstance(select, exp.Select):
            found = next(
                filter(None, (self.within(one, name, query, depth) for one in scope.set_operation_scopes)),
                None,
            )
            return found and replace(found, repeats=False)
        named = [one.unalias() for one in select.selects if one.alias_or_name == name]
        stars = [exp.column(name, one.args.get("table")) for one in select.selects if one.is_star]
        found = next(filter(None, (self.trace(one, scope, query, depth) for one in named or stars)), None)
        # Whoever groups or numbers the rows has seen to their duplicates.
        merges = any(map(select.args.get, ("group", "distinct", "qualify", "limit"))) or scope.find(
            exp.Window
        )
        return found and replace(found, repeats=found.repeats and not merges)


def _scopes(query: Query, dialect: str) -> Iterator[Scope]:
    """The last is that of its result."""
    for statement in query.statements(dialect):
        with suppress(SqlglotError):
            yield from [scope for scope in traverse_scope(statement) if scope.selected_sources is not None]
