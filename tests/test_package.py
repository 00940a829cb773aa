"""Installed outside the checkout, sodagen does the main job, prompts included."""

import shutil
import subprocess
from pathlib import Path

import pytest
from fake_models import chats, ollama, picking
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
SHIPPED = ("sodagen", "prompts", "soda_clickhouse", "pyproject.toml", "README.md", "LICENSE")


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
    [(from_wheel, "3.11", []), (from_git, "3.13", []), (from_wheel, "3.11", ["duckdb<1.1"])],
)
def test_the_main_job(tmp_path, http, package, python, extra):
    found = subprocess.run(
        [find_uv_bin(), "python", "find", "--system", python], capture_output=True, text=True, check=False
    )
    if found.returncode:
        pytest.skip(f"Python {python} is not on the path")
    run(find_uv_bin(), "venv", "--python", found.stdout.strip(), "env")
    run(find_uv_bin(), "pip", "install", "--python", "env", package(tmp_path / "built"), *extra)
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
