"""Is a list of values complete, and which of them are junk?"""

from difflib import get_close_matches
from typing import Any, Literal

from pydantic import Field

from sodagen.llm.question import LONGEST_VALUE, Answer, Question, advised, short
from sodagen.profiling.profile import ColumnProfile, Role, Tally

RARE = 0.005
MOST_SHOWN = 8  # of the common values, and of the rare ones


class Reply(Answer):
    list_is: Literal["closed", "open"]
    junk: list[str] = Field(max_length=3)


def _rare(column: ColumnProfile) -> list[Tally]:
    return [tally for tally in column.tallies if tally.share < RARE]


def is_open(column: ColumnProfile) -> bool:
    """Where stray values keep the rules from writing a list."""
    is_list = column.role is Role.CATEGORY and column.is_text and not column.personal
    return is_list and not column.meaning.closed and any(_looks_odd(tally, column) for tally in _rare(column))


def facts(column: ColumnProfile) -> dict[str, Any]:
    common = [tally for tally in column.tallies if tally.share >= RARE]
    shown = (*common[:MOST_SHOWN], *_rare(column)[:MOST_SHOWN])
    return {
        "distinct": [stats.distinct_count for stats in column.windows],
        "common": [str(tally.value)[:LONGEST_VALUE] for tally in common[: MOST_SHOWN // 2]],
        "rare": [str(tally.value)[:LONGEST_VALUE] for tally in _rare(column)[:MOST_SHOWN]],
        "percent": {
            str(t.value)[:LONGEST_VALUE]: [short(round(100 * share, 1)) for share in t.shares] for t in shown
        },
    }


def _looks_odd(rare: Tally, column: ColumnProfile) -> bool:
    """It comes and goes, is nearly a common value, or is written unlike all of those."""

    def style(text: str) -> tuple[bool, ...]:
        return text.islower(), text.isupper(), text.replace(" ", "").isalpha()

    own, common = str(rare.value), [str(tally.value) for tally in column.tallies if tally.share >= RARE]
    is_near = len(own) > 3 and bool(get_close_matches(own, common, cutoff=0.75))
    return not rare.usual or is_near or (len(set(map(style, common))) == 1 and style(own) != style(common[0]))


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    if reply.list_is == "open":
        return column
    named = [
        t.value
        for t in _rare(column)
        if str(t.value)[:LONGEST_VALUE] in reply.junk
        and t.value not in column.meaning.junk
        and _looks_odd(t, column)
    ]
    return advised(column, closed=True, junk=(*column.meaning.junk, *named))


QUESTION = Question("values", Reply, is_open, facts, apply)
