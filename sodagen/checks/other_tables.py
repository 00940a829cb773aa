"""Metrics that reach outside the table, or are a person's own query."""

from dataclasses import dataclass, replace

from sodagen.checks.comparisons import Query
from sodagen.checks.measures import ROWS, History, Measure, Orphaned, Series
from sodagen.checks.metrics import Direct, Metric, Unit
from sodagen.checks.periods import Scope
from sodagen.sql.terms import (
    ALL,
    Raw,
    RowSet,
    Term,
    aliased,
    call,
    columns_in,
    count,
    count_where,
    native,
    sql,
)
from sodagen.table import Column

PLACEHOLDERS = ("table", "column", "period", "start", "end")


@dataclass(frozen=True)
class Orphans(Query):
    """Rows whose values are not in the other table: their number, or their percent of the filled ones."""

    orphaned: Orphaned
    percent: bool = False
    kind = "orphans"

    @property
    def unit(self) -> Unit:
        return "%" if self.percent else "rows"

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, 100 if self.percent else rows

    def query(self, scope: Scope) -> Term:
        share = sql("COALESCE(100.0 * {0} / NULLIF(COUNT(v0), 0), 0)", Orphaned.COUNT)
        return self.orphaned.beside_keys(scope.rows()).select(share if self.percent else Orphaned.COUNT)

    def failing_rows(self, rows: RowSet) -> Term:
        orphans = self.orphaned.beside_keys(rows).where(sql("v0 IS NOT NULL"), Orphaned.UNKNOWN)
        return orphans.select(Raw("here.*"))

    def measures(self) -> tuple[Measure, ...]:
        return (self.orphaned, count(self.orphaned.filled))

    def series(self, history: History) -> Series:
        pairs = zip(history.measured[self.orphaned], history.counts(self.orphaned.filled), strict=True)
        return [
            (orphans or 0) * (100 / filled if self.percent and filled else 1) for orphans, filled in pairs
        ]


class CustomQuery(Query):
    """A metric whose past can be had only by running it on each period."""

    has_history = False

    def series(self, history: History) -> Series:
        return [None] * len(history.periods)


@dataclass(frozen=True)
class Undated(CustomQuery):
    """The table's rows that are in no period, and that no other check would therefore see."""

    lost: Term
    percent: bool = False
    kind = "undated_rows"

    @property
    def unit(self) -> Unit:
        return "%" if self.percent else "rows"

    def query(self, scope: Scope) -> Term:
        rows = replace(scope, calendar=None).rows()
        share = sql("COALESCE(100.0 * {0} / NULLIF(COUNT(*), 0), 0)", count_where(self.lost))
        return rows.select(share) if self.percent else rows.where(self.lost).select(ROWS)

    def failing_rows(self, rows: RowSet) -> Term:
        return replace(rows, conditions=()).where(self.lost).select(ALL)


@dataclass(frozen=True)
class Disagreement(CustomQuery):
    """The gap between two tables' totals, in percent of the larger."""

    total: Term
    other: Scope
    other_total: Term
    unit = "%"
    kind = "gap_between_totals"

    @property
    def columns_read(self) -> tuple[str, ...]:
        return tuple(column.name for column in columns_in(self.total))

    def query(self, scope: Scope) -> Term:
        here, there = (
            own.rows().select(aliased(call("float", sql("COALESCE({0}, 0)", total)), "total"))
            for total, own in (
                (self.total, scope),
                (self.other_total, replace(self.other, start=scope.start)),
            )
        )
        gap = "100 * ABS(here.total - there.total) / NULLIF(GREATEST(ABS(here.total), ABS(there.total)), 0)"
        return sql(f"SELECT COALESCE({gap}, 0) FROM ({{0}}) AS here CROSS JOIN ({{1}}) AS there", here, there)


@dataclass(frozen=True)
class Templated(CustomQuery):
    template: str  # a query that has been vetted, with a hole for each of the placeholders
    column: Column | None
    kind = "template"

    def query(self, scope: Scope) -> Term:
        period = sql("({0})", scope.condition() or sql("1 = 1"))
        filled = native(self.template, scope.table, self.column or "", period, scope.start, scope.shifted(1))
        return sql("SELECT COALESCE(({0}), 0)", filled)


@dataclass(frozen=True)
class CustomSql(Direct):
    """An aggregate of which nothing is known but its text."""

    text: str
    kind = "custom_sql"

    def aggregate(self) -> Term:
        return Raw(self.text)


@dataclass(frozen=True)
class SqlWithPeriod(Metric):
    """The same for a query, or an aggregate that names the period, whose start stands between the pieces."""

    pieces: tuple[str, ...]
    is_query: bool
    has_history = False
    kind = "custom_sql_with_period"

    def _filled(self, scope: Scope) -> Term:
        holes = "{0}".join(f"{{{place}}}" for place in range(1, len(self.pieces) + 1))
        return native(holes, scope.start, *map(Raw, self.pieces))

    def expression(self, scope: Scope) -> Term:
        return sql("({0})", self._filled(scope)) if self.is_query else self._filled(scope)

    def query(self, scope: Scope) -> Term | None:
        return self._filled(scope) if self.is_query else None

    def series(self, history: History) -> Series:
        return [None] * len(history.periods)
