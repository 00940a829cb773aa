"""Metrics of the rows that earlier periods hold today."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

from sodagen.checks.base import QueryWithoutHistory
from sodagen.checks.grains import add_days
from sodagen.checks.measures import ROWS, History, Series
from sodagen.checks.metrics import Counting
from sodagen.checks.periods import BusinessDate, Calendar, Scope
from sodagen.checks.traits import NOTHING
from sodagen.sql.terms import Part, RowSet, Term, aliased, call, chained, day_of, in_steps, native, sql


@dataclass(frozen=True)
class LostPeriods(QueryWithoutHistory):
    """The longest run of earlier periods that have fewer than `fewest` rows.

    Beyond those that must be `kept`, a run counts only if older rows remain, since retention leaves none.
    """

    calendar: Calendar
    lookback: int
    kept: int
    since: date  # the table's first period, before which none can be lost
    fewest: int = 1
    kind = "lost_periods"
    shows, is_count = NOTHING, True

    @property
    def unit(self) -> str:
        return f"{self.calendar.grain}s"

    @property
    def echoes(self) -> int:
        return self.lookback

    @property
    def lags_read(self) -> Collection[int]:
        return range(1, self.lookback + 1)

    @property
    def enough_rows(self) -> int:
        return max(1, self.fewest)

    def loaded(self, scope: Scope) -> Term:
        """How many periods ago each of the others is."""
        rows, period = replace(scope, calendar=self.calendar).periods(range(1, self.lookback + 1))
        query = rows.select(aliased(self.calendar.grain.between_sql(period, scope.start), "ago"), group_by=1)
        return native("{0} HAVING COUNT(*) >= {1}", query, self.fewest) if self.fewest > 1 else query

    def query(self, scope: Scope) -> Term:
        age = self.calendar.grain.between_sql(self.since, scope.start)
        oldest = sql(
            "SELECT GREATEST(COALESCE(MAX(ago), 0), LEAST({0}, {1}) + 1) AS ago FROM loaded", self.kept, age
        )
        ends = "SELECT ago FROM loaded UNION ALL SELECT 0 UNION ALL SELECT ago FROM oldest"
        return in_steps(
            sql("SELECT GREATEST(MAX(lost), 0) FROM runs"),
            loaded=self.loaded(scope),
            oldest=oldest,
            with_ends=sql(ends),
            runs=sql("SELECT ago - LAG(ago) OVER (ORDER BY ago) - 1 AS lost FROM with_ends"),
        )

    def series(self, history: History) -> Series:
        """A fit's history is too short to tell it for many periods."""

        def at(index: int) -> int:
            loaded = [ago for ago in self.lags_read if history.rows[index - ago] >= self.enough_rows]
            age = self.calendar.grain.between(self.since, history.periods[index])
            ends = sorted([0, *loaded, max(0, *loaded, min(self.kept, age) + 1)])
            return max(0, *(older - newer - 1 for newer, older in pairwise(ends)))

        return [at(index) if index >= self.lookback else None for index in range(len(history.periods))]


@dataclass(frozen=True)
class BrokenByUpdate(QueryWithoutHistory):
    """Rows of earlier periods that were changed in this one, and break one of these rules."""

    calendar: Calendar
    updated: BusinessDate
    lookback: int
    rules: tuple[Counting, ...]
    unit = "rows"
    kind = "broken_by_update"
    shows = NOTHING

    def changed(self, scope: Scope) -> RowSet:
        earlier = replace(scope, calendar=self.calendar).periods(range(1, self.lookback + 1))[0]
        return earlier.where(self.updated.between(scope.start, self.calendar.grain.shift_sql(scope.start, 1)))

    def offenders(self, scope: Scope) -> RowSet:
        return self.changed(scope).where(chained("OR", (rule.violation() for rule in self.rules)))

    def query(self, scope: Scope) -> Term:
        return self.offenders(scope).select(ROWS)


@dataclass(frozen=True)
class Age(QueryWithoutHistory):
    """Hours from the newest row until now. For a past period, until it was last the one to check."""

    delay: int
    days: int  # that are searched, beyond which any age is too much
    unit = "hours"
    kind = "age"
    shows, reads_clock = NOTHING, True

    def query(self, scope: Scope) -> Term:
        assert scope.calendar and scope.calendar.business_date
        dated_by = scope.calendar.business_date
        due = call("timestamp", scope.shifted(self.delay + 1 if scope.now else 1))
        now: Part = call("local_midnight", due, dated_by.zone)
        if scope.now:
            now = sql("LEAST({0}, {1})", call("local_time", scope.now, dated_by.zone), now)
        time, today = dated_by.moment or call("timestamp", dated_by.day), day_of(now)
        recent = dated_by.between(add_days(today, -self.days), add_days(today, 1))
        rows = RowSet(scope.table).where(recent, sql("{0} <= {1}", time, now), scope.where)
        return rows.select(
            sql("COALESCE({0}, {1})", call("hours_between", sql("MAX({0})", time), now), 24 * self.days)
        )
