"""The limit that a phrase of a column's description states, by the grammar of rules."""

from collections.abc import Iterator
from contextlib import suppress

from sodagen.checks.claims import Claim
from sodagen.errors import InputError
from sodagen.llm.sentences.evidence import pieces_of
from sodagen.llm.sentences.meaning import Misfit, claim_of
from sodagen.llm.sentences.names import Names
from sodagen.llm.sentences.parser import Mark, Parser
from sodagen.llm.sentences.words import tokens
from sodagen.profiling.profile import ColumnProfile


def limits_in(phrase: str, column: ColumnProfile, names: Names) -> Iterator[Claim]:
    """It must end the phrase. The words before it may say what the column is, but not negate or restrict."""
    parser, subject = Parser(tokens(phrase), names), Mark("column", (column.name,))
    for piece in pieces_of(parser):
        for end, marks in sorted(parser.match("described", piece.start), key=repr):
            with suppress(Misfit, InputError):
                if end == len(parser.words):
                    yield claim_of((subject, *marks), names)
                    return
        if piece.test or piece.all("not", "number", "factor", "or", "when", "unless", "only"):
            return
