"""A suite as a page: each check with its history, and what a reader should look at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from sodagen.calibration.points import median
from sodagen.calibration.suite import Suite
from sodagen.checks.check import Family, Level, Proposal
from sodagen.checks.periods import Moment
from sodagen.common.rounding import readable, with_unit
from sodagen.profiling.privacy.detection import WITHIN_TEXT
from sodagen.profiling.profile import ColumnProfile, Role
from sodagen.reports.charts import Chart, history_chart
from sodagen.reports.pages import render

LISTED_MEMBERS, LISTED_ALARMS = 40, 3


@dataclass(frozen=True)
class Group:
    name: str
    column: dict[str, Any] | None
    metrics: dict[str, list[Any]]
    checks: list[tuple[Proposal, list[tuple[Level, str]], Chart]]
    members: str = ""


def report_page(suite: Suite, remarks: Sequence[str]) -> str:
    advice = [
        *(f"It added “{check.name}”." for check in suite.added_by_model),
        *(f"It hid {column} as personal." for column in suite.hidden_by_model),
        *(f"It called {column} “{label}”." for column, label in suite.labels.items()),
    ]
    notes = {"advice": advice, "unguarded": list(_unguarded(suite)), "excluded": list(_excluded(suite))}
    return render("report", suite=suite, groups=_groups(suite), remarks=remarks, **notes)


def suite_fragment(suite: Suite) -> str:
    groups = _groups(suite)
    return render("notebook", title=next(suite.header()), groups=groups, columns=len(groups) - 1)


def _groups(suite: Suite) -> list[Group]:
    segments = (*suite.sample.breakdown.segments, *filter(None, [suite.sample.breakdown.entity]))
    members = {column.name: _members(column) for segment in segments for column in segment.columns}
    groups = {None: Group("Whole table", None, suite.profile.rows, [])} | {
        name: Group(name, column, column["metrics"], [], members.get(name, ""))
        for name, column in suite.profile.columns.items()
    }
    for check in suite.checks:
        candidate = suite.calibration.candidates[check.key]
        bands = check.limits.by_level
        points = [(point.period, point.value) for point in candidate.points]
        # Another column's broken period is not marked here, unless it moved this metric too.
        excluded = {
            period for period, value in points if period in candidate.excluded and check.limits.alarm(value)
        }
        chart = history_chart(
            points, suite.plan.periods, {k: (b.low, b.high) for k, b in bands.items()}, excluded
        )
        limits = [(level, band.outside(check.metric.unit)) for level, band in bands.items()]
        groups.get(next(iter(check.columns), None), groups[None]).checks.append((check, limits, chart))
    return list(groups.values())


def _members(column: ColumnProfile) -> str:
    values = column.values.drop_nulls().cast(pl.String).alias("member")
    if column.personal:
        return f"{values.n_unique():,}, not shown as they are personal"
    shares = values.value_counts(normalize=True).sort("proportion", "member", descending=[True, False])
    shown = shares.filter(~pl.col("member").str.contains(WITHIN_TEXT)).head(LISTED_MEMBERS).rows()
    more = f" and {len(shares) - len(shown):,} more" if len(shares) > len(shown) else ""
    return ", ".join(f"{member} ({readable(100 * share)}%)" for member, share in shown) + more


def _excluded(suite: Suite) -> Iterator[str]:
    """Each run of periods, with the checks that alarm in it."""
    for when, days in zip(suite.excluded_periods(), suite.broken_runs, strict=True):
        alarms, run = [], set(map(suite.plan.periods.index, days))
        for check in suite.checks:
            candidate = suite.calibration.candidates[check.key]
            values = [p.value for p in candidate.points if p.period in run and check.limits.alarm(p.value)]
            if values and candidate.kept:
                now, usual = (readable(median(own)) for own in (values, (p.value for p in candidate.kept)))
                alarms.append(
                    f"“{check.name}” alarms at {with_unit(now, check.metric.unit)}, usually {usual}"
                )
        more = [f"{len(alarms) - LISTED_ALARMS:,} more checks alarm"] if len(alarms) > LISTED_ALARMS else []
        yield "".join(f"{part}. " for part in (when, *alarms[:LISTED_ALARMS], *more))


def _unguarded(suite: Suite) -> Iterator[str]:
    checked = {name for check in suite.checks for name in check.columns}
    by_value = {name for c in suite.checks if c.family is not Family.COMPLETENESS for name in c.columns}
    for column in suite.plan.scope.table.readable:
        profiled = suite.profile.columns.get(column.name)
        if column in suite.plan.date_columns or isinstance(column, Moment):
            continue
        if column.name not in checked:
            empty = profiled and profiled["role"] == Role.EMPTY
            yield f"{column.name}: {'it is empty' if empty else 'only its presence and type are checked'}"
        elif column.name not in by_value:
            yield f"{column.name}: nothing checks its values"
        else:
            gaps = suite.calibration.unguarded.get(column.name, {})
            yield from (f"{column.name}: it would pass if {fault}, as {why}" for fault, why in gaps.items())
