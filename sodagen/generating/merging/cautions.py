"""What a person should hear about their own blocks, which merging never changes."""

from collections.abc import Iterator, Sequence

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Origin
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.reading import columns_read

VALUE_KEYS = {"valid values", "valid min", "valid max"}


def broken(theirs: Sequence[ParsedCheck], suite: Suite) -> Iterator[str]:
    table = suite.plan.scope.table
    for check in theirs:
        if gone := [
            name for name in columns_read(check, table, suite.plan.dialect.name) if not table.has(name)
        ]:
            yield f"“{check.title}” reads {', '.join(gone)}, which is gone"


def warnings(
    theirs: Sequence[ParsedCheck], suite: Suite, taken_over: set[str], new_periods: bool
) -> Iterator[str]:
    """`taken_over` has the ids of the blocks that a person edited or deleted."""
    for check in suite.checks:
        if check.origin is Origin.PERSON and check.id in taken_over:
            yield (
                f"You edited or deleted the check “{check.name}”, so it is left as it is. "
                "To get it back, delete its entry in the `#: wrote` lines."
            )
    if theirs and new_periods:
        yield "The periods have changed. Look over your own checks, which were written for the old ones."
    for own in theirs:
        if suite.personal.intersection(own.columns) and VALUE_KEYS.intersection(own.rules):
            yield f"Your check “{own.title}” has values of a personal column."
