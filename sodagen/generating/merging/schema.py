"""How a table's columns differ from those that a file expects."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from sodagen.formats.file import SCHEMA_ID, ChecksFile
from sodagen.formats.soda_text import has_type
from sodagen.sources.base import Source
from sodagen.table import Table


def new_columns(file: ChecksFile, table: Table) -> list[str]:
    """Those that nobody has been told of. A file without a lock may name only some columns on purpose."""
    if not file.lock or SCHEMA_ID not in file.frame:
        return []
    known = {name.casefold() for name in (*file.column_types(), *file.lock.unlisted)}
    return [column.name for column in table.columns if column.name.casefold() not in known]


@dataclass(frozen=True)
class SchemaChange:
    table: Table
    gone: tuple[str, ...]
    retyped: tuple[str, ...]
    # Text in a CSV or xlsx file that now reads as something better. `run` would take it as text still.
    harmless: frozenset[str]

    @classmethod
    def of(cls, file: ChecksFile, source: Source, table: Table) -> Self:
        types, present = file.column_types(), {column.name: column for column in table.columns}
        changed = [
            n
            for n in types
            if n in present and types[n] and not has_type(present[n], types[n], table, source.dialect)
        ]
        harmless = frozenset(name for name in changed if types[name] == "varchar" and source.guesses_types)
        gone = tuple(name for name in types if name not in present)
        return cls(table, gone, tuple(name for name in changed if name not in harmless), harmless)

    def cause(self, columns: Iterable[str]) -> str | None:
        """Why a check on these columns cannot be judged as it was."""
        names = list(columns)
        if gone := [name for name in names if name in self.gone or not self.table.has(name)]:
            return f"The column {gone[0]} is gone"
        return next(
            (f"The column {name} has another type now" for name in names if name in self.retyped), None
        )

    def __str__(self) -> str:
        retyped = (
            f"{name} is {self.table.column(name).declared.partition('(')[0]} now" for name in self.retyped
        )
        return "; ".join((*(f"{name} is gone" for name in self.gone), *retyped))
