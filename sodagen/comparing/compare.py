"""One period against another, column by column, judged by how the last periods changed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from sodagen.catalogs.lookup import look_up
from sodagen.checks.grains import Hour
from sodagen.checks.measures import ROWS
from sodagen.checks.periods import Calendar
from sodagen.common.progress import remark, steps, working
from sodagen.comparing.comparison import SCHEMA, Comparison
from sodagen.comparing.differences import Differences, Pair
from sodagen.comparing.flags import tolerance_names
from sodagen.comparing.metrics import metrics_of
from sodagen.errors import InputError, did_you_mean
from sodagen.profiling.planning.budget import share
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.planning.planner import SAMPLE_CELLS, make_plan
from sodagen.profiling.privacy.attributes import personal_among
from sodagen.profiling.profile_table import WHOLE_TABLE
from sodagen.settings.config import matches
from sodagen.sources.base import Source
from sodagen.table import Table

USUAL_PERIODS = 12
MOST_DATES = 31


def compare_periods(source: Source, table: Table, days: Sequence[date], against: date | None) -> Comparison:
    settings, entry = source.settings, look_up(table, source.settings)
    plan = make_plan(source, table, entry, settings)
    if not plan.calendar:
        raise InputError(f"{table} has no periods to compare. Give --date-column.")
    if len(days) > MOST_DATES:
        raise InputError(f"At most {MOST_DATES} dates can be compared at once. Give fewer.")
    pairs = [
        _pair(plan.calendar, start, against)
        for start in plan.calendar.grain.starts_in(days or plan.periods[-1:])
    ]
    periods = sorted(
        {day for pair in pairs for both in ((pair.period, pair.against), *pair.earlier) for day in both}
    )
    counts, rate, frames = _read(source, plan, periods)
    for pair in pairs:
        if not counts[pair.against] and not (counts[pair.period] and against is None):
            raise InputError(
                f"{table} has no rows for {pair.against}. "
                f"It has some from {plan.periods[0]} to {plan.periods[-1]}."
            )
    sizes = {period: len(frame) for period, frame in frames.items()}
    judges = [Differences(pair, sizes, settings.tolerances) for pair in pairs]
    whole = {period: _table_metrics(frames[period], counts[period]) for period in periods}
    for judge in judges:
        judge.add(WHOLE_TABLE, whole)
    values = dict(zip((column.name for column in plan.columns), pl.concat(frames.values()), strict=True))
    personal = personal_among(table, entry, settings, values, periods[-1], plan.date_columns)
    for index, column in steps(list(enumerate(plan.columns)), "Comparing"):
        parts = {period: frame.to_series(index) for period, frame in frames.items()}
        hidden = column.name in personal
        metrics = {
            p: metrics_of(part, p, rate, hidden, not settings.no_percentiles) for p, part in parts.items()
        }
        for judge in judges:
            judge.add(column.name, metrics, None if settings.no_psi else parts)
    schema = {**SCHEMA, "date": plan.period_dtype, "against": plan.period_dtype}
    frame = pl.DataFrame([row for judge in judges for row in judge.rows()], schema, orient="row")
    _point_out_unused(settings.tolerances, frame)
    return Comparison(str(table), frame, rate)


def _point_out_unused(tolerances: Mapping[str, float], frame: pl.DataFrame) -> None:
    pairs = frame.select("column", "metric").unique().rows() if tolerances else []
    names = {name for column, metric in pairs for name in tolerance_names(column, metric)}
    for key in tolerances:
        if not any(matches(name, key) for name in names):
            remark(f"The tolerance {key} fits no column or metric here.{did_you_mean(key, names)}")


def _pair(calendar: Calendar, period: date, against: date | None) -> Pair:
    # An hour is like the same hour of the day before, not like the one before it.
    step = 24 if calendar.grain == Hour() else 1
    other = calendar.grain.start_of(against) if against else calendar.grain.shift(period, -step)
    if other == period:
        raise InputError(f"{period} and {against} are the same {calendar.grain}. Give another --against.")
    # Periods that lie far apart are judged by the change from one period to the next.
    lag = apart if 0 < (apart := calendar.grain.between(other, period)) <= 31 * step else step
    earlier = (
        (calendar.grain.shift(period, -n * step), calendar.grain.shift(period, -n * step - lag))
        for n in range(1, USUAL_PERIODS + 1)
    )
    return Pair(period, other, tuple(earlier))


def _read(
    source: Source, plan: Plan, periods: Sequence[date]
) -> tuple[dict[date, int], float, dict[date, pl.DataFrame]]:
    """Each period's exact number of rows, the sample rate, and each period's sampled rows."""
    calendar, settings = plan.calendar, source.settings
    assert calendar
    rows, start = replace(plan.scope, start=periods[-1]).periods(
        [calendar.grain.between(p, periods[-1]) for p in periods]
    )
    with working("Reading"):
        counts = dict.fromkeys(periods, 0) | dict(source.rows(rows.select(start, ROWS, group_by=1)))
        budget = min(3 * settings.sample_rows, 2 * SAMPLE_CELLS // len(plan.columns))
        rate = settings.sample_rate or share(budget, sum(counts.values()))
        frame = source.frame(plan.sample_of(rows, start, rate), plan.sample_schema).sort("period")
    sizes = [int((frame["period"] == period).sum()) for period in periods]
    return (
        counts,
        rate,
        {p: frame.slice(sum(sizes[:n]), sizes[n]).drop("period") for n, p in enumerate(periods)},
    )


def _table_metrics(sample: pl.DataFrame, rows: int) -> dict[str, float]:
    return {"rows": rows} | (
        {"duplicate_share": 1 - sample.hash_rows().n_unique() / len(sample)} if len(sample) else {}
    )
