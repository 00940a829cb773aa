"""Alarms about which rows came: too few, too many, twice, or a member's."""

from functools import reduce
from operator import and_

import polars as pl

from sodagen.checks.comparisons import Repeated, RepeatedKeys, SameAsBefore
from sodagen.checks.members import (
    ByMember,
    Changed,
    LostMembers,
    MemberLevel,
    MemberRows,
    MemberShare,
    MemberShift,
    Unchanged,
)
from sodagen.checks.metrics import Duplicates
from sodagen.common.rounding import readable, with_unit
from sodagen.common.text import as_plain_text, counted
from sodagen.explaining import places, wording
from sodagen.explaining.alarm import Alarm
from sodagen.explaining.sample import AGO, NOW, TIME, Sample
from sodagen.explaining.values import FEWEST_SPREAD, name_rows, settle
from sodagen.explaining.wording import listed, percent
from sodagen.profiling.stats import number
from sodagen.sql.terms import Part, call, columns_in, count, sql


def explain(alarm: Alarm, sample: Sample, like: list[int]) -> None:
    base = alarm.base
    if isinstance(base, Duplicates | Repeated):
        _duplicates(alarm, sample)
    elif isinstance(base, RepeatedKeys | SameAsBefore):
        alarm.repeats, alarm.kind = "an extract", "It looks like an earlier extract that was loaded again"
    elif not sample.is_now.any():
        alarm.kind = "Nothing was loaded"
    elif not isinstance(base, Unchanged) and like:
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
        alarm.kind = f"They are whole copies: it looks as if {part} loaded twice"


def _volume(alarm: Alarm, sample: Sample, like: list[int]) -> None:
    def rows(among: pl.Series) -> tuple[float, float]:
        sizes = dict(sample.rows.filter(among).group_by(AGO).agg(pl.col("weight").sum()).rows())
        return sizes.get(0, 0), number(pl.Series([sizes.get(lag, 0.0) for lag in like]).median())

    now, usually = rows(sample.rows["weight"] > 0)
    if not (place := (stop := _after_the_last_row(sample)) or places.of_volume(sample, like)):
        if not isinstance(alarm.base, ByMember) and not 0.8 * usually < now < 1.25 * usually:
            alarm.where = wording.EVENLY
        return
    there, usually_there = rows(place.rows(sample))
    settle(alarm, sample, place, lag=0 if there else like[0])
    found = f"there are {readable(there) if there else 'no'} rows, usually {max(1, usually_there):,.0f}"
    alarm.where = f"Where {wording.in_words(sample, place)}, {found}"
    if stop and sample.clock:
        spelling = "at %H:%M" if sample.window.grain.days == 1 else "on %Y-%m-%d"
        last = sample.split(sample.of(sample.clock))[0].sort().tail(1).dt.to_string(spelling)[0]
        alarm.kind = f"It looks like a load that stopped {last}"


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


def name_members(alarm: Alarm, sample: Sample, metric: ByMember) -> None:
    """From the check's own scores, unless the sample has shown a clearer place in another column."""
    keys = list(columns_in(metric.segment))
    if alarm.place and alarm.place.column != TIME and set(alarm.named).isdisjoint(key.name for key in keys):
        return
    if not alarm.place and isinstance(metric, MemberLevel) and alarm.where == wording.EVENLY:
        return
    scores = sample.window.members(metric, _shown(metric)).with_columns(pl.col("score").cast(pl.Float64))
    least = alarm.band.high or 0 if isinstance(metric, MemberShift) else 0
    found = scores.filter(pl.col("score") > least).sort(
        "score", "usually", "member", descending=[True, True, False]
    )
    # One far member moves what all seem to do together, and with it the others' scores.
    found = (
        found.filter(pl.col("score") > 0.6 * pl.col("score").max())
        if isinstance(metric, MemberShift)
        else found
    )
    if found.is_empty() or (alarm.place and (alarm.place.column == TIME or isinstance(metric, MemberShift))):
        return
    if len(found) > max(3, 0.6 * len(scores)) and not isinstance(metric, LostMembers):
        alarm.where = f"{len(found):,} of {len(scores):,} members are affected"
        return
    names = [[row[n] for row in found["names"]] for n in range(len(keys))]
    by_key = zip(keys, names, strict=True)
    if masks := [sample.of(key).cast(pl.String).is_in(one) for key, one in by_key if key in sample.columns]:
        theirs = reduce(and_, masks).fill_null(False)
        if not alarm.is_within(theirs) or (
            isinstance(metric, MemberLevel) and places.others_follow(sample, sample.of(metric.value), theirs)
        ):
            return
    columns = " / ".join(as_plain_text(key.name) for key in keys)
    members = [
        " / ".join(sample.spelt(key, name) for key, name in zip(keys, row["names"], strict=True))
        + _figures(alarm, sample, metric, row)
        for row in found.head(wording.MOST_LISTED).iter_rows(named=True)
    ]
    lead = "There are no rows for" if isinstance(metric, LostMembers) else "It concerns"
    alarm.where = f"{lead} {columns} {listed(members, len(found))}"
    alarm.named = {
        key.name: [one for one in own if sample.spelt(key, one) != wording.HIDDEN]
        for key, own in zip(keys, names, strict=True)
    }
    alarm.rows = (
        int(isinstance(metric, LostMembers)),
        wording.among(sample, keys[0], list(dict.fromkeys(names[0]))[:100]),
    )
    if keys[0] in sample.columns:
        alarm.place = places.Place(sample.columns.index(keys[0]), tuple(names[0]), 0)
    for column in sample.named(alarm.columns[:1]) if isinstance(metric, MemberLevel) else ():
        kind = wording.kind_of_change(column, found["now"].head(1), found["usually"].head(1))
        alarm.kind = kind if sample.may_show(column) else ""


def _shown(metric: ByMember) -> "Part | None":
    """A member's figure in the data's own unit."""
    if isinstance(metric, MemberLevel):
        return sql("AVG({0})", call("float", metric.value))
    if isinstance(metric, MemberShare):
        return sql("100 * {0}", metric.measure.aggregate)
    return count() if isinstance(metric, LostMembers | MemberRows) else None


def _figures(alarm: Alarm, sample: Sample, metric: ByMember, member: dict[str, float]) -> str:
    now, before = member["now"], member["last" if isinstance(metric, Changed) else "usually"]
    is_amount = isinstance(metric, MemberLevel | Changed)
    if (
        before is None
        or (isinstance(metric, Changed) and metric.sign != "<")
        or (is_amount and sample.is_personal(alarm.columns[0]))
    ):
        return ""
    unit = "" if is_amount else "%" if isinstance(metric, MemberShare) else "rows"
    usual = with_unit(readable(before), unit)
    if isinstance(metric, LostMembers):
        return f" (usually {usual})"
    when = "before" if isinstance(metric, Changed) else "usually"
    return f" ({readable(now)}, {when} {usual})"
