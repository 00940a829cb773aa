"""Metrics that look at other periods."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from sodagen.checks.base import Derived, Metric, Query, in_each
from sodagen.checks.measures import ROWS, History, Measure, Recurring, Repeating, Series
from sodagen.checks.metrics import Duplicates
from sodagen.checks.periods import Scope
from sodagen.checks.traits import LARGER, NOTHING, Symptom
from sodagen.sql.terms import (
    RowSet,
    Term,
    aliased,
    as_flag,
    call,
    count,
    count_where,
    sql,
)


@dataclass(frozen=True)
class SameAsBefore(Metric):
    """1 if the period before holds the very same values in these columns, else 0."""

    columns: tuple[Term, ...]
    kind = "copy_of_previous"
    wording = "It has the very same values"
    shows, symptom = NOTHING, Symptom.OLD_EXTRACT

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, 1

    @property
    def lags_read(self) -> Collection[int]:
        return (0, 1)

    @property
    def _checksum(self) -> Term:
        return sql("SUM({0})", call("hash", self.columns))

    def expression(self, scope: Scope) -> Term:
        before = scope.periods([1])[0].select(self._checksum)
        return sql("CASE WHEN {0} = ({1}) THEN 1 ELSE 0 END", self._checksum, before)

    def measures(self) -> tuple[Measure, ...]:
        return (self._checksum,)

    def series(self, history: History) -> Series:
        sums = history.measured[self._checksum]
        return [
            int(now is not None and now == before) for before, now in zip([None, *sums], sums, strict=False)
        ]


@dataclass(frozen=True)
class Falls(Metric):
    """1 if a running total is below its last value, else 0."""

    value: Term
    pause: int = 0  # empty periods that may lie between them
    kind = "falls"
    wording = "It is lower than in the period before"
    shows = NOTHING

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, 1

    @property
    def lags_read(self) -> Collection[int]:
        return range(self.pause + 2)

    @property
    def _highest(self) -> Term:
        return sql("MAX({0})", self.value)

    def expression(self, scope: Scope) -> Term:
        earlier = (scope.periods([lag])[0].select(self._highest) for lag in range(1, self.pause + 2))
        values = tuple(sql("({0})", one) for one in earlier)
        last = sql("COALESCE({0})", values) if self.pause else values[0]
        return sql("CASE WHEN {0} < {1} THEN 1 ELSE 0 END", self._highest, last)

    def measures(self) -> tuple[Measure, ...]:
        return (self._highest,)

    def series(self, history: History) -> Series:
        values = history.measured[self._highest]

        def falls(index: int, now: float | None) -> int:
            earlier = [one for one in values[max(0, index - self.pause - 1) : index] if one is not None]
            return int(now is not None and bool(earlier) and now < earlier[-1])

        return [falls(index, now) for index, now in enumerate(values)]


@dataclass(frozen=True)
class Pooled(Query, Derived):
    """A count as a percentage of the rows of several periods, where one has too few to tell a share."""

    length: int  # periods, this one included
    unit = "%"
    kind = "pooled_percent"

    @property
    def lingers(self) -> int:
        return self.length - 1

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, 100

    @property
    def lags_read(self) -> Collection[int]:
        return range(self.length)

    def query(self, scope: Scope) -> Term:
        share = sql("COALESCE(100.0 * {0} / NULLIF(COUNT(*), 0), 0)", self.metric.expression(scope))
        return scope.periods(range(self.length))[0].select(share)

    def series(self, history: History) -> Series:
        counts, first = self.metric.series(history), history.first + self.length
        spans = (slice(end - self.length, end) for end in range(first, len(counts) + 1))
        shares = [100 * sum(n or 0 for n in counts[own]) / max(1, sum(history.rows[own])) for own in spans]
        return [*[None] * (len(counts) - len(shares)), *shares]


@dataclass(frozen=True)
class RecentRows(Query):
    length: int  # periods, this one included
    is_volume, unit = True, "rows"
    kind = "recent_rows"
    shows, symptom = NOTHING, Symptom.ABSENT_ROWS

    @property
    def echoes(self) -> int:
        return self.length - 1

    @property
    def lags_read(self) -> Collection[int]:
        return range(self.length)

    def query(self, scope: Scope) -> Term:
        return scope.periods(range(self.length))[0].select(ROWS)

    def series(self, history: History) -> Series:
        ends = range(1, len(history.rows) + 1)
        return [sum(history.rows[end - self.length : end]) if end >= self.length else None for end in ends]


@dataclass(frozen=True)
class SameCount(Query):
    """1 if the last `length` periods have the very same number of rows, else 0."""

    length: int
    kind = "same_count"
    wording = "The number of rows stays the very same, as when a load stops at a limit"
    shows, symptom = NOTHING, Symptom.STALE

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, 1

    @property
    def lags_read(self) -> Collection[int]:
        return range(self.length)

    def query(self, scope: Scope) -> Term:
        rows, period = scope.periods(range(self.length))
        counts = RowSet.of(rows.select(aliased(ROWS, "n"), group_by=period), "counts")
        return counts.select(as_flag(sql("COUNT(*) = {0} AND MIN(n) = MAX(n)", self.length)))

    def series(self, history: History) -> Series:
        runs = (history.rows[max(0, end - self.length) : end] for end in range(1, len(history.rows) + 1))
        return [int(run[0] > 0 and list(run) == [run[0]] * self.length) for run in runs]


@dataclass(frozen=True)
class Trend(Query):
    """Rows of the last `length` periods, in percent of as many before them."""

    length: int
    is_volume, unit = True, "% of usual"
    kind = "trend"
    shows, symptom = NOTHING, Symptom.ABSENT_ROWS

    @property
    def lingers(self) -> int:
        return self.length - 1

    @property
    def lags_read(self) -> Collection[int]:
        return range(2 * self.length)

    def query(self, scope: Scope) -> Term:
        rows, period = scope.periods(range(2 * self.length))
        first = scope.shifted(1 - self.length)
        later, earlier = (count_where(sql(f"{{0}} {sign} {{1}}", period, first)) for sign in (">=", "<"))
        return rows.select(sql("COALESCE(100.0 * {0} / NULLIF({1}, 0), 100)", later, earlier))

    def series(self, history: History) -> Series:
        def at(end: int) -> float | None:
            if end < 2 * self.length:
                return None
            earlier = sum(history.rows[end - 2 * self.length : end - self.length])
            return 100 * sum(history.rows[end - self.length : end]) / earlier if earlier else 100

        return [at(index + 1) for index in range(len(history.rows))]


@dataclass(frozen=True)
class RepeatedKeys(Query):
    """Rows whose value already stood in one of the periods just before."""

    recurring: Recurring
    unit = "rows"
    kind = "repeated_keys"
    shows = NOTHING

    @property
    def symptom(self) -> Symptom:
        return Symptom.OLD_EXTRACT

    @property
    def lags_read(self) -> Collection[int]:
        return range(self.recurring.lookback + 1)

    def query(self, scope: Scope) -> Term:
        return self._by_value(scope).select(sql("COALESCE(SUM(CASE WHEN ever > n THEN n END), 0)"))

    def _by_value(self, scope: Scope) -> RowSet:
        rows, period = scope.periods(range(self.recurring.lookback + 1))
        now = count_where(sql("{0} = {1}", period, scope.start))
        rows, value = rows.where(sql("{0} IS NOT NULL", self.recurring.value)), self.recurring.value
        return RowSet.of(rows.select(aliased(now, "n"), aliased(ROWS, "ever"), group_by=value), "by_value")

    def measures(self) -> tuple[Measure, ...]:
        return (self.recurring, count(self.recurring.value))

    def series(self, history: History) -> Series:
        return [rows or 0 for rows in history.measured[self.recurring]]


@dataclass(frozen=True)
class RepeatedKeysShare(RepeatedKeys):
    """Those rows in percent of the filled ones or, if `unseen`, the other filled rows."""

    unseen: bool = False
    unit = "%"
    kind = "repeated_keys_percent"

    @property
    def symptom(self) -> Symptom:
        return Symptom.NEW_VALUES if self.unseen else Symptom.OLD_EXTRACT

    @property
    def echoes(self) -> int:
        """What was seen only in that period is new again."""
        return int(self.unseen)

    def finds(self, rows: int) -> tuple[tuple[str, str], ...]:
        return in_each(self.recurring.value, LARGER) if self.unseen else ()

    def query(self, scope: Scope) -> Term:
        share = f"100.0 * SUM(CASE WHEN ever {'=' if self.unseen else '>'} n THEN n END) / NULLIF(SUM(n), 0)"
        return self._by_value(scope).select(sql(f"COALESCE({share}, 0)"))

    def series(self, history: History) -> Series:
        pairs = zip(super().series(history), history.counts(self.recurring.value), strict=True)
        counted = ((filled - (seen or 0) if self.unseen else seen or 0, filled) for seen, filled in pairs)
        shares = [100 * part / filled if filled else 0 for part, filled in counted]
        first = history.whole_from + self.recurring.lookback
        return [share if index >= first else None for index, share in enumerate(shares)]


@dataclass(frozen=True)
class Repeated(Query):
    """Unlike the share of surplus rows, this is not swayed by one row that stands a hundred times."""

    columns: tuple[Term, ...]
    unit = "%"
    kind = "duplicated_percent"
    shows, symptom = NOTHING, Symptom.DUPLICATES

    def query(self, scope: Scope) -> Term:
        return Repeating(self.columns).counted(scope.rows()).select(sql("COALESCE({0}, 0)", Repeating.SHARE))

    def failing_rows(self, rows: RowSet) -> Term:
        return Duplicates(self.columns).failing_rows(rows)

    def measures(self) -> tuple[Measure, ...]:
        return (Repeating(self.columns),)

    def series(self, history: History) -> Series:
        return [share or 0 for share in history.measured[Repeating(self.columns)]]


@dataclass(frozen=True)
class Lagged(Query, Derived):
    """A metric of an earlier period, whose rows have settled."""

    lag: int
    usual: float
    kind = "judged_late"

    @property
    def lags_read(self) -> Collection[int]:
        return [self.lag + lag for lag in self.metric.lags_read]

    @property
    def late_by(self) -> int:
        return self.lag + self.metric.late_by

    @property
    def echoes(self) -> int:
        return self.lag + self.metric.echoes

    def query(self, scope: Scope) -> Term:
        earlier = replace(scope, start=scope.shifted(-self.lag))
        value = sql("COALESCE({0}, {1})", self.metric.expression(earlier), self.usual)
        return self.metric.query(earlier) or earlier.rows().select(value)

    def failing_rows(self, rows: RowSet) -> None:
        """They are another period's."""

    def series(self, history: History) -> Series:
        values = self.metric.series(history)
        return [None] * min(self.lag, len(values)) + list(values[: -self.lag])
