"""dbt's `manifest.json`, and the tables that its models, sources and tags stand for."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from sodagen.errors import InputError
from sodagen.settings.model import Settings

Node: TypeAlias = dict[str, Any]
MOST_MEGABYTES = 500
RELATIONS = ("model", "seed", "snapshot", "source")
TAG = "tag:"
OUR_TAG = "sodagen"  # of the tests that `sodagen dbt` writes


@contextmanager
def manifest_nodes(settings: Settings) -> Iterator[dict[str, Node]]:
    """By id; none without a manifest. An odd node that the block meets is the manifest's fault."""
    path = settings.dbt_manifest
    try:
        yield _nodes(path.absolute(), path.stat().st_size, path.stat().st_mtime_ns) if path else {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a dbt manifest"
        raise InputError(
            f"Cannot read {path}: {cause}. Run `dbt parse`, or go on with --no-catalog."
        ) from None


@lru_cache(1)
def _nodes(path: Path, size: int, changed: int) -> dict[str, Node]:
    if size > MOST_MEGABYTES * 1_000_000:
        raise InputError(f"{path} is larger than the limit of {MOST_MEGABYTES} MB. Give --no-catalog.")
    manifest = json.loads(path.read_bytes())
    return dict(manifest["nodes"] | manifest.get("sources", {}))


def table_name(node: Node) -> str:
    """Empty for what is not stored, such as a test."""
    ephemeral = (node.get("config") or {}).get("materialized") == "ephemeral"
    stored = node.get("resource_type") in RELATIONS and not ephemeral
    return str(node.get("alias") or node.get("identifier") or node.get("name", "")) if stored else ""


def tables_tagged(tag: str, settings: Settings) -> list[str]:
    if not settings.dbt_manifest:
        raise InputError(f"{TAG}{tag} needs dbt's manifest. Run `dbt parse`, and give --dbt-project.")
    with manifest_nodes(settings) as nodes:
        found = (node for node in nodes.values() if table_name(node) and tag in node.get("tags", ()))
        return sorted(f"{node['schema']}.{table_name(node)}" for node in found)


def tables_named(name: str, settings: Settings) -> list[str]:
    """What a model's name, or `source.table`, may be called in the database: the likeliest first."""
    if not settings.dbt_project:
        return []
    with manifest_nodes(settings) as nodes:
        named = [
            node
            for node in nodes.values()
            if table_name(node) and name == ".".join(filter(None, (node.get("source_name"), node["name"])))
            if node.get("version") == node.get("latest_version")
        ]
        # The manifest may be that of another target than the source.
        return [f"{named[0]['schema']}.{table_name(named[0])}", table_name(named[0])] if named else []
