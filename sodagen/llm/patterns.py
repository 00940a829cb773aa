"""Is a pattern that a few rows break true by nature, or a coincidence?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from sodagen import tuning
from sodagen.checks.check import Never, Origin, Proposal
from sodagen.llm.question import Answer, key_of
from sodagen.llm.session import Ask, Session
from sodagen.profiling.profile import Profile

MOST_ASKED = 12
# Small models agree with whatever is put to them as a rule, so they are asked about its exception.
EXCEPTIONS = {
    "at_most": "{0} is greater than {1}",
    "equal": "{0} differs from {1}",
    "not_before": "{0} is earlier than {1}",
    "determined": "one {1} belongs to two different {0}",
}


class Reply(Answer):
    it_is: Literal["possible", "impossible"]


def are_natural(table: str, patterns: Sequence[tuple[str, str]], session: Session) -> list[bool | None]:
    """Each pattern is an id, and what would break it. None where there is no answer."""
    asks = [
        Ask(key_of(id_, "pattern"), {"table": table[:100], "exception": text[:300]}) for id_, text in patterns
    ]
    return [
        reply.it_is == "impossible" if reply else None for reply in session.ask_each("pattern", asks, Reply)
    ]


def is_in_doubt(check: Proposal) -> bool:
    is_mined = isinstance(check.expect, Never) and check.expect.gross_percent is None
    return is_mined and check.topic in EXCEPTIONS and len(check.columns) > 1


def _exception(check: Proposal) -> str:
    return EXCEPTIONS[check.topic].format(*check.columns)


def judged(
    profile: Profile,
    proposed: Sequence[Proposal],
    nearly: Sequence[Proposal],
    sentences: dict[str, str],
    session: Session,
) -> list[Proposal]:
    """With those of the `nearly` true ones that are true by nature."""
    # A formula that is exact on so many rows is no coincidence, nor is an end after its start.
    certain = [
        check for check in nearly if check.topic in ("formula", "not_before") and not is_in_doubt(check)
    ]
    asked = [check for check in nearly if check.id in sentences and is_in_doubt(check)][:MOST_ASKED]
    answers = are_natural(
        profile.plan.scope.table.name, [(check.id, _exception(check)) for check in asked], session
    )
    verdicts = {check.id: answer for check, answer in zip(asked, answers, strict=True)}
    kept, lenient = list(proposed), Never.mined(100 * tuning.NEARLY)
    for check in nearly:
        if verdicts.get(check.id) or check in certain:
            session.note(
                check.columns[0], check.id, f"has the check “{sentences[check.id]}”, which some rows break"
            )
            # It stands in for no other check, as its exceptions leave room for faults.
            kept.append(
                replace(
                    check,
                    expect=lenient,
                    origin=Origin.MODEL,
                    guards="",
                    covers=(),
                    extra=False,
                    is_claim=True,
                )
            )
    return kept
