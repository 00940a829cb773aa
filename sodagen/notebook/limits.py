"""The fields in which a person changes one check's limits, beside its chart."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from math import isfinite

import ipywidgets as widgets

from sodagen.checks.check import Band, Limits
from sodagen.common.rounding import plain_number
from sodagen.errors import InputError
from sodagen.generating.listing import Line
from sodagen.reports.pages import render

SIDES = ("below", "above")


class LimitEditor(widgets.HBox):  # type: ignore[misc]
    """There is one, which moves from check to check. `changed` gets each valid change."""

    def __init__(self, changed: Callable[[Line, Limits], None]) -> None:
        self.line: Line | None = None
        self.problem, self._changed, self._periods = "", changed, tuple[date, ...]()
        looks = {
            "layout": {"width": "15em"},
            "style": {"description_width": "6.5em"},
            "placeholder": "no limit",
        }
        self.fields = {
            (level, side): widgets.Text(description=f"{level.capitalize()} {side}", **looks)
            for level in ("warn", "fail")
            for side in SIDES
        }
        for field in self.fields.values():
            field.observe(lambda _: self._read(), "value")
        self.chart = widgets.HTML(layout={"flex": "1 1 16em", "min_width": "0"})
        layout = {"flex_flow": "row wrap", "width": "100%", "margin": "0 0 8px"}
        super().__init__([widgets.VBox(list(self.fields.values())), self.chart], layout=layout)

    def show(self, line: Line, limits: Limits, periods: Sequence[date]) -> None:
        self.line, self._periods = None, tuple(periods)
        for (level, side), field in self.fields.items():
            band = getattr(limits, level)
            end = band and (band.low, band.high)[SIDES.index(side)]
            field.value = _shown(end)
            field.layout.display = None if band else "none"
        self.line, self.problem = line, ""
        self._draw(line, limits)

    def shut(self) -> None:
        self.line, self.problem = None, ""

    def _read(self) -> None:
        if not (line := self.line):
            return
        try:
            limits, self.problem = self._limits(line), ""
        except InputError as error:
            self.problem = str(error)
            self.chart.value = render("form", status=self.problem, is_error=True)
            return
        self._draw(line, limits)
        self._changed(line, limits)

    def _draw(self, line: Line, limits: Limits) -> None:
        outcomes = [limits.judge(value) for value in line.points.values()]
        self.chart.value = render(
            "form", chart=line.chart(self._periods, limits), unit=line.unit, outcomes=outcomes
        )

    def _limits(self, line: Line) -> Limits:
        bands = {}
        for level, band in line.bands.by_level.items():
            texts = (self.fields[level, side].value for side in SIDES)
            ends = zip(texts, (band.low, band.high), strict=True)
            low, high = (end if text == _shown(end) else _number(text) for text, end in ends)
            if low is None and high is None:
                raise InputError(f"Give a number at which it {level}s. To drop the check, untick it.")
            if low is not None and high is not None and low > high:
                raise InputError(
                    f"“{level.capitalize()} below” is higher than “{level.capitalize()} above”. Swap them."
                )
            bands[level] = Band(low, high)
        return Limits(**bands)


def _shown(end: float | None) -> str:
    """A limit such as `> 0` starts a hair above its number."""
    return "" if end is None else plain_number(0 if abs(end) < 1e-300 else float(f"{end:.15g}"))


def _number(text: str) -> float | None:
    if not text.strip():
        return None
    with suppress(ValueError):
        if isfinite(number := float(text)) and abs(number) < 1e18:
            return number
    raise InputError(f"“{text}” is not a number. Write it like 1250.5, with no comma or unit.")
