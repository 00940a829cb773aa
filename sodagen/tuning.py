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
    longest_lag: int  # an alarm that comes later than this is of no use
    newest: int  # in which an alarm counts as live
    replayed: int  # by a backtest
    latest_row_hours: int  # a limit that allows the last row to come earlier than this says nothing


DAYS = Spans(119, 126, 14, 30, 21, 7, ((7, 14, 21, 28), (1, 2, 3, 4, 5, 6, 7)), 7, 28, 21, 7, 28, 14)
WEEKS = Spans(104, 107 * 7, 8, 4, 8, 1, ((1, 2, 3, 4, 5),), 4, 8, 6, 4, 12, 120)
MONTHS = Spans(24, 27 * 31, 8, 1, 8, 1, ((1, 2, 3),), 3, 3, 3, 3, 6, 120)

# Choosing checks
TABLE_CHECKS = 4  # that any table gets, which count against `checks_per_column`
SHARP_PERCENT = (
    8  # of the rows: a check that lets more offend does not stand in for the checks that it covers
)
EAGER_MEASURES = 1000  # five queries' worth. Up to this many, fallbacks are read with the first choices
HOPEFUL_ROUNDS = 2  # of reading only the next choices. Then all that may still be needed are read

# Margins. For each sensitivity: how wide bands start out, and the share of ordinary periods that may alarm
SENSITIVITIES = {"low": (1.4, 0.005), "normal": (1.0, 0.02), "high": (0.7, 0.06)}
USUAL_CANDIDATES, MARGIN_GROWTH = 100, 0.06  # more checks are more chances of a false alarm
SAMPLED_MARGIN_FACTOR = 1.2  # a sample has shown less of the tails

# Mining
BROKEN_PERIODS = 0.13  # a relation may be broken in one period of eight, and still hold as a rule
