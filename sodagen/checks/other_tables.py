"""Metrics that hold the table against another."""

from dataclasses import dataclass, replace

from sodagen.checks.measures import History, Measure, Orphaned, Series
from sodagen.checks.metrics import Query, QueryWithoutHistory
from sodagen.checks.periods import Scope
from sodagen.checks.traits import NOTHING, Builtin
from sodagen.sql.terms import Raw, RowSet, Term, aliased, call, columns_in, count, sql


@dataclass(frozen=True)
class Orphans(Query):
    """Rows whose values are not in the other table: their number, or their percent of the filled ones."""

    orphaned: Orphaned
    percent: bool = False
    kind = "orphans"
    shows = NOTHING

    @property
    def builtin(self) -> Builtin:
        return Builtin("reference", self.orphaned.columns, is_exact=False)

    @property
    def unit(self) -> str:
        return "%" if self.percent else "rows"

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


@dataclass(frozen=True)
class Disagreement(QueryWithoutHistory):
    """The gap between two tables' totals, in percent of the larger."""

    total: Term
    other: Scope
    other_total: Term
    unit = "%"
    kind = "gap_between_totals"
    shows = NOTHING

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
