"""Do the values, taken together, look as they usually do?"""

from collections.abc import Iterator

import polars as pl

from sodagen.checks.check import Family, Proposal, Scale, Title, Usual
from sodagen.checks.metrics import HasValue, Percent, Value
from sodagen.checks.summaries import DistinctCount, Mean, MostFrequent, Psi, Spread, Total
from sodagen.profiling.meaning import MONEY_WORDS
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.rules.common import DOMINANT, about
from sodagen.table import Type

DISTRIBUTION = Family.DISTRIBUTION
PSI_BINS = 5
# Counting each value takes memory in the engine, in proportion to a period's rows.
MOST_COUNTED_ROWS = 5_000_000


def _measures(profile: Profile) -> Iterator[ColumnProfile]:
    return (column for column in profile.having(Role.MEASURE) if not column.personal and column.distinct > 1)


def _caps(column: ColumnProfile) -> tuple[tuple[float | None, float | None], str]:
    """The limits that an aggregate needs against outliers or NaN, and what the evidence says of them."""
    found = column.usual_range
    tails = found.caps != (found.low, found.high)
    caps = found.needed_caps if tails or column.column.type is not Type.INTEGER else (None, None)
    return caps, ", with outliers capped" if tails else ""


def levels(profile: Profile) -> Iterator[Proposal]:
    for column in _measures(profile):
        found = column.usual_range
        caps, what = _caps(column)
        spread = (column.quantile(0.95) - column.quantile(0.05)) or column.vote(pl.Series.std)
        # A level that can cross zero, as a temperature's does, has no ratios.
        if found.low < 0 and (column.quantile(0.25) <= 0 or not found.open_above):
            expect = Usual(Scale.PLAIN, spread / 20, most=3 * spread, of=column.term, follows=True)
        elif column.quantile(0.75) > 0:
            # Air pressure moves by a percent or two, and prices by a half.
            least = (
                min(0.08, spread / column.vote(pl.Series.mean) / 10)
                if column.vote(pl.Series.mean) > 0
                else 0.08
            )
            expect = Usual(Scale.SIZE, least, most=4, low=0, of=column.term, follows=True)
        else:
            continue  # mostly zeros, whose share says more
        title = Title("Average {0} is as usual")
        yield about(column, "mean", DISTRIBUTION, title, Mean(column.term, *caps), expect, what=what)


def _share_of(column: ColumnProfile, value: Value) -> Percent:
    return Percent(HasValue(column.term, (value,)), column.term)


def category_shares(profile: Profile) -> Iterator[Proposal]:
    for column in profile.having(Role.CATEGORY):
        usual = sorted(column.usual_values, key=lambda tally: -tally.share)
        if len(usual) < 2 or column.personal or any(len(str(tally.value)) > 200 for tally in usual):
            continue
        if len(usual) == 2 or usual[0].share > 0.85:
            value = (
                max(usual[0].value, usual[1].value)
                if len(usual) == 2 and not column.is_text
                else usual[0].value
            )
            title = Title("Share of rows where {0} is {detail} is as usual", detail=_spelt(value))
            expect = Usual(Scale.SHARE, 0.04, of=column.term, follows=True)
            yield about(
                column, "share", DISTRIBUTION, title, _share_of(column, value), expect, guards=DOMINANT
            )
        elif usual[0].share >= 0.15 and profile.plan.rows_per_period >= 20:
            title = Title("Mix of {0} is as usual")
            expect = Usual(Scale.ROOT, 0.15, most=1.6, low=None, of=column.term)
            what = " as a population stability index (PSI) against the shares below"
            yield about(column, "mix", DISTRIBUTION, title, _psi(column), expect, guards=DOMINANT, what=what)


def _spelt(value: Value) -> str:
    return (
        str(value).lower()
        if isinstance(value, bool)
        else f"“{value[:40]}”"
        if isinstance(value, str)
        else f"{value:g}"
    )


def _psi(column: ColumnProfile) -> Psi:
    large = [t for t in sorted(column.usual_values, key=lambda t: -t.share)[:PSI_BINS] if t.share >= 0.05]
    shares = tuple((tally.value, round(tally.share, 2)) for tally in large)
    rest = round(1 - sum(share for _, share in shares), 2)
    return Psi(column.term, shares, rest if rest >= 0.02 else 0)


def dominant_values(profile: Profile) -> Iterator[Proposal]:
    """A default, a placeholder or a stuck sensor shows as one value that takes over."""
    for column in profile.having(Role.MEASURE, Role.IDENTIFIER, Role.TEXT, Role.CATEGORY, Role.TIME):
        if column.distinct < 2 or column is profile.clock:
            continue
        zeros = column.layout.share(column.values == 0) if column.role is Role.MEASURE else 0
        if zeros >= 0.2 and (not column.tallies or column.tallies[0].value == 0):
            title = Title("Share of zeros in {0} is as usual")
            expect = Usual(Scale.SHARE, 0.04, of=column.term, follows=True)
            yield about(column, "zeros", DISTRIBUTION, title, _share_of(column, 0), expect, guards=DOMINANT)
        elif profile.plan.rows_per_period <= MOST_COUNTED_ROWS:
            title = Title("No single value takes over {0}")
            metric = Percent(MostFrequent(column.term), column.term)
            expect = Usual(Scale.SHARE, 0.06, low=None, of=column.term)
            what = " of rows have the most frequent value"
            yield about(column, "top_value", DISTRIBUTION, title, metric, expect, guards=DOMINANT, what=what)


def extras(profile: Profile) -> Iterator[Proposal]:
    if not profile.plan.calendar:
        return
    for column in [c for c in _measures(profile) if c.column.words & MONEY_WORDS and c.quantile(0.25) > 0][
        :1
    ]:
        title = Title("Total {0} is as usual")
        caps, what = _caps(column)
        expect = Usual(Scale.SIZE, 0.1, most=1.5, low=0, of=column.term, follows=True)
        yield about(
            column, "sum", DISTRIBUTION, title, Total(column.term, *caps), expect, extra=True, what=what
        )
    for column in profile.having(Role.IDENTIFIER, Role.TEXT):
        if not column.meaning.unique:
            title = Title("Number of different values of {0} is as usual")
            distinct = DistinctCount(column.term)
            expect = Usual(Scale.SIZE, 0.08, most=0.3, low=1, of=column.term)
            yield about(column, "distinct", DISTRIBUTION, title, distinct, expect, extra=True)
    for column in _measures(profile):
        if column.distinct > 20:
            title = Title("Spread of {0} is as usual")
            spread = Spread(column.term, *_caps(column)[0])
            expect = Usual(Scale.SIZE, 0.15, most=0.4, low=0, of=column.term)
            yield about(
                column,
                "spread",
                DISTRIBUTION,
                title,
                spread,
                expect,
                extra=True,
                what=" as a standard deviation",
            )
