import json
import statistics
from datetime import datetime

import polars as pl
import pytest
from tables import ago, daily, one_of

import sodagen


def each_window(values):
    """Three days, which make three windows, with the same values in each."""
    return pl.DataFrame({"day": [ago(age) for age in range(3) for _ in values], "x": values * 3})


def first_window(values):
    metrics = sodagen.profile(each_window(values)).columns["x"]["metrics"]
    return {name: found[0] for name, found in metrics.items()}


def test_metrics_of_numbers():
    numbers = [0, 0, *range(1, 17), 1000]
    found = first_window([*numbers, None])
    cuts = statistics.quantiles(numbers, n=20, method="inclusive")
    expected = {
        **{"rows": 20, "null_count": 1, "null_share": 0.05, "zero_share": 0.1, "distinct_count": 18},
        **{"duplicate_share": 1 / 19, "min": 0, "max": 1000, "sum": 1136, "mean": 1136 / 19},
        **{"stddev": statistics.stdev(numbers), "outliers": 1, "usual_max": 16, "share of '0'": 0.1},
        **{"p05": cuts[0], "p25": cuts[4], "median": cuts[9], "p75": cuts[14], "p95": cuts[18]},
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_metrics_of_text():
    found = first_window(["ab", "ab", "abcd", "", " ", None, "abcdef", "ab"])
    assert (found["empty_share"], found["spaces_share"], found["share of 'ab'"]) == (0.125, 0.125, 0.375)
    assert (found["length_min"], found["length_max"]) == (2, 6)


def test_numbers_and_dates_in_text_count_as_such():
    assert first_window(["1.5", "20", "300", "oops"])["mean"] == pytest.approx(321.5 / 3)
    assert first_window(["31.01.2024", "15.02.2024", "oops"])["max"] == "2024-02-15"


def test_codes_with_leading_zeros_stay_text():
    assert first_window(["007", "12", "345"])["length_max"] == 3


@pytest.mark.parametrize(
    ("value", "name"),
    [
        ("a.b@example.org", "email"),
        ("123e4567-e89b-12d3-a456-426614174000", "uuid"),
        ("4111 1111 1111 1111", "card"),
        ("+44 20 7946 0958", "phone"),
        ("2024-01-31", "date"),
        ("192.168.100.100", "ip"),
        ("https://example.org/a", "url"),
        ("-12", "integer"),
        ("12.5", "float"),
    ],
)
def test_formats_are_recognised_at_sixty_percent(value, name):
    def found(matching):
        values = (
            [value] * (matching - 1)
            + ["1" if name in ("integer",) else value]
            + ["other words"] * (10 - matching)
        )
        return sodagen.profile(each_window(values)).columns["x"]["format"]

    assert (found(6), found(5)) == (name, None)


def test_rows_per_hour_and_repeated_rows():
    times = [
        datetime.combine(ago(age), datetime.min.time()).replace(hour=hour)
        for age in range(3)
        for hour in range(9, 24)
    ]
    rows = sodagen.profile(pl.DataFrame({"at": times * 4})).rows
    assert rows["day_rows_per_hour_p05"] == rows["day_rows_per_hour_p95"] == [4] * 3
    assert rows["night_rows_per_hour_p95"] == [0] * 3
    assert rows["duplicate_share"] == [0.75] * 3


def test_saved_forms_keep_a_formula_as_text():
    profile = sodagen.profile(daily(9, 9, **{"=1+1": one_of("=a", "b")}))
    assert "=1+1" in json.loads(profile.to_json())["columns"]
    cells = pl.read_csv(profile.to_csv().encode(), infer_schema=False)
    assert "'=1+1" in cells["column"]
    assert not any(column.str.starts_with("=").any() for column in cells)
