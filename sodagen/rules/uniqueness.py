"""Are there duplicate keys or rows?"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations
from math import asin, prod, sqrt
from statistics import median

import polars as pl

from sodagen import tuning
from sodagen.checks.check import ANY_KEY, Family, Never, Origin, Proposal, Scale, Title, Usual
from sodagen.checks.comparisons import Repeated, RepeatedKeys
from sodagen.checks.measures import Recurring
from sodagen.checks.metrics import Duplicates
from sodagen.checks.periods import Moment
from sodagen.profiling.privacy.column_names import names_people
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.rules.common import (
    DOMINANT,
    MOST_TOGETHER,
    REPEATS,
    about,
    holds_as_a_rule,
    mining_rows,
    spelt,
    threat_to,
)
from sodagen.sql.terms import Term, call, sql
from sodagen.table import PLAIN_TYPES, Column, Type

UNIQUENESS = Family.UNIQUENESS
KEY_COLUMNS = 12
LONGEST_KEY = 5
MOST_TRIED = 400
FEWEST_LISTED = 5  # rows, for a list's names to be different by more than chance
FILLED = 0.05  # of the rows have a value, at least, in a part of a key
STRAY_COPIES = 0.002  # of the rows. More duplicates are the table's nature
KEY_VALUES = 100  # fewer may all differ by luck


def keys(profile: Profile) -> Iterator[Proposal]:
    declared = [columns for key in profile.keys if len(columns := profile.named(key)) == len(key)]
    for columns in declared:
        key = key_check(columns, Never(gross_percent=tuning.DOUBLE_LOAD_PERCENT))
        yield replace(key, origin=Origin.CATALOG, is_claim=True)
    single = [c for c in profile.checked if c.meaning.unique and [c.name] not in map(list, profile.keys)]
    # Beside a declared key, neither another table's id nor a few rows that have not repeated make a second
    # one.
    single = [c for c in single if not declared or c.meaning.format or _is_second_key(c)]
    for column in single:
        # Only a first column or an id by name is surely meant to be a key.
        meant = column is profile.columns[0] or "id" in column.column.words
        expect = Never(
            "fail" if meant else "warn",
            max_violation_percent=1 if meant else 0,
            gross_percent=tuning.DOUBLE_LOAD_PERCENT,
        )
        yield key_check([column], expect)
    for column in _names_of_a_list(profile):
        yield key_check([column], Never.mined())
    calendar = profile.plan.calendar
    for column in [*(key[0] for key in declared if len(key) == 1), *single][:1]:
        if calendar and profile.plan.kind == "events" and column.meaning.unique:
            title = Title(
                "No {0} was already used in the last {detail} {period}s",
                detail=str(calendar.grain.spans.key_lookback),
            )
            metric = RepeatedKeys(Recurring(column.column, calendar.grain.spans.key_lookback))
            yield about(column, "new_keys", UNIQUENESS, title, metric, Never("warn", max_violation_percent=0))
    # Nobody declared these, so each may be a habit rather than a law.
    expect = Never("warn", max_violation_percent=0, gross_percent=tuning.DOUBLE_LOAD_PERCENT)
    yield from _keys_of_live_rows(profile, expect)
    # A surrogate id is new in every row, even in those that a join has repeated.
    if all(len(key) == 1 for key in declared):
        for columns in _mined_keys(profile, {c.name for c in (*single, *chain(*declared))}):
            yield replace(key_check(columns, expect), guards=ANY_KEY, covers=(REPEATS,))


def _keys_of_live_rows(profile: Profile, expect: Never) -> Iterator[Proposal]:
    """An id may stand again in rows that a flag, or a date, marks as deleted."""
    ids = [
        c for c in profile.having(Role.IDENTIFIER) if not c.meaning.unique and c.distinct > profile.rows / 4
    ]
    flags = [c for c in profile.having(Role.CATEGORY) if len(c.usual_values) == 2 and not c.personal]
    marks: list[tuple[ColumnProfile, pl.Series, Term, str | Title]] = [
        (c, c.values == t.value, sql("{0} = {1}", c.term, t.value), spelt(t.value))
        for c in flags
        for t in c.usual_values
    ]
    marks += [
        (c, c.values.is_null(), c.is_missing, Title("empty"))
        for c in profile.having(Role.TIME)
        if c.missing_share
    ]
    for column in ids[:KEY_COLUMNS]:
        for flag, is_live, condition, detail in marks[: 2 * KEY_COLUMNS]:
            live = column.values.filter(is_live).drop_nulls()
            # The repeats that these rows would have, were the mark unrelated.
            by_chance = (column.values.count() - column.distinct) * (len(live) / profile.rows) ** 2
            if by_chance >= tuning.SURE_KEY_ROWS and len(live) > profile.rows / 4 and live.is_unique().all():
                title = Title("{0} is unique where {1} is {detail}", detail=detail)
                metric = Duplicates((sql("CASE WHEN {0} THEN {1} END", condition, column.term),))
                yield about([column, flag], "unique_where", UNIQUENESS, title, metric, expect)


def _is_second_key(column: ColumnProfile) -> bool:
    return column.values.count() >= KEY_VALUES and not (column.is_number and "id" in column.column.words)


def _names_of_a_list(profile: Profile) -> Iterator[ColumnProfile]:
    """In a table of codes and their names, a name stands once."""
    if (
        not profile.plan.calendar
        and len(profile.columns) <= tuning.LIST_COLUMNS
        and FEWEST_LISTED <= profile.rows <= tuning.LIST_ROWS
    ):
        names = (column for column in profile.having(Role.TEXT) if "name" in column.column.words)
        yield from (
            column for column in names if column.distinct == profile.rows and not names_people(column.name)
        )


def key_check(columns: Sequence[ColumnProfile], expect: Never) -> Proposal:
    title = Title("{0} is unique")
    if len(columns) > 1:
        title = Title("{all} are unique together")
    metric = Duplicates(tuple(c.column for c in columns), all(not c.stored.null_count() for c in columns))
    if len(columns) == 1 and columns[0].stand_ins:
        metric = Duplicates((sql("CASE WHEN {0} THEN {1} END", columns[0].is_filled, columns[0].term),))
    check = about(columns, "unique", UNIQUENESS, title, metric, expect)
    alone = (threat_to(columns[0], DOMINANT),) if len(columns) == 1 else ()
    return replace(
        check, guards=check.id, covers=(*alone, *([REPEATS] if metric.never_null or len(columns) > 1 else []))
    )


def _mined_keys(profile: Profile, unique: Collection[str]) -> Iterator[list[ColumnProfile]]:
    """Up to three of the shortest combinations that are unique in a period, and not by luck.

    They leave out the columns that are `unique` alone. NULL is a value like others.
    """
    parts = [
        c
        for c in profile.columns
        if c.distinct > 1
        and c.name not in unique
        and c.missing_share < 1 - FILLED
        and (
            c.role in (Role.IDENTIFIER, Role.CATEGORY, Role.TEXT)
            or (
                c.role is Role.MEASURE
                and c.is_whole
                and c.quantile(0) in (0, 1)
                and c.distinct <= tuning.LONG_LIST
            )
            or (c.role is Role.TIME and c.column.type is not Type.DATE)
        )
    ]
    parts = sorted(parts, key=lambda c: (c.role is Role.MEASURE, c.role is Role.TEXT))[:KEY_COLUMNS]
    if not parts:
        return
    rows = mining_rows(profile, parts)
    rows = rows.with_columns(pl.exclude("period").hash())
    sizes = rows.group_by("period").len().sort("period")["len"].cast(pl.Float64)
    pairs = float((sizes * (sizes - 1) / 2).sum())

    def surplus(key: Sequence[int]) -> pl.Series:
        counted = rows.group_by("period").agg(n=pl.len() - pl.struct(map(str, key)).n_unique())
        return counted.sort("period")["n"]

    if not pairs or not holds_as_a_rule(surplus(range(len(parts))), sizes):
        return
    # The chance that two rows of one period agree on a column, or two rows of any, if that is higher.
    agree = [
        max(_agreeing(rows, "period", str(n)) / pairs, _agreeing(rows, str(n)) / (len(rows) ** 2 / 2))
        for n in range(len(parts))
    ]
    tried = 0
    for length in range(2 if unique else 1, LONGEST_KEY + 1):
        found = []
        for key in combinations(range(len(parts)), length):
            by_chance = pairs * prod(agree[n] for n in key)
            if (
                max(tuning.SURE_KEY_ROWS, tuning.SURE_KEY * len(rows)) <= by_chance <= 3 * len(rows)
                and (tried := tried + 1) <= MOST_TRIED
                and holds_as_a_rule(surplus(key), sizes)
            ):
                found.append((by_chance, key))
        for _, key in sorted(found, reverse=True)[:3]:
            yield [parts[n] for n in key]
        if found:
            return


def _agreeing(rows: pl.DataFrame, *keys: str) -> float:
    counts = rows.group_by(keys).len()["len"].cast(pl.Float64)
    return float((counts * (counts - 1) / 2).sum())


def whole_row(columns: Iterable[Column]) -> tuple[Term, ...]:
    """What rows are compared by, to find those that are equal in these columns."""
    # The text of JSON says more than its fields, and in fewer words.
    whole = (c.stored if c.stored.type in PLAIN_TYPES else c for c in columns if not isinstance(c, Moment))
    parts = tuple(dict.fromkeys(whole))
    # An engine takes only so many arguments, and no one reads a list of hundreds.
    if len(parts) <= MOST_TOGETHER:
        return parts
    return call("hash", parts[:MOST_TOGETHER]), call("hash", parts[-MOST_TOGETHER // 2 :])


def whole_rows(profile: Profile) -> Iterator[Proposal]:
    metric = Duplicates(whole_row(profile.plan.columns))
    if min(stats.duplicate_share for stats in profile.windows) < STRAY_COPIES:
        title = Title("No duplicate rows")
        # Without a key, two rows can rightly be equal.
        expect = Never(
            "warn", max_violation_percent=100 * STRAY_COPIES, gross_percent=tuning.DOUBLE_LOAD_PERCENT
        )
        yield Proposal.of("unique_rows", (), UNIQUENESS, title, metric, expect, guards=REPEATS)
    title = Title("Share of repeated rows is as usual")
    usual = Usual(Scale.SHARE, max(tuning.LEAST_SHARE, _room_to_grow(profile)), low=None, sharp=True)
    what = " of the distinct rows have duplicates"
    yield Proposal.of(
        "repeated_rows", (), UNIQUENESS, title, Repeated(metric.columns), usual, guards=REPEATS, what=what
    )


def _room_to_grow(profile: Profile) -> float:
    """Where a whole table's rows repeat by chance, more of them do as it grows. As a margin of that share."""
    if profile.plan.calendar:
        return 0
    share = median(stats.duplicate_share for stats in profile.windows)
    now, grown = (asin(sqrt(min(1, factor * share))) for factor in (1, tuning.DOUBLED))
    return (grown - now) / tuning.WHOLE_TABLE_MARGIN
