"""What a catalog says about one table."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ColumnEntry:
    title: str = ""
    description: str = ""
    personal: bool = False
    required: bool = False


@dataclass(frozen=True)
class Entry:
    columns: Mapping[str, ColumnEntry] = field(default_factory=dict)
    keys: tuple[tuple[str, ...], ...] = ()
    partition: tuple[str, ...] = ()
    personal: bool = False  # a tag on the table covers all its columns
