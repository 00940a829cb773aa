"""What the model's answers add to the rules' candidates. They change none of those, and replace none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sodagen.checks.check import Band, Origin, Proposal, Usual, check_key
from sodagen.checks.metrics import Invalid
from sodagen.profiling.profile import Profile

WIDEST_TOTAL = 1.6  # as a logarithm: five times


def additions(
    own: Sequence[Proposal], with_advice: Sequence[Proposal], advised: Profile
) -> Iterator[Proposal]:
    """`own` are the candidates of the table's profile, and `with_advice` those of the `advised` one."""
    by_id = {check.id: check for check in own}
    changed = {column.name for column in advised.columns if column.meaning.from_model}
    for check in (one for one in with_advice if changed.intersection(one.columns)):
        # A monitor must catch a fault that the others miss. Owners want a total of money in any case, unless
        # it only repeats the average, as with a row for each entity, or swings too widely to show a loss.
        is_wanted = _is_money(check, advised) and check.metric.base.adds_up and not advised.breakdown.entity
        optional = check.optional or (check.is_monitor and not is_wanted) or None
        if is_wanted and isinstance(check.expect, Usual) and check.expect.is_total:
            check = replace(check, expect=replace(check.expect, most=WIDEST_TOTAL))
        check = replace(check, origin=Origin.MODEL, covers=(), optional=optional)
        if check.id not in by_id and not any(_is_tighter(one, check) for one in own):
            # It competes only with the model's other checks.
            yield replace(check, guards=f"advised: {check.guards}")
        elif (twin := by_id.get(check.id)) and _is_money(check, advised) and _matters(check) > _matters(twin):
            # It guards against the same, so it is written only if that one is not.
            topic = f"main_{check.topic}"
            yield replace(check, id=check_key(check.columns, topic), topic=topic)


def _is_money(check: Proposal, advised: Profile) -> bool:
    return any(column.meaning.adds_up == "money" for column in advised.named(check.columns))


def _matters(check: Proposal) -> bool:
    return isinstance(check.expect, Usual) and check.expect.sharp


def _is_tighter(one: Proposal, other: Proposal) -> bool:
    """As a city's longitudes are than -180 to 180."""
    inner, outer = one.metric, other.metric
    if not (isinstance(inner, Invalid) and isinstance(outer, Invalid)) or inner.value != outer.value:
        return False
    limits = Band(outer.low, outer.high)
    return limits != Band() and all(end is not None and end in limits for end in (inner.low, inner.high))
