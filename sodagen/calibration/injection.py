"""Faults put into a copy of one sampled period, to tell which monitors add something to a suite."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache

import polars as pl
from duckdb import DuckDBPyConnection

from sodagen import tuning
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.history import in_batches
from sodagen.calibration.points import TRANSFORMS
from sodagen.checks.base import Metric
from sodagen.checks.check import FIELD_TYPE, Family, Proposal, Usual, threat_in
from sodagen.checks.measures import ROWS, History, Measure, Series
from sodagen.checks.relative import Relative
from sodagen.checks.traits import LARGER, STUCK
from sodagen.common.progress import side_by_side
from sodagen.profiling.profile import Profile
from sodagen.sources.duckdb import DuckDBDialect, connect, for_duckdb
from sodagen.sql.computed import Computed
from sodagen.sql.terms import Part, Raw, RowSet, Term, columns_in, numbered
from sodagen.table import Column

FAULT = "sodagen_fault"
AT_ONCE = 50  # aggregates, as the time to plan a query grows with their square
Change = Callable[[pl.Expr], pl.Expr]
# Each fault: the share of the rows that it touches, and what it makes of numbers and of text.
FAULTS: dict[str, tuple[float, Change | None, Change | None]] = {
    "none": (0, None, None),
    STUCK: (1, lambda number: number.drop_nulls().last(), lambda text: text.drop_nulls().last()),
    "a default": (0.125, lambda number: number * 0, lambda _: pl.lit("unknown")),
    "half of the values 0": (0.5, lambda number: number * 0, None),
    "a placeholder": (0.25, lambda number: number * 0 - 1, lambda _: pl.lit("N/A")),
    LARGER: (1, lambda number: number * 100, None),
    "100 times smaller, or upper case": (
        1,
        lambda number: number / 100,
        lambda text: text.str.to_uppercase(),
    ),
    "doubled or cut": (1, lambda number: number * 2, lambda text: text.str.head(text.str.len_chars() // 2)),
    "rounded or lower case": (1, lambda number: number.floor(), lambda text: text.str.to_lowercase()),
    "a sign or a space": (0.25, lambda number: -number, lambda text: text + " "),
    "noise or encoding": (0.125, lambda number: number + 0.12345, lambda text: text.str.replace(r"\w", "Ð")),
}
FEWEST_INJECTED = 20  # rows, so that a fault in an eighth of them touches a few


class _ByName(DuckDBDialect):
    """The sample holds computed columns like any others."""

    def computed(self, column: Computed) -> Part:
        return Column(column.name, column.type)


BY_NAME = _ByName()


class Injection:
    """All columns get each fault at once, which is sound, as only checks of one column are judged."""

    def __init__(self, profile: Profile, proposals: Sequence[Proposal]) -> None:
        self._plan, self.rows = profile.plan, profile.plan.rows_per_period
        spelt = Counter(column.name.casefold() for column in profile.columns)
        columns = {
            column.name: column.stored
            for column in profile.checked
            if (column.is_text or column.is_number)
            and column.values.dtype != pl.Date
            and spelt[column.name.casefold()] == 1
        }
        self._checks = {
            check.id
            for check in proposals
            if len(check.columns) == 1 and check.columns[0] in columns and check.metric.base.is_aggregate
            if check.family is not Family.COMPLETENESS and check.topic != FIELD_TYPE
        }
        measures = [one for check in proposals if check.id in self._checks for one in check.metric.measures()]
        self._history = _measured(profile, columns, list(dict.fromkeys(measures)))

    def is_optional(self, check: Proposal) -> bool:
        """Whether it must catch something that the checks before it miss."""
        is_minor = isinstance(check.expect, Usual) and not check.expect.sharp
        return check.id in self._checks and (
            is_minor or check.extra if check.optional is None else check.optional
        )

    def _values(self, metric: Metric) -> Series:
        return (metric.metric if isinstance(metric, Relative) else metric).series(self._history)

    def moving(self, check: Proposal) -> set[str]:
        """The faults that it might catch. A lesser monitor has none without periods of some size."""
        is_lesser = self.is_optional(check) and isinstance(check.expect, Usual) and not check.expect.sharp
        if check.id not in self._checks or (is_lesser and check.is_monitor and not self._plan.is_rich):
            return set()
        intact, *_ = values = self._values(check.metric)
        return {
            threat_in(check.columns[0], name)
            for name, value in zip(FAULTS, values, strict=True)
            if value != intact
        }

    def caught(self, candidate: Candidate) -> set[str]:
        return {threat_in(candidate.check.columns[0], name) for name in self.faults_caught(candidate)}

    def faults_caught(self, candidate: Candidate) -> list[str]:
        if candidate.check.id not in self._checks or not (limits := candidate.limits()):
            return []
        intact, *_ = values = self._values(candidate.check.metric)
        return [
            name
            for name, value in zip(FAULTS, values, strict=True)
            if value is not None and intact is not None and value != intact
            if limits.alarm(self._in_a_usual_period(candidate, value, intact))
        ]

    def _in_a_usual_period(self, candidate: Candidate, broken: float, intact: float) -> float:
        metric, expect = candidate.check.metric, candidate.check.expect
        if not isinstance(expect, Usual):
            return (broken - intact) * self.rows / self._history.rows[0]
        if metric.baseline and metric.baseline.pad is None:
            return broken - intact
        there, back = TRANSFORMS[expect.scale]
        return back(there(candidate.usual) + there(broken) - there(intact))


def _measured(profile: Profile, columns: dict[str, pl.Series], measures: list[Measure]) -> History:
    """With a period for each fault. The rows are the newest, at most as many as a period has."""
    most = min(tuning.INJECTED_ROWS, tuning.INJECTED_CELLS // max(1, len(columns)))
    size = min(most, max(FEWEST_INJECTED, profile.plan.rows_per_period), profile.rows)
    periods, rows = [date.min] * len(FAULTS), [size] * len(FAULTS)
    if not measures:
        return History(periods, rows, {})
    # By position, as Polars would take a name such as `^a$` for a pattern.
    intact = pl.DataFrame({str(n): values.tail(size) for n, values in enumerate(columns.values())})
    frame = pl.concat(
        _broken(intact, *fault).with_columns(pl.lit(n).alias(FAULT))
        for n, fault in enumerate(FAULTS.values())
    )
    frame.columns = [*columns, FAULT]
    terms = [measure for measure in dict.fromkeys((ROWS, *measures)) if isinstance(measure, Term)]

    def series_of(own: Sequence[Term]) -> dict[Measure, Series]:
        read = {column.name for term in own for column in columns_in(term)}
        query = RowSet(Raw("broken")).select(*numbered([Raw(FAULT), *own]), group_by=1)
        with engine.cursor() as cursor:
            cursor.execute("PRAGMA disable_optimizer")  # on so few rows, it costs more than it saves
            cursor.register("broken", for_duckdb(frame[[FAULT, *(name for name in columns if name in read)]]))
            _, *series = zip(*sorted(cursor.execute(BY_NAME.print(query)).fetchall()), strict=True)
        return {
            term: [one and float(one) for one in values] for term, values in zip(own, series, strict=True)
        }

    frame, engine = frame.rechunk(), _engine()
    batches = [(batch,) for batch in in_batches(terms, AT_ONCE)]
    found = side_by_side(series_of, batches, "Trying faults")
    return History(periods, rows, {term: series for batch in found for term, series in batch.items()})


@cache
def _engine() -> DuckDBPyConnection:
    """In memory and past the query log, as these rows may be personal and the source is not asked."""
    return connect(":memory:").execute("SET threads = 1")


def _broken(rows: pl.DataFrame, share: float, number: Change | None, text: Change | None) -> pl.DataFrame:
    touched = pl.int_range(pl.len()) % 8 < 8 * share
    for dtype, change in ((pl.Int64, number), (pl.Float64, number), (pl.String, text)):
        if change and dtype in rows.dtypes:
            old = pl.col(dtype)
            rows = rows.with_columns(
                pl.when(~touched).then(old).otherwise(change(old).cast(dtype, strict=False))
            )
    return rows
