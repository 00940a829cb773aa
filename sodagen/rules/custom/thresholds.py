"""Fixed thresholds, and checks from the library of SQL templates."""

from collections.abc import Iterator
from string import Formatter

import sqlglot
from sqlglot import exp

from sodagen.checks.base import Metric
from sodagen.checks.check import Band, Family, Fixed, Origin, Proposal, Title
from sodagen.checks.custom_sql import PLACEHOLDERS, Templated
from sodagen.checks.metrics import Duplicates, Missing, Percent, Rows
from sodagen.checks.periods import Scope
from sodagen.checks.summaries import DistinctCount, Highest, Lowest, Mean, Summary, Total
from sodagen.errors import InputError, did_you_mean
from sodagen.settings.house import Bounds, Template, Threshold
from sodagen.settings.loading import columns_meant
from sodagen.settings.model import Settings
from sodagen.sql.dialect import Dialect
from sodagen.sql.parsing import with_parsable_placeholders
from sodagen.table import NUMBERS, Column, Table

# Each metric's family, its name, and the topics of the fitted checks that it replaces.
METRICS = {
    "rows": (Family.VOLUME, "Number of rows", ("rows",)),
    "missing_count": (Family.COMPLETENESS, "Number of rows without {0}", ("filled", "missing_share")),
    "missing_percent": (Family.COMPLETENESS, "Percent of rows without {0}", ("filled", "missing_share")),
    "duplicate_count": (Family.UNIQUENESS, "Number of repeats of {0}", ("unique",)),
    "distinct_count": (Family.DISTRIBUTION, "Number of different {0}", ("distinct",)),
    "avg": (Family.DISTRIBUTION, "Average {0}", ("mean",)),
    "sum": (Family.DISTRIBUTION, "Total {0}", ("sum",)),
    "min": (Family.VALIDITY, "Lowest {0}", ("floor",)),
    "max": (Family.VALIDITY, "Highest {0}", ("ceiling",)),
}
SUMMARIES: dict[str, type[Summary]] = {"avg": Mean, "sum": Total, "min": Lowest, "max": Highest}


def threshold_checks(table: Table, settings: Settings) -> Iterator[Proposal]:
    for threshold in settings.thresholds:
        family, name, replaces = METRICS[threshold.metric]
        expect = _fixed(threshold.warn, threshold.fail)
        within = _in_words(expect.warn or expect.fail or Band())
        for column in columns_meant(table, [threshold.column], settings) if threshold.column else [None]:
            yield Proposal.of(
                f"set_{threshold.metric}",
                (column.name,) if column else (),
                family,
                Title("{detail[0]} is {detail[1]}", detail=(Title(name), within)),
                _metric(threshold, column),
                expect,
                covers=replaces,
                origin=Origin.PERSON,
                what="Set by a house rule.",
            )


def _fixed(*bounds: Bounds | None) -> Fixed:
    return Fixed(*(Band(one.min, one.max) if one else None for one in bounds))


def _in_words(band: Band) -> Title:
    low, high = band.printed_ends
    if low and high:
        return Title("between {detail[0]} and {detail[1]}", detail=(low, high))
    return Title("at least {detail}", detail=low) if low else Title("at most {detail}", detail=high or "")


def _metric(threshold: Threshold, column: Column | None) -> Metric:
    if not column:
        return Rows()
    counts: dict[str, Metric] = {
        "missing_count": Missing(column),
        "missing_percent": Percent(Missing(column)),
        "duplicate_count": Duplicates((column,)),
        "distinct_count": DistinctCount(column, may_be_zero=True),
    }
    if threshold.metric in counts:
        return counts[threshold.metric]
    if column.type not in NUMBERS:
        raise InputError(
            f"A threshold is set on {threshold.metric} of {column.name}, which holds no numbers."
        )
    return SUMMARIES[threshold.metric](column)


def template_checks(scope: Scope, dialect: Dialect, settings: Settings) -> Iterator[Proposal]:
    for name, names in settings.apply.items():
        if not (template := settings.templates.get(name)):
            raise InputError(f"`apply` names no template {name}.{did_you_mean(name, settings.templates)}")
        text = dialect.with_holes(_vetted(name, template, dialect), PLACEHOLDERS)
        used = {PLACEHOLDERS[int(hole)] for _, hole, _, _ in Formatter().parse(text) if hole}
        if ("column" in used) != bool(names):
            advice = "give it some under `apply`" if not names else "its query has no {column}"
            raise InputError(f"The template {name} does not suit its columns: {advice}.")
        if used & {"start", "end"} and not scope.calendar:
            raise InputError(f"The template {name} needs periods, which {scope.table} lacks. Use {{period}}.")
        expect = (
            _fixed(template.warn, template.fail)
            if template.warn or template.fail
            else Fixed(fail=Band(high=0))
        )
        title = Title.literal(template.name or ("{column}: " if names else "") + name.replace("_", " "))
        words = title.en.replace("{{column}}", "{0}" if names else "")
        for column in columns_meant(scope.table, names, settings) if names else [None]:
            yield Proposal.of(
                f"template_{name}",
                (column.name,) if column else (),
                Family.VALIDITY,
                Title(words, words),
                Templated(text, column),
                expect,
                origin=Origin.PERSON,
                what=f"From the template {name}.",
            )


def _vetted(name: str, template: Template, dialect: Dialect) -> str:
    text = with_parsable_placeholders(template.query, PLACEHOLDERS)
    try:
        (tree,) = [tree for tree in sqlglot.parse(text, dialect=dialect.name) if tree]
    except (sqlglot.errors.SqlglotError, ValueError, RecursionError):
        tree = None
    if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.DDL, exp.Into, exp.Lock, exp.Struct):
        raise InputError(
            f"The template {name} must be one SELECT, with no placeholders but "
            "{table}, {column}, {period}, {start} and {end}."
        )
    return dialect.vetted(tree)
