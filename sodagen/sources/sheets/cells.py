"""Numbers and dates in local spellings."""

import re

import polars as pl

from sodagen.checks.date_formats import Spelling
from sodagen.checks.date_guessing import given_spellings, likeliest, several_spellings, spellings_like
from sodagen.common.progress import remark
from sodagen.errors import InputError

TIMES = (" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p")
ZONES = ("%#z", " %#z", " UTC")  # after a time
TIMES_OF_DAY = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
SIGNS, CODES = "[$€£¥₽₹%]", "USD|EUR|GBP|CHF|RUB|INR|JPY|CNY|CAD|AUD|SGD"
CURRENCY = rf"{SIGNS}|\b(?:{CODES})\b"
# Digits, perhaps in groups of three or as in India, and decimals after the given mark.
NUMBERS = {
    ".": r"^[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([,'\s]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?$",
    ",": r"^[-+]?(0|[1-9]\d*|[1-9]\d{0,2}([.'\s]\d{3})+)(,\d+)?$",
}
SCIENTIFIC = r"^[-+]?(\d\.\d+[eE][-+]?\d+|\d[eE][-+]\d+|\.\d+)$"
TRIED = 5  # values, one of which a format must fit before it is tried on all


def bare_numbers(written: pl.Series) -> tuple[pl.Series, str]:
    """With the sign first, and without the currency, which comes second. Several are no one measure."""
    if not written.str.contains(f"{SIGNS}|{CODES}|[−(]|-$").any():  # which is far quicker to tell
        return written, ""
    signs = written.str.extract(f"({CURRENCY})").drop_nulls().unique()
    text = written.str.replace(rf"\s?({CURRENCY})\s?", "") if len(signs) == 1 else written
    # Accountants put what is negative in parentheses, and ledgers put the minus last.
    text = text.str.replace("−", "-").str.replace(r"^\((.*\d[.,]\d.*)\)$", "-$1")
    return text.str.replace(r"^(\d.*?)\s?-$", "-$1"), signs[0] if len(signs) == 1 else ""


def are_numbers(text: pl.Series, mark: str) -> pl.Series:
    return text.str.contains(f"{NUMBERS[mark]}|{SCIENTIFIC}" if mark == "." else NUMBERS[mark])


def as_numbers(written: pl.Series, decimal: str | None) -> tuple[pl.Series, str] | None:
    """The numbers, and the decimal mark that they have, if any."""
    text, sign = bare_numbers(written)
    marks = [mark for mark in NUMBERS if are_numbers(text, mark).all()]
    if not marks or text.str.contains(r"^\+\d{8,}$|^\d{19,}$").any():
        return None
    if len(marks) > 1 and text.str.contains("[.,]").any() and not decimal:
        raise InputError(
            f"In {text.name}, the mark before the last three digits could set off decimals or thousands. "
            "Say which mark sets off decimals in this file: --decimal . or --decimal ,"
        )
    if sign:
        remark(f"Read {text.name} as numbers, without the {sign}.")
    mark = decimal if decimal in marks else marks[0]
    plain = text.str.replace_all(rf"[^-\deE{mark}]", "").str.replace(",", ".")
    if plain.str.contains("[.eE]").any():
        return plain.cast(pl.Float64), mark
    return None if plain.str.contains(r"\d{19}").any() else (plain.cast(pl.Int64), "")


def as_times(text: pl.Series, preferred: str | None, most_unread: float = 0) -> tuple[pl.Series, str] | None:
    """The dates or times, and the format of their dates. That many values may fit none."""
    if text.str.contains(r"^[A-Za-z]{3,9}[ -]\d{4}$").all():  # a month
        text = ("1 " + text).str.replace("-", " ").alias(text.name)
    values = text.drop_nulls()
    likely = values.filter(values.str.contains(r"\d[-/., ]+(\d|[A-Za-z]{3})" if not preferred else r"\d"))
    if not len(likely) or len(values) - len(likely) > most_unread:
        return None
    readings, some = dict[Spelling, pl.Series](), likely.gather_every(1 + len(likely) // TRIED)
    given = [preferred] if preferred and not _is_for_sql(preferred) else []
    guessed = (one.date_format for one in spellings_like(likely) if "d" in one.order and not one.is_digits)
    for date in dict.fromkeys((*given, *guessed)):
        if (parsed := _in_format(text, some, date)) is not None:
            is_new = not any(map(parsed.equals, readings.values()))
            readings |= (
                {Spelling(date): parsed} if is_new and len(values) - parsed.count() <= most_unread else {}
            )
    most = max((parsed.count() for parsed in readings.values()), default=0)
    readings = {one: parsed for one, parsed in readings.items() if parsed.count() == most}
    best = [one for one in readings if one.written == preferred] or likeliest(readings)
    if len(best) > 1:
        raise several_spellings(text.name, best)
    return (readings[best[0]], best[0].written) if best else None


def _is_for_sql(date_format: str) -> bool:
    """Polars reads no date without a day, and no hour without minutes."""
    return any(
        not one.has_day or (one.has_hour and "%M" not in one.tokens) for one in given_spellings(date_format)
    )


def _in_format(text: pl.Series, some: pl.Series, date: str) -> pl.Series | None:
    """With whichever times follow the dates. Those with an offset are in UTC."""
    timed = some.str.contains(":").any() and not re.search("%[HIT]", date)
    zones = ZONES if some.str.contains(r":.*([-+]\d\d|Z$|UTC$)").any() else ("",)
    # The last number of a version such as 1.2.3 is no year.
    found = None
    text = (
        text.set(text.str.contains(r"^\d+[./]\d+[./]\d\b").fill_null(False), None) if "%y" in date else text
    )
    for format_ in [date + time + zone for time in TIMES for zone in zones] if timed else [date]:
        try:
            # A year of two digits also parses as %Y.
            if (some.str.to_datetime(format_, strict=False).dt.year() > 100).any():
                parsed = text.str.to_datetime(format_, strict=False, time_unit="us")
                parsed = parsed.dt.replace_time_zone("UTC") if format_.endswith("UTC") else parsed
                found = parsed if found is None else found.fill_null(parsed)
        except pl.exceptions.PolarsError:
            raise InputError(f"{date} is no format of a date. Write --date-format as in %d/%m/%Y.") from None
    if found is not None and timed and zones == ("",):  # a spreadsheet leaves midnight out
        found = found.fill_null(text.str.to_datetime(date, strict=False, time_unit="us"))
    return found if found is None or timed or re.search("%[HIT]", date) else found.dt.date()


def as_times_of_day(text: pl.Series) -> pl.Series | None:
    readings = (text.str.to_time(format_, strict=False) for format_ in TIMES_OF_DAY)
    return next((times for times in readings if times.count() == text.count()), None)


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
