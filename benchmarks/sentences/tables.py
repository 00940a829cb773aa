"""Invented tables for the sentences to be about."""

import random
import uuid
from datetime import date, timedelta

import polars as pl

from benchmarks.sentences.more_tables import MAKERS
from benchmarks.sentences.unseen_tables import TABLES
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


def batch(rng, n, day):
    status = rng.choices(["running", "on hold", "released", "rejected"], [2, 1, 6, 1])[0]
    line = rng.choice(["L1", "L2", "L3"])
    product = rng.choice(["bottle", "cap"] if line == "L3" else ["bottle", "cap", "crate", "tray"])
    finished = None if status == "running" else day + timedelta(rng.randint(0, 2 if line == "L1" else 5))
    inspected = finished + timedelta(rng.randint(0, 3)) if status in ("released", "rejected") else None
    planned = rng.randint(2, 20 if product == "crate" else 100) * 50
    produced = int(planned * rng.uniform(0.8, 1.08))
    scrapped = int(produced * rng.uniform(0, 0.4 if status == "rejected" else 0.045))
    cost = round(rng.uniform(0.05, 0.4) if product == "cap" else rng.uniform(0.5, 12), 2)
    return {
        "batch_id": f"B{20000 + n}",
        "start_date": day,
        "finish_date": finished,
        "inspection_date": inspected,
        "status": status,
        "line": line,
        "product": product,
        "units_planned": planned,
        "units_produced": produced,
        "units_scrapped": scrapped,
        "units_good": produced - scrapped,
        "unit_cost": cost,
        "batch_cost": round(produced * cost, 2),
        "reject_reason": rng.choice(["cracks", "wrong colour", "warping"]) if status == "rejected" else None,
    }


def campaign(rng, n, day):
    status = rng.choices(["draft", "live", "paused", "ended"], [1, 4, 1, 4])[0]
    channel = rng.choice(["search", "social", "display", "video"])
    retargeting = channel in ("social", "display") and rng.random() < 0.4
    launched = None if status == "draft" else day + timedelta(rng.randint(0, 14))
    budget = rng.randint(10 if channel == "video" else 2, 30 if retargeting else 200) * 100
    price = round(rng.uniform(0.1, 1.5 if retargeting else 4.5), 2)
    clicks = 0 if status == "draft" else int(budget * rng.uniform(0.05, 0.98) / price)
    return {
        "campaign_id": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        "created_date": day,
        "launch_date": launched,
        "end_date": launched + timedelta(rng.randint(7, 90)) if status == "ended" else None,
        "status": status,
        "channel": channel,
        "is_retargeting": retargeting,
        "budget": budget,
        "impressions": clicks * rng.randint(6, 120),
        "clicks": clicks,
        "cpc": None if status == "draft" else price,
        "spend": round(clicks * price, 2),
        "landing_url": None if status == "draft" else f"https://shop.example.com/promo/{n % 300}",
        "owner_email": f"ads{rng.randint(1, 25)}@example.com",
    }


def bill(rng, n, day):
    status = rng.choices(["оплачена", "выставлена", "просрочена"], [6, 3, 1])[0]
    service = rng.choice(["электричество", "газ", "холодная вода", "горячая вода"])
    low, high, most = {
        "электричество": (4, 8, 600),
        "газ": (6, 10, 200),
        "холодная вода": (30, 60, 25),
        "горячая вода": (180, 290, 15),
    }[service]
    before, used, rate = rng.randint(0, 40000), rng.randint(1, most), round(rng.uniform(low, high), 2)
    fine = round(used * rate * rng.uniform(0.01, 0.08), 2) if status == "просрочена" else 0.0
    return {
        "номер_квитанции": 300000 + n,
        "дата_начисления": day,
        "срок_оплаты": day + timedelta(25),
        "дата_оплаты": day + timedelta(rng.randint(0, 25)) if status == "оплачена" else None,
        "лицевой_счёт": f"ЛС-{7000 + n % 400}",
        "услуга": service,
        "статус": status,
        "пред_показание": before,
        "тек_показание": before + used,
        "расход": used,
        "тариф": rate,
        "пени": fine,
        "к_оплате": round(used * rate + fine, 2),
        "телефон": f"+7 900 555 {n % 400:04}" if status == "просрочена" or rng.random() < 0.8 else None,
    }


def tables():
    return {
        "subscribers": rows(subscriber),
        "доставки": rows(delivery),
        "invoices": rows(invoice),
        "orders": make_orders(),
        "batches": rows(batch),
        "campaigns": rows(campaign),
        "квитанции": rows(bill),
        **{name: rows(make) for name, make in (MAKERS | TABLES).items()},
    }
