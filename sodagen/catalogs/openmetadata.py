"""OpenMetadata, over its REST API."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httpx

from sodagen.catalogs.entry import ColumnEntry, Entry, marks_personal
from sodagen.common.web import client_for
from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.table import Table

# Column tags arrive only when both `columns` and `tags` are asked for.
FIELDS = "columns,tags,tableConstraints,tablePartition"
KEYS = ("PRIMARY_KEY", "UNIQUE")
RESERVED = {"colon": "::", "arrow": ">", "quote": '"', "newline": "\n", "carriage_return": "\r", "tab": "\t"}
MOST_HITS = 2000
LONGEST_REPLY = 32_000_000
WAY_OUT = "Its PII tags are unknown, so nothing was written; --no-catalog goes on without it."


class Refused(ServiceError):
    """The catalog is up, but does not take this request."""


def read(table: Table, settings: Settings) -> Entry | None:
    try:
        with connect(settings) as client, expecting_its_replies():
            found = table_in(client, table, settings.catalog_table)
            return _entry(found) if found else None
    except ServiceError as error:
        raise ServiceError(f"{error} {WAY_OUT}") from None


def table_in(client: httpx.Client, table: Table, full_name: str | None) -> Any:
    name = full_name or _find(client, table)
    return name and ask(client, f"tables/name/{quote(name, safe='')}", fields=FIELDS)


@contextmanager
def expecting_its_replies() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError):
        raise ServiceError("The catalog's reply is not OpenMetadata's. Check SODAGEN_CATALOG_URL.") from None


def connect(settings: Settings) -> httpx.Client:
    base = re.sub(r"(/api(/v1)?)?/*$", "/api/v1", settings.catalog_url or "", count=1)
    return client_for(base, settings.catalog_token, seconds=20, longest_reply=LONGEST_REPLY)


def version(settings: Settings) -> str:
    with connect(settings) as client, expecting_its_replies():
        # The version is open to all, so it takes a search to test the token.
        _find(client, Table("sodagen", ()))
        return str((ask(client, "system/version") or {}).get("version", "of unknown version"))


def ask(client: httpx.Client, path: str, method: str = "GET", body: Any = None, **parameters: Any) -> Any:
    """The JSON of the reply, or None if OpenMetadata has nothing to get there."""
    kind = ServiceError
    try:
        response = client.request(method, path, params=parameters, json=body)
        if response.status_code in (401, 403):
            raise (Refused if response.status_code == 403 else ServiceError)(
                f"The catalog refused access ({response.status_code}). Check SODAGEN_CATALOG_TOKEN."
            )
        if method == "GET" and response.status_code == 404 and response.json()["code"] == 404:
            return None
        return response.raise_for_status().json()
    except httpx.HTTPStatusError as error:
        cause = f"it answered {error.response.status_code}"
        kind = Refused if error.response.is_client_error and error.response.status_code != 429 else kind
    except httpx.HTTPError as error:
        cause = str(error) or type(error).__name__
    except ValueError:
        cause = "its reply is not JSON"
    raise kind(
        f"Cannot {'read' if method == 'GET' else 'write to'} the catalog: {cause}. Check SODAGEN_CATALOG_URL."
    )


def _find(client: httpx.Client, table: Table) -> str | None:
    # `main` is DuckDB's own word, which says nothing about where the table came from.
    wanted = [table.schema, table.name] if table.schema not in (None, "main") else [table.name]
    tail = ".".join(f'"{part}"' if "." in part else part for part in map(reserved, map(str, wanted)))
    found = sorted(
        name for name in _namesakes(client, tail) if name.casefold().endswith(f".{tail.casefold()}")
    )
    found = [name for name in found if f".{table.database}.{tail}".casefold() in name.casefold()] or found
    if len(found) > 1:
        raise InputError(
            f"The catalog has several such tables: {', '.join(found)}. Name one with --catalog-table."
        )
    return found[0] if found else None


def _namesakes(client: httpx.Client, tail: str) -> set[str]:
    """Before April 2026, the search by field gives ten hits whatever is asked. The general one gives all."""
    wildcard = {
        "query": {"wildcard": {"fullyQualifiedName": {"value": f"*.*.{tail}", "case_insensitive": True}}}
    }
    searches: dict[str, dict[str, Any]] = {
        "search/fieldQuery": {"fieldName": "fullyQualifiedName", "fieldValue": f"*.*.{tail}"},
        "search/query": {
            "q": "*",
            "query_filter": json.dumps(wildcard),
            "include_source_fields": "fullyQualifiedName",
        },
    }
    for path, query in searches.items():
        hits = ask(client, path, index="table_search_index", deleted="false", size=MOST_HITS, **query)["hits"]
        total = (hits.get("total") or {}).get("value", len(hits["hits"]) + (len(hits["hits"]) == 10))
        if len(hits["hits"]) >= total:
            return {hit["_source"]["fullyQualifiedName"] for hit in hits["hits"]}
    raise InputError(f"The catalog has too many tables called {tail}. Name one with --catalog-table.")


def _entry(found: dict[str, Any]) -> Entry:
    columns = {_unreserved(column["name"]): column for column in found["columns"]}
    constraints = [c for c in found.get("tableConstraints") or [] if c.get("constraintType") in KEYS]
    keys = [(name,) for name, column in columns.items() if column.get("constraint") in KEYS]
    levels = (found.get("tablePartition") or {}).get("columns") or []
    return Entry(
        {name: _column(column) for name, column in columns.items()},
        (*keys, *(tuple(map(_unreserved, c.get("columns") or [])) for c in constraints)),
        tuple(
            _unreserved(level if isinstance(level, str) else level.get("columnName") or "")
            for level in levels
        ),
        _is_personal(found),
    )


def _column(column: dict[str, Any]) -> ColumnEntry:
    title = column.get("displayName") or ""
    return ColumnEntry(
        title if title != column["name"] else "",
        column.get("description") or "",
        _is_personal(column),
        column.get("constraint") in ("NOT_NULL", "PRIMARY_KEY"),
    )


def _is_personal(tagged: dict[str, Any]) -> bool:
    """Any tag of the classifications PII and PersonalData. `PII.NonSensitive` is still about a person."""
    tags = (str(tag.get("tagFQN")) for tag in tagged.get("tags") or [])
    own = any(tag != "PII.None" and marks_personal(tag) for tag in tags)
    return own or any(map(_is_personal, tagged.get("children") or []))


def reserved(name: str) -> str:
    for word, text in RESERVED.items():
        name = name.replace(text, f"__reserved__{word}__")
    return name


def _unreserved(name: str) -> str:
    for word, text in RESERVED.items():
        name = name.replace(f"__reserved__{word}__", text)
    return name
