"""The terms in which a metric says what it is."""

from dataclasses import dataclass
from enum import Flag, auto

from sodagen.sql.terms import Term
from sodagen.table import Column

# The gross faults of a column, by their names in the lock.
EMPTIED, STUCK, LARGER = "emptied", "stuck", "100 times larger"


class Symptom(Flag):
    """What an alarm is a sign of, which decides how it is looked into."""

    UNKNOWN = auto()
    ROW_COUNT = auto()
    ABSENT_ROWS = auto()  # at some time or place, or more than usual there
    DUPLICATES = auto()
    OLD_EXTRACT = auto()
    STALE = auto()
    EARLY_END = auto()
    MISSING = auto()
    BAD_ROWS = auto()
    BAD_VALUES = auto()
    NEW_VALUES = auto()
    LEVEL = auto()
    LENGTH = auto()
    HIGH = auto()
    LOW = auto()
    STUCK = auto()
    DOMINANT_VALUE = auto()
    CONFLICTS = auto()

    EXTREMES = HIGH | LOW
    # Which rows came, rather than what their values are.
    OF_THE_LOAD = ROW_COUNT | ABSENT_ROWS | DUPLICATES | OLD_EXTRACT | STALE | EARLY_END


@dataclass(frozen=True)
class Shown:
    """What a check gives away of the columns that it reads."""

    values: tuple[str | float, ...] = ()  # of the first of them, which its text lists
    pattern: str = ""
    sizes: bool = False  # its text or its limits tell how large the values are
    result: bool = False  # its number may be one of the values, as the highest salary is


NOTHING, ANYTHING = Shown(), Shown(sizes=True, result=True)


@dataclass(frozen=True)
class Builtin:
    """One of Soda's own checks, which people read at a glance."""

    kind: str
    terms: tuple[Term, ...] = ()
    rules: tuple[tuple[str, str | float | tuple[str | float, ...]], ...] = ()  # under SodaCL's keys
    percent: bool = False
    is_exact: bool = True  # else it tests the same thing, but may count other rows

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(term for term in self.terms if isinstance(term, Column))


@dataclass(frozen=True)
class Baseline:
    """The earlier periods that a metric is compared with: as a percentage, or with no pad as a difference."""

    lags: tuple[int, ...]
    pad: float | None
    usual: float = 0  # their level at the fit


@dataclass(frozen=True)
class Link:
    """Another table, whose faults reach this one. Where no columns are given, any may be concerned."""

    table: str
    theirs: tuple[str, ...] | None = None
    ours: tuple[str, ...] | None = None
