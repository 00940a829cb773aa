"""Tables for a spreadsheet, in which a name that starts like a formula stays text."""

from collections.abc import Mapping
from datetime import datetime
from io import BytesIO
from pathlib import Path

import polars as pl

from sodagen.common.files import save
from sodagen.errors import InputError

MOST_ROWS = 1_048_575  # of an Excel sheet, below its header


def sheet_path(path: str | Path) -> Path:
    if Path(path).suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"Cannot tell how to write {path}. End its name with .csv or .xlsx.")
    return Path(path)


def save_sheets(path: str | Path, sheets: Mapping[str, pl.DataFrame], force: bool) -> None:
    """A CSV file takes the last of them."""
    is_csv = (path := sheet_path(path)).suffix.lower() == ".csv"
    save({path: as_csv([*sheets.values()][-1]) if is_csv else as_xlsx(sheets)}, force)


def as_csv(frame: pl.DataFrame) -> str:
    text = pl.col(pl.String)
    number = text.str.contains(r"^-[\d.]+(e[-+]?\d+)?$")
    safe = pl.when(number).then(text).otherwise(text.str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
    header = pl.DataFrame([frame.columns], orient="row").select(safe)
    return header.write_csv(include_header=False) + frame.with_columns(safe).write_csv(include_header=False)


def as_xlsx(sheets: Mapping[str, pl.DataFrame]) -> bytes:
    from xlsxwriter import Workbook  # slow to load

    content = BytesIO()
    with Workbook(
        content, {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    ) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # so that the same rows give the same bytes
        styles = {
            "head": book.add_format({"bold": True}),
            "date": book.add_format({"num_format": "yyyy-mm-dd"}),
            "datetime": book.add_format({"num_format": "yyyy-mm-dd hh:mm"}),
        }
        for name, frame in sheets.items():
            if len(frame) > MOST_ROWS:
                raise InputError(f"{len(frame):,} rows do not fit an Excel sheet. Save them as CSV.")
            sheet = book.add_worksheet(name)
            # Left to itself, xlsxwriter takes `{=...}` for a formula whatever its options say.
            sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
            sheet.write_row(0, 0, frame.columns, styles["head"])
            for place, column in enumerate(frame):
                sheet.write_column(
                    1, place, column.to_list(), styles.get(column.dtype.base_type().__name__.lower())
                )
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(frame), frame.width - 1)
            sheet.autofit(500)
    return content.getvalue()
