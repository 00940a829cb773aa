from pathlib import Path

import duckdb
import polars as pl
import pytest
from tables import LAST, around, changed, counter, daily, one_of

import sodagen
from sodagen.formats.loading import read_file

TODAY = pl.col("day") == LAST
CUSTOMERS = pl.DataFrame({"id": range(1, 301), "stars": [n % 5 + 1 for n in range(300)]})
PORTS = pl.DataFrame({"code": ["AMS", "HAM", "RTM", "OSL"], "depth": [15, 14, 24, 11]})
SALES = daily(
    30,
    60,
    sale_id=counter(),
    customer_id=lambda rng, day: rng.randint(1, 300),
    customer_age=lambda rng, day: rng.randint(18, 80),
    quantity=one_of(1, 2, 3),
    dest=one_of("AMS", "HAM", "RTM", "XXX", weights=[30, 30, 30, 4]),
    amount=around(50, 5),
)


def references(path):
    file = read_file(Path(path))
    return {(*one["columns"], *one["other_columns"]) for one in file.lock.options.get("references", ())}


@pytest.fixture
def folder():
    Path("shop").mkdir()
    SALES.write_parquet("shop/sales.parquet")
    CUSTOMERS.write_csv("shop/customers.csv", separator=";")
    PORTS.write_parquet("shop/ports.parquet")


@pytest.mark.slow
def test_a_folder_gets_a_file_a_table_and_a_bad_one_stops_nothing(folder, cli):
    Path("shop/broken.csv").write_text("a,b\n1,2,3\n4,5\n6,7\n")
    code, _, said = cli("suite", "shop", "-o", "checks", "--no-llm")
    assert code == 2 and "3 of 4 tables done" in said and "broken.csv: FAILED. Cannot read" in said
    assert sorted(path.name for path in Path("checks").glob("*.yml")) == [
        "customers.yml",
        "ports.yml",
        "sales.yml",
    ]
    assert references("checks/sales.yml") == {("customer_id", "id"), ("dest", "code")}
    assert not references("checks/customers.yml") and not references("checks/ports.yml")
    # The file remembers its references, so one table can be regenerated alone.
    assert cli("suite", "shop/sales.parquet", "-o", "checks/sales.yml", "--no-llm", "--check")[0] == 0
    assert "Give -o a folder" in cli("suite", "shop")[2]


def test_a_folder_with_one_parquet_file_is_not_taken_for_that_alone(folder, cli):
    Path("shop/ports.parquet").unlink()
    assert "Give -o a folder" in cli("suite", "shop", "-o", "one.yml")[2]
    assert "without customers.csv" in cli("plan", "shop")[2]


def test_a_folder_of_parts_is_one_table(cli):
    Path("sales").mkdir()
    for n, part in enumerate(SALES.iter_slices(1000)):
        part.write_parquet(f"sales/part-{n}.parquet")
    Path("checks").mkdir()
    assert cli("contract", "sales", "-o", "checks", "--no-llm")[0] == 0
    assert [path.name for path in Path("checks").glob("*.yml")] == ["sales.contract.yml"]


@pytest.mark.slow
def test_a_key_too_large_to_hold_is_confirmed_in_the_engine(folder, cli, monkeypatch):
    monkeypatch.setattr("sodagen.generating.references.MOST_VALUES", 100)
    cli("suite", "shop/*", "-o", "checks", "--no-llm")
    assert ("customer_id", "id") in references("checks/sales.yml")


DECLARED = """
CREATE TABLE "Kinds" (a integer, b integer, PRIMARY KEY (a, b));
CREATE TABLE things (x integer, "Y y" integer, FOREIGN KEY (x, "Y y") REFERENCES "Kinds" (a, b));
INSERT INTO "Kinds" VALUES (1, 1), (1, 2), (2, 1); INSERT INTO things VALUES (1, 2), (2, 1), (1, NULL);
"""


def test_declared_keys_in_duckdb(cli):
    duckdb.connect("shop.duckdb").execute(DECLARED).close()
    assert cli("suite", "*", "--source", "duckdb:///shop.duckdb", "-o", "checks", "--no-llm")[0] == 0
    assert references("checks/things.yml") == {("x", "Y y", "a", "b")}
    assert "x and Y y is always in Kinds.a/b" in Path("checks/things.yml").read_text()


def test_a_schema_in_postgres(postgres, cli, monkeypatch):
    postgres.execute(DECLARED)
    postgres.load(SALES, "sales", partition=("quantity",))
    monkeypatch.setenv("SODAGEN_PASSWORD", postgres.options["password"])
    words = (
        "contract",
        f"{postgres.schema}.*",
        "--source",
        postgres.options["source"],
        "-o",
        "checks",
        "--no-llm",
    )
    assert cli(*words, "--check")[0] == 1 and not Path("checks").exists()
    assert cli(*words)[0] == 0
    code, diff, said = cli(*words, "--check", "--diff")
    assert (code, diff) == (0, ""), said
    assert len(list(Path("checks").glob("*.yml"))) == 3
    assert references("checks/things.contract.yml") == {("x", "Y y", "a", "b")}


def test_references_and_totals_in_soda(any_engine):
    engine = any_engine
    daily_totals = SALES.group_by(booked="day").agg(revenue=pl.col("amount").sum())
    names = {
        name: engine.load_other(frame, name)
        for name, frame in {
            "customers": CUSTOMERS,
            "ports": PORTS,
            "mart": daily_totals,
            "raw": SALES,
        }.items()
    }
    suite = engine.generate(
        SALES,
        include_families="consistency",
        references=[
            {"columns": "customer_id", "table": names["customers"], "other_columns": "id"},
            {"columns": "dest", "table": names["ports"], "other_columns": "code"},
        ],
        totals=[
            {"table": names["raw"]},
            {"table": names["mart"], "column": "amount", "other_column": "revenue"},
        ],
    )
    assert engine.alarms(suite, LAST) == {}
    broken = changed(SALES, "dest", pl.lit("ZZZ"), TODAY & (pl.col("quantity") > 1))
    engine.load(changed(broken, "customer_id", 999, pl.col("sale_id") == SALES["sale_id"][-2]).head(-1))
    assert engine.alarms(suite, LAST) == {
        "customer_id is always in customers.id": "fail",
        "Share of dest not in ports.code is as usual": "fail",
        "Number of rows agrees with raw": "fail",
        "Total amount agrees with mart": "fail",
    }


def test_a_total_of_a_missing_column_is_refused(folder):
    with pytest.raises(sodagen.InputError, match="ports has no column amount"):
        sodagen.suite(
            "shop/sales.parquet",
            no_llm=True,
            totals=[{"table": "ports", "column": "amount", "other_date_column": "none"}],
        )


@pytest.mark.slow
def test_tables_side_by_side_give_the_same_files_and_remarks(cli):
    Path("data").mkdir()
    for seed, name in enumerate(("first", "second", "third")):
        daily(30, 20, seed, price=around(20, 3)).write_parquet(f"data/{name}.parquet")
    Path("data/damaged.parquet").write_text("no Parquet")
    runs = []
    for jobs in (1, 2):
        code, _, remarks = cli("suite", "data/*.parquet", "--no-llm", "-o", "out", "--force", "--jobs", jobs)
        runs.append((code, remarks, {path.name: path.read_text() for path in Path("out").iterdir()}))
    assert runs[0] == runs[1]
    assert runs[0][0] == 2 and "3 of 4 tables done" in runs[0][1] and len(runs[0][2]) == 6


@pytest.mark.parametrize("make", [sodagen.suite, sodagen.contract])
def test_a_total_is_held_against_its_namesake_in_the_default_schema(make):
    with duckdb.connect("db.duckdb") as connection:
        connection.register("rows", SALES.to_arrow())
        connection.execute("CREATE SCHEMA sales; CREATE TABLE sales.orders AS FROM rows")
        connection.execute("CREATE TABLE main.orders AS FROM rows LIMIT 50 PERCENT")
    source = "duckdb:///db.duckdb"
    make("sales.orders", source=source, no_llm=True, totals=[{"table": "main.orders"}]).save("s.yml")
    (report,) = sodagen.run("s.yml", SALES["day"].max(), source=source).reports
    assert [one.name for one in report.problems] == ["Number of rows agrees with orders"]
