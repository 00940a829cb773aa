"""The metrics that count one period's rows."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from math import log10

from sodagen.checks.base import Derived, Direct, Value
from sodagen.checks.measures import ROWS, History, Measure, Series
from sodagen.checks.periods import Scope
from sodagen.checks.traits import NOTHING, Builtin, Shown, Symptom
from sodagen.sql.terms import ALL, RowSet, Term, call, chained, count, count_where, native, sql
from sodagen.table import Column, Type


@dataclass(frozen=True)
class Rows(Direct):
    kind = "rows"
    unit, wording = "rows", "{0} rows"
    shows, symptom = NOTHING, Symptom.ROW_COUNT
    is_volume = is_count = adds_up = True
    builtin = Builtin("row_count")

    def aggregate(self) -> Term:
        return ROWS

    def series(self, history: History) -> Series:
        return history.rows


class Counting(Direct):
    """The rows that meet a condition."""

    unit, is_count = "rows", True
    symptom = Symptom.BAD_ROWS

    @abstractmethod
    def violation(self) -> Term: ...

    @property
    def bad_rows(self) -> Term:
        return self.violation()

    def aggregate(self) -> Term:
        return count_where(self.violation())

    def failing_rows(self, rows: RowSet) -> Term:
        return rows.where(self.violation()).select(ALL)


@dataclass(frozen=True)
class Matching(Counting):
    """A rule must not put a column's values into the condition. `HasValue` and `Invalid` are for that."""

    condition: Term
    kind = "matching_rows"
    shows = NOTHING

    def violation(self) -> Term:
        return self.condition


@dataclass(frozen=True)
class HasValue(Counting):
    """Rows with one of these values, of those that meet a further condition."""

    value: Term
    among: tuple[Value, ...]
    condition: Term | None = None
    kind = "rows_with_value"

    @property
    def shows(self) -> Shown:
        return Shown(self.among)

    def violation(self) -> Term:
        if self.condition:
            return sql("{0} AND {1} IN ({2})", self.condition, self.value, self.among)
        return sql("{0} = {1}" if len(self.among) == 1 else "{0} IN ({1})", self.value, self.among)


@dataclass(frozen=True)
class Missing(Counting):
    value: Term
    stand_ins: tuple[Value, ...] = ()
    kind = "missing"
    shows, symptom = NOTHING, Symptom.MISSING

    @property
    def builtin(self) -> Builtin:
        rules = (("missing values", self.stand_ins),) if self.stand_ins else ()
        return Builtin("missing", (self.value,), rules)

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
    symptom = Symptom.BAD_VALUES

    @property
    def shows(self) -> Shown:
        # Ends such as 100 and 99,999 tell only a number of digits.
        ends = (self.low or 1, 1 if self.high is None else self.high + 1)
        return Shown(self.allowed, self.pattern, sizes=any(end <= 0 or log10(end) % 1 for end in ends))

    @property
    def valid_values(self) -> tuple[Value, ...]:
        return self.allowed

    @property
    def builtin(self) -> Builtin:
        rules: dict[str, Value | tuple[Value, ...] | None] = {
            "valid values": self.allowed or None,
            "valid regex": self.pattern or None,
            "valid min": self.low,
            "valid max": self.high,
            "missing values": self.stand_ins or None,
        }
        return Builtin("invalid", (self.value,), tuple((k, v) for k, v in rules.items() if v is not None))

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
    never_null: bool = False
    kind = "duplicates"
    unit, is_count = "rows", True
    shows, symptom = NOTHING, Symptom.DUPLICATES
    worst = 0.5  # a double load makes half of the rows surplus

    @property
    def builtin(self) -> Builtin:
        return Builtin("duplicate", self.columns, is_exact=self.never_null or len(self.columns) == 1)

    def aggregate(self) -> Term:
        if len(self.columns) == 1:
            return sql("COUNT({0}) - COUNT(DISTINCT {0})", self.columns)
        return sql("COUNT(*) - COUNT(DISTINCT {0})", call("tuple", self.columns))

    def failing_rows(self, rows: RowSet) -> Term:
        return native("{0} HAVING COUNT(*) > 1", rows.select(self.columns, ROWS, group_by=self.columns))

    def offending(self, rows: RowSet) -> Term:
        key = self.columns[0] if len(self.columns) == 1 else call("hash", self.columns)
        return sql("{0} IN ({1})", key, native("{0} HAVING COUNT(*) > 1", rows.select(key, group_by=1)))


@dataclass(frozen=True)
class Percent(Derived):
    """A count as a share of all rows, or of those where `of` is filled in."""

    of: Term = ALL
    unit = "%"
    kind = "percent"

    @property
    def share_of(self) -> Term:
        return self.of

    @property
    def builtin(self) -> Builtin | None:
        own = self.metric.builtin
        return replace(own, percent=True) if own and self.of == ALL else None

    def reach(self, rows: float) -> tuple[float, float]:
        return 0, 100

    def expression(self, scope: Scope) -> Term:
        return sql("100.0 * {0} / NULLIF({1}, 0)", self.metric.expression(scope), count(self.of))

    def measures(self) -> tuple[Measure, ...]:
        return (*self.metric.measures(), count(self.of))

    def series(self, history: History) -> Series:
        pairs = zip(self.metric.series(history), history.counts(self.of), strict=True)
        return [100 * part / whole if whole and part is not None else None for part, whole in pairs]
