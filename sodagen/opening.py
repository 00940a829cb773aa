"""A table, opened under the settings that apply to it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sodagen.progress import remark
from sodagen.settings import load_settings
from sodagen.settings.config import near_miss
from sodagen.signals import exiting_cleanly
from sodagen.sources import is_spark, name_of, open_table
from sodagen.sources.base import Source, logging_queries
from sodagen.table import Table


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
