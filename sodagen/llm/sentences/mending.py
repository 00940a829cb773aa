"""From a small model's reply to one typed rule, without the slips that the sentence's words can correct."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from sodagen.checks.claims import OPPOSITES, Claim, Statement, Test
from sodagen.errors import InputError
from sodagen.llm.sentences import vocabulary as known
from sodagen.llm.sentences.clause import Clause, whole
from sodagen.llm.sentences.comparisons import MIRRORED, UNREADABLE, Columns, claims_in
from sodagen.profiling.profile import Profile
from sodagen.table import Type

ONLY = "with “only” it is open which way the condition goes; say it with “if”"
UNITS = {"minutes": r"minutes?|минут\w*", "hours": r"hours?|час(а|ов)?"}
LISTING = ("equal_to", "one_of")


def mended(given: Sequence[str], rule: str, clause: Clause, profile: Profile) -> Statement:
    columns = {column.name.casefold(): column for column in profile.columns}
    # A difference the wrong way round may be one that no row could break.
    for first, second in re.findall(r"(\w+) (?:minus|less|минус|-) (\w+)", clause.plain):
        rule = re.sub(whole(f"(?i:{second} - {first})"), f"{first} - {second}", rule)
    main, conditions = _sorted_out(given, rule, clause, columns)
    conditions = [
        _with_exception(part, clause, profile) for one in conditions for part in _by_column(one, columns)
    ]
    if len(conditions) > 2 or any(claim.must_be in ("unique", "format") for claim in conditions):
        raise InputError(UNREADABLE)
    if (conditions and re.search(whole("only (if|when)|только (если|когда)"), clause.plain)) or any(
        _follows("only|только", one, clause, profile) for one in conditions
    ):
        raise InputError(ONLY)
    main = _as_the_words_have_it(_with_named_dates(main, clause, profile), clause)
    second = "or_when" if _are_alternatives(main, conditions, clause) else "and_when"
    return Statement(**main.model_dump(), **dict(zip(("when", second), conditions, strict=False)))


def _sorted_out(
    given: Sequence[str], rule: str, clause: Clause, columns: Columns
) -> tuple[Claim, list[Claim]]:
    """Small models mix the two fields up. The rule comes last, and a category before it is a condition."""
    flags = {name for name, column in columns.items() if column.column.type is Type.BOOLEAN}
    texts = [one for one in given if one.strip() and one.casefold() not in columns.keys() - flags]
    if not rule.strip() and len(texts) < 2 and not "".join(texts).upper().startswith(("FORMAT", "UNIQUE")):
        # “Flag rows without a region” has only what is forbidden.
        if not texts or not re.search(whole(known.FORBIDS), clause.plain):
            raise InputError("the model takes it for no rule on one row's columns")
        rule = f"NOT ({texts.pop()})"
    claims = claims_in(rule if rule.strip() else texts.pop(), columns)
    implied = [
        claim for claim in claims[:-1] if _is_category(claim, columns) and claim.column != claims[-1].column
    ]
    main, *more = _rule_first([claim for claim in claims if claim not in implied], clause)
    conditions = dict.fromkeys(
        (*(claim for one in texts for claim in claims_in(one, columns)), *implied, *more)
    )
    for one, other in combinations(list(conditions), 2):
        if one.column == other.column and all(c.must_be in LISTING and c.values for c in (one, other)):
            conditions = dict.fromkeys(c for c in conditions if c not in (one, other))
            conditions[Claim(column=one.column, must_be="one_of", values=(*one.values, *other.values))] = None
    # That a value is there adds nothing, as NULL breaks no comparison.
    return main, [
        c
        for c in conditions
        if c.columns != main.columns and not (c.must_be == "filled_in" and c.column in main.columns)
    ]


def _is_category(claim: Claim, columns: Columns) -> bool:
    return claim.must_be in LISTING and columns[claim.column.casefold()].is_text


def _rule_first(claims: Sequence[Claim], clause: Clause) -> list[Claim]:
    """One rule, and any condition that the model has put beside it."""
    compared = {name for claim in claims if claim.must_be != "filled_in" for name in claim.columns}
    first, *more = [c for c in claims if c.must_be != "filled_in" or c.column not in compared]
    tests = (first.must_be, *(claim.must_be for claim in more))
    if not more:
        return [first]
    if tests == ("at_least", "at_most") and first.column == more[0].column:
        if more[0].gap_in:
            return more
        if first.values and more[0].values:
            return [Claim(column=first.column, must_be="between", values=(*first.values, *more[0].values))]
    if len(more) == 1 and "filled_in" in tests and not re.search(whole("and|и"), clause.plain):
        return sorted((first, *more), key=lambda claim: claim.must_be != "filled_in")
    raise InputError("it is more than one rule")


def _by_column(claim: Claim, columns: Columns) -> Iterator[Claim]:
    """A list may hold the values of two columns."""
    if not _is_category(claim, columns) or not claim.values:
        yield claim
        return
    lists: dict[str, list[str]] = {}
    for value in claim.values:
        owners = [c.name for c in columns.values() if any(tally.value == value for tally in c.tallies)]
        lists.setdefault(owners[0] if len(owners) == 1 else claim.column, []).append(value)
    for name, values in lists.items():
        yield claim.model_copy(update={"column": name, "values": tuple(values)})


def _with_exception(condition: Claim, clause: Clause, profile: Profile) -> Claim:
    """A value that follows “unless” is one that the rule is not about."""
    return condition.negated() if _follows(known.EXCEPTION, condition, clause, profile) else condition


def _follows(marker: str, condition: Claim, clause: Clause, profile: Profile) -> bool:
    """Whether its values stand after that word, in the same part of the sentence."""
    _, *after = re.split(whole(marker), clause.plain, maxsplit=1)
    part = Clause.read(re.split(r",(?!.* (?:or|или) )", "".join(after))[0], profile.columns)
    spelt = {value for column in profile.named([condition.column]) for value in part.categories(column)}
    return (
        condition.must_be in LISTING and not part.negated and bool(spelt) and spelt >= set(condition.values)
    )


def _are_alternatives(main: Claim, conditions: Sequence[Claim], clause: Clause) -> bool:
    """Whether an “or” joins the conditions, and not a list's values or the words of a comparison."""
    text = clause.plain
    for _, cue in known.CUES:
        text = re.sub(whole(cue), " ", text)
    joins = len(re.findall(whole("or|или|либо|and (?:for|on|in)|и (?:для|у)"), text))
    lists = sum(len(claim.values) > 1 and claim.must_be != "between" for claim in (main, *conditions))
    return len(conditions) == 2 and joins > lists


def _as_the_words_have_it(claim: Claim, clause: Clause) -> Claim:
    """Small models confuse “less than” with “at most”, and write any gap as days."""
    text = clause.plain
    stated: Sequence[Test] = ["at_most"] if re.search(whole("within|течение"), text) else clause.tests
    stated = () if re.search(r"(zero|0|нул\w+) (or|или)|(or|или) (zero|0|нул)", text) else stated
    for test in (
        one for own in stated if own in MIRRORED for one in (own, MIRRORED[own])[: len(claim.columns)]
    ):
        if len(stated) == 1 and claim.must_be in MIRRORED and MIRRORED[OPPOSITES[claim.must_be]] == test:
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
