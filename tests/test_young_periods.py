"""A check that is judged late has another beside it, for gross faults in the newest period."""

import re
from functools import cache
from pathlib import Path

import polars as pl
import pytest
from tables import LAST, ago, build, changed, counter, daily, find, one_of

import sodagen
from sodagen.backtesting.judges import in_duckdb
from sodagen.settings.model import Settings
from sodagen.sources.duckdb import DuckDBSource

DAY, TIP, WAIT = pl.col("day"), pl.col("tip"), pl.col("wait")
FITTED = ago(26)  # a Tuesday
TODAY = ago(19)


@cache
def settled():
    return daily(
        110,
        160,
        id=counter(),
        tip=lambda rng, day: round(rng.lognormvariate(1, 0.6), 2),
        paid=one_of(True, False, weights=[7, 3]),
        wait=lambda rng, day: rng.random(),
    )


def values_come_late(rows, age):
    return rows.with_columns(tip=pl.when(age >= (5 * WAIT).floor()).then(TIP))


def values_take_weeks(rows, age):
    return rows.with_columns(tip=pl.when(age >= (40 * WAIT**2).floor()).then(TIP))


def rows_come_late(rows, age):
    return rows.filter(age >= (4 * WAIT).floor())


def values_grow(rows, age):
    is_in = age >= (4 * WAIT).floor()
    tip = pl.when(is_in).then((TIP * ((age + 1) / 4).clip(upper_bound=1)).round(2))
    return rows.with_columns(tip=tip, paid=pl.col("paid") & is_in)


def values_come_on_working_days(rows, age):
    done = (DAY + pl.duration(days=(4 * WAIT).floor())).dt.add_business_days(0, roll="forward")
    is_in = age >= (done - DAY).dt.total_days()
    return rows.with_columns(done_on=pl.when(is_in).then(done), tip=pl.when(is_in).then(TIP))


WAYS = pytest.mark.parametrize(
    "way", [values_come_late, values_take_weeks, rows_come_late, values_grow, values_come_on_working_days]
)
FAULTS = {
    "all missing": lambda rows: changed(rows, "tip", None, DAY == TODAY),
    "a hundred times larger": lambda rows: changed(rows, "tip", 100 * TIP, DAY == TODAY),
    "stuck": lambda rows: changed(rows, "tip", 0 * TIP + 2.5, DAY == TODAY),
    "a stuck flag": lambda rows: changed(rows, "paid", False, DAY == TODAY),
    "no rows": lambda rows: rows.filter(DAY < TODAY),
    "hardly any rows": lambda rows: rows.filter((DAY < TODAY) | DAY.is_first_distinct()),
}


def seen_on(today, way):
    return way(settled().filter(today >= DAY), (pl.lit(today) - DAY).dt.total_days()).drop("wait")


@cache
def suite_for(way):
    return build(seen_on(FITTED, way))


@pytest.fixture
def alarms():
    with DuckDBSource(None, Settings()) as duckdb:
        yield lambda suite, rows, period: {
            name: outcome
            for name, outcome in in_duckdb(suite, duckdb)(rows, period).items()
            if outcome != "skipped"
        }


@WAYS
def test_a_gross_fault_in_the_newest_period_fails_that_day(alarms, way):
    found = {
        name: alarms(suite_for(way), fault(seen_on(TODAY, way)), TODAY) for name, fault in FAULTS.items()
    }
    assert [name for name, outcomes in found.items() if "fail" not in outcomes.values()] == []


@WAYS
def test_a_period_is_quiet_at_any_age(alarms, way):
    suite = suite_for(way)
    assert any(check.topic.startswith("young") for check in suite.checks)
    for age in (0, 1, 12):
        for day in range(19, 26):
            found = alarms(suite, seen_on(ago(day - age), way), ago(day))
            assert not [name for name in found if "new day" in name or found[name] == "fail"], (day, age)


def test_a_column_that_is_empty_at_first_may_be_so(alarms):
    def next_day(rows, age):
        return values_come_late(rows, age - 1)

    suite = suite_for(next_day)
    assert not find(suite, "young_missing_share") and not alarms(suite, seen_on(TODAY, next_day), TODAY)


def test_an_empty_day_just_before_the_fit_does_not_delay_the_check_for_rows(alarms):
    suite = build(seen_on(FITTED, values_come_late).filter(ago(27) != DAY))
    found = alarms(suite, FAULTS["no rows"](seen_on(TODAY, values_come_late)), TODAY)
    assert found["The day has rows"] == "fail"


def test_a_table_that_is_complete_at_once_gets_none():
    assert not [check for check in build(settled()).checks if check.topic.startswith("young")]


def test_the_line_says_what_a_new_day_looks_like():
    check = find(suite_for(values_come_late), "young_missing_share")
    assert check.name == "Share of rows without tip is as usual for a new day"
    assert re.match(r"Usually 0% once settled, and [78]\d[.\d]*% when new", check.evidence)
    russian = find(build(seen_on(FITTED, values_come_late), language="ru"), "young_missing_share")
    assert russian.name.endswith("для нового периода")


@pytest.mark.slow
def test_soda_agrees(duck):
    suite, rows = duck.generate(seen_on(FITTED, values_come_late)), seen_on(TODAY, values_come_late)
    duck.load(FAULTS["all missing"](rows))
    assert duck.alarms(suite, TODAY)["Share of rows without tip is as usual for a new day"] == "fail"
    duck.load(seen_on(LAST, values_come_late))
    assert duck.alarms(suite, TODAY) == duck.alarms(suite, LAST) == {}


@pytest.mark.parametrize("fault", ["all missing", "a hundred times larger"])
@pytest.mark.slow
def test_regenerating_on_a_broken_new_period_keeps_the_alarm(fault):
    seen_on(FITTED, values_come_late).write_parquet("t.parquet")
    sodagen.suite("t.parquet", no_llm=True).save("t.yml")
    assert not sodagen.suite("t.parquet", into="t.yml", no_llm=True).diff
    FAULTS[fault](seen_on(TODAY, values_come_late)).write_parquet("t.parquet")
    sodagen.suite("t.parquet", into="t.yml", no_llm=True).save("t.yml")
    assert "for a new day" in Path("t.yml").read_text()
    assert sodagen.run("t.yml", date=TODAY, no_store=True).outcome == "fail"


def test_a_column_that_has_one_value_at_first_leaves_the_others_guarded(alarms):
    def reviewed_later(rows, age):
        grade = pl.when(age > 1).then(pl.col("id") % 4).otherwise(0).cast(pl.String)
        return rows_come_late(rows.with_columns(grade="g" + grade), age)

    suite, rows = suite_for(reviewed_later), seen_on(TODAY, reviewed_later)
    name = "No more columns than usual are stuck on one value in a new day"
    assert name not in alarms(suite, rows, TODAY)
    assert alarms(suite, FAULTS["stuck"](rows), TODAY)[name] == "fail"


def test_a_check_waits_only_for_what_comes_late_in_its_own_column():
    rows = values_come_late(settled().with_columns(fee=TIP * 2), (FITTED - DAY).dt.total_days() // 3)
    # The newest day has hardly begun, so no average can be taken of it.
    every = pl.when(DAY == FITTED).then(40).when(ago(27) == DAY).then(2).otherwise(1)
    suite = build(rows.filter(DAY <= FITTED, pl.col("id") % every == 0).drop("wait"))
    of_rows, of_fee = find(suite, "rows").metric.late_by, find(suite, "mean", "fee").metric.late_by
    assert 0 < of_fee == of_rows < 5 < find(suite, "filled", "tip").metric.late_by
