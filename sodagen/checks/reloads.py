"""What tells a second load of a whole table from its growth."""

from dataclasses import dataclass

from sodagen.checks.base import QueryWithoutHistory
from sodagen.checks.measures import Repeating
from sodagen.checks.metrics import Duplicates
from sodagen.checks.periods import Scope
from sodagen.checks.traits import NOTHING
from sodagen.sql.terms import RowSet, Term, sql


@dataclass(frozen=True)
class EvenCopies(QueryWithoutHistory):
    """Of the distinct rows, the percent that occur an even number of times.

    Chance makes that about half at most, however the table grows. A second load makes it all.
    """

    columns: tuple[Term, ...]
    unit = "%"
    kind = "even_copies"
    shows = NOTHING

    def query(self, scope: Scope) -> Term:
        share = "COALESCE(100.0 * COUNT(CASE WHEN n % 2 = 0 THEN 1 END) / NULLIF(COUNT(*), 0), 0)"
        return Repeating(self.columns).counted(scope.rows()).select(sql(share))

    def failing_rows(self, rows: RowSet) -> Term:
        return Duplicates(self.columns).failing_rows(rows)
