"""Writes merged checks into their file, and brings the frame around them up to date."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic

from sodagen.calibration.evidence import in_brief
from sodagen.calibration.suite import Suite
from sodagen.checks.check import Check
from sodagen.formats import older
from sodagen.formats.file import SCHEMA_ID, Item
from sodagen.formats.lock import Lock, Locked
from sodagen.formats.rewriting import File, Rewriting
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.soda_text import PERIOD_VARIABLE, SCHEMA_NAME, Context
from sodagen.generating.merging.changes import Changes
from sodagen.generating.merging.merge import is_edited
from sodagen.generating.merging.schema import new_columns

# What a person's checks may need of the frame, when ours no longer do.
SHARED = ("filter ", PERIOD_VARIABLE, "CHECK_DATE", "period_")


@dataclass
class Writing(Generic[File]):
    file: File
    suite: Suite
    now: Lock
    changes: Changes
    other_rows: str  # why the checks are about other rows now, if they are

    def written(
        self,
        theirs: Mapping[str, Check],
        merged: Mapping[str, Check],
        ours: Sequence[Check],
        frame: Sequence[Item],
        header: Sequence[str],
        has_news: bool,
    ) -> File:
        """`ours` has the file's checks that may be printed anew. `has_news` asks for a new header."""
        file, context, changes = self.file, Context.of(self.suite), self.changes
        changed = {id_ for id_, check in merged.items() if id_ not in theirs or is_edited(theirs[id_], check)}
        same = [check for check in ours if check.id not in changed]
        outdated = Rewriting(file, context).outdated(same, frame)
        self._has_persons = not all(map(file.is_untouched, theirs))
        if is_converted := older.is_converted(file):
            changes.is_converted = True
        else:
            names = {check.id: check.name for check in same} | {SCHEMA_ID: SCHEMA_NAME}
            changes.refitted += [names.get(id_, id_) for id_ in sorted(outdated)]
            why = self.other_rows or "Its SQL has changed"
            changes.reasons |= {check.name: why for check in same if check.id in outdated}
        removed = theirs.keys() - merged.keys()
        if is_converted or self.other_rows:
            outdated |= {check.id for check in ours} | set(filter(file.owns, file.frame))
            file = self._cleared([check.id for check in ours], removed, frame)

        rewriting = Rewriting(file, context)
        rewriting.remove(removed & file.entries.keys())
        if file is self.file:
            file.remove_leftovers(rewriting.edit, context.scope.table)
        # Newer data alone makes no diff.
        if changes.has_edits or has_news or not file.lock:
            rewriting.put_header(header)
        marks = file.add_surroundings(rewriting.edit, self.suite, self.now)
        self._put_frame(rewriting, frame, outdated)
        for check in self._in_order([merged[id_] for id_ in merged if id_ in changed or id_ in outdated]):
            rewriting.put(replace(check, evidence=in_brief(check.evidence)))
        later = rewriting.finished(self.now)
        if later.text != self.file.text and not (changes.has_edits or changes.anchored):
            changes.refitted.append("the header, the filter or the variables")
        return self._with_rest_of_lock(later, marks)

    def _cleared(self, ours: Sequence[str], removed: Collection[str], frame: Sequence[Item]) -> File:
        """Less what is ours, to be laid out as in a new file. A person's comment holds a check in place."""
        file = self.file
        if not isinstance(file, SodaFile) or not file.lock:
            return file
        ids = [id_ for id_ in ours if self.other_rows or not file.has_comment_above(id_)]
        wanted, own_sql = {item.id for item in frame}, {file.variable_of(id_) for id_ in (*ids, *removed)}
        parts = [id_ for id_ in file.frame if file.owns(id_) and (id_ in wanted or not self._is_shared(id_))]
        moving = [SCHEMA_ID] if self.other_rows and SCHEMA_ID in parts else []
        # A person's variable may need ours before it.
        if file.variables.keys() <= own_sql.union(parts):
            moving += [id_ for id_ in parts if id_ in file.variables]
        edit = file.document.for_editing()
        file.remove_leftovers(edit, self.suite.plan.scope.table)
        file.remove(edit, [*ids, *removed, *moving])
        checks = {id_: one for id_, one in file.lock.checks.items() if id_ not in removed}
        rest = {id_: digest for id_, digest in file.lock.frame.items() if id_ not in moving}
        return file.changed(edit.text(), file.lock.changed(checks=checks, frame=rest))

    def _is_shared(self, id_: str) -> bool:
        return self._has_persons and id_.startswith(SHARED)

    def _put_frame(
        self, rewriting: Rewriting[File], frame: Sequence[Item], outdated: Collection[str]
    ) -> None:
        file, wanted = rewriting.file, {item.id for item in frame}
        for item in frame:
            is_deleted = file.lock and item.id in file.lock.frame and not item.is_needed
            if item.id in outdated if item.id in file.frame else not is_deleted:
                rewriting.put_frame(item)
        rewriting.remove(
            [id_ for id_ in file.frame if file.owns(id_) and id_ not in wanted and not self._is_shared(id_)]
        )

    def _in_order(self, checks: Sequence[Check]) -> list[Check]:
        """The whole table's first, then by column, and each one's rules before its monitors."""
        columns = {column.name: place for place, column in enumerate(self.suite.plan.scope.table.readable)}
        fitted = {check.id: place for place, check in enumerate(self.suite.checks)}

        def place_of(check: Check) -> tuple[int, int]:
            column = columns.get(check.columns[0], len(columns)) if check.columns else -1
            return column, fitted.get(check.id, len(fitted))

        return sorted(checks, key=place_of)

    def _with_rest_of_lock(self, later: File, marks: Mapping[str, str]) -> File:
        assert later.lock
        checks, before = later.lock.checks, self.file.lock
        # Their ids were sodagen's, and incidents go by those.
        if isinstance(self.file, SodaFile) and self.file.has_lost_its_lock:
            checks = dict.fromkeys(self.file.entries, Locked(status="yours")) | checks
        if before and before.period != self.now.period:
            checks = {id_: one.model_copy(update={"accepted": ()}) for id_, one in checks.items()}
        frame, unlisted = {**marks, **later.lock.frame}, new_columns(later, self.suite.plan.scope.table)
        return later.changed(later.text, later.lock.changed(checks=checks, frame=frame, unlisted=unlisted))
