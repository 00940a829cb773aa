"""Days on which a metric jumps month after month: closing, payday, billing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from sodagen.calibration.bands import noise_floor, on_scale
from sodagen.calibration.points import Point, median, robust_stddev
from sodagen.checks.check import Usual
from sodagen.checks.comparisons import Exemption, days_left

EDGE = 3  # days, since closing moves off weekends
DEVIATIONS = 4
MOST_OTHER_JUMPS = 4  # with more, the metric is merely wild, or follows the week


def with_monthly_days(
    exemption: Exemption, points: Sequence[Point], expect: Usual, periods: Sequence[date]
) -> Exemption:
    values = on_scale(points, expect)
    centre = median(values)
    reach = max(expect.least, DEVIATIONS * max(robust_stddev(values), noise_floor(points, expect)))
    days = [periods[point.period] for point in points]
    jumps = [day for day, value in zip(days, values, strict=True) if abs(value - centre) > reach]
    if len(jumps) < 2:
        return exemption

    def edge(distance: Callable[[date], int]) -> int:
        near = [day for day in jumps if distance(day) <= EDGE]
        months = sum(distance(day) == 1 for day in days)
        if len({day.month for day in near}) < max(2, months - 1):
            return 0
        return EDGE if max(map(distance, near)) > 1 else 1

    def always(number: int) -> bool:
        return sum(day.day == number for day in jumps) >= max(3, sum(day.day == number for day in days))

    start, end = edge(lambda day: day.day), edge(lambda day: days_left(day) + 1)
    month_days = tuple(number for number in range(1, 29) if number <= start or always(number))
    others = [day for day in jumps if day.day not in month_days and days_left(day) >= end]
    return (
        replace(exemption, month_days=month_days, month_end=end)
        if len(others) <= MOST_OTHER_JUMPS
        else exemption
    )
