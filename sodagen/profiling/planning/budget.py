"""How much of the table to read, for the profile and for the history."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import accumulate
from math import ceil
from statistics import median

from sodagen.checks.grains import Grain, Hour
from sodagen.profiling.planning.plan import Choice, Coverage

WHOLE_SHARE = 2 / 3  # of the cap, where not all of the history fits
# To draw a sample an engine reads every row, which is cheap beside aggregating it, but not free.
MOST_READ = 5  # times the cap


def share(part: float, whole: float) -> float:
    return min(1, float(f"{part / max(1, whole):.2g}"))


def choose_windows(
    rows: Mapping[date, int], grain: Grain, single: bool | None, cap: int
) -> tuple[tuple[tuple[date, ...], ...], int, str]:
    """The three windows, the rows expected in them, and the reason."""
    loaded = [period for period, count in rows.items() if count]
    recent = [period for period in list(rows)[-3 * grain.spans.window :] if rows[period]]
    recent = recent if len(recent) >= 3 else loaded[-3:]
    cuts = [ceil(len(recent) * third / 3) for third in range(4)]
    windows = tuple(tuple(recent[cuts[third] : cuts[third + 1]]) for third in range(3))
    # The largest of three probes, since one may hit an outage.
    probe = max(sum(rows[period] for period in window) / len(window) for window in windows)
    latest = f"{3 * grain.spans.window} {grain}s" if grain.is_timed else "three months"
    reason = f"the latest {'six weeks' if grain == Hour() else latest}, or as much as there is"
    if probe * len(recent) > max(cap, 1_000_000) if single is None else single:
        windows = tuple(
            (next(p for p in reversed(w) if rows[p] >= median(rows[q] for q in w) / 2),) for w in windows
        )
        reason = "the table is huge, so three single periods stand for three months"
    return windows, round(probe * sum(map(len, windows))), reason


def choose_scan(rows: Sequence[int], grain: Grain | None, cap: int) -> tuple[Coverage, Choice]:
    """`rows` has each period's, oldest first. A table without periods stands as one."""
    newest_first = list(accumulate(reversed(rows)))
    if newest_first[-1] <= cap:
        return Coverage(len(rows)), Choice(
            f"{newest_first[-1]:,} rows", f"all of the history, within the cap of {cap:,}"
        )
    whole = sum(total <= WHOLE_SHARE * cap for total in newest_first) or int(newest_first[0] <= 0.9 * cap)
    read = min(
        len(rows),
        max(
            whole + (grain.spans.fewest_sampled if grain else 1),
            sum(total <= MOST_READ * cap for total in newest_first),
        ),
    )
    whole_rows = newest_first[whole - 1] if whole else 0
    older_rows = newest_first[read - 1] - whole_rows
    rate = share(0.95 * (cap - whole_rows), older_rows)
    scan = Coverage(whole, read - whole, rate)
    value = f"{round(whole_rows + rate * older_rows):,} rows: {scan.described(grain)}"
    return scan, Choice(
        value, f"--max-scan-rows is {cap:,}; to draw the sample, the engine reads {older_rows:,} rows"
    )
