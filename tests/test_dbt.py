"""Real dbt gives what real Soda does, and what dbt declares becomes checks."""

import json
from pathlib import Path

import polars as pl
import pytest
import yaml
from servers import PASSWORD
from tables import CREATED, LAST, ago, around, changed, counter, daily, find, one_of
from tools import Dbt

import sodagen

pytestmark = pytest.mark.slow
TODAY = pl.col("day") == LAST
ODD = "it's {{ 1 + 1 }}"


def in_soda(path, days, **options):
    """On an empty period dbt has no third word, so it passes what does not apply."""
    words = {"not applicable": "pass", "skipped": "fail"}
    return [
        {one.id: words.get(one.outcome, one.outcome) for one in report.results}
        for report in sodagen.run(path, days, no_store=True, **options).reports
    ]


def assert_same(dbt, table, days, **options):
    expected = in_soda("soda.yml", days, dbt_project=dbt.folder)
    assert [dbt.outcomes(day, "-s", "tag:sodagen") for day in days] == expected
    return [set(one.values()) for one in expected]


def generate(dbt, table, **options):
    sodagen.suite(table, no_llm=True, dbt_project=dbt.folder, **options).save("soda.yml")
    exported = sodagen.dbt(table, dbt.folder, no_llm=True, **options)
    exported.save()
    return exported


def test_dbt_agrees_with_soda_on_ordinary_broken_and_empty_days(orders):
    dbt = Dbt()
    dbt.build(orders)
    exported = generate(dbt, "orders", as_of=ago(4), freshness=True)
    assert {"not_null", "unique", "accepted_values"} <= {
        line.strip(" -").partition(":")[0] for line in exported.yaml.splitlines()
    }
    broken = changed(
        orders, "amount", pl.col("amount") * 100, (ago(2) == CREATED) & (pl.col("order_id") % 3 == 0)
    )
    broken = changed(broken, "status", pl.lit("odd"), (ago(2) == CREATED) & (pl.col("order_id") % 90 == 0))
    dbt.build(changed(broken, "quantity", None, ago(1) == CREATED).filter(CREATED != LAST))
    seen = assert_same(dbt, "orders", [ago(3), ago(2), ago(1), LAST])
    assert seen[:2] == [{"pass"}, {"pass", "warn", "fail"}] and "fail" in seen[2] & seen[3]
    assert dbt.outcomes(None, "-s", "orders__loaded") == {"loaded": "fail"}  # yesterday, by the clock
    dbt.build(orders.with_columns(pl.col("quantity").cast(pl.Float64)))
    assert dbt.outcomes(ago(3), "-s", "orders__schema") == {"schema": "fail"}
    dbt.build(orders)
    dbt("parse")  # its own tests are in the manifest now
    assert not sodagen.dbt("orders", dbt.folder, no_llm=True, as_of=ago(4)).diff


def test_on_postgres_with_a_reference_and_awkward_names(postgres):
    columns = {
        ODD: around(50, 5),
        "Shop Name": one_of("a", "b"),
        "var(x)": one_of("ref('x')", "b"),
        'say "hi"': one_of(ODD, "a\\b", "{% x %}"),
    }
    frame = daily(40, 40, id=counter(), store_id=one_of(*range(20)), paid=one_of(1, 2, 3), **columns)
    dbt = Dbt({"models/stores.sql": "select generate_series(0, 19) as store_id"}, postgres)
    dbt("run")
    postgres.load(frame, "Sales")
    references = [{"columns": "store_id", "table": f"{postgres.schema}.stores"}]
    exported = generate(dbt, postgres.table, references=references, timezone="Europe/Berlin")
    assert "to: ref('stores')" in exported.yaml and not exported.left_out
    for name, value in {
        "store_id": 77,
        'say "hi"': pl.lit("it's 2"),
        ODD: None,
        "Shop Name": pl.lit("c"),
    }.items():
        frame = changed(frame, name, value, TODAY & (pl.col("id") % 2 == 0))
    postgres.load(frame, "Sales")
    assert assert_same(dbt, postgres.table, [ago(1), LAST])[0] == {"pass"}
    nodes = json.loads((dbt.folder / "target/manifest.json").read_text())["nodes"].values()
    assert f"{ODD} is always filled in" in {node["description"] for node in nodes}


@pytest.mark.warehouse
def test_on_clickhouse(old_clickhouse):
    login = {"host": "127.0.0.1", "port": old_clickhouse.port, "user": "ann", "password": PASSWORD}
    dbt = Dbt(output={"type": "clickhouse", "schema": "shop", "check_exchange": False, **login})
    frame = daily(30, 40, id=counter(), shop=one_of("a", "b"), amount=around(50, 5))
    old_clickhouse.load(frame, "sales")
    sodagen.dbt("sales", dbt.folder, no_llm=True).save()
    assert set(dbt.outcomes(LAST).values()) == {"pass"}
    old_clickhouse.load(frame.drop("id"), "sales")
    assert dbt.outcomes(LAST, "-s", "test_name:sodagen_columns") == {"schema": "fail"}


DECLARED = """
models:
  - name: orders
    config: {alias: fct_orders, tags: [nightly]}
    columns:
      - name: Order Status
        quote: true
        data_tests:
          - accepted_values: {arguments: {values: [new, paid, "it''s void"]}}
      - name: note
        data_tests:
          - not_null: {config: {severity: warn}}
      - name: size
        data_tests:
          - accepted_values: {arguments: {values: [1, 2, 3], quote: false}, config: {error_if: "> 1000"}}
      - name: id
        data_tests: [unique, not_null]
      - name: email
        config: {meta: {pii: true}}
        data_tests:
          - accepted_values: {arguments: {values: [ann, bob]}}
      - name: store_id
        data_tests:
          - relationships: {arguments: {to: ref('stores'), field: id}}
"""


def test_declared_tests_become_checks_of_their_severity(cli):
    statuses = {"Order Status": one_of("new", "paid", "it's void"), "email": one_of("ann", "bob")}
    frame = daily(
        60, 40, id=counter(), note=one_of("x", "y"), size=one_of(1, 2), store_id=one_of(1, 2, 3), **statuses
    )
    frame = changed(
        frame, "Order Status", pl.lit("lost"), (pl.col("day") > ago(31)) & (pl.col("id") % 4 == 0)
    )
    dbt = Dbt({"models/schema.yml": DECLARED, "models/stores.sql": "select unnest([1, 2, 3]) as id"})
    dbt.build(frame)
    dbt("run", "-s", "stores")
    code, _, said = cli("suite", "tag:nightly", "--dbt-project", "shop", "--no-llm", "-o", "checks")
    assert code == 0, said
    text = Path("checks/fct_orders.yml").read_text()
    assert "accepted_values test of email gets no check" in said and "bob" not in text
    suite = sodagen.suite("orders", dbt_project="shop", no_llm=True).suite
    assert find(suite, "declared_values", "size").metric.allowed == (1, 2, 3) and not find(
        suite, "values", "size"
    )
    for name, value in {"note": None, "size": 9, "store_id": 4, "id": 10_001 + len(frame) - 9}.items():
        frame = changed(frame, name, value, TODAY & (pl.col("id") % 8 == 0))
    dbt.build(frame)
    (found,) = in_soda("checks/fct_orders.yml", LAST, dbt_project="shop")
    alarms = {
        id_.partition("__")[0]: outcome
        for id_, outcome in found.items()
        if "declared" in id_ and outcome != "pass"
    }
    assert alarms == {
        "order_status": "fail",
        "note": "warn",
        "size": "warn",
        "id": "fail",
        "store_id": "fail",
    }
    assert sorted(set(dbt.outcomes().values())) == ["fail", "pass", "warn"]
    ours = yaml.safe_load(sodagen.dbt("orders", "shop", no_llm=True, as_of=ago(1)).yaml)["models"][0]
    assert str(ours).count("accepted_values") == 3 and str(ours).count("'unique'") == 1
