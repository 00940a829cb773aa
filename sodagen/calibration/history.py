"""Every candidate's metric for every past period, computed in the engine."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import accumulate, groupby
from math import isfinite
from typing import Any, TypeVar

from sodagen.calibration.member_history import read_members
from sodagen.checks.grains import Grain
from sodagen.checks.measures import (
    ROWS,
    Grouped,
    History,
    Measure,
    Orphaned,
    PerMember,
    Repeating,
    extrapolates,
)
from sodagen.profiling.planning.plan import Plan
from sodagen.sources.base import Source
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import (
    Additive,
    Part,
    Raw,
    RowSet,
    Term,
    TopCount,
    aliased,
    call,
    columns_in,
    native,
    numbered,
    sql,
    union_all,
)

Item = TypeVar("Item")
MOST_HELD_COLUMNS = 40
PLAIN_READS = 4  # of its column, which an aggregate with caps stays below


def read_history(
    source: Source, plan: Plan, measures: Sequence[Measure], known: History | None = None
) -> History:
    """The newest periods are read whole and, past the scan budget, the older ones from a sample.

    It adds to what is `known`, whose rows are not counted again.
    """
    periods, scan = _periods(plan), plan.scan
    whole_from = len(periods) - scan.whole
    first = whole_from - scan.sampled
    wanted = list(dict.fromkeys((ROWS, *measures)))
    aggregates = [measure for measure in wanted if not isinstance(measure, Grouped | PerMember)]
    found: dict[Measure, dict[date, float | None]] = {m: {} for m in wanted if not isinstance(m, PerMember)}
    if scan.whole:
        unread = [measure for measure in aggregates if not (known and measure == ROWS)]
        for measure, values in _aggregated(source, plan, periods[whole_from:], unread, 1):
            found[measure] |= values
        for grouped, period, value in _grouped(
            source, plan, periods[whole_from:], [m for m in wanted if isinstance(m, Grouped)]
        ):
            found[grouped][period] = value
    counted = dict(zip(periods, plan.counts, strict=True))
    if scan.sampled:
        extrapolating = [measure for measure in aggregates if extrapolates(measure)]
        sampled = dict(_aggregated(source, plan, periods[first:whole_from], extrapolating, scan.rate))
        for measure, values in sampled.items():
            for period, value in values.items():
                scales = value and isinstance(measure, Additive)
                factor = counted[period] / (sampled[ROWS][period] or 1) if scales else 1
                found[measure][period] = value and value * factor
    measured = {measure: [values.get(period) for period in periods] for measure, values in found.items()}
    rows = [*plan.counts[:whole_from], *(int(count or 0) for count in measured[ROWS][whole_from:])]
    members = read_members(source, plan, periods, first, [m for m in wanted if isinstance(m, PerMember)])
    history = History(periods, rows, measured, first, whole_from, members)
    return known.joined(history) if known else history


def _periods(plan: Plan) -> tuple[date, ...]:
    """A table without periods stands as one."""
    return (*plan.periods, *plan.unfinished) or (date.min,)


def _number(value: Any) -> float | None:
    return float(value) if value is not None and isfinite(value) else None


def _aggregated(
    source: Source, plan: Plan, periods: Sequence[date], aggregates: Sequence[Term], rate: float
) -> Iterator[tuple[Term, Mapping[date, float | None]]]:
    rows, start = plan.rows_of(periods)
    rows, read = rows.where(plan.sampling(rate)), _rows_in(plan, periods)
    batches = _batches(aggregates, plan.dialect, _held(plan, rate * read))
    queries = [
        _top_counts(batch, start if plan.calendar else date.min, rows, bool(plan.dialect.most_held))
        if isinstance(batch[0], TopCount)
        and (plan.dialect.most_held or "top_count" not in plan.dialect.functions)
        else rows.select(
            *numbered([start if plan.calendar else 0, *batch]), group_by=1 if plan.calendar else ()
        )
        for batch in batches
    ]
    for batch, found in zip(batches, source.rows_of_each(queries, "Reading history", read), strict=True):
        days = [row[0] if plan.calendar else periods[0] for row in found]
        for place, measure in enumerate(batch, 1):
            yield measure, {day: _number(row[place]) for day, row in zip(days, found, strict=True)}


def _batches(aggregates: Sequence[Term], dialect: Dialect, held: int) -> list[Sequence[Term]]:
    """Those that keep values apart go by themselves, as Spark copies every row for each DISTINCT."""
    # One that reads many columns, as a row's hash does, takes the memory of a batch by itself.
    wide = dict.fromkeys(term for term in aggregates if len(set(columns_in(term))) > MOST_HELD_COLUMNS)
    narrow = [term for term in aggregates if term not in wide]
    tops = [term for term in narrow if isinstance(term, TopCount)]
    plain = [term for term in narrow if extrapolates(term) and not isinstance(term, TopCount)]
    distinct = [term for term in narrow if not extrapolates(term)]
    return [*_cut(list(wide), 1), *in_batches(plain, dialect.batch), *_cut(tops, held), *_cut(distinct, held)]


def in_batches(aggregates: Sequence[Term], size: int) -> list[Sequence[Term]]:
    """One that is made of many, as a mix of values is, counts for several."""
    weights = accumulate((1 + len(list(columns_in(term))) // PLAIN_READS for term in aggregates), initial=0)
    places = groupby(zip(aggregates, weights, strict=False), lambda pair: pair[1] // size)
    return [[term for term, _ in batch] for _, batch in places]


def _cut(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[offset : offset + size] for offset in range(0, len(items), size)]


def _rows_in(plan: Plan, periods: Sequence[date]) -> int:
    return sum(
        rows
        for rows, period in zip(plan.counts, _periods(plan), strict=True)
        if periods[0] <= period <= periods[-1]
    )


def _held(plan: Plan, rows: float) -> int:
    """How many columns' values one query may keep apart."""
    most = plan.dialect.most_held
    return max(1, min(MOST_HELD_COLUMNS, int(most / max(1, rows)))) if most else MOST_HELD_COLUMNS


def _top_counts(batch: Sequence[Term], start: Part, rows: RowSet, held: bool) -> Term:
    """In DuckDB, grouping by value takes a fifth of the time of the histogram that a check has to use."""
    values = rows.select(
        *numbered([start, *(term.parts[-1] for term in batch if isinstance(term, TopCount))])
    )
    places = range(1, len(batch) + 1)
    tops = ", ".join(f"MAX(CASE WHEN i = {n} THEN n END)" for n in places)
    counts = " UNION ALL ".join(
        f"SELECT sodagen_0, {n} AS i, MAX(n) AS n FROM (SELECT sodagen_0, COUNT(sodagen_{n}) AS n "
        f"FROM sodagen_values GROUP BY sodagen_0, sodagen_{n}) AS by_value WHERE n > 0 GROUP BY sodagen_0"
        for n in places
    )
    return native(
        f"WITH sodagen_values AS {'MATERIALIZED ' if held else ''}({{0}}) "
        f"SELECT sodagen_0, {tops} FROM ({counts}) AS by_column GROUP BY sodagen_0",
        values,
    )


def _grouped(
    source: Source, plan: Plan, periods: Sequence[date], measures: Sequence[Grouped]
) -> Iterator[tuple[Measure, date, float | None]]:
    """For the measures that group rows by value before they count."""
    batches = _cut(measures, _held(plan, read := _rows_in(plan, periods)))
    queries = [
        union_all(grouped_query(*plan.rows_of(periods), plan.grain, *one) for one in enumerate(batch))
        for batch in batches
    ]
    for batch, found in zip(batches, source.rows_of_each(queries, "Comparing periods", read), strict=True):
        for index, period, value in found:
            yield batch[index], period if plan.calendar else periods[0], _number(value)


def grouped_query(rows: RowSet, start: Part, grain: Grain | None, index: int, measure: Grouped) -> Term:
    day, period = Raw("sodagen_period"), aliased(start if grain else "all", "sodagen_period")
    if isinstance(measure, Repeating):
        value, inner = Repeating.SHARE, measure.counted(rows, period)
    elif isinstance(measure, Orphaned):
        value, inner = Orphaned.COUNT, measure.beside_keys(rows, period)
    else:
        assert grain
        oldest = grain.shift_sql(day, -measure.lookback)
        value = sql("SUM(CASE WHEN last_seen >= {0} THEN n ELSE 0 END)", oldest)
        filled = rows.where(sql("{0} IS NOT NULL", measure.value))
        key = aliased(call("window_key", measure.value), "v")
        counted = filled.select(period, key, aliased(ROWS, "n"), group_by=(1, 2))
        last_seen = sql("LAG({0}) OVER (PARTITION BY v ORDER BY {0}) AS last_seen", day)
        inner = RowSet.of(RowSet.of(counted, "counted").select(day, Raw("n"), last_seen), "lagged")
    return inner.select(
        aliased(index, "sodagen_index"), day, aliased(call("float", value), "sodagen_value"), group_by=day
    )
