"""A suite as a page: each check with its history, and what a reader should look at."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Band, Family, Proposal
from sodagen.profiling.profile import Role
from sodagen.reports.charts import Chart, history_chart
from sodagen.reports.pages import render


@dataclass(frozen=True)
class Group:
    name: str
    column: dict[str, Any] | None
    metrics: dict[str, list[Any]]
    checks: list[tuple[Proposal, list[tuple[str, str]], Chart]]


def report_page(suite: Suite) -> str:
    advice = [f"{column} {words}" for column, changed in suite.advice.items() for words in changed.values()]
    return render(
        "report", suite=suite, groups=_groups(suite), advice=advice, unguarded=list(_unguarded(suite))
    )


def suite_fragment(suite: Suite) -> str:
    groups = _groups(suite)
    return render("notebook", title=next(suite.header()), groups=groups, columns=len(groups) - 1)


def _groups(suite: Suite) -> list[Group]:
    groups = {None: Group("Whole table", None, suite.profile.rows, [])} | {
        name: Group(name, column, column["metrics"], []) for name, column in suite.profile.columns.items()
    }
    for check in suite.checks:
        trial = suite.calibration.trials[check.id]
        bands = {level: band for level, band in (("warn", check.warn), ("fail", check.fail)) if band}
        points = [(point.period, point.value) for point in trial.points]
        # Another column's broken period is not marked here, unless it moved this metric too.
        excluded = {
            period for period, value in points if period in trial.excluded and check.judge(value) != "pass"
        }
        chart = history_chart(
            points, len(suite.plan.periods), {k: (b.low, b.high) for k, b in bands.items()}, excluded
        )
        limits = [(level, _outside(band)) for level, band in bands.items()]
        groups.get(next(iter(check.columns), None), groups[None]).checks.append((check, limits, chart))
    return list(groups.values())


def _outside(band: Band) -> str:
    low, high = band.printed_ends
    return f"above {high}" if low is None else f"below {low}" if high is None else f"outside {low} to {high}"


def _unguarded(suite: Suite) -> Iterator[str]:
    families: dict[str, set[Family]] = {}
    for check in suite.checks:
        for name in check.columns:
            families.setdefault(name, set()).add(check.family)
    for column in suite.plan.scope.table.columns:
        found, profiled = families.get(column.name), suite.profile.columns.get(column.name)
        if column in suite.plan.date_columns:
            continue
        if not found:
            empty = profiled and profiled["role"] == Role.EMPTY
            yield f"{column.name}: {'it is empty' if empty else 'only its presence and type are checked'}"
        elif found == {Family.COMPLETENESS}:
            yield f"{column.name}: nothing checks its values"
        elif column.name in suite.calibration.unguarded:
            yield f"{column.name}: nothing checks its gaps, which come and go too wildly"
