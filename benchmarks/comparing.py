"""`compare` against `suite` on a mart of 1,500 columns, five of them broken on the last day.

python -m benchmarks.comparing
"""

import time
from datetime import date, timedelta

import numpy as np
import polars as pl

import sodagen

# What happens to each on the last day.
BROKEN_COLUMNS = {
    "m100": lambda column: column * 100,
    "m301": lambda column: pl.when(pl.int_range(pl.len()) % 3 > 0).then(column),
    "m502": lambda column: column * 0,
    "m703": lambda column: column.replace("a", "z"),
    "m905": lambda column: column + 15,
}


def mart(columns, rows_a_day, days):
    rng, rows = np.random.default_rng(0), rows_a_day * days
    kinds = (
        lambda: rng.normal(100, 10, rows).round(2),
        lambda: rng.lognormal(3, 1, rows).round(2),
        lambda: rng.poisson(3, rows),
        lambda: rng.choice(["a", "b", "c", "d"], rows, p=[0.5, 0.3, 0.15, 0.05]),
        lambda: pl.Series(np.where(rng.random(rows) < 0.2, np.nan, rng.random(rows))).fill_nan(None),
    )
    day = [date(2025, 1, 1) + timedelta(row // rows_a_day) for row in range(rows)]
    frame = pl.DataFrame({"day": day, **{f"m{n}": kinds[n % 5]() for n in range(columns - 1)}})
    last = pl.col("day") == day[-1]
    return frame.with_columns(
        pl.when(last).then(fault(pl.col(name))).otherwise(pl.col(name)).alias(name)
        for name, fault in BROKEN_COLUMNS.items()
    )


def main():
    frame, started = mart(1500, rows_a_day=1000, days=100), time.perf_counter()
    flagged = sodagen.compare(frame, no_store=True).flagged
    compared = time.perf_counter()
    sodagen.suite(frame, no_llm=True)
    comparing, generating = compared - started, time.perf_counter() - compared
    print(f"compare {comparing:.0f} s, suite {generating:.0f} s, ratio {comparing / generating:.2f}")
    print(
        f"{len(flagged)} flagged; "
        f"the broken ones are at {[flagged.index(name) + 1 for name in BROKEN_COLUMNS]}"
    )


if __name__ == "__main__":
    main()
