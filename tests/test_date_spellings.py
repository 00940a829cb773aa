"""Dates as exports spell them. Each is read, or stops with advice; none leaves its table checked whole."""

from datetime import date, datetime, timedelta

import polars as pl
import pytest
from tables import LAST, ago, around, daily

import sodagen
from sodagen.checks.date_guessing import fitting_spellings
from sodagen.checks.grains import add_days
from sodagen.checks.periods import BusinessDate, as_text
from sodagen.sql.terms import RowSet, call, count, numbered

# Over a year's end, with days, months and hours of one digit and of two.
TIMES = pl.datetime_range(datetime(2024, 11, 20), datetime(2025, 6, 29, 23), "5h7m", eager=True)
DAYS = [
    *("%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%d%H%M%S%3f", "%y%m%d", "%d%m%Y", "%m%d%Y", "%Y%j"),
    *(
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d_%H%M",
        "%Y%m%d%H%M%S+0100",
        "%Y-%m-%d-%H.%M.%S",
        "%Y-%m-%d %H",
        "%Y/%m/%d/%H",
    ),
    *("%-m/%-d/%Y", "%-m/%-d/%y %-I:%M %p", "%m/%d/%Y %I:%M:%S %p", "%-d/%m/%Y, %H:%M", "%Y/%-m/%-d %-H:%M"),
    *("%d.%m.%y", "%y/%m/%d", "%d-%m-%y", "%-d. %-m. %Y", "%Y年%-m月%-d日", "%Y_%m_%d", "%H:%M %d.%m.%Y"),
    *(
        "%d-%b-%y",
        "%d%b%Y:%H:%M:%S",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%b %-d, %Y",
        "%b %e %Y %-I:%M%p",
        "%Y-%b-%d",
    ),
    *("%-d %B %Y", "%A, %B %-d, %Y at %-I:%M %p", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %e %H:%M:%S UTC %Y"),
]
LONGER = {
    **dict.fromkeys(("%G-W%V", "%GW%V", "W%-V %G", "%G%V"), "week"),
    **dict.fromkeys(("%b-%y", "%B %Y", "%m/%Y", "%YM%m", "%Y年%-m月"), "month"),
    **dict.fromkeys(("%Y-Q%q", "Q%q %Y", "%qQ%y", "%Y%q"), "quarter"),
}
STEPS = {"date": "1d", "week": "1w", "month": "1mo", "quarter": "1q"}


def spelt(times, format_):
    text = times.dt.strftime(format_)
    return text.cast(pl.Int64) if text.str.contains(r"^\d+$").all() else text


def save(frame, kind):
    (frame.write_csv if kind == "csv" else frame.write_parquet)(path := f"t.{kind}")
    return path


def rows_by_period(plan):
    counts = zip((*plan.periods, *plan.unfinished), plan.counts, strict=True)
    return {period: count for period, count in counts if count}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("format_", [*DAYS, *LONGER])
def test_each_row_falls_in_its_period(format_, kind):
    name = LONGER.get(format_, "date")
    # The first rows do not show which field is the day, nor that some have one digit.
    times = pl.concat([pl.Series([datetime(2024, 11, 11, 11)] * 1000), TIMES])
    plan = sodagen.plan(save(pl.DataFrame({name: spelt(times, format_), "n": 1.5}), kind))
    found = rows_by_period(plan)
    meant = dict(times.dt.truncate(STEPS[name]).dt.date().value_counts().rows())
    assert found == {start: count for start, count in meant.items() if start >= min(found)}
    assert len(found) >= 3 and "undated" not in plan.choices


@pytest.mark.slow
def test_every_engine_reads_them_as_the_profile_does(any_engine):
    times = TIMES.gather_every(37)
    formats = [
        one for one in (*DAYS, *LONGER) if one.isascii() or "ClickHouse" not in type(any_engine).__name__
    ]
    frame = pl.DataFrame({f"c{n}": spelt(times, one) for n, one in enumerate(formats)})
    junk = [pl.DataFrame({c.name: [0, 7] if c.dtype == pl.Int64 else ["", "n/a: 1, 2"] for c in frame})]
    any_engine.load(pl.concat([frame, *junk]).with_row_index("n").cast({"n": pl.Int64}))
    with any_engine.open() as (source, table):
        for values, format_ in zip(frame, formats, strict=True):
            unit = LONGER.get(format_, "date")
            (spelling,) = fitting_spellings(spelt(TIMES, format_), None, [unit])
            text = as_text(column := table.column(values.name))
            if not source.dialect.can_state(spelling.date_of(text)):
                assert "%B" in format_ or "%b" in format_  # such a column stays text
                continue
            hour = spelling.hour_of(text) if spelling.has_hour else 0
            query = RowSet(table).select(
                *numbered([table.column("n"), call("text", spelling.date_of(text)), hour])
            )
            _, days, hours = zip(*sorted(source.rows(query)), strict=True)
            meant = times.dt.truncate(STEPS[unit]).dt.date()
            assert list(days) == [*meant.cast(pl.String), None, None], format_
            assert spelling.parse(values.cast(pl.String)).to_list() == meant.to_list(), format_
            # With a date in SQL, as in a checks file.
            first = call("date", str(meant[5]))
            rows = RowSet(table).where(BusinessDate((column,), spelling).between(first, add_days(first, 1)))
            assert source.rows(rows.select(count())) == [((meant == meant[5]).sum(),)] or unit != "date"
            if "H" in format_ or "I" in format_:
                assert list(hours) == [*times.dt.hour(), None, None], format_


@pytest.mark.parametrize(
    ("format_", "dtype"),
    [("%Y%m%d%H", pl.Int64), ("%Y%m%d", pl.Float64), ("%-m/%-d/%y %-I:%M %p", pl.String)],
)
def test_a_day_without_rows_fails(engine, format_, dtype):
    frame = daily(40, 30, amount=around(50, 5), hour=lambda rng, day: timedelta(hours=rng.randrange(24)))
    when = (pl.col("day").cast(pl.Datetime) + pl.col("hour")).dt.strftime(format_).cast(dtype)
    suite = engine.generate(frame.select("amount", seen=when))
    assert engine.alarms(suite, LAST) == {}
    assert engine.alarms(suite, ago(-1))["The day has rows"] == "fail"


@pytest.mark.parametrize("format_", ["%Y%m%d%H", "%m/%d/%Y %I:%M %p"])
@pytest.mark.slow
def test_hours_come_from_the_dates_own_digits_or_text(format_):
    hours = pl.datetime_range(datetime(2025, 6, 1), datetime(2025, 6, 29, 23), "1h", eager=True)
    frame = pl.DataFrame({"at": hours}).join(pl.DataFrame({"n": range(30)}), how="cross")
    save(frame.select("n", seen=spelt(frame["at"], format_)), "parquet")
    sodagen.suite("t.parquet", no_llm=True, grain="hour").save("c.yml")
    kept = frame.filter(pl.col("at") != datetime(2025, 6, 29, 15))
    save(kept.select("n", seen=spelt(kept["at"], format_)), "parquet")
    reports = sodagen.run("c.yml", ["2025-06-29T03:00", "2025-06-29T15:00"], no_store=True).reports
    assert [(report.rows, report.outcome) for report in reports] == [(30, "pass"), (0, "fail")]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("format_", ["1%y%m%d", "day %j of %Y", "%Y-%d-%m", "%Y%m%d%H", "[%d|%m|%Y]"])
def test_any_other_spelling_can_be_given(format_, kind):
    path = save(pl.DataFrame({"x": spelt(TIMES, format_), "n": 1.5}), kind)
    assert max(rows_by_period(sodagen.plan(path, date_column="x", date_format=format_))) == LAST


def french(text):
    return text.str.replace_many({"Feb": "févr.", "Apr": "avr.", "May": "mai", "Jun": "juin", "Dec": "déc."})


UNKNOWN = {
    "other month names": {"x": french(TIMES.dt.strftime("%d-%b-%y"))},
    "other month names alone": {"x": french(TIMES.dt.strftime("%b %Y"))},
    "ordinals": {"x": TIMES.dt.strftime("%B %-dth, %Y")},
    "no year": {"x": TIMES.dt.strftime("%b %d %H:%M:%S")},
    "a fiscal period": {"x": TIMES.dt.strftime("FY%Y P%m")},
    "a file's name": {"x": TIMES.dt.strftime("sales_%Y%m%d.csv")},
    "digits of no telling name": {"x": spelt(TIMES, "%Y%m")},
    "numbers of days": {"sold_date_sk": TIMES.dt.date().cast(pl.Int32) + 2_440_588},
    "days since 1970": {"date": TIMES.dt.date().cast(pl.Int32)},
    "a year and a week": {"year": TIMES.dt.iso_year(), "week": TIMES.dt.week()},
    "a year and a month's name": {"year": TIMES.dt.year(), "month": TIMES.dt.strftime("%b")},
    "a change of spelling": {"x": pl.concat([spelt(TIMES, "%d.%m.%Y")] * 2 + [spelt(TIMES, "%Y-%m-%d")])},
    "a late change": {"x": pl.concat([spelt(TIMES, "%Y-%m-%d")] * 6 + [spelt(TIMES, "%d.%m.%Y")])},
    "beside a time of change": {"x": TIMES.dt.strftime("%B %-dth, %Y"), "updated_at": TIMES},
    "beside a rare date": {"x": TIMES.dt.strftime("%B %-dth, %Y"), "paid": TIMES.shift(1000)},
}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("case", UNKNOWN)
def test_dates_that_cannot_be_read_stop_with_advice(case, kind):
    path = save(pl.DataFrame(UNKNOWN[case]).with_columns(n=1.5), kind)
    try:
        plan = sodagen.plan(path)
    except sodagen.InputError as error:
        assert "dates" in str(error) and "--" in str(error)
    else:  # a CSV file may mix ISO dates with others
        assert kind == "csv" and "change" in case and plan.calendar and "undated" not in plan.choices
    assert sodagen.plan(path, date_column="none", text_columns="x").kind == "state"


def test_a_date_that_many_rows_lack_is_pointed_out(capsys):
    assert sodagen.plan(pl.DataFrame({"paid": TIMES.shift(400), "n": 1.5})).kind == "state"
    assert "checked whole, as too few rows have a date in paid" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_few_days_with_short_years_leave_the_order_open(kind):
    path = save(pl.DataFrame({"date": [f"25-06-{day}" for day in range(13, 20)] * 30, "n": 1.5}), kind)
    with pytest.raises(sodagen.InputError, match=r"day or the year first.*--date-format '%y-%m-%d'"):
        sodagen.plan(path)
    assert sodagen.plan(path, date_format="%y-%m-%d").periods[-1] == date(2025, 6, 19)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_what_only_resembles_dates_is_checked_whole(kind):
    columns = {
        "invoice": lambda n: f"INV-2025-{n:04}",
        "order_no": lambda n: 202504160000 + n,
        "customer": lambda n: 120101 + 7 * n,
        "account": lambda n: 10100 + n,
        "price": lambda n: f"{n % 12 + 1}.{n % 89 + 10}",
        "version": lambda n: f"{n % 3 + 1}.{n % 9}.{n % 7}",
        "title": lambda n: f"Film {chr(97 + n % 26)}{chr(97 + n % 7)} ({1990 + n % 30})",
        "year": lambda n: 2001 + n % 12,
        "length": lambda n: f"{n % 9}:{n % 50 + 10}",
        "sales_to_date": lambda n: 3 * n,
        "birth_date": lambda n: f"{n % 28 + 1} mars 19{n % 80 + 10}",
    }
    frame = pl.DataFrame({name: list(map(make, range(300))) for name, make in columns.items()})
    assert sodagen.plan(save(frame, kind), text_columns="birth_date").kind == "state"
