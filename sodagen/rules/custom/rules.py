"""People's own rules. Each is said back and tried on the data; none is dropped or guessed in silence."""

import re
from collections.abc import Callable, Collection, Iterator
from hashlib import sha256
from typing import TypeAlias

from sodagen.calibration.history import read_history
from sodagen.checks.check import RULE_TOPIC, Band, Fixed, Never, Origin, Proposal, Title
from sodagen.checks.claims import Statement
from sodagen.common.progress import remark
from sodagen.common.rounding import readable
from sodagen.common.text import as_plain_text
from sodagen.errors import InputError
from sodagen.profiling.profile import Profile
from sodagen.rules.custom.conditions import NotSql, read_condition
from sodagen.rules.custom.parsed_rule import ParsedRule
from sodagen.rules.custom.statements import read_statement
from sodagen.settings.house import Rule
from sodagen.sources.base import RefusedQuery, Source

# Gives a sentence's readings, the best first, each with whether every word bears it out. After the last, it
# raises InputError with the reason why there is no other.
Interpreter: TypeAlias = Callable[[str], Iterator[tuple[Statement, bool]]]
MOST_BROKEN = 0.5
MOST_BROKEN_IF_UNSURE = 0.01


def topic_of(text: str) -> str:
    return f"{RULE_TOPIC}{sha256(text.encode()).hexdigest()[:6]}"


def rule_checks(
    source: Source, profile: Profile, interpret: Interpreter, written: Collection[str]
) -> Iterator[Proposal]:
    """`written` has the ids of the checks that the file has had."""
    refusals = []
    for rule in {rule.rule: rule for rule in source.settings.rules}.values():
        known = any(topic_of(rule.rule) in id_ for id_ in written)
        try:
            parsed = try_rule(rule.rule, source, profile, interpret, known)
        except InputError as error:
            refusals.append(f"The rule “{as_plain_text(rule.rule)}” is refused: {str(error).rstrip('.')}.")
            if known and "has no column" in str(error):
                remark(refusals.pop())
        else:
            yield _check(rule, parsed)
    if refusals:
        way_out = "Reword it with the columns' names, or write it in SQL, such as end_date >= start_date."
        raise InputError("\n".join([*refusals, way_out]))


def try_rule(
    text: str, source: Source, profile: Profile, interpret: Interpreter, known: bool = False
) -> ParsedRule:
    try:
        return _tried(
            text, read_condition(text, profile.plan.scope.table, source.dialect), None, source, profile, known
        )
    except NotSql as error:
        why = f"{error}; and as a sentence, " if re.search("[<>=]", text) else ""
    refusals = []
    try:
        for statement, sure in interpret(text):
            try:
                return _tried(text, read_statement(statement, profile), sure, source, profile, known)
            except InputError as error:
                refusals.append(error)
    except InputError as error:
        refusals.append(error)
    raise InputError(f"{why}{refusals[0]}")


def _tried(
    text: str, parsed: ParsedRule, sure: bool | None, source: Source, profile: Profile, known: bool
) -> ParsedRule:
    """`sure` is None for SQL, which needs no reading."""
    typed = sure is not None
    said = as_plain_text(parsed.ru if re.search("[а-я]", text) else parsed.en)
    try:
        history = read_history(
            source, profile.plan, [*parsed.broken.measures(), *parsed.concerned.measures()]
        )
    except RefusedQuery as error:
        raise InputError(error.cause) from None
    broken, concerned = (
        round(sum(filter(None, metric.series(history)[history.first :])))
        for metric in (parsed.broken, parsed.concerned)
    )
    about = "about " if profile.plan.scan.sampled else ""
    count = f"{about}{broken:,} of {concerned:,} rows ({readable(100 * broken / max(1, concerned))}%)"
    if not known and broken > (MOST_BROKEN_IF_UNSURE if sure is False else MOST_BROKEN) * concerned:
        raise InputError(f"it was read as “{said}”, and {count} break it" if typed else f"{count} break it")
    if not known and typed and not concerned:
        raise InputError(f"it was read as “{said}”, which applies to no row")
    read_as = f" is read as “{said}”" if typed else ""
    remark(f"Rule “{as_plain_text(text)}”{read_as}: {count} break it.")
    return parsed


def _check(rule: Rule, parsed: ParsedRule) -> Proposal:
    return Proposal.of(
        topic_of(rule.rule),
        parsed.columns,
        parsed.family,
        Title.literal(rule.name or parsed.en, rule.name or parsed.ru),
        parsed.broken if rule.severity else parsed.share_broken,
        Fixed(**{rule.severity: Band(high=0)}) if rule.severity else Never(max_violation_percent=100),
        covers=parsed.replaces,
        origin=Origin.PERSON,
        what=f"Your rule: “{rule.rule}”.",
    )
