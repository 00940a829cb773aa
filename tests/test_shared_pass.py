"""`run` reads earlier periods once for all checks, and must find what plain Soda finds."""

import json
import logging
import re
import time
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import polars as pl
import pytest
from tables import LAST, ago, around, changed, counter, daily, one_of

import sodagen
from sodagen import pipeline
from sodagen.checks.anchors import Anchor
from sodagen.checks.comparisons import Lagged
from sodagen.checks.grains import Day
from sodagen.checks.measures import Orphaned
from sodagen.checks.member_shifts import MemberLevel, MemberRows
from sodagen.checks.members import LostMembers
from sodagen.checks.other_tables import Orphans
from sodagen.checks.past_rows import LostPeriods
from sodagen.checks.periods import BusinessDate, Calendar, Scope
from sodagen.formats.loading import read_file
from sodagen.profiling.segments import with_breakdown
from sodagen.rules import propose
from sodagen.running.shared_pass import values_of
from sodagen.running.tally import Tally

DAY, STORE = pl.col("day"), pl.col("store")
FITTED = 12  # days ago


@pytest.fixture(scope="module")
def sales():
    return daily(
        130,
        150,
        sale_id=counter(),
        store=one_of(*(f"S{n}" for n in range(8))),
        customer_id=lambda rng, day: rng.randrange(1000, 3000),
        amount=around(50, 12),
    )


def written(engine, frame, make=sodagen.suite, **options):
    engine.load(frame, "sales")
    make(engine.table, no_llm=True, as_of=ago(FITTED), **engine.options, **options).save("sales.yml")


def assert_as_in_plain_soda(engine, days, version=3):
    options = {key: value for key, value in engine.options.items() if key != "dataset"}
    together = sodagen.run("sales.yml", start=days[0], end=days[-1], no_store=True, **options).reports
    alone = sodagen.run("sales.yml", days[-1], **options).reports
    alarms = set()
    for report in (*(one for one in together if one.period in days), *alone):
        scan = engine.sodas[version].scan(read_file(Path("sales.yml")), engine.data(version), report.period)
        plain = {one.name: one for one in scan.results}
        for result in (one for one in report.results if one.outcome in ("pass", "warn", "fail")):
            assert result.outcome == plain[result.name].outcome, (result.name, report.period)
            assert result.value is None or result.value == pytest.approx(plain[result.name].value)
            alarms |= {result.id} if result.outcome != "pass" else set()
    return alarms


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.slow
def test_faults_get_the_values_and_outcomes_of_plain_soda(engine, sales, version):
    written(engine, sales, sodagen.suite if version == 3 else sodagen.contract)
    frame = sales.filter(
        ~((STORE == "S1") & (ago(9) < DAY)), ~DAY.is_between(ago(80), ago(72)), ago(4) != DAY
    )
    frame = changed(frame, "amount", pl.col("amount") * 9, (STORE == "S2") & (ago(2) < DAY))
    frame = changed(frame, "store", None, (STORE == "S3") & (ago(1) == DAY))
    engine.load(pl.concat([frame, frame.filter(ago(1) == DAY).with_columns(day=LAST)]), "sales")
    alarms = assert_as_in_plain_soda(engine, [ago(10), ago(4), ago(3), ago(1), LAST], version)
    assert {"kept", "rows", "store__segments", "amount__by_store", "sale_id__new_keys"} <= alarms


@pytest.mark.parametrize("seed", range(4))
def test_stores_and_days_that_come_and_go_give_each_metric_the_value_of_its_sql(duck, sales, seed):
    rng, frame = Random(seed), sales.filter(ago(70) < DAY)
    for store in (*(f"S{n}" for n in range(6)), None, None):
        first = rng.randrange(30)
        gone = DAY.is_between(ago(first), ago(first - rng.choice((3, 6, 40) if store else (1, 6))))
        frame = frame.filter(~(gone & (store == STORE if store else True)))
    duck.load(frame)
    with duck.open() as (source, table):
        store, amount = table.column("store"), table.column("amount")
        calendar = Calendar(Day(), BusinessDate((table.column("day"),)))
        scope, weekly = Scope(table, calendar), (7, 14, 21, 28)
        own = (
            LostMembers(store, 28),
            MemberRows(store, 28, (1, 2, 3), together=True),
            MemberLevel(store, 28, weekly, value=amount, pad=1),
        )
        anchors = [Anchor(Day(), ago(rng.randrange(45)), accepted=(ago(9),) * (n % 2)) for n in range(5)]
        metrics = [one.with_anchor(anchor) for one in own for anchor in anchors]
        metrics += [LostPeriods(calendar, 95, 40, ago(69), fewest) for fewest in (1, 120)]
        days = sorted(map(ago, rng.sample(range(20), 4)))
        found = values_of(dict(enumerate(metrics)), Tally(source, scope, calendar), days, {})[1]
        for day in days:
            wanted = [source.number(one.query(replace(scope, start=day))) for one in metrics]
            assert found[day] == pytest.approx(dict(enumerate(wanted)), abs=1e-6), day


def test_any_metric_that_is_judged_late_gets_the_value_of_its_sql_or_none(duck, sales):
    duck.load(sales := sales.filter(ago(60) < DAY))
    with duck.open() as (source, table):
        profile = pipeline.profile_table(source, table)
        own = [check.metric for check in propose(with_breakdown(profile, source.settings))]
        keys = replace(table, columns=(table.column("sale_id"),))
        own.append(Orphans(Orphaned((table.column("customer_id"),), keys)))
    broken = changed(sales, "amount", None, (STORE == "S1") & (ago(2) == DAY))
    duck.load(pl.concat([broken, broken.filter(ago(2) == DAY)]))
    with duck.open() as (source, table):
        scope, metrics = replace(profile.plan.scope, start=LAST), [Lagged(one, 2, 0) for one in own]
        tally = Tally(source, scope, scope.calendar)
        found = values_of(dict(enumerate(metrics)), tally, [LAST], {})[1][LAST]
        assert len(found) > 30
        assert found == pytest.approx({n: source.number(metrics[n].query(scope)) for n in found})


def test_a_store_that_is_lost_after_a_pause_at_the_fit_goes_on_alarming(duck, sales):
    written(duck, sales)
    duck.load(sales.filter(~DAY.is_between(ago(15), ago(11)), (STORE != "S1") | (ago(5) > DAY)), "sales")
    assert "store__segments" in assert_as_in_plain_soda(duck, [LAST])


@pytest.mark.slow
def test_nan_in_an_earlier_period_is_left_to_the_engine(duck, sales):
    written(duck, sales)
    duck.load(changed(sales, "amount", float("nan"), DAY.is_in([ago(7), ago(14), LAST])), "sales")
    assert assert_as_in_plain_soda(duck, [ago(1), LAST])


@pytest.mark.slow
def test_a_segment_with_too_many_values_is_left_to_its_own_sql(duck, sales):
    written(duck, sales)
    duck.load(pl.concat([sales] * 3).with_columns(store=pl.format("S{}", pl.int_range(pl.len()))), "sales")
    assert "rows" in assert_as_in_plain_soda(duck, [LAST])


@pytest.mark.slow
def test_sql_that_a_person_has_edited_is_run(duck, sales):
    written(duck, sales)
    text = Path("sales.yml").read_text()
    Path("sales.yml").write_text(
        text.replace("SELECT GREATEST(MAX(lost), 0) FROM", "SELECT 9 + MAX(lost) FROM")
    )
    assert "kept" in assert_as_in_plain_soda(duck, [LAST])


@pytest.mark.slow
def test_hours_too(duck):
    hours = daily(30, 24 * 30, hour=lambda rng, day: rng.randrange(24), amount=around(50, 12))
    frame = hours.select("amount", at=DAY.cast(pl.Datetime) + pl.duration(hours="hour"))
    written(duck, frame, grain="hour")
    start = datetime(LAST.year, LAST.month, LAST.day, 5)
    duck.load(frame.filter((pl.col("at") != start) | (pl.col("amount") > 70)), "sales")
    assert "rows" in assert_as_in_plain_soda(duck, [start - timedelta(hours=1), start])


def test_a_daily_run_sends_few_queries_and_a_backfill_reads_earlier_days_once(
    duck, sales, caplog, monkeypatch
):
    written(duck, sales)
    texts, scan = [], duck.sodas[3].scan
    monkeypatch.setattr(
        duck.sodas[3], "scan", lambda file, *rest: texts.append(file.text) or scan(file, *rest)
    )

    def queries(**days):
        texts.clear()
        caplog.clear()
        with caplog.at_level(logging.INFO, "sodagen.sql"):
            assert sodagen.run("sales.yml", **days).exit_code == 0
        own = sum('FROM "sales"' in record.getMessage() for record in caplog.records)
        return own, [len(re.findall(r'FROM "sales"', text)) for text in texts]

    own, (sodas,) = queries(date=LAST)
    assert own <= 3 and sodas <= 4
    own, sodas = queries(start=ago(9), end=LAST)
    assert own <= 7 and sodas == [1] * 10  # the one that looks for rows without a date


def test_postgres_reads_a_hundred_days_with_an_index_and_five_times_the_table_without(postgres, capsys):
    postgres.table, ((started,),) = f"{postgres.schema}.sales", postgres.execute("SELECT NOW()")
    postgres.execute(
        "CREATE TABLE sales AS SELECT n AS sale_id, "
        f"TIMESTAMP '{ago(399)}' + n * INTERVAL '90 s' AS sold_at, "
        "'S' || ABS(HASHINT4(n)) % 9 AS store, 10 + ABS(HASHINT4(-n)) % 9000 / 100.0 AS amount "
        "FROM generate_series(0, 400 * 960 - 1) AS n; ANALYZE sales"
    )
    sodagen.suite(postgres.table, no_llm=True, as_of=ago(FITTED), **postgres.options).save("sales.yml")

    def so_far():
        others = f"SELECT COUNT(*) FROM pg_stat_activity WHERE backend_start > '{started}'"
        while postgres.execute(f"{others} AND pid <> pg_backend_pid()")[0][0]:
            time.sleep(0.05)  # a connection's statistics come in as it ends
        indexes = "SELECT COALESCE(SUM(idx_tup_read), 0) FROM pg_stat_user_indexes WHERE relid = t.relid"
        read = f"SELECT seq_tup_read + ({indexes}) FROM pg_stat_user_tables t"
        return int(postgres.execute(f"{read} WHERE relid = CAST('sales' AS regclass)")[0][0])

    def days_read():
        before, _ = so_far(), capsys.readouterr()
        (report,) = sodagen.run("sales.yml", LAST, **postgres.options).reports
        return (so_far() - before) / 960, report.outcome, "An index on sold_at" in capsys.readouterr().err

    days, *found = days_read()
    assert days <= 5 * 400 and found == ["pass", True]
    postgres.execute("CREATE INDEX ON sales (sold_at)")
    days, *found = days_read()
    assert days <= 110 and found == ["pass", False]
    postgres.execute(f"DELETE FROM sales WHERE sold_at BETWEEN '{ago(90)}' AND '{ago(80)}'")
    assert days_read()[1] == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("tables", [1, 3])
def test_several_processes_give_the_results_and_incidents_of_one(cli, sales, tables):
    for name in "abc"[:tables]:
        sales.write_parquet(f"{name}.parquet")
        sodagen.suite(f"{name}.parquet", no_llm=True, as_of=ago(FITTED)).save(f"checks/{name}.yml")
    changed(sales, "store", None, DAY.is_in([ago(3), LAST])).write_parquet("a.parquet")
    Path("checks/damaged.yml").write_text("checks for: [")

    def run(jobs):
        store = ("--store", f"{jobs}.db")
        code, out, _ = cli("run", "checks", "--from", ago(4), "--to", LAST, "--json", "--jobs", jobs, *store)
        outcomes = [
            (one["file"], one["period"], [result["outcome"] for result in one["results"]])
            for one in json.loads(out)["reports"]
        ]
        return code, outcomes, cli("incidents", *store)[1]

    alone = run(1)
    assert alone[0] == 3 and "store is always filled in" in alone[2] and run(3) == alone
