"""Reads metadata and a few cheap counts, and decides how to read the table."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from sodagen import tuning
from sodagen.catalogs.entry import Entry
from sodagen.checks.grains import Day, Hour
from sodagen.checks.past_rows import LostPeriods
from sodagen.checks.periods import Calendar, Moment, Scope
from sodagen.common.progress import remark, working
from sodagen.common.rounding import readable
from sodagen.common.text import from_to
from sodagen.errors import InputError
from sodagen.profiling.planning import conversions, lifecycle
from sodagen.profiling.planning.budget import choose_scan, choose_windows, share
from sodagen.profiling.planning.calendars import CalendarFinder
from sodagen.profiling.planning.fields import MOST_DEPTH, MOST_FIELDS, fields_of
from sodagen.profiling.planning.included import included_columns
from sodagen.profiling.planning.kind import infer_kind
from sodagen.profiling.planning.plan import GIVEN, Choice, Kind, Plan
from sodagen.profiling.planning.survey import Survey
from sodagen.profiling.planning.unread_dates import refuse_partly_read, refuse_unread_dates
from sodagen.profiling.planning.versions import Versioning, find_versions
from sodagen.settings.model import Settings
from sodagen.sources.base import GIGABYTE, Source
from sodagen.sql.computed import Presence
from sodagen.table import WINDOW_TIME, Column, Table, Type, refuse_too_wide

SAMPLE_CELLS = 15_000_000
SAMPLE_BYTES = 400_000_000


def make_plan(source: Source, table: Table, entry: Entry, settings: Settings) -> Plan:
    refuse_too_wide(str(table), len(table.columns))
    if table.is_stream:
        source.keep_newest(settings.max_scan_rows or source.scan_rows)
        own = {"date_column": WINDOW_TIME, "kind": "events", "updated_column": "none"}
        own |= {"grain": "60min"} if settings.grain == "hour" else {}
        settings = settings.model_copy(update=own)
    with working("Planning"):
        plan = _Planner(source, replace(table, computed=()), entry, settings).plan()
    fixed = {"date_column": WINDOW_TIME, "kind": "events"} if table.is_stream else {}
    own_choices = {name: Choice(value, "as for every stream") for name, value in fixed.items()}
    return replace(plan, choices={**plan.choices, **own_choices})


def avoiding(plan: Plan, periods: Collection[date]) -> Plan | None:
    """The plan with windows that leave these periods out, if enough others remain."""
    rows = {
        period: 0 if period in periods else n for period, n in zip(plan.periods, plan.counts, strict=False)
    }
    if not plan.calendar or not plan.windows or sum(map(bool, rows.values())) < 3:
        return None
    single = all(len(window) == 1 for window in plan.windows)
    windows, _, reason = choose_windows(rows, plan.calendar.grain, single, 0)
    choice = Choice(_spans(windows), f"{reason}, less the excluded periods")
    return replace(plan, windows=windows, choices={**plan.choices, "windows": choice})


def _spans(windows: Sequence[Sequence[date]]) -> str:
    return ", ".join(from_to(window[0], window[-1]) for window in windows)


def _is_long(numbers: pl.Series) -> bool:
    return numbers.abs().is_between(2**53, 1e40).sum() > numbers.count() / 2


class _Planner:
    def __init__(self, source: Source, table: Table, entry: Entry, settings: Settings) -> None:
        self.source, self.table, self.settings = source, table, settings
        self.partition, self.zone = entry.partition, settings.timezone.key
        self.cap = settings.max_scan_rows or source.scan_rows
        self.choices: dict[str, Choice] = {}
        where = source.dialect.filter(settings.where, "where")
        self.survey = Survey(source, Scope(table, None, where), settings)

    def plan(self) -> Plan:
        self._compute(conversions.by_type(self.table))
        columns, left_out = included_columns(self.table, self.partition, self.settings)
        pilot = self.survey.pilot(columns)
        named = {name.strip().casefold() for name in (self.settings.date_column or "").split(",")}
        if converted := list(conversions.by_values(self.table, pilot, named)):
            self._compute(converted)
            return self.plan()
        # A float would blur the last digits of such numbers, which name things rather than measure them.
        if long := {
            c for c in columns if c.type is Type.DECIMAL and c == c.stored and _is_long(pilot[c.name])
        }:
            as_text = tuple(replace(c, type=Type.LABEL) if c in long else c for c in self.table.columns)
            self.table = replace(self.table, columns=as_text)
            return self.plan()
        spellings = self.survey.spellings(pilot)
        versioning = find_versions(self.source, self.survey.whole, pilot, self.settings)
        finder = CalendarFinder(self.survey, self.partition, self.choices)
        calendar, days = (None, {}) if versioning else finder.calendar(pilot, spellings)
        scope = replace(self.survey.whole, calendar=calendar)
        rows, unfinished = finder.periods(scope, days) if calendar else ({}, {})
        kind, entity = self._kind(scope, rows, pilot, versioning)
        if kind == "state" and not (self.settings.kind or self.settings.date_column):
            refuse_unread_dates(self.survey, pilot, spellings, calendar)
        if kind in ("state", "versions"):
            scope, calendar, rows, unfinished = self.survey.whole, None, {}, {}
            self.choices = {
                "date_column": Choice("none", "the checks have no period"),
                "kind": self.choices["kind"],
            }
        if calendar:
            span = f"{min(rows)} to {max(rows)}: {len(rows)} {calendar.grain}s, {sum(rows.values()):,} rows"
            self.choices["history"] = Choice(span, "it ends with the latest complete period")
        counts = (*rows.values(), *unfinished.values()) or (self.survey.all_rows(),)
        windows, expected = self._windows(calendar, rows)
        rate = self._sample_rate(expected or sum(counts), pilot, len(pilot))
        scan, self.choices["scan"] = choose_scan(counts, calendar.grain if calendar else None, self.cap)
        if left_out:
            reason = "excluded, or with a name that Soda cannot take; only their presence is checked"
            self.choices["left_out"] = Choice(", ".join(left_out), reason)
        is_dated = calendar and not calendar.own_filter and not self.table.is_stream
        plan = Plan(
            scope=scope,
            dialect=self.source.dialect,
            kind=kind,
            zone=self.zone,
            columns=columns,
            periods=tuple(rows),
            unfinished=tuple(unfinished),
            counts=counts,
            windows=windows,
            sample_rate=rate,
            scan=scan,
            choices=self.choices,
            older=self._older(calendar, rows, days),
            undated=finder.undated(scope, min(days)) if is_dated else None,
            versioning=versioning,
            entity=entity,
        )
        dated_by = None if self.settings.date_column else calendar and calendar.business_date
        if dated_by and plan.undated and plan.undated[1]:
            refuse_partly_read(self.survey, pilot, dated_by)
        plan = self._with_fields(plan, expected or sum(counts), pilot)
        return self._with_price(self._with_lifecycle(plan, days))

    def _older(
        self, calendar: Calendar | None, rows: Mapping[date, int], days: Mapping[date, int]
    ) -> tuple[int, ...]:
        if not (calendar and calendar.business_date) or calendar.own_filter or calendar.grain != Day():
            return ()
        first = max(rows) - timedelta(tuning.YEARS_DAYS)
        if tuning.YEARS_DAYS * sum(rows.values()) / len(rows) <= self.cap:
            days = self.survey.older_partitions(calendar.business_date, first, min(days)) | dict(days)
        first = max(first, min(days))
        return tuple(days.get(first + timedelta(n), 0) for n in range((min(rows) - first).days))

    def _with_price(self, plan: Plan) -> Plan:
        if (sample := self.source.bytes_billed(plan.sample_query())) is None:
            return plan
        read = (*plan.periods, *plan.unfinished)[-plan.scan.whole - plan.scan.sampled :]
        history = self.source.bytes_billed(plan.sample_of(*plan.rows_of(read), 1)) or 0
        value = (
            f"{readable(sample / GIGABYTE)} GB for the sample, "
            f"{readable(history / GIGABYTE)} GB for each pass over the history"
        )
        reason = (
            "by a dry run; the fit takes a few passes, "
            f"and stops at {self.settings.max_gigabytes_billed:g} GB in all"
        )
        self.choices["billed"] = Choice(value, reason)
        return replace(plan, bytes_billed=sample + history)

    def _compute(self, columns: Iterable[Column]) -> None:
        self.table = self.table.with_computed(columns)
        self.survey.whole = replace(self.survey.whole, table=self.table)

    def _with_fields(self, plan: Plan, expected: int, pilot: Mapping[str, pl.Series]) -> Plan:
        """And with the date that has its time of day in another column."""
        dated_by = plan.calendar and plan.calendar.business_date
        self._compute([dated_by.clock] if dated_by and isinstance(dated_by.clock, Moment) else ())
        rows, told = plan.rows_of(sum(plan.windows, ()) or plan.periods)[0], []
        for column in (one.stored for one in plan.columns if isinstance(one, Presence)):
            if column.type in (Type.TEXT, Type.NESTED):
                found = fields_of(self.source, column, rows, expected, plan.date_columns)
                self._compute(found or ())
                told.append(
                    f"{len(found)} in {column.name}" if found is not None else f"none in {column.name}"
                )
                if found is None:
                    remark(f"{self.source.title} finds bad JSON in {column.name}, so no field gets checks.")
        if told:
            reason = (
                f"at most {MOST_FIELDS} of a column, or fewer of long values, {MOST_DEPTH} levels deep, "
                "that 1% of its values have"
            )
            self.choices["fields"] = Choice(", ".join(told), reason)
        columns = included_columns(self.table, self.partition, self.settings)[0]
        refuse_too_wide(str(self.table), len(columns))
        rate = self._sample_rate(expected, pilot, len(columns))
        return replace(plan, scope=replace(plan.scope, table=self.table), columns=columns, sample_rate=rate)

    def _with_lifecycle(self, plan: Plan, days: Mapping[date, int]) -> Plan:
        calendar, settings = plan.calendar, self.settings
        if not calendar or calendar.own_filter or not (dated_by := calendar.business_date):
            if settings.freshness:
                raise InputError(
                    f"--freshness needs periods by a date, which {self.table} lacks. Give --date-column."
                )
            return plan
        updated = lifecycle.update_column(self.table, dated_by, plan.columns, settings.updated_column)
        if updated := updated if plan.kind == "events" else None:
            reason = "earlier rows that change in a period are held to the rules too"
            self.choices["updated"] = Choice(updated.name, GIVEN if settings.updated_column else reason)
        by_metadata = self.source.counts_by_metadata and dated_by.columns[0].name in self.partition
        is_cheap = by_metadata or not plan.scan.sampled
        most = calendar.grain.spans.history if is_cheap else plan.scan.whole
        rows = dict(zip(plan.periods, plan.counts, strict=False))
        oldest = min((*days, *self.survey.partition_days))
        keeps = not plan.thin and not self.table.is_stream
        lost = lifecycle.lost_periods(rows, oldest, calendar, settings, most) if keeps else None
        if lost and isinstance(lost.metric, LostPeriods):
            reason = GIVEN if settings.retention else "the table has kept its rows for longer than that"
            self.choices["retention"] = Choice(
                f"{lost.metric.kept} {calendar.grain}s must keep their rows", reason
            )
        age = None
        if settings.freshness:
            loaded = (
                self.survey.rows_by_time(dated_by, days, Hour())
                if dated_by.moment
                else list(days)[-len(rows) :]
            )
            age = lifecycle.age_of_newest(list(loaded), bool(dated_by.moment), settings.delay)
        return replace(plan, updated=updated, lost_periods=lost, freshness=age)

    def _kind(
        self,
        scope: Scope,
        rows: Mapping[date, int],
        pilot: Mapping[str, pl.Series],
        versioning: Versioning | None,
    ) -> tuple[Kind, Column | None]:
        kind: Kind
        entity = None
        if versioning:
            kind, reason = "versions", f"it keeps versions {versioning}, so it is checked whole"
        elif self.settings.kind:
            kind, reason = self.settings.kind, GIVEN
        elif not scope.calendar:
            kind, reason = "state", "it has no business date, so it is checked whole"
        else:
            dated_by = scope.calendar.business_date
            asked = self.settings.date_column or self.settings.grain or scope.calendar.own_filter
            periodic = bool(asked or (dated_by and dated_by.columns[0].name in self.partition))
            kind, reason, entity = infer_kind(self.source, scope, rows, pilot, periodic)
        self.choices["kind"] = Choice(kind, reason)
        return kind, entity

    def _windows(
        self, calendar: Calendar | None, rows: Mapping[date, int]
    ) -> tuple[tuple[tuple[date, ...], ...], int]:
        if calendar:
            unfit = set(calendar.grain.starts_in(self.settings.exclude_dates))
            rows = {period: 0 if period in unfit else count for period, count in rows.items()}
            if not any(rows.values()):
                raise InputError("The excluded dates leave no history to learn from. Exclude fewer.")
        if not calendar or sum(map(bool, rows.values())) < 3:
            self.choices["windows"] = Choice("three slices", "without three periods, rows are split by hash")
            return (), 0
        asked = self.settings.windows
        windows, expected, reason = choose_windows(
            rows, calendar.grain, asked == "days" if asked else None, self.cap
        )
        self.choices["windows"] = Choice(_spans(windows), GIVEN if asked else reason)
        return windows, expected

    def _sample_rate(self, expected: int, pilot: Mapping[str, pl.Series], columns: int) -> float:
        row_bytes = sum(values.estimated_size() / len(values) for values in pilot.values())
        budget = min(
            self.settings.sample_rows,
            SAMPLE_CELLS // columns,
            int(SAMPLE_BYTES / max(1, row_bytes)),
            self.cap,
        )
        rate = self.settings.sample_rate or share(budget, expected)
        reason = f"about {expected:,} rows to sample from, and a budget of {budget:,}"
        self.choices["sample_rate"] = Choice(f"{rate:g}", GIVEN if self.settings.sample_rate else reason)
        return rate
