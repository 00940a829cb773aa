"""A short label from a wordy description."""

import re
from dataclasses import replace

from sodagen.llm.question import Answer, Question
from sodagen.profiling.profile import ColumnProfile
from sodagen.table import words_of

MOST_WORDS = 5
LONGEST = 45
STEM = 4  # letters, so that a word may change its ending


class Reply(Answer):
    label: str


def is_open(column: ColumnProfile) -> bool:
    return not column.entry.title and len(column.entry.description.split()) > MOST_WORDS


def is_faithful(label: str, description: str) -> bool:
    """Short, and in the description's own words: small models translate and invent."""
    words, stems = words_of(label), {word[:STEM] for word in words_of(description)}
    plain = re.fullmatch(r"[\w ,'’%/()-]+", label) and len(label) <= LONGEST
    return (
        bool(plain)
        and 0 < len(words) <= MOST_WORDS
        and sum(word[:STEM] in stems for word in words) > len(words) * 0.6
    )


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    label = reply.label.strip().rstrip(".")
    return labelled(column, label) if is_faithful(label, column.entry.description) else column


def labelled(column: ColumnProfile, label: str) -> ColumnProfile:
    meaning = replace(column.meaning, from_model=column.meaning.from_model | {"label"})
    return replace(column, entry=replace(column.entry, title=label), meaning=meaning)


QUESTION = Question("name", Reply, is_open, lambda column: {}, apply)
