"""A list takes in new values, and a range new extremes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from math import ceil, floor, isfinite

import polars as pl
import sqlglot
from sqlglot import exp

from sodagen.checks.check import topic_in
from sodagen.checks.metrics import Invalid, Percent, Value
from sodagen.common.rounding import outward, plain_number
from sodagen.common.text import as_plain_text
from sodagen.formats.metrics import metric_of
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.soda_text import is_plain, listing, quoted, scalar
from sodagen.generating.merging.amending import CheckText
from sodagen.profiling.privacy.detection import looks_personal
from sodagen.sql import Raw, Term, call, sql

MOST_NEW_VALUES = 20
LONGEST_VALUE = 200
RANGES = ("range", "limits", "floor", "ceiling", "gap")


@dataclass(frozen=True)
class _Test:
    """A list or one end of a range, and where it stands in the check's SQL if it is there."""

    value: Term
    offence: Term
    key: str  # SodaCL's
    bound: float = 0
    span: tuple[int, int] | None = None


def allow(text: CheckText, check: ParsedCheck, periods: Periods, days: Sequence[date | None]) -> str | None:
    """Says what it has changed; None if the check is of another kind, or this would be no small change."""
    tests = _tests_in_sql(text, check, periods) if check.sql else _tests_in_keys(check, periods)
    # From the end, so that a change moves no other's place.
    notes = [
        _longer_list(text, check, test, periods, days)
        if test.key == "valid values"
        else _wider_range(text, check, test, periods, days)
        for test in sorted(tests, key=lambda test: test.span or (0, 0), reverse=True)
    ]
    return "; ".join(filter(None, notes)) or None


def _tests_in_keys(check: ParsedCheck, periods: Periods) -> list[_Test]:
    metric = metric_of(replace(check, filter=""), periods.table)
    if not isinstance(metric := metric.counted if isinstance(metric, Percent) else metric, Invalid):
        return []
    alone = replace(metric, allowed=(), pattern="", low=None, high=None)
    ends = {"valid min": replace(alone, low=metric.low), "valid max": replace(alone, high=metric.high)}
    tests = [
        _Test(metric.value, end.offence(), key, end.low or end.high or 0)
        for key, end in ends.items()
        if end != alone
    ]
    listed = _Test(metric.value, replace(alone, allowed=metric.allowed).offence(), "valid values")
    return [*tests, listed] if metric.allowed else tests


def _tests_in_sql(text: CheckText, check: ParsedCheck, periods: Periods) -> list[_Test]:
    """Where Soda's own check could not express it: on an enum, say, or with a stand-in for NULL."""
    if topic_in(check.id) not in ("values", *RANGES) or not (found := text.entry(_sql_key(check))):
        return []
    dialect, source = periods.source.dialect.name, text.source_of(found[1])
    # Blanked to the same length, so that each literal's place is its place in the file.
    blanked = re.sub(r"^\|-?", lambda mark: " " * len(mark[0]), source)
    try:
        tree = sqlglot.parse_one(re.sub(r"\$\{[^}]*\}", lambda name: "_" * len(name[0]), blanked), dialect)
    except sqlglot.errors.SqlglotError:
        return []
    counts = [
        count.this.args["ifs"][0].this
        for count in tree.find_all(exp.Count)
        if isinstance(count.this, exp.Case)
    ]
    tests = []
    for node in (
        counts[0].walk(prune=lambda node: not isinstance(node, exp.Connector | exp.Not | exp.Paren))
        if counts
        else ()
    ):
        value, offence = (
            Raw(node.this.sql(dialect)) if isinstance(node, exp.Predicate) else None,
            Raw(counts[0].sql(dialect)),
        )
        if value and isinstance(node, exp.In) and topic_in(check.id) == "values":
            start = source.index(
                " IN (", max(column.this.meta["end"] for column in node.this.find_all(exp.Column))
            ) + len(" IN (")
            return [_Test(value, offence, "valid values", span=(start, start))]
        if value and isinstance(node, exp.LT | exp.GT | exp.LTE | exp.GTE) and node.expression.is_number:
            place, bound = node.expression.find(exp.Literal).meta, float(node.expression.to_py())
            # NaN is ruled out with NOT, which turns the sign round.
            key = "valid max" if isinstance(node, exp.GT | exp.LTE) else "valid min"
            tests.append(_Test(value, offence, key, bound, (place["start"] - (bound < 0), place["end"] + 1)))
    return tests


def _sql_key(check: ParsedCheck) -> str:
    kind = "query" if check.query else "expression"
    return kind if check.section == "" else f"{check.label} {kind}"


def _offending(test: _Test, check: ParsedCheck, periods: Periods, day: date | None) -> Term:
    return sql("{0} AND ({1})", periods.rows_of(check, day), test.offence)


def _longer_list(
    text: CheckText, check: ParsedCheck, test: _Test, periods: Periods, days: Sequence[date | None]
) -> str | None:
    query, dialect = "SELECT DISTINCT {0} FROM {1} LIMIT {2}", periods.source.dialect
    found = (
        periods.source.rows(
            sql(query, test.value, _offending(test, check, periods, day), MOST_NEW_VALUES + 1)
        )
        for day in days
    )
    new: list[Value] = sorted(
        {value if isinstance(value, str | int) else float(value) for rows in found for (value,) in rows}
    )
    too_long = any(len(str(value)) > LONGEST_VALUE for value in new)
    if (
        not 0 < len(new) <= MOST_NEW_VALUES
        or too_long
        or looks_personal("value", pl.Series(new, strict=False))
    ):
        return None
    if test.span:
        text.replace_within(_sql_key(check), test.span, "".join(f"{dialect.print(value)}, " for value in new))
    elif all(is_plain(value, dialect) for value in new) and (entry := text.entry(key := _key(check, test))):
        spelt = (
            value.replace("'", "''") if isinstance(value, str) and check.section != "" else value
            for value in new
        )
        values = (*map(text.source_of, entry[1].value), *map(quoted, spelt))
        text.set_lines([key], listing(key, values, "", margin=entry[0].start_mark.column))
    else:
        return None
    return as_plain_text(f"{', '.join(map(repr, new))} {'is' if len(new) == 1 else 'are'} valid")


def _key(check: ParsedCheck, test: _Test) -> str:
    return test.key.replace(" ", "_") if check.section == "" else test.key


def _wider_range(
    text: CheckText, check: ParsedCheck, test: _Test, periods: Periods, days: Sequence[date | None]
) -> str | None:
    up = test.key == "valid max"
    query = sql(f"{'MAX' if up else 'MIN'}({{0}})", call("float", test.value))
    found = (
        periods.source.rows(sql("SELECT {0} FROM {1}", query, _offending(test, check, periods, day)))[0][0]
        for day in days
    )
    beyond = [
        value
        for value in found
        if value is not None and (not isfinite(value) or (value > test.bound if up else value < test.bound))
    ]
    if not beyond or not all(isfinite(value) and abs(value) < 2**53 for value in beyond):
        return None
    extreme = max(beyond) if up else min(beyond)
    # The next period's extreme will not be this one's.
    room = min(max(abs(extreme - test.bound), abs(extreme) / 4), abs(extreme) or 1) / 5
    bound = outward(extreme + (room if up else -room) / 2, room, up=up)
    if float(extreme).is_integer() and float(test.bound).is_integer():
        bound = floor(bound) if up else ceil(bound)
    if test.span:
        text.replace_within(_sql_key(check), test.span, plain_number(bound))
    elif text.entry(_key(check, test)):
        text.set(_key(check, test), plain_number(bound))
    else:
        return None
    _rename(text, test.bound, bound, up)
    end = "highest" if up else "lowest"
    return f"the {end} valid value is {plain_number(bound)}, not {plain_number(test.bound)}"


def _rename(text: CheckText, old: float, new: float, up: bool) -> None:
    """A range's name states its ends."""
    if entry := text.entry("name"):
        name = (
            entry[1]
            .value.replace("is not negative", "is at least 0")
            .replace("не меньше нуля", "не меньше 0")
        )
        found = list(re.finditer(rf"(?<= ){re.escape(plain_number(old))}(?![\d.]*\d)", name))
        if found and (end := found[-1 if up else 0]):
            text.set("name", scalar(name[: end.start()] + plain_number(new) + name[end.end() :]))
