"""BigQuery is sent the filters by which it bills less. Its client is a mock, so no bill is measured."""

import re

import polars as pl
import pytest
from tables import LAST, ago, around, counter, daily
from zetasql_bigquery import AnalyzedBigQuery, assert_taken

import sodagen
from sodagen.formats.loading import parse_file
from sodagen.sources.base import RefusedQuery
from sodagen.sources.opening import opened
from sodagen.sql.terms import Raw, RowSet

pytestmark = pytest.mark.warehouse
SALES = daily(30, 20, id=counter(), amount=around(50, 5))
DAYS = [f"{ago(days):%Y%m%d}" for days in range(30)]


@pytest.fixture
def analyzed(tmp_path, monkeypatch):
    return AnalyzedBigQuery(tmp_path, monkeypatch)


def scans(statements):
    """What follows each mention of the table."""
    found = [rest for statement in statements for rest in statement.split("FROM `shop`.`t`")[1:]]
    assert found
    return found


def by_range(interval):
    return {"field": "day", "range": {"start": "20250000", "end": "20260000", "interval": str(interval)}}


def test_every_query_filters_on_an_integer_range_of_dates(analyzed):
    frame = SALES.with_columns(pl.col("day").dt.strftime("%Y%m%d").cast(pl.Int64), booked="day")
    analyzed.load(frame, partitions=[*DAYS, "__NULL__"], rangePartitioning=by_range(1))
    plan = sodagen.suite("t", **analyzed.options).suite.plan
    assert (str(plan.calendar.business_date), plan.periods[-1]) == ("day", LAST)
    assert [rest for rest in scans(analyzed.statements) if not re.match(r" WHERE \(?`day` ", rest)] == []
    analyzed.load(frame, "months", ["20250500", "20250600"], rangePartitioning=by_range(100))
    assert sodagen.plan("months", **analyzed.options).calendar == plan.calendar


@pytest.mark.parametrize("make", [sodagen.suite, sodagen.contract])
def test_every_query_filters_on_the_time_of_ingestion(analyzed, make):
    frame = SALES.with_columns(_PARTITIONTIME="day")
    analyzed.load(frame, partitions=[*DAYS, "__UNPARTITIONED__"], timePartitioning={"type": "DAY"})
    made = make("t", timezone="America/Lima", **analyzed.options)
    assert made.suite.plan.periods[-1] == LAST
    pruned = re.compile(r" WHERE \(?DATE\(_PARTITIONTIME\) ")
    assert [rest for rest in scans(analyzed.statements) if not pruned.match(rest)] == []
    assert list(parse_file(made.yaml).column_types()) == SALES.columns


def test_a_period_filter_is_also_stated_with_constants(analyzed):
    analyzed.load(SALES, partitions=DAYS, timePartitioning={"type": "DAY", "field": "day"})
    text = sodagen.suite("t", period_filter="day = {start}", **analyzed.options).yaml
    joined = [rest for rest in scans(analyzed.statements) if "CROSS JOIN" in rest]
    assert joined
    for rest in joined:
        dates = re.findall(r"DATE '[-\d]+'", rest[: rest.index("AS sodagen_start")])
        assert dates and all(f"(day = {date})" in rest for date in dates)
    assert "CROSS JOIN" in text and "(day = DATE_SUB(${SODAGEN_PERIOD}, INTERVAL 1 DAY))" in text


@pytest.mark.parametrize(
    ("gigabytes", "samples", "percents"),
    [
        (1000, [1000], ["0.5"]),
        (1000, [0, 1000], ["0.5", "5"]),
        (1000, [0, 3], ["0.5", "5", None]),
        (1000, [RefusedQuery("Row-level security")], ["0.5", None]),
        (8, [], [None]),
    ],
)
def test_a_first_look_reads_a_sample_of_what_is_not_pruned(analyzed, gigabytes, samples, percents):
    """`samples` has the rows that each one gives, or its error."""
    analyzed.load(SALES, numBytes=str(10**14))
    answers, sent = iter([*samples, 1000]), []

    def frame(query, schema):
        sent.append(source.dialect.print(query))
        if isinstance(answer := next(answers), Exception):
            raise answer
        return pl.DataFrame({"id": range(answer)})

    with opened("t", analyzed.options) as (source, table):
        source.frame, source.bytes_billed = frame, lambda _: gigabytes * 10**9
        rows = RowSet(table).where(Raw("amount > 0"))
        assert len(source.first_rows(rows, [table.column("id")], 1000, {"id": pl.Int64})) == 1000
    assert [(found := re.search(r"SYSTEM \((.*) PERCENT\)", one)) and found[1] for one in sent] == percents
    for statement in sent:
        assert statement.endswith("WHERE amount > 0 LIMIT 1000")
        assert_taken(statement, [table])
