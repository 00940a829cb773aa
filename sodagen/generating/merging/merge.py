"""The one merge, for every format: of what sodagen wrote, what the file says, and what it would write."""

from collections.abc import Mapping
from dataclasses import replace

from sodagen.checks.check import Check


def merge(
    base: Mapping[str, Check], theirs: Mapping[str, Check], fresh: Mapping[str, Check]
) -> dict[str, Check]:
    """By id. Whatever differs between `base` and `theirs` is a person's work, and stays."""
    merged = {}
    for id_, own in theirs.items():
        if id_ in base and id_ in fresh:
            merged[id_] = _merged(base[id_], own, fresh[id_])
        elif id_ not in base or is_edited(base[id_], own):
            merged[id_] = own
    return merged | {id_: check for id_, check in fresh.items() if id_ not in base and id_ not in theirs}


def is_edited(base: Check, theirs: Check) -> bool:
    return (base.name, base.metric, base.limits) != (theirs.name, theirs.metric, theirs.limits)


def _merged(base: Check, theirs: Check, fresh: Check) -> Check:
    """Our name and limits are for our metric, and a person's limits for the metric that they saw."""
    if theirs.metric != base.metric:
        return theirs
    name = fresh.name if theirs.name == base.name else theirs.name
    if theirs.limits == base.limits:
        return replace(fresh, name=name)
    if fresh.limits == base.limits:
        return replace(fresh, name=name, warn=theirs.warn, fail=theirs.fail)
    return replace(theirs, name=name) if fresh.metric == base.metric else theirs
