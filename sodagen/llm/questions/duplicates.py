"""Is a column unique by design, or have its values merely not met yet?"""

from typing import Any

from sodagen.llm.question import Answer, Question, advised, samples, short
from sodagen.profiling.meaning import could_be_key
from sodagen.profiling.profile import ColumnProfile, Role


class Reply(Answer):
    can_repeat: bool


def is_open(column: ColumnProfile) -> bool:
    unsure = column.role in (Role.IDENTIFIER, Role.TEXT) and not column.meaning.unique
    return unsure and column.distinct >= 10 and could_be_key(column)


def facts(column: ColumnProfile) -> dict[str, Any]:
    return {
        "rows": [stats.rows for stats in column.windows],
        "repeated_percent": [short(round(100 * stats.duplicate_share, 2)) for stats in column.windows],
        "samples": samples(column)[:3],
    }


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    return advised(column, unique=not reply.can_repeat)


QUESTION = Question("duplicates", Reply, is_open, facts, apply)
