"""Invented tables for the sentences to be about."""

import random
from datetime import date, timedelta

import polars as pl

from examples.make_orders import make_orders


def rows(make):
    rng, first = random.Random(0), date(2025, 1, 1)
    return pl.DataFrame(
        [make(rng, n, first + timedelta(n // 20)) for n in range(1200)], infer_schema_length=None
    )


def subscriber(rng, n, day):
    status = rng.choices(["active", "trial", "closed"], [6, 2, 2])[0]
    activated = day + timedelta(rng.choice([0, 0, 1, 2, 5]))
    fee = 0 if status == "trial" else rng.choice([9, 19, 49])
    return {
        "subscriber_id": 1000 + n,
        "registration_date": day,
        "activation_date": activated,
        "closing_date": activated + timedelta(rng.randint(1, 60)) if status == "closed" else None,
        "status": status,
        "plan": rng.choice(["basic", "plus", "premium"]),
        "age": rng.randint(18, 90),
        "email": f"user{n}@example.org",
        "phone": f"+44 20 7946 {n:04}",
        "monthly_fee": fee,
        "discount": min(fee, rng.choice([0, 0, 2, 5])),
        "country": rng.choice(["DE", "FR", "ES"]),
    }


def delivery(rng, n, day):
    status = rng.choices(["доставлен", "в пути", "отменён"], [7, 2, 1])[0]
    return {
        "номер_заказа": 5000 + n,
        "дата_отправки": day,
        "дата_доставки": day + timedelta(rng.randint(0, 6)) if status == "доставлен" else None,
        "статус": status,
        "город": rng.choice(["Москва", "Казань", "Омск"]),
        "вес": round(rng.uniform(0.2, 30), 1),
        "стоимость": rng.randint(200, 5000),
        "скидка": rng.choice([0, 0, 50, 200]),
        "оценка": rng.randint(1, 5),
    }


def invoice(rng, n, day):
    status, channel = rng.choices(["open", "paid", "cancelled"], [3, 6, 1])[0], rng.choice(["web", "store"])
    quantity, price = rng.randint(1, 20), rng.randint(5, 160) / 2
    discount = rng.randint(0, 2) * (channel == "web")
    net = quantity * price - discount
    return {
        "invoice_no": 7000 + n,
        "order_date": day,
        "ship_date": None if status == "cancelled" else day + timedelta(rng.randint(0, 3)),
        "due_date": day + timedelta(30),
        "status": status,
        "channel": channel,
        "region": rng.choice(["north", "south", "west"]),
        "quantity": quantity,
        "unit_price": price,
        "discount": discount,
        "net": net,
        "tax": round(net * 0.2, 2),
        "total": round(net * 1.2, 2),
        "tracking_code": f"TR{n:06}" if channel == "web" and status != "cancelled" else None,
    }


def tables():
    return {
        "subscribers": rows(subscriber),
        "доставки": rows(delivery),
        "invoices": rows(invoice),
        "orders": make_orders(),
    }
