"""Versions, rows that change after their day, and history that vanishes."""

import random
from datetime import date, timedelta

import polars as pl
import pytest
from tables import LAST, ago, around, build, changed, counter, daily, find, one_of

import sodagen

DAY = pl.col("day")


def customers(last_day=False, gaps=False, ended=False):
    rng, rows = random.Random(1), []
    for customer in range(1, 201):
        starts = sorted(map(ago, rng.sample(range(0, 900, 5), rng.randint(1, 4))))
        for start, after in zip(starts, [*starts[1:], LAST if ended and customer < 9 else None], strict=True):
            end = after and after - timedelta(last_day + 2 * (gaps and customer % 9 == 0))
            rows.append((len(rows) + 1, customer, rng.choice("ab"), start, end, after is None))
    return pl.DataFrame(
        rows, ["customer_key", "customer_id", "tier", "valid_from", "valid_to", "is_current"], orient="row"
    )


DIMENSION = customers()
ONE = pl.col("customer_key") == DIMENSION.filter(~pl.col("is_current"))["customer_key"][0]
VERSION_FAULTS = {
    "Each customer_id has exactly one current row": lambda rows: rows.filter(
        (pl.col("customer_id") != rows.filter(ONE)["customer_id"][0]) | ~pl.col("is_current")
    ),
    "Versions of the same customer_id do not overlap": lambda rows: changed(
        rows, "valid_to", pl.col("valid_to") + timedelta(1), ONE
    ),
    "Versions of the same customer_id follow without a gap": lambda rows: changed(
        rows, "valid_to", pl.col("valid_to") - timedelta(1), ONE
    ),
    "is_current agrees with valid_to": lambda rows: changed(rows, "is_current", True, ONE),
}


@pytest.mark.parametrize("last_day", [False, True])
def test_each_rule_of_versions(engine, last_day):
    suite = engine.generate(rows := customers(last_day), include_families="consistency")
    assert suite.plan.kind == "versions" and engine.alarms(suite, None) == {}
    for name, fault in VERSION_FAULTS.items():
        engine.load(fault(rows))
        assert engine.alarms(suite, None)[name] == "fail"


def test_a_dbt_snapshot_on_every_engine(any_engine):
    times = (pl.col(f"valid_{end}").cast(pl.Datetime).alias(f"dbt_valid_{end}") for end in ("from", "to"))
    rows = DIMENSION.select(pl.col("customer_id").alias("id"), "tier", *times, dbt_scd_id="customer_key")
    suite = any_engine.generate(rows, include_families="consistency")
    assert any_engine.alarms(suite, None) == {}
    any_engine.load(changed(rows, "dbt_valid_to", None, pl.col("id") < 9))
    assert any_engine.alarms(suite, None)["Each id has exactly one current row"] == "fail"


def test_what_a_dimension_has_always_had_is_in_order_but_for_overlaps():
    suite = build(customers(gaps=True, ended=True))
    assert not find(suite, "version_gaps") and "at most one" in find(suite, "current").name
    suite = build(changed(DIMENSION, "valid_to", None, ONE))
    assert find(suite, "overlaps").limits.judge(1) == "warn" and "looks broken" in next(suite.alerts())


def test_bookings_are_no_versions_unless_a_setting_says_so():
    rows = DIMENSION.drop("is_current").rename({"valid_from": "start_date", "valid_to": "end_date"})
    assert sodagen.plan(rows).kind != "versions" and sodagen.plan(DIMENSION, kind="state").kind == "state"
    plan = sodagen.plan(rows, version_key="customer_id", version_columns="start_date,end_date")
    assert "versions of customer_id, from start_date to end_date" in str(plan)
    with pytest.raises(sodagen.InputError, match="--version-key"):
        sodagen.plan(rows.drop("end_date"), kind="versions")


def deliveries():
    rows = daily(
        100, 40, order_id=counter(), status=one_of("paid", "new"), wait=lambda rng, day: rng.randint(3, 9)
    )
    delivered = pl.when(DAY + pl.duration(days="wait") <= LAST).then(DAY + pl.duration(days="wait"))
    return rows.with_columns(delivered_on=delivered, updated_at=pl.coalesce(delivered, DAY)).drop("wait")


DELIVERIES = deliveries()
LATE = changed(DELIVERIES, "delivered_on", DAY - timedelta(2), (pl.col("updated_at") == LAST) & (DAY < LAST))


def test_rows_that_change_are_held_to_the_rules(any_engine):
    suite = any_engine.generate(DELIVERIES, exclude_families="distribution")
    assert "updated_at" in str(suite.plan) and any_engine.alarms(suite, LAST) == {}
    any_engine.load(LATE)
    assert [name for name in any_engine.alarms(suite, LAST) if name.startswith("Rows changed in the day")]


def test_the_broken_rule_is_named_and_a_setting_switches_it_off():
    sodagen.suite(DELIVERIES, no_llm=True).save("c.yml")
    (problem,) = (
        p for p in sodagen.run("c.yml", LAST, table=LATE).reports[0].problems if "changed" in p.name
    )
    assert "“delivered_on is not before day”" in problem.explanation
    assert not find(build(DELIVERIES, updated_column="none"), "changed_rows")


ORDERS = daily(130, 60, order_id=counter(), amount=around(30, 3))
KEPT = "Earlier days still have their rows"


def test_history_that_vanishes(any_engine):
    suite = any_engine.generate(ORDERS, include_families="volume")
    any_engine.load(ORDERS.filter(~DAY.is_between(ago(93), ago(78))))
    assert any_engine.alarms(suite, LAST) == {KEPT: "fail"}


@pytest.mark.parametrize(
    ("rows", "outcome"),
    [
        (ORDERS.filter(ago(98) < DAY), None),  # retention may be a month shorter than the table is old
        (ORDERS.filter(ago(20) != DAY), None),  # a missed load had its own alarm
        (ORDERS.filter(ago(30) < DAY), "fail"),
        (ORDERS.filter(~DAY.is_between(ago(50), ago(30)) | (pl.col("order_id") % 2 == 0)), "fail"),
    ],
)
def test_retention_is_no_loss(duck, rows, outcome):
    suite = duck.generate(ORDERS, include_families="volume")
    duck.load(rows)
    assert duck.alarms(suite, LAST).get(KEPT) == outcome


@pytest.mark.slow
def test_the_lost_days_are_named_and_a_backfill_of_the_first_is_quiet():
    sodagen.suite(ORDERS, no_llm=True).save("c.yml")
    (problem,) = (
        sodagen.run("c.yml", LAST, table=ORDERS.filter(~DAY.is_between(ago(50), ago(40)))).reports[0].problems
    )
    assert f"from {ago(50)} to {ago(40)}" in problem.explanation
    assert KEPT not in str(sodagen.run("c.yml", ago(127), table=ORDERS))
    assert not find(build(ORDERS, retention=0), "kept")
    assert find(build(ORDERS, retention=35), "kept").metric.kept == 30


def test_the_search_keeps_within_the_scan_cap():
    assert find(build(ORDERS, max_scan_rows=4000), "kept").metric.lookback * 60 < 4000


def test_as_of_does_not_fail_a_table_without_dates(cli, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    ORDERS.write_csv(folder / "orders.csv")
    pl.DataFrame({"code": list("abcdef"), "n": range(6)}).write_csv(folder / "codes.csv")
    assert cli("suite", folder, "--as-of", date(2025, 6, 1), "--no-llm", "-o", "checks/")[0] == 0
    assert sorted(path.name for path in (tmp_path / "checks").glob("*.yml")) == ["codes.yml", "orders.yml"]
