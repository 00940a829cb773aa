"""Of the checks that guard against the same thing, the clearest.

A monitor must catch an injected fault that the checks before it miss.
A fallback is fitted only when it is needed.
The model's checks come last, and have no bearing on the others or their limits.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from math import log

from sodagen import tuning
from sodagen.calibration.candidate import Candidate
from sodagen.calibration.forms import TrainingData, best_form, first_form, narrowed_exemption
from sodagen.calibration.history import read_history
from sodagen.calibration.injection import Injection
from sodagen.calibration.late_data import Lags
from sodagen.calibration.member_forms import best_member_form
from sodagen.calibration.points import median
from sodagen.calibration.special_checks import without_special_days
from sodagen.checks.check import Origin, Proposal, Scale, Usual
from sodagen.checks.measures import Measure
from sodagen.checks.traits import Symptom
from sodagen.profiling.profile import Profile
from sodagen.sources.base import Source
from sodagen.sql import terms


class Selection:
    def __init__(
        self, source: Source, training: TrainingData, profile: Profile, proposals: Sequence[Proposal]
    ) -> None:
        """What `training` has no history for is read if it is needed, which changes no check."""
        self.source, self.training, self.proposals = source, training, proposals
        forms = self._forms()
        self.lags = Lags.of(list(forms.values()), training, profile)
        if self.lags.values:  # then even a check that is not chosen may call for one on young periods
            self.read(proposals)
            forms = self._forms()
        self.injection = Injection(profile, proposals)
        self.candidates = {id_: self.lags.settled(form, self.training) for id_, form in forms.items()}
        self.broken: dict[tuple[str, ...], set[int]] = {}  # periods, by column; those of the load under ()
        self.guarded_at_once: set[str] = set()  # against, by the chosen checks that are not judged late
        self._fitted: set[str] = set()
        self._count = sum(check.origin is not Origin.MODEL for check in proposals)

    def _forms(self) -> dict[str, Candidate]:
        known = (check for check in self.proposals if self.training.history.has(measures_of([check])))
        return {check.id: first_form(check, self.training) for check in known}

    def _is_usable(self, candidate: Candidate) -> bool:
        return bool(candidate.points) and not self.is_too_late(candidate)

    def is_too_late(self, candidate: Candidate) -> bool:
        return candidate.lag > (self.training.plan.grain.spans.longest_lag if self.training.plan.grain else 0)

    def chosen(self) -> list[Candidate]:
        """What broke one check of a column has disturbed its others; a broken load has disturbed all."""
        for candidate in self._select():
            # A trend stays off for days after the day that was at fault.
            if not candidate.check.metric.lingers and candidate.check.origin is not Origin.MODEL:
                self.broken.setdefault(candidate.check.columns[:1], set()).update(candidate.excluded)
        return self._select(share=True)

    def _select(self, share: bool = False) -> list[Candidate]:
        for round_ in count():
            ids, unread = self._try(share, hopeful=round_ < tuning.HOPEFUL_ROUNDS)
            if not unread:
                break
            self.read(unread)
            self.candidates |= {
                one.id: self.lags.settled(first_form(one, self.training), self.training) for one in unread
            }
        return [self.candidates[check.id] for check in self.proposals if check.id in ids]

    def read(self, checks: Sequence[Proposal]) -> None:
        """Adds what the history lacks for them."""
        if lacking := [one for one in measures_of(checks) if not self.training.history.has([one])]:
            more = read_history(self.source, self.training.plan, lacking, self.training.history)
            self.training = replace(self.training, history=more)

    def _try(self, share: bool, hopeful: bool) -> tuple[set[str], list[Proposal]]:
        """If `hopeful`, a check that has not been read yet is expected to do its job."""
        settings, ids, unread = self.source.settings, set[str](), list[Proposal]()
        at_once, in_time, hoped_for = set[str](), set[str](), 0
        most = (
            round(settings.cutoffs.checks_per_column * len(self.training.plan.columns)) - tuning.TABLE_CHECKS
        )
        for check in sorted(self.proposals, key=self._turn):
            # A check that is judged late stands in for no check of the newest period.
            is_late = check.id in self.candidates and self.candidates[check.id].lag
            guarded = in_time if is_late else at_once
            if (check.guards or check.id) in guarded or (check.extra and len(ids) + hoped_for >= most):
                continue
            optional, threats = self.injection.is_optional(check), {check.guards or check.id}
            if not (moving := self.injection.moving(check) - guarded) and optional:
                continue
            added = set[str]()
            if check.id not in self.candidates:
                unread.append(check)
                hoped_for += hopeful and not check.extra
                added = {*threats, *check.covers, *moving} if hopeful else added
            elif (candidate := self._fit(check, share)) and (
                (caught := self.injection.caught(candidate) - guarded) or not optional
            ):
                ids.add(check.id)
                added = {*threats, *caught, *(check.covers if _is_sharp(candidate) else ())}
            guarded |= added
            in_time |= added
        self.guarded_at_once = at_once
        return ids, unread

    def _turn(self, check: Proposal) -> tuple[bool, ...]:
        """Rules first, then the monitors that matter, and last what must add something to those."""
        optional = self.injection.is_optional(check)
        return check.origin is Origin.MODEL, check.extra, optional, check.is_monitor and bool(check.columns)

    def _fit(self, check: Proposal, share: bool) -> Candidate | None:
        if not self._is_usable(candidate := self.candidates[check.id]) and check.id not in self._fitted:
            return None
        if check.id not in self._fitted:
            self._fitted.add(check.id)
            choose = best_member_form if check.metric.segment_columns else best_form
            candidate = self.candidates[check.id] = choose(
                without_special_days(candidate, self.training), self.training
            )
            candidate.margin_factor = self._margin_factor(candidate.check)
            candidate.exemption = narrowed_exemption(candidate, self.training)
        for key in ((), *((name,) for name in check.columns)) if share else ():
            candidate.excluded = candidate.excluded | self.broken.get(key, set())
        return candidate if candidate.limits() and not candidate.is_off else None

    def _margin_factor(self, check: Proposal) -> float:
        """More checks are more chances of a false alarm, and a sample has shown less of the tails."""
        sampled = (
            self.training.plan.scan.sampled
            and check.metric.measures()
            and not check.watches(Symptom.ROW_COUNT)
        )
        many = 1 + max(0, tuning.MARGIN_GROWTH * log(self._count / tuning.USUAL_CANDIDATES))
        asked, _ = tuning.SENSITIVITIES[self.source.settings.sensitivity]
        return asked * ((tuning.SAMPLED_MARGIN_FACTOR if sampled else 1) * many)


def measures_of(checks: Sequence[Proposal]) -> list[Measure]:
    sizes = (terms.count(check.expect.of) for check in checks if isinstance(check.expect, Usual))
    return [*(one for check in checks for one in check.metric.measures()), *sizes]


def _is_sharp(candidate: Candidate) -> bool:
    limits, expect = candidate.limits(), candidate.check.expect
    assert limits
    band = limits.warn or limits.fail
    if isinstance(expect, Usual) and expect.scale is Scale.SIZE:
        return bool(band and (band.low or 0) >= tuning.SHARP_LOSS * candidate.usual)
    high = (band.high if band else 0) or 0
    is_share = isinstance(expect, Usual) and expect.scale is Scale.SHARE
    share = (
        high if is_share or not high else 100 * high / max(1, median(point.size for point in candidate.kept))
    )
    return share <= tuning.SHARP_PERCENT or (isinstance(expect, Usual) and expect.sharp)
