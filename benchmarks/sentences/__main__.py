"""Sentences on the configured model: read right, refused, or wrongly accepted.

SODAGEN_MODEL_URL=http://127.0.0.1:8080/v1 python -m benchmarks.sentences [tuning|unseen]
SODAGEN_NO_LLM=true python -m benchmarks.sentences
"""

import csv
import re
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path
from random import Random

import duckdb
import polars as pl

from benchmarks.sentences.tables import tables
from sodagen.checks.metrics import Matching
from sodagen.common.progress import quiet
from sodagen.errors import InputError
from sodagen.llm.sentences.interpreting import interpret
from sodagen.llm.session import Session
from sodagen.pipeline import profile_table
from sodagen.rules.custom.rules import try_rule
from sodagen.sources.duckdb import DuckDBDialect
from sodagen.sources.opening import opened

VERDICTS = ("right", "refused", "wrongly accepted")


def probe(frame, sentence):
    """Each column shuffled by itself, and some cells at or near a limit or another cell."""
    rng, numbers = Random(0), [float(one) for one in re.findall(r"\d+(?:\.\d+)?", sentence)]
    rows = [dict(row) for row in frame.head(1200).to_dicts() * 4]
    for name, dtype in frame.schema.items():
        values = [*frame[name].to_list(), *[None] * (len(frame) // 10)]
        alike = [
            other
            for other, own in frame.schema.items()
            if own == dtype or (own.is_numeric() and dtype.is_numeric())
        ]
        for row in rng.sample(rows, len(rows) // 2):
            row[name], near = rng.choice(values), row[rng.choice(alike)]
            step = rng.choice((0, *numbers)) + rng.choice((-1, 0, 1))
            if dtype == pl.String:
                row[name] = rng.choice((row[name], row[name], "other"))
            elif rng.random() < 0.5 and near is not None:
                moved = near + timedelta(step % 400) if dtype.is_temporal() else rng.choice((near, step))
                row[name] = int(moved) if dtype.is_integer() else moved
    return pl.DataFrame(rows, schema=frame.schema)


def means(statement, reading, case, frame):
    """Whether the same rows break both."""
    kind, _, rest = case["meaning"].partition(" ")
    if kind in ("unique", "format"):
        own = {*statement.columns, *statement.values} if statement else set()
        return (
            bool(statement)
            and not statement.when
            and (statement.must_be, own) == (kind, set(re.findall('[^ ,"]+', rest)))
        )
    if not isinstance(reading.broken, Matching):
        return False
    with duckdb.connect() as connection:
        connection.register("rows", probe(frame, case["sentence"]).to_arrow())
        ours = DuckDBDialect().print(reading.broken.violation())
        query = f"SELECT COUNT(*) FROM rows WHERE (({ours}) IS TRUE) <> (({case['meaning']}) IS FALSE)"
        return not connection.execute(query).fetchone()[0]


def verdict(case, frame, source, profile, session):
    read = [None]

    def readings(text):
        for statement, sure in interpret(text, profile, session):
            read.append(statement)
            yield statement, sure

    try:
        reading = try_rule(case["sentence"], source, profile, readings)
    except InputError as error:
        return "refused", str(error)
    right = case["meaning"] != "-" and means(read[-1], reading, case, frame)
    return "right" if right else "wrongly accepted", reading.en


def main(name="unseen"):
    with Path(__file__).with_name(f"{name}.tsv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    counts = Counter()
    for table, frame in tables().items():
        with quiet(), opened(frame, {"dataset": table, "model_seconds": 600}) as (source, found):
            profile, session = profile_table(source, found), Session(source.settings)
            for case in (case for case in cases if case["table"] == table):
                outcome, detail = verdict(case, frame, source, profile, session)
                language = "Russian" if re.search("[а-я]", case["sentence"]) else "English"
                group = "Not expressible" if case["meaning"] == "-" else language
                counts.update([(group, outcome), ("All", outcome)])
                if name != "unseen" and outcome != ("refused" if case["meaning"] == "-" else "right"):
                    print(f"{outcome}: {case['sentence']} -> {detail}", file=sys.stderr)
    print(f"| Sentences | {' | '.join(VERDICTS)} |\n|---|---|---|---|")
    for group in ("English", "Russian", "Not expressible", "All"):
        print(f"| {group} | {' | '.join(str(counts[group, outcome]) for outcome in VERDICTS)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
