"""Amounts that bound one another, or that are the sum or product of others."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations
from operator import add, mul

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, Never, Proposal, Title
from sodagen.checks.metrics import Matching
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.rules.common import DOMINANT, about, holds_as_a_rule, mining_rows, threat_to
from sodagen.sql.terms import Term, call, sql

CONSISTENCY = Family.CONSISTENCY
CENT = 0.011  # a result may have been rounded
SCREENED_ROWS = 24
OPERATIONS = (("+", add, Title("{0} equals {1} plus {2}")), ("*", mul, Title("{0} equals {1} times {2}")))


def _amounts(profile: Profile) -> list[ColumnProfile]:
    return [column for column in profile.having(Role.MEASURE) if column.distinct > 2][: tuning.MINED_COLUMNS]


def _holds(rows: pl.DataFrame, offence: pl.Expr) -> bool:
    counts = rows.group_by("period").agg(offences=offence.sum(), compared=offence.count())
    return counts["compared"].sum() >= 100 and holds_as_a_rule(counts["offences"], counts["compared"], 0.002)


def arithmetic(profile: Profile) -> Iterator[Proposal]:
    columns = _amounts(profile)
    if len(columns) < 3:
        return
    rows = mining_rows(profile, columns).with_columns(pl.exclude("period").cast(pl.Float64))
    # A few rows rule out nearly all of the triples, before Polars sees any.
    screened = [
        series.to_list() for series in rows.drop("period").gather_every(1 + len(rows) // SCREENED_ROWS)
    ]
    explained: set[int] = set()
    for sign, operation, title in OPERATIONS:
        for a, b in combinations(range(len(columns)), 2):
            results = [
                None if x is None or y is None else operation(x, y)
                for x, y in zip(screened[a], screened[b], strict=True)
            ]
            for c in sorted(set(range(len(columns))) - {a, b} - explained):
                if not _agree(results, screened[c]):
                    continue
                left, right, result = (pl.col(str(index)) for index in (a, b, c))
                # With a term that is nearly always 0 or 1, it would only say that two columns are equal.
                trivial = any(_holds(rows, (result - term).abs() > CENT) for term in (left, right))
                if not trivial and _holds(rows, (operation(left, right) - result).abs() > CENT):
                    explained.add(c)
                    terms = (_wide(columns[index]) for index in (a, b, c))
                    metric = Matching(sql(f"ABS({{0}} {sign} {{1}} - {{2}}) > {CENT}", *terms))
                    related = [columns[c], columns[a], columns[b]]
                    check = about(
                        related, "formula", CONSISTENCY, title, metric, Never(max_violation_percent=0.2)
                    )
                    # Whatever happens to one of the three breaks the formula.
                    threats = ("order", DOMINANT, "rounded", "decimals")
                    yield replace(
                        check, covers=tuple(threat_to(c, threat) for c in related for threat in threats)
                    )


def _wide(column: ColumnProfile) -> Term:
    """A product of two integers can overflow."""
    return call("float", column.term) if column.values.dtype.is_integer() else column.term


def _agree(results: list[float | None], values: list[float | None]) -> bool:
    misses = hits = 0
    for result, value in zip(results, values, strict=True):
        if result is not None and value is not None:
            if abs(result - value) <= CENT:
                hits += 1
            elif (misses := misses + 1) > 2:
                return False
    return hits >= 4


def order(profile: Profile) -> Iterator[Proposal]:
    columns = _amounts(profile)
    if len(columns) < 2:
        return
    rows = mining_rows(profile, columns)
    pairs = list(permutations(range(len(columns)), 2))
    # Set against other rows, unrelated columns that merely lie apart still keep their order.
    thinned = rows.gather_every(1 + len(rows) // 2000)
    shuffled = thinned.sample(fraction=1, shuffle=True, seed=0)
    chance = {(a, b): (thinned[str(a)] > shuffled[str(b)]).mean() for a, b in pairs}
    found = {
        (a, b): float(share)
        for (a, b), share in chance.items()
        if isinstance(share, float) and share >= 0.05 and _holds(rows, pl.col(str(a)) > pl.col(str(b)))
    }
    for a, b in sorted(found, key=lambda pair: -found[pair]):
        small, large = columns[a], columns[b]
        if (b, a) in found and a < b:
            title = Title("{0} equals {1}")
            metric = Matching(sql("{0} <> {1}", small.term, large.term))
            yield about(
                [small, large],
                "equal",
                CONSISTENCY,
                title,
                metric,
                Never("warn", max_violation_percent=0),
                guards="order",
            )
        elif (b, a) not in found:
            title = Title("{0} is at most {1}")
            metric = Matching(sql("{0} > {1}", small.term, large.term))
            yield about(
                [small, large],
                "at_most",
                CONSISTENCY,
                title,
                metric,
                Never("warn", max_violation_percent=0, allow_outliers=True),
                guards="order",
            )
