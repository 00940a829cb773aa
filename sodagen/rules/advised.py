"""What the model's answers add to the rules' candidates. They change none of those, and replace none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sodagen.checks.check import Band, Origin, Proposal
from sodagen.checks.metrics import Invalid
from sodagen.profiling.profile import Profile


def additions(
    own: Sequence[Proposal], with_advice: Sequence[Proposal], advised: Profile
) -> Iterator[Proposal]:
    """`own` are the candidates of the table's profile, and `with_advice` those of the `advised` one."""
    ids = {check.id for check in own}
    changed = {column.name for column in advised.columns if column.meaning.from_model}
    for check in with_advice:
        is_new = check.id not in ids and not any(_is_tighter(one, check) for one in own)
        if is_new and changed.intersection(check.columns):
            # It competes only with the model's other checks.
            yield replace(check, origin=Origin.MODEL, guards=f"advised: {check.guards}", covers=())


def _is_tighter(one: Proposal, other: Proposal) -> bool:
    """As a city's longitudes are than -180 to 180."""
    inner, outer = one.metric, other.metric
    if not (isinstance(inner, Invalid) and isinstance(outer, Invalid)) or inner.value != outer.value:
        return False
    limits = Band(outer.low, outer.high)
    return limits != Band() and all(end is not None and end in limits for end in (inner.low, inner.high))
