"""Checks that a person stated. They are measured like the others, but never dropped."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil

from sodagen import tuning
from sodagen.calibration.bands import never_limits, tolerance
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.evidence import evidence
from sodagen.calibration.exclusions import outbreaks
from sodagen.calibration.forms import TrainingData
from sodagen.calibration.points import Point
from sodagen.checks.check import DECLARED, Band, Fixed, Limits, Never, Origin, Proposal, check_id
from sodagen.checks.comparisons import Exemption
from sodagen.checks.grains import Grain
from sodagen.checks.metrics import Missing
from sodagen.checks.outside import Opaque, Undated
from sodagen.common.rounding import readable
from sodagen.common.text import counted, from_to, joined
from sodagen.errors import InputError
from sodagen.sources.base import RefusedQuery, Source

TRIED_PERIODS = 7  # for a query that has to run once for each


def measure(check: Proposal, training: TrainingData, source: Source) -> tuple[Proposal, Candidate]:
    complete = len(training.plan.periods) or 1
    if isinstance(check.metric, Opaque) and check.origin is Origin.PERSON:
        points = _tried(check, training, source, range(max(0, complete - TRIED_PERIODS), complete))
    else:
        points = [point for point in training.points(check, Exemption()) if point.period < complete]
    grain = training.plan.grain
    if isinstance(check.expect, Fixed):
        check = replace(check, warn=check.expect.warn, fail=check.expect.fail)
        said = joined(check.what, _seen(check, points, grain))
        return replace(check, evidence=said), Candidate(check, points)
    assert isinstance(check.expect, Never)
    candidate = Candidate(replace(check, what=check.what.rstrip(".")), points, excluded=outbreaks(points))
    limits = Limits(fail=Band(high=0))
    tolerant = sum(bool(p.value) for p in candidate.kept) > tuning.RARELY_BROKEN * len(candidate.kept)
    if tolerant:
        most = max(point.value for point in candidate.kept)
        limits = never_limits(candidate.kept, check.expect, 1) or Limits(Band(high=ceil(tolerance(most))))
    said = evidence(replace(candidate, excluded=set()), grain) if points else check.what
    return replace(check, warn=limits.warn, fail=limits.fail, tolerant=tolerant, evidence=said), candidate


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
    return {check_id(check.columns, check.topic.removeprefix(DECLARED)): check for check in declared}


def with_stated(fitted: Sequence[Proposal], stated: Sequence[Proposal]) -> list[Proposal]:
    """A declared check's twin was fitted too, to find the broken periods and keep fallbacks out."""
    twins, kept = twins_of(stated), {check.id: check for check in (*fitted, *stated)}
    for check in fitted:
        if declared := twins.get(check.id):
            del kept[check.id]
            # It also knows the texts that loaders write for NULL.
            if isinstance(check.metric, Missing) and not check.tolerant:
                kept[declared.id] = replace(declared, metric=check.metric)
        # dbt's key is unique in the whole table, and not just in each period.
        key = twins.get(check_id(check.columns, "unique"))
        if check.topic == "new_keys" and key and key.fail == check.warn and not check.tolerant:
            kept[check.id] = replace(check, warn=None, fail=key.fail)
    is_dated = any(isinstance(check.metric, Undated) and check.fail == Band(high=0) for check in fitted)
    return [
        c
        for c in kept.values()
        if not (is_dated and isinstance(c.metric, Undated) and c.topic.startswith(DECLARED))
    ]
