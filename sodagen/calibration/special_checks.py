"""Special days and small periods leave a monitor's band, and are judged by a check of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf, log

from sodagen import tuning
from sodagen.calibration.bands import margins_of, noise_floor, on_scale
from sodagen.calibration.calendar import MONTHS_SHOWN
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.exclusions import outliers
from sodagen.calibration.forms import TrainingData, following, width_of
from sodagen.calibration.points import TRANSFORMS, Point, median, robust_stddev
from sodagen.calibration.public_holidays import holiday_kinds
from sodagen.calibration.recurring_days import Jumps, recurring
from sodagen.checks.check import Proposal, Title, Usual, check_key
from sodagen.checks.day_kinds import DayKind
from sodagen.checks.exemptions import Exemption
from sodagen.checks.grains import Day
from sodagen.checks.ids import slug
from sodagen.checks.summaries import Typical

NEWEST = 12  # days of a kind, on which its band is fitted
FEWEST_VALUES = 3  # in a small period, for its typical amount to say anything


def without_special_days(candidate: Candidate, training: TrainingData) -> Candidate:
    """Of the table's kinds of day it exempts those on which it jumps, and any that it has by itself."""
    check, expect = candidate.check, candidate.check.expect
    is_monitor = isinstance(expect, Usual) and not expect.exact and not check.metric.lingers
    if not is_monitor or training.plan.grain != Day() or len(candidate.points) < 2:
        return candidate
    known, kinds = training.special.kinds, list[DayKind]()
    if check.metric.is_row_count:
        kinds = list(known)
    elif known or _may_recur(candidate, training):
        jumps = _jumps(candidate, training)
        # What adds up goes with the rows, also on the days that its own history lacks.
        kinds = [kind for kind in known if jumps.side(kind) or check.metric.base.adds_up]
        if (country := training.special.country) and check.is_main and not any(kind.name for kind in kinds):
            kinds[:0] = holiday_kinds(country, dict.fromkeys(jumps.by_day, 1), jumps).values()
        others = {day: jump for day, jump in jumps.by_day.items() if not any(k.has(day) for k in kinds)}
        kinds += recurring(Jumps(others, jumps.reach)) if len(others) >= MONTHS_SHOWN else ()
    if not kinds:
        return candidate
    periods = training.history.periods
    points = [one for one in candidate.points if not any(kind.has(periods[one.period]) for kind in kinds)]
    exemption = replace(candidate.exemption, kinds=tuple(kinds))
    return replace(candidate, exemption=exemption, points=points) if points else candidate


def _may_recur(candidate: Candidate, training: TrainingData) -> bool:
    """Most metrics have no two far values, which is quick to see."""
    expect = candidate.check.expect
    assert isinstance(expect, Usual)
    values = on_scale(candidate.points, expect)
    centre, reach = median(values), max(expect.least, 3 * robust_stddev(values))
    return expect.is_main or sum(abs(value - centre) > reach for value in values) > 1


def _over_the_years(check: Proposal, training: TrainingData) -> TrainingData:
    years = training.special.years
    is_read = years and check.is_main and years.has(check.metric.measures())
    return (
        replace(training, history=years) if years and is_read and not training.start_of(check) else training
    )


def _jumps(candidate: Candidate, training: TrainingData) -> Jumps:
    check, expect = candidate.check, candidate.check.expect
    assert isinstance(expect, Usual)
    longer = _over_the_years(check, training)
    points = candidate.points if longer is training else longer.points(check, candidate.exemption)
    days = (longer.history.periods[point.period] for point in points)
    least = tuning.LEAST_SPECIAL if expect.is_main else expect.least
    return Jumps.of(
        dict(zip(days, on_scale(points, expect), strict=True)), least, noise_floor(points, expect)
    )


def for_special_days(ordinary: Candidate, proposed: Proposal, training: TrainingData) -> Iterator[Candidate]:
    """Rows and totals get a check for each monthly kind. Else the low days share one, as do the high ones."""
    kinds, expect = ordinary.exemption.kinds, proposed.expect
    if not kinds or not isinstance(expect, Usual):
        return
    check = proposed if expect.is_main else ordinary.check
    longer, exemption = _over_the_years(check, training), replace(ordinary.exemption, kinds=())
    if expect.is_main:  # which are small on a holiday
        exemption = replace(exemption, fewest=1)
    every = Candidate(check, longer.seen_by(check).points(check, exemption), exemption)
    jumps, groups = _jumps(every, training), dict[str, list[DayKind]]()
    for kind in kinds:
        is_alone = kind.name or (expect.is_main and not kind.is_yearly)
        name = (
            str(kind).removeprefix("the ")
            if is_alone
            else "high days"
            if jumps.side(kind) > 0
            else "low days"
        )
        groups.setdefault(slug(name), []).append(kind)
    forms = [check]
    if expect.is_main and expect.follows and training.plan.calendar and not training.plan.calendar.own_filter:
        forms += [following(every, lags, training) for lags in tuning.DAYS.baselines]
    for name, own in groups.items():
        earlier = tuple(kind for kind in kinds[: kinds.index(own[-1])] if kind not in own)
        only = replace(exemption, kinds=earlier, unless=tuple(own))
        fitted = (_on_its_days(form, only, ordinary, longer) for form in forms)
        # A level that is years old may have been outgrown, so a fixed band has to be clearly narrower.
        widths = {width_of(one) * (1 if one.check.metric.baseline else 1.5): one for one in fitted if one}
        if widths:
            days = " and ".join(map(str, own)) if len(own) < 3 else "special days"
            title = Title("{detail[0]} on {detail[1]}", detail=(check.title, days))
            yield _twin(widths[min(widths)], name, title)


def _on_its_days(
    check: Proposal, only: Exemption, ordinary: Candidate, training: TrainingData
) -> Candidate | None:
    expect, usual = check.expect, ordinary.check.expect
    assert isinstance(expect, Usual) and isinstance(usual, Usual)
    training = training.seen_by(check)
    points = training.points(check, only)[-NEWEST:]
    found = Candidate(check, points, only, lag=ordinary.lag)
    further = list[Point]()
    if any(kind.name for kind in only.unless):
        # The next holiday may be an ordinary day for this table.
        if others := training.points(check, replace(only, kinds=only.unless, unless=()))[-NEWEST:]:
            further = [like := others[-1]._replace(value=median(one.value for one in others))]
            if not points:
                found.points = further
                further = [like._replace(value=like.value * tuning.UNSEEN_HOLIDAY)] * expect.is_main
    elif len(points) > 3:
        found.excluded = outliers(points, expect)
    if not found.points:
        return None
    spread = margins_of(ordinary.kept, usual)
    least = max(spread.below, spread.above) if usual.scale is expect.scale else expect.least
    found.check = replace(
        check, expect=_spanning([*found.kept, *further], expect, tuning.SPECIAL_MARGIN * least)
    )
    return found if found.limits() else None


def _spanning(points: Sequence[Point], expect: Usual, room: float) -> Usual:
    """A few periods show no deviation, so the band is their range with some room."""
    values = [TRANSFORMS[expect.scale][0](point.value) for point in points]
    return replace(
        expect, span=(min(values), max(values)), least=room, most=inf, unchanged=None, is_total=False
    )


def unguarded_when_small(
    chosen: Sequence[Candidate], proposals: Sequence[Proposal]
) -> Iterator[tuple[Proposal, list[Candidate]]]:
    """The typical size of each main amount whose monitors leave small periods out, with those monitors."""
    for check in (one for one in proposals if isinstance(one.metric.base, Typical)):
        own = [
            one
            for one in chosen
            if one.check.columns == check.columns and one.check.metric.base.level_of and one.check.is_monitor
        ]
        is_main = any(
            isinstance(e := one.check.expect, Usual) and e.sharp and not one.check.optional for one in own
        )
        if is_main and min(one.exemption.fewest for one in own) > FEWEST_VALUES + 2:
            yield check, own


def for_small_periods(
    check: Proposal, own: Sequence[Candidate], training: TrainingData
) -> Iterator[Candidate]:
    """Such an amount must still keep its unit in them."""
    expect = check.expect
    assert isinstance(expect, Usual)
    exemption = replace(own[0].exemption, fewest=FEWEST_VALUES, of=expect.of, kinds=())
    found = Candidate(check, training.seen_by(check).points(check, exemption), exemption, lag=own[0].lag)
    found.excluded = found.broken_periods().union(*(one.excluded for one in own))
    if found.kept:
        values = [log(max(1e-12, point.value)) for point in found.kept]
        room = max(log(2), log(tuning.GROSS_FACTOR) - (max(values) - min(values)) / 2)
        found.check = replace(check, expect=_spanning(found.kept, expect, room))
        if found.limits():
            yield _twin(found, "small", Title("{detail}, also in a small {period}", detail=check.title))


def _twin(found: Candidate, name: str, title: Title) -> Candidate:
    check, topic = found.check, f"{found.check.topic}_{name}"
    id_ = check_key(check.columns, topic)
    return replace(
        found, check=replace(check, id=id_, topic=topic, title=title, guards="", covers=(), extra=False)
    )
