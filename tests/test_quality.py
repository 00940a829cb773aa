"""On generated tables, suites stay quiet and catch faults.

A change of tuning that costs either fails here.
"""

import pytest
from tables import around, counter, daily, one_of

import sodagen


def sales(seed):
    return daily(
        rows=lambda day: 60 if day.isoweekday() > 5 else 150,
        seed=seed,
        order_id=counter(),
        sku=lambda rng, day: f"P-{rng.randrange(1000, 1200)}",
        channel=one_of("web", "app", "shop", weights=[6, 3, 1]),
        price=lambda rng, day: round(rng.lognormvariate(3, 0.8), 2),
        coupon=one_of(None, "A", "B", weights=[8, 1, 1]),
    )


def readings(seed):
    return daily(
        rows=30,
        seed=seed,
        sensor=one_of("north", "south", "east"),
        level=lambda rng, day: round(rng.gauss(day.toordinal() % 1000 / 20, 3), 1),
        pressure=around(1010, 6),
    )


@pytest.mark.parametrize("table", [sales, readings])
@pytest.mark.slow
def test_noise_and_catches(table):
    result = sodagen.backtest(table(seed=1), seed=1, no_llm=True)
    assert result.false_alarms <= 1 and len(result.alarms) == 28
    assert result.caught >= 0.92 * len(result.tries) > 50
