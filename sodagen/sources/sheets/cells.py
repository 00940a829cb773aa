"""Numbers and dates in local spellings."""

import polars as pl

from sodagen.checks.date_formats import day_or_month_first
from sodagen.common.progress import remark
from sodagen.errors import InputError

DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y"),
    *("%d %B %Y", "%B %d, %Y"),
)
TIMES = (" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p")
CURRENCY = "[$€£¥₽%]"
# Digits, perhaps in groups of three, and decimals after the given mark.
NUMBERS = {
    ".": r"^[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([,'\s]\d{3})+)(\.\d+)?$",
    ",": r"^[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([.'\s]\d{3})+)(,\d+)?$",
}


def as_numbers(written: pl.Series, decimal: str | None) -> tuple[pl.Series, str] | None:
    """The numbers, and the decimal mark that they have, if any."""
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
    fractions = plain.str.contains(".", literal=True).any()
    if fractions:
        return plain.cast(pl.Float64), mark
    return None if plain.str.contains(r"\d{19}").any() else (plain.cast(pl.Int64), "")


def as_times(text: pl.Series, preferred: str | None) -> tuple[pl.Series, str] | None:
    """The dates or times, and the format of their dates."""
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
    return next(((parsed, date) for date, parsed in readings.items()), None)


def in_two_spellings(text: pl.Series, preferred: str | None) -> pl.Series | None:
    """As when a spreadsheet has converted some cells: ISO dates among others, or both decimal marks."""
    if text.str.contains(r"^-?(0|[1-9]\d*)([.,](\d{1,2}|\d{4,}))?$").all() and text.str.contains(",").any():
        return text.str.replace(",", ".").cast(pl.Float64)
    is_iso = text.str.contains(r"^\d{4}-\d\d-\d\d").fill_null(False)
    parts = [text.set(is_iso, None), text.set(~is_iso, None).str.strip_suffix(" 00:00:00")]
    if not all(part.count() for part in parts):
        return None
    other, iso = (as_times(part, preferred) for part in parts)
    return other[0].fill_null(iso[0]) if other and iso else None
