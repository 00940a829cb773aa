"""Columns that a table does not store, but that SQL computes from one that it does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from sodagen.sql.terms import Term, call, sql
from sodagen.table import Column, Type

JsonKind: TypeAlias = Literal["string", "number", "boolean", "array"]


@dataclass(frozen=True)
class Computed(Column, ABC):
    """Its class name and fields are part of a checks file's format."""

    name: str = field(init=False, compare=False)
    type: Type = field(init=False, compare=False)
    declared: str = field(init=False, default="", compare=False)
    comment: str = field(init=False, default="", compare=False)
    required: bool = field(init=False, default=False, compare=False)
    column: Column

    def __post_init__(self) -> None:
        name, type_ = self.described()
        declared = self.column.declared if name == self.column.name else str(type_)
        vars(self).update(name=name, type=type_, declared=declared)

    @property
    def stored(self) -> Column:
        return self.column.stored

    @abstractmethod
    def described(self) -> tuple[str, Type]: ...

    @property
    @abstractmethod
    def term(self) -> Term: ...


class Presence(Computed):
    """Of a column of which nothing can be said but whether it is filled in."""

    def described(self) -> tuple[str, Type]:
        return self.column.name, Type.BOOLEAN

    @property
    def term(self) -> Term:
        return sql("CASE WHEN {0} IS NOT NULL THEN TRUE END", self.column)


class AsNumber(Computed):
    """Money as it is, and a time of day or an interval in hours."""

    def described(self) -> tuple[str, Type]:
        return self.column.name, Type.DECIMAL

    @property
    def term(self) -> Term:
        if self.column.type is Type.MONEY:
            return call("money", self.column)
        seconds = call("time_seconds" if self.column.type is Type.TIME else "interval_seconds", self.column)
        return sql("{0} / 3600.0", seconds)


class Length(Computed):
    def described(self) -> tuple[str, Type]:
        return f"{self.column.name}.length", Type.INTEGER

    @property
    def term(self) -> Term:
        return call("array_length", self.column)


@dataclass(frozen=True)
class UnixTime(Computed):
    per_second: int

    def described(self) -> tuple[str, Type]:
        return self.column.name, Type.ZONED

    @property
    def term(self) -> Term:
        # A number in another unit may lie beyond the engine's last year, which would void a whole scan.
        template = "CASE WHEN {0} < -9e9 THEN -9e9 WHEN {0} > 9e9 THEN 9e9 ELSE {0} END"
        number = call("float", self.column)
        seconds = sql("{0} / {1}", number, self.per_second) if self.per_second > 1 else number
        return call("from_epoch", sql(template, seconds))


def as_json(column: Column) -> Term:
    """NULL for text that is no JSON."""
    is_text = column.type is not Type.NESTED
    return call("parse_json" if is_text else "json" if column.declared == "json" else "to_json", column)


@dataclass(frozen=True)
class Field(Computed):
    """A value inside a struct or JSON or, of an array there, its length."""

    path: tuple[str, ...]
    kind: JsonKind
    as_text: bool = False  # a number that names something

    def described(self) -> tuple[str, Type]:
        name = ".".join((self.column.name, *self.path))
        if self.kind == "array":
            return f"{name}.length", Type.INTEGER
        return name, Type.DECIMAL if self.kind == "number" and not self.as_text else Type.TEXT

    @property
    def term(self) -> Term:
        if self.kind == "array":
            return call("json_length", as_json(self.column), self.path)
        text = call("json_text", as_json(self.column), self.path)
        return text if self.type is Type.TEXT else call("to_number", text)

    @property
    def found_kind(self) -> Term:
        return call("json_kind", as_json(self.column), self.path)
