"""An alarm says what broke and where, and one fault makes one incident."""

import json
from datetime import datetime, time, timedelta
from pathlib import Path
from random import Random

import duckdb
import polars as pl
import pytest
from tables import LAST, ago, around, changed, counter, daily, one_of

import sodagen
from sodagen.common.progress import heard
from sodagen.explaining.explain import explained
from sodagen.explaining.sample import Sample
from sodagen.formats.loading import read_file
from sodagen.formats.periods import Periods
from sodagen.running.checking import Checker
from sodagen.running.target import Target
from sodagen.sources.duckdb import DuckDBSource

AT, STORE, AMOUNT = pl.col("sold_at"), pl.col("store"), pl.col("amount")
TODAY = AT.dt.date() == LAST
HERE = TODAY & (STORE == "S07")
SALES = daily(
    50,
    400,
    sale_id=counter(),
    sold_at=lambda rng, day: datetime.combine(day, time()) + timedelta(minutes=rng.randrange(1440)),
    store=one_of(*(f"S{n:02}" for n in range(12))),
    channel=one_of("web", "shop", "phone"),
    status=one_of("paid", "sent"),
    amount=lambda rng, day: round(rng.lognormvariate(3, 0.4), 2),
    weight=around(500, 40),
    email=lambda rng, day: f"person{rng.randrange(8)}@example.org",
).drop("day")
_rng = Random(1)
SOME = TODAY & pl.Series([_rng.random() < 0.3 for _ in range(len(SALES))])
IN_CENTS = changed(SALES, "amount", AMOUNT * 100, HERE)


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sales")
    SALES.filter(AT.dt.date() < ago(3)).write_parquet(folder / "sales.parquet")
    return sodagen.suite(folder / "sales.parquet", no_llm=True).save(folder / "sales.yml")[0]


@pytest.fixture(scope="module")
def report_on(checks):
    """With one Soda for all tests."""
    with Checker({"no_store": True}) as checker:

        def report(rows, explain=True):
            rows.write_parquet(checks.with_suffix(".parquet"))
            explainer = explained if explain else None
            target = Target(read_file(checks), checks, None, checker.options)
            with target.opened() as (source, table), heard() as remarks:
                found = next(
                    checker.reports(target, Periods(target.file, source, table), [LAST], explain=explainer)
                )
            assert any("could not all be explained" in one for one in remarks) == (Sample.take is None)
            return found

        yield report


def swapped(one, other):
    return SALES.with_columns(
        pl.when(TODAY).then(b).otherwise(a).alias(a) for a, b in ((one, other), (other, one))
    )


FAULTS = {
    "cents": (IN_CENTS, {"store": ["S07"]}, "change of unit (×100)"),
    "lost member": (SALES.filter(~HERE), {"store": ["S07"]}, "no rows"),
    "member twice": (pl.concat([SALES, SALES.filter(HERE)]), {"store": ["S07"]}, "whole copies"),
    "pair": (
        changed(SALES, "weight", None, HERE & (pl.col("channel") == "web")),
        {"store": ["S07"], "channel": ["web"]},
        "In 100% of them",
    ),
    "stopped": (SALES.filter(~TODAY | (AT.dt.hour() < 14)), {"sold_at": []}, "load that stopped at 13:5"),
    "twice": (pl.concat([SALES, SALES.filter(TODAY)]), None, "the period was loaded twice"),
    "swapped": (swapped("amount", "weight"), None, "amount and weight were swapped"),
    "new value": (changed(SALES, "status", pl.lit("lost"), SOME), None, "Found 'lost'"),
    "renamed": (
        changed(SALES, "status", pl.lit("PAID"), TODAY & (pl.col("status") == "paid")),
        None,
        "'paid', which is gone",
    ),
    "even cents": (changed(SALES, "amount", AMOUNT * 100, SOME), None, "spread evenly"),
    "even gaps": (changed(SALES, "weight", None, SOME), None, "spread evenly"),
    "even loss": (SALES.filter(~TODAY | SOME), None, "spread evenly"),
    "lasting": (changed(SALES, "weight", None, AT.dt.date() >= ago(2)), None, f"since {ago(2)}"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_one_fault_is_one_cause_with_its_place_and_kind(report_on, fault):
    rows, place, words = FAULTS[fault]
    report = report_on(rows)
    ((lead, *_),) = report.causes
    assert lead.place == place and words in lead.explanation, list(report.lines())


def test_unrelated_faults_stay_apart(report_on):
    report = report_on(changed(IN_CENTS, "weight", None, SOME))
    assert sorted(cause[0].column for cause in report.causes) == ["amount", "weight"]


def test_figures_are_in_the_datas_own_units(report_on):
    rows = changed(SALES, "amount", AMOUNT * 100, TODAY).filter(~TODAY | SOME)
    text, today = "\n".join(report_on(rows).lines()), rows.filter(TODAY)
    assert f"The average is {today['amount'].mean():,.0f}, usually 2" in text
    assert f"{len(today)} rows, usually " in text


def test_the_query_selects_the_offending_rows(report_on, checks):
    query = report_on(IN_CENTS).causes[0][0].query
    found = (
        duckdb.connect()
        .execute(f"CREATE VIEW sales AS FROM '{checks.with_suffix('.parquet')}'; {query}")
        .fetchall()
    )
    assert sorted(row[0] for row in found) == sorted(SALES.filter(HERE)["sale_id"])


@pytest.mark.parametrize(
    "rows",
    [
        changed(SALES, "weight", None, TODAY & (pl.col("email") == "person3@example.org")),
        changed(SALES, "status", pl.col("email"), HERE),
        changed(SALES, "store", pl.col("email"), TODAY),
        SALES.filter(~TODAY | (pl.col("email") > "person5")),
    ],
)
def test_personal_values_are_never_shown(report_on, rows):
    report = report_on(rows)
    assert report.problems and "example.org" not in repr(report.results)


def test_an_explanation_that_fails_costs_no_result(report_on, monkeypatch):
    whole = report_on(IN_CENTS)
    monkeypatch.setattr(Sample, "take", None)
    assert [r.outcome for r in report_on(IN_CENTS).results] == [r.outcome for r in whole.results]


def test_a_passing_run_asks_nothing_more(report_on, monkeypatch):
    asked, counts = [], []
    for method in ("rows", "frame"):
        own = getattr(DuckDBSource, method)
        monkeypatch.setattr(DuckDBSource, method, lambda *given, own=own: asked.append(1) or own(*given))
    for explain in (False, True):
        assert not report_on(SALES, explain).problems
        counts.append(len(asked))
    assert counts[1] == 2 * counts[0] > 0


@pytest.mark.slow
def test_the_explanation_reaches_json_the_store_and_the_alert(checks, cli, http, monkeypatch):
    server = http(lambda request: (200, {}))
    monkeypatch.setenv("SODAGEN_ALERT_URL", server.url.replace("http", "json"))
    IN_CENTS.write_parquet(checks.with_suffix(".parquet"))
    code, out, _ = cli("run", checks, "--date", LAST, "--json")
    results = json.loads(out)["reports"][0]["results"]
    assert code == 1 and {"store": ["S07"]} in [result["place"] for result in results]
    (incident,) = sodagen.incidents()
    shown = cli("incidents", "show", incident.id)[1]
    assert "store = 'S07'" in shown and "store = 'S07'" in server.requests[0].body["message"]
    assert all(f"sodagen {words}" in shown for words in ("run ", f"accept {incident.id}", "incidents mute"))
    sodagen.accept(incident.id, write=False)
    SALES.write_parquet(checks.with_suffix(".parquet"))
    assert cli("run", checks, "--date", LAST)[0] == 0 and not sodagen.incidents()


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["cents", "stopped"])
def test_every_engine_explains(any_engine, fault, capsys):
    rows, place, words = FAULTS[fault]
    any_engine.load(rows.filter(AT.dt.date() > ago(36)), "sales")
    sodagen.suite(any_engine.table, no_llm=True, as_of=ago(1), **any_engine.options).save(Path("sales.yml"))
    ((lead, *_),) = sodagen.run("sales.yml", LAST, no_store=True, **any_engine.options).reports[0].causes
    assert lead.place == place and words in lead.explanation
    assert "could not all be explained" not in capsys.readouterr().err


def test_values_from_another_column_are_judged_one_by_one(report_on):
    strays = pl.Series(["12 Baker Street", "Anna Schmidt", "DE89370400440532013000", "lost"])
    place = pl.int_range(pl.len()).reverse()
    report = report_on(changed(SALES, "status", pl.lit(strays).gather(place % 4), place < 4))
    assert [value for value in strays if value in repr(report.results)] == ["lost"]


def test_a_quiet_day_is_no_cause_of_a_broken_rule():
    rows = SALES.with_columns(most=pl.lit(1000))
    options = {"dataset": "t", "no_llm": True, "rule": "weight <= most", "include_families": "volume"}
    sodagen.suite(rows.filter(~TODAY), **options).save("t.yml")
    sodagen.run("t.yml", LAST, table=changed(rows.filter(~TODAY | SOME), "weight", 2000, HERE))
    assert sorted(one.check for one in sodagen.incidents()) == [
        "Number of rows is as usual",
        "weight <= most",
    ]


@pytest.mark.slow
def test_a_number_that_was_copied_from_a_personal_column_is_not_shown():
    rows = SALES.with_columns(salary=pl.col("sale_id") * 7 + 0.5)
    sodagen.suite(rows.filter(~TODAY), dataset="t", no_llm=True).save("t.yml")
    run = sodagen.run("t.yml", LAST, table=changed(rows, "amount", pl.col("salary"), HERE))
    shown = f"{run} {run.to_dict()}".replace(",", "")
    assert run.outcome == "fail" and not any(
        f"{pay:.0f}"[:-1] in shown for pay in rows.filter(HERE)["salary"]
    )


def explanation(frame, broken):
    frame.filter(pl.col("day") < LAST).write_parquet("t.parquet")
    sodagen.suite("t.parquet", no_llm=True).save("t.yml")
    broken.write_parquet("t.parquet")
    ((lead, *_),) = sodagen.run("t.yml", LAST, no_store=True).reports[0].causes
    return lead.place, lead.explanation


def test_a_fault_in_all_members_is_not_laid_on_the_small_ones():
    rng, sizes = Random(0), {"A": 2e7, "B": 5e6, "C": 1e6, "D": 3e4}
    rows = [(ago(age), name, size * rng.gauss(1, 0.1)) for age in range(60) for name, size in sizes.items()]
    frame = pl.DataFrame(rows, ["day", "stock", "volume"], orient="row")
    place, words = explanation(frame, changed(frame, "volume", pl.col("volume") / 300, pl.col("day") == LAST))
    assert not place and "A typical volume is" in words


def test_swapped_text_is_seen_though_its_values_never_come_again():
    frame = daily(
        40, town=one_of("Ely", "Bath", "Leeds"), note=lambda rng, day: f"seen at gate {rng.random():.6f}"
    )
    pairs = (("town", "note"), ("note", "town"))
    broken = frame.with_columns(
        pl.when(pl.col("day") == LAST).then(b).otherwise(a).alias(a) for a, b in pairs
    )
    place, words = explanation(frame, broken)
    assert not place and "note and town were swapped" in words


def test_a_member_of_two_columns_is_named():
    rng, pairs = Random(0), [(f"S{store}", f"P{item:02}") for store in range(8) for item in range(12)]
    sizes = {pair: rng.lognormvariate(5, 1) for pair in pairs}
    rows = [(ago(age), *pair, sizes[pair] * rng.gauss(1, 0.03)) for age in range(50) for pair in pairs]
    frame = pl.DataFrame(rows, ["day", "store", "product", "revenue"], orient="row")
    one = (pl.col("day") == LAST) & (STORE == "S3") & (pl.col("product") == "P05")
    place, _ = explanation(frame, changed(frame, "revenue", pl.col("revenue") * 2.5, one))
    assert place == {"store": ["S3"], "product": ["P05"]}


def test_bad_rows_that_are_all_of_one_date_in_a_segment_are_explained():
    frame = daily(40, 60, due=lambda rng, day: day + timedelta(rng.randrange(3)), amount=around(50, 5))
    sodagen.suite(frame, no_llm=True, date_column="day", segment_by="due").save("t.yml")
    broken = changed(frame, "amount", -5.0, (pl.col("day") == LAST) & (pl.col("due") == LAST))
    (report,) = sodagen.run("t.yml", LAST, table=broken).reports
    assert any("These are the rows where due" in (one.explanation or "") for one in report.problems)
