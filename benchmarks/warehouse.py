"""A dbt project over nycflights13 in PostgreSQL: the totals that are found, and three faults' incidents.

pip install -r benchmarks/requirements.txt && eval "$(.ci/tools)" && python -m benchmarks.warehouse
"""

import os
import subprocess
import sys
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import psycopg

import sodagen
from benchmarks.data import DATA, nycflights13
from benchmarks.earlier import ROOT
from sodagen.common.progress import quiet
from sodagen.running.order import lock_beside
from tests.servers import postgres_server
from tests.tools import Dbt

FITTED = date(2013, 9, 22)
ORDINARY = [FITTED + timedelta(n + 1) for n in range(30)]
BROKEN = ORDINARY[-1] + timedelta(1)
FLIGHTS = "{{ ref('fct_flights') }}"
MODELS = {
    "stg_flights": """
        select flight_id, time_hour as scheduled_at, carrier, origin, dest, distance, air_time,
          case when dep_time is null then 'cancelled' when arr_delay > 15 then 'late' else 'on time' end
          as status
        from {{ source('raw', 'flights') }}""",
    "fct_flights": """
        select flight_id, scheduled_at, name as airline, origin, dest, distance, air_time, status
        from {{ ref('stg_flights') }} join {{ source('raw', 'airlines') }} using (carrier)""",
    "daily_airlines": f"""
        select cast(scheduled_at as date) as day, airline, count(*) as flights, sum(distance) as miles,
          avg(air_time) as mean_minutes
        from {FLIGHTS} group by 1, 2""",
    "daily_origins": f"""
        select cast(scheduled_at as date) as day, origin, count(*) as departures, sum(air_time) as minutes,
          count(distinct dest) as routes
        from {FLIGHTS} where status <> 'cancelled' group by 1, 2""",
    "daily_totals": """
        select day, sum(flights) as flights, sum(miles) as miles, max(miles) as most_miles
        from {{ ref('daily_airlines') }} group by 1""",
    "routes": f"""
        select origin, dest, count(*) as flights, sum(distance) as miles from {FLIGHTS} group by 1, 2""",
}
# Each table's figures that are totals of another table's, as the SQL above makes them. None is its rows.
TRUE = {
    "stg_flights": {None, "distance", "air_time"},
    "fct_flights": {None, "distance", "air_time"},
    "daily_airlines": {"flights", "miles"},
    "daily_origins": {"departures", "minutes"},
    "daily_totals": {"flights", "miles"},
    "routes": {"flights", "miles"},
}
ON_THE_DAY = f"time_hour >= '{BROKEN}'"
TWICE = f" join (values (1), (2)) v (n) on n = 1 or (scheduled_at >= '{BROKEN}' and carrier = 'UA')"
# Each with the table that should lead, and what breaks it before dbt runs or, with a model's SQL, in dbt.
FAULTS = {
    "One airport lost": ("raw.flights", f"DELETE FROM raw.flights WHERE {ON_THE_DAY} AND origin = 'LGA'", {}),
    "Half a load": ("raw.flights", f"DELETE FROM raw.flights WHERE time_hour >= '{BROKEN} 14:00'", {}),
    "A fan-out in a join": ("marts.fct_flights", "SELECT 1", {"fct_flights": TWICE}),
}


def load(connection, flights, last):
    connection.execute("TRUNCATE raw.flights")
    with connection.cursor().copy("COPY raw.flights FROM STDIN (FORMAT csv)") as copy:
        copy.write(flights.filter(pl.col("time_hour").dt.date() <= last).write_csv(include_header=False))


def build(server, endings=()):
    models = {f"models/{name}.sql": text + dict(endings).get(name, "") for name, text in MODELS.items()}
    kinds = "{+materialized: table, stg_flights: {+materialized: view}}"
    models["dbt_project.yml"] = f"name: shop\nprofile: shop\nmodels: {{shop: {kinds}}}\n"
    sources = "version: 2\nsources: [{name: raw, tables: [{name: flights}, {name: airlines}]}]\n"
    dbt = Dbt(models | {"models/raw.yml": sources}, output={"type": "postgres", **server, "schema": "marts"})
    assert not dbt("run").returncode


def main(server, connection):
    wanted = ("time_hour", "carrier", "origin", "dest", "distance", "air_time", "dep_time", "arr_delay")
    flights = nycflights13("flights").filter(pl.col("time_hour") >= date(2013, 5, 1))
    flights = flights.sort("time_hour").select(wanted).with_row_index("flight_id")
    connection.execute(
        "CREATE SCHEMA raw; CREATE TABLE raw.airlines (carrier text, name text); "
        "CREATE TABLE raw.flights (flight_id bigint, time_hour timestamp, carrier text, origin text, "
        "dest text, distance int, air_time int, dep_time int, arr_delay int); "
        "CREATE INDEX ON raw.flights (time_hour)"
    )
    airlines = pl.read_csv(DATA / "airlines.csv").rows()
    connection.cursor().executemany("INSERT INTO raw.airlines VALUES (%s, %s)", airlines)
    load(connection, flights, FITTED)
    build(server)
    words = (
        "suite",
        "raw.*",
        "marts.*",
        "-o",
        "checks/",
        "--no-llm",
        "--dbt-manifest",
        "shop/target/manifest.json",
    )
    subprocess.run([sys.executable, "-m", "sodagen", *words], check=True, capture_output=True)
    found = {
        (path.stem, total.get("column")): total
        for path in Path("checks").glob("*.yml")
        for total in lock_beside(path).options.get("totals", ())
    }
    true = {(table, column) for table, columns in TRUE.items() for column in columns}
    right, false = len(true & found.keys()), len(found.keys() - true)
    print(f"Found {right} of {len(true)} true totals, and {false} false ones.")
    print(*(f"  {key}: {found.get(key)}" for key in true ^ found.keys()), sep="\n")

    load(connection, flights, ORDINARY[-1])
    build(server)
    reports = sodagen.run("checks", ORDINARY, no_store=True).reports
    noisy = {report.period for report in reports if report.outcome != "pass"}
    print(f"{len(noisy)} of {len(ORDINARY)} ordinary days alarm.")
    print(*(f"  {r.title}: {one}" for r in reports for one in r.problems), sep="\n")

    print("| Fault | Tables that alarm | Incidents | It leads with the right table |\n|---|---|---|---|")
    for n, (fault, (table, statement, endings)) in enumerate(FAULTS.items()):
        load(connection, flights, BROKEN)
        connection.execute(statement)
        build(server, endings)
        alarms = sum(one.outcome != "pass" for one in sodagen.run("checks", BROKEN, store=f"{n}.db").reports)
        incidents = sodagen.incidents(store=f"{n}.db")
        print(f"| {fault} | {alarms} | {len(incidents)} | {'yes' if incidents[0].table == table else 'no'} |")
        print(*incidents, sep="\n", file=sys.stderr)


if __name__ == "__main__":
    with (
        postgres_server() as own,
        psycopg.connect(**own, autocommit=True) as opened,
        TemporaryDirectory() as folder,
        chdir(folder),
        quiet(),
    ):
        url = "postgresql://{user}@{host}:{port}/{dbname}".format(**own)
        os.environ |= {"SODAGEN_SOURCE": url, "SODAGEN_PASSWORD": own["password"], "PYTHONPATH": str(ROOT)}
        main(own, opened)
