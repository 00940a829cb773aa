"""Accuracy of each prompt on the configured model, beside the rules' own.

SODAGEN_MODEL_URL=http://127.0.0.1:8080/v1 python -m benchmarks.prompts
"""

import random
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from benchmarks import questions
from sodagen.calibration.naming import first_clause
from sodagen.catalogs.entry import ColumnEntry
from sodagen.llm.question import common_facts
from sodagen.llm.questions import QUESTIONS
from sodagen.llm.questions.name import is_faithful
from sodagen.llm.session import Session
from sodagen.pipeline import profile_table
from sodagen.profiling.meaning import QUANTITIES
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import open_table

# For each question: its cases, the rows a day, and the answer in the model's reply and in the rules' reading.
SCORED = {
    "kind": (questions.KIND, 60, lambda reply: reply.kind, lambda column: str(column.role)),
    "duplicates": (
        questions.DUPLICATES,
        4,
        lambda reply: reply.can_repeat,
        lambda column: not column.meaning.unique,
    ),
    "missing": (
        questions.MISSING,
        60,
        lambda reply: reply.column_is,
        lambda column: "required" if column.meaning.required else "optional",
    ),
    "limits": (
        questions.LIMITS,
        30,
        lambda reply: (reply.measures, "sentinel" in (reply.minimum, reply.maximum)),
        lambda column: (
            next(
                (name for name, (limits, _) in QUANTITIES.items() if limits == column.meaning.limits), "other"
            ),
            bool(column.stand_ins),
        ),
    ),
    "values": (
        questions.VALUES,
        60,
        lambda reply: (reply.list_is, reply.junk),
        lambda column: ("closed" if column.meaning.closed else "open", list(column.meaning.junk)),
    ),
    "format": (
        questions.FORMAT,
        10,
        lambda reply: reply.format,
        lambda column: column.meaning.format.name if column.meaning.format else "other",
    ),
}


def profiled(name, draw, rows_a_day):
    rng = random.Random(name)
    days = [date(2025, 1, 1) + timedelta(row // rows_a_day) for row in range(90 * rows_a_day)]
    frame = pl.DataFrame({"day": days, name: [draw(rng) for _ in days]})
    settings = load_settings(date_column="day", grain="day", no_catalog=True)
    with open_table(frame, settings) as (source, table):
        return profile_table(source, table).columns[1]


def marks(question, session):
    """Whether the model was right, and whether the rules were, for each case."""

    def ask(table, column):
        return session.ask(
            question.name, common_facts(table, column) | question.facts(column), question.reply
        )

    if question.name == "name":
        column = profiled("value", questions.between(1, 9), 1)
        for description, word in questions.NAME:
            reply = ask("table", replace(column, entry=ColumnEntry(description=description)))
            labels = (reply.label.rstrip(".") if reply else "", first_clause(description))
            yield [is_faithful(label, description) and word in label.lower() for label in labels]
        return
    cases, rows_a_day, of_reply, of_rules = SCORED[question.name]
    for table, name, draw, answer in cases:
        column = profiled(name, draw, rows_a_day)
        reply = ask(table, column)
        yield [reply is not None and of_reply(reply) == answer, of_rules(column) == answer]


def report(name, found):
    model, rules = map(sum, zip(*found, strict=True))
    print(f"| {name} | {len(found)} | {model} | {rules} |", flush=True)


def main():
    session, everything = Session(load_settings(model_seconds=86_400)), []
    print("| Prompt | Questions | Model right | Rules right |\n|---|---|---|---|")
    for question in QUESTIONS:
        found = list(marks(question, session))
        everything += found
        report(question.name, found)
    report("all", everything)
    if session.failures:
        print(f"\n{len(session.failures)} questions got no usable answer: {session.failures[-1]}.")


if __name__ == "__main__":
    main()
