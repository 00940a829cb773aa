"""The only code that talks to a model. It advises on meaning; the data has the last word."""

from dataclasses import replace

from sodagen.llm.question import common_facts
from sodagen.llm.questions import QUESTIONS
from sodagen.llm.session import Session
from sodagen.profiling.profile import Profile
from sodagen.progress import remark, steps
from sodagen.settings import Settings


def advise(profile: Profile, settings: Settings) -> Profile:
    """The profile, with the model's answers where the data left a question open."""
    session, table = Session(settings), profile.plan.scope.table.name
    columns = {column.name: column for column in profile.columns}
    # One question at a time for all columns, so that the server reuses the start of the prompt.
    for question in QUESTIONS:
        asked = (
            columns[column.name]
            for column in (profile.columns if question.name == "name" else profile.checked)
        )
        for column in steps(
            [column for column in asked if question.is_open(column)], f"Asking about {question.name}"
        ):
            if reply := session.ask(
                question.name, common_facts(table, column) | question.facts(column), question.reply
            ):
                columns[column.name] = question.apply(column, reply)
    if session.failures:
        remark(
            f"Rules answered {len(session.failures)} of {session.asked} questions for the model: "
            f"{session.failures[-1]}."
        )
    clock = columns[profile.clock.name] if profile.clock else None
    return replace(profile, columns=tuple(columns.values()), clock=clock)
