"""What the rest of sodagen asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import polars as pl

from sodagen.checks.periods import local_time
from sodagen.errors import InputError, did_you_mean
from sodagen.sql import Dialect, Part, Term, call, sql
from sodagen.table import Column, Table, Type

DTYPES: Mapping[Type, pl.DataType] = {
    Type.INTEGER: pl.Int64(),
    Type.DECIMAL: pl.Float64(),
    Type.FLOAT: pl.Float64(),
    Type.BOOLEAN: pl.Boolean(),
    Type.TEXT: pl.String(),
    Type.LABEL: pl.String(),
    Type.DATE: pl.Date(),
    Type.TIMESTAMP: pl.Datetime("us"),
    Type.ZONED: pl.Datetime("us"),
}


def readable(column: Column, zone: str) -> Term:
    """The column in a type that every driver hands over intact."""
    if column.type is Type.LABEL:
        return call("text", column)
    if column.type is Type.DECIMAL:
        return call("float", column)
    if column.type in (Type.DATE, Type.TIMESTAMP, Type.ZONED):
        local = local_time(column, zone)
        return sql("CASE WHEN {0} THEN {1} END", call("is_finite", column), local)
    return column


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
    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        """How Soda can reach the table: a `connection`, or `parquet` files in the folder."""

    def rows_as_stored(self, table: Table, period: Part, rows: Part) -> pl.DataFrame:
        """Each row's period, then its columns, in types as near to the table's as the driver can give."""
        columns = [column for column in table.columns if column.type is not Type.UNPARSED]
        query = sql(
            "SELECT {0}, {1} FROM {2}", period, tuple(readable(column, "UTC") for column in columns), rows
        )
        frame = self.frame(query, {"sodagen_period": pl.Date(), **{c.name: DTYPES[c.type] for c in columns}})
        return frame.with_columns(
            frame[c.name].dt.replace_time_zone("UTC") for c in columns if c.type is Type.ZONED
        )

    @abstractmethod
    def close(self) -> None: ...

    def default_schema(self) -> str | None:
        return self.dialect.default_schema

    def table(self, name: str) -> Table:
        """The table that a user means by `name` or `schema.name`. The exact letter case comes first."""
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
