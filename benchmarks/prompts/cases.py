"""For each kind of question: rows that leave it open, and whether a suite for them has the right answer."""

from datetime import date, timedelta
from random import Random

import polars as pl

from sodagen.checks.check import Band

DAYS, ROWS_A_DAY = 42, 40
ROWS = range(DAYS * ROWS_A_DAY)
DATED_BY = "period_start"
WORDS = ("first", "second", "third", "fourth", "fifth", "sixth")
RELATIONS = {
    "at_most": "at_most",
    "not_before": "not_before",
    "determined": "determined",
    "sum": "formula",
    "key": "unique",
}


def day_of(row):
    return date(2025, 1, 1) + timedelta(row // ROWS_A_DAY)


def drawn(data, rng):
    kind, _, rest = data.partition(" ")
    if kind == "numbers":
        low, high = map(float, rest.split())
        whole = "." not in rest
        return [rng.randint(int(low), int(high)) if whole else round(rng.uniform(low, high), 3) for _ in ROWS]
    if kind == "codes":
        return [f"K{rng.randrange(100, 400)}" for _ in ROWS]
    return [rng.choice(rest.split("|") if rest else WORDS) for _ in ROWS]


def related(data, rng):
    """Columns that have this relation."""
    kind, _, is_broken = data.partition(" ")

    def row(n):
        off, b, c = bool(is_broken) and rng.random() < 0.01, rng.randrange(20, 400), rng.randrange(1, 90)
        if kind == "at_most":
            return b + c if off else round(b * rng.uniform(0.4, 1)), b
        if kind == "not_before":
            start = day_of(n) + timedelta(rng.randrange(-9, 9))
            return start + timedelta(-3 if off else rng.randrange(1, 9)), start
        if kind == "determined":
            return WORDS[(b % 12 + off) % 4], f"K{b % 12}"
        if kind == "key":
            first, second = divmod(keys[n // ROWS_A_DAY][n % ROWS_A_DAY], 10)
            return f"K{first}", f"M{second}"
        return b + c + 7 * off, b, c

    keys = [rng.sample(range(80), ROWS_A_DAY) for _ in range(DAYS)]
    return list(zip(*map(row, ROWS), strict=True))


def frame_for(case):
    rng, names, kind, data = Random(case["columns"]), case["columns"].split(","), case["kind"], case["data"]
    if kind == "pattern":
        values = related(data, rng)
    elif kind == "segment":
        values = [[f"K{rng.randrange(6)}" for _ in ROWS] for _ in names]
    elif kind == "amount":
        values = [drawn("numbers 1.0 500.0", rng) for _ in names]
    elif data == "dates":
        gaps = [range(10, 20), *[range(9)] * len(names)]
        values = [[day_of(n) + timedelta(rng.choice(own)) for n in ROWS] for own in gaps[: len(names)]]
    else:
        values = [drawn(data, rng) for _ in names]
        # Any other column that a description compares with is lower.
        values[1:] = [
            [one - abs(one) // 4 - 1 for one in values[0]] for _ in names[1:] if "numbers" in data
        ] or values[1:]
    return pl.DataFrame(
        {DATED_BY: list(map(day_of, ROWS)), **dict(zip(names, map(list, values), strict=True))}
    )


def is_right(case, suite):
    names, answer = case["columns"].split(","), case["answer"]
    (column,), own = (
        suite.sample.named(names[:1]),
        [check for check in suite.checks if names[0] in check.columns],
    )
    advised = suite.sample.advised or suite.sample
    match case["kind"]:
        case "personal":
            return column.personal == (answer == "yes")
        case "pattern":
            topic = RELATIONS[case["data"].split()[0]]
            return any(c.topic == topic and set(c.columns) == set(names) for c in own) == (answer == "nature")
        case "limits":
            found = [Band(check.metric.low, check.metric.high) for check in own if check.topic == "limits"]
            # They are not written beside a fitted range that is tighter.
            found += filter(None, [advised.named(names[:1])[0].meaning.limits])
            return not found if answer == "none" else any(_is_near(band, answer) for band in found)
        case "segment":
            return advised.breakdown.segments[0].names[0] in answer.split("|")
        case "amount":
            return any(amount.name in answer.split("|") for amount in advised.breakdown.amounts[:1])
        case "documented":
            return _states(answer, own)
    label = next(check.name for check in own if check.topic == "filled").lower().replace(names[0].lower(), "")
    if answer == "-":
        return "(" not in label
    return all(any(word in label for word in words.split("|")) for words in answer.lower().split())


def _is_near(band, answer):
    """Weeks may start at 0 or 1, and hours end at 23 or 24. For a range of one, that is no excuse."""
    low, high = map(float, answer.split())
    room = 1 if high - low > 2 else 0
    return None not in (band.low, band.high) and abs(band.low - low) <= room and abs(band.high - high) <= room


def _states(answer, checks):
    """Any check that demands just this counts, however it was found."""
    test, _, rest = answer.partition(" ")
    if answer == "none":
        return not any(check.topic.startswith("documented") for check in checks)
    if rest.startswith("@"):
        return any(
            c.topic in (f"documented_{test}", "not_before", "at_most") and rest[1:] in c.columns
            for c in checks
        )
    if test == "one_of":
        return any(set(getattr(check.metric, "allowed", ())) == set(rest.split("|")) for check in checks)
    sides = {"between": ("low", "high"), "at_least": ("low",), "at_most": ("high",)}.get(test, ())
    ends = ([getattr(check.metric, side, None) for side in sides] for check in checks)
    return list(map(float, rest.split())) in ends or any(
        check.topic == f"documented_{test}" for check in checks
    )
