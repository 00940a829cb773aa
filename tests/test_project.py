"""Finding the project, and what a run leaves behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import polars as pl
import pytest
from tables import LAST, around, changed, daily

import sodagen
from sodagen.running.soda import Soda
from sodagen.settings.loading import load_settings
from sodagen.sources.files import SUFFIXES
from sodagen.sources.opening import name_of

SHOP = daily(20, 20, amount=around(50, 5))
BROKEN = changed(SHOP, "amount", None, pl.col("day") == LAST)


def test_from_a_subfolder_the_projects_source_alerts_and_store_are_used(http, monkeypatch, tmp_path):
    hook = http(lambda request: {})
    Path(".env").write_text(
        f"SODAGEN_SOURCE=duckdb:///shop.duckdb\nSODAGEN_ALERT_URL={hook.url.replace('http', 'json')}\n"
    )
    with duckdb.connect("shop.duckdb") as connection:
        connection.register("frame", BROKEN.to_arrow()).execute("CREATE TABLE shop AS FROM frame")
    Path("checks/deep").mkdir(parents=True)
    Path("checks/.env").write_text("OTHER_PROGRAM=1\n")
    monkeypatch.chdir("checks/deep")
    sodagen.suite("shop", no_llm=True).save("shop.yml")
    assert sodagen.run("shop.yml", LAST).outcome == "fail" and len(hook.requests) == 1
    monkeypatch.chdir(tmp_path)
    sodagen.run("checks/deep/shop.yml", LAST)
    assert [one.occurrences for one in sodagen.incidents()] == [2]
    assert list(Path().rglob("*.db")) == [Path("sodagen.db")]


def test_a_file_named_from_a_subfolder_is_found_from_anywhere(monkeypatch, tmp_path):
    Path("sodagen.yaml").write_text("language: ru\n")
    SHOP.write_parquet("shop.parquet")
    Path("checks").mkdir()
    monkeypatch.chdir("checks")
    found = sodagen.suite("../shop.parquet", no_llm=True)
    assert "SODAGEN_FILE: shop.parquet" in found.yaml and "всегда заполнено" in found.yaml
    found.save("shop.yml")
    monkeypatch.chdir(tmp_path)
    assert sodagen.run("checks", LAST).outcome == "pass"
    Path("sodagen.yml").touch()
    with pytest.raises(sodagen.InputError, match=r"both sodagen\.yml and sodagen\.yaml"):
        load_settings()


def test_the_search_ends_at_another_users_folder_and_at_a_repository(monkeypatch, capfd):
    Path("sodagen.yml").write_text("language: ru\n")
    Path("inner").mkdir()
    monkeypatch.chdir("inner")
    assert load_settings().language == "ru"
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: 54321)
        assert load_settings().language == "en" and "is another user's" in capfd.readouterr().err
    Path(".git").mkdir()
    assert load_settings().language == "en"


def test_a_cached_soda_needs_no_package_index(sodas, closed_port, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    assert sodas[3].release()
    with Soda(3, load_settings()) as soda:
        assert soda.release() == "3.5.6" and "--offline" in soda._process.args


@pytest.mark.slow
def test_sigterm_leaves_no_copy_of_the_rows(tmp_path):
    SHOP.write_csv("shop.csv")
    sodagen.suite("shop.csv", no_llm=True).save("shop.yml")
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "sodagen", "run", "shop.yml", "--from", "2025-06-10", "--to", str(LAST)]
    command += ["--log-queries", "queries.sql"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        while not Path("queries.sql").exists() or "COUNT(*)" not in Path("queries.sql").read_text():
            time.sleep(0.05)
        assert list(scratch.rglob("*.parquet"))
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM and list(scratch.iterdir()) == []


def test_a_file_that_is_replaced_during_a_run_is_reported_as_that(monkeypatch):
    SHOP.write_parquet("shop.parquet")
    sodagen.suite("shop.parquet", no_llm=True).save("shop.yml")
    scan = Soda.scan

    def replace_first(*arguments):
        BROKEN.write_parquet("shop.parquet")
        return scan(*arguments)

    monkeypatch.setattr(Soda, "scan", replace_first)
    ((problem,),) = (report.problems for report in sodagen.run("shop.yml", LAST).reports)
    assert problem.outcome == "error" and "shop.parquet changed while it was read" in problem.detail


@pytest.mark.parametrize(
    ("log", "name"),
    [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/x", "Hudi")],
)
def test_the_files_of_a_table_format_are_not_read_without_its_log(log, name, cli):
    SHOP.write_parquet("lake/t/data", partition_by="day")
    Path("lake/t", log).parent.mkdir()
    Path("lake/t", log).touch()
    for table in (
        "lake/t/data",
        "lake",
        *["lake/t"] * (name == "Hudi"),
        next(Path("lake").rglob("*.parquet")),
    ):
        code, _, said = cli("suite", table, "--no-llm")
        assert code == 2 and f"{name} format" in said


@pytest.mark.parametrize("ending", [*(suffix for suffix in SUFFIXES if suffix != ".gz"), ".CSV.gz"])
def test_a_section_may_have_a_files_name(ending):
    Path("sodagen.yml").write_text(f"tables:\n  my users{ending}: {{personal_columns: nick}}\n")
    assert load_settings(name_of(f"my users{ending}")).personal_columns == ("nick",)


def test_a_folders_parquet_files_are_read_whatever_their_names():
    Path("shop").mkdir()
    Path("shop/README").write_text("Sales")
    for name in ("a.parquet", "b.pq", "C.PARQUET", "000000_0", "_hidden.parquet"):
        SHOP.write_parquet(Path("shop", name))
    assert sum(sodagen.plan("shop").counts) == 4 * len(SHOP)
