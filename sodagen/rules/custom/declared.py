"""The tests that a dbt project declares, as checks with the same severity."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import inf, isfinite

from sodagen.catalogs.entry import DeclaredTest
from sodagen.checks.base import Metric, typed
from sodagen.checks.check import DECLARED, Band, Family, Fixed, Origin, Proposal, Title
from sodagen.checks.measures import Orphaned
from sodagen.checks.metrics import Duplicates, Invalid, Missing
from sodagen.checks.other_tables import Orphans
from sodagen.checks.periods import as_text
from sodagen.checks.whole_table import Undated
from sodagen.common.progress import remark
from sodagen.errors import InputError
from sodagen.profiling.profile import ColumnProfile, Profile
from sodagen.sources.base import Source
from sodagen.sql.terms import sql
from sodagen.table import NUMBERS, Type


def declared_checks(source: Source, profile: Profile) -> Iterator[Proposal]:
    seen = Counter[tuple[str, str]]()
    for test in sorted(dict.fromkeys(profile.tests), key=lambda test: (test.fail_above is None, repr(test))):
        for column in profile.named([test.column]):
            try:
                topic, family, title, metric = _meaning(test, column, source)
            except InputError as error:
                remark(f"dbt's {test.kind} test of {test.column} gets no check. {error}")
                continue
            # A row without its business date is in no period.
            if isinstance(metric, Missing) and column.column in profile.plan.date_columns:
                metric = Undated(sql("{0} IS NULL", column.column.stored))
            seen[topic, column.name] += 1
            topic += f"_{number}" if (number := seen[topic, column.name]) > 1 else ""
            bands = (None if most is None else Band(high=most) for most in (test.warn_above, test.fail_above))
            yield Proposal.of(
                DECLARED + topic,
                (column.name,),
                family,
                title,
                metric,
                Fixed(*bands),
                origin=Origin.PERSON,
                what="Declared in dbt.",
            )


def within_declared(proposed: Iterable[Proposal], declared: Iterable[Proposal]) -> Iterator[Proposal]:
    """No fitted check may take a declared value for a fault."""
    lists = {one.columns: one.metric for one in declared if isinstance(one.metric, Invalid)}
    for check in proposed:
        if not (own := lists.get(check.columns)):
            yield check
        elif check.topic == "values":
            yield replace(check, metric=own)
        elif check.family is not Family.VALIDITY:
            yield check


def _meaning(test: DeclaredTest, profile: ColumnProfile, source: Source) -> tuple[str, Family, Title, Metric]:
    column = profile.column
    if test.kind == "not_null":
        return "filled", Family.COMPLETENESS, Title("{0} is always filled in"), Missing(column)
    if test.kind == "unique":
        return "unique", Family.UNIQUENESS, Title("{0} is unique"), Duplicates((column,))
    if test.kind == "accepted_values":
        return "values", Family.VALIDITY, Title("{0} is one of the known values"), _among(test, profile)
    other = source.other(test.other_table)
    key = other.column(test.other_column)
    title = Title("{all} is always in {detail}", detail=f"{other.name}.{key.name}")
    return (
        f"in_{other.name}",
        Family.CONSISTENCY,
        title,
        Orphans(Orphaned((column,), other.reduced_to((key,)))),
    )


def _among(test: DeclaredTest, profile: ColumnProfile) -> Invalid:
    column = profile.column
    if profile.personal:
        raise InputError("The column is personal. If its values may be shown, name it in public_columns.")
    if not test.values:
        raise InputError("It has no values.")
    if column.type not in (*NUMBERS, Type.BOOLEAN):
        return Invalid(as_text(column), tuple(sorted(set(test.values))))
    try:
        values = {typed(text, column) for text in test.values}
    except (KeyError, ValueError):
        values = {inf}
    if not all(isfinite(float(value)) for value in values):
        raise InputError("Its values are not of the column's type.")
    return Invalid(column, tuple(sorted(values)))
