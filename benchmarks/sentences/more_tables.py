"""Three more invented tables, for the sentences that the reader was tuned on."""

import uuid
from datetime import timedelta


def rental(rng, n, day):
    state = rng.choices(["returned", "on_road", "no_show"], [7, 2, 1])[0]
    car_class = rng.choice(["economy", "compact", "suv", "van"])
    pickup, days = day + timedelta(rng.randint(0, 45)), rng.randint(1, 21)
    rate = rng.randint(140, 300) / 2 if car_class in ("suv", "van") else rng.randint(50, 130) / 2
    insurance = 0 if state == "no_show" else rng.choice([0, 25, 60])
    out = rng.randint(500, 90000)
    return {
        "rental_id": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        "booked_on": day,
        "pickup_date": pickup,
        "returned_on": pickup + timedelta(days) if state == "returned" else None,
        "state": state,
        "car_class": car_class,
        "driver_age": rng.randint(25 if car_class == "van" else 21, 75),
        "contact_phone": f"+1 202 555 01{n % 100:02}",
        "rental_days": days,
        "daily_rate": rate,
        "insurance_fee": insurance,
        "total_charge": days * rate + insurance,
        "odometer_out": None if state == "no_show" else out,
        "odometer_in": out + rng.randint(10, 250) * days if state == "returned" else None,
    }


def claim(rng, n, day):
    decision = rng.choices(["approved", "rejected", "pending"], [6, 2, 2])[0]
    line = rng.choice(["home", "motor", "travel", "pet"])
    reported = day + timedelta(rng.randint(0, 14))
    decided = reported + timedelta(rng.randint(1, 10 if line == "travel" else 40))
    claimed = round(rng.uniform(300, 3000 if line in ("travel", "pet") else 20000), 2)
    deductible = rng.choice([0, 100, 250])
    assessed = (line == "motor" and claimed > 5000) or rng.random() < 0.2
    reason = rng.choice(["not covered", "policy lapsed", "no evidence"])
    return {
        "claim_ref": f"CL-{30000 + n}",
        "incident_date": day,
        "reported_date": reported,
        "decision_date": None if decision == "pending" else decided,
        "product_line": line,
        "decision": decision,
        "claimed_amount": claimed,
        "deductible": deductible,
        "payout": {"approved": round(claimed - deductible, 2), "rejected": 0.0, "pending": None}[decision],
        "reject_reason": reason if decision == "rejected" else None,
        "fraud_score": round(rng.uniform(0, 0.8 if decision == "approved" else 1), 3),
        "claimant_email": f"holder{rng.randint(1, 900)}@example.com",
        "assessor_report_url": f"https://docs.example.com/reports/{n}.pdf" if assessed else None,
    }


def payslip(rng, n, day):
    contract = rng.choices(["штатный", "совместитель", "подряд"], [6, 2, 2])[0]
    department = rng.choice(["склад", "продажи", "бухгалтерия", "производство"])
    status = rng.choices(["выплачено", "ожидает", "задержано"], [7, 2, 1])[0]
    hours = rng.randint(10, 80) if contract == "совместитель" else rng.randint(60, 184)
    rate = rng.randint(450 if (contract, department) == ("штатный", "производство") else 300, 1200)
    bonus = 0 if contract == "подряд" else rng.choice([0, 2000, 5000, 15000])
    gross = hours * rate + bonus
    tax = round(gross * 0.13, 2)
    return {
        "номер_листка": 40000 + n,
        "дата_начисления": day,
        "дата_выплаты": day + timedelta(rng.randint(0, 5)) if status == "выплачено" else None,
        "табельный_номер": 100 + n % 600,
        "подразделение": department,
        "тип_договора": contract,
        "статус": status,
        "часы": hours,
        "ставка_в_час": rate,
        "премия": bonus,
        "начислено": gross,
        "ндфл": tax,
        "к_выплате": round(gross - tax, 2),
        "рабочая_почта": None if contract == "подряд" else f"emp{100 + n % 600}@example.org",
    }


MAKERS = {"car_rentals": rental, "insurance_claims": claim, "расчётные_листки": payslip}
