"""Periods of an hour, and times in the forms in which they are stored."""

import json
import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from tables import LAST, ago, find

import sodagen

AT = pl.col("at")
NOON = datetime(2025, 6, 27, 12)  # a Friday


def clicks(days=24, end=datetime(2025, 6, 30), night=4):
    """Few rows at night, and half as many at weekends."""
    rng, rows = random.Random(1), []
    for hour in (end - timedelta(hours=n) for n in range(24 * days, 0, -1)):
        usual = (night if hour.hour < 6 else 40) / (1 + (hour.weekday() > 4) / 2)
        for _ in range(round(usual * rng.uniform(0.9, 1.1))):
            at = hour + timedelta(seconds=rng.randrange(3600))
            rows.append((len(rows) + 1, at, rng.choice("ab"), round(rng.gauss(30, 3), 2)))
    return pl.DataFrame(rows, ["click_id", "at", "shop", "price"], orient="row")


CLICKS = clicks()


def without(frame, first, last, keep=0):
    return frame.filter(~AT.is_between(first, last, "left") | (pl.col("click_id") % 10 < keep))


@pytest.mark.slow
def test_an_hour_is_judged_by_the_like_hours(any_engine):
    suite = any_engine.generate(CLICKS, grain="hour", freshness=True)
    assert any_engine.alarms(suite, NOON.replace(hour=3)) == {}
    any_engine.load(without(CLICKS, NOON, NOON.replace(hour=13), keep=1))
    assert "Number of rows is as usual" in any_engine.alarms(suite, NOON)


def test_a_table_stays_daily_and_hours_need_a_time():
    assert sodagen.plan(CLICKS).grain.name == "day"
    with pytest.raises(sodagen.InputError, match="has no time of day"):
        sodagen.plan(CLICKS.with_columns(AT.dt.date()), grain="hour")


@pytest.mark.parametrize(
    ("end", "hours"),
    [
        (datetime(2025, 3, 11), ("2025-03-09T02", "2025-03-09T03")),
        (datetime(2024, 11, 5), ("2024-11-03T01",)),
    ],
)
@pytest.mark.slow
def test_the_clocks_change(engine, end, hours):
    frame = clicks(end=end, night=40).with_columns(AT.dt.replace_time_zone("UTC"))
    as_of = (end - timedelta(4)).date()
    suite = engine.generate(
        frame, grain="hour", timezone="America/New_York", as_of=as_of, include_families="volume"
    )
    for hour in map(datetime.fromisoformat, hours):
        assert engine.alarms(suite, hour) == {}
    engine.load(frame.filter(AT.dt.convert_time_zone("America/New_York").dt.hour() != 9))
    assert engine.alarms(suite, hour.replace(hour=9))["The hour has rows"] == "fail"


STORED = {
    "seconds": CLICKS.with_columns(AT.dt.epoch("s")),
    "milliseconds": CLICKS.with_columns(AT.dt.epoch("ms")),
    "microseconds": CLICKS.with_columns(AT.dt.epoch("us")),
    "a date and a time": CLICKS.with_columns(date=AT.dt.date(), time=AT.dt.time()).drop("at"),
    "both as text": CLICKS.with_columns(date=AT.dt.strftime("%d.%m.%Y"), time=AT.dt.strftime("%H:%M")).drop(
        "at"
    ),
    "text": CLICKS.with_columns(AT.dt.strftime("%Y-%m-%d %H:%M:%S")),
    "a partition and a timestamp": CLICKS.with_columns(dt=AT.dt.strftime("%Y-%m-%d")),
    "a date and an hour": CLICKS.with_columns(date=AT.dt.date(), hour=AT.dt.hour().cast(pl.Int32)).drop("at"),
}


@pytest.mark.parametrize("form", STORED)
@pytest.mark.slow
def test_times_as_they_are_stored(engine, form):
    engine.load(STORED[form])
    for grain, every in (("day", "1d"), ("hour", "1h")):
        plan = sodagen.plan(engine.table, grain=grain, timezone="UTC", **engine.options)
        assert list(plan.counts) == CLICKS.group_by(AT.dt.truncate(every)).len().sort("at")["len"].to_list()
    suite = engine.generate(STORED[form], grain="hour", include_families="volume")
    engine.load(STORED[form].filter(CLICKS["at"].dt.truncate("1h") != NOON))
    assert engine.alarms(suite, NOON)["The hour has rows"] == "fail"


@pytest.mark.slow
def test_unix_time_is_filtered_as_stored_and_in_the_zone(any_engine):
    frame = STORED["milliseconds"]
    suite = any_engine.generate(frame, timezone="Asia/Tokyo", exclude_families="distribution")
    assert suite.plan.to_dict()["sql"]["period"].replace("`", '"').startswith('"at" >= 17')
    in_tokyo = CLICKS.filter((AT + timedelta(hours=9)).dt.date() == ago(3))
    for scan in any_engine.scans(suite, ago(3)):
        assert scan["The day has rows"].value == len(in_tokyo)
    # In microseconds, these lie in no period.
    any_engine.load(pl.concat([frame, frame.head(3).with_columns(AT * 1000)]))
    assert any_engine.alarms(suite, ago(3)) == {"Every row has a date": "fail"}


@pytest.mark.parametrize("name", ["visitors", "order_id", "load_hour_at"])
def test_other_large_numbers_are_no_times(name):
    numbers = AT.dt.strftime("%Y%m%d%H").cast(pl.Int64) if "hour" in name else AT.dt.epoch("s")
    assert not sodagen.plan(CLICKS.with_columns(numbers.alias(name))).scope.table.computed


@pytest.mark.slow
@pytest.mark.parametrize("command", ["suite", "contract"])
def test_hours_through_run_the_store_accept_and_compare(cli, command):
    CLICKS.write_parquet("clicks.parquet")
    assert cli(command, "clicks.parquet", "--grain", "hour", "--no-llm", "-o", "c.yml")[0] == 0
    without(CLICKS, NOON, NOON.replace(hour=13)).write_parquet("clicks.parquet")
    code, out, _ = cli("run", "c.yml", "--from", "2025-06-27T11:30", "--to", "2025-06-27 13:00", "--json")
    outcomes = {report["period"]: report["outcome"] for report in json.loads(out)["reports"]}
    assert code == 1
    assert outcomes == {"2025-06-27T11:00": "pass", "2025-06-27T12:00": "fail", "2025-06-27T13:00": "pass"}
    (incident,) = sodagen.incidents()
    assert incident.periods == (NOON,) and "--date 2025-06-27T12:00" in str(sodagen.incident(incident.id))
    compared = sodagen.compare("clicks.parquet", "2025-06-27T12:00", grain="hour")
    assert "2025-06-27T12:00 against 2025-06-26T12:00" in str(compared) and compared.flagged
    assert "2025-06-27T13:00" in sodagen.overview()
    assert cli("accept", incident.id)[0] == 0 and not sodagen.incidents()
    assert cli("run", "c.yml", "--date", "2025-06-27T14:00+02:00")[1].startswith("clicks, 2025-06-27T12:00")
    assert cli(command, "clicks.parquet", "--no-llm", "-o", "c.yml")[0] == 0
    assert sodagen.run("c.yml", NOON).outcome == "pass"


@pytest.mark.slow
def test_a_day_stands_for_its_hours_and_a_backtest_is_quiet():
    CLICKS.write_parquet("clicks.parquet")
    sodagen.suite("clicks.parquet", grain="hour", no_llm=True).save("c.yml")
    run = sodagen.run("c.yml", LAST, no_store=True)
    assert [report.period.hour for report in run.reports] == list(range(24)) and run.outcome == "pass"
    tried = sodagen.backtest("clicks.parquet", grain="hour", no_llm=True)
    assert len(tried.alarms) > 100 and not any(tried.alarms.values())


@pytest.mark.slow
def test_freshness_goes_by_the_clock(engine):
    now = datetime.now(UTC).replace(tzinfo=None, minute=0, second=0, microsecond=0)
    frame = clicks(end=now)
    suite = engine.generate(frame, freshness=True, include_families="volume")
    assert find(suite, "fresh").warn.high == 2
    assert "New rows keep coming" not in engine.alarms(suite, None)
    engine.load(frame.filter(now - timedelta(hours=5) > AT))
    assert engine.alarms(suite, None)["New rows keep coming"] == "fail"
    # A backfill is not judged by today's clock.
    assert engine.alarms(suite, (now - timedelta(5)).date()) == {}
