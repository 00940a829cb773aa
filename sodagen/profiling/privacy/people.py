"""Whether a value is a person's name or consists of ordinary words."""

import re
from itertools import pairwise

from sodagen.profiling.privacy.dictionary import dictionary
from sodagen.profiling.privacy.words import WORD, folded, vocabularies

# No list has every surname, and these endings make many.
SURNAME = re.compile(
    r".{2}((ов|ев|ин|ын)а?|ск(ии|ая)|енко|чук|ян|швили|вич|вна|ova?|eva?|[sc]k[iya]|enko|sson|[ie]vic|wicz|escu|"
    r"oglu|πουλο[συ]|[αι]δη[σ]|ιδου|ακησ?)$"
)
# Chinese, Japanese and Korean names have the surname first, and often no space after it.
EAST_ASIAN = re.compile("[\u3005\u3041-\u30ff\u3400-\u9fff]{2,6}|[\uac00-\ud7af]{3}")


def _is_given_name(word: str) -> bool:
    return len(word) > (2 if word.isascii() else 1) and word in dictionary().given_names


def _is_surname(word: str) -> bool:
    return len(word) > 1 and (word in dictionary().surnames or bool(SURNAME.search(word)))


def _words(value: str) -> list[str]:
    return WORD.findall(folded(value))


def is_ordinary(value: str) -> bool:
    """Whether it is a known place or thing, or all its words are in a dictionary."""
    words = [word for word in _words(value) if len(word) > 2 or not word.isascii()]
    return folded(value) in dictionary().things or (bool(words) and all(map(_is_ordinary_word, words)))


def _is_ordinary_word(word: str) -> bool:
    known = dictionary()
    return word in known.words or word in known.things or vocabularies()["ordinary_values"].among([word])


def has_an_ordinary_word(value: str) -> bool:
    """One that nobody is called, as in Pacific Airlines."""
    words = (word for word in _words(value) if len(word) > 3 and word in dictionary().words)
    return any(not (_is_given_name(word) or _is_surname(word)) for word in words)


def _is_east_asian_name(value: str) -> bool:
    joined = "".join(value.split())
    # After a surname of one character come one or two more, and up to three after a longer one.
    ends = (1, 2, 3) if len(joined) <= 3 else (2, 3)
    return bool(EAST_ASIAN.fullmatch(joined)) and any(joined[:end] in dictionary().surnames for end in ends)


def is_full_name(value: str) -> bool:
    """Whether it has a given name next to a surname, in either order."""
    words = _words(value)
    pairs = (*pairwise(words), *pairwise(reversed(words)))
    return _is_east_asian_name(value) or any(_is_given_name(a) and _is_surname(b) for a, b in pairs)


def has_a_name(value: str) -> bool:
    """Whether it consists mostly of names. `jsmith` is a login."""
    words = [word for word in _words(value) if len(word) > 2 or not word.isascii()]
    is_login = value.islower() and len(words) == 1 and len(words[0]) > 5 and _is_surname(words[0][1:])
    named = sum(_is_given_name(word) or _is_surname(word) for word in words)
    return (
        is_login
        or 2 * named > len(words)
        or any(map(_is_given_name, words[:1]))
        or _is_east_asian_name(value)
    )
