"""What a file tells about its results, beyond their outcomes: for incidents, and for the status."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from sodagen.checks.grains import StartTime
from sodagen.checks.traits import Link, Symptom
from sodagen.common.text import digest
from sodagen.formats.file import SCHEMA_ID
from sodagen.formats.periods import Periods
from sodagen.formats.soda_file import SodaFile
from sodagen.running.results import Context, Result

FITTED = re.compile(r"Fitted on \S+ to (\d{4}-\d\d-\d\d)")
WHOLE_TABLE_DUE = timedelta(hours=26)  # a daily run, with some room for its start


def context_of(periods: Periods, period: date | None, results: Sequence[Result]) -> Context:
    lock, grain = periods.file.lock, periods.grain
    alarms = {result.id for result in results if result.outcome in ("warn", "fail")}
    pairs = zip(periods.checks, periods.metrics, strict=True)
    metrics = {check.id: metric for check, metric in pairs if alarms and metric}
    own = {id_: metric for id_, metric in metrics.items() if id_ in alarms}
    links = [link for metric in metrics.values() if (link := metric.base.link)]
    of_the_load = (id_ for id_, metric in own.items() if metric.base.symptom in Symptom.OF_THE_LOAD)
    columns = {column.name for column in periods.table.columns}
    read = {
        name for check in periods.checks for name in (check.locked.columns if check.locked else check.columns)
    }
    dated_by = set(lock.period.get("date_column", "").split(",")) if lock else set()
    fitted = FITTED.search(" ".join(lock.header)) if lock else None
    return Context(
        end=period and grain.shift(period, 1),
        echoes={id_: grain.shift(period, -one.echoes) for id_, one in own.items() if period and one.echoes},
        of_the_load=frozenset((*of_the_load, SCHEMA_ID)),
        across={id_: link for id_, metric in own.items() if (link := metric.base.link)},
        links=(*dict.fromkeys(links), *map(Link, lock.upstream if lock else ())),
        about={
            "due_at": _due_at(periods, period)
            .astimezone(UTC)
            .replace(tzinfo=None)
            .isoformat(timespec="seconds"),
            "is_early": bool(
                period
                and starts_at(periods, period, min(1, periods.source.settings.delay)) > datetime.now(UTC)
            ),
            **_stream_end(periods, period),
            "mark": mark_of(periods.file),
            "fitted_on": fitted and fitted[1],
            "columns": len(columns),
            "guarded": len(columns & {*read, *dated_by, *(result.column for result in results)}),
        },
    )


def _stream_end(periods: Periods, period: date | None) -> dict[str, Any]:
    if not (
        period and periods.table.is_stream and (end := starts_at(periods, period, 1)) <= datetime.now(UTC)
    ):
        return {}
    millis = round(1000 * end.timestamp())
    return {"end": millis, "offsets": list(periods.source.offsets_at(millis).items())}


def mark_of(file: SodaFile) -> str:
    """It stays the same when the file is moved, and when a generated one is edited."""
    return digest(f"{file.title} {file.part} {' '.join(file.lock.header) if file.lock else file.text}")


def _due_at(periods: Periods, period: date | None) -> datetime:
    """When a run without a date would check the period after this one."""
    if not period:
        return datetime.now(UTC) + WHOLE_TABLE_DUE
    return starts_at(periods, period, 1 + max(1, periods.source.settings.delay))


def starts_at(periods: Periods, period: date, later: int) -> datetime:
    lock = periods.file.lock
    zone = ZoneInfo(lock.settings.get("timezone", "UTC")) if lock else periods.source.settings.timezone
    return StartTime.of(periods.grain.shift(period, later)).replace(tzinfo=zone)
