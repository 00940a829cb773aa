"""Columns that are stuck on one value, or have lost all. One check covers many of them.

A column is judged from the size of period at which that could not be chance.
"""

from collections.abc import Iterator
from math import ceil, log, sqrt

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, NoEvent, Proposal, Title
from sodagen.checks.summaries import Emptied, Stuck
from sodagen.checks.traits import STUCK
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.stats import number
from sodagen.rules.common import MOST_TOGETHER, threat_to

BY_CHANCE = 0.0002  # that a period's rows are all alike
CLUSTERED = 1.5  # times the largest period in which they were, or nearly, as rows come in batches
NEARLY_ALIKE = 2  # rows differ from all others, and at most one in eight
ODD_PERIOD = 16  # times smaller than usual. A history may not have shown what such a period is like
SMALL_BELOW = 20  # rows, with which no share of gaps has a close limit
LOOKED_THROUGH = 1000  # rows, in which a person would see a stuck column


def stuck(profile: Profile) -> Iterator[Proposal]:
    plan = profile.plan
    columns = [
        column
        for column in profile.having(Role.MEASURE, Role.IDENTIFIER, Role.TEXT, Role.CATEGORY, Role.TIME)
        if column.distinct > 1 and column.values.dtype != pl.Boolean and not column.since
    ]
    varied = [
        pair for pair in zip(columns, _fewest_to_vary(profile, columns), strict=True) if pair[1] is not None
    ]
    if not plan.calendar and (len(varied) <= tuning.LIST_COLUMNS or plan.rows_per_period < LOOKED_THROUGH):
        return  # a person sees that in a small list
    for first in range(0, len(varied), MOST_TOGETHER):
        own, fewest = zip(*varied[first : first + MOST_TOGETHER], strict=True)
        topic = f"stuck_{first // MOST_TOGETHER + 1}".removesuffix("_1")
        metric = Stuck(tuple(column.term for column in own), fewest if any(fewest) else ())
        covers = tuple(threat_to(column, STUCK) for column in own)
        title = Title("No column is stuck on one value")
        yield Proposal.of(topic, (), Family.DISTRIBUTION, title, metric, NoEvent("fail"), covers=covers)


def _fewest_to_vary(profile: Profile, columns: list[ColumnProfile]) -> Iterator[int | None]:
    """0 where every period has had enough values, and None where a usual one has too few."""
    rows = pl.DataFrame(
        {"period": profile.layout.period, **{str(n): c.values for n, c in enumerate(columns)}}
    )
    values = pl.exclude("period")
    counts = rows.group_by("period", maintain_order=True).agg(values.count())
    others = rows.group_by("period", maintain_order=True).agg(
        pl.min_horizontal((one != one.min()).sum(), (one != one.max()).sum())
        for one in map(pl.col, rows.columns[1:])
    )
    rate, smallest = profile.plan.sample_rate, min(filter(None, profile.plan.counts), default=0)
    for column, count, apart in zip(columns, counts[:, 1:], others[:, 1:], strict=True):
        alike = count.filter((apart <= NEARLY_ALIKE) & (8 * apart <= count))
        top = _top_share(column)
        usual = number(count.median()) / rate
        fewest = max(_beyond_chance(top) + 1, _beyond(alike, rate), ceil(usual / ODD_PERIOD))
        has_small = min(smallest, number(count.filter(count > 0).min()) / rate) < fewest
        # A date that is filled in later has one value at first, in any number of rows.
        comes_at_once = column.role is Role.TIME and number(alike.max()) > _beyond_chance(top)
        yield None if fewest > usual or comes_at_once else fewest if has_small else 0


def _top_share(column: ColumnProfile) -> float:
    """Of one value in a period. A due date, say, has a high one in each period and a low one in all."""
    overall = max(1 / column.distinct, column.tallies[0].share if column.tallies else 0)
    alike = number((column.values == column.values.shift()).mean())
    return sqrt(alike) if alike > overall else overall


def emptied(profile: Profile) -> Iterator[Proposal]:
    """A small period is not judged by its share of gaps, but a few rows tell that all values are gone."""
    sizes = sorted(rows for rows in profile.plan.counts if rows and profile.plan.calendar)
    found = {}
    for column in (c for c in profile.checked if 0 < c.missing_share < 1 and not c.since and sizes):
        periods = pl.DataFrame({"period": column.layout.period, "value": column.values}).group_by("period")
        empty = periods.agg(pl.len(), pl.col("value").count()).filter(value=0)["len"]
        fewest = max(_beyond_chance(column.missing_share), _beyond(empty, profile.plan.sample_rate))
        if max(fewest, sizes[0]) < max(SMALL_BELOW, sizes[len(sizes) // 2] / 3) and fewest <= sizes[-1]:
            found[column.term] = fewest
    if found:
        metric = Emptied(tuple(found)[:MOST_TOGETHER], tuple(found.values())[:MOST_TOGETHER])
        title = Title("No column has lost all its values")
        yield Proposal.of("emptied", (), Family.COMPLETENESS, title, metric, NoEvent("fail"))


def _beyond_chance(share: float) -> int:
    """How many rows would not all be of a kind that has this share."""
    return ceil(log(BY_CHANCE) / log(min(share, 1 - BY_CHANCE)))


def _beyond(sizes: pl.Series, sample_rate: float) -> int:
    return ceil(CLUSTERED * number(sizes.max()) / sample_rate) + 1
