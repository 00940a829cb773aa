"""Seeded tables, and ways to look at the checks made from them."""

import random
from datetime import date, timedelta

import polars as pl

import sodagen

LAST = date(2025, 6, 29)  # a Sunday
NEXT = LAST + timedelta(1)
CREATED = pl.col("created_at").dt.date()


def ago(days):
    return LAST - timedelta(days)


def daily(days=100, rows=60, seed=0, **columns):
    """`rows` is a number or a function of the day; each column is a function of (rng, day)."""
    rng, records = random.Random(seed), []
    for day in map(ago, reversed(range(days))):
        for _ in range(round((rows(day) if callable(rows) else rows) * rng.gauss(1, 0.03))):
            records.append({"day": day, **{name: make(rng, day) for name, make in columns.items()}})
    return pl.DataFrame(records, infer_schema_length=None)


def one_of(*values, weights=None):
    return lambda rng, day: rng.choices(values, weights)[0]


def around(mean, deviation):
    return lambda rng, day: round(rng.gauss(mean, deviation), 2)


def counter():
    numbers = iter(range(10_000, 10**9))
    return lambda rng, day: next(numbers)


def changed(frame, column, value, when):
    return frame.with_columns(pl.when(when).then(value).otherwise(pl.col(column)).alias(column))


def build(frame, **options):
    return sodagen.suite(frame, no_llm=True, **options).suite


def find(suite, topic, column=None):
    found = [c for c in suite.checks if c.topic == topic and (column is None or column in c.columns[:1])]
    return found[0] if found else None
