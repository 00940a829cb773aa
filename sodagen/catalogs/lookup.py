"""What the configured catalogs say about a table."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module

from sodagen.catalogs.entry import ColumnEntry, Entry, marks_personal
from sodagen.catalogs.markup import plain_text
from sodagen.common.progress import remark
from sodagen.settings.model import Settings
from sodagen.table import Table

# The setting that switches a catalog on, and the module that reads it. The first to describe a column wins.
CATALOGS = (("catalog_url", "openmetadata"), ("dbt_manifest", "dbt"), ("dbt_project", "dbt_project"))


def look_up(table: Table, settings: Settings) -> Entry:
    """All that the configured catalogs and the database's own metadata say about the table."""
    entries = []
    for setting, module in CATALOGS:
        if getattr(settings, setting) and not settings.no_catalog:
            if entry := import_module(f"{__package__}.{module}").read(table, settings):
                entries.append(entry)
            elif setting != "dbt_project":  # which need not describe a model
                remark(f"{table} is not in the catalog ({setting}), so no names or PII tags come from there.")
    own = {c.name: ColumnEntry("", c.comment, marks_personal(c.comment), c.required) for c in table.columns}
    return _merged(table, [*entries, Entry(own, table.keys, table.partition)])


def _merged(table: Table, entries: list[Entry]) -> Entry:
    exact = {column.name: column.name for column in table.columns}
    spelt: Mapping[str, str] = {name.casefold(): name for name in exact} | exact

    def respell(names: tuple[str, ...]) -> tuple[str, ...]:
        found = tuple(spelt.get(name) or spelt.get(name.casefold(), "") for name in names)
        return found if all(found) else ()

    columns = dict.fromkeys(exact, ColumnEntry(personal=any(entry.personal for entry in entries)))
    for entry in entries:
        for written, said in entry.columns.items():
            # Fields are not known yet, so the tag of one hides its whole column.
            is_field = said.personal and not respell((written,))
            for name in respell((written.partition(".")[0],)) if is_field else ():
                columns[name] = replace(columns[name], personal=True)
            for name in respell((written,)):
                known = columns[name]
                columns[name] = replace(
                    known,
                    title=known.title or plain_text(said.title),
                    description=known.description or plain_text(said.description),
                    personal=known.personal or said.personal,
                    required=known.required or said.required,
                )
    keys = dict.fromkeys(respell(key) for entry in entries for key in entry.keys)
    partition = next((found for entry in reversed(entries) if (found := respell(entry.partition))), ())
    tests = (
        replace(test, column=name) for e in entries for test in e.tests for name in respell((test.column,))
    )
    return Entry(columns, tuple(key for key in keys if key), partition, tests=tuple(tests))
