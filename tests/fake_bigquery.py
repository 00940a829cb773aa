"""Starts bqemulator, with what it lacks. It runs in the emulator's own environment."""

import json
import sys
from pathlib import Path

import sqlglot
from bqemulator import server
from bqemulator.cli import main
from duckdb_extensions import import_extension
from sqlglot import exp
from starlette.responses import JSONResponse

PRICE = 150 * 10**9  # bytes, for any query of a table called dear
columns, must_filter = {}, {}  # by dataset and table: the names, and the partition column


def emulable(query):
    """It knows no default dataset, and leaves structs out of `*`."""
    text, dataset = query["query"], query.get("defaultDataset", {}).get("datasetId")
    if "INFORMATION_SCHEMA" in text:
        text = text.replace("`", "").replace("'''", "'")
        return text.replace("FROM INFORMATION_SCHEMA", f"FROM {dataset}.INFORMATION_SCHEMA")
    tree = sqlglot.parse_one(text, "bigquery")
    steps = {step.alias for step in tree.find_all(exp.CTE)}
    bare = [table for table in tree.find_all(exp.Table) if not table.db and table.name not in steps]
    for table in bare:
        table.set("db", exp.to_identifier(dataset))
    for step in tree.find_all(exp.CTE):
        if step.this.is_star and (table := step.this.find(exp.Table)) and (table.db, table.name) in columns:
            step.this.set(
                "expressions", [exp.column(own, quoted=True) for own in columns[table.db, table.name]]
            )
    for node in reversed(list(tree.walk())):
        if own := stand_in(node):
            node.replace(sqlglot.parse_one(own, "bigquery"))
    return tree.sql("bigquery")


def stand_in(node):
    """For what it gets wrong or lacks."""
    inner = node.this.sql("bigquery") if isinstance(node.this, exp.Expr) else ""
    if isinstance(node, exp.DateTrunc) and "ISOWEEK" in node.sql("bigquery")[-9:]:
        return f"DATE_SUB({inner}, INTERVAL MOD(EXTRACT(DAYOFWEEK FROM {inner}) + 5, 7) DAY)"
    if isinstance(node, exp.DateTrunc):
        return f"CAST({node.sql('bigquery')} AS DATE)"
    if isinstance(node, exp.IntDiv):
        return f"DIV(({inner}), {node.expression.sql('bigquery')})"
    if isinstance(node, exp.SafeFunc):
        return f"SAFE_CAST({node.this.this.sql('bigquery')} AS JSON)"
    if isinstance(node, exp.JSONType):
        kinds = {"ubigint": "number", "bigint": "number", "double": "number", "varchar": "string"}
        cases = " ".join(f"WHEN '{own}' THEN '{kind}'" for own, kind in kinds.items())
        return f"CASE JSON_TYPE({inner}) {cases} ELSE JSON_TYPE({inner}) END"
    return None


def refusal(query):
    for table in sqlglot.parse_one(query["query"], "bigquery").find_all(exp.Table):
        column, where = must_filter.get((table.db, table.name)), table.parent_select.args.get("where")
        if column and not (where and column in {one.name for one in where.find_all(exp.Column)}):
            return (
                "invalidQuery",
                "Cannot query over table without a filter that can be used for partition elimination",
            )
        if table.name == "dear" and int(query.get("maximumBytesBilled", PRICE)) < PRICE:
            return "bytesBilledLimitExceeded", "Query exceeded limit for bytes billed"
    return None


def with_price(reply):
    if "dear" in reply.get("configuration", {}).get("query", {}).get("query", ""):
        price = dict.fromkeys(("totalBytesProcessed", "totalBytesBilled"), str(PRICE))
        reply.setdefault("statistics", {}).setdefault("query", {}).update(price)
    return reply


def create_app(context, create=server.create_app):
    inner = create(context)

    async def app(scope, receive, send):
        if scope["type"] != "http" or "upload" in scope["path"] or scope["method"] == "DELETE":
            return await inner(scope, receive, send)
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body")
        request = json.loads(body or "{}")
        if name := request.get("tableReference"):
            name = name["datasetId"], name["tableId"]
            columns[name] = [field["name"] for field in request["schema"]["fields"]]
            must_filter[name] = request.get("requirePartitionFilter") and request["timePartitioning"]["field"]
        job = request.get("configuration", request)
        if query := job.get("query"):
            query = job if isinstance(query, str) else query
            with Path("jobs").open("a") as log:
                print(json.dumps(job | query | {"query": ""}), file=log)
            query["query"] = emulable(query)
            if refused := refusal(query):
                error = {"code": 400, "errors": [dict(zip(("reason", "message"), refused, strict=True))]}
                return await JSONResponse({"error": error}, 400)(scope, receive, send)
        sent = []

        async def again():
            return {"type": "http.request", "body": json.dumps(request).encode()}

        async def keep(message):
            sent.append(message)

        headers = [
            pair for pair in scope["headers"] if pair[0] not in (b"content-length", b"accept-encoding")
        ]
        await inner(scope | {"headers": headers}, again, keep)
        reply = json.loads(b"".join(message.get("body", b"") for message in sent))
        if "errors" in reply:
            return await JSONResponse(
                {"error": {"code": 400, "errors": reply["errors"], **reply["errors"][0]}}, 400
            )(scope, receive, send)
        return await JSONResponse(with_price(reply), sent[0]["status"])(scope, receive, send)

    return app


for extension in ("spatial", "avro"):
    import_extension(extension)
server.create_app = create_app
sys.argv[1:] = ["start", "--rest-port", sys.argv[1], "--grpc-port", "0", "--log-level", "warning"]
main()
