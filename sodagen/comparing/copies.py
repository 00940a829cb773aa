"""A copy of a table against the original, such as a branch's build against production."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import date
from itertools import accumulate, repeat
from math import isnan
from pathlib import Path
from typing import Any

import polars as pl

from sodagen.catalogs.lookup import look_up
from sodagen.checks.measures import ROWS
from sodagen.checks.periods import Calendar, Scope, as_text, local_time
from sodagen.common.progress import working
from sodagen.comparing.by_key import KeyChanges, Pair, changes_by_key, in_common_type
from sodagen.comparing.copy_report import ColumnChange, CopyComparison, Gap
from sodagen.errors import InputError
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.planning.planner import SAMPLE_CELLS, make_plan
from sodagen.profiling.planning.survey import Survey
from sodagen.profiling.privacy.attributes import personal_among
from sodagen.profiling.privacy.detection import looks_personal
from sodagen.profiling.privacy.misplaced import are_out_of_place
from sodagen.settings.loading import columns_meant, load_settings
from sodagen.sources.base import DTYPES, Source, fetchable
from sodagen.sources.files import FileSource
from sodagen.sources.lakes.finding import is_url
from sodagen.sources.opening import is_path, is_spark, opened
from sodagen.sql.terms import Part, RowSet, Term, call, chained, count, count_where, day_of, numbered, sql
from sodagen.table import ID_WORDS, NUMBERS, PLAIN_TYPES, TEXTS, TIMES, Column, Table, Type, words_of

MOST_SEGMENTS, FEW_VALUES, COMMON_VALUES = 3, 60, 3
ALL_FETCHED, MOST_FETCHED = 50_000, 1_000_000  # rows of each table, from two sources
FLOAT_NOISE = 1e-9  # of a sum, which differs with the order of the rows
Figures = dict[object, Sequence[float]]  # by period or by a segment's value


@dataclass(frozen=True)
class Side:
    source: Source
    scope: Scope

    def figures(self, by: "Part | None", aggregates: Sequence[Term]) -> Figures:
        values = [call("float", sql("COALESCE({0}, 0)", one)) for one in aggregates]
        query = (
            RowSet(self.scope.table)
            .where(self.scope.where)
            .select(*numbered([by or 0, *values]), group_by=1 if by else ())
        )
        return {key if by else None: own for key, *own in self.source.rows(query)}

    @property
    def period(self) -> "Part | None":
        return self.scope.calendar.period if self.scope.calendar else None


def compare_copy(copy: Any, original: Any, tolerance: float, options: Mapping[str, Any]) -> CopyComparison:
    if tolerance < 0:
        raise InputError("The tolerance is in percent, and cannot be negative.")
    with _both(copy, original, options) as ((copy_source, new), (source, old)), working("Comparing"):
        settings, entry = source.settings, look_up(old, source.settings)
        plan = make_plan(source, old, entry, settings)
        sides = _side(copy_source, new, plan), Side(source, replace(plan.scope, calendar=_by_date(plan)))
        wanted = {column.stored.name for column in plan.columns}
        shared = [c for c in old.columns if c.name in wanted and new.has(c.name)]
        pairs = [
            Pair(own, c)
            for c in shared
            if (own := _stored(new, c.name)).type in PLAIN_TYPES and c.type in PLAIN_TYPES
        ]
        if not pairs:
            raise InputError(f"{new} and {old} share no column that can be compared. Check the names.")
        pilot = Survey(source, Scope(old, None, plan.scope.where), settings).pilot(
            [pair.old for pair in pairs]
        )
        personal = personal_among(
            old, entry, settings, pilot, max(plan.periods, default=None), plan.date_columns
        )
        shown = [
            pair for pair in pairs if pair.old.name not in personal and pair.old not in plan.date_columns
        ]
        key = _key(pairs, pilot, plan, source)
        amounts = [
            p for p in shown if {p.new.type, p.old.type} <= {*NUMBERS} and not _is_id(p.old) and p not in key
        ]
        names = ["rows", *(f"total {pair.old.name}" for pair in amounts)]
        totals = [[ROWS, *(sql("SUM({0})", call("float", pair[n])) for pair in amounts)] for n in (0, 1)]

        is_local = copy_source is source
        more = [
            [] if is_local else list(_fingerprints(pairs, n, {pair: pilot[pair.old.name] for pair in shown}))
            for n in (0, 1)
        ]
        by_period = [side.figures(side.period, [*totals[n], *more[n]]) for n, side in enumerate(sides)]
        whole = [
            {None: [sum(row[n] for row in own.values()) for n in range(len(names))]} for own in by_period
        ]
        groups = {str(plan.grain): _gaps(names, by_period)} if sides[1].period else {}
        for pair in _segments(shown, pilot, source, old):
            found = [side.figures(call("text", pair[n]), totals[n]) for n, side in enumerate(sides)]
            if not _may_be_personal(pair.old.name, found):
                groups[pair.old.name] = _gaps(names, found)
        if is_local:
            rows = [RowSet(side.scope.table).where(side.scope.where) for side in sides]
            changes, note = changes_by_key(source, rows, key, pairs), ""
        else:
            changes, note = _across_sources(sides, by_period, key, pairs)
        return CopyComparison(
            (_name(copy, new), _name(original, old)),
            tuple(_column_changes(new, old, is_local)),
            tuple(Gap(None, name, *(own[None][n] for own in whole)) for n, name in enumerate(names)),
            groups,
            tuple(pair.old.name for pair in key),
            changes,
            tolerance,
            note,
        )


@contextmanager
def _both(copy: Any, original: Any, options: Mapping[str, Any]) -> Iterator[tuple[tuple[Source, Table], ...]]:
    """One connection serves both, where it can. A password goes to its own server alone."""
    settings, theirs = load_settings(**options), dict(options)
    if settings.with_source:
        blank = dict.fromkeys(("token", "private_key"), "")
        theirs |= blank | {"source": settings.with_source, "password": settings.with_password or ""}
    with ExitStack() as stack:
        source, old = stack.enter_context(opened(original, theirs))
        is_named = isinstance(copy, str) and not is_path(copy, settings)
        if isinstance(source, FileSource) and not is_named and not is_spark(copy):
            data = Path(copy).expanduser() if isinstance(copy, str | Path) and not is_url(copy) else copy
            yield (source, source.beside(data, f"{old.name}_copy")), (source, old)
        elif is_named and not settings.with_source and not isinstance(source, FileSource):
            yield (source, source.table(copy)), (source, old)
        else:
            yield stack.enter_context(opened(copy, options)), (source, old)


def _name(given: Any, table: Table) -> str:
    return str(given) if isinstance(given, str | Path) and not table.schema else str(table)


def _stored(table: Table, name: str) -> Column:
    return table.column(name).stored


def _by_date(plan: Plan) -> Calendar | None:
    return plan.calendar if plan.calendar and not plan.calendar.own_filter else None


def _side(source: Source, table: Table, plan: Plan) -> Side:
    """The copy has the original's periods, though its date may have another type."""
    calendar, where = _by_date(plan), source.dialect.filter(source.settings.where, "where")
    if calendar and not all(c.stored in table.columns for c in plan.date_columns):
        given = {
            "date_column": ",".join(c.name for c in plan.date_columns),
            "kind": "events",
            "grain": calendar.grain.name,
        }
        own = make_plan(
            source, table, look_up(table, source.settings), source.settings.model_copy(update=given)
        )
        calendar = own.calendar and replace(own.calendar, grain=calendar.grain)
    return Side(source, Scope(table, calendar, where))


def _column_changes(new: Table, old: Table, is_local: bool) -> Iterator[ColumnChange]:
    """Two engines have other names for the same type."""
    yield from (ColumnChange(c.name, c.declared, None) for c in new.columns if not old.has(c.name))
    for column in old.columns:
        own = _stored(new, column.name) if new.has(column.name) else None
        kinds = {
            NUMBERS if c.type in NUMBERS else TEXTS if c.type in TEXTS else c.type
            for c in (column, own or column)
        }
        if not own or len(kinds) > 1 or (is_local and own.declared != column.declared):
            yield ColumnChange(column.name, own.declared if own else None, column.declared)


def _is_id(column: Column) -> bool:
    return not ID_WORDS.isdisjoint(words_of(column.name)[-1:])


def _key(pairs: Sequence[Pair], pilot: Mapping[str, pl.Series], plan: Plan, source: Source) -> list[Pair]:
    """The given or declared one, else an id or a mart's grain, if the first rows bear it out."""
    table, by_name = plan.scope.table, {pair.old.name: pair for pair in pairs}
    if given := [column.name for column in columns_meant(table, source.settings.key, source.settings)]:
        if lacking := [name for name in given if name not in by_name]:
            raise InputError(
                f"The two tables do not both have the key's column {lacking[0]}. Give another --key."
            )
        return [by_name[name] for name in given]
    ids = [
        pair.old.name
        for pair in pairs
        if _is_id(pair.old) or (pair is pairs[0] and pair.old.type is not Type.FLOAT)
    ]
    dates = [column.name for column in plan.date_columns]
    grain = [pair.old.name for pair in pairs if pair.old.type not in NUMBERS or _is_id(pair.old)]
    for names in (
        *table.keys,
        *([name] for name in ids),
        *([*dates, name] for name in grain if name not in dates),
        grain,
    ):
        if names and by_name.keys() >= {*names}:
            rows = pl.DataFrame({str(n): pilot[name] for n, name in enumerate(names)})
            if names in table.keys or rows.n_unique() == len(rows):
                return [by_name[name] for name in names]
    return []


def _segments(
    pairs: Sequence[Pair], pilot: Mapping[str, pl.Series], source: Source, table: Table
) -> list[Pair]:
    if given := {column.name for column in columns_meant(table, source.settings.segment_by, source.settings)}:
        return [pair for pair in pairs if pair.old.name in given]
    counts = {pair: pilot[pair.old.name].n_unique() for pair in pairs if pair.old.type in TEXTS}
    few = [pair for pair, n in counts.items() if 1 < n <= min(FEW_VALUES, len(pilot[pair.old.name]) / 2)]
    return sorted(few, key=lambda pair: -counts[pair])[:MOST_SEGMENTS]


def _may_be_personal(name: str, sides: Sequence[Figures]) -> bool:
    """A fault can put personal values into any column, so those that only the copy has are judged alone."""
    new, old = (
        pl.Series(list(own), dtype=pl.String) for own in (sides[0].keys() - sides[1].keys(), sides[1])
    )
    return looks_personal(name, old) or looks_personal(name, new) or are_out_of_place(name, new, old)


def _differ(one: float, other: float) -> bool:
    return abs(one - other) > FLOAT_NOISE * max(abs(one), abs(other)) or isnan(one) != isnan(other)


def _gaps(names: Sequence[str], sides: Sequence[Figures]) -> tuple[Gap, ...]:
    new, old = sides
    pairs = (
        (key, zip(names, new.get(key, repeat(0)), old.get(key, repeat(0)), strict=False))
        for key in new.keys() | old.keys()
    )
    return tuple(Gap(key, name, a, b) for key, own in pairs for name, a, b in own if _differ(a, b))


def _fingerprints(pairs: Sequence[Pair], side: int, shown: Mapping[Pair, pl.Series]) -> Iterator[Term]:
    """Aggregates that every engine computes alike. Hashes differ from one to the next."""
    for pair in pairs:
        value = in_common_type(pair)[side]
        yield from (count(pair[side]), sql("COUNT(DISTINCT {0})", value))
        if {pair.new.type, pair.old.type} <= {*NUMBERS}:
            yield sql("SUM({0})", call("float", pair[side]))
        elif {pair.new.type, pair.old.type} <= {*TEXTS}:
            yield sql("SUM(LENGTH({0}))", call("text", pair[side]))
            common = shown.get(pair, pl.Series("values", [], pl.String)).drop_nulls().value_counts()
            for one in common.sort("count", "values", descending=True).filter(pl.col("count") > 1)["values"][
                :COMMON_VALUES
            ]:
                yield count_where(sql("{0} = {1}", as_text(pair[side]), one))
        elif {pair.new.type, pair.old.type} == {Type.BOOLEAN}:
            yield count_where(sql("{0} = {1}", pair[side], True))
        elif {pair.new.type, pair.old.type} <= {*TIMES}:
            moment = local_time(pair[side], "UTC")
            yield sql("SUM({0})", call("float", call("days_between", date(2020, 1, 1), day_of(moment))))
            if Type.DATE not in (pair.new.type, pair.old.type):
                yield sql("SUM(60 * EXTRACT(HOUR FROM {0}) + EXTRACT(MINUTE FROM {0}))", moment)


def _across_sources(
    sides: Sequence[Side], by_period: Sequence[Figures], key: Sequence[Pair], pairs: Sequence[Pair]
) -> tuple[KeyChanges, str]:
    """The rows of the periods whose aggregates differ are fetched, the newest first, and compared here."""
    (new, old), note, unexamined = by_period, "", 0
    sizes = {period: max(own.get(period, [0])[0] for own in by_period) for period in new.keys() | old.keys()}
    cap, periods = min(MOST_FETCHED, SAMPLE_CELLS // len(pairs)), list(sizes)
    if sum(sizes.values()) > ALL_FETCHED:
        differing = {gap.group for gap in _gaps([""] * len(next(iter(old.values()))), by_period)}
        newest = sorted(differing, key=lambda period: (period is None, period), reverse=True)
        periods = [
            p for p, rows in zip(newest, accumulate(sizes[p] for p in newest), strict=True) if rows <= cap
        ]
        note = "With two sources, rows were compared only in periods whose counts, sums or lengths differ."
        if unexamined := int(sum(sizes[p] for p in newest[len(periods) :])):
            note += (
                f" The cap of {cap:,} rows left out {len(newest) - len(periods):,} of those {len(newest):,}."
            )
        if not periods:
            return KeyChanges(int(sum(sizes.values())), is_by_key=bool(key), unexamined=unexamined), note
    frames = [
        _fetched(side, [pair[n] for pair in pairs], periods if note else None) for n, side in enumerate(sides)
    ]
    with FileSource(frames[1], "original", sides[1].source.settings) as here:
        tables = here.beside(frames[0], "copy"), here.only_table()
        own = {pair: Pair(*(table.columns[n] for table in tables)) for n, pair in enumerate(pairs)}
        found = changes_by_key(
            here, list(map(RowSet, tables)), [own[pair] for pair in key], list(own.values())
        )
    columns = {
        pair.old.name: found.columns[own[pair].old.name]
        for pair in pairs
        if own[pair].old.name in found.columns
    }
    return replace(
        found, rows=int(sum(row[0] for row in old.values())), columns=columns, unexamined=unexamined
    ), note


def _fetched(side: Side, columns: Sequence[Column], periods: Sequence[object] | None) -> pl.DataFrame:
    rows, period = RowSet(side.scope.table).where(side.scope.where), side.period
    if periods is not None and period and side.scope.calendar:
        days = sorted(one for one in periods if isinstance(one, date))
        span = (
            side.scope.calendar.rows_in(
                days[-1], [side.scope.calendar.grain.between(day, days[-1]) for day in days]
            )
            if days
            else None
        )
        rows = rows.where(
            chained("OR", filter(None, [span, sql("{0} IS NULL", period) if None in periods else None]))
        )
    values = numbered(fetchable(column, "UTC") for column in columns)
    return side.source.frame(rows.select(*values), {f"c{n}": DTYPES[c.type] for n, c in enumerate(columns)})
