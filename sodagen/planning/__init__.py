"""Reads metadata and a few cheap counts, and decides how to read the table."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from math import ceil
from statistics import median

import polars as pl

from sodagen.catalog.entry import Entry
from sodagen.checks.periods import BusinessDate, Calendar, Scope
from sodagen.errors import InputError
from sodagen.planning import dates, timeline
from sodagen.planning.kind import infer_kind
from sodagen.planning.plan import Choice, Kind, Plan
from sodagen.settings import Settings
from sodagen.sources.base import DTYPES, Source, readable
from sodagen.spellings import Spelling
from sodagen.sql import TEMPLATE_MARK, Raw, joined, sql
from sodagen.table import Column, Table, Type

GIVEN = "as you set it"
PILOT_ROWS = 1000
SAMPLE_CELLS = 15_000_000
WINDOW = {"day": 30, "week": 4, "month": 1}
FEWEST_PERIODS = {"day": 21, "week": 8, "month": 8}
HUGE = 100  # times the sample's row budget, in three months


def make_plan(source: Source, table: Table, entry: Entry, settings: Settings) -> Plan:
    return _Planner(source, table, entry, settings).plan()


class _Planner:
    def __init__(self, source: Source, table: Table, entry: Entry, settings: Settings) -> None:
        self.source, self.table, self.settings = source, table, settings
        self.partition, self.zone = entry.partition, settings.timezone.key
        self.choices: dict[str, Choice] = {}
        where = Raw(source.dialect.condition(settings.where, "where")) if settings.where else None
        self.whole = Scope(table, None, where)
        self.yesterday = datetime.now(settings.timezone).date() - timedelta(1)

    def plan(self) -> Plan:
        columns, left_out = self._columns()
        pilot = self._pilot(columns)
        spellings = dates.find_spellings(self.source, self.table, pilot, self.settings)
        calendar, days = self._calendar(pilot, spellings)
        scope = replace(self.whole, calendar=calendar)
        rows, unfinished = self._periods(scope, days) if calendar else ({}, ())
        kind = self._kind(scope, rows, pilot)
        if kind == "state":
            scope, unfinished = self.whole, ()
            rows = {}
            self.choices = {
                "date_column": Choice("none", "the checks have no period"),
                "kind": self.choices["kind"],
            }
        size = round(median([n for n in rows.values() if n] or [0])) if rows else self._count_whole()
        rows = self._history(scope, rows)
        budget = min(self.settings.sample_rows, SAMPLE_CELLS // len(columns))
        windows, expected = self._windows(scope, rows, budget)
        rate = self.settings.sample_rate or min(1, float(f"{budget / max(1, expected or size):.2g}"))
        reason = f"about {expected or size:,} rows to sample from, and a budget of {budget:,}"
        self.choices["sample_rate"] = Choice(f"{rate:g}", GIVEN if self.settings.sample_rate else reason)
        if left_out:
            reason = (
                "nested, binary, excluded or with a name that Soda cannot take; "
                "only their presence is checked"
            )
            self.choices["left_out"] = Choice(", ".join(left_out), reason)
        return Plan(
            scope,
            self.source.dialect,
            kind,
            self.zone,
            columns,
            spellings,
            tuple(rows),
            unfinished,
            windows,
            size,
            rate,
            self.choices,
        )

    def _columns(self) -> tuple[tuple[Column, ...], list[str]]:
        excluded = {self.table.column(name) for name in self.settings.exclude_columns}
        columns = tuple(
            column
            for column in self.table.columns
            if column.type is not Type.UNPARSED
            and column not in excluded
            and column.name.isprintable()
            and not TEMPLATE_MARK.search(column.name)
        )
        if not columns:
            raise InputError(
                f"{self.table} has no column of a type that can be checked. Flatten it in a view."
            )
        return columns, [column.name for column in self.table.columns if column not in columns]

    def _pilot(self, columns: tuple[Column, ...]) -> dict[str, pl.Series]:
        """The first rows. They show how columns are spelt, and are no sample."""
        values = joined(", ", (readable(column, self.zone) for column in columns))
        query = sql("SELECT {0} FROM {1} LIMIT {2}", values, self.whole.rows(), PILOT_ROWS)
        frame = self.source.frame(query, {column.name: DTYPES[column.type] for column in columns})
        if frame.is_empty():
            cause = (
                "No row meets the setting `where`. Correct it"
                if self.whole.where
                else "It is empty. Load some rows"
            )
            raise InputError(f"There is nothing to learn from in {self.table}. {cause} and try again.")
        return {series.name: series for series in frame}

    def _calendar(
        self, pilot: Mapping[str, pl.Series], spellings: Mapping[str, Spelling]
    ) -> tuple[Calendar | None, dict[date, int]]:
        settings = self.settings
        if settings.kind == "state" or (settings.date_column or "").lower() == "none":
            options = []
        elif settings.date_column:
            options = [(dates.given(settings.date_column, self.table, spellings, self.zone), GIVEN)]
        else:
            options = dates.candidates(self.table, self.partition, spellings, pilot, self.zone)
        business_date, days = self._first_usable(options)
        if not business_date and not settings.period_filter:
            if settings.grain or settings.as_of or settings.kind in ("events", "snapshots"):
                raise InputError(
                    f"{self.table} has no date to make periods of, up to that day. Give --date-column."
                )
            return None, {}
        grain, reason = timeline.grain_of(days) if days else ("day", "the default")
        self.choices["grain"] = Choice(settings.grain or grain, GIVEN if settings.grain else reason)
        week_start = timeline.week_start(days) if days else 1
        return Calendar(settings.grain or grain, business_date, week_start, self._own_filter()), days

    def _first_usable(
        self, options: list[tuple[BusinessDate, str]]
    ) -> tuple[BusinessDate | None, dict[date, int]]:
        """The best option that dates most rows. One with a single date is the last resort."""
        usable = []
        for option, reason in options[:4]:
            query = sql("SELECT {0}, COUNT(*) FROM {1} GROUP BY 1", option.day, self.whole.rows())
            counted = dict(
                self.source.rows(sql("SELECT CAST(d AS VARCHAR), n FROM ({0}) days (d, n)", query))
            )
            known = {
                date.fromisoformat(day): n
                for day, n in counted.items()
                if re.fullmatch(r"\d{4}-\d\d-\d\d", day or "")
            }
            days = timeline.without_strays(known, self.settings.as_of or self.yesterday)
            if not days and not self.settings.as_of:
                days = timeline.without_strays(known, date(2200, 1, 1))
            if days and (reason == GIVEN or sum(known.values()) >= 0.8 * sum(counted.values())):
                usable.append((option, reason, days))
                if len(days) > 1 or option.columns[0].name in self.partition:
                    usable = usable[-1:]
                    break
        if not usable:
            if self.settings.date_column and options:
                raise InputError(
                    f"{options[0][0]} holds no date up to {self.settings.as_of or 'today'}. Give another."
                )
            return None, {}
        option, reason, days = usable[0]
        self.choices["date_column"] = Choice(str(option), reason)
        return option, days

    def _own_filter(self) -> str | None:
        if not (text := self.settings.period_filter):
            return None
        if not re.search(r"(?<!')\{(start|end)\}", text):
            raise InputError(
                "The setting period_filter must use {start} or {end}, which are dates and take no quotes."
            )
        condition = self.source.dialect.condition(
            re.sub(r"\{(start|end)\}", r"sodagen_\1", text), "period_filter"
        )
        self.choices["period"] = Choice(text, GIVEN)
        return re.sub(r"sodagen_(start|end)", r"{\1}", condition)

    def _periods(self, scope: Scope, days: dict[date, int]) -> tuple[dict[date, int], tuple[date, ...]]:
        calendar = scope.calendar
        assert calendar
        if calendar.own_filter:
            newest = calendar.start_of(self.settings.as_of or max(days, default=self.yesterday))
            rows, period = replace(scope, start=newest).periods(range(timeline.HISTORY[calendar.grain]))
            counted = self.source.rows(sql("SELECT {0}, COUNT(*) FROM {1} GROUP BY 1", period, rows))
            if not counted:
                raise InputError(
                    f"No row meets period_filter in the periods up to {newest}. Check it, or give --as-of."
                )
            days = dict(sorted(counted))
        counts = timeline.by_period(days, calendar)
        complete = len(counts) - timeline.unfinished_count(counts, days, calendar)
        return dict(list(counts.items())[:complete]), tuple(counts)[complete:]

    def _kind(self, scope: Scope, rows: Mapping[date, int], pilot: Mapping[str, pl.Series]) -> Kind:
        kind: Kind
        if self.settings.kind:
            kind, reason = self.settings.kind, GIVEN
        elif not scope.calendar:
            kind, reason = "state", "it has no business date, so it is checked whole"
        else:
            dated_by = scope.calendar.business_date
            asked = self.settings.date_column or self.settings.grain or scope.calendar.own_filter
            periodic = bool(asked or (dated_by and dated_by.columns[0].name in self.partition))
            kind, reason = infer_kind(self.source, scope, rows, pilot, periodic)
        self.choices["kind"] = Choice(kind, reason)
        return kind

    def _count_whole(self) -> int:
        return int(self.source.rows(sql("SELECT COUNT(*) FROM {0}", self.whole.rows()))[0][0])

    def _history(self, scope: Scope, rows: dict[date, int]) -> dict[date, int]:
        if not scope.calendar:
            return {}
        grain = scope.calendar.grain
        periods = list(rows)[-timeline.HISTORY[grain] :]
        reason = "it ends with the latest complete period"
        while (
            len(periods) > FEWEST_PERIODS[grain]
            and sum(rows[p] for p in periods) > self.settings.max_scan_rows
        ):
            periods.pop(0)
            reason = "as many complete periods as --max-scan-rows allows; fewer periods give wider bands"
        scanned = sum(rows[period] for period in periods)
        self.choices["history"] = Choice(
            f"{periods[0]} to {periods[-1]}: {len(periods)} {grain}s, {scanned:,} rows", reason
        )
        return {period: rows[period] for period in periods}

    def _windows(
        self, scope: Scope, rows: Mapping[date, int], budget: int
    ) -> tuple[tuple[tuple[date, ...], ...], int]:
        """The three windows, and the rows expected in them."""
        if scope.calendar:
            unfit = set(map(scope.calendar.start_of, self.settings.exclude_dates))
            rows = {period: 0 if period in unfit else count for period, count in rows.items()}
            if not any(rows.values()):
                raise InputError("The excluded dates leave no history to learn from. Exclude fewer.")
        loaded = [period for period, count in rows.items() if count]
        if not scope.calendar or len(loaded) < 3:
            self.choices["windows"] = Choice(
                "three slices", "without three periods, rows are dealt out by hash"
            )
            return (), sum(rows.values())
        length = WINDOW[scope.calendar.grain]
        recent = [period for period in list(rows)[-3 * length :] if rows[period]]
        recent = recent if len(recent) >= 3 else loaded[-3:]
        cuts = [ceil(len(recent) * third / 3) for third in range(4)]
        windows = tuple(tuple(recent[cuts[third] : cuts[third + 1]]) for third in range(3))
        # The largest of three probes, since one may hit an outage.
        probe = max(sum(rows[period] for period in window) / len(window) for window in windows)
        huge = probe * len(recent) > HUGE * budget
        reason = "the latest three months, or as much as there is"
        if self.settings.windows == "days" or (huge and not self.settings.windows):
            windows = tuple(
                (next(p for p in reversed(window) if rows[p] >= median(rows[q] for q in window) / 2),)
                for window in windows
            )
            reason = "the table is huge, so three single periods stand for three months"
        spans = ", ".join(
            f"{window[0]} to {window[-1]}" if len(window) > 1 else str(window[0]) for window in windows
        )
        self.choices["windows"] = Choice(spans, GIVEN if self.settings.windows else reason)
        return windows, round(probe * sum(map(len, windows)))
