"""Fallbacks are read only when they are needed, and every name has its Russian."""

import ast
import random
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from test_holding import SHOP

import sodagen
from sodagen.reports.wording import translated
from sodagen.sources.duckdb import DuckDBSource


def with_small_sundays():
    rng, days = random.Random(0), [date(2025, 1, 1) + timedelta(n) for n in range(130)]
    rows = [day for day in days for _ in range(rng.randint(5, 8) if day.isoweekday() == 7 else 200)]
    return pl.DataFrame({"day": rows, "amount": [round(rng.lognormvariate(3, 0.8), 2) for _ in rows]})


@pytest.mark.parametrize("table, has", [(SHOP, "is as usual"), (with_small_sundays(), "also in a small day")])
def test_reading_in_rounds_gives_the_same_checks_from_fewer_measures(monkeypatch, table, has):
    in_rounds = sodagen.suite(table, no_llm=True)
    monkeypatch.setattr(DuckDBSource, "is_in_process", False)
    at_once = sodagen.suite(table, no_llm=True)
    assert in_rounds.yaml == at_once.yaml and has in in_rounds.yaml
    fewer, all_ = (len(one.suite.calibration.training.history.measured) for one in (in_rounds, at_once))
    assert fewer < all_


def test_a_key_spares_the_search_for_equal_rows(monkeypatch, tmp_path):
    monkeypatch.setattr(DuckDBSource, "is_in_process", False)
    orders = with_small_sundays().with_row_index("order_id")
    written = sodagen.suite(orders, no_llm=True, log_queries=(log := tmp_path / "queries.sql")).yaml
    assert "order_id is unique" in written and "WHEN n > 1" not in log.read_text()


def test_every_title_is_translated():
    paths = Path(sodagen.__file__).with_name("rules").rglob("*.py")
    calls = (node for path in paths for node in ast.walk(ast.parse(path.read_bytes())))
    titles = [
        node.args[0].value
        for node in calls
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Title"
        if isinstance(node.args[0], ast.Constant)
    ]
    assert len(titles) > 50 and [title for title in titles if translated(title, "ru") == title] == []
