"""Names of checks in the user's language."""

import re
from functools import cache
from importlib.resources import files

import yaml


@cache
def _russian() -> dict[str, str]:
    return dict(yaml.load(files(__package__).joinpath("russian.yml").read_bytes(), yaml.CBaseLoader))


def translated(english: str, language: str) -> str:
    return _russian().get(english, english) if language == "ru" else english


def language_of(name: str) -> str:
    """Of a check's name, in which a column's own name may be in either."""
    return "ru" if re.search(": [а-я]|^[А-Я][а-я ]+$", name) else "en"


def exception_words(language: str) -> list[str]:
    return [translated(words, language) for words in ("always", "nearly always", ", with few exceptions")]


def with_exceptions(name: str, language: str) -> str:
    always, nearly, suffix = exception_words(language)
    if nearly in name or name.endswith(suffix):
        return name
    before, word, after = name.rpartition(f" {always} ")
    return f"{before} {nearly} {after}" if word else name + suffix


def has_exceptions(name: str) -> bool:
    return name != without_exceptions(name)


def without_exceptions(name: str) -> str:
    for always, nearly, suffix in map(exception_words, ("en", "ru")):
        name = name.replace(nearly, always).removesuffix(suffix)
    return name
