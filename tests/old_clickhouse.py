"""ClickHouse 24.8, the oldest that we support: its real engine, behind an imitation of its HTTP interface.

It runs in an environment of its own, with the chDB release that has this engine.
"""

import base64
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from chdb.session import Session

port, password = sys.argv[1:]
session = Session("data")
SETTINGS = set(session.query("SELECT name FROM system.settings", "TSV").data().split()) - {"readonly"}


def answer(text, parameters):
    query, format_ = re.fullmatch(r"(?s)(.*?)(?:\s+FORMAT (\w+))?\s*", text).groups("TSV")
    settings = {name: value for name, value in parameters.items() if name in SETTINGS}
    session.query(f"USE {parameters.get('database', 'default')}")
    for name, value in settings.items():
        session.query(f"SET {name} = '{value}'")
    try:
        return session.query(query, format_).bytes()
    finally:
        for name in settings:
            session.query(f"SET {name} = DEFAULT")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        parameters = dict(parse_qsl(urlsplit(self.path).query))
        text = (
            parameters.get("query", "") + self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        )
        try:
            if base64.b64decode(self.headers["Authorization"].split()[1]).decode() != f"ann:{password}":
                raise RuntimeError("Code: 516. DB::Exception: ann: Authentication failed")
            status, body = 200, answer(text, parameters)
        except RuntimeError as error:
            status, body = 400, str(error).encode()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST


HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
