"""Of the checks that guard against the same thing, the clearest."""

from collections.abc import Sequence

from sodagen.calibration.candidate import Candidate
from sodagen.calibration.points import median
from sodagen.checks.check import Scale, Usual

TABLE_CHECKS = 4
SHARP = 8  # percent of rows, below which a check notices what it covers


def select(trials: Sequence[Candidate], most: int) -> list[Candidate]:
    """Extras are added while the suite has fewer than `most` checks."""
    guarded: set[str] = set()
    chosen = []
    for trial in trials:
        check = trial.check
        if (check.guards or check.id) not in guarded and trial.limits():
            chosen.append(trial)
            guarded.add(check.guards or check.id)
            guarded.update(check.covers if _is_sharp(trial) else ())
    extras = [trial for trial in chosen if trial.check.extra]
    room = most - TABLE_CHECKS - (len(chosen) - len(extras))
    surplus = {trial.check.id for trial in extras[max(0, room) :]}
    return [trial for trial in chosen if trial.check.id not in surplus]


def _is_sharp(trial: Candidate) -> bool:
    limits, expect = trial.limits(), trial.check.expect
    assert limits
    band = limits.warn or limits.fail
    high = (band.high if band else 0) or 0
    is_share = isinstance(expect, Usual) and expect.scale is Scale.SHARE
    return (high if is_share else 100 * high / max(1, median(point.size for point in trial.kept))) <= SHARP
