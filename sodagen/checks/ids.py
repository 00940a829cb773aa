"""The ids that people read and type, such as `amount__mean`."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, count

from anyascii import anyascii

from sodagen.checks.check import Check

LONGEST_NAME, LONGEST_ID = 30, 60
# The topics of a person's rules and totals, and what makes each differ from any other.
WITH_DIGEST = ("rule_", "agrees_")
DIGEST = re.compile(r"_[0-9a-f]{4,6}$")
TOPIC_WORDS = {"member_level": "by", "member_": ""}


def slug(name: str) -> str:
    """In any script, a name becomes one that Soda, dbt and a shell all take."""
    if re.fullmatch(r"[a-z][a-z0-9_]*", name):
        return name
    plain = re.sub(r"[^a-z0-9]+", "_", anyascii(name).lower())[:LONGEST_NAME].strip("_")
    return plain if plain[:1].isalpha() else f"column_{plain}".rstrip("_")


def plain_id(columns: tuple[str, ...], topic: str) -> str:
    """Two checks may have the same."""
    if topic.startswith(WITH_DIGEST):
        topic, columns = DIGEST.sub("", topic), columns[:1]
    for ours, plain in TOPIC_WORDS.items():
        topic = topic.replace(ours, plain)
    if not columns:
        return slug(topic)
    first, *others = map(slug, columns)
    rest = "_".join((slug(topic), *others))[:LONGEST_ID].rstrip("_")
    return f"{first[: max(LONGEST_NAME, LONGEST_ID - len(rest) - 2)]}__{rest}"


def plain_ids(
    checks: Iterable[Check], known: Mapping[str, str], theirs: Collection[str] = ()
) -> dict[str, str]:
    """By key. Those that a file has `known` stay, so that no check ever gets the id of another.

    A person's check among `theirs` says the same as ours of its id, if that id tells what it checks.
    """
    ids, taken = dict(known), set(known.values())
    wanted = {check.key: (plain_id(check.columns, check.topic), check.topic) for check in checks}
    for key in sorted(wanted.keys() - ids.keys(), key=lambda key: (wanted[key][0] != key, key)):
        plain, topic = wanted[key]
        numbered = chain([plain], (f"{plain}_{number}" for number in count(2)))
        free = (id_ for id_ in numbered if id_ not in taken)
        ids[key] = next(id_ for id_ in free if not (id_ in theirs and topic.startswith(WITH_DIGEST)))
        taken.add(ids[key])
    return ids
