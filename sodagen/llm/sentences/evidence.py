"""Whether a sentence's own words bear out what a model has made of it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from sodagen.checks.claims import Claim, Statement
from sodagen.errors import InputError
from sodagen.llm.sentences import vocabulary as known
from sodagen.llm.sentences.clause import Clause, alike, plain, whole
from sodagen.llm.sentences.readings import Readings
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.table import words_of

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
SUM = r"sum|total|сумм\w+|всего"
PERIOD = r"(?:per|an?|each|every|за|в) (?:day|week|month|year|день|неделю|месяц|год)"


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
    for claim in claims:
        _bear_out_list(claim, clause, profile)
    if (
        statement.gap_in
        and statement.must_be in ("at_most", "less_than")
        and _is_reversed(statement, profile)
    ):
        raise InputError("the model's reading has the dates the wrong way round, so no row could break it")


def _is_reversed(gap: Claim, profile: Profile) -> bool:
    times = [c.values.dt.epoch("s") for c in profile.named(gap.columns) if c.values.dtype.is_temporal()]
    return len(times) == 2 and (times[0] < times[1]).sum() > (times[0] > times[1]).sum()


def _bear_out_list(claim: Claim, clause: Clause, profile: Profile) -> None:
    """A model may copy the values that it was shown. “France” may stand for FR, but some word has to."""
    (column,) = profile.named([claim.column])
    spelt = {*clause.categories(column), *clause.quoted}
    others = [value for value in claim.values if value not in spelt and column.is_text]
    spare = clause.unexplained([profile.plan.scope.table.name, column.name, *spelt])
    is_hinted = spelt or any(word[:2] == plain(value)[:2] for word in spare for value in others)
    if len(claim.values) > 1 and others and (len(others) > len(spare) or not is_hinted):
        raise InputError(f"the model's reading lists “{others[0]}”, which the sentence does not")


def _bear_out_numbers(claims: Sequence[Claim], clause: Clause) -> None:
    text, used = clause.plain, set(_numbers_in(claims))
    factors = [
        1,
        *(factor for words, own in IMPLIED.items() if re.search(whole(words), text) for factor in own),
    ]
    stated = [float(one) for one in clause.numbers if not re.fullmatch(r"\d{4}-\d\d-\d\d", one)]
    forms = [
        _as_share(number, claims[0], used, text) or {number * factor for factor in factors if factor}
        for number in stated
        if (number or 0 in used) and claims[0].must_be != "unique"
        # “Three plans: a, b and c” counts its own list.
        if number in used or not (claims[0].must_be == "one_of" and number == len(claims[0].values))
    ]
    if any(used.isdisjoint(own) for own in forms) or used - set(factors[1:]).union(*forms):
        raise InputError("the model's reading has other numbers than the sentence")
    if "-" in claims[0].formula and not re.search(whole(SUBTRACTS), text):
        raise InputError("the model's reading subtracts something, which the sentence does not")


def _as_share(number: float, claim: Claim, used: set[float], text: str) -> set[float]:
    """What may stand for it, if it is a percentage. As a factor, 10 for 10% would let anything pass."""
    shares = re.findall(r"(\d+(?:[.,]\d+)?) ?(?:%|per ?cent|процент\w*)( of| от)?", text)
    if not (own := [of for written, of in shares if float(written.replace(",", ".")) == number]):
        return set()
    forms = {number / 100} if all(own) else {number / 100, (100 + number) / 100, (100 - number) / 100, 1}
    return forms | {number, 100} if not claim.formula or used >= {number, 100} else forms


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
    spare = clause.unexplained([*explained, *(word for c in read for word in clause.names(c, table))])
    for column in (column for column in profile.columns if all(column is not one for one in read)):
        in_key = claims[0].must_be == "unique" and left.intersection(clause.names(column, table))
        if in_key or column.name.lower() in clause.exact:
            raise InputError(f"the model's reading leaves out {column.name}")
    # Dates are few and alike enough to be guessed, and the data tells which way they go.
    unnamed = [
        c
        for c in read
        if not (clause.names(c, table) or clause.categories(c) or c.values.dtype.is_temporal())
        and not _is_given_away(c, claims[0], clause, profile)
    ]
    # Beside a column that is named, or values, other words may stand for a column.
    is_anchored = len(unnamed) < len(read) or bool(values - {"0"})
    if unnamed and (
        not is_anchored or len(unnamed) > len(spare) or any(c.role is Role.IDENTIFIER for c in unnamed)
    ):
        raise InputError(f"the model took it for a rule on {unnamed[0].name}, which it does not name")


def _is_given_away(column: ColumnProfile, claim: Claim, clause: Clause, profile: Profile) -> bool:
    """By the numbers that it is held to, or, in “each order occurs once”, by the row's noun."""
    readings = Readings(clause, profile.columns, profile.plan.scope.table.name, may_imply=False)
    if claim.must_be == "unique":
        return not readings.named and any(alike(a, b) for a in clause.words for b in column.column.words)
    return claim.column == column.name and any(one.values == claim.values for one in readings.claims(column))


def with_spelt_conditions(statement: Statement, clause: Clause, profile: Profile) -> Statement:
    table = profile.plan.scope.table.name
    own = {word for column in profile.named(statement.columns) for word in clause.names(column, table)}
    starts = {word[:4] for word in clause.words if word not in own}

    def is_spelt(condition: Claim) -> bool:
        columns = profile.named(condition.columns)
        return (
            any(_numbers_in([condition]))
            or all(clause.names(column, table) for column in columns)
            or any(word[:4] in starts for value in condition.values for word in words_of(plain(value)))
        )

    spelt = [condition for condition in statement.conditions if is_spelt(condition)]
    if len(spelt) == len(statement.conditions) or statement.or_when:
        return statement
    return statement.model_copy(update={"when": next(iter(spelt), None), "and_when": None})
