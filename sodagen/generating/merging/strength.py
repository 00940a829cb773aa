"""Whether a fresh check is stricter than the one in the file, and in what way it is not."""

import re
from dataclasses import replace
from math import inf

from sodagen import tuning
from sodagen.checks.check import Band, Limits, Proposal
from sodagen.checks.comparisons import Lagged
from sodagen.common.text import as_plain_text
from sodagen.formats.parsed import ParsedCheck
from sodagen.reports.wording import exception_words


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


def no_wider(fresh: Proposal, old: Limits) -> Proposal:
    """The fresh check, with the file's limit on each side where that is the stricter."""
    fail = _overlap(fresh.fail, old.fail)
    warn = _overlap(_overlap(fresh.warn, old.warn), fail) if fresh.warn or old.warn else None
    return replace(fresh, warn=None if warn == fail else _without_failing_ends(warn, fresh, old), fail=fail)


def _without_failing_ends(warn: Band | None, fresh: Proposal, old: Limits) -> Band | None:
    own = _overlap(fresh.warn, old.warn)
    return (
        warn and own and Band(None if own.low is None else warn.low, None if own.high is None else warn.high)
    )


def is_delayed(old: ParsedCheck, printed: ParsedCheck) -> bool:
    """A check that is judged late has to be a query."""
    return bool(old.query) and not printed.query


def why_stronger(old: ParsedCheck, fresh: Proposal, printed: ParsedCheck, centre: float) -> str | None:
    """For two that give the same values."""
    before = old.bands
    if _valid_values(printed) < _valid_values(old):
        return "Its list had values that no ordinary period has"
    if fresh.fail and not before.fail:
        return "It can fail now"
    was, now = _ends(before.warn or before.fail), _ends(fresh.warn or fresh.fail)
    sides = (
        abs(a - centre) > tuning.LOOSEST * abs(b - centre) and abs(a) < inf
        for a, b in zip(was, now, strict=True)
    )
    (low, high), (new_low, new_high) = _range(old), _range(printed)
    wide = high - low > tuning.LOOSEST * (new_high - new_low) or (
        low == -inf and high > tuning.LOOSEST * new_high > 0
    )
    return "Its limits were far wider than the data needs" if wide or any(sides) else None


def _valid_values(check: ParsedCheck) -> set[str]:
    return set(check.rules.get("valid values", ()))


def _range(check: ParsedCheck) -> tuple[float, float]:
    return float(check.rules.get("valid min", -inf)), float(check.rules.get("valid max", inf))


def allows_more(old: ParsedCheck, printed: ParsedCheck) -> bool:
    """By its list, range or pattern."""
    (low, high), (new_low, new_high) = _range(old), _range(printed)
    other_pattern = old.rules.get("valid regex") != printed.rules.get("valid regex")
    return (
        new_low < low or new_high > high or other_pattern or not _valid_values(printed) <= _valid_values(old)
    )


def is_reworded(old: ParsedCheck, printed: ParsedCheck) -> bool:
    def wording(check: ParsedCheck) -> str:
        name = re.sub(r"(?<![\w\"])-?\d[\d.]*|“.*”", "0", check.name)
        for always, nearly, suffix in map(exception_words, ("en", "ru")):
            name = name.replace(nearly, always).removesuffix(suffix)
        return name

    return wording(old) != wording(printed)


def refit_in_words(
    old: ParsedCheck, fresh: Proposal | None, printed: ParsedCheck | None, is_same: bool
) -> str:
    if not fresh or not printed:
        return "remove it"
    if isinstance(fresh.metric, Lagged) and not old.query:
        return "judge its periods later"
    if added := sorted(_valid_values(printed) - _valid_values(old)):
        return as_plain_text(f"add {', '.join(map(repr, added[:5]))} to its valid values")
    if "fail" in old.limits and not fresh.fail:
        return "lower it to a warning"
    if old.name != printed.name:
        return f"make it “{printed.name}”"
    if old.limits != printed.limits:
        level = "warn" if old.limits.get("warn") != printed.limits.get("warn") else "fail"
        return f"move its limit from {old.limits.get(level, 'none')} to {printed.limits.get(level, 'none')}"
    return "leave it as it is" if is_same else "change what it measures"
