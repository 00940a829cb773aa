"""One fault sets off many checks. Which alarms share a cause, and which of them tells the most."""

from collections.abc import Sequence
from itertools import chain

from sodagen.checks.traits import Symptom
from sodagen.explaining.alarm import Alarm
from sodagen.profiling.stats import number


def by_cause(alarms: Sequence[Alarm]) -> list[list[Alarm]]:
    """The most telling comes first in each.

    Alarms that show a fault in one column start a cause. One that any of several columns may have set off
    only joins one, so that it cannot tie two faults together.
    """
    causes: list[list[Alarm]] = []
    if any(one.symptom in Symptom.ROW_COUNT | Symptom.DUPLICATES for one in alarms):
        # More rows or fewer move a total. If its values have changed too, their average says so.
        for total in (one for one in alarms if one.base and one.base.adds_up and not one.is_of_the_load):
            total.is_new = False
    for alarm in (one for one in alarms if shows_the_fault(one)):
        joined = [cause for cause in causes if any(_share_a_fault(alarm, other) for other in cause)]
        causes = [*(cause for cause in causes if cause not in joined), [*chain(*joined), alarm]]
    direct, load = list(causes), list[Alarm]()
    # Those of the load first, as lost or doubled rows move every other figure.
    for alarm in sorted(
        (one for one in alarms if not shows_the_fault(one)), key=lambda one: not one.is_of_the_load
    ):
        home = next((cause for cause in direct if _follows_from(alarm, cause)), None)
        if home is None and (alarm.is_of_the_load or (load and _may_follow_the_load(alarm))):
            home = load
        if home is None:
            home = next(
                (cause for cause in causes if any(_are_related(alarm, other) for other in cause)), None
            )
        if home is None:
            causes.append(home := [])
        home.append(alarm)
    # An old extract under a new date breaks what ties the rows to their date.
    if any(alarm.repeats == "an extract" for alarm in load):
        causes, load = [], [*load, *chain(*causes)]
    return [sorted(cause, key=_telling) for cause in (load, *causes) if cause]


def _may_follow_the_load(alarm: Alarm) -> bool:
    """Other rows move any level, but make bad rows no more common."""
    is_unexamined = alarm.counts_bad_rows and alarm.metric is alarm.base and alarm.bad is None
    return alarm.is_across or (bool(alarm.metric) and not alarm.is_new and not is_unexamined)


def _subject(alarm: Alarm) -> set[str]:
    """The columns that it shows to be at fault, or may. A check by member does not blame the segment."""
    if alarm.at_fault or alarm.symptom is Symptom.STUCK:
        return set(alarm.at_fault)
    return set(alarm.columns[:1] if alarm.is_by_segment else alarm.columns)


def shows_the_fault(alarm: Alarm) -> bool:
    return (
        alarm.is_new
        and not alarm.is_of_the_load
        and (len(alarm.columns) == 1 or bool(alarm.at_fault) or alarm.is_by_segment)
    )


def _share_a_fault(one: Alarm, other: Alarm) -> bool:
    """In the same column, or in the same rows, as when a join has lost its matches."""
    if _subject(one) & _subject(other) or (one.place and other.place and one.place.meets(other.place)):
        return True
    if one.bad is None or other.bad is None or len(one.bad) != len(other.bad):
        return False
    return number((one.bad & other.bad).sum()) >= 0.8 * number((one.bad | other.bad).sum()) > 0


def _follows_from(alarm: Alarm, cause: Sequence[Alarm]) -> bool:
    # A broken column makes rows equal, but no whole copies of them.
    if alarm.symptom is Symptom.DUPLICATES and alarm.repeats == "whole rows" and alarm.result.column:
        return False
    return any(_subject(other).intersection(alarm.columns) or _share_a_fault(alarm, other) for other in cause)


def _are_related(one: Alarm, other: Alarm) -> bool:
    shared = set(one.columns) & set(other.columns)
    return (one.is_across and other.is_across) or bool(shared) or _share_a_fault(one, other)


def _telling(alarm: Alarm) -> tuple[object, ...]:
    """A failure, then one that shows the fault itself, says where and what it looks like."""
    return (
        alarm.result.outcome != "fail",
        not (alarm.is_across and alarm.where),
        # A key that a join has repeated explains the totals. Whole rows also repeat when values are lost.
        not (alarm.symptom is Symptom.DUPLICATES and alarm.result.id != "unique_rows"),
        not (shows_the_fault(alarm) or alarm.is_of_the_load),
        alarm.is_of_the_load,
        not alarm.named,
        not alarm.looks_like,
        not alarm.counts_bad_rows,
        alarm.is_by_segment,
    )
