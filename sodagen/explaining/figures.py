"""An alarm's figure, its usual one and its limits, in the data's own units."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from statistics import median

from sodagen.calibration.candidate import in_whole_rows
from sodagen.checks.check import Band
from sodagen.checks.comparisons import Relative, SameAsBefore
from sodagen.checks.measures import ROWS
from sodagen.checks.members import MemberShift
from sodagen.checks.metrics import Counting, Derived, Direct, Metric, Percent, Rows
from sodagen.checks.summaries import AverageLength, DistinctCount, Highest, Lowest, Mean, Span, Summary, Total
from sodagen.common.rounding import plain_number, readable
from sodagen.explaining.alarm import Alarm
from sodagen.running.results import limits_in_words
from sodagen.sql.terms import Term, count

WORDS: dict[type[Metric], str] = {
    Rows: "{0} rows",
    Mean: "The average is {0}",
    Total: "The total is {0}",
    Highest: "The highest is {0}",
    Lowest: "The lowest is {0}",
    Span: "From lowest to highest is {0}",
    AverageLength: "The average length is {0}",
    DistinctCount: "{0} different ones",
}
Totals = Mapping[Term, Mapping[int, float]]


def layers(metric: Metric | None) -> Iterator[Metric]:
    """From the outermost in."""
    while metric:
        yield metric
        metric = metric.metric if isinstance(metric, Derived) else None


def aggregates_for(alarm: Alarm) -> Iterator[Term]:
    if isinstance(base := alarm.base, Counting) or (isinstance(base, Direct) and type(base) in WORDS):
        yield from (base.measure, _uncapped(base))
        yield from (count(one.of) for one in layers(alarm.metric) if isinstance(one, Percent))


def _uncapped(base: Direct) -> Term:
    return (replace(base, low_cap=None, high_cap=None) if isinstance(base, Summary) else base).measure


def figures_of(alarm: Alarm, totals: Totals, like: list[int]) -> str:
    """Empty where the check's value says it already, or may not be shown."""
    base, value = alarm.base, alarm.result.value
    share = next((one for one in layers(alarm.metric) if isinstance(one, Percent)), None)
    relative = next((one for one in layers(alarm.metric) if isinstance(one, Relative)), None)
    if value is not None and isinstance(base, MemberShift):
        limits = limits_in_words({"fail": alarm.result.fail_limit, "warn": alarm.result.warn_limit})
        return f"A member has moved {readable(value)} times as far as it usually does. {limits}"
    if value and isinstance(base, SameAsBefore):
        return "It has the very same values."
    if value is None or not isinstance(base, Direct) or base.measure not in totals:
        return ""
    if not share and type(base) not in WORDS:
        return ""
    measured, real, unit = totals[base.measure], totals[_uncapped(base)], "%" if share else ""
    if share:
        whole = totals[count(share.of)]
        measured = real = {lag: 100 * rows / whole[lag] for lag, rows in measured.items() if whole.get(lag)}
    now, judged = (own.get(0, 0 if base.measure == ROWS else None) for own in (real, measured))
    if now is None or judged is None:
        return ""
    is_sum = isinstance(base, Rows | Total)
    earlier = [
        real[lag] for lag in (relative.lags if relative else like if is_sum else real) if lag and lag in real
    ]
    usual = median(earlier) if earlier else None
    bands = {
        level: _in_units(alarm.check.band(level), relative, value, judged, usual)
        for level in ("fail", "warn")
    }
    if isinstance(base, Rows):
        bands = {level: band and in_whole_rows(band) for level, band in bands.items()}
    # Around a longitude, three digits would show all limits as one.
    ends = {
        judged,
        *(end for band in bands.values() if band for end in (band.low, band.high) if end is not None),
    }
    spelt = (
        readable
        if len(set(map(readable, ends))) == len(ends)
        else lambda one: plain_number(float(f"{one:.6g}"))
    )
    said = f"{spelt(now)}% of {whole[0]:,.0f} rows" if share else WORDS[type(base)].format(spelt(now))
    said += "." if usual is None else f", usually {spelt(usual)}{unit}."
    if abs(judged - now) > 0.01 * abs(now):
        said += f" With outliers capped, as the limits have it, {spelt(judged)}."
    in_words = {level: _limit(band, unit, spelt) for level, band in bands.items()}
    return f"{said} {limits_in_words(in_words)}".strip()


def _in_units(
    band: Band | None, relative: Relative | None, value: float, now: float, usual: float | None
) -> Band | None:
    """The limits of a comparison with earlier periods, for what those were this time."""
    if not band or not relative:
        return band
    if (pad := relative.pad) is None:
        return Band(*(None if end is None else now - value + end for end in (band.low, band.high)))
    if not value and usual is None:
        return None
    base = 100 * (now + pad) / value if value else (usual or 0) + pad
    return Band(*(None if end is None else max(0, end * base / 100 - pad) for end in (band.low, band.high)))


def _limit(band: Band | None, unit: str, spelt: Callable[[float], str]) -> str | None:
    low, high = (
        (None if end is None else spelt(end) + unit for end in (band.low, band.high))
        if band
        else (None, None)
    )
    if low and high:
        return f"between {low} and {high}" if low != high else f"= {low}"
    return f">= {low}" if low else f"<= {high}" if high else None
