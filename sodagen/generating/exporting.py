"""From a table to its checks in another program's file, merged with what is there."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sodagen.calibration.suite import Suite
from sodagen.common.files import diff_of, replace_unchanged
from sodagen.common.progress import heard, quiet, remark
from sodagen.errors import InputError
from sodagen.formats.exports.export import Export
from sodagen.formats.exports.notes import items_in
from sodagen.generating.generate import fit
from sodagen.generating.memory import remembered, with_types
from sodagen.generating.merging.changes import Changes
from sodagen.generating.merging.export import ExportMerge
from sodagen.generating.shown import values_shown
from sodagen.settings.loading import given_options, load_settings
from sodagen.sources.opening import is_path, is_spark, name_of, opened
from sodagen.table import Table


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
    plain = {name: value for name, value in given.items() if not is_spark(value)}
    file = format_(into, named, load_settings(str(named), **plain))
    file.vet(table if isinstance(table, str) else "", named)
    merging = ExportMerge(file, force)
    kept = remembered([merging.before], items_in(file.document, file.key), given)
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
            *([f"Left to the tests that you have: {'; '.join(merging.repeats)}."] if merging.repeats else ()),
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
