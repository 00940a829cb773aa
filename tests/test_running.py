import json
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import polars as pl
import pytest
from tables import LAST, NEXT, ago, around, changed, counter, daily, one_of

import sodagen

KINDS = pytest.mark.parametrize("kind", ["suite", "contract"])
TODAY = pl.col("day") == LAST
SHOP = daily(30, 30, order_id=counter(), amount=around(500, 20), status=one_of("new", "paid"))


def generate(kind, frame=SHOP, **options):
    frame.write_parquet("shop.parquet")
    getattr(sodagen, kind)("shop.parquet", no_llm=True, **options).save("shop.yml", force=True)


def run(frame=None, date=LAST, **options):
    if frame is not None:
        frame.write_parquet("shop.parquet")
    found = sodagen.run("shop.yml", date, **options)
    return found.exit_code, {result.name: result for report in found.reports for result in report.results}


def edit(old, new):
    text = Path("shop.yml").read_text()
    assert old in text
    Path("shop.yml").write_text(text.replace(old, new, 1))


@KINDS
@pytest.mark.own_soda
@pytest.mark.slow
def test_a_warning_exits_0_and_a_failure_1_each_with_a_query_for_its_rows(kind, cli, monkeypatch):
    generate(kind)
    monkeypatch.setenv("CHECK_DATE", "2001-01-01")
    last = SHOP["order_id"][-1]
    changed(SHOP, "status", pl.lit("odd"), pl.col("order_id") == last).write_parquet("shop.parquet")
    code, text, _ = cli("run", "shop.yml", "--date", LAST)
    assert code == 0 and re.search(
        r"WARN  status is one of the known values. 1 of \d+ rows breaks it. Fails above \d+, warns above 0",
        text,
    )
    broken = changed(pl.concat([SHOP, SHOP.tail(1)]), "amount", None, pl.col("order_id") == last - 1)
    broken.write_parquet("shop.parquet")
    code, text, _ = cli("run", "shop.yml", "--date", LAST, "--json", "--junit", "out.xml")
    failed = {r["name"]: r for r in json.loads(text)["reports"][0]["results"] if r["outcome"] == "fail"}
    assert code == 1 and set(failed) == {"order_id is unique", "amount is always filled in"}
    (connection := duckdb.connect()).register("shop", broken.to_arrow())
    assert connection.sql(failed["order_id is unique"]["query"]).fetchall() == [(last, 2)]
    assert connection.sql(failed["amount is always filled in"]["query"]).pl()["order_id"].to_list() == [
        last - 1
    ]
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert suite.get("failures") == "2" == str(len(suite.findall("testcase/failure")))


@KINDS
@pytest.mark.slow
def test_a_dropped_column_fails_the_schema_and_the_rest_still_runs(kind):
    generate(kind)
    code, results = run(changed(SHOP, "status", None, TODAY).drop("amount"))
    assert code == 1 and results["Columns and their types are as expected"].detail == "Missing: amount."
    assert (results["Average amount is as usual"].outcome, results["status is always filled in"].outcome) == (
        "skipped",
        "fail",
    )
    code, results = run(SHOP.with_columns(amount=pl.format("secret {}", "amount")))
    assert (
        code == 1
        and "amount is varchar, not double"
        in results["Columns and their types are as expected"].detail.lower()
    )
    assert results["order_id is unique"].outcome == "pass"
    assert "secret" not in repr(results) and run(SHOP.drop("day"))[0] == 1


@KINDS
def test_an_error_or_a_check_that_was_not_evaluated_exits_3(kind):
    generate(kind, include_families="distribution")
    code, results = run(changed(SHOP, "amount", None, TODAY))
    assert (code, results["Average amount is as usual"].outcome) == (3, "error")
    edit('COUNT("status")', 'COUNT("nothing")')
    code, results = run(SHOP)
    (broken,) = (result for result in results.values() if result.outcome != "pass")
    assert (code, broken.outcome, broken.column) == (3, "error", "status") and "nothing" in broken.detail
    assert not any(result.outcome == "pass" and result.value is None for result in results.values())


@KINDS
def test_on_an_empty_or_exempt_period_checks_are_not_applicable(kind):
    generate(kind, quiet_dates=[LAST])
    code, results = run(date=NEXT)
    assert code == 1 and results["The day has rows"].outcome == "fail"
    assert {r.outcome for r in results.values() if r.column} == {"not applicable"}
    code, results = run()
    assert (results["Average amount is as usual"].outcome, results["order_id is unique"].outcome) == (
        "not applicable",
        "pass",
    )


@pytest.mark.slow
def test_a_backfill_the_default_period_and_a_whole_table():
    generate("suite", daily(120, 5, amount=around(5, 1)), grain="week")
    reports = sodagen.run("shop.yml", start=ago(15), end=str(ago(1))).reports
    assert [report.period for report in reports] == [ago(20), ago(13), ago(6)]
    generate("suite", delay=2)
    assert sodagen.run("shop.yml").reports[0].period == datetime.now(UTC).date() - timedelta(2)
    sodagen.contract("shop.parquet", no_llm=True, kind="state").save("shop.yml", force=True)
    assert [(r.period, r.outcome) for r in sodagen.run("shop.yml", start=ago(3), end=LAST).reports] == [
        (None, "pass")
    ]


@KINDS
@pytest.mark.slow
def test_a_date_that_has_no_effect_is_told_wherever_the_results_go(kind, cli):
    SHOP.write_parquet("shop.parquet")
    getattr(sodagen, kind)("shop.parquet", no_llm=True, kind="state").save("shop.yml")
    told = "The date was not used"
    for when in (["--date", NEXT], ["--from", LAST, "--to", NEXT]):
        code, text, _ = cli("run", "shop.yml", *when, "--junit", "out.xml")
        assert code == 0 and told in text and told in Path("out.xml").read_text()
    assert told in json.loads(cli("run", "shop.yml", "--date", NEXT, "--json")[1])["reports"][0]["note"]
    assert told in sodagen.run("shop.yml", NEXT).reports[0].note
    assert told in cli("accept", "shop.yml", "--date", NEXT)[2] and told not in str(cli("run", "shop.yml"))


def test_a_file_is_read_as_suite_read_it(cli, monkeypatch, tmp_path):
    frame = SHOP.with_columns(code=pl.lit("007"), город=pl.lit("Омск"))
    text = "Отчёт\n\n" + frame.write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    Path("мой файл.CSV").write_bytes(text.encode("cp1251"))
    assert cli("suite", "мой файл.CSV", "--encoding", "cp1251", "--no-llm", "-o", "checks/")[0] == 0
    monkeypatch.chdir(tmp_path / "checks")
    monkeypatch.setenv("SODAGEN_ENCODING", "latin-1")
    assert cli("run", ".", "--date", LAST)[0] == 0
    assert sodagen.run(".", LAST, table=frame.head(-20)).exit_code == 1


@KINDS
def test_references_and_partitions_reach_soda(kind):
    SHOP.write_parquet("shop", partition_by="status")
    SHOP.select("order_id").write_csv("known.csv")
    reference = {"columns": "order_id", "table": "known"}
    getattr(sodagen, kind)("shop", no_llm=True, references=[reference]).save("shop.yml")
    assert run()[0] == 0
    SHOP.select("order_id").head(-1).write_csv("known.csv")
    code, results = run()
    (connection := duckdb.connect()).execute(
        "CREATE VIEW shop AS FROM 'shop/*/*.parquet'; CREATE VIEW known AS FROM 'known.csv'"
    )
    assert code == 1 and connection.sql(results["order_id is always in known.order_id"].query).fetchall() == [
        (SHOP["order_id"][-1],)
    ]


BY_HAND = {
    "suite": """
checks for shop:
  - row_count > 0
  - row_count > 0
  - max(salary) < 5
  - values in (status) must exist in statuses (code)
  - failed rows: {fail condition: amount < 0, name: Paid}
for each dataset T:
  datasets: [shop]
  checks:
    - missing_count(amount) = 0
""",
    "contract": """
dataset: prod/db/main/shop
checks: [row_count: , {row_count: {qualifier: b}}, {failed_rows: {name: Paid, expression: amount < 0}}]
columns:
  - {name: salary, checks: [{aggregate: {function: max, threshold: {must_be_less_than: 5}}}]}
  - name: status
    checks:
      - invalid: {valid_reference_data: {dataset: prod/main/statuses, column: code}}
      - missing:
""",
}


@KINDS
def test_a_file_by_hand_on_a_database_shows_no_personal_value(kind):
    with duckdb.connect("shop.duckdb") as connection:
        connection.register("frame", SHOP.with_columns(salary=987654).to_arrow())
        connection.execute(
            "CREATE TABLE shop AS FROM frame; CREATE TABLE statuses AS SELECT unnest(['new', 'paid']) AS code"
        )
    Path("shop.yml").write_text(BY_HAND[kind])
    code, results = run(source="duckdb:///shop.duckdb")
    assert code == 1 and sorted(result.outcome for result in results.values()) == ["fail", *["pass"] * 5]
    assert "987654" not in repr(results)


@pytest.mark.slow
def test_on_each_engine(any_engine):
    any_engine.load(SHOP)
    options = {name: value for name, value in any_engine.options.items() if name != "dataset"}
    for kind, version in (("suite", 3), ("contract", 4)):
        if version in any_engine.sodas:
            getattr(sodagen, kind)(
                any_engine.table, no_llm=True, quiet_dates=[LAST], **any_engine.options
            ).save(f"{kind}.yml")
    reports = sodagen.run(sorted(Path().glob("*.yml")), [LAST, NEXT], **options).reports
    assert [(report.rows, report.outcome) for report in reports] == [
        (len(SHOP.filter(TODAY)), "pass"),
        (0, "fail"),
    ] * len(any_engine.sodas)
    assert all("not applicable" in {result.outcome for result in report.results} for report in reports)
    assert sodagen.compare(any_engine.table, LAST, **any_engine.options).flagged == []


def test_a_table_that_cannot_be_reached_is_an_incident_and_stops_no_other(cli):
    generate("suite")
    SHOP.write_parquet("other.parquet")
    sodagen.suite("other.parquet", no_llm=True).save("other.yml")
    Path("other.parquet").rename("away")
    code, text, _ = cli("run", "other.yml", "shop.yml", "--date", LAST)
    assert code == 3 and "Cannot find the data" in text and f"shop, {LAST} (shop.yml)" in text
    assert [incident.check for incident in sodagen.incidents()] == ["The checks can run"]
    Path("away").rename("other.parquet")
    assert cli("run", "other.yml", "--date", LAST)[0] == 0 and not sodagen.incidents()


def test_one_file_does_not_solve_anothers_incident():
    generate("suite")
    sodagen.suite("shop.parquet", no_llm=True, where="status = 'paid'").save("paid.yml")
    changed(SHOP, "amount", None, TODAY & (pl.col("status") == "new")).write_parquet("shop.parquet")
    assert [report.outcome for report in sodagen.run(["shop.yml", "paid.yml"], LAST).reports] == [
        "fail",
        "pass",
    ]
    assert [incident.check for incident in sodagen.incidents()] == ["amount is always filled in"]


@pytest.mark.slow
def test_two_schemas_with_one_table_name(cli):
    with duckdb.connect("shop.duckdb") as connection:
        connection.register("frame", SHOP.to_arrow())
        for schema in ("sales", "stg"):
            connection.execute(f"CREATE SCHEMA {schema}; CREATE TABLE {schema}.orders AS FROM frame")
    Path("sodagen.yml").write_text("tables:\n  sales.orders:\n    totals: [{table: stg.orders}]\n")
    source = ("--source", "duckdb:///shop.duckdb")
    cli("suite", "sales.*", "-o", "checks", "--no-llm", *source)
    cli("suite", "sales.orders", "stg.orders", "-o", "checks", "--no-llm", *source)
    assert sorted(path.name for path in Path("checks").glob("*.yml")) == ["orders.yml", "stg_orders.yml"]
    assert cli("run", "checks", "--date", LAST, *source)[0] == 0


def test_an_empty_table_excuses_no_other_and_a_comment_hides_no_personal_value():
    with duckdb.connect("shop.duckdb") as connection:
        connection.execute(
            "CREATE TABLE a (x integer); CREATE TABLE b AS SELECT NULL::INTEGER AS y, 987654 AS salary"
        )
    Path("shop.yml").write_text(
        "checks for a:\n  - missing_count(x) = 0\nchecks for b:\n  - missing_count(y) = 0\n"
        "  - top < 5:\n      top query: |\n        SELECT -- the highest\n        MAX(salary) FROM b\n"
    )
    Path("..", "b").mkdir(exist_ok=True)  # which is not the table
    code, results = run(source="duckdb:///shop.duckdb")
    assert code == 1 and [result.outcome for result in results.values()] == ["not applicable", "fail", "fail"]
    assert "987654" not in repr(results)


@pytest.mark.slow
def test_all_parts_run_and_a_damaged_file_stops_no_other(monkeypatch):
    monkeypatch.setattr("sodagen.sources.duckdb.DuckDBDialect.most_checks", 8)
    generate("contract")
    Path("shop.2.yml").write_text("# A licence.\n" * 30 + Path("shop.2.yml").read_text())
    assert [report.file for report in sodagen.run("shop.yml", LAST).reports][:2] == ["shop.yml", "shop.2.yml"]
    sodagen.suite("shop.parquet", no_llm=True).save("a.yml")
    Path("a.lock.json").write_text((whole := Path("a.lock.json").read_text()) + "{oops\n")
    outcomes = [report.outcome for report in sodagen.run(".", LAST).reports]
    assert outcomes == ["error", *["pass"] * len(list(Path().glob("shop*.yml")))]
    Path("a.lock.json").write_text(whole)
    assert sodagen.incidents() and sodagen.run("a.yml", LAST).outcome == "pass" and not sodagen.incidents()


def test_bad_usage(cli):
    generate("suite")
    Path("none.yml").write_text("checks for shop:\n  # - row_count > 0\n")
    Path("day.yml").write_text("checks for shop:\n  - row_count > 0:\n      filter: day = '${day}'\n")
    for words, message in [
        (["none.yml"], "has no checks"),
        (["day.yml"], "variable day, which is not set"),
        (["shop.yml", "--junit", "shop.yml"], "not a JUnit file"),
        (["nope.yml"], "Cannot read nope.yml"),
        (["shop.yml", "--date", "29/06/2025"], "Write it as 2025-06-29"),
        (["shop.yml", "--from", "2025-06-01"], "both --from and --to"),
        (["shop.yml", "--from", "2025-06-02", "--to", "2025-06-01"], "must not be after"),
        (["shop.yml", "--table", "nope.csv"], "There is no file"),
        (["shop.yml", "--store", "mysql://a:hunter2@b/c"], "must be a file's path"),
        (
            ["shop.yml", "--store", "postgresql://a@b/c", "--source", "postgres://d@b:5432/c"],
            "the database that is checked",
        ),
    ]:
        code, _, said = cli("run", *words)
        assert code == 2 and message in said and "hunter2" not in said


@pytest.mark.own_soda
@pytest.mark.slow
def test_soda_can_be_fetched_ahead_and_has_a_time_limit(cli):
    code, text, _ = cli("doctor", "--install-soda", "--no-llm")
    assert code == 0 and "3.5.6 is installed" in text and "4.28.0 is installed" in text
    generate("suite")
    code, results = run(scan_seconds=0.01)
    assert code == 3 and "Raise SODAGEN_SCAN_SECONDS" in results["The checks can run"].detail


@pytest.mark.own_soda
def test_soda_is_fetched_from_pips_index_and_a_failure_says_so(http, monkeypatch, tmp_path):
    index = http(lambda request: (404, b""))
    (config := tmp_path / "pip.conf").write_text(
        f"[global]\nindex-url = {index.url}/simple\nextra-index-url =\n"
    )
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(config))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    pl.DataFrame({"n": [1]}).write_csv("t.csv")
    Path("t.yml").write_text("checks for t:\n  - row_count > 0\n")
    assert "Cannot fetch Soda 3 from the package index" in str(sodagen.run("t.yml"))
    assert index.requests[0].path.startswith("/simple/")


def test_a_persons_constant_is_no_period_and_their_exemption_is_seen_in_any_case():
    SHOP.write_parquet("shop.parquet")
    Path("shop.yml").write_text("""
variables: {STATUS: none, DAY: "DATE '${CHECK_DATE}'"}
filter shop [odd]: {where: "status = '${STATUS}'"}
filter shop [daily]: {where: "day = ${DAY}"}
checks for shop [odd]:
  - row_count = 0
checks for shop [daily]:
  - missing_count(amount) = 0: {name: Filled}
  - big = 0:
      name: Big
      big expression: case when count(*) < 5000 then 0 else max(amount) end
""")
    _, results = run()
    assert (results["Filled"].outcome, results["Big"].outcome) == ("pass", "not applicable")
