"""Starts fakesnow, with a password and what else it lacks. It runs in the emulator's own environment."""

import gzip
import json
import sys
from pathlib import Path

import uvicorn
from fakesnow.server import app as fakesnow
from starlette.responses import JSONResponse

PORT, PASSWORD = int(sys.argv[1]), sys.argv[2]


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
