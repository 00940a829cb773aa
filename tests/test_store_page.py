"""The store's page, in Chromium, and the commands that it gives."""

import shlex
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from browsing import fits_a_phone, is_legible
from tables import LAST, ago, around, changed, daily, one_of
from test_store import record, store_url  # noqa: F401

import sodagen
from sodagen.recording.store.database import store_to_record_in
from sodagen.recording.store.recording import record_checks
from sodagen.running.results import RUNNING, Report, Result
from sodagen.settings.commands import place_options
from sodagen.settings.loading import load_settings

MARKUP = "<img src=x id=injected></script>"
YESTERDAY, DAY = datetime.now(UTC).date() - timedelta(1), pl.col("day")
SALES = daily(50, 80, store=one_of("north", "south", "east"), amount=around(50, 5))


@pytest.fixture
def page(browse):
    def opened():
        Path("page.html").write_text(sodagen.overview(), encoding="utf-8")
        return browse("page.html")

    return opened


def test_the_grid_the_state_and_the_history(store_url, page):  # noqa: F811
    for age in (*range(19, 9, -1), *range(8, -1, -1)):
        record(
            ago(age), **{MARKUP: "fail" if age in (3, 5) else "warn" if age == 15 else "pass", "b": "pass"}
        )
    record(ago(5), **{MARKUP: "pass", "b": "pass"})
    shown = page()
    cells = shown.locator("#tables .row[data-name] .cells > *")
    assert "".join(mark or " " for mark in cells.all_inner_texts()) == "✓✓✓✓!✓✓✓✓✓ ✓✓✓✓✓✕✓✓✓"
    assert "overdue" in shown.inner_text("#tables") and shown.locator("#tables .fixed").count() == 1
    assert shown.locator(".tiles .card").all_inner_texts()[2:] == [
        "1\ntable overdue: not checked in time",
        "1\nopen incident",
    ]
    assert "warned once, and a later period passed" in shown.inner_text("#history")
    shown.get_by_title(f"{ago(3)} failed").click()
    shown.get_by_role("heading", name=f"{ago(3)} failed").wait_for()
    assert (
        shown.locator("#view .now").all_inner_texts() == ["fail", "pass"] and not shown.locator("img").count()
    )
    shown.get_by_role("link", name="what to do").click()
    shown.locator("#incidents").wait_for()
    assert MARKUP in shown.inner_text("#incidents") and store_url.rpartition("/")[2] in shown.inner_text(
        ".steps"
    )


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_an_incident_a_monitors_history_and_a_table_out_of_reach(page, theme):
    store = store_to_record_in(load_settings())
    for age, value in reversed(list(enumerate((40, 0, 1)))):
        outcome, explanation = ("fail", "All are in the north.") if age == 0 else ("pass", None)
        result = Result("Filled", outcome, "a", value, None, "<= 5", unit="rows", explanation=explanation)
        record_checks(store, Report("t.yml", "file", "t", YESTERDAY - timedelta(age), (result,), 100), {})
    record_checks(
        store, Report("u.yml", "db", "u", None, (Result(RUNNING, "error", detail="No route."),)), {}
    )
    shown = page()
    shown.emulate_media(color_scheme=theme)
    text = shown.inner_text("#incident-1")
    assert all(
        words in text for words in ("40 of 100 rows break it. Fails above 5", "in the north", "accept 1")
    )
    assert shown.locator("#tables .tag").all_inner_texts() == ["error", "fail"]
    assert "No route." in shown.inner_text("#incident-2") and is_legible(shown.locator("#incident-1"), theme)
    assert fits_a_phone(shown)
    shown.locator("#tables").get_by_role("link", name="t", exact=True).click()
    shown.hover("#view svg", position={"x": 2, "y": 30})
    assert shown.inner_text("#hover") == f"{YESTERDAY - timedelta(2)}: 1 row" and fits_a_phone(shown)
    assert shown.inner_text("#view .value") == "40 rows." and "It fails above 5 rows" in shown.inner_text(
        "#view"
    )


def project(folder, frame):
    (folder / "checks").mkdir(parents=True)
    (folder / "sodagen.yml").write_text("no_llm: true\n")
    SALES.write_parquet(folder / "sales.parquet")
    sodagen.suite(folder / "sales.parquet", project=folder, as_of=ago(5)).save(
        folder / "checks" / "sales.yml"
    )
    frame.write_parquet(folder / "sales.parquet")


@pytest.mark.parametrize("step", ["Once it is fixed", "If it was fine"])
def test_commands_work_from_another_project_after_the_file_was_moved(page, cli, monkeypatch, tmp_path, step):
    broken = changed(SALES, "amount", None, (DAY == LAST) & (pl.col("store") == "east"))
    for name in ("mine", "other"):
        project(tmp_path / name, broken)
        monkeypatch.chdir(tmp_path / name)
        sodagen.run("checks", LAST)
    monkeypatch.chdir(tmp_path / "mine")
    shown = page()
    save, command = (
        shlex.split(shown.inner_text(f"dt:text('{one}') + dd")) for one in ("To save its rows", step)
    )
    Path("checks").rename("quality")
    monkeypatch.chdir(tmp_path / "other")
    assert cli(*save[1:])[0] == 0 and set(pl.read_csv("incident-1.csv")["store"]) == {"east"}
    if step == "Once it is fixed":
        assert cli(*command[1:])[0] == 1
        SALES.write_parquet(tmp_path / "mine" / "sales.parquet")
    assert cli(*command[1:])[0] == 0
    assert len(sodagen.incidents()) == 1 and not sodagen.incidents(project=tmp_path / "mine")


def test_a_run_of_a_moved_file_solves_its_incident(tmp_path):
    project(tmp_path, changed(SALES, "amount", None, DAY == LAST))
    sodagen.run("checks", LAST)
    Path("checks").rename("quality")
    SALES.write_parquet("sales.parquet")
    sodagen.run("quality", LAST)
    assert not sodagen.incidents() and [one.file for one in sodagen.status().tables] == ["quality/sales.yml"]


def test_a_day_with_no_rows_is_an_incident_of_its_own(page, tmp_path):
    project(tmp_path, SALES.filter(DAY != LAST, (ago(1) != DAY) | (pl.col("amount") > 57)))
    sodagen.run("checks", [ago(1), LAST])
    assert [one.periods for one in sodagen.incidents()] == [(ago(1),), (LAST,)]
    shown = page()
    assert "Nothing was loaded" in shown.inner_text("#incident-2")
    assert shown.get_by_title(f"{LAST} failed, no rows").inner_text() == "0"


def test_a_command_holds_no_password():
    options = {
        "store": "postgresql://ann:s3@c:ret@db/results?password=x&sslmode=require",
        "source": "trino://bo:pw@db/a?access_token=t",
    }
    assert place_options(load_settings(**options), options) == [
        *("--store", "postgresql://ann@db/results?sslmode=require"),
        *("--source", "trino://bo@db/a"),
    ]
    options = {"store": "postgresql://ann:SECRET;key=1@db/r?password=ab;SECRET&sslkey=k.pem"}
    assert place_options(load_settings(**options), options)[1] == "postgresql://ann@db/r?sslkey=k.pem"


def test_another_file_does_not_take_over_the_incident_of_one_that_is_gone(tmp_path, cli):
    project(tmp_path, changed(SALES, "amount", None, DAY == LAST))
    sodagen.run("checks", LAST)
    shutil.move("checks", tmp_path.with_suffix(".away"))
    Path("old.yml").write_text("checks for sales:\n  - row_count > 0: {name: amount is always filled in}\n")
    assert "Put it back" in cli("incidents", "recheck", 1)[2]
    sodagen.run("old.yml", LAST)
    assert [one.file for one in sodagen.incidents()] == ["checks/sales.yml"]
