"""Faults that begin in one period and go on, and whether the checks go on alarming."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from random import Random

import polars as pl

from sodagen.backtesting.copy import Copy
from sodagen.backtesting.injecting import Alarms, Validator, has_worse, places_for_faults
from sodagen.common.progress import steps
from sodagen.profiling.profile import Breakdown

# Periods after a fault's first. Each takes a run of all checks, so the later ones are spread out.
JUDGED = (0, 1, 2, 4, 7, 10, 14, 20, 27, 41, 55, 83)
DRIFT = 0.02  # in a period


@dataclass(frozen=True)
class Table:
    rows: pl.DataFrame
    age: pl.Series  # of the fault, in each row's period; negative before it
    draw: pl.Series  # for each row, a number from 0 to 1
    member: pl.Series | None  # whether it is of one large value of a segment
    amount: str | None

    def without(self, lost: pl.Series | None) -> tuple[pl.DataFrame, pl.Series] | None:
        """With the rows that are kept."""
        return None if lost is None else (self.rows, ~(lost & (self.age >= 0)))

    def scaled(
        self, factor: pl.Series | float, among: pl.Series | bool | None
    ) -> tuple[pl.DataFrame, pl.Series] | None:
        if not self.amount or among is None:
            return None
        old = self.rows[self.amount]
        new = (old.cast(pl.Float64, strict=False) * factor).cast(old.dtype, strict=False)
        return self.rows.with_columns(new.zip_with((self.age >= 0) & among, old)), self.age.is_not_null()


LASTING_FAULTS: dict[str, Callable[[Table], tuple[pl.DataFrame, pl.Series] | None]] = {
    "a third of the rows lost": lambda table: table.without(table.draw < 1 / 3),
    "one segment value lost": lambda table: table.without(table.member),
    "its amount halved": lambda table: table.scaled(0.5, table.member),
    "all amounts × 100": lambda table: table.scaled(100, True),
    "rows dwindle by 2% a period": lambda table: table.without(table.draw > (1 - DRIFT) ** (table.age + 1)),
    "amounts rise by 2% a period": lambda table: table.scaled((1 + DRIFT) ** (table.age + 1), True),
}


@dataclass(frozen=True)
class Lasted:
    kind: str
    alarms: dict[int, bool]  # for each judged period, by its distance from the fault's first

    @property
    def first(self) -> int | None:
        """The periods until the first alarm."""
        return next((age for age, alarms in self.alarms.items() if alarms), None)

    @property
    def later(self) -> list[bool]:
        return [alarms for age, alarms in self.alarms.items() if self.first is not None and age > self.first]


def with_lasting_faults(
    copy: Copy, start: date, rng: Random, segment: str | None, amount: str | None
) -> Iterator[tuple[str, Copy]]:
    grain = copy.plan.grain
    assert grain
    ages = {period: grain.between(start, period) for period in copy.period.unique()}
    age = copy.period.replace_strict(ages, return_dtype=pl.Int64)
    member = None
    if segment and len(values := copy.rows[segment].filter(age < 0).drop_nulls()):
        counts = values.alias("value").value_counts().sort("count", "value", descending=True)
        member = copy.rows[segment].eq_missing(rng.choice(counts["value"].head(3).to_list()))
    draw = pl.int_range(len(age), eager=True).shuffle(rng.randrange(2**32)) / len(age)
    for kind, fault in LASTING_FAULTS.items():
        if broken := fault(Table(copy.rows, age, draw, member, amount)):
            rows, kept = broken
            yield kind, replace(copy, rows=rows.filter(kept), period=copy.period.filter(kept))


def follow_faults(
    copy: Copy, periods: Sequence[date], judge: Validator, intact: Alarms, seed: int, found: Breakdown
) -> list[Lasted]:
    """Each begins in the first of these periods that has rows."""
    grain = copy.plan.grain
    assert grain
    loaded = [period for period in periods if len(copy.within(period))]
    if not loaded:
        return []
    by_age = {grain.between(loaded[0], period): period for period in loaded}
    ages = sorted({next((age for age in by_age if age >= wanted), max(by_age)) for wanted in JUDGED})
    segments, amounts = places_for_faults(copy, found)
    faults = list(
        with_lasting_faults(
            copy, loaded[0], Random(seed), next(iter(segments), None), next(iter(amounts), None)
        )
    )
    return [
        Lasted(
            kind,
            {
                age: has_worse(judge(broken.up_to(by_age[age]), by_age[age]), intact(by_age[age]))
                for age in ages
            },
        )
        for kind, broken in steps(faults, "Following lasting faults")
    ]
