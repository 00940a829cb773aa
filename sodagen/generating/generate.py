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
from sodagen.formats import older
from sodagen.formats.loading import FORMATS, parts_of
from sodagen.formats.lock import Lock
from sodagen.formats.rewriting import File
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.soda_text import PERIOD_VARIABLE
from sodagen.generating.agreements import Relations, find_totals
from sodagen.generating.generated import Generated
from sodagen.generating.lineage import Lineage
from sodagen.generating.memory import lock_of, remembered, with_period, with_types
from sodagen.generating.merging.changes import Changes
from sodagen.generating.merging.regenerating import Regenerating
from sodagen.generating.references import find_references
from sodagen.generating.shown import values_shown
from sodagen.settings.loading import given_options
from sodagen.sources.base import Source
from sodagen.sources.files import FileSource
from sodagen.sources.opening import opened
from sodagen.table import Table, is_same_table

WAY_OUT = "Give another -o, or --force to replace it."


def generate(
    table: Any,
    soda: int,
    options: Mapping[str, Any],
    into: Path | None = None,
    relations: Relations | None = None,
    restored: Collection[str] = (),
    ended_rules: Collection[str] = (),
) -> Generated:
    """`restored` has the ids of deleted checks that are wanted back."""
    olds, given, changes = _existing(into, soda) if into else [], given_options(options), Changes()
    kept = remembered(olds, given, ended_rules)
    types = {name: type_ for old in olds if old.facts for name, type_ in old.column_types().items()}
    with heard() as remarks:
        with opened(table, given, with_types(kept, types)) as (source, found):
            _vet(source, found, soda, olds)
            suite, now = fit(source, found, given, kept, relations)
            olds = [in_step(old, suite, kept, now, given, restored) for old in olds]
            files = tuple(parts_for(source, suite, FORMATS[soda], now, olds, changes, restored))
        # What needs a person comes last, where it stays in sight.
        for line in (
            *suite.remarks(),
            *values_shown(files, suite),
            *suite.by_the_model(),
            *suite.unguarded(),
            *(changes.remarks() if olds else ()),
            *(() if changes.held else suite.alerts()),
        ):
            remark(line)
    merged_into = partial(generate, table, soda, options)
    return Generated(files, suite, into, changes, remarks=tuple(remarks), merged_into=merged_into)


def _vet(source: Source, table: Table, soda: int, olds: Sequence[SodaFile]) -> None:
    if soda not in source.dialect.soda_packages:
        raise InputError(f"Soda {soda} cannot read {source.title}. Use `sodagen suite`, for Soda 3.")
    if soda == 4 and table.partly_readable:
        remark(
            f"Soda 4 selects every column, and this user may read only some of {table}. "
            "Run the contract as another user, or use a view or `sodagen suite`."
        )
    if olds:
        _refuse_another_tables(olds[0], table)
    if olds and olds[0].has_lost_its_lock:
        remark(
            f"{olds[0].name} has no lock file beside it, so all its checks count as yours. "
            "--force starts afresh."
        )


def in_step(
    file: File, suite: Suite, kept: Lock, now: Lock, given: Mapping[str, Any], restored: Collection[str] = ()
) -> File:
    """With today's ids, and without the deleted checks that may come back."""
    if not file.lock:
        return file
    checks = {id_: one for id_, one in file.lock.checks.items() if id_ in kept.checks}
    file = file.changed(file.text, file.lock.changed(checks=checks))
    file = older.with_new_ids(file, suite, now.settings, given) if older.is_converted(file) else file
    assert file.lock
    checks = {id_: one for id_, one in file.lock.checks.items() if id_ not in restored or id_ in file.entries}
    frame = {id_: digest for id_, digest in file.lock.frame.items() if id_ not in restored}
    return file.changed(file.text, file.lock.changed(checks=checks, frame=frame))


def fit(
    source: Source, table: Table, given: Mapping[str, Any], kept: Lock, relations: Relations | None = None
) -> tuple[Suite, Lock]:
    """Today's checks, and the lock of a new file, less its checks."""
    source.settings, relations = with_period(source.settings, table, kept), relations or Relations()
    session = pipeline.session_for(source, kept)
    profile = pipeline.profile_table(source, table, kept.tagged)
    found: dict[str, Sequence[Any]] = {
        "references": find_references(source, profile, relations.keys),
        "totals": find_totals(source, profile, relations.matches.get(str(table), ())),
    }
    for name, own in found.items():
        if own:
            given = {**given, name: [*given.get(name, ()), *own]}
            source.settings = source.settings.model_copy(
                update={name: (*getattr(source.settings, name), *own)}
            )
    suite = pipeline.build_suite(source, profile, session, kept)
    file = source.path or source.url if isinstance(source, FileSource) else None
    # A table by itself is not worth reading all views for.
    lineage = relations.lineage or Lineage.of(source, with_views=False)
    upstream = sorted(lineage.ancestors(str(table))) or kept.upstream
    return suite, lock_of(suite, source, file, given, kept).changed(upstream=upstream)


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
    if not (old.facts or old.has_parts or PERIOD_VARIABLE in old.text):
        return
    own = old.facts.table if old.facts else old.table
    # The same table may have been read from a file first, which has no schema.
    if not is_same_table(own, str(table)):
        hint = "" if table.schema else f" If this is new data for it, give --dataset {own}."
        raise InputError(f"{old.name} has the checks for {own}, not {table}. {WAY_OUT}{hint}")


def parts_for(
    source: Source,
    suite: Suite,
    format_: type[SodaFile],
    now: Lock,
    olds: Sequence[SodaFile],
    changes: Changes,
    restored: Collection[str],
) -> Iterator[SodaFile]:
    shares = format_.shares(suite, olds)
    for part, share in enumerate(shares):
        file = replace(olds[part], part=part) if part < len(olds) else format_.blank(part=part)
        header = [f"Part {part + 1} of {len(shares)}. Run them all."] if len(shares) > 1 else []
        header += () if part else suite.header()
        own = now.changed(rules={}, answers={}) if part else now
        yield Regenerating(file, source, share, own, header, changes, restored).merged()
