"""The rules that all rows of the history keep, for the rows that change after their period."""

from collections.abc import Iterator, Sequence

from sodagen.checks.check import DECLARED, Band, Family, Fixed, Level, Never, Origin, Proposal, Title
from sodagen.checks.metrics import Counting
from sodagen.checks.past_rows import BrokenByUpdate
from sodagen.checks.periods import BusinessDate
from sodagen.profiling.profile import Profile

MOST_RULES = 40  # in one check, relations first
NONE = Band(high=0)
NAMES: dict[Level, tuple[str, str]] = {
    "fail": ("changed_rows", "Rows changed in the {period} keep the rules"),
    "warn": ("changed_rows_lesser", "Rows changed in the {period} keep the lesser rules"),
}


def for_changed_rows(profile: Profile, checks: Sequence[Proposal]) -> Iterator[Proposal]:
    """One for the rules that fail and one for those that warn, as each is a query over many periods."""
    plan = profile.plan
    if not plan.updated or not plan.calendar or not plan.scan.whole or not _change_later(profile):
        return
    added = {column.name for column in profile.columns if column.since}
    rules = sorted(
        (
            c
            for c in checks
            if (isinstance(c.expect, Never) or c.topic.startswith(DECLARED)) and added.isdisjoint(c.columns)
            if c.origin is not Origin.MODEL
        ),
        key=lambda check: -len(check.columns),
    )
    lookback = plan.scan.whole if plan.scan.sampled else plan.calendar.grain.spans.history
    for level, (topic, title) in NAMES.items():
        own = [c.metric for c in rules if getattr(c, level) == NONE and isinstance(c.metric, Counting)]
        if own:
            metric = BrokenByUpdate(
                plan.calendar,
                BusinessDate((plan.updated,), zone=plan.zone),
                lookback,
                tuple(own[:MOST_RULES]),
            )
            what = f"By {plan.updated.name}, in the {lookback} {plan.grain}s before. The rules that {level}."
            yield Proposal.of(
                topic, (), Family.CONSISTENCY, Title(title), metric, Fixed(**{level: NONE}), what=what
            )


def _change_later(profile: Profile) -> bool:
    plan, period = profile.plan, profile.layout.period
    assert plan.updated and plan.grain
    ends = period.replace_strict({start: plan.grain.shift(start, 1) for start in period.unique()})
    return any((column.values >= ends).any() for column in profile.named([plan.updated.name]))
