"""A copy against its original."""

from pathlib import Path

import polars as pl
import pytest
from tables import LAST, ago, around, changed, counter, daily, one_of

import sodagen
from sodagen.comparing.by_key import KeyChanges

DAY, ID = pl.col("day"), pl.col("order_id")
PROD = daily(
    30,
    40,
    order_id=counter(),
    country=one_of("DE", "FR", "a|b`@all"),
    salary=around(3000, 200),
    amount=around(50, 9),
)
DEV = pl.concat([PROD.filter(ID % 100 > 0), PROD.tail(2).with_columns(ID + 1000)])
DEV = changed(
    changed(DEV, "amount", pl.col("amount") + 1, ID % 100 == 1), "country", pl.lit("DK"), ID == 10_002
)
CHANGES = KeyChanges(len(PROD), 2, 13, 14, {"country": 1, "amount": 13})


def test_the_engine_finds_the_rows_that_differ(any_engine):
    dev = any_engine.load_other(DEV, "dev")
    dev = any_engine.table.with_stem(dev) if isinstance(any_engine.table, Path) else dev
    any_engine.load(PROD, "prod")
    found = sodagen.compare_tables(dev, any_engine.table, **any_engine.options)
    assert (found.key, found.rows, found.exit_code) == (("order_id",), CHANGES, 1)
    assert not sodagen.compare_tables(dev, dev, **any_engine.options).differs


def test_the_report_is_markdown_in_which_values_stay_text_and_personal_ones_stay_out(cli):
    for folder, frame in (("dev", DEV.with_columns(tax=1.5)), ("prod", PROD)):
        Path(folder).mkdir()
        frame.write_csv(f"{folder}/orders.csv")
    code, text, _ = cli("compare", "dev/orders.csv", "--with", "prod/orders.csv")
    assert code == 1 and text.startswith("### `dev/orders.csv` against `prod/orders.csv`: they differ")
    assert "| `tax` | `double` | absent |" in text and "2 rows added, 13 lost, 14 changed" in text
    assert "`a\\|b'@all`" in text and "total `amount`" in text and "salary" not in text
    assert cli("compare", "prod/orders.csv", "--with", "prod/orders.csv")[0] == 0
    assert "go with --with" in cli("compare", "prod/orders.csv", "--tolerance", 1)[2]
    assert "no file" in cli("compare", "gone.csv", "--with", "prod/orders.csv")[2]


def test_the_tolerance_holds_for_each_period_and_for_the_share_of_rows():
    dearer = changed(PROD, "amount", pl.col("amount") * 1.04, DAY == LAST)
    assert [sodagen.compare_tables(dearer, PROD, percent).differs for percent in (0, 3.9, 4.1)] == [
        True,
        True,
        False,
    ]


def test_a_mart_is_compared_by_its_grain_and_float_noise_is_no_difference():
    mart = PROD.group_by("day", "country").agg(pl.sum("amount"))
    found = sodagen.compare_tables(mart.with_columns(pl.col("amount") + 1e-11), mart)
    assert found.key == ("day", "country") and not found.differs


def test_an_empty_copy_and_one_that_is_loaded_twice():
    assert sodagen.compare_tables(PROD.clear(), PROD).rows.lost == len(PROD)
    assert sodagen.compare_tables(pl.concat([PROD, PROD]), PROD).rows.added == len(PROD)


@pytest.mark.slow
def test_a_file_against_a_database_fetches_only_the_periods_that_differ(postgres, monkeypatch):
    postgres.load(PROD, "prod")
    assert sodagen.compare_tables(DEV, postgres.table, **postgres.options).rows == CHANGES
    monkeypatch.setattr("sodagen.comparing.copies.ALL_FETCHED", 10)
    assert not sodagen.compare_tables(PROD, postgres.table, **postgres.options).differs
    two_days = changed(PROD, "amount", 0.0, DAY.is_in([ago(9), LAST]))
    monkeypatch.setattr("sodagen.comparing.copies.MOST_FETCHED", 60)
    found = sodagen.compare_tables(two_days, postgres.table, **postgres.options)
    assert found.rows.changed == len(PROD.filter(DAY == LAST)) and "left out 1 of those 2" in str(found)


@pytest.mark.slow
def test_a_password_goes_to_its_own_database_alone(postgres):
    postgres.load(PROD, "prod")
    own = postgres.options | {"with_source": postgres.options["source"]}
    with pytest.raises(sodagen.SodagenError, match="assword"):
        sodagen.compare_tables(postgres.table, postgres.table, **own)
    assert not sodagen.compare_tables(
        postgres.table, postgres.table, **own, with_password=own["password"]
    ).differs


@pytest.mark.parametrize("key", [None, "country"])
def test_without_a_unique_key_whole_rows_are_matched(key):
    rows = pl.concat([PROD.select("day", "country", "salary")] * 2)
    found = sodagen.compare_tables(changed(rows, "salary", 1.0, DAY == LAST), rows, 0.5, key=key)
    assert found.differs and found.rows.lost == len(rows.filter(DAY == LAST)) and "whole rows" in str(found)


def test_float_noise_in_large_sums_is_no_difference():
    large = PROD.with_columns(pl.col("amount") * 1e8 / 3)
    assert not sodagen.compare_tables(large.with_columns(pl.col("amount") * (1 + 4e-16)), large).differs


@pytest.mark.slow
def test_flags_times_and_codes_are_compared_across_sources(postgres, monkeypatch):
    monkeypatch.setattr("sodagen.comparing.copies.ALL_FETCHED", 10)
    rows = PROD.with_columns(is_paid=ID % 3 == 0, shipped=DAY.cast(pl.Datetime) + pl.duration(hours=ID % 9))
    postgres.load(rows, "prod")
    assert not sodagen.compare_tables(rows, postgres.table, **postgres.options).differs
    swapped = pl.col("country").replace({"DE": "FR"})
    for change in (~pl.col("is_paid"), pl.col("shipped") + pl.duration(hours=5), swapped):
        assert sodagen.compare_tables(
            rows.with_columns(change), postgres.table, **postgres.options
        ).rows.changed
