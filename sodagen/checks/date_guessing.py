"""Which spelling a column's dates have. Their shapes suggest formats, and their values decide."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

import polars as pl

from sodagen import tuning
from sodagen.checks.date_formats import MONTHS, Spelling
from sodagen.errors import InputError

# A shape is a value with 0 for each digit. These are the ways to write each field, the likelier first.
MONTH = f"(?i:{'|'.join(MONTHS)})"
FORMS = {
    "Y": {"%Y": "0000", "%y": "00"},
    "q": {"Q%q": "Q0", "%qQ": "0Q", "%q": "0"},
    "m": {"%m": "00", "%-m": "00?", "M%m": "M00", "%b": MONTH, "%B": f"{MONTH}[A-Za-z]*"},
    "V": {"W%V": "W00", "W%-V": "W00?", "%V": "00", "%-V": "00?"},
    "j": {"%j": "000"},
    "d": {"%d": "00", "%-d": "00?", "%e": "00"},
    "t": {"%H:%M:%S": "00:00:00", "%H:%M": "00:00(?!:)"},
    "z": {"%z": "[-+]0000", "%Z": "[A-Z]{3,5}"},
}
ORDERS = ("Ymd", "dmY", "mdY", "mdtY", "mdtzY", "tdmY", "tmdY", "Ym", "mY", "YV", "VY", "Yq", "qY", "Yj")
WEEKDAY = re.compile(r"(?i)(mon|tue|wed|thu|fri|sat|sun)([a-z]*)(,? )")
GAP = re.compile(r"[年月년월] ?|[-/._,]? ?")
TIME = re.compile(r"(, |日 ?|일 ?| at | - |[ T_:/-])(00?[:.-]00|00(?:00){0,2}(?!0))(.*)")
TIME_DIGITS = {"00": "%H", "0000": "%H%M", "000000": "%H%M%S", "000000000": "%H%M%S%3f"}
# In digits alone, only the column's name can tell these from a month.
NAMES = {"V": {"week", "wk", "yearweek", "isoweek", "kw", "неделя"}, "q": {"quarter", "qtr", "квартал"}}
SYNONYMS = {"%G": "%Y", "%I": "%H", "%-I": "%-H", "%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%D": "%m/%d/%y"}
EXAMPLES, SHAPES, LONGEST = 30, 6, 60  # that are looked at, and the characters of each
DAYS_OF_A_MONTH = 20  # more different ones are days, and no years


def spellings_like(text: pl.Series) -> list[Spelling]:
    """Those that some of the values fit."""
    examples = text.drop_nulls().gather_every(1 + text.count() // EXAMPLES).to_list()
    shapes = Counter(re.sub("[0-9]", "0", one) for one in examples if len(one) <= LONGEST)
    found = dict.fromkeys(one for shape, _ in shapes.most_common(SHAPES) for one in _spellings_of(shape))
    return [one for one in sorted(found, key=_rarity) if one.fits_some(examples)]


def _rarity(spelling: Spelling) -> tuple[int, bool, bool]:
    loose = sum(one in ("%-m", "%-d", "%-V", "%e", "%B", "%A") for one in spelling.tokens)
    return loose, "%Y" not in spelling.tokens, not spelling.has_hour


@lru_cache(1000)
def _spellings_of(shape: str) -> list[Spelling]:
    if shape.count("0") < 2:
        return []
    start = ""
    if weekday := WEEKDAY.match(shape):
        start, shape = ("%A" if weekday[2] else "%a") + weekday[3], shape[weekday.end() :]
    # An integer loses a leading zero.
    shapes = (shape, f"0{shape}") if shape.isdigit() and len(shape) % 2 else (shape,)
    dates = (found for one in shapes for order in ORDERS for found in _dates_in(one, order))
    spellings = (
        Spelling(start + date + time) for date, rest in dates if (time := _time_in(rest, date)) is not None
    )
    return [one for one in spellings if one.is_readable and _is_in_use(one)]


def _dates_in(shape: str, order: str) -> Iterator[tuple[str, str]]:
    """Each format with these fields that the shape starts with, and the rest of the shape."""
    for form, pattern in FORMS[order[0]].items():
        if (field := re.match(pattern, shape)) and not order[1:]:
            yield form, shape[field.end() :]
        elif field and (gap := GAP.match(shape, field.end())):
            for later, rest in _dates_in(shape[gap.end() :], order[1:]):
                yield form + gap[0] + later, rest


def _time_in(rest: str, date: str) -> str | None:
    """The format of what follows the date, as far as it tells the hour. None if that is no time."""
    if rest in ("", "日", "月", "일", "월"):
        return rest
    # In Apr 16 23:00:01, the hour is no year.
    if not Spelling(date).has_day or (date.endswith(" %y") and rest[0] == ":"):
        return None
    if time := TIME.fullmatch(rest):
        mark = time[2].strip("0")
        noon = "%p" if re.search("(?i)[ap]m", time[3]) else ""
        return time[1] + (f"%-H{mark}%M" if mark else "%H") + noon
    digits = re.fullmatch(r"(0+)([.Z+-].*)?", rest)
    return TIME_DIGITS.get(digits[1]) if digits and re.fullmatch("(%.)+", date) else None


def _is_in_use(spelling: Spelling) -> bool:
    """Or a price such as 1204.25 would be a date, and Apr 16 a month."""
    if re.search("%.%[-e]", spelling.written):  # a field of no fixed width needs a mark before it
        return False
    gaps = re.split("%.", spelling.date_format)[1:-1]
    if not spelling.has_day:
        return "%Y" in spelling.tokens or gaps[0] in ("-", "/") or (spelling.is_lettered and gaps[0] != " ")
    if spelling.has_month_name:
        return "%Y" in spelling.tokens or spelling.order[0] != "Y"
    if spelling.order == "Yj":
        return "%Y" in spelling.tokens
    return len(set(gaps[-2:])) == 1 or not spelling.written.isascii()


def given_spellings(date_format: str | None) -> list[Spelling]:
    """The user's format, in which a number may also lack its leading zero."""
    written = re.sub("%-?.", lambda found: SYNONYMS.get(found[0], found[0]), date_format or "")
    loose = re.sub(r"(?<=[^A-Za-z])%([mdH])(?=[^%]|$)|^%([mdH])(?=[^%])", r"%-\1\2", written)
    return [one for one in map(Spelling, dict.fromkeys((written, loose))) if one.is_readable]


def fitting_spellings(
    values: pl.Series, preferred: str | None, words: Collection[str] = ()
) -> list[Spelling]:
    """Those that fit the most values, if that is most of them. `words` are those of the column's name."""
    text, given = values.drop_nulls().cast(pl.String), given_spellings(preferred)
    enough = max(1, tuning.FORMAT_SHARE * len(text))
    named = [field for field, names in NAMES.items() if not names.isdisjoint(words)]
    guessed = (
        one
        for one in spellings_like(text)
        if one.is_lettered or all(field in named for field in NAMES if field in one.order)
    )
    days = {one: one.parse(text) for one in (*guessed, *given)}
    days = {one: own for one, own in days.items() if one in given or not _counts_in_years(one, own)}
    # Six or eight digits are far more often a number than a date in a distant year.
    fits = {one: own.dt.year().is_between(1900, 2100).sum() for one, own in days.items()}
    best = [one for one in fits if fits[one] == max(fits.values()) >= enough]
    wanted = [one for one in best if one.date_format in {own.date_format for own in given}]
    wanted = wanted or [one for one in best if one.order[-1] in named or one.order[0] in named]
    return likeliest({one: days[one] for one in wanted[:1] or best})


def _counts_in_years(spelling: Spelling, days: pl.Series) -> bool:
    """The numbers from 10100 upwards would be the first days of January, in a hundred years."""
    years, days_of_year = days.dt.year().n_unique(), days.dt.ordinal_day().n_unique()
    return spelling.is_digits and "%y" in spelling.tokens and years > max(2, days_of_year)


def likeliest(readings: Mapping[Spelling, pl.Series]) -> list[Spelling]:
    """Of those that fit equally well, one for each order of the fields that may be meant."""
    found = list({one.order: one for one in reversed(list(readings))}.values())[::-1]
    found = [one for one in found if one.tokens[0] == "%Y"][:1] or found
    found = [one for one in found if "%Y" in one.tokens] or found
    found = [one for one in found if not one.date_format.startswith("%m.%d")] or found
    first, last = ([one for one in found if (one.order[0] == "Y") == is_first] for is_first in (True, False))
    if not (first and last):
        return found
    # With two digits, the year is usually last. But if the days are taken for years, they spread over many.
    early, late = (readings[own[0]].drop_nulls().dt for own in (first, last))
    if 3 * early.year().n_unique() > late.year().n_unique():
        return (
            last if not last[0].is_digits or 3 * late.year().n_unique() <= early.year().n_unique() else found
        )
    return first if early.day().n_unique() > DAYS_OF_A_MONTH else found


def several_spellings(column: str, spellings: Collection[Spelling]) -> InputError:
    options = " or ".join(f"--date-format '{one.date_format}'" for one in spellings)
    first = "the year" if any(one.order[0] == "Y" for one in spellings) else "the month"
    return InputError(f"The dates in {column} could have the day or {first} first. Give {options}.")


def look_like_dates(text: pl.Series) -> bool:
    """Nearly all have a year, a month and a day, in some order, and little else."""
    year, number, name = r"(19|20)\d\d", r"\d\d?(st|nd|rd|th)?", r"\p{L}{3,10}\.?"
    gap = r"([-/.,年月]\s?|\s)"
    orders = (
        (year, number, number),
        (number, number, year),
        (year, name, number),
        (number, name, year),
        (name, number, year),
    )
    pattern = rf"^(\p{{L}}{{2,10}},? )?({'|'.join(gap.join(order) for order in orders)})([^\d-].{{0,30}})?$"
    return text.str.strip_chars().str.contains(pattern).sum() > 0.8 * text.count()
