"""Limits that follow from what a column measures.

Offered a quantity, a small model takes it far too often. So it must also come to it unprompted, when it
puts the column's name into English.
"""

import polars as pl

from sodagen.checks.check import Band
from sodagen.llm.question import Answer, Question, advised
from sodagen.profiling.meaning import QUANTITIES, suits
from sodagen.profiling.profile import ColumnProfile, Role
from sodagen.table import words_of

# Names, not numbers: a small model's limits are nearly right, which is worse than wrong.
LIMITS = {name: limits for name, (limits, _) in QUANTITIES.items()}
LIMITS |= {"day": Band(1, 31), "weekday": Band(0, 7), "week": Band(0, 53), "month": Band(1, 12)}
LIMITS |= {"year": Band(1900, 2100)}
CYCLES = ("hour", "minute", "day", "weekday", "week", "month", "bearing")
USED = 0.7  # of its room, by what goes round


class Reply(Answer):
    english: str
    unknown, least_probability = "", 0.2  # one meaning can be put in many ways


def quantities(column: ColumnProfile) -> list[str]:
    """Those whose limits the values keep to."""

    def fits(name: str, limits: Band) -> bool:
        if name in CYCLES:
            goes_round = column.vote(pl.Series.max) > USED * (limits.high or 0)
            return column.is_whole and (goes_round or column.role is Role.CYCLIC)
        return name == "percentage" or column.is_whole == (name in ("age", "year"))

    is_open = column.is_number and not column.meaning.limits and column.distinct > 2
    return [
        name for name, limits in LIMITS.items() if is_open and suits(column, limits) and fits(name, limits)
    ]


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    name = column.meaning.quantity
    words = QUANTITIES[name][1] if name in QUANTITIES else {name}
    return advised(column, limits=LIMITS[name]) if words & {*words_of(reply.english)} else column


QUESTION = Question("english", Reply, lambda column: bool(column.meaning.quantity), lambda column: {}, apply)
