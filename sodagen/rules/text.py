"""Are categories, codes and text valid?"""

from collections.abc import Iterator

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, Never, NoEvent, Proposal, Scale, Title, Usual
from sodagen.checks.comparisons import RepeatedKeysShare
from sodagen.checks.measures import Recurring
from sodagen.checks.metrics import Invalid, Matching, Percent
from sodagen.checks.periods import as_text
from sodagen.checks.summaries import AverageLength, DistinctCount
from sodagen.profiling.meaning import is_listable
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.stats import number
from sodagen.profiling.text_formats import LATIN
from sodagen.rules.common import MOST_TOGETHER, OUT_OF_RANGE, about
from sodagen.rules.shapes import learn_shape
from sodagen.sql.terms import Term, chained, sql
from sodagen.table import TEXTS

VALIDITY = Family.VALIDITY
SPELLING = ("padding", "case", "length", "characters")
LEAST_MORE_VALUES = 0.6  # so that one more alarms, where each period has had them all
RARE_SHARE = 0.005  # of the rows, or in all fewer than that many, make a value rare:
RARE_ROWS = 20
WITH_LETTERS = 0.3  # of the values must have a letter case, for it to be checked
UNTIDY = 0.3  # of the values, up to which they are exceptions, and not another way to write them


def value_sets(profile: Profile) -> Iterator[Proposal]:
    for column in filter(_has_hidden_list, profile.checked):
        # With hardly more rows than values, their number only follows that of the rows.
        if 2 * len(column.usual_values) <= profile.plan.rows_per_period:
            yield _value_count(column)
    for column in profile.having(Role.CATEGORY):
        allowed = tuple(sorted(tally.value for tally in column.usual_values))
        too_long = any(len(str(value)) > tuning.LONGEST_LISTED for value in allowed)
        if column.personal or column.values.dtype == pl.Boolean or too_long or not column.meaning.closed:
            continue
        # Where some values are rare, a rarer one is bound to turn up.
        allow_outliers = any(
            tally.rows < RARE_ROWS or tally.share < RARE_SHARE for tally in column.usual_values
        )
        metric = Invalid(column.term, allowed, stand_ins=column.stand_ins if column.is_text else ())
        title = Title("{0} is one of the known values")
        covers = ("shape", OUT_OF_RANGE, *SPELLING)
        expect = Never(
            "warn", max_violation_percent=tuning.LEARNED_VIOLATION_PERCENT, allow_outliers=allow_outliers
        )
        yield about(column, "values", VALIDITY, title, metric, expect, guards="strangers", covers=covers)


def _has_hidden_list(column: ColumnProfile) -> bool:
    """Whether it would have a list of values, were they not personal."""
    is_short = column.role is Role.CATEGORY or (column.role is Role.IDENTIFIER and is_listable(column))
    return column.personal and is_short and column.meaning.closed and column.values.dtype != pl.Boolean


def _value_count(column: ColumnProfile) -> Proposal:
    """Unlike a comparison with earlier periods, it goes on alarming while junk lasts."""
    title = Title("{0} has no more different values than usual")
    expect = Usual(Scale.PLAIN, LEAST_MORE_VALUES, low=None, of=column.term, sharp=True)
    metric = DistinctCount(column.term, may_be_zero=True)
    return about(column, "value_count", VALIDITY, title, metric, expect, what=" values", warns_only=True)


def formats(profile: Profile) -> Iterator[Proposal]:
    for column in profile.checked:
        if format_ := column.meaning.format:
            title = Title("{0} is {detail}", detail=Title(format_.en))
            metric = Invalid(as_text(column.column), pattern=format_.pattern, stand_ins=column.stand_ins)
            covers = ("padding",) if format_.name in ("email", "url") else SPELLING
            yield about(
                column,
                "format",
                VALIDITY,
                title,
                metric,
                Never(max_violation_percent=100 * (1 - tuning.FORMAT_SHARE)),
                guards="shape",
                covers=covers,
            )


def _texts(profile: Profile) -> Iterator[ColumnProfile]:
    return (column for column in profile.checked if column.is_text and column.role is not Role.EMPTY)


def shapes(profile: Profile) -> Iterator[Proposal]:
    for column in _texts(profile):
        # A shape has only kinds of character, so a personal column gets one too.
        if column.role is not Role.CYCLIC and (shape := learn_shape(column)):
            title = Title("{0} matches its usual pattern")
            metric = Invalid(column.term, pattern=shape.pattern, stand_ins=column.stand_ins)
            covers = [
                threat
                for threat in SPELLING
                if threat != "case" or not ("A-Z" in shape.pattern and "a-z" in shape.pattern)
            ]
            yield about(
                column,
                "shape",
                VALIDITY,
                title,
                metric,
                # Letters alone are a code only if all are. Else they are words that happen to be short.
                Never(
                    "warn",
                    max_violation_percent=tuning.LEARNED_VIOLATION_PERCENT,
                    strict="0-9" not in shape.pattern,
                ),
                covers=covers,
                what=shape.described,
            )


def familiar_values(profile: Profile) -> Iterator[Proposal]:
    """Values too many to list, but that come back: products, stations, customers."""
    calendar = profile.plan.calendar
    if not calendar or not profile.plan.windows:
        return
    lookback = calendar.grain.spans.value_lookback
    recurring = (
        column
        for column in profile.having(Role.IDENTIFIER, Role.TEXT, Role.CATEGORY)
        if (column.role is not Role.CATEGORY or column.personal or not column.meaning.closed)
        and (not column.meaning.format or _has_hidden_list(column))
        and _unseen_share(column) < 0.5
    )
    for column in sorted(recurring, key=lambda one: not _has_hidden_list(one))[: tuning.MOST_LOOKBACKS]:
        title = Title("Share of new values of {0} is as usual")
        what = f" of rows have a value not seen in the last {lookback} {calendar.grain}s"
        expect = Usual(Scale.SHARE, *tuning.NEW_VALUES, low=None, of=column.term)
        metric = RepeatedKeysShare(Recurring(column.term, lookback), unseen=True)
        yield about(
            column,
            "new_values",
            VALIDITY,
            title,
            metric,
            expect,
            guards="strangers",
            covers=SPELLING,
            what=what,
        )
        if _has_hidden_list(column):
            title = Title("{0} has no new value")
            what = (
                f"its values are personal, so they are compared with the {lookback} {calendar.grain}s before"
            )
            yield about(column, "none_new", VALIDITY, title, metric, NoEvent("warn"), what=what)


def _unseen_share(column: ColumnProfile) -> float:
    first, second, third = (part.drop_nulls() for part in column.layout.split(column.values))
    return 1 - number(third.is_in(pl.concat([first, second]).implode()).mean())


def tidiness(profile: Profile) -> Iterator[Proposal]:
    yield from _padding(profile)
    yield from _letters(profile)
    for column in _texts(profile):
        text, value = column.values, column.term
        yield from _case(column) if profile.plan.calendar or column.meaning.format else ()
        if column.role is not Role.CYCLIC:
            title = Title("Average length of {0} is as usual")
            expect = Usual(
                Scale.SIZE, *(tuning.KEY_LENGTH if column.meaning.unique else tuning.LENGTH), of=value
            )
            yield about(
                column,
                "length",
                VALIDITY,
                title,
                AverageLength(value),
                expect,
                what=" characters",
            )
        title = Title("{0} has only Latin letters, digits and punctuation")
        if profile.plan.calendar and not column.layout.share(text.str.contains("[^ -~]")):
            metric = Invalid(value, pattern=LATIN)
            yield about(
                column, "characters", VALIDITY, title, metric, Never("warn", allow_outliers=True), extra=True
            )


def _padding(profile: Profile) -> Iterator[Proposal]:
    """In a list or a small table, one line does for all the text that has none."""
    padded = {column.name: column.values != column.values.str.strip_chars(" ") for column in _texts(profile)}
    clean = [
        c for c in _texts(profile) if not (profile.plan.is_rich or c.meaning.format or padded[c.name].any())
    ][:MOST_TOGETHER]
    together = {column.name for column in clean} if len(clean) > 1 else set()
    if together:
        metric = Matching(chained("OR", (sql("{0} <> TRIM({0})", column.term) for column in clean)))
        yield Proposal.of(
            "padding", (), VALIDITY, Title("No text has leading or trailing spaces"), metric, Never("warn")
        )
    for column in _texts(profile):
        if column.name not in together:
            title = Title("{0} has no leading or trailing spaces")
            yield from _rare(
                column, "padding", sql("{0} <> TRIM({0})", column.term), padded[column.name], title
            )


def _letters(profile: Profile) -> Iterator[Proposal]:
    """In small periods, no monitor would notice a number in place of a word."""
    unlisted = (
        c
        for c in _texts(profile)
        if c.role is Role.TEXT or (c.role is Role.CATEGORY and not c.meaning.closed)
    )
    own = [c for c in unlisted if (c.values.str.to_uppercase() != c.values.str.to_lowercase()).all()]
    if own and not profile.plan.is_rich:
        terms = (sql("{0} AND UPPER({1}) = LOWER({1})", c.is_filled, c.term) for c in own[:MOST_TOGETHER])
        title = Title("No text that had words is without a letter")
        yield Proposal.of("letters", (), VALIDITY, title, Matching(chained("OR", terms)), Never("warn"))


def _case(column: ColumnProfile) -> Iterator[Proposal]:
    text, value = column.values, column.term
    if column.column.type not in TEXTS:
        return
    has_small, has_capital = text != text.str.to_uppercase(), text != text.str.to_lowercase()
    small, capital = column.layout.share(has_small), column.layout.share(has_capital)
    # In labels such as 25-34K, the letters are too few to have a case.
    if (
        max(small, capital) < WITH_LETTERS
        or column.layout.share(
            text.str.contains(r"^\P{L}*\p{L}{0,2}\P{L}*\p{L}?$") & text.str.contains("[0-9]")
        )
        > 0.5
    ):
        return
    if small < tuning.OTHER_CASE:
        title = Title("{0} is upper case")
        yield from _rare(column, "case", sql("{0} <> UPPER({0})", value), has_small, title)
    elif capital < tuning.OTHER_CASE:
        title = Title("{0} is lower case")
        yield from _rare(column, "case", sql("{0} <> LOWER({0})", value), has_capital, title)
    elif column.layout.periods * tuning.FEWEST_MONITORED > len(text):  # too few rows for a share
        one_case = sql("{0} AND ({1} = UPPER({1}) OR {1} = LOWER({1}))", column.is_filled, value)
        yield from _rare(column, "case", one_case, ~(has_small & has_capital), Title("{0} is in mixed case"))
    else:
        title = Title("Share of {0} values in mixed case is as usual")
        mixed = Percent(Matching(sql("{0} <> UPPER({0}) AND {0} <> LOWER({0})", value)), value)
        yield about(
            column,
            "case",
            VALIDITY,
            title,
            mixed,
            Usual(Scale.SHARE, *tuning.MIXED_CASE, of=value),
            what=" of the values",
        )


def _rare(
    column: ColumnProfile, topic: str, condition: Term, sampled: pl.Series, title: Title
) -> Iterator[Proposal]:
    if column.layout.share(sampled) < UNTIDY:
        # People type free text, and sooner or later one of them slips.
        expect = Never(
            "warn",
            max_violation_percent=100 * UNTIDY,
            allow_outliers=column.role is Role.TEXT and column.layout.periods > 1,
        )
        yield about(column, topic, VALIDITY, title, Matching(condition), expect, optional=True)
