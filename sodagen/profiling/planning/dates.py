"""Which column says when a row happened."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from sodagen.checks.date_formats import Spelling
from sodagen.checks.date_guessing import NAMES, fitting_spellings, given_spellings, several_spellings
from sodagen.checks.periods import BusinessDate
from sodagen.errors import InputError
from sodagen.profiling.privacy.column_names import names_a_birth
from sodagen.settings.model import Settings
from sodagen.table import ID_WORDS, TEXTS, TIMES, Column, Table, Type, vocabulary, words_of

DATE_WORDS = vocabulary(
    "date dt day ds ts timestamp datetime month period time at on ym yyyymm yyyymmdd дата день месяц период"
)
NAMING_WORDS = DATE_WORDS.union(*NAMES.values())  # with which digits may be dates
SNAPSHOT_WORDS = vocabulary("snapshot asof business report reporting partition period отчета отчетная")
EVENT_WORDS = vocabulary("event occurred observed transaction trans txn order sale invoice payment операции")
START_WORDS = vocabulary("created create start started begin opened создания начала")
LOAD_WORDS = vocabulary(
    "load loaded etl dwh ingest ingested ingestion inserted imported extracted synced processed загрузки"
)
CHANGE_WORDS = vocabulary("updated update modified changed last обновления изменения")
END_WORDS = vocabulary(
    "end ended closed close due expiry expires expiration until to finished completed resolved deleted "
    "delivered delivery shipped ship cancelled canceled returned status next окончания закрытия"
)
JOINING_WORDS = vocabulary("since signup registered registration joined hire hired регистрации")
SCORES = (
    (SNAPSHOT_WORDS, 4),
    (EVENT_WORDS, 2),
    (START_WORDS, 1),
    (JOINING_WORDS, -1),
    (LOAD_WORDS, -4),
    (END_WORDS, -4),
    (CHANGE_WORDS, -5),
)
PARTS = (("year", "yr", "yyyy", "y", "год"), ("month", "mm", "m", "месяц"), ("day", "dd", "d", "день"))
READABLE = 0.9  # of the values, as real dates have errors


def _spelt_columns(table: Table, values: Mapping[str, pl.Series]) -> list[Column]:
    return [
        column for column in table.readable if column.name in values and column.type in (*TEXTS, Type.INTEGER)
    ]


def _spellings_in(column: Column, table: Table, values: pl.Series, settings: Settings) -> list[Spelling]:
    names = (settings.date_column or "", (settings.date_column or "").split(",")[0], *table.partition)
    asked = column.name.casefold() in (name.strip().casefold() for name in names)
    return date_spellings(column, values, settings.date_format, asked)


def unclear_columns(table: Table, values: Mapping[str, pl.Series], settings: Settings) -> list[Column]:
    """Those with dates whose first rows leave open which field is which, or whether each has two digits."""
    return [
        column
        for column in _spelt_columns(table, values)
        for spelling in _spellings_in(column, table, values[column.name], settings)[:1]
        if not spelling.written.startswith(("%Y-%m", "%Y%m%d"))
    ]


def find_spellings(table: Table, values: Mapping[str, pl.Series], settings: Settings) -> dict[str, Spelling]:
    found = {}
    for column in _spelt_columns(table, values):
        if len(fitting := _spellings_in(column, table, values[column.name], settings)) > 1:
            raise several_spellings(column.name, fitting)
        if fitting:
            found[column.name] = fitting[0]
    return found


def date_spellings(
    column: Column, values: pl.Series, preferred: str | None, asked: bool = False
) -> list[Spelling]:
    """The ways in which the column may hold dates as text or integers."""
    if column.type not in (*TEXTS, Type.INTEGER):
        return []
    text = values.drop_nulls().cast(pl.String)
    fitting = fitting_spellings(text, preferred, column.words)
    named = bool(asked or column.words & NAMING_WORDS or names_a_birth(column.name))
    given = {spelling.date_format for spelling in given_spellings(preferred)}

    def is_meant(spelling: Spelling) -> bool:
        """The more a spelling looks like a number or a code, the more evidence it needs."""
        if spelling.is_lettered or (spelling.sorts and named):
            return True
        if spelling.has_hour and column.words & ID_WORDS and not named:
            return False
        if (
            "%Y" in spelling.tokens
            and not spelling.is_digits
            and ("d" in spelling.order or spelling.written == "%Y-%m")
        ):
            return True
        is_telling = (
            "d" in spelling.order and (spelling.sorts or not spelling.is_digits) and len(fitting) == 1
        )
        is_likely = named or is_telling or spelling.date_format in given
        return is_likely and spelling.parse(text).count() >= READABLE * len(text)

    return list(filter(is_meant, fitting))


def given(
    names: str, table: Table, spellings: Mapping[str, Spelling], zone: str
) -> tuple[BusinessDate, Column | None]:
    """And the column that is named after it, for the time of day."""
    whole = any(column.name == names for column in table.columns)
    columns = tuple(table.column(name.strip()) for name in ([names] if whole else names.split(",")))
    if len(columns) <= 2 and (columns[0].type in TIMES or columns[0].name in spellings):
        return BusinessDate(columns[:1], spellings.get(columns[0].name), zone), next(iter(columns[1:]), None)
    if 2 <= len(columns) <= 4 and all(column.type in (Type.INTEGER, Type.TEXT) for column in columns[:3]):
        return replace(_from_parts(columns[:3]), zone=zone), next(iter(columns[3:]), None)
    raise InputError(
        f"{names} does not hold dates. Give --date-column a date, a timestamp, text or an integer such as "
        "20240131, a Unix time, the columns year,month,day, or none. "
        "For another spelling, give --date-format."
    )


def candidates(
    table: Table,
    partition: Sequence[str],
    spellings: Mapping[str, Spelling],
    pilot: Mapping[str, pl.Series],
    zone: str,
) -> list[tuple[BusinessDate, str]]:
    """Each possible business date with the reason to take it, best first."""
    dated = [c for c in table.readable if c.name in pilot and (c.type in TIMES or c.name in spellings)]
    years = {c.name: _typical_year(pilot[c.name], spellings.get(c.name)) for c in dated}
    latest = max(years.values(), default=0)

    def score(date: BusinessDate) -> float:
        column = date.columns[0]
        if column.name in partition:
            return 100
        if len(date.columns) > 1:
            return 0.4 if len(date.columns) == 3 else -3
        points: float = sum(points for words, points in SCORES if column.words & words)
        points += 3 * (column.words <= DATE_WORDS) + 0.5 * (column.type is Type.DATE or bool(date.spelling))
        points += 3 * any(word.rstrip("s") in column.words - DATE_WORDS for word in words_of(table.name))
        points -= 5 * pilot[column.name].null_count() / len(pilot[column.name])
        # Of two dates in a row, the earlier is the event, unless it is a lifetime earlier.
        behind = latest - years[column.name]
        return points + (-6 if 10 < behind < 150 else 0.3 * behind / (1 + behind))

    dates = [BusinessDate((column,), spellings.get(column.name), zone) for column in dated]
    dates += [replace(date, zone=zone) for date in _calendar_parts(table)]
    usable = [date for date in dates if not names_a_birth(date.columns[0].name)]
    reasons = {
        True: "the table is partitioned by it",
        False: "by name and data, the likeliest time of the event",
    }
    return [
        (date, reasons[date.columns[0].name in partition]) for date in sorted(usable, key=score, reverse=True)
    ]


def _typical_year(values: pl.Series, spelling: Spelling | None) -> float:
    times = spelling.parse(values.cast(pl.String)) if spelling else values
    days = times.cast(pl.Date).to_physical().median()
    return float(days) / 365.25 if isinstance(days, int | float) else 0


def _calendar_parts(table: Table) -> list[BusinessDate]:
    by_words = {tuple(words_of(c.name)): c for c in table.readable if c.type in (Type.INTEGER, Type.TEXT)}
    dates = []
    for words in by_words:
        if words and words[-1] in PARTS[0]:
            found = [
                next((by_words[key] for n in names if (key := (*words[:-1], n)) in by_words), None)
                for names in PARTS
            ]
            if found[1]:
                dates.append(_from_parts(tuple(column for column in found if column)))
    return dates


def _from_parts(columns: tuple[Column, ...]) -> BusinessDate:
    return BusinessDate(columns, Spelling("%Y%m%d" if len(columns) == 3 else "%Y%m"))
