"""The lists in words.yml, and how a text is looked up in them."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Self

import yaml
from anyascii import anyascii

# Thai, Japanese, Chinese and Korean, in which words run together.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
CYRILLIC_OR_GREEK = re.compile(r"\*?[\u0370-\u04ff]")
SHORTEST_TRANSLITERATED = 5
ACCENTS = re.compile("[\u0300-\u036f\u064b-\u065f]")
PLAIN_LETTERS = dict(zip("ıłđøیک", "ildoيك", strict=True))
# Python's \w leaves out the vowel signs of Indian scripts and Thai.
WORD = re.compile(f"[{UNSPACED}]+|(?:(?![{UNSPACED}])[^\\W\\d_]|[\u0900-\u0dff])+")


def folded(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    bare = unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    for letter, plain in PLAIN_LETTERS.items():  # on a whole dictionary, far quicker than `translate`
        bare = bare.replace(letter, plain)
    return bare


def words_in(text: str) -> list[str]:
    """Folded, and without the article that Arabic joins to a word."""
    return [re.sub("^ال(?=...)", "", word) for word in WORD.findall(folded(text))]


@dataclass(frozen=True)
class Vocabulary:
    whole: frozenset[str]
    parts: tuple[str, ...]  # of the words, when those are joined and enclosed by underscores

    @classmethod
    def of(cls, entries: str) -> Self:
        whole, parts = set(), []
        own = folded(entries).split()
        # Columns are often named in Latin letters. Short words would then be those of other languages.
        in_latin = (anyascii(entry).replace("'", "") for entry in own if CYRILLIC_OR_GREEK.match(entry))
        for entry in (*own, *(entry for entry in in_latin if len(entry) >= SHORTEST_TRANSLITERATED)):
            if re.match(f"[{UNSPACED}]", entry):
                parts.append(entry)
            elif "*" in entry or "_" in entry:
                parts.append(f"_{entry}_".replace("_*", "").replace("*_", ""))
            else:
                whole.add(entry)
        return cls(frozenset(whole), tuple(parts))

    def among(self, words: list[str]) -> bool:
        joined = f"_{'_'.join(words)}_"
        return not self.whole.isdisjoint(words) or any(part in joined for part in self.parts)


@cache
def vocabularies() -> dict[str, Vocabulary]:
    lists = yaml.safe_load(files(__package__).joinpath("words.yml").read_text(encoding="utf-8"))
    return {topic: Vocabulary.of(entries) for topic, entries in lists.items()}
