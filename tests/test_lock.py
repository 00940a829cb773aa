"""The checks file is for people, and its lock for sodagen."""

import json
import re
import subprocess
from dataclasses import fields
from pathlib import Path

import polars as pl
import pytest
import yaml
from tables import LAST, ago, around, changed, counter, daily, one_of
from test_merging import block_of, edit, names

import sodagen
from sodagen.formats.loading import read_file
from sodagen.formats.metric_data import kinds
from sodagen.formats.soda_file import SQL_HEADING

KINDS = pytest.mark.parametrize("kind", ["suite", "contract"])
FILE, LOCK, DAY = Path("checks.yml"), Path("checks.lock.json"), pl.col("day")
AVERAGE, LIST = "Average amount is as usual", "status is one of the known values"
SHOP = daily(
    70, 60, order_id=counter(), amount=around(50, 8), status=one_of("new", "paid"), team=one_of("red", "blue")
)
# Wilder of late, so that a refit would widen the limits.
DRIFTED = changed(
    SHOP, "amount", (pl.col("amount") * (1 + 0.1 * (DAY.dt.day() % 3 - 1))).round(2), ago(25) < DAY
)
DEARER = changed(SHOP, "amount", pl.col("amount") * 3, DAY == LAST)


def generate(kind="suite", frame=SHOP, **options):
    frame.write_parquet("shop.parquet")
    (found := getattr(sodagen, kind)("shop.parquet", into=FILE, no_llm=True, **options)).save()
    return found


def limits():
    return {id_: entry.limits for id_, entry in read_file(FILE).entries.items()}


def problems(frame):
    frame.write_parquet("shop.parquet")
    return {one.id: one for one in sodagen.run(FILE, LAST, no_store=True).reports[0].problems}


def edit_the_limit():
    own = block_of(AVERAGE)
    edit(own, re.sub(r"(between |greater_than_or_equal: )[\d.]+", r"\g<1>1.5", own))


@KINDS
def test_the_file_has_no_notes_and_the_lock_a_sorted_line_for_each_check(kind):
    generate(
        kind,
        SHOP.rename({"amount": "Сумма", "status": "Order State", "team": "order_state"}),
        rule="order_id > 0",
    )
    ids = re.findall(r'(?m)^  "(\w+)": \{"name"', LOCK.read_text())
    assert ids == sorted(limits()) and {"summa__mean", "order_state__filled_2", "order_id__rule"} <= set(ids)
    assert not re.search(r"#:|_[0-9a-f]{6}\b|No exception", FILE.read_text())
    assert read_file(FILE).entries["order_state__filled"].name == "order_state is always filled in"


@KINDS
@pytest.mark.slow
def test_changes_to_different_checks_merge_in_git(kind):
    generate(kind)
    base = {path: path.read_text() for path in (FILE, LOCK)}
    DEARER.write_parquet("shop.parquet")
    for id_ in ("base", "amount__range", "amount__mean"):
        for path, text in base.items():
            path.write_text(text)
        assert id_ == "base" or sodagen.accept(FILE, LAST, checks=id_).changes
        for path in base:
            path.rename(f"{id_}{path.suffix}")
    for path in base:
        sides = (f"{id_}{path.suffix}" for id_ in ("amount__range", "base", "amount__mean"))
        path.write_bytes(
            subprocess.run(["git", "merge-file", "-p", *sides], check=True, capture_output=True).stdout
        )
    file = read_file(FILE)
    assert file.lock.accepted.keys() == {"amount__range", "amount__mean"} and all(
        map(file.is_untouched, file.entries)
    )
    assert problems(DEARER).keys().isdisjoint(file.lock.accepted)


@KINDS
@pytest.mark.parametrize(
    "layout", [{"indent": 4, "sort_keys": False}, {"width": 30, "default_style": None, "sort_keys": False}]
)
@pytest.mark.slow
def test_a_formatter_is_no_edit(kind, layout):
    generate(kind, personal_columns="team")
    FILE.write_text(yaml.safe_dump(yaml.safe_load(FILE.read_text()), **layout))
    assert not (same := generate(kind)).changes and not same.changes.yours
    before = limits()
    assert generate(kind, sensitivity="high").changes.refitted and limits() != before
    assert "blue" not in FILE.read_text() + LOCK.read_text() and not problems(SHOP)


@KINDS
@pytest.mark.slow
def test_a_changed_limit_is_the_persons_and_its_alarm_is_still_explained(kind):
    generate(kind)
    edit_the_limit()
    own = limits()["amount__mean"]
    assert generate(kind, sensitivity="high", language="ru").changes.yours == 1
    assert limits()["amount__mean"] == own and AVERAGE not in names()
    assert "usually" in problems(DEARER)["amount__mean"].figures.lower()


@KINDS
def test_a_renamed_check_is_still_tightened(kind):
    generate(kind)
    edit(AVERAGE, "Mine")
    before = limits()["amount__mean"]
    assert (
        "Mine" in generate(kind, sensitivity="high").changes.refitted and limits()["amount__mean"] != before
    )


@KINDS
@pytest.mark.slow
def test_without_its_lock_a_file_runs_shows_no_other_value_and_is_all_the_persons(kind):
    SHOP.with_columns(DAY.dt.strftime("%d.%m.%Y")).write_csv("shop.csv", separator=";", decimal_comma=True)
    options = {"no_llm": True, "personal_columns": "team", "decimal": ","}
    FILE.write_text(text := getattr(sodagen, kind)("shop.csv", **options).yaml)
    ids = {check.id for check in getattr(sodagen, kind)("shop.csv", **options).checks}
    assert sodagen.run(FILE, LAST, no_store=True).outcome == "pass" and limits().keys() == ids
    junk = changed(SHOP, "status", pl.lit("SECRET"), (DAY == LAST) & (pl.col("team") == "blue"))
    said = str(sodagen.run(FILE, LAST, table=junk, no_store=True))
    assert LIST in said and "SECRET" not in said and "blue" not in said
    (found := getattr(sodagen, kind)("shop.csv", into=FILE, no_llm=True, sensitivity="high")).save()
    assert FILE.read_text() == text and found.changes.yours == len(ids) and limits().keys() == ids


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 99', "from a later sodagen"),
        ('"format": 1,', "<<<<<<< HEAD", "line 2 is not valid JSON"),
        ('"grain": "day"', '"grain": "fortnight"', "period"),
        ('"digest"', '"digits"', "checks.amount"),
    ],
)
def test_a_damaged_lock_is_named(old, new, message):
    generate()
    LOCK.write_text(LOCK.read_text().replace(old, new))
    for command in (generate, lambda: sodagen.run(FILE, LAST)):
        with pytest.raises(sodagen.InputError, match=f"checks.lock.json.*{message}"):
            command()


@pytest.mark.parametrize(
    "setting",
    [
        {"quiet_dates": ["2025-12-25"]},
        {"language": "ru"},
        {"severities": {"status": "warn"}},
        {"exclude_dates": [str(ago(50))]},
        {"cutoffs": {"most_listed_values": 30}},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_a_setting_widens_no_limit_that_it_is_not_about(setting):
    generate(frame=DRIFTED, as_of=ago(30))
    before = limits()
    generate(frame=DRIFTED, **setting)
    for id_, now in limits().items():
        if id_ in before and not id_.startswith("status"):
            for level, band in before[id_].by_level.items():
                assert all(end is None or end in band for end in vars(getattr(now, level)).values()), id_
    assert before.keys() <= limits().keys()


@KINDS
@pytest.mark.slow
def test_quiet_dates_come_and_go_also_where_the_limits_are_a_persons(kind):
    generate(kind)
    edit_the_limit()
    before = limits()
    generate(kind, quiet_dates=[str(LAST)])
    assert limits() == before and "amount__mean" not in problems(DEARER)
    generate(kind, quiet_dates=["2025-12-25"])
    assert limits() == before and "amount__mean" in problems(DEARER)


@pytest.mark.slow
def test_a_severity_that_is_taken_back_gives_the_limits_back():
    generate()
    before = limits()
    Path("sodagen.yml").write_text("severities: {amount: fail}")
    generate()
    assert not limits()["amount__mean"].warn
    Path("sodagen.yml").unlink()
    generate()
    assert limits()["amount__mean"] == before["amount__mean"]


@KINDS
@pytest.mark.parametrize(("name", "column"), [(AVERAGE, "amount"), (LIST, "status")])
@pytest.mark.slow
def test_values_of_a_column_that_turns_personal_do_not_hide_behind_an_edit(kind, name, column):
    generate(kind)
    own = block_of(name)
    edit(own, own := re.sub(r"(between |> |equal: )[\d.]+", r"\g<1>1.5", own))
    text, line = FILE.read_text(), FILE.read_text().partition(own)[0].count("\n") + 1
    with pytest.raises(sodagen.InputError, match=f"line {line}: “{name}” has values of {column}"):
        generate(kind, personal_columns=column)
    assert FILE.read_text() == text
    edit(own, "")
    generate(kind, personal_columns=column)
    assert column == "amount" or "paid" not in FILE.read_text() + LOCK.read_text()
    (deleted,) = (one for one in json.loads(LOCK.read_text())["checks"].values() if "status" in one)
    assert deleted.keys() <= {"status", "columns", "topic", "shows"}


def test_a_value_that_a_person_takes_out_of_a_list_leaves_the_lock_too():
    generate()
    edit("'red'", "'green'")
    generate()
    assert (
        "red" not in json.dumps(json.loads(LOCK.read_text())["checks"]["team__values"])
        and "'green'" in FILE.read_text()
    )


@pytest.mark.slow
def test_a_limit_that_could_never_alarm_is_replaced():
    frame = SHOP.with_columns(quantity=1 + (pl.col("order_id").hash(1) % 5 < 2).cast(pl.Int64))
    generate(frame=frame, rule="quantity = 1")
    own = block_of("quantity = 1, with few exceptions")
    limit = re.search(r"warn: when > (\d+)", own)[1]
    edit(own, re.sub(r" +fail: .*\n", "", own).replace(f"> {limit}", "> 130"))
    line = re.search(r'"quantity__rule": .*?"evidence"', LOCK.read_text())[0]
    LOCK.write_text(
        LOCK.read_text().replace(
            line, re.sub('"warn".*, "evidence"', '"warn": {"high": 130}, "evidence"', line)
        )
    )
    assert "It could never alarm" in generate(frame=frame).changes.reasons.values()


def test_every_name_that_a_lock_may_have_is_still_known():
    """Add to the list. To rename or drop anything in it, convert the locks that have it."""
    known = {
        f"{name} {one.name}".strip() for name, kind in kinds().items() for one in fields(kind) if one.compare
    }
    known |= kinds().keys()
    assert set((Path(__file__).parent / "released" / "lock-names.txt").read_text().splitlines()) == known


def test_a_new_rule_is_written_beside_one_whose_lock_is_lost():
    generate(rule="amount > 1")
    LOCK.unlink()
    generate(rule="amount < 500")
    assert {"amount > 1", "amount < 500"} <= set(names())


@pytest.mark.slow
def test_no_two_files_share_a_lock_and_none_is_taken_for_a_table(cli):
    generate()
    with pytest.raises(sodagen.InputError, match="would share checks"):
        sodagen.contract(SHOP, no_llm=True).save("checks.yaml")
    lock = LOCK.read_text()
    sodagen.contract(SHOP, no_llm=True).save("checks.v4")
    assert (
        LOCK.read_text() == lock and "1 of 1 tables done" in cli("suite", "./*", "-o", "out/", "--no-llm")[2]
    )


def test_a_check_of_a_persons_does_not_take_the_id_of_ours_below_it():
    sodagen.suite(SHOP, no_llm=True).save(FILE)
    ours = '  - missing_count("order_id") = 0'
    FILE.write_text(FILE.read_text().replace(ours, f'  - missing_count("order_id") < 5\n{ours}'))
    assert read_file(FILE).is_untouched("order_id__filled")


@pytest.mark.slow
def test_the_example_is_short_enough_to_review():
    text = sodagen.suite(Path(__file__).parents[1] / "examples" / "orders.csv", no_llm=True).yaml
    checks = text.partition(SQL_HEADING)[0].rstrip()
    assert len(checks.splitlines()) <= 160 and len(text.splitlines()) <= 420


@KINDS
@pytest.mark.slow
def test_a_deleted_check_is_told_of_once_and_takes_its_sql_along(kind):
    generate(kind)
    before = read_file(FILE).variable_of("kept")
    edit(block_of("Earlier days still have their rows"), "")
    assert "deleted by you: kept." in " ".join(generate(kind).changes.warnings)
    assert before not in FILE.read_text() and not generate(kind).changes.warnings


def test_a_space_in_a_listed_value_is_an_edit():
    generate()
    edit("'paid'", "'paid '")
    generate(language="ru")
    assert "'paid '" in FILE.read_text()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: yaml.safe_dump(yaml.safe_load(text)), "must stand before"),
        (lambda text: text.replace("_kept: |-", "_other: |-"), "needs the variable"),
    ],
)
@pytest.mark.slow
def test_a_file_that_soda_could_not_run_is_not_up_to_date(damage, message):
    generate()
    FILE.write_text(damage(FILE.read_text()))
    assert (changes := generate().changes) and message in " ".join(changes.remarks())


def test_values_of_a_personal_column_are_pointed_out_in_sql_too():
    generate()
    mine = """  - red = 0: {name: Mine, red expression: "COUNT(CASE WHEN team = 'red' THEN 1 END)"}\n"""
    edit("  - schema:", f"{mine}  - schema:")
    assert "“Mine” has values of a personal" in " ".join(generate(personal_columns="team").changes.warnings)


def test_regenerating_does_not_loosen_the_average_of_a_hidden_column():
    generate(personal_columns="amount")
    before = read_file(FILE).entries["amount__recent_mean"].limits
    generate(frame=DRIFTED.filter(ago(1) > DAY))
    assert read_file(FILE).entries["amount__recent_mean"].limits == before


def test_a_share_of_gaps_gives_way_only_to_a_rule_that_allows_none():
    place = pl.int_range(pl.len())
    generate(frame=changed(SHOP, "amount", None, place % 50 == 0))
    assert "amount__missing_share" in read_file(FILE).entries
    generate(frame=changed(SHOP, "amount", None, (place % 600 < 2) & (ago(1) > DAY)))
    assert "amount__missing_share" in read_file(FILE).entries


@pytest.mark.slow
def test_unreadable_cells_of_a_broken_day_do_not_become_usual():
    amounts = SHOP.with_columns(pl.col("amount").cast(pl.String))
    for broken in (pl.col("order_id") % 1000 == 0, (DAY == LAST) & (pl.col("order_id") % 2 == 0)):
        amounts = changed(amounts, "amount", pl.lit("oops"), broken)
        amounts.write_csv("shop.csv")
        before = read_file(FILE).facts.unreadable if FILE.exists() else None
        sodagen.suite("shop.csv", into=FILE, no_llm=True).save()
    assert before and read_file(FILE).facts.unreadable == before


@KINDS
def test_a_key_of_two_columns_is_not_written_anew(kind):
    frame = SHOP.with_columns(order_id=pl.col("order_id") // 3, line=pl.format("L{}", pl.col("order_id") % 3))
    assert "order_id and line are unique together" in generate(kind, frame).yaml
    assert not generate(kind, frame).changes
