"""Metrics of the whole table, for what no single period shows."""

from dataclasses import dataclass, replace

from sodagen.checks.base import QueryWithoutHistory
from sodagen.checks.measures import ROWS
from sodagen.checks.metrics import Duplicates
from sodagen.checks.periods import Scope
from sodagen.checks.traits import NOTHING
from sodagen.sql.terms import ALL, RowSet, Term, count_where, sql


@dataclass(frozen=True)
class Undated(QueryWithoutHistory):
    """The table's rows that are in no period, and that no other check would therefore see."""

    lost: Term
    percent: bool = False
    kind = "undated_rows"
    shows, wording = NOTHING, "{0} in the whole table"

    @property
    def unit(self) -> str:
        return "%" if self.percent else "rows"

    def query(self, scope: Scope) -> Term:
        rows = replace(scope, calendar=None).rows()
        share = sql("COALESCE(100.0 * {0} / NULLIF(COUNT(*), 0), 0)", count_where(self.lost))
        return rows.select(share) if self.percent else rows.where(self.lost).select(ROWS)

    def failing_rows(self, rows: RowSet) -> Term:
        return replace(rows, conditions=()).where(self.lost).select(ALL)


@dataclass(frozen=True)
class TableDuplicates(QueryWithoutHistory):
    """Surplus rows, whichever periods they are in."""

    columns: tuple[Term, ...]
    unit, kind = "rows", "duplicates_in_table"
    shows, wording = NOTHING, "{0} in the whole table"

    def query(self, scope: Scope) -> Term:
        return replace(scope, calendar=None).rows().select(Duplicates(self.columns).aggregate())

    def failing_rows(self, rows: RowSet) -> Term:
        return Duplicates(self.columns).failing_rows(replace(rows, conditions=()))
