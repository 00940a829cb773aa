"""Runs scans inside Soda's own environment: one JSON request a line in, one JSON reply a line out.

That environment has no sodagen, so this file imports nothing of it.
"""

import json
import logging
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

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

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'")
    # Parquet's minima and maxima leave NaN out, so DuckDB would rule out `x > 100` for it unseen.
    connection.execute("SET disabled_optimizers = 'statistics_propagation'")
    for macro in request.get("macros", ()):
        connection.execute(f"CREATE TEMP MACRO {macro}")
    for schema, name, path in request["parquet"]:
        schema, name, path = quoted(schema, '"'), quoted(name, '"'), quoted(path, "'")
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        connection.execute(
            f"CREATE VIEW {schema}.{name} AS FROM read_parquet({path}, hive_partitioning = false)"
        )
    return connection


def spark_at(url: str) -> Any:
    from pyspark.sql import SparkSession

    return SparkSession.builder.remote(url).getOrCreate()


def scan_with_soda3(request: dict[str, Any]) -> dict[str, Any]:
    from soda.scan import Scan

    scan = Scan()
    scan.set_data_source_name(SOURCE)
    if "parquet" in request:
        connection = duckdb_over(request)
        connection.execute("SET schema = '{}'".format(request["parquet"][0][0].replace("'", "''")))
        scan.add_duckdb_connection(connection, data_source_name=SOURCE)
    elif "spark" in request:
        scan.add_spark_session(spark_at(request["spark"]), data_source_name=SOURCE)
    else:
        # Set directly, as Soda would take a password with `${` in YAML for a template.
        scan._configuration.data_source_properties_by_name[SOURCE] = request["connection"]
    scan.add_variables(request["variables"])
    scan.add_sodacl_yaml_str(request["text"])
    scan.execute()
    for source in scan._data_source_manager.data_sources.values():
        if source.connection:
            source.connection.close()  # Soda leaves it open, and with it a transaction and its locks
    # The public results leave out checks that were not evaluated.
    checks = [
        (check.name, check.outcome.value if check.outcome else "skipped", getattr(check, "check_value", None))
        for check in scan._checks
    ]
    # When a fetch fails, the cause is only in the exception of a later, general message.
    errors = [str(log.exception or "") or log.message for log in scan.get_error_logs()]
    return {"checks": checks, "errors": errors}


def scan_with_soda4(request: dict[str, Any]) -> dict[str, Any]:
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
        source = {"data_source_yaml_sources": [DataSourceYamlSource.from_str(json.dumps(config))]}
    session = ContractVerificationSession.execute([contract], variables=request["variables"], **source)
    words = {"PASSED": "pass", "WARN": "warn", "FAILED": "fail"}
    checks = [
        (result.check.name, words.get(result.outcome.value, "skipped"), result.threshold_value)
        for verified in session.contract_verification_results
        for result in verified.check_results
    ]
    return {"checks": checks, "errors": [session.get_errors_str()] if session.has_errors else []}


def serve(version: int, own_data_sources: str) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    logging.getLogger().addHandler(logging.NullHandler())
    switch_telemetry_off(version)
    if version == 3:
        import soda.data_sources

        soda.data_sources.__path__ = [*soda.data_sources.__path__, own_data_sources]
    scan = scan_with_soda3 if version == 3 else scan_with_soda4
    for line in sys.stdin:
        try:
            reply = scan(json.loads(line))
        except Exception as error:  # Soda raises anything for a file that it cannot parse
            reply = {"checks": [], "errors": [f"{type(error).__name__}: {error}"]}
        print(json.dumps(reply, default=float), file=replies, flush=True)


if __name__ == "__main__":
    serve(int(sys.argv[1]), sys.argv[2])
