"""Only a person loosens a check that is alarming."""

import shlex
from datetime import timedelta
from pathlib import Path
from random import Random

import polars as pl
import pytest
from hypothesis import HealthCheck, assume, given, seed, settings
from hypothesis import strategies as st
from tables import LAST, ago, around, build, changed, counter, daily, find, one_of

import sodagen
from sodagen.backtesting.faults import LOAD_FAULTS, VALUE_FAULTS, Load
from sodagen.checks.check import Band
from sodagen.formats.loading import read_file

pytestmark = pytest.mark.slow

KINDS = pytest.mark.parametrize("kind", ["suite", "contract"])
FILE, DAY, HALF = Path("shop.yml"), pl.col("day"), pl.col("order_id") % 2 == 0
SHOP = daily(
    90,
    40,
    order_id=counter(),
    customer=lambda rng, day: f"C-{rng.randrange(100, 400)}",
    status=one_of("New", "Paid", "Sent", weights=[2, 5, 3]),
    amount=around(50, 8),
    delay=lambda rng, day: rng.randrange(300),
)
SHOP = SHOP.with_columns(sent_at=DAY.cast(pl.Datetime) + pl.duration(minutes="delay")).drop("delay")


def since(days):
    return ago(days) < DAY


def wrecked(when):
    frame = changed(SHOP, "customer", None, when & HALF)
    frame = changed(frame, "status", pl.lit("ERR"), when & ~HALF)
    return changed(frame, "amount", pl.col("amount") * 100, when)


def generate(kind, frame, **options):
    frame.write_parquet("shop.parquet")
    found = getattr(sodagen, kind)("shop.parquet", into=FILE, no_llm=True, **options)
    found.save()
    return found.changes


def alarms(days=LAST):
    reports = sodagen.run(FILE, days, no_store=True).reports
    return {(r.period, result.id): result.outcome for r in reports for result in r.problems}


def checks():
    return {check.id: check for check in read_file(FILE).checks()}


@KINDS
def test_alarming_checks_are_held_and_the_rest_is_merged(kind, cli):
    generate(kind, SHOP, as_of=ago(20))
    before = checks()
    wrecked(since(8)).with_columns(tax=pl.col("order_id") % 7 + 0.5).write_parquet("shop.parquet")
    alarming = alarms()
    assert alarming.pop((LAST, "schema")) == "warn"  # of the new column, which gets its checks
    command = (kind, "shop.parquet", "--no-llm", "-o", FILE, "--sensitivity", "low")
    code, _, said = cli(*command)
    assert code == 0 and "tax__filled" in checks() and alarms() == alarming and len(alarming) >= 4
    for _, id_ in alarming:
        assert checks()[id_] == before[id_] and f"Held: {before[id_].name}. It alarms on {LAST}" in said
    assert cli(*command, "--check")[0] == 1
    for line in said.splitlines():
        if "If that was fine: sodagen" in line:
            assert cli(*shlex.split(line.partition("sodagen")[2]))[0] == 0
    assert alarms() == {}
    accepted = checks()
    assert "Held" not in cli(*command)[2] and alarms() == {} and cli(*command, "--check")[0] == 0
    assert [id_ for _, id_ in alarming if checks()[id_] != accepted[id_]] == []


def test_an_alarm_of_weeks_ago_is_not_silenced_either():
    generate("suite", SHOP, as_of=ago(60))
    twice = SHOP.filter(DAY.is_between(ago(50), ago(15)), pl.col("order_id") % 40 == 0)
    changes = generate("suite", pl.concat([SHOP, twice]), language="ru")
    assert not changes.held and alarms(ago(30))[ago(30), "order_id__unique"] == "fail"


@KINDS
def test_a_changed_schema_is_held_until_it_is_accepted(kind):
    generate(kind, SHOP)
    later = SHOP.rename({"status": "state"}).with_columns(pl.col("amount").cast(pl.String) + " EUR")
    changes = generate(kind, later)
    assert {"schema", "status__values", "amount__mean"} <= {held.id for held in changes.held}
    assert not changes.removed and alarms()[LAST, "schema"] == "fail"
    sodagen.accept(FILE, LAST, checks="schema")
    assert alarms() == {} and not [id_ for id_ in checks() if id_.startswith("status")]
    assert not generate(kind, later).held and alarms() == {}


def test_every_check_is_held_when_the_date_column_is_gone():
    generate("suite", SHOP)
    text = FILE.read_text()
    (held,) = generate("suite", SHOP.drop("day")).held
    assert FILE.read_text() == text and "--date-column" in held.command
    generate("suite", SHOP.drop("day"), date_column="sent_at")
    assert alarms() == {(LAST, "schema"): "fail"}


def test_what_a_person_sets_is_applied_to_a_held_check():
    generate("suite", SHOP, as_of=ago(20))
    changes = generate("suite", wrecked(since(8)), severities={"customer": "warn"}, exclude_columns="amount")
    assert alarms()[LAST, "customer__filled"] == "warn" and "amount__mean" not in checks()
    assert changes.reasons["Average amount is as usual"] == "amount gets no checks now"


def test_a_fault_that_looks_personal_silences_no_list_and_stays_out_of_the_file():
    generate("suite", SHOP, as_of=ago(20))
    generate("suite", changed(SHOP, "status", pl.lit("kim@corp.example"), since(3) & HALF))
    assert alarms()[LAST, "status__values"] == "fail"
    sodagen.accept(FILE, LAST)
    assert "kim@" not in FILE.read_text()


@pytest.mark.parametrize("days", [1, 3, 8, 25])
def test_a_first_fit_on_a_broken_table_says_so_and_does_not_learn_the_fault(days, capfd):
    generate("suite", wrecked(since(days)))
    warning = f"WARNING: the table looks broken since {ago(days - 1)}"
    assert warning in capfd.readouterr().err and warning in FILE.read_text() and "ERR" not in FILE.read_text()
    found = alarms([ago(days), LAST])
    assert {found[LAST, id_] for id_ in ("customer__filled", "status__values", "amount__mean")} == {"fail"}
    assert {period for period, _ in found} == {LAST}
    generate("suite", SHOP)
    assert "WARNING" not in FILE.read_text() and alarms() == {}


def test_one_day_of_missing_dates_is_no_late_data():
    suite = build(changed(SHOP, "sent_at", None, since(1) & HALF))
    assert find(suite, "filled", "sent_at").fail == Band(high=0) and suite.calibration.live


def test_values_of_excluded_periods_are_not_listed():
    month = DAY.is_between(ago(45), ago(20))
    assert "ERR" not in find(build(wrecked(month)), "values").metric.allowed
    rare = changed(
        wrecked(DAY.is_in([ago(10), ago(50)])), "status", pl.lit("New"), pl.col("order_id") % 16 > 1
    )
    assert "ERR" not in find(build(rare), "values").metric.allowed


def test_a_weakened_check_gets_its_strength_back():
    often = DAY.dt.ordinal_day() % 3 > 0
    dirty = changed(SHOP, "customer", None, often & HALF)
    dirty = changed(dirty, "status", pl.lit("ERR"), often & HALF)
    generate("suite", changed(dirty, "amount", None, pl.col("order_id") % 400 == 0))
    assert "customer__filled" not in checks() and checks()["amount__filled"].limits != {"fail": "= 0"}
    changes = generate("suite", SHOP)
    assert checks()["customer__filled"].limits == checks()["amount__filled"].limits == {"fail": "= 0"}
    assert "ERR" not in checks()["status__values"].rules["valid values"]
    assert "takes its place" in changes.reasons["Share of rows without customer is as usual"]


@pytest.mark.parametrize("days", [2, 20, 70])
def test_a_new_column_is_no_incident_and_is_guarded(days):
    frame = SHOP.with_columns(tax=pl.when(since(days)).then((pl.col("amount") * 0.2).round(2)))
    suite = build(frame)
    assert (
        not suite.calibration.excluded_periods and find(suite, "filled", "tax") and not find(suite, "equal")
    )


def test_blank_text_is_missing_in_a_relation(engine):
    codes = {"New": "N", "Paid": "P", "Sent": "S"}
    frame = SHOP.with_columns(code=pl.col("status").replace_strict(codes))
    suite = engine.generate(changed(frame, "code", pl.lit(""), pl.col("order_id") % 9 == 0))
    assert find(suite, "one_to_one").warn == Band(high=0) and engine.alarms(suite, LAST) == {}


@pytest.mark.parametrize("lost", [None, "1970-01-01", "9999-12-31"])
def test_rows_that_lose_their_date_alarm(engine, lost):
    suite = engine.generate(SHOP)
    engine.load(changed(SHOP, "day", pl.lit(lost, pl.String).str.to_date(), pl.col("order_id") == 10_005))
    assert engine.alarms(suite, LAST) == {"Every row has a date": "fail"}


def test_rows_that_never_had_a_date_alarm_only_when_they_grow(duck):
    suite = duck.generate(changed(SHOP, "day", None, pl.col("order_id") % 50 == 0), date_column="day")
    assert duck.alarms(suite, LAST) == {}
    duck.load(changed(SHOP, "day", None, pl.col("order_id") % 25 == 0))
    assert duck.alarms(suite, LAST) == {"No more rows than usual lack a date": "warn"}


def with_fault(name, periods, rng):
    """The same fault in each of the newest periods; None if it does not suit the table."""
    fault, rows = VALUE_FAULTS.get(name), [SHOP.filter(~since(periods))]
    suited = [c.name for c in SHOP.drop("day") if fault and fault.suits(c)]
    column = rng.choice(suited or [None])
    for day in map(ago, reversed(range(periods))):
        today, before = SHOP.filter(day == DAY), rows[-1].filter(day - timedelta(1) == DAY)
        load = Load(today, before.with_columns(day=day), today["order_id"], rng)
        rows.append(fault.applied(load, column) if fault else LOAD_FAULTS[name](load))
    return None if any(part is None for part in rows) else pl.concat(rows)


@KINDS
@seed(3)
@settings(max_examples=6, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    name=st.sampled_from([*LOAD_FAULTS, *VALUE_FAULTS]), periods=st.integers(1, 30), draw=st.integers(0, 99)
)
def test_a_period_that_alarmed_still_does_until_it_is_accepted(kind, name, periods, draw):
    assume((broken := with_fault(name, periods, Random(draw))) is not None)
    holds_until_accepted(kind, broken, periods)


def holds_until_accepted(kind, broken, periods):
    FILE.unlink(missing_ok=True)
    generate(kind, SHOP, as_of=ago(30))
    broken.write_parquet("shop.parquet")
    days = sorted({ago(periods - 1), ago(periods // 2), LAST})
    before = alarms(days)
    generate(kind, broken)
    after = alarms(days)
    assert [key for key, outcome in before.items() if after.get(key) not in (outcome, "fail")] == []
    if after:
        day, regenerated = max(after)[0], checks()
        sodagen.accept(FILE, day)
        changed_ids = {id_ for id_, check in regenerated.items() if checks().get(id_) != check}
        skipped = {id_ for id_ in changed_ids if (day, id_) not in after}
        assert not skipped or any(outcome == "fail" for outcome in after.values())
        assert {id_.partition("__")[0] for id_ in skipped} <= {id_.partition("__")[0] for _, id_ in after}
        generate(kind, broken)
        assert alarms(day) == {}
