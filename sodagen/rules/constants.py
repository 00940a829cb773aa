"""What has always held: a number that never changes, and columns that are never equal."""

from collections.abc import Iterator
from itertools import combinations

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, Never, Proposal, Title
from sodagen.checks.metrics import Invalid, Matching
from sodagen.common.rounding import plain_number
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.rules.common import OUT_OF_RANGE, about, mining_rows
from sodagen.sql.terms import chained, sql

FEWEST_VALUES = 20  # fewer may be alike, or all differ, by chance
EQUAL_BY_CHANCE = 20  # rows that would be, for two columns that never are to have a rule
MOST_OTHERS = 6  # that a column is said to differ from


def constants(profile: Profile) -> Iterator[Proposal]:
    for column in profile.having(Role.MEASURE, Role.IDENTIFIER, Role.CYCLIC):
        usual = [tally.value for tally in column.usual_values]
        if column.personal or len(usual) != 1 or isinstance(value := usual[0], str) or not column.is_number:
            continue
        if column.values.count() < FEWEST_VALUES or column.layout.calm_share(column.values != value):
            continue
        if profile.plan.thin and profile.plan.calendar:
            continue  # a few days do not tell it from a month's or a release's number
        if not column.is_whole and value != float(f"{value:.6g}"):
            continue  # it was computed, and an engine may round it otherwise
        title, high = Title("{0} is always {detail}", detail=plain_number(value)), value
        if profile.plan.calendar and abs(value - profile.plan.periods[-1].year) <= 1:
            ends, high = (plain_number(value), plain_number(value + 1)), value + 1  # a year has a next one
            title = Title("{0} is between {detail[0]} and {detail[1]}", detail=ends)
        # Zero may be a count of something rare.
        expect = Never("warn") if value else Never("warn", allow_outliers=True, gross_percent=None)
        metric = Invalid(column.term, low=value, high=high)
        guards = OUT_OF_RANGE if value else "constant"
        yield about(column, "constant", Family.VALIDITY, title, metric, expect, guards=guards)


def different_columns(profile: Profile) -> Iterator[Proposal]:
    """Such as origin and destination. In small periods, nothing else tells that text was copied."""
    own = profile.having(Role.IDENTIFIER, Role.CATEGORY, Role.TEXT)
    columns = [c for c in own if c.distinct > 2 and c.values.count() >= FEWEST_VALUES][: tuning.MINED_COLUMNS]
    if len(columns) < 2:
        return
    rows = mining_rows(profile, columns).drop("period").get_columns()
    others: dict[int, list[ColumnProfile]] = {}
    for a, b in combinations(range(len(columns)), 2):
        pair = (a, b) if columns[a].role is Role.TEXT else (b, a)
        if columns[a].column.type is not columns[b].column.type or rows[a].dtype != rows[b].dtype:
            continue
        is_free = columns[pair[0]].role is Role.TEXT and not (
            profile.plan.is_rich or profile.breakdown.entity
        )
        if (is_free or _by_chance(rows[a], rows[b]) >= EQUAL_BY_CHANCE) and not (rows[a] == rows[b]).any():
            others.setdefault(pair[0], []).append(columns[pair[1]])
    for place, found in others.items():
        column, found = columns[place], found[:MOST_OTHERS]
        equal = chained("OR", (sql("{0} = {1}", column.term, other.term) for other in found))
        metric = Matching(sql("{0} AND {1}", column.is_filled, equal))
        title = Title("{0} differs from {others}")
        yield about([column, *found], "differs", Family.CONSISTENCY, title, metric, Never.mined())


def _by_chance(one: pl.Series, other: pl.Series) -> float:
    return float((one == other.shuffle(seed=0)).sum())
