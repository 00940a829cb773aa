"""A table's size in bytes, against what the runs of earlier periods have seen."""

from datetime import date
from itertools import pairwise
from statistics import median

import sqlalchemy as sa

from sodagen.checks.grains import StartTime, day_in
from sodagen.common.rounding import readable
from sodagen.recording.store.database import Store
from sodagen.recording.store.history import OWN_DATA
from sodagen.recording.store.tables import NEWEST_FIRST, period_in, period_of, runs
from sodagen.running.results import SIZE, Report, Result

NAME = "The table's size is as usual"
FEWEST, MOST = 5, 14  # earlier sizes
FACTOR = 1.8  # so that a table that is halved or doubled warns, and one that is only compacted seldom does
LEAST_CHANGE = 1_000_000  # bytes, as small tables grow by whole pages
MEGABYTE = 1e6


def size_result(store: Store, blank: Report, period: date | None, size: int) -> Result | None:
    """None until there is a history, and for a period that is not the newest, as the size is today's."""
    same = {"source": blank.source, "table_name": blank.table, "file": blank.file}
    query = sa.select(*period_in(runs), runs.c.about).filter_by(**same).where(OWN_DATA)
    query = query.where(runs.c.is_latest, runs.c.period.is_not(None)) if period else query
    with store.reading() as connection:
        found = connection.execute(query.order_by(*NEWEST_FIRST).limit(MOST + 1)).all()
    if period and any(StartTime.of(period_of(run) or day_in(period)) > StartTime.of(period) for run in found):
        return None
    earlier = (run.about or {} for run in reversed(found) if not period or period_of(run) != period)
    if len(sizes := [about["bytes"] for about in earlier if about.get("bytes")]) < FEWEST:
        return None
    expected = sizes[-1] + median(after - before for before, after in pairwise(sizes))
    is_usual = expected / FACTOR <= size <= expected * FACTOR or abs(size - expected) < LEAST_CHANGE
    now, before = (readable(one / MEGABYTE) for one in (size, sizes[-1]))
    figures = f"It has {now} MB, and had {before} MB at the run before."
    return Result(
        NAME,
        "pass" if is_usual else "warn",
        value=size / MEGABYTE,
        id=SIZE,
        unit="MB",
        figures=None if is_usual else figures,
    )
