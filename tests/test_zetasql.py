"""BigQuery's own analyzer takes the SQL of every kind of check: in the file, and for its history."""

import re
from dataclasses import fields, is_dataclass, replace
from inspect import isabstract
from unittest.mock import Mock

import polars as pl
import pytest
from engines import print_contract, print_sodacl
from tables import LAST, around, counter, daily, one_of
from test_hours import CLICKS
from test_nested import EVENTS
from test_past_rows import DELIVERIES, DIMENSION
from test_same_values import in_every_form, in_every_member_form, stores_table, varied_table
from zetasql_bigquery import INGESTED, AnalyzedBigQuery, assert_taken

import sodagen
from sodagen.calibration.history import read_history
from sodagen.checks.base import Metric
from sodagen.checks.check import Band
from sodagen.checks.custom_sql import CustomSql, SqlWithPeriod
from sodagen.checks.periods import Scope
from sodagen.checks.summaries import Silence
from sodagen.checks.whole_table import TableDuplicates
from sodagen.formats.loading import parse_file
from sodagen.formats.metric_data import as_data, metric_from
from sodagen.formats.periods import VARIABLE
from sodagen.formats.soda_text import PERIOD_VARIABLE, metric_sql
from sodagen.rules import propose
from sodagen.sql.terms import columns_in
from sodagen.table import Column, Table, Type

pytestmark = pytest.mark.warehouse
SALES = daily(
    40, 40, id=counter(), shop_id=one_of(1.0, 2.0, 3.0), kind=one_of("a", "b"), amount=around(50, 5)
)
HOUSE_RULES = {
    "references": [{"columns": "shop_id", "table": "shops", "other_columns": "shops"}],
    "totals": [{"table": "mart", "column": "amount", "other_column": "revenue"}],
    "templates": {"own": {"query": "SELECT COUNT(*) FROM {table} WHERE {period} AND {column} = 'x'"}},
    "apply": {"own": ["kind"]},
    "thresholds": [
        {"metric": name, "column": "amount", "fail": {"min": 0}} for name in ("min", "max", "sum")
    ],
}


def cases():
    """Tables and options that call on every kind of metric. Their keys are floats, which BigQuery minds."""
    float_store = pl.col("store").str.slice(1).cast(pl.Float64)
    in_utc = CLICKS.with_columns(pl.col("at").dt.replace_time_zone("UTC"))
    return {
        "varied": (varied_table().cast({"id": pl.Float64}), {"date_column": "day"}),
        "stores": (stores_table().with_columns(float_store), {"segment_by": "store"}),
        "versions": (DIMENSION.cast({"customer_id": pl.Float64}), {"version_key": "customer_id"}),
        "updates": (DELIVERIES, {"timezone": "Asia/Tokyo"}),
        "hours": (
            in_utc,
            {"grain": "hour", "freshness": True, "timezone": "Europe/Berlin"},
        ),
        "nested": (EVENTS, {"grain": "week"}),
        "spelt": (SALES.with_columns(pl.col("day").dt.strftime("%d.%m.%Y")), {"max_scan_rows": 600}),
        "filtered": (SALES, {"period_filter": "day >= {start} AND day < {end}", "where": "amount > 0"}),
        "whole": (SALES.select("kind", "shop_id"), {}),
        "house": (SALES, HOUSE_RULES),
        # Named like a column, like the dataset, and like both.
        "amount": (SALES, {}),
        "kind": (SALES, {}),
        "day": (SALES, {}),
        "shop": (SALES.rename({"kind": "shop"}), {}),
        "ingested": (SALES.with_columns(pl.col("day").alias(INGESTED)), {}),
        "ingested_hourly": (in_utc.with_columns(pl.col("at").dt.truncate("1h").alias(INGESTED)), {}),
        "ingested_and_dated": (SALES.with_columns(pl.col("day").alias(INGESTED)), {"date_column": "day"}),
    }


@pytest.fixture(scope="module")
def suites(tmp_path_factory):
    """Each with a candidate of every shape. Generating it has had ZetaSQL judge every query."""
    found = {}
    with pytest.MonkeyPatch.context() as patch:
        bigquery = AnalyzedBigQuery(tmp_path_factory.mktemp("bigquery"), patch)
        bigquery.load(pl.DataFrame({"shops": [1.0, 2.0, 3.0]}), "shops")
        bigquery.load(SALES.group_by("day").agg(revenue=pl.col("amount").sum()), "mart")
        for name, (frame, options) in cases().items():
            unit = "HOUR" if "at" in frame else "DAY"
            bigquery.load(frame, name, **({"timePartitioning": {"type": unit}} if INGESTED in frame else {}))
            suite = sodagen.suite(name, **bigquery.options, **options).suite
            checks = [*suite.checks, *propose(suite.sample)]
            if name == "varied":
                checks = [*in_every_form(checks, suite.plan.scope), *in_every_member_form(checks)]
                checks.append(
                    replace(checks[0], metric=TableDuplicates((suite.plan.scope.table.column("id"),)))
                )
                checks.append(replace(checks[0], metric=CustomSql("MAX(`tax`)")))
                checks.append(replace(checks[0], metric=SqlWithPeriod(("SELECT UNIX_DATE(", ")"), True)))
            distinct = {(check.topic, shape_of(check.metric)): check for check in checks}.values()
            limited = (replace(c, id=f"c{n}", warn=Band(high=0), fail=None) for n, c in enumerate(distinct))
            found[name] = replace(suite, checks=tuple(limited))
    return found


def parts_of(value, kind):
    """The values of that kind in a value, however deep."""
    if isinstance(value, kind):
        yield value
    inner = (getattr(value, field.name) for field in fields(value)) if is_dataclass(value) else ()
    for part in value if isinstance(value, tuple) else inner:
        yield from parts_of(part, kind)


def shape_of(metric):
    """Metrics of one shape have the same SQL, but for names and numbers."""
    return (*map(type, parts_of(metric, Metric)), *{column.type: None for column in columns_in(metric)})


def tables_for(scope, metrics):
    """Of another table, a metric keeps only the columns that it reads."""
    others = {table.name: dict[str, Column]() for table in parts_of(metrics, Table)}
    for column in parts_of(metrics, Column):
        for columns in others.values():
            columns[column.stored.name] = column.stored
    return [scope.table, *(Table(name, tuple(own.values())) for name, own in others.items())]


def as_soda_runs(text, suite):
    """A file's own SQL, with its variables filled in, in the queries that Soda makes of it."""
    file, plan = parse_file(text), suite.plan
    instant, period = "2025-06-30T04:00:00+00:00", plan.dialect.print(max(plan.periods, default=LAST))
    values = {"CHECK_DATE": "", "NOW": instant, PERIOD_VARIABLE: period}
    statements = []
    if default := file.content.get("variables", {}).get(PERIOD_VARIABLE):
        statements.append(f"SELECT {default if file.version == 3 else default['default']}")
    for check in (one for one in file.checks() if one.kind != "schema"):
        rows = f"{plan.dialect.print(plan.scope.table)} WHERE {file.filter_of(check) or 'TRUE'}"
        rows = rows if file.version == 3 else f"(SELECT * FROM {rows}) AS _soda_filtered_dataset"
        # Soda's own checks name the bare column. ZetaSQL refuses a row in place of it here.
        own = ", ".join(f"MAX(`{column}`)" for column in check.columns) or "COUNT(*)"
        statements.append(check.query or f"SELECT {check.expression or own} FROM {rows}")
    return [VARIABLE.sub(lambda found: values[found[1]], one) for one in dict.fromkeys(statements)]


def statements_of(metric, plan):
    """For the check, for its history, and for the rows that explain it."""
    scope, history = replace(plan.scope, start=(plan.periods or [LAST])[-1]), []
    source = Mock(
        rows_of_each=lambda queries, *_: [history.append(query) or [] for query in queries],
        frame=lambda query, schema: history.append(query) or pl.DataFrame(schema=schema),
    )
    read_history(source, replace(plan, scan=replace(plan.scan, sampled=0)), metric.measures())
    queries = (metric_sql(metric, scope, as_query=True)[1], metric.failing_rows(scope.rows()), *history)
    return [plan.dialect.print(query) for query in queries if query]


def with_column(value, old, new):
    """A scope inside a metric is another table's."""
    if isinstance(value, tuple):
        return tuple(with_column(part, old, new) for part in value)
    if not is_dataclass(value) or isinstance(value, Scope):
        return value
    if value == old:
        return new
    given = (field.name for field in fields(value) if field.init)
    return replace(value, **{name: with_column(getattr(value, name), old, new) for name in given})


def one_of_each_kind(suites):
    checks = ((check.metric, suite.plan) for suite in suites.values() for check in suite.checks)
    return {tuple(map(type, parts_of(metric, Metric))): (metric, plan) for metric, plan in checks}.values()


def test_the_tables_call_on_every_kind_of_metric(suites):
    """A new kind needs a table or an option in `cases` that gives it."""

    def kinds_of(parent):
        return {kind for child in parent.__subclasses__() for kind in (child, *kinds_of(child))}

    own = (kind for kind in kinds_of(Metric) if kind.__module__.startswith("sodagen."))
    checks = (check for suite in suites.values() for check in suite.checks)
    covered = {type(metric) for check in checks for metric in parts_of(check.metric, Metric)}
    assert {kind for kind in own if not isabstract(kind)} - covered == {Silence}  # only for streams


@pytest.mark.parametrize("print_", [print_sodacl, print_contract])
def test_the_checks_as_each_soda_runs_them(suites, print_):
    for suite in suites.values():
        tables = tables_for(suite.plan.scope, tuple(check.metric for check in suite.checks))
        for statement in as_soda_runs(print_(suite), suite):
            assert_taken(statement, tables)


def test_a_metric_reads_back_with_the_same_sql(suites):
    scope = suites["house"].plan.scope
    for metric in (check.metric for check in suites["house"].checks):
        assert metric_from(as_data(metric, scope.table), scope.table) == metric


def test_each_kind_with_a_column_that_has_a_name_of_the_querys_own(suites):
    """Such as its table's, or one that the query gives to a value or to a subquery."""
    tried = set()
    for metric, plan in one_of_each_kind(suites):
        table, statements = plan.scope.table, statements_of(metric, plan)
        aliases = re.findall(r"\bAS ([a-z_]+)\b|\b([a-z_]+) AS \(", " ".join(statements))
        names = {name for pair in aliases for name in pair if name and not name.startswith("sodagen_")}
        read = [column.stored for column in columns_in(metric) if column.stored in table.columns]
        for old in {*read[:2], *plan.date_columns[:1]} - {c for c in table.columns if c.name == INGESTED}:
            for name in (name for name in (table.name, *sorted(names)) if not table.has(name)):
                tried.add(name)
                new = replace(old, name=name, qualified=name == table.name)
                renamed, *parts = with_column((metric, table, plan.calendar), old, new)
                scope = Scope(*parts, plan.scope.where)
                tables = tables_for(scope, renamed)
                for statement in statements_of(renamed, replace(plan, scope=scope)):
                    if f"`{name}`" in statement:
                        assert_taken(statement, tables)
    assert {"n", "v", "varied"} <= tried


def test_zetasql_refuses_what_bigquery_does():
    tables = [Table("t", (Column("t", Type.INTEGER), Column("n", Type.FLOAT)))]
    assert_taken("SELECT t.t + n FROM shop.t", tables)
    for statement in (
        "SELECT COUNT(*) OVER (PARTITION BY n) FROM shop.t",
        "SELECT COUNT(*) AS n FROM shop.t GROUP BY n",
        "SELECT MAX(t) FROM shop.t",
    ):
        with pytest.raises(AssertionError, match="INVALID_ARGUMENT"):
            assert_taken(statement, tables)
