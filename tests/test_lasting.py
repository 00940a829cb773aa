"""A fault stays an alarm until it is fixed or accepted."""

import re
from functools import cache
from pathlib import Path

import polars as pl
import pytest
from tables import LAST, ago, around, changed, daily, one_of

import sodagen
from sodagen.formats.loading import read_file

FILE, DAY, STORE = Path("sales.yml"), pl.col("day"), pl.col("store")
THIRD = pl.int_range(pl.len()) % 3 == 0


@cache
def sales():
    def rows(day):
        return (420 - (LAST - day).days) * (0.6 if day.isoweekday() > 5 else 1)

    return daily(150, rows, store=one_of(*"ABCDEFGH"), amount=around(50, 8))


def since(days):
    return ago(days) <= DAY


def generate(frame, **options):
    frame.write_parquet("sales.parquet")
    found = sodagen.suite("sales.parquet", into=FILE, no_llm=True, **options)
    found.save()
    return found.changes


def alarms(frame, day=LAST):
    frame.write_parquet("sales.parquet")
    return {one.id: one for one in sodagen.run(FILE, day, no_store=True).reports[0].problems}


def limits():
    return {check.id: check.limits for check in read_file(FILE).checks()}


def halved(frame, store, days):
    return changed(frame, "amount", pl.col("amount") / 2, (store == STORE) & since(days))


@pytest.mark.slow
def test_lost_rows_alarm_for_good_and_pass_as_soon_as_they_are_back():
    generate(sales(), as_of=ago(45))
    assert not alarms(sales())
    assert "Recent periods are off too" in alarms(sales().filter(~(since(40) & THIRD)))["rows"].figures
    assert not alarms(sales().filter(~(since(40) & (DAY < LAST) & THIRD)))


@pytest.mark.slow
def test_a_stores_fault_alarms_for_four_weeks_and_one_of_a_day_does_not():
    generate(sales(), as_of=ago(35))
    found = alarms(halved(sales(), "C", 27).filter(~((STORE == "F") & since(27))))
    assert found["amount__by_store"].place == {"store": ["C"]}
    assert found["store__segments"].place == {"store": ["F"]}
    once = changed(sales(), "amount", pl.col("amount") / 2, (STORE == "C") & (ago(9) == DAY))
    assert not alarms(once.filter(~((STORE == "F") & (ago(9) == DAY))))


@pytest.mark.slow
def test_accepting_a_new_level_moves_the_anchor_and_no_limit():
    generate(sales(), as_of=ago(45))
    before, lower = limits(), sales().filter(~(since(40) & THIRD))
    lower.filter(ago(10) >= DAY).write_parquet("sales.parquet")
    assert "its new level" in sodagen.accept(FILE, ago(10), checks="rows").changes[0]
    assert limits() == before and "rows" not in {**alarms(lower, ago(9)), **alarms(lower)}
    assert "rows" in alarms(lower.filter(~(since(0) & THIRD)))


@pytest.mark.slow
def test_accepting_closes_one_store_and_takes_anothers_new_level():
    generate(sales(), as_of=ago(35))
    before, later = limits(), halved(sales(), "C", 20).filter(~((STORE == "F") & since(20)))
    later.filter(ago(19) >= DAY).write_parquet("sales.parquet")
    own = {"amount__by_store", "store__segments"}
    sodagen.accept(FILE, ago(19), checks=sorted(own))
    assert limits() == before and not any(own & alarms(later, ago(n)).keys() for n in (18, 17, 0))
    assert own <= alarms(halved(later, "D", 6).filter(~((STORE == "A") & since(6)))).keys()


@pytest.mark.slow
def test_regenerating_moves_anchors_once_a_month_and_only_while_nothing_alarms():
    generate(sales(), as_of=ago(45))
    text = re.sub(
        r"(name: Number of rows is as usual\s+warn: when not between) \d+", r"\1 79.5", FILE.read_text()
    )
    FILE.write_text(text)
    assert not generate(sales(), as_of=ago(40)).anchored and FILE.read_text() == text
    broken = generate(halved(sales(), "C", 10))
    assert broken.held and not broken.anchored and f"DATE '{ago(45)}'" in FILE.read_text()
    changes = generate(sales())
    assert "Number of rows is as usual" in changes.anchored and not changes.held
    assert f"DATE '{ago(45)}'" not in FILE.read_text() and not generate(sales())
    assert "between 79.5 and" in FILE.read_text()


def test_a_count_that_stays_the_very_same_alarms_on_the_third_day():
    frame = daily(64, lambda day: 400 + day.toordinal() * 7919 % 200, amount=around(50, 8))
    generate(frame, as_of=ago(4))
    capped = frame.filter(~since(2) | (pl.int_range(pl.len()).over("day") < 390))
    assert "varies" in alarms(capped) and "varies" not in alarms(capped, ago(1))


def test_an_accepted_value_makes_no_later_period_look_broken(capfd):
    frame = daily(70, 60, status=one_of("new", "paid"), amount=around(50, 8))
    days = [ago(n) for n in (20, 19, 18, 9, 8)]
    later = changed(frame, "status", pl.lit("held"), DAY.is_in(days) & THIRD)
    generate(frame, as_of=ago(25))
    later.write_parquet("sales.parquet")
    sodagen.accept(FILE, days[0])
    capfd.readouterr()
    generate(later)
    assert "broken" not in capfd.readouterr().err + FILE.read_text()


@pytest.mark.slow
def test_a_backtest_follows_lasting_faults():
    found = sodagen.backtest(sales(), no_llm=True).to_dict()["lasting"]
    assert all(one["still"] == one["later"] > 0 for kind, one in found.items() if "2%" not in kind)
    assert found["a third of the rows lost"]["periods_to_alarm"] == 0
    assert 0 < found["rows dwindle by 2% a period"]["periods_to_alarm"] <= 28


def test_a_table_may_be_named_like_a_step_of_a_checks_query():
    sales().write_parquet("members.parquet")
    sodagen.suite("members.parquet", no_llm=True, as_of=ago(5)).save(FILE)
    assert sodagen.run(FILE, LAST, no_store=True).outcome == "pass"


@pytest.mark.slow
def test_a_level_that_has_alarmed_is_taken_by_accept_alone():
    frame = daily(260, 1, visits=lambda rng, day: rng.gauss(1000, 30) * (0.6 if day.isoweekday() > 5 else 1))
    generate(frame, as_of=ago(140))
    before, lower = limits(), changed(frame, "visits", pl.col("visits") / 2, since(35))
    assert not generate(lower).anchored
    sodagen.accept(FILE, start=ago(35), end=ago(25))
    assert limits()["visits__mean"] == before["visits__mean"] and not alarms(lower)
