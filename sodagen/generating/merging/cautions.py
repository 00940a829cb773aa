"""What a person should hear about their own checks, which merging never changes."""

from collections.abc import Iterator, Sequence

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Origin
from sodagen.formats.file import ChecksFile, Item
from sodagen.formats.reading import columns_read
from sodagen.formats.soda_file import SodaFile
from sodagen.generating.merging.changes import Changes
from sodagen.generating.merging.new_settings import NewSettings

VALUE_KEYS = {"valid values", "valid min", "valid max"}


def add_to(changes: Changes, file: ChecksFile, suite: Suite, new: NewSettings, frame: Sequence[Item]) -> None:
    """`file` is the merged one."""
    theirs = {id_ for id_ in file.entries if not file.is_untouched(id_)}
    changes.yours += len(theirs)
    changes.warnings += _warnings(file, suite, new, frame, theirs)
    table = suite.plan.scope.table
    for check in file.checks() if isinstance(file, SodaFile) and theirs else ():
        if check.id in theirs and isinstance(file, SodaFile) and file.is_about_our_table(check):
            if gone := [
                name for name in columns_read(check, table, suite.plan.dialect.name) if not table.has(name)
            ]:
                changes.broken.append(f"“{check.title}” reads {', '.join(gone)}, which is gone")
            if suite.personal.intersection(check.columns) and VALUE_KEYS.intersection(check.rules):
                changes.warnings.append(f"Your check “{check.title}” has values of a personal column.")


def _warnings(
    file: ChecksFile, suite: Suite, new: NewSettings, frame: Sequence[Item], theirs: set[str]
) -> Iterator[str]:
    locked = file.lock.checks if file.lock else {}
    for check in suite.checks:
        if (
            check.origin is Origin.PERSON
            and check.id in locked
            and (check.id in theirs or check.id not in file.entries)
        ):
            yield (
                f"You edited or deleted the check “{check.name}”, so it is left as it is. "
                f"To get it back, delete it, and the line for {check.id} in the lock file."
            )
    if theirs and new.has_other_periods:
        yield "The periods have changed. Look over your own checks, which were written for the old ones."
    for item in frame if new.other_rows else ():
        if item.id.startswith(("filter", "period_rows")) and not file.owns(item.id):
            yield (
                "You edited the filter, so it is left as it is, but the checks are now fitted on other rows. "
                f"Make it agree with: {' '.join(line.strip() for line in item.lines)}"
            )
