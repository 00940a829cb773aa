"""Metrics that hold each member of a segment to its own recent periods.

Each is one query, however many members there are, and names none of them. Its `series` does in Polars, for
all periods at once, what the query does for one.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from operator import eq, lt, ne
from typing import ClassVar

import polars as pl

from sodagen.checks.measures import ROWS, History, Measure, PerMember, Series
from sodagen.checks.metrics import Query, in_each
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

N, V, PERIOD = pl.col("n"), pl.col("v"), pl.col("period")
MOST_KEPT_SCORES = 500_000  # rows: tens of megabytes, however many members and checks there are


def _before(values: pl.Expr, lag: int) -> pl.Expr:
    return pl.when(lag <= PERIOD).then(values.shift(lag))


def _sum_before(values: pl.Expr, length: int) -> pl.Expr:
    """Over that many periods before. The frame has one member after another, so a running sum does it."""
    running = values.cast(pl.Float64).fill_null(0).cum_sum().shift(fill_value=0)
    return running - running.gather(pl.int_range(pl.len()) - PERIOD.clip(upper_bound=length))


@dataclass(frozen=True)
class ByMember(Query):
    segment: Term
    lookback: int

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
        rows = rows.where(sql("{0} IS NOT NULL", self.segment), self.measure.among)
        return rows.select(aliased(call("window_key", self.segment), "m"), ago, *values, group_by=(1, 2))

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
    """Members without rows, though they have had some in nearly all periods, and chance would give many."""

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

    def query(self, scope: Scope) -> Term:
        totals = (
            "SELECT m, ago, n, SUM(n) OVER (PARTITION BY ago) AS total, "
            "SUM(CASE WHEN ago = 0 THEN n END) OVER () AS total_now, "
            "SUM(CASE WHEN ago > 0 THEN n END) OVER () AS total_before FROM by_period"
        )
        lost = (
            "SELECT m, 100.0 * SUM(n) / SUM(total) AS usual_share FROM with_totals GROUP BY m "
            "HAVING MIN(ago) > 0 AND COUNT(*) > {0} "
            "AND 100 * SUM(total) >= {1} * MAX(total_before) "
            "AND 1.0 * SUM(n) / SUM(total) * MAX(total_now) > {2} * LEAST(1, VAR_POP(n) / AVG(n))"
        )
        return in_steps(
            sql("SELECT {0} FROM lost", sql("COALESCE(SUM(usual_share), 0)") if self.percent else ROWS),
            by_period=self._by_period(scope, aliased(ROWS, "n")),
            with_totals=sql(totals),
            lost=sql(lost, self.lookback // 3, self.coverage, self.expected),
        )

    def by_member(self, history: History) -> pl.LazyFrame:
        """With `watched`: whether its absence would count."""
        total, present = pl.col("total"), N.is_not_null()
        sums = {"periods": present, "rows": N, "squares": N**2, "covered": total * present, "all": total}
        periods, rows, squares, covered, whole = map(pl.col, sums)
        dispersion = (squares / rows - rows / periods).clip(0, 1)
        watched = (
            (periods > self.lookback // 3)
            & (100 * covered >= self.coverage * whole)
            & (rows / covered * total > self.expected * dispersion)
        )
        return (
            history.members[self.measure]
            .lazy()
            .with_columns(total=N.sum().over("period"))
            .with_columns(_sum_before(values, self.lookback).alias(name) for name, values in sums.items())
            .with_columns(
                watched=watched,
                score=pl.when(watched & ~present).then(100 * rows / covered if self.percent else 1),
                usual=rows / periods,
            )
        )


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
        last = pl.coalesce(_before(V, lag) for lag in range(1, self.lookback + 1))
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


@dataclass(frozen=True)
class MemberShift(ByMember):
    """How far the farthest member is from its median in the periods `lags` before, in its own usual steps.

    A step is a move from one period to the next like one. Sizes are taken as logarithms, so that a move is a
    factor, and one huge row does not decide a member's level.
    """

    lags: tuple[int, ...]
    together: bool = False  # what all members do together is taken out
    fewest: int = 1  # rows that a member has in a period, on average, for it to be judged

    unit, is_shift = "times the usual change", True
    wording = "One {segment} has moved by {0}"
    member_wording = "{now}, usually {usually}"
    least_step: ClassVar[float] = 0.04  # so that a member that has never moved may move a little
    is_average: ClassVar[bool] = True  # and so is the noisier, the fewer rows it has

    def query(self, scope: Scope) -> Term:
        own = "own" if self.together else "v"
        steps = {
            "by_period": self._by_period(scope, aliased(ROWS, "n"), aliased(self.measure.aggregate, own))
        }
        if self.together:
            steps["against_all"] = sql(
                "SELECT m, ago, n, own - SUM(own * n) OVER (PARTITION BY ago) "
                "/ SUM(n) OVER (PARTITION BY ago) AS v FROM by_period"
            )
        frame = f"RANGE BETWEEN {self.lags[0]} FOLLOWING AND {self.lags[0]} FOLLOWING"
        before = f"MAX(v) OVER (PARTITION BY m ORDER BY ago {frame})"
        steps["steps"] = sql(f"SELECT m, ago, n, v, ABS(v - {before}) AS step FROM {list(steps)[-1]}")
        noise = sql("AVG(CASE WHEN ago > 0 THEN step END) + {0}", self.least_step)
        if self.is_average:
            noise = sql("{0} * SQRT(GREATEST(1, AVG(n) / MAX(CASE WHEN ago = 0 THEN n END)))", noise)
        steps["scores"] = sql(
            "SELECT ABS(MAX(CASE WHEN ago = 0 THEN v END) - {0}) / {1} AS score FROM steps GROUP BY m "
            "HAVING COUNT(step) > {2}" + (" AND AVG(n) >= {3}" if self.fewest > 1 else ""),
            call("median", sql("CASE WHEN ago IN ({0}) THEN v END", self.lags)),
            noise,
            self._fewest_steps,
            self.fewest,
        )
        return in_steps(sql("SELECT COALESCE(MAX(score), 0) FROM scores"), **steps)

    @property
    def _fewest_steps(self) -> int:
        return self.lookback // 3

    def by_member(self, history: History) -> pl.LazyFrame:
        """With `shift`, and `noise`, which it is measured in."""
        if self.fewest > 1:
            large = pl.when(pl.col("rows") >= self.fewest).then(pl.col("noise", "score"))
            return replace(self, fewest=1).scores(history).lazy().with_columns(large)
        frame, step = history.members[self.measure].lazy(), pl.col("step")
        if self.together:
            frame = frame.with_columns(V - (V * N).sum().over("period") / N.sum().over("period"))
        # The oldest periods that the query reads have none before them to step from.
        stepped = self.lookback - self.lags[0]
        steps = _sum_before(step.is_not_null(), stepped)
        usual = (_sum_before(N, self.lookback) + N) / (_sum_before(N.is_not_null(), self.lookback) + 1)
        rows = pl.col("rows")
        noise = _sum_before(step, stepped) / steps + self.least_step
        judged = (steps + step.is_not_null() > self._fewest_steps) & rows.is_not_null()
        return (
            frame.with_columns(step=(V - _before(V, self.lags[0])).abs(), rows=usual)
            .with_columns(
                shift=V - pl.concat_arr(_before(V, lag) for lag in self.lags).arr.median(),
                noise=pl.when(judged).then(noise * (rows / N).clip(1).sqrt() if self.is_average else noise),
            )
            .with_columns(score=pl.col("shift").abs() / pl.col("noise"))
        )


@dataclass(frozen=True)
class MemberRows(MemberShift):
    is_average = False
    kind = "rows_by_segment"
    symptom, figure_unit, figure = Symptom.ABSENT_ROWS, "rows", ROWS

    @property
    def measure(self) -> PerMember:
        # Five more on both sides calm small counts: 1 row after 3 says less than 100 after 300.
        return PerMember(self.segment, sql("LN({0})", call("float", sql("COUNT(*) + 5"))))


@dataclass(frozen=True, kw_only=True)
class MemberLevel(MemberShift):
    value: Term
    pad: float  # gives zero a logarithm
    kind = "level_by_segment"
    symptom, member_wording = Symptom.LEVEL, "{now} on average, usually {usually}"

    def finds(self, rows: int) -> tuple[tuple[str, str], ...]:
        return in_each(self.value, STUCK, *([] if self.together else [LARGER]))

    @property
    def level_of(self) -> Term:
        return self.value

    @property
    def figure(self) -> Term:
        return sql("AVG({0})", call("float", self.value))

    @property
    def measure(self) -> PerMember:
        size = sql("ABS({0})", call("float", self.value))
        # NaN and infinities would spoil the member's steps for weeks. Its range is there to catch them.
        return PerMember(self.segment, sql("AVG(LN({0} + {1}))", size, self.pad), sql("{0} < 1e30", size))


@dataclass(frozen=True, kw_only=True)
class MemberShare(MemberShift):
    condition: Term
    kind = "share_by_segment"
    symptom, figure_unit = Symptom.BAD_ROWS, "%"

    @property
    def bad_rows(self) -> Term:
        return self.condition

    @property
    def figure(self) -> Term:
        return sql("100 * {0}", self.measure.aggregate)

    @property
    def measure(self) -> PerMember:
        return PerMember(self.segment, sql("{0} / COUNT(*)", call("float", count_where(self.condition))))
