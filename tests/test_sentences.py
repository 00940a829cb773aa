"""Rules in plain words: read by code where it can, and else filled in by the model."""

import json
import time
from datetime import timedelta

import polars as pl
import pytest
from fake_models import chats, ollama
from tables import LAST, changed
from test_house_rules import TODAY, USERS, stated

import sodagen

BILLS = USERS.with_columns(
    total=pl.col("fee") * pl.col("age") - 1,
    seen_at=pl.col("day").cast(pl.Datetime) + timedelta(hours=9),
    paid_at=pl.col("day").cast(pl.Datetime) + pl.duration(minutes=560 + pl.col("age")),
)
# What the model writes, and what is said back.
FILLED = {
    "users are activated within 3 days of registration": (
        [],
        "activation < registration + 3",
        "activation is at most 3 days after registration",
    ),
    "it is paid within 2 hours of being seen": (
        [],
        "paid_at - seen_at <= 2",
        "paid_at is at most 2 hours after seen_at",
    ),
    "flag any fee that is zero or less": ([], "fee <= 0", "fee is greater than 0"),
    "total is fee times age less 1": ([], "total = fee * age - 1", "total is equal to fee * age - 1"),
    "if the plan is paid and age is over 30 and so on, a card is required": (
        ["plan = 'paid' AND age > 30"],
        "card IS NOT NULL",
        "card is filled in when plan is equal to “paid” and age is greater than 30",
    ),
}
# Slips of a real model, which the sentence's words correct.
MENDED = {
    "we get activation done within 3 days of registration": (
        ["plan = 'trial'"],
        "activation <= registration + 3",
        "activation is at most 3 days after registration",
    ),
    "leave the card out, except on the paid plan": (
        ["plan = 'paid'"],
        "card IS NULL",
        "card is empty when plan is different from “paid”",
    ),
    "flag whoever skipped the email": (["email IS NULL"], "", "email is filled in"),
    "whoever is on the paid plan or has an age over 200 shows us a card": (
        ["plan = 'paid'", "age > 200"],
        "card",
        "card is filled in when plan is equal to “paid” or age is greater than 200",
    ),
    "total minus age should never exceed 9000": ([], "age - total <= 9000", "total is at most 9000 + age"),
    "unless on trial, users with an age over 30 get a fee of 1 or more": (
        ["age > 30", "plan <> 'trial'"],
        "fee >= 1",
        "fee is at least 1 when age is greater than 30 and plan is different from “trial”",
    ),
    "we want an email from everybody except where age is over 70": (
        ["age > 70"],
        "email IS NOT NULL",
        "email is filled in when age is at most 70",
    ),
    "paid users whose age is over 30 show us a card, never blank or missing": (
        ["plan = 'paid'", "age > 30"],
        "card IS NOT NULL",
        "card is filled in when plan is equal to “paid” and age is greater than 30",
    ),
    "fee divided by age is at most age plus 1": (
        [],
        "fee / age <= age + 1",
        "fee is at most (age + 1) * age",
    ),
    "fee divided by age stays under 2k": ([], "fee / age < 2000", "fee is less than 2000 * age"),
    "wait 3 days at most from registration to activation": (
        [],
        "activated_on <= registered_at + 3",
        "activation is at most 3 days after registration",
    ),
}
WRONG = {
    "total is fee times age less 2": ([], "total = fee * age - 1", "other numbers"),
    "the salary is never below 0": ([], "fee >= 0", "which it does not name"),
    "trial users pay at most 99 times their age as a fee": ([], "fee <= 99 * age", "leaves out “trial”"),
    "total is fee plus age": ([], "total = fee + age", r"\(100%\) break it"),
    "registration is within 3 days of activation": ([], "registration <= activation + 3", "wrong way round"),
    "tell me which plan applies": ([], "plan IN ('trial', 'paid')", "lists “trial”"),
    "make the email trustworthy": ([], "FORMAT(email, 'phone')", "has a format"),
    "the fee is within reach of itself": ([], "fee >= fee - fee", "no rule of a kind"),
    "a card belongs only to paid plans": (["plan = 'paid'"], "card IS NOT NULL", "which way"),
    "the sum of fees per day is at most 5000": ([], "fee <= 5000", "“sum” takes it beyond"),
    "we never let the age go above 17": ([], "age <= 17", r"\(100%\) break it"),
    "the fee is at most 10% of the age": ([], "fee <= 10 * age", "other numbers"),
    "the fee comes in steps 0,100,200 and so on": ([], "fee >= 0", "is refused"),
    "fee minus age stays large": ([], "fee - age > 1e", "no rule of a kind"),
    "the row count for each age is at least 10": ([], "age >= 10", "“row count” takes it beyond"),
    "we want an email except for trial users with an age over 30": (
        ["plan = 'trial'", "age > 30"],
        "email IS NOT NULL",
        "exception has two conditions",
    ),
    "total is double the fee": ([], "total = (SELECT 2 * fee)", "no rule of a kind"),
    "a card is required only if the plan is paid": (["plan = 'paid'"], "card IS NOT NULL", "which way"),
}


@pytest.fixture
def model(http, monkeypatch):
    def reply(question, prompt, schema):
        if "english" in schema["properties"]:
            return {"english": {"возраст": "age"}.get(json.loads(prompt), "salary")}
        conditions, rule, _ = next(
            (own for text, own in (FILLED | MENDED | WRONG).items() if text in prompt), ([], "", "")
        )
        return {"conditions": conditions, "rule": rule}

    server = http(ollama(reply))
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    return server


SENTENCES = {
    "activation is never before registration": "activation is not before registration",
    "the fee must not exceed 1,000": "fee is at most 1000",
    "the fee is never negative": "fee is at least 0",
    "возраст от 18 до 120": "age is between 18 and 120",
    'plan is trial, paid or "it\'s free"': "plan is one of “paid”, “trial”, “it's free”",
    "every user has an email": "email is filled in",
    "user id never repeats": "user_id is unique",
    "email is a valid email": "email is an email address",
    "if the plan is paid, the card is required": "card is filled in when plan is one of “paid”",
    "card is empty unless the plan is paid": "card is empty when plan is none of “paid”",
    "registration is after 2020-01-01": "registration is after 2020-01-01",
}


def test_sentences_are_said_back_and_run_in_soda(model, duck, capfd):
    duck.load(USERS)
    suite = sodagen.suite(duck.table, rules=list(SENTENCES), **duck.options).suite
    assert sorted(check.name for check in stated(suite)) == sorted(
        said.replace("“paid”, “trial”", "“{}”, “{}”".format(*USERS["plan"].value_counts(sort=True)["plan"]))
        for said in SENTENCES.values()
    )
    assert "is read as “activation is not before registration”: 0 of" in capfd.readouterr().err
    assert duck.alarms(suite, LAST) == {}
    duck.load(changed(USERS, "card", None, TODAY))
    assert duck.alarms(suite, LAST)["card is filled in when plan is one of “paid”"] == "fail"


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        (
            "activation is always before registration",
            "was read as “activation is before registration”, and 9",
        ),
        ("the average fee is over 40", "“average” takes it beyond one row"),
        ("if a card is given, a card is required", "no rule on one row"),
        ("last_name_2 is required", "no rule on one row"),
        ("зарплата больше нуля", "no rule on one row"),
        *((sentence, message) for sentence, (*_, message) in WRONG.items()),
    ],
)
def test_a_sentence_is_refused_rather_than_guessed(model, sentence, message):
    with pytest.raises(sodagen.InputError, match=message):
        sodagen.suite(BILLS, rule=sentence)


@pytest.mark.parametrize("sentence", MENDED)
def test_a_models_slip_is_mended(model, sentence):
    (check,) = stated(sodagen.suite(BILLS, rule=sentence, include_families="schema").suite)
    assert check.name == MENDED[sentence][-1]


def test_no_before_a_columns_name_is_not_a_rows_noun():
    users = USERS.with_columns(end_date=pl.when(pl.col("plan") == "trial").then("day"))
    with pytest.raises(sodagen.InputError, match="not one rule"):
        sodagen.suite(users, rule="no end date on trial users", no_llm=True)


def test_of_two_columns_with_like_names_only_the_one_that_is_spelt_out_is_taken():
    users = USERS.with_columns(weight_out=pl.col("age"), weight_in=pl.col("age") + 1)
    (check,) = stated(sodagen.suite(users, rule="weight_in must be filled in", no_llm=True).suite)
    assert check.name == "weight_in is filled in"
    with pytest.raises(sodagen.InputError, match="may be about weight_out or weight_in"):
        sodagen.suite(users, rule="the weight must be filled in", no_llm=True)


def test_a_listed_value_that_the_data_lacks_is_not_dropped(model):
    (check,) = stated(sodagen.suite(USERS, rule="plan is free, trial, paid or Gold").suite)
    assert check.name.endswith("“free”, “Gold”") and "“trial”" in check.name


def test_what_code_can_read_needs_no_model():
    english = {
        text: said for text, said in SENTENCES.items() if text.isascii() and "plan is trial" not in text
    }
    assert {check.name for check in stated(sodagen.suite(USERS, rules=list(english), no_llm=True).suite)} == {
        *english.values()
    }


def test_arithmetic_gaps_and_two_conditions_run_in_soda(model, any_engine):
    any_engine.load(BILLS)
    suite = sodagen.suite(
        any_engine.table, rules=list(FILLED), include_families="schema", **any_engine.options
    ).suite
    said = {name for *_, name in FILLED.values()}
    assert {check.name for check in stated(suite)} == said and any_engine.alarms(suite, LAST) == {}
    broken = {
        "total": 5,
        "fee": 0,
        "card": None,
        "activation": LAST + timedelta(3),
        "paid_at": pl.col("seen_at") + timedelta(minutes=121),
    }
    any_engine.load(
        BILLS.with_columns(
            pl.when(TODAY).then(value).otherwise(name).alias(name) for name, value in broken.items()
        )
    )
    assert any_engine.alarms(suite, LAST) == dict.fromkeys(said, "fail")


def test_a_rule_once_understood_needs_no_model_again(model):
    (path,) = sodagen.suite(BILLS, rule="total is fee times age less 1").save("bills.yml")
    asked = len(chats(model))
    again = sodagen.suite(BILLS, into=path, no_llm=True, cache_dir="empty")
    assert again.yaml == path.read_text() and "fee * age - 1" in again.yaml and len(chats(model)) == asked


def test_other_questions_do_not_use_up_a_rules_time(http):
    def reply(question, *_):
        return {"conditions": [], "rule": "total = fee * age - 1"} if question == "rule" else time.sleep(9)

    options = {
        "rule": "total is fee times age less 1",
        "ollama_host": http(ollama(reply)).url,
        "model_seconds": 2,
    }
    assert stated(sodagen.suite(BILLS, **options).suite)
