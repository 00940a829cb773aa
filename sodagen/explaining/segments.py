"""Alarms of the checks by segment: which stores, say, and their figures."""

from functools import reduce
from operator import and_
from typing import Any

import polars as pl

from sodagen.checks.members import ByMember
from sodagen.common.rounding import readable, with_unit
from sodagen.common.text import as_plain_text
from sodagen.explaining import places, wording
from sodagen.explaining.alarm import Alarm
from sodagen.explaining.sample import TIME, Sample


def explain(alarm: Alarm, sample: Sample, metric: ByMember) -> None:
    """From the check's own scores."""
    scores = sample.timeframe.members(metric).with_columns(pl.col("score").cast(pl.Float64))
    least = alarm.band.high or 0 if metric.is_shift else 0
    found = scores.filter(pl.col("score") > least).sort(
        "score", "usually", "member", descending=[True, True, False]
    )
    if metric.is_shift:
        # One far member moves what all seem to do together, and with it the others' scores.
        found = found.filter(pl.col("score") > 0.6 * pl.col("score").max())
    if found.is_empty():
        return
    if not _has_a_clearer_place(alarm, metric):
        _settle_on(alarm, sample, metric, found, len(scores))
    farthest = found.row(0, named=True)
    if metric.is_shift and alarm.result.value and (figures := _figures(alarm, sample, metric, farthest)):
        # One that is not at fault may be the farthest, as when all have moved.
        name = _name(sample, metric, farthest) if _is_named(alarm, metric, farthest) else "that moved most"
        alarm.figures = as_plain_text(
            f"The {metric.segment_name} {name}: {figures}. "
            f"That is {readable(alarm.result.value)} {metric.unit}. {alarm.limits}"
        )


def _has_a_clearer_place(alarm: Alarm, metric: ByMember) -> bool:
    """Whether the sample has shown one, or that there is none."""
    if not alarm.place:
        return bool(metric.level_of) and alarm.where == wording.EVENLY
    is_elsewhere = not any(key.name in alarm.named for key in metric.segment_columns)
    return metric.is_shift or alarm.place.column == TIME or is_elsewhere


def _settle_on(alarm: Alarm, sample: Sample, metric: ByMember, found: pl.DataFrame, of: int) -> None:
    keys, segment = metric.segment_columns, as_plain_text(metric.segment_name)
    if len(found) > max(3, 0.6 * of) and not metric.finds_absent:
        alarm.where = f"{len(found):,} of {of:,} {segment} values are affected"
        return
    names = {key: [row[n] for row in found["names"]] for n, key in enumerate(keys)}
    if masks := [sample.of(key).cast(pl.String).is_in(names[key]) for key in keys if key in sample.columns]:
        theirs = reduce(and_, masks).fill_null(False)
        if not alarm.is_within(theirs) or (
            metric.level_of and places.others_follow(sample, sample.of(metric.level_of), theirs)
        ):
            return
    members = [
        _name(sample, metric, row) + (f" ({said})" if (said := _figures(alarm, sample, metric, row)) else "")
        for row in found.head(wording.MOST_LISTED).iter_rows(named=True)
    ]
    lead = "There are no rows for" if metric.finds_absent else "It concerns"
    alarm.where = f"{lead} {segment} {wording.listed(members, len(found))}"
    alarm.named = {
        key.name: [one for one in names[key] if sample.spelt(key, one) != wording.HIDDEN] for key in keys
    }
    first = names[keys[0]]
    alarm.rows = int(metric.finds_absent), wording.among(sample, keys[0], list(dict.fromkeys(first))[:100])
    if keys[0] in sample.columns:
        alarm.place = places.Place(sample.columns.index(keys[0]), tuple(first), 0)
    for column in sample.named(alarm.columns[:1]) if metric.level_of else ():
        change = wording.kind_of_change(column, found["now"].head(1), found["usually"].head(1))
        alarm.looks_like = change if sample.may_show(column) else ""


def _is_named(alarm: Alarm, metric: ByMember, member: dict[str, Any]) -> bool:
    pairs = zip(metric.segment_columns, member["names"], strict=True)
    return any(name in alarm.named.get(key.name, ()) for key, name in pairs)


def _name(sample: Sample, metric: ByMember, member: dict[str, Any]) -> str:
    return " / ".join(map(sample.spelt, metric.segment_columns, member["names"]))


def _figures(alarm: Alarm, sample: Sample, metric: ByMember, member: dict[str, Any]) -> str:
    """A figure with no unit of its own is an amount, which may be personal."""
    amounts = sample.named(alarm.columns[:1])
    if (
        not metric.member_wording
        or member["usually"] is None
        or not (metric.figure_unit or (amounts and sample.may_show(amounts[0])))
    ):
        return ""
    figures = {key: readable(member[key] or 0) for key in ("now", "usually", "last")}
    return metric.member_wording.format(
        **{key: with_unit(figure, metric.figure_unit) for key, figure in figures.items()}
    )
