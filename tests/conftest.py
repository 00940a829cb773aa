import os
import socket

import pytest
from engines import DuckDB, Postgres
from servers import llama_server, postgres_server, serve

from examples.make_orders import make_orders
from sodagen.monitor.soda import Soda
from sodagen.settings import Settings


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def closed_port():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session", autouse=True)
def own_settings(closed_port, tmp_path_factory):
    """No test reads the user's settings, or reaches a server that it did not start."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("SODAGEN_", "OLLAMA_", "PG"))]:
            patch.delenv(name)
        patch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed_port}")
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SODAGEN_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def sodas():
    with Soda(3, Settings()) as three, Soda(4, Settings()) as four:
        yield three, four


@pytest.fixture(scope="session")
def postgres_connection():
    with postgres_server() as connection:
        yield connection


@pytest.fixture
def duck(sodas, tmp_path):
    return DuckDB(sodas, tmp_path)


@pytest.fixture
def postgres(sodas, postgres_connection):
    return Postgres(sodas, postgres_connection)


@pytest.fixture(params=["duck", "postgres"])
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def real_model():
    with llama_server() as url:
        yield url


@pytest.fixture
def http():
    """Starts servers on loopback that answer with a function of the request."""
    servers = []

    def start(answer):
        servers.append(serve(answer))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def orders():
    return make_orders()
