"""The questions, in the order in which they are asked. Each has a template of its name in `prompts/`."""

from typing import Any

from sodagen.llm.question import Question
from sodagen.llm.questions import duplicates, format, kind, limits, missing, name, values

QUESTIONS: tuple[Question[Any], ...] = (
    format.QUESTION,
    kind.QUESTION,
    name.QUESTION,
    values.QUESTION,
    limits.QUESTION,
    duplicates.QUESTION,
    missing.QUESTION,
)
