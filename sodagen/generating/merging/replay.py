"""What the checks that a file has, and those of a fresh fit, make of the table's past periods."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta

from sodagen.calibration.history import read_history
from sodagen.calibration.suite import Suite
from sodagen.checks.check import Limits, Proposal
from sodagen.checks.measures import History
from sodagen.checks.metrics import Metric
from sodagen.checks.outside import CustomSql, Opaque
from sodagen.errors import SodagenError
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.reading import metric_of
from sodagen.table import Table

# Foreign SQL that looks at other periods takes a query for each one that it is replayed on.
MOST_QUERIED = 35

Values = dict[int, float | None]  # by the period's place in the history; None if it cannot be evaluated


def severity(limits: Limits, value: float | None) -> int:
    """0 for a pass. A check that cannot be evaluated is as bad as a failure."""
    return ("pass", "warn", "fail").index("fail" if value is None else limits.judge(value))


def _replayable(check: ParsedCheck, table: Table) -> Metric | None:
    """One that history can give."""
    if (metric := metric_of(check, table)) and not isinstance(metric.base, Opaque):
        return metric
    return CustomSql(check.expression + "\n") if check.expression and "${" not in check.expression else None


class Replay:
    def __init__(self, periods: Periods, suite: Suite) -> None:
        self._periods, self._suite, plan = periods, suite, suite.plan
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

    def of_metric(self, metric: Metric, history: History | None = None) -> Values:
        series = metric.series(history or self.history)
        known = [n for n in self.due if series[n] is not None]
        # From where it is known, a period with rows and no value is one on which the check cannot be
        # evaluated.
        return {
            n: series[n]
            for n in self.due
            if known and n >= known[0] and (series[n] is not None or self.history.rows[n])
        }

    def of_file(self, olds: Mapping[str, ParsedCheck], same: Mapping[str, Proposal]) -> dict[str, Values]:
        """`same` has the fresh checks that measure the very same. The others are measured in one pass."""
        found = {
            id_: self.of_metric(c.metric)
            for id_, c in same.items()
            if id_ in olds and not isinstance(c.metric, Opaque)
        }
        table = self._suite.plan.scope.table
        metrics = {id_: _replayable(old, table) for id_, old in olds.items() if id_ not in found}
        if measures := [one for metric in metrics.values() if metric for one in metric.measures()]:
            try:
                history = read_history(self._periods.source, self._suite.plan, measures)
                found |= {id_: self.of_metric(metric, history) for id_, metric in metrics.items() if metric}
            except SodagenError:  # one by one, they will show which is at fault
                self._periods.source.reconnect()
        return found | {id_: self.queried(old, self.newest) for id_, old in olds.items() if id_ not in found}

    def further_back(self, old: ParsedCheck, values: Values) -> Values:
        return self.queried(old, [n for n in self.due[-MOST_QUERIED:] if n < min(values, default=0)]) | values

    def queried(self, old: ParsedCheck, places: Sequence[int]) -> Values:
        # One that names no period has one value, which is about today.
        if old.query and not self._periods.follows_period(old.query):
            places = [n for n in places if n == self.latest]
        try:
            values = {n: self._periods.value(old, self.period(n)) for n in places}
        except SodagenError:
            with suppress(SodagenError):
                self._periods.source.reconnect()
            return dict.fromkeys(places)
        return {n: value for n, value in values.items() if value is not None or self.history.rows[n]}
