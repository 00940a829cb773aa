"""What SodaCL and contracts have in common."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from textwrap import wrap
from typing import TypeAlias

import yaml
from sqlglot import exp
from sqlglot.errors import SqlglotError

from sodagen.calibration.suite import Suite
from sodagen.checks.check import RULE_TOPIC, Band, Proposal
from sodagen.checks.grains import Hour
from sodagen.checks.metrics import Duplicates, Invalid, Metric, Missing, Percent, Rows, Value
from sodagen.checks.periods import Scope
from sodagen.checks.summaries import Mean
from sodagen.common.rounding import plain_number
from sodagen.common.text import TEMPLATE_MARK, as_plain_text
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import ALL, Part, Raw, Term, call, day_of, sql
from sodagen.table import TEXTS, Column, Table

WIDTH = 116
PERIOD_VARIABLE = "SODAGEN_PERIOD"
CLOCK = sql("CURRENT_TIMESTAMP")
SCHEMA_NAME = "Columns and their types are as expected"
# Words that YAML 1.1 or 1.2 would not leave as text.
KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

Rule: TypeAlias = Value | tuple[Value, ...]


def scalar(value: Rule) -> str:
    """A YAML value that reads back as it is."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(quoted, value))}]"
    plain = isinstance(value, str) and re.fullmatch(
        r"[^\W\d](?:[\w ,.()“”…%/=<>+*\"'-]|:(?=\S))*(?<![ :])", value
    )
    return str(value) if plain and str(value).lower() not in KEYWORDS else quoted(value)


def quoted(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return plain_number(value)
    if value.isprintable() and ("'" not in value or '"' in value):
        return "'" + value.replace("'", "''") + "'"
    # Not JSON's escapes, which split an emoji into two halves that YAML refuses.
    return yaml.dump(value, default_style='"', allow_unicode=value.isprintable(), width=2**30).strip()


def comment(text: str, indent: str = "") -> Iterator[str]:
    lead = f"{indent}# {'  ' * text.startswith(' ')}"
    return (
        lead + line
        for line in wrap(
            as_plain_text(text), WIDTH - len(lead), break_long_words=False, break_on_hyphens=False
        )
    )


def listing(
    key: str, values: Iterable[str], indent: str, brackets: str = "[]", margin: int = 0
) -> Iterator[str]:
    """A flow list or mapping, over as many lines as it needs. They will be indented by `margin` more."""
    line, empty = f"{indent}{key}: {brackets[0]}", True
    for value in values:
        if not empty and len(line) + len(value) > WIDTH - 3 - margin:
            yield f"{line},"
            line = f"{indent}    {value}"
        else:
            line += value if empty else f", {value}"
        empty = False
    yield line + brackets[1]


def setting(key: str, value: Rule, indent: str) -> Iterator[str]:
    if isinstance(value, tuple):
        return listing(key, map(quoted, value), indent)
    return iter([f"{indent}{key}: {quoted(value)}"])


def sql_block(key: str, term: Part, dialect: Dialect, indent: str) -> Iterator[str]:
    """SQL as a literal block, in which nothing needs escaping."""
    line = dialect.print(term)
    if len(indent + key + line) < WIDTH and scalar(line) == line:
        yield f"{indent}{key}: {line}"
        return
    yield f"{indent}{key}: |-"
    lines = [line] if len(indent + line) < WIDTH else dialect.lines(term, WIDTH - len(indent) - 2)
    yield from (f"{indent}  {own}" for piece in lines for own in piece.split("\n"))


def period_start(suite: Suite, check_date: str | None, now: str | None) -> Part:
    """SQL for the start of the period, given placeholders. Without `now`, by the engine's clock."""
    calendar, zone = suite.plan.calendar, suite.plan.zone
    assert calendar
    grain, stated, text = calendar.grain, Raw(f"'{check_date}'"), Raw(f"'{now}'")
    local = call("local_time", call("instant", text) if now else CLOCK, zone)
    if grain == Hour():
        # Any time in the hour, with a T or a space before it.
        hour = sql("REPLACE(SUBSTRING(NULLIF({0}, ''), 1, 13), 'T', ' ') || ':00:00'", stated)
        default = grain.shift_sql(grain.start_sql(local), -suite.settings.delay)
        return sql("COALESCE({0}, {1})", call("timestamp", hour), default) if check_date else default
    today = day_of(sql("SUBSTRING({0}, 1, 10)", text) if now and zone == "UTC" else local)
    default = grain.shift_sql(today, -suite.settings.delay)
    given = day_of(sql("NULLIF({0}, '')", stated))
    return grain.start_sql(sql("COALESCE({0}, {1})", given, default) if check_date else default)


def metric_sql(metric: Metric, scope: Scope, as_query: bool = False) -> tuple[str, Term]:
    """`query` or `expression`, and its SQL."""
    query = metric.query(scope) or (scope.rows().select(metric.expression(scope)) if as_query else None)
    return ("query", query) if query else ("expression", metric.expression(scope))


def schema_columns(suite: Suite) -> list[Column]:
    columns, pseudo = suite.plan.scope.table.columns, suite.plan.dialect.pseudo_columns
    return [
        column for column in columns if column.name not in pseudo and not TEMPLATE_MARK.search(column.name)
    ]


def stated_type(column: Column, table: Table, dialect: Dialect, version: int) -> str:
    """What a schema check says of the column's type, if anything.

    An enum's declaration lists its values, and nested types are spelt differently by each version.
    """
    declared = dialect.soda_type(column, table, version)
    if version == 4:
        # It takes a type's name alone.
        plain = re.fullmatch(r"([a-z0-9_ ]+)(\([0-9, ]+\))?([a-z ]*)", declared)
        return plain[1] + plain[3] if plain else ""
    nested = re.match(r"(struct|row|map|array|union)\(", declared)
    return declared if re.fullmatch(r"[a-z0-9_ ,()\[\]-]+", declared) and not nested else ""


def has_type(column: Column, stated: str, table: Table, dialect: Dialect) -> bool:
    """Whether the column is of the type that a schema check of either kind states."""
    own = (column.declared, *(stated_type(column, table, dialect, version) for version in (3, 4)))
    if any(dialect.same_type(stated.lower(), name) for name in own):
        return True
    try:  # people write synonyms, such as int for integer
        one, other = (exp.DataType.build(name, dialect.name) for name in (stated, column.declared))
    except (SqlglotError, ValueError):
        return False
    return one == other if one.expressions and "(" in stated else one.this == other.this


@dataclass(frozen=True)
class Builtin:
    """One of Soda's own checks, which people read at a glance."""

    kind: str
    columns: tuple[Column, ...] = ()
    percent: bool = False
    rules: tuple[tuple[str, Rule], ...] = ()  # under SodaCL's keys


def builtin(check: Proposal, dialect: Dialect) -> Builtin | None:
    """The built-in check that computes the very same number in both versions of Soda, if there is one."""
    if check.topic.startswith(RULE_TOPIC):
        return None  # its id must stand in the file, to tell whether it was deleted
    metric: Metric = check.metric
    bands = list(check.limits.by_level.values())
    percent = isinstance(metric, Percent)
    if isinstance(metric, Percent):
        # Soda gives an empty period 0%, which must not fall below a band.
        if metric.of != ALL or any(band.low is not None for band in bands):
            return None
        metric = metric.metric
    found = _as_builtin(metric, percent, bands)
    if (
        found
        and all(_is_plain_name(column) for column in found.columns)
        and _sees_as_we_do(found, dialect)
        and all(is_plain(rule, dialect) for _, rule in found.rules)
    ):
        return found
    return None


def _as_builtin(metric: Metric, percent: bool, bands: list[Band]) -> Builtin | None:
    match metric:
        case Rows():
            return Builtin("row_count")
        case Mean(Column() as column, None, None):
            return Builtin("avg", (column,))
        case Missing(Column() as column, stand_ins):
            return Builtin(
                "missing", (column,), percent, (("missing values", stand_ins),) if stand_ins else ()
            )
        case Invalid(Column() as column):
            rules: dict[str, Rule | None] = {
                "valid values": metric.allowed or None,
                "valid regex": metric.pattern or None,
                "valid min": metric.low,
                "valid max": metric.high,
                "missing values": metric.stand_ins or None,
            }
            return Builtin(
                "invalid", (column,), percent, tuple((k, v) for k, v in rules.items() if v is not None)
            )
        # The two count duplicates differently, and agree only on there being none.
        case Duplicates(terms, never_null) if (
            not percent and bands == [Band(high=0)] and (never_null or len(terms) == 1)
        ):
            columns = tuple(term for term in terms if isinstance(term, Column))
            return Builtin("duplicate", columns) if columns == terms else None
    return None


def _sees_as_we_do(own: Builtin, dialect: Dialect) -> bool:
    if dialect.needs_table(own.columns):
        return False
    if "valid regex" in dict(own.rules) and not dialect.soda_matches_patterns:
        return False
    # However text is compared, NULL is NULL.
    is_plain_null = own.kind == "missing" and not own.rules and own.columns[0].type in TEXTS
    return is_plain_null or all(
        dialect.column(column) == dialect.quote(column.name) for column in own.columns
    )


def _is_plain_name(column: Column) -> bool:
    return column == column.stored and not re.search(r"""["'`\\{}%]|^\s|\s$""", column.name)


def is_plain(rule: Rule, dialect: Dialect) -> bool:
    """Soda 3 doubles a backslash, both evaluate templates, and both take bounds as floats."""
    if isinstance(rule, tuple):
        return all(is_plain(value, dialect) for value in rule)
    if isinstance(rule, str):
        return "\\" not in rule and dialect.print(rule) == "'{}'".format(rule.replace("'", "''"))
    return abs(rule) < 2**53
