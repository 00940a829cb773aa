"""The questions about one column, the most valuable first. Each has a template of its name in `prompts/`."""

from typing import Any

from sodagen.llm.question import Question
from sodagen.llm.questions import duplicates, expand, format, limits, missing, name, values

# The format comes first, as it may show a column to be personal.
QUESTIONS: tuple[Question[Any], ...] = (
    format.QUESTION,
    limits.QUESTION,
    values.QUESTION,
    duplicates.QUESTION,
    missing.QUESTION,
)
# These change no check, so they get what time is left.
LABELS: tuple[Question[Any], ...] = (name.QUESTION, expand.QUESTION)
