"""The contract in the standard's own JSON Schema, and in real datacontract-cli."""

import json
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jsonschema
import polars as pl
import pytest
import yaml
from tables import CREATED, LAST, ago, around, changed, counter, daily, one_of
from tools import call, contract_outcomes, tool

import sodagen

pytestmark = pytest.mark.slow


def valid(path):
    schema = next(Path(tool("datacontract")).parents[1].rglob("odcs-3.1.0.schema.json"))
    jsonschema.validate(contract := yaml.safe_load(Path(path).read_text()), json.loads(schema.read_text()))
    assert not (done := call(tool("datacontract"), "lint", path)).returncode, done.stdout
    return {one["name"]: one for one in contract["schema"][0]["properties"]}


def until(last, frame):
    """A contract goes by the clock, so its table must be up to date."""
    return frame.with_columns(pl.selectors.datetime() + (last - LAST))


@pytest.fixture
def yesterday():
    now = datetime.now(UTC)
    # No test may see two dates.
    time.sleep(left + 1 if (left := 86400 - now.timestamp() % 86400) < 200 else 0)
    return datetime.now(UTC).date() - timedelta(1)


def test_a_load_that_never_came_fails(orders, yesterday):
    (orders := until(yesterday, orders)).write_parquet("orders.parquet")
    sodagen.odcs("orders.parquet", "orders.odcs.yml", no_llm=True).save()
    orders.filter(yesterday > CREATED).write_parquet("orders.parquet")
    code, alarms = contract_outcomes("orders.odcs.yml")
    assert code == 1 and ("The day has rows", "fail") in alarms


def test_a_file_passes_when_good_and_alarms_as_soda_does(orders, cli, yesterday):
    orders = until(yesterday, changed(orders, "customer_id", None, ago(40) == CREATED))
    orders.write_parquet("orders.parquet")
    code, _, said = cli("odcs", "orders.parquet", "--no-llm", "-o", "orders.odcs.yml")
    assert code == 0 and "Not in ODCS" not in said
    sodagen.suite("orders.parquet", no_llm=True).save("soda.yml")
    columns = valid("orders.odcs.yml")
    assert columns["order_id"]["primaryKey"] and columns["email"]["classification"] == "personal"
    assert (
        columns["amount"]["required"] and "required" not in columns["customer_id"]
    )  # it was empty on one day
    assert contract_outcomes("orders.odcs.yml") == (0, set())
    changed(orders, "amount", pl.col("amount") * 100, yesterday == CREATED).write_parquet("orders.parquet")
    code, alarms = contract_outcomes("orders.odcs.yml")
    (report,) = sodagen.run("soda.yml", yesterday).reports
    assert code == 1 and {(one.name, one.outcome) for one in report.problems} <= alarms
    assert {name for name, _ in alarms} == {one.name for one in report.problems}


def test_a_whole_table_on_postgres_uses_the_standards_metrics(postgres):
    columns = {"kind": one_of(1, 2, 3), "Shop {{ x }}": one_of("it's", "b")}
    frame = daily(1, 900, id=counter(), price=around(50, 5), **columns).drop("day")
    postgres.load(frame)
    postgres.execute("COMMENT ON COLUMN t.price IS 'Net price: ${HOME}'")
    (exported := sodagen.odcs(postgres.table, "t.yml", no_llm=True, **postgres.options)).save()
    assert (
        valid("t.yml")["price"]["description"] == "Net price: $ {HOME}"
        and "metric: nullValues" in exported.yaml
    )
    assert "tester" not in exported.yaml and not exported.left_out
    login = {
        f"DATACONTRACT_POSTGRES_{key}": postgres.connection[own]
        for key, own in (("USERNAME", "user"), ("PASSWORD", "password"))
    }
    assert contract_outcomes("t.yml", **login) == (0, set())
    postgres.load(changed(frame, "kind", 7, pl.col("id") % 2 == 0))
    code, alarms = contract_outcomes("t.yml", **login)
    assert code == 1 and {outcome for name, outcome in alarms if "kind" in name} == {"warn", "fail"}


def test_periods_on_postgres(postgres, orders, yesterday):
    postgres.load(orders := until(yesterday, orders))
    sodagen.odcs(postgres.table, "t.yml", no_llm=True, **postgres.options).save()
    login = {
        f"DATACONTRACT_POSTGRES_{key}": postgres.connection[own]
        for key, own in (("USERNAME", "user"), ("PASSWORD", "password"))
    }
    assert valid("t.yml") and contract_outcomes("t.yml", **login) == (0, set())
    postgres.load(orders.filter((yesterday != CREATED) | (pl.col("order_id") % 9 == 0)))
    assert ("Number of rows is as usual", "fail") in contract_outcomes("t.yml", **login)[1]
