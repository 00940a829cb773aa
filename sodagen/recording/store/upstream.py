"""One fault is one incident: a table's incident follows that of the table that it is made from."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from typing import Any, Self

import sqlalchemy as sa

from sodagen.checks.grains import StartTime, period_from, period_text
from sodagen.checks.traits import Link
from sodagen.recording.store.outbox import now
from sodagen.recording.store.tables import incident_periods, incidents, period_of
from sodagen.running.results import Report, Result
from sodagen.table import is_same_table

SAME_LOAD = timedelta(days=1)  # between the alarms of two tables, if one of them has no periods
FEW_ROWS = 0.02  # of a period's, which break a rule. They move no figure downstream far enough to alarm


@dataclass(frozen=True)
class Reach:
    """What an incident's fault may spoil downstream, and where it may come from. It is stored as JSON."""

    columns: Sequence[str] | None  # None for all, as when rows are lost
    is_across: bool  # all its alarms hold the table against another
    links: Sequence[Link]
    span: Sequence[str]  # the start and the end of its first period, if it has one
    is_small: bool = False  # only a few rows are at fault
    disagrees_with: Sequence[str] = ()  # tables
    is_empty: bool = False  # its first period has no rows

    @classmethod
    def of(cls, cause: Sequence[Result], report: Report) -> Self:
        context, ends = report.context, (report.period, report.context.end)
        is_whole = any(one.id in context.of_the_load or not one.column for one in cause)
        most = FEW_ROWS * (report.rows or 0)
        is_small = all(one.unit == "rows" and (one.value or 0) < most for one in cause)
        return cls(
            None if is_whole else [str(one.column) for one in cause],
            all(one.id in context.across for one in cause),
            context.links,
            [period_text(end) for end in ends if end] if all(ends) else [],
            is_small,
            sorted({link.table for link in context.across.values() if link.ours is None}),
            report.rows == 0,
        )

    @classmethod
    def stored(cls, incident: Any) -> Self | None:
        data = incident.reach
        return data and cls(**data | {"links": [Link(**link) for link in data["links"]]})

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def comes_from(self, table: str, other: "Reach", outcome: str) -> bool:
        """Whether an incident of that table, with that reach and outcome, explains this one."""
        if not self.is_across:
            # With alarms of its own, a table that differs from its source has not just passed that on.
            if any(is_same_table(name, table) for name in self.disagrees_with):
                return False
            if other.is_small and not self.is_small:
                return False
        for link in (one for one in self.links if is_same_table(one.table, table)):
            is_ours = link.ours is None or (self.columns is not None and {*self.columns} <= {*link.ours})
            # Lineage does not tell which columns are read, so a warning counts only for its own.
            theirs = (self.columns or ()) if link.theirs is None else (*link.theirs, *(self.columns or ()))
            is_theirs = other.columns is None or not {*other.columns}.isdisjoint(theirs)
            if is_ours and (is_theirs or (link.theirs is None and outcome == "fail")):
                return True
        return False

    def has(self, period: date) -> bool:
        first, end = (StartTime.of(period_from(text)) for text in self.span)
        return first <= StartTime.of(period) < end


def _of_other_tables(connection: sa.Connection, report: Report) -> Sequence[Any]:
    own = incidents.c
    others = (own.source == report.source) & (own.table_name != report.table) & (own.data == "")
    found = sa.select(incidents).where(others, ~own.solved, own.outcome != "error").order_by(own.id)
    return [] if report.data else connection.execute(found).all()


def source_of(connection: sa.Connection, report: Report, reach: Reach) -> Any:
    """The open incident upstream, in the same period, from which alarms with this reach follow."""
    for incident in _of_other_tables(connection, report) if reach.links else ():
        if (theirs := Reach.stored(incident)) and reach.comes_from(
            incident.table_name, theirs, incident.outcome
        ):
            own = sa.select(incident_periods).filter_by(incident_id=incident.id, solved=False)
            periods = list(filter(None, map(period_of, connection.execute(own))))
            is_recent = now() - incident.last_seen_at < SAME_LOAD
            # Two tables that only disagree do not say which is at fault, so one with alarms of its own leads.
            is_no_lead = (
                theirs.is_across
                and not reach.is_across
                and not incident.follows
                and _is_mutual(theirs, report)
            )
            if not is_no_lead and (any(map(reach.has, periods)) if periods and reach.span else is_recent):
                lead = (
                    incident.follows
                    and connection.execute(
                        sa.select(incidents).filter_by(id=incident.follows, solved=False)
                    ).first()
                )
                return lead if lead and lead.table_name != report.table else None if lead else incident
    return None


def _is_mutual(theirs: Reach, report: Report) -> bool:
    return any(is_same_table(link.table, report.table) for link in theirs.links)


def followers_of(connection: sa.Connection, report: Report, reach: Reach, outcome: str) -> list[Any]:
    """The open incidents of tables that were checked first, and that a new one with this reach explains."""
    return [
        incident
        for incident in _of_other_tables(connection, report)
        if not incident.follows and (theirs := Reach.stored(incident))
        if theirs.comes_from(report.table, reach, outcome)
        if (
            theirs.has(report.period)
            if report.period and theirs.span
            else now() - incident.opened_at < SAME_LOAD
        )
    ]
