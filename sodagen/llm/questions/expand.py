"""A readable label for a column whose name is an abbreviation."""

import re

from sodagen.llm.question import Question
from sodagen.llm.questions.name import LONGEST, MOST_WORDS, Reply, labelled
from sodagen.profiling.profile import ColumnProfile
from sodagen.table import vocabulary, words_of

# Short, and read by anybody.
PLAIN = vocabulary(
    "id at on in of to by is has no per day age tax fee sum net new old end url zip key row city code name "
    "date time type year week hour cost rate unit item user shop paid size text note rank line bike room "
    "area last days "
    "not and for car list step card town hall wind rain high low"
)


def _is_cryptic(word: str) -> bool:
    vowels = len(re.findall("[aeiouy]", word))
    is_short = len(word) < 4 or (len(word) == 4 and vowels < 2)
    return (
        word.isalpha()
        and word not in PLAIN
        and (is_short or vowels < len(word) / 6 or bool(re.search("[^aeiouy]{3}[^aeiouys]$", word)))
    )


def is_open(column: ColumnProfile) -> bool:
    is_cryptic = any(map(_is_cryptic, words_of(column.name)))
    return column.name.isascii() and is_cryptic and not (column.entry.title or column.entry.description)


def is_spelt_out(label: str, name: str) -> bool:
    """An English label has the letters of most of the name's words, and of all long ones.

    One in another script cannot be tested.
    """
    if not re.fullmatch(r"[\w '-]+", label) or len(label) > LONGEST or len(words_of(label)) > MOST_WORDS:
        return False
    letters, own = "".join(words_of(label)), words_of(name)
    found = [word for word in own if re.search(".*".join(map(re.escape, word)), letters)]
    return not label.isascii() or (
        len(found) >= len(own) / 2
        and all(word in found for word in own if len(word) > 4 and not _is_cryptic(word))
        and not set(own) <= set(words_of(label))
        and letters != "".join(own)
    )


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    label = " ".join(reply.label.replace("_", " ").split())
    # With the name, since the label is a guess, and the name is what people search for.
    return labelled(column, f"{label} ({column.name})") if is_spelt_out(label, column.name) else column


QUESTION = Question("expand", Reply, is_open, lambda column: {}, apply)
