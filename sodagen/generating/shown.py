"""Which columns' values a checks file holds, for the person who is about to commit it."""

from collections.abc import Iterable, Iterator

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Origin
from sodagen.checks.metrics import Metric
from sodagen.formats.file import ChecksFile
from sodagen.profiling.text_formats import LATIN, formats_in_order
from sodagen.rules.completeness import LOADERS_NULLS

KNOWN_PATTERNS = {"", LATIN, *(format_.pattern for format_ in formats_in_order(None))}
MOST_NAMED = 200


def listed_by(metric: Metric) -> list[str]:
    """The columns of which it names values."""
    base = metric.base
    lists = base.valid_values or not set(base.shows.values) <= {0, *LOADERS_NULLS}
    return list(base.columns_read[:1]) if lists else []


def measured_by(metric: Metric) -> tuple[str, ...]:
    """The columns whose sizes or shapes its limits give away."""
    base = metric.base
    return base.columns_read if base.shows.sizes or base.shows.pattern not in KNOWN_PATTERNS else ()


def shown_by(metric: Metric) -> tuple[str, ...]:
    return (*listed_by(metric), *measured_by(metric))


def values_shown(files: Iterable[ChecksFile], suite: Suite) -> Iterator[str]:
    table = suite.plan.scope.table
    metrics = [metric for file in files for id_ in file.entries if (metric := file.metric_of(id_, table))]
    # What is fitted for a personal column states none of its values, even if it takes their average.
    safe = [check.metric for check in suite.checks if check.origin is not Origin.PERSON]
    listed = dict.fromkeys(name for metric in metrics for name in listed_by(metric))
    measured = dict.fromkeys(
        name
        for metric in metrics
        for name in measured_by(metric)
        if not (name in suite.personal and metric in safe)
    )
    yield f"Values listed in the checks: {_named(listed)}. Ranges, averages or shapes: {_named(measured)}."
    hidden = [column.name for column in suite.plan.columns if column.name in suite.personal]
    yield f"Hidden as personal: {_named(hidden)}. To change that, set personal_columns or public_columns."


def _named(columns: Iterable[str]) -> str:
    names = list(columns)
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more or "none"
