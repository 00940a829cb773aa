"""What a metric is."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from math import inf
from typing import ClassVar, Self, TypeAlias

from sodagen.checks.anchors import Anchor
from sodagen.checks.measures import History, Measure, Series
from sodagen.checks.periods import Scope
from sodagen.checks.traits import ANYTHING, Baseline, Builtin, Link, Shown, Symptom
from sodagen.sql.terms import ALL, RowSet, Term, columns_in, sql
from sodagen.table import NUMBERS, Column, Type

Value: TypeAlias = str | float
BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def typed(text: str, column: Column) -> Value:
    """Raises KeyError or ValueError if the column cannot hold it."""
    if column.type is Type.BOOLEAN:
        return BOOLEANS[text.lower()]
    if column.type in NUMBERS:
        return int(text) if text.lstrip("-").isdigit() else float(text)
    return text


METRICS: dict[str, type] = {}  # by kind


def in_each(terms: object, *faults: str) -> tuple[tuple[str, str], ...]:
    return tuple((column.name, fault) for column in columns_in(terms) for fault in faults)


class Metric(ABC):
    """One number for a period. Its `kind` and the names of its fields are part of the lock's format.

    Other parts ask it what it is, and do not test its class. A `Derived` metric passes on only the traits
    that it states, so the others are asked of its `base`.
    """

    kind: ClassVar[str]
    wording: ClassVar[str] = ""  # an alarm's figure in words, such as "The average is {0}"
    has_history: ClassVar[bool] = True  # else its past can be had only by running it on each period
    is_aggregate: ClassVar[bool] = False  # it is one measure of the period's own rows
    is_volume: ClassVar[bool] = False  # it counts periods' rows, so it judges an empty period too
    adds_up: ClassVar[bool] = False  # a period of twice the length has twice as much
    reads_clock: ClassVar[bool] = False
    is_custom: ClassVar[bool] = False  # a person wrote its SQL
    is_opaque: ClassVar[bool] = False  # only that text is known, so the lock does not keep it
    worst: ClassVar[float] = 1  # the part of its reach that a wholly broken period comes to

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            assert not METRICS.get(cls.kind), f"two metrics are of the kind {cls.kind}"
            METRICS[cls.kind] = cls

    @property
    def unit(self) -> str:
        """Empty for the values' own."""
        return ""

    @property
    def shows(self) -> Shown:
        """A metric that does not say is kept away from personal columns."""
        return ANYTHING

    @property
    def symptom(self) -> Symptom:
        return Symptom.UNKNOWN

    def finds(self, rows: int) -> tuple[tuple[str, str], ...]:
        """The columns and gross faults that it is sure to find in a period of that size.

        A metric that reads one column of one period is tried on faults instead.
        """
        return ()

    @property
    def is_row_count(self) -> bool:
        return self.symptom is Symptom.ROW_COUNT

    @property
    def builtin(self) -> Builtin | None:
        """The check of Soda's own that says the same."""
        return None

    @property
    def is_count(self) -> bool:
        """Whether it is a whole number in every period, even an empty one."""
        return False

    @property
    def bad_rows(self) -> Term | None:
        """The condition of the rows that it counts."""
        return None

    @property
    def level_of(self) -> Term | None:
        """Each row's number, whose level or extremes it judges."""
        return None

    @property
    def valid_values(self) -> tuple[Value, ...]:
        return ()

    @property
    def segment_columns(self) -> tuple[Column, ...]:
        """Those whose values it judges one by one."""
        return ()

    @property
    def segment_name(self) -> str:
        return " / ".join(column.name for column in self.segment_columns)

    @property
    def share_of(self) -> Term | None:
        """If a count is taken as a share, of which rows."""
        return None

    @property
    def baseline(self) -> Baseline | None:
        return None

    @property
    def link(self) -> Link | None:
        """The other table that it reads."""
        return None

    @property
    def anchored_to(self) -> Anchor | None:
        return None

    def with_anchor(self, anchor: Anchor | None) -> Self:
        """One that follows no earlier periods stays as it is."""
        return self

    @property
    def lags_read(self) -> Collection[int]:
        """The periods on which its value rests, by how long before the one that is checked they are."""
        return (0,)

    @property
    def periods_at_fit(self) -> Collection[date]:
        """Those that it also reads, whichever is checked."""
        return ()

    @property
    def enough_rows(self) -> int | None:
        """If it only asks whether a period has that many."""
        return None

    @property
    def late_by(self) -> int:
        """How many periods before the one that is checked it judges."""
        return 0

    @property
    def lingers(self) -> int:
        """For how many further periods an odd one keeps it off."""
        return 0

    @property
    def echoes(self) -> int:
        """For how many further periods a lost or partial load may set it off."""
        return self.lingers

    @property
    def uncapped(self) -> Self:
        """With outliers as they are."""
        return self

    def exemptions(self, scope: Scope) -> tuple[Term, ...]:
        """The conditions under which it does not judge that period."""
        return ()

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
        most = {"%": 100, "rows": inf if self.is_volume else rows}
        return 0 if self.unit else -inf, most.get(self.unit, inf)

    @abstractmethod
    def expression(self, scope: Scope) -> Term:
        """An aggregate over the period's rows."""

    def query(self, scope: Scope) -> Term | None:
        """A whole query, for the metrics that are no aggregate of the period. It never gives NULL."""
        return None

    def failing_rows(self, rows: RowSet) -> Term | None:
        """A query for those of a period's rows that explain an alarm, if they alone do."""
        return None

    def offending(self, rows: RowSet) -> Term | None:
        """A condition for those rows, where that query gives only their values."""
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
    def unit(self) -> str:
        return self.metric.unit

    @property
    def share_of(self) -> Term | None:
        return self.metric.share_of

    @property
    def baseline(self) -> Baseline | None:
        return self.metric.baseline

    @property
    def anchored_to(self) -> Anchor | None:
        return self.metric.anchored_to

    def with_anchor(self, anchor: Anchor | None) -> Self:
        return replace(self, metric=self.metric.with_anchor(anchor))

    @property
    def lags_read(self) -> Collection[int]:
        return self.metric.lags_read

    @property
    def late_by(self) -> int:
        return self.metric.late_by

    @property
    def echoes(self) -> int:
        return max(self.lingers, self.metric.echoes)

    @property
    def uncapped(self) -> Self:
        return replace(self, metric=self.metric.uncapped)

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


class Query(Metric):
    @property
    def is_count(self) -> bool:
        return self.unit in ("rows", "keys", "columns")

    @abstractmethod
    def query(self, scope: Scope) -> Term: ...

    def expression(self, scope: Scope) -> Term:
        return sql("({0})", self.query(scope))


class QueryWithoutHistory(Query):
    has_history = False

    def reach(self, rows: float) -> tuple[float, float]:
        """It may look at more than the period's rows."""
        return super().reach(inf)

    def series(self, history: History) -> Series:
        return [None] * len(history.periods)


class Direct(Metric):
    """A metric that is a single measure."""

    is_aggregate = True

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
