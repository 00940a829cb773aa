"""Cells of a file that are spelt oddly, or cannot be read."""

from datetime import UTC, date, datetime, time

import polars as pl
import pytest
from tables import LAST, ago, around, changed, daily
from test_files import read

import sodagen


def column(tmp_path, values, name="x", **options):
    pl.DataFrame({"id": range(len(values)), name: values}).write_csv(path := tmp_path / "t.csv")
    return read(path, **options)[name].to_list()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1.234,56-", "7,50", "0,10 -"], [-1234.56, 7.5, -0.1]),
        (["12-", "−3", "4"], [-12, -3, 4]),
        (["1,23,456.50", "12.00"], [123456.5, 12]),
        (["1.5", "NA", "2.5e-3", "NA"], [1.5, None, 0.0025, None]),
        (["2025-03-02 22:00:00 -0500"] * 2, [datetime(2025, 3, 3, 3, tzinfo=UTC)] * 2),
        (["03/22/2025 22:00 +01:00"] * 2, [datetime(2025, 3, 22, 21, tzinfo=UTC)] * 2),
        (["2025-03-02 22:00:00 UTC"] * 2, [datetime(2025, 3, 2, 22, tzinfo=UTC)] * 2),
        (["Pending", *["12-Mar-2025"] * 20], [None, *[date(2025, 3, 12)] * 20]),
        (["2025-13-45", *["2025-03-12"] * 20], [None, *[date(2025, 3, 12)] * 20]),
        (["see note", *["1.5"] * 20], [None, *[1.5] * 20]),
    ],
)
def test_what_a_cell_means(tmp_path, written, meant):
    assert column(tmp_path, written) == meant


def test_a_time_of_day(tmp_path):
    assert column(tmp_path, ["9:05 PM", "11:00 AM"], "Start time") == [time(21, 5), time(11)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("invoice", ["C536379", *map(str, range(536365, 536400))]),
        ("children", ["5+", *"01234" * 9]),
        ("zip code", ["unknown", *["10115"] * 30]),
        ("answer", ["yes"] * 10 + ["1"] * 20),
        ("version", ["1.2.3", "10.4.1"]),
    ],
)
def test_codes_and_labels_lose_nothing(tmp_path, name, values):
    assert column(tmp_path, values, name) == values


def test_what_cannot_be_read_stops_with_the_option_that_mends_it(tmp_path):
    dates, numbers = ["Mar 13 2025 (10.30)", "Apr 14 2025 (11.45)"], ["1.234,50"] * 6 + ["1,234.50"] * 4
    with pytest.raises(sodagen.InputError, match=r"x looks like dates.*--date-format.*--text-columns"):
        column(tmp_path, dates)
    assert column(tmp_path, dates, date_format="%b %d %Y (%H.%M)")[0] == datetime(2025, 3, 13, 10, 30)
    assert column(tmp_path, dates, text_columns="x") == dates
    with pytest.raises(sodagen.InputError, match=r"x looks like numbers.*--decimal"):
        column(tmp_path, numbers)
    assert column(tmp_path, numbers, decimal=",") == [1234.5] * 6 + [None] * 4
    frame = pl.DataFrame({"when": dates * 20, "n": range(40)})
    with pytest.raises(sodagen.InputError, match=r"when looks like dates.*--date-column none"):
        sodagen.plan(frame)


def test_a_last_row_that_is_cut_off_or_sparse_is_no_note(tmp_path):
    (path := tmp_path / "t.csv").write_text("name,city,n\n" + "Ann,Rome,1\n" * 5 + "\nBo Li,,\n")
    assert len(read(path)) == 6
    path.write_text("name,city,n\n" + "Ann,Rome,1\n" * 5 + "Bo L")
    with pytest.raises(sodagen.InputError, match="line 7 does not fit"):
        read(path)


def test_unreadable_cells_warn_though_empty_ones_are_usual(tmp_path, capsys):
    tip = around(5, 1)
    rows = daily(60, 100, tip=lambda rng, day: str(tip(rng, day)) if rng.random() < 0.5 else None)
    rows.write_csv(path := tmp_path / "t.csv")
    sodagen.suite(path, no_llm=True).save("t.yml")
    changed(rows, "tip", pl.lit("ask Ann"), pl.int_range(pl.len()) >= len(rows) - 2).write_csv(path)
    before, now = sodagen.run("t.yml", [ago(1), LAST], no_store=True).reports
    assert before.outcome == "pass"
    assert [(one.name, one.value) for one in now.problems] == [("Every cell of tip can be read", 2)]
    assert "Ann" not in capsys.readouterr().err
