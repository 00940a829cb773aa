"""Every candidate's metric for every past period, computed in the engine."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial, reduce
from math import isfinite
from typing import Any, TypeVar

from sodagen.checks.measures import ROWS, Grouped, History, Measure, Orphaned, Repeating, extrapolates
from sodagen.common.progress import steps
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
    native,
    numbered,
    sql,
)

Item = TypeVar("Item")
MOST_HELD_COLUMNS = 40


def read_history(source: Source, plan: Plan, measures: Sequence[Measure]) -> History:
    """The newest periods are read whole and, past the scan budget, the older ones from a sample."""
    periods, scan = _periods(plan), plan.scan
    whole_from = len(periods) - scan.whole
    first = whole_from - scan.sampled
    wanted = list(dict.fromkeys((ROWS, *measures)))
    aggregates = [measure for measure in wanted if not isinstance(measure, Grouped)]
    found: dict[Measure, dict[date, float | None]] = {measure: {} for measure in wanted}
    if scan.whole:
        for measure, period, value in _aggregated(source, plan, periods[whole_from:], aggregates, 1):
            found[measure][period] = value
        for grouped, period, value in _grouped(
            source, plan, periods[whole_from:], [m for m in wanted if isinstance(m, Grouped)]
        ):
            found[grouped][period] = value
    counted = dict(zip(periods, plan.counts, strict=True))
    if scan.sampled:
        factors = {}
        extrapolating = [measure for measure in aggregates if extrapolates(measure)]
        for measure, period, value in _aggregated(
            source, plan, periods[first:whole_from], extrapolating, scan.rate
        ):
            if measure == ROWS and value:
                factors[period] = counted[period] / value
            found[measure][period] = (
                value * factors[period] if value and isinstance(measure, Additive) else value
            )
    measured = {measure: [values.get(period) for period in periods] for measure, values in found.items()}
    rows = [*plan.counts[:whole_from], *(int(count or 0) for count in measured[ROWS][whole_from:])]
    return History(periods, rows, measured, first, whole_from)


def _periods(plan: Plan) -> tuple[date, ...]:
    """A table without periods stands as one."""
    return (*plan.periods, *plan.unfinished) or (date.min,)


def _number(value: Any) -> float | None:
    return float(value) if value is not None and isfinite(value) else None


def _aggregated(
    source: Source, plan: Plan, periods: Sequence[date], aggregates: Sequence[Term], rate: float
) -> Iterator[tuple[Term, date, float | None]]:
    rows, start = plan.rows_of(periods)
    rows, start = rows.where(plan.sampling(rate)), start if plan.calendar else date.min
    for batch in steps(_batches(aggregates, plan.dialect, _held(plan, periods, rate)), "Reading history"):
        if source.dialect.most_held and isinstance(batch[0], TopCount):
            yield from _top_counts(source, batch, start, rows)
            continue
        query = rows.select(
            numbered([start if plan.calendar else 0, *batch]), group_by=1 if plan.calendar else ()
        )
        for period, *values in source.rows(query):
            for measure, value in zip(batch, values, strict=True):
                yield measure, period if plan.calendar else periods[0], _number(value)


def _batches(aggregates: Sequence[Term], dialect: Dialect, held: int) -> list[Sequence[Term]]:
    """Those that keep values apart go by themselves, as Spark copies every row for each DISTINCT."""
    tops = [term for term in aggregates if isinstance(term, TopCount)]
    plain = [term for term in aggregates if extrapolates(term) and not isinstance(term, TopCount)]
    distinct = [term for term in aggregates if not extrapolates(term)]
    return [*_cut(plain, dialect.batch), *_cut(tops, held), *_cut(distinct, held)]


def _cut(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[offset : offset + size] for offset in range(0, len(items), size)]


def _held(plan: Plan, periods: Sequence[date], rate: float) -> int:
    """How many columns' values one query may keep apart."""
    rows = rate * sum(
        count for count, period in zip(plan.counts, _periods(plan), strict=True) if period in periods
    )
    most = plan.dialect.most_held
    return max(1, min(MOST_HELD_COLUMNS, int(most / max(1, rows)))) if most else MOST_HELD_COLUMNS


def _top_counts(
    source: Source, batch: Sequence[Term], start: Part, rows: RowSet
) -> Iterator[tuple[Term, date, float | None]]:
    """Grouping by value takes a tenth of the time and memory of the histogram that a check has to use."""
    names = [Raw(f"sodagen_{index + 1}") for index in range(len(batch))]
    values = rows.select(numbered([start, *(term.parts[-1] for term in batch if isinstance(term, TopCount))]))
    cases = " ".join(f"WHEN {name.text} IS NOT NULL THEN {index}" for index, name in enumerate(names))
    query = sql(
        f"SELECT i, sodagen_0, MAX(n) FROM (SELECT CASE {cases} END AS i, sodagen_0, COUNT(*) AS n "
        "FROM ({0}) AS v GROUP BY GROUPING SETS ({1})) AS counted WHERE i IS NOT NULL GROUP BY 1, 2",
        values,
        tuple(sql("(sodagen_0, {0})", name) for name in names),
    )
    for index, period, most in source.rows(query):
        yield batch[index], period, most


def _grouped(
    source: Source, plan: Plan, periods: Sequence[date], measures: Sequence[Grouped]
) -> Iterator[tuple[Measure, date, float | None]]:
    """For the measures that group rows by value before they count."""
    for batch in steps(_cut(measures, _held(plan, periods, 1)), "Comparing periods"):
        queries = (_grouped_query(plan, periods, index, measure) for index, measure in enumerate(batch))
        for index, period, value in source.rows(reduce(partial(native, "{0} UNION ALL {1}"), queries)):
            yield batch[index], period if plan.calendar else periods[0], _number(value)


def _grouped_query(plan: Plan, periods: Sequence[date], index: int, measure: Grouped) -> Term:
    rows, start = plan.rows_of(periods)
    day, period = Raw("sodagen_period"), aliased(start if plan.calendar else "all", "sodagen_period")
    if isinstance(measure, Repeating):
        value, inner = Repeating.SHARE, measure.counted(rows, period)
    elif isinstance(measure, Orphaned):
        value, inner = Orphaned.COUNT, measure.beside_keys(rows, period)
    else:
        assert plan.grain
        oldest = plan.grain.shift_sql(day, -measure.lookback)
        value = sql("SUM(CASE WHEN last_seen >= {0} THEN n ELSE 0 END)", oldest)
        filled = rows.where(sql("{0} IS NOT NULL", measure.value))
        counted = filled.select(period, aliased(measure.value, "v"), aliased(ROWS, "n"), group_by=(1, 2))
        last_seen = sql("LAG({0}) OVER (PARTITION BY v ORDER BY {0}) AS last_seen", day)
        inner = RowSet.of(RowSet.of(counted, "counted").select(day, Raw("n"), last_seen), "lagged")
    return inner.select(
        aliased(index, "sodagen_index"), day, aliased(call("float", value), "sodagen_value"), group_by=day
    )
