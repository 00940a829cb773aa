"""Dates that cannot be read. A table is not checked whole for lack of them, since an empty day would pass."""

from collections.abc import Mapping

import polars as pl

from sodagen.checks.date_formats import Spelling
from sodagen.checks.date_guessing import fitting_spellings, look_like_dates
from sodagen.checks.periods import BusinessDate, Calendar
from sodagen.common.progress import remark
from sodagen.errors import InputError
from sodagen.profiling.planning.dates import CHANGE_WORDS, PARTS, candidates
from sodagen.profiling.planning.survey import Survey
from sodagen.profiling.privacy.column_names import names_a_birth
from sodagen.table import ID_WORDS, NUMBERS, TEXTS, Column, Type, vocabulary, words_of

SURE_WORDS = vocabulary("date datetime timestamp дата datum fecha tarih tanggal 日期 日付 날짜")
PART_WORDS = vocabulary("month week wk quarter qtr period doy месяц неделя квартал")
QUALIFIERS = vocabulary("iso fiscal calendar of year no nr number num name")
YEAR = r"(?:19|20)\d\d"
FEW_WORDS = 25  # the names of the months and of the weekdays, and some more
WAY_OUT = (
    "Give --date-column with --date-format, such as '%d %b %Y'; or convert it in a view; "
    "or give --date-column none to check the table whole."
)
DATE_LIKE = 0.8  # of the values, in a column of dates with some junk
UNREAD = 0.05  # of the values. Fewer that cannot be read are errors, and no other spelling


def refuse_unread_dates(
    survey: Survey,
    pilot: Mapping[str, pl.Series],
    spellings: Mapping[str, Spelling],
    calendar: Calendar | None,
) -> None:
    """For a table that would be checked whole. With a `calendar`, that is for its kind."""
    table, dated_by = survey.whole.table, calendar and calendar.business_date
    read = {*spellings, *(column.name for column in (dated_by.columns if dated_by else ()))}
    columns = [c for c in table.readable if c.name in pilot and c.type in (*TEXTS, *NUMBERS)]
    has_year = any(_holds_years(column, pilot[column.name]) for column in columns)
    for column in (c for c in columns if c.name not in read and _may_be_an_event(c)):
        values = pilot[column.name].drop_nulls()
        is_part = has_year and column.words & PART_WORDS and column.words <= PART_WORDS | QUALIFIERS
        if len(values) > len(pilot[column.name]) / 2 and (
            is_part
            or _is_named_a_date(column, values)
            or (column.type in TEXTS and _have_the_parts_of_dates(values))
            or _may_be_dates_in_digits(survey, column, values)
        ):
            raise InputError(f"{column.name} looks like dates, but sodagen cannot read them. {WAY_OUT}")
    # None of these has dated enough rows.
    options = [] if calendar else candidates(table, (), spellings, pilot, "UTC")
    for option, _ in options:
        refuse_partly_read(survey, pilot, option)
    if options:
        remark(
            f"{table} is checked whole, as too few rows have a date in {options[0][0]}. "
            "To check it by period, give --date-column."
        )


def refuse_partly_read(survey: Survey, pilot: Mapping[str, pl.Series], dated_by: BusinessDate) -> None:
    """The days in another spelling would count as empty, and so would teach that empty days are usual."""
    column, spelling = dated_by.columns[0], dated_by.spelling
    if not spelling or len(dated_by.columns) > 1:
        return
    text = survey.values_throughout(column, pilot[column.name]).drop_nulls()
    unread = text.filter(spelling.parse(text).is_null())
    if len(unread) > UNREAD * len(text) and (
        _have_the_parts_of_dates(unread) or fitting_spellings(unread, None)
    ):
        raise InputError(
            f"{len(unread) / len(text):.0%} of the dates in {column.name} are not spelt as the others are "
            f"({spelling.date_format}). Convert them in a view, or give --date-column another column or none."
        )


def _may_be_an_event(column: Column) -> bool:
    return not (names_a_birth(column.name) or column.words & CHANGE_WORDS)


def _holds_years(column: Column, values: pl.Series) -> bool:
    is_named = not column.words.isdisjoint(PARTS[0])
    return is_named and _mostly(values.cast(pl.String).str.contains(rf"^\D*{YEAR}\b"))


def _is_named_a_date(column: Column, values: pl.Series) -> bool:
    """Unlike date_format or sales_to_date."""
    words = [word for word in words_of(column.name) if word not in ID_WORDS | {"sk"}]
    is_named = bool(words) and words[-1] in SURE_WORDS and "to" not in words and len(words) <= 3
    return is_named and _mostly(values.cast(pl.String).str.contains(r"\d"))


def _have_the_parts_of_dates(text: pl.Series) -> bool:
    """A year or a time, up to three small numbers, and words that repeat as the names of months do."""
    time = r"T?\d\d?:\d\d.*?(?:$|( " + YEAR + ")$)"
    rest = text.str.strip_chars().str.replace(time, "$1")
    small, gap = r"\d\d?", r"\D{1,12}"
    with_year = rf"^\D*({small}{gap}){{0,2}}{YEAR}(\d{{4}}|({gap}{small}){{0,2}})\D*$"
    three_fields = rf"^{small}[-/. ](\p{{L}}{{3,10}}\.?|{small})[-/. ]\d\d$"
    is_timed = text.str.contains(r"\d:\d\d") & rest.str.contains(rf"^(\D+{small}|{small}{gap}({small})?)\D*$")
    has_parts = is_timed | rest.str.contains(f"{with_year}|{three_fields}")
    words = rest.str.to_lowercase().str.extract_all(r"\p{L}+").explode(empty_as_null=False)
    is_a_year = rest.str.contains(rf"^\W*{YEAR}\W*$")
    return look_like_dates(text) or (_mostly(has_parts & ~is_a_year) and words.n_unique() <= FEW_WORDS)


def _may_be_dates_in_digits(survey: Survey, column: Column, values: pl.Series) -> bool:
    """Whatever their name. Other numbers may fit a spelling, but do not follow one another as dates do."""
    if (column.type is not Type.INTEGER and column.type not in TEXTS) or not fitting_spellings(values, None):
        return False
    text = survey.values_throughout(column, values)
    for spelling in fitting_spellings(text, None):
        days = spelling.parse(text)
        steps = days.drop_nulls().unique().sort().diff().drop_nulls().dt.total_days()
        if _mostly(days.is_not_null()) and len(steps) > 1 and _mostly(steps <= 31):
            return True
    return False


def _mostly(holds: pl.Series) -> bool:
    return holds.sum() > DATE_LIKE * holds.count()
