"""SodaCL, for Soda Core 3."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Band, Proposal
from sodagen.checks.periods import Scope
from sodagen.common.rounding import plain_number
from sodagen.formats.identity import soda_identity
from sodagen.formats.soda_text import (
    PERIOD_VARIABLE,
    SCHEMA_NAME,
    Builtin,
    Rule,
    builtin,
    comment,
    listing,
    metric_sql,
    period_start,
    scalar,
    schema_columns,
    setting,
    sql_block,
    stated_type,
)
from sodagen.reports.wording import translated
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Raw, call, sql

INDENT = " " * 6
SODACL_WORDS = {
    "d",
    "h",
    "m",
    "for",
    "and",
    "between",
    "not",
    "in",
    "warn",
    "fail",
    "pass",
    "change",
    "percent",
    "last",
    "with",
    "filter",
    "default",
}


def print_sodacl(suite: Suite, filter_name: str | None = None) -> str:
    return "\n".join(_lines(suite, filter_name)) + "\n"


def _lines(suite: Suite, filter_name: str | None) -> Iterator[str]:
    scope = replace(
        suite.plan.scope, start=Raw(f"${{{PERIOD_VARIABLE}}}"), now=call("instant", Raw("'${NOW}'"))
    )
    dialect, dataset = suite.plan.dialect, _dataset(suite)
    for line in suite.header():
        yield from comment(line)
    if scope.calendar:
        yield "variables:"
        yield from sql_block(PERIOD_VARIABLE, period_start(suite, "${CHECK_DATE}", "${NOW}"), dialect, "  ")
    if condition := scope.condition():
        dataset += f" [{filter_name or ('period' if scope.calendar else 'rows')}]"
        yield f"\n{as_key(f'filter {dataset}')}:"
        # Soda does not put a filter in parentheses everywhere.
        yield from sql_block("where", sql("({0})", condition), dialect, "  ")
    yield f"\n{as_key(f'checks for {dataset}')}:"
    with_schema = suite.settings.wants("schema") and not scope.table.hidden
    # To look a table's columns up, Soda takes off no other quotes than double ones.
    is_apart = dialect.soda_knows_schema and dataset.startswith("`")
    if with_schema and not is_apart:
        yield from _schema(suite)
    column: tuple[str, ...] = ()
    for check in suite.checks:
        if check.columns[:1] != column:
            yield ""
        column = check.columns[:1]
        yield from comment(check.evidence, "  ")
        yield from _check(check, suite, scope)
    if with_schema and is_apart:
        yield "\n# Soda finds the table's columns only under its name without backticks."
        yield f"{as_key(f'checks for {_unquoted(scope.table.name)}')}:"
        yield from _schema(suite)


def _dataset(suite: Suite) -> str:
    """Without its schema, where Soda takes that from its configuration."""
    table, dialect = suite.plan.scope.table, suite.plan.dialect
    qualified = not dialect.soda_knows_schema and (table.catalog or table.schema != dialect.default_schema)
    names = filter(None, (table.catalog, table.schema, table.name) if qualified else (table.name,))
    return ".".join(name if _is_bare(name, dialect) else dialect.quote(name) for name in names)


def _is_bare(name: str, dialect: Dialect) -> bool:
    return dialect.is_bare(name) and name.lower() not in SODACL_WORDS


def _unquoted(name: str) -> str:
    """One that SodaCL cannot parse becomes a string in a template, which Soda fills in after parsing."""
    if re.fullmatch(r"[A-Za-z_][\w$-]*", name) and name not in SODACL_WORDS:
        return name
    escaped = re.sub(r"\W", lambda mark: f"\\u{ord(mark[0]):04x}", name)
    return f"${{'{escaped}'}}"


def as_key(text: str) -> str:
    return text if re.fullmatch(r"""[\w `"()\[\],.<>=-]+""", text) else scalar(text)


def _schema(suite: Suite) -> Iterator[str]:
    columns, plan = schema_columns(suite), suite.plan
    types = {c.name: stated_type(c, plan.scope.table, plan.dialect, 3) for c in columns}
    yield "  - schema:"
    yield f"{INDENT}name: {translated(SCHEMA_NAME, suite.settings.language)}"
    yield f"{INDENT}fail:"
    yield from listing("when required column missing", (in_flow(c.name) for c in columns), f"{INDENT}  ")
    yield from listing(
        "when wrong column type",
        (f"{in_flow(name)}: {in_flow(type_)}" for name, type_ in types.items() if type_),
        f"{INDENT}  ",
        "{}",
    )


def in_flow(text: str) -> str:
    return scalar(text) if re.fullmatch(r"[\w ]+", text) else scalar((text,))[1:-1]


def _check(check: Proposal, suite: Suite, scope: Scope) -> Iterator[str]:
    own = builtin(check, suite.plan.dialect)
    metric = _builtin_metric(own, suite) if own else check.id
    inline = check.fail if not check.warn else None
    yield f"  - {as_key(f'{metric} {passing(inline, check.counts, bool(own))}' if inline else metric)}:"
    yield f"{INDENT}name: {scalar(check.name)}"
    if own:
        yield f"{INDENT}identity: {soda_identity(scope.table.name, check.id)}"
        for key, rule in own.rules:
            yield from setting(key, escaped(rule), INDENT)
        if own.kind in ("missing", "invalid", "duplicate"):
            yield f"{INDENT}samples limit: 0"
    else:
        kind, term = metric_sql(check.metric, scope)
        yield from sql_block(f"{check.id} {kind}", term, suite.plan.dialect, INDENT)
    for level, band in () if inline else check.limits.by_level.items():
        yield f"{INDENT}{level}: when {alarming(band)}"


def _builtin_metric(own: Builtin, suite: Suite) -> str:
    if not own.columns:
        return own.kind
    name = own.kind if own.kind == "avg" else f"{own.kind}_{'percent' if own.percent else 'count'}"
    return f"{name}({', '.join(suite.plan.dialect.quote(column.name) for column in own.columns)})"


def escaped(rule: Rule) -> Rule:
    """Soda 3 pastes values into SQL as they are."""
    if isinstance(rule, tuple):
        return tuple(value.replace("'", "''") if isinstance(value, str) else value for value in rule)
    return rule


def passing(band: Band, counts: bool = False, is_builtin: bool = False) -> str:
    if band.low is None:
        return "= 0" if band.high == 0 and counts else f"<= {plain_number(band.high or 0)}"
    if band.high is None:
        return "> 0" if band.low == 1 and counts and is_builtin else f">= {plain_number(band.low)}"
    if band.low == band.high != 0:
        return f"= {plain_number(band.low)}"
    return f"between {plain_number(band.low)} and {plain_number(band.high)}"


def alarming(band: Band) -> str:
    if band.low is None:
        return f"> {plain_number(band.high or 0)}"
    if band.low == band.high != 0:
        return f"!= {plain_number(band.low)}"
    return f"< {plain_number(band.low)}" if band.high is None else f"not {passing(band)}"
