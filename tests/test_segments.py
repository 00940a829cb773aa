"""One store, one region or half of a load, and limits that mean something."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import product
from pathlib import Path
from random import Random

import polars as pl
import pytest
from tables import LAST, ago, around, build, changed, counter, daily, find, one_of

import sodagen
from sodagen.backtesting.judges import in_duckdb
from sodagen.calibration.naming import label_of
from sodagen.catalogs.entry import ColumnEntry
from sodagen.sources.duckdb import DuckDBSource

DAY, STORE = pl.col("day"), pl.col("store")
TODAY = DAY == LAST
SALES = daily(
    110,
    400,
    sale_id=counter(),
    store=one_of(*(f"S{n:02}" for n in range(20))),
    amount=lambda rng, day: round(rng.lognormvariate(3, 0.5), 2),
    card=lambda rng, day: None if rng.random() < 0.03 else rng.choice("ABC"),
)


def fitted(frame, days=1, **options):
    """A suite fitted without the last days, and a function that gives its alarms by topic and id."""
    suite = build(frame.filter(ago(days) >= DAY), **options)
    named = (replace(check, name=f"{check.topic} {check.id}") for check in suite.checks)
    by_id = replace(suite, checks=tuple(named))

    def alarms(rows, day=LAST):
        with DuckDBSource(None, suite.settings) as duckdb:
            return in_duckdb(by_id, duckdb)(rows, day)

    return suite, alarms


def topics(alarms):
    return {name.split()[0] for name in alarms}


@pytest.fixture(scope="module")
def sales():
    return fitted(SALES, days=25)


@pytest.mark.parametrize(
    ("topic", "broken"),
    [
        ("segments", SALES.filter(~(TODAY & (STORE == "S03")))),
        ("member_level", changed(SALES, "amount", pl.col("amount") * 3, TODAY & (STORE == "S03"))),
        ("member_level", changed(SALES, "amount", 0.0, TODAY & (STORE == "S03"))),
        ("member_gaps", changed(SALES, "card", None, TODAY & (STORE == "S03"))),
        ("member_rows", changed(SALES, "store", pl.lit("S03"), TODAY & (pl.col("sale_id") % 3 == 0))),
        ("holes", SALES.filter(~(TODAY & (pl.col("sale_id") % 50 == 0)))),
        ("rows", SALES.filter(~(TODAY & (pl.col("sale_id") % 2 == 0)))),
        ("sum", changed(SALES, "amount", pl.col("amount") * 2, TODAY)),
    ],
)
def test_partial_faults(sales, topic, broken):
    assert sales[1](SALES) == {} and topic in topics(sales[1](broken))


def test_one_far_value_alarms_and_a_fifth_loaded_twice_fails(sales):
    last = pl.col("sale_id") == SALES["sale_id"].max()
    assert sales[1](changed(SALES, "amount", 2000.0, last))
    assert "fail" in sales[1](pl.concat([SALES, SALES.filter(TODAY).head(80)])).values()


def test_a_store_that_closes_alarms_and_a_new_one_never(sales):
    closed = SALES.filter(~((ago(20) <= DAY) & (STORE == "S03"))).with_columns(
        sale_id=10_000 + pl.int_range(pl.len())
    )
    assert "segments" in topics(sales[1](closed, ago(20))) & topics(sales[1](closed))
    opened = changed(SALES, "store", pl.lit("S20"), (ago(20) <= DAY) & (pl.col("sale_id") % 20 == 0))
    members = {f"{check.topic} {check.id}" for check in sales[0].checks if check.metric.base.segment_columns}
    assert members and not any(members & sales[1](opened, ago(age)).keys() for age in (20, 10, 0))


def test_a_store_that_often_has_no_rows_does_not_alarm_after_a_steadier_month():
    idle = [ago(n) for n in (0, 10, 20, *range(30, 110, 6))]
    frame = SALES.filter(~((STORE == "S01") & DAY.is_in(idle)))
    sodagen.suite(frame, no_llm=True, as_of=ago(30)).save("t.yml")

    def outcome(rows):
        (report,) = sodagen.run("t.yml", LAST, table=rows, no_store=True).reports
        return next(one.outcome for one in report.results if one.id == "store__segments")

    assert (outcome(frame), outcome(frame.filter(~(TODAY & (STORE == "S02"))))) == ("pass", "warn")


def test_what_all_members_do_together_blames_none(sales):
    assert "member_level" not in topics(sales[1](changed(SALES, "amount", pl.col("amount") * 2, TODAY)))


@pytest.mark.slow
def test_no_member_is_named_and_more_members_add_no_query():
    def generated(members):
        frame = daily(
            60, 1000, owner=one_of(*(f"owner{n}@example.com" for n in range(members))), amount=around(50, 9)
        )
        text = sodagen.suite(frame, no_llm=True, segment_by="owner", log_queries=f"{members}.log").yaml
        return text, Path(f"{members}.log").read_text()

    (few, few_queries), (many, many_queries) = generated(10), generated(20)
    assert "Every owner has rows" in many and "@example" not in few + many + many_queries
    assert few.count(" query:") == many.count(" query:")
    assert few_queries.count("/* sodagen */") == many_queries.count("/* sodagen */")


def test_settings_take_the_place_of_what_is_found():
    frame = daily(
        60, 200, store=one_of(*"ABCDE"), till=one_of(1, 2, 3), amount=around(50, 9), grams=around(500, 30)
    )
    suite = build(frame, segment_by="TILL", measures="grams")
    assert {check.columns for check in suite.checks if check.topic == "member_level"} == {("grams", "till")}
    assert find(suite, "sum", "grams") and not find(suite, "sum", "amount")
    with pytest.raises(sodagen.InputError, match="store, which holds no numbers"):
        build(frame, measures="store")


def fleet():
    rng, distance, rows = Random(1), [5000.0 * (1 + n) for n in range(21)], []
    for age, van in product(reversed(range(200)), range(21)):
        distance[van] += rng.uniform(50, 250)
        rows.append((ago(age), f"V{van:02}", f"depot {van % 4}", round(distance[van], 1)))
    return pl.DataFrame(rows, ["day", "van", "depot", "odometer"], orient="row")


def test_entities_are_judged_by_their_own_last_values():
    suite, alarms = fitted(frame := fleet(), days=90)
    one = TODAY & (pl.col("van") == "V02")
    before = frame.filter((ago(1) == DAY) & (pl.col("van") == "V02"))["odometer"][0]
    assert alarms(frame) == {} and not find(suite, "range")
    assert topics(alarms(changed(frame, "odometer", before - 5, one))) == {"never_falls"}
    assert topics(alarms(changed(frame, "odometer", before, one))) == {"stale"}
    assert topics(alarms(changed(frame, "odometer", before * 2, one))) == {"member_level"}
    assert topics(alarms(changed(frame, "depot", pl.lit("depot 0"), one))) == {"stays"}


def test_a_row_number_does_not_hide_a_stale_row():
    frame = fleet().with_columns(
        position=(pl.int_range(pl.len()).reverse().over("van") + pl.col("van").rank("dense") * 9)
    )
    _, alarms = fitted(frame, days=10)
    stale = changed(frame, "odometer", pl.col("odometer").shift().over("van"), TODAY)
    wrong = changed(frame, "position", 10_000, TODAY & (pl.col("van") == "V02"))
    assert "stale" in topics(alarms(stale)) and "member_level" in topics(alarms(wrong))


def test_a_member_that_is_lost_for_good_alarms_for_three_months():
    months, rng = pl.date_range(date(2022, 1, 1), date(2025, 4, 1), "1mo", eager=True), Random(0)
    rows = [(month, f"S{n:02}", rng.gauss(50, 5)) for month in months for n in range(40)]
    frame = pl.DataFrame(rows, ["day", "store", "amount"], orient="row")
    _, alarms = fitted(frame, days=(LAST - months[-5]).days, grain="month")
    lost = frame.filter((STORE != "S07") | (months[-4] > DAY))
    assert ["segments" in topics(alarms(lost, month)) for month in months[-4:]] == [True, True, True, False]


def test_a_main_amount_must_keep_its_fractions():
    frame = daily(id=counter(), rate=around(7, 2))
    assert "rounded" in topics(fitted(frame)[1](changed(frame, "rate", pl.col("rate").round(), TODAY)))


def test_a_long_table_is_judged_for_each_name():
    sizes = {"visits": 40_000, "orders": 900, "error_rate": 0.02}
    rng = Random(2)
    rows = [(ago(age), name, size * rng.gauss(1, 0.05)) for age in range(90) for name, size in sizes.items()]
    suite, alarms = fitted(frame := pl.DataFrame(rows, ["day", "metric", "value"], orient="row"))
    assert alarms(frame) == {} and not find(suite, "mean")
    assert topics(alarms(changed(frame, "value", 0.2, TODAY & (pl.col("metric") == "error_rate")))) == {
        "member_level"
    }


def test_a_wandering_rate_stays_quiet_and_a_gross_one_fails():
    rng, rate = Random(4), [1.1]
    while len(rate) < 200:
        rate.append(rate[-1] * rng.gauss(1, 0.004))
    frame = pl.DataFrame({"day": [ago(age) for age in reversed(range(200))], "usd": rate})
    _, alarms = fitted(frame, days=90)
    assert alarms(frame) == {}
    assert alarms(changed(frame, "usd", pl.col("usd") * 100, TODAY))["mean usd__mean"] == "fail"
    assert "row_count = 1:" in sodagen.suite(frame, no_llm=True).yaml


def test_exact_counts_and_regular_times_are_rules():
    times = [
        datetime.combine(ago(age), time()) + timedelta(hours=hour) for age in range(60) for hour in range(24)
    ]
    frame = pl.DataFrame({"at": times}).with_columns(
        day=pl.col("at").dt.date(), level=pl.col("at").hash() % 50
    )
    suite, alarms = fitted(frame, date_column="day")
    assert find(suite, "rows").name == "Each day has exactly 24 rows" and not find(suite, "rows").is_monitor
    assert topics(alarms(frame.filter(~(TODAY & (pl.col("at").dt.hour() == 7))))) == {"rows", "holes"}


def test_a_key_may_have_a_null_part():
    rng = Random(5)
    keys = product(range(60), range(1, 7), range(101, 116), (None, 7, 8))
    rows = [(ago(key[0]), *key[1:], rng.uniform(5, 50)) for key in keys if rng.random() < 0.6]
    frame = pl.DataFrame(rows, ["day", "store_id", "item_id", "promo_id", "revenue"], orient="row")
    again = frame.filter(TODAY & pl.col("promo_id").is_null()).head(1).with_columns(revenue=20.0)
    assert topics(fitted(frame)[1](pl.concat([frame, again]))) == {"unique"}


def test_rules_come_first_and_a_monitor_must_add_something(sales):
    monitors = [check.is_monitor for check in sales[0].checks]
    assert monitors == sorted(monitors) and any(monitors)
    listed = build(
        daily(
            status=one_of("new", "paid", "sent", "lost"),
            code=lambda rng, day: f"AB-{rng.randrange(1000, 9999)}",
        )
    )
    assert not [check.id for check in listed.checks if check.topic in ("length", "top_value", "case")]


def test_a_sum_of_four_is_found_and_only_warns():
    frame = daily(a=around(50, 9), b=around(20, 5), c=around(9, 2), d=around(70, 9), e=around(30, 8))
    check = find(build(frame.with_columns(total=pl.sum_horizontal("a", "b", "c", "e").round(2))), "formula")
    assert check.name == "total is the sum of a, b, c and e" and check.warn and not check.fail


def test_plain_rules_of_a_small_table_are_found_and_accidents_are_not():
    rows = [
        (n, f"user{n}@example.org", ago(900 - n), ago(500 + n), ago(2000), "5+" if n % 6 == 5 else str(n % 6))
        for n in range(1, 13)
    ]
    frame = pl.DataFrame(
        rows, ["id", "email", "start_date", "end_date", "last_update", "children"], orient="row"
    )
    suite = build(frame, kind="state")
    names = [check.name for check in suite.checks]
    assert {"email is unique", "end_date is not before start_date"} <= set(names)
    assert not [name for name in names if "before last_update" in name or "children is a whole" in name]


def test_na_among_codes_and_a_top_band_are_real_values():
    codes = ["NA", *(a + b for a, b in product("BCDFGHLM", "AEIOURST"))]
    suite = build(
        daily(
            rows=300, province=one_of(*codes), rooms=one_of("1", "2", "3", "4", "5+", weights=[9, 9, 9, 9, 1])
        )
    )
    assert not suite.problems and "5+" in find(suite, "values", "rooms").metric.allowed
    assert "NA" not in find(suite, "filled", "province").metric.stand_ins


@pytest.mark.parametrize(
    ("description", "label"),
    [
        ("This is a unique identifier for an order", "identifier for an order"),
        ("Date on which the order is placed", "date on which the order is placed"),
        ("Whether the order was a gift", "amount"),
        ("Orders can have one of these statuses", "amount"),
    ],
)
def test_a_label_is_a_noun_phrase(sales, description, label):
    (column,) = sales[0].sample.named(["amount"])
    assert label_of(replace(column, entry=ColumnEntry(description=description))) == label
