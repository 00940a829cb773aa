"""Rules in plain words: read by code where its grammar accounts for every word, and else by the model."""

import json
import time
from datetime import timedelta

import polars as pl
import pytest
from fake_models import chats, ollama
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import LAST, changed
from test_house_rules import TODAY, USERS, stated

import sodagen
from sodagen.checks.claims import Claim, Statement
from sodagen.common.progress import quiet
from sodagen.llm.sentences.interpreting import interpret
from sodagen.llm.sentences.numbers import number_of
from sodagen.llm.sentences.parser import grammar
from sodagen.llm.session import Session
from sodagen.pipeline import profile_table
from sodagen.rules.custom.statements import read_statement
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import opened

BILLS = USERS.with_columns(
    total=pl.col("fee") * pl.col("age") - 1,
    seen_at=pl.col("day").cast(pl.Datetime) + timedelta(hours=9),
    paid_at=pl.col("day").cast(pl.Datetime) + pl.duration(minutes=560 + pl.col("age")),
)
WIDE = BILLS.with_columns(
    closing_date=pl.when(pl.col("user_id") % 2 == 0).then("day"),
    status=pl.when(pl.col("user_id") % 2 == 0).then(pl.lit("closed")).otherwise(pl.lit("active")),
    discount=pl.col("user_id") % 3,
    weight_kg=pl.col("age") + 0.5,
    net_price=pl.col("fee") + 1,
    list_price=pl.col("fee") + 2,
    order_number=pl.col("user_id") % 400,
    вес=pl.col("age") / 2,
    статус=pl.when(pl.col("user_id") % 3 == 0).then(pl.lit("отменён")).otherwise(pl.lit("доставлен")),
).rename({"fee": "monthly_fee", "activation": "activation_date"})

# What code reads, and what it says back.
PLAIN = {
    "activation is never before registration": "activation_date is not before registration",
    "the discount must not exceed the fee": "discount is at most monthly_fee",
    "вес не может быть отрицательным": "вес is at least 0",
    "age is between 18 and 100": "age is between 18 and 100",
    "вес от 1 до 5": "вес is between 1 and 5",
    "plan is trial, paid or Gold": "plan is one of “trial”, “paid”, “Gold”",
    'plan is never "it\'s free"': "plan is none of “it's free”",
    "every user has an email": "email is filled in",
    "no two users share the same email": "email is unique",
    "the combination of email and day is unique": "email and day are unique together",
    "email is a valid email": "email is an email address",
    "if the status is closed, the closing date is required": (
        "closing_date is filled in when status is one of “closed”"
    ),
    "paid users have a paid_at": "paid_at is filled in when plan is one of “paid”",
    "no active user has a closing date": "closing_date is empty when status is one of “active”",
    "card is empty unless the plan is paid": "card is empty when plan is none of “paid”",
    "if plan is paid or age is over 70, card is required": (
        "card is filled in when plan is one of “paid” or age is greater than 70"
    ),
    "у отменённых записей вес не больше 1,5": "вес is at most 1.5 when статус is one of “отменён”",
    "weight is above two hundred": "weight_kg is greater than 200",
    "weight is at most 1,500 kg": "weight_kg is at most 1500",
    "вес не больше двухсот пятидесяти": "вес is at most 250",
    "total is at least twice the fee": "total is at least 2 * monthly_fee",
    "discount is at most a third of the fee": "discount is at most monthly_fee / 3",
    "discount is no more than 15% of total": "discount is at most 0.15 * total",
    "total minus discount is never negative": "total is at least discount",
    "total less age is over a third of the fee": "total is greater than monthly_fee / 3 + age",
    "total is never zero or negative": "total is greater than 0",
    "registration is on or after March 1, 2020": "registration is not before 2020-03-01",
    "registration is at least two weeks before activation": (
        "activation_date is at least 14 days after registration"
    ),
}
# What code must not take for something simpler, and a part of the reason.
NOT_PLAIN = {
    "total is above 5 or below 1": "no plain sentence",
    "total is positive or empty": "no plain sentence",
    "total and age are positive": "no plain sentence",
    "total is at most twice the fee plus discount": "no plain sentence",
    "total is 20% more than the fee": "no plain sentence",
    "total is under half a million": "no plain sentence",
    "total is at most 1.500": "no plain sentence",
    "вес не больше 1,500": "no plain sentence",
    "total may be negative": "no plain sentence",
    "total is not always positive": "no plain sentence",
    "total must not drop more than 5": "no plain sentence",
    "total is positive while age is over 5": "no plain sentence",
    "not every user has a card": "no plain sentence",
    "only paid users have a card": "no plain sentence",
    "the total of users is at most 5000": "no plain sentence",
    "the number of orders is at least 5": "“orders”",
    "plan is trial, paid or similar": "no plain sentence",
    "plan is paid or gold": "“gold”",
    "no two users have an email": "no plain sentence",
    "online discounts are capped at 2": "“online”",
    "total is 3 times more than the fee": "is vague",
    "registration is no later than 3 days before activation": "is vague",
    "the average fee is over 40": "“average” is vague, or takes it beyond one row",
    "card is not required": "no row can break",
    "no total is not positive": "two negations",
    "total is not between 1 and 5": "say what it must be",
    "total is between 1 and 5 thousand": "use digits",
    "total is one of 100,200 or 300": "put a space",
    "weight is at most 2 tonnes": "nothing says that weight_kg is in tonnes",
    "discount is at most 10%": "nothing says that discount is in %",
    "trial users have no discount": "empty, or that it is 0",
    "discount is only 0 for trial users": "which way",
    "the price is positive": "may be about net_price or list_price",
    "if a card is filled in, a card is required": "say the same",
}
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
    "flag any fee that is zero or less": ([], "fee > 0", "fee is greater than 0"),
    "total works out to fee times age less 1": (
        [],
        "total = fee * age - 1",
        "total is equal to fee * age - 1",
    ),
    "if the plan is paid and age is over 30, we ask for a card": (
        ["plan = 'paid' AND age > 30"],
        "card IS NOT NULL",
        "card is filled in when plan is equal to “paid” and age is greater than 30",
    ),
}
# A sentence, its right reading, and readings that lose or add something.
JUDGED = {
    "we keep the total above two hundred": ["total > 200", "total > 2", "total > 100", "total <= 200"],
    "we keep the total at least twice the fee": [
        "total >= 2 * monthly_fee",
        "total >= monthly_fee",
        "total >= monthly_fee + 2",
        "total >= monthly_fee / 2",
        "monthly_fee >= 2 * total",
    ],
    "we keep the discount under half the fee": [
        "discount < monthly_fee / 2",
        "discount < monthly_fee",
        "discount < monthly_fee * 2",
    ],
    "we keep the discount under 10% of the total": ["discount < 0.1 * total", "discount < 10 * total"],
    "we never let the age go above 90": ["age <= 90", "age > 90", "age = 90", "plan = 'paid' ; age <= 90"],
    "we never see the trial plan": ["plan <> 'trial'", "plan = 'trial'", "plan NOT IN ('trial', 'paid')"],
    "we want a card from paid users": [
        "plan = 'paid' ; card IS NOT NULL",
        "card IS NOT NULL",
        "plan = 'paid' ; card IS NULL",
        "plan <> 'paid' ; card IS NOT NULL",
        "plan = 'paid' AND status = 'active' ; card IS NOT NULL",
    ],
    "we want an email except where age is over 70": [
        "age <= 70 ; email IS NOT NULL",
        "age > 70 ; email IS NOT NULL",
        "age < 70 ; email IS NOT NULL",
    ],
    "we want a card from whoever is on trial or has an age over 70": [
        "plan = 'trial' OR age > 70 ; card IS NOT NULL",
        "plan = 'trial' AND age > 70 ; card IS NOT NULL",
        "age > 70 ; card IS NOT NULL",
    ],
    "we keep the weight under 90 kg": ["weight_kg < 90", "вес < 90"],
}
UNSUPPORTED = {
    "we keep the weight under 2 tonnes": ("weight_kg < 2", "in tonnes"),
    "we keep the total under 90 furlongs": ("total < 90", "may be a unit"),
    "users are activated within 2 months of registration": ("activation_date <= registration + 2", "a gap"),
    "registration is within 3 days of activation": ("registration <= activation_date + 3", "wrong way round"),
    "total is positive or the card is lost": ("total > 0", "“or”"),
    "total is positive and round": ("total > 0", "“and”"),
    "online discounts are capped at 2": ("discount <= 2", "leaves out “online”"),
    "we want a card if they ask": ("card IS NOT NULL", "condition after “if”"),
    "a card belongs only to paid plans": ("plan = 'paid' ; card IS NOT NULL", "which way"),
    "we want an email except for trial users with an age over 30": (
        "plan <> 'trial' AND age <= 30 ; email IS NOT NULL",
        "exception has two conditions",
    ),
    "the salary is never below 0": ("monthly_fee >= 0", "which it does not name"),
    "make the email trustworthy": ("FORMAT(email, 'phone')", "has a format"),
    "the fee is within reach of itself": ("monthly_fee >= monthly_fee - monthly_fee", "no rule of a kind"),
    "fee minus age stays large": ("monthly_fee - age > 1e", "no rule of a kind"),
    "total is double trouble": ("total = (SELECT 2 * monthly_fee)", "no rule of a kind"),
    "tell me a story": ("", "no rule on one row"),
}


@pytest.fixture(scope="module")
def profile():
    with quiet(), opened(WIDE, {"dataset": "users", "no_llm": True}) as (source, found):
        return profile_table(source, found)


@pytest.fixture
def model(http, monkeypatch):
    def reply(question, prompt, schema):
        if "english" in schema["properties"]:
            return {"english": {"возраст": "age", "вряд": "never"}.get(json.loads(prompt), "salary")}
        conditions, rule, _ = next((own for text, own in FILLED.items() if text in prompt), ([], "", ""))
        return {"conditions": conditions, "rule": rule}

    server = http(ollama(reply))
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    return server


class Scripted:
    """A session whose model always writes “condition ; rule”."""

    has_model = True

    def __init__(self, reading):
        *self.conditions, self.rule = reading.split(" ; ")

    def ask(self, question, facts, reply):
        return reply(conditions=self.conditions, rule=self.rule)


def said_back(sentence, profile, session=None, kept=None):
    session = session or Session(load_settings().model_copy(update={"no_llm": True}))
    statement, _ = next(interpret(sentence, profile, session, kept))
    return read_statement(statement, profile).en


@pytest.mark.parametrize("sentence", PLAIN)
def test_code_reads_a_plain_sentence(profile, sentence):
    assert said_back(sentence, profile) == PLAIN[sentence]


@pytest.mark.parametrize("sentence", NOT_PLAIN)
def test_code_refuses_what_it_would_have_to_guess(profile, sentence):
    with pytest.raises(sodagen.InputError, match=NOT_PLAIN[sentence]):
        said_back(sentence, profile)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    sentence=st.sampled_from([text for text in PLAIN if '"' not in text]),
    word=st.from_regex(r"q[a-z]{2,7}q|щ[а-я]{2,7}щ", fullmatch=True),
    place=st.integers(0, 12),
)
@pytest.mark.slow
def test_an_unknown_word_anywhere_makes_code_refuse(profile, sentence, word, place):
    words = sentence.split()
    with pytest.raises(sodagen.InputError):
        said_back(" ".join([*words[:place], word, *words[place:]]), profile)


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("one thousand two hundred and five", 1205),
        ("two hundred thousand", 200_000),
        ("a million", 1_000_000),
        ("1.5 k", 1500),
        ("minus forty", -40),
        ("двух тысяч трехсот сорока одного", 2341),
        ("two three", None),
        ("twenty thirty", None),
        ("thousand thousand", None),
        ("two hundred and", None),
        ("1,2,3", None),
    ],
)
def test_a_number_is_read_whole_or_not_at_all(words, value):
    number = number_of(words.split(), in_russian=False)
    assert (number and number.value) == value


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(list(PLAIN)), st.sampled_from([*PLAIN, *NOT_PLAIN]), st.integers(0, 8), st.integers(0, 8)
)
@pytest.mark.slow
def test_halves_of_two_sentences_are_read_or_refused_with_a_reason(profile, first, second, end, start):
    try:
        assert said_back(" ".join([*first.split()[:end], *second.split()[start:]]), profile)
    except sodagen.InputError as error:
        assert str(error)


def test_every_rule_of_the_grammar_is_defined_and_used():
    items = {item.strip("[]{}") for rule in grammar().values() for one in rule for item in one}
    used = {item[1:-1] for item in items if item[0] == "<" and item[1:2].islower()}
    assert set(grammar()) - used == {"sentence", "piece", "described", "vague"} and used <= set(grammar())


@pytest.mark.parametrize("sentence", JUDGED)
def test_a_models_reading_may_neither_lose_nor_add_anything(profile, sentence):
    right, *wrong = JUDGED[sentence]
    assert said_back(sentence, profile, Scripted(right))
    for reading in wrong:
        with pytest.raises(sodagen.InputError):
            pytest.fail(said_back(sentence, profile, Scripted(reading)))


@pytest.mark.parametrize("sentence", UNSUPPORTED)
def test_a_models_reading_is_refused_with_the_reason(profile, sentence):
    reading, reason = UNSUPPORTED[sentence]
    with pytest.raises(sodagen.InputError, match=reason):
        said_back(sentence, profile, Scripted(reading))


def test_a_translation_may_name_a_column_but_not_negate(model):
    (check,) = stated(sodagen.suite(USERS, rule="возраст от 18 до 120", include_families="schema").suite)
    assert check.name == "age is between 18 and 120"
    with pytest.raises(sodagen.InputError, match="is refused"):
        sodagen.suite(USERS, rule="возраст вряд отрицательный")


def test_a_kept_reading_holds_unless_the_words_contradict_it(profile):
    above_2 = Statement(column="weight_kg", must_be="greater_than", values=("2",))
    assert said_back("weight is above two hundred", profile, kept=above_2) == "weight_kg is greater than 200"
    assert said_back("we keep the weight above two", profile, kept=above_2) == "weight_kg is greater than 2"
    for sentence in ("we keep the weight above two hundred", "weight is above 2 or the plan is trial"):
        with pytest.raises(sodagen.InputError, match="A model could read more"):
            said_back(sentence, profile, kept=above_2)
    paid = Claim(column="plan", must_be="equal_to", values=("paid",))
    kept = Statement(column="card", must_be="filled_in", when=paid)
    assert "equal to “paid”" in said_back("if plan is paid, card is required", profile, kept=kept)


@pytest.mark.slow
def test_sentences_are_said_back_and_run_in_soda(duck, capfd):
    rules = [
        "activation is never before registration",
        "the fee must not exceed 1,000",
        'plan is trial, paid or "it\'s free"',
        "user id never repeats",
        "email is a valid email",
        "age is at least a tenth of the fee",
        "if the plan is paid, the card is required",
    ]
    suite = duck.generate(USERS, rules=rules)
    assert len(stated(suite)) == len(rules) and duck.alarms(suite, LAST) == {}
    assert "is read as “activation is not before registration”: 0 of" in capfd.readouterr().err
    duck.load(changed(changed(USERS, "card", None, TODAY), "age", 1, TODAY))
    alarms = duck.alarms(suite, LAST)
    assert alarms["card is filled in when plan is one of “paid”"] == "fail"
    assert alarms["age is at least 0.1 * fee"] == "fail"


def test_a_sentence_that_the_data_breaks_is_refused():
    with pytest.raises(sodagen.InputError, match="was read as “activation is before registration”, and 9"):
        sodagen.suite(USERS, rule="activation is always before registration", no_llm=True)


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


@pytest.mark.slow
def test_a_rule_once_understood_needs_no_model_again(model):
    (path,) = sodagen.suite(BILLS, rule="total works out to fee times age less 1").save("bills.yml")
    asked = len(chats(model))
    again = sodagen.suite(BILLS, into=path, no_llm=True, cache_dir="empty")
    assert again.yaml == path.read_text() and "fee * age - 1" in again.yaml and len(chats(model)) == asked


@pytest.mark.slow
def test_other_questions_do_not_use_up_a_rules_time(http):
    def reply(question, *_):
        return {"conditions": [], "rule": "total = fee * age - 1"} if question == "rule" else time.sleep(9)

    options = {
        "rule": "total works out to fee times age less 1",
        "ollama_host": http(ollama(reply)).url,
        "model_seconds": 2,
    }
    assert stated(sodagen.suite(BILLS, **options).suite)
