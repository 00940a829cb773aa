"""Each check's id, which results and incidents go by. Neither a new name nor new limits change it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import chain, count

from sodagen.checks.check import check_id
from sodagen.formats.parsed import ParsedCheck
from sodagen.table import dataset_name

SCHEMA_ID = "schema"
# For Soda's own checks, which state no id in a file of format 1 or by hand: the topics that each may have.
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


def soda_identity(table: str, id_: str) -> str:
    """With the table, as Soda Cloud takes checks of the same identity for one, whatever their table."""
    return f"{dataset_name(table).lower()}.{id_}"


def with_ids(checks: Iterable[ParsedCheck], known: Collection[str]) -> Iterator[ParsedCheck]:
    """`known` has the ids of the checks that sodagen has written into the file."""
    taken: set[str] = set()
    for check in checks:
        options = _possible_ids(check, known)
        free = (id_ for id_ in chain(options, (f"{options[0]}_{n}" for n in count(2))) if id_ not in taken)
        taken.add(id_ := next(free))
        yield replace(check, id=id_)


def _possible_ids(check: ParsedCheck, known: Collection[str]) -> list[str]:
    own = check.id.partition(".")[2]
    if check.id:
        return [own if own in known else check.id]
    if check.kind == SCHEMA_ID and not check.sql:
        return [SCHEMA_ID]
    in_contract = check.section == ""
    if check.label and (check.expression or check.query or in_contract):
        # A contract's qualifier need only be unique among one column's checks of a kind.
        alone = check.label in known or not (in_contract and check.columns)
        return [check.label if alone else check_id(check.columns, f"{check.kind}_{check.label}")]
    rules = " ".join(sorted(check.rules.keys() - {"missing values"}))
    kind = f"{check.kind} percent" if check.percent else check.kind
    topics = TOPICS.get(rules or kind) or TOPICS.get(check.kind, ())
    if check.kind == "row_count" and check.limits == {"fail": "> 0"}:
        topics = ("loaded",)
    ours = [id_ for topic in topics if (id_ := check_id(check.columns, topic)) in known]
    what = (
        check.kind,
        check.percent,
        rules,
        check.sql.split(),
        check.others,
        check.filter,
        check.dataset,
        check.section,
    )
    own = check_id(check.columns, f"{check.kind[:20]}_{sha256(repr(what).encode()).hexdigest()[:4]}")
    # Where the file has a filter, ours are under it.
    return [own] if check.filter or (check.section is None and "file/filter" in known) else [*ours, own]
