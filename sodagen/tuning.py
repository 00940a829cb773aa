"""The numbers that tune behaviour, each with its reason.

Each steers one decision. A cut-off that only one module needs may stand there, as do caps on work,
weights in a ranking, rounding and facts of a format.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Spans:
    """For one grain, in its periods."""

    history: int  # to fit on, with room before it for the checks that look back
    survey_days: int  # that hold the history, a few unfinished periods and the rest of a partition
    established: int  # fewer tell a band from luck no better than a guess
    window: int  # about a month
    fewest_sampled: int  # that a band needs, when the scan cap allows only a sample
    season: int  # after which the same weekday comes again
    baselines: tuple[tuple[int, ...], ...]  # the earlier periods that a metric may be compared with
    key_lookback: int  # a reload repeats recent keys, and each period more makes every run read more
    value_lookback: int  # within which a product or a station that is in use turns up again
    member_lookback: int  # enough to tell a member's usual steps, and few enough for a new one to count soon
    longest_lag: int  # an alarm that comes later than this is of no use
    newest: int  # in which an alarm counts as live
    replayed: int  # by a backtest
    latest_row_hours: int  # a limit that allows the last row to come earlier than this says nothing
    outage: int = 1  # so many may stay empty after a missed load, which had its own alarm
    budget: float = 1  # times the share of periods that may alarm, as many short ones add up


HOURS = Spans(
    history=70 * 24,
    survey_days=77,
    established=7 * 24,
    window=14 * 24,
    fewest_sampled=14 * 24,
    season=7 * 24,
    baselines=((168, 336, 504, 672), (24, 48, 72, 96, 120, 144, 168), (1, 2, 3)),
    key_lookback=24,
    value_lookback=7 * 24,
    member_lookback=7 * 24,
    longest_lag=48,
    newest=24,
    replayed=14 * 24,
    latest_row_hours=1,
    outage=24,
    budget=0.15,
)
WINDOWS = Spans(720, 31, 24, 48, 48, 1, ((1, 2, 3),), 3, 6, 12, 3, 12, 48, 1, 3, 0.15)
HOUR_WINDOWS = replace(WINDOWS, season=24, baselines=((24, 48, 72), (1, 2, 3)))
DAYS = Spans(119, 126, 14, 30, 21, 7, ((7, 14, 21, 28), (1, 2, 3, 4, 5, 6, 7)), 7, 28, 28, 21, 7, 28, 14, 2)
WEEKS = Spans(104, 107 * 7, 8, 4, 8, 1, ((1, 2, 3, 4, 5),), 4, 8, 12, 6, 4, 12, 120)
MONTHS = Spans(24, 27 * 31, 8, 1, 8, 1, ((1, 2, 3),), 3, 3, 8, 3, 3, 6, 120)

# The grain and the kind of table
SERIES = 0.9  # of the periods have exactly one row, in a table that is one series of figures
WEEK_APART, MONTH_APART = 6, 20  # days between dates, with room for holidays that move a load
LONG_GAP, LONG_GAP_DAYS = 3, 10  # times the usual gap, and at least: dates beyond it may be mistyped
UNFINISHED = 0.75  # of the usual rows. A newest period with fewer may still be filling
MOST_UNFINISHED = 3  # periods. A longer dip is a new level
ENTITY_ROWS = 0.55  # of a snapshot's rows have an id of their own, so that a few may share one
STEADY_ROWS = 0.7  # of the usual rows. A table is steady if even its small periods have that many
ENOUGH_WINDOWS = 72  # in a stream's history. Of the lengths that give so many, the longest is the calmest
KEPT_ROWS = 0.6  # of a small period's rows must still be there later, in a steady table

# What a column is
LONG_LIST = 50  # values. Of more, none is ever listed
LONGEST_LISTED = 200  # characters. Longer values would make the YAML unreadable
LIST_COLUMNS, LIST_ROWS = 4, 300  # a table of codes and their names has no more
FLAG_SHARE = 0.1  # of the rows have each of 0 and 1 in a flag. Rarer ones may be a count that will reach 2
LONGEST_SERIES = 20  # a "number" that stays below is a place, such as an attempt or a line, and no id
LONG_NUMBER = 10_000  # ids start from a large number, and amounts that large vary by more than twice
DENSE = 3  # running numbers span less than that many times their count
JAGGED_VALUES = 25  # fewer do not show whether neighbouring numbers are equally common
SMOOTH = 0.45  # correlation between the counts of neighbouring numbers, in a quantity
CORRELATED, NAMED_AKIN = 0.45, 0.1  # correlation of two things that go together; less if their names agree
MISSPELT, SHORTEST_MISSPELT = 0.83, 5  # one letter in six differs. Shorter words differ by one on purpose
OTHER_CASE = 0.1  # of the values may be in another letter case, as people type them
LONGEST_CODE = 64  # characters, as a SHA-256 has
MOST_PIECES = 9  # runs of one kind of character. A pattern with more is hard to read

# Choosing checks
TABLE_CHECKS = 4  # that any table gets, which count against `checks_per_column`
SHARP_PERCENT = 8  # of the rows: a check that lets more offend does not stand in for those that it covers
SHARP_LOSS = 0.5  # of the usual size: nor does a monitor that lets it fall further
INJECTED_ROWS = 200  # of the sample, which is enough to show how far a fault moves a share or a mean
INJECTED_CELLS = 200_000  # so a wide table has fewer rows, which are still enough for faults this gross
EAGER_MEASURES = 1000  # a few queries' worth. Up to this many, fallbacks are read with the first choices
HOPEFUL_ROUNDS = 2  # of reading only the next choices. Then all that may still be needed are read

# Margins. For each sensitivity: how wide bands start out, and the share of ordinary periods that may alarm
SENSITIVITIES = {"low": (1.4, 0.005), "normal": (1.0, 0.02), "high": (0.7, 0.06)}
USUAL_CANDIDATES, MARGIN_GROWTH = 100, 0.06  # more checks are more chances of a false alarm
SAMPLED_MARGIN_FACTOR = 1.2  # a sample has shown less of the tails

# A monitor's narrowest margin that is worth an alarm, and where there are two, the widest that still says
# something. For sizes they are logarithms: 0.08 is 8%, and 3 is twenty times.
ROWS, TOTAL, MEAN = (0.08, 3.5), (0.1, 3), (0.08, 4)  # a loss of a tenth matters to an owner
TYPICAL = (1, 4)  # it is there for another unit, so it lets a level move by less than three times
LEAST_SHRINKING = 0.1  # of a whole table, from which rows are deleted now and then
DOUBLED = 1.9  # times its rows: a whole table grows that far unremarked, and a second load goes past it
TREND = (0.7, 1.1)  # so wide that one lost day does not set off the week after it
LENGTH, KEY_LENGTH = (0.08, 0.6), (0.25, 0.6)  # keys gain a digit in time
SIGNED_MEAN = (0.05, 3)  # times the spread, for a level that can cross zero
LEAST_LATE_HOURS = 1.5  # a change of the clocks moves the last row by one
LEAST_SILENCE, LEAST_DELAY = 20, 30  # seconds, for which a producer may pause or retry
LEAST_ABSENT_PERCENT = 2  # of the rows, lost with the small members that come and go
RELATIVE_SHARE = (3, 60)  # percentage points from recent periods
# For shares they are angles: 0.04 is 4 points around a half, and far less near none or all.
BAD_ROWS = (0.03, 0.6)  # the narrowest, as each further row is a bad one
LEAST_SHARE, NEGATIVES = 0.04, (0.04, 0.4)  # of gaps, zeros, repeated rows or one value
LEAST_TOP_VALUE = 0.06  # wider, as the most frequent value is another one each day
NIGHT_ROWS, MIXED_CASE = (0.06, 0.6), (0.06, 0.7)  # habits, which drift
NEW_VALUES = (0.13, 0.7)  # a launch or a campaign brings many at once
LEAST_LOSS, CARRIED_OVER = 0.15, (0.15, 0.6)  # lost decimals, lost times and copies hit most rows at once

# When a monitor is proposed
DOMINANT_SHARE = 0.85  # of the rows. That value's share is then worth a check in any suite
MANY_ZEROS = 0.2  # of the values. With more, it is a fault if the zeros vanish
STEADY_SHARE = 0.1  # by which the share of negative values may differ between windows, in a ledger
LONGEST_PAUSE = 4  # days, as at Easter. A longer one would look like a falling trend
ON_SCHEDULE = 0.7  # of the steps between readings are the same, where a timer takes them
LONGEST_IN_HOURS = 48  # a longer gap between two times reads better in days

# Offending rows. In percent of the rows: how many may offend as a rule, before the check is given up
VIOLATION_PERCENT, LEARNED_VIOLATION_PERCENT = 2, 5  # a learned list or shape has missed the rarest values
ORPHAN_PERCENT = 0.05  # more are a share to watch, as their parents come late
GROSS_PERCENT, DOUBLE_LOAD_PERCENT = 25, 5  # from which a warning is a failure; sooner for duplicates
FORGIVEN_ROWS = 2  # in a whole history, which any real table has
# Where a period has had bad rows, some more are allowed. A count's noise is its square root, so the root is
# multiplied by the factor, and the step is added.
TOLERANCE_FACTOR, TOLERANCE_STEP = 1.4, 0.8
TOLERANCE_GROWTH = 1.3  # times the most so far is the limit of that, in a small period
TOLERANCE_SHARE = 0.05  # of the period's rows are added to this limit
OUTLIER_ROWS = 3  # are allowed in a period of middle size, where outliers are expected
ROWS_PER_OUTLIER = 50  # so that a smaller period is allowed fewer
ROWS_PER_FURTHER_OUTLIER = 300  # so that a large period is allowed more
MOST_ALLOWED_ROWS, MOST_ALLOWED_SHARE = 6, 0.2  # a check that allows more than both says nothing
FAIL_ROWS_FACTOR, FEWEST_FAILING = 3, 5  # times the rows of a warning, and at least, to stop a pipeline
PAUSE_HEADROOM = 1.25  # times the longest pause so far
UNDATED_HEADROOM, MORE_UNDATED = 1.25, 2  # times the rows without a date so far, and that many more

# Ranges
ROOM, ROOM_FOR_A_TAIL = 0.7, 1.5  # beyond the extreme, times its distance from the median
DRIFT_AHEAD = 4  # windows, for which a range must outlast a steady drift
SINKING = 1 / 16  # of the span: a level that moves so much in a window may yet cross zero
CLEAR_OF_ZERO = 30  # a minimum that many times below the median is as good as zero
SKEWED = 8  # times farther above the median than below it: a long tail, even if it has no gap

# Mining relations
BROKEN_PERIODS = 0.13  # a relation may be broken in one period of eight, and still hold as a rule
NEARLY = 0.03  # of the rows may break a relation that is true by nature

# Bands
LEAST_ONE_SIDED = 0.7  # of the deviation of both sides, as half of the periods may show too little
SHORT_HISTORY = 6  # periods, at which the margin is doubled, as they have not shown the tails
WHOLE_TABLE_MARGIN, WHOLE_TABLE_EXTREME = 2.5, 1.3  # times the margin, where there is no history at all
SAMPLING_NOISE = 0.35  # divided by the root of the rows: how far chance moves the angle of a tiny share
WHOLE_TABLE_NOISE = 0.25  # divided by the rows. That is far less, as a whole table keeps most of them
NEAR_EXACT = 0.1  # by which a fixed number of rows may be off, and only warn
BEYOND_WARNING = 0.25  # of a gross margin. Even where a warning is wide, a failure lies that much farther out
ENDS_SHOWN = 16  # periods, which show that a share keeps away from 0% and 100%
CLEAR_OF_THE_END = 5  # times nearer to one of those than ever before is then a failure
PADDED_BELOW = 50  # rows. Smaller counts get some added before they are compared, as 6 after 2 is no jump
PAD_SHARE = 0.1  # of the usual rows are added
# A margin is that many deviations or, if it is more, the distance at that quantile times that much. A suite
# has scores of checks and real metrics have long tails, so three deviations are far too few.
MARGIN = (4.5, 1, 1.3)
SHARP_MARGIN = (4, 0.99, 1.3)  # for rows, main amounts and members, which one holiday must not blunt
SHORT_TAIL = 1.9  # times the farthest value is enough, once the history has shown the tails
FAIL_MARGIN_FACTOR = 2  # times the margin of a warning, since a failure stops a pipeline
# By scale: no failure has a narrower margin than the first, and the second is plainly gross. For sizes these
# are logarithms, of about twice and three times.
GROSS_MARGINS = {"size": (0.6, 1.05), "share": (0.5, 0.8)}
# A band against recent periods is taken if it is narrower than that many times the fixed band, which reads
# better. A fixed band around a level that drifts would go stale, and volumes drift sooner or later.
RELATIVE_WIDTHS = {"drifting": 1.3, "rows": 1.0, "sharp": 0.8, "other": 0.5}
LAST_FEW = (1, 2, 3)  # periods: nearest to a figure that moves, and enough to outvote a broken one
MOST_EMPTY = 0.08  # of the periods. A table that is empty more often is not expected to have rows
FEWEST_MONITORED = 12  # rows in a usual period. With fewer, a lesser monitor only follows chance
OFTEN_EMPTY = 0.2  # of a weekday's or an hour's periods. Fewer may be holidays
PERIODS_PER_SMALL_ONE = 50  # rarer small periods are incidents, which need no clause in the check
INNER_MARGIN_FACTOR = 0.75  # small periods are judged if they have kept that far within the limits
FEWEST_WHOLE = 7  # periods that were read whole. Fewer confirm a key, but set no band
REPLAY_ORIGINS = (0.5, 0.67, 0.83)  # of the history: fits that end there are judged on what follows
WIDENINGS = (1.25, 1.5, 2)  # that a noisy check is tried with, so that it is widened no more than helps
RARELY_BROKEN = 0.05  # of the periods. A person's rule that is broken more often would only be muted
AMPLE_PERIODS = 300  # which set a band well, however many more there are
LOOSEST = 2.5  # times a fresh fit's margin. Tightening for less would change the file every day

# Anchors. A level may move by the first times its check's margin or, if that is more, by the second times the
# most that it has wandered plus the third times its trend.
LEEWAY = {"loss": (0.5, 1.25, 1.5), "sharp": (0.5, 1.5, 2), "other": (1, 3, 2)}
# Of many members, one or another changes for good each month. So with ten times as many, a jump must pass its
# limit by that much more to go on alarming.
FEW_MEMBERS, EXCESS_GROWTH = 16, 0.25

# Special days
YEARS_DAYS = 3 * 365 + 31  # of rows and totals, in which a day of the year has come three times
LEAST_SPECIAL = 0.25  # as a logarithm: a day that is off by less needs no limits of its own
SPECIAL_MARGIN = 1.5  # times that of ordinary days, at least, as few days of a kind have been seen
UNSEEN_HOLIDAY = 0.2  # of the usual rows may come on a holiday, if the history has none
GROSS_FACTOR = 8  # by which a small period's typical amount may be off. Another unit is 100 or more

# Excluded periods
FURTHER_EPISODES = (15, 40)  # periods, past which one more may be excluded. More are the table's nature
EPISODE_GAP = 3  # periods, so that a weekend does not split an incident
PLAIN, MOST_PLAIN_EPISODES = 0.2, 0.07  # so many offending rows are a fault, even in that share of periods
FEWEST_IN_AN_OUTBREAK = 3  # rows, unless they are most of the period's
OUTBREAK_ROWS = 20  # are no single slips, however large the table
OUTLIER_GAP = 1.8  # times the next period's distance from the centre, as a long tail has no such gap
SUDDEN = 0.7  # of a shift comes at once in a fault, where a trend or a season takes steps
MOST_EXCLUDED = 0.4  # of the periods, as one window of three may be broken throughout
LONGEST_LIVE = 31  # periods. A change that has lasted longer is known to everybody
SETTLING = 1 / 3  # of the history may still be filling, so that most of it shows the settled level

# Late data
LATE_SHORTFALL, LATE_VALUES = 0.1, 0.15  # of the rows, or of a column's values. Less is lost in the margins
LATE_DEVIATIONS = 4  # by which the newest period must fall short, so that it is no chance
YOUNG_MARGIN_FACTOR = 0.6  # a young period that comes this near to a limit would soon pass it
# A snapshot shows each young age just once, so only what is many times farther off is surely a fault.
YOUNG_FACTOR, YOUNG_SHARE_FACTOR = 5, 10  # beyond any size so far; nearer to none or all than any share
YOUNG_CAP_FACTOR = (
    20  # times an average's cap on outliers, so that a quarter of the values can pass that limit
)
YOUNG_VALUES = 6  # are expected in the smallest period in which it alarms that there are none

# Rules
MINED_ROWS = 30_000  # enough to refute a relation, and each pair of columns reads them all
MINED_COLUMNS = 40  # as pairs and triples grow fast
SURE_KEY = 0.1  # if chance would repeat this share of the rows and none repeats, it is a key
SURE_KEY_ROWS = 12  # and at least this many rows, as fewer may fail to repeat by luck
SHAPE_COVERS = 0.99  # of the rows. Rarer shapes are taken for errors
MOST_LOOKBACKS = 12  # checks for new values, as each is a query over many periods at run time
PILE = 0.1  # of the rows at one round number mark the top of a scale
FEW_VALUES = 300  # in a window, which have not shown the tails
BURST = 0.1  # of the rows, suddenly taken by a new value, is a fault and no new category
NEWEST_BURST = 14  # periods, after which a new value has come to stay
FORMAT_SHARE = 0.6  # of the values must have a format: a clear majority, with room for errors

# Segments
MOST_MEMBERS = 5000  # of a segment. An entity may have any number
MEMBERS_IN_HISTORY = 10_000  # as each one's is held in memory
MOST_SEGMENTS = 8  # whose members must be present. Each is a query at run time
MAIN_SEGMENTS, MAIN_AMOUNTS = 3, 3  # for the members' rows and amounts, which take a query for each pair
MOST_ENTITY_COLUMNS = 30  # that are compared with the entity's own earlier values, each in a query
SMALL_MEMBER = 8  # rows in a period. Smaller ones may be too erratic to judge
EXPECTED_ROWS = (7, 15, 40, 120)  # from which a member's absence counts: e^-7 by chance, more if rows cluster
COVERAGES = (90, 99)  # percent. The first goes on alarming for about three days, the second only for one
ABSENT_PERIODS = 2.5  # that a member may have missed and still count as regular, so that it alarms in three
INJECTED_FACTORS = (2, 4, 10, 100)  # by which a member goes wrong, to tell how much a check would notice
INJECTED_SHARES = (0.5, 0.9)  # of a member's values that go missing, to the same end
CLEARLY_BETTER, GOOD_ENOUGH = 1.1, 0.95  # a riskier form must notice so much more, and none is tried beyond
NAMED_REGULAR_SHARE = 0.25  # of the rows are enough from regular members, if the name speaks of a segment
NEARLY_REQUIRED = 0.1  # of the values missing. With more, a small member may rightly have none
COUNT_PAD = 3  # is added to counts near zero, which move by large factors as a rule
UNLIKE_MEMBERS = 6  # times between small and usual amounts, from which large members get their own check
LEAST_MEMBERS_WATCHED = 0.2  # of those faults. A check that notices fewer is not worth its query
FALLING = 0.02  # of a counter's changes may be corrections downwards
WANDERING = 2.4  # steps. Noise around a fixed level spans about 1.4 of them, and a random walk 6 or more
LEAST_STEPS = 4  # of a member's usual steps: the narrowest margin
STEPS_GROWTH = 2  # times the logarithm of the number of such checks is added, as each may alarm by chance
