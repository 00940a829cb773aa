"""Is a format that the values fit meant, or do they fit it by chance?"""

from dataclasses import replace
from typing import Any, Literal

from sodagen import tuning
from sodagen.llm.question import Answer, Question, advised, samples, short
from sodagen.profiling.profile import ColumnProfile, Role
from sodagen.profiling.text_formats import CARD, EMAIL, IP, PHONE, URL, UUID, Format


class Reply(Answer):
    format: Literal["email", "uuid", "card", "phone", "ip", "url", "other"]


def _fitting(column: ColumnProfile) -> dict[Format, float]:
    values = column.values.drop_nulls()
    values = values.gather_every(1 + len(values) // 1000)
    shares = {
        f: values.str.contains(f.pattern).sum() / len(values) for f in (EMAIL, UUID, CARD, PHONE, IP, URL)
    }
    return {format_: float(share) for format_, share in shares.items() if share >= tuning.FORMAT_SHARE}


def is_open(column: ColumnProfile) -> bool:
    # A category is left alone, as hiding it would take its list and its shares away.
    is_open_ended = column.is_text and column.role in (Role.IDENTIFIER, Role.TEXT)
    return is_open_ended and not column.meaning.format and bool(_fitting(column))


def facts(column: ColumnProfile) -> dict[str, Any]:
    return {
        "length": [short(stats.spread.median) for stats in column.windows if stats.spread],
        "fits_percent": {format_.name: round(100 * share) for format_, share in _fitting(column).items()},
        # These may turn out to be phones or cards, so only their outline is shown.
        "outlines": [
            "".join("9" if c.isdigit() else "a" if c.isalpha() else c for c in str(s))
            for s in samples(column)[:3]
        ],
    }


def apply(column: ColumnProfile, reply: Reply) -> ColumnProfile:
    chosen = next((format_ for format_ in _fitting(column) if format_.name == reply.format), None)
    if not chosen:
        return column
    return replace(
        advised(column, format=chosen), personal=column.personal or chosen in (EMAIL, CARD, PHONE, IP)
    )


QUESTION = Question("format", Reply, is_open, facts, apply)
