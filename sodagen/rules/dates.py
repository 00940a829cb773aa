"""Do dates, times and calendar parts agree with one another?"""

from collections.abc import Iterator
from datetime import date
from itertools import permutations
from math import ceil, floor

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, Never, NoEvent, Proposal, Scale, Title, Usual
from sodagen.checks.metrics import Invalid, Matching, Percent
from sodagen.checks.summaries import ExtraValues, Mean
from sodagen.checks.traits import LARGER, STUCK
from sodagen.profiling.planning.dates import CHANGE_WORDS, END_WORDS, JOINING_WORDS, START_WORDS
from sodagen.profiling.privacy.column_names import names_a_birth
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.ranges import usual_range
from sodagen.profiling.stats import number
from sodagen.rules.common import DOMINANT, OUT_OF_RANGE, about, with_exceptions
from sodagen.sql.terms import Term, call, day_of, sql

CONSISTENCY = Family.CONSISTENCY
MOST_PAIRED = 8
PARTS = ("year", "quarter", "month", "week", "day", "hour", "minute")  # as SQL and Polars both call them
OUT_OF_ORDER = 0.005  # of the rows may have two dates the wrong way round
UNEQUAL = 0.005  # of the rows may differ, in two dates that are the same
OTHER_PART = 0.05  # of the rows may have another calendar part, as around midnight
OUT_OF_ORDER_BY_CHANCE = 0.02  # of the rows, for an order to say something
FEWEST_PAIRS = 30  # rows with both dates, to show a relation
LEAST_GAP_MARGIN = 0.1  # of the gaps' spread: their mean moves by less without a cause


def _anchor(profile: Profile) -> ColumnProfile | None:
    """The column that other dates are measured from."""
    dated_by = profile.named(column.name for column in profile.plan.date_columns)
    return dated_by[0] if len(dated_by) == 1 else profile.clock


def calendar_parts(profile: Profile) -> Iterator[Proposal]:
    times = [column for column in (_anchor(profile), profile.clock) if column]
    for column in profile.having(Role.CYCLIC, Role.MEASURE, Role.IDENTIFIER):
        if column.is_whole and column.distinct <= 60 and (found := _part_of(column, times)):
            part, time = found
            title = Title("{0} is the {detail} of {1}", detail=Title(part))
            metric = Matching(sql(f"{{0}} <> EXTRACT({part.upper()} FROM {{1}})", column.term, time.term))
            covers = (
                OUT_OF_RANGE,
                "determined",
                "mean",
                DOMINANT,
                "one_value",
                "length",
                "spread",
                LARGER,
                STUCK,
            )
            yield about(
                [column, time],
                "calendar_part",
                CONSISTENCY,
                title,
                metric,
                Never(max_violation_percent=0),
                covers=covers,
            )
    for column in profile.having(Role.CYCLIC, Role.TIME) if profile.plan.calendar else ():
        if (
            column.distinct <= profile.layout.periods < profile.rows / 2
            and not column.column.words & CHANGE_WORDS
        ):
            title = Title("{0} has one value in each {period}")
            metric_ = ExtraValues(column.term)
            yield about(column, "one_value", CONSISTENCY, title, metric_, NoEvent("warn"), covers=[DOMINANT])


def _part_of(column: ColumnProfile, times: list[ColumnProfile]) -> tuple[str, ColumnProfile] | None:
    for time in times:
        for part in PARTS[: None if time.values.dtype == pl.Datetime else -2]:
            same = column.values == getattr(time.values.dt, part)()
            # A constant 1 is no January.
            is_telling = part in column.column.words or column.distinct > 3
            if is_telling and column.layout.share(same) > 1 - OTHER_PART:
                return part, time
    return None


def order_and_gaps(profile: Profile) -> Iterator[Proposal]:
    anchor = _anchor(profile)
    others = [column for column in profile.having(Role.TIME) if column.distinct > 1 and column is not anchor]
    for column in others:
        if anchor:
            yield from _against_anchor(profile, column, anchor)
            hours = _comparable(anchor, column)[0]
            # Such as a birth date. Whatever else it may be, it is not in the future.
            if hours.count() >= FEWEST_PAIRS and number(hours.min()) >= 0 < number(hours.max()):
                yield _order(anchor, column)
        title = Title("{0} is a date from 1901 to 2100")
        implausible = Matching(
            sql("{0} < {1} OR {0} >= {2}", column.term, date(1901, 1, 1), date(2101, 1, 1))
        )
        yield about(
            column,
            "plausible",
            Family.VALIDITY,
            title,
            implausible,
            Never("warn", max_violation_percent=tuning.LEARNED_VIOLATION_PERCENT),
            guards=OUT_OF_RANGE,
        )
    paired = [*others[:MOST_PAIRED], *filter(None, [anchor])]
    ordered = {
        (later.name, earlier.name): (later, earlier)
        for later, earlier in permutations(paired, 2)
        if _follows(later, earlier)
    }
    for (last, first), pair in ordered.items():
        # An order that follows from two others needs no check.
        if not any(
            (last, between.name) in ordered and (between.name, first) in ordered for between in paired
        ):
            yield _order(*pair)


def doubtful_orders(profile: Profile) -> Iterator[Proposal]:
    """Those that a few rows break, or that the data alone does not tell from chance."""
    for later, earlier in permutations([c for c in profile.columns if c.role is Role.TIME][:MOST_PAIRED], 2):
        if _follows(later, earlier, tuning.NEARLY) and not _follows(later, earlier):
            yield with_exceptions(_order(later, earlier))


def _comparable(a: ColumnProfile, b: ColumnProfile) -> tuple[pl.Series, Term, Term]:
    """`a` less `b` in hours, and both in SQL: as dates, unless both have a time of day."""
    if a.values.dtype == b.values.dtype:
        return (a.values - b.values).dt.total_seconds() / 3600, a.term, b.term
    first, second = (c.term if c.values.dtype == pl.Date else day_of(c.term) for c in (a, b))
    return (a.values.cast(pl.Date) - b.values.cast(pl.Date)).dt.total_hours(), first, second


def _follows(later: ColumnProfile, earlier: ColumnProfile, slack: float = 0) -> bool:
    hours = _comparable(later, earlier)[0]
    share = later.layout.share
    if hours.count() < 3 or not share(hours < 0) <= max(OUT_OF_ORDER, slack) < share(hours > 0):
        return False
    if _are_start_and_end(later, earlier):
        return True
    # A row's last change says nothing of the event. Nor does an order that any two rows would have.
    chance = later.values.cast(pl.Date) < earlier.values.cast(pl.Date).shuffle(seed=0)
    audited = (earlier.column.words | later.column.words) & CHANGE_WORDS and not slack
    return hours.count() >= FEWEST_PAIRS and not audited and number(chance.mean()) > OUT_OF_ORDER_BY_CHANCE


def _are_start_and_end(later: ColumnProfile, earlier: ColumnProfile) -> bool:
    starts = earlier.column.words & (START_WORDS | {"from"}) or names_a_birth(earlier.name)
    return bool(
        starts
        and (
            later.column.words & (END_WORDS | JOINING_WORDS)
            or (earlier.column.words & {"created"} and later.column.words & CHANGE_WORDS)
        )
    )


def _order(later: ColumnProfile, earlier: ColumnProfile) -> Proposal:
    _, first, second = _comparable(later, earlier)
    # Midnight is before any other time of that day.
    same_day = later.layout.share(later.values.cast(pl.Date) == earlier.values.cast(pl.Date)) > 0.5
    title = Title("{0} is not before {1}")
    metric = Matching(sql("{0} < {1}", first, second))
    return about(
        [later, earlier],
        "not_before",
        CONSISTENCY,
        title,
        metric,
        Never() if _are_start_and_end(later, earlier) else Never.mined(tuning.VIOLATION_PERCENT),
        guards=f"order with {earlier.name}",
        covers=["midnight"] if same_day and later.values.dtype == earlier.values.dtype else [],
    )


def _against_anchor(profile: Profile, column: ColumnProfile, anchor: ColumnProfile) -> Iterator[Proposal]:
    hours, own, anchors = _comparable(column, anchor)
    layout, pair = column.layout, [column, anchor]
    if hours.count() < FEWEST_PAIRS:
        return
    if layout.share(hours == 0) >= 1 - UNEQUAL:
        title = Title("{0} matches {1}")
        metric = Matching(sql("{0} <> {1}", own, anchors))
        yield about(
            pair,
            "same_date",
            CONSISTENCY,
            title,
            metric,
            Never(),
            guards=OUT_OF_RANGE,
            covers=[DOMINANT],
        )
        return
    # In a snapshot, the dates of an entity fall further behind each day.
    if (
        column.personal
        or profile.plan.thin
        or profile.plan.kind != "events"
        or column.column.words & CHANGE_WORDS
    ):
        return
    in_hours = (
        own == column.term
        and column.values.dtype == pl.Datetime
        and layout.vote(hours.abs(), lambda h: h.quantile(0.9)) < tuning.LONGEST_IN_HOURS
    )
    unit = "hours" if in_hours else "days"
    gaps = hours if in_hours else (column.values.cast(pl.Date) - anchor.values.cast(pl.Date)).dt.total_days()
    ends = (c.term if in_hours or c.values.dtype == pl.Date else day_of(c.term) for c in (anchor, column))
    gap = call(f"{unit}_between", *ends)
    found = usual_range(layout.split(gaps))
    low, high = floor(found.low), ceil(found.high)
    title = _gap_title(low, high, unit)
    # At zero, the check on their order has said it.
    metric_ = Invalid(gap, low=low or None, high=high or None)
    expect = Never("warn", allow_outliers=found.open_below or found.open_above)
    yield about(pair, "gap", CONSISTENCY, title, metric_, expect, guards=OUT_OF_RANGE)
    spread = layout.vote(gaps, lambda g: number(g.quantile(0.95)) - number(g.quantile(0.05)))
    if spread and profile.plan.is_rich:
        title = Title("Average gap from {1} to {0} is as usual")
        usual = Usual(
            Scale.PLAIN, LEAST_GAP_MARGIN * spread, low=found.caps[0], high=found.caps[1], of=column.term
        )
        yield about(
            pair,
            "mean_gap",
            CONSISTENCY,
            title,
            Mean(gap, *found.needed_caps),
            usual,
            what=f" {unit}",
            extra=True,
        )


def _gap_title(low: int, high: int, unit: str) -> Title:
    def side(gap: int) -> Title:
        units = unit.removesuffix("s") if abs(gap) == 1 else unit
        return Title(f"{{detail}} {units} {'after' if gap > 0 else 'before'}", detail=str(abs(gap)))

    if not (low and high):
        return Title("{0} is at most {detail} {1}", detail=side(low or high))
    if low > 0:
        return Title(
            f"{{0}} is {{detail[0]}} to {{detail[1]}} {unit} after {{1}}", detail=(str(low), str(high))
        )
    return Title("{0} is from {detail[0]} to {detail[1]} {1}", detail=(side(low), side(high)))


def times_of_day(profile: Profile) -> Iterator[Proposal]:
    for column in profile.having(Role.TIME):
        if (
            column.values.dtype == pl.Datetime
            and column is not profile.clock
            and column.values.dt.hour().n_unique() > 3
        ):
            title = Title("{0} has not lost its time of day")
            start = call("local_midnight", day_of(column.term), profile.plan.zone)
            midnight = Percent(Matching(sql("{0} = {1}", column.term, start)), column.term)
            expect = Usual(Scale.SHARE, tuning.LEAST_LOSS, low=None, of=column.term)
            yield about(
                column,
                "midnight",
                Family.VALIDITY,
                title,
                midnight,
                expect,
                what=" of the values are at midnight exactly",
            )
