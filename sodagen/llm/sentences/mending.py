"""From a small model's reply to one typed rule, without the slips that the sentence's words can correct."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from sodagen.checks.claims import OPPOSITES, Claim, Statement, Test
from sodagen.errors import InputError
from sodagen.llm.sentences import vocabulary as known
from sodagen.llm.sentences.clause import Clause, plain, whole
from sodagen.llm.sentences.comparisons import MIRRORED, UNREADABLE, Columns, claims_in
from sodagen.llm.sentences.readings import LISTS
from sodagen.profiling.profile import Profile
from sodagen.table import Type, words_of

ONLY = "with “only” it is open which way the condition goes; say it with “if”"
UNITS = {"minutes": r"minutes?|минут\w*", "hours": r"hours?|час(а|ов)?"}
OR = "or|или|либо|and (?:for|on|in)|и (?:для|у)"
LISTING = ("equal_to", "one_of")


def mended(given: Sequence[str], rule: str, clause: Clause, profile: Profile) -> Statement:
    columns = {column.name.casefold(): column for column in profile.columns}
    # A difference the wrong way round may be one that no row could break.
    for first, second in re.findall(r"(\w+) (?:minus|less|минус|-) (\w+)", clause.plain):
        rule = re.sub(whole(f"(?i:{second} - {first})"), f"{first} - {second}", rule)
    main, conditions = _sorted_out(given, rule, clause, columns)
    conditions = [part for one in conditions for part in _by_column(one, clause, profile)]
    if len(conditions) > 2 or any(claim.must_be in ("unique", "format") for claim in conditions):
        raise InputError(UNREADABLE)
    only = _after(known.ONLY, clause, profile)
    if (conditions and re.search(whole("only (if|when)|только (если|когда)"), clause.plain)) or any(
        one.must_be in LISTING and _is_in(only, one, profile) for one in conditions
    ):
        raise InputError(ONLY)
    conditions = _with_exception(conditions, _after(known.EXCEPTION, clause, profile), profile)
    main = _as_the_words_have_it(_with_named_dates(main, clause, profile), clause)
    second = "or_when" if _are_alternatives(conditions, clause) else "and_when"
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


def _by_column(claim: Claim, clause: Clause, profile: Profile) -> Iterator[Claim]:
    """A list may hold the values of two columns, if the sentence does not say whose they are."""
    (column,) = profile.named([claim.column])
    is_list = column.is_text and claim.must_be == "one_of" and len(claim.values) > 1
    if not is_list or clause.names(column, profile.plan.scope.table.name):
        yield claim
        return
    lists: dict[str, list[str]] = {}
    for value in claim.values:
        owners = [c.name for c in profile.columns if any(tally.value == value for tally in c.tallies)]
        lists.setdefault(owners[0] if len(owners) == 1 else claim.column, []).append(value)
    for name, values in lists.items():
        yield claim.model_copy(update={"column": name, "values": tuple(values)})


def _after(marker: str, clause: Clause, profile: Profile) -> Clause:
    """From that word to the next comma."""
    _, *after = re.split(whole(marker), clause.plain, maxsplit=1)
    return Clause.read(re.split(r",(?!\d)", "".join(after))[0], profile.columns)


def _is_in(part: Clause, condition: Claim, profile: Profile) -> bool:
    (column,) = profile.named([condition.column])
    if condition.values and (column.is_text or column.is_number):
        return not {*part.categories(column), *part.numbers}.isdisjoint(condition.values)
    return bool(part.names(column, profile.plan.scope.table.name))


def _with_exception(conditions: Sequence[Claim], exception: Clause, profile: Profile) -> list[Claim]:
    """What follows “unless” is what the rule is not about."""
    excepted = [one for one in conditions if _is_in(exception, one, profile)]
    if len(excepted) > 1:
        raise InputError("its exception has two conditions; say it with “if”")
    stated = {LISTS.get(test, test) for test in exception.tests if test in OPPOSITES}
    return [
        one.negated() if one in excepted and LISTS.get(one.must_be, one.must_be) in stated else one
        for one in conditions
    ]


def _are_alternatives(conditions: Sequence[Claim], clause: Clause) -> bool:
    """Whether an “or” stands between the words of the two, and is not part of a comparison."""
    text = clause.plain
    for _, cue in known.CUES:
        text = re.sub(whole(cue), " ", text)

    def places(claim: Claim) -> list[int]:
        starts = (word[:4] for own in claim.values or claim.columns for word in words_of(plain(own)))
        return sorted(found.start() for one in starts if (found := re.search(rf"\b{re.escape(one)}", text)))

    if len(conditions) < 2:
        return False
    first, second = sorted(map(places, conditions))
    if first:
        return bool(re.search(whole(OR), text[first[-1] : second[0]]))
    if re.search(whole(OR), text) and all(len(one.values) < 2 for one in conditions):
        raise InputError("it is open what its “or” joins; name the columns' values")
    return False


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
