"""One check in a file, as `accept` changes it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from sodagen.checks.metrics import Metric
from sodagen.checks.periods import Scope
from sodagen.formats import notation
from sodagen.formats.amending import CheckText
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.reading import metric_of
from sodagen.formats.soda_text import metric_sql
from sodagen.profiling.planning.plan import Plan
from sodagen.sql.parsing import same_sql
from sodagen.sql.terms import Term


@dataclass
class Edit:
    text: CheckText
    check: ParsedCheck
    periods: Periods
    plan: Callable[[], Plan]
    new_notation: str = ""

    @cached_property
    def metric(self) -> Metric | None:
        return metric_of(self.check, self.periods.table)

    def set_sql(self, term: Term, is_query: bool, metric: Metric | None) -> None:
        file, dialect = self.periods.file, self.periods.source.dialect
        file.set_sql(self.text, self.check, "query" if is_query else "expression", term, dialect)
        self.new_notation = notation.write(metric, self.periods.table) if metric else ""

    def set_base(self, base: Metric) -> bool:
        """Prints the check's SQL anew, unless it was printed for other periods than the table has now."""
        assert self.metric
        dialect, is_query = self.periods.source.dialect, bool(self.check.query)
        needs_plan = is_query or self.periods.follows_period(self.check.sql)
        scope = self.plan().scope if needs_plan else Scope(self.periods.table, None)
        scope, metric = replace(scope, start=self.periods.file.period_start), self.metric.with_base(base)
        if fits := same_sql(
            dialect.print(metric_sql(self.metric, scope, is_query)[1]), self.check.sql, dialect.name
        ):
            self.set_sql(metric_sql(metric, scope, is_query)[1], is_query, metric)
        return fits
