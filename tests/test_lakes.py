"""Delta, Iceberg and Parquet on S3; JSON Lines and gzip."""

import gzip
import json
import struct
from pathlib import Path

import polars as pl
import pytest
from tables import LAST, ago, around, changed, counter, daily, one_of
from test_files import read
from warehouses import named

import sodagen
from sodagen.sources.lakes.pruning import need_of
from sodagen.sql.terms import RowSet, count

DAY = pl.col("day")
SALES = daily(30, 30, id=counter(), shop=one_of("a", "b"), amount=around(50, 5))
warehouse = pytest.mark.warehouse


def sources(*names):
    return pytest.mark.parametrize("some_engine", named(*names), indirect=True)


def outcomes(*days):
    return [report.outcome for report in sodagen.run("c.yml", days, no_store=True).reports]


@sources("delta_files", "iceberg_files", "iceberg_s3")
def test_a_deleted_day_fails_and_a_query_keeps_to_one_snapshot(some_engine):
    lake = some_engine
    lake.load(SALES, "sales", ("day",))
    sodagen.suite(lake.table, no_llm=True).save("c.yml")
    with lake.open() as (source, table):
        lake.delete(f"day = '{LAST}'")
        assert source.rows(RowSet(table).select(count())) == [(len(SALES),)]
    assert outcomes(ago(1), LAST) == ["pass", "fail"]


@sources("delta_s3", "parquet_s3", "iceberg_s3")
def test_old_partitions_add_no_data_bytes_read(some_engine):
    lake, totals = some_engine, []
    rows = daily(330, 8, id=counter(), amount=around(50, 5))
    if type(lake).__name__ == "Iceberg":
        rows = rows.with_columns(DAY.cast(pl.Datetime("us", "UTC")))

    within_the_cap = {"no_llm": True, "max_scan_rows": 5000}  # which leaves out three years of a calendar

    def data_bytes(work):
        lake.server.sent.clear()
        work()
        return sum(size for path, size in lake.server.sent if path.endswith(".parquet"))

    for name, old in (("few", 20), ("many", 200)):
        lake.load(rows.filter(DAY.dt.date() > ago(130 + old)), name, ("day",))
        made = data_bytes(lambda: sodagen.suite(lake.table, **within_the_cap).save("c.yml", force=True))
        totals.append((made, data_bytes(lambda: outcomes(LAST))))
    # The oldest Parquet file is asked for its columns, and files differ by a few bytes.
    assert totals[1] == pytest.approx(totals[0], rel=0.001) and min(totals[0]) > 0
    if hasattr(lake, "delete"):
        lake.delete(f"day >= '{LAST}{'T00:00:00+00:00' * (rows['day'].dtype != pl.Date)}'")
        assert outcomes(ago(1), LAST) == ["pass", "fail"]


@warehouse
def test_soda_gets_only_the_periods_that_it_needs(delta_files):
    delta_files.load(SALES, "sales", ("day",))
    with delta_files.open() as (source, table):
        assert source.narrow_to([f"SELECT * FROM sales WHERE day = DATE '{LAST}' AND amount > 0"])
        ((_, _, files),) = source.for_soda(table, 3, None)["parquet"]
        assert pl.concat(map(pl.read_parquet, files))["day"].unique().to_list() == [LAST]


@pytest.mark.parametrize(
    ("statement", "files"),
    [
        ("SELECT 1 FROM t WHERE n > 5 AND x = 1", "((COALESCE(high_1 >= (5), TRUE) and TRUE))"),
        ("SELECT 1 FROM t WHERE d = 1 OR x = 1", "((COALESCE((low_0 = 1), FALSE) or TRUE))"),
        ("SELECT 1 FROM t WHERE NOT n > 5", "(TRUE)"),
        ("SELECT 1 FROM t WHERE n IS NOT NULL", "(TRUE)"),
        ("SELECT 1 FROM t WHERE d = (SELECT MAX(d) FROM t)", "(TRUE) OR (TRUE)"),
        ("SELECT 1 FROM t LEFT JOIN u ON TRUE WHERE d IS NULL", "(TRUE)"),
        ("SELECT (SELECT 1 FROM t WHERE u.d = 1) FROM u", "(TRUE)"),
        ("SELECT 1 FROM t WHERE ((", "TRUE"),
    ],
)
def test_no_file_is_passed_over_in_doubt(statement, files):
    assert need_of(statement, "t", {"d": 0, "n": 1}, {"d"}).files == files


def with_deletion_vectors(folder, rows, kept_whole=()):
    """deltalake writes none, so this commit is made by Delta's protocol: a roaring bitmap, inline in Z85."""
    first, *_ = sorted(Path(folder, "_delta_log").glob("*.json"))
    adds = [action["add"] for action in map(json.loads, first.read_text().splitlines()) if "add" in action]
    bitmap = struct.pack(f"<IQIIIHHI{len(rows)}H", 1681511377, 1, 0, 12346, 1, 0, len(rows) - 1, 16, *rows)
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = struct.iter_unpack(">I", bitmap + bytes(-len(bitmap) % 4))
    text = "".join(digits[word // 85**power % 85] for (word,) in words for power in range(4, -1, -1))
    vector = {
        "storageType": "i",
        "pathOrInlineDv": text,
        "sizeInBytes": len(bitmap),
        "cardinality": len(rows),
    }
    actions = (
        action
        for add in adds
        if add["partitionValues"]["shop"] not in kept_whole
        for action in (
            {"remove": {"path": add["path"], "dataChange": True}},
            {"add": add | {"deletionVector": vector}},
        )
    )
    first.with_name(f"{1:020}.json").write_text("\n".join(map(json.dumps, actions)))


@warehouse
def test_deletion_vectors_and_renamed_columns_of_delta(delta_files):
    rows = pl.DataFrame({"shop": "a b/%", "n": range(6)}).with_columns(inner=pl.struct("n"))
    delta_files.load(rows, "marked", ("shop",), configuration={"delta.enableDeletionVectors": "true"})
    with_deletion_vectors(delta_files.table, (1, 3))
    assert read(delta_files.table).rows() == rows[[0, 2, 4, 5]].rows()
    delta_files.load(rows, "mapped", ("shop",), configuration={"delta.columnMapping.mode": "name"})
    assert read(delta_files.table).rows() == rows.rows()


@warehouse
def test_a_delete_from_some_of_deltas_files(delta_files):
    rows = pl.DataFrame({"shop": list("aabbccdd"), "n": range(8)})
    delta_files.load(rows, "marked", ("shop",), configuration={"delta.enableDeletionVectors": "true"})
    with_deletion_vectors(delta_files.table, (0,), kept_whole=("b", "d"))
    assert sorted(read(delta_files.table)["n"]) == [1, 2, 3, 5, 6, 7]


@warehouse
@pytest.mark.parametrize(("before", "after", "cleaned"), [(3, 1, 0), (2, 2, 0), (1, 3, 0), (4, 1, 2)])
def test_an_iceberg_table_that_was_dropped_and_created_again(iceberg_files, before, after, cleaned):
    """`cleaned` of the old table's metadata files have expired."""

    def append(value, times):
        iceberg_files.load(rows := pl.DataFrame({"n": [value]}))
        for _ in range(times - 1):
            iceberg_files.written.append(rows.to_arrow())

    append(1, before)
    iceberg_files.written.catalog.drop_table(iceberg_files.written.name())
    for path in sorted(Path(iceberg_files.table).glob("metadata/*.json"))[:cleaned]:
        path.unlink()
    append(2, after)
    assert read(iceberg_files.table)["n"].to_list() == [2] * after


@warehouse
@pytest.mark.parametrize("variable", ["AWS_REGION", "AWS_DEFAULT_REGION"])
def test_s3_is_asked_in_the_configured_region(http, monkeypatch, variable):
    server = http(lambda request: (403, b""))
    variables = {"ACCESS_KEY_ID": "tester", "SECRET_ACCESS_KEY": "x", "ENDPOINT_URL": server.url}
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.delenv("AWS_REGION", raising=False)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "ap-south-1")
    monkeypatch.setenv(variable, "eu-west-1")
    with pytest.raises(sodagen.ServiceError):
        sodagen.plan("s3://shop/sales")
    assert {request.headers["authorization"].split("/")[2] for request in server.requests} == {"eu-west-1"}


@warehouse
def test_parts_of_a_table_and_missing_places_are_refused(delta_s3):
    delta_s3.load(SALES.head(60), "sales", ("day",))
    for place in (f"{delta_s3.table}/day={ago(29)}", delta_s3.root):
        with pytest.raises(
            sodagen.InputError, match=r"/sales is a table in the Delta format.*Name that folder"
        ):
            sodagen.plan(place)
    with pytest.raises(sodagen.InputError, match="no Parquet files at s3://"):
        sodagen.plan(f"{delta_s3.root}/nothing")


@warehouse
def test_a_packed_file_on_s3_and_a_profile_for_credentials(parquet_s3, monkeypatch):
    parquet_s3.bucket.put_object(Key="in/sales.csv.gz", Body=gzip.compress(SALES.write_csv().encode()))
    Path("credentials").write_text("[work]\naws_access_key_id = tester\naws_secret_access_key = x\n")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "credentials")
    monkeypatch.setenv("AWS_PROFILE", "work")
    sodagen.suite(f"{parquet_s3.root}/in/sales.csv.gz", no_llm=True).save("c.yml")
    assert "checks for sales " in Path("c.yml").read_text() and outcomes(LAST) == ["pass"]


@warehouse
def test_a_folder_of_delta_tables_with_a_reference(delta_files, cli, tmp_path):
    delta_files.load(pl.DataFrame({"shop_id": range(1, 30), "size": 5}), "shops")
    delta_files.load(rows := SALES.with_columns(shop_id=pl.col("id") % 29 + 1), "sales", ("day",))
    assert cli("suite", tmp_path, "--no-llm", "-o", "checks/")[0] == 0
    delta_files.load(changed(rows, "shop_id", 30, DAY == LAST), "sales", ("day",))
    assert "shop_id is always in shops.shop_id" in str(sodagen.run("checks/sales.yml", LAST))


@pytest.mark.parametrize("name", ["sales.jsonl", "sales.ndjson.gz", "sales.CSV.GZ"])
def test_json_lines_and_gzip_read_like_a_frame(name):
    text = (SALES.write_csv() if "CSV" in name else SALES.write_ndjson()).encode()
    Path(name).write_bytes(gzip.compress(text) if name.lower().endswith("gz") else text)
    assert read(name).equals(SALES) and sodagen.plan(name).scope.table.name == "sales"


def test_a_field_of_json_lines_that_changes_type_fails_its_day_alone():
    def write(today):
        rows = (
            {"day": str(day), "tags": ["a"], "cart": {"sum": today(n) if day == LAST else n}}
            for day, n in SALES.select("day", "amount").rows()
        )
        Path("carts.jsonl").write_text("\n".join(map(json.dumps, rows)))

    write(float)
    sodagen.suite("carts.jsonl", no_llm=True).save("c.yml")
    write(str)
    assert outcomes(ago(1), LAST) == ["pass", "fail"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"a": 1}\n{"a": \n{"a": 3}\n', "at line 2: it must have one JSON object on each line"),
        ("a.json", b'[{"a": 1}, {"a": 2}]', "one JSON object on each line"),
        ("a.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "damaged"),
        ("a.gz", b"", r"Name it like data\.csv\.gz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(sodagen.InputError, match=message):
        sodagen.plan(name)
