"""`accept` for dbt tests and ODCS contracts. Their checks are measured here, by the metrics in their lock."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any

from sodagen.accepting.amendment import Amendment
from sodagen.checks.measures import ROWS
from sodagen.common.yaml_text import read_text
from sodagen.errors import InputError
from sodagen.formats import older
from sodagen.formats.document import Document
from sodagen.formats.exports.dbt import DbtTests
from sodagen.formats.exports.export import Export
from sodagen.formats.exports.odcs import OpenContract
from sodagen.formats.file import SCHEMA_ID
from sodagen.formats.lock import MOST_MEGABYTES
from sodagen.formats.soda_text import SCHEMA_NAME
from sodagen.generating.exporting import read_export
from sodagen.generating.memory import with_types
from sodagen.generating.merging.schema import SchemaChange
from sodagen.running.results import NOT_EVALUATED, Report, Result
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import opened

DBT_KEYS = ("models", "sources", "seeds", "snapshots")


def export_in(path: Path, table: Any, given: Mapping[str, Any]) -> tuple[Export, Any, dict[str, Any]] | None:
    """The checks, their table and the options to read it with; None for a file of another format."""
    document, options = Document(read_text(path, MOST_MEGABYTES), str(path)), dict(given)
    format_: type[Export] = OpenContract
    if document.text_at(("kind",)) != "DataContract":
        project = next((one for one in path.absolute().parents if (one / "dbt_project.yml").is_file()), None)
        if not (project and any(document.node((key,)) for key in DBT_KEYS)):
            return None
        format_, options = DbtTests, {"dbt_project": project, **options}
    locks = list(format_.locks_of(path, document).values())
    if table is None and len(locks) > 1:
        raise InputError(
            f"{path} has checks for {', '.join(one.table for one in locks)}. Name one with --table."
        )
    if table is None and locks:
        file, project = locks[0].file, load_settings(**options).project
        table = (project / file if (project / file).exists() else file) if file else locks[0].table
    if len(locks) == 1 and (dataset := locks[0].options.get("dataset")):
        options.setdefault("dataset", dataset)
    export = read_export(table, format_, options, path) if locks else None
    if not (export and export.lock and export.path and export.path.samefile(path)):
        raise InputError(
            f"{path} has no checks of sodagen's for that table, or lacks their lock file. Edit it by hand."
        )
    if older.is_converted(export):
        raise InputError(
            f"{path} is from an earlier sodagen. Generate its checks again, which keeps your edits."
        )
    return export, table, options


@contextmanager
def amendment_of(export: Export, table: Any, options: Mapping[str, Any]) -> Iterator[Amendment[Export]]:
    assert export.lock
    with opened(table, options, with_types(export.lock, export.column_types())) as (source, found):
        yield Amendment(export, source, found)


def periods_asked(amendment: Amendment[Export], days: Sequence[date]) -> Sequence[date | None]:
    settings = amendment.source.settings
    if not (calendar := amendment.context.scope.calendar):
        return [None]
    due = calendar.grain.shift(calendar.grain.start_of(datetime.now(settings.timezone)), -settings.delay)
    return calendar.grain.starts_in(sorted(days)) or [due]


def report_of(amendment: Amendment[Export], period: date | None) -> Report:
    file, source = amendment.file, amendment.source
    change = SchemaChange.of(file, source, amendment.table)
    if SCHEMA_ID not in amendment.ids and (change.gone or change.retyped):
        results = [Result(SCHEMA_NAME, "fail", id=SCHEMA_ID)]
        return Report(file.name, "", str(amendment.table), period, results=tuple(results))
    edits = [amendment.edit_of(id_) for id_ in file.entries if file.can_be_printed(id_)]
    rows, results = int(source.number(edits[0].rows(period).select(ROWS)) or 0) if edits else None, []
    for edit in (one for one in edits if one.metric and (rows or one.metric.base.is_volume)):
        check, value = edit.check, edit.value(period)
        if value is None:
            results.append(Result(check.name, "error", detail=NOT_EVALUATED, id=check.id))
        else:
            results.append(
                Result(
                    check.name, check.limits.judge(value), value=value, id=check.id, unit=check.metric.unit
                )
            )
    return Report(file.name, "", str(amendment.table), period, rows=rows, results=tuple(results))
