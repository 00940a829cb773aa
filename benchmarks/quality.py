"""`sodagen backtest` on nycflights13, beside tdda on the same periods and the same faults.

pip install -r benchmarks/requirements.txt && python -m benchmarks.quality
"""

from contextlib import redirect_stdout
from datetime import date
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from tdda.constraints import discover_df, verify_df

import sodagen
from benchmarks.data import nycflights13
from sodagen.backtesting.copy import Copy
from sodagen.backtesting.injecting import inject_faults
from sodagen.pipeline import plan_table, profile_table
from sodagen.profiling.segments import with_breakdown
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import open_table

ENDS = [date(2013, 4, 30), date(2013, 6, 30), date(2013, 8, 31), date(2013, 10, 31), date(2013, 12, 30)]


def with_tdda(frame, end, replayed):
    """With its defaults, but without the time column, whose learned range would alarm every day."""
    settings = load_settings(as_of=end, no_catalog=True)
    with open_table(frame, settings) as (source, table):
        plan = plan_table(source, table)
        breakdown = with_breakdown(profile_table(source, table), settings).breakdown
        copy = Copy.take(source, plan, len(replayed) + len(plan.periods))
    with TemporaryDirectory() as folder, redirect_stdout(None):  # tdda prints what it finds
        constraints = Path(folder, "rules.tdda")
        constraints.write_text(
            discover_df(copy.rows.filter(copy.period < replayed[0]).drop("time_hour").to_pandas()).to_json()
        )

        def judge(rows, period, column=None):
            rows = rows.filter(pl.col("time_hour").dt.date() == period).drop("time_hour")
            fields = verify_df(rows.to_pandas(), str(constraints)).fields
            return {
                f"{name} {kind}": "fail"
                for name, field in fields.items()
                for kind, held in field.items()
                if not held
            }

        alarms = {period: judge(copy.up_to(period), period) for period in replayed}
        return alarms, inject_faults(copy, replayed, judge, alarms.get, 0, breakdown)


def main():
    print("| Table | Generator | Days that alarmed | Faults caught |\n|---|---|---|---|")
    for name in ("flights", "weather"):
        frame, runs = nycflights13(name), {"sodagen": [], f"tdda {version('tdda')}": []}
        for end in ENDS:
            own = sodagen.backtest(frame, as_of=end, no_llm=True, no_catalog=True)
            for found, run in zip(
                runs.values(), [(own.alarms, own.tries), with_tdda(frame, end, list(own.alarms))], strict=True
            ):
                found.append(run)
        for generator, found in runs.items():
            days = [bool(alarms) for by_period, _ in found for alarms in by_period.values()]
            caught = [one.caught for _, tries in found for one in tries]
            shares = (
                f"{sum(marks)} of {len(marks)} ({sum(marks) / len(marks):.0%})" for marks in (days, caught)
            )
            print(f"| {name} | {generator} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
