"""Metrics whose SQL a person wrote."""

from dataclasses import dataclass

from sodagen.checks.base import Direct, Metric, QueryWithoutHistory
from sodagen.checks.measures import History, Series
from sodagen.checks.periods import Scope
from sodagen.sql.terms import Raw, Term, native, sql
from sodagen.table import Column

PLACEHOLDERS = ("table", "column", "period", "start", "end")


@dataclass(frozen=True)
class Templated(QueryWithoutHistory):
    template: str  # a query that has been vetted, with a hole for each of the placeholders
    column: Column | None
    kind = "template"
    is_custom = True

    def query(self, scope: Scope) -> Term:
        period = sql("({0})", scope.condition() or sql("1 = 1"))
        filled = native(self.template, scope.table, self.column or "", period, scope.start, scope.shifted(1))
        return sql("SELECT COALESCE(({0}), 0)", filled)


@dataclass(frozen=True)
class CustomSql(Direct):
    """An aggregate of which nothing is known but its text."""

    text: str
    kind = "custom_sql"
    is_custom = is_opaque = True

    def aggregate(self) -> Term:
        return Raw(self.text)


@dataclass(frozen=True)
class SqlWithPeriod(Metric):
    """The same for a query, or an aggregate that names the period, whose start stands between the pieces."""

    pieces: tuple[str, ...]
    is_query: bool
    has_history = False
    kind = "custom_sql_with_period"
    is_custom = is_opaque = True

    def _filled(self, scope: Scope) -> Term:
        holes = "{0}".join(f"{{{place}}}" for place in range(1, len(self.pieces) + 1))
        return native(holes, scope.start, *map(Raw, self.pieces))

    def expression(self, scope: Scope) -> Term:
        return sql("({0})", self._filled(scope)) if self.is_query else self._filled(scope)

    def query(self, scope: Scope) -> Term | None:
        return self._filled(scope) if self.is_query else None

    def series(self, history: History) -> Series:
        return [None] * len(history.periods)
