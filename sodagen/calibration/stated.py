"""Checks that a person stated. They are measured like the others, but never dropped."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from sodagen import tuning
from sodagen.calibration.bands import never_limits
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.evidence import evidence
from sodagen.calibration.exclusions import outbreaks
from sodagen.calibration.forms import TrainingData, first_form
from sodagen.calibration.points import Point, quantile
from sodagen.checks.check import (
    DECLARED,
    Band,
    Fixed,
    Limits,
    Never,
    Origin,
    Proposal,
    Scale,
    Usual,
    check_key,
)
from sodagen.checks.exemptions import Exemption
from sodagen.checks.grains import Grain
from sodagen.checks.metrics import Percent
from sodagen.checks.traits import Symptom
from sodagen.checks.whole_table import Undated
from sodagen.common.progress import remark
from sodagen.common.rounding import readable
from sodagen.common.text import counted, from_to, joined
from sodagen.errors import InputError
from sodagen.sources.base import RefusedQuery, Source
from sodagen.sql.terms import Term

TRIED_PERIODS = 7  # for a query that has to run once for each


def measure(check: Proposal, training: TrainingData, source: Source) -> tuple[Proposal, Candidate]:
    if not isinstance(check.expect, Fixed):
        return _fitted_rule(check, training)
    complete = len(training.plan.periods) or 1
    if not check.metric.has_history and check.origin is Origin.PERSON:
        points = _tried(check, training, source, range(max(0, complete - TRIED_PERIODS), complete))
    else:
        points = _complete(training.points(check, Exemption()), training)
    check = replace(check, warn=check.expect.warn, fail=check.expect.fail)
    said = joined(check.what, _seen(check, points, training.plan.grain))
    return replace(check, evidence=said), Candidate(check, points)


def _complete(points: Iterable[Point], training: TrainingData) -> list[Point]:
    return [point for point in points if point.period < (len(training.plan.periods) or 1)]


def _fitted_rule(rule: Proposal, training: TrainingData) -> tuple[Proposal, Candidate]:
    """It comes as a share. A count reads better, and is enough while few rows break the rule."""
    assert isinstance(rule.expect, Never) and isinstance(rule.metric, Percent)
    check, grain = replace(rule, metric=rule.metric.metric), training.plan.grain
    points = _complete(training.points(check, Exemption()), training)
    candidate = Candidate(replace(check, what=check.what.rstrip(".")), points, excluded=outbreaks(points))
    limits = Limits(fail=Band(high=0))
    tolerant = sum(bool(p.value) for p in candidate.kept) > tuning.RARELY_BROKEN * len(candidate.kept)
    if tolerant:
        concerned = training.history.counts(rule.metric.of)
        small = quantile(sorted(concerned[p.period] for p in candidate.kept if concerned[p.period]), 0.1)
        counts = never_limits(candidate.kept, rule.expect, 1)
        # Half of a small period's rows must still be too many.
        if not (reachable := counts and counts.reachable(check.metric, small / 2)):
            return _as_share(replace(rule, what=candidate.check.what), rule.metric.of, training)
        limits = reachable
    said = evidence(replace(candidate, excluded=set()), grain) if points else check.what
    return replace(check, warn=limits.warn, fail=limits.fail, tolerant=tolerant, evidence=said), candidate


def _as_share(rule: Proposal, of: Term, training: TrainingData) -> tuple[Proposal, Candidate]:
    """The check gets no limits if even a period in which all rows break the rule would be an ordinary one."""
    expect = Usual(Scale.SHARE, tuning.BAD_ROWS[0], low=None, of=of)
    candidate = first_form(replace(rule, expect=expect), training)
    candidate.as_share, candidate.points = True, _complete(candidate.points, training)
    candidate.excluded = candidate.broken_periods()
    if not candidate.limits():
        return rule, candidate
    said = evidence(candidate, training.plan.grain)
    return replace(candidate.finished(), tolerant=True, evidence=said), candidate


def with_limits(stated: Iterable[Proposal], written: Collection[str]) -> Iterator[Proposal]:
    """A new rule that could never alarm is refused. One that the file has must not stop its regenerating."""
    for check in stated:
        problem = f"{check.what}: so many rows break it that its check could never alarm."
        if check.warn or check.fail:
            yield check
        elif check.id in written:
            remark(problem)
        else:
            raise InputError(f"{problem} Fix the data, narrow the rule, or give it a severity.")


def _tried(check: Proposal, training: TrainingData, source: Source, periods: range) -> list[Point]:
    points = []
    for index in periods:
        query = check.metric.query(replace(training.plan.scope, start=training.history.periods[index]))
        assert query
        try:
            points.append(Point(index, float(source.rows(query)[0][0]), training.history.rows[index]))
        except (RefusedQuery, TypeError, ValueError) as error:
            cause = error.cause if isinstance(error, RefusedQuery) else "It gives no number."
            raise InputError(f"The check {check.id} cannot run. {cause} Correct it in sodagen.yml.") from None
    return points


def _seen(check: Proposal, points: list[Point], grain: Grain | None) -> str:
    if not points:
        return ""
    values = sorted(point.value for point in points)
    span = from_to(readable(values[0]), readable(values[-1]))
    alarms = sum(check.limits.alarm(value) for value in values)
    if not grain:
        return f"Now {span}, which alarms." if alarms else f"Now {span}."
    seen = f"Was {span} in {counted(len(points), grain)}"
    return f"{seen}, {alarms} of which would have alarmed." if alarms else f"{seen}."


def twins_of(checks: Iterable[Proposal]) -> dict[str, Proposal]:
    """The declared ones, by the id of the fitted check that would say the same."""
    declared = (check for check in checks if check.topic.startswith(DECLARED))
    return {check_key(check.columns, check.topic.removeprefix(DECLARED)): check for check in declared}


def with_stated(fitted: Sequence[Proposal], stated: Sequence[Proposal]) -> list[Proposal]:
    """A declared check's twin was fitted too, to find the broken periods and keep fallbacks out."""
    twins, kept = twins_of(stated), {check.id: check for check in (*fitted, *stated)}
    for check in fitted:
        if declared := twins.get(check.id):
            del kept[check.id]
            # It also knows the texts that loaders write for NULL.
            if check.metric.symptom is Symptom.MISSING and not check.tolerant:
                kept[declared.id] = replace(declared, metric=check.metric)
        # dbt's key is unique in the whole table, and not just in each period.
        key = twins.get(check_key(check.columns, "unique"))
        if check.topic == "new_keys" and key and key.fail == check.warn and not check.tolerant:
            kept[check.id] = replace(check, warn=None, fail=key.fail)
    undated = {check.id for check in (*fitted, *stated) if isinstance(check.metric, Undated)}
    is_dated = any(check.id in undated and check.fail == Band(high=0) for check in fitted)
    return [c for c in kept.values() if not (is_dated and c.id in undated and c.topic.startswith(DECLARED))]
