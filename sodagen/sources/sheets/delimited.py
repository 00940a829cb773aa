"""CSV, with any of the usual separators."""

import csv
import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import duckdb
import polars as pl

from sodagen.errors import InputError
from sodagen.settings.config import matches
from sodagen.settings.model import Settings
from sodagen.sources.sheets.layout import (
    HEAD_ROWS,
    header_row,
    notes_below,
    point_out_renamed,
    settled_header,
)
from sodagen.table import refuse_too_wide

LONGEST_LINE = 16_000_000  # bytes
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


def read_csv(path: Path, settings: Settings) -> pl.DataFrame:
    with TemporaryDirectory(prefix="sodagen-") as folder, duckdb.connect() as connection:
        copy = Path(folder, "rows.csv")
        try:
            with path.open(encoding=settings.encoding) as text, copy.open("w", encoding="utf-8") as utf8:
                utf8.writelines(_lines(text, path))
            return _parse_csv(connection, copy, path.name, settings)
        except (UnicodeError, LookupError):
            raise InputError(
                f"{path} is not {settings.encoding} text. Give its encoding, "
                "such as --encoding cp1251 or utf-16."
            ) from None
        except (OSError, csv.Error, duckdb.Error) as error:
            line = re.search(r"Line: (\d+)", str(error))
            place = f"line {line[1]} does not" if line else "its rows do not all"
            cause = error.strerror if isinstance(error, OSError) else f"{place} fit the header"
            raise InputError(f"Cannot read {path}: {cause}. Check its separators and quotes.") from None


def _lines(text: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE + 1), ""), 1):
        if len(line) > LONGEST_LINE / 4 and len(line.encode()) > LONGEST_LINE:
            raise InputError(
                f"In {path}, line {number:,} is longer than the limit of 16 MB. Shorten it, or use Parquet."
            )
        yield line if line.strip(" ") != "\n" else "\n"


def _cut_notes(path: Path, separator: str, table: Sequence[Sequence[str]]) -> None:
    """`table` has the header and the first rows."""
    with path.open("rb") as file:
        size, tail = path.stat().st_size, deque(file, HEAD_ROWS)
    lines = [line.decode() for line in tail]
    # After a line with an open quote, the next may be the rest of its cell.
    lines = lines[max((n + 1 for n, line in enumerate(lines) if line.count('"') % 2), default=0) :]
    if notes := notes_below(list(csv.reader(lines, delimiter=separator)), table):
        os.truncate(path, size - sum(map(len, list(tail)[-notes:])))


def _parse_csv(
    connection: duckdb.DuckDBPyConnection, path: Path, name: str, settings: Settings
) -> pl.DataFrame:
    with path.open(encoding="utf-8-sig") as text:
        head = list(islice(text, HEAD_ROWS + (settings.header_row or 0)))
    # Left to itself, DuckDB passes over rows that do not fit, and takes a padded title for the header.
    splits = {mark: list(csv.reader(head, delimiter=mark)) for mark in ";\t|,"}
    separator = max(splits, key=lambda mark: _agreement(splits[mark]))
    # One column of numbers with decimal commas.
    if (
        len(head) > 1
        and "," not in head[0]
        and all(re.fullmatch(r"\s*(-?\d+(,\d+)?)?\s*", line) for line in head[1:])
    ):
        separator = ";"
    if (skip := settled_header(splits[separator], name, settings.header_row)) is None:
        return pl.DataFrame()
    refuse_too_wide(name, len(splits[separator][skip]))
    _cut_notes(path, separator, splits[separator][skip:])
    options = "$path, delim = $separator, skip = $skip, header = true, quote = '\"', escape = '\"'"
    options += f", max_line_size = {LONGEST_LINE}, buffer_size = {2 * LONGEST_LINE}"
    values = {"path": str(path), "separator": separator, "skip": skip}
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(splits[separator][skip])))
    text_only = connection.sql(
        f"FROM read_csv({options}, auto_detect = false, columns = {{{columns}}})", params=values
    ).pl()
    # Left to guess, it takes #N/A for a comment, and gives up on two spellings of dates. 1.0 knows no
    # comments.
    options += ", dateformat = '%Y-%m-%d'" + (
        "" if duckdb.__version__.startswith("1.0.") else ", comment = ''"
    )
    guessed = connection.sql(f"FROM read_csv({options}, sample_size = -1)", params=values)
    # What is text is not read a second time.
    places = [n for n, type_ in enumerate(guessed.types) if str(type_) != "VARCHAR"]
    typed = guessed.select(", ".join(["0", *(f"#{n + 1} AS c{n}" for n in places)])).pl()
    if (len(typed), len(guessed.columns)) != text_only.shape:
        raise csv.Error
    point_out_renamed(splits[separator][skip], guessed.columns)

    def chosen(name: str, text: pl.Series) -> pl.Series:
        stays_text = (
            text.name not in typed
            or settings.column_types.get(name.strip()) == "varchar"
            or any(matches(name.strip(), pattern) for pattern in settings.text_columns)
            or _must_stay_text(text, typed[text.name], separator)
        )
        return (text if stays_text else typed[text.name]).alias(name)

    return pl.DataFrame(list(map(chosen, guessed.columns, text_only)))


def _agreement(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many rows are as wide as the header, and how wide that is."""
    header = header_row(rows)
    width = 0 if header is None else len(rows[header])
    return (sum(len(row) == width for row in rows) if width > 1 else 0), width


def _must_stay_text(text: pl.Series, typed: pl.Series, separator: str) -> bool:
    if typed.dtype.is_numeric():
        # Codes such as 007 and 12E3, digits that a float would lose, and 1.234 where it may be a thousand.
        grouped = text.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$")
        unclear = separator == ";" and grouped.any() and (grouped | text.str.contains(r"^-?\d{1,3}$")).all()
        return unclear or text.str.contains(r"^0[\dxXbB]|^\+\d{8,}$|^\d{19,}$|^\d+[eE]\d+$|_").any()
    # DuckDB settles day or month first without a word, and passes over a zone's name.
    is_unsure = not text.str.contains(r"^\s*\d{4}-").all() or text.str.ends_with("UTC").any()
    return typed.dtype in (pl.Date, pl.Datetime) and is_unsure
