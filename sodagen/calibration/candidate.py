"""A candidate on its way to being a check."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil, floor

from sodagen import tuning
from sodagen.calibration import exclusions
from sodagen.calibration.bands import never_limits, usual_limits
from sodagen.calibration.points import Point, median
from sodagen.checks.base import Metric
from sodagen.checks.check import Band, Fixed, Limits, Loaded, Never, NoEvent, Origin, Proposal, Usual
from sodagen.checks.comparisons import Lagged
from sodagen.checks.exemptions import Exemption, SkipWhen

NEWEST_FITTED = 14  # periods, most of which a band must hold
FEWEST_PERIODS_TO_FAIL = 28  # with fewer of these, and fewer rows, a check only warns
FEWEST_ROWS_TO_FAIL = 100


@dataclass
class Candidate:
    check: Proposal
    points: list[Point]  # the periods that the check speaks of
    exemption: Exemption = field(default_factory=Exemption)
    excluded: set[int] = field(default_factory=set)
    lag: int = 0
    margin_factor: float = 1
    as_share: bool = False  # an invariant whose exceptions are so regular that their share is checked
    _limits: dict[object, Limits | None] = field(default_factory=dict, init=False)

    @property
    def kept(self) -> list[Point]:
        return [point for point in self.points if point.period not in self.excluded]

    @property
    def live(self) -> list[int]:
        """The newest periods, for as long as they are excluded and alarm."""
        limits = self.limits() if self.points and self.points[-1].period in self.excluded else None
        broken = {
            p.period for p in self.points if limits and p.period in self.excluded and limits.alarm(p.value)
        }
        return [
            point.period
            for point in self.points[len(self.points) - exclusions.trailing(broken, self.points) :]
        ]

    @property
    def is_off(self) -> bool:
        """Its band misses many of the periods that it was fitted on, as one by factors does with zeros."""
        if not isinstance(self.check.expect, Usual) or not (limits := self.limits()):
            return False
        newest = self.kept[-NEWEST_FITTED:]
        return 3 * sum(limits.alarm(point.value) for point in newest) > len(newest)

    @property
    def has_exceptions(self) -> bool:
        return self.as_share or (
            isinstance(self.check.expect, Never) and any(point.value for point in self.kept)
        )

    def broken_periods(self) -> set[int]:
        points = self.points
        match self.check.expect:
            case Usual(exact=True) if points:
                usual = median(point.value for point in points)
                return {point.period for point in points if point.value != usual}
            case Usual() as expect if len(points) > 3:
                if live := exclusions.live_shift(points, expect):
                    return live | exclusions.outliers(points[: -len(live)], expect)
                found = exclusions.outliers(points, expect)
                # What came step by step may be the new level, so the band takes in both.
                ongoing = exclusions.trailing(found, points)
                return found - {point.period for point in points[-ongoing:]} if ongoing > 2 else found
            case Never(level, strict=strict):
                found = exclusions.outbreaks(points, by_nature=level == "fail")
                # A range that the oldest periods were all outside of has not been broken, but outgrown.
                return set() if strict and found >= {point.period for point in points[:2]} else found
            case NoEvent():
                return exclusions.events(points)
            case Loaded():
                return {point.period for point in points if not point.value}
        return set()

    def limits(self) -> Limits | None:
        if (key := (self.margin_factor, frozenset(self.excluded))) not in self._limits:
            limits, rows = self.limits_for(self.kept), max((point.size for point in self.points), default=0)
            self._limits[key] = limits and limits.reachable(self.check.metric, rows)
        return self._limits[key]

    def limits_for(self, points: Sequence[Point]) -> Limits | None:
        """The thresholds that these periods call for, or None if the check is no good."""
        if not points:
            return None
        match self.check.expect:
            case Usual() as expect:
                return usual_limits(points, expect, self.margin_factor)
            case Never() as expect:
                return never_limits(points, expect, self.margin_factor)
            case NoEvent(level):
                return None if any(point.value for point in points) else Limits(**{level: Band(high=0)})
            case Loaded():
                often_empty = sum(not point.value for point in self.points) > max(
                    1, tuning.MOST_EMPTY * len(self.points)
                )
                return None if often_empty else Limits(fail=Band(low=1))
            case Fixed(warn, fail):
                return Limits(warn, fail)

    def finished(self) -> Proposal:
        limits = self.limits()
        assert limits
        if self.check.warns_only or (not isinstance(self.check.expect, Loaded) and self._is_unsure()):
            limits = Limits(limits.warn or limits.fail)
        if self.check.metric.unit in ("rows", "values") and isinstance(self.check.expect, Usual):
            limits = Limits(*(band and in_whole_rows(band) for band in (limits.warn, limits.fail)))
        return replace(self.check, metric=self._wrapped(), warn=limits.warn, fail=limits.fail)

    def _is_unsure(self) -> bool:
        """A failure stops a pipeline, which the model's word or a few rows must not do."""
        expect = self.check.expect
        if isinstance(expect, NoEvent) and any(point.value for point in self.points):
            return True  # it has happened before, and nobody has said that it was a fault
        few_rows = (
            sum(point.size for point in self.kept) < FEWEST_ROWS_TO_FAIL
            and len(self.kept) < FEWEST_PERIODS_TO_FAIL
            and self.check.origin is not Origin.CATALOG
        )
        return few_rows or self.check.origin is Origin.MODEL

    @property
    def usual(self) -> float:
        """A round value that passes."""
        if not isinstance(self.check.expect, Usual):
            return int(isinstance(self.check.expect, Loaded))
        limits, recent = self.limits(), median(point.value for point in self.kept[-7:])
        assert limits
        return next(
            (rounded for digits in (2, 3, 5) if not limits.alarm(rounded := float(f"{recent:.{digits}g}"))),
            recent,
        )

    def _wrapped(self) -> Metric:
        metric = self.check.metric
        if self.exemption:
            metric = SkipWhen(metric, self.exemption, self.usual)
        return Lagged(metric, self.lag, self.usual) if self.lag else metric


def in_whole_rows(band: Band) -> Band:
    return Band(band.low and ceil(band.low), band.high and floor(band.high))
