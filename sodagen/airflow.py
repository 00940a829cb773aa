"""Airflow 3: an operator to put after a load, and a DAG made from `sodagen.yml`.

Neither connects when parsed.
"""

import re
import signal
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from sodagen.errors import InputError, missing_extra
from sodagen.settings.config import is_pattern, sections, without_ending
from sodagen.settings.loading import load_settings
from sodagen.settings.project import config_path
from sodagen.table import checks_ending, dataset_name

with missing_extra("airflow"):
    from airflow.sdk import DAG, BaseHook, BaseOperator
    from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

SCHEMES = {
    "postgres": "postgresql",
    "mysql": "mysql",
    "trino": "trino",
    "clickhouse": "clickhouse",
    "mssql": "sqlserver",
    "spark_connect": "sc",
}
# A connection's extras, and ours for them in the URL.
OPTIONS = {"protocol": "http_scheme"} | {
    key: key for key in ("sslmode", "sslrootcert", "sslcert", "sslkey", "verify")
}


class SodagenOperator(BaseOperator):  # type: ignore[misc]
    """Runs checks files. A warning lets downstream tasks run; a failure, or checks that cannot run, do not.

    The periods are those of the data interval. Without one, or with `use_interval=False`, each file checks
    the period that it would by default at the run's time. `options` are settings, as in `sodagen.run`.
    """

    template_fields: Sequence[str] = ("checks", "date", "table", "conn_id")
    ui_color = "#d9e6fa"
    _is_running = False

    def __init__(
        self,
        *,
        checks: str | Sequence[str],
        conn_id: str | None = None,
        date: str | None = None,
        table: str | None = None,
        use_interval: bool = True,
        only_new: bool = False,
        options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.checks, self.conn_id, self.date, self.table = checks, conn_id, date, table
        self.use_interval, self.only_new, self.options = use_interval, only_new, dict(options or {})

    def execute(self, context: Any) -> dict[str, Any]:
        from sodagen.daily_run.files import run_files
        from sodagen.daily_run.runner import Request
        from sodagen.running.days import days_asked

        start, end = context.get("data_interval_start"), context.get("data_interval_end")
        options = self.options | (source_of(BaseHook.get_connection(self.conn_id)) if self.conn_id else {})
        days, hours = days_asked(self.date), list[Any]()
        if not days and self.use_interval and start and end and start < end:
            first, after = (moment.astimezone(self.dag.timezone).date() for moment in (start, end))
            days = days_asked(None, first, max(first, after - timedelta(1)))
            # As plain datetimes, since Airflow's own lose a zone of ours in arithmetic.
            since, until = (datetime.fromtimestamp(moment.timestamp(), UTC) for moment in (start, end))
            hours = days_asked(None, since, until - timedelta(seconds=1))
        project = load_settings(**options).project
        paths = [project / path for path in ([self.checks] if isinstance(self.checks, str) else self.checks)]
        request = Request(days, end or context["dag_run"].run_after, self.table, self.only_new, hours)
        try:
            self._is_running = True
            run = run_files(paths, request, options, show=lambda found: self.log.info("%s", found))
        finally:
            self._is_running = False
        if not run.reports and not run.store_error:
            raise AirflowSkipException("There is no new data since the last check.")
        problems = [f"{report.title}: {problem}" for report in run.reports for problem in report.problems]
        notes = [f"{report.title}: {report.note}" for report in run.reports if report.note]
        if run.exit_code:
            # Trying again may fix a lost connection, but not the data.
            raise (AirflowFailException if run.outcome == "fail" else AirflowException)(
                "\n".join(filter(None, [*problems[:20], run.store_error]))
            )
        return {"outcome": run.outcome, "warnings": problems[:20], "notes": notes[:20]}

    def on_kill(self) -> None:
        """Airflow calls this at SIGTERM. Raising stops Soda and removes the copies of rows."""
        if self._is_running:
            raise SystemExit(128 + signal.SIGTERM)


def source_of(connection: Any) -> dict[str, Any]:
    """An Airflow connection as settings. The password stays out of the URL.

    A secret that it lacks is empty, as the project's is for another server.
    """
    extra = connection.extra_dejson
    if connection.conn_type == "duckdb":
        return {"source": f"duckdb:///{quote(connection.host or extra.get('database', ''))}"}
    if connection.conn_type not in SCHEMES:
        raise InputError(
            f"The connection's type must be duckdb or one of {', '.join(SCHEMES)}, "
            f"not {connection.conn_type}."
        )
    host = connection.host.rpartition("://")[2] + (f":{connection.port}" if connection.port else "")
    if connection.conn_type == "spark_connect":
        return {
            "source": f"sc://{host}/;use_ssl={str(bool(extra.get('use_ssl'))).lower()}",
            "token": connection.password or "",
        }
    levels = (
        (extra.get("catalog", "hive"), connection.schema)
        if connection.conn_type == "trino"
        else (connection.schema,)
    )
    user = f"{quote(connection.login, safe='')}@" if connection.login else ""
    query = {own: extra[key] for key, own in OPTIONS.items() if key in extra}
    if connection.conn_type == "mysql" and (ssl := extra.get("ssl") or extra.get("ssl_mode")):
        query = _mysql_tls(ssl) | query
    path = "/".join(quote(level, safe="") for level in levels if level)
    is_secure = connection.conn_type == "clickhouse" and extra.get("secure")
    scheme = "clickhouses" if is_secure else SCHEMES[connection.conn_type]
    return {
        "source": f"{scheme}://{user}{host}/{path}?{urlencode(query)}".rstrip("?"),
        "password": connection.password or "",
        "token": extra.get("jwt__token") or "",
    }


def _mysql_tls(ssl: str | Mapping[str, str]) -> dict[str, str]:
    """From the extra `ssl` or `ssl_mode`. What is not understood gets the strictest."""
    authority = ssl.get("ca") if isinstance(ssl, Mapping) else {"REQUIRED": "false"}.get(ssl.upper())
    return {} if str(ssl).upper() in ("DISABLED", "PREFERRED") else {"verify": authority or "true"}


def make_dag(
    project: str | Path,
    dag_id: str = "sodagen",
    conn_id: str | None = None,
    only_new: bool = True,
    **dag_options: Any,
) -> Any:
    """A task for each table that the project's `sodagen.yml` names. It reads that file and nothing else."""
    project = Path(project).absolute()
    if not (tables := [name for name in sections(project)[1] if not is_pattern(name)]):
        raise InputError(f"{config_path(project)} names no table under `tables`.")
    defaults = {"schedule": "@daily", "start_date": datetime(2025, 1, 1, tzinfo=UTC), "catchup": False}
    with DAG(dag_id, **defaults | dag_options) as dag:
        for table in tables:
            SodagenOperator(
                task_id=re.sub(r"[^\w.-]", "_", table),
                checks=list(load_settings(table, project=project).checks_files)
                or [_usual_file(project, table)],
                conn_id=conn_id,
                use_interval=False,
                only_new=only_new,
                options={"project": str(project)},
            )
    return dag


def _usual_file(project: Path, table: str) -> str:
    """Where `-o checks/` puts it."""
    suite, contract = (
        f"checks/{dataset_name(without_ending(table).rpartition('.')[2])}{checks_ending(soda)}"
        for soda in (3, 4)
    )
    return contract if (project / contract).exists() and not (project / suite).exists() else suite
