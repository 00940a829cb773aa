"""A short label from a wordy description."""

import re
from dataclasses import replace

from sodagen.llm.question import Answer, Question
from sodagen.profiling.profile import ColumnProfile
from sodagen.table import words_of

MOST_WORDS = 5
LONGEST = 45
STEM, ENDING = 4, 2  # letters that a word keeps at least, and that it may change at its end


class Reply(Answer):
    label: str
    unknown, least_probability = "", 0.7


def is_open(column: ColumnProfile) -> bool:
    return not column.entry.title and len(column.entry.description.split()) > MOST_WORDS


def is_faithful(label: str, description: str) -> bool:
    """Short, and wholly in the description's own words: small models translate and invent."""
    words, own = words_of(label), words_of(description)
    is_plain = bool(re.fullmatch(r"[\w ,'’%/()-]+", label)) and len(label) <= LONGEST
    is_short = 0 < len(words) <= MOST_WORDS
    return is_plain and is_short and all(any(_is_same(word, other) for other in own) for word in words)


def _is_same(word: str, other: str) -> bool:
    stem = max(STEM, len(word) - ENDING, len(other) - ENDING)
    return word == other or (word.isalpha() and word[:stem] == other[:stem])


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    label = reply.label.strip().rstrip(".")
    return labelled(column, label) if is_faithful(label, column.entry.description) else column


def labelled(column: ColumnProfile, label: str) -> ColumnProfile:
    meaning = replace(column.meaning, from_model=column.meaning.from_model | {"label"})
    return replace(column, entry=replace(column.entry, title=label), meaning=meaning)


QUESTION = Question("name", Reply, is_open, lambda column: {}, apply, is_of_words=True)
