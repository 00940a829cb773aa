"""Which columns' values a checks file holds, for the person who is about to commit it."""

from collections.abc import Iterable, Iterator

from sodagen.calibration.suite import Suite
from sodagen.checks.check import topic_in
from sodagen.formats.parsed import ParsedCheck

# By topic, the place among a check's columns of the one whose values it lists, or whose sizes it gives away.
LISTING = {"values": 0, "share": 0, "mix": 0, "segments": 0, "required_when": 1}
MEASURING = dict.fromkeys(
    ("range", "floor", "ceiling", "shape", "mean", "sum", "spread", "gap", "mean_gap"), 0
)
SHOWING_VALUES = LISTING | MEASURING
MOST_NAMED = 200


def values_shown(checks: Iterable[ParsedCheck], suite: Suite) -> Iterator[str]:
    listed, measured = dict[str, None](), dict[str, None]()
    for check in checks:
        topic, trial = topic_in(check.id), suite.calibration.trials.get(check.id)
        columns = trial.check.columns if trial else check.columns or (check.id.rpartition("__")[0],)
        if "valid values" in check.rules or (
            topic in LISTING and (LISTING[topic] == 0 or " IN (" in check.sql)
        ):
            listed |= dict.fromkeys(columns[LISTING.get(topic, 0) :][:1])
        elif (
            topic in MEASURING and check.rules.get("valid min") not in ("0", "1")
        ) or "valid max" in check.rules:
            measured |= dict.fromkeys(columns[:1])
    yield f"Values listed in the checks: {_named(listed)}. Ranges, averages or shapes: {_named(measured)}."
    hidden = [column.name for column in suite.plan.columns if column.name in suite.personal]
    yield f"Hidden as personal: {_named(hidden)}. To change that, set personal_columns or public_columns."


def _named(columns: Iterable[str]) -> str:
    names = list(columns)
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more or "none"
