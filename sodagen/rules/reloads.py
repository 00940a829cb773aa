"""Was a table that is checked whole loaded twice? Its size cannot tell, as it may have grown."""

from collections.abc import Iterator, Sequence
from math import ceil, floor, sqrt

import polars as pl

from sodagen import tuning
from sodagen.checks.check import Band, Family, Fixed, Proposal, Title
from sodagen.checks.metrics import Rows
from sodagen.checks.reloads import EvenCopies
from sodagen.common.rounding import outward
from sodagen.profiling.planning.dates import LOAD_WORDS
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.stats import number
from sodagen.profiling.text_formats import UUID
from sodagen.rules.uniqueness import whole_row

BY_CHANCE = 50  # percent of the distinct rows occur an even number of times, where all repeat often
LOWEST_LIMIT, HIGHEST_LIMIT = 60, 99  # percent: clearly more than half, and as good as all
FEWEST_DISTINCT = 10  # rows that repeat. Fewer are all even by chance more than once in a thousand times
REPEATING = 0.3  # of the rows are copies, in a table where that is the rule
CHANCE_DEVIATIONS = 3  # within which the share of even copies moves by chance
LIMIT_DEVIATIONS = 5  # from there to its limit
LARGE_TABLE = 100  # rows, from which the checks on keys and duplicates fail


def loaded_twice(profile: Profile) -> Iterator[Proposal]:
    if profile.plan.calendar:
        return
    found = (_even_copies(columns, profile) for columns in _compared(profile))
    check = next(filter(None, found), None)
    if check and not _duplicates_fail(profile):
        yield check
    if not check or _mostly_repeats(profile.columns):
        yield _ceiling(profile, is_only_sign=not check)


def _duplicates_fail(profile: Profile) -> bool:
    """Whether the check on a key or on whole rows fails on a second load already."""
    return (
        profile.plan.rows_per_period >= LARGE_TABLE
        and not any(map(_is_stamp, profile.columns))
        and _copies(profile.columns).max() == 1
    )


def _is_stamp(column: ColumnProfile) -> bool:
    """Whether a load may give it new values, as it does a running number or the time of loading."""
    if column.column.words & LOAD_WORDS or (column.values.dtype == pl.Datetime and column.distinct == 1):
        return True
    is_generated = column.role is Role.IDENTIFIER and (column.is_whole or UUID in column.formats)
    return is_generated and column.distinct == len(column.values)


def _compared(profile: Profile) -> Iterator[Sequence[ColumnProfile]]:
    """The columns by which rows may be compared, the best first."""
    content = [column for column in profile.columns if not _is_stamp(column)]
    # In a small table a repeated key only warns, so it cannot be left out unless the rest tells rows apart.
    is_large = profile.plan.rows_per_period >= LARGE_TABLE
    if content and (is_large or not _mostly_repeats(content)):
        yield content
    yield profile.columns


def _copies(columns: Sequence[ColumnProfile]) -> pl.Series:
    """How often each distinct row occurs in the sample."""
    rows = pl.DataFrame({str(n): column.stored for n, column in enumerate(columns)})
    return rows.hash_rows().unique_counts()


def _mostly_repeats(columns: Sequence[ColumnProfile]) -> bool:
    copies = _copies(columns)
    return 1 - len(copies) / number(copies.sum()) > REPEATING


def _even_copies(columns: Sequence[ColumnProfile], profile: Profile) -> Proposal | None:
    """None if chance, or the table's nature, can make all rows occur an even number of times."""
    copies = _copies(columns)
    now = 100 * number((copies % 2 == 0).mean())
    grown = min(BY_CHANCE, tuning.DOUBLED * 100 * number((copies > 1).mean()))
    deviation = sqrt(grown * (100 - grown) / len(copies))
    limit = max(LOWEST_LIMIT, ceil(grown + LIMIT_DEVIATIONS * deviation))
    if limit > HIGHEST_LIMIT and len(copies) < FEWEST_DISTINCT:
        return None
    if now > min(HIGHEST_LIMIT, BY_CHANCE + CHANCE_DEVIATIONS * deviation):
        return None
    ignored = [column.name for column in profile.columns if not any(column is one for one in columns)]
    what = (
        f"Now {now:.0f}% of the distinct rows occur an even number of times"
        + (f", leaving aside {', '.join(ignored)}" if ignored else "")
        + ". After a second load, all do."
    )
    return Proposal.of(
        "loaded_twice",
        (),
        Family.UNIQUENESS,
        Title("The table is not loaded twice"),
        EvenCopies(whole_row(column.column for column in columns)),
        Fixed(fail=Band(high=min(limit, HIGHEST_LIMIT))),
        what=what,
    )


def _ceiling(profile: Profile, is_only_sign: bool) -> Proposal:
    """Among rows that repeat anyway, a new load on top of an older one looks just like growth."""
    most = tuning.DOUBLED * profile.plan.rows_per_period
    band = Band(high=floor(outward(most, most / 30, up=False)))
    return Proposal.of(
        "doubled",
        (),
        Family.VOLUME,
        Title("The table has not doubled"),
        Rows(),
        Fixed(fail=band) if is_only_sign else Fixed(warn=band),
        what="Its rows repeat as a rule, so a second load can look like growth.",
    )
