"""Metrics that look at other periods, or at the calendar."""

from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from math import inf
from statistics import median
from zoneinfo import ZoneInfo

from sodagen.checks.grains import Hour, add_days
from sodagen.checks.measures import ROWS, History, Measure, Recurring, Repeating, Series
from sodagen.checks.metrics import Derived, Duplicates, Metric, Query, in_each
from sodagen.checks.periods import Scope
from sodagen.checks.traits import LARGER, NOTHING, Baseline, Symptom
from sodagen.sql.terms import (
    ALL,
    Part,
    Raw,
    RowSet,
    Term,
    aliased,
    call,
    chained,
    count,
    count_where,
    day_of,
    sql,
)


@dataclass(frozen=True)
class Relative(Derived):
    """A metric against its median in earlier periods, so that one broken period moves nothing.

    With a `pad` it is a percentage, else a difference. The pad is added to both sides and calms
    small values: 3 rows after 9 say less than 3,000 after 9,000.
    """

    lags: tuple[int, ...]
    usual: float  # stands in when all those periods are empty
    pad: float | None = None
    kind = "against_earlier"

    @property
    def unit(self) -> str:
        return "from usual" if self.pad is None else "% of usual"

    @property
    def baseline(self) -> Baseline:
        return Baseline(self.lags, self.pad, self.usual)

    def reach(self, rows: float) -> tuple[float, float]:
        return 0 if self.pad is not None and self.metric.reach(rows)[0] >= 0 else -inf, inf

    def expression(self, scope: Scope) -> Term:
        value, (rows, period) = self.metric.expression(scope), scope.periods(self.lags)
        earlier = RowSet.of(rows.select(aliased(value, "v"), group_by=period), "earlier")
        base = sql("COALESCE(({0}), {1})", earlier.select(call("median", Raw("v"))), self.usual)
        if self.pad is None:
            return sql("{0} - {1}", value, base)
        template = "100.0 * ({0} + {2}) / ({1} + {2})" if self.pad else "100.0 * {0} / NULLIF({1}, 0)"
        return sql(template, value, base, self.pad)

    def series(self, history: History) -> Series:
        values = self.metric.series(history)
        loaded = [value if rows else None for value, rows in zip(values, history.rows, strict=True)]

        first = history.known_from(self.measures()) + self.lags[len(self.lags) // 2]

        def at(index: int, value: float | None) -> float | None:
            if value is None or index < first:
                return None
            earlier = [v for lag in self.lags if lag <= index and (v := loaded[index - lag]) is not None]
            base = median(earlier) if earlier else self.usual
            if self.pad is None:
                return value - base
            return 100 * (value + self.pad) / (base + self.pad) if base + self.pad else None

        return [at(index, value) for index, value in enumerate(values)]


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

    def query(self, scope: Scope) -> Term:
        return scope.periods(range(self.length))[0].select(ROWS)

    def series(self, history: History) -> Series:
        ends = range(1, len(history.rows) + 1)
        return [sum(history.rows[end - self.length : end]) if end >= self.length else None for end in ends]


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
    def late_by(self) -> int:
        return self.lag + self.metric.late_by

    def query(self, scope: Scope) -> Term:
        earlier = replace(scope, start=scope.shifted(-self.lag))
        value = sql("COALESCE({0}, {1})", self.metric.expression(earlier), self.usual)
        return self.metric.query(earlier) or earlier.rows().select(value)

    def failing_rows(self, rows: RowSet) -> None:
        """They are another period's."""

    def series(self, history: History) -> Series:
        values = self.metric.series(history)
        return [None] * min(self.lag, len(values)) + list(values[: -self.lag])


@dataclass(frozen=True)
class Exemption:
    """The periods that a check does not speak of."""

    fewest: int = 0  # those with fewer rows, or fewer values of `of`
    of: Term = ALL
    weekdays: tuple[int, ...] = ()
    month_days: tuple[int, ...] = ()
    month_end: int = 0  # that many days at the end of each month
    dates: tuple[date, ...] = ()
    # For hours:
    hours: tuple[int, ...] = ()  # of the day
    days: tuple[date, ...] = ()
    clock_changes: str = ""  # the zone around whose changes they are too short or too long

    def __bool__(self) -> bool:
        return self != Exemption(of=self.of)

    def condition(self, scope: Scope) -> Term:
        reasons = (
            self.fewest and sql("{0} < {1}", count(self.of), self.fewest),
            self.weekdays and sql("{0} IN ({1})", call("weekday", scope.start), self.weekdays),
            self.month_days and sql("EXTRACT(DAY FROM {0}) IN ({1})", scope.start, self.month_days),
            self.month_end
            and sql("EXTRACT(DAY FROM {0}) <= {1}", add_days(scope.start, self.month_end), self.month_end),
            self.dates and sql("{0} IN ({1})", scope.start, self.dates),
            self.hours and sql("EXTRACT(HOUR FROM {0}) IN ({1})", scope.start, self.hours),
            self.days and sql("{0} IN ({1})", day_of(scope.start), self.days),
            self.clock_changes and sql("{1} - {0} <> 3 * 3600", *self._around(scope.start)),
        )
        return chained("OR", (reason for reason in reasons if reason))

    def _around(self, start: Part) -> Iterator[Term]:
        """With the hours on both sides, as engines differ in which of them a repeated time belongs to."""
        ends = (Hour().shift_sql(start, count) for count in (-1, 2))
        return (call("epoch", call("midnight_in", end, self.clock_changes)) for end in ends)

    def _has_hour(self, hour: datetime) -> bool:
        zone = ZoneInfo(self.clock_changes or "UTC")
        before = zone.utcoffset(hour - timedelta(hours=1))
        after = zone.utcoffset((hour + timedelta(hours=2)).replace(fold=1))
        return hour.hour in self.hours or hour.date() in self.days or before != after

    def holds(self, history: History) -> list[bool]:
        if not self:
            return [False] * len(history.periods)
        return [
            size < self.fewest
            or day.isoweekday() in self.weekdays
            or day.day in self.month_days
            or (self.month_end > 0 and days_left(day) < self.month_end)
            or day in self.dates
            or (isinstance(day, datetime) and self._has_hour(day))
            for day, size in zip(history.periods, history.counts(self.of), strict=True)
        ]


def days_left(day: date) -> int:
    return monthrange(day.year, day.month)[1] - day.day


@dataclass(frozen=True)
class SkipWhen(Derived):
    """A metric that gives its usual value on exempt periods."""

    exemption: Exemption
    usual: float
    kind = "with_exemption"

    def exemptions(self, scope: Scope) -> tuple[Term, ...]:
        return self.exemption.condition(scope), *self.metric.exemptions(scope)

    def expression(self, scope: Scope) -> Term:
        template = "CASE WHEN {0} THEN {1} ELSE {2} END"
        return sql(template, self.exemption.condition(scope), self.usual, self.metric.expression(scope))

    def query(self, scope: Scope) -> Term | None:
        if not self.metric.query(scope):
            return None
        value = self.expression(scope)
        return scope.rows().select(value) if self.exemption.fewest else sql("SELECT {0}", value)

    def measures(self) -> tuple[Measure, ...]:
        return (*self.metric.measures(), count(self.exemption.of))

    def series(self, history: History) -> Series:
        pairs = zip(self.exemption.holds(history), self.metric.series(history), strict=True)
        return [self.usual if exempt else value for exempt, value in pairs]
