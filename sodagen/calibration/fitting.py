"""Sets the candidates' thresholds from the table's history, and drops the noisy and the redundant."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from math import log

from sodagen.calibration.candidate import Candidate
from sodagen.calibration.evidence import evidence
from sodagen.calibration.forms import FEWEST_WHOLE, Past, best_form, column_starts, first_form
from sodagen.calibration.history import read_history
from sodagen.calibration.late_data import settle
from sodagen.calibration.replay import SENSITIVITIES, Replay, hold_budget
from sodagen.calibration.selection import select
from sodagen.calibration.stated import measure
from sodagen.checks.check import Fixed, Never, Origin, Proposal, Usual
from sodagen.checks.comparisons import Trend
from sodagen.checks.measures import Measure, extrapolates
from sodagen.checks.metrics import Invalid, Missing, Rows
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.profile import Profile
from sodagen.settings.model import Settings
from sodagen.sources.base import Source
from sodagen.sql.terms import count

SAMPLED_MARGIN_FACTOR = 1.2
USUAL_SUITE = 100  # checks, for which the margins are set


@dataclass(frozen=True)
class Calibration:
    checks: tuple[Proposal, ...]
    incidents: Mapping[date, tuple[str, ...]]  # each with the columns that were broken
    unsettled: tuple[str, ...]  # columns with checks that were left out, as they settle too late
    unguarded: tuple[str, ...]  # columns whose gaps come and go too wildly for any check
    replay: Replay
    live: Mapping[str, tuple[date, ...]]  # by id, the newest periods that a check finds broken
    past: Past
    trials: Mapping[str, Candidate]  # by id, the past of every candidate, kept or not


def calibrate(
    source: Source, profile: Profile, candidates: Sequence[Proposal], settings: Settings
) -> Calibration:
    plan = profile.plan
    grain = plan.grain
    candidates = _measurable(candidates, plan)
    history = read_history(source, plan, _measures(candidates))
    starts = grain.start_of if grain else lambda day: day
    quiet = tuple(sorted(set(map(starts, settings.quiet_dates)))) if grain else ()
    excluded = frozenset(map(starts, settings.exclude_dates))
    past = Past(plan, history, excluded, quiet, column_starts(candidates, history))

    stated = [measure(check, past, source) for check in candidates if _is_stated(check)]
    forms = [first_form(check, past) for check in candidates if not _is_stated(check)]
    trials = settle(forms, past, profile)
    longest_lag = grain.spans.longest_lag if grain else 0
    unsettled = [trial.check for trial in trials if trial.lag > longest_lag]
    trials = [best_form(trial, past) for trial in trials if trial.points and trial.lag <= longest_lag]
    margin_factor, budget = SENSITIVITIES[settings.sensitivity]
    for trial in trials:
        trial.margin_factor = margin_factor * _small_sample_factor(trial.check, plan, len(trials))
    most = round(settings.cutoffs.checks_per_column * len(plan.columns))
    incidents = _share_incidents(trials, most)
    tried = {trial.check.id: trial for trial in (*trials, *(trial for _, trial in stated))}
    trials, replay = select(trials, most), Replay()
    if grain and not plan.thin:
        trials, replay = hold_budget(trials, len(plan.periods), set(incidents), budget)

    order = {column.name: place for place, column in enumerate(plan.columns)}
    checks = [replace(t.finished(), evidence=evidence(t, grain), tolerant=t.has_exceptions) for t in trials]
    checks += [check for check, _ in stated]
    checks.sort(key=lambda check: order.get(check.columns[0], len(order)) if check.columns else -1)
    rules = (trial for _, trial in stated)
    guarded = {check.guards for check in (*checks, *unsettled)}
    return Calibration(
        checks=tuple(checks),
        incidents={history.periods[period]: columns for period, columns in sorted(incidents.items())},
        unsettled=_columns_of(unsettled),
        unguarded=_columns_of(c for c in candidates if c.watches(Missing) and c.guards not in guarded),
        replay=replay,
        live={
            t.check.id: tuple(history.periods[n] for n in t.live)
            for t in (*trials, *rules)
            if grain and t.live
        },
        past=past,
        trials=tried,
    )


def _is_stated(check: Proposal) -> bool:
    return check.origin is Origin.PERSON or isinstance(check.expect, Fixed)


def _columns_of(checks: Iterable[Proposal]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for check in checks for column in check.columns[:1]))


def _small_sample_factor(check: Proposal, plan: Plan, candidates: int) -> float:
    """More checks are more chances of a false alarm, and a sample has shown less of the tails."""
    sampled = plan.scan.sampled and check.metric.measures() and not check.watches(Rows)
    return (SAMPLED_MARGIN_FACTOR if sampled else 1) * (1 + max(0, 0.06 * log(candidates / USUAL_SUITE)))


def _measurable(candidates: Sequence[Proposal], plan: Plan) -> list[Proposal]:
    """Those that the history, as far as it is read, can support."""
    few_whole = plan.scan.sampled and plan.scan.whole < FEWEST_WHOLE

    def lacks_history(check: Proposal) -> bool:
        return bool(plan.thin or (few_whole and not all(map(extrapolates, check.metric.measures()))))

    kept = [check for check in candidates if not (isinstance(check.expect, Usual) and lacks_history(check))]
    unlisted = (check for check in kept if not (isinstance(check.metric, Invalid) and check.metric.allowed))
    return kept if plan.scan.whole else list(map(_unconfirmed, unlisted))


def _unconfirmed(check: Proposal) -> Proposal:
    """A sample cannot show that something never happens."""
    return (
        replace(check, expect=replace(check.expect, allow_outliers=True))
        if isinstance(check.expect, Never)
        else check
    )


def _measures(candidates: Sequence[Proposal]) -> list[Measure]:
    sizes = (count(check.expect.of) for check in candidates if isinstance(check.expect, Usual))
    return [*(one for check in candidates for one in check.metric.measures()), *sizes]


def _share_incidents(trials: Sequence[Candidate], most: int) -> dict[int, tuple[str, ...]]:
    """What broke one check of a column has disturbed its others; a broken load has disturbed all."""
    broken: dict[tuple[str, ...], set[int]] = {}
    for trial in select(trials, most):
        # A trend stays off for days after the day that was at fault.
        if not trial.check.watches(Trend):
            broken.setdefault(trial.check.columns[:1], set()).update(trial.excluded)
    for trial in trials:
        for key in ((), *((name,) for name in trial.check.columns)):
            trial.excluded = trial.excluded | broken.get(key, set())
    periods = set().union(*broken.values())
    return {period: tuple(key[0] for key in broken if key and period in broken[key]) for period in periods}
