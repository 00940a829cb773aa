"""Is a column personal or secret? Hiding it costs a reader its values, so two askings must agree."""

from dataclasses import replace
from typing import Literal

from sodagen.llm.question import Answer, common_facts, key_of
from sodagen.llm.session import Ask, Session
from sodagen.profiling.privacy.column_names import read_name
from sodagen.profiling.privacy.detection import declared_privacy
from sodagen.profiling.profile import ColumnProfile, Profile
from sodagen.settings.model import Settings
from sodagen.table import NUMBERS, Column


class Reply(Answer):
    holds: Literal[
        "name", "contact", "document", "birth", "health", "belief", "pay", "account", "secret", "other"
    ]


def _is_plainly_harmless(column: Column) -> bool:
    """A small model takes any money for somebody's pay, and a product's name for a person's."""
    name = read_name(column.name)
    if name.has("people", "parties", "traits", "numbered_by_person"):
        return False
    is_kind = name.has("kinds") and name.has("identity", "private")  # as pay_method is
    is_measure = column.type in NUMBERS and name.has("measures")
    return is_kind or is_measure or (name.is_of_a_thing and name.has("names"))


def with_personal(profile: Profile, settings: Settings, session: Session) -> Profile:
    """The model can only add to what is hidden."""
    if not profile.advised:
        return profile
    settled = declared_privacy(profile.plan.scope.table, settings)
    suspects = [
        column
        for column in profile.advised.columns
        if column.meaning.may_be_personal and column.name not in settled
        if column.entry.description or not _is_plainly_harmless(column.column)
    ]
    asks = [
        Ask(key_of(c.name, "personal", c.entry.description), common_facts(profile, c, True)) for c in suspects
    ]
    replies = zip(suspects, session.ask_each("personal", asks, Reply), strict=True)
    # Where the second answer is missing, the first one stands.
    names = {column.name for column, reply in replies if not reply or reply.holds != "other"}

    def hiding(one: Profile) -> Profile:
        return one.with_columns([_hidden(c) if c.name in names else c for c in one.columns])

    return replace(hiding(profile), advised=hiding(profile.advised))


def _hidden(column: ColumnProfile) -> ColumnProfile:
    return replace(column, personal=True, entry=replace(column.entry, personal=True))
