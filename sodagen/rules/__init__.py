"""Pure functions from a profile to candidate checks, whose thresholds are still open."""

from collections.abc import Callable, Iterable

from sodagen.checks.check import Proposal
from sodagen.common.progress import side_by_side
from sodagen.profiling.profile import Profile
from sodagen.rules import (
    amounts,
    completeness,
    constants,
    dates,
    dependencies,
    distribution,
    figures,
    nested,
    numbers,
    reloads,
    segments,
    streams,
    text,
    uniqueness,
    versions,
    volume,
    whole_columns,
)
from sodagen.rules.advised import additions
from sodagen.rules.hidden import without_values

# Of two checks that guard against the same thing the earlier is kept, so the clearest rules come first.
RULES: tuple[Callable[[Profile], Iterable[Proposal]], ...] = (
    volume.loaded,
    volume.dated,
    volume.kept,
    volume.fresh,
    volume.row_count,
    volume.not_capped,
    volume.not_a_copy,
    volume.sequences,
    volume.hours,
    streams.messages,
    uniqueness.keys,
    uniqueness.whole_rows,
    reloads.loaded_twice,
    completeness.missing_values,
    whole_columns.emptied,
    completeness.conditional,
    nested.valid_json,
    nested.field_types,
    versions.rules,
    segments.entities,
    figures.figures,
    text.value_sets,
    text.formats,
    text.shapes,
    text.familiar_values,
    text.tidiness,
    completeness.placeholders,
    dates.calendar_parts,
    constants.constants,
    numbers.limits,
    numbers.identifiers,
    dependencies.determined_columns,
    amounts.arithmetic,
    numbers.decimals,
    dates.order_and_gaps,
    dates.times_of_day,
    segments.presence,
    segments.members,
    whole_columns.stuck,
    distribution.totals,
    distribution.levels,
    numbers.negatives,
    distribution.category_shares,
    distribution.dominant_values,
    distribution.typical_sizes,
    amounts.order,
    constants.different_columns,
)


def propose(profile: Profile) -> list[Proposal]:
    found = side_by_side(lambda rule: list(rule(profile)), [(rule,) for rule in RULES], "Proposing checks")
    own = list({check.id: check for checks in found for check in without_values(checks, profile)}.values())
    return [*own, *additions(own, propose(profile.advised), profile.advised)] if profile.advised else own
