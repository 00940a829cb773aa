"""From a table to the text of its checks, merged with the file that is there."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sodagen import pipeline
from sodagen.calibration.suite import Suite
from sodagen.common.progress import heard, remark
from sodagen.errors import InputError
from sodagen.formats.file import SodaFile
from sodagen.formats.loading import FORMATS, parse_file, parts_of
from sodagen.formats.periods import Periods
from sodagen.formats.soda_text import PERIOD_VARIABLE
from sodagen.formats.state import State
from sodagen.generating.generated import Generated
from sodagen.generating.memory import remembered, state_of, with_period, with_types
from sodagen.generating.merging.changes import Changes
from sodagen.generating.merging.merge import merge, stamped
from sodagen.generating.references import Key, find_references, natural_ones
from sodagen.generating.shown import values_shown
from sodagen.settings.loading import given_options
from sodagen.sources.base import Source
from sodagen.sources.files import FileSource
from sodagen.sources.opening import opened
from sodagen.table import Table, spellings_of

WAY_OUT = "Give another -o, or --force to replace it."


def generate(
    table: Any,
    soda: int,
    options: Mapping[str, Any],
    into: Path | None = None,
    keys: Sequence[Key] = (),
    restored: Collection[str] = (),
) -> Generated:
    """`keys` are those of other tables, to which this one may refer. `restored` has deleted checks' ids."""
    with heard() as remarks:
        generated = _generated(table, soda, options, into, keys, restored)
    return replace(generated, remarks=tuple(remarks))


def _generated(
    table: Any,
    soda: int,
    options: Mapping[str, Any],
    into: Path | None,
    keys: Sequence[Key],
    restored: Collection[str],
) -> Generated:
    olds = _existing(into, soda) if into else []
    given = given_options(options)
    kept = remembered([old.state for old in olds], [c.label for old in olds for c in old.checks()], given)
    types = {name: type_ for old in olds if old.state for name, type_ in old.column_types().items()}
    with opened(table, given, with_types(kept, types)) as (source, found):
        if soda not in source.dialect.soda_packages:
            raise InputError(f"Soda {soda} cannot read {source.title}. Use `sodagen suite`, for Soda 3.")
        if soda == 4 and found.partly_readable:
            remark(
                f"Soda 4 selects every column, and this user may read only some of {found}. "
                "Run the contract as another user, or use a view or `sodagen suite`."
            )
        if olds:
            _refuse_another_tables(olds[0], found)
        suite, state = fit(source, found, given, kept, keys)
        state.wrote = {id_: stamp for id_, stamp in state.wrote.items() if id_ not in restored}
        changes = Changes()
        parts = tuple(_parts(source, suite, soda, state, olds, changes))
    shown = values_shown([check for part in parts if olds for check in parse_file(part).checks()], suite)
    # What needs a person comes last, where it stays in sight.
    for line in (
        *suite.remarks(),
        *shown,
        *(changes.remarks() if olds else ()),
        *(() if changes.held else suite.alerts()),
    ):
        remark(line)
    before = tuple(old.text for old in olds)
    return Generated(parts, suite, into, before, changes, merged_into=partial(generate, table, soda, options))


def fit(
    source: Source, table: Table, given: Mapping[str, Any], kept: State, keys: Sequence[Key]
) -> tuple[Suite, State]:
    """Today's checks, and the state that a new file would hold."""
    source.settings = with_period(source.settings, table, kept)
    session = pipeline.session_for(source, kept)
    profile = pipeline.profile_table(source, table, kept.tagged, session)
    if references := natural_ones(find_references(source, profile, keys), table, session):
        given = {**given, "references": [*given.get("references", ()), *references]}
        source.settings = source.settings.model_copy(
            update={"references": (*source.settings.references, *references)}
        )
    suite = pipeline.build_suite(source, profile, session, kept)
    file = source.path or source.url if isinstance(source, FileSource) else None
    return suite, state_of(suite, source, file, given, kept)


def _existing(first: Path, soda: int) -> list[SodaFile]:
    if first.is_dir():
        raise InputError(f"{first} is a folder. Give the name of a file.")
    # A shell's `>` leaves an empty file.
    if not (first.is_file() and first.stat().st_size):
        return []
    try:
        olds = [file for _, file in parts_of(first)]
    except InputError as error:
        raise InputError(f"{error} It is left as it is; --force would replace it.") from None
    if olds[0].version != soda:
        raise InputError(f"{first} is {olds[0].title}, not {FORMATS[soda].title}. {WAY_OUT}")
    return olds


def _refuse_another_tables(old: SodaFile, table: Table) -> None:
    """SodaCL by hand may be about several tables. A contract, or a file of ours, is about one."""
    if not (old.state or old.has_parts or PERIOD_VARIABLE in old.text):
        return
    own = old.state.table if old.state else old.table
    # The same table may have been read from a file first, which has no schema.
    one, other = own.casefold(), str(table).casefold()
    if one not in spellings_of(other) and other not in spellings_of(one):
        hint = "" if table.schema else f" If this is new data for it, give --dataset {own}."
        raise InputError(f"{old.name} has the checks for {own}, not {table}. {WAY_OUT}{hint}")


def _parts(
    source: Source, suite: Suite, soda: int, state: State, olds: Sequence[SodaFile], changes: Changes
) -> Iterator[str]:
    for index, (share, print_) in enumerate(FORMATS[soda].printers(suite, olds)):
        old = olds[index] if index < len(olds) else None
        first_only: dict[str, Any] = {"rules": {}, "answers": {}} if index else {}
        own = state.model_copy(update={"apart": bool(old and old.is_apart(suite)), **first_only})
        if old:
            yield merge(Periods(old, source, suite.plan.scope.table), share, print_, own, changes)
        else:
            changes.added += [check.name for check in share.checks]
            yield stamped(print_(share), share, own)
