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
from sodagen.formats.file import SCHEMA_ID, Inexpressible
from sodagen.formats.lock import ENDING
from sodagen.formats.rewriting import Rewriting
from sodagen.formats.soda_text import Context
from sodagen.generating.generate import fit, in_step
from sodagen.generating.memory import remembered, with_types
from sodagen.generating.merging.changes import Changes
from sodagen.generating.merging.regenerating import Regenerating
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
        return "".join(
            diff_of(self.before.get(path, ""), text, path)
            for path, text in self.texts.items()
            if not path.name.endswith(ENDING)
        )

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
    given, changes = given_options(options), Changes()
    file = read_export(table, format_, given, into)
    kept = remembered([file], given)
    with heard() as remarks:
        with opened(table, given, with_types(kept, {} if force else file.column_types())) as (source, found):
            if (own := kept.table) and found.schema and "." in own and own != str(found) and not force:
                remark(f"The checks were fitted on {own}, and are now compared with {found}.")
            suite, now = fit(source, found, given, kept)
            context, file = Context.of(suite), in_step(file, suite, kept, now, given)
            repeats = [check for check in suite.checks if file.has_already(check)]
            left_out = file.gaps(context) | _inexpressible(file, suite, context)
            wanted = replace(
                suite, checks=tuple(c for c in suite.checks if c not in repeats and c.name not in left_out)
            )
            header = [next(suite.header()), *suite.remarks()]
            header += [f"Not expressed: {name}. {why}." for name, why in left_out.items()]
            base = _without_ours(file, context) if force else file
            later = Regenerating(base, source, wanted, now, header, changes).merged()
        lines = (
            *suite.remarks(),
            *values_shown([later], suite),
            *([f"Left to the tests that you have: {'; '.join(c.name for c in repeats)}."] if repeats else ()),
            *(f"Not in {file.title}: {name}. {why}." for name, why in left_out.items()),
            *(changes.remarks() if file.lock and not force else ()),
            *(() if changes.held else suite.alerts()),
        )
        for line in lines:
            remark(line)
    further = {path: own for path, own in file.further_files().items() if force or not path.exists()}
    changes.added += [str(path) for path in further if file.lock and not path.exists()]
    texts = {**later.texts(), **further} if file.path else {}
    before = {path: path.read_bytes().decode() for path in further if path.exists()} | dict(file.saved)
    return Exported(later.text, texts, before, suite, changes, left_out, tuple(remarks))


def read_export(table: Any, format_: type[Export], given: Mapping[str, Any], into: Path | None) -> Export:
    named = _named(table, given)
    plain = {name: value for name, value in given.items() if not is_spark(value)}
    file = format_(into, named, load_settings(str(named), **plain))
    file.vet(table if isinstance(table, str) else "", named)
    return file


def _inexpressible(file: Export, suite: Suite, context: Context) -> dict[str, str]:
    found = {}
    for check in suite.checks:
        try:
            file.item(check, context)
        except Inexpressible as why:
            found[check.name] = str(why)
    return found


def _without_ours(file: Export, context: Context) -> Export:
    """Edited or not. The anchors stay, as a person's tests may use them."""
    if not file.lock:
        return file
    rewriting = Rewriting(file, context)
    ours = [id_ for id_, one in file.lock.checks.items() if id_ in file.entries and one.status != "yours"]
    rewriting.remove([*ours, *([SCHEMA_ID] if SCHEMA_ID in file.frame else [])])
    later = rewriting.finished()
    frame = {id_: entry.digest for id_, entry in later.frame.items()}
    return later.changed(later.text, file.lock.changed(checks={}, frame=frame))


def _named(table: Any, given: Mapping[str, Any]) -> Table:
    """The file says how to read the table, so its place in the file must be found first."""
    if isinstance(table, str) and ("source" in given or not is_path(table, load_settings(**given))):
        with quiet(), opened(table, given) as (_, found):
            return found
    return Table(load_settings(name_of(table), **given).dataset or name_of(table), ())
