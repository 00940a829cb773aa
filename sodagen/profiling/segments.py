"""The columns by which an owner would break a table down, and the amounts that matter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from math import log
from typing import Self

import polars as pl

from sodagen import tuning
from sodagen.errors import InputError
from sodagen.profiling.meaning import MEASURE_WORDS, MONEY_WORDS, NUMBERED_THINGS
from sodagen.profiling.profile import Breakdown, ColumnProfile, Profile, Role, Segment
from sodagen.profiling.stats import number
from sodagen.settings.loading import columns_meant
from sodagen.settings.model import Settings
from sodagen.table import Type, vocabulary

SEGMENT_WORDS = NUMBERED_THINGS | vocabulary(
    "source currency market province county borough location warehouse vendor supplier carrier merchant "
    "tenant org organization platform device sensor division brand источник валюта филиал отдел"
)
METRIC_WORDS = vocabulary("metric indicator variable parameter measure kpi показатель метрика")
COUNT_WORDS = vocabulary("count cnt qty quantity num units volume sum количество")
LEVEL_WORDS = vocabulary("price rate ratio avg average mean percent pct unit цена")
REPEATED_ENTITIES = 0.005  # of the rows may be an entity's second in its period, by a fault
SAME_AMOUNT = 0.8  # of the rows, in which two amounts are equal that say the same
REGULAR = 0.8  # of the periods have rows of a regular member: all but a weekend
UNDETERMINED = 0.02  # of the rows may have another value than their key's usual one
COVERING = 0.9  # of the rows are from regular members, for a segment to stand in for a coarser one
MAIN_MEMBERS = 4  # regular ones, where the name says nothing
REGULAR_SHARE = 0.6  # of the rows are from regular members, in a segment
FEWEST_AMOUNTS = 5  # different values. No more make a scale


def with_breakdown(profile: Profile, settings: Settings) -> Profile:
    segment_by, measures = (
        [column.name for column in columns_meant(profile.plan.scope.table, names, settings)]
        for names in (settings.segment_by, settings.measures)
    )
    for column in profile.named(measures):
        if not column.is_number and column.role is not Role.EMPTY:
            raise InputError(f"`measures` names {column.name}, which holds no numbers. Take it out.")
    for column in profile.named(segment_by):
        if column.distinct > tuning.MOST_MEMBERS:
            raise InputError(
                f"`segment_by` names {column.name}, which has over {tuning.MOST_MEMBERS:,} values. "
                "Name a column with fewer."
            )
    advised = profile.advised and with_breakdown(profile.advised, settings)
    return replace(profile, breakdown=_breakdown(profile, segment_by, measures), advised=advised)


def _breakdown(profile: Profile, segment_by: list[str], measures: list[str]) -> Breakdown:
    """Given names take the place of those that would be found."""
    plan, amounts = profile.plan, tuple(profile.named(measures) or _main_amounts(profile))
    # With many zeros, a count has no level by segment, but it has a total.
    counts = (
        ()
        if measures
        else (c for c in profile.having(Role.MEASURE) if c.meaning.adds_up and c.quantile(0.75) > 0)
    )
    adding = {column.name: column for column in (*amounts, *counts) if measures or _adds_up(column)}
    totalled = tuple(adding.values())[: len(measures) or tuning.MAIN_AMOUNTS]
    if not plan.calendar or plan.calendar.own_filter or plan.thin or not plan.windows:
        return Breakdown(amounts=amounts, totalled=totalled)
    columns = profile.named(segment_by) or _possible_segments(profile)
    measured = [_measured(profile, (column,)) for column in columns]
    found = (
        measured
        if segment_by
        else sorted((one for one in measured if one.is_steady), key=lambda one: -one.rank)
    )
    entity = next(
        (Segment(one.columns) for one in chain(found, _pairs(profile, measured)) if one.is_entity), None
    )
    if not entity and plan.entity and (own := profile.named([plan.entity.name])):
        entity = Segment(tuple(own))
    if not segment_by:
        found = found[: 2 * tuning.MOST_SEGMENTS]
        found = [one for n, one in enumerate(found) if not any(map(one.is_twin_of, found[:n]))][
            : tuning.MOST_SEGMENTS
        ]
    segments = tuple(one.as_segment(() if segment_by else found, amounts) for one in found)
    main = [segment for one, segment in zip(found, segments, strict=True) if segment_by or one.is_main]
    # A number with no telling name that goes with the store is the store's code.
    codes = {name for segment in segments for name in segment.fixed} - set(measures)
    amounts = tuple(
        column for column in amounts if column.name not in codes or column.column.words & MEASURE_WORDS
    )
    return Breakdown(
        segments, tuple(main if segment_by else main[: tuning.MAIN_SEGMENTS]), entity, amounts, totalled
    )


def _possible_amounts(profile: Profile) -> list[ColumnProfile]:
    """The most telling first."""

    def rank(column: ColumnProfile) -> float:
        words = column.column.words
        named = 3 * bool(words & MONEY_WORDS) + 2 * bool(words & COUNT_WORDS) + bool(words & MEASURE_WORDS)
        return max(named, {"money": 4, "count": 3, None: 0}[column.meaning.adds_up])

    amounts = (
        c
        for c in profile.having(Role.MEASURE)
        if not (c.meaning.limits or c.column.stored.type is Type.TIME) and c.distinct > FEWEST_AMOUNTS
    )
    ranked = sorted(amounts, key=lambda column: -rank(column) - column.distinct / (column.distinct + 50))
    return [column for column in ranked[: 10 * tuning.MAIN_AMOUNTS] if column.quantile(0.25) > 0]


def _main_amounts(profile: Profile) -> list[ColumnProfile]:
    main: list[ColumnProfile] = []
    for column in _possible_amounts(profile):
        is_new = all(column.layout.share(column.values == other.values) < SAME_AMOUNT for other in main)
        if len(main) < tuning.MAIN_AMOUNTS and is_new:
            main.append(column)
    return main


def _adds_up(column: ColumnProfile) -> bool:
    words = column.column.words
    return bool(column.meaning.adds_up or words & (MONEY_WORDS | COUNT_WORDS)) and not words & LEVEL_WORDS


def _possible_segments(profile: Profile) -> list[ColumnProfile]:
    columns = (
        column
        for column in profile.having(Role.CATEGORY, Role.IDENTIFIER, Role.TEXT)
        if column.values.dtype != pl.Boolean
        and 1 + column.is_number < column.distinct <= min(tuning.MOST_MEMBERS, column.values.count() / 3)
        and column.missing_share < 0.5
    )
    return sorted(columns, key=lambda column: -_named(column))[: tuning.MINED_COLUMNS]


def _named(column: ColumnProfile) -> int:
    words = column.column.words
    return 4 if words & METRIC_WORDS else 2 * bool(words & SEGMENT_WORDS)


@dataclass(frozen=True)
class _Measured:
    columns: tuple[ColumnProfile, ...]
    values: pl.Series
    regulars: int  # members that nearly every period has
    regular_share: float  # of the rows, which they have
    is_entity: bool
    frequent: int  # members that half of the periods have

    @property
    def is_steady(self) -> bool:
        """Of two values, the share of one says it all."""
        several = self.columns[0].distinct > 2 or _named(self.columns[0]) > 0
        # To the model, any party is a source. Few clients come in every period.
        is_named = self.columns[0].column.words & (METRIC_WORDS | SEGMENT_WORDS)
        return (
            several
            # A home market may have most rows, and the others none in some periods.
            and (self.regulars >= 2 or (bool(is_named) and self.frequent >= 2))
            and self.regular_share >= (tuning.NAMED_REGULAR_SHARE if is_named else REGULAR_SHARE)
        )

    @property
    def is_main(self) -> bool:
        return self.regular_share >= REGULAR_SHARE and (
            self.regulars >= MAIN_MEMBERS or _named(self.columns[0]) > 0
        )

    @property
    def rank(self) -> float:
        size = min(4, log(max(1, self.regulars))) * self.regular_share
        return 10 * self.is_entity + _named(self.columns[0]) + size

    def is_twin_of(self, other: Self) -> bool:
        """As a store's name is of its code."""
        alike = self.regulars <= 1.1 * other.regulars <= 1.25 * self.regulars
        return alike and _determines(other.values, self.values) and _determines(self.values, other.values)

    def as_segment(self, others: Sequence[Self], amounts: Sequence[ColumnProfile]) -> Segment:
        fewer = (one for one in others if one.regulars < self.regulars and self.regular_share >= COVERING)
        coarser = (one.columns[0].name for one in fewer if _determines(self.values, one.values))
        fixed = (amount.name for amount in amounts if _determines(self.values, amount.values))
        return Segment(self.columns, tuple(coarser), tuple(fixed))


def _measured(profile: Profile, columns: tuple[ColumnProfile, ...]) -> _Measured:
    values = pl.DataFrame({str(n): column.values for n, column in enumerate(columns)})
    rows = pl.DataFrame({"period": profile.layout.period, "member": values.hash_rows()})
    cells = rows.filter(columns[0].values.is_not_null()).group_by("period", "member").len()
    # A weekend with a few rows does not have all members.
    sizes = pl.col("len").sum().over("period")
    cells = cells.filter(sizes >= sizes.median() / 3)
    members = cells.group_by("member").agg(periods=pl.len(), rows=pl.col("len").sum())
    regular = members.filter(pl.col("periods") >= REGULAR * cells["period"].n_unique())
    frequent = int((members["periods"] >= cells["period"].n_unique() / 2).sum())
    share = number(regular["rows"].sum()) / max(1, number(members["rows"].sum()))
    # In a sample, every small member has one row at most.
    once = (
        profile.layout.calm_share(~rows.select(pl.struct(pl.all()).is_first_distinct()).to_series())
        < REPEATED_ENTITIES
    )
    is_entity = (
        once and share >= 0.5 and len(members) <= tuning.MOST_MEMBERS and profile.plan.sample_rate == 1
    )
    return _Measured(columns, rows["member"], len(regular), share, is_entity, frequent)


def _pairs(profile: Profile, measured: list[_Measured]) -> Iterator[_Measured]:
    """An entity may be a store and a product."""
    steady = sorted((one for one in measured if one.regular_share >= 0.5), key=lambda one: -one.regulars)[:6]
    for pair in combinations((one.columns[0] for one in steady), 2):
        if pair[0].distinct * pair[1].distinct >= profile.plan.rows_per_period:
            yield _measured(profile, pair)


def _determines(key: pl.Series, values: pl.Series) -> bool:
    rows = pl.DataFrame({"key": key, "value": values}).gather_every(1 + len(key) // tuning.MINED_ROWS)
    usual = rows.group_by("key", "value").len().group_by("key").agg(pl.col("len").max())
    return number(usual["len"].sum()) >= (1 - UNDETERMINED) * len(rows)
