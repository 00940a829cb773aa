"""From a sentence to a typed rule. Code reads what it can, and the model the rest."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sodagen.checks.claims import Statement
from sodagen.errors import InputError, ModelError
from sodagen.llm.question import Answer
from sodagen.llm.sentences import vocabulary as known
from sodagen.llm.sentences.clause import Clause, plain, whole
from sodagen.llm.sentences.comparisons import UNREADABLE
from sodagen.llm.sentences.filling import filled_in
from sodagen.llm.sentences.mending import ONLY
from sodagen.llm.sentences.readings import Option, Readings
from sodagen.llm.session import Session
from sodagen.profiling.profile import Profile
from sodagen.table import words_of

MOST_TRANSLATED = 8
CYRILLIC = "[а-я]"
KINDS = "a comparison, a range, a list of values, required, unique or a format"


class Translation(Answer):
    english: str


def interpret(sentence: str, profile: Profile, session: Session) -> Iterator[tuple[Statement, bool]]:
    """The readings to try, each with whether it accounts for every word and guesses no column."""
    parsed, reason, has_model = None, "", session.has_model
    try:
        parsed = _parsed(sentence, profile, session)
    except InputError as error:
        reason = str(error)
    if not (parsed and parsed[1]) and has_model:
        clause = _in_the_tables_words(Clause.read(sentence, profile.columns), profile, session)
        try:
            for statement in filled_in(clause, profile, session):
                parsed = None
                yield statement, False
        except InputError as error:
            # Where the model has seen more in the words that code left over, code's reading is a part at
            # best.
            reason, parsed = str(error), parsed if str(error) == UNREADABLE else None
        except ModelError as error:
            reason += f". The model could read more, but {error}"
    if not parsed:
        raise InputError(reason if has_model else f"{reason}. A model could read more")
    yield parsed


def _parsed(sentence: str, profile: Profile, session: Session) -> tuple[Statement, bool]:
    main, marker, condition = _split(sentence)
    option = _read(main, profile, session, may_imply=not condition)
    given = _read(condition, profile, session, may_imply=False) if condition else None
    when = given.claim if given else option.implied
    # “Only paid orders have a date” is about all the others.
    if when and re.search(whole(known.ONLY), plain(sentence)):
        raise InputError(ONLY)
    if when == option.claim:
        raise InputError("its condition and its rule say the same, so no row could break it")
    if when and when.must_be == "unique":
        raise InputError("being unique cannot be a condition")
    if when and marker == "unless":
        when = when.negated()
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
    # With a word left over, a guessed column is likely the wrong one.
    if not (
        options := [one for one in readings.best() if not (one.guessed and one.left and one.claim.values)]
    ):
        if clause.tests and not readings.named and not readings.listed:
            raise InputError(f"{shown} names no column of {table}")
        raise InputError(f"{shown} is not one rule on a row's columns of a kind that can be checked: {KINDS}")
    if not options[0].guessed and len(meant := dict.fromkeys(one.claim.column for one in options)) > 1:
        raise InputError(f"{shown} may be about {' or '.join(meant)}")
    return replace(options[0], guessed=options[0].guessed or len({option.claim for option in options}) - 1)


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
    replies = {
        word: session.ask("translate", {"word": word}, Translation) for word in foreign[:MOST_TRANSLATED]
    }
    english = {word: reply.english for word, reply in replies.items() if reply}
    return replace(clause, words=[(words_of(english.get(word, "")) or [word])[-1] for word in clause.words])
