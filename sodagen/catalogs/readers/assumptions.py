"""Joins, divisions, casts and lists of values. Each would go wrong on some rows, mostly without an error."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.optimizer.scope import Scope

from sodagen.catalogs.entry import Assumption
from sodagen.catalogs.readers.lineage import Lineage, Traced
from sodagen.catalogs.readers.queries import Query, downstream, queries_of
from sodagen.common.progress import remark
from sodagen.common.text import first_few
from sodagen.settings.model import Settings
from sodagen.table import Table

MOST_QUERIES = 200  # the nearest to the table
CASTS = {
    "integer": exp.DataType.INTEGER_TYPES,
    "number": exp.DataType.REAL_TYPES,
    "date": exp.DataType.TEMPORAL_TYPES,
}


def assumptions_of(table: Table, dialect: str, settings: Settings) -> tuple[Assumption, ...]:
    # A model of the table's name makes it, from something that is called the same.
    others = (
        q for q in queries_of(settings) if not (q.is_model and q.name.casefold() == table.name.casefold())
    )
    queries = downstream(table.name, others)[:MOST_QUERIES]
    if unread := [query for query in queries if not query.statements(dialect)]:
        way_out = " `dbt compile` may help." if any(query.is_model for query in unread) else ""
        names = first_few([query.name for query in unread], 5)
        remark(f"No checks come from {names}, whose SQL cannot be read.{way_out}")
    lineage, found = Lineage(table, queries, dialect), list[Assumption]()
    for query, scopes in lineage.scopes.items():
        readings, handled = [Reading(lineage, query, scope) for scope in scopes], dict[str, set[str]]()
        for reading in readings:
            found += (*reading.keys(), *reading.divisors(), *reading.casts())
            for column, value in reading.values():
                handled.setdefault(column, set()).add(value)
        found += (
            Assumption("values", (column,), query.name, tuple(sorted(values)))
            for column, values in handled.items()
            if len(values) > 1
        )
    return tuple(dict.fromkeys(found))


@dataclass(frozen=True)
class Reading:
    """Of one SELECT."""

    lineage: Lineage
    query: Query
    scope: Scope

    def _traced(self, node: exp.Expr) -> Traced | None:
        return self.lineage.trace(node, self.scope, self.query)

    def keys(self) -> Iterator[Assumption]:
        """A second row in the joined table would double each row that it matches."""
        for join in self.scope.expression.args.get("joins") or ():
            alias, names = join.alias_or_name, [name.name for name in join.args.get("using") or ()]
            if join.kind in ("SEMI", "ANTI") or alias not in self.scope.selected_sources:
                continue
            on, source = join.args.get("on"), self.scope.selected_sources[alias][1]
            on = on and on.unnest()
            for part in on.flatten() if isinstance(on, exp.And) else filter(None, [on]):
                sides = [one.unnest() for one in part.iter_expressions()] if isinstance(part, exp.EQ) else []
                columns = [one for one in sides if isinstance(one, exp.Column)]
                own = [one for one in columns if one.table == alias] or [
                    one
                    for one in columns
                    if not one.table and self.lineage.within(source, one.name, self.query)
                ]
                # Any other condition may be what picks one row of several.
                names.append(own[0].name if len(own) == 1 and len(columns) == 2 else "")
            key = [self.lineage.within(source, name, self.query) for name in names]
            if key and all(one and one.repeats for one in key):
                yield Assumption("unique", tuple(sorted({one.column for one in key if one})), self.query.name)

    def divisors(self) -> Iterator[Assumption]:
        for division in self.scope.find_all(exp.Div, exp.IntDiv, exp.Mod):
            divisor = division.expression.unnest()
            yield from self._unless_guarded(
                "divisor", divisor.this if isinstance(divisor, exp.Cast) else divisor
            )

    def casts(self) -> Iterator[Assumption]:
        for cast in (one for one in self.scope.find_all(exp.Cast) if not isinstance(one, exp.TryCast)):
            for kind in (kind for kind, types in CASTS.items() if cast.to.this in types):
                yield from self._unless_guarded(kind, cast.this)

    def _unless_guarded(self, kind: str, node: exp.Expr) -> Iterator[Assumption]:
        """A query that tests the column first has thought of the bad value."""
        branch, where = node.find_ancestor(exp.Case, exp.Select), self.scope.expression.args.get("where")
        branch = branch if isinstance(branch, exp.Case) else node.find_ancestor(exp.If, exp.Select)
        tests = [one.this for one in branch.find_all(exp.If)] if isinstance(branch, exp.Case | exp.If) else []
        tested = (one for test in (*tests, where) if test for one in test.find_all(exp.Column))
        if (found := self._traced(node)) and not any(one == node and one is not node for one in tested):
            yield Assumption(kind, (found.column,), self.query.name)

    def values(self) -> Iterator[tuple[str, str]]:
        """Each that it picks out of a column. With NOT, it has a way with all the others too."""
        for node in self.scope.find_all(exp.EQ, exp.In, exp.Case):
            if isinstance(node.find_ancestor(exp.Not, exp.Select), exp.Not) or not node.this:
                continue
            branches = [one.this for one in node.args.get("ifs") or ()]
            parts = [node.this, *filter(None, [node.args.get("expression")]), *node.expressions, *branches]
            if found := next(filter(None, map(self._traced, parts[:2])), None):
                yield from ((found.column, one.name) for one in parts if isinstance(one, exp.Literal))
