"""Fallbacks are read only when they are needed, and every name has its Russian."""

import ast
from pathlib import Path

from test_holding import SHOP

import sodagen
from sodagen import tuning
from sodagen.reports.wording import translated


def test_reading_in_rounds_gives_the_same_checks_from_fewer_measures(monkeypatch):
    at_once = sodagen.suite(SHOP, no_llm=True)
    monkeypatch.setattr(tuning, "EAGER_MEASURES", 0)
    in_rounds = sodagen.suite(SHOP, no_llm=True)
    assert in_rounds.yaml == at_once.yaml
    fewer, all_ = (len(one.suite.calibration.training.history.measured) for one in (in_rounds, at_once))
    assert fewer < all_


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
