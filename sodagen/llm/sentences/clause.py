"""One clause of a sentence: the columns, values and tests that its own words allow."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sodagen.checks.claims import OPPOSITES, Test
from sodagen.llm.sentences import vocabulary as known
from sodagen.profiling.profile import ColumnProfile
from sodagen.table import ID_WORDS, words_of

NUMBER = r"\d{4}-\d\d-\d\d|(?<![\w-])-?\d+(?:[, ]\d{3}(?!\d))*(?:[.,]\d+)?(?!\w)|(?<=\d-)\d+"
QUOTED = r"[\"“«]([^\"”»]+)[\"”»]|(?<!\w)'([^']+)'"
LIST_SEPARATOR = r",? (?:or|and|nor|или|и|либо) |, ?"
# Marks in a clause that is being read. The sentence itself is rid of them first.
CUE, NAME = "§", "ǂ"
ENDING = r"(ations?|ments?|ered|ied|ing|ed|es|al|[sey]|[аяуюеиыоь]|[оеыиа][йвмх]|ами|ия|ии|ы[хй])$"


def whole(pattern: str) -> str:
    return rf"(?<![\w])(?:{pattern})(?![\w])"


def alike(word: str, other: str) -> bool:
    """The same word but for its ending, as registration and registered are."""
    first, second = sorted((re.sub(ENDING, "", one) for one in (word, other)), key=len)
    return (
        other in (word, f"{word}s", word.removesuffix("s"))
        or (len(first) > 3 and second == f"tele{first}")
        or (
            len(first) >= 3
            and second.startswith(first)
            and len(second) - len(first) <= (len(first) > 3) * 2 + 1
        )
    )


def plain(text: str) -> str:
    text = re.sub(r"n['’]t\b", " not", text.lower().replace("ё", "е")).replace("ca not", "cannot")
    return (
        re.sub(r"\bне(?=отрицат|полож|пуст)", "не ", text).replace("non-", "non ").replace("e-mail", "email")
    )


@dataclass
class Clause:
    text: str
    numbers: list[str] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)
    negated: bool = False
    of_time: bool = False
    cue_place: int = 0  # how many of the words stand before the comparison
    words: list[str] = field(default_factory=list)  # those that are neither cues nor fillers
    of_columns: set[str] = field(default_factory=set)  # all the words in the columns' names
    exact: set[str] = field(default_factory=set)  # names of several words that it has letter for letter
    spare: set[str] = field(default_factory=set)  # nouns for a row, as in “every customer”

    @property
    def plain(self) -> str:
        return plain(self.text)

    @classmethod
    def read(cls, text: str, columns: Sequence[ColumnProfile]) -> "Clause":
        clause = cls(text, quoted=["".join(found) for found in re.findall(QUOTED, text)])
        rest = _with_iso_dates(plain(re.sub(f"{QUOTED}|[{CUE}{NAME}]", " ", text)))
        clause.of_time = bool(re.search(whole(known.TIME), rest))
        clause.of_columns = {word for column in columns for word in words_of(plain(column.name))}
        # A name such as `max_speed` or `not_before` is no cue, and the 2 of `line_2` no number.
        names = {column.name.lower() for column in columns if re.search(r"[\W_\d]", column.name)}
        named = [
            name for name in sorted(names, key=len, reverse=True) if re.search(whole(re.escape(name)), rest)
        ]
        clause.exact = set(named)
        for index, name in enumerate(named):
            rest = re.sub(whole(re.escape(name)), f" {NAME}{index}_ ", rest)
        rest = re.sub(r"(?<![\w.,])(\d+)(?:k| thousand| тыс\w*)(?!\w)", r"\g<1>000", rest)
        for word, digits in known.NUMBER_WORDS.items():
            rest = re.sub(f"(?<!no ){whole(word)}", digits, rest)
        clause.numbers = [_as_number(found) for found in re.findall(NUMBER, rest)]
        clause.numbers += ["0"] if re.search(whole(known.SIGN), rest) else []
        rest = clause._take_cues(
            re.sub(r"#\s*(?:up to|to|до|[-–])\s*#", " between ", re.sub(NUMBER, "#", rest))
        )
        rest = re.sub(rf"{NAME}(\d+)_", lambda found: named[int(found[1])], rest)
        clause.words, clause.cue_place = _telling(rest), len(_telling(rest.partition(CUE)[0]))
        return clause

    def _take_cues(self, rest: str) -> str:
        rest = re.sub("без пропусков|no gaps", "required", rest)
        self.negated = len(re.findall(whole(known.NEGATION), rest)) % 2 == 1
        # One word between a quantifier and a verb names the row; two would make a condition.
        following = "|".join(
            (*known.FILLERS - known.GENERIC, known.HAS, known.NEGATION, known.REPEATS, "needs?|requires?")
        )
        self.spare = set(
            re.findall(rf"\b(?:{'|'.join(known.QUANTIFIERS)}) (\w+)(?= (?:{following})\b|\W*$)", rest)
        )
        stated: list[Test] = []
        for test, pattern in known.CUES:
            rest, count = re.subn(whole(pattern), CUE, rest)
            stated += [test] if count else []
        rest, repeats = re.subn(whole(known.REPEATS), " ", rest)
        rest, has = re.subn(whole(known.HAS), " ", rest)
        if repeats:
            self.tests = ["unique"] if self.negated or stated == ["empty"] else ["equal_to"]
        elif len(self.numbers) == 2 and set(stated) == {"at_least", "at_most"} and not self.negated:
            self.tests = ["between"]
        else:
            if len(set(stated)) > 1:
                stated = [test for test in stated if test != "filled_in"]
            stated = list(dict.fromkeys(stated)) or [*(["filled_in"] if has else []), "one_of"]  # type: ignore[list-item]
            # Two tests in one clause are two rules.
            stated = stated if "one_of" in stated or len(stated) == 1 else []
            self.tests = [OPPOSITES[t] for t in stated if t in OPPOSITES] if self.negated else stated
        return re.sub(whole(known.NEGATION), " ", rest)

    def names(self, column: ColumnProfile, table: str) -> list[str]:
        """The words of this clause that stand for the column."""
        own = words_of(
            plain(f"{column.name} {column.entry.title} {column.entry.description.partition('.')[0]}")
        )
        telling = [word for word in own if word not in known.FILLERS] or own
        # In a table of orders, “orders” are its rows, and only “order id” is a column.
        beside_id = [
            word
            for pair in pairwise(self.words)
            for word in pair
            if any(alike(one, id_) for one in pair for id_ in ID_WORDS)
        ]
        if len(own) > 1:
            is_id = not ID_WORDS.isdisjoint(own) and self.tests == ["filled_in"] and len(self.words) > 1
            nouns = [word for word in telling if is_id or any(alike(word, noun) for noun in words_of(table))]
            spelt_out = all(word in self.words for word in own) or (is_id and alike(self.words[-1], own[0]))
            telling = [
                word
                for word in telling
                if word not in nouns or spelt_out or any(alike(word, one) for one in beside_id)
            ]
        found = any(alike(word, other) for word in self.words for other in telling)
        return [word for word in self.words if found and any(alike(word, other) for other in own)]

    def only_within(self, values: Iterable[str], explained: Iterable[str], table: str) -> bool:
        """Whether these values occur just once, within what is explained, and before no row's noun."""
        own = [word for value in values for word in words_of(plain(value))]
        found = [word for word in self.words if any(alike(word, other) for other in own)]
        qualifies = any(word in found and alike(noun, table.lower()) for word, noun in pairwise(self.words))
        return (
            not qualifies
            and len(found) <= len(own)
            and not set(found) & set(self.unexplained(explained))
            and not set(values) & set(self.quoted)
        )

    def categories(self, column: ColumnProfile) -> list[str]:
        """The column's values that this clause spells out."""
        values = (tally.value for tally in column.tallies if column.is_text and not column.personal)
        return [str(value) for value in values if value in self.quoted or self._spells(str(value))]

    def listed_beside(self, values: Sequence[str]) -> list[str]:
        """The other single words in a list such as “a, b or c” that has some of these values."""
        lists = re.findall(rf"[\w-]+(?:(?:{LIST_SEPARATOR})[\w-]+)+(?=\W*$|,)", self.text)
        for items in (re.split(LIST_SEPARATOR, one) for one in lists):
            new = [
                item
                for item in items
                if (words := _telling(plain(item)))
                and set(words) <= set(self.unexplained(values))
                and not set(words) <= self.of_columns
            ]
            if values and len(new) < len(items):
                return new
        return []

    def _spells(self, value: str) -> bool:
        own, words = _telling(plain(value)), self.words
        starts = range(len(words) - len(own) + 1)
        # The “closing” of closing_date is not the status “closed”.
        return bool(own) and any(
            all(
                part == word or (alike(part, word) and word not in self.of_columns)
                for part, word in zip(own, words[start:], strict=False)
            )
            for start in starts
        )

    def unexplained(self, explained: Iterable[str]) -> list[str]:
        words = [word for text in explained for word in words_of(plain(text))]
        return [
            word
            for word in self.words
            if word not in known.GENERIC | self.spare and not any(alike(word, other) for other in words)
        ]


def _telling(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in known.FILLERS or word in known.GENERIC]


def _with_iso_dates(text: str) -> str:
    day, year = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r",? (?P<year>\d{4})(?: года)?"
    for number, names in enumerate(known.MONTHS, 1):
        for pattern in (rf"\b{day} (?:of )?(?:{names})\w*{year}", rf"\b(?:{names})\w* {day}{year}"):
            while found := re.search(pattern, text):
                text = text.replace(found[0], f"{found['year']}-{number:02}-{int(found['day']):02}")
    return re.sub(r"\b(\d\d)\.(\d\d)\.(\d{4})\b", r"\3-\2-\1", text)


def _as_number(written: str) -> str:
    """A comma before three digits parts thousands, but in 0,125."""
    if not re.fullmatch(r"-?0,\d+", written):
        written = re.sub(r"[, ](?=\d{3}(?!\d))", "", written)
    return written.replace(",", ".")
