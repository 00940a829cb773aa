"""Amounts that bound one another, or that are the sum or product of others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from math import prod

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, Never, Proposal, Title
from sodagen.checks.metrics import Matching
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.stats import number
from sodagen.rules.common import about, holds_as_a_rule, mining_rows, threat_to, with_exceptions
from sodagen.sql.terms import Term, call, chained, sql
from sodagen.table import vocabulary

CONSISTENCY = Family.CONSISTENCY
CENT = 0.011  # a result may have been rounded
SCREENED_ROWS = 24
MOST_SUMMED = 24  # columns, among which sums of more than two are looked for
WHOLE_WORDS = vocabulary("total totale gross max maximum high all sum limit capacity всего итого макс")
PART_WORDS = vocabulary("net min minimum low мин")
Places = tuple[int, ...]
BROKEN_BY_CHANCE = 0.05  # of shuffled rows, for an order to say something
FEWEST_COMPARED = 10  # rows, as fewer fit a formula by luck
AMPLE_ROWS = 100  # that show a relation, however many others are empty
FEWEST_HITS = 4  # rows, as fewer may be chance
CLOSE, OFTEN_CLOSE = 0.2, 0.06  # of the usual room to a bound is left, in that share of each window's rows
STRAY_ROWS = 0.002  # so few that break a relation are errors in the data


def _amounts(profile: Profile) -> list[ColumnProfile]:
    return [column for column in profile.having(Role.MEASURE) if column.distinct > 2][: tuning.MINED_COLUMNS]


def _holds(rows: pl.DataFrame, violation: pl.Expr, slack: float = 0) -> bool:
    counts = rows.group_by("period").agg(violations=violation.sum(), compared=violation.count())
    enough = counts["compared"].sum() >= min(AMPLE_ROWS, max(FEWEST_COMPARED, len(rows) / 2))
    return enough and holds_as_a_rule(counts["violations"], counts["compared"], STRAY_ROWS, slack)


def arithmetic(profile: Profile) -> Iterator[Proposal]:
    columns = _amounts(profile)
    if len(columns) < 3:
        return
    rows = mining_rows(profile, columns).with_columns(pl.exclude("period").cast(pl.Float64))
    # A few rows rule out nearly all formulas, before Polars sees any.
    few = [series.to_list() for series in rows.drop("period").gather_every(1 + len(rows) // SCREENED_ROWS)]
    explained: set[int] = set()
    for sign, result, terms in (*_of_two(few), *_long_sums(rows.drop("period")[:, :MOST_SUMMED])):
        # With a term that is nearly always 0 or 1, a shorter formula says the same.
        shorter = combinations(terms, len(terms) - 1)
        if result in explained:
            continue
        # Columns that are nearly all zero would nearly meet any formula.
        off, telling = _off(sign, result, terms), rows.filter(pl.col(str(result)) != 0)
        slack = 0 if _holds(rows, off) else tuning.NEARLY
        if slack and not _holds(telling, off, slack):
            continue
        if not any(_holds(rows, _off(sign, result, fewer), slack) for fewer in shorter):
            explained.add(result)
            check = _formula(sign, columns[result], [columns[n] for n in terms])
            if slack:
                yield with_exceptions(check)
                continue
            # A factor that moves takes the product with it, whose average is watched.
            is_watched = sign == "*" and any(columns[result] is main for main in profile.breakdown.amounts)
            means = (threat_to(columns[n], "mean") for n in terms if is_watched)
            yield replace(check, covers=(*check.covers, *means))


def _off(sign: str, result: int, terms: Places) -> pl.Expr:
    values = [pl.col(str(n)) for n in terms]
    whole = sum(values[1:], values[0]) if sign == "+" else prod(values[1:], start=values[0])
    return (whole - pl.col(str(result))).abs() > CENT * max(1, len(terms) / 2)


def _formula(sign: str, result: ColumnProfile, terms: Sequence[ColumnProfile]) -> Proposal:
    title = Title("{0} equals {1} plus {2}") if sign == "+" else Title("{0} equals {1} times {2}")
    if len(terms) > 2:
        title = Title("{0} is the sum of {others}")
    gap = sql("ABS({0} - {1})", chained(sign, map(_wide, terms)), _wide(result))
    metric = Matching(sql("{0} > {1}", gap, round(CENT * max(1, len(terms) / 2), 3)))
    check = about([result, *terms], "formula", CONSISTENCY, title, metric, Never.mined(100 * STRAY_ROWS))
    # Whatever happens to one of them breaks the formula.
    threats = ("rounded", "decimals", "negatives", *(f"order with {c.name}" for c in (result, *terms)))
    return replace(check, covers=tuple(threat_to(c, threat) for c in (result, *terms) for threat in threats))


def _of_two(few: Sequence[list[float | None]]) -> Iterator[tuple[str, int, Places]]:
    for sign, operation in (("+", sum), ("*", prod)):
        for terms in combinations(range(len(few)), 2):
            pairs = zip(few[terms[0]], few[terms[1]], strict=True)
            results = [None if x is None or y is None else operation((x, y)) for x, y in pairs]
            yield from (
                (sign, n, terms) for n, own in enumerate(few) if n not in terms and _agree(results, own)
            )


def _long_sums(rows: pl.DataFrame) -> Iterator[tuple[str, int, Places]]:
    """Of three to six terms. Totals over a few rows must add up too, and can be looked up in two halves."""
    filled = rows[:, [n for n, values in enumerate(rows) if values.null_count() < len(rows) / 2]].drop_nulls()
    if filled.width < 4 or len(filled) < FEWEST_COMPARED:
        return
    some = filled.gather_every(len(filled) // 8)
    totals = {
        int(values.name): round(100 * sum(v * (7 + n * n) for n, v in enumerate(values))) for values in some
    }
    halves: dict[int, list[Places]] = {}
    for size in (1, 2, 3):
        for terms in combinations([n for n in totals if totals[n]], size):
            halves.setdefault(sum(totals[n] for n in terms), []).append(terms)
    for result, total in totals.items():
        found = {
            (*first, *second)
            for part, firsts in halves.items()
            for second in halves.get(total - part, ())[:3]
            for first in firsts[:3]
            if first[-1] < second[0] and result not in (*first, *second) and len(first + second) > 2
        }
        yield from (("+", result, terms) for terms in sorted(found, key=lambda one: (len(one), one))[:3])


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
    return hits >= FEWEST_HITS


def order(profile: Profile) -> Iterator[Proposal]:
    columns = [column for column in _amounts(profile) if not column.meaning.limits]
    if len(columns) < 2:
        return
    rows = mining_rows(profile, columns)
    thinned = rows.drop("period").gather_every(1 + len(rows) // 2000)
    # Set against other rows, unrelated columns that merely lie apart still keep their order.
    own, shuffled = thinned.get_columns(), thinned.sample(fraction=1, shuffle=True, seed=0).get_columns()
    chance = {
        (a, b): number((own[a] > shuffled[b]).mean())
        for a, b in permutations(range(len(columns)), 2)
        if number((own[a] > own[b]).mean()) < tuning.BROKEN_PERIODS
    }
    found = [
        (a, b)
        for a, b in sorted(chance, key=lambda pair: -chance[pair])
        if chance[a, b] >= BROKEN_BY_CHANCE and _are_akin(columns[a], columns[b], own[a], own[b])
        if _holds(rows, pl.col(str(a)) > pl.col(str(b)))
    ]
    # The rows of a series, or of an entity, repeat each other, so they are little evidence.
    if profile.plan.is_series or profile.breakdown.entity:
        found = [(a, b) for a, b in found if _is_a_bound(columns[a], columns[b])]
    strict = {pair for pair in found if pair[::-1] not in found}
    # An order that follows from two others needs no check.
    found = [(a, b) for a, b in found if not any({(a, n), (n, b)} <= strict for n in range(len(columns)))]
    for a, b in found:
        small, large = pair = [columns[a], columns[b]]
        if (b, a) in found and a < b:
            title, metric = Title("{0} equals {1}"), Matching(sql("{0} <> {1}", small.term, large.term))
            yield about(
                pair, "equal", CONSISTENCY, title, metric, Never.mined(), guards=f"order with {large.name}"
            )
        elif (b, a) not in found:
            title, metric = Title("{0} is at most {1}"), Matching(sql("{0} > {1}", small.term, large.term))
            expect = replace(Never.mined(), allow_outliers=True)
            yield about(
                pair,
                "at_most",
                CONSISTENCY,
                title,
                metric,
                expect,
                guards=f"order with {large.name}",
                extra=small.is_whole and not _are_named_alike(small, large),
            )


def _is_a_bound(small: ColumnProfile, large: ColumnProfile) -> bool:
    """Two levels that have only lain apart for a few months will cross. Values often come near a bound."""
    if large.column.words & WHOLE_WORDS or small.column.words & PART_WORDS:
        return True
    room = (large.values - small.values).set(small.values == 0, None)
    is_close = room <= CLOSE * number(room.median())
    return all(number(part.mean()) >= OFTEN_CLOSE for part in small.layout.split(is_close))


def _are_akin(small: ColumnProfile, large: ColumnProfile, *values: pl.Series) -> bool:
    """Whether they measure the same thing: by their names, or as they rise and fall together."""
    alike = number(pl.select(pl.corr(*values, method="spearman").fill_nan(0)).item())
    return small.is_whole == large.is_whole and alike > (
        tuning.NAMED_AKIN if _are_named_alike(small, large) else tuning.CORRELATED
    )


def _are_named_alike(small: ColumnProfile, large: ColumnProfile) -> bool:
    own, other = small.column.words, large.column.words
    return any(len(word) > 2 for word in own & other) or bool(other & WHOLE_WORDS or own & PART_WORDS)
