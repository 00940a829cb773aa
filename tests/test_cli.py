import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest
import yaml
from fake_models import ollama
from tables import around, daily

import sodagen
from sodagen.settings.loading import load_settings
from sodagen.settings.model import STRUCTURED, Settings, variable_for

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(cli):
    daily(20, 20, amount=around(500, 5)).write_parquet("sales.parquet")
    return cli


def test_results_go_to_standard_output_or_a_file(run):
    code, text, _ = run("suite", "sales.parquet", "--no-llm")
    assert code == 0 and text.startswith("# Checks for sales, one day of day at a time.")
    code, output, said = run("suite", "sales.parquet", "--no-llm", "-o", "checks/sales.yml")
    assert (code, output) == (0, "") and said.endswith("Wrote checks/sales.yml.\n")
    assert Path("checks/sales.yml").read_text() == text
    assert "dataset: duckdb/main/sales" in run("contract", "sales.parquet")[1]


def test_a_different_file_is_replaced_only_by_force(run):
    assert (
        run("suite", "sales.parquet", "-o", "a.yml")[0]
        == run("suite", "sales.parquet", "-o", "a.yml")[0]
        == 0
    )
    Path("a.yml").write_text("mine")
    code, _, message = run("suite", "sales.parquet", "-o", "a.yml")
    assert (code, Path("a.yml").read_text()) == (2, "mine") and "--force" in message
    assert (
        run("suite", "sales.parquet", "-o", "a.yml", "--force")[0] == 0
        and Path("a.yml").read_text() != "mine"
    )


def test_diff_and_check_write_nothing(run):
    words = ("suite", "sales.parquet", "--no-llm", "-o", "a.yml")
    run(*words)
    Path("a.yml").write_text(before := Path("a.yml").read_text().replace("# Usually", "# Mostly"))
    code, diff, said = run(*words, "--check", "--diff")
    assert (code, diff) == (0, "") and "a.yml: up to date" in said
    daily(20, 20, amount=around(5, 1), tax=around(900, 5)).write_parquet("sales.parquet")
    code, diff, said = run(*words, "--diff")
    assert code == 0 and "{name: tax is between" in diff and "Added: Average tax" in said
    assert run(*words, "--check")[:2] == (1, "") and Path("a.yml").read_text() == before
    assert run("suite", "sales.parquet", "--check")[0] == 2


@pytest.mark.slow
def test_the_example_ci_job(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    step = yaml.safe_load(Path("github-workflow.yml").read_text())["jobs"]["check"]["steps"][-1]
    words = shlex.split(step["run"])[1:]
    assert (cli(*words)[0], cli(*words[:-2])[0], cli(*words)[0]) == (1, 0, 0)
    assert Path("checks/orders.yml").is_file()


@pytest.mark.slow
def test_plan_profile_and_backtest(run):
    plan = json.loads(run("plan", "sales.parquet", "--json", "--grain", "WEEK")[1])
    assert plan["grain"] == {"value": "week", "reason": "as you set it"} and "SELECT" in plan["sql"]["sample"]
    assert "rows come on most days" in run("plan", "sales.parquet")[1]
    assert "null_share" in run("profile", "sales.parquet")[1]
    run("profile", "sales.parquet", "-o", "p.CSV"), run("profile", "sales.parquet", "-o", "p.json")
    assert pl.read_csv("p.CSV").columns == ["column", "metric", "window_1", "window_2", "window_3"]
    assert json.loads(Path("p.json").read_text())["columns"]["amount"]["role"] == "measure"
    assert json.loads(run("backtest", "sales.parquet", "--json", "--periods", "2")[1])["periods"] == 2


def test_each_problem_gives_one_message_and_its_exit_code(run, postgres, closed_port, monkeypatch):
    postgres.execute("CREATE TABLE orders (id integer)")
    url, schema = postgres.options["source"], postgres.schema
    duckdb.connect("shop.duckdb").execute("CREATE TABLE orders (id integer)").close()
    for name in ("bad.parquet", "bad.xlsx", "bad.duckdb", "bad.pdf"):
        Path(name).write_bytes(b"PAR1" + bytes(range(256)) * 99)
    whole = Path("sales.parquet").read_bytes()
    Path("cut.parquet").write_bytes(whole[:40] + bytes(300) + whole[340:])
    Path("empty.csv").write_text("")
    Path("header.csv").write_text("a,b\n")
    cases = [
        ([f"{schema}.ordrs", "--source", url], 2, f"Did you mean {schema}.orders"),
        (["ordrs", "--source", "duckdb:///shop.duckdb"], 2, "Did you mean orders?"),
        (["sale.parquet"], 2, "Did you mean sales.parquet"),
        (["orders"], 2, "give --source"),
        ([f"{schema}.orders", "--source", url], 2, "It is empty"),
        (["header.csv"], 2, "It is empty"),
        (["empty.csv"], 2, "is empty"),
        (["bad.parquet"], 2, "Cannot read bad.parquet"),
        (["cut.parquet"], 2, "Cannot read cut.parquet"),
        (["bad.xlsx"], 2, "Cannot read bad.xlsx"),
        (["bad.pdf"], 2, "save it as Parquet, CSV, JSON Lines or xlsx"),
        (["t", "--source", "duckdb:///bad.duckdb"], 2, "as a DuckDB database"),
        (["t", "--source", "oracle://me:hunter2@db"], 2, "must be a URL that starts with"),
        (["t", "--source", "postgresql://me:hun@ter2@127.0.0.1/db"], 2, "SODAGEN_PASSWORD"),
        (["t", "--source", f"postgresql://me:hunter2@127.0.0.1:{closed_port}/db"], 3, "Check the host, port"),
        (["sales.parquet", "--timezone", "Mars"], 2, "timezone in the options is not valid"),
        (["sales.parquet", "--require-llm"], 3, "The model is required"),
        (["t", "--source", url.replace("tester", "stranger")], 3, "refused the login"),
    ]
    monkeypatch.setenv("SODAGEN_PASSWORD", postgres.options["password"])
    for words, expected, cause in cases:
        code, out, message = run("suite", *words)
        assert (code, out, message.count("\n")) == (expected, "", 1), message
        assert cause in message and "ter2" not in message
    monkeypatch.setenv("SODAGEN_PASSWORD", "hunter2")
    code, _, message = run("suite", "t", "--source", url)
    assert code == 3 and "refused the login" in message and "hunter2" not in message


def test_doctor(run, postgres, http, closed_port, monkeypatch):
    monkeypatch.setenv("SODAGEN_PASSWORD", postgres.options["password"])
    monkeypatch.setenv("OLLAMA_HOST", http(ollama(lambda *_: {"ok": True})).url)
    catalog = http(lambda request: {"version": "1.9.0", "hits": {"hits": []}})
    monkeypatch.setenv("SODAGEN_CATALOG_URL", catalog.url)
    code, text, _ = run("doctor", "--source", postgres.options["source"])
    assert (code, [line.split()[1] for line in text.splitlines()]) == (0, ["ok"] * 3) and "1.9.0" in text
    monkeypatch.setenv("SODAGEN_CATALOG_URL", f"http://127.0.0.1:{closed_port}")
    code, text, _ = run("doctor", "--model", "other")
    assert code == 3 and "ollama pull other" in text and "Check SODAGEN_CATALOG_URL" in text


def test_settings_come_from_options_then_environment_then_dotenv_then_config(monkeypatch):
    Path("sodagen.yml").write_text(
        "delay: 9\nmodel: a\nlanguage: RU\ntables:\n  Orders:\n    delay: 4\n    date_column: no\n"
    )
    Path(".env").write_bytes(
        "\ufeffSODAGEN_MODEL=b\r\nSODAGEN_GRAIN=week\r\nSODAGEN_PASSWORD='a@b #${HOME}'\r\n".encode()
    )
    monkeypatch.setenv("SODAGEN_GRAIN", "month")
    monkeypatch.setenv("SODAGEN_SENSITIVITY", "low")
    found = load_settings("sales.orders", sensitivity="high", grain=None)
    assert (found.language, found.delay, found.date_column, found.model) == ("ru", 4, "no", "b")
    assert (found.grain, found.sensitivity, found.password.get_secret_value()) == (
        "month",
        "high",
        "a@b #${HOME}",
    )


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("grian: day", "Did you mean grain"),
        ("source: x", "move source to .env"),
        ("a: [", "not valid YAML"),
        ("- a", "must hold"),
    ],
)
def test_a_bad_config(config, message):
    Path("sodagen.yml").write_text(config)
    with pytest.raises(sodagen.InputError, match=message):
        load_settings("t")


def test_env_example_explains_each_setting():
    example = (ROOT / ".env.example").read_text()
    assert [
        name for name in Settings.model_fields.keys() - STRUCTURED if f"{variable_for(name)}=" not in example
    ] == []


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sodagen", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "suite" in done.stdout
    assert not {"polars", "duckdb", "ollama"} & {
        line.rpartition("|")[2].strip() for line in done.stderr.splitlines()
    }
