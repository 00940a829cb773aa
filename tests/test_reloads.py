"""A table that is checked whole fails when it is loaded twice, and stays quiet when it grows."""

import random
from datetime import datetime
from functools import partial

import polars as pl
import pytest
from tables import build, find

import sodagen
from sodagen.backtesting.judges import in_duckdb
from sodagen.settings.model import Settings
from sodagen.sources.duckdb import DuckDBSource

TWICE = "The table is not loaded twice"
SHAPES = {
    "four kinds of row": lambda rng, n: {"floor": rng.choice("ab"), "state": rng.choice("xy")},
    "rows that repeat": lambda rng, n: {"bin": rng.choice("abcdefgh"), "units": rng.randint(1, 12)},
    "rows that may repeat": lambda rng, n: {"bin": rng.choice("abcdefgh"), "units": rng.randint(1, 600)},
    "distinct rows": lambda rng, n: {"bin": rng.choice("abcd"), "weight": rng.uniform(1, 90)},
    "a key": lambda rng, n: {"part_id": 5000 + n, "bin": rng.choice("abcd")},
    "a running number": lambda rng, n: {"id": n + 1, "weight": rng.uniform(1, 90)},
}


def table(shape, rows):
    rng = random.Random(0)
    return pl.DataFrame([SHAPES[shape](rng, n) for n in range(round(rows))])


def loaded(*loads):
    """As a database would hold them, which numbers the rows itself."""
    rows = pl.concat(loads)
    return rows.with_columns(id=pl.int_range(1, pl.len() + 1)) if "id" in rows.columns else rows


@pytest.fixture
def judge_for():
    with DuckDBSource(None, Settings()) as duckdb:
        yield lambda fitted: partial(in_duckdb(build(fitted), duckdb), period=None)


@pytest.mark.parametrize("rows", [1, 6, 40, 2000])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_second_load_fails_and_growth_does_not(judge_for, shape, rows):
    fitted, grown = table(shape, rows), table(shape, 1.4 * rows)
    alarms = judge_for(fitted)
    assert not alarms(fitted)
    assert "fail" not in alarms(grown).values()
    assert "fail" in alarms(loaded(fitted, fitted)).values()
    assert "fail" in alarms(loaded(grown, grown)).values()
    assert alarms(loaded(fitted, grown))


@pytest.mark.parametrize("shape", SHAPES)
def test_an_ordinary_growing_table_is_quiet(judge_for, shape):
    alarms = judge_for(table(shape, 2000))
    assert not any(alarms(table(shape, rows)) for rows in (2200, 2800, 3500))


def test_growth_past_double_only_warns_where_rows_repeat_and_else_passes(judge_for):
    found = {
        shape: judge_for(table(shape, 2000))(table(shape, 6000))
        for shape in ("rows that repeat", "distinct rows")
    }
    assert found == {"rows that repeat": {"The table has not doubled": "warn"}, "distinct rows": {}}


def test_the_time_of_loading_does_not_hide_a_second_load():
    first, second = (
        table("distinct rows", 500).with_columns(loaded_at=datetime(2025, 6, 1, hour)) for hour in (3, 4)
    )
    suite = build(first, date_column="none")
    with DuckDBSource(None, Settings()) as duckdb:
        assert in_duckdb(suite, duckdb)(loaded(first, second), None)[TWICE] == "fail"
    assert "leaving aside loaded_at" in find(suite, "loaded_twice").evidence


def test_rows_that_come_in_pairs_by_nature_pass(judge_for):
    pairs = loaded(*[table("distinct rows", 300)] * 2)
    alarms = judge_for(pairs)
    assert not alarms(pairs) and "fail" in alarms(loaded(pairs, pairs)).values()


def test_soda_fails_a_second_load(engine):
    rows = table("rows that repeat", 2000)
    suite = engine.generate(rows)
    assert engine.alarms(suite, None) == {}
    engine.load(loaded(rows, rows))
    assert engine.alarms(suite, None)[TWICE] == "fail"


def test_regenerating_after_a_second_load_keeps_the_check():
    rows = table("rows that repeat", 2000)
    rows.write_parquet("t.parquet")
    sodagen.suite("t.parquet", no_llm=True).save("t.yml")
    loaded(rows, rows).write_parquet("t.parquet")
    sodagen.suite("t.parquet", into="t.yml", no_llm=True).save("t.yml")
    assert sodagen.run("t.yml", no_store=True).outcome == "fail"
