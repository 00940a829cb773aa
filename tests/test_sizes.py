"""A table's size in bytes."""

import polars as pl
import pytest
from tables import LAST, ago, around, counter, daily
from warehouses import named

import sodagen

ROWS = daily(30, 40, sale_id=counter(), amount=around(50, 5))


@pytest.mark.slow
def test_a_table_that_is_suddenly_far_larger_warns_once():
    ROWS.write_parquet("t.parquet")
    sodagen.suite("t.parquet", no_llm=True, include_families="completeness").save("t.yml")
    assert {sodagen.run("t.yml", ago(age)).outcome for age in range(7, 1, -1)} == {"pass"}
    ancient = pl.select(day=ago(900), sale_id=pl.int_range(400_000), amount=pl.int_range(400_000).sin())
    pl.concat([ancient, ROWS]).write_parquet("t.parquet")
    assert sodagen.run("t.yml", ago(9)).outcome == "pass"
    (problem,) = sodagen.run("t.yml", ago(1)).reports[0].problems
    assert problem.outcome == "warn" and "MB at the run before" in str(problem) and sodagen.incidents()
    assert sodagen.run("t.yml", LAST).outcome == "pass" and not sodagen.incidents()


@pytest.mark.parametrize(
    "some_engine", named("duck", "postgres", "mariadb", "clickhouse", "delta_files"), indirect=True
)
def test_the_size_comes_from_metadata(some_engine):
    sizes = []
    for rows in (ROWS.head(50), ROWS):
        some_engine.load(rows, "sales", ("day",) if "Postgres" in type(some_engine).__name__ else ())
        with some_engine.open() as (source, table):
            sizes.append(source.size(table))
    assert 0 < sizes[0] <= sizes[1] < 2_000_000
