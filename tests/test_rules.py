import re
from datetime import timedelta

import polars as pl
import pytest
from tables import ago, around, build, changed, counter, daily, find, one_of

from sodagen.checks.check import Band

DAY = pl.col("day")
EVERY_THIRD = pl.int_range(pl.len()) % 3 == 0


def names(suite):
    return {check.name for check in suite.checks}


def test_the_example_shop(orders):
    assert {
        "order_id is unique",
        "No order_id was already used in the last 7 days",
        "email is an email address",
        "status is one of the known values",
        "amount equals quantity times unit_price",
        "paid_at is not before created_at",
        "paid_at is filled in when status is paid, refunded",
        "product and sku match one to one",
        "Share of rows without coupon is as usual",
    } <= names(build(orders))


def test_every_check_has_a_level_evidence_and_an_id_of_its_own(orders):
    checks = build(orders).checks
    assert all(check.warn or check.fail for check in checks)
    assert all(check.evidence.endswith(".") for check in checks if check.is_monitor or check.evidence)
    assert (
        len({check.id for check in checks})
        == len({check.name for check in checks})
        == len(checks)
        <= 5 * orders.width
    )


@pytest.mark.parametrize("window", [0, 1])
def test_a_bug_in_one_window_neither_becomes_the_norm_nor_hides_a_check(window):
    frame = daily(
        90, id=counter(), state=one_of("new", "done"), amount=around(50, 5), shop=one_of("a", "b", "c")
    )
    bug = DAY.is_between(ago(89 - 30 * window), ago(60 - 30 * window)) & EVERY_THIRD
    for column, value in (("id", 1), ("state", pl.lit("oops")), ("amount", -5000), ("shop", None)):
        frame = changed(frame, column, value, bug)
    suite = build(frame)
    assert find(suite, "unique", "id").fail == find(suite, "filled", "shop").fail == Band(high=0)
    assert find(suite, "values", "state").metric.allowed == ("done", "new")
    assert find(suite, "range", "amount").metric.low > 0


@pytest.mark.parametrize(("days", "every", "known"), [(10, 30, True), (20, 3, True), (10, 3, False)])
def test_a_value_that_arrived_lately_is_known_unless_it_has_only_just_taken_many_rows(days, every, known):
    arrived = (ago(days) < DAY) & (pl.int_range(pl.len()) % every == 0)
    frame = changed(daily(state=one_of("a", "b")), "state", pl.lit("c"), arrived)
    assert ("c" in find(build(frame), "values").metric.allowed) == known


def test_counters_ids_and_calendar_parts_get_no_frozen_range_or_list():
    frame = daily(
        ticket=counter(),
        day_number=lambda rng, day: day.toordinal() - 739_000,
        week=lambda rng, day: day.isocalendar().week,
        year=lambda rng, day: day.year,
        month_name=lambda rng, day: day.strftime("%B"),
        shop=lambda rng, day: int(40 * rng.random() ** 3) * 37 % 41 + 1,
    )
    suite = build(frame)
    assert not [
        check.id for check in suite.checks if check.topic in ("range", "ceiling", "values", "mean", "shape")
    ]
    assert {"week is the week of day", "year is the year of day"} <= names(suite)


def test_limits_that_follow_from_a_name():
    suite = build(daily(discount_pct=around(40, 9), latitude=around(48, 1), age=around(5000, 90)))
    assert {"discount_pct is between 0 and 100", "latitude is between -90 and 90"} <= names(suite)
    assert not find(suite, "limits", "age")


def test_a_shape_is_learned_and_leaves_room_for_running_numbers():
    numbers = counter()
    frame = daily(
        ref=lambda rng, day: f"INV-{numbers(rng, day)}", bay=lambda rng, day: f"Я{rng.randrange(100, 999)}"
    )
    suite = build(frame)
    assert find(suite, "shape", "bay").metric.pattern == "^[А-ЯЁ][0-9]{3}$"
    pattern = find(suite, "shape", "ref").metric.pattern
    assert re.search(pattern, "INV-1234567") and not re.search(pattern, "inv-12345")


def test_dirt_is_reported_and_not_enshrined():
    frame = daily(
        rows=200,
        city=one_of("London", "Paris", "Londn", "N/A", weights=[500, 500, 2, 2]),
        height=lambda rng, day: -999 if rng.random() < 0.004 else rng.randint(150, 200),
        email=lambda rng, day: "broken" if rng.random() < 0.003 else f"u{rng.randrange(10**6)}@example.com",
    )
    suite = build(frame, public_columns="height")
    problems = " ".join(suite.problems)
    for words in (
        "city: misspelt 'Londn' in",
        "city: 'N/A' instead of NULL",
        "height: -999 instead",
        "email: not an email",
    ):
        assert words in problems
    sampled = frame.filter(ago(90) < DAY)
    assert f"-999 instead of NULL in {(sampled['height'] == -999).sum()} of {len(sampled):,}" in problems
    assert find(suite, "values").metric.allowed == ("London", "Paris")
    assert find(suite, "range", "height").metric.low > 0
    assert find(suite, "format").name == "email is an email address, with few exceptions"


def test_a_composite_key_is_mined():
    stock = pl.DataFrame({"shop": [f"S{n}" for n in range(12)]}).join(
        pl.DataFrame({"sku": list("ABCDEFGH")}), how="cross"
    )
    frame = daily(60, 1).join(stock, how="cross").with_columns(units=pl.int_range(pl.len()) * 7919 % 23)
    assert "shop and sku are unique together" in names(build(frame))


def test_sums_and_orders_are_mined_and_coincidences_are_not():
    frame = daily(
        net=around(100, 30),
        tax=around(20, 3),
        refund=around(0.5, 0.15),
        weight=around(9000, 100),
        note=around(3, 1),
    )
    frame = frame.with_columns(
        gross=(pl.col("net") + pl.col("tax")).round(2),
        refund=pl.col("net").abs() * pl.col("refund").clip(0, 1),
    )
    related = {
        check.name
        for check in build(frame.with_columns(pl.col("net").abs())).checks
        if check.family == "consistency"
    }
    assert {"gross equals net plus tax", "refund is at most net"} <= {
        name.partition(",")[0] for name in related
    }
    assert not [name for name in related if "weight" in name or "note" in name]


def test_what_holds_only_within_a_day_is_no_dependency():
    frame = daily(team=one_of(*"ABCDEFGH")).with_columns(goals=pl.struct("day", "team").hash() % 7)
    assert not find(build(frame.cast({"goals": pl.Int64})), "determined")


def test_a_chain_of_dates_has_no_redundant_link():
    frame = daily(packed=lambda rng, day: day + timedelta(rng.randint(0, 3)), wait=one_of(0, 1, 2, 3))
    frame = frame.with_columns(sent=pl.col("packed") + pl.duration(days="wait"))
    frame = frame.with_columns(received=pl.col("sent") + pl.duration(days=pl.int_range(pl.len()) % 4))
    ordered = {check.columns for check in build(frame).checks if check.topic == "not_before"}
    assert ordered == {("packed", "day"), ("sent", "packed"), ("received", "sent")}


def test_names_in_russian(orders):
    suite = build(orders, language="ru")
    assert "order_id: без повторов" in names(suite)
    assert all(re.search("[а-я]", check.name) for check in suite.checks)


def test_labels_that_rotate_get_no_list():
    frame = daily(
        fiscal=lambda rng, day: f"{day.year}-P{day.month:02}",
        build=lambda rng, day: f"v{(day.toordinal() + rng.randint(0, 5)) // 25}",
    )
    assert not find(build(frame), "values")


def test_the_top_of_a_scale_is_its_ceiling():
    assert "rating is between 1 and 5" in names(build(daily(rating=one_of(1, 2, 3, 4, 5))))


def test_values_that_are_nearly_unique_by_chance_are_no_key_and_no_dirt():
    suite = build(
        pl.DataFrame(
            {"id": range(3000), "zip": [f"{n * n * 7919 % 99991:05}" for n in [*range(2970), *range(30)]]}
        )
    )
    assert not find(suite, "unique", "zip") and not suite.problems


def test_numbers_in_text_with_both_kinds_of_stand_in():
    frame = daily(
        level=lambda rng, day: rng.choices(["N/A", "-999", f"{rng.uniform(1, 200):.1f}"], [1, 1, 200])[0]
    )
    assert ["'N/A'" in line for line in build(frame).problems] == [True, False]


def test_a_text_date_is_found_wherever_it_is_filled_in():
    frame = daily(closed=lambda rng, day: str(day + timedelta(rng.randint(0, 3))) if day > ago(70) else None)
    assert find(build(frame), "not_before", "closed")
