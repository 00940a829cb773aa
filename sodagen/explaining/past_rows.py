"""Alarms about earlier periods' rows, which take a query of their own."""

from dataclasses import replace
from datetime import date

from sodagen.calibration.points import episodes
from sodagen.checks.past_rows import BrokenByUpdate, LostPeriods
from sodagen.checks.periods import Scope
from sodagen.common.text import as_plain_text, counted
from sodagen.explaining.alarm import Alarm
from sodagen.explaining.wording import listed
from sodagen.formats.periods import Periods
from sodagen.formats.reading import metric_of
from sodagen.sql.terms import ALL, count_where, numbered


def explain(alarm: Alarm, periods: Periods, period: date) -> None:
    if not isinstance(metric := metric_of(alarm.check, periods.table), LostPeriods | BrokenByUpdate):
        return
    dialect = periods.source.dialect
    scope = Scope(periods.table, None, dialect.filter(periods.source.settings.where, "where"), period)
    if isinstance(metric, LostPeriods):
        alarm.what = _lost(metric, scope, periods, period)
        alarm.result = replace(alarm.result, query=None)  # there are no rows to find
    else:
        alarm.what = _broken(metric, scope, periods)
        alarm.result = replace(alarm.result, query=dialect.print(metric.offenders(scope).select(ALL)))


def _lost(metric: LostPeriods, scope: Scope, periods: Periods, period: date) -> str:
    grain = metric.calendar.grain
    loaded = {int(ago) for (ago,) in periods.source.rows(metric.loaded(scope))}
    lost = set(range(1, max([*loaded, min(metric.kept, grain.between(metric.since, period))]) + 1)) - loaded
    runs = [run for run in reversed(episodes(lost)) if len(run) > grain.spans.outage]
    spans = [f"{grain.shift(period, -run[-1])} to {grain.shift(period, -run[0])}" for run in runs]
    rows = f"under {metric.fewest:,} rows {grain.one}" if metric.fewest > 1 else "no rows"
    return f"There are {rows} from {listed(spans)}" if spans else ""


def _broken(metric: BrokenByUpdate, scope: Scope, periods: Periods) -> str:
    counts = numbered(count_where(rule.violation()) for rule in metric.rules)
    (found,) = periods.source.rows(metric.changed(scope).select(*counts))
    names = {metric: check.title for check, metric in zip(periods.checks, periods.metrics, strict=True)}
    broken = [
        as_plain_text(f"“{names.get(rule, ', '.join(rule.columns_read))}” ({counted(rows, 'row')})")
        for rule, rows in sorted(zip(metric.rules, found, strict=True), key=lambda pair: -pair[1])
        if rows
    ]
    return f"They break {listed(broken)}" if broken else ""
