"""`status`, and an incident's rows."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from tables import LAST, ago, around, changed, counter, daily, one_of

import sodagen

YESTERDAY = datetime.now(UTC).date() - timedelta(1)
DAY, ID = pl.col("day"), pl.col("sale_id")
SALES = daily(
    40,
    40,
    sale_id=counter(),
    email=lambda rng, day: f"u{rng.randrange(999)}@example.org",
    formula=one_of("=1+1", "fine"),
    amount=around(50, 5),
)


def generate(name, frame):
    frame.write_parquet(f"{name}.parquet")
    Path("checks").mkdir(exist_ok=True)
    sodagen.suite(f"{name}.parquet", no_llm=True, include_families="completeness,uniqueness").save(
        f"checks/{name}.yml"
    )


@pytest.fixture
def tables():
    for name in ("fresh", "stale", "never"):
        generate(name, SALES.with_columns(DAY + (YESTERDAY - LAST)))
    sodagen.run("checks/fresh.yml")
    sodagen.run("checks/stale.yml", YESTERDAY - timedelta(1))


def states():
    return {one.table: one.state for one in sodagen.status().tables}


@pytest.mark.slow
def test_a_table_whose_last_period_was_not_checked_is_overdue(tables, cli):
    assert states() == {"never": "overdue", "stale": "overdue", "fresh": "pass"}
    code, text, _ = cli("status", "--json")
    found = json.loads(text)
    assert code == 1 and found["totals"]["tables"] == 3 and found["totals"]["columns_guarded_percent"] == 100
    assert (found["weeks"][-1]["runs"], found["tables"][-1]["fit_days"]) == (2, 1)
    assert cli("status", "checks/fresh.yml")[0] == 0
    sodagen.run("checks")
    assert cli("status")[0] == 0


@pytest.mark.slow
def test_the_state_follows_the_newest_period_and_not_the_last_command(tables):
    frame = pl.read_parquet("fresh.parquet")
    changed(frame, "amount", None, DAY == YESTERDAY).write_parquet("fresh.parquet")
    sodagen.run("checks/fresh.yml")
    sodagen.run("checks/fresh.yml", YESTERDAY - timedelta(5))
    first = sodagen.status().tables[0]
    assert (first.table, first.state, first.period, first.incidents) == ("fresh", "fail", YESTERDAY, (1,))
    Path("fresh.parquet").unlink()
    sodagen.run("checks/fresh.yml")
    assert states()["fresh"] == "error" and sodagen.status().exit_code == 3


@pytest.mark.slow
def test_the_digest_goes_to_the_routes(tables, cli, http, monkeypatch):
    assert "no route" in cli("status", "--send")[2]
    webhook = http(lambda _: {})
    monkeypatch.setenv("SODAGEN_ALERT_URL", webhook.url.replace("http", "json"))
    assert cli("status", "--send")[0] == 1
    assert [("2 overdue" in one.body["message"], one.body["type"]) for one in webhook.requests] == [
        (True, "failure")
    ]


def test_without_anything_to_show_it_says_what_to_do(cli):
    code, _, said = cli("status")
    assert code == 2 and "Name the files" in said


def test_an_incidents_rows_are_saved_without_personal_columns_and_stay_text(cli):
    generate("sales", SALES)
    is_bad = (ago(1) <= DAY) & (ID % 4 == 0)
    changed(SALES, "amount", None, is_bad).write_parquet("sales.parquet")
    sodagen.run("checks", [ago(1), LAST])
    code, _, said = cli("incidents", "show", 1, "--rows", "bad.csv")
    rows = pl.read_csv("bad.csv")
    assert code == 0 and "Left out as personal: email" in said and "email" not in rows.columns
    assert sorted(rows["sale_id"]) == sorted(SALES.filter(is_bad)["sale_id"]) and set(rows["formula"]) == {
        "'=1+1",
        "fine",
    }
    assert sodagen.failing_rows(1, 3, with_personal=True).select("day", "email").shape == (3, 2)
    assert "must be from 1" in cli("incidents", "show", 1, "--rows", "x.csv", "--limit", 0)[2]


def test_both_rows_of_a_repeated_key_are_saved():
    generate("sales", SALES)
    pl.concat([SALES, SALES.tail(5)]).write_parquet("sales.parquet")
    sodagen.run("checks", LAST)
    assert sorted(sodagen.failing_rows(1)["sale_id"]) == sorted(2 * SALES.tail(5)["sale_id"].to_list())


@pytest.mark.slow
def test_a_run_on_a_future_date_or_a_lost_source_does_not_hide_the_state(tables, cli):
    sodagen.run("checks/stale.yml", YESTERDAY + timedelta(300))
    assert states()["stale"] == "overdue"
    code, text, said = cli("status", "--source", "duckdb:///gone.duckdb")
    assert code == 1 and "stale" in text and "not listed" in said


def test_the_week_in_progress_is_left_out_of_the_fit():
    monday = (today := YESTERDAY + timedelta(1)) - timedelta(today.weekday())
    weeks = pl.DataFrame(
        {"week": [monday - timedelta(weeks=n) for n in range(30)], "revenue": [9, *range(900, 929)]}
    )
    assert sodagen.plan(weeks).unfinished == (monday,)
