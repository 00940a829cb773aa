from datetime import date

import pytest
from tables import find

import sodagen
from sodagen.checks.check import Origin

SALES = """
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE DOMAIN price AS numeric(8, 2);
CREATE TABLE sales (
    id bigint, loaded date, order_date date, mood mood NOT NULL, token uuid, code char(3), label varchar(20),
    amount price, ratio numeric, expires timestamptz, doc jsonb, wait interval, cost money,
    PRIMARY KEY (id, loaded)
) PARTITION BY RANGE (loaded);
CREATE TABLE sales_may PARTITION OF sales FOR VALUES FROM ('2025-05-01') TO ('2025-06-01');
CREATE TABLE sales_june PARTITION OF sales FOR VALUES FROM ('2025-06-01') TO ('2025-07-01');
COMMENT ON COLUMN sales.amount IS 'Net price, before tax';
INSERT INTO sales SELECT n, day, day - n % 3, CAST((ARRAY['calm', 'cross'])[n % 2 + 1] AS mood),
    CAST(md5(CAST(n AS text)) AS uuid),
    chr(65 + n % 3), CASE WHEN n % 9 = 0 THEN '' WHEN n % 9 > 1 THEN 'x' END, 10 + n * 37 % 100 / 4.0,
    CASE WHEN n % 10 = 0 THEN 'NaN' ELSE n % 7 / 7.0 END,
    CASE WHEN n % 5 = 0 THEN 'infinity' ELSE day + 30 END, '{}', '1 day', 5
FROM generate_series(0, 2699) n, LATERAL (SELECT DATE '2025-05-01' + n / 45) days (day);
CREATE VIEW recent AS SELECT order_date, amount FROM sales;
"""


@pytest.fixture
def sales(postgres):
    postgres.execute(SALES)
    postgres.table = f"{postgres.schema}.sales"
    return lambda name, make=sodagen.suite: make(f"{postgres.schema}.{name}", no_llm=True, **postgres.options)


def test_a_partitioned_table_with_all_sorts_of_types(postgres, sales):
    suite = sales("SALES").suite
    assert str(suite.plan.calendar.business_date) == "loaded"
    assert suite.plan.choices["left_out"].value == "doc, wait, cost"
    assert find(suite, "unique", "id").origin is find(suite, "filled", "mood").origin is Origin.CATALOG
    assert find(suite, "mean", "amount").name == "Average net price is as usual"
    assert find(suite, "values", "code").metric.allowed == ("A", "B", "C")
    assert find(suite, "format", "token")
    assert postgres.alarms(suite, date(2025, 6, 20)) == {}


def test_null_and_empty_text_stay_apart(sales):
    metrics = sales("sales", sodagen.profile).columns["label"]["metrics"]
    assert metrics["null_share"][0] == metrics["empty_share"][0] == pytest.approx(1 / 9, abs=0.001)


def test_a_view(postgres, sales):
    assert postgres.alarms(sales("recent").suite, date(2025, 6, 20)) == {}


def test_the_filter_prunes_partitions(postgres, sales):
    condition = sales("sales", sodagen.plan).to_dict()["sql"]["period"]
    plan = str(postgres.execute(f"EXPLAIN SELECT COUNT(*) FROM sales WHERE {condition}"))
    assert "sales_june" in plan and "sales_may" not in plan
