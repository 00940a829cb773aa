"""The rows that two tables of one source do not share, found by the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sodagen.checks.periods import as_text
from sodagen.sources.base import Source
from sodagen.sql.terms import (
    Raw,
    RowSet,
    Term,
    aliased,
    as_flag,
    call,
    count_where,
    native,
    numbered,
    sql,
)
from sodagen.table import NUMBERS, Column, Type

COLUMNS_AT_ONCE = 50
REPEATED = 0.001  # of the rows may repeat a key


class Pair(NamedTuple):
    """One column, in the copy and in the original."""

    new: Column
    old: Column


@dataclass(frozen=True)
class KeyChanges:
    rows: int  # of the original
    added: int = 0
    lost: int = 0
    changed: int = 0
    columns: Mapping[str, int] = field(default_factory=dict)  # the changed rows, by the columns that differ
    is_by_key: bool = True  # else whole rows were matched
    unexamined: int = 0  # rows of periods that differ, which were too many to fetch


def in_common_type(pair: Pair) -> tuple[Term, ...]:
    types = {pair.new.type, pair.old.type}
    if (
        types <= {*NUMBERS}
        and types != {Type.INTEGER}
        and (Type.FLOAT in types or pair.new.declared != pair.old.declared)
    ):
        return tuple(_rounded(call("float", column)) for column in pair)
    if types == {Type.INTEGER} and pair.new.declared != pair.old.declared:
        return tuple(call("integer", column) for column in pair)
    return tuple(pair) if len(types) == 1 and Type.LABEL not in types else tuple(map(as_text, pair))


def _rounded(value: Term) -> Term:
    """To six places, or fewer if it is large, as two builds may add floats up in another order.

    It does not round at a half, on which sums of money often fall.
    """
    scale = sql(
        "CASE WHEN ABS({0}) < 1e4 THEN 1e6 WHEN ABS({0}) < 1e7 THEN 1e3 "
        "WHEN ABS({0}) < 1e10 THEN 1e0 ELSE 1e-3 END",
        value,
    )
    return sql("FLOOR({0} * {1} + 4.137e-1) / {1}", value, call("float", scale))


def _hashed(pairs: Sequence[Pair], side: int) -> Term:
    """Some engines' hashes skip a NULL, or take it for empty text."""
    gaps = (as_flag(sql("{0} IS NULL", pair[side])) for pair in pairs)
    return call("hash", (*(in_common_type(pair)[side] for pair in pairs), *gaps))


def changes_by_key(
    source: Source, sides: Sequence[RowSet], key: Sequence[Pair], pairs: Sequence[Pair]
) -> KeyChanges:
    """A key that one table has more often than the other counts as that many rows added or lost.

    With no key, or one that the original repeats, whole rows are matched. A changed one is lost and added.
    """
    others = [pair for pair in pairs if pair not in key] if key else []
    keys = [[in_common_type(pair)[side] for pair in key] or [_hashed(pairs, side)] for side in (0, 1)]
    with source.within_memory():
        groups = _by_key(sides, keys, [others] if others else [])
        differs = sql("n_new = n_old AND h0 <> 0") if others else sql("1 = 0")
        counts = [
            sql(f"SUM({one})")
            for one in (
                "n_old",
                "GREATEST(n_new - n_old, 0)",
                "GREATEST(n_old - n_new, 0)",
                "GREATEST(n_old - 1, 0)",
            )
        ]
        (found,) = source.rows(groups.select(*numbered([*counts, count_where(differs)])))
        rows, added, lost, repeated, changed = (int(one or 0) for one in found)
        if key and repeated > REPEATED * rows:
            return changes_by_key(source, sides, (), pairs)
        columns = dict[str, int]()
        for first in range(0, len(others) if changed else 0, COLUMNS_AT_ONCE):
            own = others[first : first + COLUMNS_AT_ONCE]
            # Only the changed rows are held column by column.
            wanted = groups.where(differs).select(call("hash", tuple(Raw(f"k{n}") for n in range(len(key)))))
            hashes = (call("hash", tuple(one)) for one in keys)
            few = [
                rows_.where(sql("{0} IN ({1})", one, wanted))
                for rows_, one in zip(sides, hashes, strict=True)
            ]
            tests = (count_where(sql(f"n_new = n_old AND h{n} <> 0")) for n in range(len(own)))
            (found,) = source.rows(_by_key(few, keys, [[pair] for pair in own]).select(*numbered(tests)))
            columns |= {pair.old.name: int(count) for pair, count in zip(own, found, strict=True) if count}
    return KeyChanges(rows, added, lost, changed, columns, is_by_key=bool(key))


def _by_key(
    sides: Sequence[RowSet], key: Sequence[Sequence[Term]], hashed: Sequence[Sequence[Pair]]
) -> RowSet:
    """Each key's rows on both sides, and for each set of columns a sum that is 0 if they are the same.

    A union, as not every engine has a full join.
    """

    def side(place: int) -> Term:
        keys = [aliased(one, f"k{n}") for n, one in enumerate(key[place])]
        hashes = [call("integer", _hashed(own, place)) for own in hashed]
        signed = [aliased(sql("-{0}", one) if place else one, f"s{n}") for n, one in enumerate(hashes)]
        return sides[place].select(*keys, aliased(place, "is_old"), *signed)

    keys = tuple(Raw(f"k{n}") for n in range(len(key[0])))
    counts = (
        aliased(count_where(sql(f"is_old = {place}")), name) for place, name in enumerate(("n_new", "n_old"))
    )
    sums = (aliased(sql(f"SUM(s{n})"), f"h{n}") for n in range(len(hashed)))
    both = RowSet.of(native("{0} UNION ALL {1}", side(0), side(1)), "both_sides")
    return RowSet.of(both.select(*keys, *counts, *sums, group_by=keys), "by_key")
