"""How many personal columns leak, and how many harmless ones are hidden.

python -m benchmarks.privacy [tuning | unseen | FILE.json] [--model]

A set is a list of tables: {"table", "language", "columns": [{"name", "personal", "type", "values", "per"}]}.
A type is text, integer, number or date. Each row draws a column's value at random or, if "per" names another
column, takes the value at the same position as that column's.
"""

import argparse
import sys

from benchmarks.privacy.scoring import read_set, scores_of


def report(name, scores):
    cells = []
    for personal in (True, False):
        own = [score for score in scores if score.personal == personal]
        cells += [len(own), sum(score.is_wrong for score in own)]
    print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", nargs="?", default="tuning")
    parser.add_argument("--model", action="store_true", help="ask the configured model too")
    asked = parser.parse_args()
    by_language = {}
    for table in read_set(asked.set):
        for score in scores_of(table, asked.model):
            by_language.setdefault(table["language"], []).append(score)
            if score.is_wrong:
                verdict = "leaked" if score.personal else "hidden"
                print(f"{verdict}: {score.table}.{score.column}", *score.shown[:3], file=sys.stderr)
    print("| Language | Personal | Leaked | Harmless | Hidden |\n|---|---|---|---|---|")
    for language, scores in by_language.items():
        report(language, scores)
    report("all", [score for scores in by_language.values() for score in scores])


main()
