"""Replays periods as they were, and again with a fault in each."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from random import Random
from typing import Protocol, TypeAlias

import polars as pl

from sodagen.backtesting.copy import Copy
from sodagen.backtesting.faults import LOAD_FAULTS, VALUE_FAULTS, Load
from sodagen.common.progress import steps
from sodagen.profiling.profile import Breakdown

Alarms: TypeAlias = Callable[[date], Mapping[str, str]]
FEWEST_ROWS = 20
FEWEST_TRIES, MOST_TRIES = 4, 30  # of each kind of fault


class Validator(Protocol):
    def __call__(self, rows: pl.DataFrame, period: date, column: str | None = None) -> dict[str, str]:
        """The checks that did not pass, with their outcomes. It may skip those that do not read `column`."""


@dataclass(frozen=True)
class Try:
    kind: str
    column: str | None
    caught: bool


def inject_faults(
    copy: Copy, periods: Sequence[date], judge: Validator, intact: Alarms, seed: int, found: Breakdown
) -> list[Try]:
    """A fault is caught if a check alarms that did not on the intact period."""
    rng = Random(seed)
    loaded = [period for period in periods if len(copy.within(period)) >= FEWEST_ROWS] or periods
    tries = []
    for kind, column, period, rows in steps(
        list(_broken_loads(copy, loaded, rng, found)), "Injecting faults"
    ):
        alarms = judge(copy.up_to(period, rows), period, column)
        tries.append(Try(kind, column, has_worse(alarms, intact(period))))
    return tries


def has_worse(alarms: Mapping[str, str], intact: Mapping[str, str]) -> bool:
    return any(
        outcome in ("warn", "fail") and intact.get(name) not in (outcome, "fail")
        for name, outcome in alarms.items()
    )


def places_for_faults(copy: Copy, found: Breakdown) -> tuple[list[str], list[str]]:
    """The main segments and amounts. Faults go into stored columns, not into fields."""
    segments = [one.names[0] for one in found.main if one.names[0] in copy.rows.columns]
    return segments, [one.name for one in found.amounts if one.column == one.column.stored]


def _broken_loads(
    copy: Copy, periods: Sequence[date], rng: Random, found: Breakdown
) -> Iterator[tuple[str, str | None, date, pl.DataFrame]]:
    segments, amounts = places_for_faults(copy, found)

    def draw() -> tuple[date, Load]:
        period = rng.choice(periods)
        rows = copy.within(period)
        return period, Load(
            rows, copy.redated(period), rows[copy.plan.date_columns[0].name], rng, segments, amounts
        )

    for kind, breaks in LOAD_FAULTS.items():
        for period, load in (draw() for _ in range(FEWEST_TRIES)):
            if not (rows := breaks(load)).equals(load.rows):
                yield kind, None, period, rows
    names = [
        column.name
        for column in copy.plan.columns
        if column == column.stored and column not in copy.plan.date_columns
    ]
    wanted, tried = min(MOST_TRIES, max(FEWEST_TRIES, len(names) // 4)), Counter[str]()
    for kind, fault in VALUE_FAULTS.items():
        suited = [name for name in rng.sample(names, len(names)) if fault.suits(copy.rows[name])]
        made = 0
        # The least tried first, so that every column has its turn.
        for name in sorted(suited, key=tried.__getitem__) * FEWEST_TRIES:
            period, load = draw()
            if made < wanted and (broken := fault.applied(load, name)) is not None:
                made, tried[name] = made + 1, tried[name] + 1
                yield kind, name, period, broken
