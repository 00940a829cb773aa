"""Which columns' values a checks file holds, for the person who is about to commit it."""

import re
from collections.abc import Iterable, Iterator

from sodagen.calibration.suite import Suite
from sodagen.checks.base import Metric
from sodagen.formats.file import ChecksFile
from sodagen.profiling.text_formats import LATIN, formats_in_order
from sodagen.rules.completeness import LOADERS_NULLS
from sodagen.rules.hidden import BEYOND_ANY_AMOUNT

KNOWN_PATTERNS = {"", LATIN, *(format_.pattern for format_ in formats_in_order(None))}
SHAPE = re.compile(r"\[[^]]*\]|\{[\d,]+\}")  # the classes and counts of a pattern
MOST_NAMED = 200


def listed_by(metric: Metric) -> list[str]:
    """The columns of which it names values."""
    base = metric.base
    lists = base.valid_values or not set(base.shows.values) <= {0, *LOADERS_NULLS}
    return list(base.columns_read[:1]) if lists else []


def measured_by(metric: Metric) -> tuple[str, ...]:
    """The columns whose sizes its text or limits give away, or whose text its pattern spells out."""
    base = metric.base
    # A comparison with earlier periods need state neither a level nor a cap.
    is_relative = metric.baseline and not metric.baseline.usual
    has_sizes = base.shows.sizes and not (is_relative and min(map(abs, base.reach(1))) >= BEYOND_ANY_AMOUNT)
    has_text = base.shows.pattern not in KNOWN_PATTERNS and re.search(
        r"\w", SHAPE.sub("", base.shows.pattern)
    )
    return base.columns_read if has_sizes or has_text else ()


def shown_by(metric: Metric) -> tuple[str, ...]:
    return (*listed_by(metric), *measured_by(metric))


def values_shown(files: Iterable[ChecksFile], suite: Suite) -> Iterator[str]:
    table = suite.plan.scope.table
    metrics = [metric for file in files for id_ in file.entries if (metric := file.metric_of(id_, table))]
    listed, measured = (
        dict.fromkeys(name for m in metrics for name in by(m)) for by in (listed_by, measured_by)
    )
    yield f"Values listed in the checks: {_named(listed)}. Ranges or averages: {_named(measured)}."
    hidden = [column.name for column in suite.plan.columns if column.name in suite.personal]
    yield f"Hidden as personal: {_named(hidden)}. To change that, set personal_columns or public_columns."


def _named(columns: Iterable[str]) -> str:
    names = list(columns)
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more or "none"
