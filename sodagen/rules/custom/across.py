"""Checks across two tables: references, and totals that must agree."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from hashlib import sha256

from sodagen import tuning
from sodagen.catalogs.entry import Entry
from sodagen.checks.check import (
    Band,
    Family,
    Fixed,
    Never,
    Origin,
    Proposal,
    Scale,
    Title,
    Usual,
    check_key,
    threat_in,
)
from sodagen.checks.measures import ROWS, Orphaned
from sodagen.checks.other_tables import Disagreement, Orphans
from sodagen.checks.periods import Calendar, Scope
from sodagen.common.progress import remark
from sodagen.common.text import joined
from sodagen.errors import InputError
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.planning.planner import make_plan
from sodagen.rules.common import OUT_OF_RANGE
from sodagen.settings.house import Total
from sodagen.settings.loading import columns_meant
from sodagen.settings.model import Settings
from sodagen.sources.base import Source
from sodagen.sql.terms import Term, sql
from sodagen.table import NUMBERS, Table

# Sums of floats differ in their last digits with the order of the rows.
ROUNDING = 0.000001  # percent
ALL_ROWS = "*"  # as other_column: a sum here is the number of rows there


def _other(source: Source, plan: Plan, name: str) -> Table:
    """A bare name would be looked up in the checked table's schema first."""
    other = source.other(name)
    return replace(other, names_schema=plan.scope.table.schema not in (None, other.schema))


def reference_checks(source: Source, plan: Plan) -> Iterator[Proposal]:
    """Fitted like any other: no orphans, or else their usual share."""
    # Of two with the same id the later stays, and that must be the one that a person has confirmed.
    for reference in sorted(source.settings.references, key=lambda one: one.severity == "fail"):
        columns = tuple(columns_meant(plan.scope.table, reference.columns, source.settings))
        if len(columns) != len(reference.columns):
            continue
        try:
            other = _other(source, plan, reference.table)
            keys = tuple(map(other.column, reference.other_columns or reference.columns))
        except InputError as error:
            if not source.settings.optional_columns.issuperset(reference.columns):
                raise
            remark(f"The reference from {', '.join(reference.columns)} gets no check. {error}")
            continue
        if len(keys) != len(columns):
            raise InputError(f"The reference to {reference.table} needs as many other_columns as columns.")
        orphaned = Orphaned(columns, other.reduced_to(keys))
        target, names = f"{other.name}.{'/'.join(key.name for key in keys)}", tuple(c.name for c in columns)
        title = Title("{all} is always in {detail}", detail=target)
        known = Proposal.of(
            f"in_{other.name}",
            names,
            Family.CONSISTENCY,
            title,
            Orphans(orphaned),
            Never(max_violation_percent=tuning.ORPHAN_PERCENT)
            if reference.severity == "fail"
            else Never.mined(tuning.ORPHAN_PERCENT),
            warns_only=reference.severity == "warn",
            guards=f"orphans in {names} of {target}",
            # The other table is the list of valid values.
            covers=tuple(
                threat_in(names[0], threat)
                for threat in ("strangers", "shape", "length", OUT_OF_RANGE)
                if len(names) == 1
            ),
            origin=Origin.CATALOG if reference.severity == "fail" else Origin.RULES,
        )
        yield known
        yield replace(
            known,
            id=check_key(names, f"orphans_{other.name}"),
            topic=f"orphans_{other.name}",
            title=Title("Share of {all} not in {detail} is as usual", detail=target),
            metric=Orphans(orphaned, percent=True),
            expect=Usual(Scale.SHARE, tuning.BAD_ROWS[0], low=None, of=columns[0]),
        )


def total_checks(source: Source, plan: Plan) -> Iterator[Proposal]:
    totals = Totals(source, plan)
    for total in source.settings.totals:
        metric = totals.metric(total)
        other, columns = metric.other.table, [column.name for column in metric.by]
        said = (other.name, total.other_where and f"where {total.other_where}")
        detail: str | Title = joined(*said)
        if columns:
            detail = Title("{detail[0]}, for each {detail[1]}", detail=(joined(*said), " / ".join(columns)))
        title = Title("Total {0} agrees with {detail}", detail=detail)
        if not total.column:
            title = Title("Number of rows agrees with {detail}", detail=detail)
        # All that tells two totals apart, but for how strict they are.
        variant = repr((str(other), total.other_column, total.other_date_column, total.other_where, *columns))
        bands = {total.severity: Band(high=total.tolerance or (ROUNDING if total.column else 0))}
        if total.fail_above and total.severity == "warn":
            bands["fail"] = Band(high=total.fail_above)
        yield Proposal.of(
            f"agrees_{other.name[:18]}_{sha256(variant.encode()).hexdigest()[:4]}",
            (plan.scope.table.column(total.column).name,) if total.column else (),
            Family.CONSISTENCY,
            title,
            metric,
            Fixed(bands.get("warn"), bands.get("fail")),
            origin=Origin.PERSON,
            what="The gap between the two, in percent.",
            # A mart's average moves with the groups that it has that day, and would add only that noise.
            covers=("mean", "typical") if total.column and columns and metric.other.calendar else (),
        )


class Totals:
    """It plans each other table's periods once."""

    def __init__(self, source: Source, plan: Plan) -> None:
        self._source, self._plan = source, plan
        self._others = cache(partial(_other, source, plan))
        self._calendars = cache(partial(_other_calendar, source, plan))

    def metric(self, total: Total) -> Disagreement:
        table, other = self._plan.scope.table, self._others(total.table)
        if len(total.other_by or total.by) != len(total.by):
            raise InputError(f"The total against {total.table} needs as many columns in other_by as in by.")
        where = self._source.dialect.filter(total.other_where, "other_where")
        return Disagreement(
            _total(table, total.column),
            Scope(other.reduced_to(), self._calendars(other, total.other_date_column), where),
            _total(other, total.column and (total.other_column or total.column)),
            tuple(map(table.column, total.by)),
            tuple(map(other.column, total.other_by or total.by)),
        )


def _total(table: Table, name: str | None) -> Term:
    if name and name != ALL_ROWS and table.column(name).type not in NUMBERS:
        raise InputError(f"{table}.{name} holds no numbers, so it has no total. Name another column.")
    return sql("SUM({0})", table.column(name)) if name and name != ALL_ROWS else ROWS


def _other_calendar(source: Source, plan: Plan, other: Table, date_column: str | None) -> Calendar | None:
    if not plan.calendar or (date_column or "").lower() == "none":
        return None
    own = [column.name for column in plan.date_columns]
    shared = ",".join(own) if set(own) <= {column.name for column in other.columns} else None
    dated_by = date_column or shared or None
    settings = Settings(
        date_column=dated_by,
        kind="events",
        timezone=source.settings.timezone,
        date_format=source.settings.date_format,
    )
    try:
        calendar = make_plan(source, other, Entry(partition=other.partition), settings).calendar
    except InputError as error:
        raise InputError(f"{error} For `totals`, that is other_date_column, which may be none.") from None
    assert calendar
    return replace(plan.calendar, business_date=calendar.business_date, own_filter=None)
