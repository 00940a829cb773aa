"""Where the table lies in a sheet: below titles, and above totals."""

import re
from collections.abc import Sequence
from itertools import pairwise

from sodagen.common.progress import remark
from sodagen.errors import InputError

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


def settled_header(rows: Sequence[Sequence[str | None]], name: str, given: int | None) -> int | None:
    """The header's row, once it is plain that no row of data is taken for it."""
    if given:
        if given > len(rows):
            raise InputError(f"{name} has no row {given}. Check --header-row.")
        return given - 1
    if (header := header_row(rows)) is None:
        return None
    if _is_data(rows[header], rows[header + 1 : header + 2]):
        # A header may leave most of its cells empty.
        if not (
            header and sum(map(bool, rows[header - 1])) > 1 and len(rows[header - 1]) == len(rows[header])
        ):
            raise InputError(
                f"{name} has no header: its first full row looks like data. Add one, or give --header-row."
            )
        header -= 1
    if any(any(row) for row in rows[:header]):
        remark(
            f"Took row {header + 1} for the header, and what is above it for a title. "
            "--header-row names another."
        )
    return header


def _is_data(row: Sequence[str | None], following: Sequence[Sequence[str | None]]) -> bool:
    """It has dates or numbers just where the next row has. Rising whole numbers, such as years, are names."""

    def kinds(cells: Sequence[str | None]) -> list[str]:
        patterns = {"date": r"\d+[-./]\d+[-./]\d+.*", "number": r"-?\d[\d.,]*"}
        return [
            next((k for k, p in patterns.items() if re.fullmatch(p, (cell or "").strip())), "")
            for cell in cells
        ]

    figures = [str(cell).strip() for cell, kind in zip(row, kinds(row), strict=True) if kind]
    wholes = [int(figure) for figure in figures if figure.isdigit()]
    steps = {later - earlier for earlier, later in pairwise(wholes)}
    are_names = len(wholes) == len(figures) and (steps in ({1}, {-1}) or all(1900 < n < 2100 for n in wholes))
    return bool(following) and not are_names and kinds(row) == kinds(following[0])
