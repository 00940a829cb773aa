"""One sheet of an xlsx file."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile

import polars as pl

from sodagen.common.progress import remark
from sodagen.errors import InputError, did_you_mean
from sodagen.settings.model import Settings
from sodagen.sources.sheets.layout import HEAD_ROWS, notes_below, point_out_renamed, settled_header
from sodagen.table import refuse_too_wide

UNNAMED = "__UNNAMED__"  # and its place, as fastexcel calls a column with an empty header
MOST_MEGABYTES = 1000  # unpacked


def read_xlsx(path: Path, settings: Settings) -> pl.DataFrame:
    import fastexcel  # slow to load

    try:
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_MEGABYTES * 1_000_000:
                raise InputError(
                    f"{path} unpacks to more than the limit of {MOST_MEGABYTES:,} MB. Save it as CSV."
                )
        book = fastexcel.read_excel(path)
        name = settings.sheet or book.sheet_names[0]
        if name not in book.sheet_names:
            raise InputError(f"{path} has no sheet {name}.{did_you_mean(name, book.sheet_names)}")
        if not settings.sheet and len(book.sheet_names) > 1:
            remark(f"Reading the first sheet, {name}. Choose another with --sheet.")
        cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        if (
            header := settled_header(
                cells.head(HEAD_ROWS + (settings.header_row or 0)).rows(), path.name, settings.header_row
            )
        ) is None:
            return pl.DataFrame()
        refuse_too_wide(path.name, cells.width)
        below = cells[header + 1 :]
        rows = len(below) - notes_below(
            below.tail(HEAD_ROWS).rows(), cells[header : header + HEAD_ROWS].rows()
        )
        frame = pl.read_excel(
            path,
            sheet_name=name,
            read_options={"header_row": header, "n_rows": rows},
            infer_schema_length=None,
            drop_empty_rows=False,
            raise_if_empty=False,
        )
        point_out_renamed(
            [cell for cell in cells.row(header) if cell],
            [n for n in frame.columns if not n.startswith(UNNAMED)],
        )
        return frame.rename(lambda own: own.replace(UNNAMED, "column"))
    except (fastexcel.FastExcelError, BadZipFile, OSError):
        raise InputError(f"Cannot read {path} as an Excel workbook. Save it again as xlsx.") from None
