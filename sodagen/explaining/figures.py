"""An alarm's figure, its usual one and its limits, in the data's own units."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from math import isclose
from statistics import median

from sodagen.calibration.candidate import in_whole_rows
from sodagen.checks.base import Direct, Metric
from sodagen.checks.check import Band
from sodagen.checks.traits import Baseline
from sodagen.common.rounding import plain_number, readable, with_unit
from sodagen.common.text import as_plain_text
from sodagen.explaining.alarm import Alarm
from sodagen.running.results import limits_in_words
from sodagen.sql.terms import Term, count

Totals = Mapping[Term, Mapping[int, float]]


def value_in_words(alarm: Alarm, metric: Metric) -> str:
    """For a metric that is no aggregate, and so has no usual figure to go with it."""
    base, value = metric.base, alarm.result.value
    if base.is_aggregate or not base.wording or not value:
        return ""
    said = base.wording.format(with_unit(readable(value), metric.unit), segment=base.segment_name)
    return as_plain_text(f"{said}. {alarm.limits}" if "{0}" in base.wording else f"{said}.")


def _measures(alarm: Alarm) -> tuple[Term, Term] | None:
    """As it is judged and without caps, if its figure can be put into words."""
    if isinstance(base := alarm.base, Direct) and (base.wording or base.bad_rows):
        return base.measure, base.uncapped.measure
    return None


def aggregates_for(alarm: Alarm) -> Iterator[Term]:
    if alarm.metric and (measures := _measures(alarm)):
        yield from measures
        if of := alarm.metric.share_of:
            yield count(of)


def figures_of(alarm: Alarm, totals: Totals, like: list[int]) -> str:
    """Empty where the check's value says it already, or may not be shown."""
    metric, value = alarm.metric, alarm.result.value
    if not metric or value is None or not (measures := _measures(alarm)):
        return ""
    base, share, baseline = metric.base, metric.share_of, metric.baseline
    if not share and not base.wording:
        return ""
    measured, real, unit = totals[measures[0]], totals[measures[1]], "%" if share else ""
    if share:
        whole = totals[count(share)]
        measured = real = {lag: 100 * rows / whole[lag] for lag, rows in measured.items() if whole.get(lag)}
    now, judged = (own.get(0, 0 if base.is_row_count else None) for own in (real, measured))
    if now is None or judged is None:
        return ""
    earlier = [
        real[lag]
        for lag in (baseline.lags if baseline else like if base.adds_up else real)
        if lag and lag in real
    ]
    usual = median(earlier) if earlier else None
    bands = {
        level: _in_units(alarm.check.band(level), baseline, value, judged, usual)
        for level in ("fail", "warn")
    }
    if base.is_row_count:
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
    said = f"{spelt(now)}% of {whole[0]:,.0f} rows" if share else base.wording.format(spelt(now))
    at_fit = _level_at_fit(metric, value, judged)
    if at_fit and usual and not isclose(at_fit[0], usual, rel_tol=0.05):
        said += f", and was {spelt(at_fit[0])}{unit} at the fit on {at_fit[1]}. Recent periods are off too."
    elif usual is not None and spelt(usual) == spelt(now):
        said += ", as in recent periods."
    else:
        said += "." if usual is None else f", usually {spelt(usual)}{unit}."
    if abs(judged - now) > 0.01 * abs(now):
        said += f" With outliers capped, as the limits have it, {spelt(judged)}."
    in_words = {level: _limit(band, unit, spelt) for level, band in bands.items()}
    return f"{said} {limits_in_words(in_words)}".strip()


def _level_at_fit(metric: Metric, value: float, now: float) -> tuple[float, date] | None:
    """With its date, if that is what the period was compared with."""
    if not (baseline := metric.baseline) or not (anchor := metric.anchored_to) or not value:
        return None
    base = now - value if baseline.pad is None else 100 * (now + baseline.pad) / value - baseline.pad
    return next(((one, anchor.start) for one in anchor.levels if isclose(one, base, rel_tol=1e-5)), None)


def _in_units(
    band: Band | None, baseline: Baseline | None, value: float, now: float, usual: float | None
) -> Band | None:
    """The limits of a comparison with earlier periods, for what those were this time."""
    if not band or not baseline:
        return band
    if (pad := baseline.pad) is None:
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
