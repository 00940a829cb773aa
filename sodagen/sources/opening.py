"""A table, opened under the settings that apply to it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from sodagen.common.progress import cores, remark
from sodagen.common.signals import exiting_cleanly
from sodagen.errors import InputError, did_you_mean
from sodagen.settings.config import near_miss
from sodagen.settings.dbt_manifest import TAG, tables_named
from sodagen.settings.loading import load_settings
from sodagen.settings.model import Settings
from sodagen.sources import ENGINES
from sodagen.sources.base import Source, logging_queries
from sodagen.sources.files import SUFFIXES, FileSource, name_in
from sodagen.sources.lakes.finding import is_url
from sodagen.table import Table

MOST_JOBS = 4  # at a time, each with one query running: about what one more analyst costs a warehouse


def processes_for(settings: Settings, most: int, worthwhile: int) -> int:
    """How many may read the source at a time, of the `most` that there is work for."""
    # Embedded ClickHouse locks its folder.
    if settings.source and settings.source.get_secret_value().strip().lower().startswith("chdb"):
        return 1
    return min(most, settings.jobs or min(MOST_JOBS, cores(), worthwhile))


@contextmanager
def opened(
    table: Any, options: Mapping[str, Any], remembered: Mapping[str, Any] | None = None
) -> Iterator[tuple[Source, Table]]:
    """The source carries the settings."""
    options, remembered = dict(options), remembered or {}
    session = options.pop("source") if is_spark(options.get("source")) else None
    name = options.get("dataset") or remembered.get("dataset") or name_of(table)
    settings = load_settings(name, remembered=remembered, **options)
    with (
        exiting_cleanly(),
        logging_queries(settings.log_queries),
        open_table(table, settings, session) as (source, found),
    ):
        # `orders` may turn out to be `sales.orders`, with a section of its own.
        source.settings = load_settings(name, str(found), remembered=remembered, **options)
        if similar := near_miss(settings.project, [name, str(found)]):
            remark(
                f"sodagen.yml has no section for {found}, but one for {similar}, which does not apply to it."
            )
        yield source, found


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
        return getattr(import_module(f"{__package__}.{module}"), name)(target, settings)
    except ImportError as error:
        if "libodbc" in str(error):
            raise InputError(
                "ODBC is not installed. Install unixODBC, and Microsoft's ODBC Driver 18."
            ) from None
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
    return (
        name_in(table if is_url(table) else path)
        if path.suffix.lower() in SUFFIXES or path.is_dir() or is_url(table)
        else str(table)
    )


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
            yield source, _table_in(source, table)
        return
    data = (
        _existing(Path(table).expanduser()) if isinstance(table, str | Path) and not is_url(table) else table
    )
    with FileSource(data, settings.dataset or name_of(table), settings) as files:
        yield files, files.only_table()


def _table_in(source: Source, name: str) -> Table:
    if name.startswith(TAG):
        raise InputError(f"{name} may stand for several tables. Name one, or give -o a folder.")
    *likelier, last = tables_named(name, source.settings) or [name]
    for own in likelier:
        with suppress(InputError):
            return source.table(own)
    return source.table(last)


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
