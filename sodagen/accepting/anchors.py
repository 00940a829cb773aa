"""A change that has come to stay moves a monitor's anchor, and leaves its limits as they are."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from math import exp, log
from statistics import median

from sodagen.accepting.edit import Edit
from sodagen.checks.anchors import Anchor, Leeway
from sodagen.checks.check import Band, Check
from sodagen.checks.members import ByMember
from sodagen.checks.relative import Relative, relative_in
from sodagen.common.rounding import outward, readable

LASTING = 3  # periods in a row, up to the newest
BARELY = 1.25  # times its limit: a member that is no farther out, and only once, shows the limit too tight


def moved(
    edit: Edit, band: Band, alarms: Mapping[date, float], newest: Sequence[date]
) -> tuple[Check, str] | None:
    """None where that would not help."""
    if not (metric := edit.metric) or not (anchor := metric.anchored_to):
        return None
    if relative := relative_in(metric):
        found = _at_new_level(edit, relative, band, alarms, newest)
    else:
        assert isinstance(metric.base, ByMember)
        found = _with_jump(edit, metric.base, band, alarms)
    if not found or found[0] == anchor:
        return None
    return replace(edit.check, metric=metric.with_anchor(found[0])), found[1]


def with_room(check: Check, values: Collection[float]) -> Check:
    """A limit was widened for these values, so its baseline may follow a level that stays there."""
    if not (relative := relative_in(check.metric)) or not (anchor := relative.anchor):
        return check
    pad = relative.pad
    moves = [value if pad is None else relative.move(100 - pad, value - pad) for value in values]

    def wider(side: Leeway | None, move: float) -> Leeway | None:
        return side and replace(side, least=max(side.least, outward(1.1 * move, move / 10, up=True)))

    anchor = replace(anchor, below=wider(anchor.below, -min(moves)), above=wider(anchor.above, max(moves)))
    return replace(check, metric=check.metric.with_anchor(anchor))


def _at_new_level(
    edit: Edit, relative: Relative, band: Band, alarms: Mapping[date, float], newest: Sequence[date]
) -> tuple[Anchor, str] | None:
    """If the newest periods are as far from the anchor as the accepted one, whether they alarm or not."""
    anchor, late_by, pad = relative.anchor, edit.check.metric.late_by, relative.pad
    assert anchor

    def move_in(period: date) -> float | None:
        judged = anchor.grain.shift(period, -late_by)
        value = edit.own_value(relative.metric, judged)
        return None if value is None else relative.move(anchor.level(judged), value)

    last, value = max(alarms.items())
    edge = band.high if band.high is not None and value > band.high else band.low
    if edge is None or (accepted := move_in(last)) is None:
        return None
    margin, run = edge if pad is None else log(max(edge, 1) / 100), dict[date, float]()
    for period in reversed(newest):
        move = move_in(period)
        if (
            move is None
            or move * accepted <= 0
            or abs(move - accepted) > max(abs(margin), 1e-9)
            or abs(move) < abs(margin) / 2
        ):
            break
        run[period] = move
    if len(run) < LASTING:
        return None
    move, first = median(run.values()), anchor.grain.shift(min(*alarms, *run), -late_by)
    exact = (one + move if pad is None else (one + pad) * exp(move) - pad for one in anchor.levels)
    levels = tuple(round(one) if abs(one) >= 1000 else float(f"{one:.4g}") for one in exact)
    later = replace(anchor, start=anchor.grain.shift(first, -1), levels=levels, accepted=(first,))
    return later, f"its new level is about {readable(median(levels))}"


def _with_jump(
    edit: Edit, metric: ByMember, band: Band, alarms: Mapping[date, float]
) -> tuple[Anchor, str] | None:
    anchor, first, name = metric.anchor, min(alarms), metric.segment_name
    assert anchor
    for _ in range(metric.lookback if metric.is_shift else 0):
        if (value := edit.value(before := anchor.grain.shift(first, -1))) is None or value in band:
            break
        first = before
    if metric.is_shift and [first] == list(alarms) and alarms[first] < BARELY * (band.high or 0):
        return None
    first = anchor.grain.shift(first, -edit.check.metric.late_by)
    later = replace(anchor, accepted=tuple(sorted({*anchor.accepted, first})))
    if not metric.is_shift:
        return later, f"a {name} that had no rows then is no longer expected"
    start = max(anchor.start, anchor.grain.shift(first, metric.anchor_periods - 1))
    return replace(later, start=start), f"each {name} may keep the level that it took on {first}"
