"""A readable label for a column whose name has contractions, such as `phase_of_flt`."""

import re

from sodagen.llm.question import Question
from sodagen.llm.questions.name import LONGEST, Reply, labelled
from sodagen.profiling.profile import ColumnProfile
from sodagen.table import words_of

# A word that has lost its vowels. Fewer letters, or a word's beginning, may stand for almost anything.
CONTRACTION = re.compile(r"[a-z][b-df-hj-np-tv-xz]{2,}|[a-z][b-df-hj-np-tv-xz]+y")


def is_open(column: ColumnProfile) -> bool:
    words = words_of(column.name)
    # Alone, three letters are as likely to be initials.
    has_context = len("".join(words)) > 3
    is_described = column.entry.title or column.entry.description
    return has_context and not is_described and any(map(CONTRACTION.fullmatch, words))


def _is_short_for(short: str, word: str) -> bool:
    """It has the word's first letter and last consonant, and in order at least half of what is between."""
    if not (CONTRACTION.fullmatch(short) and word.isascii() and word.isalpha()) or word.startswith(short):
        return False
    consonants = word[0] + re.sub("[aeiou]", "", word[1:])
    return bool(re.fullmatch(".*".join(short), consonants)) and len(consonants) <= 2 * len(short)


def is_spelt_out(label: str, name: str) -> bool:
    """Word for word, the label has the name's own word or what that is a contraction of."""
    short, full = words_of(name), label.lower().split()
    if len(label) > LONGEST or len(short) != len(full) or short == full:
        return False
    return all(one == word or _is_short_for(one, word) for one, word in zip(short, full, strict=True))


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    label = " ".join(reply.label.replace("_", " ").split())
    # With the name, since that is what people search for.
    return labelled(column, f"{label} ({column.name})") if is_spelt_out(label, column.name) else column


QUESTION = Question("expand", Reply, is_open, lambda column: {}, apply, is_of_words=True)
