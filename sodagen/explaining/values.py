"""Alarms about a column's values: bad rows, levels, and columns that are stuck or swapped."""

from collections.abc import Collection
from functools import reduce
from math import inf
from operator import or_

import polars as pl

from sodagen.checks.traits import Symptom
from sodagen.common.rounding import readable
from sodagen.common.text import as_plain_text, counted, joined
from sodagen.explaining import places, wording
from sodagen.explaining.alarm import Alarm
from sodagen.explaining.sample import Sample
from sodagen.explaining.wording import listed, percent
from sodagen.profiling.stats import number
from sodagen.sql.terms import Term, as_flag, chained, sql
from sodagen.table import Column

FEWEST_SPREAD = 8  # bad rows, below which nothing can be said of where they lie
MOST_NAMED = 5
TOLD_BY_VALUES = Symptom.BAD_VALUES | Symptom.NEW_VALUES | Symptom.LEVEL | Symptom.EXTREMES


def explain(alarm: Alarm, sample: Sample) -> None:
    own, base, symptom = sample.named(alarm.columns), alarm.base, alarm.symptom
    assert base
    if violation := base.bad_rows:
        _bad_rows(alarm, sample, sample.of(as_flag(violation)) > 0, violation)
    elif base.level_of and symptom in Symptom.EXTREMES:
        _extremes(alarm, sample, base.level_of)
    elif base.level_of:
        _level(alarm, sample, base.level_of)
    elif symptom is Symptom.STUCK:
        _stuck(alarm, sample)
    elif symptom is Symptom.NEW_VALUES and own:
        values = sample.of(own[0])
        unseen = ~values.is_in(sample.split(values)[1].implode()) & sample.is_now
        _bad_rows(alarm, sample, unseen, None)
    elif symptom is Symptom.DOMINANT_VALUE and own:
        _flood(alarm, sample, own[0])
    elif symptom is Symptom.CONFLICTS and len(own) > 1:
        _conflicts(alarm, sample, *own[:2])


def _bad_rows(alarm: Alarm, sample: Sample, bad: pl.Series, violation: Term | None) -> None:
    own, bad = sample.named(alarm.columns), bad.fill_null(False)
    are_too_few = alarm.counts_bad_rows and (alarm.result.value or 0) < (alarm.band.low or -inf)
    is_share_by_segment = alarm.is_by_segment and alarm.symptom is Symptom.BAD_ROWS
    has_values = len(own) == 1 and not (
        are_too_few or is_share_by_segment or alarm.symptom is Symptom.MISSING
    )
    if are_too_few:
        bad, violation = ~bad, None
    elif has_values:
        # An empty cell cannot be wrong, so where the column is filled in is no place.
        bad = bad.set(sample.of(own[0]).is_null(), None)
    now, before = sample.split(bad)
    alarm.bad = bad.fill_null(False) & sample.is_now
    alarm.is_new = number(now.mean()) > 3 * number(before.mean())
    subject = alarm.columns[1:] if is_share_by_segment else alarm.columns
    if place := places.of_bad_rows(sample, bad, subject):
        there, weight = place.rows(sample), sample.rows["weight"] * sample.is_now
        covered = number((alarm.bad & there).sum()) / number(alarm.bad.sum())
        size = number((weight * there).sum()) / (number(weight.sum()) or 1)
        settle(alarm, sample, place, violation)
        alarm.where = f"In {percent(covered)} of them {_with_size(sample, place, size)}"
    elif len(now) and number(now.mean()) > 0.99:
        alarm.where = "All rows are affected" if len(now) > 1 else ""
    elif not name_rows(alarm, sample, alarm.bad, subject) and now.sum() >= FEWEST_SPREAD:
        alarm.where = wording.EVENLY
    if has_values:
        _show_values(alarm, sample, own[0], alarm.bad)
    if not place and violation:
        alarm.rows = 0, violation


def name_rows(alarm: Alarm, sample: Sample, bad: pl.Series, own: Collection[str]) -> bool:
    """Where no place can be told from chance, the rows can still be named: if few, or all of some members."""
    columns = [c for c in sample.named(sample.timeframe.segments) if c.name not in own and sample.may_show(c)]
    found = {c: sample.of(c).filter(bad).drop_nulls().unique().sort().cast(pl.String) for c in columns}
    for column, members in sorted(found.items(), key=lambda one: len(one[1])):
        values = sample.of(column).cast(pl.String)
        theirs = values.is_in(members.implode()).fill_null(False)
        is_regular = members.is_in(sample.split(values)[1].implode()).all()
        if len(members) and is_regular and (theirs & sample.is_now).equals(bad) and sample.is_whole:
            place = places.Place(sample.columns.index(column), tuple(members), 0)
            settle(alarm, sample, place)
            alarm.where = f"These are the rows where {wording.in_words(sample, place)}"
            return True
    if 0 < bad.sum() <= MOST_NAMED and (few := [(c, own) for c, own in found.items() if len(own)][:2]):
        words = " and ".join(wording.equals(sample, column, members.to_list()) for column, members in few)
        alarm.where = f"In {'that row' if bad.sum() == 1 else 'those rows'} {words}"
    return False


def _with_size(sample: Sample, place: places.Place, share: float) -> str:
    return f"{wording.in_words(sample, place)}, which is {percent(share)} of all rows"


def settle(
    alarm: Alarm, sample: Sample, place: places.Place, violation: Term | None = None, lag: int = 0
) -> None:
    alarm.place, alarm.named = place, wording.named(sample, place)
    alarm.rows = lag, violation or wording.as_condition(sample, place)


def _show_values(alarm: Alarm, sample: Sample, column: Column, bad: pl.Series) -> None:
    values = sample.of(column)
    wrong = values.filter(bad & sample.is_now).drop_nulls()
    if wrong.is_empty() or not sample.may_show(column) or alarm.symptom not in TOLD_BY_VALUES:
        return
    counts = wrong.alias("value").value_counts().sort("count", "value", descending=[True, False])
    is_number = values.dtype.is_numeric()
    if is_number and len(counts) > 3 and not (alarm.base and alarm.base.valid_values):
        alarm.what = (
            f"The bad values run from {readable(number(wrong.min()))} to {readable(number(wrong.max()))}"
        )
    else:
        shown = [
            sample.spelt(column, value) + (f" ({counted(rows, 'row')})" if sample.is_whole else "")
            for value, rows in counts.head(5).rows()
        ]
        alarm.what = f"Found {listed(shown, len(counts))}"
    now, before = sample.split(values)
    gone = before.filter(~before.is_in(now.implode())).alias("value").value_counts()
    replaced = gone.filter(pl.col("count") > 0.5 * len(before) * len(wrong) / len(now))
    if not is_number and len(wrong) >= FEWEST_SPREAD and len(replaced) == 1:
        alarm.looks_like = (
            f"These rows seem to be those of {sample.spelt(column, replaced['value'][0])}, which is gone"
        )
        alarm.where = alarm.where if alarm.place else ""
    if is_number and len(wrong) > 2:
        usual = (
            values.filter(alarm.place.rows(sample) & ~sample.is_now)
            if alarm.place
            else sample.split(values)[1]
        )
        alarm.looks_like = wording.kind_of_change(column, wrong, usual.drop_nulls())


def _extremes(alarm: Alarm, sample: Sample, value: Term) -> None:
    values = sample.of(value)
    before = sample.split(values)[1]
    low, high = (number(before.quantile(share)) for share in (0.001, 0.999))
    ends = low - (high - low) / 2, high + (high - low) / 2
    sides = zip(
        ("<", ">"), (values < ends[0], values > ends[1]), ends, (Symptom.LOW, Symptom.HIGH), strict=True
    )
    own = [(sign, rows, end) for sign, rows, end, side in sides if side in alarm.symptom]
    if len(before) and alarm.result.value is not None:
        beyond = (sql(f"{{0}} {sign} {{1}}", value, float(f"{end:.3g}")) for sign, _, end in own)
        _bad_rows(alarm, sample, reduce(or_, (rows for _, rows, _ in own)), chained("OR", beyond))


def _level(alarm: Alarm, sample: Sample, value: Term) -> None:
    values = sample.of(value)
    column, (now, before) = sample.named(alarm.columns[:1]), sample.split(values)
    if now.is_empty() or before.is_empty():
        return
    signal = places.in_factors(sample, values)
    low, high = (number(sample.split(signal)[1].quantile(share)) for share in (0.001, 0.999))
    if (far := (~signal.is_between(low - 0.5, high + 0.5) & sample.is_now).fill_null(False)).sum() > 2:
        alarm.bad = far
    elif len(now) < 0.7 * sample.usual_count(values):
        return  # the level has moved because values are gone, which other checks tell of
    if place := places.of_level(sample, values, alarm.columns[:1]):
        there = place.rows(sample)
        if alarm.is_within(there) and not places.others_follow(sample, values, there):
            now, before = sample.split(values.set(~there, None))
            settle(alarm, sample, place)
            alarm.bad = there & sample.is_now
            alarm.where = f"Where {_with_size(sample, place, len(now) / len(sample.split(values)[0]))}"
        else:
            place = None
    is_length = alarm.symptom is Symptom.LENGTH
    are_some = not place and alarm.bad is not None and far.sum() < 0.9 * len(now)
    if are_some and column and not is_length and not places.others_follow(sample, values, far):
        _far_rows(alarm, sample, column[0], value)
        return
    if len(now) == 1 and not place:  # the alarm has said it all
        alarm.is_new = True
        return
    if column and (is_length or sample.may_show(column[0])):
        name = f"{'length of ' if is_length else ''}{as_plain_text(column[0].name)}"
        typical = "a typical {} is {}, usually {}".format(
            name, *(readable(number(v.median())) for v in (now, before))
        )
        alarm.where = f"{alarm.where}, {typical}" if place else f"{typical[0].upper()}{typical[1:]}"
        alarm.looks_like = "" if is_length else wording.kind_of_change(column[0], now, before)
    elif place:
        alarm.where += ", it is far from its usual level"
    if not place and not alarm.is_by_segment:
        alarm.where = joined(alarm.where, wording.EVENLY, by=". ")
    moved = abs(number(now.median())) / (abs(number(before.median())) or 1)
    alarm.is_new = bool(alarm.looks_like) or alarm.bad is not None or not 1 / 3 < moved < 3


def _far_rows(alarm: Alarm, sample: Sample, column: Column, value: Term) -> None:
    """Some rows lie outside all earlier values, and have moved the level."""
    assert alarm.bad is not None
    values = sample.of(value)
    wrong, (now, before) = values.filter(alarm.bad), sample.split(values)
    _bad_rows(alarm, sample, alarm.bad, None)
    found = f"{percent(len(wrong) / len(now))} of the values are far from all earlier ones"
    alarm.what = joined(found, alarm.what, by=". ")
    if sample.may_show(column) and not alarm.place:
        ends = (float(f"{number(end):.6g}") for end in (before.min(), before.max()))
        alarm.rows = 0, sql("{0} < {1} OR {0} > {2}", value, *ends)


def _stuck(alarm: Alarm, sample: Sample) -> None:
    now = {column: sample.split(sample.of(column))[0] for column in sample.named(alarm.columns)}
    stuck = {column: values[0] for column, values in now.items() if values.n_unique() == 1}
    alarm.at_fault = tuple(column.name for column in stuck)
    if stuck:
        alarm.what = (
            f"In all rows, {listed([wording.equals(sample, c, [value]) for c, value in stuck.items()])}"
        )
        # When the rows of one of two values are lost, the other is all that is left.
        usual = sample.usual_count(sample.is_now)
        alarm.is_new = len(stuck) <= 2 and sample.is_now.sum() >= max(FEWEST_SPREAD, 0.75 * usual)


def _flood(alarm: Alarm, sample: Sample, column: Column) -> None:
    """By the value whose share has grown the most."""
    values = sample.of(column)
    now, before = (
        dict(part.alias("value").value_counts(normalize=True).rows()) for part in sample.split(values)
    )
    if now:
        top = max(sorted(now), key=lambda value: now[value] - before.get(value, 0))
        _bad_rows(alarm, sample, values == top, None)
        shares = percent(now[top]), percent(before.get(top, 0))
        alarm.what = "In {1} of the rows {0}, usually in {2}".format(
            wording.equals(sample, column, [top]), *shares
        )


def _conflicts(alarm: Alarm, sample: Sample, value: Column, key: Column) -> None:
    """The rows whose pair has not been seen, though their key has."""
    pairs = pl.DataFrame({"key": sample.of(key), "value": sample.of(value), "now": sample.is_now})
    was = (~pl.col("now")).any()
    bad = pairs.select(
        pl.col("now") & was.over("key") & ~was.over("key", "value") & pl.col("value").is_not_null()
    )
    _bad_rows(alarm, sample, bad.to_series(), None)
