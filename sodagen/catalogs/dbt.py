"""What dbt's manifest says about a table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sodagen.catalogs.entry import ColumnEntry, DeclaredTest, Entry, marks_personal
from sodagen.common.progress import remark
from sodagen.errors import InputError
from sodagen.settings.dbt_manifest import OUR_TAG, Node, manifest_nodes, table_name
from sodagen.settings.model import Settings
from sodagen.table import Table

TESTS = ("not_null", "unique", "accepted_values", "relationships")


def read(table: Table, settings: Settings) -> Entry | None:
    with manifest_nodes(settings) as nodes:
        found = [key for key, node in nodes.items() if table_name(node).casefold() == table.name.casefold()]
        # A development target builds the same model in another schema.
        schema = str(table.schema).casefold()
        found = [key for key in found if str(nodes[key].get("schema")).casefold() == schema] or found
        found = [key for key in found if key == settings.catalog_table] or found
        # A seed or a model may be declared as a source too.
        if len({(nodes[key].get("database"), nodes[key].get("schema")) for key in found}) == 1:
            found = [max(found, key=lambda key: len(nodes[key].get("columns") or ()))]
        if len(found) > 1:
            raise InputError(
                f"The manifest has several such tables: {', '.join(found)}. Name one with --catalog-table."
            )
        return entry_of(nodes[found[0]], list(_declared(nodes, found[0], table))) if found else None


def entry_of(node: Node, tests: Sequence[DeclaredTest] = ()) -> Entry:
    columns = node.get("columns") or {}
    declared = [(test.kind, test.column) for test in tests if test.kind == "unique" or test.fail_above == 0]
    for name, column in columns.items():
        declared += [(constraint.get("type"), name) for constraint in column.get("constraints") or []]
    required = {unquoted(name) for kind, name in declared if kind in ("not_null", "primary_key")}
    keys = [(name,) for kind, name in declared if kind in ("unique", "primary_key")]
    keys += [
        tuple(constraint["columns"])
        for constraint in node.get("constraints") or []
        if constraint.get("type") in ("unique", "primary_key")
    ]
    return Entry(
        {
            unquoted(name): ColumnEntry(
                "", column.get("description") or "", _is_personal(column), unquoted(name) in required
            )
            for name, column in columns.items()
        },
        tuple(tuple(map(unquoted, key)) for key in keys),
        personal=_is_personal(node),
        tests=tuple(tests),
    )


def unquoted(name: str, marks: str = '"`') -> str:
    """Tests have the column of `quote: true` as it stands in SQL."""
    mark = name[:1]
    return (
        name[1:-1].replace(mark * 2, mark) if len(name) > 1 and mark == name[-1] and mark in marks else name
    )


def _declared(nodes: Mapping[str, Node], key: str, table: Table) -> Iterator[DeclaredTest]:
    for node in nodes.values():
        test, config = node.get("test_metadata") or {}, node.get("config") or {}
        if test.get("name") not in TESTS or OUR_TAG in node.get("tags", ()) or _tested(node, nodes) != key:
            continue
        arguments = test.get("kwargs") or {}
        column = unquoted(node.get("column_name") or arguments.get("column_name") or "")
        warn, fail = (_most_allowed(config.get(limit) or "!= 0") for limit in ("warn_if", "error_if"))
        values = arguments.get("values") or []
        # dbt fills in a test's templates only when it runs it.
        is_template = not isinstance(values, list) or re.search(r"\{[{%]", str(values))
        if config.get("where") or None in (warn, fail) or is_template or not table.has(column):
            remark(
                f"dbt's test {node.get('name', test['name'])} gets no check, "
                "as it is not a plain test of a column."
            )
            continue
        fail = None if str(config.get("severity")).lower() == "warn" else fail
        others = [nodes[one] for one in (node.get("depends_on") or {}).get("nodes", ()) if one != key]
        other = others[0] if others else nodes[key]
        # Models of one schema lie together in every target.
        schema = table.schema if other.get("schema") == nodes[key].get("schema") else other.get("schema")
        yield DeclaredTest(
            test["name"],
            column,
            warn if fail is None or (warn or 0) < fail else None,
            fail,
            tuple(_value(value, arguments.get("quote", True)) for value in values if value is not None),
            ".".join(filter(None, (table.schema and schema, table_name(other)))),
            unquoted(arguments.get("field") or ""),
        )


def _tested(test: Node, nodes: Mapping[str, Node]) -> str | None:
    """A source's tests are attached to nothing, and name it in their argument `model`."""
    read = (
        [test["attached_node"]]
        if test.get("attached_node")
        else (test.get("depends_on") or {}).get("nodes", [])
    )
    model = (test["test_metadata"].get("kwargs") or {}).get("model", "")
    named = (key for key in read if f"'{nodes[key].get('source_name')}', '{nodes[key].get('name')}'" in model)
    return read[0] if len(read) == 1 else next(named, None)


def _most_allowed(condition: str) -> int | None:
    found = re.fullmatch(r"(>=?|!=|<>)(\d+)", "".join(condition.split()))
    if not found or (found[1] in ("!=", "<>") and int(found[2])):
        return None
    return int(found[2]) - (found[1] == ">=")


def _value(value: Any, is_quoted: bool) -> str:
    """dbt pastes a value into SQL as it is."""
    return unquoted(f"'{value}'" if is_quoted else str(value), "'")


def _is_personal(tagged: Node) -> bool:
    """dbt has no tag of its own for this; teams write `pii` or `contains_pii: true` in tags or meta."""
    marks: list[str] = []
    for holder in (tagged, tagged.get("config") or {}):
        for tags in (holder.get("tags") or [], holder.get("policy_tags") or []):
            marks += [tags] if isinstance(tags, str) else map(str, tags)
        meta = (holder.get("source_meta") or {}) | (holder.get("meta") or {})
        stated = ((key, str(value)) for key, value in meta.items())
        marks += [f"{k} {v}" for k, v in stated if v.lower() not in ("false", "no", "none", "")]
    return any(map(marks_personal, marks))
