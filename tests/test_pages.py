import shutil
from pathlib import Path

import nbclient
import nbformat
import polars as pl
from tables import ago, around, changed, daily, one_of

import sodagen
from sodagen.formats.loading import read_file

ROOT = Path(__file__).parents[1]
MARKUP = "<img src=x onerror=document.title='hacked'></script><b id=injected>"
ODD = daily(
    40,
    40,
    **{
        MARKUP: one_of("plain", MARKUP),
        "amount": around(50, 5),
        "email": one_of("ann@example.org", "bo@example.org"),
    },
)


def test_the_page_in_chromium(browse, cli):
    changed(ODD, "amount", None, pl.col("day") == ago(9)).with_columns(blob=pl.lit(b"x")).write_parquet(
        "odd.parquet"
    )
    for _ in range(2):
        assert (
            cli("report", "odd.parquet", "-o", "page.html", "--no-llm", "--rule", f"amount < {100 + _}")[0]
            == 0
        )
    page = browse("page.html")
    assert page.title() == "Data-quality checks for odd" and not page.locator("img, #injected").count()
    text = page.inner_text("body")
    assert f"{MARKUP} is one of the known values" in text and f"{ago(9)} (amount)" in text
    assert "blob: only its presence" in text and "ann@example.org" not in Path("page.html").read_text()
    average = page.locator(".check", has_text="Average amount")
    line, warn = (average.locator(part).first.bounding_box() for part in ("polyline", "rect.warn"))
    assert line["width"] > 300 and warn["y"] + warn["height"] <= line["y"] + 3
    page.fill("#find", "average AMOUNT")
    assert page.locator("details.column:visible").count() == 1


def test_a_page_that_is_not_ours_is_not_replaced(cli):
    ODD.write_parquet("odd.parquet")
    Path("page.html").write_text("<p>mine")
    assert cli("report", "odd.parquet", "-o", "page.html", "--no-llm")[0] == 2


def test_notebook_displays_keep_markup_as_text(browse):
    shown = [make(ODD, no_llm=True)._repr_html_() for make in (sodagen.plan, sodagen.profile, sodagen.suite)]
    Path("cells.html").write_text("".join(shown), encoding="utf-8")
    page = browse("cells.html")
    assert not page.locator("img, #injected").count() and page.locator("div.sg:has(svg)").count() == 3


def test_the_form():
    ODD.write_parquet("odd.parquet")
    form = sodagen.ui(no_llm=True)
    assert form.table.options == ("odd.parquet",) and form.save.disabled
    form.table.value = f"{MARKUP}.csv"
    form.generate.click()
    assert "There is no file" in form.status.value and "<img" not in form.status.value
    form.table.value, form.search.value = "odd.parquet", "average"
    form.generate.click()
    next(box for box in form.ticks.children if "Average amount" in box.description).value = False
    form.save.click()
    saved = [check.name for check in read_file(Path("odd.yml")).checks()]
    assert "amount is always filled in" in saved and "Average amount is as usual" not in saved
    assert not sodagen.suite("odd.parquet", into="odd.yml", no_llm=True).changes


def test_the_example_notebook_runs(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path / "examples", extra_arguments=["--transport=ipc"])
    shown = [
        kind
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        for kind in output.get("data", ())
    ]
    assert shown.count("text/html") >= 3 and "application/vnd.jupyter.widget-view+json" in shown
    assert (tmp_path / "examples" / "checks" / "orders.yml").exists()
