"""What a metric is, and those that count one period's rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from typing import ClassVar, Literal, TypeAlias

from sodagen.checks.measures import ROWS, History, Measure, Series
from sodagen.checks.periods import Scope
from sodagen.sql.terms import ALL, RowSet, Term, call, chained, columns_in, count, count_where, native, sql
from sodagen.table import NUMBERS, Column, Type

Value: TypeAlias = str | float
Unit: TypeAlias = Literal[
    "", "rows", "%", "% of usual", "from usual", "values", "hours", "characters", "columns", "members",
    "keys", "periods", "usual steps",
]  # fmt: skip
BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def typed(text: str, column: Column) -> Value:
    """Raises KeyError or ValueError if the column cannot hold it."""
    if column.type is Type.BOOLEAN:
        return BOOLEANS[text.lower()]
    if column.type in NUMBERS:
        return int(text) if text.lstrip("-").isdigit() else float(text)
    return text


METRICS: dict[str, type] = {}  # by kind


class Metric(ABC):
    """One number for a period. Its `kind` and the names of its fields are part of the lock's format."""

    kind: ClassVar[str]
    has_history: ClassVar[bool] = True  # else its past can be had only by running it on each period
    is_volume: ClassVar[bool] = False  # it counts periods' rows, so it judges an empty period too

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            METRICS[cls.kind] = cls

    @property
    def unit(self) -> Unit:
        return ""

    @property
    def base(self) -> "Metric":
        """What is measured, before any share, comparison or exemption."""
        return self

    def with_base(self, base: "Metric") -> "Metric":
        return base

    @property
    def columns_read(self) -> tuple[str, ...]:
        """In its own table."""
        return tuple(dict.fromkeys(column.name for column in columns_in(self)))

    def reach(self, rows: float) -> tuple[float, float]:
        """The lowest and the highest value that it can have in a period of that many rows."""
        return (0, 100) if self.unit == "%" else (0 if self.unit else -inf, inf)

    @abstractmethod
    def expression(self, scope: Scope) -> Term:
        """An aggregate over the period's rows."""

    def query(self, scope: Scope) -> Term | None:
        """A whole query, for the metrics that are no aggregate of the period. It never gives NULL."""
        return None

    def failing_rows(self, rows: RowSet) -> Term | None:
        """A query for those of a period's rows that explain an alarm, if they alone do."""
        return None

    def measures(self) -> tuple[Measure, ...]:
        """What its history needs, besides each period's rows."""
        return ()

    @abstractmethod
    def series(self, history: History) -> Series:
        """What Soda would have computed for each period; None where that is nothing, or is not known."""


@dataclass(frozen=True)
class Derived(Metric):
    metric: Metric

    @property
    def unit(self) -> Unit:
        return self.metric.unit

    @property
    def base(self) -> Metric:
        return self.metric.base

    def with_base(self, base: Metric) -> Metric:
        return replace(self, metric=self.metric.with_base(base))

    def reach(self, rows: float) -> tuple[float, float]:
        return self.metric.reach(rows)

    def failing_rows(self, rows: RowSet) -> Term | None:
        return self.metric.failing_rows(rows)

    def measures(self) -> tuple[Measure, ...]:
        return self.metric.measures()


class Direct(Metric):
    """A metric that is a single measure."""

    @abstractmethod
    def aggregate(self) -> Term: ...

    @cached_property
    def measure(self) -> Term:
        return self.aggregate()

    def expression(self, scope: Scope) -> Term:
        return self.measure

    def failing_rows(self, rows: RowSet) -> Term:
        return rows.select(ALL)

    def measures(self) -> tuple[Measure, ...]:
        return (self.measure,)

    def series(self, history: History) -> Series:
        return history.measured[self.measure]


@dataclass(frozen=True)
class Rows(Direct):
    is_volume, unit = True, "rows"
    kind = "rows"

    def aggregate(self) -> Term:
        return ROWS

    def series(self, history: History) -> Series:
        return history.rows


class Counting(Direct):
    """The rows that meet a condition."""

    unit = "rows"

    @abstractmethod
    def violation(self) -> Term: ...

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, rows

    def aggregate(self) -> Term:
        return count_where(self.violation())

    def failing_rows(self, rows: RowSet) -> Term:
        return rows.where(self.violation()).select(ALL)


@dataclass(frozen=True)
class Matching(Counting):
    condition: Term
    kind = "matching_rows"

    def violation(self) -> Term:
        return self.condition


@dataclass(frozen=True)
class HasValue(Counting):
    """Rows with one of these values, of those that meet a further condition."""

    value: Term
    among: tuple[Value, ...]
    condition: Term | None = None
    kind = "rows_with_value"

    def violation(self) -> Term:
        if self.condition:
            return sql("{0} AND {1} IN ({2})", self.condition, self.value, self.among)
        return sql("{0} = {1}" if len(self.among) == 1 else "{0} IN ({1})", self.value, self.among)


@dataclass(frozen=True)
class Missing(Counting):
    value: Term
    stand_ins: tuple[Value, ...] = ()
    kind = "missing"

    def violation(self) -> Term:
        return sql(
            "{0} IS NULL OR {0} IN ({1})" if self.stand_ins else "{0} IS NULL", self.value, self.stand_ins
        )


@dataclass(frozen=True)
class Invalid(Counting):
    """Rows that are filled in, but not with one of `allowed`, to the pattern or within the limits."""

    value: Term
    allowed: tuple[Value, ...] = ()
    pattern: str = ""
    low: float | None = None
    high: float | None = None
    stand_ins: tuple[Value, ...] = ()
    kind = "invalid"

    def violation(self) -> Term:
        violations = [sql("{0} NOT IN ({1})", self.value, self.allowed)] if self.allowed else []
        if self.pattern:
            violations.append(sql("NOT {0}", call("matches", self.value, self.pattern)))
        # As Soda words it: on some engines NaN is neither above nor below any number.
        floats = isinstance(self.value, Column) and self.value.type is Type.FLOAT
        if self.low is not None:
            violations.append(sql("NOT {0} >= {1}" if floats else "{0} < {1}", self.value, self.low))
        if self.high is not None:
            violations.append(sql("NOT {0} <= {1}" if floats else "{0} > {1}", self.value, self.high))
        violation = chained("OR", violations)
        return (
            sql("({0}) AND {1} NOT IN ({2})", violation, self.value, self.stand_ins)
            if self.stand_ins
            else violation
        )


@dataclass(frozen=True)
class Duplicates(Direct):
    """Surplus rows. NULLs in a single column are left out; among several columns they are equal."""

    columns: tuple[Term, ...]
    never_null: bool = field(default=False, compare=False)
    unit = "rows"
    kind = "duplicates"

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, rows

    def aggregate(self) -> Term:
        if len(self.columns) == 1:
            return sql("COUNT({0}) - COUNT(DISTINCT {0})", self.columns)
        return sql("COUNT(*) - COUNT(DISTINCT {0})", call("tuple", self.columns))

    def failing_rows(self, rows: RowSet) -> Term:
        return native("{0} HAVING COUNT(*) > 1", rows.select(self.columns, ROWS, group_by=self.columns))


@dataclass(frozen=True)
class Percent(Derived):
    """A count as a share of all rows, or of those where `of` is filled in."""

    of: Term = ALL
    unit = "%"
    kind = "percent"

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, 100

    def expression(self, scope: Scope) -> Term:
        return sql("100.0 * {0} / NULLIF({1}, 0)", self.metric.expression(scope), count(self.of))

    def measures(self) -> tuple[Measure, ...]:
        return (*self.metric.measures(), count(self.of))

    def series(self, history: History) -> Series:
        pairs = zip(self.metric.series(history), history.counts(self.of), strict=True)
        return [100 * part / whole if whole and part is not None else None for part, whole in pairs]
