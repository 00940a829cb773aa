import re
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from tables import CREATED, ago, around, daily, one_of

import sodagen
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import open_table
from sodagen.sql.terms import RowSet

CLEAN = daily(
    40,
    3,
    code=one_of("007", "120"),
    city=one_of("Köln", "a, b", None),
    amount=around(1500, 90),
    items=one_of(1, 2),
)


def read(path, **options):
    with open_table(path, load_settings(**options)) as (source, table):
        return source.rows_as_stored(table, 0, RowSet(table))[:, 1:]


def as_csv(**options):
    return CLEAN.write_csv(**options)


VARIANTS = {
    "clean": as_csv(),
    "semicolons and decimal commas": as_csv(separator=";", decimal_comma=True),
    "tabs": as_csv(separator="\t"),
    "byte-order mark and CRLF": "\ufeff" + as_csv(line_terminator="\r\n"),
    "all quoted": as_csv(quote_style="non_numeric"),
    "empty rows": as_csv().replace("\n", "\n\n,,,,\n", 3) + "\n\n",
    "title": "Sales, by day\n\n" + as_csv(),
    "padded title": "Sales;;;;\n;;;;\n" + as_csv(separator=";"),
    "day first": as_csv(date_format="%d/%m/%Y"),
    "month first": as_csv(date_format="%-m/%-d/%y"),
    "month in words": as_csv(date_format="%d %b %Y"),
    "totals": as_csv() + "Total,,,180000.5,170\n,,,,\n",
    "a line of spaces": as_csv().replace("\n", "\n  \n", 2),
    "units": as_csv().replace("\n", "\n,,,(EUR),pcs\n", 1),
    "units with a dash": as_csv().replace("\n", "\n,,-,$,pcs\n", 1),
    "account details": 'Account,Current 000-111\nBalance,"1,200.50"\n\nHistory\n' + as_csv(),
    "padded details": "Account;Current;;;\nOwner;Shop Ltd;;;\n" + as_csv(separator=";"),
    "notes": as_csv() + "\nSource: the till\nAll amounts are in euros, before tax\n",
    "padded notes": as_csv() + ",,,,\nClosing balance,,,1200.5,\n",
    "a currency's code": CLEAN.with_columns(pl.format("{} EUR", "amount").alias("amount")).write_csv(),
    "Excel's day numbers": CLEAN.with_columns(pl.col("day").cast(pl.Int32) + 25569).write_csv(),
    "money": CLEAN.with_columns(pl.col("amount").map_elements("${:,.2f}".format, pl.String)).write_csv(),
    "thousands": CLEAN.with_columns(pl.col("amount").map_elements("{:,.2f}".format, pl.String)).write_csv(),
}


@pytest.fixture(scope="module")
def clean_checks():
    return sodagen.suite(CLEAN, no_llm=True).checks


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(tmp_path, variant, clean_checks):
    (path := tmp_path / "Отчёт [1] it's.CSV").write_bytes(VARIANTS[variant].encode())
    rows = read(path)
    assert rows.equals(CLEAN) and rows.schema == CLEAN.schema
    assert sodagen.suite(path, no_llm=True).checks == clean_checks


@pytest.mark.parametrize("position", ["A1", "B4"])
def test_xlsx(tmp_path, position):
    with xlsxwriter.Workbook(tmp_path / "sales.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "nothing here")
        CLEAN.write_excel(book, "Sales", position=position)
        if position != "A1":
            book.get_worksheet_by_name("Sales").write("B2", "Sales by day")
            book.get_worksheet_by_name("Sales").write_row(len(CLEAN) + 4, 1, ["Total", None, None, 99.5])
    assert read(tmp_path / "sales.xlsx", sheet="Sales").equals(CLEAN)
    with pytest.raises(sodagen.InputError, match="Did you mean Sales"):
        read(tmp_path / "sales.xlsx", sheet="Sale")


@pytest.mark.parametrize(
    ("content", "message", "option", "value"),
    [
        (b"x,y\n01/02/2024,1\n03/02/2024,1\n", "--date-format", {"date_format": "%d/%m/%Y"}, "2024-02-01"),
        (b"x;y\n1,250;1\n3,500;1\n", "--decimal", {"decimal": ","}, "1.25"),
        (b"x;y\n1.250;1\n3.500;1\n", "--decimal", {"decimal": ","}, "1250"),
        ("x,y\nда,1\n".encode("cp1251"), "--encoding", {"encoding": "cp1251"}, "да"),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(tmp_path, content, message, option, value):
    (path := tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(sodagen.InputError, match=message):
        read(path)
    assert str(read(path, **option)["x"][0]) == value


def test_three_decimals_in_a_plain_csv_are_decimals(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1.250,1\n3.500,1\n")
    assert read(path)["x"].to_list() == [1.25, 3.5]


def test_percents_parentheses_months_and_spaces_after_separators(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "month, rate, net, shop\nJan 2024, 15%, (12.50), North\nFeb 2024, 7.5%, 3.00, South\n"
    )
    assert read(path).row(0, named=True) == {
        "month": date(2024, 1, 1),
        "rate": 15,
        "net": -12.5,
        "shop": "North",
    }


def test_a_type_that_changes_late_loses_no_row(tmp_path, capfd):
    (path := tmp_path / "a.csv").write_text("x,y\n" + "1,1\n" * 110_000 + "one,1.5\n")
    assert read(path).row(-1) == (None, 1.5)
    assert (
        "Read x as numbers. Its other cells count as empty: 1, the first in data row 110,001"
        in capfd.readouterr().err
    )


@pytest.mark.parametrize("make", [sodagen.suite, sodagen.contract])
def test_another_days_file_is_read_like_the_first(tmp_path, make):
    CLEAN.write_csv(tmp_path / "a.csv", separator=";", decimal_comma=True, date_format="%d/%m/%Y")
    make("a.csv", no_llm=True, include_families="schema,completeness").save("a.yml")
    # By itself it has an open date, a code that is a number, no city, and an amount without decimals.
    (tmp_path / "b.csv").write_text("day;code;city;amount;items\n01/07/2025;120;;1500;1\n")
    (report,) = sodagen.run("a.yml", "2025-07-01", table="b.csv").reports
    assert (report.rows, report.results[0].outcome) == (1, "pass")


@pytest.mark.parametrize("good_rows", [1, 50_000])
def test_a_ragged_row_is_refused_and_not_dropped(tmp_path, good_rows):
    (path := tmp_path / "a.csv").write_text("x,y\n" + "1,2\n" * good_rows + "1,2,3\n" + "1,2\n" * 5)
    with pytest.raises(sodagen.InputError, match=f"line {good_rows + 2} does not fit the header"):
        read(path)


@pytest.mark.slow
def test_frames_and_files_give_the_same_suite(orders, tmp_path):
    frame = orders.filter(ago(30) < CREATED)
    frame.write_parquet(tmp_path / "data.parquet")
    frame.write_csv(tmp_path / "data.csv")
    frame.write_excel(tmp_path / "data.xlsx")
    tables = [frame, frame.lazy(), frame.to_pandas().set_index("order_id"), *tmp_path.glob("data.*")]
    texts = (sodagen.suite(table, no_llm=True).yaml for table in tables)
    assert len({re.sub(r"  SODAGEN_FILE: .*\n", "", text) for text in texts}) == 1


def test_a_files_stem_is_made_into_an_identifier(tmp_path):
    CLEAN.write_parquet(tmp_path / "2024 my-sales.parquet")
    assert (
        "checks for t_2024_my_sales [period]:"
        in sodagen.suite(tmp_path / "2024 my-sales.parquet", no_llm=True).yaml
    )


def test_what_is_no_table():
    with pytest.raises(sodagen.InputError, match="not list"):
        sodagen.plan([1, 2])
    with pytest.raises(sodagen.InputError, match="mixes types"):
        sodagen.plan(pd.DataFrame({"a": [1, "x"]}))


@pytest.mark.parametrize(
    ("content", "options", "columns"),
    [
        ("id,name,,,\n1,a,b,c,d\n2,e,f,g,h\n3,i,j,k,l\n", {}, {"id": [1, 2, 3]}),
        ('id,"Total\namount",x\n1,5,a\n2,6,b\n', {}, {"Total amount": [5, 6]}),
        ("city,2019,2020\nRome,5,7\nOslo,6,8\n", {}, {"2019": [5, 6]}),
        ("a,b\nn/a,\n1,1\n2,2\n3,3\n", {}, {"a": [None, 1, 2, 3]}),
        ("amount\n1241,11\n5\n", {}, {"amount": [1241.11, 5]}),
        ("a;b\n1241.11;1\n2,5;1\n", {}, {"a": [1241.11, 2.5]}),
        ("a,b\n" + "1,1\n" * 300 + "#N/A,1\n", {}, {"a": [1] * 300 + [None]}),
        (
            "a,b\n" + "2025-03-01,1\n" * 400 + "13.03.2025,1\n" * 9,
            {},
            {"a": [date(2025, 3, 1)] * 400 + [date(2025, 3, 13)] * 9},
        ),
        ("city,note,,,\na,b,c,d,e\nf,g,h,i,j\n", {"header_row": 1}, {"city": ["a", "f"]}),
        ("a,b\n0x1F,12E3\n0x20,14E1\n", {}, {"a": ["0x1F", "0x20"], "b": ["12E3", "14E1"]}),
        ('a,b\n"12,345,678,901,234,567,890",1\n', {}, {"a": ["12,345,678,901,234,567,890"]}),
        (
            "paid_at,b\n45719.25,1\n45719.5000001,1\n",
            {},
            {"paid_at": [datetime(2025, 3, 3, 6), datetime(2025, 3, 3, 12)]},
        ),
        ("day_revenue,b\n41000,1\n52000,1\n", {}, {"day_revenue": [41000, 52000]}),
        (
            "a,b\n1.10,F\n3,F\n",
            {"column_types": {"a": "varchar", "b": "varchar"}},
            {"a": ["1.10", "3"], "b": ["F", "F"]},
        ),
    ],
)
def test_no_row_is_taken_for_a_header_and_no_code_for_a_number(tmp_path, content, options, columns):
    (path := tmp_path / "a.csv").write_text(content)
    assert columns.items() <= read(path, **options).to_dict(as_series=False).items()


def test_xlsx_with_real_and_typed_dates_and_odd_headers(tmp_path, capfd):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd.mm.yyyy"}) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate(
            [["Sales"], ["day", "n", "n", None], [date(2025, 3, 12), 1, 2, 3], ["13.03.2025", 1, 2, 3]]
        ):
            sheet.write_row(row, 0, cells)
    assert read(tmp_path / "a.xlsx").to_dict(as_series=False) == {
        "day": [date(2025, 3, 12), date(2025, 3, 13)],
        "n": [1, 1],
        "n_1": [2, 2],
        "column3": [3, 3],
    }
    said = capfd.readouterr().err
    assert "Took row 2 for the header" in said and "n is called n_1" in said and "two spellings" in said


def test_a_file_without_a_header_is_refused_and_padded_names_are_told_apart(tmp_path):
    (path := tmp_path / "a.csv").write_text(as_csv(include_header=False))
    with pytest.raises(sodagen.InputError, match="has no header"):
        read(path)
    pl.DataFrame({"a": [1], "a ": [2]}).write_excel(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").row(0, named=True) == {"a": 1, "a_1": 2}


def test_ids_that_pandas_wrote_with_a_point_are_whole_numbers(tmp_path):
    (path := tmp_path / "a.csv").write_text("user_id,price,n\n7.0,2.0,1.0\n,3.0,2.0\n")
    assert read(path, column_types={"n": "bigint"}).dtypes == [pl.Int64, pl.Float64, pl.Int64]
