"""The example DAGs in real Airflow 3 and 2, whose own database is a SQLite file."""

import json
import os
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from tables import LAST, NEXT, around, changed, counter, daily, one_of
from uv import find_uv_bin

import sodagen

pytestmark = pytest.mark.airflow
ROOT = Path(__file__).parents[1]
SHOP = daily(30, 30, order_id=counter(), amount=around(500, 20), status=one_of("new", "paid"))
NEWEST = pl.col("order_id") == SHOP["order_id"][-1]
RUN = """
import json, runpy, sys
from datetime import datetime
from airflow.dag_processing.dagbag import DagBag
dag = DagBag(sys.argv[1]).dags[sys.argv[2]]
moment = datetime.fromisoformat(sys.argv[3])
run = dag.test(logical_date=moment, run_after=moment)
print("STATES", json.dumps({task.task_id: task.state for task in run.get_task_instances()}))
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("airflow"), find_uv_bin()
    subprocess.run([uv, "venv", "-q", folder], check=True)
    subprocess.run(
        [
            uv,
            "pip",
            "install",
            "-q",
            "--python",
            folder,
            f"{ROOT}[airflow,postgres]",
            "apache-airflow>=3.2,<4",
        ],
        check=True,
    )
    return folder / "bin" / "python"


@pytest.fixture
def airflow(python, postgres, postgres_connection, tmp_path):
    Path("dags").mkdir()
    shutil.copy(ROOT / "examples" / "airflow_dags.py", "dags")
    own = postgres_connection
    connection = {
        "conn_type": "postgres",
        "host": own["host"],
        "port": own["port"],
        "login": own["user"],
        "password": own["password"],
        "schema": own["dbname"],
    }
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_WAREHOUSE": json.dumps(connection),
        "SODAGEN_PROJECT": str(tmp_path),
    }
    for name in ("orders", "other"):
        postgres.load(SHOP, name)
        sodagen.suite(postgres.table, no_llm=True, **postgres.options).save(f"checks/{name}.yml")
    Path("sodagen.yml").write_text("tables:\n  orders:\n  other:\n  '*': {delay: 1}\n")

    def call(*words):
        done = subprocess.run([python, *words], env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0 and own["password"] not in done.stdout + done.stderr, (
            done.stdout[-3000:] + done.stderr[-3000:]
        )
        return done.stdout

    call("-m", "airflow", "db", "migrate")

    def run(dag, moment):
        return json.loads(
            call("-c", RUN, tmp_path / "dags", dag, moment).partition("STATES")[2].splitlines()[0]
        )

    run.call = call
    return run


@pytest.mark.xdist_group("airflow3")
def test_a_warning_lets_the_downstream_task_run_and_a_failure_does_not(airflow, postgres):
    postgres.load(changed(SHOP, "status", pl.lit("odd"), NEWEST), "orders")
    assert airflow("load_orders", f"{NEXT}T03:00:00+00:00") == dict.fromkeys(
        ("load", "check", "publish"), "success"
    )
    postgres.load(changed(SHOP, "amount", None, NEWEST), "orders")
    assert airflow("load_orders", f"{NEXT}T04:00:00+00:00") == {
        "load": "success",
        "check": "failed",
        "publish": "upstream_failed",
    }
    assert [(one.check, one.periods) for one in sodagen.incidents()] == [
        ("amount is always filled in", (LAST,))
    ]


@pytest.mark.xdist_group("airflow3")
def test_the_factory_skips_only_what_has_passed_and_parses_offline(airflow, postgres):
    parse = (
        "import runpy, socket, sqlite3, sys; import airflow.sdk; "
        "sqlite3.connect = socket.socket.connect = None;"
        "runpy.run_path('dags/airflow_dags.py'); print({'psycopg', 'duckdb', 'polars'} & set(sys.modules))"
    )
    assert airflow.call("-c", parse).endswith("set()\n") and not Path("sodagen.db").exists()
    assert airflow("data_quality", f"{NEXT}T06:00:00+00:00") == {"orders": "success", "other": "success"}
    postgres.load(changed(SHOP, "amount", None, NEWEST), "other")
    assert airflow("data_quality", f"{NEXT}T07:00:00+00:00") == {"orders": "skipped", "other": "failed"}
    assert airflow("data_quality", f"{NEXT}T08:00:00+00:00") == {"orders": "skipped", "other": "failed"}
    never_loaded = airflow("data_quality", f"{NEXT + timedelta(1)}T06:00:00+00:00")
    assert never_loaded == {"orders": "failed", "other": "failed"}


def test_the_recipe_for_airflow_2(tmp_path):
    uv, home = find_uv_bin(), tmp_path / "airflow2"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, home], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", home, "apache-airflow>=2.10,<3"], check=True)
    (home / "dags").mkdir()
    shutil.copy(ROOT / "examples" / "airflow2_dag.py", home / "dags")
    environment = os.environ | {
        "PATH": f"{home}/bin:{os.environ['PATH']}",
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "SODAGEN_PROGRAM": str(Path(sys.executable).with_name("sodagen")),
        "SODAGEN_PROJECT": str(tmp_path),
    }

    def airflow(*words):
        return subprocess.run(["airflow", *words], env=environment, capture_output=True, text=True)

    SHOP.write_parquet("orders.parquet")
    sodagen.suite("orders.parquet", no_llm=True).save("checks/orders.yml")
    assert not airflow("db", "migrate").returncode
    outcomes = []
    for column, value in (("status", pl.lit("odd")), ("amount", None)):
        changed(SHOP, column, value, NEWEST).write_parquet("orders.parquet")
        done = airflow("dags", "test", "load_orders", f"{LAST}T03:00:00")
        outcomes.append((done.returncode, "task_id=publish" in done.stdout, "UP_FOR_RETRY" in done.stdout))
    assert outcomes == [(0, True, False), (1, False, False)] and sodagen.incidents()[0].periods == (LAST,)


def test_a_connection_keeps_its_encryption_and_gets_no_secret_of_the_projects(python):
    Path(".env").write_text("SODAGEN_PASSWORD=hunter2\nSODAGEN_TOKEN=hunter2\n")
    script = """
from airflow.sdk import Connection
from sodagen.airflow import source_of
from sodagen.settings.loading import load_settings
extra = '{"ssl": {"ca": "ca.pem"}}'
own = Connection(conn_id="db", conn_type="mysql", host="db", login="ann", schema="shop", extra=extra)
settings = load_settings(**source_of(own))
print(settings.source.get_secret_value(), bool(settings.password), bool(settings.token))
"""
    environment = os.environ | {"AIRFLOW_HOME": str(Path.cwd())}
    done = subprocess.run([python, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "mysql://ann@db/shop?verify=ca.pem False False"
