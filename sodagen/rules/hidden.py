"""A personal amount keeps its monitors. They compare it with its own past, so that none states a value."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sodagen.checks.check import Proposal, Scale, Title, Usual, check_key
from sodagen.checks.relative import Relative
from sodagen.checks.summaries import Mean, Summary, Total, Typical
from sodagen.profiling.profile import Profile

BEYOND_ANY_AMOUNT = 1e15  # a cap against NaN that says nothing of the values
TITLES = {
    Mean.kind: Title("Average {0} is as in recent periods"),
    Typical.kind: Title("Typical size of {0} is as in recent periods"),
    Total.kind: Title("Total {0} is as in recent periods"),
}


def without_values(checks: Iterable[Proposal], profile: Profile) -> Iterator[Proposal]:
    """What cannot be put in that way is left for calibration to drop."""
    calendar, hidden = profile.plan.calendar, {c.name: c for c in profile.columns if c.personal}
    for check in checks:
        metric, expect, column = check.metric, check.expect, hidden.get("".join(check.columns[:1]))
        is_a_size = isinstance(expect, Usual) and expect.scale is Scale.SIZE and metric.kind in TITLES
        if not (column and calendar and not calendar.own_filter and is_a_size):
            yield check
            continue
        assert isinstance(metric, Summary) and isinstance(expect, Usual)
        capped = replace(metric.uncapped, high_cap=column.far_cap and BEYOND_ANY_AMOUNT)
        # A total goes with the number of rows, and so with the weekday.
        lags, topic = calendar.grain.spans.baselines[0 if metric.adds_up else -1], f"recent_{check.topic}"
        yield replace(
            check,
            id=check_key(check.columns, topic),
            topic=topic,
            title=TITLES[metric.kind],
            metric=Relative(capped, lags, 0, pad=0),
            expect=replace(expect, unchanged=100, follows=False, is_figure=False, pad=0),
            optional=bool(check.optional),
            what="",
        )
