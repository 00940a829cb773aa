"""A hidden column is guarded by checks that need none of its values."""

import re

import polars as pl
import pytest
from tables import LAST, ago, changed, counter, daily, one_of

from benchmarks.privacy.scoring import read_set, scores_of

HIDDEN = "team,badge,rate"
ROWS = daily(
    70,
    60,
    n=counter(),
    team=one_of("Alpha", "Bravo", "Delta", "Gamma", "Omega", weights=[50, 30, 10, 9, 1]),
    badge=lambda rng, day: f"AB-{rng.randrange(10**5, 10**6)}",
    rate=one_of(41250.5, 52300.5, 61875.5, 78400.5, 90150.5),
)
DAY, RATE = pl.col("day"), pl.col("rate")
TODAY, FEW = DAY == LAST, pl.col("n") % 30 == 0
FAULTS = {
    "junk in a category": ("team", pl.lit("Error"), TODAY & FEW),
    "junk that lasts": ("team", pl.format("Err{}", pl.col("n") % 4), (ago(5) < DAY) & (pl.col("n") % 7 == 0)),
    "junk in a code": ("badge", pl.lit("123456-AB"), TODAY & FEW),
    "a stuck category": ("team", pl.lit("Bravo"), TODAY),
    "a stuck amount": ("rate", 61875.5, TODAY),
    "an emptied amount": ("rate", None, TODAY & FEW),
    "a doubled amount": ("rate", RATE * 2, TODAY),
    "cents that last": ("rate", RATE * 100, ago(9) < DAY),
    "one huge amount": ("rate", RATE * 1000, pl.col("n") == ROWS["n"][-1]),
}


@pytest.mark.slow
def test_faults_alarm_and_no_value_is_printed(engine):
    suite = engine.generate(ROWS, personal_columns=HIDDEN, as_of=ago(10))
    assert engine.alarms(suite, LAST) == {}
    assert not re.search("Alpha|Bravo|AB-|41250|90150", repr(suite.checks))
    missed = []
    for fault, (column, value, when) in FAULTS.items():
        engine.load(changed(ROWS, column, value, when))
        missed += [] if engine.alarms(suite, LAST) else [fault]
    assert not missed


@pytest.mark.slow
@pytest.mark.parametrize("table", read_set("tuning"), ids=lambda table: table["language"])
def test_no_personal_column_of_the_tuning_set_leaks(table):
    wrong = [score for score in scores_of(table, with_model=False) if score.is_wrong]
    assert not [score for score in wrong if score.personal] and len(wrong) <= 1
