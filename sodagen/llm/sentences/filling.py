"""The model fills in a typed rule, which the sentence's own words must bear out."""

import re
from collections.abc import Iterator

from pydantic import Field

from sodagen.checks.claims import OPPOSITES, Statement
from sodagen.errors import InputError, ModelError
from sodagen.llm.question import LONGEST_VALUE, Answer
from sodagen.llm.sentences import vocabulary as known
from sodagen.llm.sentences.clause import Clause, whole
from sodagen.llm.sentences.comparisons import MIRRORED
from sodagen.llm.sentences.evidence import bear_out, refuse_beyond_a_row, with_spelt_conditions
from sodagen.llm.sentences.mending import mended
from sodagen.llm.session import Session
from sodagen.profiling.profile import ColumnProfile, Profile

MOST_COLUMNS, MOST_VALUES = 30, 6


class Reply(Answer):
    conditions: list[str] = Field(max_length=2)
    rule: str


def filled_in(clause: Clause, profile: Profile, session: Session) -> Iterator[Statement]:
    """From all the columns, and then from those that the sentence names, which tempt the model less."""
    refuse_beyond_a_row(clause)
    table, refusals = profile.plan.scope.table.name, []
    named = [c for c in profile.columns if clause.names(c, table) or clause.categories(c)]
    offered = {c.name for c in [*named, *profile.columns][: MOST_COLUMNS + len(named)]}
    every = [c for c in profile.columns if c.name in offered]
    for columns in (every, named) if 0 < len(named) < len(every) else (every,):
        facts = {
            "table": table[:100],
            "columns": [_offer(c, clause) for c in columns],
            "sentence": clause.text,
        }
        if not (reply := session.ask("rule", facts, Reply)):
            raise ModelError(session.failures[-1])
        try:
            statement = mended(reply.conditions, reply.rule, clause, profile)
            bear_out(statement, clause, profile)
        except InputError as error:
            refusals.append(error)
            if reply.rule.strip() or reply.conditions:
                continue
            break
        # A condition that the words do not show may be invented, and would let other rows go unchecked.
        if (spelt := with_spelt_conditions(statement, clause, profile)) != statement:
            yield spelt
        yield statement
        if _may_be_the_forbidden(statement, clause):
            yield statement.negated()
    if refusals:
        raise refusals[0]


def _may_be_the_forbidden(statement: Statement, clause: Clause) -> bool:
    """Of “we take nothing over 30”, a model may write what is forbidden. The data then tells."""
    if statement.must_be not in MIRRORED or statement.other_column:
        return False
    if re.search(whole(known.FORBIDS), clause.plain):
        return OPPOSITES[statement.must_be] not in clause.tests
    return bool(re.search(whole(known.NEGATION), clause.plain)) and statement.must_be not in clause.tests


def _offer(column: ColumnProfile, clause: Clause) -> str:
    """With its values, if they are few. A description may tell what a cryptic name is."""
    is_few = column.is_text and not column.personal and 0 < len(column.tallies) <= MOST_VALUES
    values = [str(tally.value) for tally in column.tallies] if is_few else clause.categories(column)
    shown = ", ".join(value[:LONGEST_VALUE] for value in values)
    return f"{column.name[:100]} ({shown})" if values else column.name[:100]
