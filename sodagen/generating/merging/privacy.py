"""When a column is personal, its values leave the file and the lock."""

from collections.abc import Collection, Iterable, Mapping

import polars as pl

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Check, Origin
from sodagen.checks.custom_sql import CustomSql
from sodagen.errors import InputError
from sodagen.formats.file import ChecksFile
from sodagen.formats.metric_data import metric_from
from sodagen.formats.rewriting import File
from sodagen.generating.merging.replay import Replay, severity
from sodagen.generating.shown import shown_by
from sodagen.profiling.privacy.detection import declared_privacy, looks_personal
from sodagen.profiling.privacy.periods import is_personal_in
from sodagen.table import Table


def shown_in(check: Check) -> tuple[str, ...]:
    """The columns whose values it has. SQL that is known only as text may have any of its own."""
    return check.columns if check.metric.base.is_opaque else shown_by(check.metric)


def without_edited_values(file: File, table: Table, gives_up: bool) -> File:
    """The lock lets go of a check whose metric a person has changed, as they may have taken a value out.

    If it `gives_up`, also of one that they have edited in any other way.
    """
    if not file.lock:
        return file
    checks = dict(file.lock.checks)
    for id_, locked in file.lock.checks.items():
        is_ours = file.is_untouched if gives_up else file.measures_as_written
        if locked.status == "written" and id_ in file.entries and not is_ours(id_):
            metric = metric_from(locked.metric, table)
            shows = shown_by(metric) if metric else locked.columns
            checks[id_] = locked.reduced("edited", shows=() if locked.origin is Origin.PERSON else shows)
    return file.changed(file.text, file.lock.changed(checks=checks))


def _in_file(file: ChecksFile, table: Table) -> Iterable[tuple[Check, tuple[str, ...]]]:
    """Each check that sodagen wrote, with the columns whose values it has now."""
    for id_, locked in file.lock.checks.items() if file.lock else ():
        if id_ in file.entries and locked.status != "yours" and locked.origin is not Origin.PERSON:
            metric, limits = file.metric_of(id_, table) or CustomSql(""), file.entries[id_].limits
            check = Check(id=id_, metric=metric, columns=locked.columns)
            is_unknown = locked.status == "edited" and metric.base.is_opaque
            yield (
                check.with_limits(limits) if limits else check,
                locked.shows if is_unknown else shown_in(check),
            )


def hidden_columns(file: ChecksFile, suite: Suite, replay: Replay | None) -> set[str]:
    """A fault can make a column look personal. Its checks then stay, as they hold none of what made it so.

    There is no `replay` of checks that were written for other periods.
    """
    table = suite.plan.scope.table
    checks = list(_in_file(file, table)) if suite.personal else []
    declared, hidden = declared_privacy(table, suite.settings), set()
    for name in suite.personal.intersection(name for _, shown in checks for name in shown):
        own = [check for check, _ in checks if name in check.columns and not check.metric.is_opaque]
        values = (str(value) for check in own for value in check.metric.base.shows.values)
        listed = pl.Series(list(values), dtype=pl.String)
        is_told = declared.get(name) or name in suite.tagged or looks_personal(name, listed)
        if is_told or not replay or not _is_personal_by_fault(name, own, suite, replay):
            hidden.add(name)
    return hidden


def _is_personal_by_fault(name: str, checks: Collection[Check], suite: Suite, replay: Replay) -> bool:
    """Whether it looks personal only in periods on which the file's checks of it alarm."""
    values = replay.of_file(checks)
    judged = [(n, severity(check.limits, value)) for check in checks for n, value in values[check.id].items()]
    broken = {replay.period(n) for n, level in judged if level}
    passing = {replay.period(n) for n, _ in judged} - broken
    return bool(broken) and not (passing and is_personal_in(suite.sample, name, passing))


def refuse_values(
    file: ChecksFile,
    suite: Suite,
    hidden: Collection[str],
    merged: Mapping[str, Check],
    theirs: Mapping[str, Check],
) -> None:
    """Merging keeps a person's edit, and with it the values. Only they can say which of the two should go."""
    fitted, problems = {check.id: check.metric for check in suite.checks}, []
    for check, shown in _in_file(file, suite.plan.scope.table) if hidden else ():
        stays = check.id in merged and merged[check.id].metric == theirs[check.id].metric
        if (
            stays
            and fitted.get(check.id) != check.metric
            and (names := [name for name in shown if name in hidden])
        ):
            entry = file.entries[check.id]
            line = f", line {entry.spots[0].lines.start + 1}" if entry.spots else ""
            problems.append(f"{file.name}{line}: “{entry.name}” has values of {names[0]}, which is personal.")
    if problems:
        way_out = (
            "You have edited it, so nothing is written. "
            "Delete the check, or name the column in public_columns. "
            "To keep it without the values, take those out, and delete its line in the lock file."
        )
        raise InputError("\n".join([*problems, way_out]))
