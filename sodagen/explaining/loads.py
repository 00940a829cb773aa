"""Alarms about which rows came: too few, too many, or twice."""

import polars as pl

from sodagen.checks.traits import Symptom
from sodagen.common.rounding import readable
from sodagen.common.text import counted
from sodagen.explaining import places, wording
from sodagen.explaining.alarm import Alarm
from sodagen.explaining.sample import AGO, NOW, TIME, Sample
from sodagen.explaining.values import FEWEST_SPREAD, name_rows, settle
from sodagen.explaining.wording import percent
from sodagen.profiling.stats import number


def explain(alarm: Alarm, sample: Sample, like: list[int]) -> None:
    if alarm.symptom is Symptom.DUPLICATES:
        _duplicates(alarm, sample)
    elif alarm.symptom is Symptom.OLD_EXTRACT:
        alarm.repeats, alarm.looks_like = (
            "an extract",
            "It looks like an earlier extract that was loaded again",
        )
    elif not sample.is_now.any():
        alarm.looks_like = "Nothing was loaded"
    elif alarm.symptom is not Symptom.STALE and like:
        _volume(alarm, sample, like)


def _duplicates(alarm: Alarm, sample: Sample) -> None:
    if not (key := [sample.of(column) for column in sample.named(alarm.columns)]):
        return
    keys = pl.DataFrame([sample.rows["ago"], *key])
    again = ~keys.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    again = again.set(key[0].is_null(), False) if len(key) == 1 else again
    whole = ~sample.rows.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    surplus, copies = (int((rows & sample.is_now).sum()) for rows in (again, whole))
    if not surplus:
        return
    if sample.is_whole:
        repeated = keys.filter(again & sample.is_now).n_unique()
        noun = "key" if alarm.result.column else "row"
        alarm.what = f"{counted(repeated, noun)} {'occur' if repeated > 1 else 'occurs'} more than once"
    # Both the first and its copy tell where.
    twice = keys.is_duplicated() & (key[0].is_not_null() | (len(key) > 1))
    if place := places.of_bad_rows(sample, twice, alarm.columns[:1] if len(key) == 1 else ()):
        settle(alarm, sample, place)
        there = percent(number(place.rows(sample).filter(twice & sample.is_now).mean()))
        alarm.rows, alarm.where = None, f"In {there} of them {wording.in_words(sample, place)}"
    elif surplus < 0.45 * number(sample.is_now.sum()) and not name_rows(
        alarm, sample, twice & sample.is_now, ()
    ):
        alarm.where = wording.EVENLY if surplus >= FEWEST_SPREAD else ""
    if copies >= 0.9 * surplus > 2:
        share = copies / (number(sample.is_now.sum()) - copies)
        part = "the period was" if share > 0.95 else f"{percent(share)} of the rows were"
        alarm.repeats = "whole rows"
        alarm.looks_like = f"They are whole copies: it looks as if {part} loaded twice"


def _volume(alarm: Alarm, sample: Sample, like: list[int]) -> None:
    def rows(among: pl.Series) -> tuple[float, float]:
        sizes = dict(sample.rows.filter(among).group_by(AGO).agg(pl.col("weight").sum()).rows())
        return sizes.get(0, 0), number(pl.Series([sizes.get(lag, 0.0) for lag in like]).median())

    now, usually = rows(sample.rows["weight"] > 0)
    if not (place := (stop := _after_the_last_row(sample)) or places.of_volume(sample, like)):
        if not alarm.is_by_segment and not 0.8 * usually < now < 1.25 * usually:
            alarm.where = wording.EVENLY
        return
    there, usually_there = rows(place.rows(sample))
    settle(alarm, sample, place, lag=0 if there else like[0])
    found = f"there are {readable(there) if there else 'no'} rows, usually {max(1, usually_there):,.0f}"
    alarm.where = f"Where {wording.in_words(sample, place)}, {found}"
    if stop and sample.clock:
        spelling = "at %H:%M" if sample.timeframe.grain.days == 1 else "on %Y-%m-%d"
        last = sample.split(sample.of(sample.clock))[0].sort().tail(1).dt.to_string(spelling)[0]
        alarm.looks_like = f"It looks like a load that stopped {last}"


def _after_the_last_row(sample: Sample) -> places.Place | None:
    """The rest of the period, if nearly every earlier one had a good part of its rows then."""
    time = pl.col("value").cast(pl.Int64)
    cells = sample.cells.filter(pl.col("column") == TIME).drop_nulls("value")
    later = time > time.filter(NOW).max()
    cells = cells.with_columns(later=later).filter(~NOW)
    shares = cells.group_by("ago").agg(pl.col("later").mean())["later"]
    if len(shares) < 3 or number(shares.quantile(0.15)) < 0.05:
        return None
    return places.Place(TIME, tuple(map(str, cells.filter("later").select(time.unique().sort())["value"])), 0)
