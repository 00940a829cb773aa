"""Names and ordinary words in many languages, from the lists of Faker and Mimesis."""

import json
import pkgutil
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import distribution
from itertools import chain, filterfalse
from pathlib import Path
from threading import Lock
from typing import Any

from sodagen.profiling.privacy.words import folded, vocabularies

_LOADING = Lock()  # columns are profiled side by side, and loading is slow


@dataclass(frozen=True)
class Dictionary:
    """All folded."""

    given_names: frozenset[str]
    surnames: frozenset[str]
    things: frozenset[str]  # places, colours, months and dishes, after which many people are named
    words: frozenset[str]


def dictionary() -> Dictionary:
    with _LOADING:
        return _loaded()


@cache
def _loaded() -> Dictionary:
    given_names = _folded_set([_of_mimesis("person", "names"), _of_faker("person", "(first|middle)_.*name")])
    surnames = _folded_set([_of_mimesis("person", "surnames"), _of_faker("person", "last_.*name")])
    things = (
        _of_mimesis("address", "city", "state", "country", "continent"),
        _of_mimesis("text", "color"),
        _of_mimesis("datetime", "month", "day"),
        _of_mimesis("food", "dishes", "drinks", "fruits", "spices", "vegetables"),
        _of_mimesis("person", "occupation"),
    )
    # Lists of frequent words have frequent names too.
    frequent = _folded_set(_of_mimesis("text", "words")) - given_names
    own = (vocabularies()[topic].whole for topic in ("things", "kinds", "measures"))
    words = frequent.union(_folded_set(_of_faker("lorem", "^word_list$")), *own)
    return Dictionary(given_names, surnames, _folded_set(things), words)


def _texts(value: Any) -> Iterable[str]:
    if isinstance(value, str):
        return [value]
    if not isinstance(value, Iterable):
        return ()
    # A mapping is of names to their weights, or of genders to lists.
    has_lists = isinstance(value, Mapping) and not isinstance(next(iter(value.values()), 0), int | float)
    inner = list(value.values() if isinstance(value, Mapping) and has_lists else value)
    return inner if set(map(type, inner)) == {str} else chain.from_iterable(map(_texts, inner))


def _folded_set(lists: Iterable[Any]) -> frozenset[str]:
    texts = set(_texts(lists))
    kinds = (filter(str.isascii, texts), filterfalse(str.isascii, texts))  # the first kind folds at once
    return frozenset(chain.from_iterable(folded("\n".join(kind)).split("\n") for kind in kinds))


@cache
def _mimesis_files(file: str) -> list[dict[str, Any]]:
    """Mimesis has no function that gives a whole list, so its files are read."""
    folder = Path(str(distribution("mimesis").locate_file("mimesis/datasets")))
    return [json.loads(path.read_bytes()) for path in folder.glob(f"*/{file}.json")]


def _of_mimesis(file: str, *keys: str) -> list[Any]:
    return [found.get(key, ()) for found in _mimesis_files(file) for key in keys]


def _of_faker(provider: str, attribute: str) -> list[Any]:
    """From every language, the lists whose names match."""
    package = import_module(f"faker.providers.{provider}")
    modules = (f"{package.__name__}.{one.name}" for one in pkgutil.iter_modules(package.__path__))
    lists = (item for module in modules for item in vars(import_module(module).Provider).items())
    return [values for name, values in lists if re.search(attribute, name)]
