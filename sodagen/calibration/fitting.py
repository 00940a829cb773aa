"""Sets the candidates' thresholds from the table's history, and drops the noisy and the redundant."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from sodagen import tuning
from sodagen.calibration.anchoring import with_anchor
from sodagen.calibration.budget import hold_budget
from sodagen.calibration.calendar import special_days
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.coverage import unguarded, with_catches
from sodagen.calibration.evidence import evidence
from sodagen.calibration.forms import TrainingData, column_starts
from sodagen.calibration.history import read_history
from sodagen.calibration.selection import Selection, measures_of
from sodagen.calibration.special_checks import for_small_periods, for_special_days, unguarded_when_small
from sodagen.calibration.stated import measure, with_limits, with_stated
from sodagen.calibration.updates import for_changed_rows
from sodagen.calibration.young import young_checks
from sodagen.checks.check import Family, Fixed, Never, Origin, Proposal, Usual
from sodagen.checks.measures import extrapolates
from sodagen.checks.traits import Symptom
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.profile import Profile
from sodagen.sources.base import Source
from sodagen.sql.terms import TopCount


@dataclass(frozen=True)
class Calibration:
    checks: tuple[Proposal, ...]
    excluded_periods: Mapping[date, tuple[str, ...]]  # each with the columns that were broken
    unsettled: tuple[str, ...]  # columns with checks that were left out, as they settle too late
    unguarded: Mapping[str, Mapping[str, str]]  # by column, each gross fault that would pass, and why
    live: Mapping[str, tuple[date, ...]]  # by id, the newest periods that a check finds broken
    training: TrainingData
    candidates: Mapping[str, Candidate]  # by id, the past of each candidate that was measured, kept or not


def calibrate(
    source: Source, profile: Profile, proposals: Sequence[Proposal], written: Collection[str]
) -> Calibration:
    """`written` has the ids of the checks that a file has, which are measured in any case."""
    plan, grain, settings = profile.plan, profile.plan.grain, source.settings
    proposals = _measurable([check for check in proposals if not _would_leak(check, profile)], plan)
    first = list(_read_at_once(proposals, written, source))
    history = read_history(source, plan, measures_of(first))
    quiet = tuple(sorted(grain.starts_in(settings.quiet_dates))) if grain else ()
    excluded = frozenset(grain.starts_in(settings.exclude_dates) if grain else ())
    special = special_days(source, plan, history, first, [*quiet, *excluded])
    training = TrainingData(plan, history, excluded, quiet, column_starts(first, history), special)

    stated = [measure(check, training, source) for check in proposals if _is_stated(check)]
    selection = Selection(source, training, profile, [check for check in proposals if not _is_stated(check)])
    candidates, broken = selection.chosen(), selection.broken
    periods = set().union(*broken.values())
    columns_by_period = {
        period: tuple(key[0] for key in broken if key and period in broken[key]) for period in periods
    }
    unsettled = [
        candidate.check for candidate in selection.candidates.values() if selection.is_too_late(candidate)
    ]
    if grain and not plan.thin:
        budget = tuning.SENSITIVITIES[settings.sensitivity][1] * grain.spans.budget
        candidates = _within_budget(candidates, len(plan.periods), periods, budget)

    order = {column.name: place for place, column in enumerate(plan.columns)}
    checks = [
        replace(
            with_anchor(with_catches(one, selection.injection), one, selection.training),
            evidence=evidence(one, grain),
            tolerant=one.has_exceptions,
        )
        for one in candidates
    ]
    gaps = unguarded(profile, [*checks, *(check for check, _ in stated)])
    checks = with_stated(checks, list(with_limits((check for check, _ in stated), written)))
    if settings.wants(Family.CONSISTENCY):
        updates = [measure(check, training, source) for check in for_changed_rows(profile, checks)]
        stated += updates
        checks += [check for check, _ in updates]
    twins = list(_twins(selection, candidates))
    checks += [replace(one.finished(), evidence=evidence(one, grain)) for one in twins]
    young = list(young_checks(selection, profile, candidates))
    checks += [candidate.check for candidate in young]
    checks.sort(key=lambda c: (c.is_monitor, order.get(c.columns[0], len(order)) if c.columns else -1))
    rules = (candidate for _, candidate in stated)
    return Calibration(
        checks=tuple(checks),
        excluded_periods={
            history.periods[period]: columns for period, columns in sorted(columns_by_period.items())
        },
        unsettled=_columns_of(unsettled),
        unguarded=gaps,
        live={
            t.check.id: tuple(history.periods[n] for n in t.live)
            for t in (*candidates, *rules)
            if grain and t.live
        },
        training=selection.training,
        candidates=selection.candidates
        | {candidate.check.id: candidate for candidate in (*twins, *young)}
        | {check.id: candidate for check, candidate in stated},
    )


def _read_at_once(
    proposals: Sequence[Proposal], written: Collection[str], source: Source
) -> Iterator[Proposal]:
    """The others are read only if the selection comes to them."""
    # On a narrow table, a server's second scan would cost more than the fallbacks that share the first.
    by_rules, offered = [check for check in proposals if check.origin is not Origin.MODEL], set[str]()
    may_scan_again = source.is_in_process or len(set(measures_of(by_rules))) > tuning.EAGER_MEASURES
    for check in proposals:
        is_fallback, measures = check.guards in offered, check.metric.measures()
        is_costly = any(
            isinstance(one, TopCount) or (is_fallback and not extrapolates(one)) for one in measures
        )
        may_wait = is_costly or (may_scan_again and check.columns)
        is_needed = _tells_of_the_table(check) or check.is_claim or _is_stated(check) or check.id in written
        if is_needed or not may_wait:
            yield check
        offered.update(filter(None, (check.guards, *check.covers)))


def _tells_of_the_table(check: Proposal) -> bool:
    """When its columns began, how late its rows come, or which of its days are special."""
    return check.is_main or check.watches(Symptom.MISSING | Symptom.EARLY_END)


def _twins(selection: Selection, chosen: Sequence[Candidate]) -> Iterator[Candidate]:
    proposed = {check.id: check for check in selection.proposals}
    for candidate in chosen:
        yield from for_special_days(candidate, proposed[candidate.check.id], selection.training)
    by_rules = [check for check in selection.proposals if check.origin is not Origin.MODEL]
    own = [one for one in chosen if one.check.origin is not Origin.MODEL]
    sizes = list(unguarded_when_small(own, by_rules))
    selection.read([check for check, _ in sizes])
    for check, monitors in sizes:
        yield from for_small_periods(check, monitors, selection.training)


def _within_budget(
    candidates: Sequence[Candidate], periods: int, excluded: set[int], budget: float
) -> list[Candidate]:
    """The model's checks get what the others leave of it, so that none of those is widened for them."""
    own, advised = (
        [one for one in candidates if (one.check.origin is Origin.MODEL) == by_model]
        for by_model in (False, True)
    )
    own, spent = hold_budget(own, periods, excluded, budget)
    return own + hold_budget(advised, periods, excluded, budget - spent)[0]


def _would_leak(check: Proposal, profile: Profile) -> bool:
    """Whether fitting would write down a personal column's values. A rule may forget to think of that."""
    if check.origin is Origin.PERSON or check.metric.baseline or not check.metric.base.shows.result:
        return False
    return any(column.personal for column in profile.named(check.metric.columns_read))


def _is_stated(check: Proposal) -> bool:
    return check.origin is Origin.PERSON or isinstance(check.expect, Fixed)


def _columns_of(checks: Iterable[Proposal]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for check in checks for column in check.columns[:1]))


def _measurable(proposals: Sequence[Proposal], plan: Plan) -> list[Proposal]:
    """Those that the history, as far as it is read, can support."""
    few_whole = plan.scan.sampled and plan.scan.whole < tuning.FEWEST_WHOLE

    def lacks_history(check: Proposal) -> bool:
        return bool(plan.thin or (few_whole and not all(map(extrapolates, check.metric.measures()))))

    kept = [check for check in proposals if not (isinstance(check.expect, Usual) and lacks_history(check))]
    unlisted = (check for check in kept if not check.metric.valid_values)
    return kept if plan.scan.whole else list(map(_unconfirmed, unlisted))


def _unconfirmed(check: Proposal) -> Proposal:
    """A sample cannot show that something never happens."""
    return (
        replace(check, expect=replace(check.expect, allow_outliers=True))
        if isinstance(check.expect, Never)
        else check
    )
