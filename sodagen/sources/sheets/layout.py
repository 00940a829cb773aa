"""Where the table lies in a sheet: below titles, and above totals."""

import re
from collections.abc import Sequence

from sodagen.progress import remark

HEAD_ROWS = 30
TOTAL = r"(?i)((grand )?totals?|sum|итого|всего):?"


def header_row(rows: Sequence[Sequence[str | None]]) -> int | None:
    """The first row that fills most of the table's width; those above it are titles."""
    filled = [sum(bool(cell and cell.strip("\ufeff \n")) for cell in row) for row in rows]
    widths = sorted(count for count in filled if count)
    if not widths:
        return None
    usual = widths[len(widths) // 2]
    return next(index for index, count in enumerate(filled) if count > usual / 2)


def is_total(cells: Sequence[str | None]) -> bool:
    first, *others = [cell.strip() for cell in cells if cell and cell.strip()] or [""]
    # A row of totals has nothing else but numbers.
    if found := bool(
        re.fullmatch(TOTAL, first) and others and not re.search(r"[^\W\d]|\d-\d", " ".join(others))
    ):
        remark("Passed over the last row, which holds totals.")
    return found


def point_out_renamed(written: Sequence[str], read: Sequence[str]) -> None:
    for own, name in zip(written, read, strict=False):
        if re.fullmatch(rf"{re.escape(own.strip())}_\d+", name):
            remark(
                f"{own.strip()} is called {name} here, "
                "as an earlier column has that name in some letter case."
            )
