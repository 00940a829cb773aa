"""The only code that talks to a database."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from sodagen.errors import InputError, did_you_mean
from sodagen.settings import Settings
from sodagen.sources.base import Source
from sodagen.sources.files import SUFFIXES, FileSource
from sodagen.table import Table, dataset_name

# URL scheme: the engine's module, which is also the name of its extra, and its class.
ENGINES = {
    "duckdb": ("duckdb", "DuckDBSource"),
    "postgres": ("postgres", "PostgresSource"),
    "postgresql": ("postgres", "PostgresSource"),
    "trino": ("trino", "TrinoSource"),
    "sc": ("spark", "SparkSource"),
    "clickhouse": ("clickhouse", "ClickHouseSource"),
    "clickhouses": ("clickhouse", "ClickHouseSource"),
    "chdb": ("clickhouse", "ClickHouseSource"),
}


def connect(settings: Settings) -> Source:
    url = settings.source.get_secret_value().strip() if settings.source else ""
    scheme = url.partition("://")[0].partition("+")[0].lower()
    if "://" not in url or scheme not in ENGINES:
        raise InputError(
            f"The source must be a URL that starts with one of: {', '.join(f'{s}://' for s in ENGINES)}."
        )
    source: Source = _engine(scheme, url, settings)
    return source


def _engine(scheme: str, target: Any, settings: Settings) -> Any:
    module, name = ENGINES[scheme]
    try:
        return getattr(import_module(f"{__name__}.{module}"), name)(target, settings)
    except ImportError as error:
        missing = "chdb" if "chdb" in str(error) else module
        raise InputError(
            f"The driver is not installed. In sodagen's folder: pip install '.[{missing}]'"
        ) from None


def is_spark(value: Any) -> bool:
    return type(value).__module__.startswith("pyspark.")


def name_of(table: Any) -> str:
    """What the table is called in `sodagen.yml`, and in Soda if it is a file or a frame."""
    if not isinstance(table, str | Path):
        return "data"
    path = Path(table).expanduser()
    if path.suffix.lower() in SUFFIXES:
        return dataset_name(path.stem)
    return dataset_name(path.resolve().name) if path.is_dir() else str(table)


@contextmanager
def open_table(table: Any, settings: Settings, session: Any = None) -> Iterator[tuple[Source, Table]]:
    """`session` is a live Spark session, which stands in for the setting `source`."""
    if is_spark(table) or session:
        with _engine("sc", table.sparkSession if is_spark(table) else session, settings) as spark:
            yield (
                spark,
                spark.frame_table(table, settings.dataset or name_of(table))
                if is_spark(table)
                else spark.table(table),
            )
        return
    if isinstance(table, str) and not is_path(table, settings):
        with connect(settings) as source:
            yield source, source.table(table)
        return
    data = _existing(Path(table).expanduser()) if isinstance(table, str | Path) else table
    with FileSource(data, settings.dataset or name_of(table), settings) as files:
        yield files, files.only_table()


def is_path(table: str, settings: Settings) -> bool:
    return not settings.source or _looks_like_path(table)


def _looks_like_path(table: str) -> bool:
    return Path(table).suffix.lower() in SUFFIXES or "/" in table or "\\" in table


def _existing(path: Path) -> Path:
    if path.exists():
        return path
    beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    hint = did_you_mean(path.name, beside)
    if not _looks_like_path(str(path)):
        hint += " For a table in a database, give --source or set SODAGEN_SOURCE in .env."
    raise InputError(f"There is no file or folder {path}.{hint}")
