"""Does a number that lies far from all others stand for NULL?"""

import re
from typing import Any

import polars as pl

from sodagen.llm.question import Answer, Question, short
from sodagen.profiling.columns import with_sentinels
from sodagen.profiling.profile import ColumnProfile, Role

MADE_UP = r"(\d)\1+|99+\d|1000+|32767|65535"  # digits that nobody has measured


class Reply(Answer):
    stands_for_unknown: bool


def _apart(column: ColumnProfile) -> float | None:
    for extreme in (column.vote(pl.Series.max), column.vote(pl.Series.min)):
        rest = column.values.filter(column.values != extreme)
        if column.values.count() - len(rest) >= 3 and rest.n_unique() >= 4:
            low, high = rest.sort()[[0, -1]]
            is_made_up = extreme <= 0 < low or re.fullmatch(MADE_UP, f"{abs(extreme):g}".replace(".", ""))
            if is_made_up and min(abs(extreme - low), abs(extreme - high)) > high - low:
                return extreme
    return None


def is_open(column: ColumnProfile) -> bool:
    return column.role is Role.MEASURE and not column.personal and _apart(column) is not None


def facts(column: ColumnProfile) -> dict[str, Any]:
    return {"value": short(_apart(column) or 0), "median": short(column.quantile(0.5))}


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    return with_sentinels(column, (_apart(column) or 0,)) if reply.stands_for_unknown else column


QUESTION = Question("sentinel", Reply, is_open, facts, apply)
