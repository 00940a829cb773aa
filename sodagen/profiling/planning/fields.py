"""The fields of structs and of JSON, from a sample of their values."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import polars as pl

from sodagen.common.progress import remark
from sodagen.errors import SodagenError
from sodagen.profiling.privacy.detection import looks_personal
from sodagen.sources.base import Source
from sodagen.sql.computed import Field, JsonKind, as_json
from sodagen.sql.terms import RowSet, call, count, in_sample, numbered, sql
from sodagen.table import ID_WORDS, MOST_COLUMNS, Column, Type, words_of

MOST_DEPTH, MOST_FIELDS = 4, 100  # of a column
DOCUMENTS, LONGEST = 3000, 20_000  # that are looked into, and the characters of each
# An engine parses a value anew for each field, and DuckDB holds all those copies: 1 GB at this limit.
MOST_PARSED = 40_000  # characters for one row: a column's fields times its values' average length
RAREST = 0.01  # of the documents have a field that is checked
MOST_KEYS = 200  # an object with more is a map, whose keys are data
# What every engine's paths take as it is. A key that starts with a digit or holds a number is data too.
KEY = re.compile(r"(?!.*\d{4})[@$]?[^\W\d][\w -]{0,59}")
KINDS: dict[type, JsonKind] = {str: "string", bool: "boolean", int: "number", float: "number", list: "array"}

Path = tuple[str, ...]


def fields_of(
    source: Source, column: Column, rows: RowSet, expected: int, dates: Sequence[Column]
) -> list[Field] | None:
    """None if the engine cannot read it as JSON. `rows` has about `expected` rows."""
    if "json_text" not in source.dialect.functions:
        return None
    if column.declared.count(",") >= MOST_COLUMNS:  # a struct whose keys are data; each row has them all
        return []
    text = column if column.type is Type.TEXT else call("json_source", as_json(column))
    drawn = in_sample((text, *dates), DOCUMENTS / max(1, expected))
    try:
        if column.type is Type.TEXT and source.dialect.json_may_raise:
            source.rows(rows.select(count(as_json(column))))
        for chosen in (rows.where(drawn if expected > DOCUMENTS else None), rows):
            query = chosen.where(sql("{0} IS NOT NULL", column)).select(
                *numbered([call("head", text, LONGEST), sql("LENGTH({0})", text)]), limit=3 * DOCUMENTS
            )
            documents = source.frame(query, {"text": pl.String(), "length": pl.Int64()}).drop_nulls()
            # The hash takes all or none of the documents that are alike.
            if len(documents) >= 100:
                break
    except SodagenError:
        source.reconnect()
        return None
    affordable = MOST_PARSED * len(documents) // max(1, int(documents["length"].sum()))
    fields, most = list(_fields(column, documents["text"])), min(MOST_FIELDS, max(1, affordable))
    if len(fields) > most:
        remark(
            f"Only the {most} commonest of {len(fields):,} fields in {column.name} get checks. "
            "To check others, make them columns of a view."
        )
    return sorted(fields[:most], key=lambda field: field.path)


def _fields(column: Column, documents: pl.Series) -> Iterator[Field]:
    """The commonest first."""
    kinds, long = defaultdict[Path, Counter[JsonKind]](Counter), set[Path]()
    keys = defaultdict[Path, set[str]](set)
    for text in documents:
        with suppress(ValueError, RecursionError):
            for path, value in _leaves(json.loads(text), ()):
                keys[path[:-1]].add(path[-1])
                if kind := KINDS.get(type(value)):
                    kinds[path][kind] += 1
                    long |= {path} if isinstance(value, int) and abs(value) > 2**53 else set()
    common = [path for path in sorted(kinds) if kinds[path].total() >= max(2, RAREST * len(documents))]
    maps = {path for path, own in keys.items() if len(own) > MOST_KEYS} | set(_keyed_by_people(common))
    common = [path for path in common if maps.isdisjoint(path[:n] for n in range(len(path)))]
    for path in sorted(common, key=lambda path: -kinds[path].total()):
        kind = kinds[path].most_common(1)[0][0]
        is_code = path in long or not ID_WORDS.isdisjoint(words_of(path[-1])[-1:])
        yield Field(column, path, kind, as_text=kind == "number" and is_code)


def _leaves(value: object, path: Path) -> Iterator[tuple[Path, object]]:
    for key, inner in value.items() if isinstance(value, dict) and len(path) < MOST_DEPTH else ():
        if KEY.fullmatch(key):
            yield (*path, key), inner
            yield from _leaves(inner, (*path, key))


def _keyed_by_people(paths: Iterable[Path]) -> Iterator[Path]:
    keys = defaultdict[Path, set[str]](set)
    for path in paths:
        for depth, key in enumerate(path):
            keys[path[:depth]].add(key)
    # Fields are named in lower case or run together, as people seldom are.
    spaced = {path: [key for key in own if key[0].isupper()] for path, own in keys.items()}
    return (path for path, own in spaced.items() if len(own) > 2 and looks_personal("item", pl.Series(own)))
