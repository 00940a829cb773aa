"""How much of a PostgreSQL table one daily run reads, by the server's own statistics.

python -m benchmarks.reading
"""

import os
import subprocess
import sys
import time
from datetime import date, timedelta
from tempfile import TemporaryDirectory

import psycopg

from benchmarks.earlier import LAST_RELEASE, ROOT, checked_out
from tests.servers import postgres_server

LAST, DAYS, ROWS, AGE = date(2025, 6, 30), 730, 1000, 35  # the checks are fitted AGE days before the last
TABLE = f"""
SELECT setseed(0.5);
CREATE TABLE sales AS
SELECT row_number() OVER () AS sale_id,
  TIMESTAMP '{LAST}' - d * INTERVAL '1 day' + random() * INTERVAL '1 day' AS sold_at,
  'S' || lpad(CAST(floor(random() * 20) AS text), 2, '0') AS store,
  CAST(1000 + floor(random() * 9000) AS int) AS customer_id,
  CAST(1 + floor(random() * 5) AS int) AS quantity,
  round(CAST(exp(2 + 2 * random()) AS numeric), 2) AS amount
FROM generate_series({DAYS - 1}, 0, -1) AS d,
  generate_series(1, CAST({ROWS} * (0.9 + 0.2 * abs(sin(d * d)))
    * CASE WHEN d % 7 IN (1, 2) THEN 0.7 ELSE 1.07 END AS int)) AS n
"""
READ = """
SELECT seq_tup_read + COALESCE((SELECT SUM(idx_tup_read) FROM pg_stat_user_indexes WHERE relid = t.relid), 0)
FROM pg_stat_user_tables t WHERE relname = 'sales'
"""


def rows_read(server, code, folder):
    url = "postgresql://{user}@{host}:{port}/{dbname}".format(**server)
    env = os.environ | {
        "PYTHONPATH": str(code),
        "SODAGEN_SOURCE": url,
        "SODAGEN_PASSWORD": server["password"],
    }

    def sodagen(*words):
        command = [sys.executable, "-m", "sodagen", *map(str, words)]
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)

    def so_far():
        time.sleep(1)  # a connection's statistics come in as it ends
        with psycopg.connect(**server) as connection:
            return int(connection.execute(READ).fetchone()[0])

    sodagen("suite", "sales", "--no-llm", "--as-of", LAST - timedelta(AGE), "-o", "sales.yml")
    sodagen("run", "sales.yml", "--date", LAST - timedelta(8))
    before = so_far()
    sodagen("run", "sales.yml", "--date", LAST)
    return so_far() - before


def main():
    with postgres_server() as server, TemporaryDirectory() as folder:
        codes = {"This checkout": ROOT, "The last release": checked_out(LAST_RELEASE, folder)}
        found = {name: [] for name in codes}
        with psycopg.connect(**server, autocommit=True) as connection:
            connection.execute(TABLE)
            ((rows,),) = connection.execute("SELECT COUNT(*) FROM sales")
            for statement, unit in (("SELECT 1", rows), ("CREATE INDEX ON sales (sold_at)", rows / DAYS)):
                connection.execute(statement)
                connection.execute("VACUUM ANALYZE sales")
                connection.execute("SELECT pg_stat_force_next_flush()")
                for name, code in codes.items():
                    with TemporaryDirectory() as project:
                        found[name].append(rows_read(server, code, project) / unit)
    print("| Code | Whole scans, without an index | Days' worth of rows, with one |\n|---|---|---|")
    for name, (scans, days) in found.items():
        print(f"| {name} | {scans:.0f} | {days:.0f} |")


if __name__ == "__main__":
    main()
