"""Whether a column is personal: by what people declared, by its name, or by its values."""

import re
from dataclasses import replace
from datetime import date

import polars as pl

from sodagen.catalogs.entry import ColumnEntry, Entry
from sodagen.profiling.privacy import people
from sodagen.profiling.privacy.column_names import (
    NAME_WORDS,
    THING_WORDS,
    is_person,
    plain_words,
    says_personal,
)
from sodagen.profiling.text_formats import CARD, IP, OCTET, PHONE, UUID, passes_luhn
from sodagen.settings.loading import columns_meant
from sodagen.settings.model import Settings
from sodagen.table import Column, Table

LOOKED_AT = 3000  # distinct values
LOOKED_UP = 200  # in the lists of names
FLAGS = {"0", "1", "true", "false", "t", "f", "yes", "no", "y", "n", "да", "нет"}
LIFETIME = (12, 110)  # years
NAME = r"\p{Lu}[\p{L}'’-]+"
INITIALS = r"\p{Lu}\.( ?\p{Lu}\.)?"
FULL_NAME = rf"^{NAME}(,? ({NAME}|{INITIALS})){{1,2}}$"
STREET = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|blvd|boulevard|court|ct|place|pl|terrace|close|crescent|"
    "square|highway|hwy|parkway|apt|flat|suite|rue|via|calle|avenida|rua"
)
# What is personal whatever its column is called, if a good part of the values look so.
PATTERNS = (
    rf"^({INITIALS} ?{NAME}|{NAME},? {INITIALS}|\p{{Ll}}\.\p{{Ll}}{{3,}})$",  # J. Smith, Smith J., j.smith
    rf"^(Mr|Mrs|Ms|Miss|Dr|Prof|Herr|Frau)\.? {NAME}",
    r"^\d{10,12}$|^\d{3}-\d{4}$|^\d{3}-\d{3}-\d{3} \d\d$",  # phone numbers without marks or area code; SNILS
    r"^[A-Z]{2}\d{2}( ?[A-Z0-9]){11,30}$|^[A-Z]{2}( ?\d\d){3} ?[A-D]$",  # IBANs, national insurance numbers
    rf"(?i)\d.*\b({STREET})\b|^(rue|via|calle|avenida|rua|ul\.) .*\d|\bp\.? ?o\.? box",
    r"(?i)(straße|strasse|str\.|weg|platz|allee|gasse|straat|laan|gatan) ?\d",
    r"(?i)\b(ул|пр|пер|наб|кв)\.|\b(улица|проспект|переулок|шоссе|бульвар|пр-т)\b.*\d",
    # Network addresses with a port, a mask or other text around them.
    rf"(^|[^\w.])({OCTET}\.){{3}}{OCTET}($|[^\w.])|(?i:^\[?[0-9a-f]{{1,4}}:[0-9a-f:]*:[0-9a-f:]*[a-f]|\w::)",
    r"^([0-9A-Fa-f]{2}[:-]){5}[0-9A-Fa-f]{2}$",
    r"^-?\d{1,2}\.\d{4,}, ?-?\d{1,3}\.\d{4,}$",  # a point on the map
    r"^@[\w.]{3,}$|^\w+\\[\w.]+$",  # a handle, a login with its domain
    r"\d{8}\b.*\b\d\d-\d\d-\d\d\b|\b\d\d-\d\d-\d\d \d{8}\b",  # a sort code and an account
)
# One such value is enough.
WITHIN_TEXT = (
    r"[^@\s]+@[^@\s]+\.[^\W\d]{2}|\+\d[\d ()-]{8,}\d|\(\d{3}\) ?\d{3}|\b\d{3}[ .-]\d{2,3}[ .-]\d{4}\b|"
    r"\b([sprk]k[_-](live|test|proj|ant)[_-]|sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w.-]{12,}|"
    r"-----BEGIN [A-Z ]*KEY|\$(2[aby]|argon2i?d?|[156])\$\S{10,}|://[^/\s:]+:[^/\s]+@|\bBearer \S{8,}|"
    r"\bBasic [A-Za-z0-9+/]*[0-9+/][A-Za-z0-9+/]{6,}|\w at \w+ dot \w|\b0\d{2,4} \d{3} ?\d{3,4}\b|"
    r"\b(Mr|Mrs|Ms|Frau|Herr)\.? [A-ZÄÖÜ][\w'-]+|"
    r"(?i:\b(password|pwd|secret|token|api_?key)=\S+)"
)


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
    """`today` is a date on which the rows were new."""
    distinct = values.drop_nulls().unique().sort()
    distinct = distinct.gather_every(1 + len(distinct) // LOOKED_AT)
    # A yes or a no tells nothing about anybody.
    few = 0 < len(distinct) <= 2 and not distinct.dtype.is_temporal()
    if few and FLAGS.issuperset(distinct.cast(pl.String).str.to_lowercase()):
        return False
    if says_personal(name):
        return True
    if distinct.dtype.is_temporal():
        # One date alone is a placeholder.
        return bool(
            today and len(distinct) > 1 and is_a_lifetime_ago(distinct, today).sum() > len(distinct) / 2
        )
    text = _as_text(distinct)
    return len(text) > 0 and (_has_personal_format(text) or _holds_people(plain_words(name), text))


def is_a_lifetime_ago(days: pl.Series, today: date) -> pl.Series:
    return (today.year - days.dt.year()).is_between(*LIFETIME)


def has_personal_pattern(text: pl.Series) -> pl.Series:
    return text.str.head(1000).str.contains("|".join(f"(?:{one})" for one in (WITHIN_TEXT, *PATTERNS)))


def _as_text(distinct: pl.Series) -> pl.Series:
    """Numbers count only if they are long enough to be phone or card numbers."""
    if distinct.dtype == pl.String:
        return distinct.str.head(1000).str.strip_chars()
    long = (
        distinct.dtype.is_numeric() and distinct.abs().ge(1e9).any() and distinct.eq(distinct.round()).all()
    )
    return (distinct if long else distinct.clear()).cast(pl.Int64, strict=False).drop_nulls().cast(pl.String)


def _has_personal_format(text: pl.Series) -> bool:
    if text.str.contains(WITHIN_TEXT).any():
        return True
    # One long number in ten passes Luhn's test by chance.
    long_numbers = text.str.extract(r"\b(\d(?:[ -]?\d){12,18})\b").drop_nulls()
    if len(long_numbers) and passes_luhn(long_numbers).sum() > len(long_numbers) / 3:
        return True
    if any(format_.matches(text).sum() > len(text) / 5 for format_ in (CARD, PHONE, IP)):
        return True
    # A column may mix several kinds, as addresses from several countries do.
    return (_is_random(text) | text.str.contains("|".join(f"(?:{one})" for one in PATTERNS))).sum() > len(
        text
    ) / 2


def _is_random(text: pl.Series) -> pl.Series:
    """Keys, tokens, hashes and many services' ids of people: letters and digits keep changing places."""
    run = text.str.extract(r"^\S*?([A-Za-z0-9+/]{14,})").fill_null("")
    changes = run.str.count_matches(r"[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z]")
    return (changes >= 3) & run.str.contains("[0-9]") & ~text.str.contains(UUID.pattern)


def _holds_people(words: list[str], text: pl.Series) -> bool:
    if is_person(words[-1]) and text.str.contains(r"\p{L}{2}").any():
        return True
    worded = text.filter(text.str.contains(r"^\p{L}[\p{L}'’.-]+(,?[ _]\p{L}[\p{L}'’.-]*){0,3}\d{0,2}$"))
    if len(worded) <= len(text) / 2:
        # Names may stand inside longer text, such as JSON.
        some = text.gather_every(1 + len(text) // LOOKED_UP).str.extract_all(f"{NAME} {NAME}").list.join(" ")
        return words[-1] not in THING_WORDS and people.with_a_full_name(some.to_list()) > len(some) / 2
    values = worded.gather_every(1 + len(worded) // LOOKED_UP).to_list()
    if people.with_a_full_name(values) > len(values) / 2:
        return True
    subject = next((word for word in reversed(words) if word not in NAME_WORDS), "")
    names_things = subject in THING_WORDS or re.sub("(ie)?s$", "", subject) in THING_WORDS
    # No list knows all names, so a few capitalised words are a person unless the column says what else.
    if not names_things and text.str.contains(FULL_NAME).sum() > max(2, 0.7 * len(text)):
        return True
    named = people.with_a_name(values)
    if not names_things and NAME_WORDS.intersection(words):
        return len(values) < 4 or named >= len(values) / 5
    enough = max(min(3, max(2, len(values))), (0.9 if names_things else 0.5) * len(values))
    return named >= enough and named > people.other_things(values)
