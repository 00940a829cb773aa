"""From a sentence to a typed rule. Code reads it if the grammar accounts for every word; else the model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import Field

from sodagen.checks.claims import Statement
from sodagen.common.progress import remark
from sodagen.common.text import as_plain_text
from sodagen.errors import InputError, ModelError
from sodagen.llm.question import Answer
from sodagen.llm.sentences import evidence
from sodagen.llm.sentences.comparisons import statement_in
from sodagen.llm.sentences.evidence import Piece, pieces_of
from sodagen.llm.sentences.meaning import read
from sodagen.llm.sentences.names import Names
from sodagen.llm.sentences.parser import Parser
from sodagen.llm.sentences.words import is_russian, tokens
from sodagen.llm.session import Session
from sodagen.profiling.profile import ColumnProfile, Profile

MOST_TRANSLATED, MOST_COLUMNS, MOST_VALUES = 8, 30, 6
LONGEST_VALUE = 40


class Translation(Answer):
    english: str


class Reply(Answer):
    conditions: list[str] = Field(max_length=2)
    rule: str


def interpret(
    sentence: str, profile: Profile, session: Session, kept: Statement | None = None
) -> Iterator[tuple[Statement, bool]]:
    """The readings to try, each with whether it needed no model. `kept` is the one that a checks file has."""
    parser = Parser(tokens(sentence), Names(profile.plan.scope.table.name, profile.columns))
    if kept and _still_holds(kept, parser):
        yield kept, True
        return
    if kept:
        remark(
            f"The rule “{as_plain_text(sentence)}” is read anew, as the file's reading is not what it says."
        )
    if statement := read(parser):
        yield statement, True
        return
    pieces = list(pieces_of(parser))
    evidence.refuse_unchecked(pieces)
    unknown = next((piece.text for piece in pieces if piece.is_unknown), None)
    reason = (
        f"code does not know the word “{unknown}”" if unknown else "it is no plain sentence that code reads"
    )
    if not session.has_model:
        raise InputError(f"{reason}. A model could read more")
    try:
        translated = _in_the_tables_words(parser, pieces, session)
        statement = read(translated)
        for one in [statement] if statement else _by_the_model(sentence, translated, session):
            yield one, False
    except ModelError as error:
        raise InputError(f"{reason}. The model could read more, but {error}") from None


def _still_holds(kept: Statement, parser: Parser) -> bool:
    """An earlier version guessed. What depends on the data is not tested, as that may have changed since."""
    with suppress(InputError):
        if statement := read(parser):
            return statement.says_the_same_as(kept)
    try:
        pieces = list(pieces_of(parser))
        evidence.keeps_numbers(kept, pieces)
        evidence.keeps_joints(kept, pieces, "or")
    except InputError:
        return False
    return True


def _in_the_tables_words(parser: Parser, pieces: Sequence[Piece], session: Session) -> Parser:
    """Russian words for English names are translated, by a model that is not shown the columns."""
    names, words = parser.names, list(parser.tokens)
    foreign = [piece for piece in pieces if piece.is_unknown and is_russian(piece.text)]
    for piece in [] if all(map(is_russian, names.columns)) else foreign[:MOST_TRANSLATED]:
        reply = session.ask("translate", {"word": piece.text.lower()}, Translation)
        word = reply.english.strip() if reply else ""
        # Only as a name: a wrong “not” or “above” would change the rule.
        if word.isalpha() and (
            names.named(word) or names.events(word) or names.kinds(word) or names.is_row(word)
        ):
            words[piece.start] = word
    return Parser(words, names)


def _by_the_model(sentence: str, parser: Parser, session: Session) -> Iterator[Statement]:
    """From all the columns, and then from those that the sentence names, which tempt the model less."""
    names, pieces, refusals = parser.names, list(pieces_of(parser)), []
    spelt = [pair for piece in pieces for kinds in piece.all("kind") for pair in kinds]
    named = [name for name in names.columns if evidence.mentions(pieces, name, names) or name in dict(spelt)]
    every = [name for place, name in enumerate(names.columns) if place < MOST_COLUMNS or name in named]
    for offered in (every, named) if 0 < len(named) < len(every) else (every,):
        columns = [_offer(names.columns[name], spelt) for name in offered]
        facts = {"table": names.table[:100], "columns": columns, "sentence": sentence}
        if not (reply := session.ask("rule", facts, Reply)):
            raise ModelError(session.failures[-1])
        try:
            yield evidence.borne_out(statement_in(reply.conditions, reply.rule, names), pieces, names)
        except InputError as error:
            refusals.append(error)
            if not reply.rule.strip():
                break
    if refusals:
        raise refusals[0]


def _offer(column: ColumnProfile, spelt: Sequence[tuple[str, str]]) -> str:
    """With its values if they are few, and else with those that the sentence has."""
    is_few = column.is_text and not column.personal and len(column.tallies) <= MOST_VALUES
    values = [str(t.value) for t in column.tallies if is_few or (column.name, t.value) in spelt]
    shown = ", ".join(value[:LONGEST_VALUE] for value in values)
    return f"{column.name[:100]} ({shown})" if values else column.name[:100]
