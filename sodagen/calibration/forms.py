"""The form that suits a candidate: which periods it speaks of, and whether it follows recent ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from math import inf
from zoneinfo import ZoneInfo

from sodagen import tuning
from sodagen.calibration.bands import level_change, margins_of
from sodagen.calibration.calendar import SpecialDays
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.exclusions import trailing
from sodagen.calibration.points import TRANSFORMS, Point, median, quantile, robust_stddev
from sodagen.checks.check import ANY_KEY, Check, Family, Fixed, Loaded, Never, NoEvent, Proposal, Scale, Usual
from sodagen.checks.exemptions import Exemption
from sodagen.checks.grains import Hour, Window, day_in
from sodagen.checks.measures import History
from sodagen.checks.metrics import Percent
from sodagen.checks.relative import Relative
from sodagen.checks.traits import Symptom
from sodagen.common.rounding import outward
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.ranges import wanders
from sodagen.sql.terms import ALL

REGULAR_AFTER = 7  # periods, which show whether exceptions come as a rule
CALM_SMALL_PERIODS = 7  # that must have kept within the limits, for such periods to be judged
FEWEST_TO_FOLLOW = 14  # periods, to fit a comparison with earlier ones on
RECENT = 14  # periods, whose level stands in where there are none to compare with
EMPTY_HOURS = 0.8  # of a weekday's hours, for the whole day to be expected empty
LEAST_PAD = 5  # rows
FEWEST_JUDGED = 10  # rows. With fewer, one row moves any share by a tenth
COMPARABLE = 0.6  # of the periods must have earlier ones to compare with
LARGE_ENOUGH = 100  # rows, with which a period is judged however large the others are
SPARSE_BELOW = 30  # values in a usual period
CLEAR_OF_WILD = 1.5  # times the size of the largest small period that was out of its limits
MAY_BE_NONE = 8  # where fewer rows are expected, chance alone will one day leave none
SMALL_PERIOD = 0.3  # of the usual size: periods below it are too noisy for the others' band
DRIFT_DEVIATIONS = 3  # by which the levels of a history's parts differ, if it drifts


@dataclass(frozen=True)
class TrainingData:
    plan: Plan
    history: History
    excluded: frozenset[date]
    quiet: tuple[date, ...]
    starts: Mapping[str, int]  # for each column that was added, the period in which its values begin
    special: SpecialDays

    def start_of(self, check: Check) -> int:
        return max((self.starts.get(name, 0) for name in check.columns), default=0)

    def seen_by(self, check: Proposal) -> "TrainingData":
        """The periods before a column was added say nothing about it."""
        start, history = self.start_of(check), self.history
        narrowed = replace(
            history, first=max(start, history.first), whole_from=max(start, history.whole_from)
        )
        return replace(self, history=narrowed) if start else self

    def counts_empty(self, check: Proposal) -> bool:
        """An hour may be empty on Sundays and the rush hour on Mondays, which only like hours tell."""
        return (
            self.plan.grain == Hour() and check.watches(Symptom.ROW_COUNT) and self.plan.counts.count(0) > 2
        )

    def points(self, check: Proposal, exemption: Exemption) -> list[Point]:
        history = self.history
        sizes = history.counts(check.expect.of if isinstance(check.expect, Usual) else ALL)
        series = zip(
            check.metric.series(history), sizes, exemption.holds(history), history.periods, strict=True
        )
        first = history.known_from(check.metric.measures())
        keeps_empty = (
            isinstance(check.expect, Loaded)
            or self.counts_empty(check)
            or (check.metric.is_row_count and isinstance(check.expect, Fixed))
        )
        points = [
            Point(index, value, size * (1 + check.metric.lingers))
            for index, (value, size, exempt, period) in enumerate(series)
            if index >= first and value is not None and (size or keeps_empty)
            if not exempt and period not in self.excluded
        ]
        # The few periods that the scan budget left whole confirm a key, but set no band.
        calendar = self.plan.calendar
        fewest = (
            calendar.grain.spans.established if calendar and self.start_of(check) else tuning.FEWEST_WHOLE
        )
        return [] if first and isinstance(check.expect, Usual) and len(points) < fewest else points


def column_starts(proposals: Sequence[Proposal], history: History) -> dict[str, int]:
    """A column that was empty at first, and has not been so for nearly as long since, was added then."""
    starts = {}
    for check in proposals:
        if check.metric.share_of and check.metric.base.symptom is Symptom.MISSING:
            shares = [(n, share) for n, share in enumerate(check.metric.series(history)) if share is not None]
            empty = [share > 99.999 for _, share in shares]
            if False in empty and sum(empty) - (lead := empty.index(False)) < lead / 10:
                starts[check.columns[0]] = shares[lead][0]
    return starts


def first_form(check: Proposal, training: TrainingData) -> Candidate:
    """The candidate as it was proposed, or as a share if its invariant has exceptions as a rule."""
    training = training.seen_by(check)
    quiet = (
        training.quiet
        if check.family in (Family.VOLUME, Family.DISTRIBUTION) or isinstance(check.expect, Usual)
        else ()
    )
    if lingers := check.metric.lingers:
        quiet = tuple(sorted({day + timedelta(later) for day in quiet for later in range(lingers + 1)}))
    exemption, as_share = Exemption(dates=quiet), False
    if training.plan.grain and training.plan.grain.is_timed:
        # A key that holds within an hour does not hold within two.
        adds_up = check.metric.base.adds_up or check.guards == ANY_KEY
        zone = training.plan.zone if adds_up and _changes_clocks(training.plan) else ""
        exemption = Exemption(days=tuple(dict.fromkeys(map(day_in, quiet))), clock_changes=zone)
    if isinstance(check.expect, Never) and check.metric.is_aggregate:
        points = training.points(check, exemption)
        regular = len(points) > REGULAR_AFTER and median(point.value for point in points) >= 2
        if (
            regular
            and not check.expect.strict
            and median(100 * point.value / point.size for point in points)
            <= check.expect.max_violation_percent
        ):
            check = replace(
                check,
                metric=Percent(check.metric),
                expect=Usual(Scale.SHARE, *tuning.BAD_ROWS, low=None),
                warns_only=check.expect.gross_percent is None,
            )
            as_share = True
    match check.expect:
        case Loaded() if check.metric.is_row_count:
            exemption = replace(_with_empty_times(exemption, training), kinds=training.special.closed)
        case NoEvent(fewest=fewest) if any(0 < rows < fewest for rows in training.history.rows):
            exemption = replace(exemption, fewest=int(outward(fewest, fewest / 3, up=True)))
        case Usual() if check.metric.base.is_row_count:
            # Whether an empty period is in order is for the check on loading to say.
            may_be_empty = 0 in training.history.rows or bool(training.special.closed)
            exemption = replace(exemption, fewest=int(may_be_empty and not training.counts_empty(check)))
        case Usual(of=of) if check.metric.measures() and not lingers:
            fewest, regular = _fewest(
                training.history.counts(of)[training.history.first :],
                training.history.rows[training.history.first :],
            )
            # A small period or two are incidents, which need no clause in the check.
            points = training.points(check, replace(exemption, fewest=fewest, of=of))
            exemption = replace(
                exemption, fewest=fewest if regular or training.special.are_small else 0, of=of
            )
            return Candidate(check, points, exemption, as_share=as_share)
    return Candidate(check, training.points(check, exemption), exemption, as_share=as_share)


def _changes_clocks(plan: Plan) -> bool:
    zone, year = ZoneInfo(plan.zone), plan.periods[-1].year
    return len({zone.utcoffset(datetime(year, month, 1)) for month in range(1, 13)}) > 1


def _with_empty_times(exemption: Exemption, training: TrainingData) -> Exemption:
    """The weekdays and the hours that are often empty, or have so few rows that one day they will be."""
    if not training.plan.grain or training.plan.grain.days > 1:
        return exemption
    by_time: dict[tuple[int, int], list[int]] = {}
    for period, rows in zip(training.plan.periods, training.history.rows, strict=False):
        if period not in training.excluded and period not in training.quiet:
            by_time.setdefault((period.isoweekday(), getattr(period, "hour", 0)), []).append(rows)
    usual = median(rows for rows in training.history.rows if rows)
    hours = sorted({hour for _, hour in by_time})
    # The usual hour lies between night and day, so a quarter of it is very little.
    few = min(MAY_BE_NONE, usual / 4 if len(hours) == 1 else usual)

    def is_empty(weekday: int, hour: int) -> bool:
        if not (rows := sorted(by_time.get((weekday, hour), ()))):
            return weekday > 5 and not isinstance(training.plan.grain, Window)  # a stream has no day off
        return rows.count(0) > tuning.OFTEN_EMPTY * len(rows) or quantile(rows, 0.25) < few

    weekdays = tuple(
        day for day in range(1, 8) if sum(is_empty(day, hour) for hour in hours) > EMPTY_HOURS * len(hours)
    )
    others = [day for day in range(1, 8) if day not in weekdays]
    nights = tuple(hour for hour in hours if any(is_empty(day, hour) for day in others))
    return replace(exemption, weekdays=weekdays, hours=nights)


def _fewest(sizes: Sequence[int], rows: Sequence[int]) -> tuple[int, bool]:
    """The size below which a period is small, and whether such periods are to be expected."""
    loaded = sorted(size for size, count in zip(sizes, rows, strict=True) if count)
    usual = quantile(loaded, 0.6)
    fewest = max(1, min(LARGE_ENOUGH, SMALL_PERIOD * usual), min(FEWEST_JUDGED, usual / 2))
    # A column that is mostly empty may be wholly so one day, which leaves nothing to average.
    sparse = usual < SPARSE_BELOW and list(sizes) != list(rows)
    regular = sparse or loaded[len(loaded) // tuning.PERIODS_PER_SMALL_ONE] < fewest
    return int(outward(fewest, max(1, fewest / 3), up=True)), regular


def narrowed_exemption(candidate: Candidate, training: TrainingData) -> Exemption:
    """Small periods are judged too, as far down as they have kept well within the others' limits."""
    exemption = candidate.exemption
    if not isinstance(candidate.check.expect, Usual) or exemption.fewest <= FEWEST_JUDGED:
        return exemption
    points = training.seen_by(candidate.check).points(candidate.check, replace(exemption, fewest=0))
    small = [point for point in points if point.size < exemption.fewest]
    narrower = replace(candidate, margin_factor=tuning.INNER_MARGIN_FACTOR * candidate.margin_factor)
    if not (inner := narrower.limits()):
        return exemption
    wild = max((point.size for point in small if inner.alarm(point.value)), default=0)
    calm = sorted(point.size for point in small if point.size > max(CLEAR_OF_WILD * wild, FEWEST_JUDGED))
    if len(calm) < CALM_SMALL_PERIODS:
        return exemption
    return replace(exemption, fewest=int(outward(calm[0], max(1, calm[0] / 4), up=False)))


def best_form(candidate: Candidate, training: TrainingData) -> Candidate:
    """Fixed thresholds read best, so following recent periods has to be far sharper, or needed."""
    expect, calendar = candidate.check.expect, training.plan.calendar
    training = training.seen_by(candidate.check)
    candidate = replace(candidate, excluded=candidate.broken_periods())
    if (
        not isinstance(expect, Usual)
        or not expect.follows
        or not calendar
        or calendar.own_filter
        or len(candidate.kept) < FEWEST_TO_FOLLOW
    ):
        return candidate
    kind = "rows" if candidate.check.metric.is_row_count else "sharp" if expect.sharp else "other"
    gain = tuning.RELATIVE_WIDTHS["drifting" if _drifts(candidate, expect) else kind]
    must_follow = expect.is_figure or wanders([point.value for point in candidate.kept])
    best, narrowest = candidate, inf if must_follow else gain * width_of(candidate)
    baselines = (*calendar.grain.spans.baselines, *([tuning.LAST_FEW] if expect.is_figure else []))
    for lags in dict.fromkeys(baselines):
        relative = _relative(candidate, expect, lags, training)
        if (
            len(relative.kept) >= min(COMPARABLE * len(candidate.kept), tuning.AMPLE_PERIODS)
            and width_of(relative) < narrowest
            and _settled(relative, candidate)
        ):
            best, narrowest = relative, width_of(relative)
    return best


def following(candidate: Candidate, lags: tuple[int, ...], training: TrainingData) -> Proposal:
    """Its check, as a comparison with those earlier periods."""
    expect, values = candidate.check.expect, sorted(point.value for point in candidate.kept)
    assert isinstance(expect, Usual)
    recent = candidate.kept[-max(RECENT, lags[0]) :]
    usual = float(f"{median(point.value for point in recent):.4g}")
    if expect.scale is Scale.SIZE:
        small = candidate.check.metric.is_row_count and (
            values[len(values) // 10] < SMALL_PERIOD * usual or usual < tuning.PADDED_BELOW
        )
        added = max(LEAST_PAD, usual * tuning.PAD_SHARE) if small else expect.pad
        pad = outward(added, added / 2, up=True) if added else 0
        metric = Relative(
            candidate.check.metric, lags, 0 if training.counts_empty(candidate.check) else usual, pad
        )
        expect = replace(expect, low=None if expect.low is None else 0, unchanged=100)
    else:
        metric = Relative(candidate.check.metric, lags, usual)
        least, most = tuning.RELATIVE_SHARE if expect.scale is Scale.SHARE else (expect.least, expect.most)
        expect = replace(
            expect,
            scale=Scale.PLAIN,
            least=least,
            most=most,
            low=None if expect.low is None else -inf,
            unchanged=0,
        )
    return replace(candidate.check, metric=metric, expect=expect)


def _relative(
    candidate: Candidate, expect: Usual, lags: tuple[int, ...], training: TrainingData
) -> Candidate:
    check, to_scale = following(candidate, lags, training), TRANSFORMS[expect.scale][0]
    # Just after a lasting change, the periods to compare with are still on the old level.
    split = level_change([to_scale(point.value) for point in candidate.kept], 0)
    moved = (
        range(0)
        if split is None
        else range(candidate.kept[split].period, candidate.kept[split].period + max(lags))
    )
    newest = candidate.points[-1].period
    points = [
        p
        for p in training.points(check, candidate.exemption)
        if p.period <= newest and (p.period not in moved or newest in moved)
    ]
    relative = replace(candidate, check=check, points=points)
    return replace(relative, excluded=relative.broken_periods() | set(candidate.live))


def _settled(relative: Candidate, fixed: Candidate) -> bool:
    """Recent periods are no yardstick just after a change, nor when they hide a fault that goes on."""
    if relative.limits() is None:
        return False
    return (
        bool(relative.live)
        if fixed.live
        else trailing(relative.excluded, relative.points) < 2 or bool(relative.live)
    )


def width_of(candidate: Candidate) -> float:
    """In factors for sizes, else in the metric's own units, so that forms can be compared."""
    expect = candidate.check.expect
    assert isinstance(expect, Usual)
    spread = margins_of(candidate.kept, expect)
    below = spread.below if expect.low is not None else 0
    if expect.scale is Scale.SIZE:
        return below + spread.above
    back = TRANSFORMS[expect.scale][1]
    return back(spread.centre + spread.above) - back(spread.centre - below)


def _drifts(candidate: Candidate, expect: Usual) -> bool:
    values = [TRANSFORMS[expect.scale][0](point.value) for point in candidate.kept]
    length = max(4, len(values) // 6)
    parts = [values[max(0, end - length) : end] for end in range(len(values), length // 2, -length)]
    levels = [median(part) for part in parts]
    return max(levels) - min(levels) > max(expect.least, DRIFT_DEVIATIONS * median(map(robust_stddev, parts)))
