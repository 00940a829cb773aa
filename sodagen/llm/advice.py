"""The model advises on meaning; the data has the last word."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sodagen.llm.question import Question, common_facts, key_of
from sodagen.llm.session import Ask, Session
from sodagen.profiling.profile import Profile

LABELS, LANGUAGES = ("name", "expand"), {"en": "English", "ru": "Russian"}


def advise(
    profile: Profile, session: Session, questions: Sequence[Question[Any]], language: str = "en"
) -> Profile:
    """The profile with the model's answers where the data left a question open."""
    table, columns = profile.plan.scope.table.name, {column.name: column for column in profile.columns}
    for question in questions if session.may_answer else ():
        own = profile.columns if question.name in LABELS else profile.checked
        asked = [columns[column.name] for column in own if question.is_open(columns[column.name])]
        spoken = {"language": LANGUAGES[language]} if question.name == "expand" else {}
        asks = [
            Ask(
                key_of(
                    c.name,
                    question.name,
                    c.entry.description + (" personal" if c.personal else "") + "".join(spoken.values()),
                ),
                common_facts(table, c) | question.facts(c) | spoken,
                question.choices(c),
            )
            for c in asked
        ]
        for column, reply in zip(asked, session.ask_each(question.name, asks, question.reply), strict=True):
            columns[column.name] = question.apply(column, reply) if reply else column
    clock = columns[profile.clock.name] if profile.clock else None
    return replace(profile, columns=tuple(columns.values()), clock=clock)


def changes_made(before: Profile, after: Profile) -> dict[str, dict[str, str]]:
    """For each column, what the model changed, and in words how."""
    found = {}
    for old, new in zip(before.columns, after.columns, strict=True):
        meaning, limits = new.meaning, new.meaning.limits
        words = {
            "role": f"is a {new.role} rather than a {old.role}",
            "unique": "is unique" if meaning.unique else "may repeat",
            "required": "is required" if meaning.required else "is optional",
            "limits": f"lies between {limits.low:g} and {limits.high:g}" if limits else "has no limits",
            "closed": "has a closed list of values" if meaning.closed else "may gain new values",
            "junk": "has junk among its values",
            "format": f"is {meaning.format.en}" if meaning.format else "has no known format",
            "sentinels": "has a number that stands for NULL",
            "matters": "matters most to the table's owner",
            "label": f"is called “{new.entry.title}”",
        }
        if meaning.from_model:
            found[new.name] = {field: words[field] for field in sorted(meaning.from_model)}
    return found
