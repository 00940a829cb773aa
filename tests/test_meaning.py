"""What the model adds where meaning decides, and what a wrong one cannot do."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from fake_models import chats, ollama, picking
from tables import around, build, changed, daily, find, one_of

import sodagen
from sodagen import pipeline
from sodagen.catalogs.entry import ColumnEntry
from sodagen.checks.check import Origin

NEUTRAL = {
    "personal": {"holds": "other"},
    "pattern": {"it_is": "impossible"},
    "limits": {"measures": "other"},
    "breakdown": {"column": ""},
    "name": {"label": ""},
}
ROWS = daily(60, 50, farbe=one_of("rot", "blau", "gelb"), gross=around(500, 90), share=around(0.8, 0.1))
ROWS = ROWS.with_columns(net=(pl.col("gross") * pl.col("share")).round(2)).drop("share")
ROWS = changed(ROWS, "net", pl.col("gross"), pl.col("net") > pl.col("gross"))


@pytest.fixture
def model(http):
    """Gives the options for a model with these answers, each a value or a function of the prompt."""

    def start(**answers):
        def reply(question, prompt, schema):
            answer = (NEUTRAL | answers).get(question, "?")
            return answer(prompt) if callable(answer) else answer

        start.server = http(ollama(reply))
        return {"ollama_host": start.server.url}

    return start


def test_a_column_that_the_model_calls_personal_is_never_sent_and_stays_hidden(model):
    ROWS.write_parquet("t.parquet")
    options = model(personal=lambda prompt: {"holds": "health" if "farbe" in prompt else "other"})
    sodagen.suite("t.parquet", **options).save("t.yml")
    assert "gelb" not in Path("t.yml").read_text() + repr(chats(model.server))
    assert not sodagen.suite("t.parquet", into="t.yml", no_llm=True).diff
    assert "gelb" in sodagen.suite("t.parquet", into="t.yml", no_llm=True, public_columns="farbe").yaml


def test_a_relation_that_holds_stays_though_the_model_would_call_it_a_coincidence(model):
    options = model(pattern={"it_is": "possible"})
    assert find(sodagen.suite(ROWS, **options).suite, "at_most") == find(build(ROWS), "at_most") is not None


def test_a_pattern_that_a_few_rows_break_is_kept_and_those_are_reported(model):
    rows = changed(ROWS, "net", pl.col("gross") + 9, pl.int_range(pl.len()) % 100 == 0)
    suite = sodagen.suite(rows, **model()).suite
    check = find(suite, "at_most")
    assert (
        not find(build(rows), "at_most")
        and check.origin is Origin.MODEL
        and check.tolerant
        and not check.fail
    )
    assert (
        f"net: {-(-len(rows) // 100)} of {len(rows):,} rows break “net is at most gross”" in suite.problems[0]
    )


@pytest.mark.parametrize(("answer", "limits"), [("ph", (0, 14)), ("probability", None), ("other", None)])
def test_limits_by_nature_must_suit_the_data(model, answer, limits):
    rows = daily(5, 200, acidity=lambda rng, day: min(9.5, round(rng.gauss(8, 1), 1)))
    check = find(sodagen.suite(rows, **model(limits={"measures": answer})).suite, "limits")
    assert (check and (check.metric.low, check.metric.high)) == limits


def test_limits_by_nature_are_not_written_beside_a_tighter_range(model):
    rows = daily(x=lambda rng, day: rng.uniform(-87.9, -87.5))
    assert sodagen.suite(rows, **model(limits={"measures": "longitude"})).checks == build(rows).checks


def test_the_owners_amount_is_watched_as_well(model):
    amounts = {name: around(50, 5) for name in ("total", "cost", "revenue", "umsatz")}
    rows = daily(40, 90, store=one_of(*"abcdef"), **amounts)
    suites = build(rows), sodagen.suite(rows, **model(breakdown={"column": "umsatz"})).suite
    by_rules, advised = ({c.columns[0] for c in one.checks if c.topic == "member_level"} for one in suites)
    assert by_rules == {"total", "cost", "revenue"} and advised == set(amounts)


def test_the_model_may_close_a_list_that_stray_values_keep_open(model):
    rows = daily(60, 100, state=one_of("open", "paid", "lost")).with_row_index()
    for row, stray in enumerate(["asdf", "qwer", "x1", "zz9", "tst"]):
        rows = changed(rows, "state", pl.lit(stray), pl.col("index") == 1100 * row + 300)
    rows, options = rows.drop("index"), model(values={"list_is": "closed", "junk": ["asdf"]})
    check = find(sodagen.suite(rows, **options).suite, "values")
    assert not find(build(rows), "values") and check.metric.allowed == ("lost", "open", "paid")


def described(monkeypatch, **descriptions):
    def look_up(*given, own=pipeline.look_up):
        entry = own(*given)
        return replace(
            entry,
            columns={**entry.columns, **{n: ColumnEntry(description=d) for n, d in descriptions.items()}},
        )

    monkeypatch.setattr(pipeline, "look_up", look_up)


def test_a_description_becomes_a_rule_and_a_disagreement_is_reported(monkeypatch, duck):
    rows = ROWS.with_columns(paid=pl.col("day") + timedelta(2))
    described(
        monkeypatch, farbe="Always one of rot, blau, gelb or lila.", gross="Before tax, never above 500."
    )
    suite = duck.generate(rows)
    assert find(suite, "documented_one_of").metric.allowed == ("blau", "gelb", "lila", "rot") and not find(
        suite, "values"
    )
    assert (
        not find(suite, "documented_at_most")
        and "break “Gross is at most 500”, which its description" in suite.problems[0]
    )
    assert duck.alarms(suite, rows["day"].max()) == {}


@pytest.mark.parametrize("stated", [True, False])
def test_the_model_judges_a_description_that_is_not_firm(monkeypatch, model, stated):
    described(monkeypatch, gross="Points, from 0 to 2000.", net="Usually below 900.")
    suite = sodagen.suite(ROWS, **model(documented={"stated": stated})).suite
    assert [check.topic for check in suite.checks if check.is_claim] == ["documented_between"] * stated


@pytest.mark.parametrize("place", range(2))
def test_a_wrong_model_removes_no_stated_or_edited_check_and_reveals_nothing(http, place):
    ROWS.with_columns(email=pl.col("farbe") + "@example.org").write_parquet("t.parquet")
    sodagen.suite("t.parquet", no_llm=True, rule="net > 0").save("t.yml")
    Path("t.yml").write_text(Path("t.yml").read_text().replace("net is at most gross", "Mine"))
    server = http(ollama(picking(place)))
    text = sodagen.suite("t.parquet", into="t.yml", ollama_host=server.url).yaml
    assert "name: Mine" in text and "net > 0" in text and "example.org" not in text + repr(chats(server))


def test_columns_of_zeros_are_no_formula_and_a_steady_list_is_not_opened(model):
    few = one_of(0, 1, 2, 3, weights=[985, 5, 5, 5])
    rows = daily(90, 90, a=few, b=few, c=few, kind=one_of("big", "small", "tiny", weights=[600, 397, 3]))
    suite = sodagen.suite(rows, **model(values={"list_is": "open", "junk": ["tiny"]})).suite
    assert not find(suite, "formula") and find(suite, "values").metric.allowed == ("big", "small", "tiny")
