"""Which segment and which amount matter most to the table's owner, among those that the data supports?"""

from dataclasses import replace

from sodagen.llm.question import Answer, advised, key_of
from sodagen.llm.session import Ask, Session
from sodagen.profiling.profile import Profile
from sodagen.profiling.segments import possible_amounts, with_breakdown
from sodagen.settings.model import Settings

MOST_OFFERED = 12


class Reply(Answer):
    column: str


def with_what_matters(profile: Profile, settings: Settings, session: Session) -> Profile:
    """With its breakdown. The model's choice comes first in the advised one only, so it displaces none."""
    profile = with_breakdown(profile, settings)
    chosen = _chosen(profile, settings, session) if session.may_answer and profile.plan.calendar else set()
    if not (chosen or profile.advised):
        return profile
    seen = profile.advised or profile
    columns = tuple(advised(c, matters=True) if c.name in chosen else c for c in seen.columns)
    return replace(profile, advised=with_breakdown(replace(seen, columns=columns), settings))


def _chosen(profile: Profile, settings: Settings, session: Session) -> set[str]:
    offered = {
        "segment": [] if settings.segment_by else [one.names[0] for one in profile.breakdown.segments],
        "amount": [] if settings.measures else [one.name for one in possible_amounts(profile)[:MOST_OFFERED]],
    }
    chosen = set()
    for question, names in offered.items():
        # In the table's order, which tells more than our ranking, and does not change with the data.
        own = [column.name for column in profile.columns if column.name in names]
        if len(own) > 1:
            facts = {"table": profile.plan.scope.table.name[:100], "columns": [name[:100] for name in own]}
            (reply,) = session.ask_each(
                question, [Ask(key_of("table", question), facts, {"column": own})], Reply
            )
            chosen |= {reply.column} & set(names[1:]) if reply else set()
    return chosen
