"""Each check's id, which results and incidents go by. Neither a new name nor new limits change it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import chain, count

from sodagen.checks.check import Check, check_key
from sodagen.checks.ids import plain_id, slug
from sodagen.formats.file import SCHEMA_ID
from sodagen.formats.lock import Lock
from sodagen.formats.parsed import ParsedCheck

# Soda's own checks need not state an id. These are the topics that each may have, the likeliest first.
TOPICS = {
    "row_count": ("rows", "set_rows"),
    "missing": ("filled", "set_missing_count"),
    "missing percent": ("missing_share", "filled", "set_missing_percent"),
    "duplicate": ("unique", "set_duplicate_count"),
    "avg": ("mean", "set_avg"),
    "valid values": ("values",),
    "valid regex": ("format", "shape", "characters"),
    "valid min": ("floor",),
    "valid max": ("ceiling",),
    "valid max valid min": ("range", "limits"),
}


def stated_identity(check: Check, printed: ParsedCheck, table: str) -> str:
    """Empty for one of Soda's own checks whose id follows from what it measures.

    It has the table, as Soda Cloud takes checks of the same identity for one, whatever their table.
    """
    is_implied = _topics(printed)[:1] == (check.topic,) and check.id == plain_id(printed.columns, check.topic)
    return "" if is_implied else f"{slug(table)}.{check.id}"


def _topics(check: ParsedCheck) -> tuple[str, ...]:
    if check.kind == "row_count" and check.limits == {"fail": "> 0"}:
        return ("loaded",)
    kind = f"{check.kind} percent" if check.percent else check.kind
    return TOPICS.get(_rules(check) or kind) or TOPICS.get(check.kind, ())


def _rules(check: ParsedCheck) -> str:
    return " ".join(sorted(check.rules.keys() - {"missing values"}))


class KnownIds:
    """The ids of the checks that sodagen has written into a file."""

    def __init__(self, lock: Lock | None, is_generated: bool, has_filter: bool) -> None:
        checks = lock.checks if lock else {}
        self._by_key, self._takes_any, self.has_filter = (
            lock.ids if lock else {},
            is_generated and not lock,
            has_filter,
        )
        self.names = {id_: one.name for id_, one in checks.items()}
        self._by_label = {one.formerly: id_ for id_, one in checks.items()} | {id_: id_ for id_ in checks}

    def labelled(self, label: str) -> str | None:
        return self._by_label.get(label, label if self._takes_any else None) if label else None

    def about(self, columns: tuple[str, ...], topic: str) -> str | None:
        return self._by_key.get(check_key(columns, topic)) or self.labelled(plain_id(columns, topic))


def with_ids(checks: Sequence[ParsedCheck], known: KnownIds) -> Iterator[ParsedCheck]:
    """Of two checks that may have an id, it goes to the one that states it, or has the name that we gave."""
    possible = [_possible_ids(check, known) for check in checks]

    def claim(place: int) -> tuple[bool, ...]:
        check = checks[place]
        return not check.id, not _is_labelled(check), check.title != known.names.get(possible[place][0])

    ids: dict[int, str] = {}
    taken: set[str] = set()
    for place in sorted(range(len(checks)), key=claim):
        numbered = chain(possible[place], (f"{possible[place][0]}_{n}" for n in count(2)))
        ids[place] = next(one for one in numbered if one not in taken)
        taken.add(ids[place])
    return (replace(check, id=ids[place]) for place, check in enumerate(checks))


def _is_labelled(check: ParsedCheck) -> bool:
    return bool(check.label and (check.expression or check.query or check.section == ""))


def _possible_ids(check: ParsedCheck, known: KnownIds) -> list[str]:
    if check.id:
        return [known.labelled(check.id.partition(".")[2]) or check.id]
    if check.kind == SCHEMA_ID and not check.sql:
        return [SCHEMA_ID]
    if _is_labelled(check):
        # A contract's qualifier need only be unique among one column's checks of a kind.
        is_alone = not (check.section == "" and check.columns)
        own = check.label if is_alone else check_key(check.columns, f"{check.kind}_{check.label}")
        return [known.labelled(check.label) or own]
    ours = [id_ for topic in _topics(check) if (id_ := known.about(check.columns, topic))]
    what = (
        check.kind,
        check.percent,
        _rules(check),
        check.sql.split(),
        check.others,
        check.filter,
        check.dataset,
        check.section,
    )
    own = check_key(check.columns, f"{check.kind[:20]}_{sha256(repr(what).encode()).hexdigest()[:4]}")
    # Where the file has a filter, ours are under it.
    return [own] if check.filter or (check.section is None and known.has_filter) else [*ours, own]
