"""A stub of MaxCompute's API. It parses each query, refuses a full scan, and has Spark run the others."""

import io
import json
import re
from uuid import uuid4
from xml.etree.ElementTree import fromstring
from xml.sax.saxutils import escape, quoteattr

import sqlglot
from hadoop import Hive
from servers import PASSWORD, serve
from sqlglot import exp

KEY = "tester"


def _task(status, result=""):
    task = f"<Name>AnonymousSQLTask</Name><Status>{status}</Status><Result>{escape(result)}</Result>"
    tasks = f'<Tasks><Task Type="SQL">{task}</Task></Tasks>'
    return f"<Instance><Status>Terminated</Status>{tasks}</Instance>".encode()


def _error(status, code):
    more = "<Message>No.</Message><RequestId>1</RequestId><HostId>h</HostId>"
    return status, f"<Error><Code>{code}</Code>{more}</Error>".encode()


def _records(columns, rows):
    from odps.config import option_context
    from odps.models import Record, TableSchema
    from odps.tunnel.io.writer import BaseRecordWriter

    schema, out = (
        TableSchema.from_lists(*zip(*((one["name"], one["type"]) for one in columns), strict=True)),
        io.BytesIO(),
    )
    with option_context({"local_timezone": False}):
        writer = BaseRecordWriter(schema, out)
        for row in rows:
            writer.write(Record(schema=schema, values=list(row)))
        writer.close()
    return out.getvalue()


class MaxCompute(Hive):
    def __init__(self, port, sodas, folder):
        from impala.dbapi import connect

        super().__init__(port, sodas, folder, "hive")
        self.spark = connect("127.0.0.1", port, auth_mechanism="PLAIN", user="stub", password="-").cursor()
        self.spark.execute(f"USE {self.schema}")
        self.server, self.instances, self.partitioned = serve(self.answer), {}, {}
        self.host = self.server.url.removeprefix("http://")
        self.options = {
            "source": f"maxcompute://{KEY}@{self.host}/{self.schema}?ssl=false",
            "password": PASSWORD,
        }

    def load(self, frame, name="t", partition=()):
        super().load(frame, name, partition)
        self.partitioned[name] = partition

    def rows(self, statement):
        self.spark.execute(statement)
        return self.spark.fetchall()

    def run(self, statement):
        from impala.error import Error

        for table in sqlglot.parse_one(statement, "hive").find_all(exp.Table):
            where = table.parent_select.args.get("where")
            named = {one.name for one in where.find_all(exp.Column)} if where else set()
            if self.partitioned.get(table.name) and named.isdisjoint(self.partitioned[table.name]):
                return f"ODPS-0130071:Semantic analysis exception - Table({table.name}) is full scan"
        try:
            rows = self.rows(statement)
        except Error as error:
            return f"ODPS-0130071:Semantic analysis exception - {str(error)[:300]}"
        types = {"DECIMAL": "decimal(38,10)", "NULL": "string"}
        return [
            {"name": f"_c{n}", "type": types.get(one[1], one[1].lower())}
            for n, one in enumerate(self.spark.description)
        ], rows

    def answer(self, request):
        if f" {KEY}" not in request.headers["authorization"]:
            return _error(401, "Unauthorized")
        query = request.query
        match request.method, re.sub(r"^(/api)?/projects/\w+/?", "", request.path).split("/"):
            case "GET", ["tunnel"]:
                return self.host.encode()
            case "GET", ["tables"]:
                names = "".join(f"<Table><Name>{name}</Name></Table>" for name in self.partitioned)
                return f"<Tables><Marker/>{names}</Tables>".encode()
            case "GET", ["tables", name] if "partitions" in query:
                levels = (
                    (one.split("=") for one in row[0].split("/"))
                    for row in self.rows(f"SHOW PARTITIONS {name}")
                )
                each = (
                    "".join(f"<Column Name={quoteattr(k)} Value={quoteattr(v)}/>" for k, v in own)
                    for own in levels
                )
                listed = "".join(f"<Partition>{one}</Partition>" for one in each)
                return f"<Partitions><Marker/>{listed}</Partitions>".encode()
            case "GET", ["tables", name]:
                types = {row[0]: row[1] for row in self.rows(f"DESCRIBE {name}") if row[0][0] != "#"}
                schema = {"columns": [], "partitionKeys": [], "size": 1000}
                for column, type_ in types.items():
                    schema["partitionKeys" if column in self.partitioned[name] else "columns"].append(
                        {"name": column, "type": type_}
                    )
                text = f'<Schema format="Json">{escape(json.dumps(schema))}</Schema>'
                return f"<Table><Name>{name}</Name>{text}</Table>".encode()
            case "POST", ["instances"]:
                self.instances[id_ := uuid4().hex] = self.run(fromstring(request.body).findtext(".//Query"))
                return 201, b"", {"Location": f"{request.path}/{id_}"}
            case _, ["instances", id_] if isinstance(self.instances[id_], str):
                return _task("Failed", self.instances[id_])
            case "POST", ["instances", id_]:
                columns, rows = self.instances[id_]
                return {
                    "DownloadID": id_,
                    "Status": "normal",
                    "RecordCount": len(rows),
                    "Schema": {"columns": columns, "partitionKeys": []},
                }
            case "GET", ["instances", id_]:
                return _records(*self.instances[id_]) if "data" in query else _task("Success")
        return _error(404, "NoSuchObject")
