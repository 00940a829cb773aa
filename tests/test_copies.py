"""With --table, every check reads the named data, or is an error."""

import copy
import re
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import duckdb
import polars as pl
import pytest
from tables import LAST, ago, around, changed, counter, daily, one_of

import sodagen
from sodagen.formats.loading import parse_file
from sodagen.formats.redirect import CannotRedirect, Redirect
from sodagen.sources.duckdb import DuckDBDialect
from sodagen.table import Table

KINDS = pytest.mark.parametrize("kind", ["suite", "contract"])
TODAY = pl.col("day") == LAST
ORDERS = daily(
    40,
    40,
    id=counter(),
    shop=one_of("north", "south", "east"),
    amount=around(50, 5),
    search_query=one_of("a"),
).with_columns(parent_id=pl.col("id").shift(1, fill_value=10_000))
BROKEN = changed(ORDERS, "amount", pl.col("amount") * 100, TODAY & (pl.col("shop") == "north"))
BROKEN = changed(BROKEN, "parent_id", 1, pl.col("id") == ORDERS["id"][-1])
SOURCE = {"source": "duckdb:///shop.duckdb"}


def load(**schemas):
    with duckdb.connect("shop.duckdb") as connection:
        for schema, frame in schemas.items():
            connection.register("frame", frame.to_arrow())
            connection.execute(
                f"CREATE SCHEMA IF NOT EXISTS {schema}; CREATE OR REPLACE TABLE {schema}.orders AS FROM frame"
            )


class DuckDBFile:
    schema, options = "prod", SOURCE

    def __init__(self, sodas):
        self.sodas = sodas

    def load(self, frame, name):
        self.table = f"{self.schema}.{name}"
        load(**{self.schema: frame})


def in_another_schema(engine):
    other, kind = copy.copy(engine), type(engine).__name__
    other.schema = f"dev_{uuid4().hex[:8]}"
    if kind == "Snowflake":
        other.schema = other.schema.upper()
    if kind == "BigQuery":
        engine.client.create_dataset(other.schema)
    elif kind != "DuckDBFile":
        engine.execute(f"CREATE {'DATABASE' if 'ClickHouse' in kind else 'SCHEMA'} {other.schema}")

    def load_in_snowflake(frame, name):
        engine.execute(f"USE SCHEMA {other.schema}")
        type(other).load(other, frame, name)
        engine.execute(f"USE SCHEMA {engine.schema}")

    def load_in_clickhouse(frame, name):
        engine.load(frame, name)
        other.table = f"{other.schema}.{name}"
        engine.execute(
            f"CREATE TABLE {other.table} AS {engine.table}",
            f"INSERT INTO {other.table} SELECT * FROM {engine.table}",
        )

    # These two would load into the schema that they began with.
    if kind == "Snowflake":
        other.load = load_in_snowflake
    elif "ClickHouse" in kind:
        other.load = load_in_clickhouse
    return other


def results_on(table, file="orders.yml", **options):
    (report,) = sodagen.run(file, LAST, table=table, **options or SOURCE).reports
    return {result.name: result for result in report.results}


def figures(results):
    return {
        name: (one.outcome, one.value and round(one.value, 6), one.explanation)
        for name, one in results.items()
    }


@pytest.mark.slow
def test_a_copy_gives_what_the_table_would_with_the_same_rows(any_engine):
    engine = any_engine if hasattr(any_engine, "schema") else DuckDBFile(any_engine.sodas)
    dev = in_another_schema(engine)
    dev.load(BROKEN, "orders")
    engine.load(ORDERS, "orders")
    options = engine.options
    house = {
        "references": [{"columns": "parent_id", "table": engine.table, "other_columns": "id"}],
        "totals": [{"table": engine.table, "column": "id", "other_where": "1 = 1"}],
    }
    files = [f"{version}.yml" for version in engine.sodas]
    for version, file in zip(engine.sodas, files, strict=True):
        make = sodagen.suite if version == 3 else sodagen.contract
        make(engine.table, no_llm=True, **house, **options).save(file)
    engine.load(BROKEN, "orders")
    expected = [results_on(None, file, **options) for file in files]
    # Whatever still read the table would now find other figures.
    engine.load(ORDERS.head(50), "orders")
    for file, own in zip(files, expected, strict=True):
        found = results_on(dev.table, file, **options)
        assert figures(found) == figures(own) and "error" not in {one.outcome for one in found.values()}
        assert found["parent_id is always in orders.id"].value == 1
        queries = [one.query for one in found.values() if one.query]
        assert len(queries) > 2 and all(dev.schema in one for one in queries)
        assert not any(re.search(rf"{engine.schema}\W+orders", one) for one in queries)


@KINDS
@pytest.mark.slow
def test_a_file_stands_in_for_a_table_and_a_table_for_a_file(kind):
    load(prod=ORDERS, dev=BROKEN, main=ORDERS)
    ORDERS.write_parquet("orders.parquet")
    BROKEN.write_parquet("broken.parquet")
    getattr(sodagen, kind)("prod.orders", no_llm=True, **SOURCE).save("table.yml")
    getattr(sodagen, kind)("orders.parquet", no_llm=True).save("file.yml")
    for file in ("table.yml", "file.yml"):
        in_dev = results_on("dev.orders", file)
        assert figures(in_dev) == figures(results_on("broken.parquet", file))
        assert {"fail", "pass"} <= {one.outcome for one in in_dev.values()} <= {"fail", "warn", "pass"}


def test_a_reference_to_the_original_file_under_another_name_reads_the_copy():
    ORDERS.write_parquet("export.parquet")
    back = {"columns": "parent_id", "table": "export.parquet", "other_columns": "id"}
    sodagen.suite("export.parquet", no_llm=True, dataset="orders", references=[back]).save("orders.yml")
    ORDERS.filter(pl.col("id") != ORDERS["id"][-2]).write_parquet("copy.parquet")
    assert results_on("copy.parquet", no_store=True)["parent_id is always in export.id"].value == 1


BY_HAND = {
    "suite": """
variables:
  SCHEMA: prod
  MOST: SELECT MAX(amount) FROM ${SCHEMA}.orders WHERE day = DATE '${CHECK_DATE}'
filter prod.orders [newest]: {where: "day = (SELECT MAX(day) FROM prod.orders)"}
checks for prod.orders [newest]:
  - a < 100: {name: In a variable, a query: "${MOST}"}
  - b < 100: {name: In an expression, b expression: MIN((SELECT MAX(amount) FROM PROD.Orders))}
  - failed rows: {name: Rows, fail query: "SELECT * FROM orders WHERE orders.amount > 100"}
  - max(amount) < 100: {name: Own}
  - c < 100: {name: In a view, c query: SELECT MAX(amount) FROM prod.recent}
checks for prod.orders:
  - values in (parent_id) must exist in prod.orders (id): {name: Parent}
""",
    "contract": """
dataset: shop/prod/orders
variables:
  CHECK_DATE: {default: ''}
  MOST: {default: "SELECT MAX(amount) FROM prod.orders WHERE day = DATE '${var.CHECK_DATE}'"}
filter: day = (SELECT MAX(day) FROM prod.orders)
checks:
  - metric: {name: In a variable, query: "${var.MOST}", threshold: &low {must_be_less_than: 100}}
  - metric:
      {qualifier: b, name: In an expression, threshold: *low,
       expression: MIN((SELECT MAX(amount) FROM PROD.Orders))}
  - failed_rows: {name: Rows, query: "SELECT * FROM orders WHERE orders.amount > 100"}
  - metric: {qualifier: c, name: In a view, query: SELECT MAX(amount) FROM prod.recent, threshold: *low}
columns:
  - {name: amount, checks: [aggregate: {name: Own, function: max, threshold: *low}]}
  - name: parent_id
    checks: [invalid: {name: Parent, valid_reference_data: {dataset: shop/prod/orders, column: id}}]
""",
}


@KINDS
def test_checks_by_hand_read_the_copy_and_one_that_cannot_is_an_error(kind):
    load(prod=ORDERS.filter(~TODAY).with_columns(parent_id=1, id=1), dev=BROKEN)
    with duckdb.connect("shop.duckdb") as connection:
        connection.execute("CREATE VIEW prod.recent AS FROM prod.orders")
    Path("orders.yml").write_text(BY_HAND[kind])
    results = results_on("dev.orders")
    in_view = results.pop("In a view")
    assert in_view.outcome == "error" and "reads only other tables or views" in in_view.detail
    assert [one.outcome for one in results.values()] == ["fail"] * 5
    assert [one.query for one in results.values() if "prod" in one.query.lower()] == []
    assert results_on("prod.orders")["In a view"].outcome == "pass"


@KINDS
@pytest.mark.slow
def test_a_total_is_not_passed_by_comparing_the_copy_with_itself(kind):
    load(prod=ORDERS, stg=ORDERS, dev=ORDERS.head(-5))
    getattr(sodagen, kind)("prod.orders", no_llm=True, totals=[{"table": "stg.orders"}], **SOURCE).save(
        "orders.yml"
    )
    outcomes = [results_on(f"{one}.orders")["Number of rows agrees with orders"] for one in ("dev", "stg")]
    assert [one.outcome for one in outcomes] == ["fail", "error"]


def redirected(query, dataset="prod.orders", dialect="duckdb"):
    own = type("Dialect", (DuckDBDialect,), {"name": dialect})()
    source = SimpleNamespace(dialect=own, default_schema=lambda: "main", default_catalog=lambda: None)
    file = parse_file(f"checks for {dataset}:\n  - row_count > 0\n")
    return Redirect(file, source, Table("orders", (), "dev", "shop")).sql(query, "query")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select 'prod.orders' /* prod.orders */ from  shop.prod.orders o", "from  DEV o"),
        ("SELECT prod.orders.id FROM prod . orders", 'SELECT "orders".id FROM DEV'),
        ("SELECT 1 FROM orders JOIN raw.orders USING (id)", "FROM DEV JOIN raw.orders USING (id)"),
        ("SELECT 1 FROM orders, other.prod.orders", "FROM DEV, other.prod.orders"),
        ("WITH Orders AS (FROM orders) SELECT 1 FROM orders", "AS (FROM DEV) SELECT 1 FROM orders"),
        ("SELECT 'Омск😀', ${N}\r\nFROM prod.orders WHERE ${N} > 1", "FROM DEV WHERE ${N} > 1"),
        ("FROM orders UNION SELECT (SELECT 1 FROM orders)", "FROM DEV UNION SELECT (SELECT 1 FROM DEV)"),
    ],
)
def test_only_the_names_of_the_table_change(query, expected):
    found = redirected(query)
    assert found.endswith(expected.replace("DEV", '"dev"."orders"'))
    assert found.count("prod.orders */") == query.count("prod.orders */")


def test_the_spellings_of_other_engines():
    assert (
        redirected("SELECT 1 FROM `shop.prod.orders`", dialect="bigquery") == "SELECT 1 FROM `dev`.`orders`"
    )
    found = redirected("SELECT 1 FROM prod.orders FINAL WHERE id IN prod.orders", dialect="clickhouse")
    assert found == 'SELECT 1 FROM "dev"."orders" FINAL WHERE id IN "dev"."orders"'


@pytest.mark.parametrize(
    ("query", "dataset", "reason"),
    [
        ("SELECT 1 FROM prod.orders WHERE ((", "prod.orders", "cannot read its SQL"),
        ("SELECT 1 FROM orders, ${FROM_OUTSIDE}", "prod.orders", "a variable from outside"),
        ("SELECT 1 FROM orders, query_table('prod.orders')", "prod.orders", "by a path or a function"),
        ("SELECT 1 FROM orders, '/data/orders.csv'", "prod.orders", "by a path or a function"),
        ("SELECT 1 FROM prod.orders", "orders", "whether prod.orders is its own table"),
    ],
)
def test_what_cannot_be_redirected_is_refused(query, dataset, reason):
    with pytest.raises(CannotRedirect, match=reason):
        redirected(query, dataset)


@KINDS
@pytest.mark.parametrize("change", ["a new level", "a lost column"])
@pytest.mark.slow
def test_accepting_on_a_copy_changes_the_file_as_accepting_on_the_table_would(kind, change):
    higher = changed(ORDERS, "amount", pl.col("amount") * 100, pl.col("day") > ago(5))
    later = higher if change == "a new level" else ORDERS.drop("shop")
    load(prod=ORDERS, dev=later)
    getattr(sodagen, kind)("prod.orders", no_llm=True, **SOURCE).save("orders.yml")
    on_copy = sodagen.accept("orders.yml", LAST, table="dev.orders", write=False, **SOURCE)
    load(prod=later)
    assert on_copy.changes and on_copy.diff == sodagen.accept("orders.yml", LAST, write=False, **SOURCE).diff


@pytest.mark.warehouse
@KINDS
def test_on_trino_a_name_of_two_parts_stays_in_the_catalog_of_the_url(trino, iceberg, kind):
    schema, shops = trino.schema, ORDERS.select("shop").unique()
    trino.load(shops, "shops")
    trino.load(ORDERS, "orders")
    iceberg.execute(f"CREATE SCHEMA iceberg.{schema}")
    for name, rows in (("orders", "id > 0"), ("shops", "shop = 'north'")):
        iceberg.execute(
            f"CREATE TABLE iceberg.{schema}.{name} AS SELECT * FROM hive.{schema}.{name} WHERE {rows}"
        )
    options = {"references": [{"columns": "shop", "table": f"{schema}.shops"}], **trino.options}
    options |= {"no_llm": True, "include_families": "consistency"}
    getattr(sodagen, kind)(f"iceberg.{schema}.orders", **options).save("iceberg.yml")
    getattr(sodagen, kind)(f"{schema}.orders", **options).save("hive.yml")
    assert f'"hive"."{schema}"."shops"' in Path("iceberg.yml").read_text()
    trino.load(changed(ORDERS, "shop", pl.lit("west"), TODAY), "orders")
    outcomes = [
        results_on(table, file, **trino.options)["shop is always in shops.shop"].outcome
        for file in ("iceberg.yml", "hive.yml")
        for table in (f"iceberg.{schema}.orders", f"{schema}.orders")
    ]
    assert outcomes == ["pass", "fail"] * 2
