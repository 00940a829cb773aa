"""Which limits follow from what a column measures, and what are its extremes?"""

from typing import Any, Literal

import polars as pl

from sodagen.checks.check import Band
from sodagen.llm.question import Answer, Question, advised, short
from sodagen.profiling.columns import with_sentinels
from sodagen.profiling.meaning import QUANTITIES, suits
from sodagen.profiling.profile import ColumnProfile, Role

Extreme = Literal["real_limit", "outlier", "sentinel", "ordinary"]


class Reply(Answer):
    # A choice, not numbers: a small model copies the extremes that it is shown.
    measures: Literal[
        "percentage", "probability", "latitude", "longitude", "age_in_years",
        "hour_of_day", "minute_of_hour", "compass_degrees", "other",
    ]  # fmt: skip
    minimum: Extreme
    maximum: Extreme


def _extremes(column: ColumnProfile) -> tuple[float, float]:
    return column.vote(pl.Series.min), column.vote(pl.Series.max)


def _tighter_quantities(column: ColumnProfile) -> dict[str, Band]:
    learned = column.usual_range
    return {
        name: limits
        for name, (limits, _) in QUANTITIES.items()
        if suits(column, limits) and not (learned.low in limits and learned.high in limits)
    }


def _is_wall(column: ColumnProfile, extreme: float) -> bool:
    """Values pile up at it in every window, and none goes past."""
    reached = all(
        stats.spread and extreme in (stats.spread.min, stats.spread.max) for stats in column.windows
    )
    return reached and column.layout.share(column.values == extreme) >= 0.01


def _stands_apart(column: ColumnProfile, extreme: float) -> bool:
    rest = column.values.filter(column.values != extreme)
    if rest.n_unique() < 4 or column.values.count() - len(rest) < 3:
        return False
    low, high = rest.sort()[[0, -1]]
    return bool(min(abs(extreme - low), abs(extreme - high)) > high - low)


def is_open(column: ColumnProfile) -> bool:
    if column.role is not Role.MEASURE or column.personal or column.meaning.limits or column.distinct < 3:
        return False
    low, high = _extremes(column)
    return (
        bool(_tighter_quantities(column))
        or _is_wall(column, high)
        or any(_stands_apart(column, e) for e in (low, high))
    )


def facts(column: ColumnProfile) -> dict[str, Any]:
    spreads = [stats.spread for stats in column.windows if stats.spread]
    return {
        name: [short(getattr(spread, name)) for spread in spreads] for name in ("min", "p05", "p95", "max")
    }


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    verdicts = list(zip(_extremes(column), (reply.minimum, reply.maximum), strict=True))
    if sentinels := tuple(
        value for value, verdict in verdicts if verdict == "sentinel" and _stands_apart(column, value)
    ):
        column = with_sentinels(column, sentinels)
    if limits := _tighter_quantities(column).get(reply.measures):
        return advised(column, limits=limits)
    low, high = (
        value if verdict == "real_limit" and _is_wall(column, value) else None for value, verdict in verdicts
    )
    if high is None:
        return column
    return advised(column, limits=Band(column.usual_range.low if low is None else low, high))


QUESTION = Question("limits", Reply, is_open, facts, apply)
