"""What SodaCL and contracts have in common."""

import re
from dataclasses import dataclass
from typing import Self

from sqlglot import exp
from sqlglot.errors import SqlglotError

from sodagen.calibration.suite import Suite
from sodagen.checks.base import Metric
from sodagen.checks.check import RULE_TOPIC, Band, Check
from sodagen.checks.grains import Hour
from sodagen.checks.ids import slug
from sodagen.checks.periods import Scope
from sodagen.checks.traits import Builtin
from sodagen.common.text import TEMPLATE_MARK
from sodagen.formats.yaml_lines import WIDTH, Rule
from sodagen.settings.model import Settings
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Part, Raw, Term, call, day_of, sql
from sodagen.table import TEXTS, Column, Table

PERIOD_VARIABLE = "SODAGEN_PERIOD"
PLAIN_SQL = re.compile(r"(?=.*\()[\w(](?:(?!: | #).)*[^:\s]")  # that YAML takes for text as it stands
CLOCK = sql("CURRENT_TIMESTAMP")
SCHEMA_NAME = "Columns and their types are as expected"


@dataclass(frozen=True)
class Context:
    """What printing a check needs to know of its table."""

    scope: Scope
    dialect: Dialect
    settings: Settings

    @classmethod
    def of(cls, suite: Suite) -> Self:
        return cls(suite.plan.scope, suite.plan.dialect, suite.settings)


def sql_block(key: str, term: Part, dialect: Dialect, margin: int) -> list[str]:
    """SQL as a literal block, in which nothing needs escaping. It will be indented by `margin`."""
    line = dialect.print(term)
    if margin + len(key + line) + 2 <= WIDTH and PLAIN_SQL.fullmatch(line):
        return [f"{key}: {line}"]
    lines = [line] if margin + len(line) + 2 <= WIDTH else dialect.lines(term, WIDTH - margin - 2)
    return [f"{key}: |-", *(f"  {own}" for piece in lines for own in piece.split("\n"))]


def sql_variable(table: Table, id_: str) -> str:
    """With the table, as one scan of Soda 3 shares its variables among all files."""
    return f"{slug(table.name)}_{id_}"


def period_start(context: Context, check_date: str | None, now: str | None) -> Part:
    """SQL for the start of the period, given placeholders. Without `now`, by the engine's clock."""
    calendar, zone = context.scope.calendar, context.settings.timezone.key
    assert calendar
    grain, stated, text = calendar.grain, Raw(f"'{check_date}'"), Raw(f"'{now}'")
    local = call("local_time", call("instant", text) if now else CLOCK, zone)
    if grain.is_timed:
        # Any time in the hour, with a T or a space before it.
        hour = sql("REPLACE(SUBSTRING(NULLIF({0}, ''), 1, 13), 'T', ' ') || ':00:00'", stated)
        minute = sql("REPLACE(SUBSTRING(NULLIF({0}, '') || 'T00:00', 1, 16), 'T', ' ') || ':00'", stated)
        start = call("timestamp", hour) if grain == Hour() else grain.start_sql(call("timestamp", minute))
        default = grain.shift_sql(grain.start_sql(local), -context.settings.delay)
        return sql("COALESCE({0}, {1})", start, default) if check_date else default
    today = day_of(sql("SUBSTRING({0}, 1, 10)", text) if now and zone == "UTC" else local)
    default = grain.shift_sql(today, -context.settings.delay)
    given = day_of(sql("NULLIF({0}, '')", stated))
    return grain.start_sql(sql("COALESCE({0}, {1})", given, default) if check_date else default)


def metric_sql(metric: Metric, scope: Scope, as_query: bool = False) -> tuple[str, Term]:
    """`query` or `expression`, and its SQL."""
    query = metric.query(scope) or (scope.rows().select(metric.expression(scope)) if as_query else None)
    return ("query", query) if query else ("expression", metric.expression(scope))


def stated_types(context: Context, version: int) -> dict[str, str]:
    """For each column that a schema check can name."""
    table, pseudo = context.scope.table, context.dialect.pseudo_columns
    columns = (one for one in table.columns if one.name not in pseudo and not TEMPLATE_MARK.search(one.name))
    return {column.name: stated_type(column, table, context.dialect, version) for column in columns}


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


def builtin(check: Check, dialect: Dialect) -> Builtin | None:
    """The built-in check that computes the very same number in both versions of Soda, if there is one."""
    if check.topic.startswith(RULE_TOPIC):
        return None  # its id must stand in the file, to tell whether it was deleted
    own, bands = check.metric.builtin, list(check.limits.by_level.values())
    if not own or not own.is_exact:
        return None
    # Soda gives an empty period 0%, which must not fall below a band.
    if own.percent and any(band.low is not None for band in bands):
        return None
    # The two count duplicates differently, and agree only on there being none.
    if own.kind == "duplicate" and (own.percent or bands != [Band(high=0)]):
        return None
    is_printable = (
        len(own.columns) == len(own.terms)
        and all(map(_is_plain_name, own.columns))
        and all(is_plain(rule, dialect) for _, rule in own.rules)
    )
    return own if is_printable and _sees_as_we_do(own, dialect) else None


def _sees_as_we_do(own: Builtin, dialect: Dialect) -> bool:
    if dialect.needs_table(own.columns):
        return False
    if not {own.kind, *dict(own.rules)}.isdisjoint(dialect.soda_misreads):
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
