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
from benchmarks.speed import measure, written
from sodagen.common.progress import captured

SIZES = (30_000, 3_000_000, 30_000_000)
FIRST, GOOD, BROKEN, FILE = "2025-05-29", "2025-06-27", "2025-06-29", "tickets.yml"
# 180 days. On the last, one team's minutes are in seconds.
TICKETS = """
SELECT TIMESTAMP '2025-01-01' + to_seconds(CAST(i * 180 * 86400 // {rows} AS BIGINT)) AS opened_at,
       CAST(CAST(md5(CAST(i AS TEXT)) AS UUID) AS TEXT) AS ticket,
       'user' || hash(i, 1) % 900000 || '@example.org' AS requester,
       ['billing', 'delivery', 'account', 'returns', 'other'][CAST(1 + hash(i, 2) % 5 AS BIGINT)] AS team,
       ['low', 'normal', 'normal', 'high'][CAST(1 + hash(i, 3) % 4 AS BIGINT)] AS priority,
       'About order ' || hash(i, 4) % 99999 || repeat(' please', CAST(hash(i, 5) % 9 AS INTEGER)) AS subject,
       round(exp(hash(i, 6) % 4000 / 1000), 1)
           * CASE WHEN opened_at >= DATE '2025-06-29' AND team = 'billing' THEN 60 ELSE 1 END AS minutes,
       opened_at + to_seconds(CAST(hash(i, 7) % 7200 AS BIGINT)) AS answered_at,
       CASE WHEN hash(i, 8) % 3 = 0 THEN CAST(1 + hash(i, 9) % 5 AS INTEGER) END AS rating,
       CAST(hash(i, 10) % 12 AS INTEGER) AS replies, hash(i, 11) % 20 = 0 AS reopened,
       'A' || lpad(CAST(hash(i, 12) % 80 AS TEXT), 3, '0') AS agent
FROM range({rows}) rows (i)"""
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
