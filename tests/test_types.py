"""A table with a column of every type that its source has passes its own checks, in both Sodas."""

from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import LAST, counter, daily, one_of

import sodagen

ROWS = daily(15, 8, id=counter())
SCHEMA = "Columns and their types are as expected"


def problems(table, versions=(3, 4), **options):
    found = []
    for version in versions:
        make = sodagen.suite if version == 3 else sodagen.contract
        files = make(table, no_llm=True, date_column="day", **options).save(f"{version}.yml", force=True)
        (report,) = sodagen.run(files, LAST, **options).reports
        assert report.rows and SCHEMA in [result.name for result in report.results]
        found += [f"Soda {version}: {problem}" for problem in report.problems]
    return found


def with_columns(values):
    """A query for the rows of `base`, with a column for each SQL value."""
    return f"SELECT base.*, {', '.join(f'{value} AS c{n}' for n, value in enumerate(values))} FROM"


def arrow_rows(*extra):
    moment = datetime(2025, 1, 1, 1, 1)
    typed = [
        *((moment, pa.timestamp(unit, zone)) for unit in ("s", "ms", "us", "ns") for zone in (None, "UTC")),
        *((time(1, 1), type_) for type_ in (pa.time32("ms"), pa.time64("us"), pa.time64("ns"))),
        *((7, getattr(pa, f"{sign}int{bits}")()) for sign in ("", "u") for bits in (8, 16, 32, 64)),
        *((np.float32(1.5), type_) for type_ in (pa.float32(), pa.float64())),
        *extra,
        (Decimal(1), pa.decimal128(9, 2)),
        *(("a", type_) for type_ in (pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string()))),
        *((b"a", type_) for type_ in (pa.binary(), pa.binary(1))),
        *((moment.date(), type_) for type_ in (pa.date32(), pa.date64())),
        *((True, pa.bool_()), (timedelta(1), pa.duration("ns")), (None, pa.null()), ("{}", pa.json_())),
        *(
            (UUID(int=5).bytes, pa.uuid()),
            ([moment], pa.list_(pa.timestamp("ns"))),
            ([1], pa.list_(pa.int8(), 1)),
        ),
        *(({"a": 1}, pa.struct({"a": pa.int8()})), ([("a", 1)], pa.map_(pa.string(), pa.int8()))),
    ]
    table = ROWS.to_arrow()
    for place, (value, type_) in enumerate(typed):
        table = table.append_column(f"c{place}", pa.array([value] * len(ROWS), type_))
    return table


@pytest.mark.parametrize(
    "extra", [(1, pa.int8()), (np.float16(1.5), pa.float16()), (Decimal(1), pa.decimal256(50, 2))]
)
@pytest.mark.slow
def test_parquet(extra):
    pq.write_table(arrow_rows(extra), "t.parquet")
    assert problems("t.parquet") == []


@pytest.mark.slow
def test_parquet_in_plain_soda(duck):
    pq.write_table(arrow_rows(), duck.table)
    duck.options = {"dataset": "rows"}
    assert duck.alarms(sodagen.suite(duck.table, no_llm=True, date_column="day").suite, LAST) == {}


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_pandas_may_change_its_unit_of_time(zone):
    def write(unit):
        days = ROWS["day"].to_arrow().cast(pa.timestamp(unit)).cast(pa.timestamp(unit, zone))
        pq.write_table(ROWS.to_arrow().set_column(0, "day", days), "t.parquet")

    write("ns")
    assert problems("t.parquet") == []
    write("us")
    assert sodagen.run(["3.yml", "4.yml"], LAST).outcome == "pass"


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet(suffix):
    frame = daily(
        15, 8, at=one_of(time(1, 5), time(13, 0)), ok=one_of(True), none=one_of(None), n=one_of(1.5)
    )
    (frame.write_csv if suffix == "csv" else frame.write_excel)(f"t.{suffix}")
    assert problems(f"t.{suffix}") == []


@pytest.mark.slow
def test_duckdb():
    with duckdb.connect("t.duckdb") as connection:
        connection.register("base", ROWS.to_arrow())
        # The row with the highest values; Parquet has no form for an empty struct.
        connection.execute(
            f"CREATE TABLE t AS SELECT base.*, {2**126} + id AS long_id, types.* FROM base, "
            "(SELECT COLUMNS('^[^e]') FROM test_all_types() LIMIT 1 OFFSET 1) types"
        )
    assert problems("t", source="duckdb:///t.duckdb") == []
    assert "hugeint" in Path("3.yml").read_text()


def cast(value, types):
    return [f"CAST({value} AS {type_})" for type_ in types.split(";")]


def test_postgres(postgres):
    postgres.load(ROWS, "base")
    postgres.execute(
        "CREATE TYPE mood AS ENUM ('1'); CREATE DOMAIN code AS text; CREATE TYPE pair AS (a int)"
    )
    values = [
        *cast(
            "'1'",
            'smallint;int;bigint;numeric;numeric(9,2);real;float8;money;bool;text;varchar(5);char(3);"char"',
        ),
        *cast("'1'", "name;bytea;json;jsonb;xml;bit(1);varbit;oid;tsvector;interval;mood;code"),
        *cast("'2025-01-01 01:00+00'", "date;timestamp;timestamp(0);timestamptz;time;timetz"),
        *cast("'10.0.0.1'", "inet;cidr"),
        *cast("'{1}'", "int[];text[];mood[]"),
        *cast("'(1,2)'", "point;int4range"),
        *("CAST('(1)' AS pair)", f"CAST('{UUID(int=5)}' AS uuid)", "CAST('08:00:2b:01:02:03' AS macaddr)"),
    ]
    postgres.execute(f"CREATE TABLE t AS {with_columns(values)} base")
    assert problems(f"{postgres.schema}.t", **postgres.options) == []


@pytest.mark.warehouse
def test_trino(trino):
    trino.load(ROWS, "base")
    values = [
        *cast(
            "'1'",
            "tinyint;smallint;integer;bigint;real;double;decimal(9,2);boolean;varchar;varchar(5);char(3)",
        ),
        *cast("'1'", "varbinary"),
        *cast("'2025-01-01 01:00:00'", "timestamp(3)"),
        *("DATE '2025-01-01'", "ARRAY[1]", "MAP(ARRAY['a'], ARRAY[1])", "CAST(ROW(1) AS ROW(a integer))"),
    ]
    trino.execute(f"CREATE VIEW t AS {with_columns(values)} base")
    assert problems(f"{trino.schema}.t", **trino.options) == []


@pytest.mark.warehouse
def test_iceberg(iceberg):
    iceberg.load(ROWS, "base")
    values = [*cast("'2025-01-01 01:00:00'", "timestamp(6);timestamp(6) with time zone")]
    values += ["CAST('01:00' AS time(6))", f"UUID '{UUID(int=5)}'"]
    iceberg.execute(f"CREATE TABLE t AS {with_columns(values)} base")
    assert problems(f"{iceberg.schema}.t", **iceberg.options) == []


@pytest.mark.warehouse
def test_spark(spark):
    spark.load(ROWS, "base")
    types = (
        "day date, id bigint, a tinyint, b smallint, c int, d float, e double, f decimal(9,2), g boolean, "
    )
    types += "h string, i varchar(5), j char(3), k binary, l timestamp, m timestamp_ntz, n array<int>, "
    types += "o map<string,int>, p struct<a:int>, q interval day to second, r interval year to month"
    spark.execute(f"CREATE TABLE {spark.schema}.t ({types}) USING parquet")
    spark.execute(f"INSERT INTO {spark.schema}.t (day, id) SELECT day, id FROM {spark.table}")
    assert problems(f"{spark.schema}.t", **spark.options) == []


@pytest.mark.warehouse
def test_clickhouse(clickhouse):
    clickhouse.load(ROWS, "base")
    values = [
        *cast("1", "Int8;UInt16;UInt64;Int128;UInt256;Float32;BFloat16;Decimal(9, 2);Bool;Nullable(Int32)"),
        *cast(
            "'1'",
            "String;FixedString(1);LowCardinality(String);Enum8('1' = 1);LowCardinality(Nullable(String))",
        ),
        *cast(
            "'2025-01-01'", "Date;Date32;DateTime;DateTime('UTC');DateTime64(3);DateTime64(9, 'Asia/Tokyo')"
        ),
        *cast("'10.0.0.1'", "IPv4;IPv6"),
        *(f"toUUID('{UUID(int=5)}')", "[1]", "map('a', 1)", "(1, 'a')", "CAST('{}' AS JSON)"),
    ]
    clickhouse.execute(
        f"CREATE TABLE shop.t ENGINE = MergeTree ORDER BY () AS {with_columns(values)} shop.base AS base"
    )
    assert problems("shop.t", versions=[3], **clickhouse.options) == []
