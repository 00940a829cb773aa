"""Do a stream's messages keep coming, on time, and can they be read?"""

from collections.abc import Iterator

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Family, Never, Proposal, Scale, Title, Usual
from sodagen.checks.metrics import Matching
from sodagen.checks.periods import local_time
from sodagen.checks.summaries import Mean, Silence
from sodagen.profiling.profile import ColumnProfile, Profile
from sodagen.profiling.stats import number
from sodagen.sql.terms import call, sql
from sodagen.table import OWN_TIME, UNPARSED

NEAR = 3600  # seconds before its message, within which a time is that of the event
LONGEST_DELAY = 86_400  # seconds that count, so that one mistyped date does not decide a window


def messages(profile: Profile) -> Iterator[Proposal]:
    plan, table, clock = profile.plan, profile.plan.scope.table, profile.clock
    if not (table.is_stream and clock and plan.grain):
        return
    title, unparsed = Title("Every message can be parsed"), Matching(sql("{0}", table.column(UNPARSED)))
    yield Proposal.of(
        "parsed", (), Family.VALIDITY, title, unparsed, Never("warn", max_violation_percent=100)
    )

    title, silence = Title("The stream has not stopped"), Silence(clock.term, plan.grain)
    expect = Usual(Scale.PLAIN, tuning.LEAST_SILENCE, low=None, high=86_400 * plan.grain.days, sharp=True)
    what = " seconds from the last message to the end of the window"
    yield Proposal.of("running", (), Family.VOLUME, title, silence, expect, what=what)

    sent, event = local_time(table.column(OWN_TIME), plan.zone), _event_time(profile, clock)
    earliest = sql("LEAST({0}, {1})", sent, event.term) if event else sent
    delay = Mean(sql("3600 * {0}", call("hours_between", earliest, clock.term)), None, LONGEST_DELAY)
    title, expect = (
        Title("Messages are not late"),
        Usual(Scale.PLAIN, tuning.LEAST_DELAY, low=None, sharp=True),
    )
    what = (
        f" seconds on average from {event.name if event else 'their timestamp'} to their place in the stream"
    )
    yield Proposal.of("late", (), Family.VOLUME, title, delay, expect, what=what)


def _event_time(profile: Profile, clock: ColumnProfile) -> ColumnProfile | None:
    times = (one for one in profile.columns if one.values.dtype == pl.Datetime and one.name != clock.name)
    gaps = (((clock.values - one.values).dt.total_seconds(), one) for one in times if not one.personal)
    near = ((number(gap.median()), one) for gap, one in gaps if not gap.null_count() > len(gap) / 2)
    return min(
        (pair for pair in near if abs(pair[0]) < NEAR), key=lambda pair: abs(pair[0]), default=(0, None)
    )[1]
