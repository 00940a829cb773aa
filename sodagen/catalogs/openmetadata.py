"""OpenMetadata, over its REST API."""

import re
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
PAGE = 200
LONGEST_REPLY = 32_000_000
WAY_OUT = "Its PII tags are unknown, so nothing was written; --no-catalog goes on without it."


def read(table: Table, settings: Settings) -> Entry | None:
    try:
        with connect(settings) as client:
            name = settings.catalog_table or _find(client, table)
            found = name and _get(client, f"tables/name/{quote(name, safe='')}", fields=FIELDS)
            return _entry(found) if found else None
    except (LookupError, TypeError, AttributeError):
        raise ServiceError(
            f"The catalog's reply is not OpenMetadata's. Check SODAGEN_CATALOG_URL. {WAY_OUT}"
        ) from None


def connect(settings: Settings) -> httpx.Client:
    base = re.sub(r"(/api(/v1)?)?/*$", "/api/v1", settings.catalog_url or "", count=1)
    return client_for(base, settings.catalog_token, seconds=20, longest_reply=LONGEST_REPLY)


def version(settings: Settings) -> str:
    with connect(settings) as client:
        # The version is open to all, so it takes a search to test the token.
        _find(client, Table("sodagen", ()))
        return str((_get(client, "system/version") or {}).get("version", "of unknown version"))


def _get(client: httpx.Client, path: str, **parameters: Any) -> Any:
    """The JSON at the path, or None if OpenMetadata has nothing there."""
    try:
        response = client.get(path, params=parameters)
        if response.status_code in (401, 403):
            raise ServiceError(
                f"The catalog refused access ({response.status_code}). Check SODAGEN_CATALOG_TOKEN. {WAY_OUT}"
            )
        if response.status_code == 404 and response.json()["code"] == 404:
            return None
        return response.raise_for_status().json()
    except httpx.HTTPStatusError as error:
        cause = f"it answered {error.response.status_code}"
    except httpx.HTTPError as error:
        cause = str(error) or type(error).__name__
    except ValueError:
        cause = "its reply is not JSON"
    raise ServiceError(f"Cannot read the catalog: {cause}. Check SODAGEN_CATALOG_URL. {WAY_OUT}")


def _find(client: httpx.Client, table: Table) -> str | None:
    # `main` is DuckDB's own word, which says nothing about where the table came from.
    wanted = [table.schema, table.name] if table.schema not in (None, "main") else [table.name]
    tail = ".".join(f'"{part}"' if "." in part else part for part in map(_reserved, map(str, wanted)))
    names: set[str] = set()
    for start in range(0, 10 * PAGE, PAGE):
        query = {"fieldName": "fullyQualifiedName", "fieldValue": f"*.*.{tail}", "from": start, "size": PAGE}
        hits = _get(client, "search/fieldQuery", index="table_search_index", deleted="false", **query)
        page = {hit["_source"]["fullyQualifiedName"] for hit in hits["hits"]["hits"]}
        names |= page
        if len(page) < PAGE:
            break
    found = sorted(name for name in names if name.casefold().endswith(f".{tail.casefold()}"))
    found = [name for name in found if f".{table.database}.{tail}" in name] or found
    if len(found) > 1:
        raise InputError(
            f"The catalog has several such tables: {', '.join(found)}. Name one with --catalog-table."
        )
    return found[0] if found else None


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


def _reserved(name: str) -> str:
    for word, text in RESERVED.items():
        name = name.replace(text, f"__reserved__{word}__")
    return name


def _unreserved(name: str) -> str:
    for word, text in RESERVED.items():
        name = name.replace(f"__reserved__{word}__", text)
    return name
