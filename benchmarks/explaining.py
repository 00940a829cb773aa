"""Faults of known place in public tables: are the column and the member named, in one incident?

pip install -r benchmarks/requirements.txt && python -m benchmarks.explaining [seed]
"""

import sys
import time
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import polars as pl

import sodagen
from benchmarks.data import nycflights13
from sodagen.common.progress import quiet
from sodagen.explaining.explain import explained
from sodagen.formats.loading import read_file
from sodagen.formats.periods import Periods
from sodagen.running.checking import Checker
from sodagen.running.target import Target

TRIES = 4  # of each fault, in one member and spread evenly
# For numbers, for text, or for the rows themselves.
CHANGES = {
    "cents": ("number", lambda value: value * 100),
    "zero": ("number", lambda value: value * 0),
    "sign": ("number", lambda value: -value),
    "missing number": ("number", lambda _: pl.lit(None)),
    "missing text": ("text", lambda _: pl.lit(None)),
    "new label": ("text", lambda _: pl.lit("unmapped")),
    "lost": ("rows", lambda rows, chosen: rows.filter(~chosen)),
    "twice": ("rows", lambda rows, chosen: pl.concat([rows, rows.filter(chosen)])),
}


@dataclass
class Case:
    rows: pl.DataFrame
    date_column: str
    days: list[date]  # on which faults are tried. The checks are fitted before the first
    segments: list[str]
    columns: dict[str, list[str]]


def public_tables():
    days = [date(2013, 10, 14) + timedelta(n) for n in range(21)]
    numbers = {"flights": ["distance", "air_time"], "weather": ["humid", "visib", "wind_speed"]}
    yield (
        "flights",
        Case(
            nycflights13("flights"),
            "time_hour",
            days,
            ["carrier", "origin"],
            {"number": numbers["flights"], "text": ["tailnum", "dest"]},
        ),
    )
    yield (
        "weather",
        Case(
            nycflights13("weather"), "time_hour", days, ["origin"], {"number": numbers["weather"], "text": []}
        ),
    )


def faults(case, days, rng):
    """The kind, the day, the broken column, the member's column and value, all rows and the sound ones."""
    day = pl.col(case.date_column).cast(pl.Date)
    for name, (takes, change) in CHANGES.items():
        for in_member in (True, False) * TRIES if takes == "rows" or case.columns[takes] else ():
            rows = case.rows.filter(day == (when := rng.choice(days)))
            segment = rng.choice(case.segments)
            member = rng.choice(rows[segment].drop_nulls().to_list())
            share = rng.choice((0.1, 0.3, 0.5))
            chosen = (
                rows[segment].eq_missing(member)
                if in_member
                else pl.Series([rng.random() < share for _ in range(len(rows))])
            )
            column = None if takes == "rows" else rng.choice(case.columns[takes])
            if column == segment or (in_member and chosen.mean() > 0.5):
                continue
            if column:
                value = pl.when(chosen).then(change(pl.col(column))).otherwise(column)
                broken = rows.with_columns(value.cast(rows.schema[column]).alias(column))
            else:
                broken = change(rows, chosen)
            yield name, when, column, (segment, member) if in_member else None, broken, rows.filter(~chosen)


def report_on(checker, case, file, when, rows=None, explain=True):
    day, path = pl.col(case.date_column).cast(pl.Date), file.with_suffix(".parquet")
    pl.concat(
        [case.rows.filter(day < when), case.rows.filter(day == when) if rows is None else rows]
    ).write_parquet(path)
    target = Target(read_file(file), file, None, checker.options)
    with target.opened() as (source, table):
        periods = Periods(target.file, source, table)
        return next(checker.reports(target, periods, [when], explain=explained if explain else None))


def is_at(result, rows, segment, member):
    """A column that goes one to one with the segment, such as its name, is as good."""
    column, values = next(iter((result.place or {"": []}).items()))
    if not values or column not in rows.columns:
        return False
    return (rows[column].cast(pl.String).eq_missing(values[0]) == rows[segment].eq_missing(member)).all()


def blames(result, sound):
    """Where a member has one row, a list of just the broken members is true, and no claim of a cause."""
    place = result.place or {}
    members = [pl.col(column).cast(pl.String).is_in(values) for column, values in place.items() if values]
    return bool(place) and not sound.filter(True, *members).is_empty()


def score(name, case, seed, note=lambda *_: None):
    counts, day = Counter(), pl.col(case.date_column).cast(pl.Date)
    with TemporaryDirectory() as folder, quiet(), Checker({"no_store": True}) as checker:
        file = Path(folder, f"{name}.yml")
        case.rows.filter(day < case.days[0]).write_parquet(file.with_suffix(".parquet"))
        sodagen.suite(file.with_suffix(".parquet"), no_llm=True, no_catalog=True).save(file)
        quiet_days = [
            when
            for when in case.days[::2]
            if not report_on(checker, case, file, when, explain=False).problems
        ]
        for kind, when, column, place, rows, sound in faults(case, quiet_days, Random(f"{seed} {name}")):
            report = report_on(checker, case, file, when, rows)
            counts["tried"] += 1
            if not report.causes:
                continue
            lead = report.causes[0][0]
            is_right = not column or lead.column == column or column in (lead.explanation or "")
            is_right = is_right and (not place or is_at(lead, case.rows.filter(day == when), *place))
            marks = {"alarmed": 1, "right": is_right, "one cause": len(report.causes) == 1}
            is_placed = not place and blames(lead, sound)
            counts.update(marks | {"even": not place, "placed": is_placed})
            if not is_right or len(report.causes) > 1 or is_placed:
                note(kind, column, place, report)
        counts["ratio"] = _time_ratio(case, file, quiet_days[0])
    return counts


def _time_ratio(case, file, when):
    """A whole failing run, from starting Soda on, with and without its explanation. The best of two each."""
    rows, seconds = case.rows.filter(pl.col(case.date_column).cast(pl.Date) == when), {}
    rows = rows.with_columns(pl.col(case.columns["number"]) * 100).head(len(rows) // 2)
    for explain in (False, True) * 2:
        started = time.perf_counter()
        with Checker({"no_store": True}) as checker:
            report_on(checker, case, file, when, rows, explain)
        seconds[explain] = min(seconds.get(explain, 1e9), time.perf_counter() - started)
    return seconds[True] / seconds[False]


def line(name, counts):
    shares = (("right", "alarmed"), ("one cause", "alarmed"), ("placed", "even"))
    cells = (
        f"{counts[part]} of {counts[whole]} ({counts[part] / max(1, counts[whole]):.0%})"
        for part, whole in shares
    )
    return f"| {name} | {counts['tried']} | {' | '.join(cells)} | {counts['ratio']:.2f} |"


def main():
    print("| Table | Faults | Right column and member | One cause | Even faults given a place | Time |")
    print("|---|---|---|---|---|---|")
    for name, case in public_tables():
        print(line(name, score(name, case, sys.argv[1] if sys.argv[1:] else 0)), flush=True)


if __name__ == "__main__":
    main()
