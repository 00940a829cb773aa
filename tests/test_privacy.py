from datetime import date

import polars as pl
import pytest
from tables import around, counter, daily, one_of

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
        "annual_comp",
        "num_secu",
        "Bruttogehalt",
        "teléfono",
        "客户姓名",
        "الراتب",
        "जन्म_तिथि",
        "blood_type",
        "source_last_name",
        "channel_password",
        "оклад_руб",
        "usrpwd",
        "apikey",
        "ssh_key",
        "ClientSecret",
        "homeaddr2",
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
        "pay_method",
        "pay_method_code",
        "billing_email_type",
        "learning_rate",
        "product_family",
        "tipo_cliente",
        "支付方式",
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
        ["周晓彤", "马志坚", "孙丽"],
        ["山田 太郎", "中村美咲", "小林 健太"],
        ["한지민", "오세훈", "서예린"],
        ["خالد المصري", "فاطمة الزهراني", "يوسف حداد"],
        ["राहुल शर्मा", "सुनीता यादव", "अमित पटेल"],
        ["สมศักดิ์ มีสุข", "วิไล ทองดี", "อนันต์ ศรีงาม"],
        ["Μαρία Παπαδοπούλου", "Γιώργος Νικολάου", "Ελένη Δήμου"],
        ["she is away until her son is better", "wants the money sent to another account"],
        ["母亲住院需要提前支取", "孩子生病所以请假三天"],
        ["48213377K", "71902245B", "30557618T"],
        [48213377, 71902245, 30557618] * 3,
        ["Catholic", "Muslim", "none"],
        ["17/03/1961", "23/11/1988"],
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
        ("c4", ["E38000052", "E38000248", "E38000212", "E38000007"]),
        ("c4", [4_934_081, 4_807_937, 3_016_385]),
        ("c4", list(range(10**9, 3 * 10**9, 10_000_019))),
        ("order_no", ["48213377", "71902245", "30557618"]),
        ("product_name", ["Insulated water bottle with straw", "Tent for two with porch"]),
        ("城市", ["成都", "武汉", "苏州"]),
        ("stock_date", [date(2001, 1, 1), date(2004, 5, 5)]),
        ("last_login", [date(2025, 1, 1), date(2025, 5, 5)]),
        ("logins", [1, 2, 7]),
        ("email_verified", [True, False]),
        ("has_phone", ["Y", "N"]),
    ],
)
def test_ordinary_values_are_shown(name, values):
    assert not is_personal(name, values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("bank_account", ["48213377", "71902245", "30557618"]),
        ("联系方式", ["13812340987", "15900871234", "18655430021"]),
        ("email_type", ["kim@corp.example", "lee@corp.example"]),
        ("менеджер_магазина", ["Гульнара Ахметова", "Пётр Шмыга", "Тимур Цой"]),
        ("class_teacher", ["Kowalski", "Fernandez", "Novak"]),
        ("product", ["Mary Smith", "John Miller"]),
        ("patient_id", ["P-104", "P-233", "P-871"]),
    ],
)
def test_a_harmless_word_in_the_name_does_not_outweigh_the_values(name, values):
    assert is_personal(name, values)


STAFF = ["Mary Smith", "John Miller", "Anna Novak", "Peter Jones", "Maria Rossi"]


def hidden_in(frame, **options):
    return {name for name, column in sodagen.profile(frame, **options).columns.items() if column["personal"]}


def test_what_is_fixed_for_each_person_is_hidden_unless_it_is_a_thing():
    frame = daily(20, 30, n=one_of(*range(5)), c3=around(50, 9))
    own = {"c1": STAFF, "c2": [31.5, 44.0, 27.25, 52.0, 38.75], "department": list("ABCAB")}
    frame = frame.with_columns(pl.Series(name, values).gather(frame["n"]) for name, values in own.items())
    assert hidden_in(frame.drop("n")) == {"c1", "c2"}
    assert hidden_in(frame.drop("n", "c1")) == set()
    assert hidden_in(frame.drop("n"), public_columns="c2") == {"c1"}


def test_where_each_row_is_another_person_a_number_needs_a_name_that_explains_it():
    frame = daily(20, 30, n=counter(), c2=around(50, 9), price=around(50, 9))
    frame = frame.with_columns(n=pl.format("kim{}@corp.example", "n"))
    assert hidden_in(frame) == {"n", "c2"}


def test_beside_people_a_column_needs_evidence_of_being_a_category():
    words = one_of("Gout", "Shingles", "Sciatica", "Tinnitus")
    colours, currencies = one_of("red", "green", "blue", "black"), one_of("EUR", "USD", "GBP", "CHF")
    frame = daily(20, 30, c1=one_of(*STAFF), c2=words, c3=colours, c4=currencies, store=words)
    assert hidden_in(frame) == {"c1", "c2"}
    assert hidden_in(frame.drop("c1")) == set()


def test_tags():
    hidden = ["PersonalData.Contact", "PII.NonSensitive", "pii_not_masked", "class: Sensitive", "GDPR.Art9"]
    shown = ["no_pii", "non-sensitive", "Tier.Tier1", "personalization", "philosophy"]
    assert [tag for tag in hidden + shown if marks_personal(tag)] == hidden


def test_a_column_can_be_declared_public_and_personal_wins():
    frame = daily(20, 30, shop_address=one_of("1 High Street", "2 Low Road"), amount=around(5, 1))
    assert "High" not in sodagen.suite(frame, no_llm=True).yaml
    assert "High" in sodagen.suite(frame, no_llm=True, public_columns="shop_*").yaml
    assert "High" not in sodagen.suite(frame, no_llm=True, public_columns="*", personal_columns="shop_*").yaml


@pytest.mark.slow
def test_each_generation_says_whose_values_are_in_the_checks(orders, capfd):
    sodagen.contract(orders, no_llm=True)
    said = capfd.readouterr().err
    assert "Values listed in the checks: sku, product, coupon, status. Ranges" in said
    assert "averages: quantity, unit_price, amount, created_at, paid_at.\nHidden as personal: email." in said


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


def test_a_name_counts_in_latin_letters_too():
    words = one_of("Alfa", "Sierra", "Zulu", "Quebec", "Kilo")
    frame = daily(20, 30, c1=one_of(*STAFF), sposob=words, familiya=words)
    assert hidden_in(frame) == {"c1", "familiya"}
