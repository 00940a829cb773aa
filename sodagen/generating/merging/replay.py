"""What the checks that a file has, and those of a fresh fit, make of the table's past periods."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

from sodagen.calibration.history import read_history
from sodagen.calibration.suite import Suite
from sodagen.checks.base import Metric
from sodagen.checks.check import Check, Limits
from sodagen.checks.members import ByMember
from sodagen.errors import SodagenError
from sodagen.formats.soda_text import metric_sql
from sodagen.sources.base import Source
from sodagen.sql.terms import Raw

# A metric without a history takes a query for each one that it is replayed on.
MOST_QUERIED = 35

Values = dict[int, float | None]  # by the period's place in the history; None if it cannot be evaluated


def severity(limits: Limits, value: float | None) -> int:
    """0 for a pass. A check that cannot be evaluated is as bad as a failure."""
    return ("pass", "warn", "fail").index("fail" if value is None else limits.judge(value))


class Replay:
    def __init__(self, source: Source, suite: Suite) -> None:
        self._source, self._suite, plan = source, suite, suite.plan
        self._known = suite.replayed
        self.history = suite.calibration.training.history
        self.due = list(range(len(self.history.periods)))
        if calendar := plan.calendar:
            settings = suite.settings
            today = settings.as_of + timedelta(1) if settings.as_of else datetime.now(settings.timezone)
            last = calendar.grain.shift(
                calendar.grain.start_of(today), -1 if settings.as_of else -max(1, settings.delay)
            )
            # No run would look at a period that is not over yet.
            self.due = [n for n in self.due if self.history.periods[n] <= last] or self.due
        self.newest = self.due[-calendar.grain.spans.newest :] if calendar else self.due
        self.latest = min(self.due[-1], max(0, len(plan.periods) - 1))  # of the complete ones

    def period(self, place: int) -> date | None:
        return self.history.periods[place] if self._suite.plan.calendar else None

    def of_metric(self, metric: Metric) -> Values:
        series = metric.series(self.history)
        known = [n for n in self.due if series[n] is not None]
        # From where it is known, a period with rows and no value is one on which the check cannot be
        # evaluated.
        return {
            n: series[n]
            for n in self.due
            if known and n >= known[0] and (series[n] is not None or self.history.rows[n])
        }

    def of_file(self, checks: Iterable[Check]) -> dict[str, Values]:
        """What the fit has not measured already is measured in one pass."""
        metrics = {check.id: check.metric for check in checks}
        unknown = [one for one in metrics.values() if one not in self._known and self._has_history(one)]
        self._known |= {one: self.of_metric(one) for one in unknown if self.history.has(one.measures())}
        if unread := [one for one in unknown if one not in self._known]:
            try:
                measures = [measure for one in unread for measure in one.measures()]
                self.history = read_history(self._source, self._suite.plan, measures, self.history)
                self._known |= {one: self.of_metric(one) for one in unread}
            except SodagenError:  # one by one, they will show which is at fault
                self._source.reconnect()
        for metric in metrics.values():
            if metric not in self._known:
                self._known[metric] = self.queried(metric, self.newest)
        return {id_: self._known[metric] for id_, metric in metrics.items()}

    def _has_history(self, metric: Metric) -> bool:
        """A check by segment reads the periods of its anchor, which may be older."""
        base, first = metric.base, self.history.periods[self.history.first]
        if isinstance(base, ByMember) and base.anchor:
            return base.anchor.age(first) <= 1 - base.anchor_periods
        return base.has_history

    def further_back(self, metric: Metric, values: Values) -> Values:
        return (
            self.queried(metric, [n for n in self.due[-MOST_QUERIED:] if n < min(values, default=0)]) | values
        )

    def queried(self, metric: Metric, places: Sequence[int]) -> Values:
        scope = replace(self._suite.plan.scope, start=Raw("NULL"))
        queries = {
            n: metric_sql(metric, replace(scope, start=self.history.periods[n]), True)[1] for n in places
        }
        # One that names no period has one value, which is about today.
        if metric_sql(metric, scope, True)[1] in queries.values():
            queries = {n: query for n, query in queries.items() if n == self.latest}
        try:
            values = {n: self._source.number(query) for n, query in queries.items()}
        except SodagenError:
            with suppress(SodagenError):
                self._source.reconnect()
            return dict.fromkeys(queries)
        return {n: value for n, value in values.items() if value is not None or self.history.rows[n]}
