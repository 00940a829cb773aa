"""Puts a table's checks into an export, and touches only the entries that are still sodagen's."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Proposal
from sodagen.common.text import as_plain_text
from sodagen.errors import InputError
from sodagen.formats.exports.document import Document, indented
from sodagen.formats.exports.export import Export, Inexpressible
from sodagen.formats.exports.notes import Item, check_note, items_in, state_in, state_lines
from sodagen.formats.identity import SCHEMA_ID
from sodagen.formats.soda_text import schema_columns, stated_type
from sodagen.formats.state import UNKNOWN, State
from sodagen.generating.merging.as_sodacl import Old, merged_checks
from sodagen.generating.merging.changes import Changes
from sodagen.generating.merging.stamps import type_id
from sodagen.sources.base import Source

WAY_OUT = "edit or delete the check. If a refit would do, generate again with --force"


class ExportMerge:
    def __init__(self, file: Export, force: bool) -> None:
        self.file, self.force, self.document = file, force, file.document
        self.before, self.existing = state_in(file.document, file.key), items_in(file.document, file.key)
        if self.existing and not self.before and not force:
            raise InputError(
                f"{file.document.name} has checks of sodagen's, but not their `#:{file.key}:` lines. "
                "Move or restore those, or give --force."
            )
        self.ours = {id_: one for id_, one in self.existing.items() if force or one.is_untouched}
        self.repeats: list[str] = []
        self.changes, self.left_out, self.checks = Changes(), dict[str, str](), list[Proposal]()

    def text(self, source: Source, suite: Suite, state: State) -> str:
        file, changes, table = self.file, self.changes, suite.plan.scope.table
        self.left_out, self.repeats = file.gaps(suite), [c.name for c in suite.checks if file.repeats(c)]
        suite = replace(
            suite, checks=tuple(c for c in suite.checks if not file.repeats(c) and self._item(c, suite))
        )
        gone = (state.wrote.keys() | self.existing.keys() | file.ids_taken()) - self.ours.keys()
        names = {id_: file.as_read(one.description) for id_, one in self.ours.items()}
        olds = {id_: check for id_, one in self.ours.items() if (check := one.as_check(table, names[id_]))}
        checks: list[Proposal] | None = [check for check in suite.checks if check.id not in gone]
        types = {c.name: stated_type(c, table, suite.plan.dialect, 3) for c in schema_columns(suite)}
        if self.before and not self.force:
            expected = {} if SCHEMA_ID in gone else file.column_types()
            checks = merged_checks(
                source, suite, state, Old([*olds.values()], gone, expected, self.before), changes
            )
            changes.held = [replace(held, command=WAY_OUT) for held in changes.held]
            types = expected if any(held.id == SCHEMA_ID for held in changes.held) else types
        if checks is None:
            return file.text
        self.checks = checks
        fresh = {name for name in types if type_id(name) not in state.wrote}
        items = [one for one in file.frame(suite, state, types, fresh) if one.id not in gone]
        # Where nothing is known of a check but its note, it stays as it was written.
        same_rows = self.before and (self.before.fit, self.before.engine) == (state.fit, state.engine)
        known = {check.id for check in suite.checks}
        items += [one for c in checks if (c.id in known or not same_rows) and (one := self._item(c, suite))]
        removed = olds.keys() - {check.id for check in checks}
        # Told again by what the file gets, as a check's text may change though the check does not.
        changes.added, changes.refitted = [], []
        changes.removed = [names[id_] for id_ in olds if id_ in removed]
        changes.yours = len(self.existing) - len(self.ours)
        self.document.remove(number for id_ in removed for number in self.ours[id_].numbers)
        for item in items:
            self._put(item)
        changes.added += [f"the column {name}" for name in sorted(fresh) if self.before and not self.force]
        if self.document.is_changed and not (changes.added or changes.refitted or changes.removed):
            changes.refitted.append("the columns' properties")
        self._clear_notes(state.personal)
        ids = (
            state.wrote.keys() | self.existing.keys() | {one.id for one in items} | set(map(type_id, types))
        ) - removed
        self._put_state(state.model_copy(update={"wrote": dict.fromkeys(ids, UNKNOWN)}), suite)
        return self._verified(self.document.text(), items)

    def _item(self, check: Proposal, suite: Suite) -> Item | None:
        try:
            item = self.file.item(check, suite)
        except Inexpressible as why:
            self.left_out[check.name] = str(why)
            return None
        return replace(item, evidence=check.evidence, check=check_note(check, suite.plan.scope.table))

    def _put(self, item: Item) -> None:
        if (old := self.ours.get(item.id)) and old.is_untouched and old.stamp == item.stamp:
            return
        (self.changes.refitted if old else self.changes.added).append(item.name)
        holder = self.document.holder(item.place)
        self.document.remove(old.numbers if old else ())
        if (
            old
            and holder
            and not holder[1]
            and old.start in holder[0].lines
            and old.indent == holder[0].indent
        ):
            self.document.insert(old.start, indented(item.noted(self.file.key), old.indent))
        else:
            self.file.add(item)

    def _clear_notes(self, personal: Sequence[str]) -> None:
        """An edited check's note still has the values that it was written with."""
        for id_, one in self.existing.items():
            if id_ not in self.ours and any(column in one.check for column in personal):
                self.document.remove([one.start])
                self.document.insert(
                    one.start, indented([f"{one.lines[0]}  #: {self.file.key}.{id_}"], one.indent)
                )
                self.changes.warnings.append(
                    f"Your check “{one.description}” may have values of a personal column."
                )

    def _put_state(self, state: State, suite: Suite) -> None:
        """The remarks change only along with something else, so that newer data alone makes no diff."""
        old, changes = state_lines(self.document).get(self.file.key, {}), self.changes
        said = [line for line in old.values() if line.startswith("note ")]
        if changes.added or changes.refitted or changes.removed or not old:
            left_out = (f"Not expressed: {name}. {why}." for name, why in self.left_out.items())
            said = [
                f"note {as_plain_text(line)}" for line in (next(suite.header()), *suite.remarks(), *left_out)
            ]
        self.document.remove(old)
        lines = (f"#:{self.file.key}: {line}" for line in (*said, *state.lines()))
        self.document.insert(min(old, default=len(self.document.lines)), lines)

    def _verified(self, text: str, items: Iterable[Item]) -> str:
        """YAML has many layouts, and none that we have not foreseen may cost a person their file."""
        later = Document(text, f"What merging would make of {self.document.name}")
        existing = items_in(later, self.file.key)
        is_whole = all(item.id in existing and existing[item.id].is_untouched for item in items)
        if not (is_whole and self.document.is_kept_in(later)):
            raise InputError(
                f"{self.document.name} is left as it is, as its layout cannot be merged. "
                "Indent it in the usual way."
            )
        return text
