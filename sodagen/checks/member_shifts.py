"""Metrics that tell how far the members of a segment have moved."""

from dataclasses import dataclass, replace
from typing import ClassVar

import polars as pl

from sodagen.checks.base import in_each
from sodagen.checks.measures import ROWS, History, PerMember
from sodagen.checks.members import AGE, ANCHOR_PERIODS, ByMember, N, V, before, sum_before
from sodagen.checks.periods import Scope
from sodagen.checks.traits import LARGER, STUCK, Symptom
from sodagen.sql.terms import Raw, Term, aliased, call, count_where, in_steps, sql

# A jump still counts while a member keeps this part of it.
KEPT = 0.5


@dataclass(frozen=True)
class MemberShift(ByMember):
    """How far the farthest member is from its median in the periods `lags` before, in its own usual steps.

    A step is a move from one period to the next like one. Sizes are taken as logarithms, so that a move is a
    factor, and one huge row does not decide a member's level.

    With an anchor, a jump since then goes on counting for the whole lookback, unless the member has jumped
    back or is near its level at the fit.
    """

    lags: tuple[int, ...]
    together: bool = False  # what all members do together is taken out
    fewest: int = 1  # rows that a member has in a period, on average, for it to be judged

    unit, is_shift = "times the usual change", True
    wording = "One {segment} has moved by {0}"
    member_wording = "{now}, usually {usually}"
    least_step: ClassVar[float] = 0.04  # so that a member that has never moved may move a little
    is_average: ClassVar[bool] = True  # and so is the noisier, the fewer rows it has

    @property
    def anchor_periods(self) -> int:
        return max(ANCHOR_PERIODS, self.lags[0])

    def query(self, scope: Scope) -> Term:
        own, age = "own" if self.together else "v", ", age" if self.anchor else ""
        steps = {
            "by_period": self._by_period(scope, aliased(ROWS, "n"), aliased(self.measure.aggregate, own))
        }
        if self.together:
            steps["against_all"] = sql(
                f"SELECT m, ago{age}, n, own - SUM(own * n) OVER (PARTITION BY ago) "
                "/ SUM(n) OVER (PARTITION BY ago) AS v FROM by_period"
            )
        frame = f"RANGE BETWEEN {self.lags[0]} FOLLOWING AND {self.lags[0]} FOLLOWING"
        step = f"ABS(v - MAX(v) OVER (PARTITION BY m ORDER BY ago {frame})) AS step"
        moved = sql("MAX(CASE WHEN ago = 0 THEN v END) - {0}", call("median", self._earlier))
        noise = self._noise(sql("AVG(CASE WHEN ago > 0 THEN step END)"))
        judged = sql(
            "COUNT(step) > {0}" + (" AND AVG(n) >= {1}" if self.fewest > 1 else ""),
            self._fewest_steps,
            self.fewest,
        )
        if self.anchor:
            steps |= self._anchored(scope, list(steps)[-1], step, moved, noise, judged)
        else:
            steps["steps"] = sql(f"SELECT m, ago, n, v, {step} FROM {list(steps)[-1]}")
            scores = "SELECT ABS({0}) / {1} AS score FROM {3} GROUP BY m HAVING {2}"
            steps["scores"] = sql(scores, moved, noise, judged, self._steps)
        return in_steps(sql("SELECT COALESCE(MAX(score), 0) FROM scores"), **steps)

    @property
    def _earlier(self) -> Term:
        return sql("CASE WHEN ago IN ({0}) THEN v END", self.lags)

    @property
    def _steps(self) -> Term:
        return call("for_median", Raw("steps"), self._earlier, Raw("m"))

    def _noise(self, step: Term) -> Term:
        noise = sql("{0} + {1}", step, self.least_step)
        fewer = "{0} * SQRT(GREATEST(1, AVG(n) / MAX(CASE WHEN ago = 0 THEN n END)))"
        return sql(fewer, noise) if self.is_average else noise

    def _anchored(
        self, scope: Scope, source: str, step: str, moved: Term, noise: Term, judged: Term
    ) -> dict[str, Term]:
        assert self.anchor
        alike = f", ago % {self.lags[0]}" if self.lags[0] > 1 else ""
        at_fit = f"ago - age BETWEEN 0 AND {self.anchor_periods - 1}" + (
            f" AND {alike[2:]} = 0" if alike else ""
        )
        since = "COALESCE({}(CASE WHEN ago BETWEEN 1 AND age - 1 THEN jump END), 0) / {{0}}"
        figures = {
            "moved": sql("COALESCE({0}, 0)", moved),
            "noise": noise,
            "up": sql(since.format("MAX"), self.anchor.excess),
            "down": sql(since.format("MIN"), self.anchor.excess),
            "kept": sql("MAX(jump) + MIN(jump)"),
            "from_fit": sql("COALESCE(MAX(CASE WHEN ago = 0 THEN v - at_fit END), 0)"),
            # The jump itself is no part of the noise that it is measured in.
            "calm": self._noise(sql("AVG(ABS(jump)) - ABS(AVG(jump))")),
        }
        today = sql("ABS(moved)")
        if accepted := tuple(self.anchor.grain.between_sql(one, scope.start) for one in self.anchor.accepted):
            figures["accepted"] = sql(
                "COALESCE(SUM(CASE WHEN ago <= {0} AND ago IN ({1}) THEN jump END), 0)",
                self.lags[-1],
                accepted,
            )
            today = sql("GREATEST(moved - GREATEST(accepted, 0), LEAST(accepted, 0) - moved)")
        kept = f"{1 / KEPT:g} * kept, {1 / KEPT:g} * from_fit"
        at_fit = f"AVG(CASE WHEN {at_fit} THEN v END) OVER (PARTITION BY m) AS at_fit"
        last = f"MAX(v) OVER (PARTITION BY m{alike} ORDER BY ago ROWS BETWEEN 1 FOLLOWING AND 1 FOLLOWING)"
        score = f"GREATEST(0, {{0}} / noise, LEAST(up, {kept}) / calm, -GREATEST(down, {kept}) / calm)"
        return {
            "anchored": sql(f"SELECT m, ago, age, n, v, {at_fit} FROM {source}"),
            "steps": sql(
                f"SELECT m, ago, age, n, v, at_fit, {step}, v - {last} AS jump "
                f"FROM anchored WHERE ago <= {self.lookback}"
            ),
            "members": sql(
                "SELECT {0} FROM {2} GROUP BY m HAVING MIN(ago) = 0 AND {1}",
                tuple(aliased(value, name) for name, value in figures.items()),
                judged,
                self._steps,
            ),
            "scores": sql(f"SELECT {score} AS score FROM members", today),
        }

    @property
    def _fewest_steps(self) -> int:
        return self.lookback // 3

    def by_member(self, history: History) -> pl.LazyFrame:
        """With `shift`, and `noise`, which it is measured in."""
        if self.fewest > 1:
            large = pl.when(pl.col("rows") >= self.fewest).then(pl.col("noise", "score"))
            return replace(self, fewest=1).scores(history).lazy().with_columns(large)
        frame = self._with_ages(history) if self.anchor else history.members[self.measure].lazy()
        if self.together:
            frame = frame.with_columns(V - (V * N).sum().over("period") / N.sum().over("period"))
        # The oldest periods that the query reads have none before them to step from.
        step, stepped = pl.col("step"), self.lookback - self.lags[0]
        steps = sum_before(step.is_not_null(), stepped)
        usual = (sum_before(N, self.lookback) + N) / (sum_before(N.is_not_null(), self.lookback) + 1)
        judged = (steps + step.is_not_null() > self._fewest_steps) & pl.col("rows").is_not_null()
        frame = (
            frame.with_columns(step=(V - before(V, self.lags[0])).abs(), rows=usual)
            .with_columns(
                shift=V - pl.concat_arr(before(V, lag) for lag in self.lags).arr.median(),
                noise=pl.when(judged).then(self._as_noise(sum_before(step, stepped) / steps)),
            )
            .with_columns(score=pl.col("shift").abs() / pl.col("noise"))
        )
        return self._with_jumps(frame) if self.anchor else frame

    def _as_noise(self, step: pl.Expr) -> pl.Expr:
        return (step + self.least_step) * ((pl.col("rows") / N).clip(1).sqrt() if self.is_average else 1)

    def _with_jumps(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        assert self.anchor
        alike, agos = ("member", AGE % self.lags[0]), range(self.lookback)
        last_v, last_age = (
            pl.when(V.is_not_null()).then(one).forward_fill().shift().over(*alike) for one in (V, AGE)
        )
        frame = frame.with_columns(
            jump=V - last_v,
            last_age=last_age,
            from_fit=(V - V.filter("at_fit").mean().over(*alike)).fill_null(0),
        ).with_columns(
            pl.when(AGE - before(pl.col("last_age"), ago) <= self.lookback)
            .then(before(pl.col("jump"), ago))
            .alias(f"jump {ago}")
            for ago in agos
        )
        jumps = [pl.col(f"jump {ago}") for ago in agos]
        since = [pl.when(ago < AGE).then(jumps[ago]) for ago in agos[1:]]
        accepted = pl.sum_horizontal(
            pl.when((AGE - ago).is_in(list(map(self.anchor.age, self.anchor.accepted)))).then(jump)
            for ago, jump in enumerate(jumps[: self.lags[-1] + 1])
        )
        moved = pl.col("shift").fill_null(0)
        today = pl.max_horizontal(moved - accepted.clip(0), accepted.clip(None, 0) - moved)
        kept = (pl.max_horizontal(jumps) + pl.min_horizontal(jumps)) / KEPT, pl.col("from_fit") / KEPT
        up = pl.min_horizontal(pl.max_horizontal(since).fill_null(0) / self.anchor.excess, *kept)
        down = pl.max_horizontal(pl.min_horizontal(since).fill_null(0) / self.anchor.excess, *kept)
        calm = self._as_noise(
            pl.mean_horizontal(one.abs() for one in jumps) - pl.mean_horizontal(jumps).abs()
        )
        score = pl.max_horizontal(0, today / pl.col("noise"), up / calm, -down / calm)
        return frame.with_columns(score=pl.when(pl.col("noise").is_not_null()).then(score)).drop("^jump .*$")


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
