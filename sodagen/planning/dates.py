"""Which column says when a row happened."""

from collections.abc import Mapping, Sequence

import polars as pl

from sodagen.checks.periods import BusinessDate, as_text
from sodagen.errors import InputError
from sodagen.settings import Settings
from sodagen.sources.base import Source
from sodagen.spellings import Spelling, spelling_of
from sodagen.sql import sql
from sodagen.table import TEXTS, TIMES, Column, Table, Type, vocabulary, words_of

DATE_WORDS = vocabulary("date dt day ds month period time at on ym yyyymm yyyymmdd дата день месяц период")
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
JOINING_WORDS = vocabulary("signup registered registration joined hire hired регистрации")
BIRTH_WORDS = vocabulary("birth birthday birthdate born dob рождения")
SCORES = (
    (SNAPSHOT_WORDS, 4),
    (EVENT_WORDS, 2),
    (START_WORDS, 1),
    (JOINING_WORDS, -1),
    (LOAD_WORDS, -4),
    (END_WORDS, -4),
    (CHANGE_WORDS, -5),
    (BIRTH_WORDS, -9),
)
PARTS = (("year", "yr", "yyyy", "y", "год"), ("month", "mm", "m", "месяц"), ("day", "dd", "d", "день"))


def find_spellings(
    source: Source, table: Table, pilot: Mapping[str, pl.Series], settings: Settings
) -> dict[str, Spelling]:
    found = {}
    for column in table.columns:
        if column.name in pilot and column.type in (*TEXTS, Type.INTEGER):
            try:
                spelling = spelling_of(pilot[column.name], 0.6, settings.date_format)
            except InputError:
                # The first rows may all fall on the first days of a month.
                days = sql(
                    "SELECT DISTINCT SUBSTRING({0}, 1, 10) FROM {1} LIMIT 5000", as_text(column), table
                )
                values = source.frame(days, {column.name: pl.String()}).to_series()
                spelling = spelling_of(values, 0.6, settings.date_format)
            named = column.words & (DATE_WORDS | BIRTH_WORDS) or column.name in (
                settings.date_column,
                *table.partition,
            )
            if spelling and (named or not _could_be_a_number(spelling, pilot[column.name])):
                found[column.name] = spelling
    return found


def _could_be_a_number(spelling: Spelling, values: pl.Series) -> bool:
    if spelling.format == "%Y%m%d":
        return spelling.parse(values.cast(pl.String)).count() < values.count()
    return spelling.format == "%Y%m"


def given(names: str, table: Table, spellings: Mapping[str, Spelling], zone: str) -> BusinessDate:
    whole = any(column.name == names for column in table.columns)
    columns = tuple(table.column(name.strip()) for name in ([names] if whole else names.split(",")))
    if len(columns) in (2, 3) and all(column.type in (Type.INTEGER, Type.TEXT) for column in columns):
        return _from_parts(columns)
    if len(columns) == 1 and (columns[0].type in TIMES or columns[0].name in spellings):
        return BusinessDate(columns, spellings.get(columns[0].name), zone)
    raise InputError(
        f"{names} does not hold dates. Give --date-column a date, a timestamp, text or an integer such as "
        "20240131, the columns year,month,day, or none."
    )


def candidates(
    table: Table,
    partition: Sequence[str],
    spellings: Mapping[str, Spelling],
    pilot: Mapping[str, pl.Series],
    zone: str,
) -> list[tuple[BusinessDate, str]]:
    """Each possible business date with the reason to take it, best first."""
    dated = [c for c in table.columns if c.name in pilot and (c.type in TIMES or c.name in spellings)]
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
    dates += _calendar_parts(table)
    usable = [date for date in dates if not date.columns[0].words & BIRTH_WORDS]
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
    by_words = {tuple(words_of(c.name)): c for c in table.columns if c.type in (Type.INTEGER, Type.TEXT)}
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
