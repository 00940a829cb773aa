"""What earlier releases wrote, and people then edited, runs and regenerates with nothing lost."""

import json
import re
import shutil
import sqlite3
from pathlib import Path

import polars as pl
import pytest
import test_holding
from tables import LAST, ago, around, changed, counter, daily, one_of
from test_merging import FILE, LATER, block_of, edit, names, regenerate
from tools import Dbt

import sodagen
from sodagen.formats.loading import read_file

RELEASED, DAY, ID = Path(__file__).parent / "released", pl.col("day"), pl.col("order_id")
# The table of 0.3.0's samples. They have a renamed check, a changed limit, a deleted check, a comment, two
# rules and a personal column. The two Soda files also have an accepted value and an incident, one muted.
SHOP = daily(
    60,
    60,
    order_id=counter(),
    store=one_of("Oslo", "Rome", "Kyiv"),
    Team=one_of("red", "blue"),
    status=one_of("new", "paid"),
    price=around(50, 8),
)
SHOP = SHOP.with_columns(net=(pl.col("price") * (0.5 + ID % 4 / 10)).round(2)).rename({"price": "Unit Price"})
ACCEPTED = changed(SHOP, "status", pl.lit("held"), (ago(3) == DAY) & (ID % 30 == 0))
BROKEN = changed(ACCEPTED, "Unit Price", None, (DAY == LAST) & (ID % 2 == 0))
SODA_FILES = {"suite": "shop.yml", "contract": "shop.contract.yml"}


def restore(release, frame):
    for name in SODA_FILES.values():
        shutil.copy(RELEASED / release / name, name)
    with sqlite3.connect("sodagen.db") as connection:
        connection.executescript((RELEASED / release / "store.sql").read_text())
    frame.write_parquet("shop.parquet")


def incidents():
    return [(one.id, one.periods, one.state) for one in sodagen.incidents()]


def assert_nothing_is_lost(text, lock):
    assert "Ours, no order twice" in text and text.count("# Agreed with finance.") == 1
    assert re.search(r"(between |greater_than_or_equal: |Between: \[)21\b", text)
    assert "net is at most Unit Price" not in text and "net > 1" in text and "net < 900" in text
    assert "#:" not in text and "blue" not in text + lock and json.loads(lock)["personal"] == ["Team"]
    assert not re.search(r"_[0-9a-f]{6}\b", text)


@pytest.mark.parametrize("kind", SODA_FILES)
@pytest.mark.slow
def test_a_file_and_a_store_of_0_3_0(kind):
    restore("0.3.0", BROKEN)
    path, before = Path(SODA_FILES[kind]), incidents()
    old, text = read_file(path), path.read_text()
    (report,) = sodagen.run(path, LAST).reports
    assert report.problems[0].explanation and path.read_text() == text and not list(Path().glob("*.json"))

    (found := getattr(sodagen, kind)("shop.parquet", into=path, no_llm=True)).save()
    assert_nothing_is_lost(path.read_text(), path.with_suffix(".lock.json").read_text())
    assert found.changes.is_converted and found.changes.yours == 2 and "'held'" in path.read_text()
    assert len(found.changes.removed) + len(read_file(path).entries) == len(old.entries) + len(
        found.changes.added
    )
    assert read_file(path).lock.accepted == {"status__values": (str(ago(3)),)}
    assert not getattr(sodagen, kind)("shop.parquet", into=path, no_llm=True).diff

    (report,) = sodagen.run(path, LAST).reports
    assert report.problems[0].id == "unit_price__filled" and len(before) == 2 and incidents() == before
    ACCEPTED.write_parquet("shop.parquet")
    assert sodagen.run(path, [ago(3), LAST]).outcome == "pass"
    assert [one.solved_by for one in sodagen.incidents(solved=True) if one.solved] == ["recheck"]


@pytest.mark.parametrize("kind", SODA_FILES)
@pytest.mark.slow
def test_accepting_in_a_file_of_0_3_0(kind):
    restore("0.3.0", BROKEN)
    path = Path(SODA_FILES[kind])
    assert sodagen.accept(path, LAST).solved
    getattr(sodagen, kind)("shop.parquet", into=path, no_llm=True).save()
    assert_nothing_is_lost(path.read_text(), path.with_suffix(".lock.json").read_text())
    assert sodagen.run(path, LAST).outcome == "pass"


@pytest.mark.parametrize("kind", ["dbt", "odcs"])
@pytest.mark.slow
def test_an_export_of_0_3_0(kind):
    SHOP.write_parquet("shop.parquet")
    Dbt({"models/shop.sql": "", "models/schema.yml": (RELEASED / "0.3.0/dbt.yml").read_text()})
    shutil.copy(RELEASED / "0.3.0/shop.odcs.yml", "shop.odcs.yml")

    def export(**options):
        return getattr(sodagen, kind)(
            "shop.parquet", "shop" if kind == "dbt" else "shop.odcs.yml", no_llm=True, **options
        )

    path, lock, *_ = (found := export()).save()
    assert found.changes.yours == 2 and not found.changes.held and not export().diff
    assert_nothing_is_lost(path.read_text(), lock.read_text())
    assert "Average net is as usual" in export(sensitivity="high").changes.refitted


def test_a_severity_for_an_id_of_0_3_0_still_counts():
    suite = sodagen.suite(SHOP, no_llm=True, severities={"unit_price__filled_9ff87e": "warn"})
    assert [check.fail for check in suite.checks if check.id == "unit_price__filled"] == [None]


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "ru"])
def test_files_and_a_store_of_0_2_0(language, cli):
    """They have an edited check, a deleted one, open incidents and a mute."""
    half = test_holding.since(1) & test_holding.HALF
    restore("0.2.0", changed(changed(test_holding.SHOP, "customer", None, half), "amount", None, half))
    before = incidents()
    for kind, name in SODA_FILES.items():
        assert cli(kind, "shop.parquet", "--no-llm", "-o", name, "--language", language)[0] == 0
        text = Path(name).read_text()
        assert "name: Ours  # agreed" in text and "#:" not in text
        assert "order_id__unique" not in read_file(Path(name)).entries
        results = json.loads(cli("run", name, "--date", LAST, "--json")[1])["reports"][0]["results"]
        failed = {r["id"] for r in results if r["outcome"] in ("fail", "error")}
        assert failed - {"amount__sum"} == {"customer__filled", "amount__filled"}
    assert len(before) == 4 and incidents() == before
    test_holding.SHOP.write_parquet("shop.parquet")
    sodagen.run(list(SODA_FILES.values()), LAST)
    assert {one.solved_by for one in sodagen.incidents(solved=True)} == {"recheck"}


@pytest.mark.parametrize(("kind", "name"), [("suite", "format-1.yml"), ("contract", "format-1.contract.yml")])
def test_a_file_of_0_2_0_is_still_told_from_edits(kind, name):
    FILE.write_bytes((RELEASED / name).read_bytes())
    edit("name: order_id is unique", "name: Mine")
    found = regenerate(kind, LATER)
    assert found.changes.yours == 1 and "Average amount is as usual" in found.changes.refitted
    assert {"Mine", "amount > 0"} <= set(names()) and "order_id is unique" not in names()


@pytest.mark.parametrize(("kind", "name"), [("suite", "0.1.0.yml"), ("contract", "0.1.0.contract.yml")])
def test_a_file_of_0_1_0_counts_as_written_by_hand(kind, name):
    FILE.write_bytes((RELEASED / name).read_bytes())
    edit(block_of("order_id is unique"), "")
    before, found = FILE.read_text(), regenerate(kind, LATER)
    lines = iter(found.yaml.splitlines())
    assert all(line in lines for line in before.splitlines())
    assert not found.changes.refitted and {"order_id is unique", "tax is always filled in"} <= set(names())
