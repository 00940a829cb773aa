"""Which tables are made from which, by dbt's manifest and the definitions of views."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from sqlglot import exp

from sodagen.errors import SodagenError
from sodagen.settings.dbt_manifest import Node, manifest_nodes, table_name
from sodagen.sources.base import Source
from sodagen.sources.files import FileSource
from sodagen.sql.parsing import parsed


@dataclass(frozen=True)
class Lineage:
    parents: Mapping[str, frozenset[str]]  # by `schema.table` in lower case

    @classmethod
    def of(cls, source: Source, with_views: bool = True) -> Self:
        parents = dict[str, frozenset[str]]()
        if isinstance(source, FileSource):
            return cls(parents)
        with suppress(SodagenError):
            for schema, name, text in source.views() if with_views else ():
                own = f"{schema}.{name}".casefold()
                parents[own] = frozenset(_tables_in(text, source)) - {own}
        if not source.settings.no_catalog:
            with manifest_nodes(source.settings) as nodes:
                parents |= {_name(node): _stored(node, nodes) for node in nodes.values() if table_name(node)}
        return cls(parents)

    def ancestors(self, table: str) -> dict[str, int]:
        """Each with its distance."""
        found, level, distance = dict[str, int](), {short_name(table)}, 0
        while level := {one for name in level for one in self.parents.get(name, ())} - found.keys():
            distance += 1
            found |= dict.fromkeys(sorted(level), distance)
        return found


def short_name(table: str) -> str:
    return ".".join(table.casefold().split(".")[-2:])


def _tables_in(text: str, source: Source) -> Iterator[str]:
    if tree := parsed(text.strip().rstrip(";"), source.dialect.name):
        query = tree.expression if isinstance(tree, exp.Create) else tree
        steps = {step.alias for step in query.find_all(exp.CTE)} if query else set()
        for table in query.find_all(exp.Table) if query else ():
            if table.name and (table.db or table.name not in steps):
                yield f"{table.db or source.default_schema()}.{table.name}".casefold()


def _name(node: Node) -> str:
    return f"{node.get('schema')}.{table_name(node)}".casefold()


def _stored(node: Node, nodes: Mapping[str, Node]) -> frozenset[str]:
    """Its parents, through any that are only a step of its query."""
    parents = (nodes[id_] for id_ in (node.get("depends_on") or {}).get("nodes", ()) if id_ in nodes)
    return frozenset(
        name for one in parents for name in ([_name(one)] if table_name(one) else _stored(one, nodes))
    )
