"""Stand-ins for Hive and Impala (Spark's Thrift Server), and for Athena (a small front before real Trino)."""

import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
from engines import Engine
from servers import free_port, serve
from warehouses import SPARK_ON_LOOPBACK, Spark, Trino, java_server, spark_settings

KEY, PAGE = "tester", 1000


@contextmanager
def thrift_server():
    home = Path(pytest.importorskip("pyspark").__file__).parent
    with tempfile.TemporaryDirectory() as name:
        port = free_port()
        # As in Hive, a cast that fails gives NULL, and a number in GROUP BY is a constant.
        own = {
            "spark.sql.ansi.enabled": "false",
            "spark.sql.groupByOrdinal": "false",
            "spark.sql.session.timeZone": "UTC",
        }
        settings = (
            spark_settings(name)
            | own
            | {"spark.driver.memory": "3g", "spark.sql.parquet.inferTimestampNTZ.enabled": "false"}
        )
        command = [
            home / "bin" / "spark-submit",
            *(f"--conf={key}={value}" for key, value in settings.items()),
        ]
        command += ["--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "spark-internal"]
        for option in ("bind.host=127.0.0.1", f"port={port}"):
            command += ["--hiveconf", f"hive.server2.thrift.{option}"]

        def is_ready():
            return socket.create_connection(("127.0.0.1", port)).close() is None

        with java_server(command, Path(name), is_ready, SPARK_HOME=str(home), **SPARK_ON_LOOPBACK):
            yield port


class Hive(Engine):
    def __init__(self, port, sodas, folder, scheme):
        super().__init__(sodas)
        self.port, self.folder, self.schema = port, folder, f"s{uuid4().hex[:8]}"
        self.options = {"source": f"{scheme}://ann@127.0.0.1:{port}?auth=PLAIN"}
        self.execute(f"CREATE DATABASE {self.schema}")

    def execute(self, statement):
        from impala.dbapi import connect

        with connect("127.0.0.1", self.port, auth_mechanism="PLAIN", user="loader", password="-") as own:
            cursor = own.cursor()
            cursor.execute(statement)
            cursor.close()

    load = Spark.load


def athena_front(trino_port):
    from trino.dbapi import connect
    from trino.exceptions import TrinoQueryError

    queries = {}

    def started(body):
        place = body.get("QueryExecutionContext", {})
        own = {"catalog": "awsdatacatalog", "schema": place.get("Database"), "timezone": "UTC"}
        cursor = connect(
            host="127.0.0.1", port=trino_port, user="ann", legacy_primitive_types=True, **own
        ).cursor()
        found = {"Query": body["QueryString"], "StatementType": "DML", "Status": {"State": "SUCCEEDED"}}
        try:
            rows = cursor.execute(body["QueryString"].strip().rstrip(";")).fetchall()
        except TrinoQueryError as error:
            return (
                found
                | {
                    "Status": {"State": "FAILED", "StateChangeReason": f"{error.error_name}: {error.message}"}
                },
                [],
                [],
            )
        texts = [
            [None if v is None else str(v).lower() if isinstance(v, bool) else str(v) for v in row]
            for row in rows
        ]
        columns = [
            {
                "Name": one[0],
                "Type": one[1].partition("(")[0],
                "Precision": 0,
                "Scale": 0,
                "Nullable": "UNKNOWN",
            }
            for one in cursor.description
        ]
        found["Statistics"] = {"DataScannedInBytes": cursor.stats.get("physicalInputBytes", 0)}
        return found, columns, [[one["Name"] for one in columns], *texts]

    def answer(request):
        if f"Credential={KEY}/" not in request.headers.get("authorization", ""):
            return (
                400,
                {"message": "The security token is invalid."},
                {"x-amzn-ErrorType": "UnrecognizedClientException"},
            )
        # Older clients name the operation in a header.
        body, operation = request.body or {}, request.headers.get("x-amz-target", "").partition(".")[2]
        _, kind, id_, part = (*request.path.split("/"), "", "")[:4]
        if "QueryString" in body:
            queries[id_ := uuid4().hex] = started(body)
            return {"QueryExecutionId": id_}
        found, columns, rows = queries[id_ := id_ or body["QueryExecutionId"]]
        if kind == "results":  # the bucket
            lines = (
                ",".join("" if v is None else '"{}"'.format(v.replace('"', '""')) for v in row)
                for row in rows
            )
            return "".join(f"{line}\n" for line in lines).encode()
        if part == "results" or operation == "GetQueryResults":
            first = int(request.query.get("NextToken") or body.get("NextToken") or 0)
            page = [
                {"Data": [{} if v is None else {"VarCharValue": v} for v in row]}
                for row in rows[first : first + PAGE]
            ]
            more = {"NextToken": str(first + PAGE)} if len(rows) > first + PAGE else {}
            return {"ResultSet": {"Rows": page, "ResultSetMetadata": {"ColumnInfo": columns}}, **more}
        place = {"OutputLocation": f"s3://results/{id_}"}
        return {"QueryExecution": found | {"QueryExecutionId": id_, "ResultConfiguration": place}}

    return serve(answer)


class Athena(Trino):
    def __init__(self, server, sodas, folder):
        super().__init__(server, folder, "hive")
        self.sodas, self.options = sodas, {"source": "athena://eu-west-1?staging_dir=s3://results/"}
