"""A file's checks as a page and the form list them, with the deleted ones that could come back."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from sodagen.calibration.points import median
from sodagen.calibration.suite import Suite
from sodagen.checks.check import Check, Limits, Origin, Proposal
from sodagen.common.rounding import readable, with_unit
from sodagen.common.text import counted
from sodagen.formats.file import SCHEMA_ID
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.rewriting import as_written
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.soda_text import SCHEMA_NAME
from sodagen.generating import purposes
from sodagen.profiling.privacy.detection import WITHIN_TEXT
from sodagen.reports.charts import Chart, history_chart

WHOLE_TABLE, RULES = "Whole table", "Your rules"
DELETED, EDITED, BY_HAND = "deleted", "edited", "written by hand"


@dataclass(frozen=True)
class Line:
    id: str
    name: str
    group: str
    alarms: Mapping[str, str] = field(default_factory=dict)  # when it warns and fails, in words
    limits: Limits | None = None  # unless they are no plain ranges
    change: str = ""  # what a person has done to it
    unit: str = ""
    measures: str = ""  # where a person wrote that, so that its name may not tell
    why: str = ""
    catches: str = ""
    evidence: str = ""
    ordinary: str = ""
    values: Sequence[object] = ()  # that it lists
    columns: tuple[str, ...] = ()
    segment: tuple[str, ...] = ()  # the columns for each value of which it judges
    points: Mapping[int, float] = field(default_factory=dict)  # by the period's place in the plan
    bands: Limits = field(default_factory=Limits)  # to draw

    @property
    def is_written(self) -> bool:
        return self.change != DELETED

    @property
    def key(self) -> tuple[str, str]:
        """With its name, as a person's check may come to have the id of one that they have deleted."""
        return self.id, self.name

    def chart(self, periods: Sequence[date], limits: Limits | None = None) -> Chart | None:
        limits = limits or self.bands
        alarms = {place for place, value in self.points.items() if limits.alarm(value)}
        return (
            history_chart(sorted(self.points.items()), periods, limits.ends, alarms) if self.points else None
        )


def lines_of(
    files: Sequence[SodaFile], suite: Suite, pasts: Mapping[str, Mapping[int, float]] = {}
) -> list[Line]:
    """By column, after the person's rules and the whole table's checks. `pasts` has values by id."""
    fitted, table = {check.id: check for check in suite.checks}, suite.plan.scope.table
    lines = [line for file in files for line in _lines_in(file, suite, fitted, pasts)]
    known = {id_ for file in files if file.lock for id_ in (*file.lock.checks, *file.lock.frame)}
    gone = known - {line.id for line in lines}
    lines += [_schema(DELETED)] if SCHEMA_ID in gone else []
    for check in (one for one in suite.checks if one.id in gone):
        alarms = {
            str(level): band.outside(check.metric.unit) for level, band in check.limits.by_level.items()
        }
        lines.append(replace(_described(check, suite, check), alarms=alarms, change=DELETED, values=()))
    order = {
        name: place for place, name in enumerate((RULES, WHOLE_TABLE, *(c.name for c in table.readable)))
    }
    return sorted(lines, key=lambda line: (order.get(line.group, len(order)), line.group))


def _schema(change: str = "") -> Line:
    why, catches = (
        "Every query on the table counts on them.",
        "A column that is lost or renamed, or has another type.",
    )
    return Line(SCHEMA_ID, SCHEMA_NAME, WHOLE_TABLE, change=change, why=why, catches=catches)


def _lines_in(
    file: SodaFile, suite: Suite, fitted: Mapping[str, Proposal], pasts: Mapping[str, Mapping[int, float]]
) -> Iterator[Line]:
    ours = as_written(file, suite.plan.scope.table)
    for parsed in file.checks():
        if parsed.id == SCHEMA_ID:
            yield replace(_schema(), name=parsed.title)
            continue
        if (
            (own := ours.get(parsed.id))
            and file.measures_as_written(parsed.id)
            and not own.metric.base.is_opaque
        ):
            # The trial was of our limits.
            own = own if parsed.bands == own.limits else replace(own, catches=())
            line = _described(own, suite, fitted.get(parsed.id))
        else:
            line = _as_it_stands(
                parsed, own, fitted.get(parsed.id), suite if parsed.dataset == file.dataset else None
            )
        points = pasts.get(parsed.id, line.points)
        yield replace(
            line,
            name=re.sub(WITHIN_TEXT, "…", parsed.title),
            alarms=parsed.alarms(line.unit),
            limits=parsed.bands
            if parsed.limits and parsed.limits.keys() == parsed.bands.by_level.keys()
            else None,
            bands=parsed.bands,
            change="" if file.is_untouched(parsed.id) else EDITED if own else BY_HAND,
            values=() if suite.personal.intersection(line.columns) else line.values,
            points=points,
            ordinary=line.ordinary
            or (
                f"About {readable(median(points.values()))}, in the last {counted(len(points), 'period')}."
                if points
                else ""
            ),
        )


def _as_it_stands(
    parsed: ParsedCheck, own: Check | None, fresh: Proposal | None, suite: Suite | None
) -> Line:
    """There is no `suite` for a check on another table, of whose columns nothing is known."""
    known = {column.name.casefold(): column for column in suite.sample.columns} if suite else {}
    read = [known.get(name.casefold()) for name in parsed.columns]
    columns = own.columns if own else tuple(column.name for column in read if column)
    rules = parsed.rules if all(column and not column.personal for column in read) else {}
    stated = [f"{key} {value}" for key, value in rules.items() if not isinstance(value, list)]
    figure = f"{parsed.label or parsed.kind}({', '.join(parsed.columns)})".removesuffix("()")
    is_rule = own and own.origin is Origin.PERSON
    return Line(
        parsed.id,
        parsed.title,
        RULES if is_rule else next(iter(columns), WHOLE_TABLE),
        why=purposes.ORIGINS[Origin.PERSON] if is_rule else "A person wrote what it measures.",
        evidence=fresh.evidence if fresh and is_rule else "",
        measures="" if is_rule else "SQL of its own." if parsed.sql else ", ".join([figure, *stated]),
        values=[re.sub(WITHIN_TEXT, "…", value) for value in rules.get("valid values", ())],
        columns=columns,
    )


def _described(check: Check, suite: Suite, fresh: Proposal | None) -> Line:
    plan, metric, base = suite.plan, check.metric, check.metric.base
    period = str(plan.grain or "run")
    if fresh and fresh.metric.with_anchor(None) == metric.with_anchor(None) and metric not in suite.replayed:
        points = {point.period: point.value for point in suite.calibration.candidates[fresh.key].points}
    else:
        known = suite.replayed.get(metric, {}).items()
        points = {n: value for n, value in known if value is not None and n < max(1, len(plan.periods))}
    column = next(iter(suite.sample.named(check.columns[:1])), None)
    is_hidden = base.shows.result and not suite.personal.isdisjoint(metric.columns_read)
    is_monitor = fresh.is_monitor if fresh else any(points.values())
    return Line(
        check.id,
        check.name,
        RULES if check.origin is Origin.PERSON else next(iter(check.columns), WHOLE_TABLE),
        unit=metric.unit,
        why=purposes.why(check, is_monitor, period),
        catches=purposes.catches(check, bool(column and column.values.dtype == pl.String), period),
        evidence=fresh.evidence if fresh and fresh.metric.baseline == metric.baseline else check.evidence,
        ordinary="" if is_hidden else _ordinary(check, points, plan.rows_per_period),
        values=base.valid_values,
        columns=check.columns,
        segment=tuple(column.name for column in base.segment_columns),
        points={} if is_hidden else points,
        bands=check.limits,
    )


def _ordinary(check: Check, points: Mapping[int, float], rows: int) -> str:
    metric = check.metric
    if not points or metric.base.segment_columns:
        return ""
    usual = median(list(points.values())[-28:])
    usual = round(usual) if metric.is_count or metric.unit == "rows" else usual
    if metric.baseline and metric.baseline.usual:
        unit = "%" if metric.share_of else metric.base.unit
        level = round(metric.baseline.usual) if unit == "rows" else metric.baseline.usual
        return f"About {with_unit(readable(level), unit)}, when it was fitted."
    if not usual and metric.unit == "rows" and not metric.base.is_volume:
        return f"None of about {counted(rows, 'row')} breaks it."
    return f"About {with_unit(readable(usual), metric.unit)}." if usual else "It finds nothing."
