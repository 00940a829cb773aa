"""Reads many measures, each for its own periods, in as few passes over the table as it can."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import Any, TypeAlias

import polars as pl

from sodagen.calibration.history import grouped_query, in_batches
from sodagen.calibration.member_history import PAST_THE_CAP, as_members, by_member
from sodagen.checks.measures import ROWS, History, Measure, PerMember, Recurring
from sodagen.checks.periods import Calendar, Scope
from sodagen.sources.base import Source
from sodagen.sql.terms import (
    Additive,
    Raw,
    RowSet,
    Sql,
    Term,
    TopCount,
    any_of,
    columns_in,
    native,
    numbered,
    union_all,
)

Needs: TypeAlias = Mapping[Measure, Collection[date]]
EMPTY_PERIOD = date(2099, 1, 1)
LONG_SEARCH = 5000  # pages, or some 250,000 rows


class Tally:
    def __init__(self, source: Source, scope: Scope, calendar: Calendar) -> None:
        self.source, self.scope, self.calendar, self.grain = source, scope, calendar, calendar.grain
        self._found: dict[Measure, dict[date, Any]] = defaultdict(dict)
        self._counted: set[date] = set()

    @cached_property
    def searches_whole_table(self) -> bool:
        """Whether even an empty period takes long to find."""
        empty = self.calendar.rows_in(self.grain.starts_in([EMPTY_PERIOD])[0], [0])
        return (self.source.cost(RowSet(self.scope.table).where(empty).select(ROWS)) or 0) > LONG_SEARCH

    def read(self, needs: Needs, periods: Sequence[date], at_least: Mapping[date, int]) -> History:
        """A measure is left out if it is of a kind that is not read here, or has too many members.

        The rows of the periods `at_least` may be counted only up to that number.
        """
        self._found.clear()
        self._counted.clear()
        aggregates: dict[Term, set[date]] = {
            one: set(own) for one, own in needs.items() if isinstance(one, Sql)
        }
        aggregates.setdefault(ROWS, set()).update(at_least if self.searches_whole_table else ())
        members = self._members(needs, aggregates, periods)
        others = [one for one in aggregates if one not in self._found and one != ROWS]
        for batch in in_batches(others, self.source.dialect.batch - 1):
            wanted = set[date]().union(*(aggregates[one] for one in batch))
            self._aggregate(batch, wanted | aggregates[ROWS] - self._counted)
        self._aggregate([], aggregates[ROWS] - self._counted)
        self._count({period: rows for period, rows in at_least.items() if period not in self._counted})
        self._recurring({one: own for one, own in needs.items() if isinstance(one, Recurring)})
        measured: dict[Measure, list[float | None]] = {
            one: [
                None if (value := self._found[one].get(period)) is None else float(value)
                for period in periods
            ]
            for one in (ROWS, *needs)
            if isinstance(one, Sql | Recurring)
        }
        return History(periods, [int(rows or 0) for rows in measured[ROWS]], measured, members=members)

    def _rows(self, periods: Collection[date]) -> RowSet:
        shifted = groupby(enumerate(sorted(periods)), lambda pair: self.grain.shift(pair[1], -pair[0]))
        runs = [[period for _, period in run] for _, run in shifted]
        within = any_of(self.calendar.rows_in(run[-1], range(len(run))) for run in runs)
        return RowSet(self.scope.table).where(within, self.scope.where)

    def _members(
        self, needs: Needs, aggregates: Mapping[Term, set[date]], periods: Sequence[date]
    ) -> dict[PerMember, pl.DataFrame]:
        """The first segment's pass also gives the totals that make it read no further column."""
        measures, found = (
            [one for one in needs if isinstance(one, PerMember)],
            dict[PerMember, pl.DataFrame](),
        )
        for segment, _ in Counter(one.segment for one in measures).most_common():
            own = [one for one in measures if one.segment == segment]
            read = set(columns_in(tuple(own)))
            totals = [
                one
                for one in aggregates
                if isinstance(one, Additive) and not isinstance(one, TopCount) and one not in self._found
                if self.searches_whole_table or read.issuperset(one.columns)
            ][: self.source.dialect.batch]
            wanted = set[date]().union(*(needs[one] for one in own), *(aggregates[one] for one in totals))
            frame = by_member(
                self.source, self._rows(wanted), self.calendar.period, self.grain.dtype, own, totals
            )
            names = frame.columns[2 + 2 * len(own) :]
            sums = (pl.when(pl.col(name).count() > 0).then(pl.sum(name)) for name in names)
            self._keep(totals, frame.group_by("period").agg(sums).rows(), wanted)
            values = frame.drop("member", "period", *names)
            if PAST_THE_CAP not in frame["member"] and all(one.is_finite().all() for one in values):
                found |= as_members(frame, own, periods)
        return found

    def _keep(
        self, measures: Sequence[Term], rows: Sequence[Sequence[Any]], wanted: Collection[date]
    ) -> None:
        for place, measure in enumerate(measures, 1):
            self._found[measure] |= {self.grain.start_of(row[0]): row[place] for row in rows}
        self._counted.update(wanted if ROWS in measures else ())

    def _aggregate(self, aggregates: Sequence[Term], wanted: Collection[date]) -> None:
        if wanted:
            query = self._rows(wanted).select(
                *numbered([self.calendar.period, ROWS, *aggregates]), group_by=1
            )
            self._keep([ROWS, *aggregates], self.source.rows(query), wanted)

    def _count(self, at_least: Mapping[date, int]) -> None:
        """With an index, the first rows of each period are enough."""
        if not at_least or not (counting := self.source.cost(self._rows(at_least).select(ROWS))):
            return self._aggregate([], at_least)
        assert self.calendar.business_date
        # Without an order, the planner hopes to come upon them early in the table.
        first = "SELECT {0}, COUNT(*) FROM ({1} ORDER BY {2} LIMIT {3}) AS first_rows"
        order = self.calendar.business_date.columns[0].stored
        query = union_all(
            native(first, day, self._rows([day]).select(1), order, n) for day, n in at_least.items()
        )
        if (self.source.cost(query) or 0) > counting:
            return self._aggregate([], at_least)
        return self._keep([ROWS], self.source.rows(query), ())

    def _recurring(self, needs: Mapping[Recurring, Collection[date]]) -> None:
        measures, period = list(needs), self.calendar.period
        queries = [
            grouped_query(self._rows(needs[one]), period, self.grain, n, one) for n, one in enumerate(needs)
        ]
        if len(measures) > 1 and self.searches_whole_table:
            rows = self._rows(set[date]().union(*needs.values()))
            recent = rows.select(*numbered([*(one.value for one in measures), period]))
            names = [Raw(f"sodagen_{n}") for n in range(len(measures) + 1)]
            own = (
                grouped_query(
                    RowSet(Raw("sodagen_recent")), names[-1], self.grain, n, Recurring(name, one.lookback)
                )
                for n, (name, one) in enumerate(zip(names, measures, strict=False))
            )
            queries = [native("WITH sodagen_recent AS ({0}) {1}", recent, union_all(own))]
        for query in queries:
            for index, day, value in self.source.rows(query):
                self._found[measures[index]][self.grain.start_of(day)] = value
