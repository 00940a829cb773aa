"""Which faults each finished check catches, and the columns in which a gross one would pass."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sodagen.calibration.candidate import Candidate
from sodagen.calibration.injection import Injection
from sodagen.checks.check import Proposal, threat_in
from sodagen.checks.traits import EMPTIED, LARGER, STUCK, Symptom
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.profile import ColumnProfile, Profile

WHY = {
    EMPTIED: "it is often empty in a {period}",
    STUCK: "a {period} may have few different values",
    LARGER: "its values vary too widely",
}


def with_catches(candidate: Candidate, injection: Injection) -> Proposal:
    """Its finished check, with the faults that it catches in a period of the usual size."""
    check = candidate.finished()
    emptied = [EMPTIED] if _alarms_when_empty(check, injection.rows) else []
    return replace(check, catches=(*emptied, *injection.faults_caught(candidate)))


def _alarms_when_empty(check: Proposal, rows: int) -> bool:
    if check.metric.base.symptom is not Symptom.MISSING or check.metric.lingers:
        return False
    usual = check.metric.baseline.usual if check.metric.baseline else 0
    return check.limits.alarm(100 - usual if check.metric.share_of else rows)


def unguarded(profile: Profile, checks: Sequence[Proposal]) -> dict[str, dict[str, str]]:
    """By column, each gross fault that would pass, and why.

    A check that reads several columns or periods is not tried on faults, and says itself what it finds.
    """
    caught = {threat_in(check.columns[0], fault) for check in checks for fault in check.catches}
    caught |= {threat for check in checks for threat in check.covers}
    rows = profile.plan.rows_per_period
    caught |= {threat_in(*one) for check in checks for one in check.metric.base.finds(rows)}
    found = {
        column.name: {
            fault: _why(fault, column, profile.plan)
            for fault in _possible(column)
            if threat_in(column.name, fault) not in caught
        }
        for column in profile.checked
    }
    return {name: faults for name, faults in found.items() if faults}


def _why(fault: str, column: ColumnProfile, plan: Plan) -> str:
    if not plan.grain:
        return "the table is checked whole, with no history"
    if plan.thin:
        return "the history is too short"
    if fault == LARGER and column.distinct <= 2:
        return "it has had too few values to tell a range"
    return (
        "a period has one row" if fault == STUCK and plan.is_series else WHY[fault].format(period=plan.grain)
    )


def _possible(column: ColumnProfile) -> Iterator[str]:
    if column.distinct:
        yield EMPTIED
    if column.distinct > 1 and (column.is_text or column.is_number):
        yield STUCK
    if column.is_number and column.values.abs().max():
        yield LARGER
