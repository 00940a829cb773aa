"""What a column's name says about people."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from sodagen.profiling.privacy.words import vocabularies, words_in

LONGEST_SPLIT = 40  # letters
CAMEL_CASE = re.compile(r"(?<=[a-zа-я])(?=[A-ZА-Я])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
OF_A_NAME = {"first", "last", "middle", "full", "given", "family", "maiden", "display", "legal", "real"}


@cache
def _known_words() -> frozenset[str]:
    """Those that may be run together. Short ones of other languages would split nearly any word."""
    parts = (part.strip("_") for one in vocabularies().values() for part in one.parts if part.isascii())
    whole = (word for one in vocabularies().values() for word in one.whole if word.isascii())
    return frozenset(word for word in (*whole, *parts) if len(word) > 2) | {
        "id",
        "no",
        "nr",
        "nm",
        "by",
        "to",
        "dt",
        "of",
    }


@lru_cache(10_000)
def _split(word: str) -> tuple[str, ...]:
    """`custname` gives cust, name. A word that does not consist of known ones gives nothing."""
    if word in _known_words():
        return (word,)
    for end in reversed(range(2, len(word) - 1 if len(word) <= LONGEST_SPLIT else 0)):
        if word[:end] in _known_words() and (rest := _split(word[end:])):
            return (word[:end], *rest)
    return ()


@dataclass(frozen=True)
class ColumnName:
    words: list[str]
    topics: frozenset[str]  # the lists of words.yml that have one of its words
    last_topics: frozenset[str]

    def has(self, *topics: str) -> bool:
        return not self.topics.isdisjoint(topics)

    @property
    def ends_in_a_kind(self) -> bool:
        """As pay_method and pay_method_code do, but not source_password."""
        last = self.words[-2:] if "numbers" in self.last_topics else []
        return "kinds" in self.last_topics or vocabularies()["kinds"].among(last)

    @property
    def is_identity(self) -> bool:
        """Such as a name, a phone number or a national number."""
        if self.ends_in_a_kind:
            return False
        others = [word for word in self.words if word not in vocabularies()["names"].whole]
        is_part = not OF_A_NAME.isdisjoint(others) and "things" not in self.last_topics
        is_named = self.has("names") and (not others or is_part or self.is_of_a_person)
        is_numbered = self.has("numbered_by_person") and self.has("numbers")
        return (
            self.has("identity")
            or is_named
            or (is_numbered and not {"id", "code", "key", "ref"} & {*self.words})
        )

    @property
    def is_private(self) -> bool:
        is_key = "key" in self.words and self.has("keys")
        return self.has("sensitive", "births") or (
            (self.has("private") or is_key) and not self.ends_in_a_kind
        )

    @property
    def is_of_a_person(self) -> bool:
        """As store_manager is, but neither customer_country nor tipo_cliente."""
        return self.has("people", "parties") and not self.has("kinds") and "things" not in self.last_topics

    @property
    def is_of_a_thing(self) -> bool:
        return self.has("things") and not self.is_of_a_person

    @property
    def is_of_a_category(self) -> bool:
        return self.has("kinds") or self.is_of_a_thing

    @property
    def explains_long_numbers(self) -> bool:
        """As order_no and revenue do, but neither bank_account nor contact_method."""
        is_personal = self.has("numbered_by_person", "people")
        return self.has("measures") or (self.is_of_a_thing and not is_personal)


@lru_cache(10_000)
def read_name(name: str) -> ColumnName:
    written = words_in(CAMEL_CASE.sub(" ", name))
    words = [part for word in written for part in _split(word) or [word]]
    subject = [word for word in words if word not in vocabularies()["names"].whole][-1:]
    lists = vocabularies().items()
    topics = frozenset(topic for topic, one in lists if one.among(words) or one.among(written))
    return ColumnName(words, topics, frozenset(topic for topic, one in lists if one.among(subject)))


def names_a_birth(name: str) -> bool:
    return read_name(name).has("births")


def names_people(name: str) -> bool:
    return read_name(name).has("people", "parties")


def says_personal(name: str) -> bool:
    """Whatever the values are."""
    return read_name(name).is_identity or read_name(name).is_private
