"""Questions for the model, each about an invented column. The answers are model-labelled."""

from itertools import count


def between(low, high):
    return lambda rng: rng.randint(low, high)


def decimal(low, high, places=1):
    return lambda rng: round(rng.uniform(low, high), places)


def skewed(mean, start=0):
    return lambda rng: start + int(rng.expovariate(1 / mean))


def among(*values):
    """The earlier a value, the more often it is drawn."""
    return lambda rng: rng.choices(values, range(len(values), 0, -1))[0]


def sometimes(share, value, otherwise):
    return lambda rng: value if rng.random() < share else otherwise(rng)


def with_rare(common, *rare):
    return lambda rng: rng.choice(rare) if rng.random() < 0.002 * len(rare) else rng.choice(common)


def running(pattern):
    numbers = count(48_211, 7)
    return lambda rng: pattern.format(next(numbers))


def digits(pattern):
    return lambda rng: "".join(str(rng.randrange(10)) if mark == "#" else mark for mark in pattern)


def words(count):
    stock = [
        "quick",
        "late",
        "parcel",
        "green",
        "door",
        "small",
        "fine",
        "broken",
        "lamp",
        "river",
        "stone",
        "cloud",
        "north",
        "chair",
        "price",
        "soft",
    ]
    return lambda rng: " ".join(rng.choices(stock, k=count))


# Table, column, values, and the answer.
KIND = [
    ("trips", "passengers", skewed(2, 1), "measure"),
    ("trips", "vendor", among(1, 2, 4), "category"),
    ("trips", "pickup_zone", between(1, 263), "identifier"),
    ("calls", "rings", skewed(4, 1), "measure"),
    ("calls", "extension", between(2000, 2400), "identifier"),
    ("requests", "http", among(200, 304, 404, 500), "category"),
    ("requests", "bytes", skewed(4000), "measure"),
    ("requests", "port", among(443, 80, 8080), "category"),
    ("matches", "goals", skewed(2), "measure"),
    ("matches", "stadium", between(1, 40), "identifier"),
    ("matches", "attendance", between(8000, 60_000), "measure"),
    ("lessons", "classroom", between(101, 340), "identifier"),
    ("lessons", "pupils", between(12, 32), "measure"),
    ("payments", "mcc", among(5411, 5812, 5541, 4111, 5912), "category"),
    ("payments", "merchant", between(1, 900), "identifier"),
    ("payments", "instalments", skewed(3, 1), "measure"),
    ("harvests", "tonnes", between(3, 480), "measure"),
    ("harvests", "field", between(1, 75), "identifier"),
]
DUPLICATES = [
    ("parcels", "tracking", running("RR{}CN"), False),
    ("devices", "serial", running("SN-{}"), False),
    ("tickets", "subject", words(6), True),
    ("posts", "slug", running("post-{}"), False),
    ("posts", "body", words(12), True),
    ("orders", "gift_message", words(7), True),
    ("invoices", "invoice", running("INV/{}"), False),
    ("logins", "session", running("s{}x"), False),
    ("page_views", "referrer", running("https://example.org/{}"), True),
    ("calls", "caller_phone", digits("+44 20 #### ####"), True),
    ("books", "isbn", digits("978-#-###-#####-#"), False),
    ("deliveries", "street_address", running("{} Mill Lane"), True),
    ("vouchers", "voucher", running("GIFT{}"), False),
    ("repairs", "licence_plate", digits("AB## C###"), True),
    ("transfers", "recipient_iban", digits("DE## #### #### #### ##"), True),
    ("scans", "file_path", running("/scans/{}.pdf"), False),
]
MISSING = [
    (table, column, sometimes(share, None, among("a", "b", "c")), answer)
    for table, column, share, answer in [
        ("orders", "customer", 0.002, "required"),
        ("orders", "delivery_note", 0.015, "optional"),
        ("payments", "amount", 0.012, "required"),
        ("payments", "memo", 0.003, "optional"),
        ("flights", "origin", 0.001, "required"),
        ("flights", "gate_comment", 0.018, "optional"),
        ("employees", "department", 0.009, "required"),
        ("employees", "middle_name", 0.016, "optional"),
        ("products", "category", 0.004, "required"),
        ("products", "subtitle", 0.011, "optional"),
        ("readings", "sensor", 0.002, "required"),
        ("addresses", "line_2", 0.019, "optional"),
        ("addresses", "country", 0.007, "required"),
        ("signups", "referral_source", 0.002, "optional"),
        ("tickets", "status", 0.001, "required"),
        ("tickets", "tags", 0.014, "optional"),
    ]
]
# The answer is what is measured, and whether an extreme is a sentinel.
LIMITS = [
    ("phones", "battery", between(1, 100), ("percentage", False)),
    ("servers", "cpu_usage", decimal(2, 99), ("percentage", False)),
    ("courses", "completion_pct", between(0, 100), ("percentage", False)),
    ("leads", "win_chance", decimal(0.02, 0.97, 2), ("probability", False)),
    ("spam", "confidence", decimal(0.5, 1, 3), ("probability", False)),
    ("ships", "lat", decimal(-60, 80, 4), ("latitude", False)),
    ("ships", "lng", decimal(-170, 175, 4), ("longitude", False)),
    ("ships", "heading", between(0, 359), ("compass_degrees", False)),
    ("patients", "years_old", between(0, 98), ("age_in_years", False)),
    ("alarms", "hr", between(0, 23), ("hour_of_day", False)),
    ("parcels", "kilos", decimal(1, 95), ("other", False)),
    ("cars", "speed", between(20, 170), ("other", False)),
    ("flats", "rooms", between(1, 7), ("other", False)),
    ("invoices", "days_overdue", skewed(12), ("other", False)),
    ("balloons", "altitude", sometimes(0.02, -9999, between(0, 3000)), ("other", True)),
    ("patients", "pulse", sometimes(0.02, 888, between(50, 130)), ("other", True)),
    ("people", "age", sometimes(0.02, 999, between(18, 90)), ("age_in_years", True)),
    ("stock", "lead_days", sometimes(0.02, 32767, between(1, 60)), ("other", True)),
]
# The answer is whether the list is closed, and its junk.
VALUES = [
    ("orders", "state", with_rare(["paid", "sent"], "returned"), ("closed", [])),
    ("orders", "channel", with_rare(["web", "app"], "xxx"), ("closed", ["xxx"])),
    ("donors", "blood_group", with_rare(["O", "A", "B"], "AB"), ("closed", [])),
    ("tickets", "priority", with_rare(["normal", "urgent"], "urgnet"), ("closed", ["urgnet"])),
    ("tickets", "severity", with_rare(["minor", "major"], "blocker", "TEST"), ("closed", ["TEST"])),
    ("cards", "suit", with_rare(["hearts", "spades"], "clubs"), ("closed", [])),
    ("members", "marital", with_rare(["single", "married"], "widowed", "qwerty"), ("closed", ["qwerty"])),
    ("alerts", "level", with_rare(["INFO", "WARN"], "FATAL"), ("closed", [])),
    ("orders", "ship_country", with_rare(["France", "Spain"], "Peru", "Nepal"), ("open", [])),
    ("visits", "browser", with_rare(["Chrome", "Safari"], "Vivaldi", "Brave"), ("open", [])),
    ("pets", "breed", with_rare(["Labrador", "Poodle"], "Saluki", "Borzoi"), ("open", [])),
    ("trips", "city", with_rare(["Berlin", "Madrid"], "Tartu", "Berlim"), ("open", ["Berlim"])),
    ("phones", "brand", with_rare(["Apple", "Samsung"], "Fairphone", "dummy"), ("open", ["dummy"])),
    ("books", "language", with_rare(["English", "German"], "Basque", "Welsh"), ("open", [])),
    ("clicks", "campaign", with_rare(["spring_sale", "newsletter"], "podcast_ad"), ("open", [])),
    ("staff", "job_title", with_rare(["Engineer", "Analyst"], "Archivist", "tbd"), ("open", ["tbd"])),
]
FORMAT = [
    ("leads", "whatsapp", digits("4915########"), "phone"),
    ("shops", "hotline", digits("0800######"), "phone"),
    ("alerts", "sms_to", digits("1415#######"), "phone"),
    ("drivers", "contact_no", digits("07### ######"), "phone"),
    ("products", "ean", digits("400##########"), "other"),
    ("parcels", "consignment", digits("##########"), "other"),
    ("firms", "vat_no", digits("###-###-###"), "other"),
    ("meters", "serial", digits("####-####"), "other"),
    ("wallets", "masked_pan", digits("4### #### #### ####"), "card"),
    ("refunds", "credit_card", digits("5###############"), "card"),
    ("apps", "version", digits("1.#.#.#"), "other"),
    ("firewall", "src_addr", sometimes(0.2, "local", digits("10.1#.#.#")), "ip"),
    ("signups", "reply_to", sometimes(0.2, "later", digits("u#####@example.org")), "email"),
    ("firms", "website", sometimes(0.25, "no site", digits("https://f####.example")), "url"),
]
# The description, and a word that the label must keep.
NAME = [
    ("The amount of money that was refunded to the buyer after a return.", "refund"),
    ("This column contains the identifier of the warehouse that shipped the order.", "warehouse"),
    ("Number of nights that the guest booked to stay at the hotel.", "night"),
    ("Timestamp of the moment when the driver accepted the ride in the app.", "accept"),
    ("Discount, in percent, that was applied to the line at the till.", "discount"),
    ("Flag that shows whether the subscription will renew by itself next month.", "renew"),
    ("Shipping cost. Charged once for each order, whatever its weight.", "shipping"),
    ("Holds the temperature of the cooling water as read at the outlet valve.", "temperature"),
    ("Сумма комиссии, которую банк удержал при проведении перевода.", "комисси"),
    ("В этом поле указан тариф, который был подключён абоненту на дату звонка.", "тариф"),
    ("Количество товара, оставшееся на складе на конец дня.", "количество"),
    ("Признак того, что заявка была одобрена кредитным комитетом.", "одобр"),
    ("Время, за которое курьер доставил заказ от ресторана до двери.", "время"),
    ("Код региона, в котором находится отделение, открывшее счёт.", "регион"),
]
