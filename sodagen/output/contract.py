"""A data contract, for Soda Core 4."""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from sodagen.checks.check import Band, Check
from sodagen.checks.periods import Scope
from sodagen.output.soda_text import (
    PERIOD_VARIABLE,
    SCHEMA_NAME,
    builtin,
    comment,
    metric_sql,
    period_start,
    quoted,
    scalar,
    schema_columns,
    setting,
    sql_block,
)
from sodagen.output.suite import Suite
from sodagen.sql import Raw, plain_number


def contract_parts(suite: Suite) -> Iterator[str]:
    """Soda 4 computes a contract in one query, so one that is too long for the engine comes in parts."""
    size = suite.plan.dialect.most_checks or len(suite.checks) or 1
    count = max(1, ceil(len(suite.checks) / size))
    for index in range(count):
        part = replace(suite, checks=suite.checks[index * size : (index + 1) * size])
        heading = [f"# Part {index + 1} of {count}. Run them all."] * (count > 1)
        yield "\n".join((*heading, *_lines(part, first=not index))) + "\n"


def _lines(suite: Suite, first: bool) -> Iterator[str]:
    scope = replace(suite.plan.scope, start=Raw(f"${{var.{PERIOD_VARIABLE}}}"))
    table, dialect = scope.table, suite.plan.dialect
    for line in suite.header() if first else ():
        yield from comment(line)
    path = (
        suite.settings.data_source or dialect.name,
        table.database or table.catalog,
        table.schema or dialect.default_schema,
        table.name,
    )
    yield f"dataset: {scalar('/'.join(filter(None, path)))}"
    if scope.calendar:
        yield f"variables:\n  CHECK_DATE:\n    default: ''\n  {PERIOD_VARIABLE}:"
        yield from sql_block("default", period_start(suite, "${var.CHECK_DATE}", "${soda.NOW}"), "    ")
    if condition := scope.condition():
        yield from sql_block("filter", f"({dialect.print(condition)})", "")

    by_column: dict[str | None, list[Check]] = {}
    for check in suite.checks:
        own = builtin(check, dialect)
        names = [column.name for column in own.columns] if own else check.columns[:1]
        by_column.setdefault(names[0] if len(names) == 1 else None, []).append(check)
    if first or None in by_column:
        yield "\nchecks:"
    if first:
        yield f"  - schema:\n      name: {SCHEMA_NAME[suite.settings.language]}"
        yield "      allow_extra_columns: true\n      allow_other_column_order: true"
    for check in by_column.get(None, ()):
        yield from _check(check, suite, scope, "  ")
    columns = [column for column in schema_columns(suite) if first or column.name in by_column]
    yield "\ncolumns:" if columns else "\ncolumns: []"
    for column in columns:
        yield f"  - name: {scalar(column.name)}"
        # Soda 4 takes a type's name alone, and spells nested and user-defined ones its own way.
        if plain := re.fullmatch(r"([a-z0-9_ ]+)(\([0-9, ]+\))?([a-z ]*)", column.declared):
            yield f"    data_type: {plain[1]}{plain[3]}"
        if column.name in by_column:
            yield "    checks:"
        for check in by_column.get(column.name, ()):
            yield from _check(check, suite, scope, "      ")


def _check(check: Check, suite: Suite, scope: Scope, indent: str) -> Iterator[str]:
    own, inner = builtin(check, suite.plan.dialect), f"{indent}    "
    yield from comment(check.evidence, indent)
    yield f"{indent}- {'metric' if not own else 'aggregate' if own.kind == 'avg' else own.kind}:"
    yield f"{inner}name: {scalar(check.name)}"
    yield f"{inner}qualifier: {check.id}"
    if not own:
        yield from sql_block(*metric_sql(check, suite, scope), inner)
    elif own.kind == "avg":
        yield f"{inner}function: avg"
    elif len(own.columns) > 1:
        yield from setting("columns", tuple(column.name for column in own.columns), inner)
    for key, rule in own.rules if own else ():
        if key == "valid regex":
            yield f"{inner}valid_format: {{name: {check.topic}, regex: {quoted(str(rule))}}}"
        else:
            yield from setting(key.replace(" ", "_"), rule, inner)
    yield from _threshold(check, bool(own and own.percent), inner)


def _threshold(check: Check, percent: bool, indent: str) -> Iterator[str]:
    keys = ["metric: percent"] * percent
    if check.fail:
        keys.append(_passes(check.fail))
    if check.warn:
        warning = ["level: warn", _passes(check.warn)]
        keys += [f"additional: {{{', '.join(warning)}}}"] if check.fail else warning
    if len(keys) == 1:
        yield f"{indent}threshold: {{{keys[0]}}}"
    else:
        yield f"{indent}threshold:"
        yield from (f"{indent}  {key}" for key in keys)


def _passes(band: Band) -> str:
    low, high = (None if bound is None else plain_number(bound) for bound in (band.low, band.high))
    if low is None:
        return "must_be: 0" if band.high == 0 else f"must_be_less_than_or_equal: {high}"
    if low == high:
        return f"must_be: {low}"
    if high is None:
        return f"must_be_greater_than_or_equal: {low}"
    return f"must_be_between: {{greater_than_or_equal: {low}, less_than_or_equal: {high}}}"
