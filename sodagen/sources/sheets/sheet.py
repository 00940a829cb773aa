"""CSV and xlsx files as people save them: with titles, empty rows and local spellings."""

import gzip
import re
import zlib
from collections.abc import Callable
from datetime import date
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from sodagen.checks.date_guessing import fitting_spellings, look_like_dates
from sodagen.common.progress import remark
from sodagen.errors import InputError
from sodagen.settings.config import matches
from sodagen.settings.model import Settings
from sodagen.sources.sheets.cells import (
    NUMBERS,
    are_numbers,
    as_numbers,
    as_times,
    as_times_of_day,
    bare_numbers,
    in_two_spellings,
)
from sodagen.sources.sheets.delimited import read_csv
from sodagen.sources.sheets.json_lines import read_json_lines
from sodagen.sources.sheets.layout import point_out_renamed
from sodagen.sources.sheets.workbook import read_xlsx
from sodagen.table import ID_WORDS, words_of

READERS: dict[str, Callable[[Path, Settings], pl.DataFrame]] = {
    ".csv": read_csv,
    ".tsv": read_csv,
    ".txt": read_csv,
    ".xlsx": read_xlsx,
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_lines),
    ".gz": lambda path, settings: _unpacked(path, settings),
}
MOST_UNPACKED = 4 * 10**9  # bytes
TYPES = {
    "varchar": pl.String(),
    "bigint": pl.Int64(),
    "double": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Date(),
    "timestamp": pl.Datetime("us"),
}
NUMBER = "|".join(NUMBERS.values())
UNIT = r"(?i)(?!#?n/?a$|null$|nan$|none$|[-?]+$)\D{1,15}\d?\W?"  # and no word for a missing value
NO_VALUE = r"(?i)^(#?n/?a|null|nan|none|[-?]+)$"
FEW = 0.05  # of a column's cells may be unreadable, before it is taken for text
LONGEST_SPELT = 100  # characters of a number or a date
EXCEL_EPOCH = date(1899, 12, 30)


class Sheet:
    """A file's rows, and the spellings that its values settled, which another day's file may leave open."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.settings, self.learned = settings, dict[str, str]()
        self.unreadable: dict[str, pl.Series] = {}  # for each column that has such cells, whether a row's is
        frame = READERS[path.suffix.lower()](path, settings)
        if not frame.width:
            raise InputError("The file is empty: it has no header and no rows.")
        filled = frame.filter(pl.any_horizontal(_is_filled(column) for column in frame))
        if empty := len(frame) - len(filled):
            remark(f"Passed over {empty:,} empty rows.")
        if _starts_with_units(filled):
            remark("Passed over the row under the header, which holds units.")
            filled = filled[1:]
        named = [c for c in filled if not (re.fullmatch(r"column\d+", c.name) and c.null_count() == len(c))]
        names = _distinct([re.sub(r"\s*\n\s*", " ", column.name.strip()) for column in named])
        point_out_renamed([column.name for column in named], names)
        self.rows = pl.DataFrame(
            [self._column(column.alias(name)) for column, name in zip(named, names, strict=True)]
        )

    def _typed(self, column: pl.Series) -> pl.Series:
        typed, wanted = self._as_spelt(column), self.settings.column_types.get(column.name, "")
        if typed.dtype.is_numeric() and wanted in ("", "date", "timestamp") and _holds_day_numbers(typed):
            remark(f"Read {column.name} as Excel's numbers for dates.")
            days = typed + (EXCEL_EPOCH - date(1970, 1, 1)).days
            if (days == days.floor()).all():
                return days.cast(pl.Int32).cast(pl.Date)
            return ((86_400 * days).round().cast(pl.Int64) * 10**6).cast(pl.Datetime("us"))
        # pandas writes 7.0 in a column of whole numbers that has a gap.
        is_whole = wanted == "bigint" or (not wanted and ID_WORDS.intersection(words_of(column.name)[-1:]))
        if typed.dtype.is_float() and is_whole and ((typed == typed.floor()) & (typed.abs() < 2**53)).all():
            return typed.cast(pl.Int64)
        return typed

    def _as_spelt(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or column.null_count() == len(column):
            return column
        text = column.str.strip_chars().str.normalize("NFKC").replace("", None)
        if not text.count():
            return column
        if _is_plainly_text(text):
            return _unpadded(column)
        typed = self._whole(text)
        if typed is None and (typed := self._with_bad_cells(text)) is not None:
            self.unreadable[column.name] = bad_cells = text.is_not_null() & typed.is_null()
            # The value itself may be personal, so only its place is told.
            remark(
                f"Read {text.name} as {'numbers' if typed.dtype.is_numeric() else 'dates'}. "
                f"Its other cells count as empty: {bad_cells.sum():,}, "
                f"the first in data row {bad_cells.arg_true()[0] + 1:,}. "
                "--text-columns keeps a column as text."
            )
        if typed is None:
            # A schema check tells what a known column has become, and SQL reads some more spellings.
            if column.name not in self.settings.column_types and look_like_dates(text):
                _refuse_unknown_spelling(text, self.settings.date_format)
            _point_out_bad_cells(text)
        return _unpadded(column) if typed is None else typed

    def _whole(self, text: pl.Series, most_unread: float = 0) -> pl.Series | None:
        if numbers := as_numbers(text, self.settings.decimal):
            self.learned |= {"decimal": numbers[1]} if numbers[1] == "," else {}
            return numbers[0]
        if times := as_times(text, self.settings.date_format, most_unread):
            self.learned |= {"date_format": times[1]} if re.match("%[dm][/-]%[dm]|%y", times[1]) else {}
            return times[0]
        if (mixed := in_two_spellings(text, self.settings.date_format)) is not None:
            remark(f"Read {text.name} in the two spellings that it has.")
            return mixed
        if text.str.to_lowercase().is_in(["true", "false"]).all():
            return text.str.to_lowercase() == "true"
        # Without the word, 3:45 may be the length of a song.
        return as_times_of_day(text) if {"time", "время"}.intersection(words_of(text.name)) else None

    def _with_bad_cells(self, text: pl.Series) -> pl.Series | None:
        """The numbers or dates, if few cells are anything else."""
        text = text.set(text.str.contains(NO_VALUE).fill_null(False), None)
        is_known = self.settings.column_types.get(text.name, "").startswith(
            ("bigint", "double", "date", "timestamp")
        )
        most = text.count() / 2 if is_known else max(text.count() >= 10, FEW * text.count())
        bare, decimal = bare_numbers(text)[0], self.settings.decimal
        fits = max((are_numbers(bare, mark) for mark in (decimal or NUMBERS)), key=pl.Series.sum)
        bad_cells = bare.filter(~fits)
        most += int(bad_cells.str.contains(NUMBER).sum()) if decimal else 0
        # Among whole numbers, C536 is a code and 5+ a band.
        has_codes = not bare.filter(fits).str.contains("[.,]").any() and bad_cells.str.contains(r"\d").any()
        is_named = len(bad_cells) > 0 and not ID_WORDS.isdisjoint(words_of(text.name))
        if len(bad_cells) > most and not is_known:
            _refuse_two_marks(bare)
        if fits.any() and len(bad_cells) <= most and (is_known or not (has_codes or is_named)):
            return self._whole(text.set(~fits.fill_null(True), None))
        return self._whole(text, most) if text.count() else None

    def _column(self, read: pl.Series) -> pl.Series:
        """In its declared type where that loses nothing: a day's file may lack decimals, or values."""
        wanted = TYPES.get(self.settings.column_types.get(read.name, ""))
        if read.dtype.is_nested():
            return read
        if wanted == pl.String or any(matches(read.name, name) for name in self.settings.text_columns):
            return _unpadded(read.cast(pl.String))
        typed = self._typed(read)
        widens = (typed.dtype, wanted) in ((pl.Int64(), pl.Float64()), (pl.Date(), pl.Datetime("us")))
        widens |= wanted == pl.Datetime and read.dtype == pl.String and read.str.ends_with("UTC").all()
        return typed.cast(wanted) if wanted and (widens or not typed.count()) else typed


def _unpacked(path: Path, settings: Settings) -> pl.DataFrame:
    if not (reader := READERS.get(Path(path.stem).suffix.lower())) or path.stem.lower().endswith(".gz"):
        raise InputError(f"Cannot tell what {path.name} holds. Name it like data.csv.gz or data.jsonl.gz.")
    with TemporaryDirectory(prefix="sodagen-") as folder:
        try:
            with gzip.open(path) as packed, (copy := Path(folder, path.stem)).open("wb") as plain:
                while block := packed.read(2**20):
                    if plain.write(block) + plain.tell() > MOST_UNPACKED:
                        raise InputError(
                            f"{path} unpacks to more than the limit of 4 GB. Save it as Parquet."
                        )
        except (OSError, EOFError, zlib.error):
            raise InputError(
                f"Cannot unpack {path}: it is damaged, or no gzip file. Export it again."
            ) from None
        return reader(copy, settings)


def _is_plainly_text(text: pl.Series) -> bool:
    """Most of its values could be no number, date or flag in any spelling, so none need be tried."""
    short = text.filter(text.str.len_chars() <= LONGEST_SPELT)
    others = short.str.contains(r"\d|(?i)^(true|false)$").sum()
    return 2 * others < text.count() - short.str.contains(NO_VALUE).sum()


def _is_filled(column: pl.Series) -> pl.Series:
    return column.alias("").str.strip_chars() != "" if column.dtype == pl.String else column.is_not_null()


def _unpadded(column: pl.Series) -> pl.Series:
    """Without the space that some files have after each separator."""
    return column.str.strip_prefix(" ").replace("", None) if column.str.starts_with(" ").all() else column


def _distinct(names: list[str]) -> list[str]:
    """DuckDB tells names apart by more than their letter case."""
    found: dict[str, str] = {}
    for name in names:
        free = next(
            one for one in chain([name], (f"{name}_{n}" for n in count(1))) if one.casefold() not in found
        )
        found[free.casefold()] = free
    return list(found.values())


def _starts_with_units(frame: pl.DataFrame) -> bool:
    """Such as kg or (EUR), above numbers alone, and with nothing in the other columns."""
    if len(frame) < 3:
        return False
    stated = [column for column in frame if column.head(1).to_list() not in ([None], ["-"])]
    return (
        len(stated) > 0
        and frame.width > 1
        and all(
            column.dtype == pl.String
            and re.fullmatch(UNIT, column[0])
            and column.count() > 2
            and _mostly(
                bare_numbers(column[1:].str.strip_chars())[0].str.contains(rf"{NUMBER}|^\d+[-./]\d+[-./]\d+")
            )
            for column in stated
        )
    )


def _holds_day_numbers(column: pl.Series) -> bool:
    """A column named for a date whose numbers all lie between 1982 and 2064."""
    named = {"date", "day", "дата", "at", "datetime", "timestamp"}.intersection(
        words_of(column.name)[-1:]
    ) or words_of(column.name)[:1] in (
        ["date"],
        ["дата"],
    )
    counts = {"id", "key", "sk", "per", "count"}.intersection(words_of(column.name))
    return bool(named and not counts and column.count()) and column.is_between(30_000, 60_000).all()


def _mostly(holds: pl.Series) -> bool:
    return holds.sum() >= (1 - FEW) * holds.count()


def _refuse_two_marks(text: pl.Series) -> None:
    if _mostly(text.str.contains(NUMBER)):
        raise InputError(
            f"{text.name} looks like numbers, but some have a decimal point and some a decimal comma. "
            "Give --decimal for the right ones, or --text-columns to keep the column as text."
        )


def _refuse_unknown_spelling(text: pl.Series, preferred: str | None) -> None:
    if not any(
        _mostly(one.parse(text.drop_nulls()).is_not_null()) for one in fitting_spellings(text, preferred)
    ):
        raise InputError(
            f"{text.name} looks like dates, but no one spelling fits them. Give --date-format, such as "
            "'%d %b %Y %H.%M', or --text-columns to keep the column as text."
        )


def _point_out_bad_cells(text: pl.Series) -> None:
    for kind, pattern in (("numbers", NUMBER), ("dates", r"^\d{4}-\d\d-\d\d|^\d\d?[./]\d\d?[./]\d{4}")):
        bad_cells = (~text.str.contains(pattern)).arg_true()
        if 0 < len(bad_cells) <= 0.4 * text.count() and not text.str.contains(r"^0\d+$").any():
            remark(
                f"Read {text.name} as text: {len(bad_cells):,} of its values are not {kind}, "
                f"the first in data row {bad_cells[0] + 1:,}."
                + (
                    " If that row belongs to the header, give --header-row."
                    if bad_cells.to_list() == [0]
                    else ""
                )
            )
