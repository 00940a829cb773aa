"""The rules' answers to the questions about a column."""

from difflib import SequenceMatcher
from itertools import pairwise

import polars as pl

from sodagen import tuning
from sodagen.checks.base import Value
from sodagen.checks.check import Band
from sodagen.profiling.profile import ColumnProfile, Meaning, Role
from sodagen.profiling.stats import as_numbers, number
from sodagen.profiling.text_formats import EMAIL, FLOAT, INTEGER, PHONE, URL, UUID, Format
from sodagen.sql.computed import AsNumber, Length, Presence
from sodagen.table import ID_WORDS, vocabulary, words_of

CALENDAR_WORDS = vocabulary("year month week quarter season day weekday dow doy год месяц неделя квартал")
CATEGORY_WORDS = vocabulary(
    "type status state kind category class flag level mode reason тип статус категория"
)
MEASURE_WORDS = vocabulary(
    "amount amt price cost total sum count cnt qty quantity num value balance revenue fee tax duration "
    "distance weight salary wage age score rate ratio percent pct time days seconds minutes hours "
    "delay size length "
    "сумма цена количество стоимость возраст"
)
NUMBERED_THINGS = vocabulary(
    "user customer client person employee contact patient student manager owner author assignee agent driver "
    "passenger guest member buyer seller recipient sender holder doctor teacher operator rep salesperson to "
    "via extension courier cashier reviewer approver beneficiary payee payer by supervisor country region "
    "state city town district area zone station site store shop hotel branch company team product item model "
    "category class segment channel method reason plan department title клиент сотрудник менеджер автор "
    "водитель покупатель получатель отправитель врач владелец страна регион город магазин товар категория"
)
FLAG_WORDS = vocabulary("is has flag active enabled disabled deleted valid")
POSTAL_WORDS = vocabulary("zip zipcode postcode postal индекс")
MONEY_WORDS = vocabulary("amount amt total revenue sales cost payment сумма выручка стоимость")
# What is measured, its limits, and the words in a name that tell it.
QUANTITIES = {
    "percentage": (Band(0, 100), vocabulary("percent percentage pct процент")),
    "probability": (Band(0, 1), vocabulary("probability prob fraction вероятность")),
    "latitude": (Band(-90, 90), vocabulary("latitude lat широта")),
    "longitude": (Band(-180, 180), vocabulary("longitude lon lng долгота")),
    "age": (Band(0, 120), vocabulary("age возраст")),
    "hour": (Band(0, 24), vocabulary("hour час")),
    "minute": (Band(0, 59), vocabulary("minute")),
    "bearing": (Band(0, 360), vocabulary("bearing azimuth")),
}
CLOCK = Band(0, 2400)
SENTINELS = (
    -1,
    -9,
    -99,
    -999,
    -9999,
    -99999,
    -999.9,
    99,
    999,
    9999,
    99999,
    999999,
    999.9,
    2**31 - 1,
    -(2**31),
)
RARE_VALUE = 0.01  # of the rows. Several such values that come and go make a list open
RARE_VALUES = 4  # are several
UNIQUE_EMAILS = 5  # values that are all different, to be a key
UNIQUE_IDS = 10
UNIQUE_URLS = 100
UNIQUE_OTHERS = 1000
KEY_REPEATS = 0.02  # of a key's values may be duplicates by a fault
ROWS_TO_BE_ALIKE = 5  # in a period, for one value in all of them to mean something
LISTED_ROWS = 20  # to make a list from, and at least that many for each value:
ROWS_PER_LISTED = 8
UNLISTED = 0.02  # of the rows may have other values than a list's
STEADY_LIST = 12  # values, which are a list if every window has them all
NUMBERING_ROWS = 20  # fewer numbers may be dense by chance
JAGGED_ROWS = 20  # for each value, to know how common it is
LEADING = 0.3  # of a window's rows have a rotating label in its turn
GONE = 0.02  # and so few before or after
LEAST_USED = 0.02  # of a quantity's range. Smaller values are in another unit
PEAKED = 0.35  # of their span holds the middle half of a quantity's values. Even ones take half
CODED = 0.9  # of the values have a digit and no space, if they are codes
SLIP_RARITY = 20  # times rarer than the value that it misspells


def by_rules(column: ColumnProfile) -> Meaning:
    role = _role(column)
    is_named = bool(column.column.words & ID_WORDS) and not column.column.words & POSTAL_WORDS
    named_key = role is Role.IDENTIFIER and (is_named or UUID in column.formats)
    # A postcode or a time in seconds is nearly unique by chance; an id that is has a few duplicates.
    surely = column.column.words & {"id", "key", "uuid", "guid", "ид"} or UUID in column.formats
    # Unnamed, it takes many rows to tell a key from values that merely have not met yet. An address is
    # made to stand for one thing.
    signs = (
        (EMAIL in column.formats, UNIQUE_EMAILS),
        (named_key, UNIQUE_IDS),
        (URL in column.formats, UNIQUE_URLS),
    )
    enough = next((rows for holds, rows in signs if holds), UNIQUE_OTHERS)
    junk = _junk(column) if role is Role.CATEGORY else ()
    return Meaning(
        role,
        unique=role is Role.IDENTIFIER
        and column.values.count() >= enough
        and could_be_key(column, KEY_REPEATS if surely and not _repeats_by_chance(column) else 0),
        required=100 * column.missing_share <= column.cutoffs.required_up_to,
        closed=sum(not tally.usual and tally.share < RARE_VALUE for tally in column.tallies) - len(junk)
        < RARE_VALUES,
        limits=_limits(column) if role is Role.MEASURE else None,
        junk=junk,
        format=_format(column),
    )


def _repeats_by_chance(column: ColumnProfile) -> bool:
    """As the ids of customers do that are drawn from far more than a sample shows."""
    if not column.is_number or only_rises(column):
        return False
    count, room = column.values.count(), number(column.values.max()) - number(column.values.min()) + 1
    return room > tuning.DENSE * count and 1 - column.distinct / count <= 2 * count / room


def could_be_key(column: ColumnProfile, repeats: float = KEY_REPEATS) -> bool:
    """Whether at most that share of the values repeat."""
    values = column.values
    if column.distinct < values.count() / 2:
        return False
    again = (~values.is_first_distinct()).set(values.is_null(), None)
    return (
        min(column.vote(lambda part: 1 - part.n_unique() / len(part)), column.layout.calm_share(again))
        <= repeats
    )


def _role(column: ColumnProfile) -> Role:
    words, last = column.column.words, (words_of(column.name) or [""])[-1]
    if not column.distinct:
        return Role.EMPTY
    if isinstance(column.column, Presence):
        return Role.OPAQUE
    if isinstance(column.column, AsNumber | Length):
        return Role.MEASURE
    if column.values.dtype.is_temporal():
        return Role.TIME
    if column.values.dtype == pl.Boolean:
        return Role.CATEGORY
    if _is_calendar_part(column) or _rotates(column):
        return Role.CYCLIC
    if column.is_text:
        if is_listable(column):
            return Role.CATEGORY
        coded = column.layout.share(column.values.str.contains(r"^\S*\d\S*$")) > CODED
        return Role.IDENTIFIER if coded or column.formats or last in ID_WORDS else Role.TEXT
    if not column.is_whole:
        return Role.MEASURE
    usual = {tally.value for tally in column.usual_values}
    if (
        usual == {0, 1}
        and column.distinct == 2
        and (min(t.share for t in column.tallies) > tuning.FLAG_SHARE or words & FLAG_WORDS)
    ):
        return Role.CATEGORY
    if last in CATEGORY_WORDS | {"code", "код"} and is_listable(column):
        return Role.CATEGORY
    if last in ("number", "no", "nr") and column.vote(pl.Series.max) <= tuning.LONGEST_SERIES:
        return Role.MEASURE  # a place in a short series, such as an attempt or a line
    if last in ID_WORDS or words & {"id", "ид"} or (column.personal and not words & MEASURE_WORDS):
        return Role.IDENTIFIER
    if words & MEASURE_WORDS or _limits(column):
        return Role.MEASURE
    is_series = 1 < column.layout.periods >= tuning.SERIES * len(column.values)
    if is_series and column.values.diff().drop_nulls().n_unique() > 2:
        return Role.MEASURE  # a row number would rise in even steps
    if only_rises(column):
        return Role.IDENTIFIER if could_be_key(column) else Role.CYCLIC
    names_a_thing = last in NUMBERED_THINGS
    return Role.IDENTIFIER if names_a_thing or _looks_like_numbering(column) else Role.MEASURE


def is_listable(column: ColumnProfile) -> bool:
    usual = column.usual_values
    covered = 1 - column.layout.share(~column.values.is_in([tally.value for tally in usual])) if usual else 0
    # Four regions, once a month, are a list all the same.
    steady = (
        column.layout.periods > 2
        and column.is_text
        and len(usual) <= STEADY_LIST
        and all(min(t.shares) for t in column.tallies)
    )
    return (
        len(usual) <= column.cutoffs.most_listed_values
        and covered >= 1 - UNLISTED
        and (steady or column.values.count() >= max(LISTED_ROWS, ROWS_PER_LISTED * len(usual)))
    )


def _is_calendar_part(column: ColumnProfile) -> bool:
    """One value a period, which is named after the calendar or moves with it."""
    last = [word for word in words_of(column.name) if word not in ("number", "no", "num", "name", "id")][-1:]
    layout, named = column.layout, bool(CALENDAR_WORDS.intersection(last))
    if column.distinct > layout.periods:
        return False
    pairs = pl.DataFrame({"period": layout.period, "value": column.values}).drop_nulls().unique()
    if len(pairs) > 1.1 * layout.periods:
        return False
    return named or (
        column.distinct > 1
        and len(layout.period) > ROWS_TO_BE_ALIKE * layout.periods
        and not is_listable(column)
    )


def _rotates(column: ColumnProfile) -> bool:
    """Labels such as a fiscal period or a release: each takes over from the last, which does not return."""
    if not column.tallies or column.layout.periods < 3 or len(column.tallies[0].shares) < 3:
        return False
    leaders = {max(column.tallies, key=lambda tally: tally.shares[window]) for window in range(3)}
    passing = all(
        max(tally.shares) > LEADING and min(tally.shares[0], tally.shares[2]) < GONE for tally in leaders
    )
    year = str(column.layout.period[-1].year)
    return (passing and len(leaders) > 2) or (
        column.is_text and all(year in str(tally.value) for tally in leaders) and column.distinct <= 14
    )


def only_rises(column: ColumnProfile) -> bool:
    parts = [as_numbers(part) for part in column.layout.split(column.as_measured)]
    ends = (
        (before.quantile(0.95, "linear"), after.quantile(0.25, "linear")) for before, after in pairwise(parts)
    )
    return all(high is not None and low is not None and high < low for high, low in ends)


def is_numbering(column: ColumnProfile) -> bool:
    """Numbers that are nearly all different, and leave few gaps."""
    if not column.is_number or (count := column.values.count()) < NUMBERING_ROWS:
        return False
    return column.quantile(0.99) - column.quantile(0.01) < tuning.DENSE * count and could_be_key(column)


def is_a_quantity(column: ColumnProfile) -> bool:
    """By its values alone. They gather around a level, where labels spread evenly or at random."""
    if not column.is_number or column.distinct <= 2 or column.meaning.unique or only_rises(column):
        return False
    middle, span = (column.quantile(1 - tail) - column.quantile(tail) for tail in (0.25, 0.01))
    return middle < PEAKED * span and not _looks_like_numbering(column)


def _looks_like_numbering(column: ColumnProfile) -> bool:
    """Numbers that are nearly all different, crowded together, or unrelated to their neighbours."""
    low, high = column.quantile(0.01), column.quantile(0.99)
    crowded = (
        low >= tuning.LONG_NUMBER and high < 2 * low and column.distinct > column.cutoffs.most_listed_values
    )
    return low >= 0 and (is_numbering(column) or crowded or _is_jagged(column))


def _is_jagged(column: ColumnProfile) -> bool:
    """A quantity takes 41 about as often as 42. Shop 41 says nothing about shop 42."""
    if column.distinct < tuning.JAGGED_VALUES or column.values.count() < JAGGED_ROWS * column.distinct:
        return False
    counts = column.values.drop_nulls().alias("value").value_counts().sort("value")["count"].cast(pl.Float64)
    roots = counts.sqrt()
    # Chance alone makes the roots of neighbouring counts differ by about 0.5.
    alike = pl.select(pl.corr(counts.log(), counts.log().shift())).item() or 0
    return bool(alike < tuning.SMOOTH and number(roots.diff().abs().median()) > 1)


def _limits(column: ColumnProfile) -> Band | None:
    for limits, words in QUANTITIES.values():
        if column.column.words & words and suits(column, limits):
            return limits
    # Times of day written as 930 and 1745.
    if (
        column.is_whole
        and column.distinct > 100
        and suits(column, CLOCK)
        and column.vote(pl.Series.max) > 1300
    ):
        return None if column.layout.share(column.values % 100 >= 60) else CLOCK
    return None


def suits(column: ColumnProfile, limits: Band) -> bool:
    """Whether the values keep within the limits, and use enough of the room to be in that unit."""
    assert limits.high is not None
    low, high = column.vote(pl.Series.min), column.vote(pl.Series.max)
    return low in limits and high in limits and max(abs(low), abs(high)) > limits.high * LEAST_USED


def sentinels_in(values: pl.Series) -> tuple[float, ...]:
    """Well-known stand-ins for NULL that lie far outside all other values."""
    present = values.filter(values.cast(pl.Float64).is_in([float(s) for s in SENTINELS]))
    if present.is_empty():
        return ()
    found, numbers = [], values.drop_nulls().unique().sort()
    for end in (0, -1):
        while len(numbers) > 3 and (value := numbers[end]) in SENTINELS:
            rest = numbers.slice(1) if end == 0 else numbers.head(-1)
            gap, span = abs(value - rest[end]), rest[-1] - rest[0]
            # -999 among amounts that are never negative stands out however large they are.
            if gap < 2 * span and not (value <= -9 and rest[0] >= 0):
                break
            found.append(value)
            numbers = rest
    return tuple(sorted(found))


def _junk(column: ColumnProfile) -> tuple[Value, ...]:
    """Rare values that are a slip of the pen away from a common one."""

    def is_slip(rare: str, common: str) -> bool:
        rare, common = rare.strip().casefold(), common.strip().casefold()
        if rare == common:
            return True
        spelt_out = len(common) >= tuning.SHORTEST_MISSPELT and not any(map(str.isdigit, rare + common))
        # A longer word with the same core, such as inactive or unpaid, is another word.
        return (
            spelt_out
            and abs(len(rare) - len(common)) < 2
            and SequenceMatcher(None, rare, common).ratio() >= tuning.MISSPELT
        )

    if not column.is_text:
        return ()
    common = column.tallies[: column.cutoffs.most_listed_values]
    return tuple(
        rare.value
        for rare in column.tallies[: 3 * column.cutoffs.most_listed_values]
        if any(
            rare.rows * SLIP_RARITY < other.rows and is_slip(str(rare.value), str(other.value))
            for other in common
        )
    )


def _format(column: ColumnProfile) -> Format | None:
    named_phone = column.column.words & {"phone", "tel", "telephone", "mobile", "msisdn", "телефон"}
    if (
        named_phone
        and column.is_text
        and column.layout.share(column.values.str.contains(PHONE.pattern)) > tuning.FORMAT_SHARE
    ):
        return PHONE
    # Digits that are a code are no number. They have a shape, which says more.
    return next(
        (found for found in column.formats if not (column.is_text and found in (INTEGER, FLOAT))), None
    )
