"""No column goes unguarded, whatever it is called and however few its rows."""

import json
import random
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from tables import LAST, ago, around, build, changed, counter, daily, find, one_of
from test_segments import fitted, topics

import sodagen

DAY = pl.col("day")
TODAY = DAY == LAST


def report(**names):
    """One row a day: a running total, a level that drifts, a weekly rhythm, a count and a signed one."""
    rng, rows, total, level = random.Random(1), [], 400_000, 900.0
    for day in map(ago, reversed(range(130))):
        total, level = total + rng.randint(900, 1500), level * rng.lognormvariate(0.004, 0.02)
        weekly = round(rng.gauss(300 if day.weekday() > 4 else 1000, 20))
        rows.append((day, total, round(level, 1), weekly, rng.randint(2, 9), round(rng.gauss(0, 3), 1)))
    frame = pl.DataFrame(rows, ["day", "total", "level", "weekly", "few", "signed"], orient="row")
    return frame.rename(names)


@pytest.mark.parametrize("names", [{}, {"total": "client_id", "level": "x7", "weekly": "cases_per_day"}])
@pytest.mark.slow
def test_each_figure_of_a_report_is_watched_whatever_its_name(names):
    frame = report(**names)
    _, alarms = fitted(frame, days=20)
    assert not any(alarms(frame, ago(age)) for age in range(20))
    for name in frame.columns[1:4]:
        for factor in (0, 0.5, 2):
            assert alarms(changed(frame, name, (pl.col(name) * factor).cast(frame[name].dtype), TODAY))
    assert alarms(changed(frame, "few", 90, TODAY)) and alarms(changed(frame, "signed", -60.0, TODAY))


def test_a_running_total_never_falls_and_a_row_is_not_repeated():
    frame = report()
    _, alarms = fitted(frame)
    assert topics(alarms(changed(frame, "total", pl.col("total").shift() - 1, TODAY))) == {"rises"}
    stale = frame.with_columns(pl.when(TODAY).then(pl.exclude("day").shift()).otherwise(pl.exclude("day")))
    assert "copy" in topics(alarms(stale))


def test_two_levels_that_have_only_lain_apart_get_no_order():
    frame = report().with_columns(other=pl.col("level") * (0.8 + pl.col("few") / 100))
    assert not find(build(frame), "at_most")


def test_a_quantity_that_is_named_like_an_id_keeps_its_monitor():
    frame = daily(60, 80, patient=lambda rng, day: round(rng.gauss(40, 6)), user_id=one_of(*range(100, 900)))
    suite, alarms = fitted(frame)
    assert alarms(changed(frame, "patient", pl.col("patient") * 2, TODAY)) and not find(
        suite, "mean", "user_id"
    )


def few_rows():
    rng = random.Random(2)
    words = [
        f"{a} {b}" for a in ("Old", "New", "Big", "Low", "Far") for b in ("mill", "farm", "lane", "yard")
    ]
    return daily(
        119,
        lambda day: rng.randint(5, 9),
        amount=lambda rng, day: round(rng.lognormvariate(3, 1.5), 2),
        site=lambda rng, day: f"{rng.choice(words)} {rng.choice(words).lower()}",
        goods=lambda rng, day: f"Fine {rng.choice(words).lower()} {rng.choice(words).lower()}",
        code=lambda rng, day: rng.choice([None, "a", "b", "c", "d", "e", "f"]),
        extra=lambda rng, day: rng.choice([None, None, rng.randrange(99)]),
        due=lambda rng, day: date(1990, 1, 1) + timedelta(rng.randrange(12_000)),
    )


FEW = few_rows()
FIRST = TODAY & DAY.is_first_distinct()


@pytest.fixture(scope="module")
def few():
    return fitted(FEW, days=10, public_columns="site,goods")[1]


@pytest.mark.parametrize(
    ("topic", "broken"),
    [
        ("emptied", changed(FEW, "code", None, TODAY)),
        ("stuck", changed(FEW, "amount", 20.0, TODAY)),
        ("letters", changed(FEW, "site", pl.lit("42"), FIRST)),
        ("case", changed(FEW, "site", pl.col("site").str.to_uppercase(), FIRST)),
        ("differs", changed(FEW, "site", pl.col("goods"), FIRST)),
        ("values", changed(FEW, "code", pl.lit("ax"), FIRST)),
        ("not_before", changed(FEW, "due", LAST + timedelta(30), FIRST)),
        ("pooled_gaps", changed(FEW, "extra", None, ago(7) < DAY)),
    ],
)
def test_a_handful_of_rows_a_day(few, topic, broken):
    assert few(FEW) == {} and topic in topics(few(broken))


def test_another_unit_shows_where_the_average_swings_too_widely():
    frame = daily(100, 20, x=lambda rng, day: rng.choice([-1, 1]) * round(rng.lognormvariate(3, 1.5), 2))
    assert "typical" in topics(fitted(frame)[1](changed(frame, "x", pl.col("x") / 100, TODAY)))


def test_a_small_period_allows_no_more_bad_rows_than_chance_brings():
    strays = changed(FEW, "amount", None, pl.int_range(pl.len()) % 300 == 7)
    assert find(build(strays), "filled", "amount").warn.high == 1


def test_an_erratic_table_has_a_lower_limit():
    rng = random.Random(3)
    frame = daily(100, lambda day: round(9 * 11 ** rng.random()), amount=around(5, 1))
    assert "rows" in topics(fitted(frame)[1](frame.filter(~TODAY | (pl.int_range(pl.len()).over("day") < 4))))


def test_days_that_are_empty_by_chance_stop_no_pipeline():
    rng = random.Random(4)
    frame = daily(119, lambda day: sum(rng.random() < 0.03 for _ in range(100)), amount=around(5, 1))
    suite = build(frame, grain="day")
    assert not find(suite, "loaded") and find(suite, "recently_loaded").fail


def test_losing_over_half_of_a_steady_table_fails():
    rng = random.Random(5)
    frame = daily(100, lambda day: 200 * rng.uniform(0.8, 1.2), amount=around(50, 9))
    _, alarms = fitted(frame)
    assert alarms(frame.filter(~TODAY | (pl.int_range(pl.len()).over("day") < 95)))["rows rows"] == "fail"
    assert alarms(changed(frame, "amount", pl.col("amount") * 0.4, TODAY))["sum amount__sum"] == "fail"


def order_lines():
    rng, rows = random.Random(6), []
    for number in range(2400):
        rows += [(ago(59 - number // 40), f"SO{number}", line) for line in range(1, rng.randint(2, 6))]
    frame = pl.DataFrame(rows, ["day", "order_no", "line"], orient="row").with_row_index("id", 1)
    return frame.with_columns(pl.col("id").cast(pl.Int64), amount=pl.col("id") * 37 % 90 + 5.5)


LINES = order_lines()
FANNED_OUT = pl.concat([LINES, LINES.filter(TODAY).with_columns(pl.col("id") + LINES.filter(TODAY).height)])


def test_the_grain_is_found_beside_a_surrogate_id_and_leads_its_incident():
    LINES.write_parquet("lines.parquet")
    sodagen.suite("lines.parquet", no_llm=True).save("lines.yml")
    FANNED_OUT.write_parquet("lines.parquet")
    (report,) = sodagen.run("lines.yml", LAST).reports
    ((lead, *others),) = report.causes
    assert lead.name == "order_no and line are unique together" and "amount__sum" in [r.id for r in others]


def test_a_key_can_be_stated():
    Path("sodagen.yml").write_text("key: [order_no, amount]\n")
    check = next(one for one in build(LINES).checks if one.columns == ("order_no", "amount"))
    assert check.topic == "unique" and check.fail.high == 0
    with pytest.raises(sodagen.InputError, match="nothing"):
        build(LINES, key="order_no,nothing")


@pytest.mark.parametrize("mark", [pl.lit(True), pl.col("day")])
def test_a_key_among_the_rows_that_are_not_marked_as_deleted(mark):
    live = daily(40, 60, order_id=counter(), amount=around(50, 9))
    old = live.filter(pl.col("order_id") % 4 == 0).with_columns(gone=mark, amount=pl.col("amount") + 1)
    frame = pl.concat([live, old], how="diagonal")
    frame = (
        frame.with_columns(pl.col("gone").fill_null(False)) if frame["gone"].dtype == pl.Boolean else frame
    )
    again = frame.filter(TODAY).head(1).with_columns(pl.col("amount") + 2)
    assert "unique_where" in topics(fitted(frame, date_column="day")[1](pl.concat([frame, again])))


@pytest.mark.parametrize(("usual", "wrong", "fine"), [(0.2, 0.02, 0.2), (1, 0, 1), (2025, 2016, 2026)])
def test_a_constant_that_changes(usual, wrong, fine):
    frame = daily(40, 30, x=lambda rng, day: usual, amount=around(50, 9))
    _, alarms = fitted(frame)
    assert topics(alarms(changed(frame, "x", wrong, TODAY))) == {"constant"}
    assert alarms(changed(frame, "x", fine, TODAY)) == {}


@pytest.mark.parametrize("codes", [6, 60])
def test_codes_that_all_get_the_next_ones_name(codes):
    def named(shift):
        number = (pl.col("n") + pl.when(TODAY).then(shift).otherwise(0)) % codes
        return frame.select("day", sku=pl.format("S-{}", "n"), product=pl.format("Tea {}", number))

    frame = daily(60, 200, n=one_of(*range(codes)))
    _, alarms = fitted(named(0))
    assert alarms(named(0)) == {} and topics(alarms(named(1))) == {"stays"}


def test_a_column_gets_each_of_its_bounds():
    frame = daily(40, 60, low=around(100, 9), up=one_of(*range(1, 9)), a=around(0.5, 0.4), b=around(0.5, 0.4))
    low, up = pl.col("low"), pl.col("up")
    frame = frame.select(
        "day",
        "low",
        high=low + up,
        open=low + up * pl.col("a").clip(0, 1),
        close=low + up * pl.col("b").clip(0, 1),
    )
    orders = {check.columns for check in build(frame).checks if check.topic == "at_most"}
    assert orders == {("low", "open"), ("low", "close"), ("open", "high"), ("close", "high")}


def test_one_store_loses_a_column_that_is_often_empty():
    frame = daily(60, 400, store=one_of(*(f"S{n}" for n in range(10))), tier=one_of(None, "gold", "tin"))
    _, alarms = fitted(frame)
    broken = changed(frame, "tier", None, TODAY & (pl.col("store") == "S3"))
    assert alarms(frame) == {} and topics(alarms(broken)) == {"member_filled"}


@pytest.mark.slow
def test_each_of_very_many_devices_is_judged_even_from_a_sample():
    days, devices = pl.DataFrame({"day": map(ago, range(40))}), pl.DataFrame({"n": range(12_000)})
    frame = days.join(devices, how="cross").select(
        "day",
        device=pl.format("D{}", "n"),
        kwh=(1 + pl.col("n") % 50) * (1 + pl.struct("day", "n").hash() % 100 / 1000),
    )
    suite, alarms = fitted(frame)
    assert suite.plan.sample_rate < 1 and alarms(frame) == {}
    assert topics(alarms(changed(frame, "kwh", 30.0, TODAY & (pl.col("device") == "D9950")))) == {
        "member_level"
    }


SHOP = daily(
    40, 40, order_id=counter(), amount=around(50, 9), rare=one_of(None, "a", "b", weights=[30, 1, 1])
)


@pytest.mark.parametrize("make", [sodagen.suite, sodagen.contract])
@pytest.mark.parametrize("ending", ["accept", "regenerate"])
@pytest.mark.slow
def test_a_new_column_warns_until_it_is_accepted_or_gets_checks(make, ending):
    SHOP.write_parquet("shop.parquet")
    make("shop.parquet", no_llm=True).save("shop.yml")
    SHOP.with_columns(gift_wrap=pl.lit("yes")).write_parquet("shop.parquet")
    run = sodagen.run("shop.yml", LAST)
    assert (run.outcome, run.exit_code) == ("warn", 0) and "gift_wrap" in repr(run)
    if ending == "accept":
        assert sodagen.accept("shop.yml", LAST).changes == ("The schema: gift_wrap is new.",)
    else:
        make("shop.parquet", no_llm=True).save("shop.yml")
    assert sodagen.run("shop.yml", LAST).outcome == "pass"


def test_generating_says_what_is_not_guarded_and_the_lock_what_each_check_catches():
    (found := sodagen.suite(SHOP, no_llm=True)).save("shop.yml")
    said = [line for line in found.remarks if line.startswith("Not guarded")]
    assert [line.partition(",")[0] for line in said] == ["Not guarded if emptied", "Not guarded if stuck"]
    assert all(line.endswith(": rare.") for line in said)
    checks = json.loads(Path("shop.lock.json").read_text())["checks"]
    assert checks["amount__filled"]["catches"] == ["emptied"]
    assert "100 times larger" in checks["amount__range"]["catches"]


@pytest.mark.parametrize(("weekdays", "rows"), [((0, 3), 10), (range(5), 2)])
def test_a_small_table_on_a_schedule_fails_when_a_load_is_missing(weekdays, rows):
    frame = daily(140, lambda day: rows * (day.weekday() in weekdays), amount=around(50, 9))
    _, alarms = fitted(frame, days=7)
    assert alarms(frame.filter(ago(3) != DAY), ago(3))["loaded loaded"] == "fail"


@pytest.mark.parametrize("name", ["total", "level", "weekly"])
@pytest.mark.parametrize("factor", [0, 100])
def test_a_figure_that_stays_grossly_wrong_keeps_alarming(name, factor):
    frame = report()
    _, alarms = fitted(frame, days=20)
    assert "range" in topics(alarms(changed(frame, name, pl.col(name) * factor, ago(20) < DAY)))


def test_a_running_total_is_compared_across_a_weekend():
    frame, monday = report().filter(DAY.dt.weekday() < 6), ago(6)
    _, alarms = fitted(frame, days=7)
    lower = changed(frame, "total", pl.col("total").shift() - 1, monday == DAY)
    assert "rises" in topics(alarms(lower, monday)) and not alarms(frame, monday)


def test_a_figure_that_has_changed_once_is_watched():
    frame = report().with_columns(price=pl.when(ago(60) > DAY).then(9.99).otherwise(10.99))
    assert fitted(frame)[1](changed(frame, "price", 1099.0, TODAY))


def test_an_amount_that_is_always_zero_may_not_be_negative():
    frame = daily(60, 40, id=counter(), amount=around(50, 9), discount_amount=lambda rng, day: 0.0)
    broken = changed(frame, "discount_amount", -500.0, pl.col("id") == frame["id"].max())
    assert "fail" in fitted(frame)[1](broken).values()


def test_what_is_called_unguarded_agrees_with_the_checks():
    frame = daily(
        140,
        lambda day: 5 if day.weekday() else 30,
        month=lambda rng, day: day.month,
        note=one_of(None, "a", "b", weights=[6, 2, 2]),
    )
    suite, alarms = fitted(frame)
    gaps = suite.calibration.unguarded
    assert alarms(changed(frame, "month", 600, TODAY)) and "month" not in gaps
    assert not alarms(changed(frame, "note", None, TODAY)) and "emptied" in gaps["note"]
