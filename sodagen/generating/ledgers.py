"""A table's totals over time, as fingerprints. Equal ones point to totals that agree, with no pairs tried."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from math import prod
from typing import Final, NamedTuple

import polars as pl

from sodagen.checks.measures import ROWS
from sodagen.checks.periods import BusinessDate, Scope
from sodagen.profiling.planning import dates
from sodagen.profiling.planning.included import included_columns
from sodagen.profiling.planning.survey import Survey
from sodagen.sources.base import Source
from sodagen.sql.terms import RowSet, Term, call, numbered, sql
from sodagen.table import ID_WORDS, NUMBERS, PLAIN_TYPES, TEXTS, Column, Table, Type, words_of

MOST_DATES, MOST_AMOUNTS = 3, 30
MOST_CONDITIONS, FEW_VALUES, MOST_GROUPS = 4, 8, 300  # columns, values of each, and values of all together
DAYS = 400
WHOLE = "whole"
# For each grain: the periods in one fingerprint, and how many of the newest fingerprints are taken.
BLOCKS = {"day": (5, 6), "week": (4, 3), "week from Sunday": (4, 3), "month": (3, 3)}
DAY = pl.col("day").cast(pl.Int64)  # since Thursday, 1 January 1970
NUMBER_OF = {
    "day": DAY,
    "week": (DAY + 3) // 7,
    "week from Sunday": (DAY + 4) // 7,
    "month": 12 * pl.col("day").dt.year().cast(pl.Int64) + pl.col("day").dt.month().cast(pl.Int64),
}
ENGINE: Final = "in-memory"  # the streaming one takes longer to start than these take to compute
SCHEMA = {"ledger": pl.Int64, "grain": pl.String, "print": pl.UInt64}


class Condition(NamedTuple):
    column: Column
    sign: str
    value: str


class Ledger(NamedTuple):
    """One figure of a table, by one of its dates or for all of it."""

    date_column: str | None
    column: str | None  # None for the number of rows
    condition: Condition | None


@dataclass(frozen=True)
class Ledgers:
    rows: int
    ledgers: Sequence[Ledger]
    prints: pl.DataFrame  # of SCHEMA, in which a ledger is its place in `ledgers`
    values: Mapping[str, frozenset[str]]  # of each text column that may be a segment

    @property
    def is_dated(self) -> bool:
        return bool(self.ledgers and self.ledgers[0].date_column)


def ledgers_of(source: Source, table: Table) -> Ledgers:
    settings = source.settings
    survey = Survey(source, Scope(table, None, source.dialect.filter(settings.where, "where")), settings)
    columns = [c for c in included_columns(table, table.partition, settings)[0] if c.type in PLAIN_TYPES]
    pilot = survey.pilot(columns)
    options = dates.candidates(table, table.partition, survey.spellings(pilot), pilot, settings.timezone.key)
    dated = [option for option, _ in options[:MOST_DATES]]
    columns = [column for column in columns if not any(column in one.columns for one in dated)]
    amounts = [c for c in columns if c.type in NUMBERS and not {*words_of(c.name)[-1:]} & ID_WORDS][
        :MOST_AMOUNTS
    ]
    kinds, cap = _few_valued(columns, pilot), settings.max_scan_rows or source.scan_rows

    ledgers, prints, rows = list[Ledger](), [pl.DataFrame(schema=SCHEMA)], 0
    for option in (*dated, None):
        days = survey.rows_per_day(option)[0] if option else {}
        rows = max(rows, sum(days.values())) if dated else survey.all_rows()
        within = _newest(option, days, cap) if option else None
        # Without a date, it is all or nothing.
        if within or not (option or rows > cap or survey.partition_days):
            totals = _totals(source, survey.whole.rows().where(within), option, kinds, amounts)
            conditions, long = _under_conditions(totals, kinds, len(amounts) + 1)
            first, names = len(ledgers), [None, *(column.name for column in amounts)]
            name = ",".join(column.name for column in option.columns) if option else None
            ledgers += [Ledger(name, column, condition) for condition in conditions for column in names]
            prints.append(_prints(long, bool(option)).with_columns(pl.col("ledger") + first))
    texts = {c.name: pilot[c.name].drop_nulls().unique() for c in columns if c.type in TEXTS}
    values = {name: frozenset(own) for name, own in texts.items() if len(own) <= MOST_GROUPS}
    return Ledgers(rows, ledgers, pl.concat(prints), values)


def _few_valued(columns: Sequence[Column], pilot: Mapping[str, pl.Series]) -> list[Column]:
    """Those that a mart may keep one value of, or leave one out."""
    counts = {c: pilot[c.name].n_unique() for c in columns if c.type in (*TEXTS, Type.BOOLEAN, Type.INTEGER)}
    found = list[Column]()
    for column in sorted(counts, key=lambda c: (c.type is Type.INTEGER, counts[c] == 1, counts[c])):
        if counts[column] <= FEW_VALUES and prod(counts[c] for c in (*found, column)) <= MOST_GROUPS:
            found.append(column)
    return found[:MOST_CONDITIONS]


def _newest(dated_by: BusinessDate, days: Mapping[date, int], cap: int) -> Term | None:
    if not days:
        return None
    first = last = max(days)
    for day in sorted(days, reverse=True):
        if (cap := cap - days[day]) < 0 or (last - day).days > DAYS:
            break
        first = day
    return dated_by.between(first, last + timedelta(1))


def _totals(
    source: Source,
    rows: RowSet,
    dated_by: BusinessDate | None,
    kinds: Sequence[Column],
    amounts: Sequence[Column],
) -> pl.DataFrame:
    keys = {"day": dated_by.day} if dated_by else {}
    keys |= {f"k{n}": call("text", column) for n, column in enumerate(kinds)}
    sums = [call("float", one) for one in (ROWS, *(sql("SUM({0})", call("float", c)) for c in amounts))]
    query = rows.select(
        *numbered([*keys.values(), *sums]), group_by=tuple(range(1, len(keys) + 1)), limit=DAYS * MOST_GROUPS
    )
    schema = {name: pl.Date() if name == "day" else pl.String() for name in keys}
    found = source.frame(query, schema | {str(n): pl.Float64() for n in range(len(sums))})
    return found if dated_by else found.with_columns(day=date(2000, 1, 1))


def _under_conditions(
    totals: pl.DataFrame, kinds: Sequence[Column], figures: int
) -> tuple[list[Condition | None], pl.DataFrame]:
    """And each ledger's `value` on each `day`."""
    masks: dict[Condition | None, pl.Expr] = {None: pl.lit(True)}
    for n, column in enumerate(kinds):
        values = totals[f"k{n}"].drop_nulls().unique().sort().to_list()
        for value in values if 1 < len(values) <= 2 * FEW_VALUES else ():
            masks[Condition(column, "=", value)] = pl.col(f"k{n}") == value
            if len(values) > 2:
                masks[Condition(column, "<>", value)] = pl.col(f"k{n}") != value
    names = list(map(str, range(figures)))
    flags = totals.select("day", *names, *(mask.alias(f"if {n}") for n, mask in enumerate(masks.values())))
    met = flags.lazy().unpivot(index=["day", *names], variable_name="if", value_name="holds").filter("holds")
    long = met.group_by("day", "if").agg(pl.col(names).sum()).unpivot(index=["day", "if"])
    place = figures * pl.col("if").str.slice(3).cast(pl.Int64) + pl.col("variable").cast(pl.Int64)
    return list(masks), long.select("day", "value", ledger=place).collect(engine=ENGINE)


def _prints(long: pl.DataFrame, is_dated: bool) -> pl.DataFrame:
    """Of values with three digits, as a mart may round."""
    value, rows = pl.col("value"), long.lazy().filter(pl.col("value").is_finite())
    if not is_dated:
        rough = rows.filter(value != 0).select(
            "ledger", grain=pl.lit(WHOLE), print=value.round_sig_figs(4).hash()
        )
        return rough.collect(engine=ENGINE)
    return pl.concat(_blocks(rows, grain) for grain in BLOCKS).collect(engine=ENGINE)


def _blocks(rows: pl.LazyFrame, grain: str) -> pl.LazyFrame:
    (length, newest), value, block = BLOCKS[grain], pl.col("value"), pl.col("block")
    periods = rows.with_columns(period=NUMBER_OF[grain]).with_columns(block=pl.col("period") // length)
    periods = (
        periods.filter(block >= block.max() - newest).group_by("ledger", "block", "period").agg(value.sum())
    )
    rounded = periods.filter(value != 0).with_columns(value.round_sig_figs(3))
    parts = pl.struct("period", "value", pl.lit(grain)).hash() // 8
    blocks = rounded.group_by("ledger", "block").agg(print=parts.sum(), values=value.n_unique())
    # A figure that never moves would agree with any other.
    return blocks.filter(pl.col("values") > 1).select("ledger", grain=pl.lit(grain), print="print")
