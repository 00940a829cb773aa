"""Fields of JSON and structs, arrays, and the types that are checked as another."""

import json
from datetime import time
from pathlib import Path

import polars as pl
import pytest
from engines import print_sodacl
from tables import LAST, ago, changed, counter, daily, find

import sodagen

TODAY = pl.col("day") == LAST


def payload(rng, day):
    user = {"email": f"ann{rng.randrange(999)}@example.org", "salary": rng.choice([51234, 61234])}
    rest = {
        "price": round(rng.gauss(30, 3), 2),
        "country": rng.choice(["DE", "FR"]),
        "is new": rng.random() < 0.5,
    }
    return json.dumps({**rest, "user": user, "tags": ["a"] * rng.randint(1, 3), "note": None})


EVENTS = daily(40, 60, event_id=counter(), payload=payload)


def edited(old, new):
    return changed(EVENTS, "payload", pl.col("payload").str.replace(old, new), TODAY)


@pytest.mark.slow
def test_fields_of_json_in_text(any_engine):
    engine, suite = any_engine, any_engine.generate(EVENTS)
    assert find(suite, "values", "payload.country").metric.allowed == ("DE", "FR")
    assert suite.personal == {"payload.user.email", "payload.user.salary"}
    assert "1234" not in print_sodacl(suite) + str(suite.profile) and "@example" not in print_sodacl(suite)
    assert engine.alarms(suite, LAST) == {}
    broken = pl.col("payload").str.replace('"price"', '"prize"').str.replace(r"true|false", "1")
    broken = broken.str.replace(r'\["a".*\]', "[]")
    engine.load(
        changed(
            changed(EVENTS, "payload", broken, TODAY),
            "payload",
            pl.lit("{oops"),
            pl.col("event_id") == EVENTS["event_id"][-1],
        )
    )
    alarms = engine.alarms(suite, LAST)
    assert {
        "payload.price is always filled in",
        "payload.is new is true or false",
        "payload is valid JSON",
    } <= {name for name, outcome in alarms.items() if outcome == "fail"}
    assert any("payload.tags.length" in name for name in alarms)


@pytest.mark.slow
def test_a_number_that_turns_into_text(engine):
    suite = engine.generate(EVENTS)
    engine.load(edited(r'"price": ([\d.]+)', '"price": "$1"'))
    assert engine.alarms(suite, LAST) == {"payload.price is a JSON number": "fail"}


NATIVE = {
    "duck": None,
    "postgres": "CAST(payload AS jsonb) AS payload, ARRAY[event_id, 1] AS ids",
    "trino": "CAST(JSON_PARSE(payload) AS ROW(price double, country varchar)) AS payload, "
    "ARRAY[event_id, 1] AS ids",
}


@pytest.mark.parametrize("name", ["duck", "postgres", pytest.param("trino", marks=pytest.mark.warehouse)])
@pytest.mark.slow
def test_native_structs_and_arrays(request, name):
    engine = request.getfixturevalue(name)

    def load(frame):
        if name == "duck":
            struct = pl.col("payload").str.json_decode(pl.Struct({"price": pl.Float64, "country": pl.String}))
            return engine.load(frame.with_columns(struct, ids=pl.concat_list("event_id", 1)))
        engine.load(frame, "raw")
        engine.table = f"{engine.schema}.t"
        engine.execute("DROP TABLE IF EXISTS t")
        engine.execute(f"CREATE TABLE t AS SELECT day, event_id, {NATIVE[name]} FROM raw")
        return engine.execute("DROP TABLE raw")

    load(EVENTS)
    suite = sodagen.suite(engine.table, no_llm=True, **engine.options).suite
    assert find(suite, "filled", "ids") and any(check.columns == ("ids.length",) for check in suite.checks)
    assert engine.alarms(suite, LAST) == {}
    load(edited('"country": "DE"', '"country": "Germany"'))
    assert engine.alarms(suite, LAST)["payload.country is one of the known values"] == "fail"
    load(changed(EVENTS, "payload", None, TODAY))
    assert engine.alarms(suite, LAST)["payload is always filled in"] == "fail"


def test_keys_that_are_data_are_not_named():
    def by_customer(rng, day):
        people = dict.fromkeys(("Anna Schmidt", "John Smith", "Maria Garcia"), 1)
        return json.dumps(
            {
                "seen": {"ann@example.org": 1, "u12345": 2},
                "votes": people,
                "a": {"b": {"c": {"d": {"e": 1}, "n": 1}}},
            }
        )

    table = sodagen.plan(daily(20, 20, doc=by_customer)).scope.table
    assert [column.name for column in table.computed] == ["doc", "doc.a.b.c.n"]


@pytest.mark.slow
def test_settings_name_fields_and_a_personal_column_hides_all_of_its_own():
    def generated(**options):
        return sodagen.suite(EVENTS, no_llm=True, **options)

    assert "'DE'" in generated().yaml and "'DE'" not in generated(personal_columns="payload").yaml
    assert "payload.price is" not in generated(exclude_columns="payload.price").yaml
    assert "payload.price" not in generated(exclude_columns="payload").yaml
    only = generated(include_columns="payload.price").checks
    assert {check.columns[0] for check in only if check.columns} == {"payload.price"}


@pytest.mark.parametrize("command", ["suite", "contract"])
@pytest.mark.slow
def test_a_vanished_field_is_explained_and_regenerating_keeps_its_check(cli, command):
    EVENTS.write_parquet("events.parquet")
    cli(command, "events.parquet", "--no-llm", "-o", "c.yml")
    before = Path("c.yml").read_text()
    assert (
        cli(command, "events.parquet", "--no-llm", "-o", "c.yml")[0] == 0
        and Path("c.yml").read_text() == before
    )
    edited(r'"price": [\d.]+, ("country": "DE")', "$1").write_parquet("events.parquet")
    code, out, _ = cli("run", "c.yml", "--date", LAST)
    assert code == 1 and "payload.country = 'DE'" in out and "@example" not in out and "1234" not in out
    cli(command, "events.parquet", "--no-llm", "-o", "c.yml")
    assert [report.outcome for report in sodagen.run("c.yml", [ago(1), LAST]).reports] == ["pass", "fail"]


def test_types_of_postgresql(postgres):
    postgres.execute("CREATE EXTENSION IF NOT EXISTS citext SCHEMA public")
    postgres.load(daily(40, 60, n=lambda rng, day: rng.randint(100, 900)), "raw")
    postgres.execute(
        "CREATE TABLE t AS SELECT day, CAST(n / 10.0 AS money) AS fee, "
        "CAST(CHR(65 + CAST(n AS int) % 3) AS public.citext) AS tier, "
        "CAST('10.0.0.' || n % 200 AS inet) AS host, n * INTERVAL '1 minute' AS took, "
        "TIME '08:00' + n * INTERVAL '10 seconds' AS opens, "
        "POINT(n, n) AS spot, CAST('x' AS bytea) AS blob FROM raw"
    )
    postgres.table = f"{postgres.schema}.t"
    suite = sodagen.suite(postgres.table, no_llm=True, **postgres.options).suite
    names = ("fee", "tier", "host", "took", "opens", "spot", "blob")
    assert all(find(suite, "filled", name) for name in names) and "host" in suite.personal
    assert postgres.alarms(suite, LAST) == {}
    postgres.execute(
        f"UPDATE t SET fee = fee * 100, tier = 'Z', took = took * 60, opens = '00:00', "
        f"spot = NULL WHERE day = '{LAST}'"
    )
    alarms = postgres.alarms(suite, LAST)
    alarmed = {check.columns[:1] for check in suite.checks if check.name in alarms}
    assert alarmed >= {("fee",), ("tier",), ("took",), ("opens",), ("spot",)}


def test_a_time_of_day_in_a_file():
    shifts = daily(40, 60, clock_in=lambda rng, day: time(rng.randint(6, 9), rng.randrange(60)), n=counter())
    shifts.write_csv("shifts.csv")
    sodagen.suite("shifts.csv", no_llm=True).save("c.yml")
    changed(shifts, "clock_in", time(0), TODAY).write_csv("shifts.csv")
    assert [report.outcome for report in sodagen.run("c.yml", [ago(1), LAST]).reports] == ["pass", "fail"]
