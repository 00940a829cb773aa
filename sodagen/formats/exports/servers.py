"""Where a table is, as an ODCS server. It has no user and no secret."""

from pathlib import Path
from urllib.parse import unquote

from sodagen.errors import InputError
from sodagen.settings.model import Settings
from sodagen.settings.project import from_project
from sodagen.sources.lakes.finding import format_of, is_on_s3
from sodagen.sources.urls import parse_url
from sodagen.table import Table

PORTS = {"postgres": 5432, "mysql": 3306, "trino": 443, "clickhouse": 8123, "tsql": 1433}
FORMATS = {".parquet": "parquet", ".pq": "parquet", ".csv": "csv", ".jsonl": "json", ".ndjson": "json"}


def server_of(table: Table, file: str | None, engine: str, settings: Settings) -> dict[str, str | int]:
    """Empty where the standard has no server for it."""
    if file:
        return _file_server(file, settings.project)
    url, schema = settings.source.get_secret_value().strip() if settings.source else "", table.schema or ""
    if not schema or engine in ("spark", "hive") or url.lower().startswith(("chdb", "athena")):
        return {}
    if engine == "duckdb":
        path = settings.source_folder / unquote(url.partition(":///")[2])
        return {"type": engine, "database": from_project(path, settings.project), "schema": schema}
    try:
        address = parse_url(url, settings, "")
    except InputError:  # a socket, or several hosts
        return {}
    database = table.catalog or table.database or next(iter(address.path), "")
    host: dict[str, str | int] = {"host": address.host, "port": address.port or PORTS.get(engine, 0)}
    keys: dict[str, dict[str, str | int]] = {
        "postgres": {**host, "database": database, "schema": schema},
        "tsql": {"type": "sqlserver", **host, "database": database, "schema": schema},
        "trino": {**host, "catalog": database, "schema": schema},
        "snowflake": {"account": address.host, "database": database, "schema": schema},
        "bigquery": {"project": address.host, "dataset": schema},
    }
    return {"type": engine, **keys.get(engine, {**host, "database": schema})}


def _file_server(file: str, project: Path) -> dict[str, str | int]:
    format_, path = FORMATS.get(Path(file).suffix.lower()), file
    if is_on_s3(file):
        return {"type": "s3", "location": file, **({"format": format_} if format_ else {})}
    if (project / file).is_dir():
        format_ = {"Delta": "delta", None: "parquet"}.get(format_of(project / file))
        path = f"{file}/**/*.parquet" if format_ == "parquet" else file
    return {"type": "local", "path": path, "format": format_} if format_ else {}
