"""Makes orders.csv: 120 days of an invented shop's orders, the same on every run."""

import random
import sys
from datetime import date, datetime, time, timedelta
from pathlib import Path

import polars as pl

LAST_DAY = date(2025, 6, 29)
INCIDENT = date(2025, 5, 14)  # a load that lost its customer ids
PRODUCTS = {
    "TEA-101": ("Green tea", 4.5),
    "TEA-102": ("Black tea", 3.9),
    "COF-201": ("Espresso beans", 12.8),
    "COF-202": ("Filter coffee", 9.25),
    "CUP-301": ("Stoneware cup", 14.0),
    "POT-401": ("Glass teapot", 27.5),
}
HOURS = [1, 1, 1, 1, 1, 1, 2, 4, 6, 8, 9, 9, 10, 9, 8, 8, 8, 9, 10, 10, 9, 7, 5, 3]


def make_orders(days=120, per_day=80, seed=0, last_day=LAST_DAY):
    rng, rows = random.Random(seed), []
    for age in reversed(range(days)):
        day = last_day - timedelta(age)
        count = round(per_day * (0.6 if day.isoweekday() > 5 else 1) * rng.gauss(1, 0.06))
        for second in sorted(
            3600 * hour + rng.randrange(3600) for hour in rng.choices(range(24), HOURS, k=count)
        ):
            created = datetime.combine(day, time()) + timedelta(seconds=second)
            sku = rng.choices(list(PRODUCTS), [25, 20, 20, 15, 12, 8])[0]
            quantity, customer = (
                rng.choices([1, 2, 3, 4, 6], [55, 25, 10, 6, 4])[0],
                rng.randrange(1000, 3000),
            )
            status = rng.choices(["paid", "refunded", "cancelled"], [86, 6, 8])[0]
            rows.append(
                {
                    "order_id": 500_000 + len(rows),
                    "created_at": created,
                    "customer_id": customer,
                    "email": f"user{customer}@example.com",
                    "sku": sku,
                    "product": PRODUCTS[sku][0],
                    "quantity": quantity,
                    "unit_price": PRODUCTS[sku][1],
                    "amount": round(quantity * PRODUCTS[sku][1], 2),
                    "coupon": rng.choices([None, "SPRING", "WELCOME"], [70, 20, 10])[0],
                    "status": status,
                    "paid_at": None
                    if status == "cancelled"
                    else created + timedelta(seconds=rng.randrange(5, 1800)),
                }
            )
    return pl.DataFrame(rows)


if __name__ == "__main__":
    # Without an argument it writes orders.csv, which lost its customers on one day. With one, a fixed copy.
    intact = pl.lit(True) if sys.argv[1:] else pl.col("created_at").dt.date() != INCIDENT
    orders = make_orders().with_columns(pl.when(intact).then("customer_id"))
    path = sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("orders.csv")
    orders.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
