"""Are the values there?"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from textwrap import shorten

import polars as pl

from sodagen import tuning
from sodagen.checks.base import Metric, Value
from sodagen.checks.check import Family, Never, Origin, Proposal, Scale, Title, Usual
from sodagen.checks.comparisons import Pooled
from sodagen.checks.metrics import HasValue, Matching, Missing, Percent
from sodagen.checks.periods import as_text
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.rules.common import about, mining_rows
from sodagen.sql.computed import Length
from sodagen.sql.terms import sql
from sodagen.table import TEXTS, Type

COMPLETENESS = Family.COMPLETENESS
# What loaders write for NULL. The column's own such words are added.
LOADERS_NULLS = ("", " ", "null", "NULL", "N/A", "n/a", "None", "nan", "NaN")
RARE_GAPS = 0.005  # of the rows. Rarer gaps, or rarer values, show no pattern
USUAL_GAPS = 0.05  # of the rows. With more, it is a fault if the gaps vanish
COMMON_CONDITION = 0.05  # of the rows meet a condition that is worth a check
OPTIONAL_FROM = 0.02  # of the rows are without a value
GAPS_BY_CHANCE = 30  # rows that chance would have break a pattern, for it to count
CONDITION_VALUES = 12  # a condition with more is hard to read


def missing_values(profile: Profile) -> Iterator[Proposal]:
    for column in (one for one in profile.checked if not isinstance(one.column, Length)):
        metric, meaning = _missing(column), column.meaning
        declared = column.entry.required
        if declared or meaning.required or not column.missing_share:
            title = Title("{0} is always filled in")
            origin = Origin.CATALOG if declared else Origin.RULES
            expect = Never(
                "fail" if meaning.required or declared else "warn",
                max_violation_percent=max(tuning.VIOLATION_PERCENT, column.cutoffs.required_up_to),
            )
            yield about(column, "filled", COMPLETENESS, title, metric, expect, guards="gaps", origin=origin)
        if column.role is not Role.EMPTY:
            title = Title("Share of rows without {0} is as usual")
            # Gaps that vanish may be a default, but only many periods of many rows can tell.
            is_rich = profile.plan.is_rich
            usual = Usual(
                Scale.SHARE,
                tuning.LEAST_SHARE,
                low=0 if column.missing_share > USUAL_GAPS and is_rich else None,
                follows=is_rich,
            )
            yield about(column, "missing_share", COMPLETENESS, title, Percent(metric), usual, guards="gaps")
            if (grain := profile.plan.grain) and not is_rich and column.missing_share:
                length = grain.spans.key_lookback
                title = Title(
                    "Share of rows without {0} in the last {detail} {period}s is as usual", detail=str(length)
                )
                pooled = Pooled(metric, length)
                yield about(column, "pooled_gaps", COMPLETENESS, title, pooled, usual, guards="gaps")


def _missing(profile: ColumnProfile) -> Missing:
    column = profile.column
    if column != column.stored and column.name == column.stored.name and not profile.stand_ins:
        return Missing(column.stored)
    if column.type not in TEXTS:
        # The term makes NULL of NaN too, where that comes as a rule.
        plain = column.type is Type.INTEGER or not profile.is_number
        return Missing(column, profile.stand_ins) if plain else Missing(profile.term)
    # A list of values, or a format, already turns such words away.
    is_open = not profile.meaning.format and (profile.role is not Role.CATEGORY or profile.personal)
    real = {tally.value for tally in profile.usual_values}
    words = [word for word in LOADERS_NULLS if word not in real] if is_open else []
    return Missing(as_text(column), tuple(dict.fromkeys((*words, *profile.stand_ins))))


def placeholders(profile: Profile) -> Iterator[Proposal]:
    """Where gaps are usual, their share would hide a few more that come as words."""
    for column in profile.checked:
        real = {*column.stand_ins, *(tally.value for tally in column.tallies)}
        if (
            profile.plan.is_rich
            and column.is_text
            and column.role is not Role.EMPTY
            and column.missing_share > OPTIONAL_FROM
        ):
            metric = HasValue(column.term, tuple(word for word in LOADERS_NULLS if word not in real))
            title = Title("{0} has no word such as N/A in place of NULL")
            yield about(
                column,
                "placeholders",
                Family.VALIDITY,
                title,
                metric,
                Never("warn", strict=True),
                optional=True,
            )


def conditional(profile: Profile) -> Iterator[Proposal]:
    """Columns with gaps that are never empty when another is filled in, or has certain values."""
    own = (c for c in profile.checked if not isinstance(c.column, Length))
    gappy = [c for c in own if RARE_GAPS < c.missing_share < 1 - 2 * RARE_GAPS and not c.since]
    gappy = gappy[: tuning.MINED_COLUMNS]
    switches = [
        c
        for c in profile.having(Role.CATEGORY)
        if 2 <= len(c.usual_values) <= CONDITION_VALUES and not c.personal
    ]
    if not gappy:
        return
    columns = [*gappy, *switches[:10]]
    rows = mining_rows(profile, columns)
    absent = [pl.col(str(index)).is_null() for index in range(len(gappy))]
    by_other = [_covered(rows, absent, ~gap) for gap in absent]
    needs = {(a, b): by_other[b][a] for a, b in permutations(range(len(gappy)), 2)}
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
                        _covered(rows, [absent[index]], pl.col(str(place)).is_in(values))[0],
                        _when(column, switch, values),
                    )
                )
        if found and (best := max(found, key=lambda option: option[0]))[0] >= rows[str(index)].count() / 3:
            yield best[1]


def _together(column: ColumnProfile, other: ColumnProfile) -> Proposal:
    title = Title("{0} and {1} are filled in together")
    return _required(column, other, title, Matching(sql("{0} <> {1}", column.is_missing, other.is_missing)))


def _whenever(column: ColumnProfile, other: ColumnProfile) -> Proposal:
    title = Title("{0} is filled in whenever {1} is")
    return _required(column, other, title, Matching(sql("{0} AND {1}", column.is_missing, other.is_filled)))


def _when(column: ColumnProfile, switch: ColumnProfile, values: list[Value]) -> Proposal:
    listed = shorten(", ".join(map(str, values)), 40, placeholder="…")
    title = Title("{0} is filled in when {1} is {detail}", detail=listed)
    return _required(column, switch, title, HasValue(switch.term, tuple(values), column.is_missing))


def _required(column: ColumnProfile, other: ColumnProfile, title: Title, metric: Metric) -> Proposal:
    return about(
        [column, other],
        "required_when",
        COMPLETENESS,
        title,
        metric,
        Never.mined(),
    )


def _covered(rows: pl.DataFrame, absent: Sequence[pl.Expr], condition: pl.Expr) -> list[int]:
    """For each column: the rows that meet the condition, if they have no gaps though chance gives many."""
    met, size = condition.sum(), pl.len()
    counts = rows.group_by("period").agg(
        met.alias("met"),
        *((met / size * gap.sum()).alias(f"chance {n}") for n, gap in enumerate(absent)),
        *((gap & condition).any().alias(f"broken {n}") for n, gap in enumerate(absent)),
    )
    total, most = counts.drop("period").sum().row(0, named=True), tuning.BROKEN_PERIODS * len(counts)
    holds = (
        total[f"chance {n}"] >= GAPS_BY_CHANCE and total[f"broken {n}"] <= most for n in range(len(absent))
    )
    return [total["met"] if one else 0 for one in holds]


def _requiring_values(rows: pl.DataFrame, absent: pl.Expr, key: str, switch: ColumnProfile) -> list[Value]:
    counts = rows.group_by(key, "period").agg(gaps=absent.any(), rows=pl.len())
    counts = counts.group_by(key).agg(pl.col("gaps").mean(), pl.col("rows").sum())
    clean = set(
        counts.filter(
            (pl.col("gaps") <= tuning.BROKEN_PERIODS) & (pl.col("rows") >= COMMON_CONDITION * len(rows))
        )[key]
    )
    return sorted(tally.value for tally in switch.usual_values if tally.value in clean)
