from datetime import date
from pathlib import Path

import pytest
from tables import LAST, around, daily, find

import sodagen
from sodagen.checks.check import Origin
from sodagen.sources.base import Source

SHOP = daily(30, 20, amount=around(50, 5))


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


def test_soda_sends_no_startup_option_that_a_pooler_would_refuse(postgres, sales):
    sent = "SELECT COUNT(*) FROM pg_settings WHERE name = 'search_path' AND reset_val <> boot_val"
    Path("c.yml").write_text(
        f"checks for {postgres.table}:\n  - sent = 0:\n      sent query: {sent}\n"
        "  - found > 0:\n      found query: SELECT COUNT(*) FROM recent\n"
    )
    assert sodagen.run("c.yml", **postgres.options).outcome == "pass"


def test_a_partitioned_table_with_all_sorts_of_types(postgres, sales):
    suite = sales("SALES").suite
    assert str(suite.plan.calendar.business_date) == "loaded"
    assert all(find(suite, "filled", name) for name in ("doc", "wait", "cost"))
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


@pytest.mark.parametrize("make", [sodagen.suite, sodagen.contract])
def test_a_materialized_view_in_a_schema_with_capitals(postgres, make):
    postgres.load(SHOP)
    schema = postgres.schema.upper()
    postgres.execute(f'CREATE SCHEMA "{schema}"; CREATE MATERIALIZED VIEW "{schema}".m AS SELECT * FROM t')
    make(f"{schema}.m", no_llm=True, **postgres.options).save("m.yml")
    assert sodagen.run("m.yml", LAST, **postgres.options).outcome == "pass"


@pytest.mark.parametrize("make", [sodagen.suite, sodagen.contract])
def test_soda_only_reads_within_a_time_limit_in_utc(postgres, make):
    postgres.load(SHOP)
    wanted = {"transaction_read_only": "on", "TimeZone": "UTC", "statement_timeout": "1h"}
    templates = {
        key: {"query": f"SELECT COUNT(*) WHERE current_setting('{key}') <> '{value}'"}
        for key, value in wanted.items()
    }
    make(
        postgres.table, no_llm=True, templates=templates, apply=dict.fromkeys(wanted, ()), **postgres.options
    ).save("t.yml")
    assert sodagen.run("t.yml", LAST, **postgres.options).reports[0].problems == []


def test_a_user_who_may_read_only_some_columns(postgres, capfd):
    postgres.load(SHOP.with_columns(secret=1))
    user = f"reader_{postgres.schema}"
    postgres.execute(
        f"CREATE USER {user} PASSWORD 'a@b #c$d'; GRANT USAGE ON SCHEMA {postgres.schema} TO {user};"
        f"GRANT SELECT (day, amount) ON t TO {user}"
    )
    source = postgres.options["source"].replace("tester", user)
    Path(".env").write_bytes(f"\ufeffSODAGEN_SOURCE={source}\r\nSODAGEN_PASSWORD='a@b #c$d'\r\n".encode())
    Path("sodagen.yml").write_bytes("\ufefftables:\r\n  t:\r\n    language: ru\r\n".encode())
    sodagen.contract(postgres.table, no_llm=True)
    assert "Soda 4 selects every column" in capfd.readouterr().err
    found = sodagen.suite(postgres.table, no_llm=True)
    assert "amount: всегда заполнено" in found.yaml and "secret" not in found.yaml
    assert sodagen.run(found.save("t.yml"), LAST).reports[0].problems == []


def test_a_table_that_changes_while_it_is_read_is_seen_as_it_was(postgres, monkeypatch):
    before, run = postgres.generate(SHOP).checks, Source.run

    def meddling(self, *arguments):
        found = run(self, *arguments)
        postgres.execute(
            "UPDATE t SET amount = amount * 2; DELETE FROM t WHERE day = (SELECT MAX(day) FROM t)"
        )
        return found

    monkeypatch.setattr(Source, "run", meddling)
    assert sodagen.suite(postgres.table, no_llm=True, **postgres.options).checks == before
