"""Profiles that are put together with no engine or planner, for tests of single rules."""

from dataclasses import replace

import polars as pl
from tables import ago

from sodagen.calibration.naming import name_checks
from sodagen.catalogs.entry import ColumnEntry
from sodagen.checks.grains import Day
from sodagen.checks.periods import BusinessDate, Calendar, Scope
from sodagen.profiling.columns import profile_column
from sodagen.profiling.planning.plan import Coverage, Plan
from sodagen.profiling.profile import Layout, Profile
from sodagen.profiling.stats import table_stats
from sodagen.settings.model import Settings
from sodagen.sources.duckdb import DuckDBDialect
from sodagen.table import Column, Table, Type

DAYS = 21
TYPES = {
    pl.Int64: Type.INTEGER,
    pl.Float64: Type.FLOAT,
    pl.String: Type.TEXT,
    pl.Date: Type.DATE,
    pl.Datetime: Type.TIMESTAMP,
}
ROW = pl.int_range(pl.len())


def cycle(*values):
    return pl.lit(pl.Series(values)).gather(ROW % len(values))


def noise(below, seed=0):
    """Whole numbers from 0, evenly spread and in no order."""
    return (ROW % below).shuffle(seed)


def profile_of(rows=100, personal=False, meaning=None, **expressions):
    """Three weeks of that many rows a day. `meaning` overrules what the rules make of each column."""
    days = [ago(age) for age in reversed(range(DAYS))]
    frame = pl.DataFrame({"day": [day for day in days for _ in range(rows)]})
    for name, expression in expressions.items():
        frame = frame.with_columns(expression.alias(name))
    columns = tuple(Column(name, TYPES[dtype.base_type()]) for name, dtype in frame.schema.items())
    scope = Scope(Table("t", columns), Calendar(Day(), BusinessDate(columns[:1])))
    weeks = tuple(tuple(days[first : first + 7]) for first in (0, 7, 14))
    plan = Plan(
        scope,
        DuckDBDialect(),
        "events",
        "UTC",
        columns,
        tuple(days),
        (),
        (rows,) * DAYS,
        weeks,
        1,
        Coverage(DAYS),
        {},
    )
    layout = Layout(frame.select(ROW // (7 * rows)).to_series(), frame["day"])
    profiled = (
        profile_column(c, frame[c.name], ColumnEntry(), personal, layout, plan, Settings()) for c in columns
    )
    return Profile(
        plan,
        layout,
        tuple(table_stats(hashes, None, 1) for hashes in layout.split(frame.hash_rows())),
        tuple(replace(column, meaning=replace(column.meaning, **meaning or {})) for column in profiled),
        keys=(),
        clock=None,
    )


def names_from(rule, profile):
    return [check.name for check in name_checks(list(rule(profile)), profile.columns, "en", "day")]
