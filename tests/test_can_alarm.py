"""No check is written that cannot alarm, whoever asked for it."""

import polars as pl
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from tables import LAST, around, build, changed, counter, daily, find, one_of

import sodagen
from sodagen.checks.check import Origin

TODAY = pl.col("day") == LAST


def shop(rows, broken, filled=1, days=40):
    def quantity(rng, day):
        return None if rng.random() > filled else 2 if rng.random() < broken else 1

    return daily(days, rows, id=counter(), quantity=quantity, price=around(20, 4), kind=one_of("a", "b"))


def extremes(check, rows):
    """Worked out here from what a check counts, and not by the code under test."""
    if check.metric.unit == "%":
        return 0, 100
    if check.metric.unit == "rows" and not check.metric.base.is_volume:
        return 0, rows
    low, high = (getattr(check.metric.base, cap, None) for cap in ("low_cap", "high_cap"))
    is_capped = check.topic == "mean" and not check.metric.unit
    return low if is_capped and low is not None else -1e18, high if is_capped and high is not None else 1e18


@seed(1)
@settings(max_examples=14, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.sampled_from([2, 6, 25, 150]),
    broken=st.sampled_from([0, 0.01, 0.1, 0.25, 0.45]),
    filled=st.sampled_from([1, 0.2]),
    days=st.sampled_from([5, 40]),
    most=st.sampled_from([3, 100, 5000]),
    sensitivity=st.sampled_from(["low", "high"]),
)
@pytest.mark.slow
def test_each_band_of_each_check_can_be_left(duck, rows, broken, filled, days, most, sensitivity):
    frame = shop(rows, broken, filled, days)
    thresholds = [
        {"metric": "missing_count", "column": "price", "fail": {"max": most}},
        {"metric": "missing_percent", "column": "kind", "warn": {"max": 1}, "fail": {"max": most}},
    ]
    try:
        suite = duck.generate(frame, rule="quantity = 1", thresholds=thresholds, sensitivity=sensitivity)
    except sodagen.InputError as error:
        assert broken and "break it" in str(error)
        return
    largest = frame.group_by("day").len()["len"].max()
    for check in suite.checks:
        bands = check.limits.by_level.values()
        assert bands and all(any(end not in band for end in extremes(check, largest)) for band in bands), (
            check
        )
    duck.load(changed(frame, "quantity", 2, TODAY))
    rule = next(check for check in suite.checks if check.topic.startswith("rule_"))
    assert rule.name in duck.alarms(suite, LAST)


def test_a_rule_that_many_rows_break_is_held_to_its_share_of_the_rows_that_it_applies_to(duck):
    frame = shop(400, 0.4, filled=0.2)
    suite = duck.generate(frame, rule="quantity = 1")
    assert duck.alarms(suite, LAST) == {}
    duck.load(changed(frame, "quantity", 2, TODAY & pl.col("quantity").is_not_null()))
    assert duck.alarms(suite, LAST)["quantity = 1, with few exceptions"] == "fail"


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("quantity = 1", "could never alarm"),
        ("price >= price", "no row can break it"),
        ("kind <> 'a' OR kind <> 'b'", "no row can break it"),
        ("price > 5 OR price <= 30", "no row can break it"),
    ],
)
def test_a_rule_that_could_never_alarm_is_refused(rule, cause):
    with pytest.raises(sodagen.InputError, match=cause):
        build(shop(2, 0.4), rule=rule)


def test_a_threshold_that_could_never_alarm_replaces_no_fitted_check(capfd):
    threshold = {"metric": "missing_percent", "column": "price", "fail": {"max": 100}}
    suite = build(shop(50, 0), thresholds=[threshold])
    assert find(suite, "filled", "price") and not any(c.origin is Origin.PERSON for c in suite.checks)
    assert "no period could break its limit: Percent of rows without price" in capfd.readouterr().err
