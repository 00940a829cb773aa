"""Where the table lies in a sheet: below titles, and above notes and totals."""

import re
from collections.abc import Sequence
from itertools import pairwise

from sodagen.common.progress import remark
from sodagen.errors import InputError

HEAD_ROWS = 30
TOTAL = r"(?i)((grand )?totals?|sum|итого|всего):?"
Row = Sequence[str | None]


def _filled(row: Row) -> list[str]:
    return [text for cell in row if cell and (text := cell.strip("\ufeff \n"))]


def _has_figures(row: Row) -> bool:
    return any(re.match(r"[-+($€£]*\d", cell) for cell in _filled(row))


def header_row(rows: Sequence[Row]) -> int | None:
    """The first row that fills most of the table's width; those above it are titles and details."""
    filled = [len(_filled(row)) for row in rows]
    if not (widths := sorted(count for count in filled if count)):
        return None
    # Rows that only continue a description may be half of all.
    usual = widths[3 * len(widths) // 4]
    first = next(index for index, count in enumerate(filled) if count > usual / 2)
    # Details such as `Account,123` fill most of a narrow table's width too.
    fullest = next(index for index, count in enumerate(filled) if count >= usual)
    below = [_has_figures(row) for row in rows[fullest + 1 :] if _filled(row)]
    is_header = not _has_figures(rows[fullest]) and sum(below) > 0.4 * len(below)
    return fullest if is_header and filled[first] <= 2 else first


def notes_below(last: Sequence[Row], table: Sequence[Row]) -> int:
    """How many of the `last` rows are notes or totals. `table` has the header and the first rows."""
    width, firsts = len(_filled(table[0])), [row[:1] for row in table[1:] if _filled(row[:1])]
    starts_with_figures = sum(map(_has_figures, firsts)) > 0.8 * len(firsts)
    notes, apart = 0, False
    for count, row in enumerate(reversed(last), 1):
        cells = _filled(row)
        is_short = width > 1 and len(cells) <= min(2, width - 1)
        is_worded = bool(cells) and bool(re.search(r"[^\W\d]{2}", cells[0])) and not _has_figures(cells[:1])
        if not cells:
            notes = count if apart else notes
        elif _is_total(cells):
            notes = count
        elif is_short and is_worded and cells[0] == (row[0] or "").strip():
            # Among words in the first column, a note is told by its length, and by an empty row above it.
            is_sentence = len(row) < len(table[0]) and len(cells[0].split()) > 2
            notes = count if starts_with_figures or is_sentence else notes
            apart = len(cells[0].split()) > 2 or cells[0].endswith(":")
        else:
            break
    if passed := sum(bool(_filled(row)) for row in last[len(last) - notes :]):
        what = "row, which holds" if passed == 1 else f"{passed} rows, which hold"
        remark(f"Passed over the last {what} {'totals' if _is_total(_filled(last[-notes])) else 'notes'}.")
    return notes


def _is_total(cells: Sequence[str]) -> bool:
    first, *others = cells or [""]
    # A row of totals has nothing else but numbers.
    return bool(re.fullmatch(TOTAL, first) and others and not re.search(r"[^\W\d]|\d-\d", " ".join(others)))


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
