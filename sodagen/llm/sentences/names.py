"""What words stand for in one table: its columns, their values, and its rows."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import TypeAlias

from sodagen.llm.sentences.numbers import UNITS, look_up
from sodagen.llm.sentences.words import alike, event_stem, folded, is_russian, stems, tokens, unquoted
from sodagen.profiling.profile import ColumnProfile
from sodagen.table import ID_WORDS, Type, vocabulary, words_of

Words: TypeAlias = tuple[str, ...]
ROW_WORDS = ("row", "record", "entry", "строка", "запись")
TIME_WORDS = vocabulary("date time timestamp datetime at on dt ts дата время")
COUNT_WORDS = vocabulary("count cnt num n number")
# Alone, these do not tell which column is meant.
GENERAL = (
    ID_WORDS
    | TIME_WORDS
    | COUNT_WORDS
    | vocabulary(
        "amount total sum value name type flag сумма итог количество число значение название имя тип"
    )
)
# With one of these, a name is not a kind of its last word: `max_price` is no price.
NOT_A_KIND = vocabulary(
    "per to of in out by for from since is has no not min max avg prev previous last макс мин"
)


def parts(text: str) -> Words:
    """The same for `no_show`, “No-show” and “no show”."""
    split = (re.split(r"(?<=\w)[-_]+(?=\w)", folded(token)) for token in tokens(text))
    return tuple(part for token in split for part in token)


def name_words(column: ColumnProfile) -> Words:
    return tuple(map(folded, words_of(column.name)))


def is_time(column: ColumnProfile) -> bool:
    return column.values.dtype.is_temporal()


def unit_of(column: ColumnProfile) -> str | None:
    """The one that its name or its description ends in, as `weight_kg` and “Weight, in kg” do."""
    own, said = name_words(column), re.findall(r"\b(?:in|в) (\w+)", column.entry.description.lower())
    if {"per", "в", "за"}.intersection(own):
        return None
    units = {look_up(word, UNITS) for word in (*own[-1:], *said)} - {None}
    if not units and own[-1:] in (("age",), ("возраст",)):
        return "years"
    unit = units.pop() if len(units) == 1 else None
    # A percentage may be kept as a share of 1.
    return None if unit == "%" and not (column.is_number and (column.values > 1).any()) else unit


def _same(said: Sequence[str], own: Sequence[str]) -> bool:
    return 0 < len(said) == len(own) and all(map(alike, said, own))


def _head(words: Words) -> Words:
    """The noun that the other words of a name describe."""
    if not words or not NOT_A_KIND.isdisjoint(words):
        return ()
    is_first = is_russian(words[0]) and not re.search("(ый|ий|ой|ая|яя|ое|ые)$", words[0])
    return words[:1] if is_first else words[-1:]


class Names:
    """Each look-up gives all that the words may mean, so that none is picked by chance."""

    def __init__(self, table: str, columns: Sequence[ColumnProfile]) -> None:
        self.table, self.columns = table, {column.name: column for column in columns}
        self._words = {column.name: name_words(column) for column in columns}
        self._spellings = {column.name: list(self._spelt(column)) for column in columns}
        self.named = cache(self._named)

    def _named(self, text: str) -> Words:
        """The columns with this very name; else with it in another form; else with it as their short name."""
        text = unquoted(text) if len(tokens(text)) == 1 and unquoted(text) else text
        said = parts(text)
        return (
            tuple(name for name in self.columns if name == text)
            or tuple(name for name, own in self._spellings.items() if said in own[:2])
            or tuple(name for name, own in self._spellings.items() if any(_same(said, one) for one in own))
            or self._dates(said)
            or self._for_short(said, self._short_name)
        )

    def events(self, text: str) -> Words:
        """“Activation” for `activation_date`."""
        is_other = self.named(text) or self.is_row(text) or "of" in parts(text)
        return () if is_other else self._dates((*parts(text), "date"))

    def things(self, text: str) -> Words:
        """“Customer” for `customer_id`."""
        return () if self.named(text) else self._for_short(parts(text), self._identified)

    def counted(self, text: str) -> Words:
        """“Guests”, as in “at most 4 guests”."""
        found = self.named(f"number of {text}")
        return tuple(name for name in found if self.columns[name].is_whole)

    def is_row(self, text: str) -> bool:
        return any(_same(parts(text), noun) for noun in self._row_nouns)

    def values(self, text: str, column: ColumnProfile) -> Words:
        """The column's values that are spelt so."""
        found = tuple(value for name, value in self._values.get(parts(text), ()) if name == column.name)
        return (text,) if text in found else found

    def is_value(self, text: str) -> bool:
        return parts(text) in self._values

    def kinds(self, text: str) -> tuple[tuple[str, str], ...]:
        """The columns and values that “paid” may stand for in “paid orders”."""
        said = parts(unquoted(text) or text)
        starts = {own for stem in stems(said[0]) for own in self._starts.get(stem, ())} if said else ()
        found = [pair for own in sorted(starts) if _same(said, own) for pair in self._values[own]]
        flags = [(name, "true") for name in self.flags(f"is {text}") or self.flags(text)]
        return (*(pair for pair in found if not self.columns[pair[0]].personal), *flags)

    def flags(self, text: str) -> Words:
        return tuple(name for name in self.named(text) if self.columns[name].column.type is Type.BOOLEAN)

    def _spelt(self, column: ColumnProfile) -> Iterator[Words]:
        own = self._words[column.name]
        yield from (parts(column.name), own, parts(column.entry.title))
        yield tuple("number" if word in ("no", "nr", "num") else word for word in own)
        # The “number of orders” is not `order_number`.
        if len(own) == 2 and NOT_A_KIND.isdisjoint(own) and not (column.is_number and GENERAL & {*own}):
            yield from ((own[1], own[0]), (own[1], "of", own[0]), (own[0], "'s", own[1]))
        if own[-1:] in (("phone",), ("card",), ("email",), ("ip",)):
            yield (*own, "number" if own[-1] in ("phone", "card") else "address")
        counted = re.sub("^(num|n) | (count|cnt)$", "", " ".join(own)).split()
        if counted and column.is_number and (len(counted) < len(own) or re.search("[^su]s$", own[-1])):
            yield ("number", "of", *counted)

    def _short_name(self, name: str) -> Words:
        """`weight_kg` is the weight, `monthly_fee` the fee, and `ставка_налога` the ставка."""
        own = self._words[name]
        if not own or not NOT_A_KIND.isdisjoint(own) or self.columns[name].column.type is Type.BOOLEAN:
            return ()
        unit = look_up(own[-1], UNITS)
        if unit and not is_russian(name):  # “price is above 5” may not mean cents
            return () if unit == "cents" else own[:-1]
        return () if GENERAL.intersection(_head(own)) else _head(own)

    def _for_short(self, said: Words, short: Callable[[str], Words]) -> Words:
        """If it is one column's short name, every column whose name has these words."""
        found = tuple(
            name
            for name, own in self._words.items()
            if all(any(alike(word, other) for other in own) for word in said)
        )
        is_short = any(_same(said, short(name)) for name in found) and not self.is_row(" ".join(said))
        return found if is_short else ()

    def _dates(self, said: Words) -> Words:
        """“Creation time” for `created_at`."""
        event = [event_stem(word) for word in said if word not in TIME_WORDS and word != "of"]
        if TIME_WORDS.isdisjoint(said) or {"at", "on"}.intersection(said) or "of" in (said[0], said[-1]):
            return ()
        return tuple(
            name
            for name, own in self._words.items()
            if is_time(self.columns[name])
            and _same(event, [event_stem(word) for word in own if word not in TIME_WORDS])
        )

    def _identified(self, name: str) -> Words:
        own = self._words[name]
        noun = tuple(word for word in own if word not in ID_WORDS)
        return noun if noun != own else ()

    @cached_property
    def _row_nouns(self) -> list[Words]:
        """The table's name, and what its key identifies."""
        table = tuple(folded(word) for word in words_of(self.table) if not word.isdigit())
        keys = [name for name, column in self.columns.items() if column.meaning.unique]
        return [table, _head(table), *map(self._identified, keys), *((word,) for word in ROW_WORDS)]

    @cached_property
    def _values(self) -> dict[Words, list[tuple[str, str]]]:
        found: dict[Words, list[tuple[str, str]]] = {}
        for column in self.columns.values():
            for tally in column.tallies if column.is_text else ():
                found.setdefault(parts(str(tally.value)), []).append((column.name, str(tally.value)))
        return found

    @cached_property
    def _starts(self) -> dict[str, list[Words]]:
        """The values, by the stems of their first words."""
        found: dict[str, list[Words]] = {}
        for own in filter(None, self._values):
            for stem in stems(own[0]):
                found.setdefault(stem, []).append(own)
        return found
