"""Copy to Airflow's DAG folder. SODAGEN_PROJECT is the folder with sodagen.yml and checks/."""

import os
from datetime import UTC, datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, CronDataIntervalTimetable

from sodagen.airflow import SodagenOperator, make_dag

PROJECT = os.environ["SODAGEN_PROJECT"]

with DAG(
    "load_orders",
    schedule=CronDataIntervalTimetable("0 3 * * *", "UTC"),
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
):
    check = SodagenOperator(
        task_id="check", checks="checks/orders.yml", conn_id="warehouse", options={"project": PROJECT}
    )
    EmptyOperator(task_id="load") >> check >> EmptyOperator(task_id="publish")

all_tables = make_dag(PROJECT, "data_quality", conn_id="warehouse", schedule="0 6 * * *")
