"""CSV and xlsx files as people save them: with titles, empty rows and local spellings."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import polars as pl

from sodagen.errors import InputError, did_you_mean
from sodagen.progress import remark
from sodagen.settings import Settings
from sodagen.spellings import day_or_month_first

HEAD_ROWS = 30
DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y"),
    *("%d %B %Y", "%B %d, %Y"),
)
TIMES = (" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p")
TOTAL = r"(?i)((grand )?totals?|sum|итого|всего):?"
CURRENCY = "[$€£¥₽%]"
# Digits, perhaps in groups of three, and decimals after the given mark.
NUMBERS = {
    ".": r"^[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([,'\s]\d{3})+)(\.\d+)?$",
    ",": r"^[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([.'\s]\d{3})+)(,\d+)?$",
}


def read_csv(path: Path, settings: Settings) -> pl.DataFrame:
    with TemporaryDirectory(prefix="sodagen-") as folder, duckdb.connect() as connection:
        copy = Path(folder, "rows.csv")
        try:
            with path.open(encoding=settings.encoding) as text, copy.open("w", encoding="utf-8") as utf8:
                utf8.writelines(_without_total(line if line.strip(" ") != "\n" else "\n" for line in text))
            return _parse_csv(connection, copy)
        except (UnicodeError, LookupError):
            raise InputError(
                f"{path} is not {settings.encoding} text. Give its encoding, such as --encoding cp1251."
            ) from None
        except (OSError, csv.Error, duckdb.Error) as error:
            line = re.search(r"Line: (\d+)", str(error))
            place = f"line {line[1]} does not" if line else "its rows do not all"
            cause = error.strerror if isinstance(error, OSError) else f"{place} fit the header"
            raise InputError(f"Cannot read {path}: {cause}. Check its separators and quotes.") from None


def _without_total(lines: Iterable[str]) -> Iterator[str]:
    held: list[str] = []  # the last line that has cells, and the empty ones after it
    for line in lines:
        if line.strip('\n\t,;|"'):
            yield from held
            held.clear()
        held.append(line)
    if not (held and _is_total(re.split('[\t,;|"]', held[0]))):
        yield from held


def _is_total(cells: Sequence[str | None]) -> bool:
    first, *others = [cell.strip() for cell in cells if cell and cell.strip()] or [""]
    # A row of totals has nothing else but numbers.
    if found := bool(
        re.fullmatch(TOTAL, first) and others and not re.search(r"[^\W\d]|\d-\d", " ".join(others))
    ):
        remark("Passed over the last row, which holds totals.")
    return found


def _parse_csv(connection: duckdb.DuckDBPyConnection, path: Path) -> pl.DataFrame:
    with path.open(encoding="utf-8-sig") as text:
        head = list(islice(text, HEAD_ROWS))
    # Left to itself, DuckDB passes over rows that do not fit, and takes a padded title for the header.
    splits = {mark: [next(csv.reader([line], delimiter=mark), []) for line in head] for mark in ";\t|,"}
    separator = max(splits, key=lambda mark: _agreement(splits[mark]))
    if (skip := _header_row(splits[separator])) is None:
        return pl.DataFrame()
    options = "$path, delim = $separator, skip = $skip, header = true, quote = '\"', escape = '\"'"
    values = {"path": str(path), "separator": separator, "skip": skip}
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(splits[separator][skip])))
    text_only = connection.sql(
        f"FROM read_csv({options}, auto_detect = false, columns = {{{columns}}})", params=values
    ).pl()
    typed: pl.DataFrame = connection.sql(f"FROM read_csv({options}, sample_size = -1)", params=values).pl()
    if typed.shape != text_only.shape:
        raise csv.Error
    pairs = zip(text_only, typed, strict=True)
    return pl.DataFrame(
        [text.alias(own.name) if _must_stay_text(text, own, separator) else own for text, own in pairs]
    )


def _agreement(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many rows are as wide as the header, and how wide that is."""
    header = _header_row(rows)
    width = 0 if header is None else len(rows[header])
    return (sum(len(row) == width for row in rows) if width > 1 else 0), width


def _must_stay_text(text: pl.Series, typed: pl.Series, separator: str) -> bool:
    if typed.dtype.is_numeric():
        # Codes with leading zeros, digits that a float would lose, and 1.234 where it may be a thousand.
        grouped = text.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$")
        unclear = separator == ";" and grouped.any() and (grouped | text.str.contains(r"^-?\d{1,3}$")).all()
        return unclear or text.str.contains(r"^0\d|^\+\d{8,}$|^\d{19,}$").any()
    # DuckDB settles day or month first without a word.
    return typed.dtype in (pl.Date, pl.Datetime) and not text.str.contains(r"^\s*\d{4}-").all()


def read_xlsx(path: Path, settings: Settings) -> pl.DataFrame:
    import fastexcel  # slow to load

    try:
        book = fastexcel.read_excel(path)
        name = settings.sheet or book.sheet_names[0]
        if name not in book.sheet_names:
            raise InputError(f"{path} has no sheet {name}.{did_you_mean(name, book.sheet_names)}")
        if not settings.sheet and len(book.sheet_names) > 1:
            remark(f"Reading the first sheet, {name}. Choose another with --sheet.")
        cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        if (header := _header_row(cells.head(HEAD_ROWS).rows())) is None:
            return pl.DataFrame()
        rows = len(cells) - header - 1 - _is_total(cells.row(-1))
        return pl.read_excel(
            path,
            sheet_name=name,
            read_options={"header_row": header, "n_rows": rows},
            infer_schema_length=None,
            drop_empty_rows=False,
            raise_if_empty=False,
        )
    except fastexcel.FastExcelError:
        raise InputError(f"Cannot read {path} as an Excel workbook. Save it again as xlsx.") from None


def _header_row(rows: Sequence[Sequence[str | None]]) -> int | None:
    """The first row that fills most of the table's width; those above it are titles."""
    filled = [sum(bool(cell and cell.strip("\ufeff \n")) for cell in row) for row in rows]
    widths = sorted(count for count in filled if count)
    if not widths:
        return None
    usual = widths[len(widths) // 2]
    return next(index for index, count in enumerate(filled) if count > usual / 2)


def tidy(frame: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Drops empty rows, and gives numbers and dates in local spellings their types."""
    if not frame.width:
        raise InputError("The file is empty: it has no header and no rows.")
    filled = frame.filter(pl.any_horizontal(pl.all().cast(pl.String).str.strip_chars() != ""))
    if empty := len(frame) - len(filled):
        remark(f"Passed over {empty:,} empty rows.")
    unnamed = [c.name for c in filled if re.fullmatch(r"column\d+", c.name) and c.null_count() == len(c)]
    return pl.DataFrame([_typed(column, settings) for column in filled.drop(unnamed)])


def _typed(column: pl.Series, settings: Settings) -> pl.Series:
    column = column.alias(column.name.strip())
    if column.dtype != pl.String or column.null_count() == len(column):
        return column
    text = column.str.strip_chars()
    if (numbers := _as_numbers(text, settings.decimal)) is not None:
        return numbers
    if (times := _as_times(text, settings.date_format)) is not None:
        return times
    # A space after each separator.
    return column.str.strip_prefix(" ") if column.str.starts_with(" ").all() else column


def _as_numbers(written: pl.Series, decimal: str | None) -> pl.Series | None:
    signs = written.str.extract(f"({CURRENCY})").drop_nulls().unique()
    # Accountants put what is negative in parentheses. Several currencies in one column are no one measure.
    text = written.str.replace(r"^\((.*\d[.,]\d.*)\)$", "-$1")
    text = text.str.replace(rf"\s?{CURRENCY}\s?", "") if len(signs) == 1 else text
    marks = [mark for mark, pattern in NUMBERS.items() if text.str.contains(pattern).all()]
    if not marks or text.str.contains(r"^\+\d{8,}$|^\d{19,}$").any():
        return None
    if len(marks) > 1 and text.str.contains("[.,]").any() and not decimal:
        raise InputError(
            f"In {text.name}, the mark before the last three digits could set off decimals or thousands. "
            "Say which mark sets off decimals in this file: --decimal . or --decimal ,"
        )
    if len(signs) == 1:
        remark(f"Read {text.name} as numbers, without the {signs[0]}.")
    mark = decimal if decimal in marks else marks[0]
    plain = text.str.replace_all(rf"[^-\d{mark}]", "").str.replace(",", ".")
    return plain.cast(pl.Float64 if plain.str.contains(".", literal=True).any() else pl.Int64)


def _as_times(text: pl.Series, preferred: str | None) -> pl.Series | None:
    values = text.drop_nulls()
    if values.str.contains(r"^[A-Za-z]{3,9}[ -]\d{4}$").all():
        text, values = (
            ("1 " + part).str.replace("-", " ").alias(text.name) for part in (text, values)
        )  # a month
    if not values.str.contains(r"\d[-/., ]+(\d|[A-Za-z]{3})").all():
        return None
    readings: dict[str, pl.Series] = {}
    for date in (preferred, *DATES) if preferred else DATES:
        for time in TIMES if ":" in values[0] else ("",):
            # A year of two digits also parses as %Y.
            years = values.head(1).str.to_datetime(date + time, strict=False).dt.year()
            if years.fill_null(0)[0] > 100:
                parsed = text.str.to_datetime(date + time, strict=False, time_unit="us")
                parsed = parsed if time else parsed.dt.date()
                if parsed.count() == len(values) and not any(map(parsed.equals, readings.values())):
                    readings[date] = parsed
    if len(readings) > 1 and preferred not in readings:
        raise day_or_month_first(text.name, list(readings))
    return next(iter(readings.values()), None)
