"""Whether a table keeps a row for each version of a thing, and of what."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import polars as pl

from sodagen.checks.periods import Scope
from sodagen.checks.versions import CurrentRows, Gaps, OfVersions, Overlaps, Versions, WrongFlag
from sodagen.errors import InputError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source
from sodagen.sql.terms import Raw, call, count, count_where, numbered, sql
from sodagen.table import ID_WORDS, TEXTS, TIMES, Column, Table, Type, vocabulary

VALIDITY_WORDS = vocabulary("valid validity effective eff scd version row record rec dwh действия")
FROM_WORDS = vocabulary("from start begin since начала с")
TO_WORDS = vocabulary("to end until thru through till окончания по")
FLAG_WORDS = vocabulary("current curr latest актуальная")
SURROGATE_WORDS = vocabulary("sk scd surrogate version row dim")
MOST_KEYS = 5  # columns that are tried
MOST_OVERLAPS = 0.3  # of the versions that have a next one. More show that it is the wrong key


@dataclass(frozen=True)
class Versioning:
    versions: Versions
    flag: Column | None
    offenders: Mapping[OfVersions, int]  # today's, for each rule that the table has kept or should keep

    def __str__(self) -> str:
        own = self.versions
        flag = f", with the flag {self.flag.name}" if self.flag else ""
        return f"of {', '.join(c.name for c in own.key)}, from {own.start.name} to {own.end.name}{flag}"


def find_versions(
    source: Source, whole: Scope, pilot: Mapping[str, pl.Series], settings: Settings
) -> Versioning | None:
    table = whole.table
    asked = settings.kind == "versions" or settings.version_key or settings.version_columns
    periodic = settings.kind or settings.date_column or settings.grain or settings.period_filter
    if periodic and not asked:
        return None
    if columns := _given(table, settings) or _by_names(table, pilot, bool(asked)):
        start, end, *flag = columns
        keys = (
            [tuple(map(table.column, settings.version_key))] if settings.version_key else _keys(table, pilot)
        )
        if found := _best(
            source, whole, [Versions(key, start, end) for key in keys], bool(settings.version_key)
        ):
            return _measured(source, whole, found, next(iter(flag), None))
    if asked:
        raise InputError(f"Cannot tell the versions in {table}. Give --version-key and --version-columns.")
    return None


def _given(table: Table, settings: Settings) -> list[Column]:
    columns = [table.column(name) for name in settings.version_columns]
    if columns and not (len(columns) in (2, 3) and all(column.type in TIMES for column in columns[:2])):
        raise InputError("--version-columns takes a version's start and end, both dates, and perhaps a flag.")
    return columns


def _by_names(table: Table, pilot: Mapping[str, pl.Series], asked: bool) -> list[Column]:
    """A start and an end alone may as well be those of a booking."""
    known = [column for column in table.readable if column.name in pilot]
    flags = [
        c for c in known if c.words & FLAG_WORDS and c.type not in TIMES and pilot[c.name].n_unique() <= 3
    ]
    times = sorted((c for c in known if c.type in TIMES), key=lambda c: not c.words & VALIDITY_WORDS)
    start, end = (next((c for c in times if c.words & words), None) for words in (FROM_WORDS, TO_WORDS))
    if not start or not end or start == end:
        return []
    is_plain = start.words & VALIDITY_WORDS or start.name.startswith("__")  # as Databricks has it
    return [start, end, *flags[:1]] if is_plain or flags or asked else []


def _keys(table: Table, pilot: Mapping[str, pl.Series]) -> list[tuple[Column, ...]]:
    usable = (c for c in table.readable if c.name in pilot and c.type in (*TEXTS, Type.INTEGER))
    named = [c for c in usable if c.words & (ID_WORDS | {"nk", "bk"}) or c == table.readable[0]]
    named = [column for column in named if not column.words & SURROGATE_WORDS][:MOST_KEYS]
    return [*((column,) for column in named), *combinations(named[:4], 2)]


def _best(source: Source, whole: Scope, options: list[Versions], is_given: bool) -> Versions | None:
    """The first under whose key versions follow one another. Without any yet, the last that is unique."""
    unique = None
    for versions in options:
        if unique and len(versions.key) > 1:
            break
        end, next_ = versions.end, Raw("sodagen_next")
        hours = call("hours_between", call("timestamp", end), call("timestamp", next_))
        counts = (count(next_), *(count_where(sql(f"ABS({{0}} - {n}) < 0.001", hours)) for n in (0, 24)))
        overlaps = count_where(sql("{0} IS NOT NULL AND ({1} IS NULL OR {0} < {1})", next_, end))
        ((links, at_once, next_day, crossed),) = source.rows(
            versions.in_order(whole.rows()).select(*numbered([*counts, overlaps]))
        )
        if is_given or (links and crossed <= MOST_OVERLAPS * links and at_once + next_day > links / 4):
            return replace(versions, last_day=next_day > at_once)
        if not links and not (unique and "key" in versions.key[0].words):
            unique = versions
    ended = whole.rows().where(sql("NOT ({0})", options[0].is_open)).select(count()) if unique else None
    return unique if ended and not source.rows(ended)[0][0] else None


def _measured(source: Source, whole: Scope, versions: Versions, flag: Column | None) -> Versioning:
    def rules() -> Iterator[OfVersions]:
        yield from (
            CurrentRows(versions),
            CurrentRows(versions, may_end=True),
            Overlaps(versions),
            Gaps(versions),
        )
        yield from [WrongFlag(versions, flag)] if flag else ()

    found = {rule: int(source.rows(rule.query(whole))[0][0]) for rule in rules()}
    # Keys that have ended, and gaps, are in order where there are some.
    del found[
        CurrentRows(versions, may_end=found[CurrentRows(versions)] == found[CurrentRows(versions, True)])
    ]
    return Versioning(
        versions, flag, {rule: n for rule, n in found.items() if not (n and rule == Gaps(versions))}
    )
