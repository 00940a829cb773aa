"""From a table to its checks in another program's file, merged with what is there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Proposal
from sodagen.common.files import diff_of, replace_unchanged
from sodagen.common.progress import heard, quiet, remark
from sodagen.common.text import as_plain_text
from sodagen.errors import InputError
from sodagen.formats.exports.document import Document, indented
from sodagen.formats.exports.export import Export, Inexpressible
from sodagen.formats.exports.notes import Item, check_note, state_in, state_lines, written_in
from sodagen.formats.identity import SCHEMA_ID
from sodagen.formats.soda_text import schema_columns, stated_type
from sodagen.formats.state import UNKNOWN, State
from sodagen.generating.generate import fit
from sodagen.generating.memory import remembered, with_types
from sodagen.generating.merging.changes import Changes
from sodagen.generating.merging.exported import Old, merged_checks
from sodagen.generating.merging.pieces import type_id
from sodagen.generating.shown import values_shown
from sodagen.settings.loading import given_options, load_settings
from sodagen.sources.base import Source
from sodagen.sources.opening import is_path, name_of, opened
from sodagen.table import Table

WAY_OUT = "edit or delete the check. If a refit would do, generate again with --force"


@dataclass(frozen=True, repr=False)
class Exported:
    """It prints as the YAML of the file that has the checks."""

    yaml: str
    texts: Mapping[Path, str]  # that file, and any others that the checks need
    before: Mapping[Path, str]
    suite: Suite = field(compare=False)
    changes: Changes = field(compare=False)
    left_out: Mapping[str, str]  # what the format cannot express, and why
    remarks: tuple[str, ...] = field(default=(), compare=False)

    @property
    def diff(self) -> str:
        return "".join(diff_of(self.before.get(path, ""), text, path) for path, text in self.texts.items())

    def save(self) -> list[Path]:
        if not self.texts:
            raise InputError("Give `into` the path of a file, to save to.")
        replace_unchanged(self.texts, self.before)
        return list(self.texts)

    def __repr__(self) -> str:
        return self.yaml


def export(
    table: Any,
    format_: type[Export],
    options: Mapping[str, Any],
    into: Path | None,
    force: bool,
) -> Exported:
    """With `force`, the checks that a person has edited or deleted are written afresh too."""
    given = given_options(options)
    named = _named(table, given)
    file = format_(
        into,
        named,
        load_settings(str(named), **{k: v for k, v in given.items() if k != "source" or isinstance(v, str)}),
    )
    file.vet(table if isinstance(table, str) else "", named)
    merging = _Merging(file, force)
    kept = remembered([merging.before], written_in(file.document, file.key), given)
    kept.wrote = {} if force else kept.wrote
    with heard() as remarks:
        with opened(table, given, with_types(kept, {} if force else file.column_types())) as (source, found):
            if (own := kept.table) and found.schema and "." in own and own != str(found) and not force:
                remark(f"The checks were fitted on {own}, and are now compared with {found}.")
            suite, state = fit(source, found, given, kept, ())
            text = merging.text(source, suite, state)
        changes, left_out = merging.changes, merging.left_out
        lines = (
            *suite.remarks(),
            *values_shown([], replace(suite, checks=tuple(merging.checks))),
            *[f"Left to the tests that you have: {'; '.join(merging.repeats)}."] * bool(merging.repeats),
            *(f"Not in {file.title}: {name}. {why}." for name, why in left_out.items()),
            *(changes.remarks() if merging.before else ()),
            *(() if changes.held else suite.alerts("edit them")),
        )
        for line in lines:
            remark(line)
    further = {path: own for path, own in file.further_files().items() if force or not path.exists()}
    changes.added += [str(path) for path in further if merging.before and not path.exists()]
    texts = {file.path: text, **further} if file.path else {}
    before = {
        path: file.text if path == file.path else path.read_bytes().decode()
        for path in texts
        if path.exists()
    }
    return Exported(text, texts, before, suite, changes, left_out, tuple(remarks))


def _named(table: Any, given: Mapping[str, Any]) -> Table:
    """The file says how to read the table, so its place in the file must be found first."""
    if isinstance(table, str) and ("source" in given or not is_path(table, load_settings(**given))):
        with quiet(), opened(table, given) as (_, found):
            return found
    return Table(load_settings(name_of(table), **given).dataset or name_of(table), ())


class _Merging:
    def __init__(self, file: Export, force: bool) -> None:
        self.file, self.force, self.document = file, force, file.document
        self.before, self.written = state_in(file.document, file.key), written_in(file.document, file.key)
        if self.written and not self.before and not force:
            raise InputError(
                f"{file.document.name} has checks of sodagen's, but not their `#:{file.key}:` lines. "
                "Move or restore those, or give --force."
            )
        self.ours = {id_: one for id_, one in self.written.items() if force or one.is_untouched}
        self.repeats: list[str] = []
        self.changes, self.left_out, self.checks = Changes(), dict[str, str](), list[Proposal]()

    def text(self, source: Source, suite: Suite, state: State) -> str:
        file, changes, table = self.file, self.changes, suite.plan.scope.table
        self.left_out, self.repeats = file.gaps(suite), [c.name for c in suite.checks if file.repeats(c)]
        suite = replace(
            suite, checks=tuple(c for c in suite.checks if not file.repeats(c) and self._item(c, suite))
        )
        gone = (state.wrote.keys() | self.written.keys() | file.ids_taken()) - self.ours.keys()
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
        changes.added, changes.refitted, changes.removed = (
            [],
            [],
            [names[id_] for id_ in olds if id_ in removed],
        )
        changes.yours = len(self.written) - len(self.ours)
        self.document.remove(number for id_ in removed for number in self.ours[id_].numbers)
        for item in items:
            self._put(item)
        changes.added += [f"the column {name}" for name in sorted(fresh) if self.before and not self.force]
        if self.document.is_changed and not (changes.added or changes.refitted or changes.removed):
            changes.refitted.append("the columns' properties")
        ids = (
            state.wrote.keys() | self.written.keys() | {one.id for one in items} | set(map(type_id, types))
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
            and old.numbers[-1] in holder[0].lines
            and old.indent == holder[0].indent
        ):
            self.document.insert(old.numbers[-1], indented(item.noted(self.file.key), old.indent))
        else:
            self.file.add(item)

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
        written = written_in(later, self.file.key)
        is_whole = all(item.id in written and written[item.id].is_untouched for item in items)
        if not (is_whole and self.document.is_kept_in(later)):
            raise InputError(
                f"{self.document.name} is left as it is, as its layout cannot be merged. "
                "Indent it in the usual way."
            )
        return text
