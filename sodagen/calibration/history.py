"""Every candidate's metric for every past period, computed in the engine."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from math import isfinite
from typing import Any

from sodagen.checks.comparisons import Repeated
from sodagen.checks.metrics import History, Measure, Recurring, Repeating, Rows
from sodagen.checks.periods import Scope
from sodagen.progress import steps
from sodagen.sources.base import Source
from sodagen.sql import Term, joined, sql

BATCH = 200  # aggregates in one query
ROWS = Rows().aggregate()


def read_history(
    source: Source, scope: Scope, periods: Sequence[date], measures: Sequence[Measure]
) -> History:
    """With no periods, the whole table stands as one."""
    periods = periods or [date.min]
    scope = replace(scope, start=periods[-1])
    wanted = list(dict.fromkeys((ROWS, *measures)))
    aggregates = [measure for measure in wanted if not isinstance(measure, Recurring | Repeating)]
    found: dict[Measure, dict[date, Any]] = {measure: {} for measure in wanted}
    for start in steps(range(0, len(aggregates), BATCH), "Reading history"):
        batch = aggregates[start : start + BATCH]
        for period, *values in source.rows(_aggregate_query(scope, len(periods), batch)):
            for measure, value in zip(batch, values, strict=True):
                found[measure][period] = value
    if grouped := [measure for measure in wanted if isinstance(measure, Recurring | Repeating)]:
        queries = (
            _grouped_query(scope, len(periods), index, measure) for index, measure in enumerate(grouped)
        )
        for index, period, value in source.rows(joined(" UNION ALL ", queries)):
            found[grouped[index]][period] = value
    measured = {
        measure: [_number(values.get(period)) for period in periods] for measure, values in found.items()
    }
    return History(periods, [int(rows or 0) for rows in measured[ROWS]], measured)


def _number(value: Any) -> float | None:
    return float(value) if value is not None and isfinite(value) else None


def _aggregate_query(scope: Scope, count: int, aggregates: Sequence[Term]) -> Term:
    rows, period = scope.periods(range(count))
    template = "SELECT {0}, {1} FROM {2} GROUP BY 1" if scope.calendar else "SELECT {0}, {1} FROM {2}"
    return sql(template, period, tuple(aggregates), rows)


def _grouped_query(scope: Scope, count: int, index: int, measure: Recurring | Repeating) -> Term:
    """For the measures that group rows by value before they count."""
    rows, period = scope.periods(range(count))
    if isinstance(measure, Repeating):
        different = sql(
            "SELECT {0} AS period, COUNT(*) AS n FROM {1} GROUP BY 1, {2}", period, rows, measure.columns
        )
        return sql(
            f"SELECT {{0}}, period, {Repeated.SHARE} FROM ({{1}}) different GROUP BY period", index, different
        )
    assert scope.calendar
    return sql(
        "SELECT {0}, period, SUM(CASE WHEN last_seen >= {1} THEN n ELSE 0 END) FROM ("
        "SELECT period, n, LAG(period) OVER (PARTITION BY v ORDER BY period) AS last_seen FROM ("
        "SELECT {2} AS period, {3} AS v, COUNT(*) AS n FROM {4} AND {3} IS NOT NULL GROUP BY 1, 2"
        ") counted) lagged GROUP BY period",
        index,
        scope.calendar.shift_sql(sql("period"), -measure.lookback),
        period,
        measure.value,
        rows,
    )
