"""A list takes in new values, and a range new extremes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from math import ceil, floor

import polars as pl

from sodagen.accepting.edit import Edit
from sodagen.checks.base import Value
from sodagen.checks.check import Check
from sodagen.checks.metrics import Invalid
from sodagen.checks.summaries import Highest, Lowest
from sodagen.common.rounding import outward, plain_number
from sodagen.common.text import as_plain_text
from sodagen.profiling.privacy.detection import looks_personal
from sodagen.reports.wording import language_of, translated
from sodagen.sql.terms import RowSet, call, sql

MOST_NEW_VALUES = 20
LONGEST_VALUE = 200


def allow(edit: Edit, days: Sequence[date | None]) -> tuple[Check, str] | None:
    """The changed check, and the change in words; None for another kind, or if it is no small change."""
    # The rows of a check that is judged late, or that has no filter, are not the period's.
    if not edit.metric or not isinstance(old := edit.metric.base, Invalid) or edit.is_query:
        return None
    offending = [edit.rows(day).where(old.violation()) for day in days]
    values = _new_values(edit, old, offending) if old.allowed else []
    low, high = (_new_bound(edit, old, offending, up) for up in (False, True))
    if (new := replace(old, allowed=(*old.allowed, *values), low=low, high=high)) == old:
        return None
    name = edit.check.name
    notes = [f"{', '.join(map(repr, values))} {'is' if len(values) == 1 else 'are'} valid"] if values else []
    for end, before, now in (("lowest", old.low, low), ("highest", old.high, high)):
        if before is not None and now is not None and now != before:
            name = _renamed(name, before, now)
            notes.append(f"the {end} valid value is {plain_number(now)}, not {plain_number(before)}")
    return replace(edit.check, name=name, metric=edit.metric.with_base(new)), as_plain_text("; ".join(notes))


def _new_values(edit: Edit, metric: Invalid, offending: Sequence[RowSet]) -> list[Value]:
    unlisted = sql("{0} NOT IN ({1})", metric.value, metric.allowed)
    queries = (
        rows.where(unlisted).select(metric.value, distinct=True, limit=MOST_NEW_VALUES + 1)
        for rows in offending
    )
    found = (value for query in queries for (value,) in edit.source.rows(query))
    new: list[Value] = sorted({value if isinstance(value, str | int) else float(value) for value in found})
    too_much = len(new) > MOST_NEW_VALUES or any(len(str(value)) > LONGEST_VALUE for value in new)
    return [] if not new or too_much or looks_personal("value", pl.Series(new, strict=False)) else new


def _new_bound(edit: Edit, metric: Invalid, offending: Sequence[RowSet], up: bool) -> float | None:
    if (old := metric.high if up else metric.low) is None:
        return None
    query = (Highest if up else Lowest)(call("float", metric.value)).measure
    found = (edit.source.rows(rows.select(query))[0][0] for rows in offending)
    beyond = [value for value in found if value is not None and not (value <= old if up else value >= old)]
    if not beyond or not all(abs(value) < 2**53 for value in beyond):
        return old
    extreme = max(beyond) if up else min(beyond)
    # The next period's extreme will not be this one's.
    room = min(max(abs(extreme - old), abs(extreme) / 4), abs(extreme) or 1) / 5
    bound = outward(extreme + (room if up else -room) / 2, room, up=up)
    return (floor(bound) if up else ceil(bound)) if float(extreme).is_integer() and old == int(old) else bound


def _renamed(name: str, old: float, new: float) -> str:
    """A range's name states its ends, after the column's label."""
    say = partial(translated, language=language_of(name))
    name = name.replace(say("is not negative"), say("is at least 0"))
    found = list(re.finditer(rf"(?<= ){re.escape(plain_number(old))}(?![\d.]*\d)", name))
    return name[: found[-1].start()] + plain_number(new) + name[found[-1].end() :] if found else name
