"""A metric as plain data, for the lock file, and back."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import fields
from datetime import date
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from sodagen import checks
from sodagen.checks import anchors, date_formats, day_kinds, exemptions, grains, measures, periods, versions
from sodagen.checks.base import METRICS, Metric
from sodagen.sql import computed, terms
from sodagen.table import Column, Table, Type

# What metrics are made of. These names, a metric's `kind` and the names of their fields are the format.
PARTS: dict[str, type] = {
    "sql": terms.Sql,
    "engine_sql": terms.Native,
    "scan": terms.Projection,
    "additive_sql": terms.Additive,
    "average_sql": terms.Average,
    "top_count_sql": terms.TopCount,
    "date_part_sql": date_formats.DatePart,
    "function": terms.Call,
    "raw_sql": terms.Raw,
    "is_filled": computed.Presence,
    "as_number": computed.AsNumber,
    "array_length": computed.Length,
    "unix_time": computed.UnixTime,
    "json_field": computed.Field,
    "date_with_time": periods.Moment,
    "hour_in_date": date_formats.HourInDate,
    "whole_number": date_formats.WholeNumber,
    "business_date": periods.BusinessDate,
    "calendar": periods.Calendar,
    "scope": periods.Scope,
    "table": Table,
    "date_format": date_formats.Spelling,
    "window": grains.Window,
    "hour": grains.Hour,
    "day": grains.Day,
    "week": grains.Week,
    "month": grains.Month,
    "exemption": exemptions.Exemption,
    "day_kind": day_kinds.DayKind,
    "anchor": anchors.Anchor,
    "leeway": anchors.Leeway,
    "recurring": measures.Recurring,
    "reference": measures.Orphaned,
    "versions": versions.Versions,
}
NAMES = {part: name for name, part in PARTS.items()}


@cache
def _import_metrics() -> None:
    for module in iter_modules(checks.__path__):
        import_module(f"{checks.__name__}.{module.name}")


def kinds() -> Mapping[str, type]:
    _import_metrics()
    return ChainMap(PARTS, METRICS)


def as_data(value: Any, table: Table) -> Any:
    """A field that has its default is left out."""
    if name := value.kind if isinstance(value, Metric) else NAMES.get(type(value)):
        own = ((one, getattr(value, one.name)) for one in fields(value) if one.compare)
        return {"is": name} | {one.name: as_data(part, table) for one, part in own if part != one.default}
    match value:
        case Column(name) if table.has(name) and table.column(name).stored == value:
            return {"column": name}
        case Column(name, type_, qualified=qualified):
            return {"column": name, "type": str(type_)} | ({"qualified": True} if qualified else {})
        case tuple():
            return [as_data(part, table) for part in value]
        case date():
            return {"date": grains.period_text(value)}
    assert value is None or isinstance(value, str | int | float), f"{type(value)} has no name in the lock"
    return value


def metric_from(data: Any, table: Table) -> Metric | None:
    """None for one that this release does not know."""
    found = part_from(data, table)
    return found if isinstance(found, Metric) else None


def part_from(data: Any, table: Table) -> object:
    try:
        return _from_data(data, table)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None


def _from_data(data: Any, table: Table) -> Any:
    match data:
        case {"is": name, **parts}:
            return kinds()[name](**{str(key): _from_data(part, table) for key, part in parts.items()})
        case {"column": name} if "type" not in data and table.has(name):
            return table.column(name).stored
        case {"column": name}:
            return Column(name, Type(data.get("type", Type.UNPARSED)), qualified=data.get("qualified", False))
        case {"date": text}:
            return grains.period_from(text)
        case list():
            return tuple(_from_data(part, table) for part in data)
    return data
