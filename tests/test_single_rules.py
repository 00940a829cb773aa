"""Each rule alone: what it proposes from a profile, and the nearest profile from which it does not."""

import polars as pl
import pytest
from profiles import ROW, cycle, names_from, noise, profile_of

from sodagen.profiling.profile import Role
from sodagen.rules import (
    amounts,
    completeness,
    dates,
    dependencies,
    distribution,
    numbers,
    text,
    uniqueness,
    volume,
    whole_columns,
)

A, B, DAY = pl.col("a"), pl.col("b"), pl.col("day")
AMOUNT = noise(700) / 4 + 20
WORDS = cycle("open", "closed", "lost")
CODE = pl.format("AB-{}", noise(400) + 100)
TIME = DAY.cast(pl.Datetime) + pl.duration(minutes=noise(1400))


def one_in(count, value, otherwise):
    return pl.when(ROW % count == 0).then(value).otherwise(otherwise)


def case(rule, name, *, given, but):
    return pytest.param(rule, name, given, given | but, id=f"{name}, but for {' and '.join(but)}")


CASES = [
    case(
        volume.not_a_copy,
        "The day is not a copy of the one before",
        given={"a": WORDS + pl.format("{}", noise(3)), "rows": 5},
        but={"rows": 4},
    ),
    case(
        volume.not_a_copy,
        "The day is not a copy of the one before",
        given={"customer_id": noise(622) * 61, "rows": 30},
        but={"customer_id": pl.lit(1, pl.Int64)},
    ),
    case(
        volume.not_a_copy,
        "Share of rows that repeat the day before is as usual",
        given={"a": AMOUNT},
        but={"rows": 60},
    ),
    case(volume.sequences, "id skips no number", given={"id": ROW}, but={"id": noise(2100)}),
    case(uniqueness.keys, "id is unique", given={"id": one_in(100, 0, ROW)}, but={"id": one_in(30, 0, ROW)}),
    case(
        uniqueness.keys,
        "a and b are unique together",
        given={"a": cycle(*"abcdefghij"), "b": pl.format("k{}", ROW // 10 % 10)},
        but={"rows": 110},
    ),
    case(
        uniqueness.keys,
        "page is unique",
        given={"page": pl.format("https://example.org/{}", ROW), "rows": 5},
        but={"rows": 4},
    ),
    case(uniqueness.whole_rows, "No duplicate rows", given={"a": ROW}, but={"a": ROW - (ROW % 300 == 1)}),
    case(
        completeness.missing_values,
        "a is always filled in",
        given={"a": AMOUNT},
        but={"a": one_in(10, None, AMOUNT)},
    ),
    case(
        completeness.placeholders,
        "a has no word such as N/A in place of NULL",
        given={"a": one_in(30, None, WORDS)},
        but={"a": one_in(70, None, WORDS)},
    ),
    case(
        completeness.conditional,
        "b is filled in when a is closed",
        given={"a": WORDS, "b": pl.when(A == "closed").then(AMOUNT)},
        but={"rows": 4},
    ),
    case(
        completeness.conditional,
        "b and a are filled in together",
        given={"a": one_in(4, None, AMOUNT), "b": A + 1},
        but={"b": one_in(5, None, AMOUNT)},
    ),
    case(
        text.value_sets,
        "a is one of the known values",
        given={"a": WORDS},
        but={"meaning": {"closed": False}},
    ),
    case(text.value_sets, "a is one of the known values", given={"a": WORDS}, but={"personal": True}),
    case(
        text.value_sets,
        "a is one of the known values",
        given={"a": cycle("x" * 150, "y")},
        but={"a": cycle("x" * 250, "y")},
    ),
    case(
        text.shapes, "a matches its usual pattern", given={"a": CODE + "X" * 50}, but={"a": CODE + "X" * 70}
    ),
    case(
        text.formats,
        "a is an email address",
        given={"a": one_in(4, pl.lit("x"), CODE + "@example.org")},
        but={"a": one_in(2, pl.lit("x"), CODE + "@example.org")},
    ),
    case(
        text.familiar_values,
        "Share of new values of a is as usual",
        given={"a": CODE},
        but={"a": pl.format("AB-{}", ROW)},
    ),
    case(
        text.tidiness,
        "a is upper case",
        given={"a": one_in(15, pl.lit("abcd"), pl.lit("ABCD"))},
        but={"a": one_in(7, pl.lit("abcd"), pl.lit("ABCD"))},
    ),
    case(
        text.tidiness,
        "a has no leading or trailing spaces",
        given={"a": one_in(4, CODE + " ", CODE)},
        but={"a": one_in(3, CODE + " ", CODE)},
    ),
    case(
        numbers.limits,
        "a is not negative",
        given={"a": one_in(700, -1, AMOUNT), "personal": True, "meaning": {"role": Role.MEASURE}},
        but={"a": one_in(300, -1, AMOUNT)},
    ),
    case(
        numbers.limits,
        "No value of a is far higher than usual",
        given={"a": cycle(1.5, 2.5, 3.5), "rows": 2},
        but={"rows": 1},
    ),
    case(
        numbers.negatives,
        "Share of negative a is as usual",
        given={"a": one_in(20, -1.5, AMOUNT)},
        but={"a": -AMOUNT},
    ),
    case(
        numbers.identifiers,
        "shop has 2 to 4 digits",
        given={"shop": noise(50) + 120},
        but={"shop": noise(50)},
    ),
    case(
        numbers.decimals,
        "price has at most 2 decimal places",
        given={"price": AMOUNT},
        but={"price": AMOUNT / 7},
    ),
    case(
        numbers.decimals,
        "price has not been rounded to whole numbers",
        given={"price": noise(700) / 2},
        but={"price": one_in(3, AMOUNT, AMOUNT.round())},
    ),
    case(
        dates.calendar_parts,
        "a is the day of day",
        given={"a": DAY.dt.day().cast(pl.Int64)},
        but={"a": one_in(12, 1, DAY.dt.day().cast(pl.Int64))},
    ),
    case(
        dates.order_and_gaps,
        "a matches day",
        given={"a": TIME},
        but={"a": one_in(120, TIME + pl.duration(days=1), TIME)},
    ),
    case(
        dates.order_and_gaps,
        "b is not before a",
        given={"a": TIME, "b": A + pl.duration(hours=5)},
        but={"b": A + pl.duration(days=50)},
    ),
    case(
        dates.times_of_day,
        "a has not lost its time of day",
        given={"a": TIME},
        but={"a": TIME.dt.truncate("12h")},
    ),
    case(
        amounts.arithmetic,
        "c equals a times b",
        given={"a": AMOUNT, "b": noise(9, 1) + 0.5, "c": A * B},
        but={"c": one_in(15, 1, A * B)},
    ),
    case(amounts.order, "a is at most b", given={"a": AMOUNT, "b": A + noise(30, 1)}, but={"b": A + 500}),
    case(
        dependencies.determined_columns,
        "b is determined by a",
        given={
            "a": pl.format("k{}", noise(12)),
            "b": A.str.len_chars().replace_strict({2: "short", 3: "long"}),
        },
        but={"b": WORDS},
    ),
    case(
        distribution.levels,
        "Average a is as usual",
        given={"a": one_in(3, AMOUNT, 0)},
        but={"a": one_in(5, AMOUNT, 0)},
    ),
    case(
        distribution.category_shares,
        "Share of a values that are “x” is as usual",
        given={"a": one_in(10, WORDS, pl.lit("x"))},
        but={"a": cycle("x")},
    ),
    case(
        distribution.dominant_values,
        "Share of zeros in a is as usual",
        given={"a": AMOUNT, "rows": 12},
        but={"rows": 11},
    ),
    case(
        whole_columns.stuck,
        "No column is stuck on one value",
        given={"a": one_in(5, 1.5, 0)},
        but={"a": one_in(50, 1.5, 0)},
    ),
]


@pytest.mark.parametrize(("rule", "name", "given", "nearly"), CASES)
def test_a_rule_proposes_its_check_only_where_it_fits(rule, name, given, nearly):
    assert name in names_from(rule, profile_of(**given))
    assert name not in names_from(rule, profile_of(**nearly))
