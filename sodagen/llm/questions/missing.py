"""Are a column's few gaps faults, or is it optional?"""

from typing import Any, Literal

from sodagen.llm.question import Answer, Question, advised, short
from sodagen.profiling.profile import ColumnProfile, Role

MOST_MISSING = 0.02


class Reply(Answer):
    column_is: Literal["required", "optional"]


def is_open(column: ColumnProfile) -> bool:
    is_settled = column.entry.required or column.meaning.required or column.meaning.unique
    return not is_settled and column.role is not Role.EMPTY and 0 < column.missing_share <= MOST_MISSING


def facts(column: ColumnProfile) -> dict[str, Any]:
    return {
        "rows": [stats.rows for stats in column.windows],
        "missing_percent": [short(round(100 * stats.null_share, 2)) for stats in column.windows],
    }


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    return advised(column, required=reply.column_is == "required")


QUESTION = Question("missing", Reply, is_open, facts, apply)
