"""The first look at a table: a few rows, and rows per day, from its newest partitions alone."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

import polars as pl

from sodagen import tuning
from sodagen.checks.date_formats import Spelling
from sodagen.checks.grains import GRAINS, Grain
from sodagen.checks.measures import ROWS
from sodagen.checks.periods import BusinessDate, Calendar, Scope, as_text
from sodagen.errors import InputError
from sodagen.profiling.planning import dates, timeline
from sodagen.settings.model import Settings
from sodagen.sources.base import DTYPES, Source, for_profile
from sodagen.sql.terms import Raw, RowSet, call, numbered, sql
from sodagen.table import Column

PILOT_ROWS = 1000
FAR_FUTURE = date(2100, 1, 1)
ROUNDS = 4
MOST_DATES = 20_000  # that are fetched to settle a spelling


class Survey:
    def __init__(self, source: Source, whole: Scope, settings: Settings) -> None:
        self.source, self.whole, self.settings = source, whole, settings
        self.now = datetime.now(settings.timezone).replace(tzinfo=None)
        # Of a stream, today's whole windows count too.
        self.yesterday = self.now.date() - timedelta(not whole.table.is_stream)
        self._seen: dict[str, pl.Series] = {}
        self.partitions = source.partitions(whole.table)
        self.partition_date, self.partition_days = self._partition_days()

    def _partition_days(self) -> tuple[BusinessDate | None, list[date]]:
        table, values = self.whole.table, {name: v for name, v in self.partitions.items() if len(v)}
        spellings = dates.find_spellings(table, values, self.settings)
        for found, _ in dates.candidates(
            table, table.partition, spellings, values, self.settings.timezone.key
        ):
            if all(column.name in values for column in found.columns):
                days = self._complete(dict.fromkeys(found.days_in(values).drop_nulls(), 1))
                return (found, list(days)) if days else (None, [])
        return None, []

    def _complete(self, days: Mapping[date, int]) -> dict[date, int]:
        """Up to yesterday; but a table that lies wholly in the future is taken as it is."""
        found = timeline.without_outliers(days, self.settings.as_of or self.yesterday)
        return found if found or self.settings.as_of else timeline.without_outliers(days, FAR_FUTURE)

    def _rows_between(self, first: date, end: date) -> RowSet:
        assert self.partition_date
        return self.whole.rows().where(self.partition_date.between(first, end))

    def _recent_rows(self, days: int) -> RowSet:
        if not self.partition_days:
            return self.whole.rows()
        # A partition may reach a year past the day that stands for it.
        return self._rows_between(self.partition_days[-1] - timedelta(days), self._end)

    @property
    def _end(self) -> date:
        last = self.settings.as_of or self.yesterday
        return last + timedelta(1) if self.partition_days[-1] <= last else FAR_FUTURE

    def pilot(self, columns: Sequence[Column]) -> dict[str, pl.Series]:
        """The first rows. They show how columns are spelt, and are no sample."""
        values = [for_profile(column, self.settings.timezone.key) for column in columns]
        for days in (0, tuning.DAYS.survey_days, 100 * 365) if self.partition_days else (0,):
            schema = {column.name: DTYPES[column.type] for column in columns}
            if len(frame := self.source.first_rows(self._recent_rows(days), values, PILOT_ROWS, schema)):
                # Under one name, as Polars would take one such as `^a$` for a pattern.
                return {series.name: series.alias("values") for series in frame}
        cause = (
            "No row meets the setting `where`. Correct it"
            if self.whole.where
            else "It is empty. Load some rows"
        )
        raise InputError(f"There is nothing to learn from in {self.whole.table}. {cause} and try again.")

    def spellings(self, pilot: Mapping[str, pl.Series]) -> dict[str, Spelling]:
        table = self.whole.table
        values = {**pilot, **{n: v for n, v in self.partitions.items() if len(v) and n in pilot}}
        for column in dates.unclear_columns(table, values, self.settings):
            values[column.name] = self.values_throughout(column, values[column.name])
        found = dates.find_spellings(table, values, self.settings)
        return {
            name: one for name, one in found.items() if self.source.dialect.can_state(one.date_of(Raw("x")))
        }

    def values_throughout(self, column: Column, first: pl.Series) -> pl.Series:
        """As text: a value for each date, about as often as its rows. The `first` may all be of one day."""
        if len(known := self.partitions.get(column.name, first[:0])):
            return known.cast(pl.String)
        if column.name not in self._seen:
            # Without their times, there are few enough.
            days = first.drop_nulls().cast(pl.String).str.replace(r"^(\d{8})\d*$|.\d\d?:.*", "$1")
            text, widths = as_text(column), days.str.len_chars().sort()
            head = sql("SUBSTRING({0}, 1, {1})", text, max(8, widths[len(widths) // 2] if len(widths) else 0))
            recent = self._recent_rows(tuning.DAYS.survey_days)
            query = recent.select(
                *numbered([head, sql("MIN({0})", text), ROWS]), group_by=1, limit=MOST_DATES
            )
            _, texts, rows = self.source.frame(
                query, {"head": pl.String(), "text": pl.String(), "rows": pl.Int64()}
            )
            repeats = (rows * min(1, 2 * MOST_DATES / max(1, rows.sum()))).round().cast(pl.Int64)
            self._seen[column.name] = texts.gather([n for n, own in enumerate(repeats) for _ in range(own)])
        return self._seen[column.name]

    def rows_per_day(self, business_date: BusinessDate) -> tuple[dict[date, int], float]:
        """The complete days that are no outliers, and the share of the counted rows that have a date."""
        if replace(business_date, clock=None) != self.partition_date:
            counted, total = self._count(business_date, self.whole.rows())
            return self._complete(counted), sum(counted.values()) / max(1, total)
        counted, end = {}, self._end
        first = self.partition_days[-1] - timedelta(GRAINS[self.settings.grain or "day"].spans.survey_days)
        for _ in range(ROUNDS):
            counted |= self._count(business_date, self._rows_between(first, end))[0]
            days, older = self._complete(counted), [day for day in self.partition_days if day < first]
            if len(days) < 3 and older:
                needed = older[-1] - timedelta(tuning.DAYS.survey_days)
            else:
                grain = GRAINS[self.settings.grain or (timeline.grain_of(days)[0] if days else "day")]
                needed = max(days, default=first) - timedelta(grain.spans.survey_days - 5)
            if needed >= first:
                break
            first, end = needed, first
        return days, 1

    def older_partitions(self, business_date: BusinessDate, first: date, end: date) -> dict[date, int]:
        """Rows per day in those that `rows_per_day` has left unread."""
        is_pruned = replace(business_date, clock=None) == self.partition_date
        if not is_pruned or not any(first <= day < end for day in self.partition_days):
            return {}
        return self._count(business_date, self._rows_between(first, end))[0]

    def _count(self, business_date: BusinessDate, rows: RowSet) -> tuple[dict[date, int], int]:
        counts = RowSet.of(rows.select(*numbered([business_date.day, ROWS]), group_by=1), "days")
        # As text, since drivers balk at years such as 10000 and at `infinity`.
        found = self.source.rows(counts.select(call("text", Raw("sodagen_0")), Raw("sodagen_1")))
        dated = {
            date.fromisoformat(day): n for day, n in found if re.fullmatch(r"[1-9]\d{3}-\d\d-\d\d", day or "")
        }
        return dated, sum(n for _, n in found)

    def rows_by_time(self, dated_by: BusinessDate, days: Mapping[date, int], grain: Grain) -> dict[date, int]:
        """In the latest of these days."""
        first, end = max(min(days), max(days) - timedelta(grain.spans.survey_days)), max(days) + timedelta(1)
        scope = replace(self.whole, calendar=Calendar(grain, dated_by), start=grain.shift(end, -1))
        rows, start = scope.periods(range(grain.between(first, end)))
        counted = self.source.rows(rows.select(*numbered([start, ROWS]), group_by=1))
        return {grain.start_of(start): count for start, count in sorted(counted)}

    def rows_per_period(self, scope: Scope, newest: date) -> dict[date, int]:
        """Under a period filter of the user's own."""
        assert scope.calendar
        rows, period = replace(scope, start=newest).periods(range(scope.calendar.grain.spans.history))
        if not (counted := self.source.rows(rows.select(period, ROWS, group_by=1))):
            raise InputError(
                f"No row meets period_filter in the periods up to {newest}. Check it, or give --as-of."
            )
        return {scope.calendar.grain.start_of(start): count for start, count in sorted(counted)}

    def all_rows(self) -> int:
        return int(self.source.rows(self.whole.rows().select(ROWS))[0][0])
