"""Are numbers valid?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import exp, floor, log10

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, Never, Proposal, Scale, Title, Usual
from sodagen.checks.metrics import Invalid, Matching, Percent
from sodagen.checks.summaries import Highest, Lowest, Span
from sodagen.common.rounding import outward, plain_number, readable
from sodagen.profiling.meaning import MEASURE_WORDS, MONEY_WORDS
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.stats import number
from sodagen.rules.common import OUT_OF_RANGE, SMALL_COUNT, about
from sodagen.sql.terms import call, sql
from sodagen.table import Type

VALIDITY = Family.VALIDITY
# By the words of a name. The first that fits decides.
CALENDAR_ENDS = {
    **{"weekday": (0, 7), "dow": (0, 7), "day week": (0, 7), "doy": (1, 366), "day year": (1, 366)},
    **{"day": (1, 31), "week": (0, 53), "month": (1, 12), "quarter": (1, 4), "year": (1900, 2100)},
}
EXACT_DIGITS = 16  # Soda reads a limit as a float
SPREAD_ROWS = 5  # in a period. With fewer, it has no spread
SIGNED = 0.05  # of the values have each sign, in a ledger
REFUNDS = 0.3  # of the values, up to which negative ones are exceptions
ON_THE_CALENDAR = 0.9  # of the rows have their period's own week or month
STRAY_NEGATIVES = 0.002  # of the values. So few are errors, and not the column's nature
STRAY_DECIMALS = 0.001  # of the values may have more places
MOSTLY_WHOLE = 0.6  # of the values. With more, rounding would not show
TARIFF_VALUES = 10  # fewer different amounts are a tariff
WIDEST_MOVE = 4  # times. With more room, a figure that is a hundred times larger could pass
FAR_OUT = 1.6  # as a logarithm: an extreme within five times the usual one is no news


def limits(profile: Profile) -> Iterator[Proposal]:
    for column in profile.having(Role.MEASURE):
        if known := column.meaning.limits:
            yield _between(column, "limits", known.low, known.high, Never())
            # In small periods, no monitor tells that the values have moved within those limits.
            if profile.plan.calendar and not (
                profile.plan.is_rich or profile.plan.is_series or profile.plan.thin or column.personal
            ):
                ranges = (one for one in _learned_range(column, profile) if one.topic == "range")
                yield from (replace(one, guards=one.id, optional=True) for one in ranges)
        elif profile.plan.thin or column.distinct == 1 or _is_young(column, profile):
            yield from _sign(column)
            # Nothing else would tell a new table's amounts in another unit.
            if profile.plan.thin and any(column is amount for amount in profile.breakdown.totalled):
                yield from _digits(column)
        elif profile.plan.is_series and not column.personal:
            yield _far_range(column)
        elif column.personal:
            yield from _sign(column)
            yield from _digits(column)
        else:
            yield from _learned_range(column, profile)


def _is_young(column: ColumnProfile, profile: Profile) -> bool:
    plan = profile.plan
    return bool(
        column.since and plan.calendar and column.since > plan.periods[-plan.calendar.grain.spans.established]
    )


def _far_range(column: ColumnProfile) -> Proposal:
    """A figure's monitor follows its level, and so that of a fault that lasts. These ends stay.

    The farther it has moved so far, the more room it gets.
    """
    low, high = column.usual_range.low, column.usual_range.high
    reach, can_be_none = max(abs(low), abs(high)) or column.quantile(1), low < SMALL_COUNT * column.is_whole
    room = exp(FAR_OUT) * (min(high / low, WIDEST_MOVE) if low > 0 else WIDEST_MOVE)
    least = 0 if can_be_none or low <= 0 else outward(low / room, low / room / 2, up=False)
    most = outward(reach * room, reach * room / 2, up=True)
    expect = Never("fail" if column.is_whole else "warn")
    # A count that has never been negative will not be. A temperature may.
    is_signed = low < 0 and (not column.is_whole or column.quantile(0) < 0)
    return _between(column, "range", -most if is_signed else least, most, expect)


def _digits(column: ColumnProfile) -> Iterator[Proposal]:
    """In place of a range, whose ends would give values away or are not known yet."""
    sizes = column.values.abs().set(column.values == 0, None)
    smallest, largest = (column.layout.vote(sizes, end) for end in (pl.Series.min, pl.Series.max))
    if column.wanders or not largest:
        return
    room = exp(FAR_OUT)
    fewest, most = (floor(log10(size)) + 1 for size in (smallest / room, max(1, largest * room)))
    digits = sql("LN(ABS(NULLIF({0}, 0))) / LN(10)", call("float", column.term))
    title = Title("{0} has at most {detail} digits before the decimal point", detail=str(most))
    outside = sql("{0} >= {1}", digits, most)
    # Small numbers may come as near to zero as they like.
    if fewest > 1 and smallest * room**2 > largest:
        ends = (str(fewest), str(most))
        title = Title("{0} has {detail[0]} to {detail[1]} digits before the decimal point", detail=ends)
        outside = sql("{0} NOT BETWEEN {1} AND {2}", digits, fewest - 1, most)
    yield about(column, "digits", VALIDITY, title, Matching(outside), Never("warn", strict=True))


def _learned_range(column: ColumnProfile, profile: Profile) -> Iterator[Proposal]:
    """A fixed end where the values have one. Else the extreme is watched, which weighs how far out it is."""
    found, ends = column.usual_range, (None, None) if column.wanders else column.usual_range.fixed_ends
    if ends not in ((None, None), (0, None)):
        covers = [side for side, end in zip(("lowest", "highest"), ends, strict=True) if end is not None]
        seen = (readable(number(end)) for end in (column.values.min(), column.values.max()))
        what = "so far {} to {}".format(*seen)
        yield replace(_between(column, "range", *ends, Never("warn", strict=True), covers), what=what)
    if found.low >= 0:
        # A temperature may yet fall below zero, which is no reason to stop a pipeline.
        is_firm = column.is_whole or not column.wanders or column.column.words & MEASURE_WORDS
        yield from _sign(column, Never() if is_firm else Never.mined(tuning.VIOLATION_PERCENT))
    term, cap = column.term, column.far_cap
    if column.wanders:
        if profile.plan.rows_per_period >= SPREAD_ROWS:
            title = Title("No value of {0} is far from the others")
            expect = Usual(Scale.SIZE, FAR_OUT, low=None, of=term, follows=True, sharp=True, is_extreme=True)
            yield about(
                column, "span", VALIDITY, title, Span(term, None, cap), expect, what=" from lowest to highest"
            )
        return
    reach = max(abs(found.low), abs(found.high))
    if column.quantile(0.75) > 0 and found.low >= 0:
        expect = Usual(Scale.SIZE, FAR_OUT, low=None, of=term, sharp=True, is_extreme=True)
    else:
        expect = Usual(Scale.PLAIN, reach, low=None, of=term, sharp=True)
    title = Title("No value of {0} is far higher than usual")
    yield about(column, "highest", VALIDITY, title, Highest(term, None, cap), expect, what=" at the highest")
    if column.layout.share(column.values < 0) > STRAY_NEGATIVES:
        title = Title("No value of {0} is far lower than usual")
        expect = Usual(Scale.PLAIN, reach / 2, high=None, of=term, sharp=True)
        yield about(column, "lowest", VALIDITY, title, Lowest(term), expect, what=" at the lowest")


def negatives(profile: Profile) -> Iterator[Proposal]:
    for column in profile.having(Role.MEASURE):
        shares = [number((part < 0).mean()) for part in column.layout.split(column.values)]
        # Where many are negative as a rule, as in a ledger, their signs can be lost too.
        is_signed = (
            min(shares) > SIGNED and max(shares) - min(shares) < tuning.STEADY_SHARE and not column.wanders
        )
        if min(shares) > 0 and max(shares) < (1 - SIGNED if is_signed else REFUNDS):
            title = Title("Share of negative {0} is as usual")
            negative = Percent(Matching(sql("{0} < 0", column.term)), column.term)
            expect = Usual(Scale.SHARE, *tuning.NEGATIVES, low=0 if is_signed else None, of=column.term)
            yield about(column, "negatives", VALIDITY, title, negative, expect, optional=not is_signed)


def _between(
    column: ColumnProfile,
    topic: str,
    low: float | None,
    high: float | None,
    expect: Never,
    covers: Sequence[str] = (),
) -> Proposal:
    ends = tuple(plain_number(end) for end in (low, high) if end is not None)
    title = Title("{0} is between {detail[0]} and {detail[1]}", detail=ends)
    if high is None:
        title = Title("{0} is at least {detail[0]}", detail=ends) if low else Title("{0} is not negative")
    elif low is None:
        title = Title("{0} is at most {detail[0]}", detail=ends)
    metric = Invalid(column.term, low=low, high=high)
    return about(column, topic, VALIDITY, title, metric, expect, guards=OUT_OF_RANGE, covers=covers)


def _sign(column: ColumnProfile, expect: Never | None = None) -> Iterator[Proposal]:
    if column.layout.share(column.values < 0) <= STRAY_NEGATIVES:
        yield _between(column, "floor", 0, None, expect or Never())


def identifiers(profile: Profile) -> Iterator[Proposal]:
    """They grow by nature, so they get no range but that of their digits."""
    for column in profile.having(Role.IDENTIFIER, Role.CYCLIC):
        if not column.is_number or not profile.plan.calendar:
            continue
        if known := column.meaning.limits:
            yield _between(column, "limits", known.low, known.high, Never())
            continue
        named = (
            ends for words, ends in CALENDAR_ENDS.items() if column.column.words.issuperset(words.split())
        )
        ends = next(
            (
                ends
                for ends in named
                if ends[0] <= column.vote(pl.Series.min) <= column.vote(pl.Series.max) <= ends[1]
            ),
            None,
        )
        if ends and column.role is Role.CYCLIC and _matches_calendar(column, ends):
            yield _between(column, "limits", *ends, Never("warn"))
            continue
        if column.vote(pl.Series.min) < 1:
            yield from (replace(check, optional=True) for check in _sign(column))
        else:
            yield _digits_of_an_id(column)


def _digits_of_an_id(column: ColumnProfile) -> Proposal:
    """A running number gains one digit in time, but not two. A unique one keeps its checks as a key."""
    fewest, most = (len(f"{column.vote(end):.0f}") for end in (pl.Series.min, pl.Series.max))
    fewest, most = max(1, fewest - 1), most + 1
    title, metric = Title("{0} is a positive number"), Invalid(column.term, low=1)
    if not column.meaning.unique and most < EXACT_DIGITS:
        title = Title("{0} has {detail[0]} to {detail[1]} digits", detail=(str(fewest), str(most)))
        metric = Invalid(column.term, low=10 ** (fewest - 1), high=10**most - 1)
    return about(column, "floor", VALIDITY, title, metric, Never("warn"), guards=OUT_OF_RANGE, optional=True)


def _matches_calendar(column: ColumnProfile, ends: tuple[int, int]) -> bool:
    """Week 20 of a campaign may be followed by week 54, which a week of the year is not."""
    step = {53: "week", 12: "month", 4: "quarter", 2100: "year", 366: "ordinal_day", 31: "day"}.get(ends[1])
    return (
        not step
        or column.layout.share((column.values - getattr(column.layout.period.dt, step)()).abs() <= 1)
        > ON_THE_CALENDAR
    )


def decimals(profile: Profile) -> Iterator[Proposal]:
    for column in profile.having(Role.MEASURE):
        is_money = column.meaning.adds_up == "money" or column.column.words & (
            MONEY_WORDS | {"price", "цена"}
        )
        is_main = any(column is amount for amount in profile.breakdown.amounts[:1])
        if (
            not (is_money or is_main or column.meaning.adds_up)
            or column.column.type is Type.INTEGER
            or abs(column.quantile(0.99)) > 1e9
            or column.distinct < TARIFF_VALUES
        ):
            continue
        value = call("float", column.term) if column.column.type is Type.DECIMAL else column.term
        for places in range(5 if is_money else bool(column.meaning.adds_up)):
            scaled = column.values * 10**places
            if column.layout.share((scaled - scaled.round()).abs() > 0.01) <= STRAY_DECIMALS:
                # A decimal type enforces its own places.
                if column.column.type is not Type.DECIMAL:
                    title = Title("{0} has at most {detail} decimal places", detail=str(places))
                    title = title if places else Title("{0} is a whole number")
                    shifted = sql("{0} * {1}", value, 10**places) if places else value
                    metric = Matching(sql("ABS({0} - ROUND({0})) > 0.01", shifted))
                    yield about(column, "decimals", VALIDITY, title, metric, Never("warn"), extra=True)
                break
        if column.layout.share(column.values == column.values.round()) < MOSTLY_WHOLE:
            title = Title("{0} has not been rounded to whole numbers")
            whole = Percent(Matching(sql("{0} = ROUND({0})", value)), column.term)
            expect = Usual(Scale.SHARE, tuning.LEAST_LOSS, low=None, of=column.term)
            yield about(column, "rounded", VALIDITY, title, whole, expect, what=" of the values are whole")
