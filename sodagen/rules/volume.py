"""Did the rows arrive: all of them, once, and on time?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil, exp, log, prod
from statistics import fmean, pvariance

from sodagen import tuning
from sodagen.checks.base import Metric
from sodagen.checks.check import Band, Family, Fixed, Loaded, Never, NoEvent, Proposal, Scale, Title, Usual
from sodagen.checks.comparisons import RecentRows, RepeatedKeysShare, SameAsBefore, SameCount, Trend
from sodagen.checks.grains import Day
from sodagen.checks.measures import Recurring
from sodagen.checks.metrics import Matching, Percent, Rows
from sodagen.checks.past_rows import LostPeriods
from sodagen.checks.relative import Relative
from sodagen.checks.summaries import Holes, HoursToEnd
from sodagen.common.rounding import outward, readable
from sodagen.profiling.meaning import only_rises
from sodagen.profiling.profile import Profile, Role
from sodagen.profiling.stats import FIRST_DAY_HOUR, number
from sodagen.rules.common import REPEATS, about
from sodagen.sql.terms import call, sql
from sodagen.table import Type

VOLUME = Family.VOLUME
TELLING_COLUMNS = 6
SHRINKING_ROWS = 5  # a whole table with fewer may rightly lose half
SEQUENCE_ROWS = 5  # in a period, to have a sequence
NEVER_EMPTY, OFTEN_EMPTY = 0.003, 0.02  # chances of an empty period: it fails, only warns, or passes
DAY_OFF = 0.9  # of the periods are empty, at a time when nothing is loaded
BY_CHANCE = 0.001  # that a row equals the one before. Once in three years is no reason to pass a copy
COPY_ROWS = 5  # in a period. With fewer, it may equal the one before by chance
SAME_PERIODS, SAME_BY_CHANCE = 3, 0.0005  # once in five years of days
CARRIED_ROWS = 100  # in a period, for the share that repeats to be steady


def loaded(profile: Profile) -> Iterator[Proposal]:
    title = Title("The {period} has rows")
    if not profile.plan.calendar:
        title = Title("The table has rows")
    # A few rows that come at random leave a period empty now and then, as often as Poisson's law says.
    counts, gaps = _working_counts(profile), profile.plan.pauses
    is_random = len(counts) > 1 and pvariance(counts) >= fmean(counts) / 2 and not profile.plan.is_series
    by_chance = exp(-fmean(counts)) if is_random else 0
    if by_chance < OFTEN_EMPTY or not gaps:
        warns_only = by_chance > NEVER_EMPTY
        yield Proposal.of(
            "loaded", (), VOLUME, title, Rows(), Loaded(), guards="no load", warns_only=warns_only
        )
    # For rows that come every other week, or now and then.
    if gaps and profile.plan.calendar:
        length = max(gaps) + 1 if len(set(gaps)) == 1 else 2 * max(gaps)
        length = max(length, ceil(log(NEVER_EMPTY, by_chance))) if by_chance else length
        title = Title("The last {detail} {period}s have rows", detail=str(length))
        yield Proposal.of(
            "recently_loaded", (), VOLUME, title, RecentRows(length), Loaded(), guards="no load"
        )


def _working_counts(profile: Profile) -> Sequence[int]:
    """Without the weekdays or hours that are empty by schedule."""
    by_time: dict[tuple[int, int], list[int]] = {}
    for period, rows in zip(profile.plan.periods, profile.plan.counts, strict=False):
        by_time.setdefault((period.weekday(), getattr(period, "hour", 0)), []).append(rows)
    working = [rows for own in by_time.values() if own.count(0) < DAY_OFF * len(own) for rows in own]
    return working or profile.plan.counts


def dated(profile: Profile) -> Iterator[Proposal]:
    if not profile.plan.undated:
        return
    metric, now = profile.plan.undated
    title, expect = Title("Every row has a date"), Fixed(fail=Band(high=0))
    what = ""
    if now:
        most = tuning.UNDATED_HEADROOM * now + (0 if metric.percent else tuning.MORE_UNDATED)
        title = Title("No more rows than usual lack a date")
        expect = Fixed(warn=Band(high=outward(most, max(most / 10, 0 if metric.percent else 1), up=True)))
        what = f"Now {readable(now)}{'%' if metric.percent else ''} of the whole table's rows."
    yield Proposal.of("dated", (), VOLUME, title, metric, expect, what=what)


def kept(profile: Profile) -> Iterator[Proposal]:
    if (lost := profile.plan.lost_periods) and isinstance(lost.metric, LostPeriods):
        title = Title("Earlier {period}s still have their rows")
        few = f"under {lost.metric.fewest:,}" if lost.metric.fewest > 1 else "no"
        periods = f"{profile.plan.grain}s"
        what = f"Longest run of {periods} with {few} rows, in the last {lost.metric.kept:,} {periods}."
        what += f" So far {lost.longest:g}."
        what += f" There is room for {lost.holidays} around your quiet dates." if lost.holidays else ""
        yield Proposal.of("kept", (), VOLUME, title, lost.metric, lost.expect, what=what)


def fresh(profile: Profile) -> Iterator[Proposal]:
    if age := profile.plan.freshness:
        what = f"Hours since the newest row. The longest usual pause is up to {age.longest:g}."
        yield Proposal.of(
            "fresh", (), VOLUME, Title("New rows keep coming"), age.metric, age.expect, what=what
        )


def row_count(profile: Profile) -> Iterator[Proposal]:
    calendar = profile.plan.calendar
    if not calendar:
        title = Title("The table has not shrunk by much")
        if profile.plan.rows_per_period >= SHRINKING_ROWS:
            yield Proposal.of(
                "rows", (), VOLUME, title, Rows(), Usual(Scale.SIZE, tuning.LEAST_SHRINKING, high=None)
            )
        return
    if exact := _exact_rows(profile):
        yield exact
        return
    title = Title("Number of rows is as usual")
    expect = Usual(Scale.SIZE, *tuning.ROWS, low=0, follows=True, sharp=True, is_total=True)
    yield Proposal.of("rows", (), VOLUME, title, Rows(), expect, covers=("trend",))
    if (
        calendar.grain == Day()
        and not profile.breakdown.entity
        and max(profile.plan.pauses, default=0) <= tuning.LONGEST_PAUSE
    ):
        title = Title("The last 7 days have not fallen far below the 7 before")
        # A rise is normal after a holiday.
        expect = Usual(Scale.SIZE, *tuning.TREND, low=0, high=None)
        yield Proposal.of(
            "trend", (), VOLUME, title, Trend(7), expect, what=" rows for each 100 in the 7 days before"
        )


def _exact_rows(profile: Profile) -> Proposal | None:
    plan, found = profile.plan, profile.breakdown
    counts = [rows for rows in plan.counts[: len(plan.periods)] if rows]
    # An entity's key and its presence say the same, and also which one it is.
    if not plan.grain or found.entity or len(counts) < 3 * plan.grain.spans.established:
        return None
    if len(counts) - counts.count(plan.rows_per_period) > 1:
        return None
    title = Title("Each {period} has exactly {detail} rows", detail=f"{plan.rows_per_period:,}")
    expect = Usual(Scale.SIZE, 0, exact=True)
    metric: Metric = Rows()
    if plan.rows_per_period == 1:
        title = Title("Each {period} has exactly one row")
    elif found.segments:  # a new member must need no edit
        title = Title("Each {period} has exactly as many rows as those before")
        metric = Relative(metric, plan.grain.spans.baselines[-1], plan.rows_per_period, 0)
    covers = (REPEATS,) if plan.rows_per_period == 1 else ()
    return Proposal.of("rows", (), VOLUME, title, metric, expect, covers=covers)


def not_capped(profile: Profile) -> Iterator[Proposal]:
    """A load that stops at a page or a limit may stay within the usual band."""
    counts = [rows for rows in profile.plan.counts if rows]
    if not profile.plan.calendar or profile.plan.thin or profile.plan.kind != "events":
        return
    steps = sorted(abs(after - before) for before, after in pairwise(counts))
    # The smaller steps tell how often a count repeats, whatever the weekend does.
    repeats = 1 / max(1, 6 * steps[len(steps) // 4]) if steps else 1
    if repeats ** (SAME_PERIODS - 1) < SAME_BY_CHANCE * min(1, profile.plan.calendar.grain.days):
        title = Title("The number of rows is not the same three {period}s running")
        yield Proposal.of("varies", (), VOLUME, title, SameCount(SAME_PERIODS), NoEvent("warn"))


def sequences(profile: Profile) -> Iterator[Proposal]:
    """Running numbers and readings at fixed times show a lost row, however much the count varies."""
    if not profile.plan.calendar or profile.plan.thin or profile.plan.rows_per_period < SEQUENCE_ROWS:
        return
    expect = Never("warn", strict=True, gross_percent=None)
    for column in profile.having(Role.IDENTIFIER):
        if column.column.type is Type.INTEGER and column.meaning.unique and only_rises(column):
            title = Title("{0} skips no number")
            yield about(column, "holes", VOLUME, title, Holes(column.term), expect)
    if clock := profile.clock:
        steps = clock.values.unique().sort().diff().dt.total_seconds().drop_nulls() / 60
        if (
            (step := number(steps.median())) >= 1
            and step.is_integer()
            and number((steps == step).mean()) > tuning.ON_SCHEDULE
        ):
            title = Title("{0} comes every {detail} minutes, with no gaps", detail=f"{step:g}")
            # As stored, since local time skips an hour in spring.
            stored = clock.column if clock.column.type is Type.ZONED else clock.term
            check = about(clock, "holes", VOLUME, title, Holes(stored, int(step)), expect)
            yield replace(check, covers=("night_rows",))


def not_a_copy(profile: Profile) -> Iterator[Proposal]:
    if not profile.plan.calendar:
        return
    # A reload may stamp new dates and running numbers on the old rows.
    content = [
        column
        for column in profile.having(Role.MEASURE, Role.IDENTIFIER, Role.TEXT, Role.CATEGORY)
        if column.distinct > 1 and not column.meaning.unique
    ]
    content = [
        c for c in content if not (c.role is Role.IDENTIFIER and c.is_number and only_rises(c))
    ] or content
    content = sorted(content, key=lambda column: -column.distinct)[:TELLING_COLUMNS]
    telling = tuple(column.column for column in content)
    # Where rows are alike by chance, it takes a few of them for a period to be a copy.
    alike = prod(
        number((c.values == c.values.shift()).fill_null(True).mean()) or 1 / profile.rows for c in content
    )
    fewest = 0 if alike < BY_CHANCE else COPY_ROWS
    if not telling or profile.plan.rows_per_period < fewest:
        return
    if profile.plan.kind == "events" and profile.plan.rows_per_period >= CARRIED_ROWS:
        title = Title("Share of rows that repeat the {period} before is as usual")
        carried = RepeatedKeysShare(Recurring(call("hash", telling), 1))
        expect = Usual(Scale.SHARE, *tuning.CARRIED_OVER, low=None)
        what = " of rows are the same as before, but for dates and keys"
        yield Proposal.of("carried_over", (), VOLUME, title, carried, expect, guards="copy", what=what)
    title = Title("The {period} is not a copy of the one before")
    yield Proposal.of(
        "copy",
        (),
        VOLUME,
        title,
        SameAsBefore(telling),
        NoEvent("fail", fewest=fewest),
        guards="copy",
    )


def hours(profile: Profile) -> Iterator[Proposal]:
    calendar, clock = profile.plan.calendar, profile.clock
    if not calendar or not clock or calendar.grain.is_timed:
        return
    title = Title("The last row of the {period} is as late as usual")
    stale = HoursToEnd(clock.term, calendar.grain, profile.plan.zone)
    expect = Usual(
        Scale.PLAIN,
        tuning.LEAST_LATE_HOURS,
        most=calendar.grain.spans.latest_row_hours,
        low=None,
        high=24 * calendar.grain.days,
    )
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
        "night_rows", (), VOLUME, title, night, Usual(Scale.SHARE, *tuning.NIGHT_ROWS, follows=True)
    )
