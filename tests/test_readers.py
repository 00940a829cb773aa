"""What the queries that read a table assume of it becomes a check, if the data bears it out."""

import json
from pathlib import Path

import polars as pl
import pytest
from tables import LAST, ago, around, build, changed, daily, find, one_of

import sodagen
from sodagen.catalogs.readers.assumptions import assumptions_of
from sodagen.settings.model import Settings
from sodagen.table import Column, Table, Type

TABLE = Table("t", tuple(Column(name, Type.TEXT) for name in ("Code", "line", "state", "qty")), schema="shop")


def write(**queries):
    Path("sql").mkdir(exist_ok=True)
    for name, text in queries.items():
        Path("sql", f"{name}.sql").write_text(text)
    return Path("sql")


def assumed(**queries):
    found = assumptions_of(TABLE, "duckdb", Settings(readers=write(**queries)))
    return {" ".join((one.kind, *one.columns, *one.values)) for one in found}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("select * from s join t on s.c = t.CODE", ["unique Code"]),
        ("select * from s left join shop.t x on (x.code = s.c and s.l = x.line)", ["unique Code line"]),
        ("select * from s join t using (code)", ["unique Code"]),
        (
            "with a as (select code as k from t), b as (select * from a) select 1 from s join b on k = s.c",
            ["unique Code"],
        ),
        (
            "create view v as select 1 / (qty) from t; select line::int from t",
            ["divisor qty", "integer line"],
        ),
        ("select cast(code as date), cast(qty as decimal(9, 2)) from t", ["date Code", "number qty"]),
        ("select case state when 'a' then 1 when 'b' then 2 end from t", ["values state a b"]),
        ("select sum(if(state = 'a', 1, 0)), sum(if('b' = state, 1, 0)) from t", ["values state a b"]),
        (
            "select * from (select * from t union all select * from u) where state in ('a', 'b')",
            ["values state a b"],
        ),
        # These assume nothing, or nothing of this table.
        ("select * from t left join s on s.c = t.code", []),
        ("select * from s join other.t on s.c = t.code", []),
        ("with t as (select * from u) select * from s join t on s.c = t.code", []),
        ("select * from s join t on s.c = t.code and t.state = 'current'", []),
        ("select * from s join t on s.c = t.code or s.c = t.line", []),
        ("select * from s join (select code from t group by 1) g on s.c = g.code", []),
        ("select * from s join (select *, row_number() over (partition by code) from t) g using (code)", []),
        ("select 1 / nullif(qty, 0), try_cast(code as int), case when line > 0 then 1 / line end from t", []),
        ("select 1 / qty from t where qty <> 0", []),
        ("select * from t where state not in ('a', 'b') and line = 1", []),
    ],
)
def test_what_a_query_assumes(query, found):
    assert assumed(report=query) == set(found)


def test_a_column_is_followed_through_other_queries_and_their_templates():
    assert assumed(
        staged="{{ config(materialized='view') }} "
        "select state as s, {{ a.b('x') }} as k from {{ source('raw', 't') }}",
        pivot="select 1 {% for v in ['a', 'b'] %}, s = '{{ v }}'{% endfor %} from {{ ref('staged') }}",
        circle="select 1 / x from circle, t",
    ) == {"values state a b"}


def test_sql_that_cannot_be_read_is_named_and_the_rest_counts(capsys):
    assert assumed(odd="select from t where (", fine="select 1 / qty from t", other="(((") == {"divisor qty"}
    assert "No checks come from odd, whose" in capsys.readouterr().err
    with pytest.raises(sodagen.InputError, match="does not exist"):
        build(daily(9, 9), readers="nowhere")


@pytest.fixture
def rows():
    codes = iter(range(10**6))
    return daily(
        40,
        8,
        ref=lambda rng, day: f"R{next(codes) * 7919 % 10007}",
        state=one_of("open", "paid", "void", "lost", "late", weights=[60, 36, 3, 0.5, 0.5]),
        boxes=one_of(-1, 1, 2, 3, 40),
        amount=around(50, 9),
    )


REPORT = (
    "select amount / boxes, case state when 'open' then 1 when 'paid' then 2 when 'void' then 3 "
    "when 'lost' then 4 when 'late' then 5 end from lines join t on lines.ref = t.ref"
)


@pytest.mark.slow
def test_the_checks_hold_name_their_query_and_catch_what_the_others_miss(duck, rows):
    plain, suite = duck.generate(rows), duck.generate(rows, readers=write(revenue=REPORT))
    assert duck.alarms(suite, LAST) == {}
    assert set(plain.checks) <= set(suite.checks)
    is_last = pl.int_range(pl.len()) == len(rows) - 1
    for column, value, topic in (
        ("ref", rows["ref"][0], "join_key"),
        ("state", "held", "handled"),
        ("boxes", 0, "not_zero"),
    ):
        duck.load(changed(rows, column, pl.lit(value), is_last))
        check = find(suite, topic, column)
        assert check.name in duck.alarms(suite, LAST) and "The query revenue" in check.evidence
        assert not duck.alarms(plain, LAST)


def test_what_the_data_contradicts_gets_no_check(rows):
    query = "select 1 / boxes, cast(ref as int) from s join t using (state) where state in ('open', 'paid')"
    rows = changed(rows, "boxes", 0, pl.col("boxes") == 40)
    assert build(rows, dataset="t", readers=write(report=query)).checks == build(rows, dataset="t").checks


def test_a_key_that_repeats_in_older_rows_is_not_called_unique_in_the_whole_table(rows):
    older = rows.head(1).with_columns(day=ago(400))
    suite = build(pl.concat([older, rows]), dataset="t", readers=write(report=REPORT))
    assert not find(suite, "join_key") and find(suite, "unique", "ref")


def test_a_list_of_a_personal_column_is_not_written(rows):
    text = sodagen.suite(
        rows, dataset="t", readers=write(report=REPORT), personal_columns="state", no_llm=True
    ).yaml
    assert "'paid'" not in text


def test_a_manifests_compiled_models_are_readers(rows):
    model = {"resource_type": "model", "name": "mart", "schema": "dev", "raw_code": "{{ make() }}"}
    model["compiled_code"] = 'select amount / boxes from "db"."dev"."t"'
    Path("manifest.json").write_text(json.dumps({"nodes": {"model.shop.mart": model}}))
    assert (
        "The query mart" in find(build(rows, dataset="t", dbt_manifest="manifest.json"), "not_zero").evidence
    )
    assert not find(build(rows, dataset="t", dbt_manifest="manifest.json", no_catalog=True), "not_zero")
