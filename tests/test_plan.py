from datetime import date, datetime, timedelta

import polars as pl
import pytest
from tables import LAST, ago, around, counter, daily, one_of

import sodagen


def chosen(frame, **options):
    return {name: choice.value for name, choice in sodagen.plan(frame, **options).choices.items()}


def later(days):
    return lambda rng, day: day + timedelta(rng.randint(0, days))


def test_an_event_time_beats_a_load_time_an_end_date_and_a_birth_date():
    frame = daily(
        loaded_at=later(1), end_date=later(9), birth_date=lambda rng, day: ago(rng.randint(7000, 20000))
    )
    frame = frame.select("loaded_at", "birth_date", "end_date", happened="day")
    assert chosen(frame)["date_column"] == "happened"
    assert chosen(frame, date_column="END_DATE")["date_column"] == "end_date"


def test_without_telling_names_the_data_decides():
    frame = daily(
        a=lambda rng, day: ago(rng.randint(7000, 20000)),
        b=later(9),
        c=one_of(LAST),
        d=one_of(None, None, LAST),
    )
    assert chosen(frame.select("a", "b", "c", "d", e="day"))["date_column"] == "e"


def test_the_partition_column_wins(tmp_path):
    daily(20, 10, order_date=later(3)).rename({"day": "loaded"}).write_parquet(
        tmp_path / "orders", partition_by="loaded"
    )
    assert sodagen.plan(tmp_path / "orders").choices["date_column"].reason == "the table is partitioned by it"
    assert chosen(tmp_path / "orders")["date_column"] == "loaded"


def test_a_folder_partitioned_by_year_month_and_day(tmp_path):
    day = pl.col("day").dt
    frame = daily(40, 10, amount=around(9, 1)).with_columns(
        year=day.year(), month=day.strftime("%m"), day=day.day()
    )
    frame.write_parquet(tmp_path / "sales", partition_by=["year", "month", "day"])
    plan = sodagen.plan(tmp_path / "sales")
    assert (str(plan.calendar.business_date), plan.periods[-1]) == ("year, month, day", LAST)


def test_one_row_on_each_weekday_is_no_current_state():
    assert chosen(daily(200, lambda day: int(day.isoweekday() < 6), rate=around(9, 1)))["kind"] == "events"


def test_rows_without_a_date_are_pointed_out(capsys):
    frame = daily(amount=around(9, 1)).with_columns(pl.when(pl.int_range(pl.len()) % 10 > 0).then("day"))
    sodagen.suite(frame, no_llm=True)
    assert "599 rows have no usable date" in capsys.readouterr().err


def test_numbers_that_merely_look_like_months_are_no_date():
    assert chosen(pl.DataFrame({"part": [200101, 200305, 201112] * 20}))["date_column"] == "none"


def test_a_table_without_dates_is_read_in_three_disjoint_slices():
    profile = sodagen.profile(pl.DataFrame({"id": range(3000)}))
    assert profile.windows == "three slices"
    assert sum(profile.rows["rows"]) == sum(profile.columns["id"]["metrics"]["distinct_count"]) == 3000


def test_kinds():
    assert chosen(daily(order_id=counter()))["kind"] == "events"
    accounts = pl.DataFrame({"account_id": range(200)})
    assert chosen(daily(30, 1).join(accounts, how="cross"))["kind"] == "snapshots"
    customers = daily(300, 8, customer_id=counter()).select("customer_id", created_at="day")
    assert chosen(customers)["kind"] == "state"
    assert chosen(customers, kind="events")["grain"] == "day"


@pytest.mark.parametrize(
    ("rows", "grain"),
    [
        (lambda day: 30 * (day.isoweekday() < 6), "day"),
        (lambda day: 1, "day"),
        (lambda day: 30 * (day.isoweekday() == 3), "week"),
        (lambda day: 4 * (day.toordinal() % 2), "week"),
        (lambda day: 30 * (day.day == 1), "month"),
        (lambda day: 30 * ((day + timedelta(1)).day == 1), "month"),
    ],
)
def test_grain(rows, grain):
    assert chosen(daily(400, rows, amount=around(9, 1)))["grain"] == grain


def test_periods_end_at_the_latest_complete_one():
    frame = daily(200, lambda day: 20 if day == LAST else 100, amount=around(9, 1))
    strays = [date(1900, 1, 1), date(1970, 1, 1), LAST + timedelta(200), date(9999, 12, 31)]
    plan = sodagen.plan(pl.concat([frame, pl.DataFrame({"day": strays, "amount": [1.0] * 4})]))
    assert (plan.periods[-1], plan.unfinished, len(plan.periods)) == (ago(1), (LAST,), 119)
    assert [len(window) for window in plan.windows] == [30, 30, 30]


def test_a_month_that_has_only_begun_is_unfinished():
    plan = sodagen.plan(daily(400, 10, amount=around(9, 1)), grain="month", as_of="2025-06-24")
    assert plan.periods[-1] == date(2025, 5, 1)


def test_today_is_never_complete():
    today = datetime.now().date()
    days = [today + timedelta(1 - age) for age in range(40) for _ in range(20)]
    assert sodagen.plan(pl.DataFrame({"day": days})).periods[-1] <= today


def test_a_new_table_gets_only_invariants(capsys):
    suite = sodagen.suite(daily(4, 200, id=counter(), amount=around(50, 5)), no_llm=True)
    assert "The evidence is thin" in capsys.readouterr().err
    assert {check.topic for check in suite.checks} <= {
        "loaded",
        "dated",
        "copy",
        "stuck",
        "filled",
        "unique",
        "new_keys",
        "floor",
        "decimals",
        "digits",
    }


def test_a_huge_table_is_sampled_on_three_days_sized_by_the_largest_probe():
    frame = daily(100, lambda day: 40 if ago(89) <= day <= ago(60) else 400, id=counter())
    plan = sodagen.plan(frame, sample_rows=300, windows="days")
    assert plan.windows == ((ago(60),), (ago(30),), (LAST,))
    assert plan.sample_rate == 0.25
    assert sodagen.profile(frame, sample_rows=300) == sodagen.profile(frame.reverse(), sample_rows=300)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"date_column": "dya"}, "no column dya. Did you mean day"),
        ({"date_column": "amount"}, "amount does not hold dates"),
        ({"where": "1 = 1; DROP TABLE data"}, "must be one SQL condition"),
        ({"where": "amuont > 0"}, "amuont"),
        ({"where": "amount < 0"}, "No row meets"),
        ({"period_filter": "day = '{start}'"}, "take no quotes"),
        ({"as_of": "2001-01-01"}, "no date to make periods of"),
        ({"grain": "minute"}, "grain in the options is not valid"),
    ],
)
def test_bad_choices(options, message):
    with pytest.raises(sodagen.InputError, match=message):
        sodagen.plan(daily(20, 10, amount=around(9, 1)), **options)


def test_a_link_table_with_only_a_time_of_its_last_change_is_state():
    links = daily(60, 9, film_id=one_of(*range(30)), actor_id=one_of(*range(30))).rename(
        {"day": "last_update"}
    )
    assert chosen(links)["kind"] == "state"
