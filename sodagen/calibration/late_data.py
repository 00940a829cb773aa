"""Metrics that depend on a period's age: rows that arrive late, and values that are filled in later."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from sodagen import tuning
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.forms import TrainingData
from sodagen.calibration.points import Point, median, robust_stddev
from sodagen.checks.check import Loaded, Usual
from sodagen.checks.traits import Symptom
from sodagen.profiling.planning.dates import LOAD_WORDS
from sodagen.profiling.planning.timeline import like_periods
from sodagen.profiling.profile import ColumnProfile, Profile, Role

WEEKDAYS_SHOWN = 35  # periods, from which a young one is compared with its own weekday
STILL_TO_COME = 0.005  # of a column's values, with which a period has settled
LEAST_NOISE = 0.005  # of a share that has never moved
NEWEST_SHORTFALL = 0.9  # of the largest, as late data leaves the newest period the emptiest
TOO_FEW_VALUES = 0.6  # of the usual share of filled rows, for a monitor to judge
ABOVE_NOISE = 1.5  # times the noise, for a shortfall to go on at that age
FILLING = 1.5  # times smaller the shortfall becomes with age, if periods fill up
FEWEST_PERIODS = 12  # fewer do not tell late data from noise


@dataclass(frozen=True)
class Lags:
    """The periods after which a period's rows are all there, and its values too."""

    rows: int = 0
    values: int = 0

    @classmethod
    def of(cls, candidates: Sequence[Candidate], training: TrainingData, profile: Profile) -> Self:
        if len(training.plan.periods) < FEWEST_PERIODS:
            return cls()
        rows = _rows_lag(candidates, training, profile)
        return cls(rows, max(rows, _values_lag(candidates, profile)))

    def settled(self, candidate: Candidate, training: TrainingData) -> Candidate:
        """On complete periods only, with the shortest lag at which its metric has settled."""
        lag, complete = self._lag_of(candidate, training), len(training.plan.periods) or 1
        end = min(complete, len(training.history.periods) - lag)
        return replace(candidate, points=[point for point in candidate.points if point.period < end], lag=lag)

    def _lag_of(self, candidate: Candidate, training: TrainingData) -> int:
        check, periods = candidate.check, len(training.history.periods)
        # The newest period has rows, however young it is, so a load that never came is told at once.
        if not self.values or isinstance(check.expect, Loaded):
            return 0
        if isinstance(check.expect, Usual) and check.metric.base.is_volume:
            return self.rows
        end = min(len(training.plan.periods), periods - self.values)
        old = [point for point in candidate.points if point.period < end]
        for age in sorted({0, self.rows} - {self.values}):
            so_far = replace(
                candidate, points=[one for one in candidate.points if one.period < periods - age]
            )
            if not (self._has_too_few(so_far, training, age) or _is_moved(so_far, old)):
                return age
        return self.values

    def _has_too_few(self, candidate: Candidate, training: TrainingData, age: int) -> bool:
        """Whether a monitor has too few values at that age, so that it would skip them or be noisy."""
        expect, history, judged = candidate.check.expect, training.history, candidate.points
        if not isinstance(expect, Usual) or not candidate.check.metric.base.is_aggregate or not judged:
            return False
        size = history.counts(expect.of)[newest := len(history.periods) - 1 - age]
        if expect.is_extreme and size >= candidate.exemption.fewest:
            return False  # the highest of a few values is no higher than that of many
        if size >= min(point.size for point in judged) or judged[-1].period == newest:
            return False
        filled = median(point.size / max(1, history.rows[point.period]) for point in judged)
        return age < self.rows or size < TOO_FEW_VALUES * filled * history.rows[newest]


def _rows_lag(candidates: Sequence[Candidate], training: TrainingData, profile: Profile) -> int:
    """A shortfall in the newest periods is an incident, unless something shows it to be their youth."""
    run = _run(_row_shortfalls(training))
    return len(run) + 1 if run and (_fades(run) or _rows_come_late(candidates, profile)) else 0


def _values_lag(candidates: Sequence[Candidate], profile: Profile) -> int:
    dates = {column.name: column for column in profile.having(Role.TIME)}
    lags = [0]
    for candidate in candidates:
        if candidate.check.watches(Symptom.MISSING) and not candidate.as_share:
            run = _run([point.value / 100 for point in candidate.points])
            column = dates.get(candidate.check.columns[0])
            if (
                run
                and run[0] > tuning.LATE_VALUES
                and (_fades(run) or (column and _happens_later(column, profile, run)))
            ):
                lags.append(_longest_wait(column, profile, len(run) + 1) if column else len(run) + 1)
    return max(lags)


def _happens_later(column: ColumnProfile, profile: Profile, run: Sequence[float]) -> bool:
    """Whether enough of the column's dates lie so long after their period that they cannot be there yet."""
    age = len(run) // 2
    return _share_still_to_come(column, profile, age) >= run[age] / 2


def _longest_wait(column: ColumnProfile, profile: Profile, lag: int) -> int:
    """The newest periods show one week's wait. Another's may be longer, as when it spans a weekend."""
    assert profile.plan.grain
    spans = profile.plan.grain.spans
    ages = range(lag, min(lag + spans.season, spans.longest_lag) + 1)
    return next((age for age in ages if _share_still_to_come(column, profile, age) <= STILL_TO_COME), lag)


def _share_still_to_come(column: ColumnProfile, profile: Profile, age: int) -> float:
    """Of its dates, those that lie in the future when their period is that old."""
    grain, period = profile.plan.grain, profile.layout.period
    assert grain
    ends = period.replace_strict({start: grain.shift(start, age + 1) for start in period.unique()})
    return column.layout.share(column.values >= ends)


def _row_shortfalls(training: TrainingData) -> list[float]:
    rows = training.history.rows
    step = training.plan.grain.spans.season if training.plan.grain and len(rows) > WEEKDAYS_SHOWN else 1
    earlier = (like_periods(rows, index, step) for index in range(len(rows)))
    return [
        1 - count / median(before)
        for count, before in zip(rows, earlier, strict=True)
        if before and median(before) and count
    ]


def _run(values: Sequence[float]) -> list[float]:
    """By how much the newest values stand above the settled ones, newest first, for as long as they do."""
    old = values[: round(len(values) * (1 - tuning.SETTLING))]
    if len(old) < FEWEST_PERIODS / 2:
        return []
    centre, noise = median(old), max(robust_stddev(old), LEAST_NOISE)
    excess = [value - centre for value in reversed(values)]
    # No settled period comes near what youth does to the newest.
    if excess[0] < max(tuning.LATE_DEVIATIONS * noise, tuning.LATE_SHORTFALL, sorted(old)[-2] - centre):
        return []
    return excess[: next(age for age, value in enumerate([*excess, 0]) if value < ABOVE_NOISE * noise)]


def _fades(run: Sequence[float]) -> bool:
    return len(run) > 1 and run[0] > FILLING * run[-1] and run[0] >= NEWEST_SHORTFALL * max(run)


def _rows_come_late(candidates: Sequence[Candidate], profile: Profile) -> bool:
    """A load that was cut off ends early in the day. Late rows are missing all through it."""
    for column in profile.having(Role.TIME):
        if column.column.words & LOAD_WORDS and profile.day is not None:
            delays = (column.values.dt.date() - profile.day.dt.date()).dt.total_days()
            return column.layout.vote(delays, lambda d: d.quantile(0.95)) > column.layout.vote(
                delays, lambda d: d.quantile(0.05)
            )
    for candidate in candidates:
        if candidate.check.watches(Symptom.EARLY_END) and len(candidate.points) > 1:
            return (
                candidate.points[-1].value <= sorted(point.value for point in candidate.points[:-1])[-2] + 0.5
            )
    return False


def _is_moved(candidate: Candidate, old: list[Point]) -> bool:
    """Whether the youngest periods come anywhere near the thresholds that the settled ones call for."""
    settled = replace(
        candidate,
        points=old,
        margin_factor=tuning.YOUNG_MARGIN_FACTOR if isinstance(candidate.check.expect, Usual) else 1,
    )
    limits = replace(settled, excluded=settled.broken_periods()).limits()
    young = candidate.points[len(old) :]
    # A metric with nothing to measure in the youngest period would not be evaluated there.
    unmeasured = not young and not candidate.exemption
    return limits is not None and (unmeasured or any(limits.alarm(point.value) for point in young[-2:]))
