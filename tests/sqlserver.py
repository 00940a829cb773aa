"""A stand-in for SQL Server. Microsoft's parser reads each statement, and DuckDB then runs a translation.

So the syntax is proved, and the meaning is not. Rules of T-SQL that the parser does not know are in `_vet`.
"""

import os
import pickle
import re
import subprocess
import sys
import tempfile
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import duckdb
import odbc_client
import polars as pl
import pytest
import sqlglot
from engines import Engine, sodas_for
from servers import PASSWORD, serve
from sqlglot import exp

TYPES = {
    "BIGINT": "bigint",
    "INTEGER": "int",
    "DOUBLE": "float",
    "FLOAT": "real",
    "BOOLEAN": "bit",
    "VARCHAR": "nvarchar",
}
TYPES |= {
    "DATE": "date",
    "TIMESTAMP": "datetime2",
    "TIMESTAMP WITH TIME ZONE": "datetimeoffset",
    "TIME": "time",
}
CATALOG = f"""
CREATE SCHEMA meta;
CREATE VIEW meta.columns AS SELECT * REPLACE (
  CASE data_type {" ".join(f"WHEN '{own}' THEN '{name}'" for own, name in TYPES.items())}
  ELSE IF(data_type LIKE 'DECIMAL%', 'decimal', 'varbinary') END AS data_type
) FROM information_schema.columns;
"""
# Those that sodagen may use. The parser accepts any name.
FUNCTIONS = """ABS AVG CAST CHARINDEX COALESCE CONCAT CONVERT COUNT COUNT_BIG DATEADD DATEDIFF DATEDIFF_BIG
DATEPART DAY DENSE_RANK EXP FLOOR GREATEST HASHBYTES IIF LAG LEAD LEAST LEN LOG LOWER MAX MIN NCHAR NULLIF
REPLACE REPLICATE RIGHT ROUND ROW_NUMBER RTRIM SERVERPROPERTY SQRT SUBSTRING SUM SYSDATETIMEOFFSET TRIM
TRY_CAST UPPER VARP"""
TEXTS = (exp.Substring, exp.Trim, exp.Replace, exp.Collate, exp.DPipe, exp.Concat, exp.Chr, exp.Repeat)


def _vet(tree):
    for group in tree.find_all(exp.Group):
        assert all(key.find(exp.Column) and not key.find(exp.Select) for key in group.expressions), (
            "Each GROUP BY expression must contain a column"
        )
    for total in tree.find_all(exp.AggFunc):
        assert not total.find(exp.Select), "Cannot perform an aggregate function on a subquery"
    for inner in (*tree.find_all(exp.CTE), *(one for one in tree.find_all(exp.Subquery) if one.alias)):
        names = [
            one.alias_or_name if isinstance(one, exp.Alias | exp.Column | exp.Star) else ""
            for one in inner.this.selects
        ]
        assert all(names) and len({name.lower() for name in names}) == len(names), (
            f"No column name, or one twice, in {inner.alias}"
        )
    for spec in tree.find_all(exp.WindowSpec):
        assert spec.text("kind") != "RANGE", "RANGE is only supported with UNBOUNDED and CURRENT ROW"


def _is_text(node):
    node = node.unnest()
    return node.is_string or isinstance(node, (*TEXTS, exp.National)) or node.name.upper() == "NCHAR"


def in_duckdb(tree):
    for node in reversed(list(tree.walk())):
        node.replace(_translated(node))
    return tree.sql("duckdb")


def _translated(node):
    def own(template, *parts):
        return sqlglot.parse_one(template.format(*(one.sql("duckdb") for one in parts)), "duckdb")

    name = node.name.upper() if isinstance(node, exp.Anonymous) else ""
    if isinstance(node, exp.Table) and node.db.lower() == "information_schema":
        node.set("catalog", None)
        node.set("db", exp.to_identifier("meta" if node.name.lower() == "columns" else "information_schema"))
    elif isinstance(node, exp.Collate):
        return own("({0}) COLLATE C", node.this)
    elif isinstance(node, exp.National):
        return exp.Literal.string(node.name)
    elif isinstance(node, exp.Convert):
        return own("CAST({0} AS VARCHAR)", node.expression)
    elif isinstance(node, exp.Add) and any(map(_is_text, (node.this, node.expression))):
        return exp.DPipe(this=node.this, expression=node.expression)
    elif isinstance(node, exp.Like) and node.expression.is_string:
        marks = {"%": ".*", "_": "."}
        pattern = re.sub(
            r"\[[^]]+\]|.",
            lambda m: m[0] if len(m[0]) > 1 else marks.get(m[0], re.escape(m[0])),
            node.expression.name,
        )
        test = own("REGEXP_FULL_MATCH({0}, {1})", node.this, exp.Literal.string(f"(?s){pattern}"))
        return exp.not_(test) if node.args.get("negate") else test
    elif isinstance(node, exp.Cast) and node.to.is_type("binary"):
        return own("('0x' || HEX({0})[:8])", node.this)
    elif isinstance(node, exp.Cast) and node.to.is_type("float"):
        node.set("to", exp.DataType.build("double"))
    elif isinstance(node, exp.AtTimeZone):
        from tzlocal.windows_tz import win_tz

        node.set("zone", exp.Literal.string(win_tz[node.text("zone")]))
    elif isinstance(node, exp.DateAdd):
        unit = node.text("unit").upper()
        moved = f"{{0}} + TO_{unit}S(CAST({{1}} AS INT))"
        is_day = unit in ("DAY", "MONTH") and not any(
            one.to.is_type("datetime2") for one in [node.this] if isinstance(one, exp.Cast)
        )
        return own(f"CAST({moved} AS DATE)" if is_day else f"({moved})", node.this, node.expression)
    elif name in ("NCHAR", "VARP"):
        return own({"NCHAR": "CHR({0})", "VARP": "VAR_POP({0})"}[name], *node.expressions)
    elif name == "SERVERPROPERTY":
        return exp.Literal.number(3)
    return node


class Server:
    def __init__(self, parser):
        self.parser, self.lock = parser, threading.Lock()
        self.database = duckdb.connect().execute(
            "ATTACH ':memory:' AS shop; USE shop; SET GLOBAL TimeZone = 'UTC'"
        )
        self.database.execute(CATALOG)

    def answer(self, request):
        login, _, statement = request.body.partition("\n")
        if f"PWD={{{PASSWORD.replace('}', '}}')}}};" not in login:
            return pickle.dumps((("28000", "[Microsoft]Login failed for user 'ann'. (18456)"), (), ()))
        try:
            with self.lock:
                print(statement.encode().hex(), file=self.parser.stdin, flush=True)
                problem, _, called = self.parser.stdout.readline().strip("\n").partition("\t")
            assert not problem, problem
            assert not (unknown := {*called.upper().split()} - {*FUNCTIONS.split()}), (
                f"Unknown function {unknown}"
            )
            _vet(tree := sqlglot.parse_one(statement, "tsql"))
            with self.database.cursor() as cursor:
                rows = cursor.execute("USE shop").execute(in_duckdb(tree)).fetchall()
                names = [one[0] for one in cursor.description]
            # A result's names are spelt as the query has them.
            spelt = {name.lower(): name for name in tree.named_selects}
            names = [(spelt.get(name.lower(), name), str, *[None] * 5) for name in names]
            return pickle.dumps((None, names, rows))
        except (AssertionError, duckdb.Error, sqlglot.ParseError) as error:
            place = int(found[1]) if (found := re.search(r"At (\d+)$", str(error))) else 200
            print(error, statement[max(0, place - 200) :][:2000], sep="\n", file=sys.stderr)
            return pickle.dumps((("42000", f"[Microsoft][SQL Server]{error}"), (), ()))


@contextmanager
def sqlserver_server():
    if not (program := os.environ.get("TEST_TSQL_PARSER")):
        pytest.skip("TEST_TSQL_PARSER is not set; .ci/tsql builds it")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(["mono", program], **pipes) as parser,
        pytest.MonkeyPatch.context() as patch,
    ):
        with zipfile.ZipFile(wheel := Path(folder, "pyodbc-5.99-py3-none-any.whl"), "w") as files:
            files.write(odbc_client.__file__, "pyodbc.py")
            about = {"METADATA": "Metadata-Version: 2.1\nName: pyodbc\nVersion: 5.99\n", "RECORD": ""}
            for name, text in (
                about | {"WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
            ).items():
                files.writestr(f"pyodbc-5.99.dist-info/{name}", text)
        from sodagen.sources.tsql import TSQLDialect

        patch.setattr(
            TSQLDialect,
            "soda_packages",
            {v: (*own, str(wheel)) for v, own in TSQLDialect.soda_packages.items()},
        )
        server = Server(parser)
        server.http = serve(server.answer)
        with sodas_for("tsql") as server.sodas:
            yield server
        server.http.stop()


class SQLServer(Engine):
    def __init__(self, server, scheme="sqlserver"):
        super().__init__(server.sodas)
        self.database, self.schema = server.database, f"s{uuid4().hex[:8]}"
        self.options = {
            "source": f"{scheme}://ann@127.0.0.1:{server.http.server_port}/shop",
            "password": PASSWORD,
        }
        self.execute(f"CREATE SCHEMA {self.schema}")

    def execute(self, statement):
        return self.database.execute(statement).fetchall()

    def load(self, frame, name="t", partition=()):
        """Text ignores letter case, as it does by default."""
        self.table = f"{self.schema}.{name}"
        self.database.register("frame", frame.to_arrow())
        columns = ", ".join(
            '"{}" {}'.format(
                own.replace('"', '""'),
                "VARCHAR COLLATE NOCASE" if frame.schema[own] == pl.String else type_.replace("_NS", ""),
            )
            for own, type_, *_ in self.execute("DESCRIBE frame")
        )
        self.execute(
            f'CREATE OR REPLACE TABLE {self.schema}."{name}" ({columns}); '
            f'INSERT INTO {self.schema}."{name}" FROM frame'
        )
