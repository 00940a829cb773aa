"""Seconds for each feature through each interface, on a small table, a large one and ten times that.

python -m benchmarks.interfaces [ROWS...]
"""

import os
import sys
from contextlib import chdir
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import sodagen
from benchmarks.speed import TICKETS, measure, written
from sodagen.common.progress import captured

SIZES = (30_000, 3_000_000, 30_000_000)
FIRST, GOOD, BROKEN, FILE = "2025-05-29", "2025-06-27", "2025-06-29", "tickets.yml"
FIT = {"as_of": "2025-06-28", "grain": "day"}


def command_line(table):
    def command(*words):
        return lambda: measure(sys.executable, "-m", "sodagen", *words, exits=(0, 1))

    suite = command("suite", table, "-o", FILE, "--as-of", FIT["as_of"], "--grain", FIT["grain"])
    return {
        "Generate": suite,
        "Regenerate": suite,
        "Run a day": command("run", FILE, "--date", GOOD),
        "Backfill 30 days": command("run", FILE, "--from", FIRST, "--to", GOOD),
        "Run a broken day, and explain": command("run", FILE, "--date", BROKEN),
        "Compare": command("compare", table, "--date", BROKEN),
        "Status": command("status"),
        "Report on the table": command("report", FILE),
        "Report on the store": command("report"),
        "Accept": command("accept", FILE, "--date", BROKEN),
    }


def python(table):
    def suite():
        sodagen.suite(table, FILE, **FIT).save()

    return {
        "Generate": suite,
        "Regenerate": suite,
        "Run a day": lambda: sodagen.run(FILE, GOOD),
        "Backfill 30 days": lambda: sodagen.run(FILE, start=FIRST, end=GOOD),
        "Run a broken day, and explain": lambda: sodagen.run(FILE, BROKEN),
        "Compare": lambda: sodagen.compare(table, BROKEN),
        "Status": sodagen.status,
        "Report on the table": lambda: sodagen.report(FILE),
        "Report on the store": sodagen.overview,
        "Accept": lambda: sodagen.accept(FILE, BROKEN),
    }


def form(table):
    shown = sodagen.ui([table], **FIT)
    shown.table.value, shown.path.value = table, FILE

    def generate():
        shown.generate.click()
        shown.save.click()
        assert "Saved" in shown.status.value

    def tried(day):
        shown.day.value = date.fromisoformat(day)
        shown.try_day.click()
        assert shown.results.value

    return {
        "Generate": generate,
        "Regenerate": generate,
        "Run a day": lambda: tried(GOOD),
        "Run a broken day, and explain": lambda: tried(BROKEN),
    }


def timed(interface, table):
    """Each interface has a folder of its own, and so its own file and store."""
    seconds = {}
    with TemporaryDirectory() as folder, chdir(folder), captured():
        for feature, work in interface(str(table)).items():
            start = perf_counter()
            work()
            seconds[feature] = perf_counter() - start
    return seconds


def main(sizes):
    os.environ |= {"SODAGEN_NO_LLM": "1", "SODAGEN_NO_CATALOG": "1"}
    columns = {}
    with TemporaryDirectory() as folder:
        # Soda is fetched and the libraries are loaded once, before any time is taken.
        timed(python, written(Path(folder), TICKETS.format(rows=min(SIZES))))
        for rows in sizes:
            table = written(Path(folder), TICKETS.format(rows=rows))
            columns[rows] = [timed(interface, table) for interface in (command_line, python, form)]
    print("| Command line / Python / form |", " | ".join(f"{rows:,} rows" for rows in sizes), "|")
    print("|---" * (len(sizes) + 1) + "|")
    for feature in command_line(""):
        cells = (
            " / ".join(f"{own[feature]:.1f}" for own in column if feature in own)
            for column in columns.values()
        )
        print(f"| {feature} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or SIZES)
