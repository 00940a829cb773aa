"""Totals that have always agreed between tables that are given together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from sodagen.catalogs.lookup import look_up
from sodagen.checks.base import typed
from sodagen.checks.periods import Scope
from sodagen.common.progress import quiet
from sodagen.errors import SodagenError
from sodagen.generating.ledgers import WHOLE, Condition, Ledger, Ledgers
from sodagen.generating.lineage import Lineage, short_name
from sodagen.generating.references import Key, naming
from sodagen.profiling.planning.survey import Survey
from sodagen.profiling.privacy.attributes import personal_among
from sodagen.profiling.privacy.detection import declared_privacy, looks_personal
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.rules.custom.across import ALL_ROWS, Totals
from sodagen.settings.house import Total
from sodagen.settings.loading import load_settings
from sodagen.sources.base import Source
from sodagen.sql.terms import Raw, numbered, sql
from sodagen.table import PLAIN_TYPES, Table, words_of
from sodagen.tuning import MOST_MEMBERS

EARLY_LAYERS = ("raw", "src", "source", "ods", "stg", "staging", "int")
MOST_ALIKE = 12  # ledgers with one fingerprint. Those of many copies are held against the first few
MOST_TRIED, MOST_FOUND = 4, 12  # for one figure; for one table
FEWEST_PERIODS, FEWEST_GROUPS = 6, 4  # that have agreed
BROKEN_SHARE = 0.03  # of the periods may disagree, as incidents
ROUNDED = 0.1  # percent, by which a mart's rounding may be off
TOLERANCES = (0, 0.001, 0.01, 0.1, 0.3)
FAIL_ABOVE = 2  # percent. A smaller gap may be rows that came after the mart was built


@dataclass(frozen=True)
class Looked:
    """What a first look has found in one of several tables."""

    keys: Sequence[Key]
    ledgers: Ledgers | None

    @property
    def name(self) -> str:
        return self.keys[0].source_name

    @property
    def table(self) -> Table:
        return self.keys[0].table


class Match(NamedTuple):
    own: Ledger
    grain: str
    other: Ledger
    name: str  # by which the source finds the other table
    is_parent: bool  # by the lineage
    is_finer: bool  # the other table has more rows
    values: Mapping[str, frozenset[str]]  # of the other table's columns that have few


@dataclass(frozen=True)
class Relations:
    """What the tables that are given together may have to do with each other."""

    keys: Sequence[Key] = ()
    matches: Mapping[str, Sequence[Match]] = field(default_factory=dict)  # by table
    lineage: Lineage | None = None


def matches_among(tables: Sequence[Looked], lineage: Lineage) -> dict[str, list[Match]]:
    """By table, the ledgers upstream of it that look like its own, the likeliest first."""
    ranked = sorted((one for one in tables if one.ledgers), key=lambda one: _depth(one, lineage))
    found = [one.ledgers for one in ranked if one.ledgers]
    if len(found) < 2:
        return {}
    plain = (pl.Series([one.condition is None for one in own.ledgers], dtype=pl.Boolean) for own in found)
    prints = pl.concat(
        own.prints.with_columns(table=n, is_plain=flags.gather(own.prints["ledger"]))
        for n, (own, flags) in enumerate(zip(found, plain, strict=True))
    )
    place = pl.int_range(pl.len()).over("print")
    sources = prints.sort("is_plain", "table", descending=[True, False]).filter(place < MOST_ALIKE)
    pairs = prints.filter("is_plain").join(sources, on=["grain", "print"], suffix="_other")
    counted = (
        pairs.filter(pl.col("table_other") != pl.col("table"))
        .group_by("table", "ledger", "grain", "table_other", "ledger_other")
        .len()
    )
    result: dict[str, list[tuple[tuple[object, ...], Match]]] = {}
    ancestors = [lineage.ancestors(str(one.table)) for one in ranked]
    for n, ledger, grain, m, other_ledger, hits in counted.rows():
        own, other = found[n].ledgers[ledger], found[m].ledgers[other_ledger]
        distance = ancestors[n].get(short_name(str(ranked[m].table)))
        is_made_from_it = short_name(str(ranked[n].table)) in ancestors[m]
        # Many whole totals agree by chance. Two tables with dates and as many rows would agree by period too.
        if grain == WHOLE and found[n].is_dated and found[m].is_dated and found[m].rows <= found[n].rows:
            continue
        # Without lineage, the table with more rows is the source, and so is one that needs a condition.
        if distance or (not is_made_from_it and (m < n or other.condition)):
            sign = other.condition.sign if other.condition else ""
            has_key = len(ranked[m].keys) > 1
            rank = (
                grain == WHOLE,
                -hits,
                distance or 99,
                not has_key,
                len(sign),
                -m,
                other.column != own.column,
                other_ledger,
            )
            match = Match(
                own,
                grain,
                other,
                ranked[m].name,
                bool(distance),
                found[m].rows > found[n].rows,
                found[m].values,
            )
            result.setdefault(str(ranked[n].table), []).append((rank, match))
    return {
        name: [match for _, match in sorted(own, key=lambda pair: pair[0])] for name, own in result.items()
    }


def _depth(one: Looked, lineage: Lineage) -> tuple[object, ...]:
    words = words_of(str(one.table))
    layer = next((place for place, word in enumerate(EARLY_LAYERS) if word in words), len(EARLY_LAYERS))
    return (
        len(lineage.ancestors(str(one.table))),
        -(one.ledgers.rows if one.ledgers else 0),
        layer,
        str(one.table),
    )


def find_totals(source: Source, profile: Profile, matches: Sequence[Match]) -> list[Total]:
    """One for each figure at most: the first that the whole history bears out."""
    plan, stated = profile.plan, {(one.column or "").casefold() for one in source.settings.totals}
    if not matches or (plan.calendar and plan.calendar.own_filter):
        return []
    dated_by, totals, found = ",".join(c.name for c in plan.date_columns), Totals(source, plan), list[Total]()
    columns = {column.name: column for column in profile.checked}
    by_figure: dict[str | None, list[Match]] = {}
    for match in matches:
        is_by_period = match.own.date_column == dated_by and match.grain.startswith(str(plan.grain))
        if (is_by_period or match.grain == WHOLE) and _is_a_total(match, columns):
            by_figure.setdefault(match.own.column, []).append(match)
    others = dict(source.others)
    for name, own in sorted(by_figure.items(), key=lambda pair: pair[0] or ""):
        if (name or "").casefold() not in stated and len(found) < MOST_FOUND:
            with quiet():
                found += filter(None, [next(_confirmed(source, profile, own[:MOST_TRIED], totals), None)])
    source.others = others  # those that were only tried are no part of the checks
    return found


def _is_a_total(match: Match, columns: Mapping[str, ColumnProfile]) -> bool:
    """A copy of a year or a code agrees too, but means nothing. Rows are only held against rows."""
    if not (name := match.own.column):
        return not match.other.column
    is_copied = name.casefold() == (match.other.column or "").casefold()
    return name in columns and (columns[name].role is Role.MEASURE or not is_copied)


def _confirmed(source: Source, profile: Profile, matches: Sequence[Match], totals: Totals) -> Iterator[Total]:
    """First those that agree group by group, as they also show an amount that is booked in the wrong one."""
    trials = list[tuple[Match, Table, list[tuple[str, str]]]]()
    for match in matches:
        with suppress(SodagenError):
            other = source.table(match.name)
            trials += [(match, other, pairs) for pairs in _groupings(profile, match, other)]
    for match, other, pairs in sorted(trials, key=lambda trial: not trial[2]):
        (by, other_by), condition = (
            (tuple(pair[side] for pair in pairs) for side in (0, 1)),
            match.other.condition,
        )
        with suppress(SodagenError):
            total = Total(
                table=match.name,
                column=match.own.column,
                other_column=match.own.column and (match.other.column or ALL_ROWS),
                other_date_column=match.other.date_column or "none",
                other_where=condition and _in_sql(source, condition),
                by=by,
                other_by=other_by if by != other_by else (),
                severity="warn",
                fail_above=FAIL_ABOVE,
            )
            tolerance = _tolerance(source, profile, match, total, totals)
            if tolerance is not None and not (condition and _is_personal(source, other, condition)):
                yield total.model_copy(update={"tolerance": tolerance})


def _in_sql(source: Source, condition: Condition) -> str:
    name = condition.column.name
    column = Raw(name if source.dialect.is_bare(name) else source.dialect.quote(name))
    return source.dialect.print(
        sql(f"{{0}} {condition.sign} {{1}}", column, typed(condition.value, condition.column))
    )


def _is_personal(source: Source, table: Table, condition: Condition) -> bool:
    """Its value would stand in the file."""
    own = load_settings(table.name, str(table), project=source.settings.project)
    hidden = (*own.personal_columns, *source.settings.personal_columns)
    settings = own.model_copy(
        update={"personal_columns": hidden, "optional_columns": frozenset((*hidden, *own.public_columns))}
    )
    pilot = Survey(source, Scope(table, None), settings).pilot(
        [c for c in table.columns if c.type in PLAIN_TYPES]
    )
    name = condition.column.name
    is_public = declared_privacy(table, settings).get(name) is False
    return name in personal_among(table, look_up(table, source.settings), settings, pilot) or (
        not is_public and looks_personal(name, pl.Series([condition.value]))
    )


def _groupings(profile: Profile, match: Match, other: Table) -> Iterator[list[tuple[str, str]]]:
    """Pairs of columns that both tables have, the finest first. A header's lines go by its key."""
    keys, segments = list[tuple[str, str]](), list[tuple[str, str]]()
    table, condition = profile.plan.scope.table, match.other.condition
    for column in sorted(
        profile.having(Role.IDENTIFIER, Role.CATEGORY, Role.TEXT), key=lambda c: -c.distinct
    ):
        if column.column != column.column.stored or column.distinct < 2 or column.name == match.own.column:
            continue
        is_key = column.distinct == profile.rows
        named = [c.name for c in other.columns if is_key and naming(c.name, column.name, table.name) == 2]
        named += [other.column(column.name).name] if other.has(column.name) else []
        if not is_key and column.is_text and not named:  # it may have been renamed
            own = set(column.values.drop_nulls().unique())
            named = [
                name for name, values in match.values.items() if 2 * len(own & values) > len(own | values)
            ]
        if same := next(iter(named), None):
            if is_key and (match.is_finer or match.grain == WHOLE):
                keys.append((column.name, same))
            elif (
                not is_key
                and column.distinct <= MOST_MEMBERS
                and not (condition and condition.column.name == same)
            ):
                segments.append((column.name, same))
    yield from ([key] for key in keys[:2])
    if match.grain != WHOLE or not profile.plan.calendar:
        yield from ([segments[:3]] if len(segments) > 1 else ())
        yield from ([segment] for segment in segments[:3])
        yield []


def _tolerance(source: Source, profile: Profile, match: Match, total: Total, totals: Totals) -> float | None:
    """In percent; None unless the two have agreed."""
    plan, metric = profile.plan, totals.metric(total)
    periods = max(2, min(len(plan.periods), plan.scan.whole - len(plan.unfinished))) if plan.calendar else 1
    groups = metric.groups(
        replace(plan.scope, start=plan.periods[-1]) if plan.calendar else plan.scope, periods
    )
    figures = (metric.GAP, *map(sql, ("SUM(ABS(here))", "SUM(ABS(there))", "COUNT(DISTINCT here)")))
    by_age = (Raw("ago"),) if plan.calendar else ()
    found = source.rows(groups.select(*numbered([*figures, *by_age]), group_by=by_age))
    found.sort(key=lambda row: -row[-1])
    # The source may have been kept for a shorter time.
    first = next((place for place, row in enumerate(found) if row[2]), len(found))
    gaps = [float(gap) for gap, *_ in found[first:] if gap is not None]
    agreed = [gap for gap in gaps if gap <= ROUNDED]
    if not agreed or len(gaps) - len(agreed) > round(BROKEN_SHARE * len(gaps) + 0.3 * bool(plan.calendar)):
        return None
    if plan.calendar:
        is_shown = len(agreed) >= FEWEST_PERIODS
    else:  # one number may agree by chance, unless it has many digits
        _, size, _, different = found[0]
        has_digits = agreed[0] < 1e-6 and (size >= 1e5 or not float(size).is_integer())
        is_shown = match.is_parent or different >= FEWEST_GROUPS or has_digits
    return next(one for one in TOLERANCES if 3 * max(agreed) <= max(one, 1e-7) * 1.001) if is_shown else None
