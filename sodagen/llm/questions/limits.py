"""Which limits follow from what a column measures? An extreme that has merely been seen is none."""

from typing import Any

import polars as pl

from sodagen.checks.check import Band
from sodagen.llm.question import Answer, Question, advised, short
from sodagen.profiling.meaning import MONEY_WORDS, QUANTITIES, suits
from sodagen.profiling.profile import ColumnProfile, Role

# A choice, not numbers: a small model's are nearly right, which is worse than wrong.
WHOLE = {
    "week_of_year": Band(0, 53),
    "day_of_year": Band(1, 366),
    "day_of_month": Band(1, 31),
    "day_of_week": Band(0, 7),
    "month_of_year": Band(1, 12),
    "quarter_of_year": Band(1, 4),
    "second_of_minute": Band(0, 60),
    "http_status": Band(100, 599),
    "network_port": Band(0, 65535),
    "colour_channel": Band(0, 255),
    "credit_score": Band(300, 850),
}
ANY = {
    "ph": Band(0, 14),
    "correlation": Band(-1, 1),
}
ROUND = (
    "hour_of_day",
    "minute_of_hour",
    "second_of_minute",
    "day_of_month",
    "day_of_week",
    "compass_degrees",
    "colour_channel",
)
FRACTIONAL, COUNTED = ("latitude", "longitude"), ("age_in_years", "hour_of_day", "minute_of_hour")
OTHER = "other"


class Reply(Answer):
    measures: str


def _possible(column: ColumnProfile) -> dict[str, Band]:
    known = (
        {name: limits for name, (limits, _) in QUANTITIES.items()} | ANY | (WHOLE if column.is_whole else {})
    )
    return {
        name: limits
        for name, limits in known.items()
        if suits(column, limits) and _fills(column, name, limits)
    }


def _fills(column: ColumnProfile, name: str, limits: Band) -> bool:
    """What goes round, as hours and compass points do, uses most of its room."""
    assert limits.high
    if name in (FRACTIONAL if column.is_whole else COUNTED):
        return False
    return name not in ROUND or column.vote(pl.Series.max) > 0.7 * limits.high


def is_open(column: ColumnProfile) -> bool:
    is_code = column.role is Role.IDENTIFIER and not (column.meaning.unique or "id" in column.column.words)
    settled = (
        column.personal or column.meaning.limits or column.distinct < 3 or column.column.words & MONEY_WORDS
    )
    return (
        column.is_number
        and (column.role is Role.MEASURE or is_code)
        and not settled
        and bool(_possible(column))
    )


def facts(column: ColumnProfile) -> dict[str, Any]:
    spreads = [stats.spread for stats in column.windows if stats.spread]
    ends = {
        name: [short(getattr(spread, name)) for spread in spreads] for name in ("min", "p05", "p95", "max")
    }
    low, high = map(short, (column.vote(pl.Series.min), column.vote(pl.Series.max)))
    return ends | {"low": low, "high": high, "options": choices(column)["measures"]}


def choices(column: ColumnProfile) -> dict[str, list[str]]:
    return {"measures": [*_possible(column), OTHER]}


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    return advised(column, limits=limits) if (limits := _possible(column).get(reply.measures)) else column


QUESTION = Question("limits", Reply, is_open, facts, apply, choices)
