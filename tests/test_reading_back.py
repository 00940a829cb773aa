"""A check is read back from a file as the value that it was."""

from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, given, seed, settings
from test_holding import FILE, KINDS, SHOP, generate
from test_random_tables import tables

import sodagen
from sodagen.checks.metrics import Duplicates
from sodagen.checks.summaries import Mean
from sodagen.formats.loading import read_file
from sodagen.formats.reading import metric_of

EXAMPLE = Path(__file__).parent.parent / "examples" / "orders.csv"


def plain(metric):
    """One column's duplicates are counted in the same way, whether it has NULLs or not."""
    is_single = isinstance(metric, Duplicates) and len(metric.columns) == 1
    return Duplicates(metric.columns) if is_single else metric


def assert_reads_back(table, **options):
    for make in (sodagen.suite, sodagen.contract):
        made = make(table, no_llm=True, **options)
        made.save(FILE, force=True)
        parsed = [check for check in read_file(FILE).checks() if check.kind != "schema"]
        planned = made.suite.plan.scope.table
        read = {check.id: (plain(metric_of(check, planned)), check.name, check.bands) for check in parsed}
        assert read == {check.id: (plain(check.metric), check.name, check.limits) for check in made.checks}


@seed(1)
@settings(max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(frame=tables())
@pytest.mark.slow
def test_any_table(frame):
    assert_reads_back(frame)


@pytest.mark.parametrize("grain", ["day", "week"])
@pytest.mark.slow
def test_the_example_with_house_rules(grain):
    pl.read_csv(EXAMPLE).write_parquet("staged.parquet")
    assert_reads_back(
        EXAMPLE,
        grain=grain,
        quiet_dates=["2025-01-01"],
        rules=["quantity > 0 AND status <> '#{0}${HOME}'"],
        thresholds=[
            {"metric": metric, "column": "quantity", "warn": {"max": 5}} for metric in ("max", "sum")
        ],
        templates={"zeros": {"query": "SELECT COUNT(*) FROM {table} WHERE {period} AND {column} = 0"}},
        apply={"zeros": ["quantity"]},
        references=[{"columns": ["status"], "table": "staged.parquet"}],
        totals=[{"table": "staged.parquet", "column": "quantity"}],
    )


@KINDS
def test_only_a_change_to_its_sql_makes_a_check_foreign(kind):
    def mean():
        return metric_of(next(c for c in read_file(FILE).checks() if c.id == "amount__mean"), table)

    generate(kind, SHOP)
    table = sodagen.plan(SHOP).scope.table
    FILE.write_text(FILE.read_text().replace("Average amount is as usual", "Mine"))
    assert isinstance(mean(), Mean)
    FILE.write_text(FILE.read_text().replace("AVG(", "MAX("))
    assert mean() is None
