"""Which settings have changed since a file was written. Each changes only what it is about."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from sodagen import tuning
from sodagen.checks.base import Metric
from sodagen.checks.check import Check
from sodagen.checks.comparisons import Lagged
from sodagen.checks.day_kinds import DayKind
from sodagen.checks.exemptions import Exemption, SkipWhen
from sodagen.formats.lock import Lock, period_label
from sodagen.reports.wording import has_exceptions, language_of, with_exceptions, without_exceptions

ROWS = {"where", "period_filter", "timezone"}
# What a name says of the data: numbers, and values in quotes.
FIGURE = re.compile(r"(?<![\w\"])-?\d+(?:[.:]\d+)*|“.*”")


@dataclass(frozen=True)
class NewSettings:
    """It is true if there are any."""

    before: Mapping[str, Any]
    now: Mapping[str, Any]
    has_other_engine: bool
    has_other_periods: bool

    @classmethod
    def between(cls, before: Lock, now: Lock) -> Self:
        return cls(
            before.settings, now.settings, before.engine not in ("", now.engine), before.period != now.period
        )

    def __bool__(self) -> bool:
        return self.before != self.now or bool(self.other_rows)

    def __contains__(self, name: str) -> bool:
        return self.before.get(name) != self.now.get(name)

    @property
    def other_rows(self) -> str:
        """Where a person has asked for other rows, the file's alarms are no longer about these."""
        if self.has_other_engine:
            return "The table is in another engine"
        return (
            "It is fitted on other rows"
            if self.has_other_periods or any(name in self for name in ROWS)
            else ""
        )

    @property
    def may_widen(self) -> bool:
        before, now = (
            tuning.SENSITIVITIES[one.get("sensitivity", "normal")][0] for one in (self.before, self.now)
        )
        return now > before or "thin_history" in self

    @property
    def may_tighten(self) -> bool:
        return "sensitivity" in self or "exclude_dates" in self

    @property
    def may_change_kinds(self) -> bool:
        """Of the checks that a column gets."""
        return self.may_widen or "cutoffs" in self or bool(self.other_rows)


def with_quiet_dates(check: Check, wanted: Exemption, accepted: Collection[str]) -> Metric:
    """Its metric, exempting the dates that `wanted` does in place of those that it did."""
    band, quiet = check.warn or check.fail, Exemption(dates=wanted.dates, days=wanted.days)
    assert band

    def changed(metric: Metric) -> Metric:
        if isinstance(metric, Lagged):
            return replace(metric, metric=changed(metric.metric))
        if not isinstance(metric, SkipWhen):
            return SkipWhen(metric, quiet, band.edge) if quiet else metric
        own = metric.exemption
        if (
            own.dates
            and own == Exemption(dates=own.dates)
            and set(map(period_label, own.dates)) <= set(accepted)
        ):
            return replace(metric, metric=changed(metric.metric))
        exemption = replace(own, dates=quiet.dates, days=quiet.days)
        return replace(metric, exemption=exemption) if exemption else metric.metric

    return changed(check.metric)


def with_special_days(check: Check, wanted: Exemption, has_new_country: bool) -> Metric:
    """Its metric, with today's holidays and any further kinds of day. It forgets none that it has learned."""
    band = check.warn or check.fail
    assert band

    def merged(own: tuple[DayKind, ...], fresh: tuple[DayKind, ...]) -> tuple[DayKind, ...]:
        names = {kind.name for kind in fresh if kind.name}
        kept = (kind for kind in own if not (has_new_country and kind.is_yearly) and kind.name not in names)
        found = tuple(dict.fromkeys((*fresh, *kept)))
        return own if set(found) == set(own) else found

    def changed(metric: Metric) -> Metric:
        if isinstance(metric, Lagged):
            return replace(metric, metric=changed(metric.metric))
        if not isinstance(metric, SkipWhen):
            metric = SkipWhen(metric, Exemption(), band.edge)
        own = metric.exemption
        if own.unless:
            holidays = tuple(kind for kind in wanted.unless if kind.name)
            return replace(metric, exemption=replace(own, unless=merged(own.unless, holidays) or own.unless))
        exemption = replace(own, kinds=merged(own.kinds, wanted.kinds))
        # A day on which it is closed has no rows to count.
        is_closed = has_new_country and wanted.fewest == 1 and not own.fewest
        exemption = replace(exemption, fewest=1, of=wanted.of) if is_closed else exemption
        return replace(metric, exemption=exemption) if exemption else metric.metric

    return changed(check.metric)


def reworded(old: str, fresh: str) -> str:
    """The fresh name with the old one's figures, or else the old name."""
    figures, name = FIGURE.findall(old), without_exceptions(fresh)
    if len(figures) != len(FIGURE.findall(name)):
        return old
    name = FIGURE.sub(lambda _: figures.pop(0), name)
    return with_exceptions(name, language_of(name)) if has_exceptions(old) else name
