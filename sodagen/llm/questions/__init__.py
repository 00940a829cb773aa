"""The questions about one column, the most valuable first. Each has a template of its name in `prompts/`."""

from typing import Any

from sodagen.llm.question import Question
from sodagen.llm.questions import expand, holds, limits, name

# Text comes first, as most personal columns are text.
QUESTIONS: tuple[Question[Any], ...] = (holds.TEXTS, holds.NUMBERS, limits.QUESTION)
# These change no check, so they get what time is left.
LABELS: tuple[Question[Any], ...] = (name.QUESTION, expand.QUESTION)
