"""The past must stay as it was."""

from functools import cache

import polars as pl
import pytest
from tables import LAST, ago, around, changed, daily, one_of

import sodagen

DAY, AMOUNT = pl.col("day"), pl.col("amount")
WEEK = DAY.is_between(ago(30), ago(24))


@cache
def sales():
    return daily(110, 40, amount=around(50, 5), status=one_of("new", "paid"))


def told(frame, day=LAST):
    frame.write_parquet("t.parquet")
    results = sodagen.run("t.yml", day).reports[-1].results
    return next((one.detail for one in results if one.id == "past" and one.outcome == "warn"), None)


@pytest.fixture(autouse=True)
def remembered():
    sales().write_parquet("t.parquet")
    sodagen.suite("t.parquet", no_llm=True, as_of=ago(2)).save("t.yml")
    assert not told(sales(), ago(1))


@pytest.mark.slow
def test_a_week_that_is_loaded_again_alarms_until_it_is_undone():
    twice = pl.concat([sales(), sales().filter(WEEK)])
    assert told(twice, ago(1)).startswith(f"{ago(30)} to {ago(24)} now have twice the rows")
    assert told(twice)
    (incident,) = sodagen.incidents()
    assert "twice the rows" in str(sodagen.incident(incident.id))
    assert not told(sales()) and not sodagen.incidents()


def test_accepted_changes_are_remembered():
    cents = changed(sales(), "amount", AMOUNT * 100, WEEK)
    assert "now have 100 times the total amount" in told(cents)
    (incident,) = sodagen.incidents()
    assert sodagen.accept(incident.id).solved == (incident.id,)
    assert not told(cents)


@pytest.mark.slow
def test_older_periods_are_looked_at_in_turn():
    assert not told(sales(), ago(44))
    lost = sales().filter(ago(70) != DAY)
    assert any(f"{ago(70)} now has 0 rows" in (told(lost) or "") for _ in range(7))


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.filter(ago(35) < DAY),  # retention
        lambda frame: pl.concat([frame, frame.filter(ago(5) < DAY, DAY < LAST).gather_every(4)]),  # late rows
        lambda frame: frame.filter(pl.int_range(pl.len()) % 30 > 0),  # rows that are cancelled in all periods
    ],
)
def test_what_tables_rightly_do_is_quiet(change):
    assert not told(change(sales()))


def test_a_repair_is_quiet():
    assert told(pl.concat([sales(), sales().filter(ago(20) == DAY)]))
    sodagen.accept("t.yml", LAST, checks="past")
    assert not told(sales())


@pytest.mark.slow
def test_a_recheck_whose_baseline_has_moved_solves_nothing():
    prices = daily(110, 8, amount=lambda rng, day: rng.gauss(100 * 1.02 ** (day - LAST).days, 0.1))
    prices.write_parquet("t.parquet")
    sodagen.suite("t.parquet", no_llm=True, include_families="distribution").save("t.yml", force=True)
    sodagen.run("t.yml", ago(3))
    sodagen.accept("t.yml", checks="past", date=LAST)
    told(changed(prices, "amount", AMOUNT * 1.5, ago(2) == DAY), ago(2))
    (incident,) = sodagen.incidents()
    assert told(prices.with_columns(AMOUNT * 1.5), ago(2))
    assert incident.id in {one.id for one in sodagen.incidents()}


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.with_columns(AMOUNT * 1.2),
        lambda frame: changed(frame, "amount", None, WEEK),
        lambda frame: frame.filter(~DAY.is_between(ago(6), ago(3)) | (pl.int_range(pl.len()) % 5 > 1)),
    ],
)
def test_a_mild_rebuild_an_emptied_amount_and_recent_losses_alarm(change):
    assert told(change(sales()))


@pytest.mark.slow
def test_rerunning_a_changed_day_does_not_forget_it():
    lost = sales().filter((ago(20) != DAY) | (pl.int_range(pl.len()) % 5 > 0))
    assert told(lost) and told(lost, ago(20)) and told(lost)


@pytest.mark.slow
def test_a_rebuild_is_accepted_once_and_never_by_way_of_a_copy():
    assert not told(sales(), ago(44))
    assert told(cents := sales().with_columns(AMOUNT * 100))
    sales().write_parquet("copy.parquet")
    sodagen.accept("t.yml", LAST, checks="past", table="copy.parquet")
    assert told(cents)
    sodagen.accept("t.yml", LAST, checks="past")
    assert not told(cents) and not told(cents)
