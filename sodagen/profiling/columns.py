"""From a sampled column to its profile."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import polars as pl

from sodagen import tuning
from sodagen.catalogs.entry import ColumnEntry
from sodagen.checks.base import Value
from sodagen.checks.date_formats import Spelling
from sodagen.checks.periods import as_text, local_time
from sodagen.profiling.meaning import by_rules, sentinels_in
from sodagen.profiling.planning.dates import date_spellings
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.privacy.detection import Finding, examine
from sodagen.profiling.privacy.misplaced import HIDDEN, misplaced_rows
from sodagen.profiling.profile import ColumnProfile, Layout, Meaning, Role, Tally
from sodagen.profiling.stats import number
from sodagen.profiling.text_formats import FLOAT, INTEGER, Format, recognise
from sodagen.settings.model import Settings
from sodagen.sql.computed import Presence
from sodagen.sql.terms import Term, call, sql
from sodagen.table import ID_WORDS, NUMBERS, TEXTS, Column, Type

MOST_TALLIED = 300
LOOKED_AT = 3000  # values, for formats
NULL_WORDS = r"(?i)^\s*(null|\(null\)|<null>|nil|nan|n/a|#n/a|<na>|\?+|н/д)?\s*$"
BAND = r"^\s*([<>≤≥]=? ?\d+|\d+ ?\+|\d+ ?[-–] ?\d+)\s*$"  # such as 5+, which makes a scale a list of labels
# North America, no discount and a minus sign are real values where they are common.
MAYBE_NULL_WORDS = r"(?i)^\s*(na|none|undefined|-+)\s*$"
TWO_LETTER_CODES = 0.8  # of the values. NA is then one of them, as for Namibia
NEW_VALUE_PERIODS = 0.8  # of those since a new value came must have it, for it to be usual
NEW_VALUE_ROWS = 20  # that it must have in all
COMMON_WORD = 0.02  # of the rows, in a list of up to that many, may be a value and no NULL:
LONGEST_LIST = 50


def profile_column(
    column: Column,
    stored: pl.Series,
    entry: ColumnEntry,
    personal: bool | None,
    layout: Layout,
    plan: Plan,
    settings: Settings,
) -> ColumnProfile:
    """`personal` is None unless somebody has declared it."""
    today = None if column in plan.date_columns else plan.periods[-1] if plan.periods else date.today()
    misplaced = None
    if personal is None and not entry.personal and column not in plan.date_columns:
        misplaced = misplaced_rows(column.name, stored, layout, today)
    # Nothing that is learned from the sample, or shown of it, can then hold such a value.
    stored = stored if misplaced is None else stored.clone().scatter(misplaced.arg_true(), None)
    stand_ins: tuple[Value, ...] = ()
    formats: dict[Format, float] = {}
    values, term = stored, column.stored if isinstance(column, Presence) else local_time(column, plan.zone)
    spelling = _spelling(column, stored, plan, settings.date_format)
    if column.type in TEXTS:
        distinct = stored.drop_nulls().unique(maintain_order=True)
        stand_ins = _null_words(stored, distinct)
        values, term = _without(stand_ins, stored), as_text(column)
        formats = recognise(_thinned(values.drop_nulls()), spelling)
        if distinct.str.contains(BAND).any() and len(distinct) <= settings.cutoffs.most_listed_values:
            formats = {
                format_: share for format_, share in formats.items() if format_ not in (INTEGER, FLOAT)
            }
    elif column.type in NUMBERS and not spelling:
        values, term, stand_ins = _usable_numbers(column, stored, layout)
    if spelling:
        values, term = spelling.parse(stored.cast(pl.String)), spelling.date_of(as_text(column))
    finding = Finding.HARMLESS if personal is False else examine(column.name, values, today)
    if personal is None:
        personal = entry.personal or finding.is_personal
    if (
        not spelling
        and next(iter(formats), None) in (INTEGER, FLOAT)
        and not finding.identifies
        and not _is_code(column, values)
    ):
        values, term = values.cast(pl.Float64, strict=False).fill_nan(None), call("to_number", term)
    count = values.n_unique() - values.has_nulls()
    profile = ColumnProfile(
        column,
        entry,
        layout,
        stored.set(misplaced, HIDDEN) if misplaced is not None and stored.dtype == pl.String else stored,
        values,
        term,
        formats,
        stand_ins,
        _tallies(values, layout) if count <= MOST_TALLIED and not values.dtype.is_temporal() else (),
        count,
        finding.identifies,  # pay keeps the role of a measure
        Meaning(Role.EMPTY),
        settings.cutoffs,
        misplaced,
        finding,
    )
    meaning, keys = by_rules(profile), plan.scope.table.foreign_keys
    if meaning.role is Role.MEASURE and any(column.name in key.columns for key in keys):
        meaning = replace(meaning, role=Role.IDENTIFIER, limits=None)
    return replace(profile, meaning=meaning, personal=personal)


def _spelling(column: Column, stored: pl.Series, plan: Plan, preferred: str | None) -> Spelling | None:
    if plan.calendar and plan.calendar.business_date and plan.date_columns == (column,):
        return plan.calendar.business_date.spelling
    found = date_spellings(column, _thinned(stored.drop_nulls()), preferred)
    return found[0] if len(found) == 1 else None


def _thinned(values: pl.Series) -> pl.Series:
    return values.gather_every(1 + len(values) // LOOKED_AT)


def _without(stand_ins: tuple[Value, ...], values: pl.Series) -> pl.Series:
    return values.set(values.is_in(list(stand_ins)).fill_null(False), None) if stand_ins else values


def _null_words(stored: pl.Series, distinct: pl.Series) -> tuple[str, ...]:
    doubtful = distinct.filter(distinct.str.contains(MAYBE_NULL_WORDS))
    rare = [
        word
        for word in doubtful
        if len(distinct) > LONGEST_LIST or (stored == word).sum() < COMMON_WORD * stored.count()
    ]
    # Among codes of two capitals, NA is Naples or Namibia.
    if number(distinct.str.contains("^[A-Z]{2}$").mean()) > TWO_LETTER_CODES:
        rare = [word for word in rare if word != "NA"]
    return tuple(sorted([*distinct.filter(distinct.str.contains(NULL_WORDS)), *rare]))[:20]


def _usable_numbers(
    column: Column, stored: pl.Series, layout: Layout
) -> tuple[pl.Series, Term, tuple[Value, ...]]:
    """NaN, infinities and sentinels count as missing where they come as a rule. A one-off breaks a range."""
    values = stored
    usable: Term = column
    if column.type is not Type.INTEGER and not stored.is_finite().all():
        values = stored.set(~stored.is_finite().fill_null(True), None)
        if layout.share(~stored.is_finite()):
            usable = sql("CASE WHEN {0} THEN {1} END", call("is_finite", column), column)
    # No limit could be set beyond a number this large.
    values = values.set((values.abs() > 1e150).fill_null(False), None) if values.dtype.is_float() else values
    sentinels = tuple(sentinel for sentinel in sentinels_in(values) if layout.share(values == sentinel))
    return _without(sentinels, values), _unless_among(sentinels, usable), sentinels


def _unless_among(sentinels: tuple[Value, ...], term: Term) -> Term:
    return sql("CASE WHEN {0} NOT IN ({1}) THEN {0} END", term, sentinels) if sentinels else term


def _is_code(column: Column, digits: pl.Series) -> bool:
    """Digits that name something, such as a postcode, rather than count it."""
    lengths = digits.str.len_chars().drop_nulls()
    one_length = lengths.quantile(0.02) == lengths.quantile(0.98) and not digits.str.contains("[.]").any()
    return bool(column.words & ID_WORDS) or digits.str.contains("^0[0-9]|^[0-9]{16}").any() or one_length


def _tallies(values: pl.Series, layout: Layout) -> tuple[Tally, ...]:
    filled = {window: count for window, part in enumerate(layout.split(values)) if (count := part.count())}
    counted = (
        layout.filled(values)
        .group_by("value")
        .agg(
            pl.len(),
            pl.col("period").n_unique(),
            pl.col("period").min().alias("earliest"),
            pl.col("period").max().alias("latest"),
            *((pl.col("window") == window).sum().alias(str(window)) for window in filled),
        )
    )
    sizes, tallies = layout.period_sizes, []
    newest = list(sizes)[-3:]
    for value, total, periods, earliest, latest, *counts in counted.sort(
        ["len", "value"], descending=[True, False]
    ).rows():
        shares = tuple(count / size for count, size in zip(counts, filled.values(), strict=True))
        lasting = periods >= 3 and latest in newest
        usual = lasting or sum(map(bool, counts)) >= min(2, len(filled))
        is_burst = _is_burst(total, periods, earliest, latest, sizes)
        tallies.append(Tally(value, total, shares, periods, usual and not is_burst))
    return tuple(tallies)


def _is_burst(rows: int, periods: int, earliest: date, latest: date, sizes: Mapping[date, int]) -> bool:
    """Whether a value suddenly took a good part of the rows, and has gone again or is still very new."""
    span = [size for period, size in sizes.items() if earliest <= period <= latest]
    longest = (
        min(tuning.NEWEST_BURST, len(sizes) / 3)
        if latest == max(sizes)
        else tuning.MOST_EXCLUDED * len(sizes)
    )
    sudden = (
        earliest > min(sizes)
        and periods >= NEW_VALUE_PERIODS * len(span)
        and rows >= max(NEW_VALUE_ROWS, tuning.BURST * sum(span))
    )
    return sudden and len(span) <= longest
