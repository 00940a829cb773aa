"""A blind review of what the model changes on whole public tables.

python -m benchmarks.review ask FOLDER [--set tuning]    writes FOLDER/sheet.md, for the reviewer
python -m benchmarks.review score FOLDER                 reads the reviewer's FOLDER/marks.json
"""

import argparse
import json
import random
import time
from collections import Counter
from pathlib import Path

from benchmarks.review.differences import differences, files_of, tables_of

BRIEF = """# Two suites of data-quality checks for each table

You own these tables. Read each one's dictionary, and look at its data. For each numbered difference,
say which side you would rather commit: "A", "B" or "same". A check costs reading time and false alarms, so
it is better than none only if it is true to the dictionary and tells an owner something that the common
checks do not. A column should be hidden only if it is personal or secret. List each label that misstates
its column, and give the better side overall.

Write marks.json:
{"TABLE": {"differences": {"1": "A", "2": "same"}, "false_labels": [], "overall": "A"}}
"""


def ask(folder, part):
    folder.mkdir(parents=True, exist_ok=True)
    sheet, sides = [BRIEF], {}
    for table in tables_of(part):
        name, (data, dictionary), started = table["name"], files_of(table, folder), time.monotonic()
        header, common, found = differences(data, **table.get("options", {}))
        side = sides[name] = random.SystemRandom().choice("AB")
        sheet += [f"## {name}\n", f"{header} See {data.name} and {dictionary.name}.\n"]
        sheet += [f"Both have: {'; '.join(common)}.\n"]
        for number, (subject, rules, model) in enumerate(found, 1):
            first, second = (model, rules) if side == "A" else (rules, model)
            sheet += [f"{number}. {subject}\n   - A: {first}\n   - B: {second}"]
        sheet += [""] if found else ["There is no difference.\n"]
        print(f"{name}: {len(found)} differences, {time.monotonic() - started:.0f} s", flush=True)
    (folder / "sheet.md").write_text("\n".join(sheet), "utf-8")
    # Beside the folder, which the reviewer may look through.
    folder.with_suffix(".sides.json").write_text(json.dumps(sides))


def score(folder):
    sides, marks = (
        json.loads(p.read_text("utf-8")) for p in (folder.with_suffix(".sides.json"), folder / "marks.json")
    )
    print("| Table | Better | Same | Worse | False labels | Overall |\n|---|---|---|---|---|---|")
    total, overall = Counter(), Counter()
    for name, side in sides.items():
        own, verdicts = marks.get(name, {}), {side: "better", "AB".replace(side, ""): "worse", "same": "same"}
        counts = Counter(verdicts[mark] for mark in own.get("differences", {}).values())
        counts["false"] = len(own.get("false_labels", ()))
        total += counts
        overall[verdict := verdicts[own.get("overall", "same")]] += 1
        print(row(name, counts, verdict))
    print(row("All", total, ", ".join(f"{count} {verdict}" for verdict, count in overall.most_common())))


def row(name, counts, verdict):
    cells = (str(counts[key]) for key in ("better", "same", "worse", "false"))
    return f"| {name} | {' | '.join(cells)} | {verdict} |"


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("step", choices=("ask", "score"))
parser.add_argument("folder", type=Path)
parser.add_argument("--set", default="unseen", choices=("unseen", "tuning"))
asked = parser.parse_args()
ask(asked.folder, asked.set) if asked.step == "ask" else score(asked.folder)
