"""A table's named checks, with what a reader should know about them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from math import ceil
from typing import Any

from sodagen.calibration.fitting import Calibration
from sodagen.calibration.points import episodes
from sodagen.checks.base import Metric
from sodagen.checks.check import Origin, Proposal
from sodagen.checks.claims import Statement
from sodagen.common.text import counted, first_few, from_to
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.profile import Profile
from sodagen.profiling.profile_table import ProfileTable
from sodagen.settings.model import Settings

MOST_FINDINGS = 25
BROKEN_NOW = "WARNING: the table looks broken"


@dataclass(frozen=True)
class Suite:
    plan: Plan
    checks: tuple[Proposal, ...]
    calibration: Calibration
    sample: Profile = field(repr=False, compare=False)
    problems: tuple[str, ...]
    hidden_by_model: tuple[str, ...]  # columns
    labels: Mapping[str, str]  # by column, those that the model wrote
    answers: Mapping[str, Any]  # the model's, for the file to keep
    statements: Mapping[str, Statement]  # people's sentences, as they were understood
    settings: Settings
    ruled_out: frozenset[str]  # the keys of the candidates that the settings leave out or replace
    tagged: frozenset[str]  # the columns that a catalog calls personal
    accepted: frozenset[str]  # the periods that a person has called fine
    # The past values of further metrics, by the period's place, as far as anybody has asked for them.
    replayed: dict[Metric, dict[int, float | None]] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def personal(self) -> frozenset[str]:
        return frozenset(column.name for column in self.sample.columns if column.personal)

    @cached_property
    def profile(self) -> ProfileTable:
        return ProfileTable.of(self.sample)

    def header(self) -> Iterator[str]:
        plan, calendar = self.plan, self.plan.calendar
        if not calendar:
            rows = counted(plan.rows_per_period, "row")
            yield f"Checks for {plan.scope.table}, as a whole. Fitted on {rows}."
        else:
            by = "your period filter" if calendar.own_filter else calendar.business_date
            kind = " snapshots" if plan.kind == "snapshots" else ""
            yield (
                f"Checks for {plan.scope.table}{kind}, one {calendar.grain} of {by} at a time. "
                f"Fitted on {plan.periods[0]} to {plan.periods[-1]}."
            )
            delay = counted(self.settings.delay, calendar.grain)
            yield (
                f"CHECK_DATE names the {calendar.grain}; without it, {delay} before now in {plan.zone}. "
                "Edit freely, and commit the lock file too."
            )
        yield from self.alerts()
        yield from self.remarks()
        if self.labels:
            yield f"The model wrote the labels for: {', '.join(self.labels)}."

    @property
    def added_by_model(self) -> list[Proposal]:
        return [check for check in self.checks if check.origin is Origin.MODEL]

    def by_the_model(self) -> Iterator[str]:
        """In one line, how this suite differs from that of the rules alone."""
        added = self.added_by_model
        about = first_few(list(dict.fromkeys(name for check in added for name in check.columns[:1])), 5)
        deeds = (
            added and f"added {counted(len(added), 'warning')} on {about}",
            self.hidden_by_model and f"hid {first_few(self.hidden_by_model, 5)} as personal",
            self.labels and f"wrote the label of {first_few(list(self.labels), 5)}",
        )
        if self.answers:
            yield f"The model {'; '.join(str(deed) for deed in deeds if deed) or 'changed nothing'}."

    def alerts(self, way_out: str = "run `sodagen accept`") -> Iterator[str]:
        """If the table is broken right now."""
        offenders = self.plan.versioning.offenders if self.plan.versioning else {}
        if broken := [check.name for check in self.checks if check.metric in offenders and check.warn]:
            yield f"{BROKEN_NOW}. These warn until the data is fixed:"
            yield from (f"  {name}" for name in broken)
        live = {
            check.name: periods
            for check in self.checks
            if (periods := self.calibration.live.get(check.key))
            and self.accepted.isdisjoint(map(str, periods))
        }
        if live:
            since = min(min(periods) for periods in live.values())
            yield (
                f"{BROKEN_NOW} since {since}. The checks are fitted on the periods before. "
                f"These alarmed then. Fix the data, or {way_out}:"
            )
            yield from (f"  {name}" for name in list(live)[:MOST_FINDINGS])

    def remarks(self) -> Iterator[str]:
        """What the user should hear about even without opening the file."""
        plan, calibration = self.plan, self.calibration
        if plan.thin and plan.calendar:
            history = counted(len(plan.periods), plan.calendar.grain)
            yield (
                f"The evidence is thin: with {history} of history, there are only invariants. "
                "Generate again later."
            )
        if plan.scan.sampled:
            yield (
                "To keep within --max-scan-rows, the fit rests on "
                f"{plan.scan.described(plan.grain)}. "
                + (
                    "Bands are wider for it, keys and lists are confirmed on less, "
                    "and some checks that count distinct values are left out."
                    if plan.scan.whole
                    else f"Bands are wider for it. Keys, lists and distinct counts are left out: "
                    f"they need a cap of {ceil(1.2 * plan.counts[-1]):,}."
                )
            )
        if plan.versioning:
            yield f"The table keeps versions {plan.versioning}."
        elif not plan.calendar and not (self.settings.kind or self.settings.date_column):
            yield (
                f"The table has no periods: {plan.choices['kind'].reason}. "
                "To check it period by period, give --date-column."
            )
        if undated := plan.choices.get("undated"):
            yield f"{undated.value} have no usable date: {undated.reason}."
        if short := plan.unfinished:
            yield f"Left out of the fit as incomplete, with few rows: {', '.join(map(str, short))}."
        if broken := "; ".join(self.excluded_periods()):
            yield f"Excluded from the fit, as they look broken: {broken}."
        if excluded := self.settings.exclude_dates:
            yield f"Left out of the fit, as you asked: {', '.join(map(str, sorted(excluded)))}."
        if countries := calibration.training.special.countries:
            yield (
                f"The days with few rows look like public holidays of {' or '.join(countries)}. "
                f"To judge those as days of their own kind, give --country {countries[0]}."
            )
        if calibration.unsettled:
            yield f"Some checks are left out, as these settle too late: {', '.join(calibration.unsettled)}."
        if left_out := plan.choices.get("left_out"):
            yield f"Left out, but for the schema check: {left_out.value}."
        if self.problems:
            yield "Existing data problems. The checks alarm when they grow:"
            yield from (f"  {finding}" for finding in self.problems[:MOST_FINDINGS])
            if len(self.problems) > MOST_FINDINGS:
                yield f"  and {len(self.problems) - MOST_FINDINGS:,} more"

    def unguarded(self) -> Iterator[str]:
        by_fault: dict[tuple[str, str], list[str]] = {}
        for name, faults in self.calibration.unguarded.items():
            for gap in faults.items():
                by_fault.setdefault(gap, []).append(name)
        for (fault, why), names in sorted(by_fault.items()):
            if self.settings.include_families or self.settings.exclude_families:
                why += ", or your settings leave its check out"
            yield f"Not guarded if {fault}, as {why}: {first_few(names, MOST_FINDINGS)}."

    @cached_property
    def broken_runs(self) -> list[list[date]]:
        """The excluded periods, less each run of them in which a person has accepted one."""
        periods = self.plan.periods
        runs = episodes(map(periods.index, self.calibration.excluded_periods))
        days = ([periods[index] for index in run] for run in runs)
        return [run for run in days if self.accepted.isdisjoint(map(str, run))]

    def excluded_periods(self) -> Iterator[str]:
        for days in self.broken_runs:
            columns = dict.fromkeys(name for day in days for name in self.calibration.excluded_periods[day])
            yield f"{from_to(days[0], days[-1])} ({first_few(list(columns), 3) or 'rows'})"
