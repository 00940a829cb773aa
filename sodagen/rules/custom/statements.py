"""From a typed rule to its SQL, and back to plain words."""

from datetime import date
from decimal import Decimal
from functools import partial
from math import isfinite

import polars as pl

from sodagen.checks.base import Direct
from sodagen.checks.check import Family
from sodagen.checks.claims import OPERATORS, SIGNS, Claim, Statement, Test
from sodagen.checks.metrics import Duplicates, Matching, Rows
from sodagen.checks.periods import as_text
from sodagen.common.rounding import plain_number
from sodagen.errors import InputError
from sodagen.profiling.profile import ColumnProfile, Profile
from sodagen.profiling.text_formats import formats_in_order
from sodagen.reports.wording import translated
from sodagen.rules.amounts import CENT
from sodagen.rules.custom.parsed_rule import ORDER_TOPICS, ParsedRule
from sodagen.sql.terms import Part, Term, call, chained, day_of, sql
from sodagen.table import NUMBERS

FORMATS = {format_.name: format_ for format_ in formats_in_order(None)}
WORDS: dict[Test, str] = {
    "less_than": "less than {0}",
    "at_most": "at most {0}",
    "greater_than": "greater than {0}",
    "at_least": "at least {0}",
    "equal_to": "equal to {0}",
    "different_from": "different from {0}",
    "between": "between {0} and {1}",
    "one_of": "one of {all}",
    "none_of": "none of {all}",
    "filled_in": "filled in",
    "empty": "empty",
    "unique": "unique",
}
TIME_WORDS: dict[Test, str] = {
    "less_than": "before {0}",
    "at_most": "not after {0}",
    "greater_than": "after {0}",
    "at_least": "not before {0}",
}
# The family of each test, and the topics of the built-in rules that it stands in for.
KINDS: dict[Test, tuple[Family, tuple[str, ...]]] = {
    "filled_in": (Family.COMPLETENESS, ("filled", "missing_share")),
    "unique": (Family.UNIQUENESS, ("unique",)),
    "one_of": (Family.VALIDITY, ("values",)),
    "format": (Family.VALIDITY, ("format",)),
    "between": (Family.VALIDITY, ("range", "limits", "floor", "ceiling")),
}


def read_statement(statement: Statement, profile: Profile) -> ParsedRule:
    """Raises InputError where the rule does not suit its columns."""
    columns = {column.name: column for column in profile.named(statement.all_columns)}
    if missing := [name for name in statement.all_columns if name not in columns]:
        raise InputError(f"the table has no column {missing[0]} to check")
    en, ru = (_sentence(statement, columns, language) for language in ("en", "ru"))
    family, replaces = KINDS.get(statement.must_be, (Family.VALIDITY, ()))
    if len(statement.columns) > 1 and statement.must_be != "unique":
        family = Family.CONSISTENCY
        replaces = ("formula",) if statement.formula else ("gap",) if statement.gap_in else ORDER_TOPICS
    conditions: list[Term] = []
    if statement.when:
        conditions.append(
            sql(
                "({0})",
                chained(
                    "OR" if statement.or_when else "AND",
                    (_holds(one, columns) for one in statement.conditions),
                ),
            )
        )
        replaces = ()
    broken: Direct
    concerned: Direct = Matching(conditions[0]) if conditions else Rows()
    if statement.must_be == "unique":
        key: tuple[Term, ...] = tuple(columns[name].column for name in statement.columns)
        if conditions and len(key) > 1:
            raise InputError("a key of two columns cannot have a condition; use a template")
        broken = Duplicates(
            (sql("CASE WHEN {0} THEN {1} END", conditions[0], key[0]),) if conditions else key
        )
    else:
        holds = _holds(statement, columns)
        broken = Matching(chained("AND", (*conditions, sql("NOT ({0})", holds))))
        if statement.must_be not in ("filled_in", "empty"):
            concerned = Matching(chained("AND", (*conditions, sql("(({0}) OR NOT ({0}))", holds))))
    return ParsedRule(statement.all_columns, broken, en, ru, concerned, family, replaces)


def _term(column: ColumnProfile) -> Term:
    """A sentinel such as 999 breaks a person's range, though our own checks would leave it out."""
    return column.column if column.column.type in NUMBERS and column.is_number else column.term


def _holds(claim: Claim, columns: dict[str, ColumnProfile]) -> Term:
    column, test = columns[claim.column], claim.must_be
    if test in ("filled_in", "empty"):
        value = sql("NULLIF(TRIM({0}), '')", column.term) if column.is_text else column.column
        return sql("{0} IS NULL" if test == "empty" else "{0} IS NOT NULL", value)
    if test == "format" and len(claim.values) == 1 and claim.values[0] in FORMATS:
        return call("matches", as_text(column.column), FORMATS[claim.values[0]].pattern)
    ordered = column.is_number or column.values.dtype.is_temporal()
    if test not in ("equal_to", "different_from", "one_of", "none_of") and not ordered:
        raise InputError(f"{column.name} holds neither numbers nor dates")
    if claim.formula and test in SIGNS:
        return _equation(claim, columns)
    if claim.other_column and test in SIGNS and not claim.gap_in:
        return sql(f"{{0}} {SIGNS[test]} {{1}}", *_comparable(column, columns[claim.other_column]))
    if claim.gap_in and claim.other_column:
        term = _gap(columns[claim.other_column], column, claim.gap_in)
        values: tuple[Part, ...] = tuple(map(_number, claim.values))
    else:
        values = tuple(_literal(value, column) for value in claim.values)
        term = day_of(column.term) if column.values.dtype == pl.Datetime else _term(column)
    if test in SIGNS and len(values) == 1:
        return sql(f"{{0}} {SIGNS[test]} {{1}}", term, *values)
    if test == "between" and len(values) == 2:
        return sql("{0} BETWEEN {1} AND {2}", term, *values)
    if test in ("one_of", "none_of") and values:
        return sql("{0} IN ({1})" if test == "one_of" else "{0} NOT IN ({1})", term, values)
    raise InputError("it is not a whole rule")


def _equation(claim: Claim, columns: dict[str, ColumnProfile]) -> Term:
    if text := next((name for name in claim.columns if not columns[name].is_number), None):
        raise InputError(f"{text} holds no numbers")
    parts: list[Part] = []
    template = ""
    for place, part in enumerate(claim.formula):
        if part in OPERATORS:
            template += f" {part} "
            continue
        # Integers would overflow, or lose their fraction when they are divided.
        own = call("float", _term(columns[part])) if isinstance(part, str) else part
        parts.append(
            sql("NULLIF({0}, 0)", own) if claim.formula[place - 1] == "/" and isinstance(part, str) else own
        )
        template += f"{{{len(parts) - 1}}}"
    left, formula = _term(columns[claim.column]), sql(" ".join(template.split()), *parts)
    if claim.must_be == "equal_to":
        return sql("ABS({0} - {1}) <= {2}", left, formula, CENT)
    return sql(f"{{0}} {SIGNS[claim.must_be]} {{1}}", left, formula)


def _gap(earlier: ColumnProfile, later: ColumnProfile, unit: str) -> Term:
    """Days are those of the calendar."""
    both = (earlier, later)
    if not all(c.values.dtype == pl.Datetime or (c.values.dtype == pl.Date and unit == "days") for c in both):
        raise InputError(f"there are no {unit} between {earlier.name} and {later.name}")
    if unit == "days":
        return call("days_between", *(c.term if c.values.dtype == pl.Date else day_of(c.term) for c in both))
    hours = call("hours_between", earlier.term, later.term)
    return hours if unit == "hours" else sql("ROUND(3600 * {0}) / 60", hours)


def _number(text: str) -> float:
    try:
        return int(text) if text.lstrip("-").isdigit() else float(Decimal(text))
    except ArithmeticError:
        raise InputError(f"{text} is no number") from None


def _comparable(first: ColumnProfile, second: ColumnProfile) -> tuple[Term, Term]:
    kinds = {
        (column.is_number, column.is_text, column.values.dtype.is_temporal()) for column in (first, second)
    }
    if first is second or len(kinds) > 1:
        raise InputError(f"{first.name} cannot be compared with {second.name}")
    if {first.values.dtype.base_type(), second.values.dtype.base_type()} == {pl.Date, pl.Datetime}:
        return day_of(first.term), day_of(second.term)
    return _term(first), _term(second)


def _literal(value: str, column: ColumnProfile) -> Part:
    try:
        if column.is_number and isfinite(number := float(value)):
            return int(value) if value.lstrip("-").isdigit() else number
        if column.values.dtype.is_temporal():
            return date.fromisoformat(value)
        return value if column.is_text else {"true": True, "false": False}[value.lower()]
    except (ValueError, KeyError):
        raise InputError(f"{column.name} cannot hold {value}") from None


def _words(claim: Claim, columns: dict[str, ColumnProfile], language: str) -> str:
    column, test, say = columns[claim.column], claim.must_be, partial(translated, language=language)
    if test == "unique" and claim.other_column:
        return say("{0} and {1} are unique together").format(claim.column, claim.other_column)
    values = [f"“{value}”" if column.is_text else value for value in claim.values]
    operands = [claim.other_column] if claim.other_column and not claim.gap_in else values
    if claim.formula:
        spelt = (plain_number(part) if isinstance(part, float) else part for part in claim.formula)
        operands = [" ".join(spelt).replace("( ", "(").replace(" )", ")")]
    if test == "format":
        words = format_.en if (format_ := FORMATS.get("".join(claim.values))) else ""
    else:
        words = (TIME_WORDS if column.values.dtype.is_temporal() and not claim.gap_in else WORDS).get(
            test, WORDS[test]
        )
    said = say(words).format(*operands, "", "", all=", ".join(operands))
    if claim.gap_in:
        said = say("{0} {unit} after {1}").format(said, claim.other_column, unit=say(claim.gap_in))
    return say("{column} is {test}").format(column=claim.column, test=said)


def _sentence(statement: Statement, columns: dict[str, ColumnProfile], language: str) -> str:
    main, *conditions = (_words(claim, columns, language) for claim in (statement, *statement.conditions))
    given = translated(" or " if statement.or_when else " and ", language).join(conditions)
    return translated("{0} when {1}", language).format(main, given) if given else main
