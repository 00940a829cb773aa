"""The model advises on meaning; the data has the last word."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sodagen.llm.question import Question, common_facts, key_of
from sodagen.llm.session import Ask, Session
from sodagen.profiling.profile import Profile


def advise(
    profile: Profile, session: Session, questions: Sequence[Question[Any]], language: str = "en"
) -> Profile:
    """The profile with the model's answers beside it, where the data left a question open."""
    seen = profile.advised or profile
    columns = {column.name: column for column in seen.columns}
    for question in questions if session.may_answer else ():
        if question.name == "expand" and language != "en":
            continue  # a name's letters cannot spell a translation
        own = profile.columns if question.is_of_words else profile.checked
        asked = [columns[column.name] for column in own if question.is_open(columns[column.name])]
        asks = [
            Ask(
                key_of(column.name, question.name, column.entry.description),
                common_facts(profile, column, not question.is_of_words) | question.facts(column),
            )
            for column in asked
        ]
        for column, reply in zip(asked, session.ask_each(question.name, asks, question.reply), strict=True):
            columns[column.name] = question.apply(column, reply) if reply else column
    if not any(column.meaning.from_model for column in columns.values()):
        return profile
    # All that an answer changes in the columns that the rules read is their label.
    labelled = [replace(column, entry=columns[column.name].entry) for column in profile.columns]
    return replace(profile.with_columns(labelled), advised=seen.with_columns(list(columns.values())))
