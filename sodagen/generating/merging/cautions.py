"""What a person should hear about their own checks, which merging never changes."""

import re
from collections.abc import Iterator, Sequence

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Origin
from sodagen.common.text import first_few
from sodagen.formats.file import ChecksFile, Item
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.reading import columns_read
from sodagen.formats.soda_file import SodaFile
from sodagen.generating.merging.changes import MOST_LISTED, Changes
from sodagen.generating.merging.new_settings import NewSettings
from sodagen.profiling.profile import ColumnProfile

VALUE_KEYS = {"valid values", "valid min", "valid max"}


def add_to(
    changes: Changes,
    before: ChecksFile,
    file: ChecksFile,
    suite: Suite,
    new: NewSettings,
    frame: Sequence[Item],
) -> None:
    """`file` is the merged one."""
    theirs = {id_ for id_ in file.entries if not file.is_untouched(id_)}
    changes.yours += len(theirs)
    changes.warnings += (*_warnings(file, suite, new, frame, theirs), *_deleted(before))
    if not isinstance(file, SodaFile):
        return
    table = suite.plan.scope.table
    changes.broken += file.obstacles(table)
    for check in (one for one in file.checks() if one.id in theirs and file.is_about_our_table(one)):
        read = columns_read(check, table, suite.plan.dialect.name)
        if gone := [name for name in read if not table.has(name)]:
            changes.broken.append(
                f"Your check “{check.title}” reads {', '.join(gone)}, which is gone. Edit or delete it"
            )
        if any(_has_values(check, column) for column in suite.sample.named(read) if column.personal):
            changes.warnings.append(f"Your check “{check.title}” has values of a personal column.")


def _has_values(check: ParsedCheck, column: ColumnProfile) -> bool:
    texts = [text.replace("''", "'") for text in re.findall("'((?:[^']|'')*)'", check.sql)]
    return bool(VALUE_KEYS.intersection(check.rules)) or (column.is_text and column.values.is_in(texts).any())


def _deleted(file: ChecksFile) -> Iterator[str]:
    """Told once, as a file that is older than its lock looks the same."""
    locked = file.lock.checks if file.lock else {}
    if gone := [id_ for id_, one in locked.items() if one.status == "written" and id_ not in file.entries]:
        yield (
            f"No longer in the file, so they count as deleted by you: {first_few(gone, MOST_LISTED)}. "
            "To get one back, delete its line in the lock file."
        )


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
    edited = [
        id_
        for id_ in sorted(theirs & locked.keys())
        if not file.can_be_printed(id_) or file.entries[id_].limits != locked[id_].limits
    ]
    if new and edited:
        yield f"New settings leave the checks that you edited as they are: {first_few(edited, MOST_LISTED)}."
    if theirs and new.has_other_periods:
        yield "The periods have changed. Look over your own checks, which were written for the old ones."
    for item in frame if new.other_rows else ():
        if item.id.startswith(("filter", "period_rows")) and not file.owns(item.id):
            yield (
                "You edited the filter, so it is left as it is, but the checks are now fitted on other rows. "
                f"Make it agree with: {' '.join(line.strip() for line in item.lines)}"
            )
