"""Each column's metrics in two periods, side by side, with flags on the unusual ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, TypeAlias

import polars as pl

from sodagen.comparing.flags import (
    Flag,
    flag,
    least_change,
    least_psi,
    tolerance_for,
    unheard_of_rows,
)
from sodagen.comparing.metrics import is_category, psi
from sodagen.profiling.profile_table import WHOLE_TABLE

Metrics: TypeAlias = Mapping[date, Mapping[str, float]]
# With another number of rows these move in every column, which is said once.
FOLLOWING_ROWS = ("sum", "distinct_count", "duplicate_share")


@dataclass(frozen=True)
class Pair:
    period: date
    against: date
    earlier: tuple[tuple[date, date], ...]  # pairs as far apart, which show the usual change


@dataclass(frozen=True)
class Difference:
    column: str
    metric: str
    now: float | None
    before: float | None
    raised: Flag | None = None

    @property
    def score(self) -> float:
        return self.raised.score if self.raised else 0


class Differences:
    """For one pair. The table's own metrics must be added first."""

    def __init__(self, pair: Pair, sizes: Mapping[date, int], tolerances: Mapping[str, float]) -> None:
        self.pair, self.sizes, self.tolerances = pair, sizes, tolerances
        self.earlier = [both for both in pair.earlier if all(sizes[period] for period in both)]
        self.columns: list[list[Difference]] = []
        self.resized = False

    def add(self, column: str, metrics: Metrics, values: Mapping[date, pl.Series] | None = None) -> None:
        """With `values`, PSI is added."""
        names = {**metrics[self.pair.period], **metrics[self.pair.against]}
        lines = [self._line(column, name, metrics) for name in names]
        if sum(_turns_over(metrics[later], metrics[earlier]) for later, earlier in self.earlier) >= 3:
            lines = [replace(line, raised=None) if is_category(line.metric) else line for line in lines]
        if values and (shift := self._shift(column, values)):
            lines.append(shift)
        if column == WHOLE_TABLE:
            self.resized = any(line.metric == "rows" and line.raised for line in lines)
        if lines:
            self.columns.append(sorted(lines, key=lambda line: -line.score))

    def _shift(self, column: str, values: Mapping[date, pl.Series]) -> Difference | None:
        if not (moved := psi(values[self.pair.period], values[self.pair.against])):
            return None
        index, bins = moved
        least = least_psi(bins, self.sizes[self.pair.period], self.sizes[self.pair.against])
        # Most columns stay below the least that matters, and need no history.
        past = (psi(values[later], values[earlier]) for later, earlier in self.earlier if index > least)
        usual, tolerance = [one[0] for one in past if one], tolerance_for(column, "psi", self.tolerances)
        return Difference(column, "psi", index, None, flag("psi", index, 0, usual, least, tolerance))

    def _line(self, column: str, metric: str, metrics: Metrics) -> Difference:
        def value(period: date) -> float | None:
            listed = is_category(metric) and any(map(is_category, metrics[period]))
            return metrics[period].get(metric, 0 if listed else None)

        pair, now, before = self.pair, value(self.pair.period), value(self.pair.against)
        line, tolerance = (
            Difference(column, metric, now, before),
            tolerance_for(column, metric, self.tolerances),
        )
        if now is None or before is None or (self.resized and metric in FOLLOWING_ROWS):
            return line
        seen = [one for later, _ in pair.earlier if self.sizes[later] and (one := value(later)) is not None]
        if tolerance is None and metric == "rows" and (raised := unheard_of_rows(now, before, seen)):
            return replace(line, raised=raised)
        # Back to where it has lately been, after a broken period or by the weekday's turn.
        if (
            tolerance is None
            and metric != "rows"
            and pair.against == pair.earlier[0][0]
            and _is_among(now, seen)
        ):
            return line
        both = ((value(later), value(earlier)) for later, earlier in self.earlier)
        changes = [later - earlier for later, earlier in both if later is not None and earlier is not None]
        rows = max(1, min(self.sizes[pair.period], self.sizes[pair.against]))
        least = least_change(metric, metrics[pair.period], metrics[pair.against], rows)
        return replace(line, raised=flag(metric, now, before, changes, least, tolerance))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """For the comparison's frame, the columns that moved most first."""
        for lines in sorted(self.columns, key=lambda lines: -lines[0].score):
            for line in lines:
                now, before, note = line.now, line.before, line.raised.note if line.raised else None
                change = 100 * (now - before) / abs(before) if now is not None and before else None
                yield (
                    self.pair.period,
                    self.pair.against,
                    line.column,
                    line.metric,
                    now,
                    before,
                    change,
                    bool(note),
                    note,
                )


def _turns_over(later: Mapping[str, float], earlier: Mapping[str, float]) -> bool:
    """Whether most rows have other values than in the period before, as with a date or a batch number."""
    return sum(share for name, share in later.items() if is_category(name) and name not in earlier) > 0.5


def _is_among(value: float, seen: Sequence[float]) -> bool:
    room = (max(seen, default=0) - min(seen, default=0)) / 10
    return sum(one <= value + room for one in seen) > 1 and sum(one >= value - room for one in seen) > 1
