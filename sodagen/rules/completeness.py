"""Are the values there?"""

from collections.abc import Iterator
from itertools import permutations
from textwrap import shorten

import polars as pl

from sodagen.checks.check import Family, Never, Origin, Proposal, Scale, Title, Usual
from sodagen.checks.metrics import HasValue, Matching, Metric, Missing, Percent, Value
from sodagen.checks.periods import as_text
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.rules.common import MINED_COLUMNS, about, holds_as_a_rule, mining_rows
from sodagen.sql.terms import sql
from sodagen.table import TEXTS, Type

COMPLETENESS = Family.COMPLETENESS
# What loaders write for NULL. The column's own such words are added.
LOADERS_NULLS = ("", " ", "null", "NULL", "N/A", "n/a", "None", "nan", "NaN")


def missing_values(profile: Profile) -> Iterator[Proposal]:
    for column in profile.checked:
        metric, meaning = _missing(column), column.meaning
        declared = column.entry.required
        if declared or meaning.required or not column.missing_share:
            title = Title("{0} is always filled in", "{0}: всегда заполнено")
            origin = Origin.CATALOG if declared else meaning.origin("required")
            expect = Never(
                "fail" if meaning.required or declared else "warn",
                max_violation_percent=max(2, column.cutoffs.required_up_to),
            )
            yield about(column, "filled", COMPLETENESS, title, metric, expect, guards="gaps", origin=origin)
        if column.role is not Role.EMPTY:
            title = Title("Share of rows without {0} is as usual", "{0}: доля пропусков как обычно")
            usual = Usual(Scale.SHARE, 0.04, low=0 if column.missing_share > 0.05 else None, follows=True)
            origin = meaning.origin("required", "sentinels")
            yield about(
                column,
                "missing_share",
                COMPLETENESS,
                title,
                Percent(metric),
                usual,
                guards="gaps",
                origin=origin,
            )


def _missing(profile: ColumnProfile) -> Missing:
    column = profile.column
    if column.type not in TEXTS:
        # The term makes NULL of NaN too, where that comes as a rule.
        plain = column.type is Type.INTEGER or not profile.is_number
        return Missing(column, profile.stand_ins) if plain else Missing(profile.term)
    # A list of values, or a format, already turns such words away.
    open_ended = profile.role is not Role.CATEGORY and not profile.meaning.format
    real = {tally.value for tally in profile.usual_values}
    words = [word for word in LOADERS_NULLS if word not in real] if open_ended or profile.personal else []
    return Missing(as_text(column), tuple(dict.fromkeys((*words, *profile.stand_ins))))


def conditional(profile: Profile) -> Iterator[Proposal]:
    """Columns with gaps that are never empty when another is filled in, or has certain values."""
    gappy = [c for c in profile.checked if 0.005 < c.missing_share < 0.99 and not c.since][:MINED_COLUMNS]
    switches = [c for c in profile.having(Role.CATEGORY) if 2 <= len(c.usual_values) <= 12 and not c.personal]
    if not gappy:
        return
    columns = [*gappy, *switches[:10]]
    rows = mining_rows(profile, columns)
    absent = [pl.col(str(index)).is_null() for index in range(len(gappy))]
    needs = {(a, b): _covered(rows, absent[a], ~absent[b]) for a, b in permutations(range(len(gappy)), 2)}
    for index, column in enumerate(gappy):
        twins = [
            other for (own, other), covered in needs.items() if own == index and covered and needs[other, own]
        ]
        if twins:
            # Each is compared with the first of its kind, which then needs no check of its own.
            yield from [_together(column, gappy[twins[0]])] if twins[0] < index else ()
            continue
        found = [
            (needs[index, other], _whenever(column, gappy[other])) for own, other in needs if own == index
        ]
        for place, switch in enumerate(columns[len(gappy) :], len(gappy)):
            if switch is not column and (
                values := _requiring_values(rows, absent[index], str(place), switch)
            ):
                found.append(
                    (
                        _covered(rows, absent[index], pl.col(str(place)).is_in(values)),
                        _when(column, switch, values),
                    )
                )
        if found and (best := max(found, key=lambda option: option[0]))[0] >= rows[str(index)].count() / 3:
            yield best[1]


def _together(column: ColumnProfile, other: ColumnProfile) -> Proposal:
    title = Title("{0} and {1} are filled in together", "{0} и «{1}»: заполнены вместе")
    return _required(column, other, title, Matching(sql("{0} <> {1}", column.is_missing, other.is_missing)))


def _whenever(column: ColumnProfile, other: ColumnProfile) -> Proposal:
    title = Title("{0} is filled in whenever {1} is", "{0}: заполнено, если заполнено «{1}»")
    return _required(column, other, title, Matching(sql("{0} AND {1}", column.is_missing, other.is_filled)))


def _when(column: ColumnProfile, switch: ColumnProfile, values: list[Value]) -> Proposal:
    listed = shorten(", ".join(map(str, values)), 40, placeholder="…")
    title = Title(
        "{0} is filled in when {1} is {detail}", "{0}: заполнено, если «{1}» равно {detail}", listed
    )
    return _required(column, switch, title, HasValue(switch.term, tuple(values), column.is_missing))


def _required(column: ColumnProfile, other: ColumnProfile, title: Title, metric: Metric) -> Proposal:
    return about(
        [column, other],
        "required_when",
        COMPLETENESS,
        title,
        metric,
        Never("warn", max_violation_percent=0),
    )


def _covered(rows: pl.DataFrame, absent: pl.Expr, condition: pl.Expr) -> int:
    """How many rows meet the condition, if those have no gaps though chance would give them many."""
    counts = rows.group_by("period").agg(
        pl.len(), met=condition.sum(), gaps=absent.sum(), both=(absent & condition).sum()
    )
    by_chance = (counts["met"] / counts["len"] * counts["gaps"]).sum()
    return (
        int(counts["met"].sum()) if by_chance >= 30 and holds_as_a_rule(counts["both"], counts["len"]) else 0
    )


def _requiring_values(rows: pl.DataFrame, absent: pl.Expr, key: str, switch: ColumnProfile) -> list[Value]:
    counts = rows.group_by(key, "period").agg(gaps=absent.any(), rows=pl.len())
    counts = counts.group_by(key).agg(pl.col("gaps").mean(), pl.col("rows").sum())
    clean = set(counts.filter((pl.col("gaps") <= 0.1) & (pl.col("rows") >= 0.05 * len(rows)))[key])
    return sorted(tally.value for tally in switch.usual_values if tally.value in clean)
