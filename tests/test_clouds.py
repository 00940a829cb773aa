"""What is particular to Snowflake and BigQuery, on their emulators."""

import json
from pathlib import Path

import polars as pl
import pytest
from emulators import private_key
from tables import LAST, ago, around, changed, counter, daily, one_of

import sodagen

pytestmark = pytest.mark.emulated
TODAY = pl.col("day") == LAST
SALES = daily(20, 30, id=counter(), shop=one_of("a", "b"), amount=around(50, 5))
MAKERS = (sodagen.suite, sodagen.contract)


def test_snowflake_takes_a_key_or_a_token_and_tags_every_session(snowflake):
    snowflake.load(SALES)
    Path("key.pem").write_text(private_key("open sesame"))
    url = f"{snowflake.url}&role=READER&warehouse=SMALL"
    ways = {
        "SNOWFLAKE_JWT": {"source": f"{url}&private_key_file=key.pem", "password": "open sesame"},
        "OAUTH": {"source": url, "token": "abc"},
    }
    for make, (authenticator, options) in zip(MAKERS, ways.items(), strict=True):
        snowflake.server.logins.unlink()
        files = make("t", no_llm=True, include_families="volume", **options).save("t.yml", force=True)
        assert sodagen.run(files, LAST, **options).outcome == "pass"
        logins = list(map(json.loads, snowflake.server.logins.read_text().splitlines()))
        assert len(logins) >= 3  # ours twice, and Soda's
        for login in logins:
            assert (
                login["AUTHENTICATOR"] == authenticator
                and login["SESSION_PARAMETERS"]["QUERY_TAG"] == "sodagen"
            )
            assert "roleName=READER" in login["query"] and "warehouse=SMALL" in login["query"]
    with pytest.raises(sodagen.InputError, match="passphrase"):
        sodagen.plan("t", source=ways["SNOWFLAKE_JWT"]["source"], password="wrong")


@pytest.mark.parametrize("make", MAKERS)
def test_each_sodas_driver_takes_a_key_that_is_in_no_file(snowflake, make):
    snowflake.load(SALES)
    options = {"source": snowflake.url, "private_key": private_key("open sesame"), "password": "open sesame"}
    snowflake.server.logins.unlink()
    files = make("t", no_llm=True, include_families="volume", **options).save("t.yml")
    assert sodagen.run(files, LAST, **options).outcome == "pass"
    logins = map(json.loads, snowflake.server.logins.read_text().splitlines())
    assert {login["AUTHENTICATOR"] for login in logins} == {"SNOWFLAKE_JWT"}


@pytest.mark.parametrize("make", MAKERS)
def test_snowflakes_upper_case_names_and_variant(snowflake, make):
    def load(frame):
        snowflake.load(frame, "raw")
        doc = """PARSE_JSON('{"price": ' || COALESCE(CAST("amount" AS text), 'null') || '}')"""
        snowflake.execute("CREATE OR REPLACE TABLE sales (day date, shop text, doc variant)")
        snowflake.execute(f'INSERT INTO sales SELECT "day", "shop", {doc} FROM "raw"')

    load(SALES)
    generated = make("sales", no_llm=True, segment_by="shop", **snowflake.options)
    load(changed(SALES, "amount", None, TODAY))
    good, bad = sodagen.run(generated.save("t.yml"), [ago(1), LAST], **snowflake.options).reports
    assert good.outcome == "pass" and "DOC.price is always filled in" in {one.name for one in bad.problems}


def test_bigquerys_nested_fields(bigquery):
    def nested(frame):
        return frame.select("day", "id", sale=pl.struct("shop", "amount"), codes=pl.concat_list("id", 1))

    suite = bigquery.generate(nested(SALES), include_families="completeness,validity")
    assert bigquery.alarms(suite, LAST) == {}
    bigquery.load(nested(changed(SALES, "shop", pl.lit("z"), TODAY)))
    assert bigquery.alarms(suite, LAST)["sale.shop is one of the known values"] == "fail"


def test_bigquery_gets_a_partition_filter_in_every_query(bigquery):
    suite = bigquery.generate(SALES, "t", ("day",))
    assert suite.plan.choices["date_column"].reason == "the table is partitioned by it"
    assert bigquery.alarms(suite, LAST) == {}
    with pytest.raises(sodagen.InputError, match="partition column, or --where"):
        sodagen.plan(bigquery.table, date_column="none", **bigquery.options)


def test_bigquery_shows_its_bill_and_refuses_a_surprise(bigquery):
    bigquery.load(SALES, "dear")  # for which the emulator asks 150 GB a query
    options = {"max_gigabytes_billed": 1000, **bigquery.options}
    assert "150 GB for the sample" in str(sodagen.plan(bigquery.table, **options))
    with pytest.raises(sodagen.InputError, match=r"more than 200 GB.*--max-gigabytes-billed"):
        sodagen.suite(bigquery.table, no_llm=True, **bigquery.options)
    (jobs := bigquery.server.folder / "jobs").unlink()
    files = sodagen.suite(bigquery.table, no_llm=True, max_gigabytes_billed=1e5, **bigquery.options).save(
        "t.yml"
    )
    assert sodagen.run(files, LAST, **options).outcome == "pass"
    billed = [job for job in map(json.loads, jobs.read_text().splitlines()) if not job.get("dryRun")]
    assert all(int(job["maximumBytesBilled"]) and job["labels"] and job["jobTimeoutMs"] for job in billed)


def test_bigquery_without_credentials(bigquery, monkeypatch):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "missing.json")
    with pytest.raises(sodagen.ServiceError, match="gcloud auth application-default login"):
        sodagen.plan("t", **bigquery.options)


def test_bigquerys_schema_check_of_a_table_with_a_capital(bigquery):
    suite = bigquery.generate(SALES, "Sales", include_families="schema,completeness")
    assert bigquery.alarms(suite, LAST) == {}
    bigquery.load(SALES.cast({"amount": pl.Int64}), "Sales")
    assert bigquery.alarms(suite, LAST) == {"Columns and their types are as expected": "fail"}
