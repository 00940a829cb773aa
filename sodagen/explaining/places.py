"""Where a fault gathers: in some values of a column, in a pair of columns, or in a span of time.

Each kind of evidence gives every value some sums, and a gain in log-likelihood for a set of values. The best
set counts only if its gain is far more than the best of so many sets would reach by chance.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import inf, log

import polars as pl

from sodagen.explaining.sample import AGO, NOW, TIME, Sample
from sodagen.profiling.stats import number

MOST_VALUES = 10  # in one place
BEYOND_CHANCE = 6  # as a logarithm: odds of 400 to 1, after allowing for all that was tried
LEAST_COVERED = 0.75  # of the bad rows
LEAST_SHIFT = 0.3  # as a logarithm: a level moves by less than a third without a fault
KEYS = ("column", "value")
Sums = Sequence[float]
Gain = Callable[[int, Sums], float]  # of a column's place, and the sums over some of its values


@dataclass(frozen=True)
class Place:
    column: int  # among the sample's, or TIME
    values: tuple[str | None, ...]
    gain: float
    within: "Place | None" = None  # the other of a pair

    def rows(self, sample: Sample) -> pl.Series:
        if self.column == TIME:
            cells = sample.cells.filter(column=TIME)["value"]
        else:  # a segment may be a column that is not searched for places, such as a date
            cells = sample.of(sample.columns[self.column]).cast(pl.String)
        here = cells.is_in(list(self.values), nulls_equal=True)
        return here & self.within.rows(sample) if self.within else here

    def meets(self, other: "Place") -> bool:
        return self.column == other.column and not set(self.values).isdisjoint(other.values)


def _best(
    groups: pl.DataFrame, fields: Sequence[str], gain: Gain, swing: Callable[[Sums], float] = lambda _: 1
) -> Place | None:
    """`groups` has each column and value, and its `strength`, which is NULL where it is no suspect.

    `swing` says how many times more than by chance a set's sums vary.
    """
    best, tried = None, log(max(2, len(groups)))
    for (column,), own in groups.sort(KEYS).group_by("column", maintain_order=True):
        for values, sums, choices in _sets(own, fields, column == TIME):
            # Of two sets that explain the same, the one of fewer values is the likelier cause.
            found, cost = gain(column, sums), (choices - 1) * log(len(own) + 1)
            if (
                found
                and found / swing(sums) - cost > tried + BEYOND_CHANCE
                and found - cost > (best.gain if best else 0)
            ):
                best = Place(column, values, found - cost)
    return best


def _sets(
    groups: pl.DataFrame, fields: Sequence[str], is_time: bool
) -> Iterator[tuple[tuple[str | None, ...], Sums, int]]:
    """The values, their sums, and how many choices it took to pick them."""
    if is_time:
        rows = groups.drop_nulls("value").sort(pl.col("value").cast(pl.Int64)).select("value", *fields).rows()
        runs = [rows[first:] for first in range(len(rows))]
    else:
        suspects = groups.drop_nulls("strength").sort("strength", descending=True, maintain_order=True)
        runs = [suspects.head(MOST_VALUES).select("value", *fields).rows()]
    for run in runs:
        totals = accumulate((row[1:] for row in run), lambda a, b: tuple(map(sum, zip(a, b, strict=True))))
        for count, sums in enumerate(totals, 1):
            yield tuple(row[0] for row in run[:count]), sums, 2 if is_time else count


def _cells(sample: Sample, own: Collection[str], **signals: pl.Series) -> pl.DataFrame:
    """With these values of each cell's row, where the first is not NULL. Less the check's own columns."""
    left_out = [n for n, column in enumerate(sample.columns) if column.name in own]
    cells = sample.cells.filter(~pl.col("column").is_in(left_out))
    cells = cells.with_columns(values.gather(cells["row"]).alias(name) for name, values in signals.items())
    return cells.drop_nulls(list(signals)[:1]) if signals else cells


def _likelihood(bad: float, rows: float) -> float:
    return sum(part * log(part / rows) for part in (bad, rows - bad) if part > 1e-9)


def of_bad_rows(sample: Sample, bad: pl.Series, own: Collection[str], as_pair: bool = True) -> Place | None:
    """`bad` is NULL for rows that could not be. What a value usually has of them is no part of the fault."""
    flag, (now, before) = pl.col("bad"), sample.split(bad)
    usual = number(before.mean())
    rows, excess = len(now) * (1 - usual), number(now.sum()) - len(now) * usual
    if excess < 2 or excess > 0.9 * rows:
        return None
    # A value with few earlier rows is taken to be like all others.
    rate = (flag.filter(~NOW).sum() + 5 * usual) / ((~NOW).sum() + 5)
    groups = (
        _cells(sample, own, bad=bad)
        .group_by(KEYS)
        .agg(rows=NOW.sum() * (1 - rate), excess=flag.filter(NOW).sum() - NOW.sum() * rate)
    )
    groups = groups.filter(pl.col("rows") > 0).with_columns(
        strength=pl.when(pl.col("excess") > 0).then(pl.col("excess") / (pl.col("rows") + 1))
    )

    def gain(_: int, sums: Sums) -> float:
        inside, there = min(sums[0], rows), min(sums[1], sums[0], excess)
        outside = rows - inside, excess - there
        if (
            there < LEAST_COVERED * excess
            or inside > 0.7 * rows
            or there / inside < 4 * outside[1] / outside[0]
        ):
            return 0
        return _likelihood(there, inside) + _likelihood(min(outside), outside[0]) - _likelihood(excess, rows)

    place = _best(groups, ("rows", "excess"), gain)
    if place and as_pair:
        there = pl.select(pl.when(place.rows(sample)).then(bad)).to_series()
        named = [sample.columns[place.column].name] if place.column != TIME else []
        if (second := of_bad_rows(sample, there, [*own, *named], False)) and second.column != place.column:
            return replace(place, within=second)
    return place


def _together(ratio: pl.Expr, weight: pl.Expr, calm: float) -> pl.Expr:
    """What most rows of a column's values have done: nothing, if a good part of them have done nothing."""
    order = ratio.arg_sort()
    passed = weight.gather(order).cum_sum() / weight.sum()
    low, high = (ratio.gather(order).filter(passed >= share).first() for share in (0.15, 0.85))
    return pl.lit(calm).clip(low, high).over("column")


def _is_regular(sample: Sample) -> pl.Expr:
    return (~NOW).sum() >= max(2, 0.6 * sample.rows.filter(~NOW)["ago"].n_unique())


def in_factors(sample: Sample, values: pl.Series) -> pl.Series:
    """A logarithm that also takes zero and negative numbers."""
    sizes = sample.split(values)[1].abs()
    pad = number(sizes.filter(sizes > 0).quantile(0.02)) / 4 or 1
    return values.sign() * (values.abs() / pad).log1p()


def others_follow(sample: Sample, values: pl.Series, rows: pl.Series) -> bool:
    """Whether the rest have moved at least half as far as these rows, so that the fault is in all."""
    signal = in_factors(sample, values)

    def shift(among: pl.Series) -> float:
        now, before = sample.split(signal.set(~among, None))
        usual = before if len(before) else sample.split(signal)[1]
        return number(now.median()) - number(usual.median()) if len(now) else 0

    others = shift(~rows)
    return abs(others) > LEAST_SHIFT and others / (shift(rows) or inf) > 0.5


def of_level(sample: Sample, values: pl.Series, own: Collection[str]) -> Place | None:
    """Against each value's own earlier periods, less what all do together, in factors."""
    signal, n, shift = pl.col("signal"), pl.col("n"), pl.col("shift")
    cells = _cells(sample, own, signal=in_factors(sample, values))
    periods = cells.group_by(*KEYS, "ago").agg(signal.mean(), n=pl.len(), scatter=signal.var(0))
    earlier = signal.filter(~NOW)
    groups = periods.group_by(KEYS).agg(
        n=n.filter(NOW).first().cast(pl.Float64),
        shift=signal.filter(NOW).first() - earlier.median(),
        scatter=pl.col("scatter").filter(NOW).first(),
        step=1.5 * (earlier - earlier.median()).abs().median() + 0.05,
        usual_scatter=pl.col("scatter").filter(~NOW).mean(),
        regular=_is_regular(sample),
    )
    groups = groups.drop_nulls("shift").with_columns(shift - _together(shift, n, 0))
    is_far = pl.col("regular") & (shift.abs() > pl.max_horizontal(LEAST_SHIFT, 4 * pl.col("step")))
    largest = shift.filter(is_far).sort_by((n * shift**2).filter(is_far)).last().over("column")
    groups = groups.with_columns(
        moved=n * shift,
        squares=n * (shift**2 + pl.col("scatter")),
        between=n * shift**2,
        usual=n * (pl.col("usual_scatter") + pl.col("step") ** 2),
        steps=n * pl.col("step"),
        strength=pl.when(is_far & (shift / largest > 0.6)).then(n * shift**2),
    )
    by_column = groups.group_by("column").agg(pl.col("n", "squares", "usual").sum())
    whole = {row[0]: row[1:] for row in by_column.rows()}
    # One scale for all columns, or one that sorts the rows well would win by that alone.
    scale = max(0.01, min((squares / rows for rows, squares, _ in whole.values()), default=1) / 20)

    def gain(column: int, sums: Sums) -> float:
        (rows, moved, squares, between, steps), (all_rows, all_squares, usual) = sums, whole[column]
        if rows > 0.7 * all_rows or abs(moved) < max(LEAST_SHIFT * rows, 4 * steps):
            return 0
        # Bad rows that lie everywhere scatter the others too, and would now and then move a small value.
        if between < LEAST_COVERED * (all_squares - 1.5 * usual):
            return 0
        elsewhere = max(0.005, (all_squares - squares) / (all_rows - rows))
        is_sure = moved**2 / rows / elsewhere / 2 > log(len(groups)) + BEYOND_CHANCE
        return moved**2 / rows / scale if is_sure else 0

    return _best(groups, ("n", "moved", "squares", "between", "steps"), gain)


def of_volume(sample: Sample, like: Collection[int]) -> Place | None:
    """Values with far fewer or far more rows than in the periods `like` this one."""
    n, expected, now = pl.col("n"), pl.col("expected"), pl.col("now")
    totals = sample.rows.filter(pl.col("weight") > 0).group_by("ago").agg(total=pl.len().cast(pl.Float64))
    cells = _cells(sample, ()).filter(pl.col("weight") > 0).group_by(*KEYS, "ago").agg(n=pl.len())
    regular = cells.group_by(KEYS).agg(regular=_is_regular(sample)).filter("regular")
    periods = regular.join(totals, how="cross").join(cells, on=[*KEYS, "ago"], how="left", nulls_equal=True)
    usual = pl.col("total") * (n / pl.col("total")).filter(~NOW).median()
    groups = (
        periods.with_columns(n.fill_null(0))
        .group_by(KEYS)
        .agg(
            now=n.filter(NOW).sum().cast(pl.Float64),
            expected=n.filter(AGO.is_in(list(like))).median(),
            even=pl.col("total").filter(NOW).sum() * (n / pl.col("total")).filter(~NOW).mean(),
            # Rows come in clusters, such as an order's lines, so counts swing more than by chance.
            swing=((n - usual) ** 2 / (usual + 1)).filter(~NOW).mean().clip(1),
        )
    )
    groups = groups.filter(expected > 0).with_columns(expected * _together(now / expected, expected, 1))
    even = pl.col("even")  # its rows, if all values had changed alike
    is_fewer = sample.is_now.sum() <= number(totals.filter(AGO.is_in(list(like)))["total"].median()) * 1.02
    is_far = (now < 0.4 * expected) if is_fewer else (now > 1.7 * expected)
    groups = groups.with_columns(
        swings=pl.col("swing") * even,
        strength=pl.when(is_far).then((now - expected).abs() / pl.col("swing")),
    )

    def gain(_: int, sums: Sums) -> float:
        rows, usually, evenly = sums[:3]
        if not evenly or not (
            rows < min(0.4 * usually, evenly) if is_fewer else rows > max(1.7 * usually, evenly)
        ):
            return 0
        return (rows * log(rows / evenly) if rows else 0) - rows + evenly

    return _best(groups, ("now", "expected", "even", "swings"), gain, lambda sums: sums[3] / sums[2])
