"""A fault that puts personal values into a harmless column costs it no check, and they are never shown."""

import re
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from tables import ago, around, changed, counter, daily, find, one_of

import sodagen
from sodagen.formats.loading import read_file

FILE, DAY, ID = Path("shop.yml"), pl.col("day"), pl.col("order_id")
SHOP = daily(
    60,
    40,
    order_id=counter(),
    status=one_of("New", "Paid", "Sent", weights=[2, 5, 3]),
    quantity=one_of(1, 2, 3, 4),
    amount=around(50, 8),
    due=lambda rng, day: day + timedelta(rng.randrange(5)),
)
EMAILS = pl.format("buyer{}@example.org", ID)
NAMES = pl.lit(pl.Series(["Mary Smith", "John Miller"])).gather(ID // 2 % 2)
FAULTS = {
    "emails": ("status", EMAILS, "example.org"),
    "names": ("status", NAMES, "Smith|Miller"),
    "phones": ("quantity", 79_161_230_000 + 7 * ID, r"79,?161,?\d"),
    "births": ("due", pl.lit(date(1961, 1, 1)) + pl.duration(days=ID % 300), r"\b1961-"),
}


def broken(fault, when):
    column, value, _ = FAULTS[fault]
    return changed(SHOP, column, value, when & (ID % 2 == 0))


def generate(frame, **options):
    frame.write_parquet("shop.parquet")
    found = sodagen.suite("shop.parquet", into=FILE, no_llm=True, **options)
    found.save()
    return found


def check_ids():
    return {check.id for check in read_file(FILE).checks()}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_first_fit_keeps_the_column_and_shows_none_of_them(fault):
    column, _, shown = FAULTS[fault]
    frame = broken(fault, DAY.is_in([ago(10), ago(11), ago(12), ago(13), ago(35)]))
    found = generate(frame)
    assert column not in found.suite.personal
    assert find(found.suite, "values", "status").metric.allowed == ("New", "Paid", "Sent")
    assert find(found.suite, "filled", column)
    profile = sodagen.profile(frame)
    assert not profile.columns[column]["personal"]
    assert not re.search(shown, found.yaml + profile.to_json() + found.suite.profile.to_json())


@pytest.mark.slow
@pytest.mark.parametrize("days", [1, 32])
@pytest.mark.parametrize("fault", FAULTS)
def test_regenerating_after_the_fault_removes_no_check(fault, days):
    generate(SHOP)
    before = check_ids()
    generate(broken(fault, DAY.is_between(ago(9 + days), ago(10))))
    assert check_ids() >= before
    assert "Paid" in FILE.read_text() and not re.search(FAULTS[fault][2], FILE.read_text())


def test_a_column_that_has_nothing_else_is_personal():
    frame = SHOP.with_columns(c4=pl.when(DAY.is_in([ago(10), ago(20), ago(30)])).then(EMAILS))
    assert sodagen.profile(frame).columns["c4"]["personal"]


def test_a_list_goes_when_its_own_values_are_declared_personal():
    generate(SHOP)
    generate(broken("emails", ago(10) == DAY), personal_columns="status")
    assert "Paid" not in FILE.read_text()


@pytest.mark.slow
def test_a_new_setting_removes_no_check_that_a_past_fault_keeps_out_of_the_fit():
    generate(SHOP)
    before = check_ids()
    generate(pl.concat([SHOP, SHOP.filter(DAY.is_between(ago(40), ago(12)))]), sensitivity="high")
    assert check_ids() >= before
