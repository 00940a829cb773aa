"""Every way in which a rule of `grammar.txt` matches a sentence's words."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeAlias

from sodagen.llm.sentences.names import Names, Words
from sodagen.llm.sentences.numbers import FACTORS, UNITS, date_of, look_up, number_of
from sodagen.llm.sentences.words import RUSSIAN_ENDING, folded, is_russian, unquoted

LONGEST_NAME = 10  # words, also of a value or a number


class Mark(NamedTuple):
    """A `:mark` of the grammar, or what was looked up for a name in capitals."""

    kind: str
    value: Any = None


Marks: TypeAlias = tuple[Mark, ...]
Matches: TypeAlias = set[tuple[int, Marks]]  # where each ends, and what it found


@cache
def grammar() -> dict[str, list[list[str]]]:
    """For each rule its alternatives, and for each of those its items."""
    text = re.sub(r"(?m)^#.*", "", files(__package__).joinpath("grammar.txt").read_text("utf-8"))
    _, *named = re.split(r"(?m)^(\w[\w ]*?) += ", text)
    return {
        name: [re.findall(r"[\[{]?<\w[\w ]*>[\]}]?|\S+", one) for one in body.split("|")]
        for name, body in zip(named[::2], named[1::2], strict=True)
    }


@cache
def _words(item: str) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, item.split("/"))).replace(r"\~", RUSSIAN_ENDING))


@cache
def _all_words() -> re.Pattern[str]:
    items = {item.strip("[]") for rule in grammar().values() for one in rule for item in one}
    return _words("/".join(item for item in sorted(items) if not re.match(r"\{?<\w|:[^/]", item)))


def is_grammar_word(word: str) -> bool:
    return bool(_all_words().fullmatch(word))


class Parser:
    def __init__(self, tokens: Sequence[str], names: Names) -> None:
        self.tokens, self.words, self.names = tokens, [folded(token) for token in tokens], names
        self._in_russian = any(is_russian(token) and not unquoted(token) for token in tokens)
        self._known: dict[tuple[str, int], Matches] = {}

    def whole(self, rule: str) -> list[Marks]:
        return sorted((marks for end, marks in self.match(rule, 0) if end == len(self.words)), key=repr)

    def match(self, rule: str, start: int) -> Matches:
        if (rule, start) not in self._known:
            self._known[rule, start] = (
                set(self._looked_up(rule, start))
                if rule.isupper()
                else {found for items in grammar()[rule] for found in self._sequence(items, start)}
            )
        return self._known[rule, start]

    def _sequence(self, items: Sequence[str], start: int) -> Matches:
        found: Matches = {(start, ())}
        for item in items:
            if item.startswith("["):
                found |= self._after(found, item[1:-1])
            elif item.startswith("{"):
                newest = found
                while newest := self._after(newest, item[1:-1]):
                    found = found | newest
            else:
                found = self._after(found, item)
        return found

    def _after(self, found: Matches, item: str) -> Matches:
        if re.match(r"<\w", item):
            return {(end, marks + more) for at, marks in found for end, more in self.match(item[1:-1], at)}
        if re.match(":[^/]", item):
            return {(at, (*marks, Mark(item[1:]))) for at, marks in found}
        return {
            (at + 1, marks)
            for at, marks in found
            if at < len(self.words) and _words(item).fullmatch(self.words[at])
        }

    def _looked_up(self, kind: str, start: int) -> Iterator[tuple[int, Marks]]:
        for end in range(start + 1, min(start + LONGEST_NAME, len(self.words)) + 1):
            mark = self._meaning(kind, " ".join(self.tokens[start:end]), self.words[start:end])
            if mark.value:
                yield end, (mark,)

    def _meaning(self, kind: str, text: str, words: Sequence[str]) -> Mark:
        """With no value if the words are nothing of the kind."""
        names = self.names
        columns: dict[str, Callable[[str], Words]] = {
            "COLUMN": names.named,
            "EVENT": names.events,
            "THING": names.things,
            "COUNTED": names.counted,
        }
        match kind:
            case "COLUMN" | "EVENT" | "THING" | "COUNTED":
                return Mark("event" if kind == "EVENT" else "column", columns[kind](text))
            case "FLAG":
                return Mark("kind", tuple((name, "true") for name in names.flags(text)))
            case "KIND":
                return Mark("kind", names.kinds(text))
            case "ROW":
                return Mark("row", names.is_row(text))
            case "OF_ONE_ROW":  # “сумма заказа” is one order's, but “сумма заказов” is their sum
                return Mark("row", words[-1].endswith(tuple("аяиы")) and names.is_row(text))
            case "NUMBER":
                return Mark("number", number_of(words, self._in_russian))
            case "DATE":
                return Mark("date", date_of(words))
            case "FACTOR":
                return Mark("factor", look_up(" ".join(words), FACTORS))
            case "UNIT":
                return Mark("unit", look_up(" ".join(words), UNITS))
            case "CURRENCY":
                return Mark("unit", text in "$€£₽" and look_up(text, UNITS))
            case "ITEM":
                if number := number_of(words, self._in_russian):
                    return Mark("number", number)
                is_one_word = len(words) == 1 and (unquoted(text) or text[0].isalpha())
                return Mark("text", (is_one_word or names.is_value(text)) and text)
        raise KeyError(kind)
