"""A run's look at earlier periods, whose rows and main totals must stay as the store remembers them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from math import ceil, isfinite

from sodagen import tuning
from sodagen.checks import measures
from sodagen.checks.base import Metric
from sodagen.checks.past_rows import BrokenByUpdate
from sodagen.checks.traits import Symptom
from sodagen.common.text import digest
from sodagen.recording.restatements import Habits, in_words, restated
from sodagen.recording.store.database import Store
from sodagen.recording.store.figures import ROWS, Figures, Remembered, Seen, remembered
from sodagen.running.judging import Judge
from sodagen.running.results import PAST, PAST_NAME, Report, Result
from sodagen.running.shared_pass import SharedPass
from sodagen.running.tally import Needs
from sodagen.sql.terms import Additive, Term, call, columns_in

DAYS, HOURS = 42, 7 * 24  # that each run looks at again
IN_TURN = 7  # older periods in each run
MOST_CHANGED = 100  # older periods that are looked at again while they alarm
SETTLING_DAYS = 7


@dataclass(frozen=True)
class Past:
    seen: Seen
    result: Result | None  # only while it alarms, and once when that ends
    doubtful: frozenset[str]  # the ids of the checks that compare with periods that have changed


def look_back(store: Store | None, blank: Report, shared: SharedPass, last: date) -> Past | None:
    """None for a file whose periods sodagen did not define. A stream's checked windows do not change."""
    periods, lock = shared.periods, shared.periods.file.lock
    if not lock or not shared.tally or periods.table.is_stream:
        return None
    grain, where = shared.tally.grain, lock.settings.get("where")
    metrics = {
        check.id: metric for check, metric in zip(periods.checks, periods.metrics, strict=True) if metric
    }
    scope = digest(repr((lock.calendar, where)))
    before, alarmed = remembered(store, blank, scope) if store else ({}, set())

    recent = HOURS if grain.is_timed else max(3, ceil(DAYS / grain.days))
    wanted = {grain.shift(last, -lag) for lag in range(recent + 1)}
    older = sorted(one for one in before if one < min(wanted))
    wanted.update(sorted(older, key=lambda one: before[one].seen_at)[:IN_TURN])
    wanted.update(sorted(one for one in before if before[one].changed_to)[-MOST_CHANGED:])
    # While the oldest is there, no later one has gone by retention.
    wanted.update([one for one in older if before[one].figures[ROWS]][:1])
    now = _figures(shared, last, sorted(wanted), _amounts(list(metrics.values()), Judge(periods)))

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
    shared: SharedPass, last: date, wanted: Sequence[date], amounts: Mapping[str, Term]
) -> dict[date, Figures]:
    assert shared.tally
    totals = {name: Additive("SUM({0})", (call("float", value),)) for name, value in amounts.items()}
    needs: Needs = dict.fromkeys((measures.ROWS, *totals.values()), wanted)
    history = shared.read(last, needs) or shared.tally.read(needs, wanted, {})
    found = dict[date, Figures]()
    for place, period in enumerate(history.periods):
        if period in wanted:
            own = {name: history.measured[total][place] or 0.0 for name, total in totals.items()}
            sound = {name: value for name, value in own.items() if history.rows[place] and isfinite(value)}
            found[period] = {ROWS: float(history.rows[place]), **sound}
    return found
