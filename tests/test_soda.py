"""The printed YAML in real Soda 3 and 4, on DuckDB and PostgreSQL."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from engines import print_contract, print_sodacl
from tables import LAST, NEXT, ago, around, changed, counter, daily, find, one_of
from warehouses import named

from sodagen.checks.check import Family
from sodagen.formats.loading import parse_file
from sodagen.running.soda import Soda
from sodagen.settings.model import Settings

ON_LAST = pl.col("day") == LAST
EVERY_THIRD = pl.int_range(pl.len()) % 3 == 0


@pytest.mark.parametrize("table", ["Order Lines", "заказы", "2024_sales", "order", "d"])
def test_awkward_table_names(engine, table):
    suite = engine.generate(daily(30, 20, amount=around(50, 5)), table)
    assert engine.alarms(suite, LAST) == {}


@pytest.mark.slow
def test_awkward_column_names(engine):
    names = [
        "First Label",
        "UPPER",
        "Статус",
        "1st",
        "select",
        "user",
        "for",
        "d",
        "a.b",
        "a-b",
        "#",
        "a: b",
        "no",
    ]
    names += [
        "it's",
        'say "hi"',
        "back\\slash",
        "100%",
        "{x}",
        "^a$",
        "*",
        "avg",
        "null",
        "007",
        "a,b",
        "v",
        "n",
        "period",
    ]
    frame = daily(
        30, 40, **{f"c{n}": one_of("x", "y") if n % 2 else around(50, 5) for n in range(len(names))}
    )
    frame.columns = ["day", *names]
    suite = engine.generate(frame)
    assert engine.alarms(suite, LAST) == {}
    broken = frame.clone()
    broken.columns = ["day", *(f"c{n}" for n in range(len(names)))]
    broken = broken.with_columns(pl.when(~(ON_LAST & EVERY_THIRD)).then(pl.exclude("day")))
    broken.columns = frame.columns
    engine.load(broken)
    assert {f"{name} is always filled in" for name in names} <= set(engine.alarms(suite, LAST))


def test_a_column_named_like_a_template_is_left_out(engine):
    suite = engine.generate(daily(20, 20, **{"${HOME}": one_of("a", "b"), "ok": one_of("a", "b")}))
    assert "Left out, but for the schema check: $ {HOME}" in print_sodacl(suite)
    assert engine.alarms(suite, LAST) == {}


VALUES = {
    "quotes": ["it's", 'a "b"', "''", "o'"],
    "backslashes": ["a\\b", "c\\", "\\n"],
    "zeros": ["007", "07", "1e3"],
    "words": ["no", "yes", "on", "~", "true"],
    "dates": ["2024-01-02", "x", "y"],
    "templates": ["${HOME}", "{% if %}", "{# a #}", "${var.CHECK_DATE}", "{{ x }}"],
    "cyrillic": ["да", "нет", "ёж"],
    "lines": ["a\nb", "c\td", "e # f", "g: h"],
    "joined": ["a", "b", "ab"],
}


def test_a_joined_emoji_stays_whole(engine):
    suite = engine.generate(daily(20, 30, team=one_of("dev \U0001f469\u200d\U0001f4bb", "ops")))
    assert len(find(suite, "values").metric.allowed) == 2 and engine.alarms(suite, LAST) == {}


@pytest.mark.slow
def test_awkward_values_stay_text(any_engine):
    frame = daily(30, 60, **{name: one_of(*values) for name, values in VALUES.items()})
    suite = any_engine.generate(frame)
    assert any_engine.alarms(suite, LAST) == {}
    any_engine.load(
        frame.with_columns(
            pl.when(ON_LAST & EVERY_THIRD).then(pl.lit("7")).otherwise(name).alias(name) for name in VALUES
        )
    )
    assert {f"{name} is one of the known values" for name in VALUES} <= set(any_engine.alarms(suite, LAST))


# MySQL has no NaN.
@pytest.mark.parametrize(
    "any_engine", named("duck", "postgres", "trino", "spark", "clickhouse"), indirect=True
)
def test_new_nan_alarms_and_is_no_error(any_engine):
    frame = daily(40, 60, level=around(50, 5))
    suite = any_engine.generate(frame)
    any_engine.load(changed(frame, "level", float("nan"), ON_LAST & EVERY_THIRD))
    # On Trino, Soda 4's own range check lets NaN through.
    for scan in any_engine.scans(suite, LAST):
        assert scan[find(suite, "mean").name].outcome in ("warn", "fail")


def test_nan_and_infinity_that_come_as_a_rule_count_as_missing(engine):
    values = one_of(float("nan"), float("inf"), None, weights=[2, 1, 17])
    frame = daily(40, 100, level=lambda rng, day: values(rng, day) or rng.gauss(50, 5))
    suite = engine.generate(frame)
    assert engine.alarms(suite, LAST) == {}
    engine.load(changed(frame, "level", float("nan"), ON_LAST))
    assert find(suite, "missing_share").name in engine.alarms(suite, LAST)


@pytest.mark.slow
def test_on_an_empty_period_only_volume_checks_judge(any_engine, orders):
    suite = any_engine.generate(orders)
    judged = {name for name, outcome in any_engine.alarms(suite, NEXT).items() if outcome != "skipped"}
    assert "The day has rows" in judged
    assert judged <= {check.name for check in suite.checks if check.family is Family.VOLUME}


def test_a_usually_empty_day_is_no_alarm(engine):
    frame = daily(
        60, lambda day: 60 * (day.isoweekday() != 6), amount=around(50, 5), kind=one_of("a", "b", "c")
    )
    suite = engine.generate(frame)
    assert set(engine.alarms(suite, ago(1)).values()) <= {"skipped"}
    assert engine.alarms(suite, NEXT)["The day has rows"] == "fail"


def test_one_null_in_thirty_thousand_rows_fails(engine):
    frame = pl.DataFrame({"id": range(30_000), "kind": ["a", "b"] * 15_000})
    suite = engine.generate(frame)
    engine.load(changed(frame, "kind", None, pl.col("id") == 7))
    assert engine.alarms(suite, None) == {"kind is always filled in": "fail"}


def test_a_where_with_or_does_not_leak_other_periods(engine):
    frame = daily(30, 40, shop=one_of("a", "b", "c")).with_columns(id=pl.int_range(pl.len()))
    suite = engine.generate(frame, where="shop = 'a' OR shop = 'b'")
    engine.load(
        pl.concat([frame, frame.filter((pl.col("day") < ago(10)) | (pl.col("shop") == "c"))]).filter(
            (pl.col("day") > ago(8)) | (pl.col("shop") == "b")
        )
    )
    assert "id is unique" not in engine.alarms(suite, LAST)
    assert find(suite, "unique", "id")


def test_duplicates_beside_nulls_mean_the_same_in_both(engine):
    frame = daily(30, 40, order_id=counter(), amount=around(50, 5))
    frame = changed(frame, "order_id", None, EVERY_THIRD)
    suite = engine.generate(frame)
    assert engine.alarms(suite, LAST) == {}
    engine.load(pl.concat([frame, frame.drop_nulls().tail(1), frame.drop_nulls().tail(1)]))
    assert engine.alarms(suite, LAST)["order_id is unique"] == "fail"


def test_tiny_and_huge_thresholds_parse(any_engine):
    frame = daily(
        30,
        40,
        tiny=lambda rng, day: rng.gauss(1.5e-7, 1e-8),
        huge=lambda rng, day: rng.gauss(1e20, 1e19),
        cold=around(-40, 2),
    )
    assert any_engine.alarms(any_engine.generate(frame), LAST) == {}


@pytest.mark.slow
def test_every_type_is_in_the_schema_check(engine):
    frame = daily(
        20,
        20,
        price=lambda rng, day: Decimal(rng.randrange(100, 999)) / 100,
        paid=one_of(True, False),
        blob=one_of(b"\x00"),
        items=one_of([1, 2]),
        small=one_of(1, 2, 3),
        ratio=around(5, 1),
    ).cast({"price": pl.Decimal(18, 2), "small": pl.Int32, "ratio": pl.Float32})
    suite = engine.generate(frame)
    assert engine.alarms(suite, LAST) == {}
    engine.load(frame.with_columns(pl.lit(None, pl.Binary).alias("blob")))
    assert engine.alarms(suite, LAST) == {"blob is always filled in": "fail"}
    suite = engine.generate(frame, exclude_columns="items")
    engine.load(frame.drop("items"))
    assert engine.alarms(suite, LAST) == {"Columns and their types are as expected": "fail"}


DATES = {
    "timestamp": pl.col("day").cast(pl.Datetime) + pl.duration(hours=13),
    "text": pl.col("day").dt.strftime("%Y-%m-%d"),
    "text with time": pl.col("day").dt.strftime("%Y-%m-%dT10:00:00Z"),
    "day first": pl.col("day").dt.strftime("%d.%m.%Y"),
    "month first": pl.col("day").dt.strftime("%m/%d/%Y"),
    "integer": pl.col("day").dt.strftime("%Y%m%d").cast(pl.Int64),
}


@pytest.mark.parametrize("spelling", [*DATES, "parts"])
def test_each_spelling_of_the_business_date_picks_the_periods_rows(any_engine, spelling):
    frame = daily(40, 30, amount=around(50, 5))
    day = pl.col("day").dt
    parts = {"year": day.year(), "month": day.strftime("%m"), "day": day.day().cast(pl.Int32)}
    spelt = frame.with_columns(**parts if spelling == "parts" else {"day": DATES[spelling]})
    if spelt["day"].dtype == pl.String:
        spelt = pl.concat(
            [spelt, pl.DataFrame({"day": ["soon", "2025-02-31", "31.02.2025"], "amount": [1.0] * 3})]
        )
    suite = any_engine.generate(spelt)
    assert suite.plan.periods[-1] == LAST
    for scan in any_engine.scans(suite, date(2025, 6, 1)):
        assert scan["The day has rows"].value == len(frame.filter(pl.col("day") == date(2025, 6, 1)))
        assert {result.outcome for result in scan.values()} == {"pass"}


@pytest.mark.parametrize(("zone", "delay"), [("UTC", 1), ("Pacific/Kiritimati", 2), ("Pacific/Pago_Pago", 1)])
def test_without_check_date_the_period_is_delay_before_now(any_engine, zone, delay):
    today = datetime.now(ZoneInfo(zone)).date()
    days = [today - timedelta(age) for age in range(30) for _ in range(100 + age)]
    suite = any_engine.generate(
        pl.DataFrame({"day": days, "id": range(len(days))}), timezone=zone, delay=delay
    )
    for scan in any_engine.scans(suite, None):
        past_midnight = (datetime.now(ZoneInfo(zone)).date() - today).days
        assert 100 + delay - past_midnight <= scan["The day has rows"].value <= 100 + delay


@pytest.mark.parametrize(
    ("grain", "step", "start"), [("week", "1w", date(2025, 6, 7)), ("month", "1mo", date(2025, 5, 1))]
)
def test_weeks_and_months(any_engine, grain, step, start):
    first = date(2023, 1, 7) if grain == "week" else date(2023, 1, 1)
    periods = pl.DataFrame({"period": pl.date_range(first, LAST, step, eager=True)})
    frame = periods.join(pl.DataFrame({"shop": [f"S{n:02}" for n in range(50)]}), how="cross")
    suite = any_engine.generate(frame.with_columns(sales=1000 + pl.int_range(pl.len()) * 7919 % 300))
    assert (suite.plan.grain.name, suite.plan.kind) == (grain, "snapshots")
    for scan in any_engine.scans(suite, start) + any_engine.scans(suite, start + timedelta(3)):
        assert scan[f"The {grain} has rows"].value == 50
        assert {result.outcome for result in scan.values()} == {"pass"}


def test_a_period_filter_of_ones_own(any_engine):
    frame = daily(60, 20, id=counter(), price=around(50, 5)).with_columns(
        valid_to=pl.col("day") + pl.duration(days=5)
    )
    suite = any_engine.generate(frame, period_filter="day <= {start} AND valid_to > {start}")
    for scan in any_engine.scans(suite, LAST):
        assert scan["The day has rows"].value == len(frame.filter(pl.col("day") > ago(5)))
        assert {result.outcome for result in scan.values()} == {"pass"}


def test_check_date_in_the_environment_does_not_beat_the_one_given(duck, monkeypatch):
    suite = duck.generate(daily(20, 20, amount=around(50, 5)))
    monkeypatch.setenv("CHECK_DATE", "1999-01-01")
    with Soda(3, Settings()) as soda:
        scan = soda.scan(parse_file(print_sodacl(suite)), duck.data(3), LAST)
    assert {result.outcome for result in scan.results} == {"pass"}


@pytest.mark.slow
def test_no_check_fetches_rows_or_reads_the_clock(duck, orders):
    suite = duck.generate(orders)
    sodacl, contract = print_sodacl(suite), print_contract(suite)
    fetching = [
        line
        for line in sodacl.splitlines()
        if line.lstrip(" -'").startswith(("missing_", "invalid_", "duplicate_"))
    ]
    assert sodacl.count("samples limit: 0") == len(fetching) > 0
    for text in (sodacl, contract):
        assert text.upper().count("NOW}") == 1
        assert not any(
            word in text.lower() for word in ("failed rows", "failed_rows", "current_date", "now()")
        )
