"""docs/tutorial.md, run as it is written, against a PostgreSQL and a webhook of our own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from servers import postgres_server

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent
CHECKS = Path("quality/checks/orders.yml")


def blocks(replacements):
    page = (ROOT / "docs" / "tutorial.md").read_text()
    for example, ours in replacements.items():
        page = page.replace(example, ours)
    found = re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
    hosts = {host for _, text in found for host in re.findall(r"://(?:\w+@)?([^:/\s]+)", text)}
    assert hosts == {"127.0.0.1"}
    return found


def shell(script, folder, environment):
    """Gives what it printed. It must exit 0, unless its last line ends with `exits N`."""
    done = subprocess.run(
        ["/bin/sh", "-ec", script],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == int(*re.findall(r"exits (\d)$", script)), script + done.stdout
    assert "ERROR:" not in done.stdout  # psql goes on after one
    return done.stdout


def assert_shows(text, excerpt):
    """In the excerpt, `...` stands for any part of a line."""
    for line in excerpt.splitlines():
        assert re.search("(?m)^" + ".*".join(map(re.escape, line.split("..."))) + "$", text), (
            f"{line}\n{text}"
        )


@pytest.fixture
def server():
    """Not the shared one, as a role belongs to the whole server."""
    with postgres_server() as connection:
        yield connection


@pytest.mark.slow
def test_the_tutorial(server, http):
    webhook, folder, output = http(lambda _: {}), Path("sodagen"), ""
    shutil.copytree(ROOT / "examples", folder / "examples")
    address = "{host}:{port}/{dbname}".format(**server)
    install, *steps = blocks(
        {
            "admin@db.example.org/shop": f"{server['user']}@{address}",
            "db.example.org/shop": address,
            "jsons://hooks.example.org": webhook.url.replace("http", "json"),
            "/srv/quality": str(Path("quality").resolve()),
            "/srv/sodagen/.venv/bin": str(PROGRAMS),
        }
    )
    assert "pip install" in install[1]  # the tests' own environment stands in for that one
    Path("gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    environment = os.environ | {
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
        "PGPASSWORD": server["password"],
        "PSQLRC": os.devnull,
        "GIT_CONFIG_GLOBAL": str(Path("gitconfig").resolve()),
    }

    for language, text in steps:
        if language == "sh":
            output, folder = shell(text, folder, environment), Path("quality")
        elif language == "text":
            assert_shows(output, text)
        elif language == "yaml":
            assert_shows(CHECKS.read_text(), text)
        elif language == "diff":
            old, new = (line[1:] for line in text.splitlines())
            assert CHECKS.read_text().count(old) == 1
            CHECKS.write_text(CHECKS.read_text().replace(old, new))
        else:
            assert language == "cron"
            daily = text.strip().split(maxsplit=5)[5]

    assert new in CHECKS.read_text() and "'SUMMER'" in CHECKS.read_text()
    assert shell("git status --porcelain && git ls-files", folder, environment).split() == [
        ".gitignore",
        "checks/daily_revenue.lock.json",
        "checks/daily_revenue.yml",
        "checks/orders.lock.json",
        "checks/orders.yml",
    ]
    # Last, as the example has no rows for yesterday.
    shell(f"{daily}  # exits 1", ".", os.environ | {"PATH": os.defpath})
    assert "Nothing was loaded" in (folder / "run.log").read_text()
    alerts = [request.body for request in webhook.requests]
    assert [alert["type"] for alert in alerts] == ["failure", "success", "warning", "failure", "failure"]
    assert "TEA-101" in alerts[0]["message"] and "daily_revenue" in alerts[3]["message"]
