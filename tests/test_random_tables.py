"""Whatever the table, its suite parses and runs on it."""

import random
from datetime import date, datetime, timedelta

import polars as pl
import pytest
import yaml
from engines import print_contract, print_sodacl
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from tables import ago

pytestmark = pytest.mark.slow

TEXT = st.text(st.sampled_from(list("abZ09 '\"\\$%{}#:,-.[]|&*!яЖ\n\té")), max_size=8)
NAMES = st.text(st.sampled_from(list("abZ09_ '\"\\$%{}#:,-.яЖ")), min_size=1, max_size=8).filter(str.strip)
POOLS = st.one_of(
    st.tuples(st.just(dtype), st.lists(values, min_size=1, max_size=60))
    for dtype, values in (
        (pl.String, TEXT),
        (pl.String, st.integers(-50, 10**6).map(str)),
        (pl.String, st.dates(date(2020, 1, 13), date(2026, 1, 1)).map(str)),
        (pl.Int64, st.integers(-(2**63) + 1, 2**63 - 1)),
        (pl.Int64, st.integers(-3, 40)),
        (pl.Float64, st.floats(width=32)),
        (pl.Float64, st.floats(0, 100).map(lambda value: round(value, 2))),
        (pl.Boolean, st.booleans()),
        (pl.Date, st.dates()),
        (pl.Datetime, st.datetimes(datetime(1990, 1, 1), datetime(2030, 1, 1))),
    )
)


@st.composite
def tables(draw):
    days, per_day = draw(st.sampled_from([(1, 1), (1, 40), (3, 10), (30, 1), (30, 25), (70, 12)]))
    rng, rows = random.Random(draw(st.integers(0, 99))), days * per_day
    columns = [pl.Series("day", [ago(days - 1) + timedelta(n // per_day) for n in range(rows)])] * draw(
        st.booleans()
    )
    for name in draw(st.lists(NAMES, min_size=1, max_size=5, unique_by=str.lower)):
        (dtype, pool), gaps = draw(POOLS), draw(st.sampled_from([0, 0, 0.01, 0.5, 1]))
        columns.append(
            pl.Series(name, [None if rng.random() < gaps else rng.choice(pool) for _ in range(rows)], dtype)
        )
    return pl.DataFrame(columns)


@seed(0)
@settings(max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(frame=tables(), language=st.sampled_from(["en", "ru"]))
def test_a_suite_parses_and_never_errors_on_its_own_table(engine, frame, language):
    suite = engine.generate(frame, language=language)
    assert yaml.safe_load(print_sodacl(suite)) and yaml.safe_load(print_contract(suite))
    newest = suite.plan.periods[-1] if suite.plan.periods else None
    alarms = engine.alarms(suite, newest)
    assert not alarms or newest in suite.calibration.excluded_periods
