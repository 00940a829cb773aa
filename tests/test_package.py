"""Installed outside the checkout, sodagen does the main job, prompts included."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fake_models import chats, ollama, picking
from uv import find_uv_bin

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
SHIPPED = (
    "sodagen",
    "prompts",
    "soda_clickhouse",
    "soda_maxcompute",
    "pyproject.toml",
    "README.md",
    "LICENSE",
)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def from_wheel(folder):
    run(find_uv_bin(), "build", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def from_git(folder):
    folder.mkdir()
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    shutil.copy(ROOT / ".gitignore", folder)
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "all"],
    ):
        run("git", *words, cwd=folder)
    return f"sodagen @ git+{folder.as_uri()}"


@pytest.mark.parametrize(
    ("package", "python", "extra"),
    [(from_git, "3.13", ""), (from_wheel, "3.11", "[soda3]"), (from_wheel, "3.11", "[soda4]")],
)
def test_the_main_job(tmp_path, http, package, python, extra):
    found = subprocess.run(
        [find_uv_bin(), "python", "find", "--system", python], capture_output=True, text=True, check=False
    )
    if found.returncode:
        pytest.skip(f"Python {python} is not on the path")
    run(find_uv_bin(), "venv", "--python", found.stdout.strip(), "env")
    run(find_uv_bin(), "pip", "install", "--python", "env", f"{package(tmp_path / 'built')}{extra}")
    server = http(ollama(picking(0)))
    (tmp_path / ".env").write_text("SODAGEN_REQUIRE_LLM=true\n")
    text = run(
        "env/bin/sodagen",
        "suite",
        ROOT / "examples" / "orders.csv",
        env={"OLLAMA_HOST": server.url, "SODAGEN_CACHE_DIR": "cache"},
    )
    assert 'duplicate_count("order_id") = 0' in text
    assert chats(server)
    if extra:
        beside_soda(int(extra[-2]), tmp_path)


def beside_soda(version, home):
    """The other commands, with the Soda beside it; then Soda's own, as the manual has it."""
    shutil.copytree(ROOT / "examples", "examples")
    Path(".env").write_text(f"SODAGEN_SODA{version}_PYTHON=env/bin/python\n")
    (home / ".soda").mkdir()
    (home / ".soda" / "config.yml").write_text("send_anonymous_usage_stats: false\n")
    environment = {
        "HOME": str(home),
        "PATH": str(home / "env" / "bin"),
        "SODA_CORE_TELEMETRY_ENABLED": "false",
        "OTEL_SDK_DISABLED": "true",
    }
    kind, file = ("suite", "orders.yml") if version == 3 else ("contract", "orders.contract.yml")
    for words in (
        [kind, "examples/orders.csv", "--no-llm", "-o", file],
        ["run", file, "--date", "2025-06-29"],
        ["compare", "examples/orders.csv", "-o", "moved.xlsx"],
        ["report", "-o", "store.html"],
    ):
        run("env/bin/sodagen", *words, env=environment)
    page = (ROOT / "docs" / "soda.md").read_text()
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(text)
    command = re.findall(r"(?m)^soda .*", page)[version - 3]
    run("/bin/sh", "-c", command, env=environment)


def test_the_packages_pass_twine(tmp_path):
    from_wheel(tmp_path)
    assert (
        run(sys.executable, "-m", "twine", "check", "--strict", *tmp_path.glob("sodagen*")).count("PASSED")
        == 2
    )
