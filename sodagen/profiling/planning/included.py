"""Which columns get checks."""

from collections.abc import Sequence

from sodagen.common.text import TEMPLATE_MARK
from sodagen.errors import InputError
from sodagen.profiling.planning import dates
from sodagen.settings.loading import columns_meant
from sodagen.settings.model import Settings
from sodagen.table import OWN_TIME, TIMES, UNPARSED, Column, Table


def included_columns(
    table: Table, partition: Sequence[str], settings: Settings
) -> tuple[tuple[Column, ...], list[str]]:
    """And the names of those that are excluded. A field goes with its column."""
    excluded, included = (
        {column.name for column in columns_meant(table, names, settings)}
        for names in (settings.exclude_columns, settings.include_columns)
    )
    left_out = [
        column.name
        for column in table.readable
        if excluded & {column.name, column.stored.name}
        or not column.name.isprintable()
        or TEMPLATE_MARK.search(column.name)
    ]
    named_dates = {name.casefold() for name in (*partition, *(settings.date_column or "").split(","))}

    def is_wanted(column: Column) -> bool:
        # Any date may turn out to be the business date, and any column to have a field that is included.
        may_date = (
            column.type in TIMES or column.words & dates.DATE_WORDS or column.name.casefold() in named_dates
        )
        has_field = any(name.startswith(f"{column.name}.") for name in settings.include_columns)
        return bool(may_date or has_field or included & {column.name, column.stored.name})

    wanted = filter(is_wanted, table.readable) if settings.include_columns else table.readable
    passed_over = (
        *left_out,
        *((OWN_TIME, UNPARSED) if table.is_stream else ()),
    )  # these have their own rules
    if not (columns := tuple(column for column in wanted if column.name not in passed_over)):
        raise InputError(f"No column of {table} is left to check. Exclude fewer.")
    return columns, left_out
