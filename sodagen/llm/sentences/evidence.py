"""Whether a sentence's own words bear out what a model has made of it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from sodagen.checks.claims import Claim, Statement
from sodagen.errors import InputError
from sodagen.llm.sentences import vocabulary as known
from sodagen.llm.sentences.clause import Clause, alike, plain, whole
from sodagen.profiling.profile import Profile

# Numbers that a sentence states in a word.
IMPLIED = {
    r"weeks?|недел\w+": (7,),
    r"month|месяц\w*": (30, 31),
    r"half|половин\w+": (0.5, 2),
    r"quarter|четверт\w+": (0.25, 4),
    r"fifth|пят\w+ част\w+": (0.2, 5),
    r"twice|double|вдвое": (2,),
    r"one|a day|next day|один|одн\w+|сут\w+": (1,),
    r"no|never|not|nothing|free|не|нет|нулев\w+|без|бесплатн\w+": (0,),
}
SUBTRACTS = (
    r"-|minus|less|off|subtract\w*|deduct\w*|difference|after|plus|add\w*|минус|выч\w+|без|разниц\w+|плюс"
)
SUM, PERIOD = (
    r"sum|total|сумм\w+|всего",
    r"(?:per|an?|each|every|за|в) (?:day|week|month|год|день|неделю|месяц)",
)


def refuse_beyond_a_row(clause: Clause) -> None:
    """A word that a column's name has, or shortens, is that column's."""
    shortened = tuple(word for word in clause.of_columns if len(word) > 3)
    beyond = f"{known.UNCHECKABLE}|{SUM}" if re.search(whole(PERIOD), clause.plain) else known.UNCHECKABLE
    for word in re.findall(whole(beyond), re.sub(whole(known.AT_MOST), " ", clause.plain)):
        if word not in clause.of_columns and not word.startswith(shortened):
            raise InputError(f"“{word}” takes it beyond one row's columns; use a template")


def _numbers_in(claims: Sequence[Claim]) -> Iterator[float]:
    for part in (part for claim in claims for part in (*claim.values, *claim.formula)):
        with suppress(ValueError):
            yield float(part)


def bear_out(statement: Statement, clause: Clause, profile: Profile) -> None:
    """It must use the sentence's numbers, values and columns, and no others."""
    claims = [statement, *statement.conditions]
    # A Russian sentence's words may have been translated.
    said = " ".join((clause.plain, *clause.words))
    if statement.must_be == "format" and not (
        "format" in clause.tests
        or re.search(whole(known.FORMAT_WORDS.get(statement.values[0], "format")), said)
    ):
        raise InputError("the model's reading has a format, which the sentence does not")
    _bear_out_numbers(claims, clause)
    _bear_out_columns(claims, clause, profile)


def _bear_out_numbers(claims: Sequence[Claim], clause: Clause) -> None:
    text, used = clause.plain, set(_numbers_in(claims))
    factors = [
        1,
        *(factor for words, own in IMPLIED.items() if re.search(whole(words), text) for factor in own),
    ]
    stated = [float(one) for one in clause.numbers if not re.fullmatch(r"\d{4}-\d\d-\d\d", one)]
    is_share = re.search(r"%|percent|процент", text)
    forms = [
        {number * factor for factor in factors if factor}
        | ({number / 100, 1 + number / 100, 100} if is_share else set())
        for number in stated
        if (number or 0 in used) and claims[0].must_be != "unique"
        # “Three plans: a, b and c” counts its own list.
        if number in used or not (claims[0].must_be == "one_of" and number == len(claims[0].values))
    ]
    if any(used.isdisjoint(own) for own in forms) or used - set(factors[1:]).union(*forms):
        raise InputError("the model's reading has other numbers than the sentence")
    if "-" in claims[0].formula and not re.search(whole(SUBTRACTS), text):
        raise InputError("the model's reading subtracts something, which the sentence does not")


def _bear_out_columns(claims: Sequence[Claim], clause: Clause, profile: Profile) -> None:
    table = profile.plan.scope.table.name
    values = {value for claim in claims for value in claim.values}
    read = profile.named(dict.fromkeys(name for claim in claims for name in claim.columns))
    explained = [table, *values, *(column.name for column in read)]
    stems = tuple(word[:5] for column in read for word in column.column.words if len(word) > 5)
    left = {word for word in clause.unexplained(explained) if not word.startswith(stems)}
    for column in profile.columns:
        if lost := [v for v in clause.categories(column) if set(plain(v).split()) & left]:
            raise InputError(f"the model's reading leaves out “{lost[0]}”")
    # Dates are few and alike enough to be guessed, and the data tells which way they go.
    unnamed = [
        c
        for c in read
        if not (clause.names(c, table) or clause.categories(c) or c.values.dtype.is_temporal())
        # In “each order occurs once”, the row's noun stands for its id.
        and not (
            claims[0].must_be == "unique" and any(alike(a, b) for a in clause.words for b in c.column.words)
        )
    ]
    # Beside a column that is named, or values that give one away, other words may stand for a column.
    spare = clause.unexplained([*explained, *(word for c in read for word in clause.names(c, table))])
    is_anchored = len(unnamed) < len(read) or bool(values - {"0"})
    if unnamed and (not is_anchored or len(unnamed) > len(spare)):
        raise InputError(f"the model took it for a rule on {unnamed[0].name}, which it does not name")
