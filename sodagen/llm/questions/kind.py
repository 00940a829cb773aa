"""Does a whole number name something, sort it into a class, or measure it?"""

from typing import Any, Literal

import polars as pl

from sodagen.llm.question import Answer, Question, advised, samples, short
from sodagen.profiling.meaning import MEASURE_WORDS, is_listable, only_rises
from sodagen.profiling.profile import ColumnProfile, Role
from sodagen.table import ID_WORDS


class Reply(Answer):
    kind: Literal["identifier", "category", "measure"]


def possible_roles(column: ColumnProfile) -> set[Role]:
    # Names of things are not negative, and zero does not stand out among them.
    names = column.vote(pl.Series.min) >= 0 and column.layout.share(column.values == 0) < 0.1
    possible = {
        Role.IDENTIFIER: names and column.distinct > 20,
        Role.CATEGORY: is_listable(column) and all(tally.rows >= 20 for tally in column.tallies),
        Role.MEASURE: not only_rises(column),
    }
    return {role for role, holds in possible.items() if holds}


def is_open(column: ColumnProfile) -> bool:
    # The rules take for a measure whatever shows no sign of being something else.
    unsure = column.role is Role.MEASURE and not column.column.words & (ID_WORDS | MEASURE_WORDS)
    settled = column.personal or column.meaning.limits or column.distinct < 3
    return unsure and column.is_whole and not settled and bool(possible_roles(column) - {column.role})


def facts(column: ColumnProfile) -> dict[str, Any]:
    return {
        "rows": [stats.rows for stats in column.windows],
        "distinct": [stats.distinct_count for stats in column.windows],
        "median": [short(stats.spread.median) for stats in column.windows if stats.spread],
        "samples": samples(column),
    }


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    role = Role(reply.kind)
    return advised(column, role=role) if role in possible_roles(column) else column


QUESTION = Question("kind", Reply, is_open, facts, apply)
