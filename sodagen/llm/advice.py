"""The model advises on meaning; the data has the last word."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sodagen.llm.question import Question, common_facts, key_of
from sodagen.llm.session import Ask, Session
from sodagen.profiling.profile import ColumnProfile, Profile

LABELS = ("name", "expand")


def advise(
    profile: Profile, session: Session, questions: Sequence[Question[Any]], language: str = "en"
) -> Profile:
    """The profile with the model's answers beside it, where the data left a question open."""
    seen = profile.advised or profile
    table, columns = profile.plan.scope.table.name, {column.name: column for column in seen.columns}
    for question in questions if session.may_answer else ():
        if question.name == "expand" and language != "en":
            continue  # a name's letters cannot spell a translation
        own = profile.columns if question.name in LABELS else profile.checked
        asked = [columns[column.name] for column in own if question.is_open(columns[column.name])]
        spoken = {"language": "English"} if question.name == "expand" else {}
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
    if not any(column.meaning.from_model for column in columns.values()):
        return profile
    kept = [_as_shown(column, columns[column.name]) for column in profile.columns]
    return replace(_with_columns(profile, kept), advised=_with_columns(seen, list(columns.values())))


def _as_shown(column: ColumnProfile, advised: ColumnProfile) -> ColumnProfile:
    """All that an answer changes in the column that the rules read: its label, and that it is hidden."""
    title, personal = advised.entry.title, column.personal or advised.personal
    if (title, personal) == (column.entry.title, column.personal):
        return column
    return replace(column, entry=replace(column.entry, title=title), personal=personal)


def _with_columns(profile: Profile, columns: Sequence[ColumnProfile]) -> Profile:
    clock = next((c for c in columns if profile.clock and c.name == profile.clock.name), None)
    return replace(profile, columns=tuple(columns), clock=clock)


def changes_made(before: Profile, after: Profile) -> dict[str, dict[str, str]]:
    """For each column, what the model changed, and in words how."""
    found = {}
    for new in (after.advised or before).columns:
        meaning, limits = new.meaning, new.meaning.limits
        words = {
            "role": f"is a {new.role}",
            "unique": "is unique" if meaning.unique else "may repeat",
            "required": "is required" if meaning.required else "is optional",
            "limits": f"lies between {limits.low:g} and {limits.high:g}" if limits else "has no limits",
            "closed": "has a closed list of values" if meaning.closed else "may gain new values",
            "junk": "has junk among its values",
            "format": f"is {meaning.format.en}" if meaning.format else "has no known format",
            "matters": "matters most to the table's owner",
            "label": f"is called “{new.entry.title}”",
        }
        if meaning.from_model:
            found[new.name] = {field: words[field] for field in sorted(meaning.from_model)}
    return found
