"""Whether a fault that lasts still alarms four weeks on, in plain Soda 3: with no store, and no new fit.

pip install -r benchmarks/requirements.txt && python -m benchmarks.lasting
"""

from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import sodagen
from benchmarks.data import nycflights13
from sodagen.backtesting.copy import Copy
from sodagen.backtesting.injecting import has_worse
from sodagen.backtesting.judges import in_soda
from sodagen.backtesting.lasting import with_lasting_faults
from sodagen.common.progress import quiet
from sodagen.pipeline import plan_table
from sodagen.running.soda import Soda
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import open_table

KINDS = ("a third of the rows lost", "its amount halved", "one segment value lost")
LATER, STARTS = 27, 14  # days: between the two runs, and after the fit within which a fault begins
FITS = [date(2013, month, 30) for month in (4, 6, 8, 10)]
TABLES = {"flights": ("carrier", "distance"), "weather": ("origin", "pressure")}


def trial(frame, fitted, segment, amount, tries, rng, skipped=()):
    """For each fault: its kind, and whether it alarms on its first day and on the later one."""
    settings = load_settings(no_catalog=True, as_of=fitted + timedelta(STARTS + LATER + 1))
    with quiet(), open_table(frame, settings) as (source, table):
        copy = Copy.take(source, plan_table(source, table), 119)
        (file,) = sodagen.suite(frame, no_llm=True, no_catalog=True, as_of=fitted).files
    days = (fitted + timedelta(n + 1) for n in range(STARTS))
    starts = [
        day
        for day in days
        if str(day) not in skipped and all(len(copy.within(day + timedelta(n))) for n in (0, LATER))
    ]
    with Soda(3, settings, ()) as soda, TemporaryDirectory() as folder:
        judge = in_soda(soda, file, "main", source.dialect, Path(folder))
        for start in rng.sample(starts, min(tries, len(starts))):
            both = start, start + timedelta(LATER)
            intact = [judge(copy.up_to(day), day) for day in both]
            for kind, broken in with_lasting_faults(copy, start, rng, segment, amount):
                if kind in KINDS:
                    found = (judge(broken.up_to(day), day) for day in both)
                    yield kind, *map(has_worse, found, intact)


def print_table(results):
    tried, first, later = Counter(), Counter(), Counter()
    for kind, at_first, still in results:
        tried[kind] += 1
        first[kind] += at_first
        later[kind] += at_first and still
    print(f"| Fault | Tried | Alarm on the first day | And {LATER} days later |\n|---|---|---|---|")
    for kind in tried:
        print(f"| {kind} | {tried[kind]} | {first[kind]} | {later[kind]} |")


if __name__ == "__main__":
    rng = Random(0)
    print_table(
        result
        for name, columns in TABLES.items()
        for fitted in FITS
        for result in trial(nycflights13(name), fitted, *columns, 3, rng)
    )
