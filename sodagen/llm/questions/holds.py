"""What does a column hold? Its name tells in any language, and its values must bear the answer out."""

from typing import Literal

from sodagen.llm.question import Answer, Question, advised
from sodagen.llm.questions.limits import quantities
from sodagen.profiling.meaning import could_be_key
from sodagen.profiling.profile import ColumnProfile, Role

FEWEST_KEYS = 30  # fewer values may all differ by luck
OF_A_PERSON = ("salary", "personal", "person", "contact", "private")


class Holds(Answer):
    holds: str
    unknown, least_probability = "unknown", 0.5

    def is_sure(self, probability: float) -> bool:
        """In doubt a column is personal, and is asked about again."""
        return self.holds in OF_A_PERSON or super().is_sure(probability)


class OfNumbers(Holds):
    holds: Literal[
        "money", "count", "level", "code", "salary", "personal", "unknown",
        "percentage", "probability", "latitude", "longitude", "age",
        "hour", "minute", "day", "weekday", "week", "month", "year", "bearing",
    ]  # fmt: skip


class OfText(Holds):
    holds: Literal[
        "place", "organisation", "category", "id", "text", "person", "contact", "private", "unknown"
    ]


def _is_open(column: ColumnProfile) -> bool:
    return not column.personal and column.distinct > 1 and column.role is not Role.OPAQUE


def apply(column: ColumnProfile, reply: Holds) -> ColumnProfile:
    holds = reply.holds
    if holds in OF_A_PERSON:
        return advised(column, may_be_personal=True)
    if holds in ("money", "count") and column.role is Role.MEASURE:
        return advised(column, adds_up=holds)
    if holds in ("code", "id") and column.role in (Role.IDENTIFIER, Role.TEXT):
        is_key = column.distinct >= FEWEST_KEYS and could_be_key(column, 0)
        return advised(column, unique=True) if is_key else column
    return advised(column, quantity=holds) if holds in quantities(column) else column


NUMBERS = Question(
    "number",
    OfNumbers,
    lambda column: column.is_number and _is_open(column),
    lambda column: {"quantities": quantities(column)},
    apply,
)
TEXTS = Question(
    "text",
    OfText,
    lambda column: column.is_text and column.role is not Role.CYCLIC and _is_open(column),
    lambda column: {},
    apply,
)
