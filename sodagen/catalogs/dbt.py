"""dbt's `manifest.json`."""

import json
from typing import Any

from sodagen.catalogs.entry import ColumnEntry, Entry, marks_personal
from sodagen.errors import InputError
from sodagen.settings.model import Settings
from sodagen.table import Table

MOST_MEGABYTES = 500
RELATIONS = ("model", "seed", "snapshot", "source")


def read(table: Table, settings: Settings) -> Entry | None:
    assert settings.dbt_manifest
    try:
        if settings.dbt_manifest.stat().st_size > MOST_MEGABYTES * 1_000_000:
            raise InputError(
                f"{settings.dbt_manifest} is larger than the limit of {MOST_MEGABYTES} MB. Give --no-catalog."
            )
        manifest = json.loads(settings.dbt_manifest.read_bytes())
        nodes = manifest["nodes"] | manifest.get("sources", {})
        found = [key for key, node in nodes.items() if _describes(node, table)]
        # A development target builds the same model in another schema.
        found = [key for key in found if nodes[key].get("schema") == table.schema] or found
        found = [key for key in found if key == settings.catalog_table] or found
        if len(found) > 1:
            raise InputError(
                f"The manifest has several such tables: {', '.join(found)}. Name one with --catalog-table."
            )
        tests = [node for node in nodes.values() if found and _tests_all_of(node, found[0])]
        return _entry(nodes[found[0]], tests) if found else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a dbt manifest"
        raise InputError(
            f"Cannot read {settings.dbt_manifest}: {cause}. Run `dbt parse`, or go on with --no-catalog."
        ) from None


def _describes(node: dict[str, Any], table: Table) -> bool:
    name = node.get("alias") or node.get("identifier") or node.get("name", "")
    return node.get("resource_type") in RELATIONS and name.casefold() == table.name.casefold()


def _tests_all_of(node: dict[str, Any], key: str) -> bool:
    """A source's tests are attached to nothing, and a test with `where` speaks of some rows only."""
    tested = (
        [node["attached_node"]] if node.get("attached_node") else (node.get("depends_on") or {}).get("nodes")
    )
    return tested == [key] and not (node.get("config") or {}).get("where")


def _entry(node: dict[str, Any], tests: list[dict[str, Any]]) -> Entry:
    columns = node.get("columns") or {}
    declared = [((test.get("test_metadata") or {}).get("name"), test.get("column_name")) for test in tests]
    for name, column in columns.items():
        declared += [(constraint.get("type"), name) for constraint in column.get("constraints") or []]
    required = {name for kind, name in declared if kind in ("not_null", "primary_key")}
    keys = [(name,) for kind, name in declared if name and kind in ("unique", "primary_key")]
    keys += [
        tuple(constraint["columns"])
        for constraint in node.get("constraints") or []
        if constraint.get("type") in ("unique", "primary_key")
    ]
    return Entry(
        {
            name: ColumnEntry("", column.get("description") or "", _is_personal(column), name in required)
            for name, column in columns.items()
        },
        tuple(keys),
        personal=_is_personal(node),
    )


def _is_personal(tagged: dict[str, Any]) -> bool:
    """dbt has no tag of its own for this; teams write `pii` or `contains_pii: true` in tags or meta."""
    marks: list[str] = []
    for holder in (tagged, tagged.get("config") or {}):
        marks += [*(holder.get("tags") or []), *(holder.get("policy_tags") or [])]
        meta = (holder.get("source_meta") or {}) | (holder.get("meta") or {})
        stated = ((key, str(value)) for key, value in meta.items())
        marks += [f"{k} {v}" for k, v in stated if v.lower() not in ("false", "no", "none", "")]
    return any(map(marks_personal, marks))
