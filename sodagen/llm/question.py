"""One small question about one column."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, Generic

from sodagen.llm.session import Answer as Answer
from sodagen.llm.session import Reply
from sodagen.llm.shapes import shape_of
from sodagen.profiling.privacy.detection import WITHIN_TEXT
from sodagen.profiling.profile import ColumnProfile, Profile

LONGEST_TEXT = 400
MOST_NAMES, LONGEST_NAME = 40, 40  # of the other columns, which tell what the table is about


@dataclass(frozen=True)
class Question(Generic[Reply]):
    name: str  # of its template in prompts/
    reply: type[Reply]
    is_open: Callable[[ColumnProfile], bool]  # whether the answer can change a check
    facts: Callable[[ColumnProfile], dict[str, Any]]
    # The column as the answer has it, or as it was if the data says otherwise.
    apply: Callable[[ColumnProfile, Reply], ColumnProfile]
    is_of_words: bool = False  # it changes no check, and is asked once it is known what is personal


def table_facts(profile: Profile) -> dict[str, Any]:
    names = [column.name[:LONGEST_NAME] for column in profile.plan.columns[:MOST_NAMES]]
    return {"table": profile.plan.scope.table.name[:100], "columns": names}


def common_facts(profile: Profile, column: ColumnProfile, may_be_personal: bool = False) -> dict[str, Any]:
    description = column.entry.description
    if may_be_personal or column.personal:  # what follows the first clause is where people quote an example
        description = re.split(r"[.;:,(]", description)[0]
    return table_facts(profile) | {
        "column": column.name[:100],
        "description": re.sub(WITHIN_TEXT, "…", description)[:LONGEST_TEXT],
        "shape": shape_of(column),
    }


def key_of(subject: str, question: str, known: str = "") -> str:
    """A kept answer holds until what was `known` changes."""
    return f"{subject} {question} {sha256(known.encode()).hexdigest()[:4] if known else ''}".rstrip()


def advised(column: ColumnProfile, **answers: Any) -> ColumnProfile:
    """The column with these fields of its meaning set. Only a change counts as the model's doing."""
    changed = {name for name, value in answers.items() if getattr(column.meaning, name) != value}
    return replace(
        column, meaning=replace(column.meaning, **answers, from_model=column.meaning.from_model | changed)
    )
