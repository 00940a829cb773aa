"""What is particular to MySQL and MariaDB."""

import json
import re
from pathlib import Path

import polars as pl
import pytest
from engines import print_sodacl
from tables import LAST, counter, daily, find, one_of

import sodagen
from sodagen.sql.terms import RowSet, count, native

pytestmark = pytest.mark.warehouse
SALES = daily(
    30, 40, id=counter(), status=one_of("paid", "new"), sold=one_of(1, 2, 3), made=one_of(4, 5, 6, 7)
)


@pytest.fixture
def sales(mariadb):
    mariadb.load(
        SALES.with_columns(due=pl.col("day") + pl.duration(days="sold"), left=pl.col("made") - pl.col("sold"))
    )
    mariadb.execute(
        "ALTER TABLE t MODIFY id bigint unsigned PRIMARY KEY, MODIFY sold int unsigned, "
        "MODIFY made int unsigned "
        "COMMENT 'Pieces made', MODIFY status varchar(9) CHARACTER SET latin1, ADD INDEX (day)"
    )
    return sodagen.suite(mariadb.table, no_llm=True, **mariadb.options).suite


@pytest.mark.parametrize(
    ("change", "alarm"),
    [
        ("status = UPPER(status)", "status is one of the known values"),
        ("status = CONCAT(status, ' ')", "status is one of the known values"),
        ("due = '0000-00-00'", "due is always filled in"),
        ("day = '0000-00-00'", "Every row has a date"),
        ("sold = made + 1", "sold"),
    ],
)
def test_mariadb_hides_no_fault(mariadb, sales, change, alarm):
    assert mariadb.alarms(sales, LAST) == {}
    mariadb.execute(f"UPDATE t SET {change} WHERE day = '{LAST}' AND id % 2 = 0")
    assert any(alarm in name for name in mariadb.alarms(sales, LAST))


def test_mariadbs_metadata_index_and_read_only_session(mariadb, sales):
    assert find(sales, "unique", "id").evidence.endswith("Declared for the table.")
    assert find(sales, "filled", "made").name == "Pieces made is always filled in"
    (step,) = mariadb.execute(f"EXPLAIN SELECT * FROM t WHERE {sales.plan.to_dict()['sql']['period']}")
    assert step[5] == "day"
    with mariadb.open() as (source, _), pytest.raises(sodagen.ServiceError, match="READ ONLY"):
        source.rows(native("DELETE FROM t"))
    with pytest.raises(sodagen.InputError, match="does not know the zone Asia/Baku"):
        sodagen.plan(mariadb.table, timezone="Asia/Baku", **mariadb.options)
    with pytest.raises(sodagen.InputError, match="Soda 4 cannot read MySQL"):
        sodagen.contract(mariadb.table, no_llm=True, **mariadb.options)


def test_a_password_in_any_script(mariadb):
    mariadb.load(daily(3, 9))
    mariadb.execute("CREATE OR REPLACE USER ivan@'127.0.0.1' IDENTIFIED BY 'пароль'")
    mariadb.execute("GRANT SELECT ON *.* TO ivan@'127.0.0.1'")
    url = re.sub("//.*@", "//ivan@", mariadb.options["source"])
    assert sodagen.plan(mariadb.table, source=url, password="пароль").periods


@pytest.mark.parametrize("name", ["Sales2", "order", "change", "2024 sales-EU", "продажи"])
def test_the_schema_check_of_a_table_whose_name_needs_backticks(mariadb, name):
    mariadb.load(SALES, name)
    options = {"no_llm": True, "include_families": "schema,volume", **mariadb.options}
    path = sodagen.suite(mariadb.table, **options).save("t.yml")
    assert sodagen.run(path, LAST, **mariadb.options).outcome == "pass"
    assert not sodagen.suite(mariadb.table, into="t.yml", **options).changes
    mariadb.load(SALES.drop("made"), name)
    (report,) = sodagen.run(path, LAST, **mariadb.options).reports
    assert [(problem.id, problem.outcome) for problem in report.problems] == [("schema", "fail")]


def test_no_query_needs_a_hash_that_mysql_9_lacks(mariadb):
    suite = mariadb.generate(SALES, sample_rate=0.5, log_queries="log.sql")
    assert "SHA2(" in (logged := Path("log.sql").read_text())
    assert not re.search(r"(?i)\b(MD5|SHA1?)\(", logged + print_sodacl(suite))
    with mariadb.open() as (source, table):
        ((drawn,),) = source.rows(RowSet(table).where(suite.plan.sampling(0.5)).select(count()))
    assert drawn == pytest.approx(len(SALES) / 2, rel=0.1)


def test_regenerating_moves_a_schema_check_to_where_soda_can_run_it(mariadb):
    mariadb.load(SALES, "Sales")
    options = {"no_llm": True, "include_families": "schema,volume", **mariadb.options}
    sodagen.suite(mariadb.table, **options).save("t.yml")
    # As 0.3.0 wrote it.
    file, lock = Path("t.yml"), Path("t.lock.json")
    file.write_text(re.sub(r"\nchecks for Sales:\n *# Soda finds.*\n", "", file.read_text()))
    lock.write_text(json.dumps(json.loads(lock.read_text()) | {"is_from_notes": True}))
    assert sodagen.run("t.yml", LAST, **mariadb.options).outcome == "error"
    mariadb.load(SALES.with_columns(added=1), "Sales")
    sodagen.suite(mariadb.table, into="t.yml", **options).save()
    assert sodagen.run("t.yml", LAST, **mariadb.options).outcome == "pass"
    mariadb.load(SALES.with_columns(added=1, more=2), "Sales")
    assert "more: int" in sodagen.suite(mariadb.table, into="t.yml", **options).yaml
