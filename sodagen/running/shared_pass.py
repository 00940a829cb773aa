"""The checks that look at earlier periods share their reading, among themselves and among periods.

In plain Soda each reads those periods by itself. Here they get their values as the fit did, and Soda judges
those. Whatever is in doubt is left to the check's own SQL.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from math import isfinite

from sodagen.checks.base import Metric
from sodagen.checks.measures import ROWS, History, Measure, Recurring
from sodagen.checks.periods import Calendar, Scope
from sodagen.common.progress import remark
from sodagen.errors import SodagenError
from sodagen.formats.metric_data import part_from
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.soda_text import metric_sql
from sodagen.running.tally import Needs, Tally
from sodagen.sql.substitutes import Unsupported

AT_ONCE = 100  # periods, whose members are held in memory


class SharedPass:
    def __init__(self, periods: Periods, asked: Sequence[date | None]) -> None:
        self.periods, self._asked = periods, sorted(filter(None, asked))
        self._values: dict[date, dict[int, float]] = {}
        self.rows: dict[date, int] = {}  # of the periods that have been read

    @cached_property
    def tally(self) -> Tally | None:
        """None for a file whose periods sodagen did not define."""
        periods, lock = self.periods, self.periods.file.lock
        calendar = lock and periods.has_our_filter and part_from(lock.calendar, periods.table)
        if not lock or not isinstance(calendar, Calendar):
            return None
        where = periods.source.dialect.filter(lock.settings.get("where"), "where")
        return Tally(periods.source, Scope(periods.table, calendar, where), calendar)

    def values(self, period: date | None) -> dict[int, float]:
        """By the check's place in the file."""
        if period and period not in self._values:
            self.read(period, {})
        return self._values[period] if period else {}

    def read(self, period: date, more: Needs) -> History | None:
        """For that period and those around it. With `more`, which is then in the history, if there is one."""
        first = self._asked.index(period) // AT_ONCE * AT_ONCE
        asked = self._asked[first : first + AT_ONCE]
        self._values |= {one: {} for one in asked}
        if not (tally := self.tally):
            return None
        try:
            history, values = values_of(dict(self._metrics(tally, len(asked))), tally, asked, more)
        except SodagenError:  # Soda will meet the same error, and that is the one to tell
            with suppress(SodagenError):
                self.periods.source.reconnect()
            return None
        self._values |= values
        self.rows |= {
            one: rows for one, rows in zip(history.periods, history.rows, strict=True) if one in values
        }
        if tally.searches_whole_table and asked[-1] == self._asked[-1]:
            table, column = self.periods.table, tally.calendar.business_date
            remark(f"Each query searches the whole of {table}. An index on {column} would spare that.")
        return history

    def _metrics(self, tally: Tally, periods: int) -> Iterator[tuple[int, Metric]]:
        for place, (check, metric) in enumerate(zip(self.periods.checks, self.periods.metrics, strict=True)):
            if not metric or not max(metric.lags_read):
                continue
            recurs = any(isinstance(measure, Recurring) for measure in metric.measures())
            if recurs and periods == 1 and not tally.searches_whole_table:
                continue  # its own SQL reads no more, and is simpler
            if self._is_as_printed(check, metric, tally.scope):
                yield place, metric

    def _is_as_printed(self, check: ParsedCheck, metric: Metric, scope: Scope) -> bool:
        """Not if it is edited, from another release or for another table, or if a variable replaces it."""
        file, dialect = self.periods.file, self.periods.source.dialect
        if check.filter or file.filter_of(check) != self.periods.scope or check.variable in os.environ:
            return False
        try:
            kind, term = metric_sql(metric, replace(scope, start=file.period_start), bool(check.query))
            return check.is_written(kind, dialect.print(term))
        except Unsupported:
            return False


def values_of(
    metrics: Mapping[int, Metric], tally: Tally, asked: Sequence[date], more: Needs
) -> tuple[History, dict[date, dict[int, float]]]:
    """Those that are sure to be what each metric's SQL would give."""
    needs = defaultdict[Measure, set[date]](set, {one: set(own) for one, own in more.items()})
    needs[ROWS].update(asked)
    grain, at_least = tally.grain, dict[date, int]()
    for metric in metrics.values():
        read = {grain.shift(one, -lag) for one in asked for lag in metric.lags_read}
        if enough := metric.enough_rows:
            at_least |= {one: max(enough, at_least.get(one, 0)) for one in read}
        for measure in () if enough else (ROWS, *metric.measures()):
            needs[measure].update(read, metric.base.periods_at_fit)
    # Metrics find earlier periods by their place, so none may be missing in between.
    furthest = max((max(one.lags_read) for one in metrics.values()), default=0)
    spans = {grain.shift(one, -lag) for one in asked for lag in range(furthest + 1)}
    history = tally.read(needs, sorted(spans.union(*needs.values())), at_least)
    series = {
        key: one.series(history)
        for key, one in metrics.items()
        if all(_is_sound(history, measure) for measure in one.measures())
    }
    at = {one: history.periods.index(one) for one in asked}
    return history, {
        one: {
            key: value
            for key, own in series.items()
            if (value := own[at[one]]) is not None and isfinite(value)
        }
        for one in asked
    }


def _is_sound(history: History, measure: Measure) -> bool:
    """Each engine has its own way with NaN."""
    values = history.measured.get(measure, ())
    return history.has([measure]) and all(value is None or isfinite(value) for value in values)
