"""Sentences on the configured model: read right, refused, or wrongly accepted.

SODAGEN_MODEL_URL=http://127.0.0.1:8080/v1 python -m benchmarks.sentences [tuning|unseen]
"""

import csv
import re
import sys
from collections import Counter
from pathlib import Path

from benchmarks.sentences.tables import tables
from sodagen.common.progress import quiet
from sodagen.errors import InputError
from sodagen.llm.sentences.interpreting import interpret
from sodagen.llm.session import Session
from sodagen.pipeline import profile_table
from sodagen.rules.custom.rules import try_rule
from sodagen.sources.opening import opened

MIRRORED = {"less_than": "greater_than", "at_most": "at_least"}
LISTS = {"equal_to": "one_of", "different_from": "none_of"}
VERDICTS = ("right", "refused", "wrongly accepted")


def canonical(meaning):
    """`column test a|b`, or `column test @other`, perhaps followed by `when` and another such claim."""
    claims = []
    for claim in meaning.split(" when "):
        column, test, operands = [*claim.split(" ", 2), ""][:3]
        if operands.startswith("@") and (
            test in MIRRORED or (test not in MIRRORED.values() and operands[1:] < column)
        ):
            column, test, operands = operands[1:], MIRRORED.get(test, test), f"@{column}"
        claims.append((column, LISTS.get(test, test), sorted(operands.split("|"))))
    return claims


def spelt(claim):
    operands = f"@{claim.other_column}" if claim.other_column else "|".join(claim.values)
    condition = f" when {spelt(claim.when)}" if getattr(claim, "when", None) else ""
    return f"{claim.column} {claim.must_be} {operands}".strip() + condition


def verdict(case, source, profile, session):
    read = []
    try:
        try_rule(
            case["sentence"],
            source,
            profile,
            lambda text: read.append(interpret(text, profile, session)) or read[0],
        )
    except InputError as error:
        return "refused", str(error)
    if not read:
        return "right", "it is valid SQL as it stands"
    right = case["meaning"] != "-" and canonical(spelt(read[0][0])) == canonical(case["meaning"])
    return "right" if right else "wrongly accepted", spelt(read[0][0])


def main(name="unseen"):
    with Path(__file__).with_name(f"{name}.tsv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    counts = Counter()
    for table, frame in tables().items():
        with quiet(), opened(frame, {"dataset": table, "require_llm": True}) as (source, found):
            profile, session = profile_table(source, found), Session(source.settings)
            for case in (case for case in cases if case["table"] == table):
                outcome, detail = verdict(case, source, profile, session)
                language = "Russian" if re.search("[а-я]", case["sentence"]) else "English"
                group = "Not expressible" if case["meaning"] == "-" else language
                counts.update([(group, outcome), ("All", outcome)])
                if outcome != ("refused" if case["meaning"] == "-" else "right"):
                    print(f"{outcome}: {case['sentence']} -> {detail}", file=sys.stderr)
    print(f"| Sentences | {' | '.join(VERDICTS)} |\n|---|---|---|---|")
    for group in ("English", "Russian", "Not expressible", "All"):
        print(f"| {group} | {' | '.join(str(counts[group, outcome]) for outcome in VERDICTS)} |")


main(*sys.argv[1:])
