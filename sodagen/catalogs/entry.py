"""What a catalog says about one table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sodagen.table import words_of

PERSONAL_MARK = re.compile(
    r"(?<!\bno )(?<!\bnon )(?<!\bnot )\b(pii|phi\b|gdpr|personal(?!i[sz])|sensitive|confidential|secret|"
    r"персональн|пдн)"
)


def marks_personal(tag: str) -> bool:
    """By the start of any of its words, so that `PersonalData.Contact` and `pii_email` count."""
    return bool(PERSONAL_MARK.search(" ".join(words_of(tag))))


@dataclass(frozen=True)
class ColumnEntry:
    title: str = ""
    description: str = ""
    personal: bool = False
    required: bool = False


@dataclass(frozen=True)
class DeclaredTest:
    """One of dbt's own tests."""

    kind: str  # not_null, unique, accepted_values or relationships
    column: str
    warn_above: int | None  # offending rows
    fail_above: int | None
    values: tuple[str, ...] = ()
    other_table: str = ""
    other_column: str = ""


@dataclass(frozen=True)
class Assumption:
    """Of a query that reads the table."""

    kind: str  # unique, divisor, values, or what it is cast to: integer, number or date
    columns: tuple[str, ...]
    query: str
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Entry:
    columns: Mapping[str, ColumnEntry] = field(default_factory=dict)
    keys: tuple[tuple[str, ...], ...] = ()
    partition: tuple[str, ...] = ()
    personal: bool = False  # a tag on the table covers all its columns
    tests: tuple[DeclaredTest, ...] = ()
