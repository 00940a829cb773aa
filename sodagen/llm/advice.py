"""The model advises on meaning; the data has the last word."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from typing import Any

from pydantic import ValidationError

from sodagen.common.progress import remark, steps
from sodagen.llm.question import common_facts
from sodagen.llm.questions import QUESTIONS
from sodagen.llm.session import Session
from sodagen.profiling.profile import ColumnProfile, Profile


def advise(profile: Profile, session: Session, kept: Mapping[str, Any]) -> tuple[Profile, dict[str, Any]]:
    """The profile with the model's answers where the data left a question open, and those answers."""
    if session.switched_off and not kept:
        return profile, {}
    table, answers = profile.plan.scope.table.name, {}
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
            key, reply = _key(question.name, column), None
            with suppress(KeyError, ValidationError):
                reply = question.reply.model_validate(kept[key])
            if not reply and not session.switched_off:
                reply = session.ask(
                    question.name, common_facts(table, column) | question.facts(column), question.reply
                )
            if reply:
                columns[column.name], answers[key] = question.apply(column, reply), reply.model_dump()
    if session.failures:
        remark(
            f"Rules answered {len(session.failures)} of {session.asked} questions for the model: "
            f"{session.failures[-1]}."
        )
    clock = columns[profile.clock.name] if profile.clock else None
    return replace(profile, columns=tuple(columns.values()), clock=clock), answers


def _key(question: str, column: ColumnProfile) -> str:
    """An answer holds until the column's description changes, or the column turns out to be personal."""
    known = column.entry.description + " personal" * column.personal
    return f"{column.name} {question} {sha256(known.encode()).hexdigest()[:4] if known else ''}".rstrip()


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
            "label": f"is called “{new.entry.title}”",
        }
        if meaning.from_model:
            found[new.name] = {field: words[field] for field in sorted(meaning.from_model)}
    return found
