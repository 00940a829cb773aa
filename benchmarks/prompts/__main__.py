"""How often the finished suite has the right answer, with the configured model and with rules alone.

SODAGEN_MODEL_URL=http://127.0.0.1:8080/v1 python -m benchmarks.prompts [tuning|unseen] [kind ...]
"""

import csv
import sys
from itertools import groupby
from pathlib import Path

from benchmarks.prompts.cases import DATED_BY, frame_for, is_right
from sodagen import pipeline
from sodagen.catalogs.entry import ColumnEntry, Entry
from sodagen.common.progress import quiet
from sodagen.llm.session import Session
from sodagen.profiling.planning.planner import make_plan
from sodagen.sources.opening import opened

PROMPTS = {"name": "expand"}


class OneKind(Session):
    """Rules answer all other kinds, so that each case costs one question."""

    prompt = ""

    def ask_each(self, question, asks, reply):
        return super().ask_each(question, asks, reply) if question == self.prompt else [None] * len(asks)


def suite_for(case, with_model):
    options = {"dataset": case["table"], "date_column": DATED_BY, "grain": "day", "kind": "events"}
    with (
        quiet(),
        opened(frame_for(case), options | {"require_llm" if with_model else "no_llm": True}) as (
            source,
            table,
        ),
    ):
        described = {case["columns"].split(",")[0]: ColumnEntry(description=case["description"])}
        entry = Entry({column.name: described.get(column.name, ColumnEntry()) for column in table.columns})
        session, plan = OneKind(source.settings), make_plan(source, table, entry, source.settings)
        session.prompt = PROMPTS.get(case["kind"], case["kind"])
        return pipeline.build_suite(
            source, pipeline.profile_planned(source, plan, entry, (), session), session
        )


def report(name, marks):
    print(
        f"| {name} | {len(marks)} | {' | '.join(str(sum(own)) for own in zip(*marks, strict=True))} |",
        flush=True,
    )


def main(name="unseen", *kinds):
    with Path(__file__).with_name(f"{name}.tsv").open(encoding="utf-8") as file:
        cases = [
            c
            for c in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            if c["kind"] in kinds or not kinds
        ]
    everything = []
    print("| Question | Cases | Right with rules | Right with the model |\n|---|---|---|---|")
    for kind, own in groupby(sorted(cases, key=lambda case: case["kind"]), lambda case: case["kind"]):
        marks = []
        for case in own:
            marks.append([is_right(case, suite_for(case, with_model)) for with_model in (False, True)])
            if name != "unseen" and not marks[-1][1]:
                print(f"wrong (rules: {marks[-1][0]}):", *list(case.values())[2:], file=sys.stderr)
        report(kind, marks)
        everything += marks
    report("all", everything)


main(*sys.argv[1:])
