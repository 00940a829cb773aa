"""Starts fakesnow, with a password and what else it lacks. It runs in the emulator's own environment."""

import gzip
import json
import sys
from pathlib import Path

import uvicorn
from fakesnow.cursor import FakeSnowflakeCursor
from fakesnow.server import app as fakesnow
from sqlglot import exp
from starlette.responses import JSONResponse

PORT, PASSWORD = int(sys.argv[1]), sys.argv[2]


def emulable(node):
    if isinstance(node, exp.Array) and len(node.expressions) > 1:  # DuckDB's lists have one type
        return exp.Array(expressions=[exp.cast(one, "text") for one in node.expressions])
    if isinstance(node, exp.Column) and node.name.upper() == "DATETIME_PRECISION":
        return exp.alias_(exp.cast(exp.Null(), "int"), "DATETIME_PRECISION")
    if isinstance(node, exp.Typeof):
        kinds = {"UBIGINT": "INTEGER", "BIGINT": "INTEGER", "NULL": "NULL_VALUE"}
        return exp.Case(
            this=(kind := exp.Anonymous(this="json_type", expressions=[node.this])),
            ifs=[exp.If(this=exp.convert(own), true=exp.convert(name)) for own, name in kinds.items()],
            default=kind.copy(),
        )
    if isinstance(node, exp.Anonymous) and node.name.upper() == "TO_TIMESTAMP_TZ":
        return exp.Anonymous(this="to_timestamp", expressions=node.expressions)
    if isinstance(node, exp.UnixToTime):  # it would lose its zone
        return exp.Anonymous(this="to_timestamp", expressions=[node.this / 10 ** node.args["scale"].to_py()])
    if isinstance(node, exp.DateAdd) and "DAYOFWEEKISO" in node.sql("snowflake"):
        return exp.cast(node, "date")
    if isinstance(node, exp.CurrentWarehouse):
        return exp.Literal.string("WORK")
    return node


def transform(self, tree, *more, own=FakeSnowflakeCursor._transform):
    return own(self, tree.transform(emulable), *more)


FakeSnowflakeCursor._transform = transform


async def app(scope, receive, send):
    if not scope.get("path", "").endswith("login-request"):
        return await fakesnow(scope, receive, send)
    message = await receive()
    login = json.loads(gzip.decompress(message["body"]))["data"]
    with Path("logins").open("a") as log:
        print(json.dumps(login | {"query": scope["query_string"].decode()}), file=log)
    if "TOKEN" not in login and login.get("PASSWORD") != PASSWORD:
        refusal = {
            "success": False,
            "code": "390100",
            "message": "Incorrect username or password.",
            "data": {},
        }
        return await JSONResponse(refusal)(scope, receive, send)

    async def again():
        return message

    return await fakesnow(scope, again, send)


uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="warning")
