"""Whether a fresh check is stricter than the one in the file, and in what way it is not."""

from dataclasses import replace
from math import inf

from sodagen import tuning
from sodagen.checks.check import Band, Check, Limits
from sodagen.checks.metrics import Invalid
from sodagen.common.text import as_plain_text


def _ends(band: Band | None) -> tuple[float, float]:
    return (
        -inf if not band or band.low is None else band.low,
        inf if not band or band.high is None else band.high,
    )


def _overlap(one: Band | None, other: Band | None) -> Band | None:
    lows, highs = zip(_ends(one), _ends(other), strict=True)
    return (
        Band(*(None if abs(end) == inf else end for end in (max(lows), min(highs)))) if one or other else None
    )


def no_wider(fresh: Check, old: Limits) -> Check:
    """The fresh check, with the file's limit on each side where that is the stricter."""
    fail = _overlap(fresh.fail, old.fail)
    warn = _overlap(_overlap(fresh.warn, old.warn), fail) if fresh.warn or old.warn else None
    return replace(fresh, warn=None if warn == fail else _without_failing_ends(warn, fresh, old), fail=fail)


def _without_failing_ends(warn: Band | None, fresh: Check, old: Limits) -> Band | None:
    own = _overlap(fresh.warn, old.warn)
    return (
        warn and own and Band(None if own.low is None else warn.low, None if own.high is None else warn.high)
    )


def why_stronger(old: Check, fresh: Check, centre: float) -> str | None:
    """For two that give the same values."""
    if _valid_values(fresh) < _valid_values(old):
        return "Its list had values that no ordinary period has"
    if fresh.fail and not old.fail:
        return "It can fail now"
    was, now = _ends(old.warn or old.fail), _ends(fresh.warn or fresh.fail)
    sides = (
        abs(a - centre) > tuning.LOOSEST * abs(b - centre) and abs(a) < inf
        for a, b in zip(was, now, strict=True)
    )
    (low, high), (new_low, new_high) = _range(old), _range(fresh)
    wide = high - low > tuning.LOOSEST * (new_high - new_low) or (
        low == -inf and high > tuning.LOOSEST * new_high > 0
    )
    return "Its limits were far wider than the data needs" if wide or any(sides) else None


def validity(check: Check) -> Invalid | None:
    return base if isinstance(base := check.metric.base, Invalid) else None


def _valid_values(check: Check) -> set[object]:
    return set(check.metric.base.valid_values)


def _range(check: Check) -> tuple[float, float]:
    return _ends(Band(own.low, own.high) if (own := validity(check)) else None)


def allows_more(old: Check, fresh: Check) -> bool:
    """By its list, range or pattern."""
    (low, high), (new_low, new_high) = _range(old), _range(fresh)
    patterns = {own.pattern if (own := validity(check)) else "" for check in (old, fresh)}
    return (
        new_low < low
        or new_high > high
        or len(patterns) > 1
        or not _valid_values(fresh) <= _valid_values(old)
    )


def refit_in_words(old: Check, fresh: Check | None) -> str:
    if not fresh:
        return "remove it"
    if fresh.metric.late_by and not old.metric.late_by:
        return "judge its periods later"
    if added := sorted(map(repr, _valid_values(fresh) - _valid_values(old))):
        return as_plain_text(f"add {', '.join(added[:5])} to its valid values")
    if old.fail and not fresh.fail:
        return "lower it to a warning"
    if old.name != fresh.name:
        return f"make it “{fresh.name}”"
    for level, was, now in (("warn", old.warn, fresh.warn), ("fail", old.fail, fresh.fail)):
        if was != now:
            new, old_one = (band.outside() if band else "never" for band in (now, was))
            return f"make it {level} {new}, not {old_one}"
    if old.metric.with_anchor(None) != fresh.metric.with_anchor(None):
        return "change what it measures"
    return "leave it as it is" if old.metric == fresh.metric else "move its anchor"
