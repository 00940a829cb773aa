"""`accept`, and what solves an incident."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from tables import LAST, NEXT, ago, changed
from test_holding import DAY, FILE, HALF, KINDS, SHOP, alarms, checks, generate, since

import sodagen

pytestmark = pytest.mark.slow

LOCK = Path("shop.lock.json")
NO_CUSTOMERS = changed(SHOP, "customer", None, since(1) & HALF)


def load(frame):
    frame.write_parquet("shop.parquet")


def states():
    return [(one.check_id, one.solved_by) for one in sodagen.incidents(solved=True)]


@KINDS
@pytest.mark.parametrize("new", ["it's held", "a\\b ${HOME}"])
def test_a_new_value(kind, new):
    known = changed(SHOP, "status", pl.lit("x\\y"), pl.col("status") == "Sent") if "\\" in new else SHOP
    generate(kind, known)
    before = checks()
    load(changed(known, "status", pl.lit(new), pl.col("order_id") == SHOP["order_id"][-1]))
    assert sodagen.accept(FILE, LAST).changes == (
        f"status is one of the known values: {new!r} is valid.".replace("${", "$ {"),
    )
    assert alarms() == {} and [id_ for id_ in before if checks()[id_] != before[id_]] == ["status__values"]
    load(changed(known, "status", pl.lit("other"), pl.col("order_id") == SHOP["order_id"][-1]))
    assert alarms() == {(LAST, "status__values"): "warn"}


@KINDS
def test_an_incident_is_solved_as_accepted(kind, cli):
    generate(kind, SHOP)
    load(NO_CUSTOMERS)
    assert f"If this was fine: sodagen accept shop.yml --date {LAST}" in cli("run", FILE, "--date", LAST)[1]
    text = FILE.read_text()
    assert "nearly always" in cli("accept", 1, "--diff")[1] and FILE.read_text() == text
    code, diff, said = cli("accept", 1)
    assert code == 0 and f"Accepted for {LAST}: 20 is allowed." in diff and "Incident 1 is solved" in said
    assert states() == [("customer__filled", "accepted")] and alarms() == {}
    load(changed(SHOP, "customer", None, since(1) & (pl.col("order_id") % 4 > 0)))
    assert alarms()[LAST, "customer__filled"] == "fail"
    assert "no open incident 1" in cli("accept", 1)[2]


@KINDS
@pytest.mark.parametrize("sentinel", [False, True])
def test_a_wider_side_and_a_new_level(kind, sentinel):
    def dearer(days):
        frame = changed(SHOP, "amount", (pl.col("amount") * 3).round(2), since(days))
        return changed(frame, "amount", -999, (pl.col("order_id") % 10 == 0) & sentinel)

    generate(kind, dearer(0))
    text, lock, usual = FILE.read_text(), LOCK.read_text(), checks()["amount__mean"].band("warn")
    load(dearer(1))
    sodagen.accept(FILE, LAST)
    assert alarms([ago(1), LAST]) == {} and checks()["amount__mean"].band("warn").low == usual.low
    FILE.write_text(text)
    LOCK.write_text(lock)
    load(dearer(6))
    assert any("its new level is about" in line for line in sodagen.accept(FILE, LAST).changes)
    assert set(alarms([ago(6), ago(2), ago(1), LAST])) == {(ago(6), "amount__mean"), (ago(6), "amount__sum")}
    load(changed(dearer(6), "amount", 9000, pl.col("order_id") > SHOP["order_id"][-9]))
    assert (LAST, "amount__range") in alarms()


def test_a_name_that_is_reworded_keeps_the_columns_own_words():
    floor, flag = "floor 0 sales", "always known"
    table = SHOP.select(
        "day", (pl.col("amount") - pl.col("amount").min()).alias(floor), pl.col("status").alias(flag)
    )
    generate("suite", table)
    one = pl.int_range(pl.len()) == len(table) - 1
    load(changed(changed(table, floor, -5, one), flag, None, one))
    sodagen.accept(FILE, LAST)
    names = {check.name for check in checks().values()}
    (lowest,) = (check.rules["valid min"] for check in checks().values() if "valid min" in check.rules)
    assert {f"{floor} is at least {lowest}", f"{flag} is nearly always filled in"} <= names and lowest != "0"


@KINDS
def test_a_check_that_could_not_be_widened_leaves_that_period_out(kind):
    generate(kind, SHOP)
    load(changed(SHOP, "amount", None, since(1)))
    sodagen.accept(FILE, [LAST, NEXT])
    assert alarms([LAST, NEXT]) == {}
    load(changed(SHOP, "amount", None, ago(1) == DAY).filter(ago(2) != DAY))
    found = alarms([ago(2), ago(1)])
    assert found[ago(2), "loaded"] == found[ago(1), "amount__filled"] == "fail"


BY_HAND = {
    "suite": "checks for shop:\r\n- max(amount) < 60  # ours\r\n- missing_count(customer) = 0\r\n"
    "- failed rows: {fail condition: amount > 75}\r\n- row_count > 0\r\n",
    "contract": "dataset: a/main/shop\r\ncolumns:\r\n- name: customer\r\n  checks:\r\n"
    "  - missing:  # ours\r\n- name: amount\r\n  checks:\r\n"
    "  - aggregate: {function: max, threshold: {must_be_less_than: 60}}\r\n",
}


@KINDS
def test_a_file_by_hand(kind):
    load(NO_CUSTOMERS)
    FILE.write_bytes(BY_HAND[kind].encode())
    assert len(alarms(None)) >= 2
    sodagen.accept(FILE)
    text = FILE.read_bytes().decode()
    assert alarms(None) == {} and "# ours\r\n" in text and text.count("\n") == text.count("\r\n")


def test_refusals(cli):
    load(SHOP.with_columns(salary=987654))
    FILE.write_text(
        text := "checks for shop:\n  - max(salary) < 5\n  - nope > 0:\n      nope expression: SUM(x)\n"
    )
    for words, message in [
        ([FILE, "--check", "max(salary) < 5"], "would show a personal value"),
        ([FILE, "--check", "nope"], "cannot run"),
        ([FILE, "--check", "nop"], "Did you mean nope"),
        ([7], "There is no store"),
        (["nothing.yml"], "Cannot read nothing.yml"),
    ]:
        code, _, said = cli("accept", *words)
        assert code == 2 and message in said and "987654" not in said and FILE.read_text() == text


@KINDS
def test_an_incident_follows_its_check_through_a_new_name_until_that_is_removed(kind):
    generate(kind, SHOP)
    load(NO_CUSTOMERS)
    sodagen.run(FILE, LAST)
    sodagen.mute(1, "2999-01-01")
    FILE.write_text(FILE.read_text().replace("customer is always filled in", "Who bought it"))
    sodagen.run(FILE, LAST)
    assert [(one.id, one.check, one.state) for one in sodagen.incidents()] == [
        (1, "Who bought it", "muted until 2999-01-01")
    ]
    getattr(sodagen, kind)("shop.parquet", no_llm=True, exclude_columns="customer").save(FILE, force=True)
    sodagen.run(FILE, ago(1))
    assert states() == [("customer__filled", "check removed")]


def test_a_copy_solves_no_incident_of_the_real_data_and_has_its_own():
    generate("suite", SHOP)
    shutil.copy("shop.parquet", "copy.parquet")
    load(NO_CUSTOMERS)
    sodagen.run(FILE, LAST)
    for table in ("copy.parquet", SHOP):
        assert sodagen.run(FILE, LAST, table=table).outcome == "pass" and len(sodagen.incidents()) == 1
    NO_CUSTOMERS.write_parquet("copy.parquet")
    sodagen.run(FILE, LAST, table="copy.parquet")
    load(SHOP)
    sodagen.run(FILE, LAST, table="./shop.parquet")
    assert [one.data for one in sodagen.incidents()] == ["copy.parquet"]


@KINDS
def test_an_average_beyond_its_cap_can_still_alarm(kind):
    def scaled(factor, days):
        return changed(tailed, "amount", pl.col("amount") * factor, since(days))

    tailed = changed(SHOP, "amount", pl.col("amount") * 40, pl.col("order_id") % 97 == 0)
    generate(kind, tailed)
    assert "CASE" in checks()["amount__mean"].sql
    load(scaled(1000, 5))
    sodagen.accept(FILE, [ago(n) for n in range(7)], checks=["amount__mean"])
    assert (LAST, "amount__mean") not in alarms()
    for factor in (1, 100, 10_000):
        load(scaled(factor, 5))
        assert (LAST, "amount__mean") in alarms()


@KINDS
def test_a_double_load_is_accepted_once(kind):
    def doubled(day):
        return pl.concat([SHOP, SHOP.filter(day == DAY)])

    generate(kind, SHOP)
    load(doubled(LAST))
    sodagen.accept(FILE, LAST)
    load(doubled(ago(1)))
    assert alarms([ago(1)])[ago(1), "order_id__unique"] == "fail"


@KINDS
def test_whole_rows_stay_checked_when_a_column_goes(kind):
    keyless = SHOP.drop("order_id")
    generate(kind, keyless)
    load(keyless.drop("status"))
    sodagen.accept(FILE, LAST)
    load(pl.concat([keyless, keyless.filter(DAY == LAST)]).drop("status"))
    assert (LAST, "unique_rows") in alarms()


def test_a_persons_count_can_still_alarm_after_all_rows_were_accepted():
    generate("suite", SHOP)
    own = "  - mine = 0:\n      mine expression: COUNT(CASE WHEN amount < 0 THEN 1 END)\n  - schema:"
    FILE.write_text(FILE.read_text().replace("  - schema:", own))
    load(changed(SHOP, "amount", -1, since(2)))
    sodagen.accept(FILE, LAST, checks="mine")
    assert [day for day, id_ in alarms([ago(1), LAST]) if id_ == "mine"] == [ago(1)]


def test_a_persons_filtered_check_keeps_its_period():
    generate("suite", SHOP)
    own = "  - row_count > 0:\n      identity: mine\n      filter: status = 'New'\n  - schema:"
    FILE.write_text(FILE.read_text().replace("  - schema:", own))
    load(changed(SHOP, "status", pl.lit("Paid"), since(2) & (pl.col("status") == "New")))
    sodagen.accept(FILE, LAST, checks="mine")
    assert [day for day, id_ in alarms([ago(2), ago(1), LAST]) if id_ == "mine"] == [ago(1)]


def test_no_limit_moves_past_the_cap_of_an_average_that_a_person_has_rewritten():
    generate("suite", SHOP)
    FILE.write_text(FILE.read_text().replace("AVG(CASE", "0 + AVG(CASE"))
    limits = checks()["amount__mean"].limits
    load(changed(SHOP, "amount", pl.col("amount") * 100, since(5)))
    sodagen.accept(FILE, LAST, checks="amount__mean")
    assert checks()["amount__mean"].limits == limits and (ago(1), "amount__mean") in alarms(ago(1))


def test_comments_inside_a_list_stay():
    load(SHOP)
    listed = "\n        - New  # asked for by finance\n        # - Lost\n        - Paid\n        - Sent\n"
    FILE.write_text(f"checks for shop:\n  - invalid_count(status) = 0:\n      valid values:{listed}")
    load(changed(SHOP, "status", pl.lit("Held"), pl.col("order_id") == SHOP["order_id"][-1]))
    sodagen.accept(FILE, LAST)
    assert (
        "# asked for by finance\n      # - Lost\n      valid values: [New, Paid, Sent, 'Held']"
        in FILE.read_text()
    )


def test_a_persons_row_count_in_sql_judges_an_empty_period():
    generate("suite", SHOP)
    own = "  - row_count_today > 0:\n      row_count_today expression: COUNT(*)\n  - schema:"
    FILE.write_text(FILE.read_text().replace("  - schema:", own))
    assert alarms(NEXT)[NEXT, "row_count_today"] == "fail"
