"""Sets the candidates' thresholds from the table's history, and drops the noisy and the redundant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from math import log

from sodagen.calibration.ageing import settle
from sodagen.calibration.evidence import evidence
from sodagen.calibration.forms import FEWEST_WHOLE, Past, best_form, first_form
from sodagen.calibration.history import read_history
from sodagen.calibration.replay import SENSITIVITIES, Replay, hold_budget
from sodagen.calibration.selection import select
from sodagen.calibration.trial import Trial
from sodagen.checks.check import Check, Never, Usual
from sodagen.checks.metrics import Measure, count, extrapolates
from sodagen.profiling.profile import Profile
from sodagen.settings import Settings
from sodagen.sources.base import Source

LONGEST_LAG = {"day": 21, "week": 6, "month": 3}
SAMPLED_STRETCH = 1.2
USUAL_SUITE = 100  # checks, for which the margins are set


@dataclass(frozen=True)
class Calibration:
    checks: tuple[Check, ...]
    incidents: Mapping[date, tuple[str, ...]]  # each with the columns that were broken
    unsettled: tuple[str, ...]  # columns with checks that were left out, as they settle too late
    unguarded: tuple[str, ...]  # columns whose gaps come and go too wildly for any check
    replay: Replay


def calibrate(
    source: Source, profile: Profile, candidates: Sequence[Check], settings: Settings
) -> Calibration:
    plan = profile.plan
    grain = plan.calendar.grain if plan.calendar else None
    candidates = [check for check in candidates if not (plan.thin and isinstance(check.expect, Usual))]
    if plan.scan.sampled and plan.scan.whole < FEWEST_WHOLE:
        candidates = [
            c
            for c in candidates
            if not isinstance(c.expect, Usual) or all(map(extrapolates, c.metric.measures()))
        ]
    if not plan.scan.whole:
        candidates = [_unconfirmed(check) for check in candidates if check.topic != "values"]
    history = read_history(source, plan, _measures(candidates))
    starts = plan.calendar.start_of if plan.calendar else lambda day: day
    quiet = tuple(sorted(set(map(starts, settings.quiet_dates)))) if grain else ()
    past = Past(plan, history, frozenset(map(starts, settings.exclude_dates)), quiet)

    trials = settle([first_form(check, past) for check in candidates], past, profile)
    unsettled = [trial for trial in trials if grain and trial.lag > LONGEST_LAG[grain]]
    trials = [
        best_form(trial, past)
        for trial in trials
        if trial.points and not (grain and trial.lag > LONGEST_LAG[grain])
    ]
    stretch, budget = SENSITIVITIES[settings.sensitivity]
    for trial in trials:
        sampled = bool(plan.scan.sampled and trial.check.metric.measures() and trial.check.topic != "rows")
        # More checks are more chances of a false alarm.
        trial.stretch = (
            stretch
            * (SAMPLED_STRETCH if sampled else 1)
            * (1 + max(0, 0.06 * log(len(trials) / USUAL_SUITE)))
        )
    incidents = _share_incidents(trials, len(plan.columns))
    trials, replay = select(trials, len(plan.columns)), Replay()
    if grain and not plan.thin:
        trials, replay = hold_budget(trials, len(plan.periods), set(incidents), budget)

    guarded = {trial.check.guards for trial in (*trials, *unsettled)}
    order = {column.name: place for place, column in enumerate(plan.columns)}
    trials.sort(key=lambda trial: order[trial.check.columns[0]] if trial.check.columns else -1)
    return Calibration(
        tuple(
            replace(trial.finished(), evidence=evidence(trial, grain), tolerant=trial.has_exceptions)
            for trial in trials
        ),
        {history.periods[period]: columns for period, columns in sorted(incidents.items())},
        tuple(dict.fromkeys(column for trial in unsettled for column in trial.check.columns[:1])),
        tuple(
            dict.fromkeys(
                c.columns[0] for c in candidates if c.topic == "missing_share" and c.guards not in guarded
            )
        ),
        replay,
    )


def _unconfirmed(check: Check) -> Check:
    """A sample cannot show that something never happens."""
    return (
        replace(check, expect=replace(check.expect, strays=True))
        if isinstance(check.expect, Never)
        else check
    )


def _measures(candidates: Sequence[Check]) -> list[Measure]:
    sizes = (count(check.expect.of) for check in candidates if isinstance(check.expect, Usual))
    return [*(measure for check in candidates for measure in check.metric.measures()), *sizes]


def _share_incidents(trials: Sequence[Trial], columns: int) -> dict[int, tuple[str, ...]]:
    """What broke one check of a column has disturbed its others; a broken load has disturbed all."""
    broken: dict[tuple[str, ...], set[int]] = {}
    for trial in select(trials, columns):
        # A trend stays off for days after the day that was at fault.
        if trial.check.topic != "trend":
            broken.setdefault(trial.check.columns[:1], set()).update(trial.aside)
    for trial in trials:
        for key in ((), *((name,) for name in trial.check.columns)):
            trial.aside = trial.aside | broken.get(key, set())
    periods = set().union(*broken.values())
    return {period: tuple(key[0] for key in broken if key and period in broken[key]) for period in periods}
