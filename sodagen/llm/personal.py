"""Is a column personal or secret? Asked by its name and description, before any value is read."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from sodagen.catalogs.entry import Entry
from sodagen.llm.question import Answer, key_of, names_of
from sodagen.llm.session import Ask, Session
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.privacy.column_names import read_name, says_personal
from sodagen.table import NUMBERS, Column, Type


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


def with_personal(entry: Entry, plan: Plan, settled: Collection[str], session: Session) -> Entry:
    """The model can only add to what is hidden."""
    names = [
        column.name
        for column in (plan.columns if session.may_answer else ())
        if column.type is not Type.BOOLEAN and column not in plan.date_columns and column.name not in settled
        if not (entry.columns[column.name].personal or says_personal(column.name))
        if entry.columns[column.name].description or not _is_plainly_harmless(column)
    ]
    asks = [
        Ask(key_of(name, "personal", said), names_of(plan.scope.table.name, name, said, is_personal=True))
        for name, said in ((name, entry.columns[name].description) for name in names)
    ]
    columns = dict(entry.columns)
    for name, reply in zip(names, session.ask_each("personal", asks, Reply), strict=True):
        if reply and reply.holds != "other":
            columns[name] = replace(columns[name], personal=True)
            session.note(name, "personal", "is personal or secret")
    return replace(entry, columns=columns)
