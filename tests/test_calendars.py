"""A special day is judged against days of its kind."""

from datetime import date, timedelta
from pathlib import Path

import holidays
import polars as pl
import pytest
from tables import LAST, ago, around, build, changed, daily, find

import sodagen
from sodagen.backtesting.judges import in_duckdb
from sodagen.checks.day_kinds import DayKind
from sodagen.settings.model import Settings
from sodagen.sources.duckdb import DuckDBSource
from sodagen.sql.terms import Raw, RowSet

DAY = pl.col("day")
QUARTERS = ("0101", "0401", "0701", "1001")
GERMAN = holidays.country_holidays("DE", years=range(2022, 2027))


@pytest.fixture
def alarms():
    with DuckDBSource(None, Settings()) as duckdb:
        yield lambda suite, frame, period: in_duckdb(suite, duckdb)(frame, period)


def sales(days, factor):
    return daily(days, lambda day: 40 * factor(day), amount=around(50, 5))


def thinned(frame, day, kept):
    return frame.filter((day != DAY) | (pl.int_range(pl.len()) % round(1 / kept) == 0))


def is_last_working_day(day):
    later = (day + timedelta(n) for n in (1, 2, 3))
    return day.isoweekday() < 6 and next(one for one in later if one.isoweekday() < 6).month != day.month


@pytest.mark.parametrize(
    ("name", "is_special", "days", "day"),
    [
        ("day 15 of a month", lambda day: day.day == 15, 150, date(2025, 6, 15)),
        ("the last working day of a month", is_last_working_day, 400, date(2025, 5, 30)),
        (
            "the last day of a quarter",
            lambda d: (d + timedelta(1)).strftime("%m%d") in QUARTERS,
            900,
            date(2025, 3, 31),
        ),
        ("20 June", lambda day: (day.month, day.day) == (6, 20), 1120, date(2025, 6, 20)),
    ],
)
def test_a_recurring_day_has_its_own_limits(alarms, name, is_special, days, day):
    frame = sales(days, lambda day: 6 if is_special(day) else 1)
    suite, own = build(frame, as_of=day - timedelta(5)), f"Number of rows is as usual on {name}"
    assert not suite.calibration.excluded_periods
    assert not alarms(suite, frame, day) and not alarms(suite, frame, day - timedelta(1))
    assert alarms(suite, thinned(frame, day, 0.1), day)[own] == "fail"
    assert own in alarms(suite, thinned(frame, day, 1 / 6), day)


def test_a_quarters_end_is_told_from_a_months(alarms):
    def factor(day):
        following = day + timedelta(1)
        return 1 if following.day > 1 else 12 if following.month % 3 == 1 else 3

    frame, quarter, month = sales(900, factor), date(2025, 3, 31), date(2025, 4, 30)
    suite = build(frame, as_of=date(2025, 3, 20))
    assert not alarms(suite, frame, quarter) and not alarms(suite, frame, month)
    assert alarms(suite, thinned(frame, quarter, 0.25), quarter)


def test_a_day_that_is_closed_each_year_needs_no_rows(alarms):
    frame = sales(1120, lambda day: (day.month, day.day) != (6, 24))
    suite = build(frame, as_of=ago(10))
    assert not {
        name for name, outcome in alarms(suite, frame, date(2025, 6, 24)).items() if outcome != "skipped"
    }
    assert alarms(suite, frame.filter(DAY < LAST), LAST)["The day has rows"] == "fail"


def test_incidents_that_share_a_date_by_chance_make_no_special_day():
    frame = sales(119, lambda day: 5 if day in (date(2025, 4, 9), date(2025, 5, 9)) else 1)
    assert len(build(frame).calibration.excluded_periods) == 2


@pytest.mark.slow
def test_a_country_is_suggested_and_its_holidays_are_then_judged_as_holidays(alarms, capfd):
    frame, whit_monday = sales(500, lambda day: 3 if day in GERMAN else 10), date(2025, 6, 9)
    frame.write_parquet("t.parquet")
    sodagen.suite("t.parquet", no_llm=True, as_of=date(2025, 6, 1)).save("t.yml")
    assert "give --country DE" in capfd.readouterr().err
    sodagen.suite("t.parquet", no_llm=True, as_of=date(2025, 6, 1), country="de", into="t.yml").save()
    assert sodagen.run("t.yml", whit_monday, no_store=True).outcome == "pass"
    assert "2027-12-25" in Path("t.yml").read_text()
    assert (
        sodagen.run("t.yml", whit_monday, table=thinned(frame, whit_monday, 0.1), no_store=True).outcome
        == "fail"
    )


def test_an_unknown_country_is_refused():
    with pytest.raises(sodagen.InputError, match="ISO code"):
        build(sales(20, lambda day: 1), country="XX")


def test_a_small_day_keeps_its_unit(alarms):
    frame = daily(
        100,
        lambda day: 8 if day.isoweekday() == 7 else 400,
        amount=lambda rng, day: rng.lognormvariate(3, 1.5),
    )
    suite = build(frame, as_of=ago(3))
    assert not alarms(suite, frame, LAST)
    assert find(suite, "typical_small").name in alarms(
        suite, changed(frame, "amount", pl.col("amount") * 100, DAY == LAST), LAST
    )


@pytest.mark.parametrize(
    "kind", [DayKind(1, moves=1), DayKind(-1, (3, 6, 9, 12), -1), DayKind(-2), DayKind(31, (12,), 1)]
)
def test_a_kind_has_the_same_days_in_sql(kind):
    days = [date(2022, 1, 1) + timedelta(n) for n in range(800)]
    with DuckDBSource(None, Settings()) as duckdb:
        duckdb.connection.register("days", pl.DataFrame({"day": days}).to_arrow())
        found = duckdb.rows(RowSet(Raw("days")).where(kind.condition(Raw("day"))).select(Raw("day")))
    assert sorted(day for (day,) in found) == [day for day in days if kind.has(day)] != []


def test_a_daily_figure_has_holidays_too(alarms, capfd):
    frame = daily(800, 1, visits=lambda rng, day: rng.gauss(1000, 30) * (0.4 if day in GERMAN else 1))
    build(frame)
    assert "give --country DE" in capfd.readouterr().err
    suite, whit_monday = build(frame, as_of=date(2025, 6, 1), country="DE"), date(2025, 6, 9)
    assert not alarms(suite, frame, whit_monday)
    assert alarms(suite, changed(frame, "visits", pl.col("visits") / 10, whit_monday == DAY), whit_monday)
