"""From the marks that the grammar leaves to a typed rule."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, cast, get_args

import polars as pl

from sodagen.checks.claims import SIGNS, Claim, Statement, Test
from sodagen.errors import InputError
from sodagen.llm.sentences.names import Names, is_time, name_words, unit_of
from sodagen.llm.sentences.numbers import Number
from sodagen.llm.sentences.parser import Mark, Marks, Parser, is_grammar_word
from sodagen.llm.sentences.words import folded, unquoted
from sodagen.profiling.profile import ColumnProfile
from sodagen.table import Type

FORMATS = ("email", "phone", "url", "uuid", "ip", "card")
OPERATORS = {"+": "+", "-": "-", "×": "*", "÷": "/"}
GAPS = {"minutes": ("minutes", 1), "hours": ("hours", 1), "days": ("days", 1), "weeks": ("days", 7)}
NOTHING = {"0", "0.0", "false", "no", "n", "none", "нет"}
ONLY = "with “only” it is open which way the condition goes; say it with “if” alone"


class Misfit(Exception):
    """This way to match the words does not suit the columns, as a date that is compared with a number."""


def read(parser: Parser) -> Statement | None:
    """None if the grammar does not account for every word. Raises InputError if it does so in two ways."""
    found = set()
    for marks in parser.whole("sentence"):
        with suppress(Misfit):
            found.add(_statement(marks, parser.names))
    if len(found) > 1:
        raise InputError("it can be read in more than one way")
    return found.pop() if found else None


def statement_of(rule: Claim, conditions: Sequence[Claim], either: bool) -> Statement:
    if len(conditions) > 2:
        raise InputError("it has more than two conditions")
    for condition in conditions:
        if condition.must_be == "unique":
            raise InputError("being unique cannot be a condition")
        is_list = {condition.must_be, rule.must_be} <= {"one_of", "none_of"}
        if condition == rule or (is_list and condition.column == rule.column):
            raise InputError(f"its condition and its rule say the same of {rule.column}, or the opposite")
    places = ("when", "or_when" if either else "and_when")
    return Statement(**rule.model_dump(), **dict(zip(places, conditions, strict=False)))


def values_of(marks: Sequence[Mark], *kinds: str) -> list[Any]:
    return [mark.value for mark in marks if mark.kind in kinds]


def test_of(marks: Sequence[Mark]) -> Test | None:
    return next((cast(Test, mark.kind) for mark in marks if mark.kind in get_args(Test)), None)


def _statement(marks: Marks, names: Names) -> Statement:
    rule: list[Mark] = []
    conditions: list[list[Mark]] = []
    current = rule
    for mark in marks:
        if mark.kind in ("when", "or", "unless"):
            conditions.append(current := [])
        elif mark.kind == "rule":
            current = rule
        current.append(mark)
    claims = [claim_of(one, names) for one in (rule, *conditions)]
    kinds = [mark.kind for mark in marks]
    if "only" in kinds and {"when", "unless"}.intersection(kinds[kinds.index("only") :]):
        raise InputError(ONLY)
    if any(values_of(one, "required", "only") for one in conditions):
        raise Misfit
    return statement_of(claims[0], claims[1:], either="or" in kinds)


def claim_of(marks: Sequence[Mark], names: Names) -> Claim:
    kinds = [mark.kind for mark in marks]
    claim = _positive(marks, names)
    if "none" in kinds and "not" not in kinds:  # “ни один” goes with “не”
        raise Misfit
    if kinds.count("not") > 1:
        raise InputError("it has two negations; say what must hold")
    if "not" in kinds and "required" in kinds:
        raise InputError(f"it says that {claim.column} is not required, which no row can break")
    if ("not" in kinds) != ("repeats" in kinds):
        claim = claim.negated()
    return claim.negated() if "unless" in kinds else claim


def _positive(marks: Sequence[Mark], names: Names) -> Claim:
    kinds, test = {mark.kind for mark in marks}, test_of(marks)
    columns = [_the_one(found, names) for found in values_of(marks, "column", "event")]
    if "kind" in kinds:
        return _of_a_kind(values_of(marks, "kind"), columns)
    first, *others = columns
    if "event" in kinds and "gap" not in kinds and test not in (*SIGNS, "between"):
        raise Misfit
    if "gap" in kinds:
        return _gap(marks, test or "equal_to", *(columns[::-1] if "backwards" in kinds else columns))
    if kinds & {*OPERATORS, "factor", "percent"}:
        return _formula(marks, test, columns)
    if "repeats" in kinds or test == "unique":
        return Claim(column=first.name, must_be="unique", other_column=others[0].name if others else None)
    if test == "format" or kinds.intersection(FORMATS):
        return _format(first, kinds.intersection(FORMATS) or {*name_words(first)[-1:]})
    if "has" in kinds:
        _refuse_if_nothing_is_a_value(first)
    if not test or test in ("filled_in", "empty"):
        return Claim(column=first.name, must_be=test or "filled_in")
    if others:
        return _compared(first, test, others[0])
    return _against_values(marks, test, first, names)


def _the_one(found: Sequence[str], names: Names) -> ColumnProfile:
    if len(found) > 1:
        raise InputError(f"it may be about {' or '.join(found)}")
    return names.columns[found[0]]


def _of_a_kind(kinds: Sequence[Sequence[tuple[str, str]]], named: Sequence[ColumnProfile]) -> Claim:
    owners = set.intersection(*({name for name, _ in kind} for kind in kinds), *({c.name} for c in named))
    if not owners:
        raise Misfit
    values = [value for kind in kinds for name, value in kind if name in owners]
    if len(values) > len(kinds):
        raise InputError(
            f"it is open which value of {' or '.join(sorted(owners))} it means; name and quote it"
        )
    return Claim(column=owners.pop(), must_be="one_of", values=tuple(dict.fromkeys(values)))


def _gap(marks: Sequence[Mark], test: Test, *columns: ColumnProfile) -> Claim:
    (number,), (unit,) = values_of(marks, "number"), values_of(marks, "unit")
    if unit not in GAPS or len(columns) != 2 or columns[0] is columns[1] or not all(map(is_time, columns)):
        raise Misfit
    unit, length = GAPS[unit]
    # Between two times, a day may be 24 hours or one of the calendar.
    if unit == "days" and all(column.values.dtype == pl.Datetime for column in columns):
        raise Misfit
    later, earlier = (column.name for column in columns)
    values = (Number(number.value * length, "").text,)
    return Claim(column=later, must_be=test, other_column=earlier, values=values, gap_in=cast(Any, unit))


def _formula(marks: Sequence[Mark], test: Test | None, columns: Sequence[ColumnProfile]) -> Claim:
    is_number = all(column.is_number for column in columns) and not values_of(marks, "text", "date", "unit")
    test = "equal_to" if test == "one_of" and len(values_of(marks, "number")) == 1 else test
    if not is_number or not test or test not in SIGNS or len(columns) < 2:
        raise Misfit
    _, *formula = _terms(marks)
    if columns[0].name in formula or values_of(marks, "zero_or"):
        raise Misfit
    if formula[-3:-1] == [1 / 3, "*"]:
        formula[-3:] = [formula[-1], "/", 3.0]
    if values_of(marks, "moved"):  # a + b <= c is a <= c - b
        sign, moved, *formula = formula
        formula = [moved] if (sign, formula) == ("-", [0]) else [*formula, "-" if sign == "+" else "+", moved]
    return Claim(column=columns[0].name, must_be=test, formula=tuple(formula))


def _terms(marks: Sequence[Mark]) -> Iterator[str | float]:
    scale = 100 if values_of(marks, "percent") else 1
    for kind, value in marks:
        if kind == "column":
            yield value[0]
        elif kind in ("number", "zero"):
            yield float(value.value / scale if value else 0)
        elif kind in ("factor", "percent"):
            yield from (float(value), "*") if value else ("*",)
        elif kind in OPERATORS:
            yield OPERATORS[kind]


def _format(column: ColumnProfile, stated: set[str]) -> Claim:
    """“Is valid” takes the format from the column's name."""
    formats = {"phone" if word == "телефон" else word for word in stated}.intersection(FORMATS)
    if not formats or not column.is_text:
        raise Misfit
    return Claim(column=column.name, must_be="format", values=tuple(formats))


def _refuse_if_nothing_is_a_value(column: ColumnProfile) -> None:
    has_zero = column.is_number and (column.values == 0).any()
    if has_zero or any(str(tally.value).lower() in NOTHING for tally in column.tallies):
        raise InputError(
            f"having no {column.name} may mean that it is empty, or that it is 0 or “no”; "
            "say “is filled in”, “is empty” or its value"
        )


def _compared(column: ColumnProfile, test: Test, other: ColumnProfile) -> Claim:
    both = (column, other)
    if column is other or len({(one.is_number, is_time(one), one.is_text) for one in both}) > 1:
        raise Misfit
    if len({unit_of(one) for one in both} - {None}) > 1:
        raise InputError(f"{column.name} and {other.name} have different units")
    return Claim(column=column.name, must_be=test, other_column=other.name)


def refuse_other_units(units: Sequence[str], columns: Sequence[ColumnProfile]) -> None:
    for unit in units:
        if unit not in map(unit_of, columns):
            raise InputError(
                f"nothing says that {columns[0].name} is in {unit}; "
                "give the number in the column's own unit, without naming it"
            )


def _against_values(marks: Sequence[Mark], test: Test, column: ColumnProfile, names: Names) -> Claim:
    given = values_of(marks, "number", "date", "text")
    if column.is_number and not values_of(marks, "date", "text"):
        refuse_other_units(values_of(marks, "unit"), [column])
        values = _numbers(given, test) or ["0"]
        if values_of(marks, "zero_or") and values != ["0"]:
            raise Misfit
        test = "equal_to" if test == "one_of" and len(values) == 1 else test
    elif is_time(column) and given and given == values_of(marks, "date") and not values_of(marks, "zero_or"):
        values = given
    elif test in ("one_of", "equal_to", "different_from") and given and not values_of(marks, "unit"):
        values = _texts([one.written if isinstance(one, Number) else one for one in given], column, names)
        test = "none_of" if test == "different_from" else "one_of"
    else:
        raise Misfit
    return Claim(column=column.name, must_be=test, values=tuple(values))


def _numbers(numbers: Sequence[Number], test: Test) -> list[str]:
    if test == "between" and numbers[0].value > numbers[1].value:
        raise Misfit
    if len(numbers) > 1 and numbers[-1].has_scale and any(n.value and not n.has_scale for n in numbers):
        raise InputError(
            f"it is open whether the end of “{numbers[-1].written}” goes with each number; use digits"
        )
    if test == "one_of" and len(numbers) > 1 and any("," in number.written for number in numbers):
        raise InputError("a comma in its list may part two numbers or be in one; put a space after each item")
    return [number.text for number in numbers]


def _texts(texts: Sequence[str], column: ColumnProfile, names: Names) -> list[str]:
    if column.column.type is Type.BOOLEAN and len(texts) == 1 and texts[0].lower() in ("true", "false"):
        return [texts[0].lower()]
    if not column.is_text:
        raise Misfit
    found = {text: (unquoted(text),) if unquoted(text) else names.values(text, column) for text in texts}
    if unclear := next((text for text, values in found.items() if len(values) > 1), None):
        raise InputError(f"{column.name} has “{unclear}” in several spellings; quote the one that is meant")
    known = {value for values in found.values() for value in values}
    # A word that the column lacks is a new value only if it cannot stand for one that the list leaves out.
    is_whole = len(known) > 1 and known >= {str(tally.value) for tally in column.usual_values}
    for text in (text for text, values in found.items() if not values):
        if not is_whole or " " in text or is_grammar_word(folded(text)) or names.named(text):
            raise Misfit
    return [values[0] if values else text for text, values in found.items()]
