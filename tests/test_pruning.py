"""Cost does not grow with the table: by each engine's own account of the rows that it read."""

import re
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

import sodagen
from sodagen.formats.soda_text import Context, period_start

ROWS = 20  # a day
RECENT, OLD = 130, 20  # days
CAP = 10_000  # rows: enough for the history, but not for three years of a calendar
YESTERDAY = datetime.now(UTC).date() - timedelta(1)
DAY = pl.col("day")
LAYOUTS = {
    "date": ({}, ("day",)),
    "text": ({"day": DAY.dt.strftime("%Y-%m-%d")}, ("day",)),
    "parts": (
        {"year": DAY.dt.strftime("%Y"), "month": DAY.dt.strftime("%m"), "day": DAY.dt.strftime("%d")},
        ("year", "month", "day"),
    ),
    "day(ts)": ({"day": DAY.cast(pl.Datetime("us", "UTC")) + timedelta(hours=5)}, ("day(day)",)),
    "toDate(ts)": ({"day": DAY.cast(pl.Datetime("us", "UTC")) + timedelta(hours=5)}, ("toYYYYMMDD(day)",)),
}
CASES = [("postgres", "date"), ("postgres", "text")] + [
    pytest.param(engine, layout, marks=pytest.mark.warehouse)
    for engine, layouts in {
        "trino": ("date", "text", "parts"),
        "iceberg": ("day(ts)", "parts"),
        "spark": ("date", "parts"),
        "clickhouse": ("date", "toDate(ts)"),
    }.items()
    for layout in layouts
]


def table(days, layout):
    ages = pl.int_range(days * ROWS, eager=True)
    rhythm = pl.DataFrame({"id": 10**6 - ages, "day": [YESTERDAY - timedelta(n // ROWS) for n in ages]})
    return rhythm.with_columns(amount=100 + pl.col("id") * 7919 % 50).with_columns(**LAYOUTS[layout][0])


@contextmanager
def reading(engine, statements):
    """Trino and Spark keep statistics. The others run the statements again, to be measured."""
    if hasattr(engine, "reading"):
        with engine.reading() as read:
            yield read
    else:
        yield (read := [])
        read.append(engine.rows_read(statements()))


def logged(path):
    statements = Path(path).read_text().split("/* sodagen */")
    return [
        s.strip(" ;\n")
        for s in statements
        if re.search(r'FROM "\w+"\."t"', s) and not re.search("LIMIT|_partition_id", s)
    ]


def daily_statements(suite, check_date):
    start = period_start(Context.of(suite), check_date, datetime.now(UTC).isoformat())
    scope = replace(suite.plan.scope, start=start)
    queries = [query for check in suite.checks if (query := check.metric.query(scope))]
    expressions = tuple(
        check.metric.expression(scope) for check in suite.checks if not check.metric.query(scope)
    )
    return [suite.plan.dialect.print(query) for query in (*queries, scope.rows().select(expressions))]


@pytest.mark.parametrize(("name", "layout"), CASES)
@pytest.mark.slow
def test_old_partitions_add_no_rows_read(request, name, layout):
    engine, read = request.getfixturevalue(name), []
    # This catalog refuses any query that does not name its partitions.
    options = (
        {"source": engine.options["source"].replace("/hive", "/strict")}
        if name == "trino"
        else engine.options
    )
    for old in (OLD, 10 * OLD):
        engine.load(table(RECENT + old, layout), "t", LAYOUTS[layout][1])
        with reading(engine, lambda old=old: logged(f"{old}.sql")) as rows:
            suite = sodagen.suite(
                engine.table, no_llm=True, log_queries=f"{old}.sql", retention=0, max_scan_rows=CAP, **options
            ).suite
        read += rows
    assert read[0] == read[1] > 119 * ROWS

    # The day for each check that is a query of its own, the last 14 days for the trend, 8 for new keys, and
    # so on: far less than one pass over the table, with and without CHECK_DATE. The search for lost periods,
    # which is off here, only counts rows.
    for period in (YESTERDAY - timedelta(3), None):
        with reading(engine, lambda period=period: daily_statements(suite, str(period or ""))) as rows:
            scans = engine.scans(suite, period)
        assert {scan["The day has rows"].value for scan in scans} == {ROWS}
        assert 0 < rows[0] <= 36 * ROWS * (len(scans) if hasattr(engine, "reading") else 1)


def test_a_stray_newest_partition_and_a_monthly_grain_are_seen_through(postgres):
    months = pl.date_range(date(2019, 1, 1), date(2023, 6, 1), "1mo", eager=True)
    days = pl.concat(
        [months.repeat_by(30).explode(), pl.Series(months.name, [date(2024, 9, 9), date(9999, 12, 31)])]
    )
    plan = postgres.generate(pl.DataFrame({"day": days, "id": range(len(days))}), "t", ("day",)).plan
    assert (plan.grain.name, plan.periods[0], plan.periods[-1]) == (
        "month",
        date(2021, 7, 1),
        date(2023, 6, 1),
    )
