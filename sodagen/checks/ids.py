"""The ids that people read and type, such as `amount__mean`."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, count

from anyascii import anyascii

from sodagen.checks.check import Check

LONGEST_NAME, LONGEST_ID = 30, 60
# What makes the topic of a person's rule or total differ from any other.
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
    if topic.startswith(("rule_", "agrees_")):
        topic, columns = DIGEST.sub("", topic), columns[:1]
    for ours, plain in TOPIC_WORDS.items():
        topic = topic.replace(ours, plain)
    if not columns:
        return slug(topic)
    first, *others = map(slug, columns)
    rest = "_".join((slug(topic), *others))[:LONGEST_ID].rstrip("_")
    return f"{first[: max(LONGEST_NAME, LONGEST_ID - len(rest) - 2)]}__{rest}"


def plain_ids(checks: Iterable[Check], known: Mapping[str, str]) -> dict[str, str]:
    """By key. Those that a file has `known` stay, so that no check ever gets the id of another."""
    ids, taken = dict(known), set(known.values())
    wanted = {check.key: plain_id(check.columns, check.topic) for check in checks}
    for key in sorted(wanted.keys() - ids.keys(), key=lambda key: (wanted[key] != key, key)):
        numbered = chain([wanted[key]], (f"{wanted[key]}_{number}" for number in count(2)))
        taken.add(ids.setdefault(key, next(id_ for id_ in numbered if id_ not in taken)))
    return ids
