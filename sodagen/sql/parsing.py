"""SQL that a person wrote, or may have changed."""

import logging
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

# Left without a handler, sqlglot prints a warning for each sentence that it cannot parse.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())
EXACT = (TokenType.STRING, TokenType.IDENTIFIER)


@lru_cache(10_000)
def parsed(text: str, dialect: str) -> exp.Expr | None:
    """The tree is shared, so it must not be changed."""
    try:
        return sqlglot.parse_one(text, dialect=dialect)
    except (SqlglotError, RecursionError):
        return None


def tokens_of(text: str, dialect: str) -> list[sqlglot.Token]:
    """None, if a quote is left open."""
    try:
        return sqlglot.tokenize(text, dialect)
    except SqlglotError:
        return []


def on_one_line(text: str, dialect: str) -> str:
    """Without comments, which would swallow what follows them."""
    if not ("\n" in text or "--" in text) or not (tokens := tokens_of(text, dialect)):
        return text.strip()
    gaps = ("", *(" " if after.start > before.end + 1 else "" for before, after in pairwise(tokens)))
    return "".join(gap + text[token.start : token.end + 1] for gap, token in zip(gaps, tokens, strict=True))


def same_sql(one: str, other: str, dialect: str) -> bool:
    """But for layout, the case of keywords, and the optional AS."""

    def words(text: str) -> object:
        tokens = tokens_of(text.replace("$", ""), dialect)
        return [
            (t.token_type, t.text if t.token_type in EXACT else t.text.upper())
            for t in tokens
            if t.token_type is not TokenType.ALIAS
        ] or text

    return one == other or (one.count("$") == other.count("$") and words(one) == words(other))


def with_parsable_placeholders(text: str, names: Sequence[str]) -> str:
    """`{start}` becomes `sodagen_start`, but not in a literal."""
    pattern = rf"'(?:[^']|'')*'|\{{({'|'.join(names)})\}}"
    return re.sub(pattern, lambda found: f"sodagen_{found[1]}" if found[1] else found[0], text)
