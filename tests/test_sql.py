"""Terms, as engines print them."""

import pytest

from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.repeats import subjects
from sodagen.sources.duckdb import DuckDBDialect
from sodagen.sources.postgres import PostgresDialect
from sodagen.sql.parsing import on_one_line, same_sql
from sodagen.sql.terms import ALL, Raw, RowSet, as_flag, call, chained, sql

A, B, C = map(Raw, "abc")
DIFFERENCE, EITHER = sql("{0} - {1}", A, B), sql("{0} OR {1}", A, B)


@pytest.mark.parametrize(
    ("term", "text"),
    [
        (sql("{0} * {1}", DIFFERENCE, C), "(a - b) * c"),
        (sql("{0} - {1}", DIFFERENCE, DIFFERENCE), "a - b - (a - b)"),
        (sql("ABS({0}) IN ({0})", DIFFERENCE), "ABS(a - b) IN (a - b)"),
        (sql("NOT {0}", EITHER), "NOT (a OR b)"),
        (sql("{0} <> {0}", sql("{0} IS NOT NULL", A)), "(a IS NOT NULL) <> (a IS NOT NULL)"),
        (sql("{0} NOT IN ({1})", A, (1, "it's {0}")), "a NOT IN (1, 'it''s {0}')"),
        (
            RowSet(C).where(EITHER, None, C).select(ALL, limit=1),
            "SELECT * FROM c WHERE (a OR b) AND c LIMIT 1",
        ),
    ],
)
def test_parentheses_stand_where_they_are_needed(term, text):
    assert DuckDBDialect().print(term) == text


@pytest.mark.warehouse  # for the drivers
def test_an_engine_rewrites_our_sql_and_no_values():
    from sodagen.sources.clickhouse import ClickHouseDialect
    from sodagen.sources.trino import TrinoDialect

    term = sql("100.0 * AVG({0})", "AVG(1.5)")
    assert ClickHouseDialect().print(term) == "100.0 * avgOrNull('AVG(1.5)')"
    assert TrinoDialect().print(term) == "100e0 * AVG('AVG(1.5)')"
    assert PostgresDialect().print(call("median", A)) == "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY a)"


def test_layout_and_comments_do_not_count():
    text = "select a -- it's one\nFROM (t) x WHERE b = '--  '"
    assert on_one_line(text, "duckdb") == "select a FROM (t) x WHERE b = '--  '"
    assert same_sql(text, "SELECT a FROM (t) AS x WHERE b = '--  '", "duckdb")
    assert not same_sql(text, "SELECT a FROM (t) x WHERE b = '-- '", "duckdb")


def test_long_sql_breaks_where_it_binds_loosest():
    flags = chained("+", (as_flag(sql("{0} = 1 OR {0} = 2", one)) for one in (A, B, C)))
    assert list(DuckDBDialect().lines(RowSet(C).select(flags, A), 66)) == [
        "SELECT CASE WHEN a = 1 OR a = 2 THEN 1 ELSE 0 END",
        "  + CASE WHEN b = 1 OR b = 2 THEN 1 ELSE 0 END",
        "  + CASE WHEN c = 1 OR c = 2 THEN 1 ELSE 0 END, a FROM c",
    ]


def test_checks_repeat_one_another_only_with_the_same_literals():
    def subject(text):
        return set(subjects(ParsedCheck("t", expression=text), True, "duckdb"))

    assert subject("max(\"Kind\" = 'paid')") == subject("MAX(kind='paid')") != subject("MAX(kind = 'PAID')")
