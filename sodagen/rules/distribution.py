"""Do the values, taken together, look as they usually do?"""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

import polars as pl

from sodagen import tuning
from sodagen.checks.base import Value
from sodagen.checks.check import Family, Proposal, Scale, Title, Usual
from sodagen.checks.metrics import HasValue, Percent
from sodagen.checks.summaries import Mean, MostFrequent, Total, Typical
from sodagen.profiling.meaning import is_a_quantity
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.rules.common import DOMINANT, about, spelt
from sodagen.sql.terms import sql
from sodagen.table import Type

DISTRIBUTION = Family.DISTRIBUTION
# Counting each value takes memory in the engine, in proportion to a period's rows.
MOST_COUNTED_ROWS = 5_000_000
WHOLE_TABLE_ROWS = 100  # from which a whole table's average is steady
LEAST_MEAN_MARGIN = 0.1  # of a column's spread: its mean moves by less without a cause


def _measures(profile: Profile) -> Iterator[ColumnProfile]:
    """A name may say that a number is an id, but takes no monitor from one that behaves like a quantity."""
    own = (c for c in profile.having(Role.MEASURE, Role.IDENTIFIER) if c.distinct > 1)
    return (
        column
        for column in own
        if column.role is Role.MEASURE or (not column.personal and is_a_quantity(column))
    )


def _caps(column: ColumnProfile) -> tuple[tuple[float | None, float | None], str]:
    """The limits that an aggregate needs against outliers or NaN, and what the evidence says of them."""
    found = column.usual_range
    if column.wanders:
        return (None, column.far_cap), ""
    tails = found.caps != (found.low, found.high)
    caps = found.needed_caps if tails or column.column.type is not Type.INTEGER else (None, None)
    return caps, ", outliers capped" if tails else ""


def levels(profile: Profile) -> Iterator[Proposal]:
    # Of a whole table, only an amount that adds up over many rows is worth watching.
    large = profile.breakdown.totalled if profile.plan.rows_per_period >= WHOLE_TABLE_ROWS else ()
    main = {column.name for column in (profile.breakdown.amounts if profile.plan.calendar else large)}
    for column in () if profile.plan.is_series else _measures(profile):
        found = column.usual_range
        caps, what = _caps(column)
        spread = (column.quantile(0.95) - column.quantile(0.05)) or column.vote(pl.Series.std)
        # A level that can cross zero, as a temperature's does, has no ratios.
        if found.low < 0 and column.wanders and any(found.long_tails):
            continue  # its swings grow with its level, so neither ratios nor differences stay as they are
        if found.low < 0 and (column.quantile(0.25) <= 0 or column.wanders or not found.open_above):
            least, most = tuning.SIGNED_MEAN
            expect = Usual(Scale.PLAIN, least * spread, most * spread, of=column.term, follows=True)
        elif column.quantile(0.75) > 0:
            # Air pressure moves by a percent or two, and prices by a half.
            least, most = tuning.MEAN
            if (mean := column.vote(pl.Series.mean)) > 0:
                least = min(least, LEAST_MEAN_MARGIN * spread / mean)
            expect = Usual(Scale.SIZE, least, most, low=0, of=column.term, follows=True)
        else:
            continue  # mostly zeros, whose share says more
        title = Title("Average {0} is as usual")
        expect = replace(expect, sharp=column.name in main)
        yield about(column, "mean", DISTRIBUTION, title, Mean(column.term, *caps), expect, what=what)


def typical_sizes(profile: Profile) -> Iterator[Proposal]:
    """Where an average swings too widely, as with a long tail or few rows, this tells another unit."""
    for column in _measures(profile) if profile.plan.calendar and not profile.plan.is_series else ():
        sizes = sql("NULLIF({0}, 0)", column.term)
        expect = Usual(Scale.SIZE, *tuning.TYPICAL, low=0, of=sizes, follows=column.wanders, sharp=True)
        title, metric = Title("Typical size of {0} is as usual"), Typical(column.term, None, column.far_cap)
        yield about(column, "typical", DISTRIBUTION, title, metric, expect, optional=True)


def _share_of(column: ColumnProfile, value: Value) -> Percent:
    return Percent(HasValue(column.term, (value,)), column.term)


def category_shares(profile: Profile) -> Iterator[Proposal]:
    """No rule sees one valid value take another's place, as when a flag is inverted."""
    for column in () if profile.plan.is_series else profile.having(Role.CATEGORY):
        usual = sorted(column.usual_values, key=lambda tally: -tally.share)
        if (
            len(usual) < 2
            or column.personal
            or any(len(str(tally.value)) > tuning.LONGEST_LISTED for tally in usual)
        ):
            continue
        value = (
            max(usual[0].value, usual[1].value) if len(usual) == 2 and not column.is_text else usual[0].value
        )
        title = Title("Share of {0} values that are {detail} is as usual", detail=spelt(value))
        expect = Usual(Scale.SHARE, tuning.LEAST_SHARE, of=column.term, follows=True)
        yield about(
            column,
            "share",
            DISTRIBUTION,
            title,
            _share_of(column, value),
            expect,
            guards=DOMINANT,
            optional=len(usual) > 2 or not profile.plan.is_rich,
            extra=len(usual) > 2 and usual[0].share <= tuning.DOMINANT_SHARE,
        )


def dominant_values(profile: Profile) -> Iterator[Proposal]:
    """A default, a placeholder or a stuck sensor shows as one value that takes over."""
    for column in profile.having(Role.MEASURE, Role.IDENTIFIER, Role.TEXT, Role.CATEGORY, Role.TIME):
        if column.distinct < 2 or column is profile.clock or not profile.plan.is_rich:
            continue
        if column.role is Role.MEASURE:
            low = 0 if column.layout.share(column.values == 0) >= tuning.MANY_ZEROS else None
            title = Title("Share of zeros in {0} is as usual")
            expect = Usual(Scale.SHARE, tuning.LEAST_SHARE, low=low, of=column.term, follows=low == 0)
            yield about(column, "zeros", DISTRIBUTION, title, _share_of(column, 0), expect)
        if profile.plan.rows_per_period <= MOST_COUNTED_ROWS:
            title = Title("No single value takes over in {0}")
            metric = Percent(MostFrequent(column.term), column.term)
            # No share of a hidden category is checked, so its most frequent value must not dwindle either.
            is_hidden = column.personal and column.role is Role.CATEGORY
            expect = Usual(Scale.SHARE, tuning.LEAST_TOP_VALUE, low=0 if is_hidden else None, of=column.term)
            what = " of rows have the most frequent value"
            yield about(
                column,
                "top_value",
                DISTRIBUTION,
                title,
                metric,
                expect,
                guards=DOMINANT,
                what=what,
                extra=not column.is_text,
            )


def totals(profile: Profile) -> Iterator[Proposal]:
    for column in profile.breakdown.totalled if profile.plan.calendar and not profile.plan.is_series else ():
        if column.is_number:
            title, (caps, what) = Title("Total {0} is as usual"), _caps(column)
            title = Title("Sum of {0} is as usual") if "total" in column.column.words else title
            expect = Usual(
                Scale.SIZE, *tuning.TOTAL, low=0, of=column.term, follows=True, sharp=True, is_total=True
            )
            if column.quantile(0.25) <= 0 and column.usual_range.low < 0:
                expect = replace(
                    expect, scale=Scale.PLAIN, least=column.vote(pl.Series.std), low=-inf, is_total=False
                )
            yield about(column, "sum", DISTRIBUTION, title, Total(column.term, *caps), expect, what=what)
