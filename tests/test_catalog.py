"""OpenMetadata cannot be run here: the server below follows our reading of its source."""

import json
from urllib.parse import unquote

import duckdb
import polars as pl
import pytest
from fake_models import ollama
from tables import ago, around, changed, daily, find, one_of

import sodagen
from sodagen.catalogs.markup import plain_text
from sodagen.checks.check import Origin

WORDY = "<p>The <b>total</b> that the customer paid &amp; we booked, in euros. Includes tax.</p>"
ORDERS = {
    "columns": [
        {"name": "AMT", "description": WORDY},
        {"name": "tier", "displayName": "Loyalty tier", "tags": [{"tagFQN": "PII.NonSensitive"}]},
        {"name": "shop", "description": "Магазин, в котором сделан заказ", "tags": [{"tagFQN": "PII.None"}]},
        {"name": "a__reserved__arrow__b", "displayName": "${HOME}: {% x %}", "constraint": "NOT_NULL"},
    ],
    "tableConstraints": [
        {"constraintType": "PRIMARY_KEY", "columns": ["shop", "line"]},
        {"constraintType": "SORT_KEY", "columns": ["tier"]},
    ],
    "tablePartition": {"columns": [{"columnName": "loaded"}]},
}


def openmetadata(tables, most_by_field=10_000):
    def answer(request):
        if request.headers.get("authorization") != "Bearer tok3n":
            return 401, {"code": 401}
        if request.path.startswith("/api/v1/search/"):
            by_field, query = request.path.endswith("fieldQuery"), request.query
            wanted = (
                query["fieldValue"]
                if by_field
                else json.loads(query["query_filter"])["query"]["wildcard"]["fullyQualifiedName"]["value"]
            )
            names = [name for name in tables if name.lower().endswith(wanted.lstrip("*.").lower())]
            hits = [{"_source": {"fullyQualifiedName": name}} for name in names[: int(query["size"])]]
            return {
                "hits": {"total": {"value": len(names)}, "hits": hits[:most_by_field] if by_field else hits}
            }
        assert {"columns", "tags", "tableConstraints"} <= set(request.query["fields"].split(","))
        return tables.get(unquote(request.path.removeprefix("/api/v1/tables/name/"))) or (404, {"code": 404})

    return answer


@pytest.fixture
def source(tmp_path):
    rows = daily(
        30,
        30,
        amt=around(500, 50),
        tier=one_of("gold", "tin"),
        shop=one_of("x", "y"),
        **{"a>b": one_of(0, 1)},
    )
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.register("rows", rows.with_row_index("line").to_arrow())
        connection.execute(
            "CREATE SCHEMA sales; CREATE TABLE sales.orders AS SELECT *, day AS loaded FROM rows"
        )
        connection.execute("COMMENT ON COLUMN sales.orders.line IS 'Line of the receipt (from 0)'")
    return {"source": "duckdb:///shop.duckdb"}


def generate(source, server, **options):
    catalog = {"catalog_url": server.url, "catalog_token": "tok3n", "no_llm": True}
    return sodagen.suite("sales.orders", **source | catalog | options)


def test_names_keys_partition_and_tags_come_from_the_catalog(source, http):
    generated = generate(
        source, http(openmetadata({"pg.db.sales.orders": ORDERS, "pg.db.presales.orders": {}}))
    )
    assert {
        "Total that the customer paid & we booked is always filled in",
        "Loyalty tier is always filled in",
        "Магазин is always filled in",
        "Line of the receipt is always filled in",
        "$ {HOME} is always filled in".replace("}", "}: { % x %}"),
    } <= {check.name for check in generated.checks}
    suite = generated.suite
    assert find(suite, "unique", "shop").columns == ("shop", "line") and not find(suite, "unique", "tier")
    assert find(suite, "filled", "a>b").origin is Origin.CATALOG
    assert str(suite.plan.calendar.business_date) == "loaded"
    assert "gold" not in generated.yaml and "'x'" in generated.yaml


def test_the_model_shortens_a_wordy_description(source, http):
    model = http(ollama(lambda question, *_: {"label": "Total paid"} if question == "name" else "?"))
    generated = generate(
        source, http(openmetadata({"a.b.sales.orders": ORDERS})), no_llm=False, ollama_host=model.url
    )
    assert "Average total paid is as usual" in generated.yaml
    assert "The model wrote the labels for: amt." in generated.yaml


def test_a_tag_on_the_table_covers_all_its_columns(source, http):
    tagged = ORDERS | {"tags": [{"tagFQN": "PII.Sensitive", "state": "Suggested"}]}
    assert "'x'" not in generate(source, http(openmetadata({"a.b.sales.orders": tagged}))).yaml


def test_several_matches_ask_for_the_full_name(source, http):
    server = http(
        openmetadata(
            {f"s{n}.db.sales.orders": ORDERS for n in range(201)} | {'"p.q".db.sales.orders': ORDERS}
        )
    )
    with pytest.raises(sodagen.InputError, match=r"s200\.db\.sales\.orders.*--catalog-table"):
        generate(source, server)
    assert "Loyalty tier" in generate(source, server, catalog_table='"p.q".db.sales.orders').yaml


def test_a_search_that_gives_ten_hits_misses_no_table(source, http):
    namesakes = {f"pg.db.pre{n}sales.orders": {} for n in range(12)}
    server = http(openmetadata(namesakes | {"pg.db.sales.orders": ORDERS}, most_by_field=10))
    assert "Loyalty tier" in generate(source, server).yaml


@pytest.mark.parametrize("suffix", ["/", "/api", "/api/v1/"])
def test_a_table_that_is_not_there_gets_a_remark(source, http, capsys, suffix):
    server = http(openmetadata({}))
    assert generate(source, server, catalog_url=server.url + suffix).checks
    assert "sales.orders is not in the catalog" in capsys.readouterr().err


@pytest.mark.parametrize(
    "reply",
    [(401, {}), (500, {}), (200, b"<html>"), (404, b"<html>"), (200, []), (302, b"", {"location": "/"})],
)
def test_a_catalog_that_cannot_be_read_stops_the_run(source, http, reply):
    server = http(lambda request: reply)
    with pytest.raises(sodagen.ServiceError, match="--no-catalog"):
        generate(source, server)
    assert generate(source, server, no_catalog=True).checks


def test_an_unreachable_catalog_stops_the_run(source, closed_port):
    with pytest.raises(sodagen.ServiceError, match="PII tags are unknown"):
        sodagen.profile("sales.orders", **source, catalog_url=f"http://127.0.0.1:{closed_port}")


def test_a_dbt_manifest(source, tmp_path):
    columns = {
        "amt": {"description": "Order total"},
        "tier": {"meta": {"contains_pii": True}},
        "shop": {"tags": ["non_pii"]},
    }
    nodes = {
        "model.p.orders": {"resource_type": "model", "alias": "orders", "schema": "dev", "columns": columns},
        "test.p.u": {
            "attached_node": "model.p.orders",
            "column_name": "line",
            "test_metadata": {"name": "unique"},
        },
    }
    (manifest := tmp_path / "manifest.json").write_text(json.dumps({"nodes": nodes, "sources": {}}))
    generated = sodagen.suite("sales.orders", **source, dbt_manifest=manifest, no_llm=True)
    assert (
        "Average order total" in generated.yaml and "gold" not in generated.yaml and "'x'" in generated.yaml
    )
    assert find(generated.suite, "declared_unique", "line").fail
    manifest.write_text("{}")
    with pytest.raises(sodagen.InputError, match="not a dbt manifest"):
        sodagen.suite("sales.orders", **source, dbt_manifest=manifest)


def test_a_dbt_source_has_its_own_meta_and_unattached_tests(source, tmp_path):
    def tested(column, **config):
        return {
            "depends_on": {"nodes": ["source.p.orders"]},
            "column_name": column,
            "test_metadata": {"name": "unique"},
            "config": config,
        }

    orders = {"resource_type": "source", "identifier": "orders", "source_meta": {"contains_pii": True}}
    manifest = {
        "nodes": {"a": tested("line"), "b": tested("amt", where="line = 1")},
        "sources": {"source.p.orders": orders},
    }
    (path := tmp_path / "manifest.json").write_text(json.dumps(manifest))
    generated = sodagen.suite("sales.orders", **source, dbt_manifest=path, no_llm=True)
    assert "gold" not in generated.yaml
    assert [c.columns for c in generated.checks if c.topic == "declared_unique"] == [("line",)]


def test_markup():
    assert plain_text("## Net_amount\n**In** [euros](http://x), `a < b`") == "Net_amount. In euros, a < b"
    assert plain_text("<p></p>") == ""


def test_dbts_tests_of_the_date_two_on_a_column_and_a_tagged_field(tmp_path):
    def tested(kind, column, **config):
        return {
            "attached_node": "m",
            "column_name": column,
            "test_metadata": {"name": kind},
            "config": config,
        }

    model = {"resource_type": "model", "name": "data", "columns": {"info.tier": {"tags": ["pii"]}}}
    tests = [
        tested("not_null", "day"),
        tested("not_null", "amt"),
        tested("not_null", "amt", error_if=">10"),
    ]
    (path := tmp_path / "manifest.json").write_text(
        json.dumps({"nodes": {"m": model, **dict(enumerate(tests))}})
    )
    frame = daily(30, 60, amt=around(50, 5), info=one_of({"tier": "gold"}, {"tier": "tin"}))
    frame = changed(frame, "day", None, pl.int_range(pl.len()) % 200 == 0)
    generated = sodagen.suite(frame, dbt_manifest=path, no_llm=True)
    limits = {(c.columns[0], c.fail.high) for c in generated.checks if c.topic.startswith("declared")}
    assert limits == {("day", 0), ("amt", 0), ("amt", 10)} and "gold" not in generated.yaml


def test_a_declared_value_is_never_taken_for_a_fault(tmp_path):
    test = {"name": "accepted_values", "kwargs": {"values": ["completed", "returning", "new"]}}
    nodes = {
        "m": {"resource_type": "model", "name": "data"},
        "t": {"attached_node": "m", "column_name": "status", "test_metadata": test},
    }
    (path := tmp_path / "manifest.json").write_text(json.dumps({"nodes": nodes}))
    frame = changed(
        daily(60, 30, status=one_of("completed", "returning")),
        "status",
        pl.lit("new"),
        pl.col("day") == ago(20),
    )
    suite = sodagen.suite(frame, dbt_manifest=path, no_llm=True).suite
    assert [c.topic for c in suite.checks if c.family == "validity" and c.columns == ("status",)] == [
        "declared_values"
    ]
