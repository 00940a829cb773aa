"""What a catalog says about one table."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ColumnEntry:
    title: str = ""
    description: str = ""  # plain text on one line
    personal: bool = False
    required: bool = False


@dataclass(frozen=True)
class Entry:
    """Columns are named as the source spells them."""

    columns: Mapping[str, ColumnEntry] = field(default_factory=dict)
    keys: tuple[tuple[str, ...], ...] = ()
    partition: tuple[str, ...] = ()

    def column(self, name: str) -> ColumnEntry:
        return self.columns.get(name, ColumnEntry())
