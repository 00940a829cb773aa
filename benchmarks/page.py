"""The page of a store with 200 tables and 90 days: its size, and how soon Chromium shows it.

python -m benchmarks.page [FILE.html]
"""

import random
import sys
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import sodagen
from sodagen.recording.store import tables
from sodagen.recording.store.database import store_to_record_in
from sodagen.recording.store.outbox import now
from sodagen.recording.store.recording import record_checks
from sodagen.running.results import Report, Result
from sodagen.settings.loading import load_settings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import chromium

TABLES, DAYS, RULES, MONITORS, ALARMS = 200, 90, 25, 15, 0.03


def results(rng, level):
    yield from (
        Result(f"column_{n} is always filled in", "pass", None, 0, None, "= 0", unit="rows")
        for n in range(RULES)
    )
    odd = rng.randrange(MONITORS) if rng.random() < ALARMS else None
    for n in range(MONITORS):
        outcome = rng.choice(["warn", "warn", "fail"]) if n == odd else "pass"
        value = level * rng.gauss({"pass": 1, "warn": 1.7, "fail": 3}[outcome], 0.08)
        limits = f"between {level // 2} and {level * 3 // 2}", f"between {level // 4} and {level * 2}"
        why = f"Where store = 'S{rng.randrange(99)}', a typical value is {value:.1f}." if n == odd else None
        yield Result(
            f"Average amount_{n} is as usual", outcome, f"amount_{n}", value, *limits, explanation=why
        )


def fill(store):
    """Only periods with alarms go the whole way of a run, which would take minutes for all."""
    rng, runs, rows = random.Random(0), [], []
    for table in range(TABLES):
        level = rng.choice([40, 900, 52_000])
        for age in range(DAYS, 0, -1):
            day, name = date.today() - timedelta(age), f"sales.table_{table}"
            report = Report(f"checks/{name}.yml", "file", name, day, tuple(results(rng, level)), 1000)
            if report.outcome != "pass" or age == 1:
                record_checks(store, report, {})
                continue
            same = {"kind": "check", "source": "file", "version": 1, "is_latest": True, "outcome": "pass"}
            runs.append(
                same
                | {
                    "id": -len(runs) - 1,
                    "table_name": name,
                    "file": report.file,
                    "period": day,
                    "recorded_at": now(),
                }
            )
            kept = ("outcome", "value", "warn_limit", "fail_limit", "unit")
            rows += [
                {"run_id": -len(runs), "position": n, "check_id": one.id, "check_name": one.name}
                | {key: getattr(one, key) for key in kept}
                for n, one in enumerate(report.results)
            ]
    with store.writing() as connection:
        connection.execute(tables.runs.insert(), runs)
        connection.execute(tables.results.insert(), rows)


def main(path):
    fill(store_to_record_in(load_settings()))
    start = perf_counter()
    path.write_text(sodagen.overview(), encoding="utf-8")
    print(f"Written in {perf_counter() - start:.1f} s: {path.stat().st_size / 1e6:.1f} MB.")
    with chromium() as browser:
        page, start = browser.new_page(), perf_counter()
        page.goto(path.as_uri())
        page.screenshot()
        print(f"Drawn in {perf_counter() - start:.2f} s.")
        start = perf_counter()
        page.locator("#tables .row[data-name] a").first.click()
        page.locator("#view svg").first.wait_for()
        print(f"A table's view in {perf_counter() - start:.2f} s.")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        kept = Path(sys.argv[1] if sys.argv[1:] else f"{folder}/page.html").resolve()
        with chdir(folder):
            main(kept)
