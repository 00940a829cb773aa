from datetime import date

import polars as pl
import pytest
from tables import around, daily, one_of

import sodagen
from sodagen.catalogs.entry import marks_personal
from sodagen.checks.metrics import HasValue
from sodagen.generating.shown import listed_by
from sodagen.profiling.privacy.detection import looks_personal
from sodagen.table import Column, Type

UNKNOWN = ["Zorblax", "Quenvira", "Thaddic", "Vorlund"]


def is_personal(name, values):
    return looks_personal(name, pl.Series(values), date(2025, 6, 1))


@pytest.mark.parametrize(
    "name",
    [
        "CUSTNAME",
        "empl_nm",
        "insurer_contact_first_name",
        "attendingSurgeon",
        "account_mgr",
        "assignedto",
        "createdby",
        "водитель",
        "фио_продавца",
        "ответственный_менеджер",
        "birthdt_verified",
        "hourlywage",
        "NetPay",
        "pay_status",
        "оклад_руб",
        "usrpwd",
        "apikey",
        "ssh_key",
        "ClientSecret",
        "homeaddr2",
        "billing_email_type",
        "acct_nbr",
        "taxid",
        "пароль",
        "router_psk",
        "gate_code",
        "card_last4",
        "primary_dx",
        "home_lng",
    ],
)
def test_a_name_is_enough(name):
    assert is_personal(name, UNKNOWN)


@pytest.mark.parametrize(
    "name",
    [
        "company",
        "japan_region",
        "hotel",
        "sewage_plant",
        "shipping",
        "payment_type",
        "customer_segment",
        "product_name",
        "StoreName",
        "panel",
        "passenger_count",
        "primary_key",
        "order_no",
        "membership",
        "title",
    ],
)
def test_a_word_inside_another_is_not(name):
    assert not is_personal(name, UNKNOWN)


@pytest.mark.parametrize(
    "values",
    [
        ["Novak", "Patel", "Dubois", "Wrzesniewski", "Xyzzy"],
        ["SCHMIDT", "NGUYEN", "ROSSI"],
        ["Белозёров", "Тимошенко", "Заречная", "Галкина"],
        ["maria", "priya", "oliver"],
        ["jgarcia", "mjohnson", "twilliams"],
        ["anna.muller", "peter.jones"],
        ["Dr. Vorlund", "Ms Thaddic"],
        ["9f86d081884c7d659a2f", "b5bb9d8014a0f9b1d61e"],
        ["R_3kXq72IZbJy5F9a", "cus_N4f7Xb2Qw9LmZ1"],
        ["none", "basic", "sk_live_" + "a" * 14],
        ["postgres://app:hunter2@db/shop", "local", "memory"],
        ["198.51.100.4:443", "198.51.100.0/24"],
        ["[2001:db8::1]:8080", "fe80::1"],
        ["00:1A:2B:3C:4D:5E", "00-1a-2b-3c-4d-5f"],
        ["Via Garibaldi 12", "Calle Mayor 3"],
        ["Lindenweg 4", "Marktplatz 17"],
        ["улица Мира, 5", "проспект Победы 12"],
        [date(1961, 3, 2), date(1987, 9, 30), date(1994, 1, 12)],
    ],
)
def test_values_are_enough(values):
    assert is_personal("c4", values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("c4", ["Black", "White", "Green", "Brown"]),
        ("c4", ["Cash", "Card"]),
        ("c4", ["Gold", "Silver", "Bronze"]),
        ("c4", ["Paris", "Berlin", "Madrid", "Austin"]),
        ("c4", ["April", "May", "June"]),
        ("c4", ["new", "paid", "shipped", "cancelled"]),
        ("c4", ["10:30:00", "11:45:10"]),
        ("c4", ["ORD-2025-000123", "ORD-2025-000124"]),
        ("c4", ["1.2.3", "1.2.4"]),
        ("c4", [date(2025, 1, 1), date(2024, 5, 5)]),
        ("fuel_name", ["Coal", "Natural gas", "Nuclear", "Hydro"]),
        ("email_verified", [True, False]),
        ("has_phone", ["Y", "N"]),
    ],
)
def test_ordinary_values_are_shown(name, values):
    assert not is_personal(name, values)


def test_tags():
    hidden = ["PersonalData.Contact", "PII.NonSensitive", "pii_not_masked", "class: Sensitive", "GDPR.Art9"]
    shown = ["no_pii", "non-sensitive", "Tier.Tier1", "personalization", "philosophy"]
    assert [tag for tag in hidden + shown if marks_personal(tag)] == hidden


def test_a_column_can_be_declared_public_and_personal_wins():
    frame = daily(20, 30, shop_address=one_of("1 High Street", "2 Low Road"), amount=around(5, 1))
    assert "High" not in sodagen.suite(frame, no_llm=True).yaml
    assert "High" in sodagen.suite(frame, no_llm=True, public_columns="shop_*").yaml
    assert "High" not in sodagen.suite(frame, no_llm=True, public_columns="*", personal_columns="shop_*").yaml


def test_each_generation_says_whose_values_are_in_the_checks(orders, capfd):
    sodagen.contract(orders, no_llm=True)
    said = capfd.readouterr().err
    assert "Values listed in the checks: sku, product, coupon, status. Ranges" in said
    assert "shapes: quantity, unit_price, amount, created_at, paid_at.\nHidden as personal: email." in said


@pytest.mark.parametrize(
    "values",
    [
        ["ACME\\zorb", "ACME\\quen"],
        ["@zorb_77", "@quen.v"],
        ["fine", "late", "ask Mrs Zorblax first"],
        ["fine", "late", "ring 07700 900456"],
        ["Basic em9yYjpzM2NyZXQ="],
        ["zorb at example dot org"],
        ['{"to": "Mary Smith", "n": 1}', '{"to": "John Miller", "n": 2}'],
        ["Lindenweg 4, Bonn", "12 Mill Lane", "Old Barn"],
    ],
)
def test_values_inside_other_text(values):
    assert is_personal("c4", values)


def test_words_for_null_are_no_values_of_the_column():
    place = Column("place", Type.TEXT)
    assert [listed_by(HasValue(place, among)) for among in (("", "N/A"), ("N/A", "gate"))] == [[], ["place"]]
