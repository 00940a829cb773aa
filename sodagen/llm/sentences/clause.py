"""A phrase of a column's description."""

from collections.abc import Sequence
from dataclasses import dataclass

from sodagen.profiling.profile import ColumnProfile


def whole(pattern: str) -> str:
    return rf"(?<!\w)(?:{pattern})(?!\w)"


def plain(text: str) -> str:
    return text.lower().replace("ё", "е").replace("can't", "cannot")


@dataclass(frozen=True)
class Clause:
    text: str

    @classmethod
    def read(cls, text: str, columns: Sequence[ColumnProfile]) -> "Clause":
        return cls(text)
