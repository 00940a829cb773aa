from datetime import date, timedelta
from functools import cache

import polars as pl
import pytest
from tables import CREATED, LAST, ago, around, build, changed, counter, daily, find, one_of

from sodagen.backtesting.judges import in_duckdb
from sodagen.calibration.bands import never_limits, usual_limits
from sodagen.calibration.points import Point
from sodagen.checks.check import Band, Never, Scale, Usual
from sodagen.settings.model import Settings
from sodagen.sources.duckdb import DuckDBSource

DAY = pl.col("day")
HALF = pl.int_range(pl.len()) % 2 == 0


@pytest.fixture
def alarms():
    with DuckDBSource(None, Settings()) as duckdb:
        yield lambda suite, frame, period: in_duckdb(suite, duckdb)(frame, period)


@pytest.fixture
def noisy(alarms):
    """The alarms of the last days, for checks that were fitted before them."""

    def find_noise(frame, days=28, **options):
        suite = build(frame.filter(ago(days) >= DAY), **options)
        return suite, {ago(age): found for age in range(days) if (found := alarms(suite, frame, ago(age)))}

    return find_noise


def test_an_incident_neither_widens_a_band_nor_removes_an_invariant():
    clean = daily(shop=one_of("a", "b"), amount=around(50, 5))
    dirty = changed(
        changed(clean, "shop", None, (ago(20) == DAY) & HALF),
        "amount",
        pl.col("amount") * 100,
        ago(45) == DAY,
    )
    suite = build(dirty.filter(ago(70) != DAY))
    assert suite.calibration.excluded_periods == {ago(70): (), ago(45): ("amount",), ago(20): ("shop",)}
    assert (
        f"Excluded from the fit, as they look broken: {ago(70)} (rows); {ago(45)} (amount); {ago(20)} (shop)."
        in suite.header()
    )
    assert find(suite, "filled", "shop").fail == Band(high=0)
    assert find(suite, "mean").warn == find(build(clean), "mean").warn


def test_excluded_dates_are_left_out_of_the_fit():
    odd = [ago(age) for age in range(5, 100, 9)]
    frame = changed(daily(shop=one_of("a", "b")), "shop", None, DAY.is_in(odd) & HALF)
    assert not find(build(frame), "filled")
    assert find(build(frame, exclude_dates=odd), "filled").fail == Band(high=0)


@pytest.mark.parametrize("since", [35, 60])
def test_a_lasting_change_of_level_is_followed(alarms, since):
    start = ago(since + 10)
    frame = daily(
        130,
        lambda day: 300 if day >= start else 100,
        amount=lambda rng, day: rng.gauss(80 if day >= start else 50, 5),
    )
    suite = build(frame.filter(ago(10) >= DAY))
    assert not any(alarms(suite, frame, ago(age)) for age in range(10))
    old_level = changed(frame, "amount", pl.col("amount") - 30, DAY == LAST).filter(
        (DAY < LAST) | (pl.int_range(pl.len()) % 3 == 0)
    )
    assert {"Average amount is as usual", "Number of rows is as usual"} <= set(alarms(suite, old_level, LAST))


def test_weekday_rhythm(alarms, noisy):
    frame = daily(130, lambda day: 60 if day.isoweekday() > 5 else 300, amount=around(50, 5))
    suite, noise = noisy(frame)
    assert not noise
    weekend_like = frame.filter((ago(3) != DAY) | (pl.int_range(pl.len()) % 5 == 0))
    assert "Number of rows is as usual" in alarms(suite, weekend_like, ago(3))


@pytest.mark.slow
def test_a_trend_does_not_make_the_suite_stale(alarms, noisy):
    frame = daily(
        200,
        lambda day: 600 * 0.985 ** (LAST - day).days,
        price=lambda rng, day: rng.gauss(300 - (LAST - day).days, 4),
    )
    suite, noise = noisy(frame, days=60)
    assert not noise
    assert "Number of rows is as usual" in alarms(suite, frame.filter((DAY < LAST) | HALF), LAST)


def test_a_season_that_crosses_zero_is_no_alarm(noisy):
    frame = daily(140, temperature=lambda rng, day: rng.gauss((LAST - day).days / 4 - 6, 3))
    assert not noisy(frame, days=40)[1]


@pytest.mark.slow
def test_month_ends(alarms, noisy):
    frame = daily(160, lambda day: 500 if (day + timedelta(1)).day == 1 else 100, amount=around(50, 5))
    suite, noise = noisy(frame, days=35)
    assert not noise and not suite.calibration.excluded_periods
    assert "Number of rows is as usual" in alarms(suite, frame.filter((DAY < LAST) | HALF), LAST)


@pytest.mark.slow
def test_small_periods_get_wider_bands():
    def width(rows):
        band = find(build(daily(rows=rows, paid=one_of("yes", "no"))), "share").warn
        return band.high - band.low

    assert width(3000) < width(60) / 3


@pytest.mark.slow
def test_a_few_tiny_periods_do_not_blunt_the_others(alarms, noisy):
    frame = daily(130, lambda day: 6 if day.isoweekday() == 7 else 800, note=one_of(None, "a", "b", "c", "d"))
    suite, noise = noisy(frame)
    assert not noise
    assert find(suite, "missing_share").warn.high < 35


@pytest.mark.parametrize("fault", ["lost", "doubled", "stale"])
@pytest.mark.slow
def test_one_broken_day_does_not_set_off_the_days_after_it(alarms, orders, fault):
    suite, day = build(orders, as_of=ago(14)), orders.filter(ago(10) == CREATED)
    stale = orders.filter(ago(11) == CREATED).with_columns(pl.col("created_at") + timedelta(1))
    frame = pl.concat(
        [orders.filter(ago(10) != CREATED), *{"lost": [], "doubled": [day, day], "stale": [stale]}[fault]]
    )
    assert alarms(suite, frame, ago(10))
    assert not any(alarms(suite, frame, ago(age)) for age in range(10))


@cache
def shipments():
    """Deliveries take up to five days, and rows up to two."""
    return daily(
        130,
        300,
        id=counter(),
        transit=one_of(1, 2, 3, 4, 5),
        delay=one_of(0, 1, 2, weights=[60, 30, 10]),
        lost=one_of(0, 1, weights=[98, 2]),
    )


def as_seen_on(today, late_rows):
    delivered = DAY + pl.duration(days="transit")
    frame = shipments().with_columns(
        delivered_at=pl.when((delivered <= today) & (pl.col("lost") == 0)).then(delivered)
    )
    frame = frame.with_columns(
        state=pl.when(pl.col("delivered_at").is_null()).then(pl.lit("open")).otherwise(pl.lit("done"))
    )
    return frame.filter(DAY + pl.duration(days=pl.col("delay") * late_rows) <= today).drop(
        "transit", "delay", "lost"
    )


@pytest.mark.parametrize("late_rows", [False, True])
@pytest.mark.slow
def test_metrics_that_depend_on_age_are_checked_once_settled(alarms, duck, late_rows):
    suite = build(as_seen_on(ago(14), late_rows))
    assert not suite.calibration.excluded_periods
    assert not any(alarms(suite, as_seen_on(ago(age), late_rows), ago(age)) for age in range(15))
    duck.load(as_seen_on(LAST, late_rows), "data")
    assert set(duck.alarms(suite, LAST).values()) <= {"skipped"}
    missing = find(suite, "missing_share", "delivered_at")
    assert "late, once it has settled" in missing.evidence
    never_delivered = changed(
        as_seen_on(LAST, late_rows), "delivered_at", None, ago(missing.metric.lag) == DAY
    )
    assert missing.name in alarms(suite, never_delivered, LAST)


def test_what_settles_too_late_is_left_out_and_named():
    frame = daily(130, 200, closed_at=lambda rng, day: day + timedelta(rng.randint(0, 35)))
    suite = build(changed(frame, "closed_at", None, pl.col("closed_at") > LAST))
    assert "Some checks are left out, as these settle too late: closed_at." in suite.header()
    assert not find(suite, "missing_share")


@pytest.mark.slow
def test_on_quiet_dates_only_invariants_judge(engine):
    frame = daily(60, 200, shop=one_of("a", "b", "c"), amount=around(50, 5))
    suite = engine.generate(frame, quiet_dates=[LAST, date(2025, 12, 25)], as_of=ago(1), retention=0)
    holiday = changed(
        frame.filter((DAY < LAST) | (pl.col("shop") == "a")),
        "amount",
        pl.col("amount").clip(lower_bound=60),
        DAY == LAST,
    )
    engine.load(holiday)
    assert engine.alarms(suite, LAST) == {}
    assert set(engine.alarms(suite, date(2025, 12, 25)).values()) <= {"skipped"}
    engine.load(changed(holiday, "amount", None, (DAY == LAST) & HALF))
    assert engine.alarms(suite, LAST) == {"amount is always filled in": "fail"}


@pytest.mark.slow
def test_sensitivity_moves_the_bands(orders):
    low, normal, high = (
        find(build(orders, sensitivity=level), "mean", "amount").warn for level in ("low", "normal", "high")
    )
    assert low.low < normal.low < high.low < high.high < normal.high < low.high


def test_a_check_that_keeps_alarming_in_the_replay_is_dropped():
    def ever_wilder(rng, day):
        return rng.gauss(0, 1) + (-1) ** day.toordinal() * 1.12 ** max(0, 60 - (LAST - day).days)

    suite = build(daily(119, 100, steady=around(50, 5), wild=ever_wilder))
    assert find(suite, "mean", "steady") and not find(suite, "mean", "wild")


@pytest.mark.parametrize("count", [2, 6])
def test_several_plain_faults_remove_no_invariant(count):
    frame, days = daily(119, id=counter(), amount=around(50, 5)), [ago(7 + 17 * n) for n in range(count)]
    frame = changed(frame, "amount", None, DAY.is_in([day + timedelta(5) for day in days]))
    suite = build(pl.concat([frame, frame.filter(DAY.is_in(days))]))
    assert find(suite, "unique", "id").fail == find(suite, "filled", "amount").fail == Band(high=0)


def test_a_part_load_after_an_outage():
    frame = daily(rows=lambda day: {LAST: 20, ago(1): 0, ago(2): 0}.get(day, 100), amount=around(50, 5))
    assert build(frame).plan.periods[-1] == ago(3)


@pytest.mark.slow
def test_billing_in_the_middle_of_each_month(noisy):
    suite, noise = noisy(daily(150, lambda day: 500 if day.day == 15 else 100, amount=around(50, 5)))
    assert not noise and "day 15 of a month" in find(suite, "rows").evidence


def test_a_quiet_week_does_not_echo(noisy):
    week = [ago(age) for age in range(10, 17)]
    assert not noisy(
        daily(130, lambda day: 5 if day in week else 100, amount=around(50, 5)), quiet_dates=week
    )[1]


def test_a_load_that_comes_every_other_week_is_missed_when_it_does_not(alarms):
    frame = daily(400, lambda day: 40 * ((LAST - day).days % 14 == 0), amount=around(50, 5))
    suite = build(frame)
    assert not alarms(suite, frame, LAST) and not alarms(suite, frame, ago(7))
    assert alarms(suite, frame.filter(DAY < LAST), LAST) == {"The last 2 weeks have rows": "fail"}


def test_no_monitor_alarms_on_its_own_history_where_a_mean_is_often_zero():
    for seed in range(4):
        frame = daily(
            70,
            lambda day: 1 + day.day % 2,
            seed,
            order_id=counter(),
            gift_amount=one_of(0.0, 0.0, 0.0, 12.0, 25.0),
        )
        suite = build(frame)
        history = suite.calibration.training.history
        for check in (one for one in suite.checks if one.is_monitor):
            assert sum(check.limits.alarm(v) for v in check.metric.series(history) if v is not None) < 14, (
                check.name
            )


def test_growth_that_ends_is_no_alarm(noisy):
    days = [ago(age) for age in reversed(range(100)) for _ in range(round(300 / 1.02 ** max(0, age - 28)))]
    assert noisy(pl.DataFrame({"day": days, "id": range(10**5, 10**5 + len(days))}))[1] == {}


def test_one_row_of_a_handful_is_no_outlier():
    def allowed(size):
        points = [Point(period, 0, size) for period in range(80)]
        return never_limits(points, Never("warn", allow_outliers=True), 1).warn.high

    assert [allowed(size) for size in (4, 19, 20, 150)] == [0, 0, 1, 3]


@pytest.mark.parametrize("margin_factor", [0.7, 1, 1.4])
def test_a_value_that_has_not_changed_passes_at_any_sensitivity(margin_factor):
    points = [Point(period, 160 + period % 3, 500) for period in range(80)]
    assert not usual_limits(points, Usual(Scale.SIZE, 0.08, unchanged=100), margin_factor).alarm(100)
