"""For Airflow 2, whose libraries clash with sodagen's. Copy to its DAG folder.

SODAGEN_PROGRAM is `sodagen` in an environment of its own, and SODAGEN_PROJECT the project folder.
"""

import os
import subprocess
from datetime import UTC, datetime

from airflow.decorators import dag, task
from airflow.exceptions import AirflowException, AirflowFailException
from airflow.operators.empty import EmptyOperator


@task(retries=2)
def check(checks, ds=None):
    """`ds` is the day on which the run's data interval starts."""
    # Airflow's PYTHONPATH would bring its libraries along.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [os.environ["SODAGEN_PROGRAM"], "run", checks, "--date", ds]
    done = subprocess.run(
        command, cwd=os.environ["SODAGEN_PROJECT"], env=environment, capture_output=True, text=True
    )
    print(done.stdout, done.stderr)
    if done.returncode:
        # Trying again may fix a lost connection, which exits 3, but neither the data nor the command.
        raise (AirflowFailException if done.returncode in (1, 2) else AirflowException)(
            done.stdout or done.stderr
        )


@dag(schedule="0 3 * * *", start_date=datetime(2025, 1, 1, tzinfo=UTC), catchup=False)
def load_orders():
    EmptyOperator(task_id="load") >> check("checks/orders.yml") >> EmptyOperator(task_id="publish")


load_orders()
