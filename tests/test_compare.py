from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from tables import LAST, NEXT, ago, around, changed, counter, daily, one_of

import sodagen
from benchmarks.comparing import BROKEN_COLUMNS, mart

TODAY = pl.col("day") == LAST
SHOP = daily(
    30,
    lambda day: 120 if day.weekday() > 4 else 300,
    order_id=counter(),
    amount=around(500, 60),
    status=one_of("new", "paid", "=1+1"),
    salary=lambda rng, day: 987654,
    email=one_of("ann@example.org", "bo@example.org"),
)


def value(comparison, column, metric):
    return comparison.to_polars().filter(column=column, metric=metric).row(0, named=True)


@pytest.mark.slow
def test_ordinary_changes_are_not_flagged(orders):
    assert sodagen.compare(SHOP, [ago(age) for age in range(8)]).flagged == []
    assert sodagen.compare(orders, [ago(age) for age in range(14)]).flagged == []


def test_psi_and_percentiles_match_numpy():
    frame = changed(
        changed(SHOP, "amount", pl.col("amount") * 1.2, TODAY),
        "status",
        pl.lit("paid"),
        TODAY & (pl.col("status") == "new"),
    )
    found = sodagen.compare(frame, LAST, against=ago(7))
    now, then = (frame.filter(pl.col("day") == day) for day in (LAST, ago(7)))

    def psi(*counts):
        new, old = (np.maximum(np.array(count) / sum(count), 0.0001) for count in counts)
        return ((new - old) * np.log(new / old)).sum()

    edges = np.percentile(then["amount"], range(10, 100, 10))
    bins = (np.bincount(np.digitize(part["amount"], edges, right=True), minlength=10) for part in (now, then))
    assert value(found, "amount", "psi")["value"] == pytest.approx(psi(*bins))
    shares = ([(part["status"] == one).sum() for one in ("new", "paid", "=1+1")] for part in (now, then))
    assert value(found, "status", "psi")["value"] == pytest.approx(psi(*shares))
    for metric, percent in {"p05": 5, "p25": 25, "median": 50, "p75": 75, "p95": 95}.items():
        new, old = (np.percentile(part["amount"], percent) for part in (now, then))
        line = value(found, "amount", metric)
        assert [line[key] for key in ("value", "against_value", "change_percent")] == pytest.approx(
            [new, old, 100 * (new / old - 1)]
        )
    assert (
        set(found.flagged)
        == {"amount", "status"}
        == set(found.to_polars()["column"].unique(maintain_order=True)[:2])
    )
    assert value(found, "amount", "mean")["note"].startswith("Mean rose from ")


@pytest.mark.slow
def test_five_broken_columns_of_1500_come_first():
    found = sodagen.compare(mart(1500, rows_a_day=150, days=16), no_store=True)
    assert set(BROKEN_COLUMNS) <= set(found.flagged[:10])


def test_tolerances_switches_and_an_empty_period():
    nudged = changed(SHOP, "amount", pl.col("amount") * 1.03, TODAY)
    Path("sodagen.yml").write_text("tolerances: {amount.mean: 0.5}\n")
    assert "its tolerance is 0.5%" in value(sodagen.compare(nudged, LAST), "amount", "mean")["note"]
    doubled = changed(SHOP, "amount", pl.col("amount") * 2, TODAY)
    found = sodagen.compare(doubled, LAST, tolerances={"amount": 1000}, no_psi=True, no_percentiles=True)
    assert not found.flagged and not {"psi", "p95"} & set(found.to_polars()["metric"])
    assert sodagen.compare(SHOP, NEXT).flagged == ["(table)"]
    with pytest.raises(sodagen.InputError, match="has no rows for 2020-01-01"):
        sodagen.compare(SHOP, LAST, against="2020-01-01")


def test_outputs_keep_formulas_as_text_and_hide_personal_values(cli):
    names = ["=1+1", "{=1+1}", "@x"]
    changed(SHOP, "salary", 5, TODAY).with_columns(pl.lit(-1).alias(name) for name in names).write_parquet(
        "t.parquet"
    )
    code, text, _ = cli("compare", "t.parquet", "--date", LAST)
    assert code == 0 and text.startswith(f"t, {LAST} against {ago(1)}: 1 flagged\n")
    assert "change\n\nsalary\n  ! The distribution" in text
    assert (
        cli("compare", "t.parquet", "-o", "out.CSV")[0]
        == cli("compare", "t.parquet", "-o", "out.xlsx")[0]
        == 0
    )
    saved = pl.read_csv("out.CSV")
    assert {"'=1+1", "'@x"} <= set(saved["column"]) and saved["value"].min() < 0
    cells = [cell for row in openpyxl.load_workbook("out.xlsx")["All"] for cell in row]
    assert set(names) <= {cell.value for cell in cells} and "f" not in {cell.data_type for cell in cells}
    everything = repr([text, Path("out.CSV").read_text(), Path("sodagen.db").read_bytes()])
    assert "987654" not in everything and "987,654" not in everything and "ann@" not in everything


def test_what_each_person_has_one_value_of_is_hidden():
    staff = {"Maria Garcia": 41_377, "John Smith": 52_613, "Anna Novak": 63_859, "Peter Brown": 74_291}
    frame = daily(30, 60, c1=one_of(*staff)).with_columns(c2=pl.col("c1").replace_strict(staff))
    shown = sodagen.compare(frame).to_polars()
    assert (
        len(shown.filter(column="c2")) and shown.filter(pl.col("value").is_between(41_000, 75_000)).is_empty()
    )
