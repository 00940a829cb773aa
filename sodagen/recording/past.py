"""A run's look at earlier periods, whose rows and main totals must stay as the store remembers them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from math import ceil, isfinite

from sodagen import tuning
from sodagen.checks import measures
from sodagen.checks.metrics import Metric
from sodagen.checks.past_rows import BrokenByUpdate
from sodagen.checks.periods import Calendar
from sodagen.checks.traits import Symptom
from sodagen.common.text import digest
from sodagen.formats.metric_data import part_from
from sodagen.formats.periods import Periods
from sodagen.formats.reading import metric_of
from sodagen.recording.restatements import Habits, in_words, restated
from sodagen.recording.store.database import Store
from sodagen.recording.store.figures import ROWS, Figures, Remembered, Seen, remembered
from sodagen.running.judging import Judge
from sodagen.running.results import PAST, PAST_NAME, Report, Result
from sodagen.sql.terms import RowSet, Term, call, chained, columns_in, numbered, sql

DAYS, HOURS = 42, 7 * 24  # that each run looks at again
IN_TURN = 7  # older periods in each run
MOST_CHANGED = 100  # older periods that are looked at again while they alarm
SETTLING_DAYS = 7


@dataclass(frozen=True)
class Past:
    seen: Seen
    result: Result | None  # only while it alarms, and once when that ends
    doubtful: frozenset[str]  # the ids of the checks that compare with periods that have changed

    @property
    def rows(self) -> dict[date, int]:
        return {day: int((one.changed_to or one.figures)[ROWS]) for day, one in self.seen.periods.items()}


def look_back(store: Store | None, blank: Report, periods: Periods, last: date) -> Past | None:
    """None for a file whose periods sodagen did not define, and for a stream, whose past cannot change."""
    lock, source = periods.file.lock, periods.source
    calendar = lock and periods.has_our_filter and part_from(lock.calendar, periods.table)
    if not lock or not isinstance(calendar, Calendar) or periods.table.is_stream:
        return None
    grain, where = calendar.grain, lock.settings.get("where")
    metrics = {check.id: metric for check in periods.checks if (metric := metric_of(check, periods.table))}
    scope = digest(repr((lock.calendar, where)))
    before, alarmed = remembered(store, blank, scope) if store else ({}, set())

    recent = HOURS if grain.is_timed else max(3, ceil(DAYS / grain.days))
    wanted = {grain.shift(last, -lag) for lag in range(recent + 1)}
    older = sorted(one for one in before if one < min(wanted))
    wanted.update(sorted(older, key=lambda one: before[one].seen_at)[:IN_TURN])
    wanted.update(sorted(one for one in before if before[one].changed_to)[-MOST_CHANGED:])
    # While the oldest is there, no later one has gone by retention.
    wanted.update([one for one in older if before[one].figures[ROWS]][:1])
    rows = RowSet(periods.table).where(source.dialect.filter(where, "where"))
    now = _figures(periods, rows, calendar, sorted(wanted), _amounts(list(metrics.values()), Judge(periods)))

    late_by = max((metric.late_by for metric in metrics.values()), default=0)
    settling = late_by + min(ceil(SETTLING_DAYS / grain.days), grain.spans.longest_lag)
    habits = Habits(
        grain,
        newest=max([last, *before]),
        settling=settling,
        comes_late=bool(late_by),
        is_updated=any(isinstance(metric, BrokenByUpdate) for metric in metrics.values()),
    )
    changed = restated(before, now, alarmed if habits.has_settled(last) else {*alarmed, last}, habits)
    seen = {
        one: Remembered(before[one].figures, own) if one in changed else Remembered(own)
        for one, own in now.items()
    }
    result = Result(PAST_NAME, "pass", id=PAST) if any(one.changed_to for one in before.values()) else None
    if changed:
        place = {"month": sorted({f"{period:%Y-%m}" for period in changed})}
        result = Result(PAST_NAME, "warn", id=PAST, detail=in_words(changed, before, now, grain), place=place)
    doubtful = (id_ for id_, one in metrics.items() if one.baseline or one.base.segment_columns)
    return Past(Seen(scope, seen), result, frozenset(doubtful if changed else ()))


def _amounts(metrics: Sequence[Metric], judge: Judge) -> dict[str, Term]:
    """Those that the file totals come first, and then those that it judges by segment."""
    bases = sorted(
        (one.base for one in metrics), key=lambda base: (not base.adds_up, not base.segment_columns)
    )
    values = (base.level_of for base in bases if base.symptom is Symptom.LEVEL and base.level_of)
    named = {
        own[0].name: value for value in values if len(own := list(columns_in(value))) == 1 and value == own[0]
    }
    shown = [(name, value) for name, value in named.items() if not judge.is_personal(name)]
    return dict(shown[: tuning.MAIN_AMOUNTS])


def _figures(
    periods: Periods, rows: RowSet, calendar: Calendar, wanted: Sequence[date], amounts: Mapping[str, Term]
) -> dict[date, Figures]:
    totals = (sql("COALESCE(SUM({0}), 0)", call("float", value)) for value in amounts.values())
    within = chained("OR", (calendar.rows_in(run[-1], range(len(run))) for run in _runs(wanted, calendar)))
    query = rows.where(within).select(*numbered([calendar.period, measures.ROWS, *totals]), group_by=1)
    found: dict[date, Figures] = {period: {ROWS: 0} for period in wanted}
    for period, *values in periods.source.rows(query):
        named = zip((ROWS, *amounts), values, strict=True)
        found[calendar.grain.start_of(period)] = {
            name: float(value) for name, value in named if isfinite(value)
        }
    return found


def _runs(wanted: Sequence[date], calendar: Calendar) -> Iterator[list[date]]:
    for _, run in groupby(enumerate(wanted), lambda pair: calendar.grain.shift(pair[1], -pair[0])):
        yield [period for _, period in run]
