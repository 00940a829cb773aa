"""No OpenMetadata server can be had. Ours follows its source, and its own models judge the payloads."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import pytest
from tables import LAST, ago, around, changed, daily, one_of
from test_catalog import openmetadata
from tools import call, tool

import sodagen

SALES = daily(
    30,
    30,
    amount=around(50, 5),
    email=lambda rng, day: f"ann{rng.randrange(99)}@example.org",
    **{"a|b": one_of(1, 2)},
)
BROKEN = changed(
    changed(SALES, "amount", None, pl.col("day") == LAST),
    "email",
    pl.lit("bob@secret"),
    pl.col("day") == LAST,
)
TABLE = {"fullyQualifiedName": "s.d.m.sales", "columns": [{"name": name.upper()} for name in SALES.columns]}
VALIDATE = """
import json, sys
from importlib.util import find_spec, module_from_spec
sys.modules["metadata"] = module_from_spec(find_spec("metadata"))  # its __init__ needs 44 packages
from metadata.generated.schema.api.tests.createTestCase import CreateTestCaseRequest as testCases
from metadata.generated.schema.api.tests.createTestCaseResult import CreateTestCaseResult as testCaseResults
from metadata.generated.schema.api.tests.createTestDefinition import CreateTestDefinitionRequest as definition
for kind, body in json.load(open("sent.json")):
    print(type(globals().get(kind, definition).model_validate(body)).__name__)
"""


@pytest.fixture
def catalog(http):
    tables, definitions = openmetadata({"s.d.m.sales": TABLE}), {}

    def answer(request):
        kind, _, name = request.path.removeprefix("/api/v1/dataQuality/").rpartition("/")
        if server.is_down():
            return 503, {}
        if name == "testDefinitions":
            return definitions.setdefault(request.body["name"], request.body)
        if kind == "testDefinitions/name":
            return definitions.get(name) or (404, {"code": 404})
        if name == "testCases":
            assert request.body["testDefinition"] in definitions
            full = request.body["entityLink"][12:-1].replace("::columns::", ".") + "." + request.body["name"]
            server.results.setdefault(full, [])
            return {"fullyQualifiedName": full}
        if kind != "testCases/testCaseResults":
            return tables(request)
        results = server.results[unquote(name)]
        if request.method == "POST":
            results.append(request.body)
            return 201, request.body
        first, last = (int(request.query[end]) for end in ("startTs", "endTs"))
        return {"data": [one for one in results if first <= one["timestamp"] <= last]}

    server = http(answer)
    server.results, server.is_down = {}, lambda: False
    server.statuses = lambda name: [one["testCaseStatus"] for one in server.results[f"s.d.m.sales.{name}"]]
    SALES.write_parquet("sales.parquet")
    sodagen.suite("sales.parquet", no_llm=True).save("t.yml")
    BROKEN.write_parquet("sales.parquet")
    Path(".env").write_text(f"SODAGEN_CATALOG_URL={server.url}\nSODAGEN_CATALOG_TOKEN=tok3n\n")
    return server


@pytest.mark.slow
def test_twice_adds_nothing_and_nothing_personal_is_sent(catalog, cli):
    assert cli("run", "t.yml", "--date", LAST)[0] == 1 and not catalog.requests
    for _ in range(2):
        assert cli("run", "t.yml", "--from", ago(1), "--to", LAST, "--publish")[0] == 1
        assert catalog.statuses("AMOUNT.sodagen_amount__filled") == ["Success", "Failed"]
    assert catalog.statuses("sodagen_can_run") == ["Success"] and "@" not in str(
        [one.body for one in catalog.requests]
    )
    SALES.write_parquet("sales.parquet")
    BROKEN.write_parquet("copy.parquet")
    sodagen.run("t.yml", LAST, publish=True, no_store=True)
    sodagen.run("t.yml", LAST, table="copy.parquet", publish=True)
    assert catalog.statuses("AMOUNT.sodagen_amount__filled") == ["Success", "Failed", "Success"]


def test_an_outage_loses_no_result(catalog):
    catalog.is_down = lambda: len(catalog.requests) > 12
    run = sodagen.run("t.yml", [ago(2), ago(1)], publish=True)
    assert run.exit_code == 0 and "The next run will try again" in run.undelivered[0]
    catalog.is_down = lambda: False
    assert not sodagen.run("t.yml", LAST, publish=True).undelivered
    assert catalog.statuses("sodagen_loaded") == ["Success"] * 3


def test_publishing_needs_a_catalog(catalog):
    Path(".env").unlink()
    with pytest.raises(sodagen.InputError, match="SODAGEN_CATALOG_URL"):
        sodagen.run("t.yml", LAST, publish=True)


@pytest.mark.slow
def test_openmetadatas_own_models_take_every_payload(catalog):
    sodagen.run("t.yml", LAST, publish=True)
    sent = [
        (one.path.split("/")[-1 if one.method == "PUT" else -2], one.body)
        for one in catalog.requests
        if one.body
    ]
    Path("sent.json").write_text(json.dumps(sent))
    done = call(tool("openmetadata", "python"), "-c", VALIDATE)
    assert not done.returncode and len(set(done.stdout.split())) == 3, done.stderr


def test_a_refused_table_holds_up_no_other_and_another_database_is_not_taken(catalog, postgres):
    postgres.load(SALES, "sales")
    sodagen.suite(postgres.table, no_llm=True, no_catalog=True, **postgres.options).save("dev.yml")
    full, answer = f"s.prod.{postgres.table}", catalog.answer
    catalog.answer = openmetadata({full: TABLE | {"fullyQualifiedName": full}})
    (problem,) = sodagen.run("dev.yml", LAST, publish=True, **postgres.options).undelivered
    assert "but the checks ran in postgres" in problem
    catalog.answer = lambda request: (403, {})
    assert sodagen.run("dev.yml", LAST, publish=True, **postgres.options).undelivered
    catalog.answer = lambda request: (403, {}) if postgres.schema in str(request) else answer(request)
    assert sodagen.run("t.yml", LAST, publish=True).undelivered and catalog.statuses("sodagen_loaded") == [
        "Success"
    ]


def waiting():
    with closing(sqlite3.connect("sodagen.db")) as connection:
        return connection.execute("SELECT COUNT(*) FROM sodagen_alerts WHERE sent_at IS NULL").fetchone()[0]


def test_results_for_a_table_that_the_catalog_lacks_do_not_wait(catalog):
    answer, catalog.answer = catalog.answer, openmetadata({})
    (problem,) = sodagen.run("t.yml", [ago(2), ago(1)], publish=True).undelivered
    assert "sales is not in the catalog" in problem and "do not wait" in problem and not waiting()
    catalog.answer = answer
    assert not sodagen.run("t.yml", [ago(2), ago(1)], publish=True).undelivered
    assert catalog.statuses("sodagen_loaded") == ["Success"] * 2


def test_no_result_waits_for_more_than_a_month(catalog):
    catalog.answer = lambda request: (403, {})
    sodagen.run("t.yml", ago(2), publish=True)
    with closing(sqlite3.connect("sodagen.db")) as connection, connection:
        connection.execute("UPDATE sodagen_runs SET recorded_at = datetime(recorded_at, '-31 days')")
    assert "wait no longer" in sodagen.run("t.yml", ago(1), publish=True).undelivered[-1] and waiting() == 1


def test_a_token_that_cannot_be_sent_hides_no_result(catalog):
    run = sodagen.run("t.yml", LAST, publish=True, catalog_token="пароль")
    assert run.exit_code == 1 and "not ASCII" in run.undelivered[0] and waiting() == 1
