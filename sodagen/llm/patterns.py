"""Is the order of two dates true by nature, where the data does not prove it?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from sodagen.checks.check import Origin, Proposal
from sodagen.llm.question import Answer, key_of, table_facts
from sodagen.llm.session import Ask, Session
from sodagen.profiling.profile import Profile

MOST_ASKED = 12


class Reply(Answer):
    it_is: Literal["possible", "impossible", "unknown"]
    unknown, least_probability = "unknown", 0.8


def true_by_nature(profile: Profile, orders: Sequence[Proposal], session: Session) -> Iterator[Proposal]:
    # Small models agree with whatever is put to them as a rule, so they are asked about its exception.
    asks = [
        Ask(
            key_of(check.id, "pattern"),
            table_facts(profile) | {"exception": "{:.100} is earlier than {:.100}".format(*check.columns)},
        )
        for check in orders[:MOST_ASKED]
    ]
    for check, reply in zip(orders, session.ask_each("pattern", asks, Reply), strict=False):
        if reply and reply.it_is == "impossible":
            yield replace(check, origin=Origin.MODEL)
