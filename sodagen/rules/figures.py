"""With one row a period, as in a report of key figures, each number is judged by its own last values."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, NoEvent, Proposal, Scale, Title, Usual
from sodagen.checks.comparisons import Falls
from sodagen.checks.summaries import Mean
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.stats import number
from sodagen.rules.common import SMALL_COUNT, about

# The narrowest margin, as a logarithm. A calm season has not shown how far a figure moves in a busy one, so
# it is at least the first, plus the second times its larger steps, but no more than the third.
LEAST_MARGIN = (0.1, 5, 0.4)
CALM_STEPS = 10  # times its largest steps take the first's place, for a level that hardly moves
SIGNED_STEPS = 4  # times its larger steps, for a figure that can cross zero
TICKING = 0.8  # of its steps are 0 or 1, in a row number or a part of the date
RISES_SHOWN = 10  # steps up, and none down, make a running total


def figures(profile: Profile) -> Iterator[Proposal]:
    """Whatever a column is called. Only a counter that ticks along is left to the rules for its role."""
    for column in profile.checked if profile.plan.is_series else ():
        is_flag = column.distinct == 2 and column.role is not Role.MEASURE
        if not column.is_number or column.distinct < 2 or is_flag:
            continue
        steps = column.values.drop_nulls().cast(pl.Float64).diff().drop_nulls()
        if column.role is not Role.MEASURE and number(steps.is_in([0.0, 1.0]).mean()) >= TICKING:
            continue
        if column.quantile(0) > 0 and not (steps < 0).any() and (steps > 0).sum() >= RISES_SHOWN:
            title, metric = Title("{0} never falls"), Falls(column.term, _longest_pause(profile))
            yield about(column, "rises", Family.VALIDITY, title, metric, NoEvent("warn"))
        title, level = Title("{0} is near its recent values"), Mean(column.term, None, column.far_cap)
        yield about(column, "mean", Family.DISTRIBUTION, title, level, _band(column, steps))


def _longest_pause(profile: Profile) -> int:
    return min(tuning.LONGEST_PAUSE, max(profile.plan.pauses, default=0))


def _band(column: ColumnProfile, steps: pl.Series) -> Usual:
    expect = Usual(
        Scale.SIZE, 0, tuning.MEAN[1], low=0, of=column.term, follows=True, sharp=True, is_figure=True
    )
    # A level that can cross zero, as a temperature's does, has no ratios.
    if number(column.values.quantile(0.02)) < 0:
        least = SIGNED_STEPS * number(steps.abs().quantile(0.75))
        return replace(expect, scale=Scale.PLAIN, least=least, most=inf, low=-inf)
    middle = column.quantile(0.5)
    is_small = not column.quantile(0.05) or (column.is_whole and column.quantile(0.05) < SMALL_COUNT)
    pad = max(tuning.COUNT_PAD * column.is_whole, (middle or column.quantile(1)) / 10) if is_small else 0
    moves = (column.values.drop_nulls() + pad).log().diff().abs().fill_nan(None)
    floor, factor, ceiling = LEAST_MARGIN
    step = number(moves.quantile(0.9))
    floor = min(floor, CALM_STEPS * number(moves.quantile(0.99))) if step else floor
    return replace(expect, least=min(ceiling, floor + factor * step), pad=pad)
