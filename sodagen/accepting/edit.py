"""One check on its table, as `accept` needs to know it, whatever the format of its file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from datetime import date

from sodagen.checks.base import Metric
from sodagen.checks.check import Check
from sodagen.checks.custom_sql import SqlWithPeriod
from sodagen.checks.periods import Scope
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.soda_text import PERIOD_VARIABLE, metric_sql
from sodagen.sources.base import Source
from sodagen.sql.parsing import on_one_line
from sodagen.sql.terms import Raw, RowSet, enclosed
from sodagen.table import Table


@dataclass
class Edit(ABC):
    check: Check
    source: Source

    @property
    def metric(self) -> Metric | None:
        """None where a person wrote the SQL."""
        return None if self.check.metric.base.is_opaque else self.check.metric

    @property
    def sql(self) -> str:
        return ""

    @property
    @abstractmethod
    def is_query(self) -> bool: ...

    @property
    @abstractmethod
    def names_the_period(self) -> bool:
        """As SQL does that compares with other periods."""

    @abstractmethod
    def value(self, period: date | None) -> float | None: ...

    @abstractmethod
    def rows(self, period: date | None) -> RowSet: ...

    def own_value(self, metric: Metric, period: date) -> float | None:
        """Of another metric, which reads that period's rows alone."""
        return self.source.number(self.rows(period).select(metric.expression(Scope(Table("", ()), None))))

    def as_sql(self) -> Metric | None:
        """Its metric, in a form that an exemption can go around."""
        return self.check.metric


@dataclass
class SodaEdit(Edit):
    """It goes by the file's own SQL, so that a person's edits to that count."""

    parsed: ParsedCheck
    periods: Periods

    @property
    def sql(self) -> str:
        return self.parsed.sql

    @property
    def is_query(self) -> bool:
        return bool(self.parsed.query)

    @property
    def names_the_period(self) -> bool:
        return self.periods.follows_period(self.sql)

    def value(self, period: date | None) -> float | None:
        return self.periods.value(self.parsed, period)

    def rows(self, period: date | None) -> RowSet:
        return self.periods.rows_of(self.parsed, period)

    def as_sql(self) -> Metric | None:
        check, periods, dialect = self.parsed, self.periods, self.source.dialect
        if PERIOD_VARIABLE not in periods.variables or not (self.metric or check.expression or check.query):
            return None
        if not self.metric:
            return SqlWithPeriod((on_one_line(self.sql, dialect.name),), self.is_query)
        if self.sql or not check.filter or periods.file.can_be_printed(check.id):
            return self.metric
        # Soda takes no filter on an expression, and gives a query not even the section's.
        filters = (
            on_one_line(one, dialect.name) for one in (periods.file.filter_of(check), check.filter) if one
        )
        table = periods.redirect.as_own(periods.table)
        rows = RowSet(table if periods.is_main(check) else Raw(check.dataset)).where(*map(enclosed, filters))
        return SqlWithPeriod((dialect.print(rows.select(self.metric.expression(Scope(table, None)))),), True)


@dataclass
class ExportEdit(Edit):
    """No program runs an export here, so it goes by the metric that the lock has."""

    scope: Scope

    @property
    def is_query(self) -> bool:
        return bool(self.check.metric.query(self._in(None)))

    @property
    def names_the_period(self) -> bool:
        return "${}" in self.source.dialect.print(metric_sql(self.check.metric, self._in(None))[1])

    def _in(self, period: date | None) -> Scope:
        return replace(self.scope, start=period or Raw("${}"))

    def value(self, period: date | None) -> float | None:
        return self.source.number(metric_sql(self.check.metric, self._in(period), as_query=True)[1])

    def rows(self, period: date | None) -> RowSet:
        return self._in(period).rows()
