"""A table and its columns, as a source describes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from sodagen.errors import InputError, did_you_mean


class Type(StrEnum):
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    BOOLEAN = "boolean"
    TEXT = "text"
    LABEL = "label"  # enum, UUID and the like: text once it is cast
    DATE = "date"
    TIMESTAMP = "timestamp"
    ZONED = "timestamp with zone"
    # These are checked by what is computed from them.
    TIME = "time of day"
    INTERVAL = "interval"
    MONEY = "money"
    NESTED = "nested"  # JSON, structs and maps
    ARRAY = "array"
    UNPARSED = "unparsed"  # binary, geometry and the like


MOST_COLUMNS = 2000
NUMBERS = (Type.INTEGER, Type.DECIMAL, Type.FLOAT)
TEXTS = (Type.TEXT, Type.LABEL)
TIMES = (Type.DATE, Type.TIMESTAMP, Type.ZONED)
PLAIN_TYPES = (*NUMBERS, *TEXTS, *TIMES, Type.BOOLEAN)  # which every driver hands over


def words_of(name: str) -> list[str]:
    """`orderID_2` gives order, id, 2."""
    spaced = re.sub(r"(?<=[a-zа-я])(?=[A-ZА-Я])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())


def dataset_name(stem: str) -> str:
    """A file's stem as an identifier."""
    name = re.sub(r"\W+", "_", stem).strip("_") or "data"
    return f"t_{name}" if name[0].isdigit() else name


def spellings_of(name: str) -> list[str]:
    """`a.b.c` may also be called `b.c` or `c`."""
    parts = name.split(".")
    return [".".join(parts[first:]) for first in range(len(parts))]


def checks_ending(soda: int) -> str:
    """What follows the dataset's name in the name of its checks file. Here, so that a DAG parses quickly."""
    return ".contract.yml" if soda == 4 else ".yml"


def refuse_too_wide(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Check parts of it."
        )


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


# What each of a stream's messages has after its own fields.
WINDOW_TIME, OWN_TIME, UNPARSED = "kafka_time", "kafka_timestamp", "kafka_unparsed"
ID_WORDS = vocabulary("id ids key uuid guid code no nr number ref sku zip zipcode postcode ид код номер")


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    declared: str = field(default="", compare=False)  # the type as the engine spells it, in lower case
    comment: str = field(default="", compare=False)
    required: bool = field(default=False, compare=False)
    # It has its table's name, on an engine where that alone means the whole row.
    qualified: bool = field(default=False, kw_only=True)

    @property
    def words(self) -> set[str]:
        return set(words_of(self.name))

    @property
    def stored(self) -> "Column":
        """The table's own column that its values come from."""
        return self


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str  # with its schema
    other_columns: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    schema: str | None = None  # None for a file or a frame
    database: str | None = None
    keys: tuple[tuple[str, ...], ...] = ()
    partition: tuple[str, ...] = ()
    catalog: str | None = None  # one that queries must name
    hidden: bool = False  # from information_schema, and so from a schema check in Soda 3
    partly_readable: bool = False  # it has more columns, which this user may not read
    merged_on_read: bool = False  # ClickHouse keeps replaced rows until it merges them
    names_schema: bool = False  # queries name even the default one, as they run in another
    foreign_keys: tuple[ForeignKey, ...] = ()
    # From the stored columns. One that has its stored column's name stands in for that.
    computed: tuple[Column, ...] = ()

    def __str__(self) -> str:
        return ".".join(filter(None, (self.catalog, self.schema, self.name)))

    @property
    def is_stream(self) -> bool:
        return {column.name for column in self.columns[-3:]} == {WINDOW_TIME, OWN_TIME, UNPARSED}

    def reduced_to(self, columns: tuple[Column, ...] = ()) -> "Table":
        """With no more than a query needs to know of it."""
        kept = {key: getattr(self, key) for key in ("catalog", "merged_on_read", "names_schema")}
        return Table(self.name, columns, self.schema, **kept)

    def with_computed(self, columns: Iterable[Column]) -> "Table":
        """A name that another stored column has is not given away."""
        taken = {column.name for column in self.columns}
        free = (one for one in columns if one.name == one.stored.name or one.name not in taken)
        return replace(self, computed=tuple({one.name: one for one in (*self.computed, *free)}.values()))

    @cached_property
    def readable(self) -> tuple[Column, ...]:
        """The columns as checks see them, each followed by its fields."""
        groups = {column.name: {column.name: column} for column in self.columns}
        for column in self.computed:
            groups[column.stored.name][column.name] = column
        return tuple(column for group in groups.values() for column in group.values())

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {c.name.casefold(): c for c in reversed(self.readable)} | {c.name: c for c in self.readable}

    def has(self, name: str) -> bool:
        return name.casefold() in self._by_name

    def column(self, name: str) -> Column:
        """The column that a user means, whatever the letter case."""
        if found := self._by_name.get(name) or self._by_name.get(name.casefold()):
            return found
        hint = did_you_mean(name, (column.name for column in self.readable))
        raise InputError(f"{self} has no column {name}.{hint}")


def is_same_table(one: str, other: str) -> bool:
    """One name may have a schema that the other lacks."""
    one, other = one.casefold(), other.casefold()
    return one in spellings_of(other) or other in spellings_of(one)
