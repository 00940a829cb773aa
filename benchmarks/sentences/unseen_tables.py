"""Three invented tables. Each function gives row n for the date `day`; n must not repeat within a table."""

import uuid
from datetime import timedelta


def _after(day, days):
    return day + timedelta(days=days)


def equipment_rentals(rng, n, day):
    status = rng.choices(["reserved", "active", "returned", "cancelled"], [2, 3, 6, 1])[0]
    category = rng.choice(["drill", "ladder", "generator", "excavator"])
    quantity = rng.randint(1, 2 if category == "excavator" else 12)
    total = round(rng.uniform(1200, 4800) if category == "excavator" else rng.uniform(40, 2400), 2)
    return {
        "rental_id": 100000 + n,
        "booked_on": day,
        "due_date": _after(day, rng.randint(2, 28)),
        "returned_on": _after(day, rng.randint(1, 40)) if status == "returned" else None,
        "status": status,
        "category": category,
        "quantity": quantity,
        "total": total,
        "deposit": round(total * rng.uniform(0.11, 0.45), 2),
        "discount": 0.0 if category == "excavator" else round(total * rng.choice([0, 0, 0.05, 0.14]), 2),
        "customer_email": f"renter{rng.randint(1, 9000)}@example.com",
        "cancel_reason": rng.choice(["weather", "price", "duplicate"]) if status == "cancelled" else None,
        "branch": rng.choice(["North", "South", "Harbour"]),
    }


def ad_campaigns(rng, n, day):
    channel = rng.choice(["search", "social", "video", "display"])
    state = rng.choices(["draft", "live", "paused", "finished"], [1, 5, 2, 3])[0]
    budget = rng.randrange(2500 if channel == "video" else 500, 25001, 50)
    impressions = 0 if state == "draft" else rng.randint(1000, 1400000)
    start = _after(day, rng.randint(0, 10))
    return {
        "campaign_id": str(uuid.UUID(int=(rng.getrandbits(80) << 48) | n, version=4)),
        "submitted_date": day,
        "start_date": start,
        "end_date": _after(start, rng.randint(7, 84)),
        "channel": channel,
        "state": state,
        "currency": rng.choice(["USD", "EUR", "GBP"]),
        "budget": budget,
        "spend": 0.0 if state == "draft" else round(budget * rng.uniform(0.02, 0.99), 2),
        "impressions": impressions,
        "clicks": int(impressions * rng.uniform(0.002, 0.08)),
        "landing_url": f"https://shop.example.com/offer/{rng.randint(1, 500)}",
        "approval_code": f"AP-{n:06d}" if state != "draft" or budget > 10000 else None,
        "priority": rng.randint(1, 5) if rng.random() < 0.8 else None,
    }


def postavki(rng, n, day):
    status = rng.choices(["новая", "принята", "отклонена"], [2, 7, 1])[0]
    category = rng.choice(["молоко", "овощи", "крупы", "заморозка"])
    quantity = rng.randint(10, 500)
    price = rng.randint(30, 900)
    total = quantity * price
    limits = {"молоко": (2, 6), "овощи": (4, 12), "заморозка": (-24, -18)}.get(category)
    return {
        "номер": 500000 + n,
        "дата_заказа": day,
        "дата_приемки": _after(day, rng.randint(1, 14)) if status == "принята" else None,
        "статус": status,
        "категория": category,
        "склад": rng.choice(["Казань", "Самара", "Пермь"]),
        "количество": quantity,
        "цена": price,
        "сумма": total,
        "аванс": 0.0 if status == "отклонена" else round(total * rng.choice([0, 0.1, 0.25, 0.45]), 2),
        "брак": int(quantity * rng.uniform(0, 0.045)),
        "температура": rng.randint(*limits) if limits else None,
        "причина_отказа": rng.choice(["опоздание", "нет документов", "пересорт"])
        if status == "отклонена"
        else None,
        "телефон": f"+79{rng.randint(0, 999999999):09d}",
    }


TABLES = {"equipment_rentals": equipment_rentals, "ad_campaigns": ad_campaigns, "поставки": postavki}
