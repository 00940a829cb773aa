"""One false-alarm budget for the whole suite, held by fitting on earlier periods and judging later ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sodagen.calibration.trial import Trial

# Sensitivity: how wide bands start out, and the share of ordinary periods that may alarm.
SENSITIVITIES = {"low": (1.4, 0.005), "normal": (1.0, 0.02), "high": (0.7, 0.06)}
ORIGINS = (0.5, 0.67, 0.83)
WIDENING = 1.25
MOST_WIDENINGS = 3


@dataclass(frozen=True)
class Replay:
    alarms: int = 0
    periods: int = 0


def hold_budget(
    trials: Sequence[Trial], periods: int, incidents: set[int], budget: float
) -> tuple[list[Trial], Replay]:
    """Widens the checks that alarm most, and drops those that go on alarming."""
    cuts = [*(round(periods * origin) for origin in ORIGINS), periods]
    replayed = len(set(range(cuts[0], periods)) - incidents)
    alarms = {index: _alarms(trial, cuts) - incidents for index, trial in enumerate(trials)}
    widenings: Counter[int] = Counter()
    while len(noisy := set().union(*alarms.values())) > budget * replayed:
        checks_on = Counter(period for found in alarms.values() for period in found)
        # A period that alarms for one check alone is silenced by widening that one.
        worst = max(alarms, key=lambda index: sum(1 / checks_on[period] for period in alarms[index]))
        trial = trials[worst]
        widenings[worst] += 1
        trial.stretch *= WIDENING
        if widenings[worst] > MOST_WIDENINGS or trial.limits() is None:
            del alarms[worst]
        else:
            alarms[worst] = _alarms(trial, cuts) - incidents
    return [trials[index] for index in alarms], Replay(len(noisy), replayed)


def _alarms(trial: Trial, cuts: Sequence[int]) -> set[int]:
    points, found = trial.kept, set()
    for origin, end in pairwise(cuts):
        earlier = [point for point in points if point.period < origin]
        if len(earlier) >= 4 and (limits := trial.limits(earlier)):
            found |= {p.period for p in points if origin <= p.period < end and limits.alarm(p.value)}
    return found
