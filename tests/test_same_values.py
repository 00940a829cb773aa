"""One metric, one definition: what was calibrated is what both Sodas compute."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import product
from pathlib import Path
from random import Random

import polars as pl
import pytest
from tables import LAST, ago, around, build, changed, counter, daily, one_of

import sodagen
from sodagen.calibration.history import read_history
from sodagen.checks.anchors import Anchor, Leeway
from sodagen.checks.check import Band, Family
from sodagen.checks.comparisons import Falls, Lagged, Pooled, Repeated, RepeatedKeys, SameCount
from sodagen.checks.day_kinds import DayKind
from sodagen.checks.exemptions import Exemption, SkipWhen
from sodagen.checks.grains import Day
from sodagen.checks.measures import Recurring
from sodagen.checks.member_shifts import MemberShift
from sodagen.checks.members import ByMember
from sodagen.checks.metrics import Duplicates, Missing, Percent
from sodagen.checks.relative import Relative
from sodagen.checks.summaries import Emptied, Mean, Stuck
from sodagen.formats.soda_text import metric_sql
from sodagen.rules import propose
from sodagen.running.shared_pass import values_of
from sodagen.running.tally import Tally
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import open_table
from sodagen.sql.substitutes import Unsupported
from sodagen.sql.terms import sql

DAY = pl.col("day")
IN_TEST_COVERAGE = (
    "constant",
    "differs",
    "emptied",
    "letters",
    "pooled_gaps",
    "rises",
    "unique_where",
    "varies",
)


def varied_table():
    """A table for which every rule proposes all that it can."""
    frame = daily(
        60,
        110,
        id=counter(),
        at=lambda rng, day: datetime.combine(day, time()) + timedelta(minutes=rng.randrange(1440)),
        shop=one_of(*"PQRS"),
        bonus_code=one_of("x1", "x2", None, weights=[10, 9, 1]),
        drift=lambda rng, day: round(rng.gauss(day.toordinal() % 1000 / 3, 2), 1),
        kind=one_of("a", "b", "c", weights=[5, 3, 2]),
        paid=one_of(True, False),
        email=lambda rng, day: f"u{rng.randrange(10**6)}@example.com",
        code=lambda rng, day: f"AB-{rng.randrange(100, 170)}",
        note=lambda rng, day: " ".join(rng.choices(["Red", "green", "blue", "wide", "tall"], k=4)),
        net_amount=around(100, 20),
        tax=around(20, 2),
        items=lambda rng, day: int(rng.paretovariate(1.2)),
        extras=one_of(0, 1, 2, 5, weights=[6, 2, 1, 1]),
        refund=lambda rng, day: round(rng.gauss(10, 8), 2),
        share_pct=around(50, 9),
        price_text=lambda rng, day: f"{rng.uniform(1, 200):.2f}",
        week=lambda rng, day: day.isocalendar().week,
        due=lambda rng, day: day + timedelta(rng.randint(1, 9)),
    )
    return frame.filter(ago(40) != DAY).with_columns(
        gross=(pl.col("net_amount") + pl.col("tax")).round(2),
        total=pl.col("net_amount"),
        part=(pl.col("net_amount") * (1 - pl.col("extras") / 10)).round(2),
        group=pl.when(pl.col("id") % 9 > 0).then(pl.col("code").str.head(5)),
        label=pl.col("kind").str.to_uppercase(),
        done_at=pl.when(pl.col("paid")).then(pl.col("at") + pl.duration(minutes=pl.col("id") % 90)),
    )


def stores_table():
    """A row for each store and day, for the rules about entities.

    One store opens late, and one skips days.
    """
    rng, rows = Random(3), []
    for age, store in product(range(60), range(14)):
        if (store, age > 20) != (0, True) and (store != 1 or age % 5 != 3):
            level = round(rng.gauss(100, 4) * (1 + store) ** 2, 2)
            rows.append(
                (ago(age), f"S{store:02}", f"R{store % 3}", level, (100 - age) * (50 + store), age % 7)
            )
    return pl.DataFrame(rows, ["day", "store", "region", "revenue", "visitors", "rank"], orient="row")


def broken_stores(frame):
    today, store = DAY == LAST, pl.col("store")
    frame = frame.filter(~(today & store.is_in(["S05", "S06"])))
    frame = changed(frame, "region", pl.lit("R9"), today & (store == "S02"))
    frame = changed(frame, "visitors", 7, today & (store == "S03"))
    frame = changed(frame, "revenue", float("nan"), (ago(4) == DAY) & (store == "S07"))
    stale = frame.filter((ago(1) == DAY) & (store == "S04")).with_columns(day=LAST)
    return pl.concat([frame.filter(~(today & (store == "S04"))), stale])


def broken(frame):
    """The last day with violations of every kind, so that no two values agree merely by being zero."""
    last = frame.filter(DAY == LAST)
    again = frame.filter(ago(1) == DAY).head(9).with_columns(day=LAST, at=pl.col("at") + timedelta(1))
    frame = pl.concat([frame, last.head(1), again])
    nth = pl.int_range(pl.len()) % 25
    for index, (name, dtype) in enumerate(list(frame.schema.items())[2:]):
        old = pl.col(name)
        odd = (
            " é" + old
            if dtype == pl.String
            else ~old
            if dtype == pl.Boolean
            else old - timedelta(400)
            if dtype.is_temporal()
            else (old * -7.001 - 500).cast(dtype)
        )
        frame = changed(
            changed(frame, name, odd, (DAY == LAST) & (nth == index)),
            name,
            None,
            (DAY == LAST) & (nth == (index + 5) % 25),
        )
    return frame


def anchored(weekday, mean, share):
    """With recent periods within the leeway, beyond it, before the anchor, and after an accepted change."""
    tight, wide = Leeway(0.01, 0.001, 0.0001), Leeway(1, 1, 0.1)
    for start, leeway, accepted in ((20, tight, ()), (20, wide, ()), (-3, tight, ()), (3, wide, (ago(2),))):
        anchor = Anchor(Day(), ago(start), (60,), leeway, leeway, accepted=accepted)
        yield weekday.with_anchor(replace(anchor, levels=(10, 20, 30, 40, 50, 60, 70)))
        yield Relative(mean, (1, 2, 3), 100, 0, anchor)
        yield Relative(share, (1, 2, 3), 1, None, replace(anchor, above=None))


def in_every_form(checks, scope):
    yield from checks
    mean, rows = next(c for c in checks if c.topic == "mean"), next(c for c in checks if c.topic == "rows")
    missing, seen = (
        Missing(scope.table.column("kind")),
        next(c for c in checks if c.topic == "new_values").metric,
    )
    weekday = Relative(rows.metric, (7, 14, 21, 28), 70, pad=10)
    exemptions = [
        Exemption(fewest=1000),
        Exemption(weekdays=(7,)),
        Exemption(kinds=(DayKind(-2), DayKind(30, moves=-1))),
        Exemption(unless=(DayKind(29, (6,), 1), DayKind(name="feasts", dates=(ago(3),))), dates=(ago(1),)),
    ]
    metrics = [
        *(
            weekday,
            Relative(mean.metric, (1, 2, 3, 4, 5, 6, 7), 100, pad=0),
            Relative(Percent(missing), (1, 2, 3), 1),
        ),
        *(Lagged(weekday, 2, 100), Lagged(mean.metric, 3, 100), Lagged(seen, 1, 0), Percent(missing)),
        *(SkipWhen(metric, exemption, 42) for metric in (weekday, seen) for exemption in exemptions),
        Mean(scope.table.column("extras")),
        Pooled(missing, 7),
        SameCount(1),
        SameCount(3),
        *anchored(weekday, mean.metric, Percent(missing)),
        Falls(sql("-{0}", scope.table.column("id"))),
        Stuck((scope.table.column("week"), scope.table.column("shop")), (3, 0)),
        Emptied((sql("NULLIF({0}, {0})", scope.table.column("tax")),), (3,)),
    ]
    yield from (
        replace(rows, id=f"form{n}", columns=("kind" if n == 6 else "extras",), metric=metric)
        for n, metric in enumerate(metrics)
    )


def candidates_for(engine, frame):
    suite = engine.generate(frame, date_column="day")
    return suite, propose(suite.sample)


def in_every_member_form(checks):
    for check in checks:
        if isinstance(check.metric, MemberShift):
            for n, form in enumerate(
                ({"together": False, "fewest": 1}, {"lags": (7, 14, 21, 28), "fewest": 1})
            ):
                yield replace(check, id=f"{check.id}_{n}", metric=replace(check.metric, **form))


def has_sql(check, plan):
    with suppress(Unsupported):
        return plan.dialect.print(metric_sql(check.metric, replace(plan.scope, start=LAST))[1])
    return False


def assert_same_values(engine, suite, candidates, frame, also_shared=True):
    checks = [
        replace(
            check, name=check.id, **{"fail" if isinstance(check.metric, Duplicates) else "warn": Band(high=0)}
        )
        for check in candidates
        if check.metric.base.has_history and has_sql(check, suite.plan)
    ]
    engine.load(frame)
    with open_table(engine.table, load_settings(date_column="day", **engine.options)) as (source, _):
        history = read_history(
            source, suite.plan, [one for check in checks for one in check.metric.measures()]
        )
        looking_back = {c.name: c.metric for c in checks if also_shared and max(c.metric.lags_read)}
        tally = Tally(source, suite.plan.scope, suite.plan.calendar)
        shared = values_of(looking_back, tally, [LAST], {})[1][LAST]
    calibrated = {check.name: check.metric.series(history)[-1] for check in checks}
    assert shared == pytest.approx({name: calibrated[name] for name in looking_back})
    assert sum(map(bool, calibrated.values())) > 0.8 * len(checks)
    for scan in engine.scans(replace(suite, checks=checks), LAST):
        # Soda 3 rounds its own percentages to two places.
        assert {name: scan[name].value for name in calibrated} == pytest.approx(calibrated, abs=0.005)


def test_calibration_and_each_soda_compute_the_same_values(any_engine):
    suite, candidates = candidates_for(any_engine, frame := varied_table())
    forms = [*in_every_form(candidates, suite.plan.scope), *in_every_member_form(candidates)]
    is_slow = suite.plan.dialect.name in ("spark", "hive", "trino")  # the tests below have it for these
    assert_same_values(any_engine, suite, forms, broken(frame), also_shared=not is_slow)


@pytest.mark.slow
def test_and_the_same_for_entities(any_engine):
    suite, candidates = candidates_for(any_engine, frame := stores_table())
    own = [check for check in candidates if isinstance(check.metric, ByMember)]
    assert_same_values(any_engine, suite, [*own, *in_every_member_form(own)], broken_stores(frame))


@pytest.mark.slow
def test_and_the_same_for_faults_that_have_lasted_since_the_anchor(any_engine):
    suite, candidates = candidates_for(any_engine, frame := stores_table())
    store = pl.col("store")
    frame = frame.filter(~((store == "S05") & (ago(16) < DAY)), ~((store == "S06") & (ago(9) < DAY)))
    frame = changed(frame, "revenue", pl.col("revenue") / 9, (store == "S08") & (ago(12) < DAY))
    frame = changed(frame, "revenue", pl.col("revenue") * 4, (store == "S09") & (ago(3) < DAY))
    own = [c for c in candidates if c.topic == "segments" or c.key.startswith("revenue__member_level")][:2]
    anchors = (
        Anchor(Day(), ago(40), excess=1.2),
        Anchor(Day(), ago(20)),
        Anchor(Day(), ago(10), accepted=(ago(11), ago(2))),
    )
    forms = [
        replace(check, id=f"{check.id}_at_{n}", metric=check.metric.with_anchor(anchor))
        for check in (*own, *list(in_every_member_form(own))[1:2])
        for n, anchor in enumerate(anchors)
    ]
    assert len(forms) >= 9
    assert_same_values(any_engine, suite, forms, frame)


def test_and_the_same_for_a_column_that_is_named_like_an_alias(any_engine):
    frame = daily(30, 30, n=one_of(*range(40)), kind=one_of("a", "b"))
    suite, candidates = candidates_for(any_engine, frame)
    n, kind = map(suite.plan.scope.table.column, ("n", "kind"))
    metrics = (Repeated((n, kind)), RepeatedKeys(Recurring(n, 3)))
    own = [replace(candidates[0], id=f"c{place}", metric=metric) for place, metric in enumerate(metrics)]
    assert_same_values(any_engine, suite, own, frame)


@pytest.mark.slow
def test_the_tables_call_on_every_rule():
    rules = "".join(path.read_text() for path in Path(sodagen.__file__).with_name("rules").glob("*.py"))
    families = "|".join(family.name for family in Family)
    topics = set(re.findall(rf'"(\w+)",\s+(?:\(\),\s+)?(?:Family\.)?(?:{families}),', rules))
    tables = ((varied_table(), "refund"), (stores_table(), "revenue"))
    proposed = (propose(build(frame, date_column="day", public_columns=own).sample) for frame, own in tables)
    topics -= {
        *("late", "parsed", "running"),
        "fresh",
        "json",
        "loaded_twice",
        "doubled",
        *IN_TEST_COVERAGE,
    }  # which have tables of their own
    assert len(topics) > 35 and topics - {check.topic for checks in proposed for check in checks} == set()
