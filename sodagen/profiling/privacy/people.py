"""People's names among a column's values. The lists are those of Mimesis, in some forty languages."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path
from typing import Any

# No list has every surname, and these endings make many.
SURNAME = re.compile(
    r".{2}((ов|ев|ёв|ин|ын)а?|ск(ий|ая)|енко|чук|ян|швили|вич|вна|ova?|eva?|sk[iy]|enko|sson)$"
)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.casefold()
    else:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


@cache
def _listed(file: str, *keys: str) -> frozenset[str]:
    """Mimesis has no function that gives a whole list, so its files are read."""
    folder = Path(str(distribution("mimesis").locate_file("mimesis/datasets")))
    lists = (json.loads(path.read_bytes()) for path in folder.glob(f"*/{file}.json"))
    return frozenset(_texts([found.get(key, ()) for found in lists for key in keys]))


def _is_given_name(word: str) -> bool:
    return len(word) > 2 and word in _listed("person", "names")


def _is_surname(word: str) -> bool:
    return len(word) > 2 and (word in _listed("person", "surnames") or bool(SURNAME.search(word)))


def _is_name(word: str) -> bool:
    return _is_given_name(word) or _is_surname(word)


def _words(value: str) -> list[str]:
    return re.findall(r"[^\W\d_]+(?:['’][^\W\d_]+)?", value.casefold())


def with_a_name(values: Sequence[str]) -> int:
    """How many values consist mostly of names. `jsmith` is a login."""

    def is_named(value: str) -> bool:
        words = [word for word in _words(value) if len(word) > 2]
        is_login = value.islower() and len(words) == 1 and len(words[0]) > 5 and _is_surname(words[0][1:])
        return is_login or 2 * sum(map(_is_name, words)) > len(words) or any(map(_is_given_name, words[:1]))

    return sum(map(is_named, values))


def with_a_full_name(values: Sequence[str]) -> int:
    """How many values have a given name next to a surname, in either order."""

    def is_full(words: list[str]) -> bool:
        pairs = (*pairwise(words), *pairwise(reversed(words)))
        return any(_is_given_name(first) and _is_surname(last) for first, last in pairs)

    return sum(is_full(_words(value)) for value in values)


def other_things(values: Sequence[str]) -> int:
    """How many values are places, colours or months, after which many people are named."""
    lists = (
        _listed("address", "city", "state", "country"),
        _listed("text", "color"),
        _listed("datetime", "month", "day"),
    )
    return sum(any(value.casefold() in listed for listed in lists) for value in values)
