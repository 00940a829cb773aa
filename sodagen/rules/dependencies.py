"""Columns that another column determines, as a product's code does its name."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, Never, Proposal, Scale, Title, Usual
from sodagen.checks.members import Changed
from sodagen.checks.summaries import Conflicts
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.stats import number
from sodagen.rules.common import DOMINANT, about, holds_as_a_rule, mining_rows
from sodagen.sql.terms import Term, sql

CORRECTED = 0.005  # of the rows may conflict, as names do get corrected about that often
RENAMED = 0.05  # of the keys may have had a second value. With more, a change is no news
NEARLY_A_KEY = 0.8  # of the rows. With more different values, a column determines all others
NEARLY_CONSTANT = 0.9  # of the rows have one value, so that anything determines it
CONFLICTS_BY_CHANCE = 30  # that there would be at least, and that many times the real ones:
FAR_FEWER = 20
TARIFF_VALUES = 10  # fewer different numbers are a scale or a tariff


def determined_columns(profile: Profile) -> Iterator[Proposal]:
    roles = (Role.IDENTIFIER, Role.CATEGORY, Role.TEXT, Role.MEASURE, Role.TIME)
    columns = [
        c
        for c in profile.having(*roles)
        if c.distinct > 1 and c.missing_share < 0.5 and not (c.meaning.unique or c.since)
    ]
    columns = sorted(columns, key=lambda column: roles.index(column.role))[: tuning.MINED_COLUMNS]
    if len(columns) < 2:
        return
    rows = mining_rows(profile, columns)
    # For each dependent column: how many rows a determinant vouches for, and which it is.
    found: dict[int, list[tuple[float, int]]] = {}
    for index, key in enumerate(columns):
        if key.role in roles[:3] or (
            key.role is Role.MEASURE and key.is_whole and key.distinct > 2 * TARIFF_VALUES
        ):
            for dependent, repeats in _determined_by(rows, index, len(columns)):
                # A range of amounts that goes with one class is no look-up.
                if key.role is not Role.MEASURE or columns[dependent].distinct > TARIFF_VALUES:
                    found.setdefault(dependent, []).append((repeats, -index))
    determinants = {
        value: [-negated for _, negated in sorted(keys, reverse=True)] for value, keys in found.items()
    }
    for value, keys in determinants.items():
        twins = [key for key in keys if value in determinants.get(key, ())]
        # A code and its name: the later column is checked against the earlier, which answers for both.
        if twins and min(twins) < value:
            yield _one_to_one(columns[value], columns[min(twins)])
            yield from _lasting(profile, columns[value], columns[min(twins)])
        elif others := [key for key in keys if key not in twins]:
            yield from (
                replace(one, extra=True) for one in _lasting(profile, columns[value], columns[others[0]])
            )
        yield from (_determined(columns[value], columns[key]) for key in keys[:2] if key not in twins)


def _lasting(profile: Profile, value: ColumnProfile, key: ColumnProfile) -> Iterator[Proposal]:
    """When every code gets another code's name, each period still agrees with itself."""
    calendar, keys = profile.plan.calendar, key.distinct
    if not calendar or calendar.own_filter or profile.plan.thin or keys > tuning.MOST_MEMBERS:
        return
    if (
        pl.DataFrame({"key": key.values, "value": value.values}).drop_nulls().n_unique()
        > (1 + RENAMED) * keys
    ):
        return
    title = Title("{0} stays the same for each {detail}", detail=Title("{1}"))
    metric, pair = Changed(key.term, calendar.grain.spans.key_lookback, value.ordered), [value, key]
    if RENAMED * keys < 1:
        yield about(pair, "stays", Family.CONSISTENCY, title, metric, replace(Never.mined(), strict=True))
    else:  # among many, one is renamed now and then
        expect, what = Usual(Scale.PLAIN, RENAMED * keys, low=None), f" values of {key.name} have another"
        yield about(pair, "stays", Family.CONSISTENCY, title, metric, expect, what=what, warns_only=True)


def _determined(value: ColumnProfile, key: ColumnProfile) -> Proposal:
    title = Title("{0} is determined by {1}")
    metric = Conflicts(value.term, key.term, _with_both(key, value))
    return about(
        [value, key],
        "determined",
        Family.CONSISTENCY,
        title,
        metric,
        Never.mined(100 * CORRECTED),
        covers=("padding",),
    )


def _one_to_one(value: ColumnProfile, key: ColumnProfile) -> Proposal:
    title = Title("{0} and {1} match one to one")
    metric = Conflicts(value.term, key.term, _with_both(key, value), both_ways=True)
    covers = ("determined", DOMINANT, "segments", "strangers", "padding")
    return about(
        [value, key],
        "one_to_one",
        Family.CONSISTENCY,
        title,
        metric,
        Never.mined(100 * CORRECTED),
        covers=covers,
    )


def _with_both(key: ColumnProfile, value: ColumnProfile) -> Term | None:
    has_gaps = key.values.null_count() or value.values.null_count()
    return sql("{0} AND {1}", key.is_filled, value.is_filled) if has_gaps else None


def _determined_by(rows: pl.DataFrame, key: int, width: int) -> Iterator[tuple[int, float]]:
    others = [str(index) for index in range(width) if index != key]
    rows = rows.drop_nulls(str(key))
    if rows.select("period", str(key)).n_unique() > NEARLY_A_KEY * len(rows):
        return  # it hardly repeats within a period, so there would be nothing to compare
    groups = rows.group_by("period", str(key)).agg(pl.len(), pl.col(others).drop_nulls().n_unique())
    periods = groups.group_by("period").agg((pl.col(others).clip(1) - 1).sum()).sort("period")
    repeated = groups.filter(pl.col("len") > 1)["len"].cast(pl.Float64)
    compared = rows.group_by("period").agg(pl.col(others).count()).sort("period")
    for other in others:
        if holds_as_a_rule(periods[other], compared[other], CORRECTED) and _holds_across_periods(
            rows, str(key), other
        ):
            # Were the columns unrelated, this many groups would hold a second value.
            top = number(
                rows[other].drop_nulls().alias("value").value_counts(normalize=True)["proportion"].max()
            )
            filled = rows[other].count() / len(rows)
            by_chance = number((1 - top ** (repeated * filled - 1).clip(0)).sum())
            if top < NEARLY_CONSTANT and by_chance >= max(
                CONFLICTS_BY_CHANCE, FAR_FEWER * number(periods[other].median()) * len(periods)
            ):
                yield int(other), len(rows) - len(groups)


def _holds_across_periods(rows: pl.DataFrame, key: str, other: str) -> bool:
    """A team has one score on the day it plays, but that is no property of the team."""
    pairs = rows.select("period", key, other).drop_nulls().unique()
    counts = (
        pairs.group_by(key, other).len().group_by(key).agg(all=pl.col("len").sum(), usual=pl.col("len").max())
    )
    return number((counts["all"] - counts["usual"]).sum()) <= tuning.BROKEN_PERIODS * number(
        (counts["all"] - 1).sum()
    )
