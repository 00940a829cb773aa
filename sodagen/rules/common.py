"""What several rules share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from sodagen import tuning
from sodagen.checks.base import Metric, Value
from sodagen.checks.check import Expectation, Family, Never, Proposal, Title, threat_in
from sodagen.profiling.profile import ColumnProfile, Profile

SMALL_COUNT = 30  # below which chance alone moves a count by a good part

# What several rules guard against, so that the clearest of their checks is kept.
DOMINANT, OUT_OF_RANGE, REPEATS = "a dominant value", "values out of range", "repeated rows"
MOST_TOGETHER = 60  # columns in one check


def about(
    columns: ColumnProfile | Sequence[ColumnProfile],
    topic: str,
    family: Family,
    title: Title,
    metric: Metric,
    expect: Expectation,
    *,
    guards: str = "",
    covers: Sequence[str] = (),
    **fields: Any,
) -> Proposal:
    """A check on these columns. What it guards against concerns the first of them."""
    columns = [columns] if isinstance(columns, ColumnProfile) else columns
    check = Proposal.of(
        topic, tuple(column.name for column in columns), family, title, metric, expect, **fields
    )
    scoped = [threat_to(columns[0], threat) for threat in (guards or topic, *covers)]
    return replace(check, guards=scoped[0], covers=tuple(scoped[1:]))


def with_exceptions(check: Proposal) -> Proposal:
    """Of a relation that a few rows break. They are told of, and it stands in for no other check."""
    lenient = Never.mined(100 * tuning.NEARLY)
    return replace(check, expect=lenient, guards="", covers=(), extra=False, is_claim=True)


def threat_to(column: ColumnProfile, threat: str) -> str:
    return threat_in(column.name, threat)


def spelt(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"“{value[:40]}”" if isinstance(value, str) else f"{value:g}"


def mining_rows(profile: Profile, columns: Sequence[ColumnProfile]) -> pl.DataFrame:
    """Whole periods from across the sample: `period`, and the columns as `0`, `1` and so on."""
    layout = profile.layout
    frame = pl.DataFrame({"period": layout.period, **{str(n): c.values for n, c in enumerate(columns)}})
    every = 1 + len(frame) // tuning.MINED_ROWS
    # Never every seventh, which would be one weekday; and at least eight, of which one may be broken.
    every = max(1, min(every + (every % 7 == 0), layout.periods // 8))
    periods = layout.period.unique().sort(descending=True).gather_every(every)
    frame = frame.filter(pl.col("period").is_in(periods.implode()))
    return frame.filter(pl.int_range(pl.len()).over("period") < 2 * tuning.MINED_ROWS // len(periods))


def holds_as_a_rule(violations: pl.Series, rows: pl.Series, max_share: float = 0, slack: float = 0) -> bool:
    """Whether, but for a few broken periods, at most that share of each period's rows offend.

    A period in which no rows could be compared is no evidence. A share `slack` of all may offend.
    """
    if slack and violations.sum() <= slack * int(rows.sum()):
        return True
    return (violations > max_share * rows).sum() <= tuning.BROKEN_PERIODS * int((rows > 0).sum())
