"""Servers that the tests start for themselves, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest

PASSWORD = "s3cret p@ss#w${HOME}rd"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def postgres_server():
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    if not (initdb := next(filter(None, found), None)):
        pytest.skip("PostgreSQL's initdb is not installed")
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        run(
            "initdb",
            "-U",
            "tester",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
            "-N",
        )
        options = (
            f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off -c jit=off"
        )
        # A zone of its own, so that nothing passes only because the server is on UTC.
        run("pg_ctl", "-l", "log", "-w", "-o", f"{options} -c timezone=America/Denver", "start")
        try:
            yield {
                "host": "127.0.0.1",
                "port": port,
                "user": "tester",
                "password": PASSWORD,
                "dbname": "postgres",
            }
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def llama_server():
    program, model = os.environ.get("TEST_LLAMA_SERVER"), os.environ.get("TEST_MODEL_FILE")
    if not (program and model):
        pytest.skip("TEST_LLAMA_SERVER and TEST_MODEL_FILE are not set; .ci/model makes both")
    port = free_port()
    command = [
        program,
        "-m",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-c",
        "2048",
        "-np",
        "1",
        "-t",
        "1",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with suppress(httpx.HTTPError):
                    if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    body: dict | None
    method: str


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        content = json.loads(body or "null") if body[:1] in b"[{" else body.decode()
        request = Request(parts.path, dict(parse_qsl(parts.query, True)), headers, content, self.command)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        status, content, *more = reply if isinstance(reply, tuple) else (200, reply)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(OSError):  # the client may have given up
            self.send_response(status)
            for name, value in {"content-length": len(content), **dict(*more)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_PUT = do_HEAD = do_GET

    def log_message(self, *_):
        pass


def serve(answer):
    """`answer` gives JSON or bytes, or a tuple of status, that, and perhaps headers."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.answer, server.requests, server.url = answer, [], f"http://127.0.0.1:{server.server_port}"
    server.stop = lambda: (server.shutdown(), server.server_close())
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server


@contextmanager
def serving(command, port, folder, **environment):
    """Runs a server until the block ends. It is ready once its port is open."""
    with (
        Path(folder, "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=os.environ | environment) as server,
    ):
        try:
            for _ in range(1200):
                assert server.poll() is None, Path(folder, "log").read_text()[-3000:]
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield
        finally:
            server.kill()
