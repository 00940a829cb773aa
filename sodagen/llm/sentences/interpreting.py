"""From a sentence to a typed rule. The model chooses, but only among what the sentence's own words allow."""

import re
from dataclasses import replace
from typing import Any

from sodagen.checks.claims import Claim, Statement
from sodagen.errors import InputError
from sodagen.llm.question import Answer
from sodagen.llm.sentences import vocabulary as known
from sodagen.llm.sentences.clause import Clause, plain, whole
from sodagen.llm.sentences.readings import Option, Readings
from sodagen.llm.session import Reply, Session
from sodagen.profiling.profile import Profile
from sodagen.table import words_of

MOST_TRANSLATED = 8
CYRILLIC = "[а-я]"
KINDS = "a comparison, a range, a list of values, required, unique or a format"


class Translation(Answer):
    english: str


class Choice(Answer):
    rule: Claim


def interpret(sentence: str, profile: Profile, session: Session) -> tuple[Statement, bool]:
    """The rule, and whether it accounts for every word and guesses no column."""
    if session.switched_off:
        raise InputError("a sentence needs the model, which is switched off")
    main, marker, condition = _split(sentence)
    option = _read(main, profile, session, may_imply=not condition)
    given = _read(condition, profile, session, may_imply=False) if condition else None
    when = given.claim if given else option.implied
    # “Only paid orders have a date” is about all the others.
    if when and re.search(whole("only|только"), plain(sentence)):
        raise InputError("with “only” it is open which way the condition goes; say it with “if”")
    if when and when.must_be == "unique":
        raise InputError("being unique cannot be a condition")
    if when and marker == "unless":
        if when.must_be not in known.OPPOSITES:
            raise InputError("its exception cannot be turned into a condition; say it with “if”")
        when = when.model_copy(update={"must_be": known.OPPOSITES[when.must_be]})
    return Statement(**option.claim.model_dump(), when=when), option.sure and (not given or given.sure)


def _split(sentence: str) -> tuple[str, str, str]:
    """The main clause, the word that starts the condition, and the condition."""
    if re.search(r"[?!;]\s*\w", sentence):
        raise InputError("it is more than one sentence")
    before, *rest = re.split(f"(?i){whole(f'({known.CONDITION})')}", sentence.strip(" ."))
    if not rest:
        return before, "", ""
    if len(rest) > 2:
        raise InputError("it has more than one condition")
    marker, after = rest[0].lower(), rest[1]
    if before.strip():
        return before, marker, after
    if found := re.fullmatch(r"(?is)(.+?)\b(?:then|то|we)\b(.+)", after) or re.fullmatch(
        r"(?s)(.+?),(?!\d)(.+)", after
    ):
        return found[2], marker, found[1]
    raise InputError("it is open where its condition ends; put a comma there")


def _read(text: str, profile: Profile, session: Session, may_imply: bool) -> Option:
    table, shown = profile.plan.scope.table.name, f"“{text.strip(' ,')}”"
    clause = _in_the_tables_words(Clause.read(text, profile.columns), profile, session)
    readings = Readings(clause, profile.columns, table, may_imply)
    if not (options := {option.claim: option for option in readings.best()}):
        if clause.tests and not readings.named and not readings.listed:
            raise InputError(f"{shown} names no column of {table}")
        raise InputError(f"{shown} is not one rule on a row's columns of a kind that can be checked: {KINDS}")
    columns = profile.named(dict.fromkeys(name for claim in options for name in claim.columns))
    facts = {
        "table": table[:100],
        "columns": [column.name[:100] for column in columns],
        "sentence": text.strip(" ,"),
    }
    if (claim := _ask(session, "rule", facts, Choice, _schema(list(options))).rule) not in options:
        raise InputError("the model's reading does not agree with its words")
    return options[claim]


def _in_the_tables_words(clause: Clause, profile: Profile, session: Session) -> Clause:
    """Russian words for English columns are translated, by a model that is not shown the columns."""
    table = profile.plan.scope.table.name
    if all(re.search(CYRILLIC, column.name.lower()) for column in profile.columns):
        return clause
    understood = [word for c in profile.columns for word in (*clause.names(c, table), *clause.categories(c))]
    foreign = [
        w
        for w in clause.unexplained(understood)
        if re.search(CYRILLIC, w) and not re.fullmatch(known.BEYOND, w)
    ]
    english = {
        word: _ask(session, "translate", {"word": word}, Translation).english
        for word in foreign[:MOST_TRANSLATED]
    }
    return replace(clause, words=[(words_of(english.get(word, "")) or [word])[-1] for word in clause.words])


def _ask(
    session: Session,
    question: str,
    facts: dict[str, Any],
    reply: type[Reply],
    schema: dict[str, Any] | None = None,
) -> Reply:
    if answer := session.ask(question, facts, reply, schema):
        return answer
    raise InputError(f"a sentence needs the model, but {session.failures[-1]}")


def _schema(options: list[Claim]) -> dict[str, Any]:
    """Exactly these readings. They are one level down, as some servers want an object at the top."""

    def exactly(fields: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": fields,
            "required": list(fields),
            "additionalProperties": False,
        }

    readings = (option.model_dump(mode="json") for option in options)
    return exactly(
        {
            "rule": {
                "anyOf": [exactly({key: {"enum": [value]} for key, value in one.items()}) for one in readings]
            }
        }
    )
