"""Did the rows arrive: all of them, once, and on time?"""

from collections.abc import Iterator
from itertools import groupby

import polars as pl

from sodagen.checks.check import Band, Family, Fixed, Loaded, NoEvent, Proposal, Scale, Title, Usual
from sodagen.checks.comparisons import RecentRows, SameAsBefore, SeenShare, Trend
from sodagen.checks.grains import Day
from sodagen.checks.measures import Recurring
from sodagen.checks.metrics import Matching, Percent, Rows
from sodagen.checks.summaries import DistinctCount, HoursToEnd, LostValues
from sodagen.common.rounding import outward, readable
from sodagen.profiling.profile import ColumnProfile, Profile, Role, Tally
from sodagen.profiling.stats import FIRST_DAY_HOUR, number
from sodagen.rules.common import about
from sodagen.sql.terms import call, sql

VOLUME = Family.VOLUME
TELLING_COLUMNS = 6


def loaded(profile: Profile) -> Iterator[Proposal]:
    title = Title("The {period} has rows")
    if not profile.plan.calendar:
        title = Title("The table has rows")
    yield Proposal.of("loaded", (), VOLUME, title, Rows(), Loaded(), guards="no load")
    # For rows that come every other week, or now and then.
    gaps = [len(list(run)) for has_rows, run in groupby(profile.plan.counts, bool) if not has_rows]
    if gaps and profile.plan.calendar:
        length = max(gaps) + 1 if len(set(gaps)) == 1 else 2 * max(gaps)
        title = Title("The last {detail} {period}s have rows", detail=str(length))
        yield Proposal.of(
            "recently_loaded", (), VOLUME, title, RecentRows(length), Loaded(), guards="no load"
        )


def dated(profile: Profile) -> Iterator[Proposal]:
    if not profile.plan.undated:
        return
    metric, now = profile.plan.undated
    title, expect = Title("Every row has a date"), Fixed(fail=Band(high=0))
    what = "Rows without one are in no period, so the whole table is searched. None so far."
    if now:
        most = 1.25 * now + (0 if metric.percent else 2)
        title = Title("No more rows than usual lack a date")
        expect = Fixed(warn=Band(high=outward(most, max(most / 10, 0 if metric.percent else 1), up=True)))
        what = f"Now {readable(now)}{'%' if metric.percent else ''} of the whole table's rows."
    yield Proposal.of("dated", (), VOLUME, title, metric, expect, what=what)


def row_count(profile: Profile) -> Iterator[Proposal]:
    calendar = profile.plan.calendar
    if not calendar:
        title = Title("The table has not shrunk")
        yield Proposal.of("rows", (), VOLUME, title, Rows(), Usual(Scale.SIZE, 0.1, high=None))
        return
    title = Title("Number of rows is as usual")
    yield Proposal.of("rows", (), VOLUME, title, Rows(), Usual(Scale.SIZE, 0.08, low=0, follows=True))
    if calendar.grain == Day():
        title = Title("The last 7 days have not fallen far below the 7 before")
        # Wide enough that one lost day does not set off the week after it. A rise is normal after a holiday.
        expect = Usual(Scale.SIZE, 0.7, most=1.1, low=0, high=None)
        yield Proposal.of(
            "trend", (), VOLUME, title, Trend(7), expect, what=" rows for each 100 in the 7 days before"
        )


def not_a_copy(profile: Profile) -> Iterator[Proposal]:
    # A reload may stamp new dates and running numbers on the old rows.
    content = [
        column
        for column in profile.having(Role.MEASURE, Role.IDENTIFIER, Role.TEXT, Role.CATEGORY)
        if column.distinct > 1 and not column.meaning.unique
    ]
    telling = tuple(
        column.column for column in sorted(content, key=lambda column: -column.distinct)[:TELLING_COLUMNS]
    )
    if not profile.plan.calendar or not telling:
        return
    if profile.plan.kind == "events":
        title = Title("Share of rows that repeat the {period} before is as usual")
        carried = SeenShare(Recurring(call("hash", telling), 1))
        expect, what = (
            Usual(Scale.SHARE, 0.15, most=0.6, low=None),
            " of rows are the same as before, but for dates and keys",
        )
        yield Proposal.of("carried_over", (), VOLUME, title, carried, expect, guards="copy", what=what)
    title = Title("The {period} is not a copy of the one before")
    yield Proposal.of(
        "copy", (), VOLUME, title, SameAsBefore(telling), NoEvent("warn", fewest=5), guards="copy"
    )


def hours(profile: Profile) -> Iterator[Proposal]:
    calendar, clock = profile.plan.calendar, profile.clock
    if not calendar or not clock:
        return
    title = Title("Rows run as late into the {period} as usual")
    stale = HoursToEnd(clock.term, calendar.grain, profile.plan.zone)
    expect = Usual(Scale.PLAIN, 1.5, most=calendar.grain.spans.latest_row_hours, low=None)
    yield Proposal.of(
        "last_row",
        (),
        VOLUME,
        title,
        stale,
        expect,
        what=f" hours from the last row to the end of the {calendar.grain}",
    )

    hour = sql("EXTRACT(HOUR FROM {0})", clock.term)
    title = Title("Share of rows before 09:00 is as usual")
    night = Percent(Matching(sql("{0} < {1}", hour, FIRST_DAY_HOUR)))
    yield Proposal.of(
        "night_rows", (), VOLUME, title, night, Usual(Scale.SHARE, 0.06, most=0.6, follows=True)
    )

    title = Title("Rows come in as many hours of the day as usual")
    busy = DistinctCount(hour)
    yield Proposal.of(
        "busy_hours",
        (),
        VOLUME,
        title,
        busy,
        Usual(Scale.PLAIN, 2.5, most=7, low=1, high=None),
        what=" hours",
    )


def segments(profile: Profile) -> Iterator[Proposal]:
    for column in profile.having(Role.CATEGORY):
        steady, fewest = _steady_values(profile, column)
        if len(column.usual_values) > 2 and len(steady) > 1 and not column.personal:
            metric = LostValues(column.term, tuple(sorted(tally.value for tally in steady)))
            title = Title("No regular value of {0} has vanished")
            yield about(column, "segments", VOLUME, title, metric, NoEvent("warn", fewest))


def _steady_values(profile: Profile, column: ColumnProfile) -> tuple[list[Tally], int]:
    """The values that would not be absent by chance, in periods of at least the given size."""
    large = [t for t in column.usual_values[:15] if t.share >= 0.02]
    if not large:
        return [], 0
    rows = pl.DataFrame({"period": profile.layout.period, "value": column.values})
    counts = rows.group_by("period").agg(
        pl.len(), *((pl.col("value") == t.value).sum().alias(str(n)) for n, t in enumerate(large))
    )
    fewest = number(counts["len"].median()) / 3
    counts = counts.filter(pl.col("len") >= fewest)
    steady = [
        t for n, t in enumerate(large) if number(counts[str(n)].quantile(0.04)) >= 4 and t.share * fewest >= 4
    ]
    return steady, int(fewest / profile.plan.sample_rate)
