"""Time and memory of whole commands, as ratios measured in one run.

python -m benchmarks.speed [CASE...]

The cases are listed in `main`. `model` needs SODAGEN_MODEL_URL, and runs only if it is named.
"""

import os
import subprocess
import sys
import time
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

import polars as pl
from uv import find_uv_bin

from benchmarks.data import nycflights13
from benchmarks.earlier import LAST_RELEASE, checked_out

DAYS = 200
FIFTEEN_COLUMNS = """
SELECT DATE '2025-01-01' + CAST(i * {days} // {rows} AS INTEGER) AS day, i AS order_id,
       day + to_seconds(CAST(hash(i, 1) % 86400 AS BIGINT)) AS created_at,
       CAST(hash(i, 2) % 500000 AS BIGINT) AS customer_id,
       'SKU-' || (1000 + hash(i, 3) % 3000) AS sku,
       ['web', 'app', 'shop'][CAST(1 + hash(i, 4) % 3 AS BIGINT)] AS channel,
       ['paid', 'paid', 'paid', 'refunded'][CAST(1 + hash(i, 5) % 4 AS BIGINT)] AS status,
       CAST(1 + hash(i, 6) % 6 AS BIGINT) AS quantity, (100 + hash(i, 7) % 9000) / 100 AS price,
       round(quantity * price, 2) AS amount,
       CASE WHEN hash(i, 8) % 5 = 0 THEN 'C' || hash(i, 9) % 20 END AS coupon,
       hash(i, 10) % 2 = 0 AS is_gift, CAST(hash(i, 11) % 300 AS BIGINT) AS store_id,
       (hash(i, 12) % 100000) / 1000 AS weight, day + CAST(hash(i, 13) % 7 AS INTEGER) AS due_date
FROM range({rows}) rows (i)"""
# 180 days. On the last, one team's minutes are in seconds.
TICKETS = """
SELECT TIMESTAMP '2025-01-01' + to_seconds(CAST(i * 180 * 86400 // {rows} AS BIGINT)) AS opened_at,
       CAST(CAST(md5(CAST(i AS TEXT)) AS UUID) AS TEXT) AS ticket,
       'user' || hash(i, 1) % 900000 || '@example.org' AS requester,
       ['billing', 'delivery', 'account', 'returns', 'other'][CAST(1 + hash(i, 2) % 5 AS BIGINT)] AS team,
       ['low', 'normal', 'normal', 'high'][CAST(1 + hash(i, 3) % 4 AS BIGINT)] AS priority,
       'About order ' || hash(i, 4) % 99999 || repeat(' please', CAST(hash(i, 5) % 9 AS INTEGER)) AS subject,
       round(exp(hash(i, 6) % 4000 / 1000), 1)
           * CASE WHEN opened_at >= DATE '2025-06-29' AND team = 'billing' THEN 60 ELSE 1 END AS minutes,
       opened_at + to_seconds(CAST(hash(i, 7) % 7200 AS BIGINT)) AS answered_at,
       CASE WHEN hash(i, 8) % 3 = 0 THEN CAST(1 + hash(i, 9) % 5 AS INTEGER) END AS rating,
       CAST(hash(i, 10) % 12 AS INTEGER) AS replies, hash(i, 11) % 20 = 0 AS reopened,
       'A' || lpad(CAST(hash(i, 12) % 80 AS TEXT), 3, '0') AS agent
FROM range({rows}) rows (i)"""
KINDS = (
    "CAST(hash(i, {0}) % 1000 AS BIGINT) AS count_{0}",
    "(hash(i, {0}) % 100000) / 100 AS amount_{0}",
    "'k' || hash(i, {0}) % 6 AS kind_{0}",
    "CASE WHEN hash(i, {0}) % 10 > 0 THEN hash({0}, i) % 500 / 10 END AS level_{0}",
    "'C-' || (1000 + hash(i, {0}) % 2000) AS code_{0}",
)
ONBOARDING = """
import sys
import great_expectations as gx
from great_expectations.data_context import EphemeralDataContext
from great_expectations.data_context.types.base import DataContextConfig, InMemoryStoreBackendDefaults

stores = InMemoryStoreBackendDefaults()
config = DataContextConfig(store_backend_defaults=stores, anonymous_usage_statistics={"enabled": False})
context = EphemeralDataContext(config)
files = context.sources.add_pandas_filesystem("days", base_directory=sys.argv[1])
asset = files.add_parquet_asset("flights", batching_regex=r"(?P<day>.*)\\.parquet")
request = asset.build_batch_request()
result = context.assistants.onboarding.run(batch_request=request, exclude_column_names=["time_hour"])
assert len(asset.get_batch_list_from_batch_request(request)) == 28
assert result.get_expectation_suite("flights").expectations
"""


def measure(*command, exits=(0,)):
    """Seconds, and the peak of resident memory in MB."""
    started = time.perf_counter()
    environment = os.environ | {"GE_USAGE_STATS": "false", "GX_ANALYTICS_ENABLED": "false"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in exits, command
    return time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def sodagen(*words, code=None):
    """With today's code, unless `code` is a folder that has another."""
    start = f"import runpy, sys; sys.path.insert(0, {str(code or Path.cwd())!r}); runpy.run_module('sodagen')"
    return measure(sys.executable, "-c", start, *words)


def suite(path, *options, code=None):
    return sodagen("suite", path, "--no-llm", "--no-catalog", *options, code=code)


def beside_earlier(case, folder, *arguments):
    """Both run on the same libraries."""
    code = checked_out(LAST_RELEASE, folder)
    return {f"{case}, last release": suite(*arguments, code=code), case: suite(*arguments)}


def written(folder, query):
    # In a process of its own, as a child starts out with its parent's memory.
    script = "import duckdb, sys; duckdb.execute(sys.stdin.read())"
    statement = f"COPY ({query}) TO '{folder / 'table.parquet'}'"
    subprocess.run(
        [sys.executable, "-c", script], input=statement, text=True, check=True, stdout=subprocess.DEVNULL
    )
    return folder / "table.parquet"


def rows(folder):
    return {
        f"{n // 10**6} million rows": suite(written(folder, FIFTEEN_COLUMNS.format(days=DAYS, rows=n)))
        for n in (10**7, 10**8)
    }


def tickets(folder):
    return {
        f"{n // 10**6} million tickets": suite(written(folder, TICKETS.format(rows=n)))
        for n in (10**7, 10**8)
    }


def columns(folder):
    values = ", ".join(KINDS[n % len(KINDS)].format(n) for n in range(1, 1500))
    query = (
        f"SELECT DATE '2025-01-01' + CAST(i // 1000 AS INTEGER) AS day, {values} FROM range(100000) rows (i)"
    )
    return beside_earlier("1,500 columns", folder, written(folder, query))


def small_tables(root, count, days):
    """Each has other rows, so that none is taken for another's copy."""
    orders = pl.read_parquet(written(root, FIFTEEN_COLUMNS.format(days=days, rows=120 * days)))
    (root / "tables").mkdir()
    for n, name in enumerate(map("_".join, islice(product(ascii_lowercase, repeat=2), count))):
        orders.sample(100 * days, seed=n).sort("order_id").write_parquet(root / "tables" / f"{name}.parquet")
    return root / "tables" / "*.parquet"


def tables(root):
    return beside_earlier("200 tables", root, small_tables(root, 200, 100), "-o", root / "checks", "--force")


def runs_beside_earlier(case, root, count, *dates):
    """Each runs the checks that it wrote, once Soda is fetched and the store is made."""
    found, pattern = {}, small_tables(root, count, DAYS)
    for name, code in ((f"{case}, last release", checked_out(LAST_RELEASE, root)), (case, None)):
        checks, store = root / f"checks{len(found)}", ("--store", root / f"{len(found)}.db")
        suite(pattern, "-o", checks, code=code)
        sodagen("run", checks / "a_a.yml", "--date", "2025-04-20", *store, code=code)
        found[name] = sodagen("run", checks, *dates, *store, code=code)
    return found


def folder(root):
    return runs_beside_earlier("`run` on 50 small tables", root, 50, "--date", "2025-07-19")


def backfill(root):
    return runs_beside_earlier("`run` on 90 days", root, 1, "--from", "2025-04-21", "--to", "2025-07-19")


def model(root):
    """Flights, with their plane and their weather: 32 columns. No answer is cached."""
    planes, weather = nycflights13("planes"), nycflights13("weather")
    weather = weather.select(
        "origin",
        "time_hour",
        "temp",
        "humid",
        "wind_speed",
        "wind_dir",
        "dewp",
        "precip",
        "pressure",
        "visib",
    )
    wide = nycflights13("flights").join(planes, "tailnum", "left")
    wide.join(weather, ["origin", "time_hour"], "left").write_parquet(path := root / "flights.parquet")
    os.environ["SODAGEN_CACHE_DIR"] = str(root / "cache")
    words = ("suite", path, "--no-catalog", "--require-llm")
    return {
        "With a model, last release": sodagen(*words, code=checked_out(LAST_RELEASE, root)),
        "With a model": sodagen(*words),
    }


def totals(root):
    """160 tables of orders, which all differ, and a daily mart for 40 of them."""
    (folder := root / "warehouse").mkdir()
    orders = pl.read_parquet(written(root, FIFTEEN_COLUMNS.format(days=100, rows=12_000)))
    for n, name in enumerate(map("_".join, islice(product(ascii_lowercase, repeat=2), 160))):
        own = orders.sample(10_000, seed=n).sort("order_id")
        own.write_parquet(folder / f"{name}.parquet")
        if n < 40:
            paid = own.filter(status="paid").group_by("day", "channel")
            paid.agg(revenue=pl.sum("amount"), orders=pl.len()).write_parquet(
                folder / f"{name}_daily.parquet"
            )
    words = (folder / "*.parquet", "-o", root / "agreeing", "--force")
    found = {
        "200 tables, --no-totals": suite(*words, "--no-totals"),
        "200 tables, with totals": suite(*words),
    }
    assert sum(path.read_text().count(" agrees with ") for path in (root / "agreeing").glob("*.yml")) == 80
    return found


def keys(root):
    """One row in a thousand is lost, and one in a hundred has another price."""
    original = written(root, FIFTEEN_COLUMNS.format(days=DAYS, rows=10**7)).rename(root / "original.parquet")
    price = "CASE WHEN order_id % 100 = 1 THEN price + 1 ELSE price END AS price"
    copy = written(root, f"SELECT * REPLACE ({price}) FROM '{original}' WHERE order_id % 1000 > 0")
    script = (
        f"import sodagen; rows = sodagen.compare_tables({str(copy)!r}, {str(original)!r}).rows; "
        "assert (rows.lost, rows.added, rows.columns) == (10**4, 0, {'price': 10**5})"
    )
    return {"compare --with, 10 million rows": measure(sys.executable, "-c", script)}


def peer(folder):
    flights = nycflights13("flights")
    flights.write_parquet(folder / "flights.parquet")
    (folder / "days").mkdir()
    days = flights["time_hour"].dt.date()
    for day in days.unique().sort().tail(28):
        flights.filter(days == day).write_parquet(folder / "days" / f"{day}.parquet")
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", "3.11", folder / "gx"], check=True)
    python = folder / "gx" / "bin" / "python"
    install = [
        "pip",
        "install",
        "-q",
        "--compile-bytecode",
        "--python",
        python,
        "great-expectations==0.18.*",
        "pandas<3",
        "pyarrow<20",
    ]
    subprocess.run([find_uv_bin(), *install], check=True)
    return {
        "sodagen, all flights": min(suite(folder / "flights.parquet") for _ in range(3)),
        "Great Expectations 0.18, 28 days": min(
            measure(python, "-c", ONBOARDING, folder / "days") for _ in range(3)
        ),
    }


def main():
    print("| Case | Seconds | Peak MiB | Time against the case above |\n|---|---|---|---|")
    for case in (rows, tickets, columns, tables, folder, backfill, totals, keys, peer, model):
        if case.__name__ in sys.argv[1:] or (case is not model and not sys.argv[1:]):
            with TemporaryDirectory() as root:
                (first, (base, memory)), *others = case(Path(root)).items()
            print(f"| {first} | {base:.1f} | {memory:,.0f} | |", flush=True)
            for second, (seconds, memory) in others:
                print(f"| {second} | {seconds:.1f} | {memory:,.0f} | {seconds / base:.2f} |", flush=True)


if __name__ == "__main__":
    main()
