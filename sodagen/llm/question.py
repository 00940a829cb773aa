"""One small question about one column."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, Generic

from pydantic import BaseModel, ConfigDict

from sodagen.llm.session import Reply
from sodagen.profiling.privacy.detection import WITHIN_TEXT
from sodagen.profiling.profile import ColumnProfile

LONGEST_TEXT = 400
LONGEST_VALUE = 40


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


@dataclass(frozen=True)
class Question(Generic[Reply]):
    name: str  # of its template in prompts/
    reply: type[Reply]
    is_open: Callable[[ColumnProfile], bool]  # whether the answer can change a check
    facts: Callable[[ColumnProfile], dict[str, Any]]
    # The column as the answer has it, or as it was if the data says otherwise.
    apply: Callable[[ColumnProfile, Reply], ColumnProfile]
    choices: Callable[[ColumnProfile], dict[str, list[str]]] = (
        lambda _: {}
    )  # that the data leaves for a field


def common_facts(table: str, column: ColumnProfile) -> dict[str, Any]:
    return names_of(table, column.name, column.entry.description, column.personal)


def names_of(table: str, column: str, description: str, is_personal: bool) -> dict[str, Any]:
    # What follows the first clause is where people quote an example.
    description = re.split(r"[.;:,(]", description)[0] if is_personal else description
    return {
        "table": table[:100],
        "column": column[:100],
        "description": re.sub(WITHIN_TEXT, "…", description)[:LONGEST_TEXT],
    }


def key_of(subject: str, question: str, known: str = "") -> str:
    """A kept answer holds until what was `known` changes."""
    return f"{subject} {question} {sha256(known.encode()).hexdigest()[:4] if known else ''}".rstrip()


def short(value: float) -> float:
    return int(value) if value == int(value) and abs(value) < 1e15 else float(f"{value:.4g}")


def samples(column: ColumnProfile) -> list[str | float]:
    """A few values; none if the column is personal, or has several words, which can name anyone."""
    values = column.values.drop_nulls().unique().sort()
    if column.personal or (column.is_text and values.str.contains(r"\p{L} \p{L}").any()):
        return []
    values = values.filter(~values.str.contains(WITHIN_TEXT)) if column.is_text else values
    picked = values.gather_every(1 + len(values) // 6, offset=len(values) // 12)
    return [value[:LONGEST_VALUE] if isinstance(value, str) else short(value) for value in picked]


def advised(column: ColumnProfile, **answers: Any) -> ColumnProfile:
    """The column with these fields of its meaning set. Only a change counts as the model's doing."""
    changed = {name for name, value in answers.items() if getattr(column.meaning, name) != value}
    return replace(
        column, meaning=replace(column.meaning, **answers, from_model=column.meaning.from_model | changed)
    )
