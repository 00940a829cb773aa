"""Whether a check that sodagen wrote earlier still fits the table, so that it can be left alone."""

import re
from collections.abc import Mapping
from dataclasses import replace

from sodagen.calibration.history import read_history
from sodagen.calibration.points import Point, middle
from sodagen.checkfile.metrics import metric_of
from sodagen.checkfile.written import Written
from sodagen.checks.check import Band, Check, Fixed, Origin
from sodagen.checks.metrics import Metric
from sodagen.errors import SodagenError
from sodagen.naming import EXCEPTIONS
from sodagen.output.suite import Suite
from sodagen.sources.base import Source

LOOSEST = 2.5  # times the margin that a fresh fit has


def still_fitting(
    source: Source, suite: Suite, pairs: Mapping[str, tuple[Written, Written | None]]
) -> set[str]:
    """`pairs` has, by id, each check as the file has it and as it would be written today, if at all."""
    checks, trials = {check.id: check for check in suite.checks}, suite.calibration.trials
    points: dict[str, list[Point]] = {}
    unmeasured: dict[str, Metric] = {}
    for id_, (old, fresh) in pairs.items():
        trial = trials.get(id_)
        if not trial or isinstance(trial.check.expect, Fixed) or (fresh and _wording(old) != _wording(fresh)):
            continue
        # A query that looks at other periods cannot be replayed in one pass. Its constants only stand in
        # for gaps.
        if fresh and (_definition(old) == _definition(fresh) or _same_but_for_constants(old, fresh)):
            points[id_] = trial.points
        elif not suite.personal.intersection(trial.check.columns) and (
            metric := metric_of(old, suite.plan.scope.table)
        ):
            unmeasured[id_] = metric
    points |= _measured(source, suite, unmeasured)
    incidents = {n for n, period in enumerate(suite.plan.periods) if period in suite.calibration.incidents}
    fitting = set()
    for id_, own in points.items():
        old, trial, check = pairs[id_][0], trials[id_], checks.get(id_)
        excused = trial.aside | {p.period for p in trial.points if check and check.judge(p.value) != "pass"}
        excused |= incidents
        values = [point.value for point in own if point.period not in excused]
        before = replace(trial.check, warn=old.band("warn"), fail=old.band("fail"))
        comparable = check and (id_ not in unmeasured or unmeasured[id_] == check.metric)
        # That the data has begun to break a person's rule is no reason to loosen the rule.
        is_rule = trial.check.origin is Origin.PERSON
        if (
            values
            and (is_rule or all(before.judge(value) == "pass" for value in values))
            and not (check and comparable and _is_loose(before, check, middle(values)))
        ):
            fitting.add(id_)
    return fitting


def _definition(written: Written) -> object:
    return written.kind, written.columns, written.percent, written.rules, written.sql


def _without_numbers(text: str) -> str:
    return re.sub(r"(?<![\w\"])-?\d[\d.]*", "0", text)


def _same_but_for_constants(old: Written, fresh: Written) -> bool:
    """Nor does the order of the columns in a hash matter."""
    before, now = (sorted(re.findall(r"\w+|\S", _without_numbers(one.sql))) for one in (old, fresh))
    return "${" in old.sql and before == now


def _wording(written: Written) -> str:
    name = _without_numbers(written.name)
    for always, nearly, suffix in EXCEPTIONS.values():
        name = name.replace(nearly, always).removesuffix(suffix)
    return name


def _measured(source: Source, suite: Suite, metrics: Mapping[str, Metric]) -> dict[str, list[Point]]:
    if not metrics:
        return {}
    try:
        history = read_history(
            source, suite.plan, [one for metric in metrics.values() for one in metric.measures()]
        )
    except SodagenError:  # a column has changed its type under them
        return {}
    plan = suite.plan
    excluded = set(map(plan.calendar.start_of, suite.settings.exclude_dates)) if plan.calendar else set()
    return {
        id_: [
            Point(index, value, history.rows[index])
            for index, value in enumerate(metric.series(history)[: len(plan.periods) or 1])
            if value is not None and history.rows[index] and history.periods[index] not in excluded
        ]
        for id_, metric in metrics.items()
    }


def _is_loose(old: Check, fresh: Check, centre: float) -> bool:
    before, now = (check.warn or check.fail or Band() for check in (old, fresh))
    return any(
        was is not None and end is not None and abs(was - centre) > LOOSEST * abs(end - centre)
        for was, end in ((before.low, now.low), (before.high, now.high))
    )
