"""The model fills in a typed rule, which the sentence's own words must bear out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations

from pydantic import Field

from sodagen.checks.claims import Claim, Statement, Test
from sodagen.errors import InputError, ModelError
from sodagen.llm.question import LONGEST_VALUE, Answer
from sodagen.llm.sentences import vocabulary as known
from sodagen.llm.sentences.clause import Clause, plain, whole
from sodagen.llm.sentences.comparisons import MIRRORED, UNREADABLE, Columns, claims_in
from sodagen.llm.session import Session
from sodagen.profiling.profile import ColumnProfile, Profile

MOST_COLUMNS, MOST_VALUES = 30, 6
# Numbers that a sentence states in a word.
IMPLIED = {
    r"weeks?|недел\w+": (7,),
    r"month|месяц\w*": (30, 31),
    r"half|половин\w+": (0.5, 2),
    r"quarter|четверт\w+": (0.25, 4),
    r"fifth|пят\w+ част\w+": (0.2, 5),
    r"twice|double|вдвое": (2,),
    r"one|a day|next day|один|одн\w+|сут\w+": (1,),
    r"no|never|not|nothing|free|не|нет|без|бесплатн\w+": (0,),
}
ONLY = "with “only” it is open which way the condition goes; say it with “if”"
FORBIDS = r"flag|reject|alert|warn|wrong|error|ошибк\w+|запрещ\w+"
SUBTRACTS = (
    r"-|minus|less|off|subtract\w*|deduct\w*|difference|after|plus|add\w*|минус|выч\w+|без|разниц\w+|плюс"
)
UNITS = {"minutes": r"minutes?|минут\w*", "hours": r"hours?|час(а|ов)?"}


class Reply(Answer):
    conditions: list[str] = Field(max_length=2)
    rule: str


def filled_in(clause: Clause, profile: Profile, session: Session) -> Iterator[Statement]:
    table, text = profile.plan.scope.table.name, plain(clause.text)
    if word := next(
        (
            one
            for one in clause.words
            if re.fullmatch(known.UNCHECKABLE, one) and one not in clause.of_columns
        ),
        None,
    ):
        raise InputError(f"“{word}” takes it beyond one row's columns; use a template")
    named = [c for c in profile.columns if clause.names(c, table) or clause.categories(c)]
    offered = {c.name for c in [*named, *profile.columns][: MOST_COLUMNS + len(named)]}
    columns = [_offer(c, clause) for c in profile.columns if c.name in offered]
    if not (
        reply := session.ask(
            "rule", {"table": table[:100], "columns": columns, "sentence": clause.text}, Reply
        )
    ):
        raise ModelError(session.failures[-1])
    if not reply.rule.strip() and len(reply.conditions) < 2:
        raise InputError("the model takes it for no rule on one row's columns")
    main, conditions = _sorted_out(reply, {column.name.casefold(): column for column in profile.columns})
    if len(conditions) > 2 or any(claim.must_be == "unique" for claim in conditions):
        raise InputError(UNREADABLE)
    if conditions and re.search(whole("only (if|when)|только (если|когда)"), text):
        raise InputError(ONLY)
    has_or = re.search(whole("or|или|and (for|on|in)|и (для|у)"), text) and not any(
        len(c.values) > 1 for c in (main, *conditions)
    )
    if has_or and len(conditions) == 2 and all(c.must_be in ("equal_to", "empty") for c in conditions):
        raise InputError("it has two conditions with “or” between them; make it two rules")
    main = _with_named_dates(main, clause, profile)
    _bear_out([main, *conditions], clause, profile)
    given = dict(zip(("when", "and_when"), conditions, strict=False))
    yield Statement(**_as_the_words_have_it(main, clause, text).model_dump(), **given)
    # Of “we take nothing over 30”, a model may write what is forbidden. The data then tells.
    if (
        re.search(whole(f"{known.NEGATION}|{FORBIDS}"), text)
        and main.must_be in MIRRORED
        and not main.other_column
    ):
        yield Statement(**main.model_dump() | {"must_be": known.OPPOSITES[main.must_be]}, **given)


def _offer(column: ColumnProfile, clause: Clause) -> str:
    """With its values, if they are few. A description may tell what a cryptic name is."""
    is_few = column.is_text and not column.personal and 0 < len(column.tallies) <= MOST_VALUES
    values = [str(tally.value) for tally in column.tallies] if is_few else clause.categories(column)
    return column.name[:100] + f" ({', '.join(value[:LONGEST_VALUE] for value in values)})" * bool(values)


def _sorted_out(reply: Reply, columns: Columns) -> tuple[Claim, list[Claim]]:
    """Small models mix the two fields up. The rule comes last, and a category before it is a condition."""
    *given, last = [
        one for one in (*reply.conditions, reply.rule) if one.strip() and one.casefold() not in columns
    ] or [""]
    *others, final = claims = claims_in(last, columns)
    implied = [
        c
        for c in others
        if c.must_be in ("equal_to", "one_of")
        and columns[c.column.casefold()].is_text
        and c.column != final.column
    ]
    if final.must_be in ("equal_to", "one_of") and reply.rule.casefold() in columns:
        raise InputError(UNREADABLE)
    main = _one([claim for claim in claims if claim not in implied])
    conditions = dict.fromkeys((*(claim for one in given for claim in claims_in(one, columns)), *implied))
    for one, other in combinations(list(conditions), 2):
        if (
            one.column == other.column
            and {one.must_be, other.must_be} <= {"equal_to", "one_of"}
            and one.values
            and other.values
        ):
            conditions = dict.fromkeys(c for c in conditions if c not in (one, other))
            conditions[Claim(column=one.column, must_be="one_of", values=(*one.values, *other.values))] = None
    # That a value is there adds nothing, as NULL breaks no comparison.
    return main, [
        c
        for c in conditions
        if c.columns != main.columns and not (c.must_be == "filled_in" and c.column in main.columns)
    ]


def _one(claims: Sequence[Claim]) -> Claim:
    first, *more = [claim for claim in claims if claim.must_be != "filled_in"] or claims
    if not more:
        return first
    tests = (first.must_be, *(claim.must_be for claim in more))
    if tests == ("at_least", "at_most") and first.column == more[0].column:
        if more[0].gap_in:
            return more[0]
        if first.values and more[0].values:
            return Claim(column=first.column, must_be="between", values=(*first.values, *more[0].values))
    raise InputError("it is more than one rule")


def _as_the_words_have_it(claim: Claim, clause: Clause, text: str) -> Claim:
    """Small models confuse “less than” with “at most”, and write any gap as days."""
    stated: Sequence[Test] = ["at_most"] if re.search(whole("within|течение"), text) else clause.tests
    stated = () if re.search(r"(zero|0|нул\w+) (or|или)|(or|или) (zero|0|нул)", text) else stated
    for test in (
        one for own in stated if own in MIRRORED for one in (own, MIRRORED[own])[: len(claim.columns)]
    ):
        if (
            len(stated) == 1
            and claim.must_be in MIRRORED
            and MIRRORED[known.OPPOSITES[claim.must_be]] == test
        ):
            claim = claim.model_copy(update={"must_be": test})
            break
    unit = next((unit for unit, words in UNITS.items() if re.search(whole(words), text)), "days")
    return claim.model_copy(update={"gap_in": unit}) if claim.gap_in else claim


def _with_named_dates(claim: Claim, clause: Clause, profile: Profile) -> Claim:
    """A date that the sentence names, in place of one that only the model does."""
    table = profile.plan.scope.table.name
    named = {c.name: bool(clause.names(c, table)) for c in profile.columns if c.values.dtype.is_temporal()}
    guessed = [field for field in ("column", "other_column") if named.get(getattr(claim, field)) is False]
    unused = [name for name in named if named[name] and name not in claim.columns]
    return claim.model_copy(update={guessed[0]: unused[0]}) if len(guessed) == len(unused) == 1 else claim


def _numbers_in(claims: Sequence[Claim]) -> Iterator[float]:
    for part in (part for claim in claims for part in (*claim.values, *claim.formula)):
        with suppress(ValueError):
            yield float(part)


def _bear_out(claims: Sequence[Claim], clause: Clause, profile: Profile) -> None:
    """It must use the sentence's numbers, values and columns, and no others."""
    table, text, used = profile.plan.scope.table.name, plain(clause.text), set(_numbers_in(claims))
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
    ]
    if any(used.isdisjoint(own) for own in forms) or used - set(factors[1:]).union(*forms):
        raise InputError("the model's reading has other numbers than the sentence")
    if "-" in claims[0].formula and not re.search(whole(SUBTRACTS), text):
        raise InputError("the model's reading subtracts something, which the sentence does not")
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
    ]
    # Beside a column that is named, or values that give one away, other words may stand for a column.
    spare = clause.unexplained([*explained, *(word for c in read for word in clause.names(c, table))])
    is_anchored = len(unnamed) < len(read) or bool(values - {"0"})
    if unnamed and (not is_anchored or len(unnamed) > len(spare)):
        raise InputError(f"the model took it for a rule on {unnamed[0].name}, which it does not name")
