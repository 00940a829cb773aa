"""A check's limits as a dbt test's `warn_if` and `error_if`, and back.

dbt compares a whole number. For any other value, that is the count of the test's rows: one, or none.
"""

import re
from collections.abc import Mapping
from typing import Any

from sodagen.checks.check import Band, Limits
from sodagen.formats.yaml_lines import quoted

LIMIT_KEYS = {"severity", "warn_if", "error_if"}
NONE = Band(high=0)  # what dbt allows unless it is told otherwise
NUMBER = r"(-?\d+(?:\.\d+)?)"
WHOLE = re.compile(rf"not between {NUMBER} and {NUMBER}|< ?{NUMBER}|> ?{NUMBER}")
IN_RANGE = re.compile(
    rf"> count\(case when value (?:between {NUMBER} and {NUMBER}|>= {NUMBER}|<= {NUMBER}) then 1 end\)"
)


def as_config(limits: Limits, whole: bool) -> dict[str, str]:
    def condition(band: Band) -> str:
        low, high = band.printed_ends
        if whole:
            return quoted(
                f"not between {low} and {high}" if low and high else f"< {low}" if low else f"> {high}"
            )
        within = f"between {low} and {high}" if low and high else f">= {low}" if low else f"<= {high}"
        return quoted(f"> count(case when value {within} then 1 end)")

    config = {"severity": "error" if limits.fail else "warn"}
    if (warn := limits.warn or limits.fail) and (limits.warn or warn != NONE or not whole):
        config["warn_if"] = condition(warn)
    return config | ({"error_if": condition(limits.fail)} if limits.fail else {})


def limits_in(config: Mapping[str, Any], whole: bool) -> Limits | None:
    """None unless they are plain ranges."""

    def band(key: str) -> Band | None:
        if key not in config:
            return NONE if whole else None
        if not (found := (WHOLE if whole else IN_RANGE).fullmatch(str(config[key]).strip())):
            return None
        low, high = (found[1] or found[3], found[2] or found[4])
        return Band(float(low) if low else None, float(high) if high else None)

    warn, severity = band("warn_if"), str(config.get("severity", "error")).lower()
    if severity == "warn":
        return Limits(warn) if warn else None
    fail = band("error_if")
    return Limits(None if warn == fail else warn, fail) if warn and fail and severity == "error" else None
