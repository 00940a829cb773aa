"""What the rest of sodagen asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import polars as pl

from sodagen.errors import InputError, did_you_mean
from sodagen.sql import Dialect, Part
from sodagen.table import Table


class Source(ABC):
    """A read-only connection with a time limit on each query."""

    dialect: Dialect

    @abstractmethod
    def tables(self) -> list[tuple[str, str]]:
        """Schema and name of each table and view."""

    @abstractmethod
    def describe(self, schema: str, name: str) -> Table: ...

    @abstractmethod
    def rows(self, query: Part) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def frame(self, query: Part, schema: Mapping[str, pl.DataType]) -> pl.DataFrame: ...

    @abstractmethod
    def close(self) -> None: ...

    def default_schema(self) -> str | None:
        return self.dialect.default_schema

    def table(self, name: str) -> Table:
        """The table that a user means by `name` or `schema.name`, in the exact letter case if there is one."""
        known, bare = self.tables(), name.replace('"', "")
        for fold in (str, str.casefold):
            found = [pair for pair in known if fold(bare) in (fold(pair[1]), fold(".".join(pair)))]
            found = [pair for pair in found if pair[0] == self.default_schema()] or found
            if len(found) == 1:
                return self.describe(*found[0])
            if found:
                raise InputError(f"{name} could be {_listed(found, ' or ')}. Give the full name.")
        spelt = [".".join(pair) if "." in bare else pair[1] for pair in known]
        hint = did_you_mean(bare, spelt) or f" It has: {_listed(known[:10], ', ') or 'no tables'}."
        raise InputError(f"The source has no table {name}.{hint}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _listed(tables: Sequence[tuple[str, str]], separator: str) -> str:
    return separator.join(".".join(pair) for pair in tables)
