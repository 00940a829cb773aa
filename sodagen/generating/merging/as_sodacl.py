"""An export's checks are merged as SodaCL is: they are printed as that, merged, and read again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Check, Family, Fixed, Proposal, Title
from sodagen.formats.loading import parse_file
from sodagen.formats.periods import Periods
from sodagen.formats.soda_text import has_type
from sodagen.formats.sodacl import print_sodacl
from sodagen.formats.state import State
from sodagen.generating.merging.changes import Changes
from sodagen.generating.merging.merge import merge, stamped
from sodagen.sources.base import Source
from sodagen.table import Column, Type


@dataclass(frozen=True)
class Old:
    """What an export has of ours."""

    checks: Sequence[Check]  # those that nobody has touched
    gone: Collection[str]  # the ids of those that a person has edited or deleted
    types: Mapping[str, str]
    state: State


def merged_checks(
    source: Source, suite: Suite, state: State, old: Old, changes: Changes
) -> list[Proposal] | None:
    """The checks that the file should have now; None if nothing may change."""
    fresh, table = {check.id: check for check in suite.checks}, suite.plan.scope.table
    # Checks on other periods can neither be printed for these nor be held to them.
    same_periods = old.state.period == state.period
    olds = {check.id: _as_proposal(check, suite) for check in old.checks if same_periods}
    then, dialect = replace(suite, checks=tuple(olds.values())), suite.plan.dialect
    columns = tuple(
        table.column(name).stored
        if table.has(name) and (not type_ or has_type(table.column(name).stored, type_, table, dialect))
        else Column(name, Type.UNPARSED, type_.lower())
        for name, type_ in old.types.items()
    )
    scope = replace(suite.plan.scope, table=replace(table, columns=columns or table.columns, computed=()))
    text = print_sodacl(replace(then, plan=replace(suite.plan, scope=scope)))
    before = parse_file(stamped(text, then, old.state, old.gone))
    assert before.state
    state = state.model_copy(update={"wrote": before.state.wrote})
    after = parse_file(merge(Periods(before, source, table), suite, print_sodacl, state, changes))
    if after.text == before.text and not same_periods:
        return None
    unchanged = {one.id: one for one in before.checks()}
    return [
        olds[one.id]
        if one == unchanged.get(one.id)
        else replace(fresh[one.id], warn=one.band("warn"), fail=one.band("fail"))
        for one in after.checks()
        if one.id in olds or one.id in fresh
    ]


def _as_proposal(check: Check, suite: Suite) -> Proposal:
    candidate = suite.calibration.candidates.get(check.id)
    like = next((own for own in suite.checks if own.id == check.id), candidate.check if candidate else None)
    topic, columns = check.id.rpartition("__")[2], check.metric.columns_read[:1] if "__" in check.id else ()
    like = like or Proposal.of(topic, columns, Family.VALIDITY, Title(""), check.metric, Fixed())
    return replace(like, id=check.id, metric=check.metric, name=check.name, warn=check.warn, fail=check.fail)
