"""Are numbers valid?"""

from collections.abc import Iterator
from math import ceil

import polars as pl

from sodagen.checks.check import Family, Never, Proposal, Scale, Title, Usual
from sodagen.checks.metrics import Invalid, Matching, Percent
from sodagen.checks.summaries import AverageLength
from sodagen.common.rounding import plain_number
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.stats import number
from sodagen.rules.common import OUT_OF_RANGE, about
from sodagen.sql.terms import call, sql
from sodagen.table import Type

VALIDITY = Family.VALIDITY


def limits(profile: Profile) -> Iterator[Proposal]:
    for column in profile.having(Role.MEASURE):
        if (known := column.meaning.limits) and not column.personal:
            assert known.low is not None and known.high is not None
            yield _between(column, "limits", known.low, known.high, Never())
        elif column.personal or profile.plan.thin or _is_young(column, profile):
            yield from _sign(column)
        else:
            yield from _learned_range(column)


def _is_young(column: ColumnProfile, profile: Profile) -> bool:
    plan = profile.plan
    return bool(
        column.since and plan.calendar and column.since > plan.periods[-plan.calendar.grain.spans.established]
    )


def _learned_range(column: ColumnProfile) -> Iterator[Proposal]:
    found = column.usual_range
    low = ceil(found.low) if column.is_whole else found.low
    if found.open_above and 0 <= low <= 1 and not found.open_below:
        # The floor is firm and the ceiling is not, so they cannot share a tolerance.
        yield from _sign(column, low)
        title = Title("{0} is at most {detail}", detail=plain_number(found.high))
        expect = Never("warn", allow_outliers=True)
        yield about(column, "ceiling", VALIDITY, title, Invalid(column.term, high=found.high), expect)
        return
    yield _between(
        column, "range", low, found.high, Never("warn", allow_outliers=found.open_below or found.open_above)
    )
    if all(0 < number((part < 0).mean()) < 0.3 for part in column.layout.split(column.values)):
        title = Title("Share of negative {0} is as usual")
        negative = Percent(Matching(sql("{0} < 0", column.term)), column.term)
        yield about(
            column,
            "negatives",
            VALIDITY,
            title,
            negative,
            Usual(Scale.SHARE, 0.04, most=0.4, low=None, of=column.term),
        )


def _between(column: ColumnProfile, topic: str, low: float, high: float, expect: Never) -> Proposal:
    title = Title(
        "{0} is between {detail[0]} and {detail[1]}", detail=(plain_number(low), plain_number(high))
    )
    metric = Invalid(column.term, low=low, high=high)
    return about(
        column,
        topic,
        VALIDITY,
        title,
        metric,
        expect,
        guards=OUT_OF_RANGE,
        origin=column.meaning.origin("limits"),
    )


def _sign(column: ColumnProfile, low: float = 0) -> Iterator[Proposal]:
    if column.layout.share(column.values < 0) > 0.002:
        return
    title = Title("{0} is not negative")
    if low:
        title = Title("{0} is at least {detail}", detail=plain_number(low))
    expect = Never("warn" if low else "fail")
    yield about(column, "floor", VALIDITY, title, Invalid(column.term, low=low), expect, guards=OUT_OF_RANGE)


def identifiers(profile: Profile) -> Iterator[Proposal]:
    """They grow by nature, so they get no range."""
    for column in profile.having(Role.IDENTIFIER, Role.CYCLIC):
        if not column.is_number:
            continue
        yield from _sign(column, int(column.role is Role.IDENTIFIER and column.vote(pl.Series.min) >= 1))
        if column.column.type is Type.INTEGER:
            title = Title("{0} has as many digits as usual")
            digits = AverageLength(call("text", column.term))
            # A running number gains one digit in time.
            expect = Usual(Scale.PLAIN, 1.1, most=1.9, low=1, of=column.term)
            yield about(column, "length", VALIDITY, title, digits, expect, what=" digits")


def decimals(profile: Profile) -> Iterator[Proposal]:
    for column in profile.having(Role.MEASURE):
        if column.column.type is Type.INTEGER or abs(column.quantile(0.99)) > 1e9 or column.distinct < 10:
            continue
        value = call("float", column.term) if column.column.type is Type.DECIMAL else column.term
        for places in range(5):
            scaled = column.values * 10**places
            if column.layout.share((scaled - scaled.round()).abs() > 0.01) <= 0.001:
                # A decimal type enforces its own places.
                if column.column.type is not Type.DECIMAL:
                    title = Title("{0} has at most {detail} decimal places", detail=str(places))
                    title = title if places else Title("{0} is a whole number")
                    shifted = sql("{0} * {1}", value, 10**places) if places else value
                    metric = Matching(sql("ABS({0} - ROUND({0})) > 0.01", shifted))
                    yield about(column, "decimals", VALIDITY, title, metric, Never("warn"), extra=True)
                break
        if column.layout.share(column.values == column.values.round()) < 0.6:
            title = Title("{0} has not been rounded to whole numbers")
            whole = Percent(Matching(sql("{0} = ROUND({0})", value)), column.term)
            expect = Usual(Scale.SHARE, 0.15, low=None, of=column.term)
            yield about(column, "rounded", VALIDITY, title, whole, expect, what=" of the values are whole")
