"""Whether a sentence's own words bear out what a model has made of it. If they do not, it is refused."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isclose
from typing import Any

from sodagen.checks.claims import MIRRORED, OPPOSITES, Claim, Statement, Test
from sodagen.errors import InputError
from sodagen.llm.sentences.meaning import FORMATS, GAPS, ONLY, refuse_other_units, test_of, values_of
from sodagen.llm.sentences.names import GENERAL, Names, is_time, name_words, parts
from sodagen.llm.sentences.parser import Marks, Parser, is_grammar_word
from sodagen.llm.sentences.words import alike, event_stem, unquoted
from sodagen.profiling.profile import Role

BEFORE_ROWS = ("for", "on", "in", "all", "every", "each", "у", "для")
NEGATIVE = ("different_from", "none_of", "empty")


@dataclass(frozen=True)
class Piece:
    """The longest phrase that the grammar knows at one place, or else one word."""

    start: int
    text: str
    marks: Marks

    def all(self, *kinds: str) -> list[Any]:
        return values_of(self.marks, *kinds)

    @property
    def test(self) -> Test | None:
        return test_of(self.marks)

    @property
    def is_unknown(self) -> bool:
        return not self.marks and self.text.isalpha() and not is_grammar_word(self.text.lower())


def pieces_of(parser: Parser) -> Iterator[Piece]:
    start = 0
    while start < len(parser.words):
        found = parser.match("piece", start) or {(start + 1, ())}
        end = max(end for end, _ in found)
        first, *others = sorted((marks for at, marks in found if at == end), key=lambda m: (len(m), repr(m)))
        named = (
            mark for marks in others for mark in marks if mark.kind in ("column", "kind", "row", *FORMATS)
        )
        yield Piece(start, " ".join(parser.tokens[start:end]), (*first, *named))
        start = end


def refuse_unchecked(pieces: Sequence[Piece]) -> None:
    for piece in pieces:
        if piece.all("unchecked") and not piece.all("column", "kind"):
            raise InputError(f"“{piece.text}” is vague, or takes it beyond one row's columns")


def borne_out(statement: Statement, pieces: Sequence[Piece], names: Names) -> Statement:
    """The reading, with a gap's unit and the choice between < and <= from the words."""
    keeps_numbers(statement, pieces)
    keeps_joints(statement, pieces, "or")
    keeps_joints(statement, pieces, "and")
    _keeps_names(statement, pieces, names)
    _names_its_columns(statement, pieces, names)
    test = _test_in(statement, _without_conditions(statement, pieces, names), names)
    read = statement.model_copy(update={"must_be": test, "gap_in": _gap_unit(statement, pieces, names)})
    if read.gap_in and test in ("at_most", "less_than") and _is_reversed(read, names):
        raise InputError("the model's reading has the dates the wrong way round, so no row could break it")
    return read


def _is_reversed(gap: Claim, names: Names) -> bool:
    times = [names.columns[name].values.dt.epoch("s") for name in gap.columns if is_time(names.columns[name])]
    return len(times) == 2 and (times[0] < times[1]).sum() > (times[0] > times[1]).sum()


def _numbers(claim: Claim) -> list[float]:
    listed = [float(value) for value in claim.values if re.fullmatch(r"-?\d+(\.\d+)?", value)]
    return [*listed, *(part for part in claim.formula if isinstance(part, float))]


def _stated_numbers(piece: Piece) -> list[float]:
    scale = 7 if piece.all("unit") == ["weeks"] else 0.01 if piece.all("percent") else 1
    numbers = [*(number.value for number in piece.all("number")), *piece.all("factor")]
    return [
        float(one) * scale
        for one in (*numbers, *(1 for _ in piece.all("one")), *(0 for _ in piece.all("zero")))
    ]


def keeps_numbers(statement: Statement, pieces: Sequence[Piece]) -> None:
    """Each of the sentence's numbers and dates is used, a factor as a factor, and no others are."""
    claims, formula = (statement, *statement.conditions), statement.formula
    factors = [
        a for a, b in (*pairwise(formula), *pairwise(formula[::-1])) if b == "*" and isinstance(a, float)
    ]
    divisors = [b for a, b in pairwise(formula) if a == "/" and isinstance(b, float) and b]
    unused = [number for claim in claims for number in _numbers(claim)]
    for piece in pieces:
        for number in _stated_numbers(piece):
            fitting = [one for one in unused if isclose(one, number)]
            if piece.all("factor", "percent", "×"):
                fitting = [one for one in fitting if one in factors and one not in divisors]
                fitting += [one for one in divisors if one in unused and isclose(1 / one, number)]
            if fitting:
                unused.remove(fitting[0])
            elif not _is_implied(number, piece, statement):
                raise InputError(f"the reading leaves out the number in “{piece.text}”")
    dates = {value for claim in claims for value in claim.values if re.match(r"\d{4}-\d\d-\d\d", value)}
    has_zero = any(piece.all("not") for piece in pieces)  # “no discount”
    if any(one or not has_zero for one in unused) or dates != {d for p in pieces for d in p.all("date")}:
        raise InputError("the reading has other numbers than the sentence")


def _is_implied(number: float, piece: Piece, rule: Claim) -> bool:
    if rule.must_be == "unique":
        return piece.text == "twice"
    if rule.must_be == "one_of":  # “three plans: a, b and c”
        return number == len(rule.values) and not piece.test and not _numbers(rule)
    return number == 0 and len(rule.columns) > 1  # “a minus b is not negative”


def keeps_joints(statement: Statement, pieces: Sequence[Piece], word: str) -> None:
    """Each “or” or “and” joins two things of the reading."""
    claims = (statement, *statement.conditions)
    said = sum(len(piece.all(word)) for piece in pieces)
    # One ends a list, whose other items have commas.
    joined = sum(claim.must_be in ("one_of", "none_of") and len(claim.values) > 1 for claim in claims)
    if word == "or":
        commas = sum(piece.text == "," for piece in pieces)
        items = sum(len(claim.values) - 1 for claim in claims if claim.must_be in ("one_of", "none_of"))
        joined = max(joined, items - commas) + bool(statement.or_when)
    else:
        joined += bool(statement.and_when) + bool(statement.gap_in or statement.formula)
        joined += statement.must_be == "unique" and bool(statement.other_column)
    if said > joined or (word == "or" and statement.or_when and not said):
        raise InputError(f"the reading differs from the sentence in what “{word}” joins")


def _gap_unit(statement: Statement, pieces: Sequence[Piece], names: Names) -> str | None:
    """Any other unit must be a column's own. An unknown word after a number may be a unit too."""
    units = [unit for piece in pieces for unit in piece.all("unit")]
    columns = [names.columns[name] for name in statement.all_columns]
    for piece, after in pairwise(pieces):
        is_bare = piece.all("number") and not piece.all("unit", "percent", "×", "pieces")
        if is_bare and after.is_unknown and not any(mentions([after], c.name, names) for c in columns):
            raise InputError(f"“{after.text}” after a number may be a unit; leave it out, or add a comma")
    gap = next((unit for unit in units if unit in GAPS), None) if statement.gap_in else None
    if statement.gap_in and not gap:
        raise InputError("a gap in time needs minutes, hours, days or weeks")
    refuse_other_units([unit for unit in units if unit != gap], columns)
    return GAPS[gap][0] if gap else None


def _spelt(piece: Piece, claim: Claim) -> set[str]:
    """The claim's values that the piece spells out."""
    known = {value for kinds in piece.all("kind") for name, value in kinds if name == claim.column}
    return {v for v in claim.values if v in known or v in (unquoted(piece.text), piece.text)}


def _keeps_names(statement: Statement, pieces: Sequence[Piece], names: Names) -> None:
    """The sentence's columns and values are in the reading, and the reading's values in the sentence."""
    claims = (statement, *statement.conditions)
    for place, piece in enumerate(pieces):
        if any(_spelt(piece, claim) for claim in claims):
            continue
        is_name = piece.all("column", "kind") and not piece.all("row") and not is_grammar_word(piece.text)
        is_used = any(piece in mentions(pieces, name, names) for name in statement.all_columns)
        if _narrows_the_rows(pieces, place) or ((is_name or unquoted(piece.text)) and not is_used):
            raise InputError(f"the model's reading leaves out “{piece.text}”")
    if statement.must_be != "format" and names.columns[statement.column].is_text:
        spelt = {value for piece in pieces for value in _spelt(piece, statement)}
        if invented := [value for value in statement.values if value not in spelt]:
            raise InputError(f"the model's reading lists “{invented[0]}”, which the sentence does not")


def _narrows_the_rows(pieces: Sequence[Piece], place: int) -> bool:
    """As the first word of “paid orders” or “online discounts” does."""
    piece, after = pieces[place], pieces[place + 1 : place + 2]
    if piece.all("kind"):
        return any(one.all("row") for one in after)
    starts = not place or pieces[place - 1].text.lower() in BEFORE_ROWS
    is_new = piece.is_unknown and piece.text.lower() not in GENERAL
    return is_new and starts and any(one.all("row", "column") for one in after)


def mentions(pieces: Sequence[Piece], name: str, names: Names) -> list[Piece]:
    """Those that name the column, or else those that have a word of its name."""
    own = [word for word in name_words(names.columns[name]) if word not in GENERAL]
    return [piece for piece in pieces if any(name in found for found in piece.all("column"))] or [
        piece
        for piece in pieces
        if any(alike(event_stem(word), event_stem(one)) for word in parts(piece.text) for one in own)
    ]


def _names_its_columns(statement: Statement, pieces: Sequence[Piece], names: Names) -> None:
    """Dates are few, and the data tells which way they go. One other column may go by another word."""
    unnamed = [
        names.columns[name]
        for name in statement.columns
        if not mentions(pieces, name, names) and not is_time(names.columns[name])
    ]
    is_anchored = len(statement.columns) > 1 or set(statement.values) - {"0"}
    if unnamed and (len(unnamed) > 1 or not is_anchored or unnamed[0].role is Role.IDENTIFIER):
        raise InputError(f"the model took it for a rule on {unnamed[0].name}, which it does not name")
    formats = {mark.kind for piece in pieces for mark in piece.marks}.intersection(FORMATS)
    if statement.must_be == "format" and not formats.issuperset(statement.values):
        raise InputError("the model's reading has a format, which the sentence does not")


def _without_conditions(statement: Statement, pieces: Sequence[Piece], names: Names) -> list[Piece]:
    """What is left for the rule, once each condition has been found in the words."""
    left, excepted = list(pieces), 0
    for condition in statement.conditions:
        own = _stating(condition, left, names)
        before = [piece for piece in pieces if own and piece.start <= own[0].start]
        opening = next((p for p in reversed(before) if p.all("when", "unless") or p.text == ","), None)
        is_exception = bool(opening and opening.all("unless"))
        if not own or _stated_test(own, is_exception, condition.must_be) != condition.must_be:
            raise InputError(
                f"the model's reading has a condition on {condition.column} that the words do not"
            )
        if any(piece.all("only") for piece in before):
            raise InputError(ONLY)
        left, excepted = [piece for piece in left if piece not in own], excepted + is_exception
    if excepted > 1:
        raise InputError("its exception has two conditions; say it with “if”")
    openings = [piece for piece in pieces if piece.all("when", "unless")]
    if len(openings) > len(statement.conditions) or excepted < sum(bool(p.all("unless")) for p in openings):
        raise InputError(f"the model's reading leaves out the condition after “{openings[-1].text}”")
    return left


def _stating(condition: Claim, pieces: Sequence[Piece], names: Names) -> list[Piece]:
    """The pieces that state a condition. None do unless all its values are spelt out."""
    if numbers := _numbers(condition):
        own = [piece for piece in pieces if set(_stated_numbers(piece)) & set(numbers)]
        return (
            own[: len(numbers)] if mentions(pieces, condition.column, names) and not condition.formula else []
        )
    if condition.values:
        own = [p for p in pieces if _spelt(p, condition) or set(p.all("date")) & set(condition.values)]
        found = {value for piece in own for value in (*_spelt(piece, condition), *piece.all("date"))}
        return own if found >= set(condition.values) else []
    return []


def _stated_test(pieces: Sequence[Piece], is_exception: bool, read: Test) -> Test | None:
    """Bare values state a list, which the reading may have written as an equality."""
    test = next(filter(None, (piece.test for piece in pieces)), None)
    if test in (None, "equal_to", "different_from"):
        is_exception ^= test == "different_from"
        test = "one_of" if read in ("one_of", "none_of") else "equal_to"
    assert test
    return OPPOSITES.get(test) if any(piece.all("not") for piece in pieces) != is_exception else test


def _test_in(rule: Claim, pieces: Sequence[Piece], names: Names) -> Test:
    """Every comparison and negation that no condition has taken must be in the rule's test."""
    negations = sum(len(piece.all("not", "repeats")) for piece in pieces)
    stating = [piece for piece in pieces if piece.test in (*MIRRORED, "between")]
    stating = [piece for piece in stating if piece.all("unit")] if rule.gap_in else stating
    test = stating[0].test if len(stating) == 1 else None
    if rule.must_be in MIRRORED and test and test in MIRRORED:
        test = OPPOSITES[test] if negations % 2 else test
        for is_left in _sides(rule, stating[0], pieces, names):
            said = test if is_left else MIRRORED[test]
            if rule.must_be in (said, MIRRORED[OPPOSITES[said]]):  # small models mix up < and <=
                return said
    elif rule.must_be == "between":
        if test == "between" and not negations:
            return rule.must_be
    elif not stating and rule.must_be not in MIRRORED:
        negations += sum(piece.test in NEGATIVE for piece in pieces)
        is_nothing = rule.values == ("0",) and not any(map(_stated_numbers, pieces))  # “no discount”
        if rule.must_be == "unique" or negations % 2 == ((rule.must_be in NEGATIVE) != is_nothing):
            return rule.must_be
    raise InputError("the model's reading has another comparison or negation than the sentence")


def _sides(rule: Claim, comparison: Piece, pieces: Sequence[Piece], names: Names) -> list[bool]:
    """Whether the rule's column is the left side of the sentence's comparison. Where open, the data tells."""
    if len(rule.columns) == 1 or rule.gap_in:
        return [True]
    own, others = (
        {piece.start for name in some for piece in mentions(pieces, name, names)}
        for some in (rule.columns[:1], rule.columns[1:])
    )
    left = min(own - others, default=comparison.start)
    right = min(others - own, default=comparison.start)
    return [True, False] if left == right else [left < right]
