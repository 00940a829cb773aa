"""A file's unreadable cells, which Soda sees only as empty ones."""

from collections.abc import Iterator

from sodagen.calibration.bands import tolerance
from sodagen.checks.check import check_key
from sodagen.common.text import as_plain_text
from sodagen.formats.periods import Periods
from sodagen.running.results import Report, Result

USUAL = 0.2  # cells in a period, from which a column has them as a rule


def unreadable_cells(periods: Periods, report: Report) -> Iterator[Result]:
    """A warning for each column that has more in the period than it had when the checks were made."""
    shares = periods.file.facts.unreadable if periods.file.facts else {}
    rows = periods.condition(periods.scope or "1 = 1", report.period)
    for name, cells in periods.source.unreadable_cells(rows).items() if report.rows else ():
        expected = shares.get(name, 0) * (report.rows or 0)
        if cells > (allowed := int(tolerance(2 * expected)) if expected >= USUAL else 0):
            yield Result(
                as_plain_text(f"Every cell of {name} can be read"),
                "warn",
                name,
                cells,
                f"<= {allowed}",
                detail="They hold no number or date, and count as empty.",
                id=check_key((name,), "readable"),
                unit="rows",
            )
