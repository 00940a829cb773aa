"""Whether a change is outside the usual one, and a sentence that says so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, sqrt
from statistics import median

from sodagen.common.rounding import readable
from sodagen.comparing.metrics import is_category
from sodagen.settings.config import matches

# A wide table has tens of thousands of metrics, so a change must be far out to be news.
TIMES_USUAL = 4
FEWEST_CHANGES = 3
LEAST_PSI = 0.1
# The least change that matters, in standard deviations of the column.
IN_DEVIATIONS = {"mean": 0.2, "median": 0.3, "p25": 0.3, "p75": 0.3, "p05": 0.8, "p95": 1.5}
WORDS = {
    "null_share": "Share of NULLs",
    "zero_share": "Share of zeros",
    "empty_share": "Share of empty text",
    "spaces_share": "Share of blank text",
    "duplicate_share": "Share of duplicates",
    "distinct_count": "Number of different values",
    "rows": "Number of rows",
    **{f"p{n:02}": f"The {n}th percentile" for n in (5, 25, 75, 95)},
    "stddev": "Standard deviation",
}


@dataclass(frozen=True)
class Flag:
    score: float  # 1 at the threshold
    note: str


def is_share(metric: str) -> bool:
    return metric.endswith("_share") or is_category(metric)


def tolerance_names(column: str, metric: str) -> tuple[str, ...]:
    return metric, column, f"{column}.{metric}"


def tolerance_for(column: str, metric: str, tolerances: Mapping[str, float]) -> float | None:
    """The last that names the metric, the column, or both as `column.metric`."""
    fitting = (
        value
        for key, value in reversed(list(tolerances.items()))
        if any(matches(name, key) for name in tolerance_names(column, metric))
    )
    return next(fitting, None)


def least_change(metric: str, now: Mapping[str, float], before: Mapping[str, float], rows: int) -> float:
    """Below this a change is chance or of no interest, however steady the metric has been."""
    prefix, _, name = metric.rpartition("_") if metric.startswith(("length_", "days_")) else ("", "", metric)
    base, scoped = before.get(metric, 0), f"{prefix}_" if prefix else ""
    if is_share(metric):
        share = (base + now.get(metric, 0)) / 2
        # Where there were none at all, a few are no chance.
        chance = (2 if base == 0 else 5) * sqrt(2 * share * (1 - share) / rows)
        return max(chance, 2.5 / rows, 0.002 if base == 0 else 0.02)
    deviation = before.get(f"{scoped}stddev", 0)
    reach = before.get(f"{scoped}max", 0) - before.get(f"{scoped}min", 0)
    # Whole numbers with few values jump a whole step when a share barely moves.
    own_step = reach / max(1, before.get("distinct_count", 1) - 1) * 1.01
    step = {"length": 1.01, "days": 0.1}.get(prefix, own_step)
    if name in IN_DEVIATIONS and (prefix != "length" or name == "mean"):
        filled = max(1, rows * (1 - before.get("null_share", 0)))
        return max(
            deviation * IN_DEVIATIONS[name] * max(1, 40 / sqrt(filled)),
            step * (name != "mean"),
            abs(base) * 1e-9,
        )
    if name in ("min", "max"):
        return max(4 * reach, step, abs(base) * 1e-9)
    factors = {"rows": 0.1, "distinct_count": 0.3, "stddev": 1.0, "sum": 0.3}
    extra = {"distinct_count": 3, "rows": 3, "sum": 7 * deviation * sqrt(rows), "stddev": step}.get(name, 0)
    return max(factors[name] * abs(base), extra) if name in factors else inf


def least_psi(bins: int, rows: int, other_rows: int) -> float:
    """Twice what two samples of one distribution reach at the very most."""
    return max(LEAST_PSI, 2 * (bins + 6 * sqrt(bins)) * (1 / rows + 1 / other_rows))


def flag(
    metric: str, now: float, before: float, changes: Sequence[float], least: float, tolerance: float | None
) -> Flag | None:
    """`changes` are those of earlier periods. For PSI, `now` is the change itself."""
    change, share = now - before, is_share(metric)
    if tolerance is not None:
        unit = "" if metric == "psi" else " points" if share else "%"
        limit = tolerance if metric == "psi" else tolerance / 100 * (1 if share else abs(before))
        excess, why = abs(change), f"its tolerance is {readable(tolerance)}{unit}"
    elif len(changes) < FEWEST_CHANGES:
        return None
    else:
        # Counters grow by nature. One broken period makes two large changes, which are left out.
        drift = 0 if metric == "psi" else median(changes)
        usual = sorted(abs(one - drift) for one in changes)[-3 if len(changes) >= 8 else -1]
        limit, excess = max(TIMES_USUAL * usual, least), abs(change - drift)
        # A counter that grows less than usual has not moved much.
        excess = excess if abs(change) > usual + abs(drift) else 0
        moves = f"{readable(100 * (usual + abs(drift)))} points" if share else readable(usual + abs(drift))
        why = f"it usually moves by up to {moves}" if usual or drift else "it usually stays put"
        why = f"it is usually up to {moves}" if metric == "psi" else why
    if excess <= limit or not excess:
        return None
    return Flag(excess / limit if limit else 1e9, f"{_movement(metric, now, before)}; {why}.")


def unheard_of_rows(now: float, before: float, seen: Sequence[float]) -> Flag | None:
    """Weekends make the usual change so large that even an empty period would be within it."""
    if len(seen) < 7 or now == before or 0.6 * min(seen) <= now <= 1.6 * max(seen):
        return None
    lately = f"lately it has been {readable(min(seen))} to {readable(max(seen))}"
    return Flag(1e9, f"{_movement('rows', now, before)}; {lately}.")


def _movement(metric: str, now: float, before: float) -> str:
    if metric == "psi":
        return f"The distribution shifted, with a PSI of {readable(now)}"
    name = WORDS.get(
        metric,
        metric[0].upper() + (metric[1:] if is_category(metric) else metric[1:].replace("_", " ")),
    )
    start, end = (
        f"{readable(100 * value)}%" if is_share(metric) else readable(value) for value in (before, now)
    )
    return f"{name} {'rose' if now > before else 'fell'} from {start} to {end}"
