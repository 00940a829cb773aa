"""A suite as a page: each check with its history, and what a reader should look at."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from sodagen.calibration.points import median
from sodagen.calibration.suite import Suite
from sodagen.checks.check import Family
from sodagen.checks.periods import Moment
from sodagen.common.rounding import readable, with_unit
from sodagen.common.text import counted
from sodagen.formats.file import SCHEMA_ID
from sodagen.generating.listing import RULES, WHOLE_TABLE, Line
from sodagen.profiling.privacy.detection import WITHIN_TEXT
from sodagen.profiling.profile import Role
from sodagen.reports.pages import render

LISTED_MEMBERS, LISTED_ALARMS = 40, 3


@dataclass(frozen=True)
class Group:
    name: str
    column: dict[str, Any] | None = None
    metrics: Mapping[str, list[Any]] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)


@dataclass(frozen=True)
class Members:
    """What an ordinary period holds for each value of a segment."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    count: int


def report_page(suite: Suite, lines: Sequence[Line], remarks: Sequence[str], path: Path | None = None) -> str:
    """`path` is the file that the lines are from, if they are as they lie there."""
    written = [line for line in lines if line.is_written]
    bands = {line.id: line.bands for line in written if not line.measures}
    suite = replace(suite, checks=tuple(c.with_limits(bands[c.id]) for c in suite.checks if c.id in bands))
    advice = [
        *(f"It added “{check.name}”." for check in suite.added_by_model),
        *(f"It hid {column} as personal." for column in suite.hidden_by_model),
        *(f"It called {column} “{label}”." for column, label in suite.labels.items()),
    ]
    return render(
        "report",
        **_listing(suite, written),
        path=path,
        count=len(written),
        remarks=remarks,
        advice=advice,
        unguarded=list(_unguarded(suite, written)),
        excluded=list(_excluded(suite)),
        changes=[f"{line.change.capitalize()}: {line.name}" for line in lines if line.change],
    )


def suite_fragment(suite: Suite, lines: Sequence[Line]) -> str:
    listing = _listing(suite, [line for line in lines if line.is_written])
    return render("notebook", title=next(suite.header()), columns=len(suite.profile.columns), **listing)


def _listing(suite: Suite, lines: Sequence[Line]) -> dict[str, Any]:
    groups = {RULES: Group(RULES), WHOLE_TABLE: Group(WHOLE_TABLE, None, suite.profile.rows)}
    groups |= {name: Group(name, column, column["metrics"]) for name, column in suite.profile.columns.items()}
    for line in lines:
        groups.get(line.group, groups[WHOLE_TABLE]).lines.append(line)
    members = {line.id: _members(suite, line) for line in lines if line.segment}
    return {
        "suite": suite,
        "groups": [one for one in groups.values() if one.lines or one.metrics],
        "members": members,
    }


def _members(suite: Suite, line: Line) -> Members | None:
    """By the profile's sample."""
    sample, segment = suite.sample, suite.sample.named(line.segment)
    if not segment or any(column.personal for column in segment):
        return None
    others = sample.named([name for name in line.columns if name not in line.segment])
    amounts = [column for column in others[:1] if column.is_number and not column.personal]
    names = pl.select(pl.concat_str([column.values.cast(pl.String) for column in segment], separator=" / "))
    rows = pl.DataFrame(
        {"member": names.to_series(), "period": sample.layout.period}
        | ({"amount": amounts[0].values} if amounts else {})
    )
    periods = sample.layout.periods
    figures = (
        rows.drop_nulls("member")
        .group_by("member")
        .agg(
            (pl.len() / periods / suite.plan.sample_rate).alias("rows"),
            (100 * pl.len() / sample.rows).alias("share"),
            (100 * pl.col("period").n_unique() / periods).alias("periods"),
            *(pl.col("amount").mean() for _ in amounts),
        )
    )
    shown = figures.filter(~pl.col("member").str.contains(WITHIN_TEXT)).sort(
        "rows", "member", descending=[True, False]
    )
    period = suite.plan.grain
    header = [" / ".join(line.segment), f"Rows per {period}", "% of the rows", f"% of {period}s with rows"]
    return Members(
        [*header, *(f"Average {c.name}" for c in amounts)], shown.head(LISTED_MEMBERS).rows(), len(figures)
    )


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
        more = (
            [f"And {counted(len(alarms) - LISTED_ALARMS, 'more check')}"]
            if len(alarms) > LISTED_ALARMS
            else []
        )
        yield "".join(f"{part}. " for part in (when, *alarms[:LISTED_ALARMS], *more))


def _unguarded(suite: Suite, lines: Sequence[Line]) -> Iterator[str]:
    of_gaps = {check.id for check in suite.checks if check.family is Family.COMPLETENESS}
    checked = {name for line in lines for name in line.columns}
    by_value = {name for line in lines if line.id not in of_gaps for name in line.columns}
    has_schema = any(line.id == SCHEMA_ID for line in lines)
    by_schema = "only its presence and type are checked" if has_schema else "nothing checks it"
    for column in suite.plan.scope.table.readable:
        profiled = suite.profile.columns.get(column.name)
        if column in suite.plan.date_columns or isinstance(column, Moment):
            continue
        if column.name not in checked:
            empty = profiled and profiled["role"] == Role.EMPTY
            yield f"{column.name}: {'it is empty' if empty else by_schema}"
        elif column.name not in by_value:
            yield f"{column.name}: nothing checks its values"
        else:
            gaps = suite.calibration.unguarded.get(column.name, {})
            yield from (f"{column.name}: it would pass if {fault}, as {why}" for fault, why in gaps.items())
