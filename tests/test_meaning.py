"""What the model adds where meaning decides, and what a wrong one cannot do."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from fake_models import chats, knowing, ollama, picking
from tables import LAST, around, build, changed, daily, find, one_of

import sodagen
from sodagen import pipeline
from sodagen.catalogs.entry import ColumnEntry
from sodagen.checks.check import Origin

ROWS = daily(60, 50, farbe=one_of("rot", "blau", "gelb"), gross=around(500, 90), share=around(0.8, 0.1))
ROWS = ROWS.with_columns(net=(pl.col("gross") * pl.col("share")).round(2)).drop("share")
ROWS = changed(ROWS, "net", pl.col("gross"), pl.col("net") > pl.col("gross"))


@pytest.fixture
def model(http):
    """Gives the options for a model that knows what some columns hold, and has these other answers."""

    def start(holds=None, **answers):
        def reply(question, prompt, schema):
            return answers.get(question) or knowing(**holds or {})(question, prompt, schema)

        start.server = http(ollama(reply))
        return {"ollama_host": start.server.url}

    return start


@pytest.mark.slow
def test_a_column_that_the_model_calls_personal_is_never_sent_and_stays_hidden(model):
    ROWS.write_parquet("t.parquet")
    options = model({"farbe": "private"})
    sodagen.suite("t.parquet", **options).save("t.yml")
    assert "gelb" not in Path("t.yml").read_text() + repr(chats(model.server))
    assert not sodagen.suite("t.parquet", into="t.yml", no_llm=True).diff
    assert "gelb" in sodagen.suite("t.parquet", into="t.yml", no_llm=True, public_columns="farbe").yaml


def test_a_column_is_hidden_only_if_two_askings_agree(model):
    assert not sodagen.suite(ROWS, **model({"farbe": "private"}, personal={"holds": "other"})).suite.personal


@pytest.mark.parametrize("answer", ["impossible", "possible", "unknown"])
def test_an_order_of_dates_that_a_few_rows_break_is_kept_if_it_is_true_by_nature(model, answer):
    late = one_of(-1, 1, 2, 3, weights=[2, 30, 38, 30])
    rows = daily(60, 50, raus=lambda rng, day: day + timedelta(late(rng, day)))
    suite = sodagen.suite(rows, date_column="day", **model(pattern={"it_is": answer})).suite
    check = find(suite, "not_before")
    assert bool(check) == (answer == "impossible")
    assert not check or (
        check.origin is Origin.MODEL and check.tolerant and "rows break" in suite.problems[0]
    )


def test_a_formula_that_a_few_rows_break_needs_no_model():
    rows = ROWS.with_columns(tax=pl.col("gross") - pl.col("net") + (pl.int_range(pl.len()) % 60 == 0))
    assert find(suite := build(rows), "formula").tolerant and not find(suite, "formula").fail


@pytest.mark.parametrize(
    ("holds", "english", "limits"),
    [
        ("percentage", "humidity in percent", (0, 100)),
        ("percentage", "humidity", None),
        ("probability", "", None),
    ],
)
def test_limits_by_nature_need_the_name_and_the_data_to_agree(model, holds, english, limits):
    rows = daily(5, 200, feuchte=lambda rng, day: min(99, round(rng.gauss(70, 12), 1)))
    check = find(sodagen.suite(rows, **model({"feuchte": holds, "english": english})).suite, "limits")
    assert (check and (check.metric.low, check.metric.high)) == limits


def test_limits_by_nature_are_not_written_beside_a_tighter_range(model):
    rows = daily(x=lambda rng, day: rng.uniform(-87.9, -87.5))
    assert sodagen.suite(rows, **model({"x": "longitude"})).checks == build(rows).checks


def test_the_owners_amount_is_watched_as_well(model):
    amounts = {name: around(50, 5) for name in ("size", "length", "weight", "umsatz")}
    rows = daily(40, 90, store=one_of(*"abcdef"), **amounts)
    suites = build(rows), sodagen.suite(rows, **model({"umsatz": "money"})).suite
    by_rules, advised = ({c.columns[0] for c in one.checks if c.topic == "member_level"} for one in suites)
    assert by_rules == {"size", "length", "weight"} and advised == set(amounts)
    assert [bool(find(suite, "sum", "umsatz")) for suite in suites] == [False, True]


def test_a_new_table_gets_what_is_always_true_of_its_columns(model, duck):
    numbers = iter(range(10**6))
    rows = daily(6, 30, beleg=lambda rng, day: f"B{next(numbers):05}", betrag=around(50, 9), mnt=one_of(6))
    options = model({"beleg": "id", "betrag": "money"})
    suite, rules = sodagen.suite(rows, dataset="t", **options).suite, build(rows, dataset="t")
    later = changed(rows, "mnt", 7, True)
    later = changed(later, "betrag", 100 * pl.col("betrag"), pl.col("day") == LAST)
    duck.load(changed(later, "beleg", pl.lit("B00170"), pl.col("beleg") == "B00171"))
    assert not duck.alarms(rules, LAST)
    assert {find(suite, "unique").name, find(suite, "digits").name} == duck.alarms(suite, LAST).keys()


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


def test_columns_of_zeros_are_no_formula():
    few = one_of(0, 1, 2, 3, weights=[985, 5, 5, 5])
    assert not find(build(daily(90, 90, a=few, b=few, c=few)), "formula")
