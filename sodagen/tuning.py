"""The numbers that tune behaviour, each with its reason."""

from dataclasses import dataclass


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
DAYS = Spans(119, 126, 14, 30, 21, 7, ((7, 14, 21, 28), (1, 2, 3, 4, 5, 6, 7)), 7, 28, 28, 21, 7, 28, 14, 2)
WEEKS = Spans(104, 107 * 7, 8, 4, 8, 1, ((1, 2, 3, 4, 5),), 4, 8, 12, 6, 4, 12, 120)
MONTHS = Spans(24, 27 * 31, 8, 1, 8, 1, ((1, 2, 3),), 3, 3, 8, 3, 3, 6, 120)

# Choosing checks
TABLE_CHECKS = 4  # that any table gets, which count against `checks_per_column`
SHARP_PERCENT = 8  # of the rows: a check that lets more offend does not stand in for those that it covers
INJECTED_ROWS = 200  # of the sample, which is enough to show how far a fault moves a share or a mean
INJECTED_CELLS = 200_000  # so a wide table has fewer rows, which are still enough for faults this gross
EAGER_MEASURES = 1000  # a few queries' worth. Up to this many, fallbacks are read with the first choices
HOPEFUL_ROUNDS = 2  # of reading only the next choices. Then all that may still be needed are read

# Margins. For each sensitivity: how wide bands start out, and the share of ordinary periods that may alarm
SENSITIVITIES = {"low": (1.4, 0.005), "normal": (1.0, 0.02), "high": (0.7, 0.06)}
USUAL_CANDIDATES, MARGIN_GROWTH = 100, 0.06  # more checks are more chances of a false alarm
SAMPLED_MARGIN_FACTOR = 1.2  # a sample has shown less of the tails

# Mining relations
BROKEN_PERIODS = 0.13  # a relation may be broken in one period of eight, and still hold as a rule
NEARLY = 0.03  # of the rows may break one that the model knows to be true by nature

# Bands
DEVIATIONS = 5  # from which a period, or a change of level, stands apart from the rest
# A margin is that many deviations or, if it is more, the distance at that quantile times that much. A suite
# has scores of checks and real metrics have long tails, so three deviations are far too few.
MARGIN = (4.5, 1, 1.3)
SHARP_MARGIN = (4, 0.99, 1.3)  # for rows, main amounts and members, which one holiday must not blunt
SHORT_TAIL, TAILS_SHOWN = 1.9, 50  # times the farthest value is enough, after that many periods
FAIL_MARGIN_FACTOR = 2  # times the margin of a warning, since a failure stops a pipeline
# By scale: no failure has a narrower margin than the first, and the second is plainly gross. For sizes these
# are logarithms, of about twice and three times.
GROSS_MARGINS = {"size": (0.6, 1.05), "share": (0.5, 0.8), "root": (1.2, 4)}
# A band against recent periods is taken if it is narrower than that many times the fixed band, which reads
# better. A fixed band around a level that drifts would go stale, and volumes drift sooner or later.
RELATIVE_WIDTHS = {"drifting": 1.3, "rows": 1.0, "sharp": 0.8, "other": 0.5}
LASTING = 7  # periods, after which a change is the new level: every weekday has shown it
FEWEST_ROWS_TO_FAIL = 100  # in a short history. Fewer are too little evidence to stop a pipeline
MOST_EMPTY = 0.08  # of the periods. A table that is empty more often is not expected to have rows
SMALL_PERIOD = 0.3  # of the usual size: periods below it are too noisy to judge by the others' band
LARGE_ENOUGH = 100  # rows, with which a period is judged however large the others are
FEWEST_JUDGED = 10  # rows. With fewer, one row moves any share by a tenth
FEWEST_MONITORED = 12  # rows in a usual period. With fewer, a lesser monitor only follows chance
FEWEST_WHOLE = 7  # periods that were read whole. Fewer confirm a key, but set no band
REPLAY_ORIGINS = (0.5, 0.67, 0.83)  # of the history: fits that end there are judged on what follows
WIDENINGS = (1.25, 1.5, 2)  # that a noisy check is tried with, so that it is widened no more than helps
RARELY_BROKEN = 0.05  # of the periods. A person's rule that is broken more often would only be muted
AMPLE_PERIODS = 300  # which set a band well, however many more there are
LOOSEST = 2.5  # times a fresh fit's margin. Tightening for less would change the file every day

# Excluded periods
MOST_EPISODES = 3  # what happens more often is the table's nature
MOST_EXCLUDED = 0.4  # of the periods, as one window of three may be broken throughout
LONGEST_LIVE = 31  # periods. A change that has lasted longer is known to everybody
SETTLING = 1 / 3  # of the history may still be filling, so that most of it shows the settled level

# Rules
MINED_ROWS = 30_000  # enough to refute a relation, and each pair of columns reads them all
MINED_COLUMNS = 40  # as pairs and triples grow fast
MAX_CONFLICT_SHARE = 0.005  # of the rows, since names do get corrected
SURE_KEY = 0.1  # if chance would repeat this share of the rows and none repeats, it is a key
SHAPE_COVERS = 0.99  # of the rows. Rarer shapes are taken for errors
MOST_LOOKBACKS = 12  # checks for new values, as each is a query over many periods at run time
PILE = 0.1  # of the rows at one round number mark the top of a scale
FEW_VALUES = 300  # in a window, which have not shown the tails
BURST = 0.1  # of the rows, suddenly taken by a new value, is a fault and no new category
NEWEST_BURST = 14  # periods, after which a new value has come to stay
FORMAT_SHARE = 0.6  # of the values must have a format: a clear majority, with room for errors

# Segments
MOST_MEMBERS = 5000  # of a segment, as each one's history is held in memory
MOST_SEGMENTS = 8  # whose members must be present. Each is a query at run time
MAIN_SEGMENTS, MAIN_AMOUNTS = 3, 3  # for the members' rows and amounts, which take a query for each pair
MOST_ENTITY_COLUMNS = 30  # that are compared with the entity's own earlier values, each in a query
SMALL_MEMBER = 8  # rows in a period. Smaller ones may be too erratic to judge
EXPECTED_ROWS = (7, 15, 40, 120)  # from which a member's absence counts: e^-7 by chance, more if rows cluster
COVERAGES = (90, 99)  # percent. The first goes on alarming for about three days, the second only for one
INJECTED_FACTORS = (2, 4, 10, 100)  # by which a member goes wrong, to tell how much a check would notice
LEAST_MEMBERS_WATCHED = 0.2  # of those faults. A check that notices fewer is not worth its query
FALLING = 0.02  # of a counter's changes may be corrections downwards
WANDERING = 2.4  # steps. Noise around a fixed level spans about 1.4 of them, and a random walk 6 or more
FAR_OUT = 1.6  # as a logarithm: an extreme within five times the usual one is no news
LEAST_STEPS, STEPS_GROWTH = 4, 2  # beyond the farthest member's usual; more for each e-fold of such checks
