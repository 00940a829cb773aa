"""Text for people: that from users and their data made safe to print, and common phrases."""

import re
from base64 import b32encode
from collections.abc import Sequence
from hashlib import sha256

# Soda evaluates these as templates wherever they stand, even inside a SQL literal.
TEMPLATE_MARK = re.compile(r"\$\{|\{%|\{#")


def as_plain_text(text: str) -> str:
    """One printable line, with nothing in it that Soda would evaluate."""
    line = text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
    return TEMPLATE_MARK.sub(lambda mark: " ".join(mark[0]), line.strip())


def counted(count: float, noun: object) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def from_to(first: object, last: object) -> str:
    return str(first) if str(first) == str(last) else f"{first} to {last}"


def joined(*parts: str | None, by: str = " ") -> str:
    """Those that are not empty."""
    return by.join(filter(None, parts))


def first_few(items: Sequence[str], most: int) -> str:
    return ", ".join([*items[:most], "…"] if len(items) > most else items)


def digest(text: str, length: int = 8) -> str:
    return b32encode(sha256(text.encode()).digest()).decode().lower()[:length]
