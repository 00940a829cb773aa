"""A sentence's words, and when two words are forms of one."""

import re
from functools import lru_cache

TOKEN = re.compile(
    r"""["“«`][^"”»`]+["”»`] | (?<!\w)'[^']+'(?!\w)            # quoted text
    | \d{4}-\d\d-\d\d | (?:(?<![\w%)])[-−–])? \d+ (?:[.,]\d+)*   # a date, a number
    | (?:non|in|[a-z]+ty(?=-(?:one|two|three|four|five|six|seven|eight|nine)\b)) -
    | \w+(?=n['’]t\b) | n['’]t\b | ['’]s\b
    | \w+ (?:-\w+)* | [<>!]= | <> | \S""",
    re.VERBOSE | re.IGNORECASE,
)
SPELLINGS = {"n't": "not", "e-mail": "email", "e-mails": "emails", "qty": "quantity"}
RUSSIAN_ENDING = "(?:[аяуюеиыоьй]|[оеыи][ейм]|[аяыи]х|[ая]ми?|[ыи]ми|[ое](?:в|го|му)|ая|яя|ую|ью|ья)?"


def tokens(text: str) -> list[str]:
    """Nothing but white space is left out, and the hyphen of “non-empty”, “in-store” or “twenty-five”."""
    return [token.removesuffix("-") or token for token in TOKEN.findall(text)]


def folded(token: str) -> str:
    word = token.lower().translate(str.maketrans("ё’−", "е'-"))
    return SPELLINGS.get(word, word)


def unquoted(token: str) -> str:
    """Empty unless it is quoted text."""
    return token[1:-1] if len(token) > 2 and token[0] in "\"“«`'" else ""


def is_russian(text: str) -> bool:
    return bool(re.search("[а-яё]", text.lower()))


@lru_cache(maxsize=10_000)
def stems(word: str) -> frozenset[str]:
    """Without an English plural, or a Russian ending. “Доставленных” is a form of “доставлен”."""
    if not is_russian(word):
        return frozenset(
            (
                word,
                re.sub("(?<=.[^s])s$", "", word),
                re.sub("(?<=[sxh])es$", "", word),
                re.sub("ies$", "y", word),
            )
        )
    ending = re.compile(f"(?:(?<=н)н)?{RUSSIAN_ENDING}")
    return frozenset((word, *(word[:cut] for cut in range(3, len(word)) if ending.fullmatch(word, cut))))


def alike(word: str, other: str) -> bool:
    return not stems(word).isdisjoint(stems(other))


def event_stem(word: str) -> str:
    """The same for “created” and “creation”, or “ship” and “shipping”."""
    stem = re.sub("(?<=...)(?:ions?|ments?|ing|ed|ies|e|y|al|s)$", "", word)
    return re.sub(r"(.)\1$", r"\1", stem)
