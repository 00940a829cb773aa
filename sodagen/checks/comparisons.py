"""Metrics that look at other periods, or at the calendar."""

import re
from abc import abstractmethod
from calendar import monthrange
from dataclasses import dataclass, replace
from datetime import date
from statistics import median

from sodagen.checks.metrics import ALL, History, Measure, Metric, Recurring, Repeating, Series, count
from sodagen.checks.periods import Scope, add_days
from sodagen.sql import Term, call, count_where, joined, sql


class Query(Metric):
    @abstractmethod
    def query(self, scope: Scope) -> Term: ...

    def expression(self, scope: Scope) -> Term:
        return sql("({0})", self.query(scope))


@dataclass(frozen=True)
class Relative(Metric):
    """A metric against its median in earlier periods, so that one broken period moves nothing.

    With a `pad` it is a percentage, else a difference. The pad is added to both sides and calms
    small values: 3 rows after 9 say less than 3,000 after 9,000.
    """

    metric: Metric
    lags: tuple[int, ...]
    usual: float  # stands in when all those periods are empty
    pad: float | None = None

    def expression(self, scope: Scope) -> Term:
        value, (rows, period) = self.metric.expression(scope), scope.periods(self.lags)
        earlier = sql("SELECT {0} AS v\nFROM {1}\nGROUP BY {2}", value, rows, period)
        base = sql(
            "COALESCE((\nSELECT {0} FROM ({1}) earlier), {2})", call("median", sql("v")), earlier, self.usual
        )
        if self.pad is None:
            return sql("{0} - {1}", value, base)
        template = "100.0 * ({0} + {2}) / ({1} + {2})" if self.pad else "100.0 * {0} / NULLIF({1}, 0)"
        return sql(template, value, base, self.pad)

    def measures(self) -> tuple[Measure, ...]:
        return self.metric.measures()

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

    @property
    def _checksum(self) -> Term:
        return sql("SUM({0})", call("hash", self.columns))

    def expression(self, scope: Scope) -> Term:
        template = "CASE WHEN {0} = (\nSELECT {0}\nFROM {1}) THEN 1 ELSE 0 END"
        return sql(template, self._checksum, scope.periods([1])[0])

    def measures(self) -> tuple[Measure, ...]:
        return (self._checksum,)

    def series(self, history: History) -> Series:
        sums = history.measured[self._checksum]
        return [
            int(now is not None and now == before) for before, now in zip([None, *sums], sums, strict=False)
        ]


@dataclass(frozen=True)
class RecentRows(Query):
    length: int  # periods, this one included

    def query(self, scope: Scope) -> Term:
        return sql("SELECT COUNT(*)\nFROM {0}", scope.periods(range(self.length))[0])

    def measures(self) -> tuple[Measure, ...]:
        return ()

    def series(self, history: History) -> Series:
        ends = range(1, len(history.rows) + 1)
        return [sum(history.rows[end - self.length : end]) if end >= self.length else None for end in ends]


@dataclass(frozen=True)
class Trend(Query):
    """Rows of the last `length` periods, in percent of as many before them."""

    length: int

    def query(self, scope: Scope) -> Term:
        assert scope.calendar
        rows, period = scope.periods(range(2 * self.length))
        first = scope.calendar.shift_sql(scope.start, 1 - self.length)
        later, earlier = (count_where(sql(f"{{0}} {sign} {{1}}", period, first)) for sign in (">=", "<"))
        return sql("SELECT COALESCE(100.0 * {0}\n/ NULLIF({1}, 0), 100)\nFROM {2}", later, earlier, rows)

    def measures(self) -> tuple[Measure, ...]:
        return ()

    def series(self, history: History) -> Series:
        def at(end: int) -> float | None:
            if end < 2 * self.length:
                return None
            earlier = sum(history.rows[end - 2 * self.length : end - self.length])
            return 100 * sum(history.rows[end - self.length : end]) / earlier if earlier else 100

        return [at(index + 1) for index in range(len(history.rows))]


@dataclass(frozen=True)
class Seen(Query):
    """Rows whose value already stood in one of the periods just before."""

    recurring: Recurring

    def query(self, scope: Scope) -> Term:
        return sql("SELECT COALESCE(SUM(CASE WHEN ever > n THEN n END), 0)\nFROM {0}", self._by_value(scope))

    def _by_value(self, scope: Scope) -> Term:
        rows, period = scope.periods(range(self.recurring.lookback + 1))
        now = count_where(sql("{0} = {1}", period, scope.start))
        template = "(SELECT {0} AS n, COUNT(*) AS ever\nFROM {1}\nAND {2} IS NOT NULL\nGROUP BY {2}) by_value"
        return sql(template, now, rows, self.recurring.value)

    def measures(self) -> tuple[Measure, ...]:
        return (self.recurring, count(self.recurring.value))

    def series(self, history: History) -> Series:
        return [rows or 0 for rows in history.measured[self.recurring]]


@dataclass(frozen=True)
class SeenShare(Seen):
    """Those rows in percent of the filled ones or, if `unseen`, the other filled rows."""

    unseen: bool = False

    def query(self, scope: Scope) -> Term:
        share = f"100.0 * SUM(CASE WHEN ever {'=' if self.unseen else '>'} n THEN n END) / NULLIF(SUM(n), 0)"
        return sql(f"SELECT COALESCE({share}, 0)\nFROM {{0}}", self._by_value(scope))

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
    SHARE = "100.0 * COUNT(CASE WHEN n > 1 THEN 1 END) / NULLIF(COUNT(*), 0)"

    def query(self, scope: Scope) -> Term:
        template = (
            f"SELECT COALESCE({self.SHARE}, "
            f"0)\nFROM (SELECT COUNT(*) AS n FROM {{0}}\nGROUP BY {{1}}) different"
        )
        return sql(template, scope.rows(), self.columns)

    def measures(self) -> tuple[Measure, ...]:
        return (Repeating(self.columns),)

    def series(self, history: History) -> Series:
        return [share or 0 for share in history.measured[Repeating(self.columns)]]


@dataclass(frozen=True)
class Lagged(Query):
    """A metric of an earlier period, whose rows have settled."""

    metric: Metric
    lag: int
    usual: float

    def query(self, scope: Scope) -> Term:
        assert scope.calendar
        earlier = replace(scope, start=scope.calendar.shift_sql(scope.start, -self.lag))
        return self.metric.query(earlier) or sql(
            "SELECT COALESCE({0}, {1})\nFROM {2}", self.metric.expression(earlier), self.usual, earlier.rows()
        )

    def measures(self) -> tuple[Measure, ...]:
        return self.metric.measures()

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
        )
        return joined(" OR ", (reason for reason in reasons if reason))

    def holds(self, history: History) -> list[bool]:
        return [
            size < self.fewest
            or day.isoweekday() in self.weekdays
            or day.day in self.month_days
            or (self.month_end > 0 and days_left(day) < self.month_end)
            or day in self.dates
            for day, size in zip(history.periods, history.counts(self.of), strict=True)
        ]


def days_left(day: date) -> int:
    return monthrange(day.year, day.month)[1] - day.day


@dataclass(frozen=True)
class SkipWhen(Metric):
    """A metric that gives its usual value on exempt periods."""

    metric: Metric
    exemption: Exemption
    usual: float

    def expression(self, scope: Scope) -> Term:
        template = "CASE WHEN {0} THEN {1}\nELSE {2} END"
        return sql(template, self.exemption.condition(scope), self.usual, self.metric.expression(scope))

    @staticmethod
    def condition_in(printed: str) -> str | None:
        """The exemption, read back from what `expression` or `query` gave, on one line."""
        found = re.match(r"(?:SELECT )?CASE WHEN ((?:(?! THEN ).)*) THEN -?[\d.]+ ELSE ", printed)
        of_sparse = re.match(r"(?:SELECT )?CASE WHEN (COUNT\(.*?\) < \d+.*?) THEN -?[\d.]+ ELSE ", printed)
        return found[1] if found and "${" in found[1] else of_sparse[1] if of_sparse else None

    def query(self, scope: Scope) -> Term | None:
        if not self.metric.query(scope):
            return None
        template = "SELECT {0}\nFROM {1}" if self.exemption.fewest else "SELECT {0}"
        return sql(template, self.expression(scope), scope.rows())

    def measures(self) -> tuple[Measure, ...]:
        return (*self.metric.measures(), count(self.exemption.of))

    def series(self, history: History) -> Series:
        pairs = zip(self.exemption.holds(history), self.metric.series(history), strict=True)
        return [self.usual if exempt else value for exempt, value in pairs]
