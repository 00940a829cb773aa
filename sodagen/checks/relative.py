"""A metric in terms of its own earlier values."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from math import inf, log
from statistics import median
from typing import Self

from sodagen.checks.anchors import Anchor
from sodagen.checks.base import Derived, Metric
from sodagen.checks.measures import History, Series
from sodagen.checks.periods import Scope
from sodagen.checks.traits import Baseline
from sodagen.sql.terms import Part, Raw, RowSet, Term, aliased, call, chained, sql


@dataclass(frozen=True)
class Relative(Derived):
    """A metric against its median in earlier periods, so that one broken period moves nothing.

    With a `pad` it is a percentage, else a difference. The pad is added to both sides and calms
    small values: 3 rows after 9 say less than 3,000 after 9,000.

    A median that has left its anchor's leeway has followed a fault, so the anchor's level takes its place.
    """

    lags: tuple[int, ...]
    usual: float  # stands in when all those periods are empty
    pad: float | None = None
    anchor: Anchor | None = None
    kind = "against_earlier"

    @property
    def unit(self) -> str:
        return "from usual" if self.pad is None else "% of usual"

    @property
    def baseline(self) -> Baseline:
        return Baseline(self.lags, self.pad, self.usual)

    @property
    def lags_read(self) -> Collection[int]:
        return {own + lag for own in (0, *self.lags) for lag in self.metric.lags_read}

    @property
    def echoes(self) -> int:
        """One period sways the median of a few."""
        return self.lags[-1] if len(self.lags) < 4 else 0

    @property
    def anchored_to(self) -> Anchor | None:
        return self.anchor

    def with_anchor(self, anchor: Anchor | None) -> Self:
        return replace(self, anchor=anchor)

    def reach(self, rows: float) -> tuple[float, float]:
        return 0 if self.pad is not None and self.metric.reach(rows)[0] >= 0 else -inf, inf

    def expression(self, scope: Scope) -> Term:
        value, base = self.metric.expression(scope), self._base_sql(scope)
        if self.pad is None:
            return sql("{0} - {1}", value, base)
        template = "100.0 * ({0} + {2}) / ({1} + {2})" if self.pad else "100.0 * {0} / NULLIF({1}, 0)"
        return sql(template, value, base, self.pad)

    def _base_sql(self, scope: Scope) -> Term:
        (rows, period), anchor = scope.periods(self.lags), self.anchor
        if anchor and anchor.accepted:
            rows = rows.where(sql("({0} > {1} OR {2} <= {1})", period, anchor.start, scope.start))
        values = rows.select(aliased(self.metric.expression(scope), "v"), group_by=period)
        earlier = RowSet(call("for_median", RowSet.of(values, "earlier").source, Raw("v"), ()))
        recent = call("median", Raw("v"))
        if not anchor:
            return sql("COALESCE(({0}), {1})", earlier.select(recent), self.usual)
        levels = earlier.select(
            aliased(recent, "recent"),
            aliased(anchor.level_sql(scope.start), "at_fit"),
            aliased(anchor.age_sql(scope.start), "age"),
        )
        now, then = (
            sql(f"{name} + {{0}}", self.pad) if self.pad else Raw(name) for name in ("recent", "at_fit")
        )
        sides = ((then, now, anchor.below), (now, then, anchor.above))
        is_off = chained("OR", (self._exceeds(high, low, side.in_sql()) for high, low, side in sides if side))
        chosen = sql("CASE WHEN recent IS NULL OR (age > 0 AND ({0})) THEN at_fit ELSE recent END", is_off)
        return sql("({0})", RowSet.of(levels, "levels").select(chosen))

    def _exceeds(self, high: Part, low: Part, leeway: Term) -> Term:
        return sql("{0} > {1} + {2}" if self.pad is None else "{0} > {1} * EXP({2})", high, low, leeway)

    def move(self, then: float, now: float) -> float:
        """In the terms of a leeway."""
        if self.pad is None:
            return now - then
        return log(max(1e-300, now + self.pad)) - log(max(1e-300, then + self.pad))

    def series(self, history: History) -> Series:
        values, anchor = self.metric.series(history), self.anchor
        loaded = [value if rows else None for value, rows in zip(values, history.rows, strict=True)]
        first = history.known_from(self.measures()) + self.lags[len(self.lags) // 2]

        def base_at(index: int) -> float:
            age = anchor.age(history.periods[index]) if anchor else 0
            oldest = min(index, age - 1) if anchor and anchor.accepted and age > 0 else index
            earlier = [v for lag in self.lags if lag <= oldest and (v := loaded[index - lag]) is not None]
            if not anchor:
                return median(earlier) if earlier else self.usual
            level = anchor.level(history.periods[index])
            recent = median(earlier or [level])
            return recent if age <= 0 or anchor.allows(self.move(level, recent), age) else level

        def at(index: int, value: float | None) -> float | None:
            if value is None or index < first:
                return None
            base = base_at(index)
            if self.pad is None:
                return value - base
            return 100 * (value + self.pad) / (base + self.pad) if base + self.pad else None

        return [at(index, value) for index, value in enumerate(values)]


def relative_in(metric: Metric) -> Relative | None:
    """Within any exemption or lag."""
    if isinstance(metric, Relative):
        return metric
    return relative_in(metric.metric) if isinstance(metric, Derived) else None
