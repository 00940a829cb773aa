"""Metrics that hold each member of a segment to its own recent periods.

Each is one query, however many members there are, and names none of them. Its `series` does in Polars, for
all periods at once, what the query does for one.
"""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date
from operator import eq, lt, ne
from typing import ClassVar, Self

import polars as pl

from sodagen.checks.anchors import Anchor
from sodagen.checks.base import Query, in_each
from sodagen.checks.measures import ROWS, History, Measure, PerMember, Series
from sodagen.checks.periods import Scope
from sodagen.checks.traits import LARGER, NOTHING, STUCK, Symptom
from sodagen.sql.terms import (
    Part,
    Raw,
    RowSet,
    Term,
    aliased,
    call,
    columns_in,
    count,
    count_where,
    in_steps,
    sql,
)
from sodagen.table import Column

N, V, PERIOD, AGE = pl.col("n"), pl.col("v"), pl.col("period"), pl.col("age")
ANCHOR_PERIODS = 3  # which show a member as it was at the fit
MOST_KEPT_SCORES = 500_000  # rows: tens of megabytes, however many members and checks there are


def before(values: pl.Expr, lag: int) -> pl.Expr:
    return pl.when(lag <= PERIOD).then(values.shift(lag))


def sum_before(values: pl.Expr, length: int) -> pl.Expr:
    """Over that many periods before. The frame has one member after another, so a running sum does it."""
    running = values.cast(pl.Float64).fill_null(0).cum_sum().shift(fill_value=0)
    return running - running.gather(pl.int_range(pl.len()) - PERIOD.clip(upper_bound=length))


@dataclass(frozen=True)
class ByMember(Query):
    segment: Term
    lookback: int
    anchor: Anchor | None = field(default=None, kw_only=True)

    shows = NOTHING
    is_shift: ClassVar[bool] = False  # it is the highest of the members' scores, and not their sum
    finds_absent: ClassVar[bool] = False  # the members that it counts have no rows in the period
    # For an alarm: one member's `figure` in words, from {now}, {usually} and {last}.
    member_wording: ClassVar[str] = ""
    figure_unit: ClassVar[str] = ""

    @property
    def segment_columns(self) -> tuple[Column, ...]:
        return tuple(columns_in(self.segment))

    @property
    def unit(self) -> str:
        return f"{self.segment_name} values"

    @property
    def is_count(self) -> bool:
        return not self.is_shift and self.unit != "%"

    @property
    def anchored_to(self) -> Anchor | None:
        return self.anchor

    def with_anchor(self, anchor: Anchor | None) -> Self:
        return replace(self, anchor=anchor) if self.anchor_periods else self

    @property
    def anchor_periods(self) -> int:
        """How many it reads, up to its anchor's start."""
        return 0

    @property
    def lags_read(self) -> Collection[int]:
        return range(self.lookback + 1)

    @property
    def periods_at_fit(self) -> Collection[date]:
        anchor = self.anchor
        return (
            [anchor.grain.shift(anchor.start, -lag) for lag in range(self.anchor_periods)] if anchor else ()
        )

    @property
    def figure(self) -> Term:
        """A member's aggregate in the data's own unit."""
        return self.measure.aggregate

    @property
    @abstractmethod
    def measure(self) -> PerMember: ...

    @abstractmethod
    def by_member(self, history: History) -> pl.LazyFrame:
        """`member`, `period` and its part in the metric, `score`."""

    def measures(self) -> tuple[Measure, ...]:
        return (self.measure,)

    def _by_period(self, scope: Scope, *values: Part) -> Term:
        assert scope.calendar
        rows, period = scope.periods(range(self.lookback + 1))
        ago = aliased(scope.calendar.grain.between_sql(period, scope.start), "ago")
        if anchor := self.anchor:
            recent = scope.calendar.rows_in(scope.start, range(self.lookback + 1))
            at_fit = scope.calendar.rows_in(anchor.start, range(self.anchor_periods))
            either = sql("{0} OR ({1} AND {2} < {3})", recent, at_fit, anchor.start, scope.start)
            rows = RowSet(scope.table).where(either, scope.where)
            values = (aliased(anchor.age_sql(scope.start), "age"), *values)
        rows = rows.where(sql("{0} IS NOT NULL", self.segment), self.measure.among)
        return rows.select(aliased(call("window_key", self.segment), "m"), ago, *values, group_by=(1, 2))

    def _with_ages(self, history: History) -> pl.LazyFrame:
        """Each period's `age` since the anchor, and whether it is one of those `at_fit`."""
        assert self.anchor
        ages = pl.lit(pl.Series(list(map(self.anchor.age, history.periods)))).gather(PERIOD)
        frame = history.members[self.measure].lazy().with_columns(age=ages)
        return frame.with_columns(at_fit=AGE.is_between(1 - self.anchor_periods, 0))

    def scores(self, history: History) -> pl.DataFrame:
        """`by_member`. The latest are kept, as fitting asks for the same again and again."""
        kept = history.computed
        if self not in kept:
            # The streaming engine takes longer to start than most take to compute.
            scores = self.by_member(history).collect(engine="in-memory")
            while len(kept) * len(scores) > MOST_KEPT_SCORES:
                del kept[next(iter(kept))]
            kept[self] = scores
        return kept[self]

    def series(self, history: History) -> Series:
        score = pl.col("score").cast(pl.Float64).fill_null(0)
        whole = score.max() if self.is_shift else score.sum()
        values = dict(self.scores(history).group_by("period").agg(whole).rows())
        first = history.first + (self.lookback + 1) // 2
        return [None if place < first else values.get(place, 0) for place in range(len(history.periods))]


@dataclass(frozen=True)
class LostMembers(ByMember):
    """Members without rows, though they have had some in nearly all periods, and chance would give many.

    With an anchor, one that was there at the fit and regular until it went counts for the whole lookback.
    """

    coverage: int = 90  # percent of the earlier rows that lie in periods in which the member had some
    expected: int = 6  # rows, at its usual share. Fewer are enough for a member whose count is steadier
    percent: bool = False  # of the rows that they usually have, in place of their number
    among: Term | None = None  # the rows that count, such as those with a value in some column
    kind = "lost_segments"
    symptom, finds_absent = Symptom.ABSENT_ROWS, True
    member_wording, figure_unit = "usually {usually}", "rows"

    @property
    def unit(self) -> str:
        return "%" if self.percent else super().unit

    @property
    def measure(self) -> PerMember:
        return PerMember(self.segment, count(1), self.among) if self.among else PerMember(self.segment)

    @property
    def anchor_periods(self) -> int:
        """Where members come and go, those that have gone would add up to an alarm."""
        return 0 if self.percent else ANCHOR_PERIODS

    def query(self, scope: Scope) -> Term:
        anchor, by_period = self.anchor, self._by_period(scope, aliased(ROWS, "n"))
        totals = (
            "SELECT m, ago, n, SUM(n) OVER (PARTITION BY ago) AS total, "
            "SUM(CASE WHEN ago = 0 THEN n END) OVER () AS total_now, "
            "SUM(CASE WHEN {0} THEN n END) OVER () AS total_before"
        )
        expected = sql(
            "1.0 * SUM(n) / SUM(total) * MAX(total_now) > {0} * LEAST(1, VAR_POP(n) / AVG(n))", self.expected
        )
        for age in (anchor.grain.between_sql(one, scope.start) for one in anchor.accepted) if anchor else ():
            expected = sql("{0} AND ({1} < 0 OR MIN(ago) <= {1})", expected, age)
        regular = "MIN(ago) > 0 AND COUNT(*) > {0} AND 100 * SUM(total) >= {1} * MAX(total_before) AND {2}"
        is_lost = sql(regular, self.lookback // 3, self.coverage, expected)
        if not anchor:
            shares = "SELECT m, 100.0 * SUM(n) / SUM(total) AS usual_share FROM with_totals GROUP BY m"
            return in_steps(
                sql("SELECT {0} FROM lost", sql("COALESCE(SUM(usual_share), 0)") if self.percent else ROWS),
                by_period=by_period,
                with_totals=sql(f"{totals} FROM by_period", sql("ago > 0")),
                lost=sql(f"{shares} HAVING {{0}}", is_lost),
            )
        until = "SUM(n) OVER (ORDER BY ago DESC) AS total_until"
        either = "SELECT m FROM lost UNION ALL SELECT m FROM still_lost"
        return in_steps(
            sql(f"SELECT COUNT(DISTINCT m) FROM ({either}) AS absent"),
            by_period=by_period,
            with_totals=sql(
                f"{totals}, {until}, age FROM by_period", sql("ago BETWEEN 1 AND {0}", self.lookback)
            ),
            lost=sql(
                "SELECT m FROM with_totals WHERE ago <= {0} GROUP BY m HAVING {1}", self.lookback, is_lost
            ),
            still_lost=sql(
                "SELECT m FROM with_totals GROUP BY m HAVING MIN(ago) BETWEEN 2 AND LEAST({0}, MAX(age)) "
                "AND MAX(ago) >= MAX(age) AND 100 * SUM(total) >= {1} * MAX(total_until) AND {2}",
                self.lookback,
                self.coverage,
                expected,
            ),
        )

    def by_member(self, history: History) -> pl.LazyFrame:
        """With `watched`: whether its absence would count."""
        total, present = pl.col("total"), N.is_not_null()
        sums = {"periods": present, "rows": N, "squares": N**2, "covered": total * present, "all": total}
        periods, rows, squares, covered, whole = map(pl.col, sums)

        def is_regular(among: pl.Expr) -> pl.Expr:
            dispersion = (squares / rows - rows / periods).clip(0, 1)
            return (100 * covered >= self.coverage * among) & (
                rows / covered * total > self.expected * dispersion
            )

        watched = (periods > self.lookback // 3) & is_regular(whole)
        frame = (
            (self._with_ages(history) if self.anchor else history.members[self.measure].lazy())
            .with_columns(total=N.sum().over("period"))
            .with_columns(sum_before(values, self.lookback).alias(name) for name, values in sums.items())
            .with_columns(
                watched=watched,
                score=pl.when(watched & ~present).then(100 * rows / covered if self.percent else 1),
                usual=rows / periods,
            )
        )
        if not (anchor := self.anchor):
            return frame

        def when_last_seen(values: pl.Expr) -> pl.Expr:
            return pl.when(present).then(values).forward_fill().over("member")

        def beyond_the_lookback(values: pl.Expr) -> pl.Expr:
            so_far = (values.fill_null(0) * pl.col("at_fit")).cum_sum().over("member")
            return before(so_far, self.lookback + 1).fill_null(0).alias("so_far")

        last, running = when_last_seen(AGE), total.cum_sum().over("member")
        # The history is without gaps, but for those between the anchor's periods and the lookback.
        older = {name: pl.col(name) + beyond_the_lookback(values) for name, values in sums.items()}
        was_there = (present & pl.col("at_fit")).any().over("member") | (
            sum_before(present & (AGE <= 0), self.lookback) > 0
        )
        is_still_lost = (
            (AGE - last).is_between(2, pl.min_horizontal(self.lookback, AGE))
            & was_there
            & is_regular(whole - (running - total - when_last_seen(running)))
        )
        is_closed = pl.any_horizontal(
            False, *((last < age) & (age <= AGE) for age in map(anchor.age, anchor.accepted))
        )
        score = pl.when(is_closed).then(None).when(is_still_lost).then(1).otherwise("score")
        return frame.with_columns(**older).with_columns(score=score)


@dataclass(frozen=True)
class Changed(ByMember):
    """Members whose value differs from their last one."""

    value: Term

    sign: ClassVar[str] = "<>"
    kind = "changed_by_segment"

    def finds(self, rows: int) -> tuple[tuple[str, str], ...]:
        return in_each(self.value, STUCK, LARGER) if self.sign == "<>" else ()

    @property
    def measure(self) -> PerMember:
        highest, has_value = sql("MAX({0})", self.value), sql("{0} IS NOT NULL", self.value)
        return PerMember(self.segment, highest, has_value, hashed=self.sign != "<")

    def query(self, scope: Scope) -> Term:
        return in_steps(
            RowSet(Raw("steps")).select(count_where(sql(f"ago = 0 AND v {self.sign} last_v"))),
            by_period=self._by_period(scope, aliased(sql("MAX({0})", self.value), "v")),
            steps=sql(
                "SELECT ago, v, LAG(v) OVER (PARTITION BY m ORDER BY ago DESC) AS last_v FROM by_period"
            ),
        )

    def by_member(self, history: History) -> pl.LazyFrame:
        last = pl.coalesce(before(V, lag) for lag in range(1, self.lookback + 1))
        score = {"<>": ne, "<": lt, "=": eq}[self.sign](V, last)
        return history.members[self.measure].lazy().with_columns(score=score, usual=last)


class Fallen(Changed):
    sign = "<"
    kind = "fallen_by_segment"
    member_wording = "{now}, before {last}"


class Unchanged(Changed):
    sign = "="
    kind = "unchanged_by_segment"
    symptom = Symptom.STALE
