"""Whatever a model answers, the rules' checks stay as they are, and no label is invented."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import polars as pl
import pytest
from fake_models import at_random, knowing, ollama
from tables import LAST, around, build, changed, counter, daily, find, one_of

import sodagen
from sodagen import pipeline
from sodagen.backtesting.judges import in_duckdb
from sodagen.checks.check import Origin
from sodagen.generating.shown import shown_by
from sodagen.llm.questions import expand
from sodagen.llm.questions.name import is_faithful
from sodagen.profiling.profile import Role
from sodagen.rules import propose
from sodagen.settings.model import Settings
from sodagen.sources.duckdb import DuckDBSource


def whole(low, high):
    return lambda rng, day: rng.randint(low, high)


def clinics():
    return daily(
        45,
        40,
        area=one_of(*"ABCDEF"),
        supplier=one_of("north", "south", "east", "west"),
        m=whole(0, 900),
        f=whole(5, 900),
        d1=lambda rng, day: round(rng.lognormvariate(11, 1.2)),
        d2=whole(1, 50),
        sky=one_of("clear", "cloudy", "rain", "hail", weights=[500, 400, 98, 2]),
        wrd_cnt=whole(1, 30),
    )


def trips():
    rows = daily(
        40,
        22,
        ticket=lambda rng, day: f"T{rng.randrange(10**8)}",
        trip_id=counter(),
        x=lambda rng, day: rng.uniform(-87.9, -87.5),
        gross=around(50, 9),
        depth=lambda rng, day: 7777 if rng.random() < 0.02 else rng.randint(10, 500),
        note=one_of("a", "b", None, weights=[50, 49, 1]),
        share=lambda rng, day: rng.uniform(0.4, 1),
    )
    return rows.with_columns(net=(pl.col("gross") * pl.col("share")).round(2))


def stock():
    return trips().drop("day", "trip_id").head(300)


@cache
def by_rules(table):
    return build(table())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("table", [clinics, trips, stock])
def test_random_answers_only_add_warnings(http, table, seed):
    def reply(question, *rest):
        return {"holds": "other"} if question == "personal" else at_random(seed)(question, *rest)

    suite = sodagen.suite(table(), ollama_host=http(ollama(reply)).url, require_llm=True).suite
    assert suite.answers
    assert tuple(c for c in suite.checks if c.origin is not Origin.MODEL) == by_rules(table).checks
    assert not any(check.fail for check in suite.checks if check.origin is Origin.MODEL)
    assert not re.search("(?i)fertility|skyline|rate", " ".join(check.name for check in suite.checks))


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("phase_of_flt", "Phase of flight"),
        ("CLM_PMT_AMT", "claim payment amount"),
        ("dep_dly", "dep delay"),
        ("avgQty", "average quantity"),
    ],
)
def test_a_name_spells_its_label(name, label):
    assert expand.is_spelt_out(label, name)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("f", "Fertility rate"),
        ("m", "Male"),
        ("sky", "Skyline"),
        ("sky_cnt", "skyline count"),
        ("dep_dly", "deposit delay"),
        ("hr_cnt", "hour count"),
        ("flt_cnt", "flight count per day"),
        ("flt_cnt", "flight"),
        ("flt_cnt", "count flight"),
        ("flt_cnt", "fertility count"),
        ("flt_cnt", "число рейсов"),
        ("wspd", "wind speed"),
        ("flt_cnt", "flight ${count}"),
    ],
)
def test_a_guess_is_no_label(name, label):
    assert not expand.is_spelt_out(label, name)


def test_each_word_of_a_shortened_description_is_its_own():
    description = "The yearly interest on the loan, as the bank has fixed it"
    assert is_faithful("Yearly loan interest", description)
    assert not any(is_faithful(label, description) for label in ("Monthly loan interest", "Internal loan"))


def labelling(http, label):
    def reply(question, *rest):
        return {"label": label} if question == "name" else {"holds": "unknown"}

    return {"ollama_host": http(ollama(reply)).url}


@pytest.mark.parametrize(
    ("column", "label", "shown"),
    [("flt_dly", "flight delay", "Flight delay (flt_dly)"), ("flt", "flight", "flt"), ("f", "fee", "f")],
)
def test_a_label_comes_with_the_name_or_not_at_all(http, column, label, shown):
    suite = sodagen.suite(daily(20, **{column: around(5000, 90)}), **labelling(http, label)).suite
    assert find(suite, "filled").name == f"{shown} is always filled in"


def test_a_remembered_label_is_tested_again(http, monkeypatch):
    daily(40, flt_dly=around(5000, 90)).write_parquet("t.parquet")
    with monkeypatch.context() as trusting:
        trusting.setattr(expand, "is_spelt_out", lambda label, name: True)
        sodagen.suite("t.parquet", **labelling(http, "fuel density")).save("t.yml")
    assert "Fuel density (flt_dly) is always" in Path("t.yml").read_text()
    text = sodagen.suite("t.parquet", into="t.yml", no_llm=True).yaml
    assert not re.search("(?im)^ *name:.*fuel", text) and "flt_dly is always filled in" in text


def test_what_a_remembered_kind_has_made_is_taken_back(monkeypatch):
    def with_an_id(profile):
        day, doses = profile.columns
        doses = replace(doses, meaning=replace(doses.meaning, role=Role.IDENTIFIER, unique=True))
        checks = propose(replace(profile, columns=(day, doses)))
        return [replace(c, origin=Origin.MODEL) if c.family == "uniqueness" else c for c in checks]

    rows = daily(40, 12, doses=lambda rng, day: round(rng.lognormvariate(14, 1.2)))
    rows.write_parquet("t.parquet")
    with monkeypatch.context() as trusting:
        trusting.setattr(pipeline, "propose", with_an_id)
        sodagen.suite("t.parquet", no_llm=True).save("t.yml")
    assert "doses is unique" in Path("t.yml").read_text()
    text = sodagen.suite("t.parquet", into="t.yml", no_llm=True).yaml
    assert "doses is unique" not in text and "Average doses is as usual" in text


@pytest.mark.slow
def test_the_measures_that_a_model_hides_are_still_watched_as_a_whole_and_by_segment(http):
    rows, measures = clinics(), ("m", "f", "d1", "d2")
    hiding = knowing(area="private", **dict.fromkeys(measures, "salary"))
    suite = sodagen.suite(rows, ollama_host=http(ollama(hiding)).url, require_llm=True).suite
    assert suite.personal - by_rules(clinics).personal == {"area", *measures}
    assert [c.role for c in suite.sample.columns] == [c.role for c in by_rules(clinics).sample.columns]
    assert not [c.id for c in suite.checks if suite.personal.intersection(shown_by(c.metric))]
    by_segment = (
        {c.columns for c in one.checks if c.metric.segment_columns} for one in (by_rules(clinics), suite)
    )
    assert set.issubset(*by_segment)
    with DuckDBSource(None, Settings()) as duckdb:
        judge = in_duckdb(suite, duckdb)
        assert not judge(rows, LAST)
        for name in measures:
            assert judge(changed(rows, name, 100 * pl.col(name), pl.col("day") == LAST), LAST), name
