"""Whether a column is personal: by what people declared, by its name, or by its values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from enum import Enum, auto
from itertools import takewhile

import polars as pl

from sodagen import tuning
from sodagen.catalogs.entry import ColumnEntry, Entry
from sodagen.profiling.privacy import patterns, people
from sodagen.profiling.privacy.column_names import ColumnName, read_name, says_personal
from sodagen.profiling.privacy.patterns import WITHIN_TEXT as WITHIN_TEXT
from sodagen.profiling.privacy.words import vocabularies, words_in
from sodagen.profiling.stats import number
from sodagen.settings.loading import columns_meant
from sodagen.settings.model import Settings
from sodagen.table import Column, Table

LOOKED_AT = 3000  # distinct values
LOOKED_UP = 200  # in the lists of names and words
FLAGS = {"0", "1", "true", "false", "t", "f", "yes", "no", "y", "n", "да", "нет"}
LIFETIME = (12, 110)  # years
SMALL_NUMBER = 1000  # below it lie counts, but neither a month's pay nor anybody's number
PAY_SPREAD = 12  # times between low and high pay
NAMES_AMONG_THINGS = 0.8  # of the values must be people's names, where the column's name says things
RISING_STEPS = 20  # values that are compared, to tell whether a number only rises
RISING = 0.9  # of those steps go up
RUNNING_GROWTH = 0.02  # by which a running number grows, and a range of phone numbers does not
HANDFUL = 4  # fewer different values show no pattern


class Finding(Enum):
    """What one column shows by itself."""

    PERSON = auto()  # it tells who somebody is
    MAYBE_PERSON = auto()  # it is shaped like names, or like numbers that identify
    PRIVATE = auto()  # about somebody, or secret
    UNSURE = auto()  # nothing shows it to be a code, a category or a measure of things
    HARMLESS = auto()

    @property
    def is_personal(self) -> bool:
        return self not in (Finding.UNSURE, Finding.HARMLESS)

    @property
    def identifies(self) -> bool:
        return self in (Finding.PERSON, Finding.MAYBE_PERSON)


def declared_privacy(table: Table, settings: Settings) -> dict[str, bool]:
    """For the columns that the settings name, whether each is personal. That wins over public."""
    lists = ((settings.public_columns, False), (settings.personal_columns, True))
    named = {c.name: personal for names, personal in lists for c in columns_meant(table, names, settings)}
    return {column.name: True for column in table.computed if named.get(column.stored.name)} | named


def with_fields(entry: Entry, table: Table) -> Entry:
    """A field is personal if its column is."""

    def inherited(column: Column) -> ColumnEntry:
        outer = (column.stored.name, *getattr(column, "path", ())[:-1])
        own, whole = (entry.columns.get(name, ColumnEntry()) for name in (column.name, outer[0]))
        return replace(own, personal=own.personal or whole.personal or any(map(says_personal, outer)))

    fields = {
        column.name: inherited(column) for column in table.computed if column.name != column.stored.name
    }
    return replace(entry, columns={**entry.columns, **fields})


def looks_personal(name: str, values: pl.Series, today: date | None = None) -> bool:
    return examine(name, values, today).is_personal


def examine(column: str, values: pl.Series, today: date | None = None) -> Finding:
    """`today` is a date on which the rows were new."""
    name, distinct = read_name(column), values.drop_nulls().unique().sort()
    distinct = distinct.gather_every(1 + len(distinct) // LOOKED_AT)
    # A yes or a no tells nothing about anybody.
    few = 0 < len(distinct) <= 2 and not distinct.dtype.is_temporal()
    if few and FLAGS.issuperset(distinct.cast(pl.String).str.to_lowercase()):
        return Finding.HARMLESS
    if distinct.dtype.is_temporal():
        # The time of a login or of a payment is no login and no pay.
        is_private = name.has("births", "sensitive") or _are_births(name, distinct.dt.year(), today)
        return Finding.PRIVATE if is_private else Finding.HARMLESS
    is_count = distinct.dtype.is_numeric() and 0 < number(distinct.max()) < SMALL_NUMBER
    if (name.is_identity and not is_count) or _lists_people(name, distinct):
        return Finding.PERSON
    if name.is_private:
        return Finding.PRIVATE
    found = Finding.HARMLESS
    if len(distinct) and distinct.dtype.is_numeric():
        found = _of_numbers(name, distinct, values.drop_nulls())
    elif len(distinct) and distinct.dtype == pl.String:
        found = _of_text(name, distinct.str.head(1000).str.strip_chars(), today)
    is_trait = name.has("traits") and not name.is_of_a_thing
    return Finding.UNSURE if found is Finding.HARMLESS and is_trait else found


def _lists_people(name: ColumnName, distinct: pl.Series) -> bool:
    """Ids of people, which are few enough to be listed."""
    is_id = name.has("people") and name.is_of_a_person and "numbers" in name.last_topics
    return is_id and not name.has("things") and 0 < len(distinct) <= tuning.LONG_LIST


def is_a_lifetime_ago(years: pl.Series, today: date) -> pl.Series:
    return (today.year - years).is_between(*LIFETIME)


def _are_births(name: ColumnName, years: pl.Series, today: date | None) -> bool:
    # One date alone is a placeholder.
    if not today or len(years) < 2 or name.is_of_a_thing:
        return False
    return _most(is_a_lifetime_ago(years, today))


def _most(holds: pl.Series) -> bool:
    return holds.sum() > len(holds) / 2


def _share(holds: Callable[[str], bool], values: Sequence[str]) -> float:
    return sum(map(holds, values)) / len(values)


def _of_numbers(name: ColumnName, distinct: pl.Series, values: pl.Series) -> Finding:
    whole = distinct.cast(pl.Int64, strict=False).drop_nulls()
    is_whole = len(whole) == len(distinct) and (whole == distinct).all()
    if is_whole and patterns.has_cards(whole.cast(pl.String)):
        return Finding.MAYBE_PERSON
    if name.explains_long_numbers:
        return Finding.HARMLESS
    low, high = (number(distinct.quantile(share)) for share in (0.1, 0.9))
    # Amounts differ in length or are round, and large ones do not come again to the last digit.
    if is_whole and low >= 1e6 and high < 20 * low and not _most(whole % 100 == 0):
        if len(values) > 2 * values.n_unique():
            return Finding.MAYBE_PERSON
        is_running = _rises(values) and (low < 1e9 or high > (1 + RUNNING_GROWTH) * low)
        if low >= 1e8 and not is_running:
            return Finding.MAYBE_PERSON if low >= 1e9 else Finding.PRIVATE
    like_pay = SMALL_NUMBER <= low < high < PAY_SPREAD * low
    is_explained = name.is_of_a_category or (name.has("numbers") and len(distinct) > tuning.LONG_LIST)
    return Finding.UNSURE if like_pay and not is_explained else Finding.HARMLESS


def _rises(values: pl.Series) -> bool:
    """From period to period, as running totals and running numbers do."""
    some = values.gather_every(1 + len(values) // RISING_STEPS)
    return len(values) >= RISING_STEPS and number((some > some.shift()).mean()) > RISING


def _of_text(name: ColumnName, text: pl.Series, today: date | None) -> Finding:
    if patterns.is_contact(text) and not (name.is_of_a_thing and name.has("numbers")):
        return Finding.PERSON
    worded = text.filter(text.str.contains(r"\p{L}{2}|\p{L}\p{M}") & ~patterns.is_code(text))
    words = worded.gather_every(1 + len(worded) // LOOKED_UP).to_list() if 2 * len(worded) > len(text) else []
    if words and (named := _of_names(name, text, words)):
        return named
    if patterns.has_personal_format(text) or patterns.has_cards(text):
        return Finding.PRIVATE
    if not name.explains_long_numbers and _most(patterns.is_long_number(_without_common_prefix(text))):
        return Finding.MAYBE_PERSON
    if name.is_of_a_thing:
        return Finding.HARMLESS
    is_sensitive = words and _share(_is_sensitive, words) >= 1 / 4
    is_secret = _most(patterns.is_random(text) | patterns.is_password(text))
    if is_sensitive or is_secret or _are_births(name, patterns.year_of(text), today):
        return Finding.PRIVATE
    if _is_free_text(text):
        # A reason may be chosen from a list, or typed by hand.
        return Finding.UNSURE if name.has("kinds") else Finding.PRIVATE
    return Finding.HARMLESS if name.has("kinds") or _is_a_category(text, words) else Finding.UNSURE


def _is_a_category(text: pl.Series, words: Sequence[str]) -> bool:
    """By its values alone: a very few, ordinary words, or short codes. Of many codes, none is listed."""
    if len(text) < HANDFUL:
        return True
    if words:
        return _share(people.is_ordinary, words) > 0.5
    return len(text) > tuning.LONG_LIST or not _most(text.str.count_matches(r"\d") >= 4)


def _without_common_prefix(text: pl.Series) -> pl.Series:
    """Of sorted codes such as E38000052, only the last digits tell one from another."""
    pairs = zip(text[len(text) // 10], text[-1 - len(text) // 10], strict=False)
    prefix = "".join(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    is_series = len(text) >= HANDFUL and re.search(r"[^\W\d].*\d{3}", prefix)
    return text.str.strip_prefix(prefix) if is_series else text


def _is_sensitive(value: str) -> bool:
    return vocabularies()["sensitive_values"].among(words_in(value))


def _is_free_text(text: pl.Series) -> bool:
    """Labels are long too at times, but then each word has a capital. Names may stand inside, as in JSON."""
    sentences = patterns.is_prose(text) & text.str.contains(r"\s\p{Ll}{2}.*\s\p{Ll}{2}|\p{Lo}")
    some = text.gather_every(1 + len(text) // LOOKED_UP)
    pairs = some.str.extract_all(f"{patterns.NAME} {patterns.NAME}").list.join(" ").to_list()
    return sentences.sum() > len(text) / 3 or (any(pairs) and _share(people.is_full_name, pairs) > 0.5)


def _of_names(name: ColumnName, text: pl.Series, some: Sequence[str]) -> Finding | None:
    """`some` of the values, which are mostly words."""
    if name.is_of_a_person and not name.has("numbers", "measures"):
        is_sure = name.has("people") or _share(people.has_a_name, some) > 0.5
        return Finding.PERSON if is_sure else Finding.MAYBE_PERSON
    if _most(patterns.is_prose(text) & ~text.str.contains(patterns.FULL_NAME)):
        return None
    ordinary = _share(people.is_ordinary, some)
    # In many languages, a store's manager is named like a manager's store.
    of_things = name.is_of_a_category and not name.has("people", "parties")
    enough = NAMES_AMONG_THINGS if of_things else 0.5
    if _share(people.is_full_name, some) > max(enough, ordinary):
        return Finding.PERSON
    if of_things or max(ordinary, _share(people.has_an_ordinary_word, some)) > 0.5:
        return None
    # No list knows all names, so a few words that are shaped like one are enough.
    shaped = text.str.contains(patterns.FULL_NAME).sum() > max(2, 0.7 * len(text))
    named = _share(people.has_a_name, some)
    if name.is_of_a_category:  # of a person, such as tipo_cliente or class_teacher
        return Finding.PERSON if named > 0.5 else None
    if shaped and named > 0.5:
        return Finding.PERSON
    if name.has("names"):
        return Finding.MAYBE_PERSON if shaped or len(some) < HANDFUL or named >= 0.2 else None
    is_listed = named >= max(0.5, min(3, max(2, len(some))) / len(some)) and named > ordinary
    return Finding.MAYBE_PERSON if shaped or is_listed else None
