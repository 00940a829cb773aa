"""Is each store, region or source there, and as it usually is?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil, log, log10

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, Never, NoEvent, Proposal, Scale, Title, Usual, threat_in
from sodagen.checks.member_shifts import MemberLevel, MemberRows, MemberShare
from sodagen.checks.members import Changed, Fallen, LostMembers, Unchanged
from sodagen.common.rounding import outward
from sodagen.profiling.meaning import is_numbering
from sodagen.profiling.profile import ColumnProfile, Profile, Role, Segment
from sodagen.profiling.stats import number
from sodagen.rules.common import DOMINANT, OUT_OF_RANGE, about, holds_as_a_rule
from sodagen.rules.text import SPELLING
from sodagen.sql.terms import Term, call, chained
from sodagen.table import vocabulary

EXTREMES = (DOMINANT, "highest", "lowest", "span", "rounded", "zeros")
# What can go wrong with a column that stays with its entity, but a change would show.
FIXED = (
    *EXTREMES,
    "negatives",
    *SPELLING,
    OUT_OF_RANGE,
    "strangers",
    "determined",
    "one_to_one",
    "mean",
    "shape",
)


MIXED = vocabulary("value val metric значение")  # as the column is called in a long table of names and values
MOST_OFTEN_EMPTY = 3  # columns
MOVING = 0.9  # of an entity's figures differ from its last, if a repeated one is a sign
LEAST_GAPS = 0.001  # of the values. With fewer missing, the column's own check is sharp enough
MANY_MEMBERS = 12  # of which some come and go


def _spans(profile: Profile) -> tuning.Spans:
    assert profile.plan.grain
    return profile.plan.grain.spans


def _each(segment: Segment) -> Title:
    """For titles whose columns after the first are the segment's."""
    return Title("{1}" if len(segment.columns) == 1 else "{1} and {2}")


def _moves(segment: Segment) -> str:
    return f"Largest move of any {' / '.join(segment.names)}, in times its normal move"


def presence(profile: Profile) -> Iterator[Proposal]:
    found = profile.breakdown
    for segment in found.segments:
        # A lesser segment is not worth the last bit of sharpness.
        expected = tuning.EXPECTED_ROWS[0 if segment in found.main[:1] else 1]
        metric = LostMembers(segment.term, _spans(profile).member_lookback, expected=expected)
        title = Title("Every {all} has rows")
        check = about(segment.columns, "segments", Family.VOLUME, title, metric, NoEvent("warn"))
        check = replace(check, what="rare ones do not count")
        yield replace(check, covers=tuple(threat_in(name, "segments") for name in segment.coarser))
        if segment in found.main and segment.columns[0].distinct > MANY_MEMBERS:
            title = Title("No more values of {0} have lost their rows than usual")
            expect = Usual(Scale.PLAIN, tuning.LEAST_ABSENT_PERCENT, low=None, high=100, sharp=True)
            what = " percent of the rows belong to such values"
            metric = replace(metric, percent=True)
            yield about(
                segment.columns,
                "absent",
                Family.VOLUME,
                title,
                metric,
                expect,
                guards="segments",
                what=what,
                warns_only=True,
            )


def members(profile: Profile) -> Iterator[Proposal]:
    found = profile.breakdown
    if found.entity and len(found.entity.columns) == 1:
        return  # each of its rows is judged
    expect = _usual_steps(len(found.main) * len(found.amounts))
    for place, segment in enumerate(found.main):
        common = segment.term, _spans(profile).member_lookback, _spans(profile).baselines[-1], True
        title = Title("Number of rows for each {0} is as usual")
        rows = MemberRows(*common, tuning.SMALL_MEMBER)
        if place < 2:
            yield about(
                segment.columns, "member_rows", Family.VOLUME, title, rows, expect, what=_moves(segment)
            )
        # The most telling amount by each segment, and the others by fewer.
        for amount in found.amounts[: 1 if place > 1 else None]:
            if amount.name not in segment.fixed:
                yield from _levels(profile, amount, segment, expect)
        for column in _often_empty(profile, segment) if not place else ():
            # Gaps come in clusters, so more values must be expected than rows.
            lookback, expected = _spans(profile).member_lookback, tuning.EXPECTED_ROWS[1]
            metric = LostMembers(segment.term, lookback, expected=expected, among=column.is_filled)
            title = Title("Every {others} has values of {0}")
            own = [column, *segment.columns]
            yield about(own, "member_filled", Family.COMPLETENESS, title, metric, NoEvent("warn"))
        if not place and (gappy := _nearly_required(profile, segment)):
            share = MemberShare(
                *common, tuning.SMALL_MEMBER, condition=chained("OR", (c.is_missing for c in gappy))
            )
            title = Title("Share of rows without {others} is as usual for each {0}")
            yield about(
                [*segment.columns, *gappy],
                "member_gaps",
                Family.COMPLETENESS,
                title,
                share,
                expect,
                what=_moves(segment),
            )


def _usual_steps(checks: int) -> Usual:
    """Each further check is another chance for some member to make a large move."""
    return Usual(
        Scale.PLAIN, tuning.LEAST_STEPS + tuning.STEPS_GROWTH * log(max(1, checks)), low=None, sharp=True
    )


def _nearly_required(profile: Profile, segment: Segment) -> list[ColumnProfile]:
    """Their usual gaps would hide a member that has lost them all. A required column has no such room."""
    gappy = (
        c
        for c in profile.checked
        if LEAST_GAPS < c.missing_share < tuning.NEARLY_REQUIRED
        and not c.since
        and c.name not in segment.names
    )
    return sorted(gappy, key=lambda column: column.missing_share)[:4]


def _often_empty(profile: Profile, segment: Segment) -> list[ColumnProfile]:
    """Those with the most values, as each takes a query."""
    own = (c for c in profile.checked if not c.since and c.name not in segment.names)
    gappy = (c for c in own if tuning.NEARLY_REQUIRED <= c.missing_share < 1)
    return sorted(gappy, key=lambda column: column.missing_share)[:MOST_OFTEN_EMPTY]


def _levels(
    profile: Profile,
    amount: ColumnProfile,
    segment: Segment,
    expect: Usual,
    covers: tuple[str, ...] = (),
) -> Iterator[Proposal]:
    """For all members and, in case the small ones are too erratic, in a way that hardly counts them."""
    # A main amount has a mean that shows what all members do together. That of unlike metrics means nothing.
    together = any(amount is main for main in profile.breakdown.amounts) and not amount.column.words <= MIXED
    covers += () if together else ("mean",)
    spans, sizes = _spans(profile), amount.values.abs().set(amount.values == 0, None)
    small, middle = (
        amount.layout.vote(sizes, partial(pl.Series.quantile, quantile=at)) for at in (0.02, 0.5)
    )
    # A count that is near zero moves by large factors as a rule.
    least = max(small / 4 or 1, tuning.COUNT_PAD * (amount.is_whole and not amount.quantile(0.01)))
    title = Title("Average {0} of each {detail} is as usual", detail=_each(segment))
    if segment is profile.breakdown.entity:  # it has one row in a period
        title = Title("{0} of each {detail} is as usual", detail=_each(segment))
    columns = [amount, *segment.columns]
    pads = {"member_level": least} | (
        {"large_level": middle / 2} if middle > tuning.UNLIKE_MEMBERS * least else {}
    )
    if amount.personal:  # a pad then tells only the number of digits
        pads = {topic: 10 ** ceil(log10(pad)) for topic, pad in pads.items()}
    for topic, pad in pads.items():
        metric = MemberLevel(
            segment.term,
            spans.member_lookback,
            spans.baselines[-1],
            together,
            value=amount.term,
            pad=outward(pad, pad / 2, up=True),
        )
        guards = f"a shift by {segment.names}"
        yield about(
            columns,
            topic,
            Family.DISTRIBUTION,
            title,
            metric,
            expect,
            what=_moves(segment),
            guards=guards,
            covers=covers,
        )


def entities(profile: Profile) -> Iterator[Proposal]:
    """With a row for each entity and period, a value is best judged by that entity's last one."""
    if not (entity := profile.breakdown.entity):
        return
    main, each = {column.name for column in profile.breakdown.amounts}, _each(entity)
    # The history is that of some entities only, if they are very many. The others make further chances.
    unseen = profile.plan.rows_per_period / tuning.MEMBERS_IN_HISTORY
    figures, is_seen_whole = (
        min(tuning.MOST_ENTITY_COLUMNS, len(list(profile.having(Role.MEASURE)))),
        unseen <= 1,
    )
    expect = _usual_steps(round(figures * max(1, unseen)))
    last = entity.term, _spans(profile).baselines[-1][-1] // 2 + 1
    moving, counters = list[Term](), list[Term]()
    columns = (
        column
        for column in profile.having(Role.MEASURE, Role.IDENTIFIER, Role.CATEGORY, Role.TEXT, Role.CYCLIC)
        if column.name not in entity.names
        and not (column.meaning.unique and (column.is_text or is_numbering(column)))
        # What moves with the calendar has one value in a period, where a counter has one for each entity.
        if column.distinct > (2 * profile.layout.periods if column.role is Role.CYCLIC else 1)
    )
    for column in sorted(columns, key=lambda c: c.name not in main)[: tuning.MOST_ENTITY_COLUMNS]:
        both = [column, *entity.columns]
        changes, falls, ticks, compared = _changes(profile, column, entity)
        if not is_seen_whole:  # a count of exceptions among some entities says too little of all
            is_figure = column.is_number and not holds_as_a_rule(changes, compared)
            yield from _levels(profile, column, entity, expect) if is_figure else ()
        elif holds_as_a_rule(changes, compared):
            title = Title("{0} stays the same for each {detail}", detail=each)
            metric = Changed(*last, column.ordered)
            yield about(both, "stays", Family.CONSISTENCY, title, metric, Never("warn"), covers=FIXED)
        elif column.is_number and (column.distinct > 2 or column.role is Role.MEASURE):
            if number(falls.sum()) <= tuning.FALLING * number(changes.sum()):
                title = Title("{0} never falls for any {detail}", detail=each)
                metric = Fallen(*last, column.term)
                yield about(both, "never_falls", Family.CONSISTENCY, title, metric, Never("warn"))
            nearly_all = MOVING * number(compared.sum())
            if number(changes.sum()) > nearly_all:
                (counters if number(ticks.sum()) > nearly_all else moving).append(column.term)
            if column.role is Role.MEASURE or not column.personal:
                yield from _levels(profile, column, entity, expect, EXTREMES)
    # A row number or a count of days may be new in a stale row too.
    if moving := moving or counters:
        title = Title("No {all} repeats its previous figures")
        metric = Unchanged(*last, call("hash", tuple(moving[:6])))
        yield about(entity.columns, "stale", Family.VOLUME, title, metric, Never("warn", strict=True))


def _changes(profile: Profile, column: ColumnProfile, entity: Segment) -> tuple[pl.Series, ...]:
    """For each period: the entities whose value changed, fell, or moved by just 1, and all that have two."""
    keys = {str(n): part.values for n, part in enumerate(entity.columns)}
    rows = pl.DataFrame({"period": profile.layout.period, "value": column.values, **keys}).drop_nulls()
    now, last = pl.col("value"), pl.col("last")
    counts = rows.with_columns(last=now.shift().over(*keys)).group_by("period")
    ticks = ((now - last).abs() == 1).sum() if column.is_whole else pl.lit(0)
    return tuple(
        counts.agg(a=(now != last).sum(), b=(now < last).sum(), c=ticks, d=last.count()).drop("period")
    )
