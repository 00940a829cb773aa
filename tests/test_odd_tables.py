"""Tables at the edges, through `suite` and `run`."""

import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from tables import LAST, around, changed, counter, daily, find

import sodagen
from sodagen.sources.base import Source

BASE = daily(20, 20, order_id=counter(), amount=around(50, 5))
ROW = pl.int_range(pl.len())
LAST_ROW = pl.len() - 1 == ROW


def alarms(engine, suite, period=LAST):
    return engine.alarms(suite, period if suite.plan.calendar else None)


def test_one_row(engine):
    suite = engine.generate(BASE.head(1))
    assert alarms(engine, suite, BASE["day"][0]) == {}
    assert [check.id for check in suite.checks if check.fail] == ["loaded", "dated"] and not find(
        suite, "range"
    )


@pytest.mark.parametrize(("column", "check"), [("amount", "amount__filled"), ("day", "rows")])
def test_one_column(engine, column, check):
    suite = engine.generate(BASE.select(column))
    assert alarms(engine, suite) == {} and check in {one.id for one in suite.checks}


def test_all_null_and_constant(engine):
    nothing = BASE.with_columns(pl.lit(None, pl.Int64).alias(name) for name in BASE.columns)
    assert [check.id for check in engine.generate(nothing).checks] == ["loaded", "doubled", "rows"]
    frame = BASE.with_columns(empty=pl.lit(None, pl.String), same=pl.lit("a"))
    suite = engine.generate(frame)
    assert alarms(engine, suite) == {} and not [check for check in suite.checks if "empty" in check.columns]
    engine.load(changed(frame, "same", pl.lit("b"), LAST_ROW))
    assert list(alarms(engine, suite)) == ["same is one of the known values"]


def test_names_that_differ_only_in_case(postgres, capfd):
    frame = BASE.with_columns(Amount=pl.col("amount") * 1000)
    suite = postgres.generate(frame)
    assert find(suite, "range", "Amount").metric.high > 1000 > find(suite, "range", "amount").metric.high
    assert alarms(postgres, suite) == {}
    # DuckDB cannot tell them apart, so in a file the second gets a suffix.
    for path in (Path("t.csv"), Path("t.parquet")):
        (frame.write_csv if path.suffix == ".csv" else frame.write_parquet)(path)
        for make in (sodagen.suite, sodagen.contract):
            found = make(path, no_llm=True)
            assert find(found.suite, "range", "Amount_1").metric.high > 1000
            assert sodagen.run(found.save("t.yml", force=True), LAST).outcome == "pass"
            assert "Amount is called Amount_1" in capfd.readouterr().err


def test_infinities_and_38_digits(engine):
    huge = pl.Series([Decimal(10**37 + n) for n in range(len(BASE))], dtype=pl.Decimal(38, 0))
    frame = BASE.with_columns(
        big_id=huge, ratio=pl.when(ROW % 5 == 0).then(float("inf")).otherwise(pl.col("amount").reverse())
    )
    suite = engine.generate(frame)
    assert alarms(engine, suite) == {} and 50 < find(suite, "mean", "ratio").warn.high < 100
    assert find(suite, "unique", "big_id") and not find(suite, "top_value", "big_id")
    engine.load(
        changed(
            changed(frame, "amount", float("inf"), pl.len() - 10 < ROW),
            "big_id",
            pl.col("big_id").shift(),
            LAST_ROW,
        )
    )
    assert "big_id is unique" in (found := alarms(engine, suite)) and any(
        name.startswith("amount is") for name in found
    )


@pytest.mark.parametrize(("day", "hours"), [(date(2025, 3, 30), 23), (date(2025, 10, 26), 25)])
def test_daylight_saving_days_have_their_own_hours(engine, day, hours):
    end = datetime.combine(day + timedelta(1), datetime.min.time(), ZoneInfo("Europe/Berlin")).astimezone(UTC)
    times = pl.datetime_range(end - timedelta(30), end, "10m", closed="left", eager=True)
    suite = engine.generate(pl.DataFrame({"seen_at": times}), timezone="Europe/Berlin")
    assert suite.plan.counts[-2:] == (24 * 6, hours * 6)
    assert [scan["The day has rows"].value for scan in engine.scans(suite, day)] == [hours * 6] * 2
    assert alarms(engine, suite, day) == {}


@pytest.mark.parametrize("after", [1, 2, 3, 4, 5])
def test_a_file_that_is_replaced_while_it_is_read(after, monkeypatch):
    BASE.write_parquet("t.parquet")
    queries, run = iter(range(-3, 10**6)), Source.run

    def replacing(self, *arguments):
        if next(queries) == after:
            BASE.head(50).with_columns(amount=pl.lit("x")).write_parquet("t.parquet")
        return run(self, *arguments)

    monkeypatch.setattr(Source, "run", replacing)
    with pytest.raises(sodagen.ServiceError, match=r"t\.parquet changed while it was read"):
        sodagen.suite("t.parquet", no_llm=True)


# Not ru_maxrss, which starts at the size of the process that forked it.
CAPPED = """
import pathlib, sys
from sodagen.cli.app import main
try:
    main()
finally:
    kilobytes = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    print(int(kilobytes) // 1024, file=sys.stderr)
"""


def capped(*words):
    """Exit code, output and messages of a command that must stay within 1 GB and a minute."""
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *words, "--no-llm"],
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    *said, megabytes = done.stderr.splitlines()
    assert int(megabytes) < 1000 and "Traceback" not in done.stderr
    return done.returncode, done.stdout, "\n".join(said)


@pytest.mark.slow
def test_megabyte_long_cells():
    frame = BASE.with_columns(
        note=pl.when(ROW % 10 == 0)
        .then(pl.format("{}" + "я" * 1_000_000, "order_id"))
        .otherwise(pl.lit("ok"))
    )
    frame.write_parquet("t.parquet")
    frame.write_csv("t.csv")
    (code, text, said), (_, from_csv, _) = capped("suite", "t.parquet"), capped("suite", "t.csv")
    assert code == 0 and text == from_csv.replace("t.csv", "t.parquet") and len(text) < 10_000
    assert "note is always filled in" in text and "only the first 2,000 characters" in said


@pytest.mark.slow
def test_input_past_a_limit_is_refused_quickly():
    Path("wide.csv").write_text(
        ",".join(f"c{n}" for n in range(200_000)) + "\n" + ("1," * 199_999 + "1\n") * 20
    )
    pl.DataFrame({f"c{n}": [1] for n in range(2001)}).write_parquet("wide.parquet")
    Path("long.csv").write_text("a,b\n1," + "x" * 17_000_000 + "\n")
    Path("manifest.json").touch()
    with Path("manifest.json").open("r+b") as manifest:
        manifest.truncate(501_000_000)
    BASE.write_parquet("t.parquet")
    for words, message in [
        (["wide.csv"], "200,000 columns, and the limit is 2,000"),
        (["wide.parquet"], "2,001 columns, and the limit is 2,000"),
        (["long.csv"], "line 2 is longer than the limit of 16 MB"),
        (["t.parquet", "--dbt-manifest", "manifest.json"], "larger than the limit of 500 MB"),
    ]:
        code, _, said = capped("suite", *words)
        assert code == 2 and message in said
