"""A check: what is measured, what is expected of it, and the thresholds that the data gave."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from hashlib import sha256
from math import inf
from typing import Any, Literal, Self, TypeAlias

from sodagen import tuning
from sodagen.checks.base import Metric
from sodagen.checks.traits import Symptom
from sodagen.common.rounding import plain_number, readable, with_unit
from sodagen.sql.terms import ALL, Term

ANY_KEY = "a key"  # what mined keys guard against, so that one of them is enough
FIELD_TYPE = "type"  # the topic of the check that a field keeps its kind of value
RULE_TOPIC = "rule_"  # and a digest of its text
DECLARED = "declared_"  # and the topic of the fitted check whose place it takes
Level: TypeAlias = Literal["warn", "fail"]
Outcome: TypeAlias = Literal["pass", "warn", "fail"]


class Family(StrEnum):
    VOLUME = "volume"
    COMPLETENESS = "completeness"
    UNIQUENESS = "uniqueness"
    VALIDITY = "validity"
    DISTRIBUTION = "distribution"
    CONSISTENCY = "consistency"


class Origin(StrEnum):
    RULES = "rules"
    CATALOG = "catalog"
    MODEL = "model"
    PERSON = "person"


class Scale(StrEnum):
    """How a metric varies, which says where its noise is even."""

    SHARE = "share"  # 0 to 100
    SIZE = "size"  # positive, and varies by factors
    PLAIN = "plain"


@dataclass(frozen=True)
class Never:
    """The metric counts offending rows, and there should be none."""

    level: Level = "fail"
    # So many of the rows may offend as a rule, before it is given up.
    max_violation_percent: float = tuning.VIOLATION_PERCENT
    allow_outliers: bool = False  # a few offenders are to be expected, even if there have been none yet
    strict: bool = False  # given up at its first exception, as a check that weighs them does better
    # Of the rows, from which a warning is a failure; None for never.
    gross_percent: float | None = tuning.GROSS_PERCENT

    @classmethod
    def mined(cls, max_violation_percent: float = 0) -> Self:
        """A relation that nobody has declared may be a habit, so it never stops a pipeline."""
        return cls("warn", max_violation_percent, gross_percent=None)


@dataclass(frozen=True)
class NoEvent:
    """The metric is above zero when something happened to the period as a whole."""

    level: Level = "fail"
    fewest: int = 0  # rows that a period needs before the event means anything


@dataclass(frozen=True)
class Loaded:
    """The metric is the row count, which is above zero except on days that are usually empty."""


@dataclass(frozen=True)
class Usual:
    """The metric stays in a band. Margins are in units of the scale: a factor's logarithm for SIZE."""

    scale: Scale
    least: float  # the narrowest margin that is worth an alarm
    most: float = inf  # a side with a wider margin says nothing, and is left open
    low: float | None = -inf  # the least that the metric can be; None where low values are harmless
    high: float | None = inf
    of: Term = ALL  # what the metric is computed from, to tell small periods
    follows: bool = False  # may be compared with recent periods
    sharp: bool = False  # it matters enough to get a narrower band, at the risk of a rare false alarm
    is_extreme: bool = False  # one row decides it, so only a very far one is gross
    unchanged: float | None = None  # of a comparison: its value when nothing has moved, which must pass
    is_total: bool = False  # of the rows or of a main amount, which has a lower limit in any table
    is_figure: bool = False  # it is one row's value, which only recent ones foretell
    pad: float = 0  # is added to both sides of a comparison, to calm small values
    span: tuple[float, float] | None = None  # on its scale: the band is this range, and `least` around it
    exact: bool = False  # it is the same in every period, which makes it a rule

    @property
    def is_main(self) -> bool:
        """Whether it tells how much business a period had, and so is read over years."""
        return self.is_total or (self.is_figure and self.scale is Scale.SIZE)


@dataclass(frozen=True)
class Band:
    """The values that are in order, both ends included."""

    low: float | None = None
    high: float | None = None

    def __contains__(self, value: float) -> bool:
        return (self.low is None or value >= self.low) and (self.high is None or value <= self.high)

    @property
    def edge(self) -> float:
        """A value that is in order."""
        return self.low if self.low is not None else self.high or 0

    @property
    def printed_ends(self) -> tuple[str | None, ...]:
        return tuple(None if end is None else plain_number(end) for end in (self.low, self.high))

    def outside(self, unit: str = "") -> str:
        """When it alarms, in words."""
        low, high = (None if end is None else readable(end) for end in (self.low, self.high))
        words = (
            f"above {high}" if low is None else f"below {low}" if high is None else f"outside {low} to {high}"
        )
        return with_unit(words, unit)


@dataclass(frozen=True)
class Limits:
    warn: Band | None = None
    fail: Band | None = None

    def judge(self, value: float) -> Outcome:
        if self.fail is not None and value not in self.fail:
            return "fail"
        return "warn" if self.warn is not None and value not in self.warn else "pass"

    def alarm(self, value: float) -> bool:
        return self.judge(value) != "pass"

    @property
    def by_level(self) -> dict[Level, Band]:
        bands: dict[Level, Band | None] = {"warn": self.warn, "fail": self.fail}
        return {level: band for level, band in bands.items() if band}

    @property
    def ends(self) -> dict[str, tuple[float | None, float | None]]:
        return {level: (band.low, band.high) for level, band in self.by_level.items()}

    def reachable(self, metric: Metric, rows: float) -> "Limits | None":
        """Without a band that no period of that many rows could leave; None if there is no other."""
        ends = metric.reach(max(1, rows))
        bands = {level: b for level, b in self.by_level.items() if not all(end in b for end in ends)}
        return Limits(**bands) if bands else None


class Fixed(Limits):
    """The metric stays in bands that a person set."""


Expectation: TypeAlias = Never | NoEvent | Loaded | Usual | Fixed


@dataclass(frozen=True)
class Title:
    """With {0}, {1} for the columns' labels, {all} or {others} for several and {period} for the grain."""

    en: str
    ru: str = ""  # unless reports/russian.yml has it
    detail: "str | Title | tuple[str | Title, ...]" = ""  # for {detail}. Text from the data stays as it is

    @classmethod
    def literal(cls, en: str, ru: str | None = None) -> "Title":
        """From text that is no template."""
        return cls(*(text.replace("{", "{{").replace("}", "}}") for text in (en, ru or en)))


def column_prefix(name: str) -> str:
    """What the ids of a column's checks start with."""
    return re.sub(r"[^a-z0-9]+", "_", name.lower())[:30].lstrip("_0123456789") or "column"


def threat_in(column: str, threat: str) -> str:
    return f"{threat} in {column}"


def check_key(columns: tuple[str, ...], topic: str) -> str:
    """No two checks of a table have the same. It is a check's id until the checks are named."""
    plain = "__".join((*columns, topic))
    if len(columns) < 2 and re.fullmatch(r"[a-z][a-z0-9_]{0,59}", plain):
        return plain
    digest = sha256(repr((columns, topic)).encode()).hexdigest()[:6]
    short = re.sub("[^a-z0-9_]+", "", topic.lower())[:30]
    return f"{column_prefix(''.join(columns[:1]))}__{short}_{digest}"


@dataclass(frozen=True, kw_only=True)
class Check:
    """What a checks file says, and what is read back from it."""

    id: str  # stable across runs, and fit to be a Soda metric name
    metric: Metric
    name: str = ""
    warn: Band | None = None
    fail: Band | None = None
    evidence: str = ""
    topic: str = ""
    columns: tuple[str, ...] = ()
    family: Family = Family.VALIDITY
    origin: Origin = Origin.RULES
    catches: tuple[str, ...] = ()  # the faults that it alarmed on, when they were put into its column

    @property
    def key(self) -> str:
        return check_key(self.columns, self.topic) if self.topic else self.id

    @property
    def counts(self) -> bool:
        """Whether the metric goes from zero up, so that `<= 0` can be written as `= 0`."""
        return self.metric.reach(1)[0] == 0

    def with_limits(self, limits: Limits) -> Self:
        return replace(self, warn=limits.warn, fail=limits.fail)

    @property
    def limits(self) -> Limits:
        return Limits(self.warn, self.fail)


@dataclass(frozen=True, kw_only=True)
class Proposal(Check):
    """A check with all that fitting, naming and choosing it take."""

    title: Title
    expect: Expectation
    # Of the checks that guard against one thing, the first to survive calibration is kept.
    guards: str = ""
    covers: tuple[str, ...] = ()  # what else it guards against, if it turns out sharp
    warns_only: bool = False  # whatever its limits would allow
    optional: bool | None = None  # it must catch a fault that others miss; by default, if a lesser monitor
    extra: bool = False  # kept only while the suite is short
    what: str = ""  # for the evidence: what follows the usual figures, or what an invariant demands
    is_claim: bool = False  # somebody holds it true, so rows that break it are told of even if it is dropped
    tolerant: bool = False  # an invariant that lets a few rows off

    @classmethod
    def of(
        cls,
        topic: str,
        columns: tuple[str, ...],
        family: Family,
        title: Title,
        metric: Metric,
        expect: Expectation,
        **more: Any,
    ) -> Self:
        more |= {"family": family, "title": title, "expect": expect}
        return cls(id=check_key(columns, topic), topic=topic, columns=columns, metric=metric, **more)

    @property
    def is_monitor(self) -> bool:
        """Fitted to a usual level, where a rule states what is always true."""
        return isinstance(self.expect, Usual) and not (self.expect.exact or self.tolerant)

    @property
    def is_main(self) -> bool:
        return isinstance(self.expect, Usual) and self.expect.is_main

    def watches(self, symptom: Symptom) -> bool:
        """Whether it holds one period's metric with that symptom to its usual level."""
        is_of_a_period = isinstance(self.expect, Usual) and not self.metric.lingers
        return is_of_a_period and self.metric.base.symptom in symptom
