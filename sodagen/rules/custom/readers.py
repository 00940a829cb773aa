"""What the table's readers assume. It becomes a check if the data bears it out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from sodagen.catalogs.entry import Assumption
from sodagen.checks.base import typed
from sodagen.checks.check import Band, Family, Fixed, Never, Origin, Proposal, Title
from sodagen.checks.metrics import Invalid, Matching
from sodagen.checks.periods import as_text
from sodagen.checks.whole_table import TableDuplicates
from sodagen.common.text import as_plain_text
from sodagen.profiling.profile import ColumnProfile, Profile
from sodagen.profiling.text_formats import FLOAT, INTEGER
from sodagen.rules.common import about
from sodagen.rules.uniqueness import key_check
from sodagen.sources.base import Source
from sodagen.sql.terms import sql
from sodagen.table import TEXTS

VALIDITY = Family.VALIDITY
MOST_RECENT_ROWS = 200_000  # in the periods of the fit, for a table to be read whole each day
# It only warns at first, as nobody has declared it. The history must have no exception but for faults.
ASSUMED = Never("warn", max_violation_percent=0)
CASTS = {
    "integer": (INTEGER.pattern, Title("{0} can be cast to an integer")),
    "number": (FLOAT.pattern, Title("{0} can be cast to a number")),
    "date": (
        r"^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])([ T].*)?$",
        Title("{0} can be cast to a date"),
    ),
}


def with_assumed(
    checks: Sequence[Proposal], assumed: Sequence[Assumption], profile: Profile, source: Source
) -> list[Proposal]:
    """A check that demands as much already stays as it is, and names the query."""
    by_id, found = {check.id: check for check in checks}, dict[str, Proposal]()
    # Of several queries, the one that handles the fewest values decides.
    for one in sorted(assumed, key=lambda one: len(one.values)):
        columns = profile.named(one.columns)
        if len(columns) == len(one.columns) and all(column.distinct for column in columns):
            for check in _checks_of(one, columns, profile, source):
                found.setdefault(check.id, check)
    for check in found.values():
        twin = next((one for one in checks if _implies(one, check)), None)
        by_id |= {twin.id: replace(twin, what=twin.what or check.what)} if twin else {check.id: check}
    return list(by_id.values())


def _implies(one: Proposal, other: Proposal) -> bool:
    if {*one.columns} != {*other.columns} or not isinstance(one.expect, Never) or one.origin is Origin.MODEL:
        return False
    is_shorter = bool(one.metric.valid_values) and {*one.metric.valid_values} <= {*other.metric.valid_values}
    return one.topic == other.topic or (is_shorter and not one.expect.allow_outliers)


def _checks_of(
    assumed: Assumption, columns: Sequence[ColumnProfile], profile: Profile, source: Source
) -> Iterator[Proposal]:
    column, query = columns[0], f"The query {as_plain_text(assumed.query)}"
    if assumed.kind == "unique":
        yield from _key(columns, f"{query} joins on it", profile, source)
    elif column.column in profile.plan.date_columns:
        return
    elif assumed.kind == "values":
        yield from _handled(column, assumed.values, f"{query} lists its values")
    elif assumed.kind == "divisor" and column.is_number and not column.layout.calm_share(column.values == 0):
        title, metric = Title("{0} is never zero"), Matching(sql("{0} = 0", column.term))
        yield about(column, "not_zero", VALIDITY, title, metric, ASSUMED, what=f"{query} divides by it")
    elif assumed.kind in CASTS and column.column.type in TEXTS:
        pattern, title = CASTS[assumed.kind]
        if not column.layout.calm_share(~column.stored.str.contains(pattern)):
            cast = Invalid(as_text(column.column), pattern=pattern)
            yield about(column, "format", VALIDITY, title, cast, ASSUMED, what=f"{query} casts it")


def _key(columns: Sequence[ColumnProfile], what: str, profile: Profile, source: Source) -> Iterator[Proposal]:
    """A join is not of one period, so a table that is small enough is checked as a whole."""
    plan, own = profile.plan, [column for column in columns if column.column not in profile.plan.date_columns]
    rows = pl.DataFrame({str(n): column.values for n, column in enumerate(columns)})
    again = ~rows.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    if not own or profile.layout.calm_share(again.set(columns[0].values.is_null(), None)):
        return
    whole = TableDuplicates(tuple(column.column for column in own))
    is_small = plan.calendar and len(own) == len(columns) and sum(plan.counts) <= MOST_RECENT_ROWS
    if is_small and not source.rows(whole.query(plan.scope))[0][0]:
        title = Title(
            "{0} is unique in the whole table" if len(own) == 1 else "{all} are unique in the whole table"
        )
        yield about(own, "join_key", Family.UNIQUENESS, title, whole, Fixed(Band(high=0)), what=f"{what}.")
    else:
        yield replace(key_check(own, ASSUMED), what=what)


def _handled(column: ColumnProfile, values: Sequence[str], what: str) -> Iterator[Proposal]:
    """A query that leaves out some of today's values means to leave out others."""
    with suppress(KeyError, ValueError):
        allowed = tuple(sorted(values if column.is_text else {typed(one, column.column) for one in values}))
        if not column.personal and column.tallies and {t.value for t in column.usual_values} <= {*allowed}:
            metric = Invalid(column.term, allowed, stand_ins=column.stand_ins if column.is_text else ())
            title = Title("{0} has only values that its readers handle")
            yield about(column, "handled", VALIDITY, title, metric, ASSUMED, what=what)
