"""The manual, run as it is written. `.ci/run` runs the README's two install commands."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import polars as pl
import pytest
from fake_models import ollama, picking
from references import command_reference, commands
from tables import LAST, changed

import sodagen
from sodagen import pipeline, rules, sources
from sodagen.checks.base import METRICS
from sodagen.recording.alerts import routes_of
from sodagen.settings.config import sections
from sodagen.settings.loading import load_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# test_package.py runs those for plain Soda, test_tutorial.py the tutorial, and the benchmarks take an hour.
RUN_HERE = [page for page in PAGES if page.stem not in ("soda", "tutorial", "benchmarks")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def having(language):
    return pytest.mark.parametrize(
        "page", [p for p in RUN_HERE[1:] if blocks(p, language)], ids=lambda p: p.stem
    )


@pytest.fixture(autouse=True)
def examples():
    shutil.copytree(ROOT / "examples", "examples")


def run_lines(block, cli):
    """Gives each line's output. It must exit 0, unless its comment says `exits N` and nothing after that."""
    outputs = []
    for line in block.splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "sodagen":
            code, output, said = cli(*words)
        else:
            command = [sys.executable if program == "python" else program, *words]
            code, output, said = subprocess.run(command, check=False).returncode, "", ""
        assert code == int(*re.findall(r"exits (\d)$", line)), f"{line}\n{output}{said}"
        outputs.append(output)
    return outputs


@pytest.mark.parametrize("kind", ["suite", "contract"])
def test_the_readmes_walk_through(kind, cli):
    (walk,) = (block for block in blocks(PAGES[0], "sh") if "sodagen incidents" in block)
    *_, good, broken, opened, _, fixed, solved = run_lines(
        walk.replace("sodagen suite", f"sodagen {kind}"), cli
    )
    assert "FAIL" not in good + fixed and "FAIL  customer_id is always filled in" in broken
    assert opened == "   1  open    fail   orders, 2025-05-14: customer_id is always filled in\n"
    assert solved == opened.replace("open  ", "solved")
    if kind == "suite":
        assert blocks(PAGES[0], "text") == [re.sub(r"\d+ pass.*", "...", broken, count=1)]


@pytest.mark.slow
def test_the_readmes_other_commands_and_its_excerpt(cli):
    (others,) = (block for block in blocks(PAGES[0], "sh") if "sodagen doctor" in block)
    run_lines(others, cli)
    output = sodagen.suite("examples/orders.csv", no_llm=True).yaml
    assert [
        line for line in blocks(PAGES[0], "yaml")[0].splitlines() if line not in output.splitlines()
    ] == []


@having("sh")
@pytest.mark.slow
def test_commands(page, cli):
    assert all(run_lines(block, cli) for block in blocks(page, "sh"))


@having("yaml")
@pytest.mark.slow
def test_configurations(page):
    for block in blocks(page, "yaml"):
        Path("sodagen.yml").write_text(block)
        assert all(load_settings(name).model_fields_set for name in sections(Path())[1])
        assert sodagen.suite("examples/orders.csv", no_llm=True).checks


def test_the_alert_routes():
    page = ROOT / "docs" / "alerts.md"
    Path(".env").write_text(blocks(page, "ini")[0])
    Path("sodagen.yml").write_text(blocks(page, "yaml")[0])
    routes = [routes_of(load_settings(table)) for table in ("sales.orders", "scratch")]
    assert routes == [{"url": "warn", "pager": "fail", "sales": "warn"}, {}]


@pytest.mark.slow
def test_the_python_page():
    exec(blocks(ROOT / "docs" / "python.md", "python")[0], {})
    assert Path("orders.yml").exists() and not sodagen.incidents()


@pytest.mark.slow
def test_a_rule_a_metric_a_prompt_and_an_engine_can_be_added_as_shown(monkeypatch, http):
    added = ModuleType("sodagen.sources.memory")
    monkeypatch.setitem(sys.modules, added.__name__, added)
    monkeypatch.setitem(METRICS, "spread", None)  # so that it is gone again afterwards
    for block in blocks(ROOT / "docs" / "extending.md", "python"):
        exec(block, vars(added))
    monkeypatch.setattr(rules, "RULES", (*rules.RULES, added.no_tabs, added.spreads))
    monkeypatch.setattr(pipeline, "QUESTIONS", (added.QUESTION,))
    monkeypatch.setitem(sources.ENGINES, "memory", ("memory", "MemorySource"))
    Path("optional.jinja").write_text("May {{ column }} be empty? {{ missing }}")
    monkeypatch.setenv(
        "OLLAMA_HOST",
        http(
            ollama(lambda question, *rest: picking(-1 if question == "personal" else 0)(question, *rest))
        ).url,
    )
    found = sodagen.suite("orders", source="memory://", prompts=".")
    assert "status has no tabs" in found.yaml and any(
        key.startswith("coupon optional") for key in found.suite.answers
    )
    orders = pl.read_csv("examples/orders.csv", try_parse_dates=True)
    orders.write_parquet("orders.parquet")
    sodagen.suite("orders.parquet", no_llm=True).save("orders.yml")
    assert not sodagen.suite("orders.parquet", no_llm=True, into="orders.yml").changes
    changed(orders, "amount", 17.0, pl.col("created_at").dt.date() == LAST).write_parquet("orders.parquet")
    said = repr(sodagen.run("orders.yml", LAST))
    assert "Spread of amount is as usual. The standard deviation is 0," in said


@pytest.mark.slow
def test_the_command_reference_matches_help(cli, monkeypatch):
    page = (ROOT / "docs" / "commands.md").read_text()
    assert page == command_reference(), "python -m tests.references"
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 300)
    rows = dict(re.findall(r"(?m)^\| (.*?) \| (.*) \|$", page))
    for words, _ in commands():
        shown = set(re.findall(r"(?m)^\W+(--[a-z-]+)", cli(*words, "--help")[1])) - {"--help"}
        own, groups = rows[f"`{' '.join(words)}`"].split(" | ")[-2:]
        listed = own + "".join(rows[name] for name in groups.split(", "))
        assert shown == set(re.findall(r"--[a-z-]+", listed))


def test_links_lead_somewhere_and_the_readme_lists_each_page():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
            assert target.exists() and (
                not anchor or anchor in (h.lower().replace(" ", "-").replace("'", "") for h in headings)
            ), (page.name, path, anchor)
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
