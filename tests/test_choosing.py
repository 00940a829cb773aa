"""Fallbacks are read only when they are needed, and every name has its Russian."""

import ast
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from tables import LAST, ago, changed, daily, one_of
from test_holding import SHOP

import sodagen
from sodagen.calibration import fitting
from sodagen.reports.wording import translated
from sodagen.sources.duckdb import DuckDBSource

AMOUNT = {"amount": lambda rng, day: round(rng.lognormvariate(3, 0.6), 2)}


def with_small_sundays():
    return daily(130, lambda day: 6 if day.isoweekday() == 7 else 200, **AMOUNT)


def with_large_quarter_starts():
    starts = (pl.col("day").dt.day() == 1) & (pl.col("day").dt.month() % 3 == 1)
    return changed(daily(900, 40, **AMOUNT), "amount", pl.col("amount") * 4, starts)


def with_very_late_values():
    def paid_on(rng, day):
        return paid if (paid := day + timedelta(rng.randint(0, 40))) <= LAST else None

    orders = daily(130, 150, paid_on=paid_on, status=one_of("paid", "void", weights=(7, 1)), **AMOUNT)
    return changed(orders, "status", pl.lit("new"), pl.col("paid_on").is_null())


def with_new_columns():
    new = {f"tax_{n}": lambda rng, day: rng.uniform(1, 9) if day > ago(5) else None for n in range(20)}
    return daily(130, 60, **AMOUNT, **new)


@pytest.mark.parametrize(
    "make, has",
    [
        (with_small_sundays, "also in a small day"),
        pytest.param(with_large_quarter_starts, "on day 1 of January", marks=pytest.mark.slow),
        pytest.param(with_very_late_values, "status__young", marks=pytest.mark.slow),
        pytest.param(with_new_columns, "tax_0", marks=pytest.mark.slow),
    ],
)
def test_reading_in_rounds_gives_the_checks_of_reading_all_at_once(monkeypatch, make, has):
    in_rounds = sodagen.suite(table := make(), no_llm=True)
    monkeypatch.setattr(fitting, "_read_at_once", lambda proposals, *_: proposals)
    at_once = sodagen.suite(table, no_llm=True)
    assert (in_rounds.yaml, in_rounds.remarks) == (at_once.yaml, at_once.remarks) and has in in_rounds.yaml


def test_reading_in_rounds_measures_less(monkeypatch):
    in_rounds = sodagen.suite(SHOP, no_llm=True)
    monkeypatch.setattr(DuckDBSource, "is_in_process", False)
    on_a_server = sodagen.suite(SHOP, no_llm=True)
    fewer, more = (len(one.suite.calibration.training.history.measured) for one in (in_rounds, on_a_server))
    assert fewer < more and in_rounds.yaml == on_a_server.yaml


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
