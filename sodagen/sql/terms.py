"""Expressions and queries, before any engine has printed them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, is_dataclass, replace
from datetime import date
from functools import cached_property, partial, reduce
from typing import Self, TypeAlias

from sodagen.sql.layout import CLAUSE
from sodagen.table import Column, Table


@dataclass(frozen=True)
class Sql:
    """Standard SQL, which sqlglot translates, with `{0}` for each part. A `str` part prints as a literal."""

    template: str
    parts: tuple["Part", ...] = ()

    @cached_property
    def _hash(self) -> int:
        return hash((self.template, self.parts))

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(columns_in(self.parts))

    def __hash__(self) -> int:
        """Kept, as history is looked up by term."""
        return self._hash


class Native(Sql):
    """Written for one engine, and printed as it is."""


class Aliased(Native):
    """A value, and then its name."""


class Projection(Sql):
    """A query that takes values from a table's rows as they come. Its first part has the values."""

    def in_batches(self, size: int) -> Iterator[Sql]:
        values, *rest = self.parts
        assert isinstance(values, tuple)
        return (sql(self.template, values[n : n + size], *rest) for n in range(0, len(values), size))


class Grouping(Sql):
    """A query with GROUP BY. Its parts are the values, the source, the condition, the keys and the limit."""

    def without_places(self) -> Sql:
        """For engines that take no number of a value as a key, and no constant."""
        values, source, where, keys, limit = self.parts
        assert isinstance(values, tuple) and isinstance(keys, tuple) and isinstance(limit, int)
        own = (values[key - 1] if isinstance(key, int) else key for key in keys)
        bare = (one.parts[0] if isinstance(one, Aliased) else one for one in own)
        kept = tuple(dict.fromkeys(one for one in bare if not isinstance(one, str | int | float | date)))
        template = self.template if kept else self.template.replace(" GROUP BY {3}", "")
        return Sql(template, (values, source, where, kept, limit))


class Steps(Native):
    """WITH. Its parts are the steps, a break, and the last query."""


class Additive(Sql):
    """An aggregate that grows with the rows, so that a sample's can be scaled up."""


class Average(Sql):
    """An aggregate that a sample estimates as it is."""


class TopCount(Additive):
    """How often the most frequent value occurs. Its last part is the value."""


@dataclass(frozen=True)
class Call:
    """One of the functions that engines spell differently."""

    function: str
    parts: tuple["Part", ...]


@dataclass(frozen=True)
class Raw:
    """Text that is SQL already, and needs no parentheses."""

    text: str
    columns: tuple[Column, ...] = ()  # that it reads


Term: TypeAlias = Sql | Call | Raw | Column
Part: TypeAlias = "Term | Table | str | float | date | tuple[Part, ...]"
ALL = Raw("*")


def sql(template: str, *parts: Part) -> Sql:
    return Sql(template, parts)


def native(template: str, *parts: Part) -> Sql:
    return Native(template, parts)


def call(function: str, *parts: Part) -> Call:
    return Call(function, parts)


def chained(operator: str, terms: Iterable[Term]) -> Term:
    return reduce(partial(sql, f"{{0}} {operator} {{1}}"), terms)


def any_of(conditions: Iterable[Term]) -> Sql:
    """In parentheses. For many, with which `chained` would nest too deep."""
    parts = tuple(conditions)
    return native(f"({_holes('OR', len(parts))})", *parts)


def union_all(queries: Iterable[Term]) -> Sql:
    parts = tuple(queries)
    return native(_holes("UNION ALL", len(parts)), *parts)


def _holes(between: str, count: int) -> str:
    return f" {between} ".join(f"{{{place}}}" for place in range(count))


def aliased(value: Part, name: str) -> Sql:
    return Aliased("{0} AS {1}", (value, Raw(name)))


def enclosed(text: str) -> Sql:
    """A person's condition, which may have an OR in it."""
    return sql("({0})", Raw(text))


def count(of: Part = ALL) -> Sql:
    return Additive("COUNT({0})", (of,))


def count_where(condition: Part) -> Sql:
    return Additive("COUNT(CASE WHEN {0} THEN 1 END)", (condition,))


def as_flag(condition: Part) -> Sql:
    return sql("CASE WHEN {0} THEN 1 ELSE 0 END", condition)


def in_sample(hashed: tuple[Part, ...], rate: float) -> Sql:
    """By hash: the same rows each time, and a row with its copies."""
    return sql("{0} % 1000000 < {1}", call("hash", hashed), max(1, round(rate * 1e6)))


def day_of(moment: Part) -> Call:
    return call("date", moment)


@dataclass(frozen=True)
class RowSet:
    """The rows of a table, a join or a subquery that meet some conditions."""

    source: Part
    conditions: tuple[Term, ...] = ()

    @classmethod
    def of(cls, query: Term, name: str) -> Self:
        return cls(native("({0}) AS {1}", query, Raw(name)))

    def where(self, *conditions: Term | None) -> Self:
        return replace(self, conditions=(*self.conditions, *filter(None, conditions)))

    def select(self, *values: Part, group_by: Part = (), distinct: bool = False, limit: int = 0) -> Sql:
        values, group_by = _unshadowed(values, group_by)
        where = chained("AND", self.conditions) if self.conditions else ()
        clauses = {"DISTINCT": distinct, "{0} FROM {1}": True, "WHERE {2}": where, "GROUP BY {3}": group_by}
        template = " ".join(clause for clause, given in {**clauses, "LIMIT {4}": limit}.items() if given)
        is_scan = isinstance(self.source, Table) and not distinct
        kind = Grouping if group_by else Projection if is_scan else Sql
        return kind(f"SELECT {template}", (values, self.source, where, group_by, limit))


def _unshadowed(values: tuple[Part, ...], group_by: Part) -> tuple[tuple[Part, ...], Part]:
    """In GROUP BY, BigQuery takes a name for an alias before a column. Such a column goes by its place."""
    values = tuple(one for value in values for one in (value if isinstance(value, tuple) else (value,)))
    aliases = {value.parts[1] for value in values if isinstance(value, Aliased)}
    keys = list(group_by) if isinstance(group_by, tuple) else [group_by]
    for place, key in enumerate(keys):
        if isinstance(key, Column) and key.qualified and key in values:  # where it is its own alias
            keys[place] = values.index(key) + 1
        elif isinstance(key, Column) and Raw(key.name.lower()) in aliases:
            values = (*values, aliased(key, f"sodagen_key_{place}"))
            keys[place] = len(values)
    return values, tuple(keys)


def in_steps(last: Term, **steps: Term) -> Sql:
    """A query with named steps before it, each on lines of its own."""

    def unshadowed(table: Table) -> Table:
        """A file's table is in DuckDB's default schema."""
        qualified = replace(table, schema=table.schema or "main", names_schema=True)
        return qualified if table.name.casefold() in steps else table

    named = (
        native("{0} AS ({1})", Raw(name), with_tables(query, unshadowed)) for name, query in steps.items()
    )
    listed = reduce(lambda before, step: native("{0},{1}{2}", before, Raw(CLAUSE), step), named)
    return Steps("WITH {0}{1}{2}", (listed, Raw(CLAUSE), last))


def with_steps_first(query: Part) -> Part:
    """For engines that allow no WITH in a subquery. A query has one at most."""
    found = list[Steps]()

    def bare(part: Part) -> Part:
        if isinstance(part, Steps):
            found.append(part)
            return part.parts[-1]
        if isinstance(part, tuple):
            return tuple(map(bare, part))
        return replace(part, parts=tuple(map(bare, part.parts))) if isinstance(part, Sql | Call) else part

    rest = bare(query)
    return replace(found[0], parts=(*found[0].parts[:-1], rest)) if found else query


def numbered(values: Iterable[Part]) -> tuple[Part, ...]:
    """Each under a name of its own, as drivers that return Arrow need."""
    return tuple(aliased(value, f"sodagen_{index}") for index, value in enumerate(values))


def with_tables(part: Part, named: Callable[[Table], Part]) -> Part:
    """With what `named` gives in place of each table."""
    if isinstance(part, tuple):
        return tuple(with_tables(inner, named) for inner in part)
    if isinstance(part, Sql | Call):
        return replace(part, parts=tuple(with_tables(inner, named) for inner in part.parts))
    return named(part) if isinstance(part, Table) else part


def columns_in(value: object) -> Iterator[Column]:
    """Those that a term, or a value made of terms, reads."""
    if isinstance(value, Column):
        yield value
    elif isinstance(value, Sql):
        yield from value.columns
    elif isinstance(value, tuple):
        for inner in value:
            yield from columns_in(inner)
    elif is_dataclass(value) and not isinstance(value, Table):
        yield from columns_in(tuple(getattr(value, name) for name in value.__dataclass_fields__))
