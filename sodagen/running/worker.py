"""Runs scans inside Soda's own environment: one JSON request a line in, one JSON reply a line out.

That environment has no sodagen, so this file imports nothing of it.
"""

import gc
import importlib.metadata
import inspect
import json
import logging
import math
import os
import sys
import tempfile
from contextlib import ExitStack, suppress
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

SOURCE = "sodagen"


def switch_telemetry_off(version: int) -> None:
    """Importing Soda sets up its exporter, so this comes first."""
    os.environ.update(OTEL_SDK_DISABLED="true", SODA_CORE_TELEMETRY_ENABLED="false")
    if version == 3:
        from soda.common.config_helper import ConfigHelper

        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "config.yml")
            config.write_text("send_anonymous_usage_stats: false\nuser_cookie_id: none\n")
            ConfigHelper.get_instance(str(config))


def duckdb_over(request: dict[str, Any]) -> Any:
    import duckdb

    def quoted(text: str, mark: str) -> str:
        return mark + text.replace(mark, mark * 2) + mark

    def is_known(type_: str) -> bool:
        with suppress(duckdb.Error):
            return bool(connection.execute(f"SELECT CAST(NULL AS {type_})"))
        return False

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'")
    # Parquet's minima and maxima leave NaN out, so DuckDB would rule out `x > 100` for it unseen.
    connection.execute("SET disabled_optimizers = 'statistics_propagation'")
    for macro in request.get("macros", ()):
        connection.execute(f"CREATE TEMP MACRO {macro}")
    types = request.get("types", {})  # of the first table
    for schema, name, path, *partitioned in request["parquet"]:
        paths = ", ".join(quoted(one, "'") for one in ([path] if isinstance(path, str) else path))
        schema, name = quoted(schema, '"'), quoted(name, '"')
        options = f"hive_partitioning = {any(partitioned)}, union_by_name = true"
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        rows, values = f"read_parquet([{paths}], {options})", []
        for column, found, *_ in connection.execute(f"DESCRIBE FROM {rows}").fetchall() if types else ():
            if (wanted := types.get(column, found).lower()) != found.lower() and is_known(wanted):
                values.append("CAST({0} AS {1}) AS {0}".format(quoted(column, '"'), wanted))
        casts, types = f"REPLACE ({', '.join(values)})" if values else "", {}
        connection.execute(f"CREATE VIEW {schema}.{name} AS SELECT * {casts} FROM {rows}")
    return connection


def steer_driver(driver: dict[str, Any], closing: ExitStack) -> None:
    """Soda hands a driver only some of its arguments, and prints them when it cannot connect.

    So ours go straight to its `connect`, on top of Soda's or `alone`, or `instead` to another driver's.
    """
    module = importlib.import_module(driver["module"])
    connect = importlib.import_module(driver.get("instead", driver["module"])).connect

    def steered(*_: Any, **sodas: Any) -> Any:
        return connect(
            *driver.get("first", ()), **({} if driver.get("alone") else sodas) | driver["arguments"]
        )

    closing.enter_context(patch.object(module, "connect", steered))


def limit_bigquery(job: dict[str, Any], closing: ExitStack) -> None:
    from google.cloud import bigquery

    class Limited(bigquery.Client):
        def __init__(self, **arguments: Any) -> None:
            for name, value in job.items():
                setattr(arguments["default_query_job_config"], name, value)
            super().__init__(**arguments)

    closing.enter_context(patch.object(bigquery, "Client", Limited))


def spark_at(url: str) -> Any:
    from pyspark.sql import SparkSession

    return SparkSession.builder.remote(url).getOrCreate()


def schema_changes(missing: Any, retyped: Any) -> str:
    parts = [f"Missing: {', '.join(missing)}."] if missing else []
    return " ".join([*parts, *(f"{name} is {found}, not {expected}." for name, expected, found in retyped)])


def schema_changes3(check: Any) -> str:
    result = getattr(check, "fail_result", None) or getattr(check, "warn_result", None)
    if not result or not hasattr(result, "missing_column_names"):
        return ""
    retyped = (result.column_type_mismatches or {}).items()
    return schema_changes(
        result.missing_column_names, [(n, t["expected_type"], t["actual_type"]) for n, t in retyped]
    )


def schema_changes4(result: Any) -> str:
    retyped = getattr(result, "column_data_type_mismatches", None) or ()
    return schema_changes(
        getattr(result, "expected_column_names_not_actual", None),
        [(one.column, one.expected_data_type, one.actual_data_type) for one in retyped],
    )


def as_result(name: str, outcome: str, value: Any, detail: str) -> tuple[str, str, float | None, str]:
    """Soda 3 lets NaN pass every threshold."""
    number = float(value) if isinstance(value, int | float | Decimal) else None
    if number is not None and not math.isfinite(number):
        return name, "skipped" if outcome == "pass" else outcome, None, detail
    return name, outcome, number, detail


def scan_with_soda3(request: dict[str, Any], closing: ExitStack) -> dict[str, Any]:
    from soda.scan import Scan

    scan = Scan()
    scan.build_scan_results = dict  # they are for Soda Cloud, and take a fifth of a small scan's time
    scan.set_data_source_name(SOURCE)
    if "parquet" in request:
        connection = closing.enter_context(duckdb_over(request))
        connection.execute("SET schema = '{}'".format(request["parquet"][0][0].replace("'", "''")))
        scan.add_duckdb_connection(connection, data_source_name=SOURCE)
    elif "spark" in request:
        # Soda reads values by name, which is the same for expressions that differ only in a subquery.
        reading = "soda.data_sources.spark_df_cursor.SparkDfCursor.convert_spark_row_to_dbapi_row"
        closing.enter_context(patch(reading, staticmethod(list)))
        scan.add_spark_session(spark_at(request["spark"]), data_source_name=SOURCE)
    else:
        # Set directly, as Soda would take a password with `${` in YAML for a template.
        scan._configuration.data_source_properties_by_name[SOURCE] = request["connection"]
        if source := scan._data_source_manager.get_data_source(SOURCE):
            closing.callback(source.connection.close)  # Soda leaves it open, with a transaction and its locks
            source.table_prefix = request.get("prefix", source.table_prefix)  # Soda leaves a schema unquoted
            if "setup" in request:
                source.connection.readonly = True
                source.connection.cursor().execute(request["setup"])
    scan.add_variables(request["variables"])
    scan.add_sodacl_yaml_str(request["text"])
    scan.execute()
    # The public results leave out checks that were not evaluated.
    checks = [
        (
            check.name,
            check.outcome.value if check.outcome else "skipped",
            getattr(check, "check_value", None),
            schema_changes3(check),
        )
        for check in scan._checks
    ]
    # When a fetch fails, the cause is only in the exception of a later, general message.
    errors = [str(log.exception or "") or log.message for log in scan.get_error_logs()]
    return {"checks": checks, "errors": errors}


def scan_with_soda4(request: dict[str, Any], closing: ExitStack) -> dict[str, Any]:
    from soda_core.common.data_source_impl import DataSourceImpl
    from soda_core.common.yaml import ContractYamlSource, DataSourceYamlSource
    from soda_core.contracts.contract_verification import ContractVerificationSession

    contract = ContractYamlSource.from_str(request["text"])
    name = request["dataset"].split("/")[0]
    if "parquet" in request:
        from soda_duckdb import DuckDBDataSource

        source = {"data_source_impls": [DuckDBDataSource.from_existing_cursor(duckdb_over(request), name)]}
    elif "spark" in request:
        from soda_sparkdf import SparkDataFrameDataSource

        source = {
            "data_source_impls": [
                SparkDataFrameDataSource.from_existing_session(spark_at(request["spark"]), name)
            ]
        }
    else:
        connection = dict(request["connection"])
        if "password" in connection:
            # Through the environment, for the same reason as in Soda 3.
            os.environ["SODAGEN_SCAN_PASSWORD"] = connection["password"] or ""
            connection["password"] = "${env.SODAGEN_SCAN_PASSWORD}"
        config = {"type": connection.pop("type"), "name": name, "connection": connection}
        own = DataSourceImpl.from_yaml_source(DataSourceYamlSource.from_str(json.dumps(config)))
        own.open_connection()
        closing.callback(own.close_connection)
        if "setup" in request:
            own.data_source_connection.connection.rollback()
            own.data_source_connection.connection.read_only = True
            own.data_source_connection.connection.execute(request["setup"])
        source = {"data_source_impls": [own]}
    session = ContractVerificationSession.execute([contract], variables=request["variables"], **source)
    words = {"PASSED": "pass", "WARN": "warn", "FAILED": "fail"}
    checks = [
        (
            result.check.name,
            words.get(result.outcome.value, "skipped"),
            result.threshold_value,
            schema_changes4(result),
        )
        for verified in session.contract_verification_results
        for result in verified.check_results
    ]
    return {"checks": checks, "errors": [session.get_errors_str()] if session.has_errors else []}


def serve(version: int, own_data_sources: str) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    logging.getLogger().addHandler(logging.NullHandler())
    gc.set_threshold(100_000)  # parsing YAML makes many small objects
    # Soda would load any .env above its own files, and let a CHECK_DATE there beat ours.
    importlib.import_module("dotenv").load_dotenv = lambda *_, **__: False  # type: ignore[attr-defined]
    switch_telemetry_off(version)
    if version == 3:
        import soda.data_sources
        import soda.scan  # now, while sodagen still reads the table

        soda.data_sources.__path__ = [*soda.data_sources.__path__, own_data_sources]
        inspect.signature = cache(inspect.signature)  # Soda asks for the same, twenty times a check
    scan = scan_with_soda3 if version == 3 else scan_with_soda4
    print("ready", file=replies, flush=True)
    for line in sys.stdin:
        try:
            request = json.loads(line)
            reply: dict[str, Any] = {"checks": [], "release": importlib.metadata.version("soda-core")}
            with ExitStack() as closing:
                closing.callback(os.environ.update, dict(os.environ))
                closing.callback(os.environ.clear)
                os.environ.update(request.get("environment", {}))
                for key, apply in (("driver", steer_driver), ("bigquery_job", limit_bigquery)):
                    if key in request:
                        apply(request[key], closing)
                reply = scan(request, closing) if request else reply
            reply["checks"] = [as_result(*check) for check in reply["checks"]]
        except Exception as error:  # Soda raises anything for a file that it cannot parse
            reply = {"checks": [], "errors": [f"{type(error).__name__}: {error}"]}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve(int(sys.argv[1]), sys.argv[2])
