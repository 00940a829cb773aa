"""A data contract, for Soda Core 4."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from math import inf

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Band, Proposal
from sodagen.checks.periods import Scope
from sodagen.formats.soda_text import (
    PERIOD_VARIABLE,
    SCHEMA_NAME,
    Builtin,
    builtin,
    comment,
    metric_sql,
    period_start,
    quoted,
    scalar,
    schema_columns,
    setting,
    sql_block,
    stated_type,
)
from sodagen.reports.wording import translated
from sodagen.sql.terms import Raw, call, sql


def split_contract(suite: Suite, known: Sequence[Collection[str]] = ()) -> list[Suite]:
    """Soda 4 computes a contract in one query, so one that is too long for the engine comes in parts.

    A check stays in the part whose file has `known` its id.
    """
    size = suite.plan.dialect.most_checks or inf
    parts: list[list[Proposal]] = [[] for _ in known] or [[]]
    room = [size - len(ids) for ids in known] or [size]
    for check in suite.checks:
        if (home := next((n for n, ids in enumerate(known) if check.id in ids), None)) is None:
            if max(room) < 1:
                parts, room = [*parts, []], [*room, size]
            home = next(n for n, left in enumerate(room) if left >= 1)
            room[home] -= 1
        parts[home].append(check)
    return [replace(suite, checks=tuple(part)) for part in parts]


def print_contract(
    suite: Suite, part: int = 0, parts: int = 1, apart: bool = False, built_ins: bool = True
) -> str:
    """If `apart`, the contract gets no filter and each check names its own rows.

    Under somebody else's filter even a built-in check would not see them all, so `built_ins` is then off.
    """
    heading = [f"# Part {part + 1} of {parts}. Run them all."] if parts > 1 else []
    return "\n".join((*heading, *_lines(suite, not part, apart, built_ins))) + "\n"


def _lines(suite: Suite, first: bool, apart: bool, built_ins: bool) -> Iterator[str]:
    scope = replace(
        suite.plan.scope, start=Raw(f"${{var.{PERIOD_VARIABLE}}}"), now=call("instant", Raw("'${soda.NOW}'"))
    )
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
        yield from sql_block(
            "default", period_start(suite, "${var.CHECK_DATE}", "${soda.NOW}"), dialect, "    "
        )
    if not apart and (condition := scope.condition()):
        yield from sql_block("filter", sql("({0})", condition), dialect, "")

    by_column: dict[str | None, list[Iterator[str]]] = {}
    for check in suite.checks:
        own = builtin(check, dialect) if built_ins else None
        names = [column.name for column in own.columns] if own else check.columns[:1]
        under = table.column(names[0]).stored.name if len(names) == 1 else None
        under = None if under in dialect.pseudo_columns else under
        by_column.setdefault(under, []).append(
            _check(check, own, suite, scope, apart, "  " if under is None else "      ")
        )
    with_schema = first and suite.settings.wants("schema")
    if with_schema or None in by_column:
        yield "\nchecks:"
    if with_schema:
        yield f"  - schema:\n      name: {translated(SCHEMA_NAME, suite.settings.language)}"
        yield "      allow_extra_columns: true\n      allow_other_column_order: true"
    for lines in by_column.get(None, ()):
        yield from lines
    columns = [column for column in schema_columns(suite) if first or column.name in by_column]
    yield "\ncolumns:" if columns else "\ncolumns: []"
    for column in columns:
        yield f"  - name: {scalar(column.name)}"
        if type_ := stated_type(column, table, dialect, 4):
            yield f"    data_type: {type_}"
        if column.name in by_column:
            yield "    checks:"
        for lines in by_column.get(column.name, ()):
            yield from lines


def _check(
    check: Proposal, own: Builtin | None, suite: Suite, scope: Scope, apart: bool, indent: str
) -> Iterator[str]:
    inner = f"{indent}    "
    yield from comment(check.evidence, indent)
    yield f"{indent}- {'metric' if not own else 'aggregate' if own.kind == 'avg' else own.kind}:"
    yield f"{inner}name: {scalar(check.name)}"
    yield f"{inner}qualifier: {check.id}"
    if own and apart and (condition := scope.condition()):
        yield from sql_block("filter", sql("({0})", condition), suite.plan.dialect, inner)
    if not own:
        # Soda 4 ignores a check's own filter on an expression, and computes it on a subquery.
        as_query = apart or suite.plan.dialect.needs_table(check.metric)
        yield from sql_block(*metric_sql(check.metric, scope, as_query), suite.plan.dialect, inner)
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


def _threshold(check: Proposal, percent: bool, indent: str) -> Iterator[str]:
    keys = ["metric: percent"] if percent else []
    if check.fail:
        keys.append(passing(check.fail, check.counts))
    if check.warn:
        warning = ["level: warn", passing(check.warn, check.counts)]
        keys += [f"additional: {{{', '.join(warning)}}}"] if check.fail else warning
    if len(keys) == 1:
        yield f"{indent}threshold: {{{keys[0]}}}"
    else:
        yield f"{indent}threshold:"
        yield from (f"{indent}  {key}" for key in keys)


def passing(band: Band, counts: bool) -> str:
    low, high = band.printed_ends
    if low is None:
        return "must_be: 0" if band.high == 0 and counts else f"must_be_less_than_or_equal: {high}"
    if low == high != "0":
        return f"must_be: {low}"
    if high is None:
        return f"must_be_greater_than_or_equal: {low}"
    return f"must_be_between: {{greater_than_or_equal: {low}, less_than_or_equal: {high}}}"
