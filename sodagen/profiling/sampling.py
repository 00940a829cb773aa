"""Pulls a bounded sample of three windows into Polars, and measures it."""

from dataclasses import replace

import polars as pl

from sodagen.catalogs.entry import Entry
from sodagen.common.progress import remark, side_by_side, working
from sodagen.errors import ServiceError
from sodagen.profiling.columns import profile_column
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.privacy.attributes import about_people
from sodagen.profiling.privacy.detection import declared_privacy, with_fields
from sodagen.profiling.profile import ColumnProfile, Layout, Profile
from sodagen.profiling.stats import table_stats
from sodagen.settings.loading import columns_meant
from sodagen.settings.model import Settings
from sodagen.sources.base import GIGABYTE, LONGEST_TEXT, Source
from sodagen.table import Column, Type

FEWEST_ROWS = 60


def make_profile(source: Source, plan: Plan, entry: Entry, settings: Settings) -> Profile:
    if plan.bytes_billed > settings.max_gigabytes_billed * GIGABYTE:
        raise source.too_expensive()
    with working("Sampling"):
        frame = source.frame(plan.sample_query(), plan.sample_schema)
        # Also where rows are so much alike that the hash takes all of them or none.
        while len(frame) < FEWEST_ROWS and plan.sample_rate < 1:
            rate = min(1, 10 * plan.sample_rate)
            remark(
                f"A sample rate of {plan.sample_rate:g} gives {len(frame)} rows, so it is raised to {rate:g}."
            )
            plan = replace(plan, sample_rate=rate)
            frame = source.frame(plan.sample_query(), plan.sample_schema)
    if frame.is_empty():
        raise ServiceError(
            f"The rows of {plan.scope.table} vanished while it was read. Try again after its load."
        )
    cut = [
        c.name
        for c, values in zip(plan.columns, frame[:, 1:], strict=True)
        if c.type is Type.TEXT and (values.str.len_chars() == LONGEST_TEXT).any()
    ]
    if cut:
        remark(
            f"The profile sees only the first {LONGEST_TEXT:,} characters of {', '.join(cut)}. "
            "Checks see all."
        )
    if plan.calendar:
        frame = frame.filter(~pl.col("period").is_in(plan.calendar.grain.starts_in(settings.exclude_dates)))
    frame = frame.with_columns(hash=frame.drop("period").hash_rows())
    window_of = {period: index for index, window in enumerate(plan.windows) for period in window}
    window = pl.col("period").replace_strict(window_of, default=None) if window_of else pl.col("hash") % 3
    frame = (
        frame.with_columns(window=window.cast(pl.Int8)).drop_nulls("window").sort("window", "period", "hash")
    )
    layout = Layout(frame["window"], frame["period"])
    declared, entry = declared_privacy(plan.scope.table, settings), with_fields(entry, plan.scope.table)

    def profiled(column: Column, values: pl.Series) -> ColumnProfile:
        said, personal = entry.columns[column.name], declared.get(column.name)
        return profile_column(column, values.rechunk(), said, personal, layout, plan, settings)

    columns = list(
        side_by_side(profiled, list(zip(plan.columns, frame.get_columns()[1:], strict=False)), "Profiling")
    )
    examined = {c.name: (c.finding, c.values) for c in columns if c.column not in plan.date_columns}
    of_people = about_people(examined) - declared.keys()
    columns = [replace(c, personal=True) if c.name in of_people else c for c in columns]
    clock = _clock(columns, plan, layout)
    times = layout.split(clock.values) if clock else [None] * 3
    windows = (
        table_stats(hashes, part, plan.sample_rate)
        for hashes, part in zip(layout.split(frame["hash"]), times, strict=True)
    )
    stated = tuple(column.name for column in columns_meant(plan.scope.table, settings.key, settings))
    keys = tuple(dict.fromkeys((*entry.keys, *([stated] if len(stated) >= len(settings.key) > 0 else []))))
    return Profile(plan, layout, tuple(windows), tuple(columns), keys, clock, tests=entry.tests)


def _clock(columns: list[ColumnProfile], plan: Plan, layout: Layout) -> ColumnProfile | None:
    """The business date if it has a time of day, else a timestamp that falls on the business date."""
    timed = [c for c in columns if c.values.dtype == pl.Datetime and c.values.dt.hour().n_unique() > 2]
    dated_by = plan.calendar and plan.calendar.business_date
    own = (*plan.date_columns, dated_by and dated_by.clock)
    for column in sorted(timed, key=lambda c: c.column not in own):
        if (
            column.column in own
            or layout.share(column.values.dt.date().eq_missing(layout.period.cast(pl.Date))) > 0.99
        ):
            return column
    return None
