"""A table's periods: the business date, the grain, and which of them are complete."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from sodagen.checks.date_formats import Spelling
from sodagen.checks.grains import GRAINS, WINDOWS, Grain, Week
from sodagen.checks.periods import BusinessDate, Calendar, Scope
from sodagen.checks.whole_table import Undated
from sodagen.errors import InputError
from sodagen.profiling.planning import dates, timeline
from sodagen.profiling.planning.clock import find_clock, given_clock
from sodagen.profiling.planning.plan import GIVEN, Choice
from sodagen.profiling.planning.survey import Survey
from sodagen.sql.computed import UnixTime
from sodagen.sql.parsing import with_parsable_placeholders
from sodagen.sql.terms import sql

ENDS = ("start", "end")
LEAST_DATED = 0.8  # of the rows, for a column to be the business date


class CalendarFinder:
    """It adds its reasons to `choices`."""

    def __init__(self, survey: Survey, partition: Sequence[str], choices: dict[str, Choice]) -> None:
        self.survey, self.partition, self.choices = survey, partition, choices
        self.table, self.settings = survey.whole.table, survey.settings
        self.zone = survey.settings.timezone.key
        self._has_days = False  # in any column, however few rows that dates

    def calendar(
        self, pilot: Mapping[str, pl.Series], spellings: Mapping[str, Spelling]
    ) -> tuple[Calendar | None, dict[date, int]]:
        settings = self.settings
        if settings.kind == "state" or (settings.date_column or "").lower() == "none":
            options = []
        elif settings.date_column:
            given, time = dates.given(settings.date_column, self.table, spellings, self.zone)
            options = [(replace(given, clock=time and given_clock(given, time, pilot)), GIVEN)]
        else:
            options = dates.candidates(self.table, self.partition, spellings, pilot, self.zone)
        business_date, days = self._first_usable(options)
        if not business_date and not settings.period_filter:
            if (
                settings.grain
                or (settings.as_of and options and not self._has_days)
                or settings.kind in ("events", "snapshots")
            ):
                raise InputError(
                    f"{self.table} has no date to make periods of, up to that day. Give --date-column."
                )
            return None, {}
        grain, reason = timeline.grain_of(days) if days else ("day", "the default")
        if self.table.is_stream and business_date and not settings.grain:
            minutes = self.survey.rows_by_time(business_date, days, WINDOWS[0])
            grain, reason = timeline.window_for(minutes), "by how long a time the messages span"
        self.choices["grain"] = Choice(settings.grain or grain, GIVEN if settings.grain else reason)
        chosen = GRAINS[settings.grain or grain]
        chosen = Week(timeline.week_start(days)) if chosen == Week() and days else chosen
        business_date = business_date and self._with_clock(business_date, pilot, chosen)
        return Calendar(chosen, business_date, self._own_filter()), days

    def _with_clock(
        self, dated_by: BusinessDate, pilot: Mapping[str, pl.Series], grain: Grain
    ) -> BusinessDate:
        clock = find_clock(dated_by, self.table, pilot, grain.is_timed or self.settings.freshness)
        if not (dated_by := replace(dated_by, clock=clock)).moment and grain.is_timed:
            raise InputError(
                f"{dated_by} has no time of day. For {grain}s, give --date-column another, or date,time."
            )
        if isinstance(first := dated_by.columns[0], UnixTime):
            unit = {1: "", 10**3: "milli", 10**6: "micro"}.get(first.per_second, "nano")
            self.choices["time"] = Choice(f"Unix {unit}seconds", "by the size of its numbers")
        elif clock:
            self.choices["time"] = Choice(clock.stored.name, "it gives the date its time of day")
        return dated_by

    def _first_usable(
        self, options: list[tuple[BusinessDate, str]]
    ) -> tuple[BusinessDate | None, dict[date, int]]:
        """The best option that dates most rows. One with a single date is the last resort."""
        usable = []
        for option, reason in options[:4]:
            days, dated = self.survey.rows_per_day(option)
            self._has_days |= bool(days)
            if days and (reason == GIVEN or dated >= LEAST_DATED):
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
        parsable = with_parsable_placeholders(text, ENDS)
        if parsable == text or any(f"{{{name}}}" in parsable for name in ENDS):
            raise InputError(
                "The setting period_filter must use {start} or {end}, which are dates and take no quotes."
            )
        condition = self.survey.source.dialect.condition(parsable, "period_filter")
        self.choices["period"] = Choice(text, GIVEN)
        return self.survey.source.dialect.with_holes(condition, ENDS)

    def periods(self, scope: Scope, days: dict[date, int]) -> tuple[dict[date, int], dict[date, int]]:
        """Rows in the complete periods, and in those that are still filling."""
        calendar = scope.calendar
        assert calendar
        if calendar.own_filter:
            newest = calendar.grain.start_of(self.settings.as_of or max(days, default=self.survey.yesterday))
            days = self.survey.rows_per_period(scope, newest)
        elif calendar.grain.is_timed and calendar.business_date:
            days = self.survey.rows_by_time(calendar.business_date, days, calendar.grain)
            days = (
                timeline.whole_windows(days, calendar.grain, self.survey.now)
                if self.table.is_stream
                else days
            )
        counts = timeline.by_period(days, calendar)
        periods = list(counts.items())
        complete = len(counts) - timeline.unfinished_count(counts, days, calendar)
        # A mart has its rows for a week or a month from the first day on, and their figures still grow.
        is_running = (
            calendar.grain.shift(periods[-1][0], 1) > self.survey.yesterday + timedelta(1)
            if calendar.grain.days > 1
            else False
        )
        complete = min(complete, max(1, len(counts) - (is_running and not self.settings.as_of)))
        return dict(periods[:complete][-calendar.grain.spans.history :]), dict(periods[complete:])

    def undated(self, scope: Scope, oldest: date) -> tuple[Undated, float]:
        """Where they come as a rule, their number grows with the table, so their share is measured."""
        assert scope.calendar and scope.calendar.business_date
        dated_by = scope.calendar.business_date
        prunes = dated_by.columns[0].name in self.partition
        lost = dated_by.lost(prunes, oldest.year < 1971)
        timeless = dated_by.clock and scope.calendar.grain.is_timed and not prunes
        metric = Undated(sql("{0} OR {1} IS NULL", lost, dated_by.clock or "") if timeless else lost)
        ((count,),) = self.survey.source.rows(metric.query(scope))
        if count:
            self.choices["undated"] = Choice(
                f"{count:,} rows", "they belong to no period, so they are only counted"
            )
        if count and not prunes and (share := 100 * count / self.survey.all_rows()) >= 0.1:
            return replace(metric, percent=True), share
        return metric, count
