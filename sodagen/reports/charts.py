"""The geometry of small SVG charts, which need no script."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

from sodagen.common.rounding import readable

WIDTH, HEIGHT = 360, 64


@dataclass(frozen=True)
class Chart:
    line: str  # SVG points
    zones: list[tuple[str, int, int]]  # level, top and height
    labels: list[tuple[int, float]]  # height and value
    dots: list[tuple[str, int, int]]  # class, x and y
    days: list[tuple[str, int, date]]  # the axis: text anchor, x and period
    values: str  # of each period, with | between, to show under the pointer


@dataclass(frozen=True)
class Bar:
    x: float
    width: float
    height: float


def history_chart(
    points: Sequence[tuple[int, float]],
    days: Sequence[date],
    bands: dict[str, tuple[float | None, float | None]],
    excluded: Collection[int],
) -> Chart:
    """`bands` has, for warn and then fail, the values that are in order."""
    periods, ends = len(days), [end for band in bands.values() for end in band if end is not None]
    # An incident may be so far out that it would flatten all else, so it is drawn at the edge.
    values = [value for period, value in points if period not in excluded] + ends or [0]
    room = (max(values) - min(values)) / 7 or 1
    low, high = min(values) - room, max(values) + room

    def y(value: float) -> int:
        return round(HEIGHT * (high - min(high, max(low, value))) / (high - low))

    def x(period: int) -> int:
        return round(3 + (WIDTH - 6) * (period / (periods - 1) if periods > 1 else 0.5))

    zones = []
    for level, (least, most) in bands.items():
        zones += [(level, 0, y(most) - 1)] if most is not None else []
        zones += [(level, y(least) + 1, HEIGHT - y(least) - 1)] if least is not None else []
    path = [(x(period), min(HEIGHT - 2, max(2, y(value)))) for period, value in points]
    corners = [
        p
        for n, p in enumerate(path)
        if not 0 < n < len(path) - 1 or {path[n - 1][1], path[n + 1][1]} != {p[1]}
    ]
    labels: list[tuple[int, float]] = []
    for end in ends:
        labels += [(y(end), end)] if all(abs(y(end) - taken) >= 10 for taken, _ in labels) else []
    dots = [
        ("excluded" if period in excluded else "only", *place)
        for (period, _), place in zip(points, path, strict=True)
        if period in excluded or len(points) < 10
    ]
    ticks = {periods // 2: "middle"} | ({0: "start", periods - 1: "end"} if periods > 1 else {})
    axis = [(anchor, x(period), days[period]) for period, anchor in ticks.items() if days]
    spelt = {period: readable(value if abs(value) > 1e-9 * room else 0) for period, value in points}
    hover = "|".join(spelt.get(period, "") for period in range(periods))
    return Chart(" ".join(f"{a},{b}" for a, b in corners), zones, labels, dots, axis, hover)


def bars(values: Sequence[object], width: float, height: float) -> list[Bar]:
    """From zero. None at all unless every value is a number that is not negative."""
    numbers = [value for value in values if isinstance(value, int | float) and value >= 0]
    if len(numbers) < len(values) or not any(numbers):
        return []
    step, most = width / len(numbers), max(numbers)
    return [
        Bar(round(n * step, 1), round(0.8 * step, 1), round(height * v / most, 1))
        for n, v in enumerate(numbers)
    ]
