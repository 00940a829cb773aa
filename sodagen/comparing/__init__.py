"""One period against another, column by column, judged by how the last periods changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import polars as pl

from sodagen.catalog import look_up
from sodagen.checks.periods import Calendar
from sodagen.comparing.comparison import SCHEMA, Comparison
from sodagen.comparing.flags import Flag, flag, least_change, tolerance_for, unheard_of_rows
from sodagen.comparing.metrics import Sample, psi
from sodagen.errors import InputError, did_you_mean
from sodagen.output.profile_table import WHOLE_TABLE
from sodagen.planning import SAMPLE_CELLS, make_plan
from sodagen.planning.budget import share
from sodagen.planning.plan import Plan
from sodagen.profiling.columns import looks_personal
from sodagen.progress import remark, steps, working
from sodagen.settings import columns_meant
from sodagen.settings.config import matches
from sodagen.sources.base import DTYPES, Source, for_profile, selecting
from sodagen.sql import sql
from sodagen.table import Table

USUAL_PERIODS = 12
MOST_DATES = 31
LEAST_PSI = 0.1


@dataclass(frozen=True)
class Pair:
    period: date
    against: date
    earlier: tuple[tuple[date, date], ...]  # pairs as far apart, which show the usual change


def compare_periods(source: Source, table: Table, days: Sequence[date], against: date | None) -> Comparison:
    settings, entry = source.settings, look_up(table, source.settings)
    plan = make_plan(source, table, entry, settings)
    if not plan.calendar:
        raise InputError(f"{table} has no periods to compare. Give --date-column.")
    if len(days) > MOST_DATES:
        raise InputError(f"At most {MOST_DATES} dates can be compared at once. Give fewer.")
    pairs = [
        _pair(plan.calendar, start, against)
        for start in dict.fromkeys(map(plan.calendar.start_of, days or plan.periods[-1:]))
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
    judge = _Judge(pairs, {period: len(frame) for period, frame in frames.items()}, settings.tolerances)
    judge.add(WHOLE_TABLE, {p: _table_metrics(frames[p], counts[p]) for p in periods})
    personal = columns_meant(plan.scope.table, settings.personal_columns, settings)
    for index, column in steps(list(enumerate(plan.columns)), "Comparing"):
        parts = {period: frame.to_series(index) for period, frame in frames.items()}
        hidden = (
            column in personal
            or entry.columns[column.name].personal
            or looks_personal(column, pl.concat(parts.values()))
        )
        samples = {
            p: Sample.of(part, p, rate, hidden, not settings.no_percentiles) for p, part in parts.items()
        }
        shift = None if settings.no_psi else lambda now, then, own=parts: psi(own[now], own[then])
        judge.add(column.name, {period: sample.metrics for period, sample in samples.items()}, shift)
    frame = pl.DataFrame(list(judge.rows()), SCHEMA, orient="row")
    _point_out_unused(settings.tolerances, frame)
    return Comparison(str(table), frame, rate)


def _point_out_unused(tolerances: Mapping[str, float], frame: pl.DataFrame) -> None:
    pairs = frame.select("column", "metric").unique().rows() if tolerances else []
    names = {name for column, metric in pairs for name in (column, metric, f"{column}.{metric}")}
    for key in tolerances:
        if not any(matches(name, key) for name in names):
            remark(f"The tolerance {key} fits no column or metric here.{did_you_mean(key, names)}")


def _pair(calendar: Calendar, period: date, against: date | None) -> Pair:
    other = calendar.start_of(against) if against else calendar.shift(period, -1)
    if other == period:
        raise InputError(f"{period} and {against} are the same {calendar.grain}. Give another --against.")
    # Periods that lie far apart are judged by the change from one period to the next.
    lag = apart if 0 < (apart := calendar.between(other, period)) <= 31 else 1
    earlier = (
        (calendar.shift(period, -n), calendar.shift(period, -n - lag)) for n in range(1, USUAL_PERIODS + 1)
    )
    return Pair(period, other, tuple(earlier))


def _read(
    source: Source, plan: Plan, periods: Sequence[date]
) -> tuple[dict[date, int], float, dict[date, pl.DataFrame]]:
    """Each period's exact number of rows, the sample rate, and each period's sampled rows."""
    calendar, settings = plan.calendar, source.settings
    assert calendar
    rows, start = replace(plan.scope, start=periods[-1]).periods(
        [calendar.between(p, periods[-1]) for p in periods]
    )
    with working("Reading"):
        counts = dict.fromkeys(periods, 0) | dict(
            source.rows(sql("SELECT {0}, COUNT(*) FROM {1} GROUP BY 1", start, rows))
        )
        budget = min(3 * settings.sample_rows, 2 * SAMPLE_CELLS // len(plan.columns))
        rate = settings.sample_rate or share(budget, sum(counts.values()))
        values = [start, *(for_profile(column, plan.zone) for column in plan.columns)]
        schema = {
            "period": pl.Date(),
            **{f"c{n}": DTYPES[column.type] for n, column in enumerate(plan.columns)},
        }
        frame = source.frame(selecting(values, sql("{0}{1}", rows, plan.sampling(rate))), schema).sort(
            "period"
        )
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


def _turns_over(later: Mapping[str, float], earlier: Mapping[str, float]) -> bool:
    """Whether most rows have other values than in the period before, as with a date or a batch number."""
    return (
        sum(share for name, share in later.items() if name.startswith("share of") and name not in earlier)
        > 0.5
    )


def _is_among(value: float, seen: Sequence[float]) -> bool:
    room = (max(seen, default=0) - min(seen, default=0)) / 10
    return sum(one <= value + room for one in seen) > 1 and sum(one >= value - room for one in seen) > 1


class _Judge:
    def __init__(
        self, pairs: Sequence[Pair], sizes: Mapping[date, int], tolerances: Mapping[str, float]
    ) -> None:
        self.sizes, self.tolerances = sizes, tolerances
        self.found: dict[Pair, list[tuple[float, list[tuple[Any, ...]]]]] = {pair: [] for pair in pairs}
        self.resized: set[Pair] = set()

    def add(
        self,
        column: str,
        metrics: Mapping[date, Mapping[str, float]],
        shift: Callable[[date, date], tuple[float, int] | None] | None = None,
    ) -> None:
        for pair, found in self.found.items():
            lines = [
                self._line(column, name, metrics, pair)
                for name in {**metrics[pair.period], **metrics[pair.against]}
            ]
            if shift and (moved := shift(pair.period, pair.against)):
                chance = (moved[1] + 6 * moved[1] ** 0.5) * sum(
                    1 / self.sizes[p] for p in (pair.period, pair.against)
                )
                tolerance, least = tolerance_for(column, "psi", self.tolerances), max(LEAST_PSI, 2 * chance)
                # Most columns stay below the least that matters, and need no history.
                usual = [one[0] for both in pair.earlier if moved[0] > least and (one := shift(*both))]
                lines.append(("psi", moved[0], None, flag("psi", moved[0], 0, usual, least, tolerance)))
            if sum(_turns_over(metrics[later], metrics[earlier]) for later, earlier in pair.earlier) >= 3:
                lines = [(*line[:3], None if line[0].startswith("share of") else line[3]) for line in lines]
            if column == WHOLE_TABLE and lines[0][3]:
                self.resized.add(pair)
            lines.sort(key=lambda line: -line[3].score if line[3] else 0)
            found.append(
                (
                    max((line[3].score for line in lines if line[3]), default=0),
                    [(column, *line) for line in lines],
                )
            )

    def _line(
        self, column: str, metric: str, metrics: Mapping[date, Mapping[str, float]], pair: Pair
    ) -> tuple[str, float | None, float | None, Flag | None]:
        def value(period: date) -> float | None:
            listed = metric.startswith("share of") and any(
                name.startswith("share of") for name in metrics[period]
            )
            return metrics[period].get(metric, 0 if listed else None)

        now, before = value(pair.period), value(pair.against)
        # With another number of rows, every column's total moves; that is said once.
        follows_rows = (
            pair in self.resized
            and column != WHOLE_TABLE
            and metric in ("sum", "distinct_count", "duplicate_share")
        )
        if now is None or before is None or follows_rows:
            return metric, now, before, None
        both = (
            (value(later), value(earlier))
            for later, earlier in pair.earlier
            if self.sizes[later] and self.sizes[earlier]
        )
        changes = [later - earlier for later, earlier in both if later is not None and earlier is not None]
        tolerance = tolerance_for(column, metric, self.tolerances)
        # Back to where it has lately been, after a broken period or by the weekday's turn.
        seen = [one for later, _ in pair.earlier if self.sizes[later] and (one := value(later)) is not None]
        if (
            tolerance is None
            and metric != "rows"
            and pair.against == pair.earlier[0][0]
            and _is_among(now, seen)
        ):
            return metric, now, before, None
        if metric == "rows" and tolerance is None and (raised := unheard_of_rows(now, before, seen)):
            return metric, now, before, raised
        rows = max(1, min(self.sizes[pair.period], self.sizes[pair.against]))
        least = least_change(metric, metrics[pair.period], metrics[pair.against], rows)
        return (
            metric,
            now,
            before,
            flag(metric, now, before, changes, least, tolerance),
        )

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for pair, found in self.found.items():
            for _, lines in sorted(found, key=lambda scored: -scored[0]):
                for column, metric, now, before, raised in lines:
                    change = 100 * (now - before) / abs(before) if now is not None and before else None
                    yield (
                        pair.period,
                        pair.against,
                        column,
                        metric,
                        now,
                        before,
                        change,
                        bool(raised),
                        raised and raised.note,
                    )
