"""References between tables: those that are declared, and those that the data shows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from sodagen.calibration.history import read_history
from sodagen.checks.measures import Orphaned
from sodagen.checks.other_tables import Orphans
from sodagen.errors import SodagenError
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.segments import COUNT_WORDS
from sodagen.settings.house import Reference
from sodagen.sources.base import DTYPES, Source, for_profile
from sodagen.sql.terms import RowSet, numbered
from sodagen.table import ID_WORDS, TEXTS, Column, Table, Type, words_of

MOST_VALUES = 200_000
TRIED_COLUMNS = 4
COUNTING = ("number", "n", "no", "nb", "nr", "total")  # as a name's first word
# Of the rows, where the names point to the reference and where only the values do.
FOUND_IF_NAMED, FOUND_OTHERWISE = 0.75, 0.9


@dataclass(frozen=True)
class Key:
    """A column whose values are all different. `values` is None if they are too many to hold."""

    source_name: str  # by which the source finds the table
    table: Table
    column: Column | None  # None for a table without one, which a declared reference may still name
    values: pl.Series | None = None


def keys_of(source: Source, table: Table, source_name: str) -> Iterator[Key]:
    yield Key(source_name, table, None)
    fit = [column for column in table.columns if column.type in (Type.INTEGER, *TEXTS)]
    declared = [column for column in fit if (column.name,) in table.keys]
    likely = [column for column in fit if column is table.columns[0] or column.words & ID_WORDS]
    if not (tried := list(dict.fromkeys((*declared, *likely)))[:TRIED_COLUMNS]):
        return
    query = RowSet(table).select(*numbered(for_profile(c, "UTC") for c in tried), limit=MOST_VALUES + 1)
    with suppress(SodagenError):  # a table that cannot be read says so when its own turn comes
        rows = source.frame(query, {f"c{n}": DTYPES[column.type] for n, column in enumerate(tried)})
        for column, values in zip(tried, rows, strict=True):
            if len(values) > 1 and values.drop_nulls().n_unique() == len(values):
                yield Key(source_name, table, column, values if len(values) <= MOST_VALUES else None)


def find_references(source: Source, profile: Profile, keys: Sequence[Key]) -> list[Reference]:
    table = profile.plan.scope.table
    among = {str(key.table): key.source_name for key in keys}
    found = [
        Reference(columns=key.columns, table=among[key.table], other_columns=key.other_columns)
        for key in table.foreign_keys
        if key.table in among
    ]
    settled = {name.casefold() for one in (*found, *source.settings.references) for name in one.columns}
    others = [key for key in keys if key.column and str(key.table) != str(table)]
    for column in profile.checked:
        if (
            column.name.casefold() not in settled
            and column.role not in (Role.EMPTY, Role.TIME)
            and not _counts(column)
        ):
            fits = [(rank, key) for key in others if (rank := _rank(column, key, source, profile))]
            if fits and (key := max(fits, key=lambda fit: fit[0])[1]).column:
                found.append(
                    Reference(
                        columns=(column.name,),
                        table=key.source_name,
                        other_columns=(key.column.name,),
                        severity="warn",
                    )
                )
    stated = {tuple(map(str.casefold, one.columns)) for one in source.settings.references}
    return [one for one in found if tuple(map(str.casefold, one.columns)) not in stated]


def _counts(column: ColumnProfile) -> bool:
    """`number_of_orders` names the table of orders, and small numbers are in any run of ids."""
    words = words_of(column.name) or [""]
    return column.is_number and (
        words[0] in COUNTING or words[-1] in COUNT_WORDS - {"num"} or words[0] in COUNT_WORDS
    )


def _rank(column: ColumnProfile, key: Key, source: Source, profile: Profile) -> tuple[int, float] | None:
    assert key.column
    is_text, named = column.column.type in TEXTS, naming(column.name, key.column.name, key.table.name)
    if is_text != (key.column.type in TEXTS) or not (is_text or column.is_whole):
        return None
    values = column.values if column.is_text else column.stored
    # Two tables with the same key need not refer to each other.
    if named < 2 and column.distinct > 0.99 * (len(values) - values.null_count()):
        return None
    # Any run of numbers holds some other column's numbers, and any list of words a yes and a no.
    if not named and (
        not is_text or key.values is None or column.distinct < 3 or values.str.len_chars().max() == 1
    ):
        return None
    if key.values is None:
        share = _share_in_engine(column.column, key, source, profile)
    else:
        share = column.layout.share(values.cast(key.values.dtype, strict=False).is_in(key.values.implode()))
    return (named, share) if share >= (FOUND_IF_NAMED if named else FOUND_OTHERWISE) else None


@cache
def _telling(name: str) -> tuple[str, ...]:
    return tuple(re.sub("(ies|es|s|e|y)$", "", word) for word in words_of(name) if word not in ID_WORDS)


@cache
def _noun(table: str) -> frozenset[str]:
    return frozenset(_telling(" ".join(w for w in words_of(table) if w not in ("dim", "ref", "stg", "raw"))))


def naming(column: str, key: str, table: str) -> int:
    """2 if the column's name has the other table's, 1 if it is the key's own telling name, else 0."""
    own, keys, noun = set(_telling(column)), set(_telling(key)), _noun(table)
    # `customer_age` names the table too, but refers to nothing.
    last = set(_telling(column)[-1:])
    if noun and noun <= own and last <= noun and keys <= own:
        return 2
    return int(bool(keys) and keys <= own and last <= keys)


def _share_in_engine(column: Column, key: Key, source: Source, profile: Profile) -> float:
    assert key.column
    metric = Orphans(Orphaned((column,), replace(key.table, columns=(key.column,))), percent=True)
    source.table(key.source_name)  # a file has to be attached first
    history = read_history(source, profile.plan, metric.measures())
    shares = sorted(share or 0 for share in metric.series(history)[history.whole_from :])
    return 1 - shares[len(shares) // 2] / 100 if shares else 0
