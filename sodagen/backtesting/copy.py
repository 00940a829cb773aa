"""A local copy of a table's latest periods, into which faults can go."""

from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from sodagen.checks.grains import Grain
from sodagen.profiling.planning.plan import Plan
from sodagen.sources.base import Source

MOST_CELLS = 20_000_000


def lookback(grain: Grain) -> int:
    """As far as any generated check looks back, with its lag and some to spare."""
    spans = grain.spans
    return max(spans.value_lookback + max(2, spans.season), spans.baselines[0][-1]) + spans.longest_lag


@dataclass(frozen=True)
class Copy:
    plan: Plan
    rows: pl.DataFrame
    period: pl.Series  # of each row
    sample_rate: float

    @classmethod
    def take(cls, source: Source, plan: Plan, periods: int) -> "Copy":
        rate = min(1, float(f"{MOST_CELLS / max(1, plan.rows_per_period * periods * len(plan.columns)):.2g}"))
        rows, period = replace(plan.scope, start=plan.periods[-1]).periods(range(periods))
        frame = source.rows_as_stored(
            plan.scope.table, period, rows.where(plan.sampling(rate)), plan.period_dtype
        )
        # In an order that does not depend on the engine's, so that a seed draws the same faults.
        frame = frame[frame.hash_rows().arg_sort()]
        return cls(plan, frame[:, 1:], frame.to_series(0), rate)

    def within(self, period: date) -> pl.DataFrame:
        return self.rows.filter(self.period == period)

    def up_to(self, period: date, rows: pl.DataFrame | None = None) -> pl.DataFrame:
        """The table when that period has just been loaded, perhaps with other rows."""
        calendar = self.plan.calendar
        assert calendar
        recent = self.period.is_between(
            calendar.grain.shift(period, -lookback(calendar.grain)), period, closed="left"
        )
        return pl.concat([self.rows.filter(recent), self.within(period) if rows is None else rows])

    def redated(self, period: date) -> pl.DataFrame:
        """The rows of the period before, under this one's date."""
        calendar, today = self.plan.calendar, self.within(period)
        assert calendar
        rows = self.within(calendar.grain.shift(period, -1))
        return (
            rows.with_columns(
                rows[name].dt.offset_by(calendar.grain.step)
                if rows[name].dtype.is_temporal()
                else today[name].head(1).new_from_index(0, len(rows))
                for name in (column.name for column in self.plan.date_columns)
            )
            if len(today)
            else rows.clear()
        )
