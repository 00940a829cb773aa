"""One false-alarm budget for the whole suite, held by fitting on earlier periods and judging later ones."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from sodagen import tuning
from sodagen.calibration.candidate import Candidate
from sodagen.checks.check import Family


def hold_budget(
    candidates: Sequence[Candidate], periods: int, incidents: set[int], budget: float
) -> tuple[list[Candidate], float]:
    """Widens the checks that alarm most, and drops those that go on alarming. Gives the share spent too."""
    cuts = [*(round(periods * origin) for origin in tuning.REPLAY_ORIGINS), periods]
    replayed = len(set(range(cuts[0], periods)) - incidents)
    alarms = {index: _alarms(candidate, cuts) - incidents for index, candidate in enumerate(candidates)}
    untried = {index for index in alarms if alarms[index]}
    while len(noisy := set().union(*alarms.values())) > budget * replayed and untried:
        checks_on = Counter(period for found in alarms.values() for period in found)
        # A period that alarms for one check alone is silenced by widening that one.
        worst = max(sorted(untried), key=lambda index: sum(1 / checks_on[period] for period in alarms[index]))
        untried.remove(worst)
        candidate, start = candidates[worst], candidates[worst].margin_factor
        for widening in tuning.WIDENINGS:
            wider = replace(candidate, margin_factor=start * widening)
            if wider.limits() and len(left := _alarms(wider, cuts) - incidents) < len(alarms[worst]):
                candidate.margin_factor, alarms[worst] = wider.margin_factor, left
        # One surprise is part of the final fit by now. A second, after a refit, shows a metric that
        # history cannot foretell. A column's gaps stay checked even so.
        if (
            len({bisect(cuts, period) for period in alarms[worst]}) > 1
            and candidate.check.family is not Family.COMPLETENESS
        ):
            del alarms[worst]
    return [candidates[index] for index in alarms], len(noisy) / max(1, replayed)


def _alarms(candidate: Candidate, cuts: Sequence[int]) -> set[int]:
    points, found = candidate.kept, set()
    for origin, end in pairwise(cuts):
        earlier = [point for point in points if point.period < origin]
        if len(earlier) >= 4 and (limits := candidate.limits_for(earlier)):
            found |= {p.period for p in points if origin <= p.period < end and limits.alarm(p.value)}
    return found
