"""Every candidate's metric for every past period, computed in the engine."""

from collections.abc import Iterator, Sequence
from datetime import date
from math import isfinite
from typing import Any, TypeVar

from sodagen.checks.comparisons import Repeated
from sodagen.checks.metrics import Grouped, History, Measure, Orphaned, Repeating, Rows, extrapolates
from sodagen.common.progress import steps
from sodagen.profiling.planning.plan import Plan
from sodagen.sources.base import Source, selecting
from sodagen.sql import Additive, Dialect, Part, Raw, Term, TopCount, call, joined, sql

Item = TypeVar("Item")
ROWS = Rows().aggregate()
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
    rows, start = sql("{0}{1}", rows, plan.sampling(rate)), start if plan.calendar else date.min
    for batch in steps(_batches(aggregates, plan.dialect, _held(plan, periods, rate)), "Reading history"):
        if source.dialect.most_held and isinstance(batch[0], TopCount):
            yield from _top_counts(source, batch, start, rows)
            continue
        grouped = sql("{0} GROUP BY 1", rows) if plan.calendar else rows
        for period, *values in source.rows(selecting([start if plan.calendar else 0, *batch], grouped)):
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
    source: Source, batch: Sequence[Term], start: Part, rows: Term
) -> Iterator[tuple[Term, date, float | None]]:
    """Grouping by value takes a tenth of the time and memory of the histogram that a check has to use."""
    names = [Raw(f"sodagen_{index + 1}") for index in range(len(batch))]
    values = selecting([start, *(term.parts[-1] for term in batch if isinstance(term, TopCount))], rows)
    which = joined(
        " ", (sql("WHEN {0} IS NOT NULL THEN {1}", name, index) for index, name in enumerate(names))
    )
    sets = tuple(sql("(sodagen_0, {0})", name) for name in names)
    counted = sql(
        "SELECT CASE {0} END AS i, sodagen_0, COUNT(*) AS n FROM ({1}) v GROUP BY GROUPING SETS ({2})",
        which,
        values,
        sets,
    )
    for index, period, count in source.rows(
        sql("SELECT i, sodagen_0, MAX(n) FROM ({0}) counted WHERE i IS NOT NULL GROUP BY 1, 2", counted)
    ):
        yield batch[index], period, count


def _grouped(
    source: Source, plan: Plan, periods: Sequence[date], measures: Sequence[Grouped]
) -> Iterator[tuple[Measure, date, float | None]]:
    """For the measures that group rows by value before they count."""
    for batch in steps(_cut(measures, _held(plan, periods, 1)), "Comparing periods"):
        queries = (_grouped_query(plan, periods, index, measure) for index, measure in enumerate(batch))
        for index, period, value in source.rows(joined(" UNION ALL ", queries)):
            yield batch[index], period if plan.calendar else periods[0], _number(value)


def _grouped_query(plan: Plan, periods: Sequence[date], index: int, measure: Grouped) -> Term:
    rows, start = plan.rows_of(periods)
    day = sql("sodagen_period")
    inner: Term
    if isinstance(measure, Repeating):
        template = "(SELECT {0} AS sodagen_period, COUNT(*) AS n FROM {1} GROUP BY 1, {2}) different"
        value, inner = (
            sql(Repeated.SHARE),
            sql(template, start if plan.calendar else sql("'all'"), rows, measure.columns),
        )
    elif isinstance(measure, Orphaned):
        period = sql("{0} AS sodagen_period", start if plan.calendar else sql("'all'"))
        value, inner = sql(Orphaned.COUNT), measure.beside_keys(rows, period)
    else:
        assert plan.calendar
        value = sql(
            "SUM(CASE WHEN last_seen >= {0} THEN n ELSE 0 END)",
            plan.calendar.shift_sql(day, -measure.lookback),
        )
        inner = sql(
            "(SELECT sodagen_period, n, "
            "LAG(sodagen_period) OVER (PARTITION BY v ORDER BY sodagen_period) AS last_seen "
            "FROM (SELECT {0} AS sodagen_period, {1} AS v, "
            "COUNT(*) AS n FROM {2} AND {1} IS NOT NULL GROUP BY 1, 2) "
            "counted) lagged",
            start,
            measure.value,
            rows,
        )
    return sql(
        "SELECT {0} AS sodagen_index, {1}, {2} AS sodagen_value FROM {3} GROUP BY {1}",
        index,
        day,
        call("float", value),
        inner,
    )
